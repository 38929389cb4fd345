//! What host and worker say to each other, in frames that begin with a big-endian 64-bit length.
//!
//! The host sends one [`Request`]. While the program runs, the worker sends any number of [`Reply::Printed`] and
//! [`Reply::Used`], and after a failure perhaps [`Reply::Left`]. It then answers with [`Reply::Refused`], or with
//! [`Reply::Ended`], a frame each of standard output and standard error, any number of [`Reply::Entry`], and
//! [`Reply::Done`]. A frame of content follows each entry that is a file.
//!
//! After its request the host sends only [`TIME_IS_UP`], or in a [`Session`] what is [`Typed`].

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::io::{self, ErrorKind, Read, Write};

use rex_job::{Enforcer, Keep, Limit, Limits, Secrets, Stream, Usage};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::WorkerPlan;

/// The most files and folders in all of a job's outputs.
pub const MOST_ENTRIES: usize = 200_000;
/// The most folders above an output file.
pub const DEEPEST_ENTRY: usize = 32;
/// The folder in scratch that holds the kept files, each named by its place among them.
pub const KEPT: &CStr = c".rex-kept";
/// The longest frame of a log, of leftovers, or of what is typed.
pub const LARGEST_CHUNK: usize = 64 * 1024;
/// Has the worker end the program as if its own deadline had passed.
pub const TIME_IS_UP: &[u8] = b"\0";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub plan: WorkerPlan,
    /// The digest to which the outer plan binds `plan`.
    pub digest: String,
    pub secrets: Secrets,
    /// Those of the image, which the job's own outrank.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub image_variables: BTreeMap<String, String>,
    /// The processors to keep the program to. Empty for all.
    pub cpus: Vec<usize>,
    /// The host can take large files straight from the scratch folder, so they need not be sent.
    pub keep_files: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep: Option<Keep>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
}

/// Something to run in place of the job's program, with its streams relayed whole. It has no outputs.
#[derive(Serialize, Deserialize)]
pub struct Session {
    /// Empty for a shell.
    pub command: Vec<String>,
    /// Without one, its streams are pipes.
    pub terminal: Option<WindowSize>,
    /// Besides the job's own.
    pub variables: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct WindowSize {
    pub rows: u16,
    pub columns: u16,
}

/// What the user gives a session. Its frame has a byte for the kind, and then the content.
pub enum Typed {
    Bytes(Vec<u8>),
    Resize(WindowSize),
    End,
}

impl Typed {
    pub fn to_frame(&self) -> Vec<u8> {
        let content = match self {
            Self::Bytes(bytes) => [b"b", &bytes[..]].concat(),
            Self::Resize(size) => [&b"r"[..], &size.rows.to_be_bytes(), &size.columns.to_be_bytes()].concat(),
            Self::End => Vec::new(),
        };
        [&(content.len() as u64).to_be_bytes(), &content[..]].concat()
    }

    pub fn read(reader: &mut impl Read) -> io::Result<Self> {
        Ok(match read_frame(reader, LARGEST_CHUNK as u64 + 1)?[..] {
            [b'b', ref bytes @ ..] => Self::Bytes(bytes.into()),
            [b'r', a, b, c, d] => Self::Resize(WindowSize {
                rows: u16::from_be_bytes([a, b]),
                columns: u16::from_be_bytes([c, d]),
            }),
            _ => Self::End,
        })
    }
}

/// How many bytes from the start and from the end of a stream its log keeps.
#[derive(Clone, Copy)]
pub struct LogBound {
    pub head: usize,
    pub tail: usize,
}

impl LogBound {
    pub const NONE: Self = Self { head: usize::MAX, tail: 0 };

    pub fn of(stream: Stream, limits: &Limits) -> Self {
        let own = limits.max_log_bytes.filter(|_| stream == Stream::Stderr);
        let head = own.unwrap_or(limits.max_output_bytes) as usize;
        Self { head, tail: head.min(256 * 1024) }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Reply {
    /// A frame follows, with secrets hidden. `skipped` bytes before it are beyond the [`LogBound`].
    Printed {
        stream: Stream,
        skipped: u64,
    },
    Used(Usage),
    /// A tar archive follows, in frames of which the last is empty.
    Left {
        omitted: u64,
    },
    Refused(Refusal),
    Ended(Ending),
    /// `path` leads from the slot, and is empty for the slot itself. A folder comes before its contents.
    Entry {
        slot: usize,
        path: Vec<String>,
        kind: EntryKind,
    },
    Done,
}

/// Why the worker has no result to send.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    PlanMismatch,
    ControlMissing(Control),
    ProgramMissing,
    ProgramNotStarted,
    CommandTooLong,
    /// The cgroup counted a kill, or the watcher saw too much.
    OutOfMemory,
    StreamLimit,
    Timeout,
    /// The watcher saw the job pass this limit.
    Full(Limit),
    DiskFull,
}

/// The controls that can be checked from the inside.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    User,
    Capabilities,
    NoNewPrivileges,
    Seccomp,
    ReadOnlyMounts,
    Scratch,
    Memory,
    Cpu,
    Pids,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ending {
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// A space in memory that has no room left.
    pub full: Option<Limit>,
    pub pids_exhausted: bool,
    pub enforcer: Enforcer,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    File,
    /// A file that waits in [`KEPT`].
    Kept,
    Folder,
    /// A link that cannot be followed.
    Link,
    Special,
    /// Its name is not UTF-8.
    Misnamed,
}

pub fn write_length(writer: &mut impl Write, length: u64) -> io::Result<()> {
    writer.write_all(&length.to_be_bytes())
}

pub fn write_frame(writer: &mut impl Write, content: &[u8]) -> io::Result<()> {
    write_length(writer, content.len() as u64)?;
    writer.write_all(content)
}

pub fn write_message(writer: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    write_frame(writer, &serde_json::to_vec(message)?)
}

/// Fails with [`ErrorKind::FileTooLarge`] if the length is above `limit`.
pub fn read_length(reader: &mut impl Read, limit: u64) -> io::Result<u64> {
    let mut length = [0; 8];
    reader.read_exact(&mut length)?;
    Some(u64::from_be_bytes(length)).filter(|&length| length <= limit).ok_or(ErrorKind::FileTooLarge.into())
}

pub fn read_frame(reader: &mut impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let length = read_length(reader, limit)?;
    let mut content = Vec::new();
    if reader.take(length).read_to_end(&mut content)? as u64 != length {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(content)
}

pub fn read_message<T: DeserializeOwned>(reader: &mut impl Read, limit: u64) -> io::Result<T> {
    Ok(serde_json::from_slice(&read_frame(reader, limit)?)?)
}
