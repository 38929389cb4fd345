//! What the checker learnt of each place in a program, for an editor's questions.

use rustc_hash::FxHashMap;

use crate::diagnostic::Report;
use crate::host::Name;
use crate::source::{Location, Span};
use crate::typed::{AdtId, ClassId, Constructor, Definitions, FunctionId, LocalId, MethodId, ShapeId};
use crate::types::{Con, Printer, Ty, Types};

/// Made by [`analyse`](crate::analyse). It covers the program's own files, damaged parts included.
pub struct Analysis {
    report: Report,
    types: Types,
    definitions: Definitions,
    index: Index,
}

/// What a name stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: Name,
    pub kind: SymbolKind,
    /// A module's ID, or a file's name.
    pub module: Name,
    /// The name in its declaration, or the start of a module. A primitive type has none, nor has
    /// anything that the host declares, such as a tool's function.
    pub site: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Local,
    Function,
    Method,
    Variant,
    Field,
    Type,
    TypeVariable,
    Class,
    Module,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Local(LocalId),
    Function(FunctionId),
    Method(MethodId),
    Variant(Constructor),
    /// By position. Record types are structural, so all that have the same fields share them.
    Field(ShapeId, usize),
    Primitive(crate::host::Primitive),
    Adt(AdtId),
    Alias(usize),
    TypeVariable(Ty),
    Class(ClassId),
    Module(usize),
}

impl Symbol {
    pub fn kind(self) -> SymbolKind {
        match self {
            Self::Local(_) => SymbolKind::Local,
            Self::Function(_) => SymbolKind::Function,
            Self::Method(_) => SymbolKind::Method,
            Self::Variant(_) => SymbolKind::Variant,
            Self::Field(..) => SymbolKind::Field,
            Self::Primitive(_) | Self::Adt(_) | Self::Alias(_) => SymbolKind::Type,
            Self::TypeVariable(_) => SymbolKind::TypeVariable,
            Self::Class(_) => SymbolKind::Class,
            Self::Module(_) => SymbolKind::Module,
        }
    }
}

/// What the checker notes as it goes.
#[derive(Default)]
pub(crate) struct Index {
    pub types: Vec<(Span, Ty)>,
    pub defined: FxHashMap<Symbol, Definition>,
    /// Declarations included.
    pub mentions: Vec<(Span, Symbol)>,
    pub fields: Vec<FieldMention>,
}

/// Which field this is cannot be told until its owner's type is known.
pub(crate) struct FieldMention {
    pub span: Span,
    pub name: Name,
    pub owner: Ty,
    pub variant: Option<u16>,
}

impl Analysis {
    pub(crate) fn new(report: Report, mut types: Types, definitions: Definitions, mut index: Index) -> Self {
        for FieldMention { span, name, owner, variant } in std::mem::take(&mut index.fields) {
            let shape = match types.as_con(owner) {
                Some((Con::Record(shape), _)) => Some(shape),
                Some((Con::Adt(adt), _)) => definitions.record_variant(adt, variant).and_then(|it| it.shape),
                _ => None,
            };
            let field = shape
                .and_then(|shape| Some(Symbol::Field(shape, definitions[shape].binary_search(&name).ok()?)));
            index.mentions.extend(field.map(|field| (span, field)));
        }
        index.mentions.retain(|(_, symbol)| index.defined.contains_key(symbol));
        index.mentions.sort_by_key(|(span, _)| *span);
        index.mentions.dedup();
        index.types.retain(|(_, ty)| !types.is_error(*ty));
        Self { report, types, definitions, index }
    }

    /// Its errors and warnings: the same that `compile` gives.
    pub fn report(&self) -> &Report {
        &self.report
    }

    pub fn locate(&self, span: Span) -> Location {
        self.report.sources.locate(span)
    }

    pub fn text(&self, span: Span) -> &str {
        self.report.sources.text(span)
    }

    /// The smallest expression or bound name of known type that holds the character at `place`, and that type.
    pub fn type_at(&mut self, place: &Location) -> Option<(Span, String)> {
        let character = self.character(place)?;
        let around = self.index.types.iter().filter(|(span, _)| span.contains(character));
        let (span, ty) = *around.min_by_key(|(span, _)| span.end - span.start)?;
        Some((span, Printer::new(&mut self.types, &self.definitions).print(ty)))
    }

    /// What the name at `place` stands for. In `{ a }` that is the value, not the field.
    pub fn definition_at(&self, place: &Location) -> Option<&Definition> {
        self.index.defined.get(&self.symbol_at(place)?)
    }

    /// Every name that stands for the same thing as the one at `place`, in order.
    pub fn references(&self, place: &Location) -> Vec<Span> {
        let wanted = self.symbol_at(place);
        self.index
            .mentions
            .iter()
            .filter(|(_, symbol)| Some(*symbol) == wanted)
            .map(|(span, _)| *span)
            .collect()
    }

    /// Every name that has a meaning, in order.
    pub fn names(&self) -> impl Iterator<Item = (Span, &Definition)> {
        self.index.mentions.iter().map(|(span, symbol)| (*span, &self.index.defined[symbol]))
    }

    fn symbol_at(&self, place: &Location) -> Option<Symbol> {
        let character = self.character(place)?;
        self.index.mentions.iter().find(|(span, _)| span.contains(character)).map(|(_, symbol)| *symbol)
    }

    fn character(&self, place: &Location) -> Option<Span> {
        self.report.sources.address(place).map(|start| Span { start, end: start + 1 })
    }
}
