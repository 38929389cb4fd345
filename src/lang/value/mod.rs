//! Run-time values: one word each, reference counted, and confined to one thread.
//!
//! Types are static, so a value says only whether it is a small integer or a pointer. Booleans,
//! characters, variants without arguments, most floats, short strings and `[]` are all small integers.
//!
//! Any value can also be a *future*: the result of a call that has not finished. Futures are passed
//! and stored like anything else. Only an accessor that has to look inside one stops with
//! [`Reason::Pending`].

mod blocks;
mod compare;
pub mod cycles;
mod dict;
mod heap;
pub mod interrupt;
mod list;
pub mod memory;
mod number;
mod text;

pub use compare::{Text, TextKey};
pub use dict::Dict;
pub use heap::{Kind, Value};
pub use list::ListBuilder;

/// Why an operation gave no value. It is boxed so that a `Result<Value>` fits two registers.
pub struct Stop(pub Box<Reason>);

pub enum Reason {
    /// It needs this future's value.
    Pending(Value),
    Failed(String),
    /// A limit was passed, so nothing else in the run may go on.
    Fatal(String),
    /// The host has asked the machine to stop.
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Stop>;

impl Stop {
    #[cold]
    pub fn failed(message: impl Into<String>) -> Self {
        Self(Box::new(Reason::Failed(message.into())))
    }

    #[cold]
    pub fn fatal(message: impl Into<String>) -> Self {
        Self(Box::new(Reason::Fatal(message.into())))
    }

    #[cold]
    pub fn interrupted() -> Self {
        Self(Box::new(Reason::Interrupted))
    }

    /// The checker let through something that it should not have.
    #[cold]
    pub fn ill_typed() -> Self {
        Self::fatal("internal type error: this is a fault in rex, not in the program")
    }
}

impl Value {
    pub const UNIT: Self = Self::small(0);
    pub const NONE: Self = Self::small(1);

    pub fn bool(value: bool) -> Self {
        Self::small(value.into())
    }

    #[inline]
    pub fn option(value: Option<Self>) -> Self {
        value.map_or(Self::NONE, |value| Self::of(Kind::TUPLE, [value]))
    }

    #[inline(always)]
    pub fn of<const N: usize>(kind: Kind, slots: [Self; N]) -> Self {
        let mut slots = slots.into_iter();
        Self::block(kind, N as u16, |_| slots.next().unwrap_or_default())
    }

    /// Lets go of an object. A small integer may stay.
    #[inline(always)]
    pub fn release(&mut self) {
        if self.as_small().is_none() {
            drop(std::mem::take(self));
        }
    }

    pub fn future() -> Self {
        Self::of(Kind::PENDING, [Self::UNIT])
    }

    /// The value itself, or the one that a finished future stands for.
    #[inline]
    pub fn settled(&self) -> Result<&Self> {
        match self.kind() {
            Some(Kind::PENDING | Kind::FINISHED) => self.future_value(),
            _ => Ok(self),
        }
    }

    #[cold]
    fn future_value(&self) -> Result<&Self> {
        match self.kind() {
            Some(Kind::FINISHED) => Ok(&self.slots()[0]),
            _ => Err(Stop(Box::new(Reason::Pending(self.clone())))),
        }
    }

    /// Puts a finished future's value in its place.
    #[inline]
    pub fn settle(&mut self) -> Result<()> {
        if let Some(Kind::PENDING | Kind::FINISHED) = self.kind() {
            *self = self.future_value()?.clone();
        }
        Ok(())
    }

    #[inline]
    pub fn as_bool(&self) -> Result<bool> {
        Ok(self.settled()?.as_small() == Some(1))
    }

    pub fn as_char(&self) -> Result<char> {
        let code = self.settled()?.as_small().and_then(|code| char::from_u32(code as u32));
        code.ok_or_else(Stop::ill_typed)
    }

    #[inline]
    pub fn as_option(&self) -> Result<Option<&Self>> {
        Ok(self.settled()?.slots().first())
    }

    pub fn as_pair(&self) -> Result<(&Self, &Self)> {
        if let [first, second] = self.settled()?.slots() {
            Ok((first, second))
        } else {
            Err(Stop::ill_typed())
        }
    }

    /// The position of a settled value's variant in its type.
    #[inline]
    pub fn tag(&self) -> i64 {
        self.as_small().or(self.kind().map(|kind| kind.0.into())).unwrap_or_default()
    }
}
