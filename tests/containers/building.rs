//! What rex makes of the answers of Docker and mmdebstrap, on hosts that only a script can stand in for.

use std::fs;
use std::os::unix::fs::symlink;

use libtest_mimic::Trial;
use tar::EntryType;

use super::images::{archive_of, config_of, tar};
use super::scripted::{IMAGE, Scripted};
use crate::support::{Outcome, images, repository, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["containers::building":
        an_image_that_lost_its_name_is_listed,
        an_image_that_docker_cannot_unpack_is_an_error,
    ];
    // Debian's keyring comes with the real mmdebstrap.
    let has_keyring = || fs::exists("/usr/share/keyrings/debian-archive-keyring.gpg").unwrap();
    let bootstrapping = suite!["containers::building":
        a_mirror_is_asked_for_security_updates,
        an_old_keyring_is_named_and_docker_stands_in,
    ];
    trials.extend(images::ignored_unless(has_keyring, bootstrapping));
    trials
}

fn rex(engine: &Scripted, arguments: &[&str]) -> Outcome {
    Outcome::of(engine.rex(arguments).env("XDG_DATA_HOME", engine.sandbox.path("data")))
}

/// An engine with no images, beside an `mmdebstrap` that fails with `complaint`.
fn with_failing_bootstrap(complaint: &str) -> Scripted {
    let engine = Scripted::new();
    symlink(repository("tests/containers/data/docker"), engine.sandbox.path("engine/mmdebstrap")).unwrap();
    engine.on("--variant=essential", &format!("echo '{complaint}' >&2; exit 1"));
    engine.on("image", "echo 'No such image' >&2; exit 1");
    engine
}

fn an_image_that_lost_its_name_is_listed() {
    let engine = Scripted::new();
    let facts = fs::read_to_string(engine.sandbox.path("engine/image")).unwrap();
    // As the client does since version 29.
    engine.on(
        "image",
        &format!(r#"case $* in *" ls --all"*) echo {IMAGE} ;; *" ls "*) ;; *) {facts} ;; esac"#),
    );
    let listed = rex(&engine, &["image", "list"]).exits(0).stdout;
    assert!(listed.contains("111111111111"), "{listed}");
}

fn an_image_that_docker_cannot_unpack_is_an_error() {
    let engine = Scripted::new();
    let answers = r#"case $2 in
        load) cat > /dev/null; echo 'Error unpacking image sample: no space left on device' ;;
        *) echo 'No such image' >&2; exit 1 ;;
    esac"#;
    engine.on("image", answers);
    let layer = tar(&[(EntryType::Regular, "file", b"text")]);
    engine.sandbox.write("images.tar", archive_of(&config_of(&layer), &layer));
    rex(&engine, &["image", "import", "images.tar"]).exits(1).says("could not unpack").says("no space left");
    assert_eq!(engine.calls("image rm").len(), 1);
}

fn a_mirror_is_asked_for_security_updates() {
    let engine =
        with_failing_bootstrap("E: The repository trixie-security Release does not have a Release file.");
    rex(&engine, &["image", "build", "mine", "--package", "hello", "--mirror", "file:///mirror/debian/"])
        .exits(1)
        .says("the mirror lacks updates");
    let [with, without] = &engine.calls("--variant")[..] else { panic!("{:?}", engine.calls("")) };
    assert!(with.contains("file:///mirror/debian-security trixie-security main"), "{with}");
    assert!(without.ends_with("file:///mirror/debian trixie main"), "{without}");
}

fn an_old_keyring_is_named_and_docker_stands_in() {
    let engine = with_failing_bootstrap("W: GPG error: NO_PUBKEY 762F67A0B2C39DE4");
    engine.on("pull", "exit 1");
    let outcome =
        rex(&engine, &["image", "build", "mine", "--package", "hello"]).exits(1).says("keyring is too old");
    assert!(!outcome.stderr.contains("names"), "{}", outcome.stderr);
    assert_eq!(engine.calls("pull").len(), 1);
}
