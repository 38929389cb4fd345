//! Reads a worker's reply into the store. Every frame is untrusted: no name becomes a host path,
//! and nothing is kept unless the whole reply is sound.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;

use cap_std::fs::Dir;
use rex_job::{Attempt, Cause, Context, JobFailure, JobOutput, Output, OutputKind, Status, is_file_name};
use rex_sandbox::protocol::{self, DEEPEST_ENTRY, Ending, EntryKind, KEPT, MOST_ENTRIES, Refusal, Reply};
use rex_store::{Batch, Entry, Hash, Store, Tree, numeric_key};

/// Room for the deepest path, with every character escaped.
pub const LARGEST_MESSAGE: u64 = 64 * 1024;
/// Room for the line that stands for the middle of a long log.
const LOG_NOTE: u64 = 64;

pub enum BadReply {
    /// The worker said why there is no result.
    Refused(Refusal),
    /// The reply is cut short or malformed.
    Broken,
    Rejected(JobFailure),
}

impl From<io::Error> for BadReply {
    fn from(_: io::Error) -> Self {
        Self::Broken
    }
}

impl From<JobFailure> for BadReply {
    fn from(failure: JobFailure) -> Self {
        Self::Rejected(failure)
    }
}

enum Node {
    File(Entry),
    /// Its number among the kept files.
    Kept(usize),
    Folder(Folder),
}

type Folder = BTreeMap<String, Node>;

pub struct Receiver<'a> {
    pub attempt: &'a Attempt,
    pub store: &'a Store,
    pub batch: &'a Batch,
    /// The job's scratch folder, if the worker may keep files there.
    pub scratch: Option<PathBuf>,
}

impl Receiver<'_> {
    /// Reads what follows the program's ending.
    pub fn read(self, ending: Ending, reader: &mut impl Read) -> Result<JobOutput, BadReply> {
        let limits = &self.attempt.limits;
        let flooded = |error| if_too_large(error, BadReply::Refused(Refusal::StreamLimit));
        let stdout = protocol::read_frame(reader, limits.max_output_bytes).map_err(flooded)?;
        let room = limits
            .max_log_bytes
            .map_or(limits.max_output_bytes - stdout.len() as u64, |most| most + LOG_NOTE);
        let stderr = protocol::read_frame(reader, room).map_err(flooded)?;
        let (exit_code, signal) = (ending.exit_code, ending.signal);
        let mut result = JobOutput { exit_code, signal, stdout, stderr, ..JobOutput::default() };

        let mut files = Files { room: self.room(), receiver: self, kept: 0, kept_folder: None };
        let mut slots = files.read_entries(reader)?;
        for (slot, output) in files.receiver.attempt.spec.outputs.iter().enumerate() {
            let hashes = match (output.kind, slots.remove(&output.name)) {
                (OutputKind::Numbered, Some(Node::Folder(folder))) => files.in_numeric_order(folder)?,
                (OutputKind::Tree, None) => return Err(rejected(output, &[], "was removed by the program")),
                (_, None) => vec![],
                (_, Some(node)) => {
                    if matches!(node, Node::Folder(_)) {
                        result.trees.push(slot);
                    }
                    vec![files.store(node)?.hash]
                }
            };
            result.outputs.insert(slot, hashes);
        }
        Ok(result)
    }

    /// How large the outputs may be. Sparse files and links could otherwise give more than scratch can hold.
    fn room(&self) -> u64 {
        let (_, limit) = self.attempt.limits.scratch();
        let disk = self.attempt.limits.disk_bytes.and_then(|_| rustix::fs::statvfs(self.store.path()).ok());
        disk.map_or(limit, |disk| limit.min(disk.f_blocks.saturating_mul(disk.f_frsize)))
    }
}

fn if_too_large(error: io::Error, then: BadReply) -> BadReply {
    if error.kind() == ErrorKind::FileTooLarge { then } else { BadReply::Broken }
}

struct Files<'a> {
    receiver: Receiver<'a>,
    room: u64,
    kept: usize,
    kept_folder: Option<Dir>,
}

impl Files<'_> {
    fn read_entries(&mut self, reader: &mut impl Read) -> Result<Folder, BadReply> {
        let mut slots = Folder::new();
        for _ in 0..=MOST_ENTRIES {
            let (slot, path, kind) = match protocol::read_message(reader, LARGEST_MESSAGE)? {
                Reply::Entry { slot, path, kind } => (slot, path, kind),
                Reply::Done => return Ok(slots),
                _ => return Err(BadReply::Broken),
            };
            let output = self.receiver.attempt.spec.outputs.get(slot).ok_or(BadReply::Broken)?;
            if let Some(fault) = fault_of(output.kind, &path, kind) {
                // A program may have named the file after a secret.
                let mask = self.receiver.attempt.secrets.mask();
                let path: Vec<_> = path.iter().map(|name| mask.hide(name.as_bytes())).collect();
                return Err(rejected(output, &path, fault));
            }
            let node = match kind {
                EntryKind::File => Node::File(self.read_file(reader)?),
                EntryKind::Kept => {
                    self.kept += 1;
                    Node::Kept(self.kept - 1)
                }
                _ => Node::Folder(Folder::new()),
            };
            insert(&mut slots, output.name.clone(), path, node).ok_or(BadReply::Broken)?;
        }
        let message = format!("the outputs hold more than {MOST_ENTRIES} files and folders");
        Err(Status::OutputLimit.because(message).caused_by(Cause::TooManyOutputs).into())
    }

    fn read_file(&mut self, reader: &mut impl Read) -> Result<Entry, BadReply> {
        let mut left = protocol::read_length(reader, u64::MAX)?;
        self.take_room(left)?;
        let mut writer = self.receiver.store.writer();
        let mut buffer = vec![0; left.min(512 * 1024) as usize];
        while left > 0 {
            buffer.truncate(left as usize);
            reader.read_exact(&mut buffer)?;
            writer.write_all(&buffer).map_err(|error| JobFailure::from(rex_store::Error::from(error)))?;
            left -= buffer.len() as u64;
        }
        Ok(self.receiver.batch.add(writer).map_err(JobFailure::from)?)
    }

    /// Moves a kept file into the store. By now every process of the job has ended.
    fn adopt(&mut self, number: usize) -> Result<Entry, BadReply> {
        let folder = match self.kept_folder.take() {
            Some(folder) => folder,
            None => {
                let scratch = self.receiver.scratch.as_ref().ok_or(BadReply::Broken)?;
                let scratch = super::run_folder::open(scratch).cannot("open the job's scratch folder")?;
                scratch.open_dir(&*KEPT.to_string_lossy())?
            }
        };
        let name = number.to_string();
        self.take_room(folder.symlink_metadata(&name)?.len())?;
        let entry = self.receiver.batch.adopt(&folder, name).map_err(JobFailure::from)?;
        self.kept_folder = Some(folder);
        Ok(entry)
    }

    fn take_room(&mut self, bytes: u64) -> Result<(), JobFailure> {
        let Attempt { spec, limits, .. } = self.receiver.attempt;
        self.room = self.room.checked_sub(bytes).ok_or_else(|| {
            let message = format!("`{}` wrote output files larger than its scratch space", spec.program());
            JobFailure { status: Status::OutputLimit, ..limits.failure(limits.scratch().0, message) }
        })?;
        Ok(())
    }

    fn store(&mut self, node: Node) -> Result<Entry, BadReply> {
        match node {
            Node::File(entry) => Ok(entry),
            Node::Kept(number) => self.adopt(number),
            Node::Folder(children) => {
                let entries = children.into_iter().map(|(name, child)| Ok((name, self.store(child)?)));
                let tree = entries.collect::<Result<Tree, BadReply>>()?;
                Ok(self.receiver.batch.put_tree(&tree).map_err(JobFailure::from)?)
            }
        }
    }

    fn in_numeric_order(&mut self, folder: Folder) -> Result<Vec<Hash>, BadReply> {
        let mut files: Vec<_> = folder.into_iter().collect();
        files.sort_by_cached_key(|(name, _)| numeric_key(name));
        files.into_iter().map(|(_, file)| Ok(self.store(file)?.hash)).collect()
    }
}

fn fault_of(slot: OutputKind, path: &[String], kind: EntryKind) -> Option<&'static str> {
    use EntryKind::{File, Folder, Kept, Link, Misnamed, Special};
    use OutputKind::{Glob, Numbered, Single, Stdout, Tree};
    Some(match (kind, slot, path.len()) {
        (Link, ..) => "is a symbolic link to nothing, to a folder that holds it, or into /proc or /sys",
        (Special, ..) => "is a pipe, socket or device",
        (Misnamed, ..) => "has a name that is not UTF-8",
        _ if !path.iter().all(|name| is_file_name(name)) => "has a name that leaves its folder",
        (.., depth) if depth > DEEPEST_ENTRY => "lies too many folders deep",
        (Folder, Single | Stdout, _) | (Folder, Numbered, 1..) => "is a folder, not a file",
        (File | Kept, Numbered | Tree | Glob, 0) => "is a file, not a folder",
        _ => return None,
    })
}

fn rejected(output: &Output, path: &[String], fault: &str) -> BadReply {
    let name = path.iter().fold(output.name.clone(), |above, name| above + "/" + name);
    Status::WorkerFailed.because(format!("the output {name:?} {fault}")).into()
}

/// `None` if the name is taken, or its folder has not been sent.
fn insert(mut folder: &mut Folder, mut name: String, below: Vec<String>, node: Node) -> Option<()> {
    for next in below {
        let Node::Folder(children) = folder.get_mut(&name)? else { return None };
        folder = children;
        name = next;
    }
    folder.insert(name, node).is_none().then_some(())
}
