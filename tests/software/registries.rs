//! Pulling from registries, and pinning what was pulled.

use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use libtest_mimic::Trial;
use serde_json::json;

use super::layout::{Layout, architecture, digest_of, file_layer};
use super::servers::{PASSWORD, Registry, response, serve};
use super::{Home, needing};
use crate::support::{Outcome, suite};

pub fn trials() -> Vec<Trial> {
    needing(
        &["docker-registry", "skopeo", "openssl", "htpasswd", "busybox"],
        suite!["software::registries":
            every_format_gives_one_image, an_index_gives_this_hosts_image, damage_in_the_registry_is_found,
            logins_and_certificates_are_the_users, tokens_redirects_and_broken_connections,
            the_lock_holds_a_tag_still, a_name_with_no_host_asks_no_registry,
        ],
    )
}

fn every_format_gives_one_image() {
    let home = Home::new();
    let registry = Registry::open(&home);
    Layout::of_shell(&home.path("layout"), "pulled", &[]);
    let id = home.adopt("./layout").exits(0).stdout;
    for (name, options) in [
        ("lab/zstd:1.0", "--dest-compress-format zstd"),
        ("lab/chunked:1.0", "--dest-compress-format zstd:chunked"),
        ("lab/gzip", "--dest-compress-format gzip"),
        ("docker:v2", "--format v2s2"),
    ] {
        // skopeo would otherwise link to the blobs that it has sent before.
        let _ = fs::remove_dir_all(home.path("registry/docker"));
        let reference = registry.push(&home, "layout", name, &format!("--digestfile digest {options}"));
        let digest = fs::read_to_string(home.path("digest")).unwrap();
        for reference in [reference.clone(), format!("docker://{reference}@{digest}")] {
            assert_eq!(home.adopt(&reference).exits(0).says("pulling").stdout, id, "{reference}");
        }
    }
    assert_eq!(fs::read_to_string(home.in_copy("text")).unwrap(), "pulled");
    home.adopt(&format!("{}/docker:v3", registry.host)).exits(1).says("the registry does not have it");
}

fn an_index_gives_this_hosts_image() {
    let home = Home::new();
    let registry = Registry::open(&home);
    let layout = Layout::new(&home.path("layout"));
    let image = |architecture| layout.image(architecture, &[file_layer("text", architecture)], &[]);
    layout.name(&[("v1", layout.index(&[image("s390x"), image(architecture()), image("riscv64")]))]);
    home.adopt(&registry.push(&home, "layout", "all", "--all")).exits(0);
    assert_eq!(fs::read_to_string(home.in_copy("text")).unwrap(), architecture());

    layout.name(&[("v1", layout.index(&[image("s390x")]))]);
    home.adopt(&registry.push(&home, "layout", "other", "--all")).exits(1).says("only [\"linux/s390x\"]");
    layout.name(&[("v1", image("s390x"))]);
    home.adopt(&registry.push(&home, "layout", "one", "")).exits(1).says("it is for \"linux/s390x\"");
}

fn damage_in_the_registry_is_found() {
    let home = Home::new();
    let registry = Registry::open(&home);
    Layout::of_image(&home.path("layout"), &[file_layer("a", "one"), file_layer("b", "two")], &["A=1"]);
    let reference = registry.push(&home, "layout", "image", "--digestfile digest");
    let pinned = format!("{reference}@{}", fs::read_to_string(home.path("digest")).unwrap());
    let blobs = home.shell("find registry -name data");
    assert_eq!(blobs.lines().count(), 4);
    for blob in blobs.lines().map(|path| home.path(path)) {
        let sound = fs::read(&blob).unwrap();
        let mut damaged = sound.clone();
        // In gzip's header this is the time, which leaves the content as it was. JSON stays JSON.
        let place =
            sound.windows(4).position(|it| it == b"size" || it == b"/nev").map_or(4, |place| place + 1);
        damaged[place] ^= 0x20;
        fs::write(&blob, damaged).unwrap();
        home.adopt(&pinned).exits(1).says("does not match its digest");
        fs::write(&blob, sound).unwrap();
    }
    assert_eq!(home.image_ids(), [""; 0]);
    home.adopt(&pinned).exits(0);
}

fn logins_and_certificates_are_the_users() {
    let home = Home::new();
    let registry = Registry::private(&home);
    let host = &registry.host;
    Layout::of_image(&home.path("layout"), &[file_layer("a", "one")], &[]);
    let reference = registry.push(&home, "layout", "lab/private", &format!("--dest-creds 'ann:{PASSWORD}'"));
    home.adopt(&reference).exits(1).says("certificate").says("SSL_CERT_FILE");
    let mut trusting = home.command(&["image", "build", "copy", "--from", &reference]);
    Outcome::of(trusting.env("SSL_CERT_FILE", home.path("authority.pem")))
        .exits(1)
        .says(&format!("docker login {host}"));
    home.sandbox.write(
        format!("config/containers/certs.d/{host}/ca.crt"),
        fs::read(home.path("authority.pem")).unwrap(),
    );

    let login = |password: &str| json!({ "auth": BASE64_STANDARD.encode(format!("ann:{password}")) });
    let helper = format!(
        "#!/bin/sh\nread -r host\n[ \"$1 $host\" = 'get {host}' ] && echo '{}'",
        json!({ "Username": "ann", "Secret": PASSWORD })
    );
    home.sandbox.write("helper", helper);
    home.shell("install -D helper bin/docker-credential-vault");
    for (file, content, status) in [
        (".docker/config.json", json!({ "auths": { host: login("wrong") } }), 1),
        (".docker/config.json", json!({ "auths": { format!("{host}/other"): login(PASSWORD) } }), 1),
        (".docker/config.json", json!({ "auths": { format!("https://{host}/v1/"): login(PASSWORD) } }), 0),
        (".docker/config.json", json!({ "auths": { host: {} }, "credsStore": "vault" }), 0),
        (".docker/config.json", json!({ "credHelpers": { host: "vault" } }), 0),
        (
            "config/containers/auth.json",
            json!({ "auths": { host: login("wrong"), format!("{host}/lab"): login(PASSWORD) } }),
            0,
        ),
    ] {
        let path = home.sandbox.write(file, format!("\u{feff}{content}\r\n"));
        assert!(!home.adopt(&reference).exits(status).stderr.contains(PASSWORD));
        fs::remove_file(path).unwrap();
    }
    home.sandbox.write(".docker/config.json", format!(r#"{{"auths": "{PASSWORD}"}}"#));
    assert!(
        !home.adopt(&reference).exits(1).says("config.json is malformed at line 1").stderr.contains(PASSWORD)
    );
}

/// As the large registries do: a token that runs out, and blobs on another server, which must never see it.
fn tokens_redirects_and_broken_connections() {
    let home = Home::new();
    let layout = Layout::new(&home.path("layout"));
    let layer = file_layer("text", "carried");
    let manifest = layout.image(architecture(), std::slice::from_ref(&layer), &[]);
    let manifest = fs::read(layout.blob_path(manifest["digest"].as_str().unwrap())).unwrap();
    let mut tries = 0;
    let storage = serve(move |request| {
        let mut whole = response(200, "", fs::read(layout.blob_path(&request.path[1..])).unwrap());
        if request.path.ends_with(&digest_of(&layer)) {
            tries += 1;
            whole.truncate(if tries == 1 { 600 } else { usize::MAX });
        }
        if request.authorization.is_empty() { whole } else { response(400, "", "") }
    });
    let mut token = 0;
    let host = serve(move |request| {
        if request.path.starts_with("/token") {
            let query = format!("{}{}", request.path, request.body).replace("%2C", ",").replace("%3A", ":");
            let is_ann = request.authorization == "Basic YW5uOnB3" || query.contains("refresh_token=lasting");
            let is_right = is_ann && query.contains("service=a,b") && query.contains("repository:image:pull");
            return response(
                if is_right { 200 } else { 401 },
                "",
                format!(r#"{{"access_token": "t{token}"}}"#),
            );
        }
        if request.authorization != format!("Bearer t{token}") {
            let challenge =
                format!(r#"WWW-Authenticate: Bearer service="a,b",realm="http://{}/token""#, request.host);
            return response(401, &challenge, "");
        }
        token += 1;
        match request.path.split_once("/blobs/") {
            Some((_, digest)) => response(307, &format!("Location: http://{storage}/{digest}"), ""),
            None => response(200, "", &manifest),
        }
    });
    home.adopt(&format!("{host}/image")).exits(1).says("denies access");
    for entry in [json!({ "auth": "YW5uOnB3" }), json!({ "identitytoken": "lasting" })] {
        home.sandbox.write(".docker/config.json", json!({ "auths": { &host: entry } }).to_string());
        home.adopt(&format!("{host}/image")).exits(0);
    }
    assert_eq!(fs::read_to_string(home.in_copy("text")).unwrap(), "carried");
}

fn the_lock_holds_a_tag_still() {
    let home = Home::of_ordinary_user();
    let registry = Registry::open(&home);
    let publish = |text| {
        Layout::of_shell(&home.path("layout"), text, &[]);
        registry.push(&home, "layout", "tool:stable", "--digestfile digest")
    };
    home.project(&format!("// rex-image: {}", publish("first")));
    home.setup(&[]).exits(0).says("wrote study/tools/rex.lock");
    let first = fs::read_to_string(home.path("digest")).unwrap();
    assert_eq!((home.printed_by("cat /text"), home.locked()), ("first".into(), json!({ "image": first })));

    publish("second");
    home.remove_images();
    home.setup(&[]).exits(0).says(&first);
    home.run("cat /text").exits(0).says("cached");

    let old_lock = home.lock_text();
    home.setup(&["--update"]).exits(0);
    assert_eq!(home.printed_by("cat /text"), "second");
    assert_eq!(home.rex(&["image", "gc", "--dry-run"]).exits(0).stdout.lines().count(), 1);
    assert_eq!(home.image_ids().len(), 2);
    home.rex(&["image", "gc"]).exits(0);
    assert_eq!((home.printed_by("cat /text "), home.image_ids().len()), ("second".into(), 1));

    // As after a checkout of an earlier commit. The image of the other lock does not stand in.
    home.sandbox.write("study/tools/rex.lock", old_lock);
    home.run("cat /text").exits(1).says("rex setup");
    home.shell(&format!(
        "rm -r registry/docker/registry/v2/repositories/tool/_manifests/revisions/{}",
        first.replace(':', "/")
    ));
    home.setup(&[]).exits(1).says(&format!("{first}, which is gone")).says("--update");
}

fn a_name_with_no_host_asks_no_registry() {
    let home = Home::new();
    home.adopt("lab/tool:1").exits(1).says("Docker has no image").says("begin with its registry");
    for name in ["docker://tool", "localhost/a/../b", "localhost/a?b", "localhost/a@sha256:12", "a b"] {
        home.adopt(name).exits(2).says("names no image");
    }
}
