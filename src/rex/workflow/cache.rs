//! A job's result as the store remembers it: exact, and yet without its secrets.

use rex_oci::ToolExecution;
use rex_store::{Entry, Hash, Lookup, Result, Store};
use serde::{Deserialize, Serialize};

/// The secrets and environment values of one job. They are part of its key, so a job that is
/// answered from the cache has the same ones, and can put them back where a program printed them.
pub(super) struct Secrets<'a>(Vec<&'a str>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Piece {
    Text(String),
    /// Not UTF-8.
    Bytes(Vec<u8>),
    /// Its place among the job's secrets.
    Secret(usize),
}

#[derive(Serialize, Deserialize)]
struct Remembered {
    /// With empty streams.
    execution: ToolExecution,
    stdout: Vec<Piece>,
    stderr: Vec<Piece>,
}

impl<'a> Secrets<'a> {
    pub fn new(texts: impl Iterator<Item = &'a str>) -> Self {
        let mut texts: Vec<_> = texts.filter(|text| !text.is_empty()).collect();
        // One may hold another.
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        Self(texts)
    }

    /// For people: `<secret>` in the place of each.
    pub fn hide(&self, bytes: &[u8]) -> String {
        String::from_utf8_lossy(&self.join(self.split(bytes), |_| "<secret>")).into()
    }

    pub fn appear_in(&self, bytes: &[u8]) -> bool {
        self.split(bytes).iter().any(|piece| matches!(piece, Piece::Secret(_)))
    }

    fn split(&self, bytes: &[u8]) -> Vec<Piece> {
        // Binary data would make a piece of every other byte.
        if self.0.is_empty() {
            return vec![
                String::from_utf8(bytes.into()).map_or_else(|it| Piece::Bytes(it.into_bytes()), Piece::Text),
            ];
        }
        let mut pieces = Vec::new();
        for chunk in bytes.utf8_chunks() {
            self.split_text(chunk.valid(), 0, &mut pieces);
            pieces.extend((!chunk.invalid().is_empty()).then(|| Piece::Bytes(chunk.invalid().into())));
        }
        pieces
    }

    fn split_text(&self, text: &str, from: usize, pieces: &mut Vec<Piece>) {
        let Some(secret) = (from..self.0.len()).find(|&secret| text.contains(self.0[secret])) else {
            return pieces.push(Piece::Text(text.into()));
        };
        for (index, between) in text.split(self.0[secret]).enumerate() {
            pieces.extend((index > 0).then_some(Piece::Secret(secret)));
            self.split_text(between, secret + 1, pieces);
        }
    }

    fn join(&self, pieces: Vec<Piece>, fill: impl Fn(&'a str) -> &'a str) -> Vec<u8> {
        let bytes = |piece| match piece {
            Piece::Text(text) => text.into_bytes(),
            Piece::Bytes(bytes) => bytes,
            Piece::Secret(index) => fill(self.0.get(index).unwrap_or(&"")).into(),
        };
        pieces.into_iter().map(bytes).collect::<Vec<_>>().concat()
    }
}

pub(super) fn remember(
    store: &Store,
    key: &Hash,
    execution: &ToolExecution,
    secrets: &Secrets,
) -> Result<()> {
    let outputs =
        execution.objects().map(|(kind, hash)| store.entry(kind, &hash)).collect::<Result<Vec<Entry>>>()?;
    let ToolExecution { stdout, stderr, .. } = execution;
    let execution = ToolExecution { stdout: vec![], stderr: vec![], ..execution.clone() };
    store.job_cache().put(
        key,
        outputs,
        &Remembered { execution, stdout: secrets.split(stdout), stderr: secrets.split(stderr) },
    )
}

pub(super) fn recall(store: &Store, key: &Hash, secrets: &Secrets) -> Result<Lookup<ToolExecution>> {
    Ok(match store.job_cache().get(key)? {
        Lookup::Hit(Remembered { execution, stdout, stderr }) => {
            let [stdout, stderr] = [stdout, stderr].map(|pieces| secrets.join(pieces, |secret| secret));
            Lookup::Hit(ToolExecution { stdout, stderr, ..execution })
        }
        Lookup::OutputLost => Lookup::OutputLost,
        Lookup::Miss => Lookup::Miss,
    })
}
