//! `rex log --job ID --follow`.

use std::io::{self, Read};
use std::thread;
use std::time::{Duration, Instant};

use rex::history::{Legible, LoggedJob, LoggedRun, Outcome, Stream};
use rex_store::Store;

use super::job::{self, View};
use crate::error::Result;
use crate::output::{self, one_line};
use crate::progress::words;

const PAUSE: Duration = Duration::from_millis(100);

/// Shows both streams of a running job as they come, until it ends.
pub fn follow(view: &mut View, mut followed: LoggedJob) -> Result<()> {
    let chosen = view.stream;
    let say = |text: String| if chosen.is_none() { output::line(one_line(&text)) } else { Ok(()) };
    if chosen.is_none() {
        view.introduce(&followed)?;
    }
    say("--- standard error and output".into())?;
    let mut news = News { store: view.store, length: 0, next_reading: Instant::now() };
    let (mut legible, mut offset, mut attempt, mut stdout_bytes) = (<[Legible; 2]>::default(), 0, 0, 0);
    let end_lines =
        |legible: &mut [Legible; 2]| job::write(&legible.each_mut().map(Legible::finish).concat());
    loop {
        // The job's state comes first, so that all that it printed before its end is seen.
        news.update(&mut followed)?;
        // It is opened anew each time, which is what makes NFS look for changes.
        if let Some(file) = view.store.run_logs().printed(&followed.run.id)? {
            for chunk in file.chunks(offset)? {
                offset = chunk.end();
                let channel = chunk.channel;
                let stream = Stream::BOTH.into_iter().find(|stream| *stream as u32 == channel.stream);
                let is_wanted =
                    u64::from(channel.job) == followed.job.job && (chosen.is_none() || chosen == stream);
                let Some(stream) = stream.filter(|_| is_wanted) else { continue };
                if channel.attempt != attempt {
                    (attempt, stdout_bytes) = (channel.attempt, 0);
                    end_lines(&mut legible)?;
                    say(format!("--- try {}", u64::from(attempt) + 1))?;
                }
                let bytes = file.read(&chunk)?;
                if stream == Stream::Stdout {
                    stdout_bytes += bytes.len() as u64;
                }
                job::write(&legible[stream as usize].push(&bytes))?;
            }
        }
        if followed.job.outcome != Outcome::Running {
            break;
        }
        thread::sleep(PAUSE);
    }
    // The log has only the start of a standard output that is the job's result.
    let unfit = view.unfit_result(&followed)?;
    if let Some(result) =
        followed.job.stdout_as_result().filter(|_| unfit.is_none() && chosen != Some(Stream::Stderr))
    {
        let mut result = view.store.open(&result)?;
        let shown = if attempt as usize == followed.job.tries.len() { stdout_bytes } else { 0 };
        io::copy(&mut result.by_ref().take(shown), &mut io::sink())?;
        let mut rest = Vec::new();
        result.read_to_end(&mut rest)?;
        job::write(&legible[Stream::Stdout as usize].push(&rest))?;
    }
    end_lines(&mut legible)?;
    unfit.into_iter().try_for_each(|remark| say(format!("--- {}: {remark}", job::name(Stream::Stdout))))?;
    say(format!("--- {}", words::outcome(&followed.job)))?;
    words::resources(&followed.job).into_iter().try_for_each(|used| say(format!("--- used {used}")))
}

/// Watches a run's log.
struct News<'a> {
    store: &'a Store,
    length: u64,
    next_reading: Instant,
}

impl News<'_> {
    /// A long log is read again seldom, so that following takes little of a processor.
    fn update(&mut self, followed: &mut LoggedJob) -> Result<()> {
        let (logs, start) = (self.store.run_logs(), Instant::now());
        let (is_live, length) = (logs.is_live(&followed.run.id), logs.length(&followed.run.id)?);
        if is_live && (length == self.length || start < self.next_reading) {
            return Ok(());
        }
        let run = LoggedRun::read(self.store, &followed.run.id)?;
        match run.all_jobs().find(|job| job.job == followed.job.job) {
            Some(job) => followed.job = job.clone(),
            // Garbage collection has taken the log of a run that died.
            None => followed.job.outcome = Outcome::Stopped,
        }
        (self.length, self.next_reading) = (length, start + start.elapsed() * 10);
        Ok(())
    }
}
