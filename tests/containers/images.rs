//! Building, adopting, exporting and importing images.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::json;
use sha2::{Digest, Sha256};
use tar::EntryType;

use super::{Host, docker, fails_with, on_hosts, unique, value_of, write_policy};
use crate::support::{Outcome, REX, Sandbox, images, suite};

pub fn trials() -> Vec<Trial> {
    let across_providers = on_hosts(
        &["docker"],
        "",
        &[
            (
                "an_image_of_the_users_is_refused_until_adopted",
                an_image_of_the_users_is_refused_until_adopted,
            ),
            ("an_export_carries_an_image_both_ways", an_export_carries_an_image_both_ways),
            ("packages_are_added_by_bootstrap_or_to_a_base", packages_are_added_by_bootstrap_or_to_a_base),
        ],
    );
    let mut trials = images::needed_with("runc", across_providers);
    trials.extend(suite!["containers::images":
        a_damaged_archive_loads_nothing,
        a_layer_cannot_write_outside_its_folder,
        bad_orders_are_rejected,
    ]);
    trials
}

/// A name for a Docker image that is removed when the test ends.
struct Temporary(String);

impl Temporary {
    fn new() -> Self {
        Self(format!("test-{}", unique()))
    }

    fn reference(&self) -> String {
        format!("rex-tool-{}:local", self.0)
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        Outcome::of(Command::new("docker").args(["image", "rm", &self.reference()]));
    }
}

/// `rex`, with the images of runc kept in the sandbox.
fn rex(sandbox: &Sandbox, provider: &str, arguments: &[&str]) -> Outcome {
    let mut command = sandbox.command(REX);
    Outcome::of(
        command.env("XDG_DATA_HOME", sandbox.path("data")).env("REX_PROVIDER", provider).args(arguments),
    )
}

fn run(sandbox: &Sandbox, provider: &str, image: &str, command: &[&str]) -> Outcome {
    let policy = write_policy(sandbox, json!({}));
    let options = ["job", "run", "--policy", policy.to_str().unwrap(), "--image", image.trim(), "--"];
    rex(sandbox, provider, &[&options, command].concat())
}

/// Each member is a kind, a name taken as it is, and the content or the link's target.
pub fn tar(members: &[(EntryType, &str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(kind, name, content) in members {
        let mut header = tar::Header::new_gnu();
        let content = if kind.is_file() {
            content
        } else {
            header.set_link_name_literal(content).map(|()| &[][..]).unwrap()
        };
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o4755);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content).unwrap();
    }
    archive.into_inner().unwrap()
}

/// An image with no shell, no C library and a closed /tmp, whose one program is rex.
fn bare_image(sandbox: &Sandbox, changes: &[&str]) -> (Temporary, String) {
    let members =
        [(EntryType::Directory, "tmp", &b""[..]), (EntryType::Regular, "rex", &fs::read(REX).unwrap())];
    let (name, file) = (Temporary::new(), sandbox.write("bare.tar", tar(&members)));
    let id = docker(&[&["import"], changes, &[file.to_str().unwrap(), &name.reference()]].concat());
    (name, id)
}

#[track_caller]
fn assert_runs_rex(sandbox: &Sandbox, provider: &str, id: &str) {
    let value = value_of(run(sandbox, provider, id, &["/rex", "--version"]));
    assert_eq!(value["stdout"], sandbox.rex(&["--version"]).stdout);
}

fn an_image_of_the_users_is_refused_until_adopted(Host { sandbox, .. }: &Host) {
    let (_unlabelled, id) = bare_image(sandbox, &[]);
    fails_with("runtime_image_unavailable", run(sandbox, "docker", &id, &["/rex"]))
        .says("lacks the label")
        .says("--from");
    let changes =
        ["--change=LABEL org.rex.worker.protocol=rex.runtime/v1", "--change=VOLUME /data", "--change=USER 0"];
    let (original, id) = bare_image(sandbox, &changes);
    fails_with("runtime_image_unavailable", run(sandbox, "docker", &id, &["/rex"])).says("declares volumes");

    let adopted = Temporary::new();
    for provider in ["docker", "runc"] {
        let id = rex(sandbox, provider, &["image", "build", &adopted.0, "--from", &original.reference()])
            .exits(0)
            .stdout;
        assert_runs_rex(sandbox, provider, &id);
    }
    assert_eq!(docker(&["ps", "--all", "--quiet", &format!("--filter=ancestor={}", id.trim())]), "");
    rex(sandbox, "docker", &["image", "build", "x", "--from", &Temporary::new().reference()])
        .exits(1)
        .says("has no image");
}

fn an_export_carries_an_image_both_ways(Host { sandbox, .. }: &Host) {
    let ((original, _), name) = (bare_image(sandbox, &[]), Temporary::new());
    let id =
        rex(sandbox, "docker", &["image", "build", &name.0, "--from", &original.reference()]).exits(0).stdout;
    let listed = |provider| rex(sandbox, provider, &["image", "list"]).exits(0).stdout.contains(&name.0);
    for (from, to, file) in [("docker", "runc", "out.tar"), ("runc", "docker", "back.tar")] {
        rex(sandbox, from, &["image", "export", file, &name.0]).exits(0);
        rex(sandbox, from, &["image", "export", file, &name.0]).exits(2).says("--force");
        rex(sandbox, from, &["image", "remove", &name.0]).exits(0);
        fails_with("runtime_image_unavailable", run(sandbox, from, &id, &["/rex"]));
        assert!(!listed(from) && !listed(to));
        let loaded = rex(sandbox, to, &["image", "import", file]).exits(0).stdout;
        assert!(listed(to));
        assert_runs_rex(sandbox, to, loaded.strip_prefix(&name.0).unwrap());
    }
    assert!(fs::read(sandbox.path("out.tar")).unwrap() == fs::read(sandbox.path("back.tar")).unwrap());
}

fn packages_are_added_by_bootstrap_or_to_a_base(Host { sandbox, .. }: &Host) {
    let (base, derived) = (Temporary::new(), Temporary::new());
    let order = ["image", "build", &base.0, "--package", "apt", "--if-changed"];
    let id = rex(sandbox, "docker", &order)
        .exits(0)
        .says("building its image")
        .says("downloading packages")
        .stdout;
    let again = rex(sandbox, "docker", &order).exits(0);
    assert_eq!((&again.stdout, &*again.stderr), (&id, ""));

    let reference = base.reference();
    let extend = |package| {
        rex(sandbox, "docker", &["image", "build", &derived.0, "--base", &reference, "--package", package])
    };
    let value = value_of(run(
        sandbox,
        "docker",
        &extend("hello").exits(0).stdout,
        &["sh", "-c", "hello; cut -c-2 /etc/debian_version"],
    ));
    assert_eq!(value["stdout"], "Hello, world!\n13\n");
    extend("rex-has-no-such-package").exits(1).says("Unable to locate package");
    assert_eq!(docker(&["ps", "--all", "--quiet", &format!("--filter=ancestor={reference}")]), "");
}

/// A sound archive of one image, `sample`, with this layer.
fn archive(layer: &[u8]) -> Vec<u8> {
    archive_of(&config_of(layer), layer)
}

pub fn config_of(layer: &[u8]) -> String {
    json!({
        "architecture": rex_job::OciPlatform::native_linux().architecture(), "os": "linux",
        "config": { "Labels": { "org.rex.worker.protocol": "rex.runtime/v1", "org.rex.image.name": "sample" } },
        "rootfs": { "type": "layers", "diff_ids": [format!("sha256:{:x}", Sha256::digest(layer))] },
    })
    .to_string()
}

pub fn archive_of(config: &str, layer: &[u8]) -> Vec<u8> {
    let name = format!("{:x}.json", Sha256::digest(config));
    let manifest = json!([{ "Config": name, "Layers": ["layer.tar"] }]).to_string();
    let file = EntryType::Regular;
    tar(&[
        (file, &name, config.as_bytes()),
        (file, "layer.tar", layer),
        (file, "manifest.json", manifest.as_bytes()),
    ])
}

fn import(sandbox: &Sandbox, bytes: &[u8]) -> Outcome {
    sandbox.write("images.tar", bytes);
    rex(sandbox, "runc", &["image", "import", "images.tar"])
}

fn a_damaged_archive_loads_nothing() {
    let sandbox = Sandbox::new();
    let sound = archive(&tar(&[(EntryType::Regular, "file", b"content")]));
    let flipped = |text: &str| {
        let mut bytes = sound.clone();
        bytes[sound.windows(text.len()).position(|window| window == text.as_bytes()).unwrap()] ^= 1;
        bytes
    };
    import(&sandbox, &flipped("content")).exits(2).says("do not match their digest");
    import(&sandbox, &flipped("sample")).exits(2).says("does not match its digest");
    let manifest_end = sound.iter().rposition(|&byte| byte != 0).unwrap();
    for length in (0..=manifest_end).rev().step_by(131).chain([0]) {
        import(&sandbox, &sound[..length]).exits(2).says("rex image export");
    }
    rex(&sandbox, "runc", &["image", "import", "."]).exits(2).says("not a regular file");
    assert!(!sandbox.path("data").exists());

    // No change to any one byte may load another image than the sound one.
    let loaded = import(&sandbox, &sound).exits(0).stdout;
    for place in (0..sound.len()).filter(|&place| sound[place] != 0).step_by(5) {
        let mut bytes = sound.clone();
        bytes[place] ^= 0x11;
        let outcome = import(&sandbox, &bytes);
        assert!(outcome.status == Some(2) || outcome.stdout == loaded, "byte {place}: {outcome:?}");
    }
}

fn a_layer_cannot_write_outside_its_folder() {
    use EntryType::{Char, Directory, Link, Regular, Symlink};
    let sandbox = Sandbox::new();
    let outside = sandbox.write("outside/file", "untouched");
    let (file, folder) =
        (outside.to_str().unwrap().as_bytes(), outside.parent().unwrap().to_str().unwrap().as_bytes());
    let mode =
        |path: &Path| std::os::unix::fs::MetadataExt::mode(&File::open(path).unwrap().metadata().unwrap());
    let before = mode(&sandbox.path("outside"));
    fs::set_permissions(
        sandbox.path("outside"),
        std::os::unix::fs::PermissionsExt::from_mode(before & !0o077),
    )
    .unwrap();
    for members in [
        &[(Regular, "../../../../../outside/file", &b"changed"[..])][..],
        &[(Symlink, "link", folder), (Regular, "link/file", b"changed")],
        &[(Symlink, "link", folder), (Directory, "link", b"")],
        &[(Symlink, "tmp", folder)],
        &[(Link, "link", file)],
    ] {
        import(&sandbox, &archive(&tar(members))).exits(1).says("cannot unpack");
        assert_eq!(
            (fs::read_to_string(&outside).unwrap(), mode(&sandbox.path("outside"))),
            ("untouched".into(), before & !0o077)
        );
        assert_eq!(rex(&sandbox, "runc", &["image", "list", "--json"]).json(), json!([]));
    }
    import(&sandbox, &archive(&tar(&[(Regular, "setuid", b"x"), (Char, "device", b"")]))).exits(0);
    let root = sandbox.path("data/rex/images/rex-tool-sample:local/rootfs");
    assert!(mode(&root.join("setuid")) & 0o7777 == 0o755 && !root.join("device").exists());
}

fn bad_orders_are_rejected() {
    let sandbox = Sandbox::new();
    for (arguments, message) in [
        (&["build"][..], "no image was named"),
        (&["build", "mine"], "--package or --from"),
        (&["build", "../up", "--package", "hello"], "cannot name an image"),
        (&["build", "mine", "--package", "a; b"], "not the name of a Debian package"),
        (&["build", "mine", "--package", "--hook=x"], "not the name of a Debian package"),
        (&["build", "mine", "--from", "a", "--package", "b"], "--base"),
        (&["list", "--provider", "podman"], "docker, runc, native or slurm"),
    ] {
        rex(&sandbox, "runc", &[&["image"], arguments].concat()).exits(2).says(message);
    }
    rex(&sandbox, "runc", &["image", "export", "out.tar"]).exits(1).says("no images to export");
    rex(&sandbox, "runc", &["image", "export", "out.tar", "qpdf"])
        .exits(1)
        .says("rex setup qpdf")
        .says("--provider native");
    assert!(!sandbox.path("out.tar").exists());
}
