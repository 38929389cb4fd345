//! Where in the user's own code the machine is, and how it got there.

use super::code::Code;
use super::thread::Thread;
use crate::diagnostic::{Diagnostic, Kind, Report};
use crate::program::Program;
use crate::source::Span;

const LENGTH: usize = 6;
/// How many of the user's own frames are looked at, among at most its square of all.
const SEARCHED: usize = 64;

/// Instructions, innermost first. It is small and flat, because every waiting task has one.
#[derive(Clone, Copy, Default)]
pub struct Trace([u32; LENGTH]);

impl Trace {
    /// The current instruction and its callers, and then those of the task that this one was split from.
    pub fn of(code: &Code, thread: &Thread, outer: Option<&Self>) -> Self {
        Self::gather(
            code,
            std::iter::once(thread.pc()).chain(thread.callers()),
            outer.copied().unwrap_or_default(),
        )
    }

    pub fn of_callers(code: &Code, thread: &Thread, outer: &Self) -> Self {
        Self::gather(code, thread.callers(), *outer)
    }

    fn gather(code: &Code, frames: impl Iterator<Item = u32>, outer: Self) -> Self {
        let mut own = frames
            .take(SEARCHED * SEARCHED)
            .filter(|pc| !code.is_built_in(*pc))
            .take(SEARCHED)
            .chain(outer.places());
        let mut last = None;
        Self(std::array::from_fn(|_| {
            // A recursion shows once.
            let next = own.find(|pc| last != Some(code.site(*pc).span));
            last = next.map(|pc| code.site(pc).span);
            next.unwrap_or(Code::FINISH)
        }))
    }

    fn places(self) -> impl Iterator<Item = u32> {
        self.0.into_iter().filter(|pc| *pc != Code::FINISH)
    }

    pub fn place(self, code: &Code) -> Option<Span> {
        self.places().next().map(|pc| code.site(pc).span)
    }

    /// A run-time error here, or at `fallback` if no code of the user's is running.
    pub fn report(self, program: &Program, code: &Code, fallback: Span, message: String) -> Report {
        let mut diagnostic = Diagnostic::new(Kind::Runtime, self.place(code).unwrap_or(fallback), message);
        let line = |pc| {
            let site = code.site(pc);
            format!("in `{}` at {}", code.routines[site.routine as usize].name, program.locate(site.span))
        };
        if self.places().count() > 1 {
            diagnostic = diagnostic.note(self.places().map(line).collect::<Vec<_>>().join("\n"));
        }
        program.report(diagnostic)
    }
}
