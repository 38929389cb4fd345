//! A typed program to bytecode, one function at a time, when it is first called.
//!
//! A generic function is compiled again for each choice of its constrained type variables, so class
//! methods become direct calls or single instructions. Doing that on demand keeps start-up short, and
//! lets polymorphic recursion, which has no end of versions, run.

mod emit;
mod ir;
mod liveness;
mod lower;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use self::lower::Lowering;
use crate::diagnostic::{Diagnostic, Kind};
use crate::limits;
use crate::program::Program;
use crate::typed::{Definitions, FunctionId, Known, ShapeId};
use crate::types::{Con, Ty, Types};
use crate::value::{Result, Stop};
use crate::vm::code::{Code, Entry, RoutineInfo};
use crate::vm::instruction::Routine;

pub struct Compiler<'p> {
    definitions: &'p Definitions,
    types: Types,
    /// Types without variables have one `Ty` each, so that they can be keys.
    concrete: FxHashMap<(Con, Vec<Ty>), Ty>,
    concrete_forms: FxHashMap<Ty, Ty>,
    pub code: Code,
    routines: FxHashMap<Job, Routine>,
    uncompiled: FxHashMap<Routine, Job>,
    host_functions: FxHashMap<(FunctionId, Vec<Ty>), u32>,
    /// The constant with each shape's list of names.
    field_names: FxHashMap<ShapeId, u32>,
    pub splitters: Vec<Option<Routine>>,
    /// What turned out to be wrong at the types that some code is used with.
    faults: Vec<Diagnostic>,
    steps_per_function: u64,
    arena: Bump,
}

/// What a routine is to do.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Job {
    /// With a type for each parameter of its scheme.
    Function(FunctionId, Vec<Ty>),
    /// The loop of such a function, if it builds a list by calling itself.
    Collector(FunctionId, Vec<Ty>),
    /// `==`, `cmp` or `show`, part by part.
    Derived(Known, Ty),
    /// Calls a function with this many arguments.
    EntryPoint(FunctionId, usize),
    /// Applies a function value to one argument, and the result to the rest of this many.
    Splitter(usize),
}

impl<'p> Compiler<'p> {
    pub fn new(program: &'p Program) -> Self {
        Self {
            definitions: &program.definitions,
            types: program.types.clone(),
            concrete: FxHashMap::default(),
            concrete_forms: FxHashMap::default(),
            code: Code::new(),
            routines: FxHashMap::default(),
            uncompiled: FxHashMap::default(),
            host_functions: FxHashMap::default(),
            field_names: FxHashMap::default(),
            splitters: vec![],
            faults: vec![],
            steps_per_function: limits::TYPE_STEPS + 20 * program.definitions.exprs.len() as u64,
            arena: Bump::new(),
        }
    }

    fn routine(&mut self, job: Job, arity: usize) -> Routine {
        if let Some(routine) = self.routines.get(&job) {
            return *routine;
        }
        let info = match job {
            Job::Function(id, _) | Job::Collector(id, _) => RoutineInfo {
                name: self.definitions[id].name.clone(),
                built_in: self.definitions[id].built_in,
            },
            _ => RoutineInfo { name: self.code.routines[0].name.clone(), built_in: true },
        };
        let routine = self.code.declare(arity, info);
        self.routines.insert(job.clone(), routine);
        self.uncompiled.insert(routine, job);
        routine
    }

    pub fn entry_point(&mut self, function: FunctionId, arity: usize) -> Routine {
        self.routine(Job::EntryPoint(function, arity), arity)
    }

    pub fn declare_splitter(&mut self, count: usize) {
        self.splitters.resize(self.splitters.len().max(count + 1), None);
        self.splitters[count] = Some(self.routine(Job::Splitter(count), count + 1));
    }

    pub fn compile(&mut self, routine: Routine) -> Result<Entry> {
        let job = self.uncompiled.remove(&routine).ok_or_else(Stop::ill_typed)?;
        if self.routines.len() > limits::SPECIALISATIONS {
            let limit = limits::SPECIALISATIONS;
            return Err(Stop::fatal(format!(
                "generic functions are used at more than {limit} different types"
            )));
        }
        self.types.allow_steps(self.steps_per_function);
        let mut arena = std::mem::take(&mut self.arena);
        let emitted = crate::grow_stack(|| {
            let lambda = Lowering::new(self, &arena, routine).job(job)?;
            emit::function(&mut self.code, routine, &lambda)
        });
        arena.reset();
        self.arena = arena;
        emitted.and_then(|()| self.code.entry(routine).ok_or_else(Stop::ill_typed))
    }
}

/// The errors that show only when generic code is followed at the types it is used with.
pub fn latent_errors(program: &Program) -> Vec<Diagnostic> {
    /// Polymorphic recursion has no end of versions, and its later ones add nothing.
    const EXTRA_VERSIONS: usize = 2000;
    crate::value::memory::set_limit(|| limits::MEMORY_BYTES);
    let mut compiler = Compiler::new(program);
    for (function, described) in program.entries.functions.iter().zip(&program.entries.interface.functions) {
        compiler.entry_point(*function, described.params.len());
    }
    let (mut routine, mut budget) = (0, EXTRA_VERSIONS + 8 * program.definitions.functions.len());
    while (routine as usize) < compiler.code.routines.len() && budget > 0 {
        if compiler.uncompiled.contains_key(&routine) {
            budget = if compiler.compile(routine).is_ok() { budget - 1 } else { 0 };
        }
        routine += 1;
    }
    // One body can be compiled several times, and each time meets the same faults.
    compiler.faults.sort_by_key(Diagnostic::span);
    compiler.faults.dedup_by_key(|fault| fault.span());
    compiler.faults.truncate(limits::ERRORS);
    compiler.faults.into_iter().map(|fault| Diagnostic { kind: Kind::Type, ..fault }).collect()
}
