//! The images of runc and native, unpacked in `$XDG_DATA_HOME/rex/images`.
//!
//! `HEX/` holds an image's `config.json`, its `layer.tar` and, unpacked from that, its `rootfs/`.
//! `rex-tool-NAME:local` is a link to one of those.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use cap_std::fs::{Dir, Permissions, PermissionsExt};
use rex_job::{Cancel, Context, ImageId, OciImage, ResolvedImage, Result, Status, layout};
use tar::EntryType;

use super::ImageStore;
use crate::archive::{ImageArchive, Section};
use crate::facts::{ImageFacts, NAME_LABEL};

/// Holds an image that is on its way in or out. Whatever a killed process left there is discarded.
const PARTIAL: &str = ".partial";
/// The lock of the whole folder. No image has this name, since theirs are in lower case.
const STORE_LOCK: &str = "Shelf";

/// Lies beside a `rootfs/` that has been given [`layout::NAME_FILES`].
const HAS_NAMES: &str = "has-names";

#[derive(Clone, Debug)]
pub struct UnpackedImages(PathBuf);

impl UnpackedImages {
    pub fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// For a user with no home folder. Whatever needs the folder says so, and Docker can still run jobs.
    pub fn nowhere() -> Self {
        Self(PathBuf::new())
    }

    fn check_is_somewhere(&self) -> Result<()> {
        if self.0.as_os_str().is_empty() {
            return Err(
                Status::InvalidInput.because("there is no home folder to keep images in; set XDG_DATA_HOME")
            );
        }
        Ok(())
    }

    /// A file with no name, so that nothing is left however we end. It is on disk, where `/tmp` may not be.
    pub(crate) fn temporary_file(&self) -> Result<File> {
        tempfile::tempfile_in(self.created()?).cannot(format!("write in {}", self.0.display()))
    }

    fn created(&self) -> Result<PathBuf> {
        self.check_is_somewhere()?;
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        created.map(|()| self.0.clone()).cannot(format!("create {}", self.0.display()))
    }

    /// Waits for a lock that ends when the file is dropped.
    pub(crate) fn lock(&self, name: &str) -> Result<File> {
        let file = File::create(self.created()?.join(format!(".{name}.lock")));
        file.and_then(|file| file.lock().map(|()| file)).cannot(format!("lock {}", self.0.display()))
    }

    pub fn root_of(&self, id: &ImageId) -> PathBuf {
        self.folder(id.as_str()).join("rootfs")
    }

    fn folder(&self, reference: &str) -> PathBuf {
        self.0.join(reference.trim_start_matches("sha256:"))
    }

    /// The link that names an image, if it still points there.
    fn link_of(&self, image: &ImageFacts) -> Option<String> {
        let reference = OciImage::local(image.label(NAME_LABEL)?).reference;
        (self.0.join(&reference).read_link().ok()? == Path::new(image.id.hex())).then_some(reference)
    }

    /// Runs `work` with an unused path, which is gone again afterwards.
    fn change(&self, action: &str, work: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let _lock = self.lock(STORE_LOCK)?;
        let partial = self.0.join(PARTIAL);
        let _ = fs::remove_dir_all(&partial);
        let result = work(&partial);
        let _ = fs::remove_dir_all(&partial);
        result.cannot(format!("{action} in {}", self.0.display()))
    }
}

impl ImageStore for UnpackedImages {
    fn is_unpacked(&self) -> bool {
        true
    }

    fn inspect(&self, reference: &str) -> Result<Option<ImageFacts>> {
        self.check_is_somewhere()?;
        let folder = self.folder(reference);
        let read = || {
            let size = folder.join("layer.tar").metadata()?.len();
            io::Result::Ok(ImageFacts::from_config(&fs::read(folder.join("config.json"))?, size)?)
        };
        match read() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            facts => facts.map(Some).cannot(format!("read the image {}", folder.display())),
        }
    }

    fn resolve(&self, image: &OciImage) -> Result<ResolvedImage> {
        image.check_reference()?;
        let resolved = self.inspect(&image.reference)?.ok_or_else(|| self.missing(image))?.accept(image)?;
        let folder = self.folder(resolved.id.as_str());
        // Jobs can do without the names, so a folder of images that is read-only still serves.
        if !folder.join(HAS_NAMES).exists() {
            let _ = self.lock(STORE_LOCK).map(|_lock| add_names(&folder));
        }
        Ok(resolved)
    }

    fn list(&self) -> Result<Vec<ImageFacts>> {
        let mut images = Vec::new();
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            if let Ok(id) = format!("sha256:{}", entry.file_name().display()).parse::<ImageId>()
                && let Some(image) = self.inspect(id.as_str())?
            {
                images.push(ImageFacts { repo_tags: self.link_of(&image).map(|link| vec![link]), ..image });
            }
        }
        Ok(images)
    }

    fn load(&self, archive: &ImageArchive, _: File, _: &Cancel) -> Result<()> {
        let id = archive.facts.id.hex();
        self.change("unpack the image", |partial| {
            if !self.0.join(id).try_exists()? {
                fs::create_dir(partial)?;
                fs::write(partial.join("config.json"), &archive.config)?;
                io::copy(&mut archive.layer.reader(), &mut File::create(partial.join("layer.tar"))?)?;
                unpack(&archive.layer, &partial.join("rootfs"))?;
                add_names(partial)?;
                rustix::fs::syncfs(File::open(partial)?)?;
                fs::rename(partial, self.0.join(id))?;
            }
            std::os::unix::fs::symlink(id, partial)?;
            fs::rename(partial, self.0.join(OciImage::local(&archive.name).reference))?;
            File::open(&self.0)?.sync_all()
        })
    }

    fn save(&self, image: &ImageFacts, _: File, cancel: &Cancel) -> Result<ImageArchive> {
        let folder = self.folder(image.id.as_str());
        let read = || {
            let layer = Section::whole(File::open(folder.join("layer.tar"))?, cancel)?;
            ImageArchive::checked(image.id.hex(), fs::read(folder.join("config.json"))?, layer)
        };
        read().cannot(format!("use the image {}", folder.display()))
    }

    fn remove(&self, reference: &str, _: &Cancel) -> Result<()> {
        let Some(image) = self.inspect(reference)? else { return Ok(()) };
        self.change("remove the image", |partial| {
            self.link_of(&image).into_iter().try_for_each(|link| fs::remove_file(self.0.join(link)))?;
            fs::rename(self.folder(image.id.as_str()), partial)
        })
    }
}

/// Writes the name files into an image's `rootfs/`, which costs its jobs less than a mount for each.
fn add_names(image: &Path) -> io::Result<()> {
    let root = Dir::open_ambient_dir(image.join("rootfs"), cap_std::ambient_authority())?;
    if root.create_dir("etc").is_ok() {
        root.set_permissions("etc", Permissions::from_mode(0o755))?;
    }
    for (path, text) in layout::NAME_FILES {
        // A rename replaces a link, and shows running jobs either file whole.
        let (path, partial) = (format!(".{path}"), format!(".{path}.partial"));
        root.write(&partial, text)?;
        root.set_permissions(&partial, Permissions::from_mode(0o644))?;
        root.rename(&partial, &root, &path)?;
    }
    fs::write(image.join(HAS_NAMES), "")
}

/// Unpacks beneath `path` and nowhere else, without devices or set-ID bits.
fn unpack(layer: &Section, path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    let root = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
    let mut archive = tar::Archive::new(layer.reader());
    archive.set_preserve_ownerships(rustix::process::geteuid().is_root());
    let mut folders = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        let (kind, name) = (entry.header().entry_type(), entry.path()?.into_owned());
        match kind {
            EntryType::Char | EntryType::Block | EntryType::Fifo => {}
            EntryType::Regular | EntryType::Directory | EntryType::Link | EntryType::Symlink
                if entry.unpack_in(path)? => {}
            _ => {
                return Err(io::Error::other(format!(
                    "{name:?} is not a plain file, folder or link inside the image"
                )));
            }
        }
        if kind == EntryType::Directory {
            // Its owner must be able to fill it now and remove it later.
            root.set_permissions(&name, Permissions::from_mode(entry.header().mode()? & 0o777 | 0o700))?;
            let seconds = entry.header().mtime()?.min(u32::MAX.into());
            folders.push((name, UNIX_EPOCH + Duration::from_secs(seconds)));
        }
    }
    // Many containers share this folder, so none of them may have to create a mount point.
    let mount_points =
        [("/", 0o755), ("/dev", 0o755), ("/proc", 0o755), ("/sys", 0o755), (layout::BUNDLE, 0o755)];
    for (mount_point, mode) in mount_points.into_iter().chain([(layout::SCRATCH, 0o1777)]) {
        root.create_dir_all(format!(".{mount_point}"))?;
        root.set_permissions(format!(".{mount_point}"), Permissions::from_mode(mode))?;
    }
    // A font cache is valid only while the times of the font folders are unchanged.
    folders.into_iter().try_for_each(|(name, time)| root.open(name)?.into_std().set_modified(time))
}
