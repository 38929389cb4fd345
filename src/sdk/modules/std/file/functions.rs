//! The functions of `std.file`.

use std::collections::BTreeMap;

use rex_store::{EntryKind, Hash, Store};

use super::{File, search};
use crate::engine::EngineError;
use crate::modules::std::artifacts::{Image, JsonFile, Media, Pdf};
use crate::modules::std::storage::{self, with};

/// The content of a file, which must not be a folder.
async fn blob(store: &Store, file: File) -> Result<Hash, EngineError> {
    with(store, move |store| {
        file.check(&store)?;
        if file.is_folder() {
            return Err(EngineError::new(format!("{:?} is a folder, not a file", file.name))
                .hint("`children`, `find_path` and `glob` of std.file look inside a folder"));
        }
        Ok(file.content)
    })
    .await
}

async fn checked(store: &Store, file: File) -> Result<File, EngineError> {
    with(store, move |store| file.check(&store).map(|()| file)).await
}

async fn named(store: &Store, name: String, content: Hash) -> Result<File, EngineError> {
    checked(store, File::new(name, EntryKind::Blob, content)).await
}

/// Calls the file by its name, where the store knows only its hash.
fn naming(file: &File, error: EngineError) -> EngineError {
    let message = error.message().replace(&format!("object {}", file.content), &format!("{:?}", file.name));
    let help = error.help().map(|help| help.replace("`get_bytes`", "`read_bytes`"));
    help.into_iter().fold(EngineError::new(message), EngineError::hint)
}

/// Files and folders that have names. A function that makes one takes the name first.
#[crate::module(name = "std.file", state = Store, types(File))]
pub(super) mod api {
    use super::*;

    /// The same content under another name, which is one component of a path.
    #[crate::export]
    async fn rename(store: &Store, name: String, file: File) -> Result<File, EngineError> {
        checked(store, File { name, ..file }).await
    }

    /// Whether it is a folder, and not a file.
    #[crate::export]
    async fn is_folder(store: &Store, file: File) -> Result<bool, EngineError> {
        Ok(checked(store, file).await?.is_folder())
    }

    /// The bytes in a file, or in all the files beneath a folder.
    #[crate::export]
    async fn size(store: &Store, file: File) -> Result<u64, EngineError> {
        with(store, move |store| search::size(&store, &file)).await
    }

    /// A file that holds this text as UTF-8.
    #[crate::export]
    async fn write_text(store: &Store, name: String, text: String) -> Result<File, EngineError> {
        write_bytes(store, name, text.into_bytes()).await
    }

    /// A file that holds these bytes.
    #[crate::export]
    async fn write_bytes(store: &Store, name: String, bytes: Vec<u8>) -> Result<File, EngineError> {
        File::check_name(&name)?;
        with(store, move |store| File::of_entry(&store, name, &store.put_bytes(&bytes)?)).await
    }

    /// Up to 1 GiB of text: UTF-8, or UTF-16 with a byte-order mark.
    #[crate::export]
    async fn read_text(store: &Store, file: File) -> Result<String, EngineError> {
        let content = blob(store, file.clone()).await?;
        storage::api::get_string(store, content).await.map_err(|error| naming(&file, error))
    }

    /// Up to 1 GiB of bytes.
    #[crate::export]
    async fn read_bytes(store: &Store, file: File) -> Result<Vec<u8>, EngineError> {
        let content = blob(store, file.clone()).await?;
        storage::api::get_bytes(store, content).await.map_err(|error| naming(&file, error))
    }

    /// A folder of these files and folders. Two different ones cannot have the same name.
    #[crate::export]
    async fn make_folder(store: &Store, name: String, files: Vec<File>) -> Result<File, EngineError> {
        File::check_name(&name)?;
        with(store, move |store| {
            let mut places = BTreeMap::new();
            for (place, file) in files.iter().enumerate() {
                file.check(&store)?;
                let first = *places.entry(&file.name).or_insert(place);
                if files[first] != *file {
                    let message = format!(
                        "the different files at [{first}] and [{place}] are both called {:?}",
                        file.name
                    );
                    return Err(EngineError::new(message).hint("`rename` one of them"));
                }
            }
            let entries = files.iter().map(|file| (file.name.clone(), file.entry_kind(), file.content));
            File::of_entry(&store, name, &store.put_tree(entries)?)
        })
        .await
    }

    /// What a folder holds directly, with `p9` before `p10`.
    #[crate::export]
    async fn children(store: &Store, folder: File) -> Result<Vec<File>, EngineError> {
        with(store, move |store| search::children(&store, &folder)).await
    }

    /// The file or folder at a path such as `qc/summary.txt`, if there is one.
    #[crate::export]
    async fn find_path(store: &Store, path: String, folder: File) -> Result<Option<File>, EngineError> {
        with(store, move |store| search::find(&store, &path, folder)).await
    }

    /// All in a folder whose path fits a glob such as `**/*.{fq,fastq}.gz`, in the order of the paths.
    /// `matches_glob` of std.text gives the rules.
    #[crate::export]
    async fn glob(store: &Store, pattern: String, folder: File) -> Result<Vec<File>, EngineError> {
        let found = with(store, move |store| search::glob(&store, &pattern, &folder)).await?;
        Ok(found.into_iter().map(|(_, file)| file).collect())
    }

    /// As `glob`, with each match under its path in the folder, such as `2026/a.jpg`.
    /// As in a shell, `*` and `**` pass over names that begin with a dot, such as `._a.jpg`.
    #[crate::export]
    async fn glob_paths(
        store: &Store,
        pattern: String,
        folder: File,
    ) -> Result<BTreeMap<String, File>, EngineError> {
        let found = with(store, move |store| search::glob(&store, &pattern, &folder)).await?;
        Ok(found.into_iter().collect())
    }

    /// Names a stored file or folder.
    #[crate::export]
    async fn from_hash(store: &Store, name: String, hash: Hash) -> Result<File, EngineError> {
        File::check_name(&name)?;
        with(store, move |store| File::stored(&store, name, store.kind_of(&hash)?, &hash)).await
    }

    /// Its content, for a function that takes a `Hash`. Unlike `.content`, it first checks the `File`.
    #[crate::export]
    async fn to_hash(store: &Store, file: File) -> Result<Hash, EngineError> {
        let file = checked(store, file).await?;
        with(store, move |store| store.mean_apart(file.entry_kind(), &file.content)).await
    }

    /// For a tool that takes a `Pdf`. It fails for a folder, and checks nothing else.
    #[crate::export]
    async fn to_pdf(store: &Store, file: File) -> Result<Pdf, EngineError> {
        Ok(Pdf { content: blob(store, file).await? })
    }

    /// For a tool that takes an `Image`.
    #[crate::export]
    async fn to_image(store: &Store, file: File) -> Result<Image, EngineError> {
        Ok(Image { content: blob(store, file).await? })
    }

    /// For a tool that takes `Media`.
    #[crate::export]
    async fn to_media(store: &Store, file: File) -> Result<Media, EngineError> {
        Ok(Media { content: blob(store, file).await? })
    }

    /// For a tool that takes a `JsonFile`.
    #[crate::export]
    async fn to_json_file(store: &Store, file: File) -> Result<JsonFile, EngineError> {
        Ok(JsonFile { content: blob(store, file).await? })
    }

    /// Names a `Pdf`.
    #[crate::export]
    async fn from_pdf(store: &Store, name: String, pdf: Pdf) -> Result<File, EngineError> {
        named(store, name, pdf.content).await
    }

    /// Names an `Image`.
    #[crate::export]
    async fn from_image(store: &Store, name: String, image: Image) -> Result<File, EngineError> {
        named(store, name, image.content).await
    }

    /// Names `Media`.
    #[crate::export]
    async fn from_media(store: &Store, name: String, media: Media) -> Result<File, EngineError> {
        named(store, name, media.content).await
    }

    /// Names a `JsonFile`.
    #[crate::export]
    async fn from_json_file(store: &Store, name: String, json: JsonFile) -> Result<File, EngineError> {
        named(store, name, json.content).await
    }
}
