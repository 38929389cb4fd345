//! The checker's types, described for the host.

use rustc_hash::FxHashMap;

use super::{Con, Printer, Ty, Types};
use crate::host::{self, Data, Field, Type, TypeName};
use crate::typed::{AdtId, Definitions};

/// Describes concrete types. Each use of a generic declared type becomes a type of its own, named
/// like `Tree Char`, so that the host never meets a higher-kinded parameter.
pub struct Reflector<'a> {
    types: &'a mut Types,
    definitions: &'a Definitions,
    named: FxHashMap<AdtId, Vec<(Ty, TypeName)>>,
    /// Named, but not described yet.
    waiting: Vec<(AdtId, Ty, TypeName)>,
    parts_left: usize,
    keeps_params: bool,
    adts: host::Adts,
}

/// A type such as `type Nest a = End a | More (Nest (a, a))` has endless uses.
const USES_OF_ONE_TYPE: usize = 200;
const PARTS: usize = 1_000_000;

impl<'a> Reflector<'a> {
    pub fn new(types: &'a mut Types, definitions: &'a Definitions) -> Self {
        Self {
            types,
            definitions,
            named: FxHashMap::default(),
            waiting: vec![],
            parts_left: PARTS,
            keeps_params: false,
            adts: host::Adts::default(),
        }
    }

    /// Describes types as they are declared, for another checker: with their parameters, and with fields in the
    /// order of the source. The machine cannot convert values by such a description.
    pub fn keeping_params(self) -> Self {
        Self { keeps_params: true, ..self }
    }

    pub fn describe(&mut self, ty: Ty) -> Type {
        crate::grow_stack(|| self.describe_within(ty, Data::MAX_DEPTH))
    }

    fn describe_within(&mut self, ty: Ty, depth: usize) -> Type {
        let Some((con, args)) = self.types.as_con(ty) else {
            let param = self.definitions.param_names.get(&ty).filter(|_| self.keeps_params);
            return param.map_or_else(|| self.opaque(ty), |name| Type::Param(name.clone()));
        };
        let keeps_params = self.keeps_params;
        if depth == 0 || self.parts_left == 0 {
            return Type::Opaque("a type this large".into());
        }
        self.parts_left -= 1;
        let (args, definitions) = (self.types.items(args).to_vec(), self.definitions);
        if let Con::Record(shape) = con
            && let Some(order) = definitions.written_orders.get(&shape)
        {
            self.adts.written_orders.entry(definitions[shape].to_vec()).or_insert_with(|| order.clone());
        }
        let mut inner = |ty: &Ty| crate::grow_stack(|| self.describe_within(*ty, depth - 1));
        match (con, &args[..]) {
            (Con::Primitive(primitive), _) => Type::Primitive(primitive),
            (Con::Tuple, items) => Type::Tuple(items.iter().map(inner).collect()),
            (Con::Record(shape), fields) => {
                let field = |(name, ty): (&host::Name, _)| Field {
                    name: name.clone(),
                    ty: inner(ty),
                    docs: "".into(),
                };
                let mut fields: Vec<_> = definitions[shape].iter().zip(fields).map(field).collect();
                if let Some(order) = definitions.written_orders.get(&shape).filter(|_| keeps_params) {
                    fields.sort_by_cached_key(|field| order.iter().position(|name| *name == field.name));
                }
                Type::Record(fields)
            }
            (Con::Adt(AdtId::LIST), [item]) => Type::List(inner(item).into()),
            (Con::Adt(AdtId::OPTION), [item]) => Type::Option(inner(item).into()),
            (Con::Adt(AdtId::DICT), [item]) => Type::Dict(inner(item).into()),
            (Con::Adt(AdtId::RESULT), [err, ok]) => Type::Result(inner(ok).into(), inner(err).into()),
            (Con::Adt(adt), _) if adt != AdtId::PROMISE && definitions[adt].params.len() == args.len() => {
                if keeps_params {
                    let args = args.iter().map(inner).collect();
                    return Type::Adt(self.declared_name(adt), args);
                }
                self.name(adt, ty).map_or_else(|| self.opaque(ty), |name| Type::Adt(name, vec![]))
            }
            _ => self.opaque(ty),
        }
    }

    fn opaque(&mut self, ty: Ty) -> Type {
        Type::Opaque(Printer::new(self.types, self.definitions).print(ty).into())
    }

    fn declared_name(&mut self, adt: AdtId) -> TypeName {
        let name = self.definitions[adt].name.clone();
        if self.named.insert(adt, vec![]).is_none() {
            let ty = self.types.adt(adt, &self.definitions[adt].params);
            self.waiting.push((adt, ty, name.clone()));
        }
        name
    }

    fn name(&mut self, adt: AdtId, ty: Ty) -> Option<TypeName> {
        let uses = self.named.entry(adt).or_default();
        if let Some((_, name)) = uses.iter().find(|(known, _)| self.types.same(*known, ty)) {
            return Some(name.clone());
        }
        if uses.len() == USES_OF_ONE_TYPE {
            return None;
        }
        let mut text = Printer::new(self.types, self.definitions).print(ty);
        while uses.iter().any(|(_, known)| *known.name == text) {
            text.push('\'');
        }
        let name = TypeName { module: self.definitions[adt].name.module.clone(), name: text.into() };
        uses.push((ty, name.clone()));
        self.waiting.push((adt, ty, name.clone()));
        Some(name)
    }

    /// Every declared type that the descriptions so far lead to.
    pub fn finish(mut self) -> host::Adts {
        let definitions = self.definitions;
        while let Some((adt, ty, name)) = self.waiting.pop() {
            let adt = &definitions[adt];
            let args = self.types.as_con(ty).map_or(vec![], |(_, args)| self.types.items(args).to_vec());
            let mut variants = vec![];
            for variant in &adt.variants {
                let types: Vec<_> =
                    variant.args.iter().map(|it| self.types.substitute(*it, &adt.params, &args)).collect();
                let args: Vec<_> = types.into_iter().map(|ty| self.describe(ty)).collect();
                if let (None, [Type::Record(_)]) = (variant.shape, &args[..]) {
                    self.adts.wrapping_records.push((name.clone(), variants.len()));
                }
                variants.push(host::Variant { name: variant.name.clone(), docs: String::new(), args });
            }
            let params = adt.params.iter().filter(|_| self.keeps_params);
            let params = params.filter_map(|param| definitions.param_names.get(param).cloned()).collect();
            self.adts.extend([host::Adt { name, docs: String::new(), params, variants }]);
        }
        self.adts
    }
}
