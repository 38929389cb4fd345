//! The graph of a run: its steps, the inputs that they read, and the results that they made.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rex_engine::history::JobReport;
use rex_store::Hash;
use serde::Serialize;

use crate::TracedRun;
use crate::jobs::State;
use crate::wording::{file_name, visible};

/// How many kinds of file one node names.
const MOST_LINES: usize = 3;
const LONGEST_LINE: usize = 80;

#[derive(Serialize)]
pub struct Graph {
    /// The steps come first, so that a step's number is that of its node.
    pub(crate) nodes: Vec<Node>,
    pub(crate) edges: Vec<Edge>,
}

#[derive(Serialize)]
pub(crate) struct Node {
    pub kind: Kind,
    /// For a step: its function, its tool, and how its jobs ended. For files: their names.
    pub lines: Vec<String>,
    /// Where a step is called, as `FILE:LINE:COLUMN`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<String>,
    pub counts: BTreeMap<State, usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Input,
    Step,
    Result,
}

#[derive(Serialize)]
pub(crate) struct Edge {
    pub from: usize,
    pub to: usize,
    /// It closes a cycle. Jobs have none, but their steps can.
    pub back: bool,
}

impl Graph {
    pub fn of(run: &TracedRun) -> Self {
        let mut nodes = steps(run);
        let mut links = BTreeSet::new();
        let mut readers: BTreeMap<&str, BTreeSet<usize>> = BTreeMap::new();
        let relays = relays(run);
        for traced in &run.trace.steps {
            let step = run.step_of(&traced.job);
            let makers: HashSet<_> = traced.sources.iter().filter_map(|source| source.step).collect();
            for source in &traced.sources {
                links.extend(run.maker_of(source).map(|maker| (maker, step)));
                // A reference that comes with its index came through the job that indexed it, which has the edge.
                let is_relayed =
                    relays.get(&source.object.hash).is_some_and(|jobs| !jobs.is_disjoint(&makers));
                if let Some(path) = source.imported.as_ref().filter(|_| !is_relayed) {
                    readers.entry(path).or_default().insert(step);
                }
            }
        }

        // The inputs that go to the same steps are one node, and so are the results that come from the same step.
        let mut inputs: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (path, steps) in readers {
            inputs.entry(steps).or_default().push(path);
        }
        for (steps, paths) in inputs {
            links.extend(steps.into_iter().map(|step| (nodes.len(), step)));
            nodes.push(Node::of_files(Kind::Input, &paths));
        }
        let mut results: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for source in &run.trace.objects {
            if let Some(maker) = run.maker_of(source) {
                results.entry(maker).or_default().push(&*source.object.name);
            }
        }
        for (step, names) in results {
            links.insert((step, nodes.len()));
            nodes.push(Node::of_files(Kind::Result, &names));
        }

        let back = links_that_close_cycles(nodes.len(), &links);
        let edges = links.iter().map(|link @ &(from, to)| Edge { from, to, back: back.contains(link) });
        Self { edges: edges.collect(), nodes }
    }
}

/// For each object, the jobs that both read and gave it, by their numbers in the trace.
fn relays(run: &TracedRun) -> HashMap<Hash, HashSet<usize>> {
    let mut relays: HashMap<_, HashSet<_>> = HashMap::new();
    for (job, traced) in run.log.all_jobs().zip(run.trace.steps.iter().rev()) {
        let inputs: HashSet<_> = job.inputs.iter().map(|input| input.hash).collect();
        for output in job.outputs.iter().filter(|output| inputs.contains(&output.hash)) {
            relays.entry(output.hash).or_default().insert(traced.step);
        }
    }
    relays
}

fn steps(run: &TracedRun) -> Vec<Node> {
    let mut counts = vec![BTreeMap::new(); run.steps.len()];
    for job in run.log.all_jobs() {
        *counts[run.step_of(job)].entry(State::of(job)).or_default() += 1;
    }
    let mut namesakes: HashMap<_, usize> = HashMap::new();
    for job in &run.steps {
        *namesakes.entry((&job.caller.tool, &job.caller.function)).or_default() += 1;
    }
    let node = |(job, counts): (&&JobReport, BTreeMap<State, usize>)| {
        let (tool, function) = (&job.caller.tool, &job.caller.function);
        let site = job.caller.site.as_deref().map(file_name);
        let line = site.as_deref().and_then(|site| site.rsplit(':').nth(1));
        let origin = match line.filter(|_| namesakes[&(tool, function)] > 1) {
            Some(line) => format!("{tool}, line {line}"),
            None => tool.clone(),
        };
        let summary = Vec::from_iter(counts.iter().map(|(state, count)| format!("{count} {state}")));
        // `rex job run` calls no function.
        let title = if function.is_empty() { "job" } else { function };
        let lines = [title, &origin, &summary.join(", ")].map(short).into();
        Node { kind: Kind::Step, lines, site, counts }
    };
    run.steps.iter().zip(counts).map(node).collect()
}

impl Node {
    /// Files with the same ending share a line, such as `*.fastq.gz (8)`.
    fn of_files(kind: Kind, paths: &[&str]) -> Self {
        let mut by_ending: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for name in paths.iter().map(|path| file_name(path)) {
            by_ending.entry(ending(&name).to_owned()).or_default().push(name);
        }
        let mut groups = Vec::from_iter(by_ending);
        groups.sort_by_key(|(_, names)| std::cmp::Reverse(names.len()));
        let named = if groups.len() > MOST_LINES { MOST_LINES - 1 } else { groups.len() };
        let line = |(ending, names): &(String, Vec<String>)| match &names[..] {
            [only] => short(only),
            _ if names.iter().all(|name| *name == names[0]) => {
                format!("{} ({})", short(&names[0]), names.len())
            }
            _ if ending.is_empty() => format!("{} files", names.len()),
            _ => format!("*{ending} ({})", names.len()),
        };
        let mut lines: Vec<_> = groups[..named].iter().map(line).collect();
        if let others @ 1.. = groups[named..].iter().map(|(_, names)| names.len()).sum::<usize>() {
            lines.push(format!("and {others} more"));
        }
        Self { kind, lines, site: None, counts: BTreeMap::new() }
    }
}

/// A name's extension, and the one before that if the last is a compressor's.
fn ending(name: &str) -> &str {
    let stem = [".gz", ".bz2", ".xz", ".zst"].iter().find_map(|it| name.strip_suffix(it)).unwrap_or(name);
    let is_extension = |&dot: &usize| dot > 0 && stem.len() - dot <= 10;
    &name[stem.rfind('.').filter(is_extension).unwrap_or(stem.len())..]
}

fn short(text: &str) -> String {
    match text.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => visible(&text[..end]) + "…",
        None => visible(text),
    }
}

/// A depth-first search from the earliest steps, in which such a link leads to a node on the current path.
fn links_that_close_cycles(nodes: usize, links: &BTreeSet<(usize, usize)>) -> BTreeSet<(usize, usize)> {
    let leaving = |node: usize| (node, links.range((node, 0)..(node + 1, 0)));
    let (mut is_seen, mut is_on_path, mut back) = (vec![false; nodes], vec![false; nodes], BTreeSet::new());
    for root in 0..nodes {
        let mut path = if is_seen[root] { vec![] } else { vec![leaving(root)] };
        while let Some((node, rest)) = path.last_mut() {
            (is_seen[*node], is_on_path[*node]) = (true, true);
            match rest.next() {
                Some(&(from, to)) if is_on_path[to] => _ = back.insert((from, to)),
                Some(&(_, to)) if !is_seen[to] => path.push(leaving(to)),
                Some(_) => {}
                None => {
                    is_on_path[*node] = false;
                    path.pop();
                }
            }
        }
    }
    back
}
