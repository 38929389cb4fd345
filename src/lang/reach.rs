//! Which of the host's modules an entry point can call.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::Program;
use crate::host::Interface;
use crate::typed::{Body, ExprId, ExprKind, FunctionId};

impl Program {
    /// The modules that have a function which the entry point mentions, itself or through other functions.
    /// A call through a class is not followed, since which instance it takes is known only as the program runs.
    pub fn reachable_modules(&self, entry: usize) -> Vec<Arc<Interface>> {
        let mut modules: Vec<Arc<Interface>> = Vec::new();
        let mut seen = FxHashSet::default();
        let mut functions = vec![self.entries.functions[entry]];
        while let Some(id) = functions.pop() {
            let function = &self.definitions[id];
            match &function.body {
                _ if !seen.insert(id) => {}
                Body::Host(module, _) if !modules.iter().any(|it| Arc::ptr_eq(it, module)) => {
                    modules.push(module.clone())
                }
                Body::Expr(body) if !function.built_in => functions.extend(self.functions_in(*body)),
                _ => {}
            }
        }
        modules
    }

    fn functions_in(&self, body: ExprId) -> Vec<FunctionId> {
        let mut functions = Vec::new();
        let mut pending = vec![body];
        while let Some(id) = pending.pop() {
            match &self.definitions[id].kind {
                ExprKind::Function(function, _) => functions.push(*function),
                ExprKind::Apply(first, rest) => pending.extend([first].into_iter().chain(rest)),
                ExprKind::Lambda(_, inner) | ExprKind::Project(inner, _) => pending.push(*inner),
                ExprKind::Let(parts, inner) | ExprKind::Match(inner, parts) => {
                    pending.extend(parts.iter().map(|(_, part)| part).chain([inner]));
                }
                ExprKind::LetRec(parts, inner) => {
                    pending.extend(parts.iter().map(|(_, part)| part).chain([inner]))
                }
                ExprKind::Update(inner, parts) => {
                    pending.extend(parts.iter().map(|(_, part)| part).chain([inner]))
                }
                ExprKind::If(parts) => pending.extend(parts),
                ExprKind::Tuple(parts) | ExprKind::List(parts) | ExprKind::Braces(_, parts, _) => {
                    pending.extend(parts)
                }
                ExprKind::Literal(_)
                | ExprKind::Local(..)
                | ExprKind::Method(..)
                | ExprKind::Constructor(_)
                | ExprKind::Invalid => {}
            }
        }
        functions
    }
}
