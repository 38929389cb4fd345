//! The body of a step, and `asset`.

use rex_syntax::ast::{Expr, ExprKind as Syntax, Fields, Ident, Literal as Written};

use super::scripts::UnsettledScript;
use super::{Expect, Typed, Why};
use crate::check::load::refusal;
use crate::check::scope::{Origin, TypeName, Value};
use crate::check::{Checker, error};
use crate::diagnostic::{Diagnostic, Kind, nearest};
use crate::source::Span;
use crate::typed::{AdtId, Body, Constructor, ExprId, ExprKind, FunctionId, LocalId};
use crate::types::{Con, Ty};

const FIELDS: [&str; 6] = ["run", "out", "cpus", "memory", "disk", "time"];
/// Ends the search in a type that holds itself.
const DEEPEST_RESULT: usize = 16;

#[derive(Default)]
pub struct State<'a> {
    /// The step whose body this is.
    current: Option<Current>,
    pub scripts: Vec<UnsettledScript<'a>>,
    /// The type of each `cpus`.
    counts: Vec<(Ty, Span)>,
    /// Mentions of `asset` that no literal has followed.
    assets: Vec<Span>,
}

#[derive(Clone)]
struct Current {
    index: usize,
    params: Vec<LocalId>,
    /// `Result T Failure`. Braces that are expected to have this type are the step's fields.
    outcome: Ty,
    /// Where `T` is written.
    result_at: Span,
}

impl<'a> Checker<'a> {
    pub(super) fn step_body(&mut self, index: usize, expr: &'a Expr<'a>, expect: Expect) -> Typed {
        let (params, body) = match expr.kind {
            Syntax::Lambda(lambda) => (lambda.params, &lambda.body),
            _ => (&[][..], expr),
        };
        let Why::Result(id, result_at) = expect.why else { return self.check(expr, expect) };
        let names = self.declared.param_names.get(&id).copied().unwrap_or_default();
        let (types, outcome) = self.split_type(expect.ty, params.len());
        self.scoped(|checker| {
            let mut locals = vec![];
            for (name, ty) in names.iter().zip(types) {
                let local = checker.new_local(name.span, ty);
                checker.bind(name.text, local, None);
                locals.push(local);
            }
            checker.body.steps.current = Some(Current { index, params: locals.clone(), outcome, result_at });
            let body = match body.kind {
                Syntax::Literal(_) | Syntax::Interpolated(_) => {
                    let help = "write `{ run = \"\"\"...\"\"\" }`".to_string();
                    checker.report(error(body.span, "a step's body is a record with a `run`").help(help));
                    checker.invalid(body.span)
                }
                _ => checker.check(body, Expect { ty: outcome, ..expect }),
            };
            checker.body.steps.current = None;
            if locals.is_empty() {
                return body;
            }
            checker.node(expr.span, ExprKind::Lambda(locals.into(), body.id), expect.ty)
        })
    }

    /// `expr`, if what is expected of it makes it a step's fields, a script or a path.
    pub(super) fn step_form(&mut self, expr: &'a Expr<'a>, expect: Option<Expect>) -> Option<Typed> {
        let expected = expect?.ty;
        let Syntax::Fields(fields) = expr.kind else { return self.script_literal(expr, expected) };
        let step = self.body.steps.current.clone()?;
        self.types.same(step.outcome, expected).then(|| self.step_fields(&step, fields, expr.span))
    }

    fn step_fields(&mut self, step: &Current, fields: Fields<'a>, span: Span) -> Typed {
        let Some(library) = &self.steps else { return self.invalid(span) };
        let (host, script) = (library.host.clone(), library.script);
        let (id, mut types, result) = library.declared[step.index].clone();
        let errors = self.errors;
        self.forbid_repeats("field", fields.iter().map(|(name, _)| *name));
        self.note_step_fields(fields);
        let (script, unit) = (self.types.adt(script, &[]), self.types.con(Con::Tuple, &[]));
        let (mut run, mut out, mut requests) = (None, None, vec![]);
        for (name, value) in fields {
            let why = Why::Field(name.span);
            match name.text {
                "run" => run = Some(self.check(value, Expect { ty: script, why }).id),
                "out" => {
                    let ty = self.out_type(result, DEEPEST_RESULT).unwrap_or_else(|fault| {
                        self.report_unfit_result(fault, step.result_at, name.span);
                        Ty::ERROR
                    });
                    out = Some(self.check(value, Expect { ty, why }));
                }
                "cpus" | "memory" | "disk" | "time" => requests.push(self.request(*name, value)),
                unknown => {
                    let help = format!("its fields are {}", crate::check::listed(FIELDS));
                    let fault = error(name.span, format!("a step has no field `{unknown}`")).help(help);
                    self.report(fault.respell(name.span, nearest(unknown, FIELDS)));
                }
            }
        }
        if self.errors == errors && run.is_none() {
            self.report(error(span, "this step lacks `run`, its script"));
        } else if self.errors == errors && out.is_none() {
            self.require_printable(result, step.result_at, span);
        }
        let Some(run) = run else { return self.invalid(span) };
        let out_type = self.types.adt(AdtId::OPTION, &[out.map_or(unit, |out| out.ty)]);
        let out = match out {
            Some(out) => self.construct(Constructor::SOME, &[out.id], span),
            None => self.construct(Constructor::NONE, &[], span),
        };
        let request = self.types.con(Con::Tuple, &[Ty::STRING, Ty::STRING]);
        types.extend([script, out_type, self.types.adt(AdtId::LIST, &[request])]);
        let ty = self.types.function(&types, step.outcome);
        let callee =
            self.host_function(self.definitions[id].name.clone(), ty, Body::Host(host, step.index + 1));
        let callee = self.value(Some(Value::Function(callee)), span).id;
        let mut args: Vec<_> = step.params.iter().map(|local| self.mention(*local, span).id).collect();
        args.extend([run, out, self.node(span, ExprKind::List(requests.into()), Ty::UNKNOWN).id]);
        self.node(span, ExprKind::Apply(callee, args.into()), step.outcome)
    }

    fn note_step_fields(&mut self, fields: Fields<'a>) {
        let Some(library) = self.steps.as_ref().filter(|_| self.index.is_some()) else { return };
        if let TypeName::Alias(body) = self.modules[library.module].own.types["Body"].target {
            let (_, ty) = self.alias_type(body, Span::default());
            self.note_fields(fields.iter().map(|(name, _)| *name), ty, None);
        }
    }

    /// `(NAME, VALUE)`, both as text.
    fn request(&mut self, name: Ident<'a>, value: &'a Expr<'a>) -> ExprId {
        let text = match (name.text, value.kind) {
            ("cpus", _) => {
                let text = self.shown(value, value.span);
                self.body.steps.counts.extend(self.body.insertions.pop());
                text
            }
            (_, Syntax::Literal(Written::Integer(_) | Written::Float(_))) => {
                let example = if name.text == "time" { "12h" } else { "6G" };
                let help = format!("write it with its unit: `{} = \"{example}\"`", name.text);
                self.report(error(value.span, format!("`{}` is text, not a number", name.text)).help(help));
                self.invalid(value.span).id
            }
            _ => self.check(value, Expect { ty: Ty::STRING, why: Why::Field(name.span) }).id,
        };
        let literal = match (name.text, value.kind) {
            ("cpus", Syntax::Literal(Written::Integer(_) | Written::Float(_))) => {
                Some(self.sources.text(value.span))
            }
            ("memory" | "disk" | "time", Syntax::Literal(Written::String(text))) => Some(text),
            _ => None,
        };
        if let Some(Err(fault)) =
            literal.zip(self.loader.tool()).map(|(it, tool)| tool.check_request(name.text, it))
        {
            self.report(error(value.span, fault));
        }
        let name = self.text(name.text, name.span);
        self.node(value.span, ExprKind::Tuple([name, text].into()), Ty::UNKNOWN).id
    }

    fn is_file(&mut self, ty: Ty) -> bool {
        let file = self.standard_type("std.file", "File");
        matches!(self.types.as_con(ty), Some((Con::Adt(adt), _)) if Some(adt) == file)
    }

    /// The type of `out`: the result's, with a `Path` for its files. The `Err` is a part that no path can give.
    fn out_type(&mut self, result: Ty, depth: usize) -> Result<Ty, Ty> {
        let (Some((con, args)), Some(library)) = (self.types.as_con(result), &self.steps) else {
            return Ok(Ty::ERROR);
        };
        let (path, args) = (self.types.adt(library.path, &[]), self.types.items(args).to_vec());
        match (con, &args[..]) {
            _ if self.types.is_error(result) => Ok(Ty::ERROR),
            _ if depth == 0 => Err(result),
            _ if self.is_file(result) => Ok(path),
            (Con::Adt(AdtId::OPTION | AdtId::LIST | AdtId::DICT), [item]) if self.is_file(*item) => Ok(path),
            (Con::Record(_), fields) => {
                let fields: Result<Vec<_>, _> =
                    fields.iter().map(|it| self.out_type(*it, depth - 1)).collect();
                Ok(self.types.con(con, &fields?))
            }
            (Con::Adt(adt), []) => match self.definitions.record_variant(adt, None) {
                Some(variant) if variant.shape.is_some() => self.out_type(variant.args[0], depth - 1),
                _ => Err(result),
            },
            _ => Err(result),
        }
    }

    fn report_unfit_result(&mut self, part: Ty, result_at: Span, out: Span) {
        let help = match self.result_parts(part) {
            Some(_) => "write only what the step makes: calling it gives that in a `Result`",
            None => {
                "a path gives a `File` or `Option File`, and a glob a `List File` or `Dict File`; \
                     with no `out`, the result is what the script prints"
            }
        };
        let message = format!("`out` cannot give {}", self.printer().noun(part));
        self.report(error(result_at, message).label(out, "the step has an `out`").help(help.to_string()));
    }

    /// What a script prints can be one file, and can hold no others.
    fn require_printable(&mut self, result: Ty, result_at: Span, fields: Span) {
        if self.is_file(result) {
            return;
        }
        if self.result_parts(result).is_some_and(|(failure, _)| self.is_failure(failure)) {
            let help = "write only what the step makes: calling it gives that in a `Result`";
            return self.report(error(result_at, "a step's result has no `Failure`").help(help.to_string()));
        }
        self.note_read_by_name(result);
        let mut reflector = crate::types::Reflector::new(&mut self.types, &self.definitions);
        reflector.describe(result);
        if reflector.finish().iter().any(|adt| &*adt.name.module == "std.file") {
            let fault = error(fields, "this step lacks `out`, which says where its files are");
            self.report(fault.label(result_at, "the result holds files"));
        }
    }

    pub(super) fn note_if_asset(&mut self, id: FunctionId, span: Span) {
        if self.steps.as_ref().is_some_and(|steps| steps.asset == id) {
            self.body.steps.assets.push(span);
        }
    }

    /// `asset "PATH"`, with the path that the host has found for it.
    pub(super) fn asset(&mut self, function: Typed, args: &'a [Expr<'a>], span: Span) -> Option<Typed> {
        let asset = self.steps.as_ref()?.asset;
        let (
            ExprKind::Function(id, _),
            [Expr { kind: Syntax::Literal(Written::String(relative)), span: at }],
        ) = (&self.definitions[function.id].kind, args)
        else {
            return None;
        };
        if *id != asset {
            return None;
        }
        self.body.steps.assets.pop();
        let found = match (self.loader.tool(), &self.modules[self.module].origin) {
            (Some(tool), Origin::File(user)) => tool.find_asset(user, relative),
            _ => Err("only a tool file has assets".into()),
        };
        let path = found.unwrap_or_else(|fault| {
            self.report(refusal(*at, &fault));
            String::new()
        });
        let path = self.text(self.arena.alloc_str(&path), *at);
        let (_, file) = self.types.as_function(function.ty)?;
        Some(self.node(span, ExprKind::Apply(function.id, [path].into()), file))
    }

    /// The checks that need the body's types.
    pub(super) fn settle_steps(&mut self) {
        let State { scripts, counts, assets, .. } = std::mem::take(&mut self.body.steps);
        scripts.into_iter().for_each(|script| self.settle_script(script));
        for (ty, span) in counts {
            if !self.is_number(ty) {
                let message = format!("`cpus` is a number, but this is {}", self.printer().noun(ty));
                self.report(error(span, message));
            }
        }
        for span in assets {
            let help = "so that a caller cannot choose which of your files is read".to_string();
            self.report(Diagnostic::new(Kind::Module, span, "`asset` takes a literal path").help(help));
        }
    }

    pub(super) fn is_number(&mut self, ty: Ty) -> bool {
        self.types.is_error(ty)
            || self.types.as_primitive(ty).is_some_and(|it| it.is_integer() || it.is_float())
    }
}
