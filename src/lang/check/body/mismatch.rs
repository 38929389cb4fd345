//! Expected types, why they are expected, and what to say when they are not met.

use crate::check::{Checker, error};
use crate::diagnostic::Diagnostic;
use crate::host::Primitive;
use crate::source::Span;
use crate::typed::{AdtId, ExprId, ExprKind, FunctionId};
use crate::types::{Bound, Con, Mismatch, Node, Ty, Variance};

#[derive(Clone, Copy)]
pub struct Expect {
    pub ty: Ty,
    pub why: Why,
}

#[derive(Clone, Copy)]
pub enum Why {
    /// It is passed to the function here.
    Argument(Span),
    /// It is returned by a lambda that is passed to the function here.
    Callback(Span),
    /// It is part of what is passed to the function here.
    InArgument(Span),
    /// It is the right operand of this operator, after this left operand.
    Operand(Span, Span),
    Annotation(Span),
    /// It is the result of this function, whose type is written here.
    Result(FunctionId, Span),
    /// It implements a method of the instance here.
    Method(Span),
    /// It is a branch, and the first is here.
    Branch(Span),
    /// It is an item of a list or `Dict`, and the first is here.
    Item(Span),
    /// It follows `::`.
    Tail,
    Condition,
    /// It is the value of the field named here.
    Field(Span),
    /// It defines the recursive name here.
    Recursive(Span),
    /// It is a pattern for the value here.
    Pattern(Span),
    /// It is the annotation of a lambda's parameter.
    Parameter,
    /// It is passed by `|>` to the function here.
    Piped(Span),
    /// It is the body of a `let`, or a later value in it, after the value here was bound with `<-`.
    Fallible(Span),
}

impl Expect {
    /// The same reason, for a part of the expected type.
    pub fn part(self, ty: Ty) -> Self {
        let why = match self.why {
            Why::Argument(callee) | Why::Callback(callee) | Why::Operand(callee, _) => {
                Why::InArgument(callee)
            }
            why => why,
        };
        Self { ty, why }
    }
}

impl Checker<'_> {
    /// Requires that something of type `found` can stand where `expect` applies.
    pub(super) fn require(&mut self, expect: Expect, found: Ty, span: Span, expr: Option<ExprId>) {
        let (wanted, given) = match expect.why {
            Why::Pattern(_) | Why::Parameter => (found, expect.ty),
            _ => (expect.ty, found),
        };
        match self.types.unify(wanted, given, Variance::Flows) {
            Ok(()) => self.constrain_literal_params(span),
            Err(mismatch) => {
                let diagnostic = self.explain(expect, found, span, mismatch);
                let diagnostic = self.point_at_local(diagnostic, expr, found);
                self.report(diagnostic);
                let _ = self.types.spread_error(found);
            }
        }
    }

    #[cold]
    pub(super) fn explain(
        &mut self,
        expect: Expect,
        found: Ty,
        span: Span,
        mismatch: Mismatch,
    ) -> Diagnostic {
        let mut printer = self.printer();
        printer.qualified = printer.print(expect.ty) == printer.print(found);
        let (wanted, given) = (printer.noun(expect.ty), printer.noun(found));
        let here = format!("expected `{}`, found `{}`", printer.print(expect.ty), printer.print(found));
        let [wrapper, own] = [expect.ty, found].map(|ty| self.types.as_con(ty).map(|(con, _)| con));
        let (is_option, same_wrapper) = (wrapper == Some(Con::Adt(AdtId::OPTION)), wrapper == own);
        let callee = |span| self.quote(span, "the function");
        let (reason, cause) = match expect.why {
            Why::Argument(it) => (format!("{} expects {wanted}", callee(it)), None),
            Why::InArgument(it) => (format!("{} expects {wanted} here", callee(it)), None),
            Why::Callback(it) => (format!("{} expects this function to give {wanted}", callee(it)), None),
            Why::Operand(it, left) => {
                (format!("{} expects {wanted}", callee(it)), Some((left, "to go with this operand")))
            }
            Why::Annotation(it) => {
                (format!("the annotation calls for {wanted}"), Some((it, "the annotation")))
            }
            Why::Result(id, it) => (
                format!("`{}` must give {wanted}", self.definitions[id].name),
                Some((it, "as its signature says")),
            ),
            Why::Method(it) => (format!("the method calls for {wanted}"), Some((it, "in this instance"))),
            Why::Branch(it) => {
                (format!("an earlier branch gives {wanted}"), Some((it, "all branches need this one's type")))
            }
            Why::Item(it) => {
                (format!("an earlier item is {wanted}"), Some((it, "all items need this one's type")))
            }
            Why::Parameter => (format!("this parameter will be given {wanted}"), None),
            Why::Piped(it) => {
                (format!("{} expects {wanted}", callee(it)), Some((it, "`|>` passes it to this")))
            }
            Why::Fallible(_) if same_wrapper => (format!("an earlier branch gives {wanted}"), None),
            Why::Fallible(it) => {
                let kind = if is_option { "an Option" } else { "a Result" };
                (format!("a `let` with `<-` must give {kind}"), Some((it, "because this may fail")))
            }
            Why::Tail => (format!("`::` expects {wanted} on its right"), None),
            Why::Condition => (format!("a condition must be {wanted}"), None),
            Why::Field(it) => (format!("the field {} holds {wanted}", callee(it)), None),
            Why::Recursive(it) => (format!("{} is used as {wanted}", callee(it)), None),
            Why::Pattern(it) => (format!("the value is {wanted}"), Some((it, "the value"))),
        };
        let this = match expect.why {
            Why::Pattern(_) => "this pattern is for",
            Why::Parameter => "it is annotated as",
            _ => "this is",
        };
        let mut diagnostic = error(span, format!("{reason}, but {this} {given}")).here(here);
        diagnostic.labels.extend(cause.filter(|(it, _)| *it != span).map(|(it, text)| (it, text.into())));
        match mismatch {
            Mismatch::Different => diagnostic.help(self.advice(expect.ty, found)),
            Mismatch::Infinite => diagnostic.note("to agree, the type would have to contain itself"),
            Mismatch::Escapes => diagnostic.note("a declared type variable cannot be used outside its `let`"),
        }
    }

    fn point_at_local(&mut self, diagnostic: Diagnostic, expr: Option<ExprId>, found: Ty) -> Diagnostic {
        let Some(ExprKind::Local(local, _)) = expr.map(|expr| &self.definitions[expr].kind) else {
            return diagnostic;
        };
        let span = self.definitions[*local].span;
        let text = format!("{} is {}", self.quote(span, "this"), self.printer().noun(found));
        let is_marked =
            diagnostic.labels.iter().any(|(other, _)| other.start <= span.start && span.end <= other.end);
        if is_marked { diagnostic } else { diagnostic.label(span, text) }
    }

    /// The usual way out of the usual mistakes.
    fn advice(&mut self, expected: Ty, found: Ty) -> Option<String> {
        let number = |node| match node {
            Node::Var { bound: Bound::Integer, .. } => Some(Primitive::I32),
            Node::Var { bound: Bound::Float, .. } => Some(Primitive::F64),
            Node::Con { con: Con::Primitive(it), .. } if it <= Primitive::F64 => Some(it),
            _ => None,
        };
        let (wanted, given) = (self.types.node(expected), self.types.node(found));
        let advice = match (wanted, given, number(wanted), number(given)) {
            (_, Node::Var { bound: Bound::Integer, .. }, Some(_), _) => "a float needs a point, as in `2.0`",
            (.., Some(to), Some(_)) if !matches!(wanted, Node::Var { .. }) => {
                return Some(format!("convert it with `to_{}` from `std.math`", to.name()));
            }
            (.., Some(_), Some(_)) => "integers and floats never mix: a float needs a point, as in `2.0`",
            (.., None, Some(_)) if expected == Ty::STRING => "`show` turns a number into text",
            (Node::Param { .. }, ..) | (_, Node::Param { .. }, ..) => {
                "a declared type variable stands for whatever type the caller chooses"
            }
            (Node::Con { con, .. }, Node::Con { con: Con::Function, .. }, ..) if con != Con::Function => {
                "is an argument missing?"
            }
            (Node::Con { con: Con::Record(_), .. }, Node::Con { con: Con::Adt(AdtId::DICT), .. }, ..) => {
                "a `Dict` may lack a key, so it cannot become a record"
            }
            _ if found == Ty::STRING && self.is_script(expected) => {
                "text never becomes shell code; put it into a literal, as a value: `\"\"\"echo \\{text}\"\"\"`"
            }
            _ if let Some(advice) = self.constructor_advice(expected, found) => return Some(advice),
            _ if let Some(advice) = self.container_advice(expected, found) => advice,
            (_, Node::Con { con: Con::Adt(adt @ (AdtId::OPTION | AdtId::RESULT)), args, .. }, ..)
                if args.len() > 0
                    && self.types.may_unify(expected, self.types.item(args, args.len() - 1)) =>
            {
                let wrapper = &self.definitions[adt].name.name;
                return Some(format!("take the value out of the {wrapper} with `<-`, `match` or `unwrap`"));
            }
            (Node::Con { con: Con::Adt(adt @ (AdtId::OPTION | AdtId::RESULT)), args, .. }, ..)
                if args.len() > 0 && self.types.may_unify(self.types.item(args, args.len() - 1), found) =>
            {
                if adt == AdtId::OPTION {
                    "wrap it in `Some`"
                } else {
                    "wrap it in `Ok`"
                }
            }
            _ => return None,
        };
        Some(advice.into())
    }

    /// For bare braces where a declared record type is needed.
    fn constructor_advice(&mut self, expected: Ty, found: Ty) -> Option<String> {
        let Node::Var { bound: Bound::Braces(_), .. } = self.types.node(found) else { return None };
        let (Con::Adt(adt), _) = self.types.as_con(expected)? else { return None };
        let name = &self.definitions.record_variant(adt, None)?.name;
        let owner = self.definitions[adt].name.module.clone();
        let aliases = self.modules[self.module].aliases.iter();
        let alias = aliases.filter(|(_, (from, _))| *self.modules[*from].name == *owner).map(|it| it.0).min();
        let prefix = alias.map(|alias| format!("{alias}.")).unwrap_or_default();
        Some(format!("put its name before the braces: `{prefix}{name} {{ ... }}`"))
    }

    /// For the mistakes of passing one tool's results on to the next.
    fn container_advice(&mut self, expected: Ty, found: Ty) -> Option<&'static str> {
        let mut parts = |ty| match self.types.as_con(ty)? {
            (Con::Adt(adt), args) if args.len() > 0 => {
                Some((adt, self.types.item(args, 0), self.types.item(args, args.len() - 1)))
            }
            _ => None,
        };
        // A `Result` holds its error first.
        let ((to, wanted_error, wanted), (from, given_error, given)) = (parts(expected)?, parts(found)?);
        let success = parts(given).filter(|it| it.0 == AdtId::RESULT).map(|it| it.2);
        let holds_results = success.is_some_and(|it| self.types.may_unify(wanted, it));
        Some(match (to, from) {
            (AdtId::RESULT, AdtId::RESULT) if !self.types.may_unify(wanted_error, given_error) => {
                "the errors need one type: `let x <- ...` joins those of tools as a `Failure`, and `map_err` from `std.result` changes any"
            }
            (AdtId::LIST, AdtId::DICT) => "`dict_values` and `dict_entries` make a list of a `Dict`",
            (AdtId::LIST, AdtId::LIST) | (AdtId::DICT, AdtId::DICT) if holds_results => {
                "`map unwrap` stops the run at an `Err`; `filter_map to_option`, with `std.result`, leaves them out"
            }
            _ => return None,
        })
    }
}
