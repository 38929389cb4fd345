//! JSON Schemas (2020-12) that say what the JSON mapping of each type is.

use std::sync::Arc;

use rex_lang::host::{Adts, Data, Field, Primitive, Type, Variant, json};
use serde_json::{Map, Value, json};

use crate::catalogue::{Operation, Signature, Target};

/// A generic type can mention ever larger uses of itself. One beyond these bounds is described as any JSON.
const LARGEST_TYPE: usize = 64;
const MOST_DEFINITIONS: usize = 4096;

/// A number that would round to 0 or to infinity as an `f32` is refused.
const F32_VANISHING: f64 = 7.006492321624085e-46;
const F32_LARGEST: f64 = 3.4028235677973366e38;

const HASH_PATTERN: &str = "^[0-9a-fA-F]{64}$";

/// Schemas that share their definitions.
pub struct Schemas {
    /// Where the definitions will be, such as `#/$defs/`.
    base: &'static str,
    /// Whether `@PATH` may stand for a file.
    takes_paths: bool,
    named: Vec<Named>,
}

/// One use of a declared type.
#[derive(Clone)]
struct Named {
    name: String,
    ty: Type,
    scope: Scope,
}

#[derive(Clone)]
struct Scope {
    /// The workflow whose types these are, if they are one's. Two workflows may use one name.
    workflow: Option<Arc<str>>,
    adts: Arc<Adts>,
    defaults: Arc<json::Defaults>,
}

impl Schemas {
    pub fn new(base: &'static str, takes_paths: bool) -> Self {
        Self { base, takes_paths, named: Vec::new() }
    }

    pub fn arguments(&mut self, operation: &Operation) -> Value {
        match &operation.target {
            Target::Program(task) => task.arguments_schema(),
            Target::Function(signature, ..) | Target::Workflow(signature, _) => {
                self.record(&signature.function.params, &signature.defaults, &scope(operation, signature))
            }
        }
    }

    pub fn result(&mut self, operation: &Operation) -> Value {
        match &operation.target {
            Target::Program(task) => task.result_schema(),
            Target::Function(signature, ..) | Target::Workflow(signature, _) => {
                self.of(&signature.function.result, &scope(operation, signature))
            }
        }
    }

    /// All that the schemas so far refer to.
    pub fn definitions(mut self) -> Map<String, Value> {
        let mut definitions = Map::new();
        while let Some(Named { name, ty, scope }) = self.named.get(definitions.len()).cloned() {
            definitions.insert(name, self.definition(&ty, &scope));
        }
        definitions
    }

    fn of(&mut self, ty: &Type, scope: &Scope) -> Value {
        match ty {
            Type::Primitive(Primitive::Hash) => self.or_path(primitive(Primitive::Hash)),
            Type::Primitive(kind) => primitive(*kind),
            Type::List(item) => json!({"type": "array", "items": self.of(item, scope)}),
            Type::Option(item) => json!({"anyOf": [self.of(item, scope), {"type": "null"}]}),
            Type::Dict(item) => json!({"type": "object", "additionalProperties": self.of(item, scope)}),
            Type::Result(ok, err) => {
                json!({"anyOf": [tagged("Ok", self.of(ok, scope)), tagged("Err", self.of(err, scope))]})
            }
            Type::Tuple(items) => self.tuple(items, scope),
            Type::Record(fields) => {
                let defaults =
                    Vec::from_iter(fields.iter().map(|field| json::absent(&field.ty, &scope.adts)));
                self.record(fields, &defaults, scope)
            }
            Type::Adt(..) => self.reference(ty, scope),
            Type::Param(_) | Type::Opaque(_) => json!({"not": {}}),
        }
    }

    fn tuple(&mut self, items: &[Type], scope: &Scope) -> Value {
        let mut schema = json!({"type": "array", "minItems": items.len(), "maxItems": items.len()});
        if !items.is_empty() {
            schema["prefixItems"] = items.iter().map(|item| self.of(item, scope)).collect();
        }
        schema
    }

    fn record(&mut self, fields: &[Field], defaults: &[Option<Data>], scope: &Scope) -> Value {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (field, default) in fields.iter().zip(defaults) {
            let mut schema = with_docs(self.of(&field.ty, scope), &field.docs);
            match default {
                None => required.push(&*field.name),
                Some(Data::Option(None)) => {}
                Some(default) => add_value(&mut schema, "default", default, &field.ty, scope),
            }
            properties.insert(field.name.to_string(), schema);
        }
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }

    fn reference(&mut self, ty: &Type, scope: &Scope) -> Value {
        let Type::Adt(adt, arguments) = ty else { return json!({}) };
        let owner = adt.module.strip_prefix("std.").or(adt.module.strip_prefix("tools."));
        let is_standard = adt.module.starts_with("std.") && arguments.is_empty();
        let is_same = |it: &Named| it.ty == *ty && (is_standard || it.scope.workflow == scope.workflow);
        if let Some(known) = self.named.iter().find(|it| is_same(it)) {
            return json!({"$ref": format!("{}{}", self.base, known.name)});
        }
        if self.named.len() == MOST_DEFINITIONS || ty.walk().nth(LARGEST_TYPE).is_some() {
            return json!({});
        }
        // The module of a workflow's own type is the path of its file.
        let owner = owner.filter(|_| is_standard).or(scope.workflow.as_deref()).or(owner).unwrap_or_default();
        let stem = format!("{owner}.{ty}").replace(|it: char| !it.is_ascii_alphanumeric() && it != '.', "_");
        let mut name = stem.clone();
        if self.named.iter().any(|it| it.name == stem) {
            name = format!("{stem}-{}", self.named.len());
        }
        let reference = json!({"$ref": format!("{}{name}", self.base)});
        self.named.push(Named { name, ty: ty.clone(), scope: scope.clone() });
        reference
    }

    fn definition(&mut self, ty: &Type, scope: &Scope) -> Value {
        let Type::Adt(name, arguments) = ty else { return json!({}) };
        let (Some(adt), Some(variants)) = (scope.adts.get(name), scope.adts.variants(name, arguments)) else {
            return json!({});
        };
        let mut schema = match &variants[..] {
            [] => json!({"not": {}}),
            [only] if only.args.is_empty() => json!({"enum": [only.name, null]}),
            [only]
                if let [Type::Record(fields)] = &only.args[..]
                    && let Some(values) = json::default_fields(ty, &scope.adts, &scope.defaults) =>
            {
                let value = |field: &Field| {
                    values.iter().find(|(name, _)| *name == field.name).map(|it| it.1.clone())
                };
                self.record(fields, &Vec::from_iter(fields.iter().map(value)), scope)
            }
            [only] => self.payload(only, scope),
            all if all.iter().all(|it| it.args.is_empty() && it.docs.is_empty()) => {
                json!({"type": "string", "enum": Vec::from_iter(all.iter().map(|it| &it.name))})
            }
            all => json!({"anyOf": Vec::from_iter(all.iter().map(|it| self.variant(it, scope)))}),
        };
        if ty.is_file() {
            schema = self.or_path(schema);
        }
        with_docs(schema, &adt.docs)
    }

    fn variant(&mut self, variant: &Variant, scope: &Scope) -> Value {
        let schema = match variant.args.is_empty() {
            true => json!({"const": variant.name}),
            false => tagged(&variant.name, self.payload(variant, scope)),
        };
        with_docs(schema, &variant.docs)
    }

    fn payload(&mut self, variant: &Variant, scope: &Scope) -> Value {
        match &variant.args[..] {
            [only] => self.of(only, scope),
            several => self.tuple(several, scope),
        }
    }

    fn or_path(&self, schema: Value) -> Value {
        let description = "`@PATH`: a file or folder beneath the server's root";
        match self.takes_paths {
            true => {
                json!({"anyOf": [schema, {"type": "string", "pattern": "^@", "description": description}]})
            }
            false => schema,
        }
    }
}

fn scope(operation: &Operation, signature: &Signature) -> Scope {
    let workflow = matches!(operation.target, Target::Workflow(..)).then(|| operation.name.as_str().into());
    Scope { workflow, adts: signature.adts.clone(), defaults: signature.type_defaults.clone() }
}

fn primitive(kind: Primitive) -> Value {
    if let Some(range) = kind.integer_range() {
        return json!({"type": "integer", "minimum": *range.start() as i64, "maximum": *range.end() as u64});
    }
    match kind {
        Primitive::F32 => json!({"type": "number", "format": "float", "anyOf": [
            {"minimum": -F32_LARGEST, "exclusiveMaximum": -F32_VANISHING},
            {"const": 0},
            {"exclusiveMinimum": F32_VANISHING, "maximum": F32_LARGEST},
        ]}),
        Primitive::F64 => json!({"type": "number"}),
        Primitive::Bool => json!({"type": "boolean"}),
        Primitive::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
        Primitive::Uuid => json!({"type": "string", "format": "uuid"}),
        Primitive::DateTime => json!({"type": "string", "format": "date-time"}),
        Primitive::Hash => hash(),
        _ => json!({"type": "string"}),
    }
}

pub fn hash() -> Value {
    json!({"type": "string", "pattern": HASH_PATTERN, "minLength": 64, "maxLength": 64})
}

/// An object with one key.
fn tagged(key: &str, value: Value) -> Value {
    json!({"type": "object", "properties": {key: value}, "required": [key], "additionalProperties": false})
}

fn with_docs(mut schema: Value, docs: &str) -> Value {
    if !docs.trim().is_empty() {
        schema["description"] = docs.trim().into();
    }
    schema
}

fn add_value(schema: &mut Value, key: &str, data: &Data, ty: &Type, scope: &Scope) {
    if let Ok(text) = json::encode(data, ty, &scope.adts)
        && let Ok(value) = serde_json::from_str(&text)
    {
        schema[key] = value;
    }
}
