//! Python source to a syntax tree, with Ruff's parser. Nothing is run.

use std::collections::HashSet;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{AnyNodeRef, Expr, ModModule, NodeKind};
use ruff_text_size::{Ranged, TextRange};

use super::Flaw;

/// The parser takes any depth, but dropping its tree recurses. Python's own compiler stops near here too.
const DEEPEST: usize = 2000;

/// The tree, and where the comments are.
pub fn module(source: &str) -> Result<(ModModule, Vec<TextRange>), Flaw> {
    let parsed = ruff_python_parser::parse_unchecked_source(source, ruff_python_ast::PySourceType::Python);
    let mut check = Check::default();
    check.visit_body(&parsed.syntax().body);
    let error = parsed.errors().iter().min_by_key(|error| error.location.start());
    let flaw = error.map(|it| Flaw::new(it.location, format!("syntax error: {}", it.error))).or(check.flaw);
    match flaw {
        None => {
            let comments = parsed.tokens().iter().filter(|token| token.kind() == TokenKind::Comment);
            let comments = comments.map(Ranged::range).collect();
            Ok((parsed.into_syntax(), comments))
        }
        Some(flaw) => {
            if check.is_too_deep {
                std::mem::forget(parsed);
            }
            Err(flaw)
        }
    }
}

/// The annotation that a string holds, and the text that its ranges refer to.
pub fn annotation(text: &str) -> Option<(Expr, String)> {
    let source = format!("({text}\n)");
    let mut body = module(&source).ok()?.0.body;
    let only = body.pop().filter(|_| body.is_empty())?;
    Some((*only.expr_stmt()?.value, source))
}

/// Finds the usual errors that Python's compiler gives after its parser has passed the file.
#[derive(Default)]
struct Check {
    enclosing: Vec<NodeKind>,
    flaw: Option<Flaw>,
    is_too_deep: bool,
}

impl Check {
    /// The innermost function or class, and whether a loop lies inside that.
    fn scope(&self) -> (Option<NodeKind>, bool) {
        use NodeKind::{ExprLambda, StmtClassDef, StmtFor, StmtFunctionDef, StmtWhile};
        let start =
            self.enclosing.iter().rposition(|it| matches!(it, StmtFunctionDef | ExprLambda | StmtClassDef));
        let is_in_loop =
            self.enclosing[start.unwrap_or(0)..].iter().any(|it| matches!(it, StmtFor | StmtWhile));
        (start.map(|at| self.enclosing[at]), is_in_loop)
    }

    fn fault(&self, node: AnyNodeRef<'_>) -> Option<String> {
        let is_outside_function = || matches!(self.scope().0, None | Some(NodeKind::StmtClassDef));
        let (word, place) = match node {
            AnyNodeRef::Parameters(params) => {
                let mut seen = HashSet::new();
                let repeated = params.iter().map(|it| it.name().as_str()).find(|name| !seen.insert(*name))?;
                return Some(format!("two parameters are called `{repeated}`"));
            }
            AnyNodeRef::StmtReturn(_) if is_outside_function() => ("return", "function"),
            AnyNodeRef::ExprYield(_) | AnyNodeRef::ExprYieldFrom(_) if is_outside_function() => {
                ("yield", "function")
            }
            AnyNodeRef::StmtBreak(_) if !self.scope().1 => ("break", "loop"),
            AnyNodeRef::StmtContinue(_) if !self.scope().1 => ("continue", "loop"),
            _ => return None,
        };
        Some(format!("`{word}` is outside any {place}"))
    }
}

impl<'a> SourceOrderVisitor<'a> for Check {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        let is_too_deep = self.enclosing.len() == DEEPEST;
        self.is_too_deep |= is_too_deep;
        if self.flaw.is_none() {
            let fault = if is_too_deep {
                Some(format!("the code is nested more than {DEEPEST} deep"))
            } else {
                self.fault(node)
            };
            self.flaw = fault.map(|fault| Flaw::new(node.range(), format!("syntax error: {fault}")));
        }
        self.enclosing.push(node.kind());
        if is_too_deep { TraversalSignal::Skip } else { TraversalSignal::Traverse }
    }

    fn leave_node(&mut self, _: AnyNodeRef<'a>) {
        self.enclosing.pop();
    }

    fn visit_stmt(&mut self, statement: &'a ruff_python_ast::Stmt) {
        rex_lang::grow_stack(|| ruff_python_ast::visitor::source_order::walk_stmt(self, statement));
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        rex_lang::grow_stack(|| ruff_python_ast::visitor::source_order::walk_expr(self, expr));
    }
}
