//! How layers become one tree of files.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use libtest_mimic::Trial;
use tar::EntryType::{self, Char, Directory, GNULongName, Link, Regular, Symlink};

use super::layout::{Layout, file_layer};
use super::{Home, needing};
use crate::containers::images::tar;
use crate::support::{Outcome, images, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["software::layers":
        whiteouts_hide_only_what_lies_below, links_are_resolved_within_the_image, no_layer_writes_outside,
        a_hard_link_outlives_its_original, many_layers_are_applied_in_order, images_share_their_files,
    ];
    let with_docker = needing(&["skopeo"], suite!["software::layers": random_layers_give_what_docker_gives]);
    trials.extend(images::needed_with("docker", with_docker));
    trials
}

type Member<'a> = (EntryType, &'a str, &'a [u8]);

fn adopt(home: &Home, layers: &[&[Member]]) -> Outcome {
    Layout::of_image(&home.path("layout"), &Vec::from_iter(layers.iter().map(|members| tar(members))), &[]);
    home.adopt("./layout")
}

/// Each file and link beneath the folder `x` of a root, with its text or its target.
fn listing(home: &Home, root: &str) -> String {
    home.shell(&format!(
        r#"cd '{root}/x'; find . -mindepth 1 | LC_ALL=C sort | while read -r path; do
            if [ -L "$path" ]; then echo "$path>$(readlink "$path")"
            elif [ -f "$path" ]; then echo "$path=$(cat "$path")"; else echo "$path"; fi
        done"#
    ))
    .replace("\n./", "\n")
    .trim_start_matches("./")
    .trim()
    .replace('\n', " ")
}

fn listing_of_copy(home: &Home) -> String {
    listing(home, home.in_copy("").to_str().unwrap())
}

fn whiteouts_hide_only_what_lies_below() {
    let home = Home::new();
    let file = |path, text: &'static str| (Regular, path, text.as_bytes());
    let lower = [
        "x/gone",
        "x/kept",
        "x/tree/deep/file",
        "x/opaque/old",
        "x/opaque/sub/old",
        "x/both",
        "x/folder/in",
        "x/file",
    ];
    let upper = [
        file("x/.wh.gone", ""),
        file("x/.wh.tree", ""),
        file("x/opaque/sub/before", "2"),
        file("x/opaque/.wh..wh..opq", ""),
        file("x/opaque/after", "2"),
        file("x/both", "2"),
        file("x/.wh.both", ""),
        file("x/.wh.never", ""),
        file("x/folder", "2"),
        (Directory, "x/file", b""),
        (Char, "x/device", b""),
    ];
    adopt(&home, &[&lower.map(|path| file(path, "1")), &upper]).exits(0);
    assert_eq!(
        listing_of_copy(&home),
        "both=2 file folder=2 kept=1 opaque opaque/after=2 opaque/sub opaque/sub/before=2"
    );
}

fn links_are_resolved_within_the_image() {
    let home = Home::new();
    let lower: &[Member] = &[
        (Regular, "x/usr/old", b"1"),
        (Regular, "x/usr/kept", b"1"),
        (Symlink, "x/lib", b"/x/usr"),
        (Symlink, "x/up", b"../../../x/usr"),
        (Symlink, "x/was", b"usr"),
    ];
    let upper: &[Member] = &[
        (Regular, "x/lib/a", b"2"),
        (Regular, "/x/up/b", b"2"),
        (Regular, "./x/lib/.wh.old", b""),
        (Directory, "x/was/", b""),
        (Regular, "x/was/.wh..wh..opq", b""),
    ];
    adopt(&home, &[lower, upper]).exits(0);
    assert_eq!(listing_of_copy(&home), "lib>/x/usr up>../../../x/usr usr usr/a=2 usr/b=2 usr/kept=1 was");
    assert_eq!(home.in_copy("x/usr/a").metadata().unwrap().mode() & 0o7777, 0o755);
}

fn no_layer_writes_outside() {
    let home = Home::new();
    let outside = home.sandbox.write("outside/file", "untouched");
    let (file, folder) =
        (outside.to_str().unwrap().as_bytes(), outside.parent().unwrap().to_str().unwrap().as_bytes());
    let cases: [(&[Member], &str); 9] = [
        (&[(Regular, "../../../../../outside/file", b"changed")], "leads out of the image"),
        (&[(Link, "link", file)], "hard link to no file"),
        (&[(Symlink, "a", b"b"), (Symlink, "b", b"a"), (Regular, "a/file", b"")], "loop of links"),
        (&[(Regular, "a", b""), (Regular, "a/file", b"")], "beneath a file"),
        (&[(Regular, "a/.wh...", b"")], "names no file"),
        (&[(Symlink, "link", folder), (Regular, "link/file", b"changed")], ""),
        (&[(Symlink, "link", folder), (Regular, "link/.wh.file", b"")], ""),
        (&[(Symlink, "tmp", folder), (Symlink, "bundle", folder)], ""),
        (&[(Directory, "etc", b""), (Symlink, "etc/passwd.partial", file), (Symlink, "etc/hosts", file)], ""),
    ];
    for (members, complaint) in cases {
        adopt(&home, &[members]).exits(if complaint.is_empty() { 0 } else { 2 }).says(complaint);
        assert_eq!(home.shell("ls -A outside; cat outside/file"), "file\nuntouched");
    }

    let mut long_name = tar::Header::new_gnu();
    long_name.set_entry_type(GNULongName);
    long_name.set_size(2 << 20);
    long_name.set_cksum();
    Layout::of_image(&home.path("layout"), &[[long_name.as_bytes(), &vec![b'a'; 2 << 20][..]].concat()], &[]);
    home.adopt("./layout").exits(2).says("larger than 1 MiB");
}

fn a_hard_link_outlives_its_original() {
    let home = Home::new();
    let lower: &[Member] =
        &[(Regular, "x/z", b"1"), (Link, "x/a", b"x/z"), (Regular, "x/y", b"3"), (Link, "x/c", b"x/y")];
    let upper: &[Member] = &[(Link, "x/b", b"./x/z"), (Regular, "x/.wh.z", b""), (Regular, "x/y", b"2")];
    adopt(&home, &[lower, upper]).exits(0);
    assert_eq!(listing_of_copy(&home), "a=1 b=1 c=3 y=2");
    assert_eq!(home.in_copy("x/a").metadata().unwrap().ino(), home.in_copy("x/b").metadata().unwrap().ino());
}

fn many_layers_are_applied_in_order() {
    let home = Home::new();
    let layers: Vec<_> = (1..=501).map(|number| file_layer("x/last", &number.to_string())).collect();
    Layout::of_image(&home.path("layout"), &layers[..500], &[]);
    home.adopt("./layout").exits(0);
    assert_eq!(listing_of_copy(&home), "last=500");
    Layout::of_image(&home.path("layout"), &layers, &[]);
    home.adopt("./layout").exits(2).says("more than 500 layers");
}

fn images_share_their_files() {
    let home = Home::new();
    let large = vec![7; 4 << 20];
    // rex writes `etc/passwd` by way of that second name, which must not change what other images hold.
    let ids = ["first", "second"].map(|text| {
        let own = (Regular, "own", text.as_bytes());
        adopt(&home, &[&[(Regular, "a/large", &large), (Regular, "etc/passwd.partial", &large), own]])
            .exits(0)
            .stdout
    });
    let kibibytes: usize = home.shell("du -sk data | cut -f1").trim().parse().unwrap();
    assert!((4096..6144).contains(&kibibytes), "{kibibytes}");
    home.rex(&["image", "remove", ids[0].trim()]).exits(0);
    assert!(fs::read(home.in_copy("a/large")).unwrap() == large);
    home.rex(&["image", "export", "whole.tar", "copy"]).exits(0);

    fs::write(home.in_copy("own"), "broken").unwrap();
    home.rex(&["image", "export", "broken.tar", "copy"]).exits(1).says("do not match their digest");
}

fn random_layers_give_what_docker_gives() {
    let home = Home::new();
    let mut random = fastrand::Rng::with_seed(16);
    let layers: Vec<_> = (0..8).map(|number| random_layer(&mut random, number)).collect();
    Layout::of_image(&home.path("layout"), &layers, &[]);
    home.adopt("./layout").exits(0);
    home.shell(&format!(
        "name=rex-test-layers-{}
        skopeo --insecure-policy copy --quiet oci:layout:v1 docker-archive:saved.tar:$name
        docker load --input saved.tar
        trap 'docker rm --volumes $name; docker image rm $name' EXIT
        docker create --pull=never --name $name $name
        mkdir exported; docker export $name | tar -x -C exported x",
        std::process::id()
    ));
    let expected = listing(&home, "exported");
    assert!(expected.matches('=').count() > 30, "{expected}");
    assert_eq!(listing_of_copy(&home), expected);
}

/// Changes to paths among few names, so that layers often meet. Each names its folders, as real layers do.
fn random_layer(random: &mut fastrand::Rng, number: usize) -> Vec<u8> {
    let (mut members, mut folders) = (vec![(Directory, "x".to_owned())], BTreeSet::from(["x".to_owned()]));
    while let Some(folder) = folders.pop_first() {
        let depth = folder.matches('/').count();
        if depth > 0 && random.u8(..6) == 0 {
            members.push((Regular, format!("{folder}/.wh..wh..opq")));
        }
        for name in 0..if depth == 0 { 20 } else { 3 } {
            let path = format!("{folder}/{name}");
            match random.u8(..10) {
                0 => members.push((Regular, format!("{folder}/.wh.{name}"))),
                1 | 2 => members.push((Regular, path)),
                3..=7 if depth < 3 => {
                    members.push((Directory, path.clone()));
                    folders.insert(path);
                }
                _ => {}
            }
        }
    }
    let text = number.to_string();
    let content = |kind: &EntryType, path: &str| {
        if kind.is_file() && !path.contains(".wh.") { text.as_bytes() } else { b"" }
    };
    tar(&Vec::from_iter(members.iter().map(|(kind, path)| (*kind, &**path, content(kind, path)))))
}
