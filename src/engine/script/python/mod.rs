//! A Python file or package as a tool. The host only reads it; `worker.py` imports and calls it in a container.

mod call;
mod code;
mod declarations;
mod defaults;
mod modules;
mod parse;
mod resolver;
mod resources;
mod shapes;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

use rex_lang::host::{Adt, Field, Function, Interface, Name, Primitive, Type, TypeName, Variant, json};
use ruff_text_size::Ranged;

use super::Script;
use call::{PythonError, PythonTool};
use code::{Code, Source};
use modules::Modules;
use resolver::Resolver;
use rex::engine::{EngineError, Module, ModuleBuilder};
use rex::workflow::State;
use rex::workflow::tool_protocol::adts;
use shapes::{Member, Record, Shape, Signature, rex_name};

/// Something in the source that keeps it from being a tool.
struct Flaw {
    /// In bytes.
    offset: usize,
    /// The file and the line, once it is known which file the offset is in.
    place: Option<String>,
    fault: String,
    is_annotation: bool,
}

impl Flaw {
    fn new(at: impl Ranged, fault: impl Into<String>) -> Self {
        Self { offset: at.start().into(), place: None, fault: fault.into(), is_annotation: false }
    }

    fn annotation(at: impl Ranged, fault: String) -> Self {
        Self { is_annotation: true, ..Self::new(at, fault) }
    }

    fn in_file(self, source: &Source) -> Self {
        self.at(&source.file, &source.text)
    }

    fn at(mut self, file: &str, text: &str) -> Self {
        // An error at the very end belongs to the last line that has text.
        let before = text.bytes().take(self.offset.min(text.trim_end().len()));
        let line = 1 + before.filter(|byte| *byte == b'\n').count();
        self.place.get_or_insert(format!("{file}:{line}"));
        self
    }
}

impl From<Flaw> for EngineError {
    fn from(flaw: Flaw) -> Self {
        let error = Self::new(format!("{}: {}", flaw.place.unwrap_or_default(), flaw.fault));
        let hint = "use int, float, str, bool, Path, Annotated[Path, \"File\"], list[T], dict[str, T], tuple[...], \
                    T | None, a dataclass or a TypedDict; a function whose name begins with `_` is left out";
        if flaw.is_annotation { error.hint(hint) } else { error }
    }
}

pub(super) fn module(script: &Script) -> Result<Module<State>, EngineError> {
    rex_lang::grow_stack(|| read(script))
}

fn read(script: &Script) -> Result<Module<State>, EngineError> {
    let (code, sources) = Code::read(script)?;
    let modules = Modules::read(&sources)?;
    let root =
        modules.get(&code.module).ok_or_else(|| EngineError::new(format!("{} is gone", script.file)))?;
    let mut resolver = Resolver::new(&modules, root);
    let signatures: Vec<_> = modules
        .offered(root)?
        .iter()
        .map(|function| resolver.signature(function))
        .collect::<Result<_, _>>()?;
    let records = resolver.records;
    if resolver.uses_file && records.contains_key("File") {
        return Err(EngineError::new(format!("{} has a class `File` as well as files", script.file))
            .hint("rename the class"));
    }
    if signatures.is_empty() {
        return Err(EngineError::new(format!("{} has no public function", script.file))
            .hint("write one at the top level, such as `def double(x: int) -> int:`"));
    }
    let interface = interface(&script.name, &root.declarations.docs, &signatures, &records)?;
    let tool = Arc::new(PythonTool {
        code,
        stored_code: Default::default(),
        adts: adts(&interface),
        functions: interface.functions.iter().cloned().zip(signatures).collect(),
        records,
    });
    Ok(Module::new(interface, move |state, function, arguments| {
        Box::pin(tool.clone().call(state, function, arguments))
    }))
}

fn interface(
    tool: &str,
    docs: &str,
    signatures: &[Signature],
    records: &BTreeMap<String, Record>,
) -> Result<Interface, EngineError> {
    let mut errors = ModuleBuilder::<()>::new(&format!("tools.{tool}"), docs);
    let error = errors.add_type::<PythonError>();
    let mut interface = Interface::clone(errors.finish()?.interface());
    if let Some(taken) = interface.adts.iter().find(|adt| records.contains_key(&*adt.name.name)) {
        return Err(EngineError::new(format!(
            "`{}` names the tool's own error; rename the class",
            taken.name.name
        )));
    }
    let module = &interface.name.clone();
    interface.functions.extend(signatures.iter().map(
        |Signature { python, params, result, docs, .. }| Function {
            name: rex_name(python).into(),
            docs: docs.clone(),
            params: fields(module, params),
            result: Type::Result(rex_type(module, result).into(), error.clone().into()),
        },
    ));
    interface.adts.extend(records.iter().map(|(name, record)| {
        let name = TypeName { module: module.clone(), name: name.as_str().into() };
        let args = vec![Type::Record(fields(module, &record.fields))];
        let variants = vec![Variant { name: name.name.clone(), docs: String::new(), args }];
        Adt { name, docs: record.docs.clone(), params: vec![], variants }
    }));
    let adts = adts(&interface);
    // A class has a `Default` if every field has a literal for its default.
    interface.defaults.extend(records.iter().filter_map(|(name, record)| {
        let literals = record.fields.iter().map(|field| Some((&field.rex, field.default.as_ref()?)));
        let text = serde_json::json!(literals.collect::<Option<BTreeMap<_, _>>>()?).to_string();
        let ty = rex_type(module, &Shape::Record(name.clone()));
        json::decode(&text, &ty, &adts).ok().map(|data| (ty, data))
    }));
    Ok(interface)
}

fn fields(module: &Name, members: &[Member]) -> Vec<Field> {
    let field = |it: &Member| Field {
        name: it.rex.as_str().into(),
        ty: rex_type(module, &it.shape),
        docs: it.docs.clone(),
    };
    members.iter().map(field).collect()
}

fn rex_type(module: &Name, shape: &Shape) -> Type {
    let inner = |shape| rex_type(module, shape);
    match shape {
        Shape::Int => Type::Primitive(Primitive::I64),
        Shape::Float => Type::Primitive(Primitive::F64),
        Shape::Str => Type::Primitive(Primitive::String),
        Shape::Bool => Type::Primitive(Primitive::Bool),
        Shape::Path => Type::Primitive(Primitive::Hash),
        Shape::File => Type::Adt(TypeName { module: "std.file".into(), name: "File".into() }, vec![]),
        Shape::None => Type::Tuple(vec![]),
        Shape::List(item) | Shape::Series(item) => Type::List(inner(item).into()),
        Shape::Dict(item) => Type::Dict(inner(item).into()),
        Shape::Optional(item) => Type::Option(inner(item).into()),
        Shape::Tuple(items) => Type::Tuple(items.iter().map(inner).collect()),
        Shape::Record(name) => {
            Type::Adt(TypeName { module: module.clone(), name: name.as_str().into() }, vec![])
        }
    }
}
