//! Declared types and record aliases.

use crate::analysis::Symbol;
use crate::check::scope::{Item, ModuleId, PRELUDE, TypeName, Value};
use crate::check::{Checker, error};
use crate::host;
use crate::limits;
use crate::source::Span;
use crate::typed::{Adt, AdtId, Constructor, Define, Variant};
use crate::types::{Con, Ty};
use rex_syntax::ast::{self, Ident, TypeBody};

pub struct Alias<'a> {
    module: ModuleId,
    /// Absent for one that a host declares.
    source: Option<&'a ast::TypeDeclaration<'a>>,
    params: Vec<Ty>,
    state: AliasState,
}

#[derive(Clone, Copy)]
enum AliasState {
    Waiting,
    InProgress,
    Done(Ty),
}

impl<'a> Checker<'a> {
    pub(super) fn declare_type(&mut self, source: &'a ast::TypeDeclaration<'a>, public: bool) {
        self.type_variables.clear();
        let TypeBody::Variants(variants) = source.body else {
            let params = self.declare_type_variables(source.params, 0, 0);
            return self.declare_alias(source.name, params, Some(source), public);
        };
        let adt = AdtId(self.definitions.adts.len() as u32);
        let mut names = source.params.to_vec();
        if adt == AdtId::RESULT {
            names.reverse();
        }
        let params = self.declare_type_variables(&names, 0, 0);
        let is_opaque = matches!(adt, AdtId::DICT | AdtId::PROMISE);
        let variants: Vec<_> = variants.iter().map(|(name, _)| *name).filter(|_| !is_opaque).collect();
        self.forbid_repeats("variant", variants.iter().copied());
        if self.module == PRELUDE {
            self.declared.arities.extend(params.iter().map(|param| (*param, 0)));
        }
        self.declare_adt(source.name, params, &variants, public);
        self.declared.adts.insert(adt, (self.module, source));
    }

    pub(super) fn declare_alias(
        &mut self,
        name: Ident<'a>,
        params: Vec<Ty>,
        source: Option<&'a ast::TypeDeclaration<'a>>,
        public: bool,
    ) {
        self.define(name, TypeName::Alias(self.declared.aliases.len()), public);
        self.declared.aliases.push(Alias { module: self.module, source, params, state: AliasState::Waiting });
    }

    pub(super) fn define_host_alias(&mut self, index: usize, ty: Ty) {
        self.declared.aliases[index].state = AliasState::Done(ty);
    }

    pub(super) fn declare_adt(
        &mut self,
        name: Ident<'a>,
        params: Vec<Ty>,
        names: &[Ident<'a>],
        public: bool,
    ) -> AdtId {
        let variant =
            |it: &Ident<'_>| Variant { name: it.text.into(), args: vec![], shape: None, slots: vec![] };
        let full_name =
            host::TypeName { module: self.modules[self.module].name.clone(), name: name.text.into() };
        let adt = self.definitions.add(Adt {
            name: full_name,
            params,
            variants: names.iter().map(variant).collect(),
        });
        self.define(name, TypeName::Adt(adt), public);
        for (tag, name) in names.iter().enumerate() {
            let values = &mut self.modules[self.module].own.values;
            let (others, public) = match values.get(name.text) {
                Some(Item { target: Value::Constructors(others), public: also, .. }) => {
                    (*others, public || *also)
                }
                _ => (&[][..], public),
            };
            if others.len() == limits::SHARED_NAME {
                let message =
                    format!("more than {} types have a variant `{}`", limits::SHARED_NAME, name.text);
                self.report(error(name.span, message));
                continue;
            }
            let own = Constructor { adt, tag: tag as u16 };
            let sharing = |at| others.get(at).copied().unwrap_or(own);
            let target = Value::Constructors(self.arena.alloc_slice_fill_with(others.len() + 1, sharing));
            values.insert(name.text, Item { target, public, span: name.span });
            self.note_definition(*name, Symbol::Variant(own));
        }
        adt
    }

    pub(super) fn define_types(&mut self) {
        for alias in 0..self.declared.aliases.len() {
            self.alias_type(alias, Span::default());
        }
        for adt in 0..self.definitions.adts.len() {
            self.define_variants(AdtId(adt as u32));
        }
    }

    /// A type's parameters, with their kinds worked out if no alias is waiting on the answer.
    pub(in crate::check) fn adt_params(&mut self, adt: AdtId) -> Vec<Ty> {
        let params = self.definitions[adt].params.clone();
        let in_alias = self.declared.aliases_in_progress > 0;
        if !in_alias && params.iter().any(|param| !self.declared.arities.contains_key(param)) {
            self.define_variants(adt);
        }
        params
    }

    fn define_variants(&mut self, adt: AdtId) {
        let Some((module, source)) = self.declared.adts.remove(&adt) else { return };
        let TypeBody::Variants(variants) = source.body else { return };
        self.in_module(module, |checker| {
            let mut params = checker.definitions[adt].params.clone();
            if adt == AdtId::RESULT {
                params.reverse();
            }
            checker.restore_type_variables(source.params, &params);
            for (tag, (_, args)) in variants.iter().enumerate().take(checker.definitions[adt].variants.len())
            {
                let args = args.iter().map(|arg| checker.written_type(arg)).collect();
                checker.define_variant(adt, tag, args);
            }
            let shape = checker.definitions.record_variant(adt, None).and_then(|only| only.shape);
            for field in shape.iter().flat_map(|shape| &checker.definitions[*shape]) {
                checker.declared.field_owners.entry((module, field.clone())).or_default().push(adt);
            }
        });
    }

    pub(super) fn define_variant(&mut self, adt: AdtId, tag: usize, args: Vec<Ty>) {
        let variant = &mut self.definitions[adt].variants[tag];
        (variant.shape, variant.slots) = match args.first().and_then(|only| self.types.as_con(*only)) {
            Some((Con::Record(shape), fields)) if args.len() == 1 => {
                (Some(shape), self.types.items(fields).to_vec())
            }
            _ => (None, args.clone()),
        };
        variant.args = args;
    }

    /// An alias's parameters, and the record that it stands for.
    pub(in crate::check) fn alias_type(&mut self, index: usize, used_at: Span) -> (Vec<Ty>, Ty) {
        let Alias { module, source, ref params, state } = self.declared.aliases[index];
        let params = params.clone();
        let ty = match (state, source) {
            (AliasState::Done(ty), _) => ty,
            (_, None) => Ty::ERROR,
            (AliasState::Waiting, Some(source)) if let TypeBody::Alias(record) = &source.body => {
                self.declared.aliases[index].state = AliasState::InProgress;
                self.declared.aliases_in_progress += 1;
                let ty = self.in_module(module, |checker| {
                    checker.restore_type_variables(source.params, &params);
                    checker.written_type(record)
                });
                self.declared.aliases_in_progress -= 1;
                self.declared.aliases[index].state = AliasState::Done(ty);
                ty
            }
            (_, Some(source)) => {
                let name = source.name.text;
                let help = format!("give it a constructor: `type {name} = {name} {{ ... }};`");
                self.report(error(used_at, format!("the record alias `{name}` contains itself")).help(help));
                Ty::ERROR
            }
        };
        (params, ty)
    }
}
