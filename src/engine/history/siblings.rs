//! Tells apart the jobs of one function, by the fewest words that differ among them.
//!
//! The words of a step's job are its arguments. Those of any other are the files that it is about, and its command.
//! While a run goes on, only some siblings are known, so [`Counts`] makes a quick guess. Its log has them all.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::JobReport;

/// The first places among the words of a job that is no step's.
pub const MOST_SOURCES: usize = 8;
const MOST_WORDS: usize = 128;
const MOST_CHOSEN: usize = 3;
pub const LONGEST_WORD: usize = 60;

/// For each place, how many jobs have had each word there.
#[derive(Default)]
pub struct Counts(Vec<HashMap<String, usize>>);

impl Counts {
    pub fn add(&mut self, words: &[String]) {
        self.0.resize_with(self.0.len().max(words.len()), HashMap::new);
        for (counts, word) in self.0.iter_mut().zip(words) {
            match counts.get_mut(word) {
                Some(count) => *count += 1,
                None => _ = counts.insert(word.clone(), 1),
            }
        }
    }

    /// The places at which a job that has been added differs most from the others.
    pub fn choose(&self, words: &[String]) -> Vec<usize> {
        let mut places: Vec<_> =
            (0..words.len().min(self.0.len())).filter(|&at| self.0[at].len() > 1).collect();
        places.sort_by_key(|&at| Reverse(self.0[at].len()));
        let mut chosen: Vec<usize> = Vec::new();
        for at in places {
            if !chosen.iter().any(|&earlier| words[earlier] == words[at]) {
                chosen.push(at);
            }
            if self.0[at].get(&words[at]) == Some(&1) || chosen.len() == MOST_CHOSEN {
                break;
            }
        }
        chosen
    }
}

/// Each has the same place in every sibling, and is empty where the job has none.
pub fn words(job: &JobReport) -> Vec<String> {
    if !job.words.is_empty() {
        return job.words.clone();
    }
    let mut words =
        if job.sources.is_empty() { Vec::from_iter(job.subject.clone()) } else { job.sources.clone() };
    words.resize(MOST_SOURCES, String::new());
    for argument in job.identity.iter().flat_map(|identity| &identity.command).take(MOST_WORDS) {
        let argument = argument.to_string();
        // That is how a Python function gets its arguments.
        match argument.starts_with("[[").then(|| serde_json::from_str(&argument)) {
            Some(Ok(values)) => add_values(&values, &mut words),
            _ => words.push(word(&argument)),
        }
    }
    words
}

fn add_values(value: &Value, words: &mut Vec<String>) {
    match value {
        _ if words.len() >= MOST_WORDS => {}
        Value::Array(items) => items.iter().for_each(|item| add_values(item, words)),
        Value::Object(fields) => fields.values().for_each(|field| add_values(field, words)),
        Value::String(text) => words.push(word(text)),
        other => words.push(other.to_string()),
    }
}

fn word(text: &str) -> String {
    let is_hash = text.parse::<rex_store::Hash>().is_ok();
    if is_hash { String::new() } else { text.chars().take(LONGEST_WORD).collect() }
}

/// Names a job by its words at these places.
pub fn name(job: &mut JobReport, words: &[String], places: &[usize]) {
    let first_argument = if job.words.is_empty() { MOST_SOURCES } else { 0 };
    let joined = |are_sources: bool, separator| {
        let chosen = places.iter().filter(|&&at| (at < first_argument) == are_sources);
        let texts: Vec<_> =
            chosen.filter_map(|&at| words.get(at).cloned()).filter(|it| !it.is_empty()).collect();
        (!texts.is_empty()).then(|| texts.join(separator))
    };
    if !places.is_empty() {
        job.caller.label = joined(false, " ");
        job.subject = joined(true, ", ").or(job.subject.take());
    }
}

/// Gives different titles to different jobs.
pub fn tell_apart(mut jobs: Vec<&mut JobReport>) {
    let words: Vec<_> = jobs.iter().map(|job| words(job)).collect();
    let mut families: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, JobReport { caller, words, identity, .. }) in jobs.iter().map(|job| &**job).enumerate() {
        // An older log has the label of a step's job, and not its words.
        let has_script = identity.as_ref().is_some_and(|identity| identity.script.is_some());
        if !(has_script && words.is_empty() && caller.label.is_some()) {
            let site = caller.site.clone().filter(|_| words.is_empty());
            families.entry((caller.tool.clone(), caller.function.clone(), site)).or_default().push(index);
        }
    }
    let mut groups: Vec<_> = families.into_values().map(|family| (family, Vec::new())).collect();
    while let Some((group, mut places)) = groups.pop() {
        let word = |index: usize, at: usize| words[index].get(at).map_or("", String::as_str);
        let variety = |at: usize| group.iter().map(|&index| word(index, at)).collect::<HashSet<_>>().len();
        let may_split = group.len() > 1 && places.len() < MOST_CHOSEN;
        let longest = if may_split { group.iter().map(|&index| words[index].len()).max() } else { None };
        let best = (0..longest.unwrap_or(0)).map(|at| (variety(at), Reverse(at))).max();
        let Some((2.., Reverse(at))) = best else {
            group.iter().for_each(|&index| name(jobs[index], &words[index], &places));
            continue;
        };
        places.push(at);
        let mut parts: HashMap<_, Vec<usize>> = HashMap::new();
        group.iter().for_each(|&index| parts.entry(word(index, at)).or_default().push(index));
        groups.extend(parts.into_values().map(|part| (part, places.clone())));
    }
    number_namesakes(jobs);
}

/// Jobs can differ in nothing that has a name, such as the bytes of an input that the workflow made.
fn number_namesakes(mut jobs: Vec<&mut JobReport>) {
    jobs.sort_by_key(|job| job.job);
    let mut numbers: HashMap<String, HashMap<String, usize>> = HashMap::new();
    for job in &jobs {
        let namesakes = numbers.entry(job.title()).or_default();
        let next = namesakes.len() + 1;
        namesakes.entry(job.long_id()).or_insert(next);
    }
    for job in jobs {
        if let Some(namesakes) = numbers.get(&job.title()).filter(|namesakes| namesakes.len() > 1) {
            let label = job.caller.label.take().map_or(String::new(), |label| label + " ");
            job.caller.label = Some(format!("{label}#{}", namesakes[&job.long_id()]));
        }
    }
}
