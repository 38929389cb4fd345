//! One function at particular types: no classes, no type variables, and every call resolved.

use crate::host::Primitive;
use crate::source::Span;
use crate::value::Kind;
use crate::vm::instruction::{Operator, Outcomes, Routine};

/// Unique within one top-level function and the lambdas inside it.
pub type Variable = u32;

#[derive(Clone, Copy)]
pub struct Node<'i> {
    pub span: Span,
    pub ir: Ir<'i>,
}

pub type Nodes<'i> = &'i [Node<'i>];

#[derive(Clone, Copy)]
pub enum Ir<'i> {
    Small(i64),
    Constant(u32),
    Variable(Variable),
    /// With exactly the arguments that it takes.
    Call(Target, Nodes<'i>),
    /// The function, then its arguments.
    CallValue(Nodes<'i>),
    Lambda(&'i Lambda<'i>),
    /// Patterns here always match.
    Let(&'i [(Pattern<'i>, Node<'i>)], &'i Node<'i>),
    LetRec(&'i [(Variable, Node<'i>)], &'i Node<'i>),
    If(&'i [Node<'i>; 3]),
    Match(&'i Node<'i>, &'i [(Pattern<'i>, Node<'i>)]),
    Make(Kind, Nodes<'i>),

    Cons(&'i [Node<'i>; 2]),
    /// A list, and an item for its end.
    Push(&'i [Node<'i>; 2]),
    Field(&'i Node<'i>, u32),
    Update(&'i Node<'i>, &'i [(u32, Node<'i>)]),
    Arithmetic(Operator, Primitive, &'i [Node<'i>; 2]),
    Compare(Outcomes, Primitive, &'i [Node<'i>; 2]),
    /// With the constant that holds the message.
    Fail(u32),
}

#[derive(Clone, Copy)]
pub enum Target {
    /// `stays` keeps the caller's frame even in tail position, so that an error can be blamed on it.
    Routine {
        routine: Routine,
        stays: bool,
    },
    Native(u32),
    Host(u32),
}

#[derive(Clone, Copy)]
pub struct Lambda<'i> {
    pub params: &'i [Variable],
    pub body: Node<'i>,
}

#[derive(Clone, Copy)]
pub enum Pattern<'i> {
    Wildcard,
    Bind(Variable),
    Equals(Primitive, &'i Node<'i>),
    /// Some of an object's slots. There is no `tag` to test if its type has only one form.
    Slots {
        tag: Option<u16>,
        size: usize,
        slots: &'i [(u32, Pattern<'i>)],
    },
    Cons(&'i [Pattern<'i>; 2]),
    /// Binds the value, and matches each pattern against something computed from it.
    View(Variable, &'i [(Node<'i>, Pattern<'i>)]),
}

impl Pattern<'_> {
    pub fn always_matches(&self) -> bool {
        crate::grow_stack(|| match self {
            Self::Wildcard | Self::Bind(_) => true,
            Self::Slots { tag: None, slots, .. } => slots.iter().all(|(_, it)| it.always_matches()),
            Self::View(_, views) => views.iter().all(|(_, it)| it.always_matches()),
            _ => false,
        })
    }
}

impl<'i> Node<'i> {
    /// Calls `visit` on each mention of a variable, whether or not it is bound inside. Patterns
    /// mention only variables of their own.
    pub fn each_variable(&self, visit: &mut impl FnMut(Variable)) {
        match self.ir {
            Ir::Variable(variable) => visit(variable),
            _ => crate::grow_stack(|| self.each_child(&mut |child| child.each_variable(visit))),
        }
    }

    pub fn each_child(&self, visit: &mut dyn FnMut(&Node<'i>)) {
        let mut all = |nodes: &mut dyn Iterator<Item = &Node<'i>>| nodes.for_each(&mut *visit);
        match self.ir {
            Ir::Variable(_) | Ir::Small(_) | Ir::Constant(_) | Ir::Fail(_) => {}
            Ir::Call(_, nodes) | Ir::CallValue(nodes) | Ir::Make(_, nodes) => all(&mut nodes.iter()),
            Ir::Cons(pair) | Ir::Push(pair) | Ir::Arithmetic(.., pair) | Ir::Compare(.., pair) => {
                all(&mut pair.iter())
            }
            Ir::If(parts) => all(&mut parts.iter()),
            Ir::Lambda(Lambda { body: node, .. }) | Ir::Field(node, _) => all(&mut [node].into_iter()),
            Ir::Let(parts, node) | Ir::Match(node, parts) => {
                all(&mut parts.iter().map(|it| &it.1).chain([node]))
            }
            Ir::LetRec(parts, node) | Ir::Update(node, parts) => {
                all(&mut parts.iter().map(|it| &it.1).chain([node]))
            }
        }
    }
}
