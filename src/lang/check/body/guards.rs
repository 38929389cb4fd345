//! A `let` with `<-`, as plain bindings and matches.
//!
//! Nested matches would make each binding wait for all before it. Instead every binding is evaluated in
//! one flat `let`, under a guard if it needs another to have succeeded, and only the body waits for all:
//!
//! ```text
//! let a <- f 1, b <- g a, c <- h 2 in body
//!
//! let r1 = f 1,                           ok1 = is_ok r1, a = (what r1 holds, or else ()),
//!     r2 = if ok1 then g a else Err (),   ok2 = is_ok r2, b = ...,
//!     r3 = h 2,                           ok3 = is_ok r3, c = ...
//! in match r1 with { case Err e -> Err e; case _ -> match r2 with { ... body } }
//! ```
//!
//! Each `()` is of the wrong type, and is never looked at: whatever mentions it is under a guard that is
//! false, and a binding that was skipped comes after the failure that the `let` gives.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Typed;
use crate::check::Checker;
use crate::source::Span;
use crate::typed::{Constructor, ExprId, ExprKind, Literal, LocalId, Pattern};
use crate::types::Ty;

pub struct CheckedBinding {
    pub pattern: Pattern,
    pub value: ExprId,
    pub is_fallible: bool,
    /// Those of the body's mentions of locals that are in its value.
    pub mentions: Range<usize>,
}

/// The flat `let`, as it is built.
#[derive(Default)]
struct Flat {
    bindings: Vec<(Pattern, ExprId)>,
    /// For each local that may lack a value, the `Bool` that tells whether it has one.
    flags: FxHashMap<LocalId, LocalId>,
}

impl Checker<'_> {
    /// `error_types` has one for each `<-`, or none if they are for options.
    pub(super) fn guarded_let(
        &mut self,
        bindings: Vec<CheckedBinding>,
        body: Typed,
        error_types: &[Ty],
        span: Span,
    ) -> ExprId {
        let success = if error_types.is_empty() { Constructor::SOME } else { Constructor::OK };
        let (mut flat, mut attempts) = (Flat::default(), vec![]);
        for CheckedBinding { pattern, value, is_fallible, mentions } in bindings {
            let span = self.definitions[value].span;
            match (self.guard(mentions, &mut flat, span), is_fallible) {
                (guard, true) => attempts.push(self.bind_attempt(pattern, value, guard, success, &mut flat)),
                (Some(guard), false) => self.bind_guarded(pattern, value, guard, &mut flat),
                (None, false) => flat.bindings.push((pattern, value)),
            }
        }
        let (target, mut rest) = (self.result_parts(body.ty), body.id);
        for (at, attempt) in attempts.into_iter().enumerate().rev() {
            let failed = match target {
                Some((target, _)) => self.error_arm(error_types[at], target, span),
                None => (
                    Pattern::Variant(Constructor::NONE, [].into()),
                    self.construct(Constructor::NONE, &[], span),
                ),
            };
            let subject = self.mention(attempt, span).id;
            rest = self.untyped(span, ExprKind::Match(subject, [failed, (Pattern::Wildcard, rest)].into()));
        }
        self.untyped(span, ExprKind::Let(flat.bindings.into(), rest))
    }

    /// The `Bool` that tells whether all that these mentions need has a value, unless that is certain.
    fn guard(&mut self, mentions: Range<usize>, flat: &mut Flat, span: Span) -> Option<LocalId> {
        let mentioned = self.body.mentions[mentions].iter();
        let mut flags: Vec<_> = mentioned.filter_map(|(local, _)| flat.flags.get(local).copied()).collect();
        flags.sort_unstable();
        flags.dedup();
        let last = flags.pop()?;
        if flags.is_empty() {
            return Some(last);
        }
        let mut all = self.mention(last, span).id;
        for flag in flags.into_iter().rev() {
            let no = self.boolean(false, span);
            all = self.choice(flag, all, no);
        }
        Some(self.define_local(all, flat))
    }

    /// Gives the local that holds the whole `Result` or `Option`.
    fn bind_attempt(
        &mut self,
        pattern: Pattern,
        mut value: ExprId,
        guard: Option<LocalId>,
        success: Constructor,
        flat: &mut Flat,
    ) -> LocalId {
        let span = self.definitions[value].span;
        if let Some(guard) = guard {
            let skipped = match success {
                Constructor::SOME => self.construct(Constructor::NONE, &[], span),
                _ => {
                    let nothing = self.units(0, span);
                    self.construct(Constructor::ERR, &[nothing], span)
                }
            };
            value = self.choice(guard, value, skipped);
        }
        let attempt = self.define_local(value, flat);
        let by_success = |checker: &mut Self, held: Pattern, yes, no| {
            let arms = [(Pattern::Variant(success, [held].into()), yes), (Pattern::Wildcard, no)];
            let subject = checker.mention(attempt, span).id;
            checker.untyped(span, ExprKind::Match(subject, arms.into()))
        };
        if !matches!(pattern, Pattern::Wildcard) {
            let (yes, no) = (self.boolean(true, span), self.boolean(false, span));
            let succeeded = by_success(self, Pattern::Wildcard, yes, no);
            let (flag, held) = (self.define_local(succeeded, flat), self.new_local(span, Ty::UNKNOWN));
            let value = self.mention(held, span).id;
            let (pattern, parts, blanks) = self.unpack(pattern, value, flag, flat);
            flat.bindings.push((pattern, by_success(self, Pattern::Bind(held), parts, blanks)));
        }
        attempt
    }

    fn bind_guarded(&mut self, pattern: Pattern, value: ExprId, guard: LocalId, flat: &mut Flat) {
        let (pattern, parts, blanks) = self.unpack(pattern, value, guard, flat);
        // Making a lambda looks at nothing, and the compiler calls it directly if it is bare.
        let is_lambda = matches!(self.definitions[parts].kind, ExprKind::Lambda(..));
        flat.bindings.push((pattern, if is_lambda { parts } else { self.choice(guard, parts, blanks) }));
    }

    /// Puts the names of `pattern` under `flag`. Gives a pattern that binds them and always matches, what
    /// to match it with if `value` exists, and what otherwise.
    fn unpack(
        &mut self,
        mut pattern: Pattern,
        value: ExprId,
        flag: LocalId,
        flat: &mut Flat,
    ) -> (Pattern, ExprId, ExprId) {
        let span = self.definitions[value].span;
        if let Pattern::Bind(local) = pattern {
            flat.flags.insert(local, flag);
            return (pattern, value, self.units(0, span));
        }
        let (mut names, mut parts, mut waiting) = (vec![], vec![], vec![&mut pattern]);
        while let Some(part) = waiting.pop() {
            match part {
                Pattern::Bind(local) => {
                    let inner = self.new_local(span, Ty::UNKNOWN);
                    flat.flags.insert(*local, flag);
                    names.push(Pattern::Bind(std::mem::replace(local, inner)));
                    parts.push(self.mention(inner, span).id);
                }
                Pattern::Variant(_, items) | Pattern::Tuple(items) => waiting.extend(items),
                Pattern::Record(_, fields) => waiting.extend(fields.iter_mut().map(|(_, it)| it)),
                Pattern::Dict(entries) => waiting.extend(entries.iter_mut().map(|(_, it)| it)),
                Pattern::Wildcard | Pattern::Literal(_) => {}
            }
        }
        let (blanks, parts) =
            (self.units(names.len(), span), self.untyped(span, ExprKind::Tuple(parts.into())));
        (
            Pattern::Tuple(names.into()),
            self.untyped(span, ExprKind::Match(value, [(pattern, parts)].into())),
            blanks,
        )
    }

    fn define_local(&mut self, value: ExprId, flat: &mut Flat) -> LocalId {
        let local = self.new_local(self.definitions[value].span, Ty::UNKNOWN);
        flat.bindings.push((Pattern::Bind(local), value));
        local
    }

    fn choice(&mut self, flag: LocalId, yes: ExprId, no: ExprId) -> ExprId {
        let span = self.definitions[yes].span;
        let condition = self.mention(flag, span).id;
        self.untyped(span, ExprKind::If([condition, yes, no]))
    }

    fn boolean(&mut self, value: bool, span: Span) -> ExprId {
        self.untyped(span, ExprKind::Literal(Literal::Bool(value)))
    }

    /// A tuple of `count` empty tuples.
    fn units(&mut self, count: usize, span: Span) -> ExprId {
        let items = (0..count).map(|_| self.units(0, span)).collect();
        self.untyped(span, ExprKind::Tuple(items))
    }

    fn untyped(&mut self, span: Span, kind: ExprKind) -> ExprId {
        self.node(span, kind, Ty::UNKNOWN).id
    }
}
