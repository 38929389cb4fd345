//! Finds a job by its ID, and reads what it printed.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use rex_job::{MaskedOutput, OutputKind, Stream};
use rex_store::{Channel, Chunk, Hash, PrintedReader, Result};

use super::{History, JobReport, LoggedRun, Outcome};

/// A job as one run saw it.
#[derive(Clone)]
pub struct LoggedJob {
    pub run: Rc<LoggedRun>,
    pub job: JobReport,
}

/// What the jobs of one run printed.
pub(super) struct Index {
    file: PrintedReader,
    chunks: HashMap<Channel, Vec<Chunk>>,
}

impl<'a> History<'a> {
    /// The latest run of each job whose ID starts with `prefix`, among the runs whose IDs start with `runs`.
    pub fn find_jobs(&mut self, prefix: &str, runs: &str) -> Result<Vec<LoggedJob>> {
        let mut found = BTreeMap::new();
        for id in self.ids.clone().iter().rev().filter(|id| id.starts_with(runs)) {
            let run = Rc::new(LoggedRun::read(self.store, id)?);
            let mut jobs: Vec<_> = run.all_jobs().filter(|job| job.long_id().starts_with(prefix)).collect();
            // Of identical jobs, the one that ran comes first.
            jobs.reverse();
            jobs.sort_by_key(|job| (job.granted.is_none(), job.outcome == Outcome::Cached));
            for job in jobs {
                found
                    .entry(job.long_id())
                    .or_insert_with(|| LoggedJob { run: run.clone(), job: job.clone() });
            }
            // An ID as it is shown means the latest job that has it, so older logs need not be read.
            if !found.is_empty() && prefix.len() >= JobReport::ID_LENGTH {
                break;
            }
        }
        Ok(found.into_values().collect())
    }

    /// Where a job that did not run itself got its result, if that run still has a log.
    pub fn origin(&mut self, run: &LoggedRun, job: &JobReport) -> Result<Option<LoggedJob>> {
        // A run that began later may have run the job first.
        let (earlier, later) = self.ids.split_at(self.ids.partition_point(|id| *id <= run.id));
        let ids: Vec<_> = earlier.iter().rev().chain(later).cloned().collect();
        for id in ids {
            let other = self.run(&id)?;
            let is_origin = |it: &&JobReport| {
                let has_ending = it.outcome == Outcome::Ran || (id == run.id && it.granted.is_some());
                it.key.is_some() && it.key == job.key && has_ending
            };
            if let Some(job) = other.jobs.iter().rfind(is_origin).cloned() {
                return Ok(Some(LoggedJob { run: other, job }));
            }
        }
        Ok(None)
    }

    /// One whole stream of a job's last try, with its secrets hidden. It may hold any bytes.
    /// A cached job gives that of the run that made it. `None` if it is no longer stored.
    pub fn printed(
        &mut self,
        run: &LoggedRun,
        job: &JobReport,
        stream: Stream,
    ) -> Result<Option<Box<dyn Read + 'a>>> {
        let origin = if job.is_second_hand() { self.origin(run, job)? } else { None };
        let (run, job) = origin.as_ref().map_or((run, job), |it| (&*it.run, &it.job));
        if let Some(result) = job.stdout_as_result().filter(|_| stream == Stream::Stdout) {
            let is_stored = self.store.contains(&result)?;
            return is_stored.then(|| Ok(Box::new(self.store.open(&result)?) as _)).transpose();
        }
        match self.printed_by_try(run, job, job.tries.len(), stream)? {
            None if matches!(job.outcome, Outcome::Ran | Outcome::Cached) => self.cached_stream(job, stream),
            logged => Ok(logged),
        }
    }

    /// The same for any try of a job that ran in `run`. They count from 0.
    pub fn printed_by_try(
        &mut self,
        run: &LoggedRun,
        job: &JobReport,
        attempt: usize,
        stream: Stream,
    ) -> Result<Option<Box<dyn Read + 'a>>> {
        let is_quiet = match job.printed_bytes {
            Some(bytes) => bytes == 0,
            None if run.unfinished.iter().any(|it| it.job == job.job) => true,
            None => return Ok(None),
        };
        let Some(index) = self.index(&run.id)? else {
            return Ok(is_quiet.then(|| Box::new(io::empty()) as _));
        };
        let chunks = index.chunks.get(&channel(job.job, attempt, stream)).cloned().unwrap_or_default();
        Ok(Some(Box::new(Chunks { index, left: chunks.into_iter(), current: Cursor::default() })))
    }

    /// The cache keeps the streams of a good job for as long as its result.
    fn cached_stream(&self, job: &JobReport, stream: Stream) -> Result<Option<Box<dyn Read + 'a>>> {
        let mut slots = job.identity.iter().flat_map(|identity| &identity.slots);
        if stream == Stream::Stdout && slots.any(|slot| slot.kind == OutputKind::Stdout) {
            return Ok(None);
        }
        let Some(key) = job.key.as_ref().and_then(|key| key.parse().ok()) else { return Ok(None) };
        let output = self.store.job_cache().peek::<MaskedOutput>(&key)?;
        Ok(output.map(|output| Box::new(Cursor::new(output.hidden(stream))) as _))
    }

    fn index(&mut self, run: &str) -> Result<Option<Rc<Index>>> {
        if !self.indexes.contains_key(run) {
            let Some(file) = self.store.run_logs().printed(run)? else { return Ok(None) };
            let mut chunks: HashMap<_, Vec<_>> = HashMap::new();
            for chunk in file.chunks(0)? {
                chunks.entry(chunk.channel).or_default().push(chunk);
            }
            self.indexes.insert(run.into(), Index { file, chunks }.into());
        }
        Ok(self.indexes.get(run).cloned())
    }
}

pub fn channel(job: u64, attempt: usize, stream: Stream) -> Channel {
    Channel { job: job as u32, attempt: attempt as u32, stream: stream as u32 }
}

impl JobReport {
    /// Whether it took its ending from the cache, or from an identical job.
    pub fn is_second_hand(&self) -> bool {
        self.outcome == Outcome::Cached || self.cause == Some(super::Cause::Shared)
    }

    /// The object that holds its standard output. No output file is filtered, so a job with secrets has none to show.
    pub fn stdout_as_result(&self) -> Option<Hash> {
        let identity = self.identity.as_ref().filter(|identity| !identity.has_secrets())?;
        let slot = identity.slots.iter().find(|slot| slot.kind == OutputKind::Stdout)?;
        let name = slot.path.as_ref().unwrap_or(&slot.name);
        self.outputs.iter().find(|output| output.name == *name).map(|output| output.hash)
    }
}

struct Chunks {
    index: Rc<Index>,
    left: std::vec::IntoIter<Chunk>,
    current: Cursor<Vec<u8>>,
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64
            && let Some(chunk) = self.left.next()
        {
            self.current = Cursor::new(self.index.file.read(&chunk)?);
        }
        self.current.read(buffer)
    }
}
