//! The Rex type of a Rust type.

use std::any::TypeId;
use std::collections::HashMap;

use rex_lang::host::{Adt, Data, Field, Interface, Type, TypeName, Variant};

use super::{EngineError, IntoRex};

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a Rex type",
    note = "add `#[derive(rex::Rex)]` to it, or use a fixed-width number, `bool`, `String`, `Hash`, `Vec`, `Option`, `Result`, `BTreeMap<String, _>` or a tuple"
)]
pub trait RexType {
    /// The type, which also declares in `types` whatever it mentions.
    fn rex_type(types: &mut Types) -> Type;
}

pub(super) type Describe = fn(&mut Types) -> Type;

/// The declarations of a module that is being built.
pub struct Types {
    pub(super) interface: Interface,
    /// The Rust type behind each name.
    owners: HashMap<&'static str, TypeId>,
    clash: Option<&'static str>,
}

impl Types {
    pub(super) fn new(interface: Interface) -> Self {
        Self { interface, owners: HashMap::new(), clash: None }
    }

    /// Names a declared type. If it is new, and belongs to no other module, `variants` describes it.
    pub fn declare(
        &mut self,
        rust: TypeId,
        module: Option<&str>,
        name: &'static str,
        docs: &str,
        variants: fn(&mut AdtBuilder),
    ) -> Type {
        let module = module.map_or_else(|| self.interface.name.clone(), Into::into);
        let type_name = TypeName { module, name: name.into() };
        if type_name.module == self.interface.name {
            match self.owners.insert(name, rust) {
                Some(owner) if owner == rust => {}
                Some(_) => self.clash = Some(name),
                None => {
                    let mut builder = AdtBuilder { types: self, variants: vec![] };
                    variants(&mut builder);
                    let adt = Adt {
                        name: type_name.clone(),
                        docs: docs.into(),
                        params: vec![],
                        variants: builder.variants,
                    };
                    self.interface.adts.push(adt);
                }
            }
        }
        Type::Adt(type_name, vec![])
    }

    pub(super) fn add_default(&mut self, describe: Describe, value: Data) {
        let ty = describe(self);
        if self.interface.defaults.iter().all(|(known, _)| *known != ty) {
            self.interface.defaults.push((ty, value));
        }
    }

    pub(super) fn finish(self) -> Result<Interface, EngineError> {
        let Some(name) = self.clash else { return Ok(self.interface) };
        Err(EngineError::new(format!("two types of {} are called `{name}`", self.interface.name))
            .hint("rename one with #[rex(name = \"...\")]"))
    }
}

/// Describes one declared type, a variant at a time.
pub struct AdtBuilder<'a> {
    types: &'a mut Types,
    variants: Vec<Variant>,
}

impl AdtBuilder<'_> {
    pub fn variant(&mut self, name: &str, docs: &str) {
        self.variants.push(Variant { name: name.into(), docs: docs.into(), args: vec![] });
    }

    /// Adds a positional argument to the latest variant.
    pub fn argument(&mut self, describe: Describe) {
        let ty = describe(self.types);
        if let Some(latest) = self.variants.last_mut() {
            latest.args.push(ty);
        }
    }

    /// Adds a field to the record of the latest variant.
    pub fn field(&mut self, name: &str, docs: &str, describe: Describe) {
        let field = Field { name: name.into(), ty: describe(self.types), docs: docs.into() };
        let Some(latest) = self.variants.last_mut() else { return };
        match &mut latest.args[..] {
            [Type::Record(fields)] => fields.push(field),
            _ => latest.args.push(Type::Record(vec![field])),
        }
    }

    pub fn default<T: RexType + IntoRex + Default>(&mut self) {
        self.types.add_default(T::rex_type, T::default().into_rex());
    }
}
