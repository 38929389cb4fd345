//! What the checker learnt of each place in a file, for an editor's questions.
//!
//! Offsets and spans count bytes of that file, after `rex_syntax::unify_line_ends`.

mod candidates;
mod describe;
mod index;
mod problems;

pub use candidates::Candidate;
pub use describe::Description;
pub(crate) use index::{BindingId, Defined, FieldMention, Index, IndexedModule, Slot, Symbol};
pub use problems::{Fix, Problem};

use std::cell::OnceCell;

use crate::diagnostic::Report;
use crate::host::Name;
use crate::source::Span;
use crate::typed::{Definitions, ShapeId};
use crate::types::{Bound, Con, Node, Printer, Ty, Types};

/// Made by [`analyse`](crate::analyse). It covers damaged parts too.
pub struct Analysis {
    report: Report,
    types: Types,
    definitions: Definitions,
    index: Index,
    /// The addresses of the analysed file.
    file: Span,
    /// Those in that file, in order. Diagnostics need none, so they are sorted when first asked for.
    mentions: OnceCell<Vec<(Span, Symbol)>>,
}

/// What a name stands for, in one analysis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Item(Symbol);

/// Where an item comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition<'a> {
    pub name: &'a str,
    pub kind: SymbolKind,
    /// A module's ID, or a file's name.
    pub module: &'a str,
    /// The name in its declaration, or the start of a module. What the host declares has none.
    pub site: Option<Place<'a>>,
}

/// A span of any file of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    pub file: &'a str,
    /// All of that file.
    pub text: &'a str,
    pub span: Span,
    pub is_built_in: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

impl Item {
    pub fn kind(self) -> SymbolKind {
        self.0.kind()
    }
}

impl Analysis {
    pub(crate) fn new(report: Report, types: Types, definitions: Definitions, index: Index) -> Self {
        let root = report.sources.file(index.modules[index.root].span);
        let file = Span { start: root.base, end: root.base + root.text.len() as u32 };
        let mut analysis = Self { report, types, definitions, index, file, mentions: OnceCell::new() };
        analysis.index.fields.retain(|field| file.contains(field.span));
        for at in 0..analysis.index.fields.len() {
            let FieldMention { span, owner, variant, ref name } = analysis.index.fields[at];
            let name = name.clone();
            let is_quoted = analysis.report.sources.text(span).starts_with('"');
            let span = if is_quoted { Span { start: span.start + 1, end: span.end - 1 } } else { span };
            let Some(shape) = analysis.shape_of(owner, variant) else { continue };
            if let Ok(position) = analysis.definitions[shape].binary_search(&name) {
                analysis.index.mentions.push((span, Symbol::Field(shape, position)));
            }
        }
        analysis
    }

    fn mentions(&self) -> &[(Span, Symbol)] {
        self.mentions.get_or_init(|| {
            let mut mentions = self.index.mentions.clone();
            mentions.retain(|(span, symbol)| {
                self.file.contains(*span) && self.index.defined.contains_key(symbol)
            });
            mentions.sort_by_key(|(span, _)| *span);
            mentions.dedup();
            mentions
        })
    }

    /// Some whole declarations: the one at `offset`, and one on each side. They parse alone as they do in the file.
    pub fn neighbourhood(&self, offset: u32) -> Span {
        let starts = &self.index.declaration_starts;
        let next = starts.partition_point(|start| *start <= self.file.start + offset);
        let start = if next > 2 { starts[next - 2] } else { self.file.start };
        self.relative(Span { start, end: starts.get(next + 1).copied().unwrap_or(self.file.end) })
    }

    /// The `= ...;` of each function, in order. Nothing outside a body depends on it.
    pub fn bodies(&self) -> impl Iterator<Item = Span> {
        self.index.bodies.iter().map(|span| self.relative(*span))
    }

    /// Its errors and warnings: the same that `compile` gives.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The smallest expression or bound name of known type that holds the byte at `offset`, and that type.
    pub fn type_at(&mut self, offset: u32) -> Option<(Span, String)> {
        let (span, ty) = self.smallest_typed(offset)?;
        Some((self.relative(span), self.print(ty)))
    }

    /// Every name that has a meaning, in order. In `{ a }` the value comes before the field.
    pub fn names(&self) -> impl Iterator<Item = (Span, Item)> {
        self.mentions().iter().map(|(span, symbol)| (self.relative(*span), Item(*symbol)))
    }

    /// The name that holds the byte at `offset`, once for each of its meanings.
    pub fn names_at(&self, offset: u32) -> impl Iterator<Item = (Span, Item)> {
        let (address, mentions) = (self.file.start + offset, self.mentions());
        let from = &mentions[mentions.partition_point(|(span, _)| span.end <= address)..];
        let here = from.iter().take_while(move |(span, _)| span.start <= address);
        here.map(|(span, symbol)| (self.relative(*span), Item(*symbol)))
    }

    /// A field that no type declares has none.
    pub fn definition(&self, item: Item) -> Option<Definition<'_>> {
        let Defined { name, module, site } = self.index.defined.get(&item.0)?;
        let module = &self.index.modules[*module].name;
        Some(Definition { name, kind: item.kind(), module, site: site.map(|site| self.place(site)) })
    }

    /// What tells an item from others of its name and module: a variant's type, or all the fields of a field's record.
    pub fn owner(&self, item: Item) -> &[Name] {
        match item.0 {
            Symbol::Variant(constructor) => {
                std::slice::from_ref(&self.definitions[constructor.adt].name.name)
            }
            Symbol::Field(shape, _) => &self.definitions[shape],
            _ => &[],
        }
    }

    /// Whether the program reads the names of a record with these fields: as a `Dict`, a `Failure` or a step's JSON.
    pub fn reads_by_name(&self, fields: &[Name]) -> bool {
        self.types.read_by_name.iter().any(|shape| *self.definitions[*shape] == *fields)
    }

    fn place(&self, span: Span) -> Place<'_> {
        let file = self.report.sources.file(span);
        let range = file.range(span);
        let span = Span { start: range.start as u32, end: range.end as u32 };
        Place { file: &file.name, text: &file.text, span, is_built_in: file.built_in }
    }

    fn relative(&self, span: Span) -> Span {
        Span { start: span.start - self.file.start, end: span.end - self.file.start }
    }

    fn byte(&self, offset: u32) -> Span {
        Span { start: self.file.start + offset, end: self.file.start + offset + 1 }
    }

    fn smallest_typed(&mut self, offset: u32) -> Option<(Span, Ty)> {
        let byte = self.byte(offset);
        let around =
            self.index.types.iter().filter(|(span, ty)| span.contains(byte) && !self.types.is_error(*ty));
        around.min_by_key(|(span, _)| span.end - span.start).copied()
    }

    fn shape_of(&mut self, owner: Ty, variant: Option<u16>) -> Option<ShapeId> {
        // Braces that a `let` names stay undecided, so that each use may decide.
        let owner = match self.types.node(owner) {
            Node::Param { bound: Bound::Braces(record), .. }
            | Node::Var { bound: Bound::Braces(record), .. } => record,
            _ => owner,
        };
        match self.types.as_con(owner)? {
            (Con::Record(shape), _) => Some(shape),
            (Con::Adt(adt), _) => self.definitions.record_variant(adt, variant)?.shape,
            _ => None,
        }
    }

    fn print(&mut self, ty: Ty) -> String {
        let mut printer = Printer::new(&mut self.types, &self.definitions);
        printer.aliases = Some(&self.index.aliases);
        printer.print(ty)
    }
}
