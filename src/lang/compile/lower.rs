//! A typed body at particular types, to the intermediate form.

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use super::ir::{Ir, Lambda, Node, Nodes, Pattern, Target, Variable};
use super::{Compiler, Job};
use crate::diagnostic::{Diagnostic, Kind as Class};
use crate::host::Primitive;
use crate::source::Span;
use crate::typed::{
    self, AdtId, Body, Definitions, ExprId, ExprKind, FunctionId, Literal, LocalId, Scheme, ShapeId, Slot,
};
use crate::types::{Args, Bound, Con, Node as TypeNode, Ty, primitive_has};
use crate::value::{Kind, Result, Stop, Value};
use crate::vm::instruction::Routine;

/// A longer list literal is built in parts, which keeps the frame small.
const LIST_IN_REGISTERS: usize = 32;

pub struct Lowering<'c, 'p, 'i> {
    pub compiler: &'c mut Compiler<'p>,
    pub definitions: &'p Definitions,
    pub arena: &'i Bump,
    /// Whether the routine being made is built in.
    pub built_in: bool,
    /// Given to each node that is made.
    pub span: Span,
    /// The type of each parameter in scope.
    types: FxHashMap<Ty, Ty>,
    locals: FxHashMap<LocalId, Meaning<'i>>,
    versions: Vec<Versions>,
    variables: Variable,
    /// The functions whose bodies are being compiled into this one.
    pub inlined: Vec<FunctionId>,
}

#[derive(Clone, Copy)]
enum Meaning<'i> {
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
struct Versions {
    members: u32,
    chosen: Vec<(Vec<Ty>, Variable)>,
}

impl<'c, 'p, 'i> Lowering<'c, 'p, 'i> {
    pub fn new(compiler: &'c mut Compiler<'p>, arena: &'i Bump, routine: Routine) -> Self {
        let (definitions, built_in) =
            (compiler.definitions, compiler.code.routines[routine as usize].built_in);
        let (span, types, locals, versions) = Default::default();
        Self {
            compiler,
            definitions,
            arena,
            built_in,
            span,
            types,
            locals,
            versions,
            variables: 0,
            inlined: vec![],
        }
    }

    pub fn job(mut self, job: Job) -> Result<Lambda<'i>> {
        let lambda = match job {
            Job::Function(id, types) => {
                let function = &self.definitions[id];
                let (Body::Expr(body) | Body::Inline(body)) = function.body else {
                    return Err(Stop::ill_typed());
                };
                self.types.extend(function.scheme.params.iter().copied().zip(types));
                // A body has one set of locals, so it must not be compiled into itself.
                self.inlined.extend(matches!(function.body, Body::Inline(_)).then_some(id));
                self.lambda(body)?
            }
            Job::Derived(class, ty) => self.derived(class, ty)?,
            Job::EntryPoint(id, arity) => {
                let (params, args) = self.parameters(arity);
                let callee =
                    self.function_callee(id, vec![Ty::UNKNOWN; self.definitions[id].scheme.params.len()])?;
                Lambda { params, body: self.call(callee, args)? }
            }
            Job::Splitter(count) => {
                let (params, args) = self.parameters(count + 1);
                let first = self.node(Ir::CallValue(&args[..2]));
                Lambda { params, body: self.call_value(first, &args[2..]) }
            }
        };
        match self.compiler.types.exhausted() {
            true => Err(Stop::fatal("the types that this code is used at grow too large")),
            false => Ok(lambda),
        }
    }

    pub fn node(&self, ir: Ir<'i>) -> Node<'i> {
        Node { span: self.span, ir }
    }

    pub fn slice<T: Copy>(&self, items: &[T]) -> &'i [T] {
        self.arena.alloc_slice_copy(items)
    }

    pub fn variable(&mut self) -> Variable {
        self.variables += 1;
        self.variables - 1
    }

    /// New variables, and mentions of them.
    pub fn parameters(&mut self, count: usize) -> (&'i [Variable], Nodes<'i>) {
        let params = &*self.arena.alloc_slice_fill_with(count, |_| self.variable());
        (params, self.arena.alloc_slice_fill_iter(params.iter().map(|it| self.node(Ir::Variable(*it)))))
    }

    pub fn constant(&mut self, value: Value) -> Node<'i> {
        let ir = value.as_small().map_or_else(|| Ir::Constant(self.compiler.code.constant(value)), Ir::Small);
        self.node(ir)
    }

    pub fn text(&mut self, text: &str) -> Result<Node<'i>> {
        Ok(self.constant(Value::text(text)?))
    }

    pub fn failure(&mut self, message: &str) -> Result<Node<'i>> {
        let message = self.compiler.code.constant(Value::text(message)?);
        Ok(self.node(Ir::Fail(message)))
    }

    /// A type error that shows only at these types. It is a run-time error if nobody asked beforehand.
    pub fn fault(&mut self, message: String) -> Result<Node<'i>> {
        self.compiler.faults.push(Diagnostic::new(Class::Type, self.span, &message));
        self.failure(&message)
    }

    /// `ty` with the types in scope put in, as the one `Ty` that stands for it.
    pub fn concrete(&mut self, ty: Ty) -> Ty {
        let types = &mut self.compiler.types;
        let (ty, node) = types.resolve(ty);
        let (con, args) = match node {
            _ if !types.step() => return Ty::UNKNOWN,
            TypeNode::Con { con: Con::Primitive(_) | Con::Unknown | Con::Error, .. } => return ty,
            TypeNode::Con { con, args, .. } => (con, args),
            TypeNode::Apply(head, args) => {
                let args = types.items(args).to_vec();
                let head = self.concrete(head);
                let whole = self.compiler.types.apply(head, &args);
                return self.concrete(whole);
            }
            _ => return self.types.get(&ty).copied().unwrap_or(Ty::UNKNOWN),
        };
        if let Some(known) = self.compiler.concrete_forms.get(&ty) {
            return *known;
        }
        let args = self.concrete_all(args);
        let Compiler { types, concrete, concrete_forms, .. } = &mut *self.compiler;
        let form = *concrete.entry((con, args)).or_insert_with_key(|(con, args)| types.con(*con, args));
        concrete_forms.insert(form, form);
        if let TypeNode::Con { closed: true, .. } = node {
            concrete_forms.insert(ty, form);
        }
        form
    }

    pub fn concrete_all(&mut self, args: Args) -> Vec<Ty> {
        crate::grow_stack(|| {
            (0..args.len()).map(|at| self.concrete(self.compiler.types.item(args, at))).collect()
        })
    }

    /// The types that one version of `scheme` is told from another by.
    pub fn key(&mut self, scheme: &Scheme, args: &[Ty]) -> Vec<Ty> {
        args.iter()
            .zip(&scheme.matters)
            .map(|(ty, matters)| if *matters { self.concrete(*ty) } else { Ty::UNKNOWN })
            .collect()
    }

    /// Runs `inner` with a scheme's parameters at `types`.
    pub fn at_types<T>(&mut self, params: &[Ty], types: &[Ty], inner: impl FnOnce(&mut Self) -> T) -> T {
        let outer: Vec<_> =
            params.iter().zip(types).map(|(param, ty)| self.types.insert(*param, *ty)).collect();
        let result = inner(self);
        for (param, ty) in params.iter().zip(outer) {
            self.types.insert(*param, ty.unwrap_or(Ty::UNKNOWN));
        }
        result
    }

    /// An expression as a function of the parameters of all its outermost lambdas.
    fn lambda(&mut self, mut body: ExprId) -> Result<Lambda<'i>> {
        let mut params = vec![];
        while let ExprKind::Lambda(locals, inner) = &self.definitions[body].kind {
            params.extend(locals.iter().map(|local| self.bind(*local)));
            body = *inner;
        }
        Ok(Lambda { params: self.slice(&params), body: self.expr(body)? })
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

    pub fn bind(&mut self, local: LocalId) -> Variable {
        let variable = self.variable();
        self.locals.insert(local, Meaning::Variable(variable));
        variable
    }

    pub fn exprs(&mut self, ids: &[ExprId]) -> Result<Nodes<'i>> {
        Ok(self.arena.alloc_slice_try_fill_iter(ids.iter().map(|id| self.expr(*id)))?)
    }

    pub fn expr(&mut self, id: ExprId) -> Result<Node<'i>> {
        let outer = self.span;
        if self.inlined.is_empty() {
            self.span = self.definitions[id].span;
        }
        let node = match self.compiler.types.step() {
            true => crate::grow_stack(|| self.expr_here(id)),
            false => Ok(self.node(Ir::Small(0))),
        };
        self.span = outer;
        node
    }

    fn expr_here(&mut self, id: ExprId) -> Result<Node<'i>> {
        let arena = self.arena;
        let ir = match &self.definitions[id].kind {
            ExprKind::Literal(literal) => return self.literal(literal).map(|(node, _)| node),
            ExprKind::Local(local, args) => return self.local(*local, *args),
            ExprKind::Function(..) | ExprKind::Method(..) | ExprKind::Constructor(_) => {
                return self.apply(id, &[]);
            }
            ExprKind::Apply(callee, args) => return self.apply(*callee, args),
            ExprKind::Lambda(..) => Ir::Lambda(arena.alloc(self.lambda(id)?)),
            ExprKind::Let(bindings, body) => return self.let_in(bindings, *body),
            ExprKind::LetRec(bindings, body) => return self.let_rec(bindings, *body),
            ExprKind::If([condition, yes, no]) => {
                Ir::If(arena.alloc([self.expr(*condition)?, self.expr(*yes)?, self.expr(*no)?]))
            }
            ExprKind::Match(subject, arms) => {
                let arms = arms.iter().map(|(pattern, body)| Ok((self.pattern(pattern)?, self.expr(*body)?)));
                let arms = arena.alloc_slice_try_fill_iter(arms)?;
                Ir::Match(arena.alloc(self.expr(*subject)?), arms)
            }
            ExprKind::Tuple(items) => Ir::Make(Kind::TUPLE, self.exprs(items)?),
            ExprKind::List(items) => return self.exprs(items).and_then(|items| self.list(items)),
            ExprKind::Braces(shape, values, ty) => return self.braces(*shape, values, *ty),
            ExprKind::Project(base, slot) => Ir::Field(arena.alloc(self.expr(*base)?), self.slot(slot)),
            ExprKind::Update(base, fields) => {
                let fields = fields.iter().map(|(slot, value)| Ok((self.slot(slot), self.expr(*value)?)));
                let fields = arena.alloc_slice_try_fill_iter(fields)?;
                Ir::Update(arena.alloc(self.expr(*base)?), fields)
            }
            ExprKind::Invalid => return Err(Stop::ill_typed()),
        };
        Ok(self.node(ir))
    }

    /// A slot that is not found belongs to a value of a type that nothing decided, which cannot exist.
    fn slot(&mut self, slot: &Slot) -> u32 {
        match slot {
            Slot::At(at) => *at as u32,
            Slot::In(base, label) => {
                let base = self.concrete(*base);
                self.compiler
                    .types
                    .slot_of(self.definitions, base, None, label)
                    .map_or(u32::MAX, |(at, _)| at as u32)
            }
        }
    }

    pub fn literal(&mut self, literal: &Literal) -> Result<(Node<'i>, Primitive)> {
        let (Literal::Integer(_, ty) | Literal::Float(_, ty)) = *literal else {
            return Ok(match literal {
                Literal::Bool(value) => (self.constant(Value::bool(*value)), Primitive::Bool),
                Literal::Char(value) => (self.node(Ir::Small(*value as i64)), Primitive::Char),
                Literal::String(text) => (self.text(text)?, Primitive::String),
                _ => return Err(Stop::ill_typed()),
            });
        };
        let ty = self.concrete(ty);
        let Some(primitive) = self.compiler.types.as_primitive(ty) else {
            return Ok((
                self.fault("a literal can only have a built-in number type".into())?,
                Primitive::I64,
            ));
        };
        let node = match (literal, literal.range_fault(primitive)) {
            (Literal::Integer(value, _), None) => self.constant(Value::integer(*value)),
            (Literal::Float(value, _), None) => {
                self.constant(Value::rounded(*value, primitive == Primitive::F32))
            }
            (_, fault) => self.fault(fault.unwrap_or_default())?,
        };
        Ok((node, primitive))
    }

    pub fn list(&mut self, items: Nodes<'i>) -> Result<Node<'i>> {
        let constant = |item: &Node<'i>| match item.ir {
            Ir::Small(value) => Some(Value::small(value)),
            Ir::Constant(index) => Some(self.compiler.code.constants[index as usize].clone()),
            _ => None,
        };
        if let Some(values) = items.iter().map(constant).collect::<Option<Vec<_>>>() {
            return Ok(self.constant(Value::list(values.into_iter())?));
        }
        match items.len() {
            ..=2 => Ok(items
                .iter()
                .rfold(self.small(0), |tail, head| self.node(Ir::Cons(self.arena.alloc([*head, tail]))))),
            ..=LIST_IN_REGISTERS => self.native("list_of", items),
            _ => {
                let parts = items
                    .chunks(LIST_IN_REGISTERS)
                    .map(|part| self.list(part))
                    .collect::<Result<Vec<_>>>()?;
                let parts = self.list(self.slice(&parts))?;
                self.native("list_concat", &[parts])
            }
        }
    }

    fn braces(&mut self, shape: ShapeId, values: &[ExprId], ty: Ty) -> Result<Node<'i>> {
        let (values, ty) = (self.exprs(values)?, self.concrete(ty));
        if values.is_empty() || !matches!(self.compiler.types.as_con(ty), Some((Con::Adt(AdtId::DICT), _))) {
            return self.record(shape, values);
        }
        let names = &self.definitions[shape];
        let entry = |(name, value): (&crate::host::Name, &Node<'i>)| {
            let pair = [self.text(name)?, *value];
            Ok(self.node(Ir::Make(Kind::TUPLE, self.slice(&pair))))
        };
        let entries = names.iter().zip(values).map(entry).collect::<Result<Vec<_>>>()?;
        let entries = self.list(self.slice(&entries))?;
        self.native("dict_from_entries", &[entries])
    }

    /// A record carries its names, which lets it pass for a `Dict` anywhere.
    pub fn record(&mut self, shape: ShapeId, values: &[Node<'i>]) -> Result<Node<'i>> {
        if values.is_empty() {
            return Ok(self.node(Ir::Small(0)));
        }
        if !self.compiler.field_names.contains_key(&shape) {
            let names = Value::try_list(self.definitions[shape].iter().map(|name| Value::text(name)))?;
            let constant = self.compiler.code.constant(names);
            self.compiler.field_names.insert(shape, constant);
        }
        let names = self.node(Ir::Constant(self.compiler.field_names[&shape]));
        Ok(self.node(Ir::Make(Kind::RECORD, self.slice(&[values, &[names]].concat()))))
    }

    pub fn native(&mut self, name: &str, args: &[Node<'i>]) -> Result<Node<'i>> {
        let index = crate::vm::natives::native(name).ok_or_else(Stop::ill_typed)?;
        Ok(self.node(Ir::Call(Target::Native(index), self.slice(args))))
    }

    fn local(&mut self, local: LocalId, args: Args) -> Result<Node<'i>> {
        match (self.locals.get(&local).copied(), &self.definitions[local].scheme) {
            (Some(Meaning::Variable(variable)), _) => Ok(self.node(Ir::Variable(variable))),
            (Some(Meaning::Argument(node)), _) => Ok(node),
            (Some(Meaning::Generic { versions, member }), Some(scheme)) => {
                let key = self.key(scheme, &self.compiler.types.items(args).to_vec());
                let variable = self.version(versions, key) + member;
                Ok(self.node(Ir::Variable(variable)))
            }
            _ => Err(Stop::ill_typed()),
        }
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

    /// The versions that uses asked for. Evaluation is strict, so an unused value gets one all the same,
    /// at `i32` or `f32`, if those will do.
    fn chosen_versions(&mut self, versions: usize, scheme: &Scheme) -> Vec<(Vec<Ty>, Variable)> {
        if self.versions[versions].chosen.is_empty() && scheme.projections.is_empty() {
            let types = &mut self.compiler.types;
            let mut usual = |param: &Ty| {
                let bound =
                    if let TypeNode::Param { bound, .. } = types.node(*param) { bound } else { Bound::Free };
                [Primitive::I32, Primitive::F32].into_iter().find(|number| {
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

    /// Works from the body backwards, since only its uses say which versions of a binding are needed.
    fn let_in(&mut self, bindings: &'p [(typed::Pattern, ExprId)], body: ExprId) -> Result<Node<'i>> {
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

    /// `body` under the bindings, which are last first.
    fn bound(&self, bindings: &mut Vec<(Pattern<'i>, Node<'i>)>, body: Node<'i>) -> Node<'i> {
        if bindings.is_empty() {
            return body;
        }
        self.node(Ir::Let(self.arena.alloc_slice_fill_iter(bindings.drain(..).rev()), self.arena.alloc(body)))
    }

    fn let_rec(&mut self, bindings: &[(LocalId, ExprId)], body: ExprId) -> Result<Node<'i>> {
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
}
