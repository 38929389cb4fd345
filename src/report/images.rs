//! The images in which a run's jobs ran, and the packages in them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rex_engine::history::JobReport;
use rex_image::{ImageFacts, Versions};
use rex_job::Identity;
use serde::Serialize;

use crate::TracedRun;
use crate::wording::visible;

/// Gives the facts of a job's image, if this host still has it.
pub type FindImage<'a> = &'a dyn Fn(&JobReport) -> Option<ImageFacts>;

#[derive(Serialize)]
pub struct Image {
    id: String,
    platform: String,
    tools: BTreeSet<String>,
    is_here: bool,
    packages: Vec<Package>,
}

#[derive(Serialize)]
struct Package {
    name: String,
    version: String,
    source: &'static str,
    /// A command or a script has its name, so it is one of the few that a reader asks about.
    is_named: bool,
}

pub fn list(run: &TracedRun, find: FindImage) -> Vec<Image> {
    let mut users: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for job in run.log.all_jobs() {
        if let Some(id) = &job.image {
            users.entry(id).or_default().push(job);
        }
    }
    let image = |(id, jobs): (&String, Vec<&JobReport>)| {
        // One job speaks for its step.
        let mut steps = HashSet::new();
        let samples = jobs.iter().filter(|job| steps.insert(run.step_of(job)));
        let words = samples.flat_map(|job| &job.identity).flat_map(words).collect();
        // Only a job that ran says which provider had the image.
        let facts = find(jobs.iter().find(|job| job.provider.is_some()).unwrap_or(&jobs[0]));
        Image {
            id: visible(id),
            platform: jobs[0].identity.as_ref().map(|it| visible(&it.platform)).unwrap_or_default(),
            tools: jobs.iter().map(|job| visible(&job.caller.tool)).collect(),
            is_here: facts.is_some(),
            packages: packages(facts.and_then(|facts| facts.versions()).unwrap_or_default(), &words),
        }
    };
    users.into_iter().map(image).collect()
}

fn words(identity: &Identity) -> Vec<String> {
    let script = identity.script.as_deref().and_then(|it| rex_lang::script::for_reading(it, |_| false));
    let command = script.unwrap_or_else(|| identity.command_line());
    command.split(|it: char| it.is_whitespace() || "|;&()".contains(it)).map(str::to_lowercase).collect()
}

fn packages(Versions { debian, conda, pip, .. }: Versions, words: &HashSet<String>) -> Vec<Package> {
    let pip = pip.into_iter().map(|(name, package)| (name, package.version, "pip"));
    let conda = conda.into_iter().map(|(name, package)| (name, package.version, "conda"));
    let debian = debian.into_iter().map(|(name, version)| (name, version, "Debian"));
    let package = |(name, version, source): (String, String, _)| Package {
        is_named: words.contains(&name),
        name: visible(&name),
        version: visible(&version),
        source,
    };
    pip.chain(conda).chain(debian).map(package).collect()
}
