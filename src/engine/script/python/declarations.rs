//! What a Python file declares at its top level.

use std::collections::HashMap;

use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_python_ast::{Expr, Operator, Stmt, StmtClassDef, StmtFunctionDef};

use super::Flaw;

#[derive(Default)]
pub struct Declarations<'a> {
    pub docs: String,
    functions: Vec<&'a StmtFunctionDef>,
    pub classes: HashMap<&'a str, &'a StmtClassDef>,
    /// Assignments. Any of them may turn out to be a type.
    pub aliases: HashMap<&'a str, &'a Expr>,
    /// What each `from ... import name as other` is really called.
    imported: HashMap<&'a str, &'a str>,
    /// The names in `__all__`.
    offered: Option<Vec<&'a str>>,
}

impl<'a> Declarations<'a> {
    pub fn read(body: &'a [Stmt]) -> Result<Self, Flaw> {
        let mut found = Self { docs: docstring(body.first()), ..Self::default() };
        for statement in body {
            let unreadable = |at| {
                Flaw::new(
                    at,
                    "`__all__` must be made of plain strings, outside any `if` or loop, since the file is not run",
                )
            };
            let mut nested = Nested { imported: &mut found.imported, changes_all: None };
            nested.visit_stmt(statement);
            match nested.changes_all {
                Some(inner) if !std::ptr::eq(inner, statement) => return Err(unreadable(inner)),
                Some(_) => found.change_all(statement).ok_or_else(|| unreadable(statement))?,
                None => found.declare(statement),
            }
        }
        Ok(found)
    }

    fn declare(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(def) => {
                self.functions.retain(|earlier| earlier.name.id != def.name.id);
                self.functions.push(def);
            }
            Stmt::ClassDef(class) => _ = self.classes.insert(&class.name, class),
            Stmt::Delete(delete) => {
                self.functions
                    .retain(|def| delete.targets.iter().all(|it| plain_name(it) != Some(&def.name)));
            }
            _ => self.aliases.extend(assignments(statement)),
        }
    }

    /// `None` unless the statement is plain enough to follow.
    fn change_all(&mut self, statement: &'a Stmt) -> Option<()> {
        let mut names = self.offered.clone().unwrap_or_default();
        match statement {
            Stmt::AugAssign(change) if change.op == Operator::Add => {
                names.extend(self.strings(&change.value, 0)?)
            }
            Stmt::Expr(statement) => {
                let call = statement.value.as_call_expr()?;
                match (call.func.as_attribute_expr()?.attr.as_str(), &*call.arguments.args) {
                    ("extend", [more]) => names.extend(self.strings(more, 0)?),
                    ("append", [name]) => names.push(string(name)?),
                    ("remove", [name]) => names.retain(|it| Some(*it) != string(name)),
                    ("sort", []) => {}
                    _ => return None,
                }
            }
            _ => names = self.strings(assignments(statement).first()?.1, 0)?,
        }
        self.offered = Some(names);
        Some(())
    }

    fn strings(&self, value: &'a Expr, depth: usize) -> Option<Vec<&'a str>> {
        let items = match value {
            _ if depth == 16 => return None,
            Expr::List(list) => &list.elts,
            Expr::Tuple(tuple) => &tuple.elts,
            Expr::BinOp(sum) if sum.op == Operator::Add => {
                return Some(
                    [self.strings(&sum.left, depth + 1)?, self.strings(&sum.right, depth + 1)?].concat(),
                );
            }
            _ if plain_name(value) == Some("__all__") => return self.offered.clone(),
            _ => return None,
        };
        let item = |item: &'a Expr| match item {
            Expr::Starred(more) => self.strings(&more.value, depth + 1),
            _ => Some(vec![string(item)?]),
        };
        Some(items.iter().map(item).collect::<Option<Vec<_>>>()?.concat())
    }

    /// The functions that are offered: those in `__all__`, or else those whose names do not begin with `_`.
    /// A bare `def main():` is the file's life as a script.
    pub fn public(&self) -> impl Iterator<Item = &'a StmtFunctionDef> {
        self.functions.iter().copied().filter(|def| match &self.offered {
            Some(names) => names.contains(&def.name.as_str()),
            None if def.name.as_str() == "main" => !def.parameters.is_empty() || def.returns.is_some(),
            None => !def.name.starts_with('_'),
        })
    }

    /// The name that a library gives to `name`, `module.name` or an import of it under another name.
    pub fn library_name<'e>(&self, expr: &'e Expr) -> Option<&'e str>
    where
        'a: 'e,
    {
        match expr {
            Expr::Attribute(path) => Some(&path.attr),
            _ => plain_name(expr).map(|name| self.imported.get(name).copied().unwrap_or(name)),
        }
    }
}

/// Looks through a top-level statement and its blocks, but not into functions or classes.
struct Nested<'a, 'b> {
    imported: &'b mut HashMap<&'a str, &'a str>,
    changes_all: Option<&'a Stmt>,
}

impl<'a> StatementVisitor<'a> for Nested<'a, '_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let is_all = |target: &Expr| plain_name(target) == Some("__all__");
        let changes_all = match statement {
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => return,
            Stmt::ImportFrom(import) => {
                let renamed = import
                    .names
                    .iter()
                    .filter_map(|it| Some((it.asname.as_ref()?.as_str(), it.name.as_str())));
                return self.imported.extend(renamed);
            }
            Stmt::AugAssign(change) => is_all(&change.target),
            Stmt::Expr(statement) => {
                let method = statement.value.as_call_expr().and_then(|call| call.func.as_attribute_expr());
                method.is_some_and(|method| is_all(&method.value))
            }
            _ => assignments(statement).iter().any(|(name, _)| *name == "__all__"),
        };
        if changes_all {
            self.changes_all = Some(statement);
        }
        rex_lang::grow_stack(|| walk_stmt(self, statement));
    }
}

/// Each plain name that the statement assigns to, with the value.
fn assignments(statement: &Stmt) -> Vec<(&str, &Expr)> {
    let (targets, value) = match statement {
        Stmt::Assign(it) => (&it.targets[..], Some(&it.value)),
        Stmt::AnnAssign(it) => (std::slice::from_ref(&*it.target), it.value.as_ref()),
        Stmt::TypeAlias(it) => (std::slice::from_ref(&*it.name), Some(&it.value)),
        _ => return vec![],
    };
    targets.iter().filter_map(|target| Some((plain_name(target)?, &**value?))).collect()
}

pub fn plain_name(expr: &Expr) -> Option<&str> {
    Some(&expr.as_name_expr()?.id)
}

/// Neither bytes nor an f-string.
pub fn string(expr: &Expr) -> Option<&str> {
    Some(expr.as_string_literal_expr()?.value.to_str())
}

/// The text of a statement that is only a string, without the indentation of its later lines.
pub fn docstring(statement: Option<&Stmt>) -> String {
    let Some(text) = statement.and_then(|it| string(&it.as_expr_stmt()?.value)) else { return String::new() };
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = text.lines().skip(1).filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let lines: Vec<_> = text.lines().map(|line| line[indent(line).min(margin)..].trim_end()).collect();
    lines.join("\n").trim().into()
}
