//! A typed body at particular types, to the intermediate form.

mod calls;
mod collect;
mod concrete;
mod derive;
mod idioms;
mod literals;
mod locals;
mod patterns;
mod primitives;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use self::locals::{Meaning, Versions};
use super::ir::{Ir, Lambda, Node, Nodes, Target, Variable};
use super::{Compiler, Job};
use crate::diagnostic::{Diagnostic, Kind as Class};
use crate::source::Span;
use crate::typed::{Body, Definitions, ExprId, ExprKind, FunctionId, LocalId, Slot};
use crate::types::Ty;
use crate::value::{Kind, Result, Stop, Value};
use crate::vm::instruction::Routine;

pub struct Lowering<'c, 'p, 'i> {
    compiler: &'c mut Compiler<'p>,
    definitions: &'p Definitions,
    arena: &'i Bump,
    /// Whether the routine being made is built in.
    built_in: bool,
    /// Given to each node that is made.
    span: Span,
    /// The type of each parameter in scope.
    types: FxHashMap<Ty, Ty>,
    locals: FxHashMap<LocalId, Meaning<'i>>,
    versions: Vec<Versions>,
    variables: Variable,
    /// The functions whose bodies are being compiled into this one.
    inlined: Vec<FunctionId>,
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
                let lambda = self.function(id, &types)?;
                self.hand_over(id, &types, lambda)?
            }
            Job::Collector(id, types) => {
                let lambda = self.function(id, &types)?;
                self.collector(id, &types, lambda)?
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

    fn function(&mut self, id: FunctionId, types: &[Ty]) -> Result<Lambda<'i>> {
        let function = &self.definitions[id];
        let (Body::Expr(body) | Body::Inline(body)) = function.body else { return Err(Stop::ill_typed()) };
        self.types.extend(function.scheme.params.iter().copied().zip(types.iter().copied()));
        // A body has one set of locals, so it must not be compiled into itself.
        self.inlined.extend(matches!(function.body, Body::Inline(_)).then_some(id));
        self.lambda(body)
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

    /// An expression as a function of the parameters of all its outermost lambdas.
    fn lambda(&mut self, mut body: ExprId) -> Result<Lambda<'i>> {
        let mut params = vec![];
        while let ExprKind::Lambda(locals, inner) = &self.definitions[body].kind {
            params.extend(locals.iter().map(|local| self.bind(*local)));
            body = *inner;
        }
        Ok(Lambda { params: self.slice(&params), body: self.expr(body)? })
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

    pub fn native(&mut self, name: &str, args: &[Node<'i>]) -> Result<Node<'i>> {
        let index = crate::vm::natives::native(name).ok_or_else(Stop::ill_typed)?;
        Ok(self.node(Ir::Call(Target::Native(index), self.slice(args))))
    }
}
