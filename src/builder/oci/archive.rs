//! An OCI layout or a `docker save` file: a folder, or a tar that may be compressed.

use std::fs::File;
use std::io;
use std::path::Path;

use cap_std::fs::Dir;
use rex_image::Section;
use rex_job::{Cancel, ImageId};
use serde::Deserialize;

use super::layer::{Spool, is_compressed};
use super::{Blobs, Descriptor, Manifest, assemble, digest_of, image_of, parse, read_json};
use crate::Draft;
use crate::background::Meter;
use crate::tree::Tree;

const NAME_ANNOTATIONS: [&str; 2] = ["org.opencontainers.image.ref.name", "io.containerd.image.name"];

pub enum Archive {
    Folder(Dir, Cancel),
    Tar(Tree),
}

/// One image of `docker save`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Saved {
    config: String,
    repo_tags: Option<Vec<String>>,
    layers: Option<Vec<String>>,
}

impl Archive {
    pub fn open(path: &Path, spool: &Spool, meter: &Meter) -> io::Result<Self> {
        let found = path.metadata()?;
        if found.is_dir() {
            return Ok(Self::Folder(
                Dir::open_ambient_dir(path, cap_std::ambient_authority())?,
                spool.cancel.clone(),
            ));
        }
        if !found.is_file() {
            return Err(io::Error::other("it is neither a regular file nor a folder"));
        }
        let file = Section::whole(File::open(path)?, &spool.cancel)?;
        match is_compressed(&file)? {
            true => Self::of_tar(&spool.decompress(file, meter)?),
            false => Self::of_tar(&file),
        }
    }

    pub fn of_tar(tar: &Section) -> io::Result<Self> {
        let mut tree = Tree::default();
        // The reader's own words would quote the bytes of a file that is no tar.
        tree.add_layer(tar).map_err(|_| io::Error::other("it is not a tar, or is cut short"))?;
        Ok(Self::Tar(tree))
    }

    pub fn member(&self, name: &str) -> io::Result<Section> {
        let member = match self {
            Self::Tar(tree) => tree.section(Path::new(name)),
            Self::Folder(folder, cancel) if folder.is_file(name) => {
                Some(Section::whole(folder.open(name)?.into_std(), cancel)?)
            }
            Self::Folder(..) => None,
        };
        member.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, format!("it lacks {name:?}")))
    }

    fn blob(&self, digest: &ImageId) -> io::Result<Section> {
        self.member(&format!("blobs/sha256/{}", digest.hex()))
    }

    /// The image called `name`, or the only one.
    pub fn image(&self, name: Option<&str>, spool: &Spool, meter: &Meter) -> io::Result<Draft> {
        // Docker 25 writes both. Its own list has only what was saved, where the index may name other platforms.
        if let Ok(saved) = self.member("manifest.json") {
            let saved: Vec<Saved> = parse("manifest.json", &read_json(saved)?)?;
            let saved = choose(saved, name, |image| image.repo_tags.clone().unwrap_or_default())?;
            return self.saved_image(&saved[0], spool, meter);
        }
        let index = self.member("index.json").map_err(|_| {
            io::Error::other(
                "it has neither the index.json of an OCI layout nor the manifest.json of `docker save`",
            )
        })?;
        let mut index: Manifest = parse("index.json", &read_json(index)?)?;
        let names = |image: &Descriptor| {
            let named = |key| image.annotations.as_ref()?.get(key).cloned();
            NAME_ANNOTATIONS.into_iter().filter_map(named).collect()
        };
        index.manifests = Some(choose(index.manifests.unwrap_or_default(), name, names)?);
        image_of(self, index, spool, meter)
    }

    fn saved_image(&self, saved: &Saved, spool: &Spool, meter: &Meter) -> io::Result<Draft> {
        let config = read_json(self.member(&saved.config)?)?;
        if !saved.config.trim_end_matches(".json").ends_with(digest_of(&config).hex()) {
            return Err(io::Error::other("its configuration does not match its digest"));
        }
        let layers = saved.layers.as_deref().unwrap_or_default();
        layers.iter().filter_map(|name| self.member(name).ok()).for_each(|layer| meter.expect(layer.length));
        assemble(&config, layers.len(), &|index, diff_id| {
            spool.local_layer(self.member(&layers[index])?, None, diff_id, meter)
        })
    }
}

/// The entries of one image: at least one, and more if it has several platforms.
fn choose<T>(
    mut entries: Vec<T>,
    wanted: Option<&str>,
    names_of: impl Fn(&T) -> Vec<String>,
) -> io::Result<Vec<T>> {
    let mut all: Vec<_> = entries.iter().map(&names_of).collect();
    all.dedup();
    let names = all.concat();
    if let Some(wanted) = wanted {
        entries.retain(|entry| names_of(entry).iter().any(|name| name == wanted));
        if entries.is_empty() {
            return Err(io::Error::other(format!("it has no image {wanted:?}, only {names:?}")));
        }
    } else if all.len() > 1 {
        return Err(io::Error::other(format!(
            "it holds several images; add `#` and one of {names:?} to its path"
        )));
    } else if entries.is_empty() {
        return Err(io::Error::other("it holds no image"));
    }
    Ok(entries)
}

impl Blobs for Archive {
    fn manifest(&self, digest: &ImageId) -> io::Result<Vec<u8>> {
        read_json(self.blob(digest)?)
    }

    fn config(&self, digest: &ImageId) -> io::Result<Vec<u8>> {
        read_json(self.blob(digest)?)
    }

    fn layer(
        &self,
        blob: &Descriptor,
        diff_id: &ImageId,
        spool: &Spool,
        meter: &Meter,
    ) -> io::Result<Section> {
        spool.local_layer(self.blob(&blob.digest)?, Some(&blob.digest), diff_id, meter)
    }
}
