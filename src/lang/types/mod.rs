//! Types as the checker and the specialiser see them: nodes in one arena.

mod arena;
mod display;
mod instances;
mod reflect;
mod unify;

pub use display::{Aliases, Printer};
pub use instances::{Fit, Selection, primitive_has, structural_parts};
pub use reflect::Reflector;
pub use unify::{Mismatch, Variance};

use self::arena::Arena;
use crate::host::Primitive;
use crate::typed::{AdtId, ShapeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ty(u32);

impl Ty {
    /// Stands where an error was already reported, and agrees with every type.
    pub const ERROR: Self = Self(Primitive::ALL.len() as u32);
    /// Stands for a type that nothing decided, or that makes no difference to the code.
    pub const UNKNOWN: Self = Self(Self::ERROR.0 + 1);
    pub const BOOL: Self = Self::of(Primitive::Bool);
    pub const STRING: Self = Self::of(Primitive::String);

    pub const fn of(primitive: Primitive) -> Self {
        Self(primitive as u32)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Node {
    /// Not known yet. `level` is the depth of the outermost `let` that can see it.
    Var { level: u32, bound: Bound },
    /// A variable that has been solved.
    Link(Ty),
    /// The parameter at `index` of some scheme. Only a generalised variable has a bound.
    Param { index: u32, level: u32, bound: Bound },
    /// A constructor with all or the first few of its arguments. `closed` promises no variable inside.
    Con { con: Con, args: Args, closed: bool },
    /// A variable or parameter that is applied, as in `f a`.
    Apply(Ty, Args),
}

/// What a literal has revealed about its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Free,
    Integer,
    Float,
    /// `{ a = 1 }`, which is either this record type or a `Dict`.
    Braces(Ty),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Con {
    Primitive(Primitive),
    Function,
    Tuple,
    /// The arguments are the types of the shape's fields, in order of name.
    Record(ShapeId),
    /// `Result` holds its error type first, because partial application fixes that one.
    Adt(AdtId),
    Error,
    Unknown,
}

/// A run of types in the arena.
#[derive(Clone, Copy, Debug, Default)]
pub struct Args {
    start: u32,
    len: u32,
}

impl Args {
    pub fn len(self) -> usize {
        self.len as usize
    }

    fn split(self, at: usize) -> (Self, Self) {
        let at = at as u32;
        (Self { len: at, ..self }, Self { start: self.start + at, len: self.len - at })
    }
}

#[derive(Clone)]
pub struct Types {
    nodes: Arena<Node>,
    lists: Arena<Ty>,
    /// Types can double in size with each line of source, so all work on them draws on this budget.
    /// When it is spent, every walk stops short and the checker reports that.
    steps_left: u64,
    /// Declared parameters that were given a literal's type, for the checker to constrain.
    pub literal_params: Vec<(Ty, Bound)>,
    /// Records whose field names count when the program runs, so that renaming one could change a result.
    pub read_by_name: rustc_hash::FxHashSet<crate::typed::ShapeId>,
}

impl Default for Types {
    fn default() -> Self {
        let cons = Primitive::ALL.iter().map(|(it, _)| Con::Primitive(*it)).chain([Con::Error, Con::Unknown]);
        let mut nodes = Arena::with_capacity(2048);
        for con in cons {
            nodes.push(Node::Con { con, args: Args::default(), closed: true });
        }
        Self {
            nodes,
            lists: Arena::with_capacity(2048),
            steps_left: crate::limits::TYPE_STEPS,
            literal_params: vec![],
            read_by_name: Default::default(),
        }
    }
}

impl Types {
    /// Checking is over. From now on, a clone copies nothing.
    pub fn share(&mut self) {
        self.nodes.share();
        self.lists.share();
    }

    pub fn reserve(&mut self, types: usize) {
        self.nodes.reserve(types);
        self.lists.reserve(types);
    }

    pub fn allow_steps(&mut self, steps: u64) {
        self.steps_left = steps;
    }

    pub fn exhausted(&self) -> bool {
        self.steps_left == 0
    }

    /// Pays for one step, if there is budget left.
    pub fn step(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        !self.exhausted()
    }

    fn add(&mut self, node: Node) -> Ty {
        Ty(self.nodes.push(node))
    }

    pub fn set(&mut self, ty: Ty, node: Node) {
        self.nodes.set(ty.0, node);
    }

    /// The next type to be made, as a mark for `open_since`.
    pub fn mark(&self) -> Ty {
        Ty(self.nodes.len())
    }

    /// The unsolved variables that were made after `mark`.
    pub fn open_since(&self, mark: Ty) -> Vec<(Ty, u32, Bound)> {
        let open = |index: u32| match self.nodes.get(index) {
            Node::Var { level, bound } => Some((Ty(index), level, bound)),
            _ => None,
        };
        (mark.0..self.mark().0).filter_map(open).collect()
    }

    pub fn var(&mut self, level: u32, bound: Bound) -> Ty {
        self.add(Node::Var { level, bound })
    }

    pub fn param(&mut self, index: usize, level: u32) -> Ty {
        self.add(Node::Param { index: index as u32, level, bound: Bound::Free })
    }

    pub fn list(&mut self, types: &[Ty]) -> Args {
        Args { start: self.lists.extend(types), len: types.len() as u32 }
    }

    pub fn items(&self, args: Args) -> &[Ty] {
        self.lists.run(args.start, args.len())
    }

    pub fn item(&self, args: Args, index: usize) -> Ty {
        self.items(args)[index]
    }

    pub fn con(&mut self, con: Con, args: &[Ty]) -> Ty {
        let closed = args.iter().all(|arg| matches!(self.shallow(*arg).1, Node::Con { closed: true, .. }));
        let args = self.list(args);
        self.add(Node::Con { con, args, closed })
    }

    pub fn adt(&mut self, adt: AdtId, args: &[Ty]) -> Ty {
        self.con(Con::Adt(adt), args)
    }

    pub fn function(&mut self, params: &[Ty], result: Ty) -> Ty {
        params.iter().rfold(result, |to, from| self.con(Con::Function, &[*from, to]))
    }

    /// `head` with more arguments.
    pub fn apply(&mut self, head: Ty, more: &[Ty]) -> Ty {
        match self.shallow(head) {
            (head, _) if more.is_empty() || head == Ty::ERROR || head == Ty::UNKNOWN => head,
            (_, Node::Con { con, args, .. }) => self.con(con, &[self.items(args), more].concat()),
            (_, Node::Apply(head, args)) => {
                let args = [self.items(args), more].concat();
                self.apply(head, &args)
            }
            (head, _) => {
                let args = self.list(more);
                self.add(Node::Apply(head, args))
            }
        }
    }

    #[inline]
    fn shallow(&self, mut ty: Ty) -> (Ty, Node) {
        loop {
            match self.nodes.get(ty.0) {
                Node::Link(next) => ty = next,
                node => return (ty, node),
            }
        }
    }

    /// What `ty` is, as far as is known. Never a link, nor an application of a known constructor.
    #[inline]
    pub fn resolve(&mut self, ty: Ty) -> (Ty, Node) {
        match self.nodes.get(ty.0) {
            Node::Link(_) | Node::Apply(..) => self.follow(ty),
            node => (ty, node),
        }
    }

    #[inline(never)]
    fn follow(&mut self, ty: Ty) -> (Ty, Node) {
        let (found, node) = self.shallow(ty);
        let mut link = ty;
        while let Node::Link(next) = self.nodes.get(link.0)
            && next != found
        {
            self.set(link, Node::Link(found));
            link = next;
        }
        match node {
            Node::Apply(head, args) => self.resolve_application(found, head, args),
            _ => (found, node),
        }
    }

    fn resolve_application(&mut self, ty: Ty, head: Ty, args: Args) -> (Ty, Node) {
        if let (head, Node::Var { .. } | Node::Param { .. }) = self.shallow(head) {
            return (ty, Node::Apply(head, args));
        }
        let args = self.items(args).to_vec();
        let whole = self.apply(head, &args);
        self.set(ty, Node::Link(whole));
        self.shallow(whole)
    }

    #[inline]
    pub fn node(&mut self, ty: Ty) -> Node {
        self.resolve(ty).1
    }

    #[inline]
    pub fn as_con(&mut self, ty: Ty) -> Option<(Con, Args)> {
        if let Node::Con { con, args, .. } = self.node(ty) { Some((con, args)) } else { None }
    }

    pub fn as_primitive(&mut self, ty: Ty) -> Option<Primitive> {
        if let (Con::Primitive(primitive), _) = self.as_con(ty)? { Some(primitive) } else { None }
    }

    pub fn as_function(&mut self, ty: Ty) -> Option<(Ty, Ty)> {
        match self.as_con(ty)? {
            (Con::Function, args) => Some((self.item(args, 0), self.item(args, 1))),
            _ => None,
        }
    }

    pub fn is_open(&mut self, ty: Ty) -> bool {
        matches!(self.node(ty), Node::Var { .. })
    }

    pub fn is_error(&mut self, ty: Ty) -> bool {
        self.resolve(ty).0 == Ty::ERROR
    }

    /// Calls `visit` on each variable and parameter in `ty`, perhaps more than once.
    pub fn each_variable(&mut self, ty: Ty, visit: &mut impl FnMut(&mut Self, Ty, Node)) {
        let (ty, node) = self.resolve(ty);
        let args = match node {
            Node::Con { closed: true, .. } | Node::Link(_) => return,
            _ if !self.step() => return,
            Node::Var { bound, .. } | Node::Param { bound, .. } => {
                visit(self, ty, node);
                if let Bound::Braces(record) = bound {
                    crate::grow_stack(|| self.each_variable(record, visit));
                }
                return;
            }
            Node::Apply(head, args) => {
                self.each_variable(head, visit);
                args
            }
            Node::Con { args, .. } => args,
        };
        crate::grow_stack(|| (0..args.len()).for_each(|at| self.each_variable(self.item(args, at), visit)));
    }

    pub fn any_variable(&mut self, ty: Ty, mut test: impl FnMut(Ty, Node) -> bool) -> bool {
        let mut found = false;
        self.each_variable(ty, &mut |_, ty, node| found = found || test(ty, node));
        found
    }

    /// `ty`, with `args` in place of `params`.
    pub fn substitute(&mut self, ty: Ty, params: &[Ty], args: &[Ty]) -> Ty {
        let (ty, node) = self.resolve(ty);
        let each = |types: &mut Self, inner: Args| -> Vec<Ty> {
            let copy = |at| types.substitute(types.item(inner, at), params, args);
            crate::grow_stack(|| (0..inner.len()).map(copy).collect())
        };
        match node {
            Node::Param { index, .. } if params.get(index as usize) == Some(&ty) => args[index as usize],
            Node::Con { closed: true, .. } | Node::Var { .. } | Node::Param { .. } | Node::Link(_) => ty,
            _ if params.is_empty() => ty,
            _ if !self.step() => Ty::ERROR,
            Node::Con { con, args, .. } => {
                let args = each(self, args);
                self.con(con, &args)
            }
            Node::Apply(head, inner) => {
                let (inner, head) = (each(self, inner), self.substitute(head, params, args));
                self.apply(head, &inner)
            }
        }
    }
}
