//! A file of Rex as a tool: its `pub fn`s, which may run programs through `std.job`.
//!
//! It is compiled apart from the workflow, by a loader of its own. That is what keeps `std.job`, and with
//! it the choice of program, out of a workflow's reach.

mod job;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use rex_lang::host::{Data, Interface, Loader, ModuleSource, Name, SourceFile, Type};
use rex_lang::{Goal, Program};
use smol::channel::{Receiver, Sender, bounded, unbounded};

use super::Script;
use crate::call::Call;
use crate::driver::{self, BoundModule};
use crate::link::{Callee, Link};
use crate::{Run, RunError, ToolSetup, host};
use rex::engine::{Answer, EngineError, Module};
use rex::workflow::State;
use rex::workflow::tool_protocol::manifest;

pub const JOB_MODULE: &str = "std.job";

pub use job::rex_module as job_module;

struct Request {
    call: Call,
    setup: ToolSetup,
    function: usize,
    arguments: Vec<Data>,
    reply: Sender<Result<Data, EngineError>>,
}

/// A program cannot leave its thread, so the tool gets one, which ends when the link is dropped.
pub(super) fn link(
    script: &Script,
    setup: impl Fn(&Run) -> Result<ToolSetup, EngineError> + Send + 'static,
) -> Result<Link, EngineError> {
    let (requests, requested) = unbounded();
    let (compiled, outcome) = bounded(1);
    let script = script.clone();
    let serve = move || match Wrapper::compile(&script) {
        Ok((wrapper, interface)) => {
            let _ = compiled.try_send(Ok(interface));
            wrapper.serve(&requested);
        }
        Err(error) => drop(compiled.try_send(Err(error))),
    };
    std::thread::Builder::new().stack_size(8 << 20).spawn(serve).map_err(EngineError::new)?;
    let gone = |_| EngineError::new("the tool's thread has ended");
    let interface = outcome.recv_blocking().map_err(gone)??;
    Ok(Link::tool(interface.into(), setup, move |setup| {
        let requests = requests.clone();
        Arc::new(move |call, function, arguments| {
            let (reply, replied) = bounded(1);
            let _ = requests.try_send(Request { call, setup: setup.clone(), function, arguments, reply });
            Box::pin(async move { replied.recv().await.map_err(gone)? })
        })
    }))
}

struct Wrapper {
    program: Program,
    imports: Imports,
}

struct Imports {
    job: Arc<Module<State>>,
    standard: Vec<Link>,
}

impl Wrapper {
    fn compile(script: &Script) -> Result<(Self, Interface), EngineError> {
        let standard = host::STANDARD.iter().filter_map(|id| host::standard(id).transpose());
        let mut imports =
            Imports { job: job::rex_module()?.into(), standard: standard.collect::<Result<_, _>>()? };
        // A blank line stands for the `#!` line, so that line numbers are the file's.
        let source = SourceFile {
            identity: script.file.clone(),
            name: script.file.clone(),
            text: "\n".repeat(script.skipped) + &script.source,
        };
        let program = rex_lang::compile(source, Goal::Library, &mut imports).map_err(|report| {
            EngineError::new(format!("the tool `{}` does not compile\n{report}", script.name))
        })?;
        let interface = own_interface(&program, &format!("tools.{}", script.name).into());
        let interface = interface
            .map_err(|fault| EngineError::new(format!("{} cannot be a tool: {fault}", script.file)))?;
        Ok((Self { program, imports }, interface))
    }

    fn serve(&self, requested: &Receiver<Request>) {
        let executor = smol::LocalExecutor::new();
        smol::future::block_on(executor.run(async {
            while let Ok(Request { call, setup, function, arguments, reply }) = requested.recv().await {
                let answer = async move { reply.try_send(self.call(call, setup, function, arguments).await) };
                executor.spawn(answer).detach();
            }
        }));
    }

    async fn call(
        &self,
        call: Call,
        setup: ToolSetup,
        function: usize,
        arguments: Vec<Data>,
    ) -> Result<Data, EngineError> {
        let bind = |link: &Link| {
            Ok(BoundModule { interface: link.interface.clone(), callee: (link.connect)(&call.run, true)? })
        };
        let mut modules: Vec<_> =
            self.imports.standard.iter().map(bind).collect::<Result<_, EngineError>>()?;
        // A job belongs to the workflow's call, and so does its trouble: a missing image is no fault of this file.
        let trouble = Arc::new(OnceLock::new());
        let shared = Arc::new((self.imports.job.clone(), setup, call.clone(), trouble.clone()));
        let callee: Callee = Arc::new(move |inner, function, arguments| -> Answer {
            let shared = shared.clone();
            Box::pin(async move {
                let (module, setup, outer, trouble) = &*shared;
                let mut call = outer.clone();
                call.cancel = inner.cancel.clone();
                let result = setup.call(module, call, function, arguments).await;
                // A job that was stopped because the file itself failed is not the trouble.
                if let (Err(error), false) = (&result, inner.cancel.is_cancelled()) {
                    trouble.get_or_init(|| error.clone());
                }
                result
            })
        });
        modules.push(BoundModule { interface: self.imports.job.interface().clone(), callee });
        let result =
            driver::evaluate(&self.program, function, arguments, &call.run, modules, &call.cancel).await;
        // The run must not outlive the answer on this thread, since the process may exit as soon as it has that.
        drop(call);
        let failed = |reports| EngineError::new(format!("the tool failed\n{}", RunError::Failed(reports)));
        result.map_err(|reports| trouble.get().cloned().unwrap_or_else(|| failed(reports)))
    }
}

impl Loader for Imports {
    fn module(&mut self, id: &str) -> Result<Option<ModuleSource>, String> {
        if id.starts_with("tools.") {
            return Err("a tool cannot import another tool; call both from the workflow".into());
        }
        let mut offered = self.standard.iter().map(|link| &link.interface).chain([self.job.interface()]);
        Ok(offered.find(|interface| *interface.name == *id).cloned().map(ModuleSource::Host))
    }

    fn file(&mut self, _: &SourceFile, _: &str) -> Result<SourceFile, String> {
        Err("a tool is one file, and cannot import another".into())
    }

    fn known_modules(&self) -> Vec<String> {
        host::STANDARD.into_iter().chain([JOB_MODULE]).map(Into::into).collect()
    }
}

/// The library's interface under the tool's name. A manifest can name only its own types and the standard
/// ones, so the tool adopts any other that it mentions, such as the `ToolError` of `std.job`.
fn own_interface(program: &Program, module: &Name) -> Result<Interface, String> {
    let mut interface = Interface { name: module.clone(), ..program.interface().clone() };
    if interface.functions.is_empty() {
        return Err("it has no `pub fn` with a concrete type".into());
    }
    let mut adopted: HashSet<_> = interface.adts.iter().map(|adt| adt.name.clone()).collect();
    let foreign = program.adts().iter().filter(|adt| !host::STANDARD.contains(&&*adt.name.module));
    interface.adts.extend(foreign.filter(|adt| adopted.insert(adt.name.clone())).cloned());
    interface.adts.sort_by(|left, right| left.name.name.cmp(&right.name.name));

    let mut pending: Vec<&mut Type> = interface.defaults.iter_mut().map(|(ty, _)| ty).collect();
    for function in &mut interface.functions {
        pending.extend(function.params.iter_mut().map(|param| &mut param.ty).chain([&mut function.result]));
    }
    for adt in &mut interface.adts {
        adt.name.module = module.clone();
        pending.extend(adt.variants.iter_mut().flat_map(|variant| &mut variant.args));
    }
    while let Some(ty) = pending.pop() {
        match ty {
            Type::List(item) | Type::Option(item) | Type::Dict(item) => pending.push(item),
            Type::Result(ok, err) => pending.extend([&mut **ok, err]),
            Type::Tuple(items) => pending.extend(items),
            Type::Record(fields) => pending.extend(fields.iter_mut().map(|field| &mut field.ty)),
            Type::Adt(name, arguments) => {
                if adopted.contains(name) {
                    name.module = module.clone();
                }
                pending.extend(arguments);
            }
            Type::Primitive(_) | Type::Param(_) | Type::Opaque(_) => {}
        }
    }
    // What cannot be called through `execute` must not be callable in-process either.
    manifest::read(&manifest::write(&interface)?, module).map(|_| interface)
}
