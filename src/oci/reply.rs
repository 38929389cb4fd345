//! Reads a worker's reply into the store. Every frame is untrusted: no name becomes a host path,
//! and nothing is kept unless the whole reply is sound.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};

use rex_store::{Batch, Entry, Hash, Store, Tree, numeric_key};

use crate::error::{Context, JobError, Status};
use crate::job::{OutputKind, ToolExecution};
use crate::plan::{Output, WorkerPlan, is_file_name};
use crate::protocol::{self, DEEPEST_ENTRY, Ending, EntryKind, MOST_ENTRIES, Refusal, Reply};

/// Room for the deepest path, with every character escaped.
const LARGEST_MESSAGE: u64 = 64 * 1024;

pub enum Fault {
    /// The worker said why there is no result.
    Refused(Refusal),
    /// The reply is cut short or malformed.
    Broken,
    FilesTooLarge,
    Rejected(JobError),
}

impl From<io::Error> for Fault {
    fn from(_: io::Error) -> Self {
        Self::Broken
    }
}

impl From<JobError> for Fault {
    fn from(error: JobError) -> Self {
        Self::Rejected(error)
    }
}

enum Node {
    File(Entry),
    Folder(BTreeMap<String, Node>),
}

pub fn read(
    mut reader: &mut dyn Read,
    plan: &WorkerPlan,
    store: &Store,
    batch: &Batch,
) -> Result<(ToolExecution, Ending), Fault> {
    let ending = match protocol::read_message(&mut reader, LARGEST_MESSAGE)? {
        Reply::Ended(ending) if ending.exit_code.is_some() != ending.signal.is_some() => ending,
        Reply::Refused(refusal) => return Err(Fault::Refused(refusal)),
        _ => return Err(Fault::Broken),
    };
    let flooded = |error| over_limit(error, Fault::Refused(Refusal::StreamLimit));
    let stdout = protocol::read_frame(&mut reader, plan.limits.max_output_bytes).map_err(flooded)?;
    let room = plan.limits.max_output_bytes - stdout.len() as u64;
    let stderr = protocol::read_frame(&mut reader, room).map_err(flooded)?;
    let (exit_code, signal) = (ending.exit_code, ending.signal);
    let mut execution = ToolExecution { exit_code, signal, stdout, stderr, ..ToolExecution::default() };

    let mut files = Files { reader, store, batch, room: plan.resources.scratch_bytes, buffer: Vec::new() };
    let mut slots = files.read_slots(&plan.job.outputs)?;
    for (slot, output) in plan.job.outputs.iter().enumerate() {
        let hashes = match (output.kind, slots.remove(&output.name)) {
            (OutputKind::Numbered, Some(Node::Folder(files))) => in_numeric_order(files),
            (OutputKind::Tree, None) => return Err(rejected(output, &[], "was removed by the program")),
            (_, None) => vec![],
            (_, Some(node)) => {
                execution.trees.extend(matches!(node, Node::Folder(_)).then_some(slot));
                vec![store_node(node, batch)?.hash]
            }
        };
        execution.outputs.insert(slot, hashes);
    }
    Ok((execution, ending))
}

fn over_limit(error: io::Error, fault: Fault) -> Fault {
    if error.kind() == ErrorKind::FileTooLarge { fault } else { Fault::Broken }
}

struct Files<'a> {
    reader: &'a mut dyn Read,
    store: &'a Store,
    batch: &'a Batch,
    /// Sparse files and hard links could otherwise send more than scratch can hold.
    room: u64,
    buffer: Vec<u8>,
}

impl Files<'_> {
    fn read_slots(&mut self, outputs: &[Output]) -> Result<BTreeMap<String, Node>, Fault> {
        let mut slots = BTreeMap::new();
        for _ in 0..=MOST_ENTRIES {
            let (slot, path, kind) = match protocol::read_message(&mut self.reader, LARGEST_MESSAGE)? {
                Reply::Entry { slot, path, kind } => (slot, path, kind),
                Reply::Done => return Ok(slots),
                _ => return Err(Fault::Broken),
            };
            let output = outputs.get(slot).ok_or(Fault::Broken)?;
            if let Some(fault) = fault_of(output.kind, &path, kind) {
                return Err(rejected(output, &path, fault));
            }
            let node =
                if kind == EntryKind::File { self.read_file()? } else { Node::Folder(BTreeMap::new()) };
            insert(&mut slots, output.name.clone(), path, node).ok_or(Fault::Broken)?;
        }
        let message = format!("the outputs hold more than {MOST_ENTRIES} files and folders");
        Err(Status::OutputLimit.because(message).hint("split the work between several jobs").into())
    }

    fn read_file(&mut self) -> Result<Node, Fault> {
        let length = protocol::read_length(&mut self.reader, self.room);
        let mut left = length.map_err(|error| over_limit(error, Fault::FilesTooLarge))?;
        self.room -= left;
        let mut writer = self.store.writer();
        while left > 0 {
            self.buffer.resize(left.min(512 * 1024) as usize, 0);
            self.reader.read_exact(&mut self.buffer)?;
            writer.write_all(&self.buffer).cannot("keep an output")?;
            left -= self.buffer.len() as u64;
        }
        Ok(Node::File(self.batch.add(writer).map_err(JobError::from)?))
    }
}

fn fault_of(slot: OutputKind, path: &[String], kind: EntryKind) -> Option<&'static str> {
    use OutputKind::{Numbered, Single, Stdout, Tree};
    Some(match (kind, slot, path.len()) {
        (EntryKind::Link, ..) => "is a symbolic link",
        (EntryKind::Special, ..) => "is a pipe, socket or device",
        (EntryKind::Misnamed, ..) => "has a name that is not UTF-8",
        _ if !path.iter().all(|name| is_file_name(name)) => "has a name that leaves its folder",
        (.., depth) if depth > DEEPEST_ENTRY => "lies too many folders deep",
        (EntryKind::Folder, Single | Stdout, _) | (EntryKind::Folder, Numbered, 1..) => {
            "is a folder, not a file"
        }
        (EntryKind::File, Numbered | Tree, 0) => "is a file, not a folder",
        _ => return None,
    })
}

fn rejected(output: &Output, path: &[String], fault: &str) -> Fault {
    let name = path.iter().fold(output.name.clone(), |above, name| above + "/" + name);
    Status::WorkerFailed.because(format!("the output {name:?} {fault}")).into()
}

/// `None` if the name is taken, or its folder has not been sent.
fn insert(
    mut folder: &mut BTreeMap<String, Node>,
    mut name: String,
    below: Vec<String>,
    node: Node,
) -> Option<()> {
    for next in below {
        let Node::Folder(children) = folder.get_mut(&name)? else { return None };
        (folder, name) = (children, next);
    }
    folder.insert(name, node).is_none().then_some(())
}

fn store_node(node: Node, batch: &Batch) -> Result<Entry, JobError> {
    match node {
        Node::File(entry) => Ok(entry),
        Node::Folder(children) => {
            let entries = children.into_iter().map(|(name, child)| Ok((name, store_node(child, batch)?)));
            Ok(batch.put_tree(&entries.collect::<Result<Tree, JobError>>()?)?)
        }
    }
}

fn in_numeric_order(files: BTreeMap<String, Node>) -> Vec<Hash> {
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort_by_cached_key(|(name, _)| numeric_key(name));
    let hash = |(_, node)| if let Node::File(entry) = node { Some(entry.hash) } else { None };
    files.into_iter().filter_map(hash).collect()
}
