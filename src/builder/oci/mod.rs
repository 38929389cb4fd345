//! Images in the formats of OCI and Docker, from a registry or an archive. Every digest is checked.

mod archive;
mod credentials;
mod layer;
mod reference;
mod registry;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};

pub use archive::Archive;
pub use layer::Spool;
pub use reference::Reference;
pub use registry::Registry;
use rex_image::{ImageFacts, Section};
use rex_job::ImageId;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::background::Meter;
use crate::tree::Tree;
use crate::{Draft, host_architecture};

const LARGEST_JSON: u64 = 4 << 20;
/// Docker allows 127. Each is an open file.
const MOST_LAYERS: usize = 500;
const DEEPEST_INDEX: usize = 4;
const LAYERS_AT_ONCE: usize = 3;

/// What a manifest says of a blob, or an index of a manifest.
#[derive(Clone, Deserialize)]
struct Descriptor {
    digest: ImageId,
    size: u64,
    platform: Option<Platform>,
    annotations: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Deserialize)]
struct Platform {
    os: String,
    architecture: String,
}

/// An image's manifest, or an index of them.
#[derive(Deserialize)]
struct Manifest {
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

/// A registry or an OCI layout.
trait Blobs: Sync {
    fn manifest(&self, digest: &ImageId) -> io::Result<Vec<u8>>;

    fn config(&self, digest: &ImageId) -> io::Result<Vec<u8>>;

    /// The layer as a plain tar, which has the digest `diff_id`.
    fn layer(
        &self,
        blob: &Descriptor,
        diff_id: &ImageId,
        spool: &Spool,
        meter: &Meter,
    ) -> io::Result<Section>;
}

/// The image for this host, in a manifest or an index.
fn image_of(blobs: &dyn Blobs, mut manifest: Manifest, spool: &Spool, meter: &Meter) -> io::Result<Draft> {
    for _ in 0..DEEPEST_INDEX {
        let Some(listed) = &manifest.manifests else { break };
        let digest = &for_this_host(listed)?.digest;
        manifest = parse("a manifest", &checked("a manifest", blobs.manifest(digest)?, digest)?)?;
    }
    let Some(config) = manifest.config else {
        return Err(io::Error::other("its manifest is in neither OCI's format nor Docker's version 2"));
    };
    let config = checked("its configuration", blobs.config(&config.digest)?, &config.digest)?;
    let layers = manifest.layers.unwrap_or_default();
    layers.iter().for_each(|layer| meter.expect(layer.size));
    assemble(&config, layers.len(), &|index, diff_id| blobs.layer(&layers[index], diff_id, spool, meter))
}

fn for_this_host(listed: &[Descriptor]) -> io::Result<&Descriptor> {
    let is_ours =
        |platform: &Platform| platform.os == "linux" && platform.architecture == host_architecture();
    let ours = listed.iter().find(|it| it.platform.as_ref().is_some_and(is_ours));
    ours.or_else(|| listed.iter().find(|it| it.platform.is_none())).ok_or_else(|| {
        let platforms = listed.iter().filter_map(|it| it.platform.as_ref());
        let platforms: Vec<_> = platforms.map(|it| format!("{}/{}", it.os, it.architecture)).collect();
        io::Error::other(format!("it has no image for linux/{}, only {platforms:?}", host_architecture()))
    })
}

type GetLayer<'a> = dyn Fn(usize, &ImageId) -> io::Result<Section> + Sync + 'a;

/// Lays the layers that a configuration lists on top of each other.
fn assemble(config: &[u8], count: usize, get_layer: &GetLayer) -> io::Result<Draft> {
    let facts = ImageFacts::from_config(config, 0)
        .map_err(|error| io::Error::other(format!("it is not a container image: {error}")))?;
    if (&*facts.os, &*facts.architecture) != ("linux", host_architecture()) {
        let platform = format!("{}/{}", facts.os, facts.architecture);
        return Err(io::Error::other(format!("it is for {platform:?}, not linux/{}", host_architecture())));
    }
    if count != facts.root.layers.len() {
        return Err(io::Error::other("its manifest and its configuration list different layers"));
    }
    if count > MOST_LAYERS {
        return Err(io::Error::other(format!("it has more than {MOST_LAYERS} layers")));
    }
    let mut tree = Tree::default();
    for layer in get_all(&facts.root.layers, get_layer)?.values() {
        tree.add_layer(layer)?;
    }
    Ok(Draft { tree, variables: facts.declared_variables(), digest: Some(facts.id) })
}

/// Gets a few layers at a time, and starts no more after one fails.
fn get_all(diff_ids: &[ImageId], get_layer: &GetLayer) -> io::Result<BTreeMap<usize, Section>> {
    let next = AtomicUsize::new(0);
    let get_some = || {
        let mut layers = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(diff_id) = diff_ids.get(index) else { return Ok(layers) };
            let layer = get_layer(index, diff_id).map_err(|error| {
                next.store(diff_ids.len(), Ordering::Relaxed);
                io::Error::other(format!("layer {} of {}: {error}", index + 1, diff_ids.len()))
            })?;
            layers.push((index, layer));
        }
    };
    std::thread::scope(|scope| {
        let threads = (0..LAYERS_AT_ONCE).map(|_| std::thread::Builder::new().spawn_scoped(scope, get_some));
        let mut layers = BTreeMap::new();
        for thread in threads.collect::<io::Result<Vec<_>>>()? {
            layers.extend(thread.join().unwrap_or_else(|_| Err(io::Error::other("a layer is malformed")))?);
        }
        Ok(layers)
    })
}

fn digest_of(bytes: &[u8]) -> ImageId {
    ImageId::from_digest(Sha256::digest(bytes).into())
}

fn checked(what: &str, bytes: Vec<u8>, digest: &ImageId) -> io::Result<Vec<u8>> {
    match digest_of(&bytes) == *digest {
        true => Ok(bytes),
        false => Err(io::Error::other(format!("{what} does not match its digest, {digest}"))),
    }
}

pub fn read_json(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if reader.take(LARGEST_JSON + 1).read_to_end(&mut bytes)? as u64 > LARGEST_JSON {
        return Err(io::Error::other("a manifest or configuration is larger than 4 MiB"));
    }
    Ok(bytes)
}

fn parse<T: DeserializeOwned>(what: &str, json: &[u8]) -> io::Result<T> {
    serde_json::from_slice(json).map_err(|error| io::Error::other(format!("{what} is malformed: {error}")))
}
