//! The bytecode. It works on the registers of one frame, each of which always owns a valid value.
//!
//! A call's arguments stand at the top of the caller's frame, and become the callee's first registers.
//! An operand with a `take` flag is dead afterwards, so it is moved and its object may be reused.

use std::cmp::Ordering;

use crate::host::Primitive;
use crate::value::Kind;

pub type Register = u32;
/// From the next instruction.
pub type Offset = i32;
/// A compiled function's place in the machine's table.
pub type Routine = u32;

#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Small {
        dst: Register,
        value: i64,
    },
    Constant {
        dst: Register,
        index: u32,
    },
    Copy {
        dst: Register,
        src: Register,
    },
    Move {
        dst: Register,
        src: Register,
    },

    Add {
        ty: Primitive,
        dst: Register,
        a: Register,
        b: Register,
    },
    Subtract {
        ty: Primitive,
        dst: Register,
        a: Register,
        b: Register,
    },
    Multiply {
        ty: Primitive,
        dst: Register,
        a: Register,
        b: Register,
    },
    Divide {
        ty: Primitive,
        dst: Register,
        a: Register,
        b: Register,
    },
    Remainder {
        ty: Primitive,
        dst: Register,
        a: Register,
        b: Register,
    },
    AddSmall {
        ty: Primitive,
        dst: Register,
        a: Register,
        b: i32,
    },
    MultiplySmall {
        ty: Primitive,
        dst: Register,
        a: Register,
        b: i32,
    },
    DivideSmall {
        ty: Primitive,
        dst: Register,
        a: Register,
        b: i32,
    },
    RemainderSmall {
        ty: Primitive,
        dst: Register,
        a: Register,
        b: i32,
    },
    Float {
        operator: Operator,
        single: bool,
        dst: Register,
        a: Register,
        b: Register,
    },

    Jump {
        to: Offset,
    },
    /// Back to the start of the function, whose first `params` registers have new values.
    Loop {
        params: u32,
        to: Offset,
    },
    /// Each of these jumps if the comparison has one of the outcomes in `when`.
    JumpInteger {
        when: Outcomes,
        a: Register,
        b: Register,
        to: Offset,
    },
    JumpSmall {
        when: Outcomes,
        a: Register,
        b: i32,
        to: Offset,
    },
    JumpFloat {
        when: Outcomes,
        orders: bool,
        a: Register,
        b: Register,
        to: Offset,
    },
    JumpText {
        when: Outcomes,
        a: Register,
        b: Register,
        to: Offset,
    },
    JumpUnlessTag {
        tag: u16,
        src: Register,
        to: Offset,
    },
    /// Puts a variant's `count` slots in the registers from `dst` on, or jumps if it is another variant.
    Unpack {
        tag: u8,
        count: u8,
        take: bool,
        dst: Register,
        src: Register,
        to: Offset,
    },
    /// Puts a list's head in `dst` and its tail in the next register, or jumps if it is empty.
    Uncons {
        take: bool,
        dst: Register,
        src: Register,
        to: Offset,
    },

    Make {
        count: u16,
        dst: Register,
        items: Register,
        kind: Kind,
    },
    Cons {
        take_head: bool,
        take_tail: bool,
        dst: Register,
        head: Register,
        tail: Register,
    },
    /// Adds an item at the end of a list.
    Push {
        take_list: bool,
        take_item: bool,
        dst: Register,
        list: Register,
        item: Register,
    },
    Field {
        take: bool,
        dst: Register,
        src: Register,
        index: u32,
    },
    /// Changes the object in `items` to hold the value in the next register.
    SetField {
        dst: Register,
        items: Register,
        index: u32,
    },
    /// Changes nothing. If the dictionary is large, it starts to fetch what coming turns of the loop may look up.
    LookAhead {
        dict: Register,
        /// The field of an item that is its key, if the program names one.
        field: Option<u32>,
    },

    Call {
        count: u16,
        dst: Register,
        args: Register,
        routine: Routine,
    },
    CallValue {
        count: u16,
        dst: Register,
        args: Register,
        callee: Register,
    },
    TailCall {
        count: u16,
        args: Register,
        routine: Routine,
    },
    TailCallValue {
        count: u16,
        args: Register,
        callee: Register,
    },
    Native {
        count: u16,
        dst: Register,
        args: Register,
        index: u32,
    },
    Host {
        count: u16,
        dst: Register,
        args: Register,
        index: u32,
    },
    /// Releases the first `used` registers.
    Return {
        src: Register,
        used: u32,
    },
    Fail {
        message: u32,
    },
    /// Where the outermost call of a task returns to.
    Finish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// A set of the ways that a comparison can come out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcomes(u8);

impl Outcomes {
    pub const LESS: Self = Self(0b0001);
    pub const EQUAL: Self = Self(0b0010);
    pub const GREATER: Self = Self(0b0100);
    const UNORDERED: Self = Self(0b1000);

    pub fn of_operator(operator: &str) -> Option<Self> {
        Some(match operator {
            "==" => Self::EQUAL,
            "!=" => Self::EQUAL.others(),
            "<" => Self::LESS,
            "<=" => Self(Self::LESS.0 | Self::EQUAL.0),
            ">" => Self::GREATER,
            ">=" => Self(Self::GREATER.0 | Self::EQUAL.0),
            _ => return None,
        })
    }

    pub fn others(self) -> Self {
        Self(self.0 ^ 0b1111)
    }

    /// Whether it tells less from greater, which a NaN cannot do.
    pub fn orders(self) -> bool {
        self.has(Ordering::Less) != self.has(Ordering::Greater)
    }

    #[inline]
    pub fn has(self, ordering: Ordering) -> bool {
        (self.0 >> (ordering as i8 + 1)) & 1 == 1
    }

    pub fn has_unordered(self) -> bool {
        self.0 & Self::UNORDERED.0 != 0
    }
}

/// What an instruction does with registers and control.
#[derive(Default)]
pub struct Effects {
    pub reads: [std::ops::Range<Register>; 2],
    /// On the way to the next instruction. A jump writes nothing.
    pub writes: std::ops::Range<Register>,
    pub jump: Option<Offset>,
    /// It never goes on to the next instruction.
    pub ends: bool,
}

impl Instruction {
    pub fn effects(mut self) -> Effects {
        use Instruction::*;
        let one = |register: Register| register..register + 1;
        let run = |first: Register, count: u16| first..first + u32::from(count);
        let (reads, writes) = match self {
            Small { dst, .. } | Constant { dst, .. } => ([0..0, 0..0], one(dst)),
            Copy { dst, src: a } | Move { dst, src: a } | Field { dst, src: a, .. } => {
                ([one(a), 0..0], one(dst))
            }
            AddSmall { dst, a, .. } | MultiplySmall { dst, a, .. } => ([one(a), 0..0], one(dst)),
            DivideSmall { dst, a, .. } | RemainderSmall { dst, a, .. } => ([one(a), 0..0], one(dst)),
            Add { dst, a, b, .. } | Subtract { dst, a, b, .. } | Multiply { dst, a, b, .. } => {
                ([one(a), one(b)], one(dst))
            }
            Divide { dst, a, b, .. } | Remainder { dst, a, b, .. } | Float { dst, a, b, .. } => {
                ([one(a), one(b)], one(dst))
            }
            Push { dst, list: a, item: b, .. } => ([one(a), one(b)], one(dst)),
            Cons { dst, head: a, tail: b, .. } => ([one(a), one(b)], one(dst)),
            Jump { .. } | Fail { .. } | Finish => ([0..0, 0..0], 0..0),
            LookAhead { dict, .. } => ([one(dict), 0..0], 0..0),
            Loop { params, .. } => ([0..params, 0..0], 0..0),
            JumpInteger { a, b, .. } | JumpFloat { a, b, .. } | JumpText { a, b, .. } => {
                ([one(a), one(b)], 0..0)
            }
            JumpSmall { a, .. } | JumpUnlessTag { src: a, .. } => ([one(a), 0..0], 0..0),
            Unpack { count, dst, src, .. } => ([one(src), 0..0], run(dst, count.into())),
            Uncons { dst, src, .. } => ([one(src), 0..0], run(dst, 2)),
            SetField { dst, items, .. } => ([run(items, 2), 0..0], one(dst)),
            Make { count, dst, items: args, .. } | Call { count, dst, args, .. } => {
                ([run(args, count), 0..0], one(dst))
            }
            Native { count, dst, args, .. } | Host { count, dst, args, .. } => {
                ([run(args, count), 0..0], one(dst))
            }
            CallValue { count, dst, args, callee } => ([run(args, count), one(callee)], one(dst)),
            TailCall { count, args, .. } => ([run(args, count), 0..0], 0..0),
            TailCallValue { count, args, callee } => ([run(args, count), one(callee)], 0..0),
            Return { src, .. } => ([one(src), 0..0], 0..0),
        };
        let ends = matches!(
            self,
            Jump { .. }
                | Loop { .. }
                | TailCall { .. }
                | TailCallValue { .. }
                | Return { .. }
                | Fail { .. }
                | Finish
        );
        Effects { reads, writes, jump: self.target().copied(), ends }
    }

    pub fn target(&mut self) -> Option<&mut Offset> {
        use Instruction::*;
        match self {
            Jump { to } | Loop { to, .. } | JumpInteger { to, .. } | JumpSmall { to, .. } => Some(to),
            JumpFloat { to, .. } | JumpText { to, .. } | JumpUnlessTag { to, .. } => Some(to),
            Unpack { to, .. } | Uncons { to, .. } => Some(to),
            _ => None,
        }
    }
}
