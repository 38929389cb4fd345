//! All the bytecode of one run. It grows as functions are first called.

use rustc_hash::FxHashMap;

use super::convert::Signature;
use super::instruction::{Instruction, Register, Routine};
use crate::host::Name;
use crate::source::Span;
use crate::value::{Value, memory};

pub struct Code {
    /// Private, because the machine trusts that `append` has checked every one.
    instructions: Vec<Instruction>,
    sites: Vec<Site>,
    entries: Vec<Entry>,
    pub routines: Vec<RoutineInfo>,
    pub constants: Vec<Value>,
    pub host_functions: Vec<Signature>,
    /// By the instruction that they start at.
    excerpts: FxHashMap<u32, Excerpt>,
}

/// What a call needs to know of a routine.
#[derive(Clone, Copy)]
pub struct Entry {
    pub start: u32,
    /// How many registers it needs. No stack is large enough for one that is not compiled yet.
    pub frame: u32,
    pub arity: u32,
}

pub const NOT_COMPILED: u32 = u32::MAX;

pub struct RoutineInfo {
    pub name: Name,
    pub built_in: bool,
}

/// Where an instruction comes from, and what has to wait if it does.
#[derive(Clone, Copy)]
pub struct Site {
    pub span: Span,
    pub routine: Routine,
    pub region: Region,
}

/// The smallest expression around an instruction. If the instruction meets an unfinished call, the
/// rest of its region becomes a task, and the frame goes on after it with a future as its value.
#[derive(Clone, Copy)]
pub enum Region {
    /// It ends `length` instructions from this one, with its value in `dst`.
    Ends { length: u32, dst: Register },
    /// Its value is the function's.
    Tail,
}

/// A copy of the rest of a region, as code that returns the region's value.
pub struct Excerpt {
    pub start: u32,
    /// The registers that it may read.
    pub reads: Vec<Register>,
}

impl Code {
    /// Where a task's outermost call returns to.
    pub const FINISH: u32 = 0;

    pub fn new() -> Self {
        let site = Site { span: Span::default(), routine: 0, region: Region::Tail };
        let (entries, routines, constants, host_functions, excerpts) = Default::default();
        let (instructions, sites) = (vec![Instruction::Finish], vec![site]);
        let mut code = Self { instructions, sites, entries, routines, constants, host_functions, excerpts };
        code.declare(0, RoutineInfo { name: "".into(), built_in: true });
        code
    }

    #[inline]
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    pub fn site(&self, pc: u32) -> Site {
        self.sites[pc as usize]
    }

    #[inline]
    pub fn entry(&self, routine: Routine) -> Option<Entry> {
        self.entries.get(routine as usize).copied()
    }

    /// The size of the frame that the instruction at `pc` runs in.
    pub fn frame_at(&self, pc: u32) -> usize {
        self.entries[self.site(pc).routine as usize].frame as usize
    }

    pub fn is_built_in(&self, pc: u32) -> bool {
        self.routines[self.site(pc).routine as usize].built_in
    }

    pub fn declare(&mut self, arity: usize, info: RoutineInfo) -> Routine {
        self.entries.push(Entry { start: Self::FINISH, frame: NOT_COMPILED, arity: arity as u32 });
        self.routines.push(info);
        self.entries.len() as Routine - 1
    }

    pub fn constant(&mut self, value: Value) -> u32 {
        self.constants.push(value);
        self.constants.len() as u32 - 1
    }

    pub fn host_function(&mut self, signature: Signature) -> u32 {
        self.host_functions.push(signature);
        self.host_functions.len() as u32 - 1
    }

    pub fn define(&mut self, routine: Routine, body: &[Instruction], sites: &[Site]) {
        let arity = self.entries[routine as usize].arity;
        let (start, frame) = self.append(body, sites);
        self.entries[routine as usize] = Entry { start, frame: frame.max(arity), arity };
    }

    /// Gives where the code starts, and a frame size that holds every register that it names. It checks
    /// that control cannot leave the code except by a call or a return.
    fn append(&mut self, body: &[Instruction], sites: &[Site]) -> (u32, u32) {
        let mut frame = 0;
        for (at, instruction) in body.iter().enumerate() {
            let effects = instruction.effects();
            let stays =
                |offset: i32| (at + 1).checked_add_signed(offset as isize).is_some_and(|to| to < body.len());
            assert!((effects.ends || stays(0)) && effects.jump.is_none_or(stays));
            let used = if let Instruction::Return { used, .. } = instruction { *used } else { 0 };
            frame = [used, effects.writes.end, effects.reads[0].end, effects.reads[1].end]
                .into_iter()
                .fold(frame, u32::max);
        }
        assert!(
            !body.is_empty()
                && body.len() == sites.len()
                && self.instructions.len() + body.len() < i32::MAX as usize
        );
        memory::charge(Self::bytes(body.len()));
        self.instructions.extend_from_slice(body);
        self.sites.extend_from_slice(sites);
        ((self.instructions.len() - body.len()) as u32, frame)
    }

    fn bytes(instructions: usize) -> isize {
        (instructions * (size_of::<Instruction>() + size_of::<Site>())) as isize
    }

    /// The `length` instructions from `pc`, which leave their value in `dst`. They name no register that
    /// the original does not, so they run in a frame of the same size.
    pub fn excerpt(&mut self, pc: u32, length: u32, dst: Register) -> &Excerpt {
        if !self.excerpts.contains_key(&pc) {
            let range = pc as usize..(pc + length) as usize;
            let (mut body, mut sites) =
                (self.instructions[range.clone()].to_vec(), self.sites[range].to_vec());
            let mut reads: Vec<_> = body.iter().flat_map(|it| it.effects().reads).flatten().collect();
            reads.sort_unstable();
            reads.dedup();
            body.push(Instruction::Return { src: dst, used: reads.last().map_or(0, |last| last + 1) });
            sites.push(Site { region: Region::Tail, ..sites[0] });
            // Whatever of it has to wait again is now all that is left to do.
            for (at, site) in sites.iter_mut().enumerate() {
                if matches!(site.region, Region::Ends { length: rest, .. } if at as u32 + rest == length) {
                    site.region = Region::Tail;
                }
            }
            let (start, frame) = self.append(&body, &sites);
            assert!(frame as usize <= self.frame_at(pc));
            self.excerpts.insert(pc, Excerpt { start, reads });
        }
        &self.excerpts[&pc]
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        memory::charge(-Self::bytes(self.instructions.len() - 1));
    }
}
