//! Local variables, and the `let`s that define them.

use super::Lowering;
use crate::compile::ir::{Ir, Node, Pattern, Variable};
use crate::host::Primitive;
use crate::typed::{self, ExprId, ExprKind, LocalId, Scheme};
use crate::types::{Args, Bound, Con, Node as TypeNode, Ty, primitive_has};
use crate::value::{Result, Stop};

#[derive(Clone, Copy)]
pub enum Meaning<'i> {
    Variable(Variable),
    /// The argument for a parameter of an inline body.
    Argument(Node<'i>),
    /// A member of a generic `let`, which is evaluated once for each choice of types that its uses make.
    Generic {
        versions: usize,
        member: u32,
    },
}

/// Each choice of types, with the variable of its first member. The other members' follow it.
#[derive(Default)]
pub struct Versions {
    members: u32,
    chosen: Vec<(Vec<Ty>, Variable)>,
}

impl<'p, 'i> Lowering<'_, 'p, 'i> {
    pub fn bind(&mut self, local: LocalId) -> Variable {
        let variable = self.variable();
        self.locals.insert(local, Meaning::Variable(variable));
        variable
    }

    pub fn local(&mut self, local: LocalId, args: Args) -> Result<Node<'i>> {
        match (self.locals.get(&local).copied(), &self.definitions[local].scheme) {
            (Some(Meaning::Variable(variable)), _) => Ok(self.node(Ir::Variable(variable))),
            (Some(Meaning::Argument(node)), _) => Ok(node),
            (Some(Meaning::Generic { versions, member }), Some(scheme)) => {
                let key = self.key_of_use(scheme, args);
                let variable = self.version(versions, key) + member;
                Ok(self.node(Ir::Variable(variable)))
            }
            _ => Err(Stop::ill_typed()),
        }
    }

    /// The body of a lambda in place of a call of it, with an argument for each parameter.
    pub fn inline(&mut self, mut body: ExprId, args: &[Node<'i>]) -> Result<Node<'i>> {
        let (mut args, mut bindings) = (args.iter().copied(), vec![]);
        while let ExprKind::Lambda(params, inner) = &self.definitions[body].kind {
            for (param, mut arg) in params.iter().zip(&mut args) {
                // A partial application is a lambda under the bindings of its first arguments.
                if let Ir::Let(first, lambda @ Node { ir: Ir::Lambda(_), .. }) = arg.ir {
                    bindings.extend(first);
                    arg = *lambda;
                }
                match (arg.ir, self.definitions[*param].mentions) {
                    (Ir::Small(_) | Ir::Variable(_), _) | (Ir::Lambda(_), 1) => {
                        self.locals.insert(*param, Meaning::Argument(arg));
                    }
                    _ => bindings.push((Pattern::Bind(self.bind(*param)), arg)),
                }
            }
            body = *inner;
        }
        let body = self.expr(body)?;
        bindings.reverse();
        Ok(self.bound(&mut bindings, body))
    }

    /// Works from the body backwards, since only its uses say which versions of a binding are needed.
    pub fn let_in(&mut self, bindings: &'p [(typed::Pattern, ExprId)], body: ExprId) -> Result<Node<'i>> {
        let declare = |(pattern, _): &(typed::Pattern, ExprId)| {
            let generic = if let typed::Pattern::Bind(local) = pattern {
                self.declare_generic(&[*local])
            } else {
                None
            };
            Ok((generic, if generic.is_some() { Pattern::Wildcard } else { self.pattern(pattern)? }))
        };
        let declared = bindings.iter().map(declare).collect::<Result<Vec<_>>>()?;
        let (mut rest, mut later) = (self.expr(body)?, vec![]);
        for ((generic, pattern), (_, value)) in declared.into_iter().zip(bindings).rev() {
            if let Some((versions, scheme)) = generic {
                for (key, variable) in self.chosen_versions(versions, scheme).into_iter().rev() {
                    later.push((
                        Pattern::Bind(variable),
                        self.at_types(&scheme.params, &key, |it| it.expr(*value))?,
                    ));
                }
            } else if pattern.always_matches() {
                later.push((pattern, self.expr(*value)?));
            } else {
                let (arm, value) = ([(pattern, self.bound(&mut later, rest))], self.expr(*value)?);
                rest = Node { ir: Ir::Match(self.arena.alloc(value), self.slice(&arm)), ..value };
            }
        }
        Ok(self.bound(&mut later, rest))
    }

    pub fn let_rec(&mut self, bindings: &[(LocalId, ExprId)], body: ExprId) -> Result<Node<'i>> {
        let members: Vec<_> = bindings.iter().map(|(local, _)| *local).collect();
        let generic = self.declare_generic(&members);
        let first = self.variables;
        members.iter().filter(|_| generic.is_none()).for_each(|local| _ = self.bind(*local));
        let mut rest = self.expr(body)?;
        let (params, versions) = match generic {
            Some((versions, scheme)) => (&scheme.params[..], self.chosen_versions(versions, scheme)),
            None => (&[][..], vec![(vec![], first)]),
        };
        for (key, first) in versions {
            self.locals
                .extend(members.iter().zip(first..).map(|(local, it)| (*local, Meaning::Variable(it))));
            let values = self.at_types(params, &key, |lowering| {
                bindings
                    .iter()
                    .zip(first..)
                    .map(|((_, value), it)| Ok((it, lowering.expr(*value)?)))
                    .collect::<Result<Vec<_>>>()
            })?;
            rest = self.node(Ir::LetRec(self.slice(&values), self.arena.alloc(rest)));
        }
        Ok(rest)
    }

    /// `body` under the bindings, which are last first.
    fn bound(&self, bindings: &mut Vec<(Pattern<'i>, Node<'i>)>, body: Node<'i>) -> Node<'i> {
        if bindings.is_empty() {
            return body;
        }
        self.node(Ir::Let(self.arena.alloc_slice_fill_iter(bindings.drain(..).rev()), self.arena.alloc(body)))
    }

    /// Prepares for the uses of locals that one `let` defines together, if their code differs by type.
    fn declare_generic(&mut self, members: &[LocalId]) -> Option<(usize, &'p Scheme)> {
        let scheme =
            self.definitions[members[0]].scheme.as_deref().filter(|it| it.matters.contains(&true))?;
        let versions = self.versions.len();
        self.versions.push(Versions { members: members.len() as u32, chosen: vec![] });
        self.locals.extend(
            members.iter().zip(0..).map(|(local, member)| (*local, Meaning::Generic { versions, member })),
        );
        Some((versions, scheme))
    }

    fn version(&mut self, versions: usize, key: Vec<Ty>) -> Variable {
        let Versions { members, chosen } = &mut self.versions[versions];
        if let Some((_, first)) =
            chosen.iter().find(|(known, _)| !self.compiler.types.step() || *known == key)
        {
            return *first;
        }
        chosen.push((key, self.variables));
        self.variables += *members;
        self.variables - *members
    }

    /// The versions that uses asked for. Evaluation is strict, so an unused value gets one all the same,
    /// at `i64` or `f64`, if those will do.
    fn chosen_versions(&mut self, versions: usize, scheme: &Scheme) -> Vec<(Vec<Ty>, Variable)> {
        if self.versions[versions].chosen.is_empty() && scheme.projections.is_empty() {
            let types = &mut self.compiler.types;
            let mut usual = |param: &Ty| {
                let bound =
                    if let TypeNode::Param { bound, .. } = types.node(*param) { bound } else { Bound::Free };
                [Primitive::I64, Primitive::F64].into_iter().find(|number| {
                    let mut on_param = scheme
                        .constraints
                        .iter()
                        .filter(|it| types.any_variable(it.ty, |it, _| it == *param))
                        .collect::<Vec<_>>()
                        .into_iter();
                    bound.admits(Con::Primitive(*number))
                        && on_param.all(|it| {
                            it.ty == *param && primitive_has(self.definitions[it.class].known, *number)
                        })
                })
            };
            let choose = |(param, matters): (&Ty, &bool)| {
                if *matters { usual(param).map(Ty::of) } else { Some(Ty::UNKNOWN) }
            };
            if let Some(key) = scheme.params.iter().zip(&scheme.matters).map(choose).collect() {
                self.version(versions, key);
            }
        }
        std::mem::take(&mut self.versions[versions].chosen)
    }
}
