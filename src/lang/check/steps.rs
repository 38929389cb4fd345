//! Declaring steps, and describing them to the host.
//!
//! A step is a function whose body ends in a call of the host. That call has the step's own arguments, and then its
//! script, its `out` and its requests, as the types of `std.step` hold them.

use std::sync::Arc;

use rex_syntax::ast::{self, DeclarationKind};

use super::load::STEP_MODULE;
use super::scope::{Item, ModuleId, Namespace, TypeName, Value};
use super::{Checker, error};
use crate::host::{self, Adts, Field, Interface, Type};
use crate::typed::{AdtId, Body, FunctionId};
use crate::types::Ty;

/// The arguments of the host's call that follow the step's own.
const DESCRIPTION: usize = 3;

/// The steps of a tool, for its host.
pub struct Steps {
    /// What the machine calls. Function 0 is `asset`, and the steps follow.
    pub module: Arc<Interface>,
    /// Each step as it is written, so its result is not yet in a `Result`.
    pub signatures: Vec<host::Function>,
    pub adts: Adts,
}

/// What the checker uses of `std.step`.
pub struct Library {
    pub module: ModuleId,
    pub script: AdtId,
    pub path: AdtId,
    pub part: AdtId,
    pub asset: FunctionId,
    pub host: Arc<Interface>,
    /// Each step with its parameters and its result, in the order of `host`.
    pub declared: Vec<(FunctionId, Vec<Ty>, Ty)>,
}

impl<'a> Checker<'a> {
    pub(super) fn prepare_steps(&mut self) {
        let Some(&module) = self.loaded.get(STEP_MODULE) else { return };
        let own = &self.modules[module].own;
        let adt = |name| if let TypeName::Adt(adt) = own.types[name].target { Some(adt) } else { None };
        let (Some(script), Some(path), Some(part), Value::Function(asset)) =
            (adt("Script"), adt("Path"), adt("Part"), own.values["asset"].target)
        else {
            unreachable!("`std.step` declares these");
        };
        let declarations = self.modules.iter().flat_map(|module| module.file.declarations);
        let steps = declarations.filter_map(|declaration| match declaration.kind {
            DeclarationKind::Function(it) if it.is_step => {
                Some((it.name.text, it.params.len() + DESCRIPTION))
            }
            _ => None,
        });
        let functions = [("asset", 1)].into_iter().chain(steps).map(host_function).collect();
        let host = Arc::new(Interface { name: STEP_MODULE.into(), functions, ..Interface::default() });
        self.definitions[asset].body = Body::Host(host.clone(), 0);
        self.steps = Some(Library { module, script, path, part, asset, host, declared: vec![] });
        for user in 0..self.modules.len() {
            if self.modules[user].file.has_step {
                self.offer::<TypeName>(module, user, "Script");
                self.offer::<Value<'a>>(module, user, "option");
                self.offer::<Value<'a>>(module, user, "asset");
            }
        }
    }

    /// Lets `user` see a name, unless it has one of its own.
    fn offer<T: Namespace<'a>>(&mut self, from: ModuleId, user: ModuleId, name: &'a str) {
        let Some(target) = self.export::<T>(from, name) else { return };
        let module = &mut self.modules[user];
        T::names_mut(&mut module.imported).entry(name).or_insert(Item {
            target,
            public: false,
            span: module.span,
        });
    }

    /// Gives the type of calling a step, whose signature is written as `written`.
    pub(super) fn declare_step(&mut self, id: FunctionId, source: &ast::Function<'a>, written: Ty) -> Ty {
        if self.loader.tool().is_none() {
            let help = "move it to `tools/NAME.rex` beside the workflow, and write `import tools.NAME;`";
            let message = "a `step` stands only in a tool file: a workflow cannot choose a program";
            self.report(error(source.name.span, message).help(help.to_string()));
        }
        let (params, result) = self.split_type(written, source.params.len());
        let (Some(steps), Some(failure)) = (&mut self.steps, self.failure) else { return Ty::ERROR };
        steps.declared.push((id, params.clone(), result));
        if written == Ty::ERROR {
            return written;
        }
        let failure = self.types.adt(failure, &[]);
        let outcome = self.types.adt(AdtId::RESULT, &[failure, result]);
        self.types.function(&params, outcome)
    }

    pub(super) fn step_index(&self, id: FunctionId) -> Option<usize> {
        self.steps.as_ref()?.declared.iter().position(|(step, ..)| *step == id)
    }

    pub(super) fn describe_steps(&mut self) -> Option<Steps> {
        let Library { host: module, declared, .. } = self.steps.take()?;
        let (signatures, adts) = self.describe_signatures(&declared, |it| it);
        for (signature, (id, ..)) in signatures.iter().zip(declared) {
            self.require_data(signature, id);
        }
        Some(Steps { module, signatures, adts })
    }
}

/// The machine needs only the number of parameters, since it converts each call by the types at its place.
fn host_function((name, arity): (&str, usize)) -> host::Function {
    let unit = Type::Tuple(vec![]);
    let param = Field { name: "_".into(), ty: unit.clone(), docs: String::new() };
    host::Function { name: name.into(), docs: String::new(), params: vec![param; arity], result: unit }
}
