//! Writes images as OCI layouts.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::EntryType::{Directory, Regular, Symlink};

use crate::containers::images::tar;

pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

pub fn digest_of(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

pub fn architecture() -> &'static str {
    rex_job::OciPlatform::native_linux().architecture()
}

/// A layer with a shell and the usual commands, in `/opt/bin`, which no default `PATH` has.
pub fn busybox() -> Vec<u8> {
    let program = fs::read("/bin/busybox").unwrap();
    let mut members = vec![(Directory, "opt/bin", &b""[..]), (Regular, "opt/bin/busybox", &program)];
    members.extend(["opt/bin/sh", "opt/bin/cat", "opt/bin/env"].map(|name| (Symlink, name, &b"busybox"[..])));
    // It is what a job would start if it lost the image's `PATH`.
    members.push((Regular, "usr/bin/sh", b"#!/opt/bin/sh\necho the wrong shell\n"));
    tar(&members)
}

pub fn file_layer(path: &str, text: &str) -> Vec<u8> {
    tar(&[(Regular, path, text.as_bytes())])
}

pub struct Layout(PathBuf);

impl Layout {
    pub fn new(folder: &Path) -> Self {
        fs::create_dir_all(folder.join("blobs/sha256")).unwrap();
        fs::write(folder.join("oci-layout"), r#"{"imageLayoutVersion": "1.0.0"}"#).unwrap();
        Self(folder.into())
    }

    /// A layout whose one image is `v1`.
    pub fn of_image(folder: &Path, layers: &[Vec<u8>], variables: &[&str]) -> Self {
        let layout = Self::new(folder);
        layout.name(&[("v1", layout.image(architecture(), layers, variables))]);
        layout
    }

    /// The same for an image that can run jobs, with `text` in `/text`.
    pub fn of_shell(folder: &Path, text: &str, variables: &[&str]) -> Self {
        Self::of_image(
            folder,
            &[busybox(), file_layer("text", text)],
            &[&["PATH=/opt/bin"], variables].concat(),
        )
    }

    pub fn blob_path(&self, digest: &str) -> PathBuf {
        self.0.join("blobs").join(digest.replace(':', "/"))
    }

    pub fn blob(&self, media_type: &str, bytes: impl AsRef<[u8]>) -> Value {
        let digest = digest_of(&bytes);
        fs::write(self.blob_path(&digest), &bytes).unwrap();
        json!({ "mediaType": media_type, "digest": digest, "size": bytes.as_ref().len() })
    }

    pub fn image(&self, architecture: &str, layers: &[Vec<u8>], variables: &[&str]) -> Value {
        self.image_of_blobs(architecture, layers, layers, variables)
    }

    /// `blobs` are the `layers` as they are to be stored.
    pub fn image_of_blobs(
        &self,
        architecture: &str,
        layers: &[Vec<u8>],
        blobs: &[Vec<u8>],
        variables: &[&str],
    ) -> Value {
        let config = json!({
            "architecture": architecture, "os": "linux",
            "config": { "Env": variables, "Volumes": { "/data": {} }, "Entrypoint": ["/never"] },
            "rootfs": { "type": "layers", "diff_ids": Vec::from_iter(layers.iter().map(digest_of)) },
        });
        let blobs = blobs.iter().map(|blob| self.blob("application/vnd.oci.image.layer.v1.tar", blob));
        let manifest = json!({
            "schemaVersion": 2, "mediaType": MANIFEST, "layers": Vec::from_iter(blobs),
            "config": self.blob("application/vnd.oci.image.config.v1+json", config.to_string()),
        });
        let mut descriptor = self.blob(MANIFEST, manifest.to_string());
        descriptor["platform"] = json!({ "os": "linux", "architecture": architecture });
        descriptor
    }

    /// One image for several platforms.
    pub fn index(&self, images: &[Value]) -> Value {
        self.blob(INDEX, json!({ "schemaVersion": 2, "mediaType": INDEX, "manifests": images }).to_string())
    }

    pub fn name(&self, images: &[(&str, Value)]) {
        let named = images.iter().cloned().map(|(name, mut image)| {
            image["annotations"] = json!({ "org.opencontainers.image.ref.name": name });
            image
        });
        let index = json!({ "schemaVersion": 2, "manifests": Vec::from_iter(named) });
        fs::write(self.0.join("index.json"), index.to_string()).unwrap();
    }
}
