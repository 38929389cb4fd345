//! What could be written at a place.

use rustc_hash::FxHashSet;

use super::{Analysis, Item, Slot, Symbol};
use crate::host::Name;
use crate::typed::{AdtId, Constructor};
use crate::types::{Con, Node, Ty};

pub struct Candidate {
    /// What to write, such as `sort` or `Q.Linearize`.
    pub text: Name,
    pub item: Item,
}

impl Analysis {
    /// The local variables that the name at `offset` sees, innermost first, and then the names of the file.
    pub fn visible_at(&self, offset: u32) -> Vec<Candidate> {
        let innermost = self.slot_at(offset).and_then(|slot| slot.innermost);
        let bindings = std::iter::successors(innermost, |at| self.index.bindings[*at].1);
        let mut locals = self.named(bindings.map(|at| Symbol::Local(self.index.bindings[at].0)));
        let mut hidden = FxHashSet::default();
        locals.retain(|local| !local.text.starts_with('_') && hidden.insert(local.text.clone()));
        let outer = self.index.visible.iter().filter(|(name, _)| !hidden.contains(name));
        locals.extend(outer.map(|(name, symbol)| Candidate { text: name.clone(), item: Item(*symbol) }));
        locals
    }

    /// What follows `item` and a dot: a module's exports, or a type's variants.
    pub fn members(&self, item: Item) -> Vec<Candidate> {
        match item.0 {
            Symbol::Module(module) => self.named(self.index.modules[module].exports.iter().copied()),
            Symbol::Adt(adt) => self.named(constructors(self, adt).map(Symbol::Variant)),
            _ => vec![],
        }
    }

    /// The fields of the record whose field is named at `offset`, if that is one and its type is known.
    pub fn fields_at(&mut self, offset: u32) -> Option<Vec<Candidate>> {
        let (owner, variant) = self.field_owner(offset)?;
        let shape = self.shape_of(owner, variant)?;
        let field = |(at, name): (usize, &Name)| Candidate {
            text: name.clone(),
            item: Item(Symbol::Field(shape, at)),
        };
        Some(self.definitions[shape].iter().enumerate().map(field).collect())
    }

    /// The variants of the type that the name or the pattern at `offset` should have, as this file writes them.
    pub fn variants_at(&mut self, offset: u32) -> Vec<Candidate> {
        let expected = self.slot_at(offset).and_then(|slot| slot.expected);
        expected.map(|ty| self.variants_of(ty)).unwrap_or_default()
    }

    pub(super) fn variants_of(&mut self, ty: Ty) -> Vec<Candidate> {
        let Some((Con::Adt(adt), _)) = self.types.as_con(ty) else { return vec![] };
        let candidate = |it| Candidate { text: self.spelling(it).into(), item: Item(Symbol::Variant(it)) };
        constructors(self, adt).filter(|_| adt != AdtId::LIST).map(candidate).collect()
    }

    /// A variant's name, after its module's alias unless the file sees it without.
    pub(super) fn spelling(&self, constructor: Constructor) -> String {
        let (symbol, name) = (Symbol::Variant(constructor), &self.definitions[constructor].name);
        let visible_as = |wanted: Symbol| self.index.visible.iter().find(|it| it.1 == wanted).map(|it| &it.0);
        let module = self.index.defined.get(&symbol).map(|it| Symbol::Module(it.module));
        let qualifier = visible_as(Symbol::Adt(constructor.adt)).or(module.and_then(visible_as));
        match (visible_as(symbol), qualifier) {
            (Some(own), _) => own.to_string(),
            (None, Some(qualifier)) => format!("{qualifier}.{name}"),
            (None, None) => name.to_string(),
        }
    }

    /// Expressions of the type `ty` for the `?` at `offset`, with a `?` for each argument that they lack.
    pub(super) fn fillings(&mut self, offset: u32, ty: Ty) -> Vec<String> {
        const MOST_NAMES: usize = 8;
        let mut fillings = vec![];
        for Candidate { text, item } in self.visible_at(offset) {
            let is_own = match item.0 {
                Symbol::Function(id) => {
                    !self.definitions[id].built_in && self.definitions[id].scheme.params.is_empty()
                }
                symbol => matches!(symbol, Symbol::Local(_)),
            };
            let arguments =
                self.value_type(item.0).filter(|_| is_own).and_then(|own| self.arguments_to(own, ty));
            fillings.extend(arguments.map(|count| (count, format!("{text}{}", " ?".repeat(count)))));
        }
        fillings.sort_by_key(|(arguments, _)| *arguments);
        let mut fillings: Vec<_> = fillings.into_iter().take(MOST_NAMES).map(|(_, text)| text).collect();
        for Candidate { text, item } in self.variants_of(ty) {
            let Symbol::Variant(constructor) = item.0 else { continue };
            let variant = &self.definitions[constructor];
            fillings.push(match variant.shape {
                Some(shape) => format!("{text} {}", empty_record(&self.definitions[shape])),
                None => format!("{text}{}", " ?".repeat(variant.args.len())),
            });
        }
        fillings.extend(self.literal_of(ty));
        fillings
    }

    /// How many arguments a value of the type `own` needs to be a `wanted`.
    fn arguments_to(&mut self, mut own: Ty, wanted: Ty) -> Option<usize> {
        for count in 0.. {
            let is_number = matches!(self.types.node(own), Node::Var { .. }) || self.types.is_open(wanted);
            if self.types.same(own, wanted) || (is_number && self.types.may_unify(own, wanted)) {
                return Some(count);
            }
            own = self.types.as_function(own)?.1;
        }
        None
    }

    fn literal_of(&mut self, ty: Ty) -> Option<String> {
        Some(match self.types.as_con(ty)? {
            (Con::Primitive(primitive), _) if primitive.is_integer() => "0".into(),
            (Con::Primitive(primitive), _) if primitive.is_float() => "0.0".into(),
            (Con::Primitive(crate::host::Primitive::String), _) => "\"\"".into(),
            (Con::Primitive(crate::host::Primitive::Bool), _) => "false".into(),
            (Con::Adt(AdtId::LIST), _) => "[]".into(),
            (Con::Adt(AdtId::DICT), _) => "{}".into(),
            (Con::Function, _) => "\\x -> ?".into(),
            (Con::Record(shape), _) => empty_record(self.definitions.written_orders.get(&shape)?),
            (Con::Tuple, items) if items.len() != 1 => format!("({})", vec!["?"; items.len()].join(", ")),
            _ => return None,
        })
    }

    fn slot_at(&self, offset: u32) -> Option<&Slot> {
        let byte = self.byte(offset);
        self.index
            .slots
            .iter()
            .filter(|slot| slot.span.contains(byte))
            .min_by_key(|slot| slot.span.end - slot.span.start)
    }

    fn named(&self, symbols: impl Iterator<Item = Symbol>) -> Vec<Candidate> {
        let candidate = |symbol| {
            Some(Candidate { text: self.index.defined.get(&symbol)?.name.clone(), item: Item(symbol) })
        };
        symbols.filter_map(candidate).collect()
    }
}

fn constructors(analysis: &Analysis, adt: AdtId) -> impl Iterator<Item = Constructor> {
    (0..analysis.definitions[adt].variants.len() as u16).map(move |tag| Constructor { adt, tag })
}

fn empty_record(fields: &[Name]) -> String {
    format!("{{ {} }}", fields.iter().map(|name| format!("{name} = ?")).collect::<Vec<_>>().join(", "))
}
