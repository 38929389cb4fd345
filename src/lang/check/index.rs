//! Notes for an `Analysis`. Without one, each of these returns at once.

use rex_syntax::ast::{Expr, ExprKind, Ident, Path};

use super::Checker;
use super::scope::{ModuleId, Origin, TypeName, Value};
use crate::analysis::{Defined, FieldMention, Slot, Symbol};
use crate::source::Span;
use crate::typed::{AdtId, ClassId, Constructor, LocalId};
use crate::types::{Con, Ty};

impl<'a> Checker<'a> {
    #[inline]
    pub(super) fn note_definition(&mut self, name: Ident<'_>, symbol: impl Into<Option<Symbol>>) {
        if self.index.is_some()
            && let Some(symbol) = symbol.into()
        {
            let has_site =
                !matches!(self.modules[self.module].origin, Origin::Host(_)) && self.is_written(name);
            self.define_symbol(symbol, name.text, self.module, has_site.then_some(name.span));
            self.note_mention(name, symbol);
        }
    }

    pub(super) fn note_module(&mut self, name: Ident<'_>, id: ModuleId) {
        let module = &self.modules[id];
        let site = (!matches!(module.origin, Origin::Host(_))).then_some(module.span);
        self.define_symbol(Symbol::Module(id), &module.name.clone(), id, site);
        self.note_mention(name, Symbol::Module(id));
    }

    fn define_symbol(&mut self, symbol: Symbol, name: &str, module: ModuleId, site: Option<Span>) {
        let Some(index) = &mut self.index else { return };
        index.defined.entry(symbol).or_insert_with(|| Defined { name: name.into(), module, site });
    }

    pub(super) fn is_out_of_focus(&self, body: Span) -> bool {
        let address =
            self.index.as_ref().and_then(|index| Some(self.modules[index.root].span.start + index.focus?));
        address.is_some_and(|address| !body.contains(Span::at(address)))
    }

    pub(super) fn note_binding(&mut self, local: LocalId) {
        let Some(index) = &mut self.index else { return };
        index.bindings.push((local, self.body.innermost));
        self.body.innermost = Some(index.bindings.len() - 1);
    }

    pub(super) fn note_expectation(&mut self, expr: &Expr<'a>, expected: Option<Ty>) {
        match expr.kind {
            ExprKind::Name(_) | ExprKind::Hole | ExprKind::Project(..) => self.note_slot(expr.span, expected),
            // Inference meets these braces before their type, which it never learns while a field is missing.
            ExprKind::Apply(Expr { kind: ExprKind::Name("Ok" | "Some"), .. }, [held], _) => {
                let Some((Con::Adt(AdtId::RESULT | AdtId::OPTION), args)) =
                    expected.and_then(|it| self.types.as_con(it))
                else {
                    return;
                };
                let held = if let ExprKind::Damaged(Some(part)) = held.kind { part } else { held };
                if let (ExprKind::Fields(fields), Some(&record)) = (held.kind, self.types.items(args).last())
                {
                    self.note_fields(fields.iter().map(|(name, _)| *name), record, None);
                }
            }
            _ => {}
        }
    }

    pub(super) fn note_slot(&mut self, span: Span, expected: Option<Ty>) {
        if self.notes_places()
            && let Some(index) = &mut self.index
        {
            index.slots.push(Slot { span, innermost: self.body.innermost, expected });
        }
    }

    #[inline]
    pub(super) fn note_mention(&mut self, name: Ident<'_>, symbol: impl Into<Option<Symbol>>) {
        if self.notes_places()
            && self.is_written(name)
            && let (Some(index), Some(symbol)) = (&mut self.index, symbol.into())
        {
            index.mentions.push((name.span, symbol));
        }
    }

    #[inline]
    pub(super) fn note_type(&mut self, span: Span, ty: Ty) {
        if self.notes_places()
            && let Some(index) = &mut self.index
        {
            index.types.push((span, ty));
        }
    }

    /// `Type.Variant` or `Alias.Type.Variant`.
    pub(super) fn note_variant_path(&mut self, path: Path<'a>, constructor: Constructor) {
        let module = self.alias(path[0].text).map(Symbol::Module);
        let symbols = [Some(Symbol::Variant(constructor)), Some(Symbol::Adt(constructor.adt)), module];
        for (name, symbol) in path.iter().rev().zip(symbols) {
            self.note_mention(*name, symbol);
        }
    }

    /// Which of the variants that share a name is meant by the path at `span`.
    pub(super) fn note_chosen_variant(&mut self, span: Span, constructor: Constructor) {
        if self.notes_places() {
            let name = self.definitions[constructor].name.clone();
            let start = span.end.saturating_sub(name.len() as u32).max(span.start);
            self.note_mention(
                Ident { text: &name, span: Span { start, ..span } },
                Symbol::Variant(constructor),
            );
        }
    }

    pub(super) fn note_field_definitions(&mut self, names: impl Iterator<Item = Ident<'a>>, record: Ty) {
        let (Some((Con::Record(shape), _)), true) = (self.types.as_con(record), self.index.is_some()) else {
            return;
        };
        for name in names {
            let position = self.definitions[shape].binary_search_by(|field| (**field).cmp(name.text));
            self.note_definition(name, position.ok().map(|at| Symbol::Field(shape, at)));
            self.note_fields([name].into_iter(), record, None);
        }
    }

    #[inline]
    pub(super) fn note_fields(
        &mut self,
        names: impl Iterator<Item = Ident<'a>>,
        owner: Ty,
        variant: Option<u16>,
    ) {
        if self.notes_places()
            && let Some(index) = &mut self.index
        {
            index.fields.extend(names.map(|it| FieldMention {
                span: it.span,
                name: it.text.into(),
                owner,
                variant,
            }));
        }
    }

    /// Notes that the field names of every record in `ty` count when the program runs.
    pub(super) fn note_read_by_name(&mut self, ty: Ty) {
        let (mut waiting, mut seen) = (Vec::from_iter(self.index.as_ref().map(|_| ty)), vec![]);
        while let Some(ty) = waiting.pop().filter(|_| self.types.step()) {
            let Some((con, args)) = self.types.as_con(ty) else { continue };
            waiting.extend(self.types.items(args));
            match con {
                Con::Record(shape) => _ = self.types.read_by_name.insert(shape),
                Con::Adt(adt) if !seen.contains(&adt) => {
                    seen.push(adt);
                    waiting.extend(self.definitions[adt].variants.iter().flat_map(|variant| &variant.args));
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn notes_places(&self) -> bool {
        self.index.is_some() && matches!(self.modules[self.module].origin, Origin::File(_))
    }

    /// False for a name that the parser or checker made up, such as the `negate` of `-x`.
    fn is_written(&self, name: Ident<'_>) -> bool {
        let written = self.sources.text(name.span);
        !name.text.is_empty() && (written == name.text || written.trim_matches(['(', ')', ' ']) == name.text)
    }
}

impl From<Value<'_>> for Option<Symbol> {
    fn from(value: Value<'_>) -> Self {
        match value {
            Value::Function(id) => Some(Symbol::Function(id)),
            Value::Method(id) => Some(Symbol::Method(id)),
            Value::Constructors([only]) => Some(Symbol::Variant(*only)),
            Value::Constructors(_) => None,
        }
    }
}

impl From<TypeName> for Option<Symbol> {
    fn from(name: TypeName) -> Self {
        Some(match name {
            TypeName::Primitive(primitive) => Symbol::Primitive(primitive),
            TypeName::Adt(adt) => Symbol::Adt(adt),
            TypeName::Alias(alias) => Symbol::Alias(alias),
        })
    }
}

impl From<ClassId> for Option<Symbol> {
    fn from(class: ClassId) -> Self {
        Some(Symbol::Class(class))
    }
}
