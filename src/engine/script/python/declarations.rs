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
    /// The names in `__all__`.
    offered: Option<Vec<&'a str>>,
    /// The first change to `__all__` that cannot be followed.
    unreadable: Option<&'a Stmt>,
    pub imports: Vec<Import<'a>>,
}

/// One name that an import binds.
pub struct Import<'a> {
    /// The dots before the module's name.
    level: usize,
    module: &'a str,
    /// What follows `from module import`.
    pub member: Option<&'a str>,
    pub bound: &'a str,
}

impl Import<'_> {
    /// The full name of the module, for a file in `package`.
    pub fn module(&self, package: &str) -> String {
        let mut parts: Vec<_> = package.split('.').filter(|_| self.level > 0).collect();
        parts.truncate((parts.len() + 1).saturating_sub(self.level));
        parts.extend(Some(self.module).filter(|module| !module.is_empty()));
        parts.join(".")
    }
}

impl<'a> Declarations<'a> {
    pub fn read(body: &'a [Stmt]) -> Self {
        let mut found = Self { docs: docstring(body.first()), ..Self::default() };
        for statement in body {
            let mut nested = Nested { imports: &mut found.imports, changes_all: None };
            nested.visit_stmt(statement);
            let changes_all = nested.changes_all;
            match changes_all {
                Some(inner) if !std::ptr::eq(inner, statement) || found.change_all(statement).is_none() => {
                    found.unreadable.get_or_insert(inner);
                }
                Some(_) => {}
                None => found.declare(statement),
            }
        }
        found
    }

    pub fn require_plain_list(&self) -> Result<(), Flaw> {
        let fault =
            "`__all__` must be made of plain strings, outside any `if` or loop, since the file is not run";
        self.unreadable.map_or(Ok(()), |statement| Err(Flaw::new(statement, fault)))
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

    /// Whether there is an `__all__`.
    pub fn has_list(&self) -> bool {
        self.offered.is_some()
    }

    /// Whether a name is in `__all__`, or else does not begin with `_`.
    pub fn is_public(&self, name: &str) -> bool {
        self.offered.as_ref().map_or(!name.starts_with('_'), |names| names.contains(&name))
    }

    pub fn function_names(&self) -> impl Iterator<Item = &'a str> {
        self.functions.iter().map(|def| def.name.as_str())
    }

    pub fn function(&self, name: &str) -> Option<&'a StmtFunctionDef> {
        self.functions.iter().copied().find(|def| def.name.as_str() == name)
    }

    /// `name` again, if it is that of a function, class or assignment here.
    pub fn declared(&self, name: &str) -> Option<&'a str> {
        let class = self.classes.get_key_value(name).map(|(name, _)| *name);
        let alias = self.aliases.get_key_value(name).map(|(name, _)| *name);
        class.or(alias).or_else(|| Some(self.function(name)?.name.as_str()))
    }

    pub fn is_dataclass(&self, class: &str) -> bool {
        self.classes[class].decorator_list.iter().any(|decorator| {
            let called = decorator.expression.as_call_expr().map_or(&decorator.expression, |call| &call.func);
            self.library_name(called) == Some("dataclass")
        })
    }

    /// The name that a library gives to `name`, `module.name` or an import of it under another name.
    pub fn library_name<'e>(&self, expr: &'e Expr) -> Option<&'e str>
    where
        'a: 'e,
    {
        match expr {
            Expr::Attribute(path) => Some(&path.attr),
            _ => {
                let name = plain_name(expr)?;
                let import = self.imports.iter().rfind(|import| import.bound == name);
                Some(import.and_then(|import| import.member).unwrap_or(name))
            }
        }
    }
}

/// Looks through a top-level statement and its blocks, but not into functions or classes.
struct Nested<'a, 'b> {
    imports: &'b mut Vec<Import<'a>>,
    changes_all: Option<&'a Stmt>,
}

impl<'a> StatementVisitor<'a> for Nested<'a, '_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let is_all = |target: &Expr| plain_name(target) == Some("__all__");
        let changes_all = match statement {
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => return,
            Stmt::ImportFrom(import) => {
                return self.imports.extend(import.names.iter().map(|it| Import {
                    level: import.level as usize,
                    module: import.module.as_deref().unwrap_or_default(),
                    member: Some(&it.name),
                    bound: it.asname.as_ref().unwrap_or(&it.name),
                }));
            }
            Stmt::Import(import) => {
                return self.imports.extend(import.names.iter().map(|it| {
                    // `import a.b` binds `a`, and `import a.b as c` binds `a.b`.
                    let top = it.name.split('.').next().unwrap_or_default();
                    let (module, bound) =
                        it.asname.as_ref().map_or((top, top), |bound| (&*it.name, &**bound));
                    Import { level: 0, module, member: None, bound }
                }));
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
