//! `rex store verify`, `gc`, `pin` and `unpin`.

use std::time::Duration;

use argh::FromArgs;
use rex::history::{LoggedRun, Outcome};
use rex_store::{Defect, GcOptions, Hash, Meter, Store};

use crate::error::{Context, Error, Result};
use crate::output;
use crate::progress::{Mode, Progress};
use crate::units::{self, count, parse_size, parse_time};

/// Check every object against its hash, and every tree for missing parts.
#[derive(FromArgs)]
#[argh(subcommand, name = "verify", help_triggers("-h", "--help"))]
pub struct Verify {
    /// remove damaged objects, so that the jobs that made them run again
    #[argh(switch)]
    remove: bool,
}

impl Verify {
    pub fn run(self, store: &Store) -> Result<()> {
        let meter = Meter::default();
        let faults =
            Progress::new(Mode::Auto).metered("verifying".into(), &meter, || store.verify(&meter))?;
        for fault in &faults {
            output::line(match fault {
                Defect::Damaged(hash) if self.remove => {
                    store.remove_damaged(hash)?;
                    format!("removed {hash}")
                }
                Defect::Damaged(hash) => format!("damaged {hash}"),
                Defect::Incomplete { tree, name, child } => format!("missing {child} ({name:?} in {tree})"),
                Defect::LostPin(hash) => format!("missing {hash} (pinned)"),
            })?;
        }
        if faults.is_empty() {
            let (objects, size) = (count(meter.files() as usize, "object"), units::size(meter.bytes()));
            return output::line(format_args!("verified {objects} ({size}) in {}", store.path().display()));
        }
        let mut error =
            Error::failed(format!("found {} in {}", count(faults.len(), "fault"), store.path().display()))
                .hint(
                    "importing the original again, or running its workflow again, restores an object"
                        .to_owned(),
                );
        if !self.remove && faults.iter().any(|fault| matches!(fault, Defect::Damaged(_))) {
            error = error.hint(
                "`rex store verify --remove` makes the jobs behind damaged objects run again".to_owned(),
            );
        }
        Err(error)
    }
}

/// Remove the least recently used objects. Pins, and all that live runs use, are spared.
#[derive(FromArgs)]
#[argh(subcommand, name = "gc", help_triggers("-h", "--help"))]
pub struct Gc {
    /// remove what has not been used for this long, such as 12h or 30d; 0 is everything
    #[argh(option, arg_name = "age", from_str_fn(parse_time))]
    older_than: Option<Duration>,

    /// remove until the store is this small, such as 500M or 20G
    #[argh(option, arg_name = "size", from_str_fn(parse_size))]
    max_size: Option<u64>,

    /// list what would go, and remove nothing
    #[argh(switch)]
    dry_run: bool,
}

impl Gc {
    pub fn run(self, store: &Store, config: &rex_cli_common::Config) -> Result<()> {
        let Self { older_than, max_size, dry_run } = self;
        if older_than.is_none() && max_size.is_none() {
            let hint = "preview with `rex store gc --older-than 30d --dry-run`".to_owned();
            return Err(Error::rejected("say what to remove, with --older-than or --max-size").hint(hint));
        }
        if !dry_run {
            // The inputs that a killed run staged are links to objects, and would keep their space.
            crate::engine::executor(config, store)?.sweep().context("cannot remove what dead runs left")?;
        }
        let done = store.gc(&GcOptions { older_than, max_size, dry_run }, |run| made_by(store, run))?;
        output::stdout(|out| {
            for (hash, size) in done.objects.iter().filter(|_| dry_run) {
                writeln!(out, "{hash} {}", units::size(*size))?;
            }
            writeln!(
                out,
                "{} {}, {} and {} ({}), leaving {}",
                if dry_run { "would remove" } else { "removed" },
                count(done.objects.len(), "object"),
                count(done.records, "cached job"),
                count(done.logs, "run log"),
                units::size(done.freed_bytes),
                units::size(done.kept_bytes),
            )
        })?;
        if done.printed_bytes > 0 {
            output::line(format_args!("{} of that is what jobs printed", units::size(done.printed_bytes)))?;
        }
        if max_size.is_some_and(|max_size| done.kept_bytes > max_size) {
            let held = units::size(done.held_bytes);
            output::tell(
                "note",
                format_args!("pins and live runs hold {held}; `rex store pin` lists the pins"),
            );
        }
        Ok(())
    }
}

/// The outputs of the jobs that a run did not take from the cache.
fn made_by(store: &Store, run: &str) -> rex_store::Result<Vec<Hash>> {
    let ran = LoggedRun::read(store, run)?.jobs.into_iter().filter(|job| job.outcome == Outcome::Ran);
    Ok(ran.flat_map(|job| job.outputs).map(|output| output.hash).collect())
}

/// Keep objects, and all beneath them, from garbage collection. With none, list the pins.
#[derive(FromArgs)]
#[argh(subcommand, name = "pin", help_triggers("-h", "--help"))]
pub struct Pin {
    /// each as HASH or HASH/PATH
    #[argh(positional, arg_name = "hash")]
    objects: Vec<String>,
}

impl Pin {
    pub fn run(self, store: &Store) -> Result<()> {
        if self.objects.is_empty() {
            return store.pins()?.iter().try_for_each(output::line);
        }
        self.objects.iter().try_for_each(|object| Ok(store.pin(&store.resolve(object)?.1)?))
    }
}

/// Let garbage collection remove pinned objects again.
#[derive(FromArgs)]
#[argh(subcommand, name = "unpin", help_triggers("-h", "--help"))]
pub struct Unpin {
    /// each as HASH or HASH/PATH
    #[argh(positional, arg_name = "hash")]
    objects: Vec<String>,
}

impl Unpin {
    pub fn run(self, store: &Store) -> Result<()> {
        let hint = || "`rex store pin` lists the pins".to_owned();
        if self.objects.is_empty() {
            return Err(Error::rejected("say what to unpin").hint(hint()));
        }
        for object in &self.objects {
            if !store.unpin(&store.hash_at(object)?)? {
                return Err(Error::failed(format!("{object} is not pinned")).hint(hint()));
            }
        }
        Ok(())
    }
}
