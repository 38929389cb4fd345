//! What a job gives back.

use std::collections::BTreeMap;

use rex_store::{EntryKind, Hash, Store};
use serde::{Deserialize, Serialize};

use crate::secrets::{HIDDEN, join};
use crate::{Mask, Piece, Stream};

/// A program that ran to its end, well or badly.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobOutput {
    /// `None` if a signal ended the program.
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// What each output holds, by its place among the job's outputs. Each has an entry.
    pub outputs: BTreeMap<usize, Vec<Hash>>,
    /// The outputs whose one hash names a tree.
    pub trees: Vec<usize>,
}

impl JobOutput {
    pub fn exited_with(&self, codes: &[i32]) -> bool {
        self.exit_code.is_some_and(|code| codes.contains(&code))
    }

    /// Tells the store what each output is, before a workflow gets them as bare hashes. See [`Store::mean`].
    pub fn mean(&mut self, store: &Store) -> rex_store::Result<()> {
        let trees = &self.trees;
        store.mean_all(
            self.outputs
                .iter_mut()
                .flat_map(|(slot, hashes)| hashes.iter_mut().map(move |hash| (kind_in(trees, slot), hash))),
        )
    }

    /// Every stored object that the outputs name.
    pub fn objects(&self) -> impl Iterator<Item = (EntryKind, Hash)> {
        self.outputs.iter().flat_map(|(slot, hashes)| {
            let kind = kind_in(&self.trees, slot);
            hashes.iter().map(move |&hash| (kind, hash))
        })
    }
}

fn kind_in(trees: &[usize], slot: &usize) -> EntryKind {
    if trees.contains(slot) { EntryKind::Tree } else { EntryKind::Blob }
}

/// A [`JobOutput`] as a file may hold it: exact, and yet without its secrets.
#[derive(Serialize, Deserialize)]
pub struct MaskedOutput {
    /// With empty streams.
    execution: JobOutput,
    stdout: Vec<Piece>,
    stderr: Vec<Piece>,
}

impl MaskedOutput {
    pub fn new(output: &JobOutput, mask: &Mask) -> Self {
        let (outputs, trees) = (output.outputs.clone(), output.trees.clone());
        let execution = JobOutput { stdout: vec![], stderr: vec![], outputs, trees, ..*output };
        Self { execution, stdout: mask.split(&output.stdout), stderr: mask.split(&output.stderr) }
    }

    /// One stream, for people.
    pub fn hidden(self, stream: Stream) -> Vec<u8> {
        join(if stream == Stream::Stdout { self.stdout } else { self.stderr }, |_| HIDDEN)
    }

    pub fn restore(self, mask: &Mask) -> JobOutput {
        JobOutput { stdout: mask.restore(self.stdout), stderr: mask.restore(self.stderr), ..self.execution }
    }
}
