//! Follows a name through the imports between a tool's files.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rex::engine::EngineError;
use rex_job::Wants;
use ruff_python_ast::{Expr, StmtFunctionDef};

use super::Flaw;
use super::code::Source;
use super::declarations::{Declarations, Import};
use super::resources::{KEY, Resources};

pub struct Module<'a> {
    pub source: &'a Source,
    pub declarations: Declarations<'a>,
    resources: Resources<'a>,
}

/// By the names that they are imported as.
pub struct Modules<'a>(BTreeMap<&'a str, Module<'a>>);

/// A function of the tool.
pub struct Offered<'a> {
    /// An import may have renamed it.
    pub name: &'a str,
    pub module: &'a Module<'a>,
    pub def: &'a StmtFunctionDef,
    pub wants: Wants,
}

enum Found<'a> {
    Module(String),
    /// Where it is declared, and its name there.
    Declared(&'a Module<'a>, &'a str),
}

/// The names that are already being looked for, since imports can go round in a circle.
type Visited = HashSet<(String, String)>;

impl<'a> Modules<'a> {
    pub fn read(sources: &'a [Source]) -> Result<Self, EngineError> {
        let read = |source: &'a Source| {
            let resources = Resources::read(source).map_err(|flaw| flaw.in_file(source))?;
            Ok((
                &*source.module,
                Module { source, declarations: Declarations::read(&source.tree.body), resources },
            ))
        };
        sources.iter().map(read).collect::<Result<_, _>>().map(Self)
    }

    pub fn get(&self, name: &str) -> Option<&Module<'a>> {
        self.0.get(name)
    }

    /// Where the class or alias that `name` or `module.name` stands for is declared, if that is in the tool.
    pub fn declared(&'a self, module: &Module, expr: &Expr) -> Option<(&'a Module<'a>, &'a str)> {
        match self.evaluate(module, expr)? {
            Found::Declared(module, name) => Some((module, name)),
            Found::Module(_) => None,
        }
    }

    /// The public functions that `root` declares, or imports from the tool's other files.
    pub fn offered(&'a self, root: &'a Module<'a>) -> Result<Vec<Offered<'a>>, Flaw> {
        let mut offered = vec![];
        for name in self.public_names(root, &mut BTreeSet::new())? {
            let found = self.member(&root.source.module, name, &mut Visited::new());
            if let Some(Found::Declared(module, declared)) = found
                && let Some(def) = module.declarations.function(declared)
                && (root.declarations.has_list() || !is_script(def))
            {
                let own = module.resources.functions.get(declared).map(|(wants, _)| wants);
                let asked = [&root.resources.whole_file, &module.resources.whole_file].into_iter().chain(own);
                offered.push(Offered { name, module, def, wants: asked.flat_map(Wants::clone).collect() });
            }
        }
        for module in self.0.values() {
            for (name, (_, comment)) in &module.resources.functions {
                if !offered.iter().any(|it| std::ptr::eq(it.module, module) && it.def.name.as_str() == *name)
                {
                    let fault = format!("`{KEY}` does nothing for `{name}`, which the tool does not offer");
                    return Err(Flaw::new(*comment, fault).in_file(module.source));
                }
            }
        }
        Ok(offered)
    }

    /// What `from module import *` would bring.
    fn public_names(
        &'a self,
        module: &'a Module<'a>,
        seen: &mut BTreeSet<&'a str>,
    ) -> Result<Vec<&'a str>, Flaw> {
        let declarations = &module.declarations;
        declarations.require_plain_list().map_err(|flaw| flaw.in_file(module.source))?;
        let mut names: Vec<_> = declarations.function_names().collect();
        for import in &declarations.imports {
            match self.get(&import.module(&module.source.package)) {
                Some(from) if import.bound == "*" && seen.insert(&from.source.module) => {
                    names.extend(rex_lang::grow_stack(|| self.public_names(from, seen))?);
                }
                Some(_) => names.push(import.bound),
                None => {}
            }
        }
        let mut distinct = HashSet::new();
        names.retain(|name| declarations.is_public(name) && distinct.insert(*name));
        Ok(names)
    }

    fn evaluate(&'a self, module: &Module, expr: &Expr) -> Option<Found<'a>> {
        match expr {
            Expr::Name(name) => self.bound(self.get(&module.source.module)?, &name.id, &mut Visited::new()),
            Expr::Attribute(path) => match rex_lang::grow_stack(|| self.evaluate(module, &path.value))? {
                Found::Module(from) => self.member(&from, &path.attr, &mut Visited::new()),
                Found::Declared(..) => None,
            },
            _ => None,
        }
    }

    /// What `from module import name` gives. Anything that is not declared may be a module.
    fn member(&'a self, module: &str, name: &str, visited: &mut Visited) -> Option<Found<'a>> {
        let declared = self.get(module).and_then(|module| self.bound(module, name, visited));
        declared.or_else(|| Some(Found::Module(format!("{module}.{name}"))))
    }

    /// What `name` stands for at the top level of a file.
    fn bound(&'a self, module: &'a Module<'a>, name: &str, visited: &mut Visited) -> Option<Found<'a>> {
        if let Some(name) = module.declarations.declared(name) {
            return Some(Found::Declared(module, name));
        }
        if !visited.insert((module.source.module.clone(), name.into())) {
            return None;
        }
        let mut follow = |import: &Import| {
            let from = import.module(&module.source.package);
            match import.member {
                Some("*") => self.bound(
                    self.get(&from).filter(|from| from.declarations.is_public(name))?,
                    name,
                    visited,
                ),
                _ if import.bound != name => None,
                Some(member) => self.member(&from, member, visited),
                None => Some(Found::Module(from)),
            }
        };
        rex_lang::grow_stack(|| module.declarations.imports.iter().rev().find_map(&mut follow))
    }
}

/// A bare `def main():` is the file's life as a script.
fn is_script(def: &StmtFunctionDef) -> bool {
    def.name.as_str() == "main" && def.parameters.is_empty() && def.returns.is_none()
}
