//! Declarations: first every name, then every signature, so that order never matters.

mod classes;
mod functions;
mod host;
mod types;

use rustc_hash::FxHashMap;

use super::scope::{Item, ModuleId, Namespace, Origin, PRELUDE, TypeName};
use super::{Checker, repeated};
use crate::host::{Name, Primitive};
use crate::source::Span;
use crate::typed::{AdtId, ClassId, Constraint, FunctionId, MethodId};
use crate::types::Ty;
use rex_syntax::ast::{self, DeclarationKind, Ident};

/// What the later passes need to know of the source behind each definition.
#[derive(Default)]
pub struct Declared<'a> {
    /// How many arguments each declared type variable takes.
    pub arities: FxHashMap<Ty, usize>,
    /// Types whose variants are not worked out yet.
    adts: FxHashMap<AdtId, (ModuleId, &'a ast::TypeDeclaration<'a>)>,
    aliases: Vec<types::Alias<'a>>,
    aliases_in_progress: usize,
    has_faulty_host: bool,
    classes: Vec<(ModuleId, ClassId, &'a ast::Class<'a>)>,
    /// In source order. A function has more than one if it also has a `declare fn`.
    signatures: Vec<(ModuleId, FunctionId, &'a ast::Function<'a>)>,
    pub bodies: FxHashMap<FunctionId, UncheckedBody<'a>>,
    /// Only a `main` has any.
    pub with_defaults: FxHashMap<FunctionId, &'a ast::Function<'a>>,
    pub param_names: FxHashMap<FunctionId, &'a [Ident<'a>]>,
    /// The types of each module that have a field of each name.
    pub field_owners: FxHashMap<(ModuleId, Name), Vec<AdtId>>,
    /// Each method's bodies in built-in instances.
    pub built_in_bodies: FxHashMap<MethodId, Vec<FunctionId>>,
}

pub struct UncheckedBody<'a> {
    pub module: ModuleId,
    pub type_variables: Vec<(&'a str, Ty)>,
    pub expr: &'a ast::Expr<'a>,
    /// Where the expected type is written.
    pub declared_at: Span,
    pub is_method: bool,
    pub givens: Vec<Constraint>,
}

impl<'a> Checker<'a> {
    pub(super) fn declare_names(&mut self) {
        if self.module == PRELUDE {
            for (primitive, name) in Primitive::ALL.into_iter().chain([(Primitive::String, "str")]) {
                self.define(
                    Ident { text: name, span: Span::default() },
                    TypeName::Primitive(primitive),
                    true,
                );
            }
        }
        if let Origin::Host(interface) = &self.modules[self.module].origin {
            self.declare_host_names(&interface.clone());
        }
        let declarations = self.modules[self.module].file.declarations;
        self.modules[self.module].own.values.reserve(declarations.len() * 2);
        for declaration in declarations {
            match declaration.kind {
                DeclarationKind::Type(source) => self.declare_type(source, declaration.public),
                DeclarationKind::Class(source) => self.declare_class(source, declaration.public),
                _ => {}
            }
        }
        self.declare_functions(declarations);
        if self.module == PRELUDE {
            for (text, function) in [("&&", "both"), ("||", "either")] {
                let target = self.modules[PRELUDE].own.values[function].target;
                self.define(Ident { text, span: Span::default() }, target, true);
            }
        }
    }

    pub(super) fn declare_signatures(&mut self) {
        self.in_each_module(Self::define_host_types);
        self.define_types();
        self.define_classes();
        self.define_functions();
        self.in_each_module(Self::declare_host_defaults);
        self.in_each_module(|checker| {
            for declaration in checker.modules[checker.module].file.declarations {
                if let DeclarationKind::Instance(source) = declaration.kind {
                    checker.declare_instance(source);
                }
            }
        });
        self.check_superclass_instances();
    }

    /// Gives `name` its meaning in the current module, unless it has one.
    fn define<T: Namespace<'a>>(&mut self, name: Ident<'a>, target: T, public: bool) {
        let names = T::names_mut(&mut self.modules[self.module].own);
        let first = names.entry(name.text).or_insert(Item { target, public, span: name.span }).span;
        if first != name.span {
            self.report(repeated(T::NOUN, name, first));
        }
        self.note_definition(name, target);
    }

    /// Runs `step` with another module's names, and no type variables, in scope.
    fn in_module<T>(&mut self, module: ModuleId, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::replace(&mut self.module, module), std::mem::take(&mut self.type_variables));
        let result = crate::grow_stack(|| step(self));
        (self.module, self.type_variables) = outer;
        result
    }
}
