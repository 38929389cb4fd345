//! `rex report`.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use argh::FromArgs;
use rex::history::JobReport;
use rex_cli_common::Config;
use rex_image::{ImageFacts, ImageStore};
use rex_report::TracedRun;

use super::log::latest_run;
use crate::engine::{ImageWork, for_operator};
use crate::error::Result;
use crate::{output, units};

/// Write one HTML page about a run, which needs no network.
#[derive(FromArgs)]
#[argh(subcommand, name = "report", help_triggers("-h", "--help", "help"))]
pub struct Command {
    /// the latest run whose ID starts so (default: the latest of all)
    #[argh(positional)]
    run: Option<String>,

    /// the page to write; an earlier report there is replaced
    #[argh(option, arg_name = "file")]
    out: PathBuf,

    /// replace a file that is no report
    #[argh(switch)]
    force: bool,
}

impl Command {
    pub fn run(self, config: &Config) -> Result {
        output::check_replaceable(&self.out, self.force || is_report(&self.out))?;
        let store = config.store()?;
        let run = latest_run(&store, self.run.as_deref())?;
        let page = rex_report::page(&TracedRun::new(&store, &run), &|job| image_of(job, config))?;
        rex_image::write_whole(&self.out, |mut file| file.write_all(page.as_bytes()))
            .map_err(for_operator)?;
        let (path, size) = (self.out.display(), units::size(page.len() as u64));
        output::say(output::one_line(&format!("wrote {path} ({size}) about run {}", run.id)));
        Ok(0.into())
    }
}

fn is_report(path: &Path) -> bool {
    let mut head = [0; rex_report::OPENING.len()];
    // Opening a pipe would wait for its writer.
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
        && head == rex_report::OPENING.as_bytes()
}

/// A report is worth having without its packages, so a provider that does not answer is no error.
fn image_of(job: &JobReport, config: &Config) -> Option<ImageFacts> {
    let (id, provider) = (job.image.as_ref()?, job.provider.as_ref().and_then(|name| name.parse().ok()));
    let id: rex_job::ImageId = id.parse().ok()?;
    let inspect = |images: &rex_image::Images| match images.unpacked.inspect(id.as_str()) {
        Ok(Some(facts)) => Ok(Some(facts)),
        _ => images.store.inspect(id.as_str()),
    };
    ImageWork::new(config, provider).ok()?.with(&|_| (), inspect).ok()?
}
