//! The file in which images travel: the tar format of `docker save`, with one layer to an image.
//!
//! An image's ID is the digest of its configuration, which holds its name and the digest of its layer.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use rex_job::{Cancel, ImageId, OciImage};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::facts::{ImageFacts, NAME_LABEL};

const MANIFEST: &str = "manifest.json";
const LARGEST_JSON: u64 = 4 << 20;
const MOST_MEMBERS: usize = 10_000;

/// A whole image, checked against its digests.
pub struct ImageArchive {
    pub name: String,
    pub facts: ImageFacts,
    pub config: Vec<u8>,
    pub layer: Section,
}

/// A stretch of an open file, read from its start by each clone.
#[derive(Clone)]
pub struct Section {
    file: Arc<File>,
    offset: u64,
    pub length: u64,
    cancel: Cancel,
}

impl Section {
    pub fn whole(file: File, cancel: &Cancel) -> io::Result<Self> {
        Ok(Self { length: file.metadata()?.len(), file: file.into(), offset: 0, cancel: cancel.clone() })
    }

    /// `length` bytes of it, from `start` on.
    pub fn part(&self, start: u64, length: u64) -> io::Result<Self> {
        if start.checked_add(length).is_none_or(|end| end > self.length) {
            return Err(io::Error::other("it is cut short"));
        }
        Ok(Self { offset: self.offset + start, length, ..self.clone() })
    }

    pub fn reader(&self) -> impl io::BufRead + use<> {
        BufReader::with_capacity(1 << 20, self.clone())
    }

    fn digest(&self) -> io::Result<ImageId> {
        let mut hasher = Sha256::new();
        io::copy(&mut self.reader(), &mut hasher)?;
        Ok(ImageId::from_digest(hasher.finalize().into()))
    }

    fn json(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.clone().take(LARGEST_JSON).read_to_end(&mut bytes).map(|_| bytes)
    }
}

impl Read for Section {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancel.is_cancelled() {
            return Err(io::Error::other("interrupted"));
        }
        let wanted = self.length.min(buffer.len() as u64) as usize;
        let count = self.file.read_at(&mut buffer[..wanted], self.offset)?;
        if count == 0 && wanted > 0 {
            return Err(io::Error::other("it is cut short"));
        }
        self.offset += count as u64;
        self.length -= count as u64;
        Ok(count)
    }
}

impl ImageArchive {
    /// Makes an image of a root file system.
    pub fn new(layer: Section, architecture: &str, labels: Value) -> io::Result<Self> {
        let config = json!({
            "architecture": architecture,
            "os": "linux",
            "config": { "Labels": labels },
            "rootfs": { "type": "layers", "diff_ids": [layer.digest()?] },
        });
        Self::unchecked(config.to_string().into(), layer)
    }

    /// Fails unless `config` has the digest that ends `config_name`, and `layer` the one that `config` gives.
    pub fn checked(config_name: &str, config: Vec<u8>, layer: Section) -> io::Result<Self> {
        let id = ImageId::from_digest(Sha256::digest(&config).into());
        if !config_name.trim_end_matches(".json").ends_with(id.hex()) {
            return Err(io::Error::other("an image's configuration does not match its digest"));
        }
        let image = Self::unchecked(config, layer)?;
        if image.facts.root.layers != [image.layer.digest()?] {
            return Err(io::Error::other(format!("the files of `{}` do not match their digest", image.name)));
        }
        Ok(image)
    }

    fn unchecked(config: Vec<u8>, layer: Section) -> io::Result<Self> {
        let facts = ImageFacts::from_config(&config, layer.length)?;
        let name = facts.label(NAME_LABEL).filter(|name| OciImage::check_name(name).is_ok());
        Ok(Self { name: name.ok_or_else(foreign)?.into(), facts, config, layer })
    }
}

fn foreign() -> io::Error {
    io::Error::other(
        "it holds an image that `rex image build` did not make; adopt that with `rex image build NAME --from FILE`",
    )
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Vec<String>,
}

pub fn write(images: &[&ImageArchive], file: &File) -> io::Result<()> {
    let mut archive = tar::Builder::new(BufWriter::with_capacity(1 << 20, file));
    let mut append = |name: &str, length, content: &mut dyn Read| {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        header.set_size(length);
        archive.append_data(&mut header, name, content)
    };
    let mut manifest = Vec::new();
    for image in images {
        let id = image.facts.id.hex();
        let (config, layer) = (format!("{id}.json"), format!("{id}.tar"));
        append(&config, image.config.len() as u64, &mut &image.config[..])?;
        append(&layer, image.layer.length, &mut image.layer.reader())?;
        let repo_tags = Some(vec![OciImage::local(&image.name).reference]);
        manifest.push(Listed { config, repo_tags, layers: vec![layer] });
    }
    // It comes last, so that a file that was cut short between two images cannot pass for a whole one.
    let manifest = serde_json::to_vec(&manifest)?;
    append(MANIFEST, manifest.len() as u64, &mut &manifest[..])?;
    archive.into_inner()?.flush()
}

/// Reads and checks every image, and copies nothing.
pub fn read(mut file: File, cancel: &Cancel) -> io::Result<Vec<ImageArchive>> {
    file.rewind()?;
    let not_archive = || io::Error::other("it is not an image archive, or is cut short or compressed");
    let members = members(Arc::new(file), cancel).map_err(|_| not_archive())?;
    let member = |name: &str| members.get(name.as_bytes()).ok_or_else(not_archive);
    let manifest: Vec<Listed> =
        serde_json::from_slice(&member(MANIFEST)?.json()?).map_err(|_| not_archive())?;
    let mut seen = std::collections::HashSet::new();
    let image = |listed: &Listed| {
        let [layer] = &listed.layers[..] else { return Err(foreign()) };
        let image =
            ImageArchive::checked(&listed.config, member(&listed.config)?.json()?, member(layer)?.clone())?;
        if !seen.insert(image.name.clone()) {
            return Err(io::Error::other(format!("it holds two images named `{}`", image.name)));
        }
        Ok(image)
    };
    manifest.iter().map(image).collect()
}

fn members(file: Arc<File>, cancel: &Cancel) -> io::Result<HashMap<Vec<u8>, Section>> {
    let mut archive = tar::Archive::new(&*file);
    // Raw entries, because a long-name record would be read into memory whatever its size.
    let entries = archive.entries_with_seek()?.raw(true).take(MOST_MEMBERS);
    let section = |entry: tar::Entry<_>| {
        let (offset, length) = (entry.raw_file_position(), entry.size());
        let section = Section { file: file.clone(), offset, length, cancel: cancel.clone() };
        (entry.path_bytes().into_owned(), section)
    };
    entries.map(|entry| entry.map(section)).collect()
}
