//! The functions that the host may call.

use std::sync::Arc;

use super::scope::{ModuleId, Value};
use super::{Checker, Steps, error};
use crate::diagnostic::{Diagnostic, Kind};
use crate::host::{self, Adts, Data, Field, Interface, Name};
use crate::program::Goal;
use crate::source::Span;
use crate::typed::{Body, Define, Function, FunctionId, Scheme};
use crate::types::{Reflector, Ty};
use rex_syntax::ast::{DeclarationKind, Expr};
use rex_syntax::docs_above;

pub struct Entries {
    pub interface: Interface,
    pub adts: Adts,
    /// The definition of each function of the interface.
    pub functions: Vec<FunctionId>,
    /// For those parameters of `main` that have one.
    pub defaults: Vec<(Name, Data)>,
    /// Only a library has any.
    pub exports: Interface,
    pub steps: Option<Arc<Steps>>,
}

impl<'a> Checker<'a> {
    pub(super) fn check_entries(&mut self, root: ModuleId, goal: Goal) -> Option<Entries> {
        self.module = root;
        let runs = self.own_function("main").is_some() || self.modules[root].file.result.is_some();
        let goal = if goal == Goal::WorkflowOrModule && runs { Goal::Workflow } else { goal };
        for module in (0..self.modules.len()).filter(|it| *it != root || goal != Goal::Workflow) {
            // With a syntax error, what looks like an expression may be a misspelt declaration.
            if let Some(result) =
                self.modules[module].file.result.filter(|_| !self.modules[module].has_syntax_errors)
            {
                let message = "a module has only declarations, but this one ends in an expression";
                self.report(Diagnostic::new(Kind::Module, result.span, message));
            }
        }
        let functions = match goal {
            Goal::Workflow => self.main().into_iter().collect(),
            Goal::Library => self.public_functions(),
            Goal::Module | Goal::WorkflowOrModule => vec![],
        };
        let defaults = self.own_function("main").map(|main| self.check_defaults(main)).unwrap_or_default();
        self.check_bodies();
        (!self.failed()).then(|| Entries { defaults, ..self.describe_entries(root, &functions, goal) })
    }

    fn own_function(&self, name: &str) -> Option<FunctionId> {
        match self.modules[self.module].own.values.get(name)?.target {
            Value::Function(id) if !matches!(self.definitions[id].body, Body::Absent) => Some(id),
            _ => None,
        }
    }

    fn main(&mut self) -> Option<FunctionId> {
        let module = &self.modules[self.module];
        let fault = match (self.own_function("main"), module.file.result) {
            (None, Some(result)) => return Some(self.final_expression(result)),
            (Some(main), None) => return Some(main),
            (main, _) if module.has_syntax_errors => return main,
            (Some(main), Some(result)) => Diagnostic::new(
                Kind::Module,
                result.span,
                "a program has a `fn main` or a final expression, not both",
            )
            .label(self.definitions[main].span, "`main` is here"),
            (None, None) => {
                let end = module.file.declarations.last().map_or(module.span.end, |last| last.span.end);
                Diagnostic::new(Kind::Module, Span { start: end, end }, "this program has nothing to run")
                    .help("declare a `fn main`, or end the file with an expression".to_string())
            }
        };
        self.report(fault);
        None
    }

    fn final_expression(&mut self, result: &'a Expr<'a>) -> FunctionId {
        let (body, ty) = self.check_final_expression(result);
        let scheme = Arc::new(Scheme::plain(ty));
        self.definitions.add(Function {
            name: "main".into(),
            span: result.span,
            built_in: false,
            scheme,
            body: Body::Expr(body),
        })
    }

    fn public_functions(&self) -> Vec<FunctionId> {
        let declarations = self.modules[self.module].file.declarations.iter().filter(|it| it.public);
        let concrete = declarations.filter_map(|declaration| match declaration.kind {
            DeclarationKind::Function(it) if it.body.is_some() && it.type_params.is_empty() => {
                Some(it.name.text)
            }
            _ => None,
        });
        concrete.filter_map(|name| self.own_function(name)).collect()
    }

    fn describe_entries(&mut self, root: ModuleId, ids: &[FunctionId], goal: Goal) -> Entries {
        let signatures: Vec<_> = ids.iter().map(|id| self.split_signature(*id)).collect();
        let (mut functions, mut adts) = self.describe_signatures(&signatures, |it| it);
        adts.extend(Vec::from_iter(adts.iter().map(|adt| self.with_docs(adt))));
        for (function, id) in functions.iter_mut().zip(ids) {
            self.require_data(function, *id);
            function.docs = self.docs_of(root, &function.name);
            if goal == Goal::Workflow {
                let names = self.declared.param_names.get(id).copied().unwrap_or_default();
                for (param, name) in function.params.iter_mut().zip(names) {
                    param.docs = self.parameter_docs(name.span);
                }
            }
        }
        let exports = match goal {
            Goal::Library => self.exports(root, &functions, ids),
            _ => Interface::default(),
        };
        let interface =
            Interface { name: self.modules[root].name.clone(), functions, ..Interface::default() };
        let steps = self.describe_steps().map(Arc::new);
        Entries { interface, adts, functions: ids.to_vec(), defaults: vec![], exports, steps }
    }

    pub(super) fn docs_of(&self, module: ModuleId, name: &str) -> String {
        let found =
            self.modules[module].file.declarations.iter().find(|declaration| match declaration.kind {
                DeclarationKind::Function(function) => function.name.text == name,
                DeclarationKind::Type(ty) => ty.name.text == name,
                _ => false,
            });
        found.map_or(String::new(), |declaration| {
            let file = self.sources.file(declaration.span);
            docs_above(&file.text, file.range(declaration.span).start)
        })
    }

    pub(super) fn with_docs(&self, adt: &host::Adt) -> host::Adt {
        let owner = self.modules.iter().position(|module| module.name == adt.name.module);
        let docs = owner.map(|owner| self.docs_of(owner, &adt.name.name)).unwrap_or_default();
        host::Adt { docs, ..adt.clone() }
    }

    /// `mode` may change how the reflector describes types.
    pub(super) fn describe_signatures(
        &mut self,
        signatures: &[(FunctionId, Vec<Ty>, Ty)],
        mode: impl FnOnce(Reflector<'_>) -> Reflector<'_>,
    ) -> (Vec<host::Function>, Adts) {
        let mut reflector = mode(Reflector::new(&mut self.types, &self.definitions));
        let describe = |(id, params, result): &(FunctionId, Vec<Ty>, Ty)| {
            let names = self.declared.param_names.get(id).copied().unwrap_or_default().iter();
            let params = names.zip(params).map(|(it, ty)| Field {
                name: it.text.into(),
                ty: reflector.describe(*ty),
                docs: "".into(),
            });
            let (params, name) = (params.collect(), self.definitions[*id].name.clone());
            host::Function { name, docs: String::new(), params, result: reflector.describe(*result) }
        };
        (signatures.iter().map(describe).collect(), reflector.finish())
    }

    /// The `///` lines above a parameter that starts its line.
    fn parameter_docs(&self, name: Span) -> String {
        let file = self.sources.file(name);
        let before = file.text[..file.range(name).start].trim_end_matches([' ', '\t', '(', '-', '>']);
        docs_above(&file.text, before.len())
    }

    pub(super) fn split_signature(&mut self, id: FunctionId) -> (FunctionId, Vec<Ty>, Ty) {
        let count = self.declared.param_names.get(&id).map_or(0, |names| names.len());
        let (params, result) = self.split_type(self.definitions[id].scheme.ty, count);
        (id, params, result)
    }

    /// The first `count` parameters of a function type, and what is left.
    pub(super) fn split_type(&mut self, ty: Ty, count: usize) -> (Vec<Ty>, Ty) {
        let (mut params, mut result) = (vec![], ty);
        for _ in 0..count {
            let (from, to) = self.types.as_function(result).unwrap_or((Ty::ERROR, Ty::ERROR));
            params.push(from);
            result = to;
        }
        (params, result)
    }

    /// What crosses to the host must be data: no functions, and no type variables.
    pub(super) fn require_data(&mut self, function: &host::Function, id: FunctionId) {
        let names = self.declared.param_names.get(&id).copied().unwrap_or_default();
        for (name, param) in names.iter().zip(&function.params) {
            let mut parts = vec![&param.ty];
            while let Some(part) = parts.pop() {
                if let host::Type::Opaque(opaque) = part {
                    let message = format!(
                        "the input `{}` must be plain data, but its type holds `{opaque}`",
                        name.text
                    );
                    return self.report(error(name.span, message));
                }
                parts.extend(part.parts());
            }
        }
        self.forbid_repeats(
            "input",
            names.iter().map(|it| if it.text == "_" { super::Ident { text: "`_`", ..*it } } else { *it }),
        );
        // A list or an option of functions can still be empty, so only what is always there counts.
        let mut parts = vec![&function.result];
        while let Some(part) = parts.pop() {
            match part {
                host::Type::Opaque(opaque) => {
                    let help = opaque.contains("->").then(|| "is an argument missing?".to_string());
                    let message = format!("the result must be plain data, but its type holds `{opaque}`");
                    return self.report(error(self.definitions[id].span, message).help(help));
                }
                host::Type::Tuple(_) | host::Type::Record(_) => parts.extend(part.parts()),
                _ => {}
            }
        }
    }
}
