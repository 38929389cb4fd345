//! The files of an image, as an index in memory over the layers that hold their content.
//!
//! No path or link of a layer is ever given to the kernel: each is resolved in the index, where nothing lies
//! outside the image. What is written out is one plain tar, the same for the same files.

mod read;
mod write;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rex_image::Section;
use rex_job::layout;

/// The time of every file that a build makes. Recipes give it to the font folders too.
pub const BUILD_TIME: u64 = 1_000_000_000;
const MOST_LINKS: usize = 40;
const MOST_FILES: usize = 2_000_000;
const LONGEST_PATH: usize = 3_000;

/// What installers leave that differs from one build to the next, and that no job needs.
const TRACES: [&str; 12] = [
    ".dockerenv",
    "etc/hostname",
    "etc/machine-id",
    "etc/mtab",
    "etc/resolv.conf",
    "etc/shadow",
    "etc/shadow-",
    "root/.cache",
    "var/cache/ldconfig/aux-cache",
    "var/lib/apt/extended_states",
    "var/lib/dbus/machine-id",
    "var/log/apt",
];

#[derive(Default)]
pub struct Tree {
    /// By path from the root, with no link in it. In this order, a folder's contents follow it.
    nodes: BTreeMap<PathBuf, Node>,
    /// How many layers have been begun.
    layers: usize,
}

#[derive(Clone)]
struct Node {
    kind: Kind,
    mode: u32,
    time: u64,
    /// The last layer that made this, or something beneath it.
    layer: usize,
}

#[derive(Clone)]
enum Kind {
    Folder,
    /// Hard links share one content.
    File(Arc<Content>),
    Link(PathBuf),
}

enum Content {
    InLayer(Section),
    OnDisk(PathBuf, u64),
    InMemory(Vec<u8>),
}

impl Content {
    fn open(&self) -> io::Result<(u64, Box<dyn Read + '_>)> {
        Ok(match self {
            Self::InLayer(section) => (section.length, Box::new(section.clone())),
            Self::OnDisk(path, length) => (*length, Box::new(std::fs::File::open(path)?.take(*length))),
            Self::InMemory(bytes) => (bytes.len() as u64, Box::new(&bytes[..])),
        })
    }
}

impl Tree {
    /// Where `path` leads in the image, as after a `chroot` to it. What is missing is taken for a folder.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        if self.nodes.get(path).is_some_and(|node| !matches!(node.kind, Kind::Link(_))) {
            return Ok(path.components().collect());
        }
        let mut left: Vec<_> = path.components().rev().collect();
        let (mut resolved, mut links) = (PathBuf::new(), 0);
        while let Some(component) = left.pop() {
            match component {
                Component::RootDir => resolved.clear(),
                Component::ParentDir => _ = resolved.pop(),
                Component::Normal(name) => resolved.push(name),
                Component::CurDir | Component::Prefix(_) => {}
            }
            if let Some(Node { kind: Kind::Link(target), .. }) = self.nodes.get(&resolved) {
                resolved.pop();
                left.extend(target.components().rev());
                links += 1;
            }
            if links > MOST_LINKS || resolved.as_os_str().len() > LONGEST_PATH {
                return Err(io::Error::other(format!("{path:?} is too long, or in a loop of links")));
            }
        }
        Ok(resolved)
    }

    /// The same, but a link at the end is not followed.
    fn place(&self, path: &Path) -> io::Result<PathBuf> {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => Ok(self.resolve(parent)?.join(name)),
            _ => self.resolve(path),
        }
    }

    /// Adds a node, and the folders above it. Unless both are folders, it replaces all that was there.
    fn insert(&mut self, path: &Path, kind: Kind, mode: u32, time: u64) -> io::Result<()> {
        let (place, layer) = (self.place(path)?, self.layers);
        if place.as_os_str().is_empty() {
            return Ok(());
        }
        if self.nodes.len() >= MOST_FILES {
            return Err(io::Error::other(format!("it has more than {MOST_FILES} files")));
        }
        for above in place.ancestors().skip(1).filter(|above| !above.as_os_str().is_empty()) {
            let implied = Node { kind: Kind::Folder, mode: 0o755, time: BUILD_TIME, layer: usize::MAX };
            let folder = self.nodes.entry(above.into()).or_insert(implied);
            if !matches!(folder.kind, Kind::Folder) {
                return Err(io::Error::other(format!("{path:?} lies beneath a file")));
            }
            if std::mem::replace(&mut folder.layer, layer) == layer {
                break;
            }
        }
        let is_folder = matches!(kind, Kind::Folder);
        if self.nodes.insert(place.clone(), Node { kind, mode, time, layer }).is_some() && !is_folder {
            self.remove_beneath(&place, |_| true);
        }
        Ok(())
    }

    fn beneath<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Node)> {
        let after =
            self.nodes.range::<Path, _>((std::ops::Bound::Excluded(folder), std::ops::Bound::Unbounded));
        after.take_while(move |(path, _)| path.starts_with(folder))
    }

    fn remove_beneath(&mut self, folder: &Path, is_doomed: impl Fn(&Node) -> bool) {
        let doomed = self.beneath(folder).filter(|(_, node)| is_doomed(node));
        for path in doomed.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            self.nodes.remove(&path);
        }
    }

    pub fn remove(&mut self, path: impl AsRef<Path>) -> io::Result<()> {
        let place = self.place(path.as_ref())?;
        self.remove_beneath(&place, |_| true);
        self.nodes.remove(&place);
        Ok(())
    }

    pub fn put(&mut self, path: &str, bytes: impl Into<Vec<u8>>) -> io::Result<()> {
        self.insert(Path::new(path), Kind::File(Content::InMemory(bytes.into()).into()), 0o644, BUILD_TIME)
    }

    fn content(&self, path: &Path) -> Option<&Content> {
        match &self.nodes.get(&self.resolve(path).ok()?)?.kind {
            Kind::File(content) => Some(content),
            _ => None,
        }
    }

    pub fn has_file(&self, path: impl AsRef<Path>) -> bool {
        self.content(path.as_ref()).is_some()
    }

    /// The paths of what a folder holds, at any depth.
    pub fn contents(&self, folder: &str) -> Vec<PathBuf> {
        let folder = self.resolve(Path::new(folder));
        folder.iter().flat_map(|folder| self.beneath(folder)).map(|(path, _)| path.clone()).collect()
    }

    /// A file that came in a layer.
    pub fn section(&self, path: &Path) -> Option<Section> {
        match self.content(path)? {
            Content::InLayer(section) => Some(section.clone()),
            _ => None,
        }
    }

    /// The text of a file, or nothing if there is none.
    pub fn text(&self, path: impl AsRef<Path>) -> io::Result<String> {
        let mut bytes = Vec::new();
        if let Some(content) = self.content(path.as_ref()) {
            content.open()?.1.take(256 << 20).read_to_end(&mut bytes)?;
        }
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// Containers cover these with mounts of their own. Scratch takes the mode of the folder that it covers.
    pub fn empty_mount_points(&mut self) -> io::Result<()> {
        for folder in ["/dev", "/proc", "/sys", layout::BUNDLE, layout::SCRATCH] {
            self.remove(folder)?;
            let mode = if folder == layout::SCRATCH { 0o1777 } else { 0o755 };
            self.insert(Path::new(folder), Kind::Folder, mode, BUILD_TIME)?;
        }
        Ok(())
    }

    /// Removes what tells of when and where a build ran, so that the same packages give the same image.
    pub fn forget_build(&mut self, start: i64) -> io::Result<()> {
        TRACES.into_iter().try_for_each(|path| self.remove(path))?;
        self.remove_beneath(Path::new("var/log"), |node| !matches!(node.kind, Kind::Folder));
        self.put("etc/hosts", "127.0.0.1 localhost rex\n")?;
        for node in self.nodes.values_mut().filter(|node| node.time >= start.unsigned_abs()) {
            node.time = BUILD_TIME;
        }
        Ok(())
    }
}
