//! The images of runc and native, unpacked in `$XDG_DATA_HOME/rex/images`.
//!
//! `HEX/` holds an image's `config.json` and its `rootfs/`. Its layer is kept in parts: the content of its files in
//! `files/`, their places in `layer.json`, all else in `layer.rest`, and its length in `layer.size`. It may instead be
//! there whole, as `layer.tar`.
//! `rex-tool-NAME:local` is a link to one of those.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Permissions, PermissionsExt};
use rex_job::{Cancel, Context, ImageId, OciImage, ResolvedImage, Result, Status, layout};

use super::shared_files::{FILES, SharedFiles};
use super::unpack::unpack_sharing;
use super::{BuildFolder, ImageStore};
use crate::archive::{ImageArchive, Section};
use crate::facts::{ImageFacts, NAME_LABEL};
use crate::split;

/// Holds an image that is on its way in or out. Whatever a killed process left there is discarded.
const PARTIAL: &str = ".partial";
/// The lock of the whole folder. No image has this name, since theirs are in lower case.
const STORE_LOCK: &str = "Shelf";

/// Has an empty file for each image that this user has loaded into Docker.
const IN_DOCKER: &str = "in-docker";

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
    pub fn temporary_file(&self) -> Result<File> {
        tempfile::tempfile_in(self.created()?).cannot(format!("write in {}", self.0.display()))
    }

    pub fn build_folder(&self) -> Result<BuildFolder> {
        let _lock = self.lock(STORE_LOCK)?;
        BuildFolder::new(&self.0).cannot(format!("write in {}", self.0.display()))
    }

    pub(crate) fn note_in_docker(&self, id: &ImageId) -> Result<()> {
        let notes = self.created()?.join(IN_DOCKER);
        let noted = fs::create_dir_all(&notes).and_then(|()| fs::write(notes.join(id.hex()), ""));
        noted.cannot(format!("write in {}", self.0.display()))
    }

    pub(crate) fn is_noted_in_docker(&self, id: &ImageId) -> bool {
        self.0.join(IN_DOCKER).join(id.hex()).exists()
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
            let size = match fs::read_to_string(folder.join("layer.size")) {
                Ok(size) => size.parse().map_err(io::Error::other)?,
                Err(_) => folder.join("layer.tar").metadata()?.len(),
            };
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
                let mut shared = SharedFiles::new(partial)?;
                unpack_sharing(&archive.layer, &partial.join("rootfs"), Some(&mut shared))?;
                split::write_rest(
                    &archive.layer,
                    &shared.pieces,
                    &File::create(partial.join("layer.rest"))?,
                )?;
                fs::write(partial.join("layer.json"), serde_json::to_vec(&shared.pieces)?)?;
                fs::write(partial.join("layer.size"), archive.layer.length.to_string())?;
                add_names(partial)?;
                rustix::fs::syncfs(File::open(partial)?)?;
                fs::rename(partial, self.0.join(id))?;
            }
            std::os::unix::fs::symlink(id, partial)?;
            fs::rename(partial, self.0.join(OciImage::local(&archive.name).reference))?;
            File::open(&self.0)?.sync_all()
        })
    }

    fn save(&self, image: &ImageFacts, spare: File, cancel: &Cancel) -> Result<ImageArchive> {
        let folder = self.folder(image.id.as_str());
        let read = || {
            let layer = File::open(folder.join("layer.tar")).or_else(|_| {
                let rest = Section::whole(File::open(folder.join("layer.rest"))?, cancel)?;
                let pieces: Vec<_> = serde_json::from_slice(&fs::read(folder.join("layer.json"))?)?;
                split::join(&rest, &pieces, |name| File::open(folder.join(FILES).join(name)), &spare)
                    .map(|()| spare)
            });
            let layer = Section::whole(layer?, cancel)?;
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
        // Whatever the image has by that name may be a link to a file that other images share.
        let _ = root.remove_file(&partial);
        root.write(&partial, text)?;
        root.set_permissions(&partial, Permissions::from_mode(0o644))?;
        root.rename(&partial, &root, &path)?;
    }
    fs::write(image.join(HAS_NAMES), "")
}
