//! The evaluator with a host of the test's own, which decides when each call is answered.

use std::sync::Arc;

use rex_lang::host::{
    Data, Field, Function, Interface, Loader, ModuleSource, Primitive, SourceFile, Type, json,
};
use rex_lang::{Analysis, CallId, Goal, Program, Report, Step};

/// `import host (echo);` gives `echo : i64 -> i64`, which is answered with its argument, and
/// `send : List String -> i64`.
struct Echo;

impl Loader for Echo {
    fn module(&mut self, id: &str) -> Result<Option<ModuleSource>, String> {
        // Only the type, for the checker to know it by.
        if id == "std.file" {
            let text = "pub type File = File { name: String, content: Hash };".into();
            return Ok(Some(ModuleSource::Rex(SourceFile { identity: id.into(), name: id.into(), text })));
        }
        let number = Type::Primitive(Primitive::I64);
        let function = |name: &str, ty| {
            let params = vec![Field { name: "n".into(), ty, docs: String::new() }];
            Function { name: name.into(), docs: String::new(), params, result: number.clone() }
        };
        let texts = Type::List(Type::Primitive(Primitive::String).into());
        let functions = vec![function("echo", number.clone()), function("send", texts)];
        Ok((id == "host").then(|| {
            ModuleSource::Host(Arc::new(Interface { name: id.into(), functions, ..Interface::default() }))
        }))
    }

    fn file(&mut self, _: &SourceFile, relative: &str) -> Result<SourceFile, String> {
        Err(format!("there is no {relative}"))
    }

    fn known_modules(&self) -> Vec<String> {
        vec![]
    }
}

pub struct Call {
    id: CallId,
    args: Vec<Data>,
}

fn source(text: &str) -> SourceFile {
    SourceFile { identity: "main".into(), name: "main.rex".into(), text: text.into() }
}

pub fn compile(text: &str) -> Result<Program, Report> {
    rex_lang::compile(source(text), Goal::Workflow, &mut Echo)
}

pub fn analyse(text: &str) -> Analysis {
    rex_lang::analyse(source(text), Goal::Workflow, &mut Echo, None)
}

/// Runs to the result as JSON, or to the first error. Whenever the machine waits, `choose` takes some
/// of the open calls to be answered.
pub fn run(program: &Program, mut choose: impl FnMut(&mut Vec<Call>) -> Vec<Call>) -> Result<String, String> {
    let (mut machine, mut open) = (program.start(0, vec![]), vec![]);
    machine.limit_memory(|| 256 << 20);
    loop {
        match machine.step() {
            Step::Call(call) => {
                open.extend(machine.take_arguments(call.id).map(|args| Call { id: call.id, args }))
            }
            Step::Waiting => {
                assert!(!open.is_empty(), "the machine waits for nothing");
                choose(&mut open)
                    .into_iter()
                    .for_each(|mut call| machine.answer(call.id, call.args.remove(0)));
            }
            Step::Note(_) | Step::Read(_) => {}
            Step::Interrupted => panic!("nothing interrupted the machine"),
            Step::Failed(report) => return Err(report.to_string()),
            Step::Done(data) => {
                let result = &program.interface().functions[0].result;
                return json::encode(&data, result, program.adts()).map_err(|error| error.to_string());
            }
        }
    }
}

pub fn argument(call: &Call) -> i64 {
    if let [Data::Int(number)] = call.args[..] { number } else { panic!("{:?}", call.args) }
}
