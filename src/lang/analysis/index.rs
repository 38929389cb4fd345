//! What the checker notes as it goes, when it is asked for an `Analysis`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::SymbolKind;
use crate::host::{Interface, Name};
use crate::source::Span;
use crate::typed::{AdtId, ClassId, Constructor, FunctionId, LocalId, MethodId, ShapeId};
use crate::types::{Aliases, Ty};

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

#[derive(Default)]
pub(crate) struct Index {
    /// An offset in the analysed file, if only the body around that is wanted.
    pub focus: Option<u32>,
    pub types: Vec<(Span, Ty)>,
    pub defined: FxHashMap<Symbol, Defined>,
    /// Declarations included.
    pub mentions: Vec<(Span, Symbol)>,
    pub fields: Vec<FieldMention>,
    /// Each local variable as it is bound, with the one that was bound last of those around it.
    pub bindings: Vec<(LocalId, Option<BindingId>)>,
    pub slots: Vec<Slot>,
    /// By the start of the declared name: the declaration, less any body.
    pub declarations: FxHashMap<u32, Span>,
    /// Of the analysed file, in order.
    pub declaration_starts: Vec<u32>,
    /// Of its functions and steps, each from the end of the signature to the `;`.
    pub bodies: Vec<Span>,
    pub aliases: Aliases,
    pub modules: Vec<IndexedModule>,
    /// Of those modules, the file that is analysed.
    pub root: usize,
    /// What each name means in that file, outside any body.
    pub visible: Vec<(Name, Symbol)>,
}

/// A position in `Index::bindings`.
pub(crate) type BindingId = usize;

pub(crate) struct Defined {
    pub name: Name,
    pub module: usize,
    /// The name in its declaration, or the start of a module. A primitive type has none, nor has
    /// anything that the host declares, such as a tool's function.
    pub site: Option<Span>,
}

/// Which field this is cannot be told until its owner's type is known.
pub(crate) struct FieldMention {
    pub span: Span,
    pub name: Name,
    pub owner: Ty,
    pub variant: Option<u16>,
}

/// A name or a `?` where a value or a pattern goes.
pub(crate) struct Slot {
    pub span: Span,
    pub innermost: Option<BindingId>,
    pub expected: Option<Ty>,
}

pub(crate) struct IndexedModule {
    pub name: Name,
    /// The start of its file.
    pub span: Span,
    pub interface: Option<Arc<Interface>>,
    pub exports: Vec<Symbol>,
    /// The import in the analysed file that leads to it.
    pub reached_by: Option<Span>,
}
