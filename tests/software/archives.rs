//! Ready-made images in files and folders, and the variables that come with them.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use super::layout::{Layout, architecture, digest_of, file_layer};
use super::{Home, needing};
use crate::support::{images, suite};

pub fn trials() -> Vec<Trial> {
    let mut trials = suite!["software::archives":
        every_form_gives_one_image, one_of_several_is_chosen_by_name, damage_loads_nothing,
        variables_reach_jobs_and_their_keys, projects_keep_their_own_archives, gc_spares_what_is_used,
    ];
    trials.extend(images::needed_with(
        "docker",
        suite!["software::archives": providers_share_variables_and_keys],
    ));
    needing(&["skopeo", "zstd", "busybox"], trials)
}

fn every_form_gives_one_image() {
    let home = Home::new();
    Layout::of_shell(&home.path("layout"), "text", &[]);
    home.shell(
        "copy() { skopeo --insecure-policy copy --quiet oci:layout:v1 \"$@\"; }
        copy oci-archive:oci.tar
        copy oci:zstd:v1 --dest-compress-format zstd
        copy docker-archive:saved.tar:lab/tool:1
        gzip --keep saved.tar
        head -c 5000 saved.tar | zstd > frames.tar.zst
        tail -c +5001 saved.tar | zstd >> frames.tar.zst
        tar -cf dotted.tar -C layout .",
    );
    let id = home.adopt("./layout").exits(0).stdout;
    for origin in
        ["oci.tar", "./zstd", "saved.tar", "saved.tar.gz", "frames.tar.zst", "dotted.tar", "./layout#v1"]
    {
        assert_eq!(home.adopt(origin).exits(0).stdout, id, "{origin}");
    }
    home.rex(&["image", "import", "saved.tar"]).exits(2).says("--from FILE");
    // What rex exports is such an archive too.
    home.rex(&["image", "export", "own.tar", "copy"]).exits(0);
    assert_eq!(home.adopt("own.tar").exits(0).stdout, id);
}

fn one_of_several_is_chosen_by_name() {
    let home = Home::new();
    let layout = Layout::new(&home.path("layout"));
    let image = |text| (text, layout.image(architecture(), &[file_layer("text", text)], &[]));
    layout.name(&[image("old"), image("new")]);
    home.adopt("./layout").exits(2).says(r#"one of ["old", "new"]"#);
    home.adopt("./layout#other").exits(2).says("has no image \"other\"");
    home.adopt("./layout#new").exits(0);
    assert_eq!(fs::read_to_string(home.in_copy("text")).unwrap(), "new");
}

fn damage_loads_nothing() {
    let home = Home::new();
    let (layer, other) = (file_layer("text", "sound"), file_layer("text", "other"));
    let layout = Layout::of_image(&home.path("layout"), std::slice::from_ref(&layer), &[]);
    home.shell("skopeo --insecure-policy copy --quiet oci:layout:v1 docker-archive:saved.tar");
    let saved = fs::read(home.path("saved.tar")).unwrap();
    let mut random = fastrand::Rng::with_seed(16);
    let marks: Vec<_> = (0..saved.len()).filter(|&place| saved[place] != 0).collect();
    let id = home.adopt("saved.tar").exits(0).stdout;
    for _ in 0..40 {
        let (mut bytes, place) = (saved.clone(), marks[random.usize(..marks.len())]);
        if random.bool() {
            bytes[place] ^= 1 << random.u8(..8)
        } else {
            bytes.truncate(place)
        }
        home.sandbox.write("damaged.tar", bytes);
        let outcome = home.adopt("damaged.tar");
        assert!(outcome.status == Some(2) || outcome.stdout == id, "byte {place}: {outcome:?}");
    }
    home.remove_images();

    fs::write(layout.blob_path(&digest_of(&layer)), &other).unwrap();
    home.adopt("./layout").exits(2).says("layer 1 of 1: it does not match its digest");
    // The blob is what the manifest says, and not what the configuration says.
    layout.name(&[("v1", layout.image_of_blobs(architecture(), &[layer], &[other], &[]))]);
    home.adopt("./layout").exits(2).says("does not match its digest");
    home.sandbox.write("notes.tar", "text that is no tar");
    home.adopt("notes.tar").exits(2).says("not a tar");
    home.adopt("./tools").exits(2).says("neither the index.json");
    home.adopt("./absent").exits(2).says("No such file");
    assert_eq!(home.image_ids(), [""; 0]);
}

fn variables_reach_jobs_and_their_keys() {
    let home = Home::new();
    let script = r#"echo "$GREETING|$HOME|$PATH""#;
    home.project("// rex-image: ./base");
    Layout::of_shell(&home.path("study/tools/base"), "", &["GREETING=a $(b)=c", "HOME=/root"]);
    home.setup(&[]).exits(0).says("runs in ./base");
    assert_eq!(home.printed_by(script), "a $(b)=c|/tmp/home|/opt/bin");

    // `rex job run` promises an environment with nothing of the image's.
    let policy = json!({ "schema_version": "rex.execution/v1", "limits": { "wall_time_ms": 120_000 }, "resources": { "enforcement": "best" } });
    home.sandbox.write("policy.json", policy.to_string());
    let job = home.rex(&[
        "job",
        "run",
        "--policy",
        "policy.json",
        "--image",
        &home.image_ids()[0],
        "--",
        "/opt/bin/env",
    ]);
    assert!(job.stdout.contains("HOME=/tmp/home") && !job.stdout.contains("GREETING"), "{job:?}");

    Layout::of_shell(&home.path("study/tools/base"), "", &["GREETING=changed"]);
    home.setup(&["--update"]).exits(0);
    assert_eq!(home.printed_by(script), "changed|/tmp/home|/opt/bin");
    assert!(home.rex(&["log", "-n", "1"]).stdout.contains("the image changed"));
}

fn providers_share_variables_and_keys() {
    let mut home = Home::new();
    home.provider = "docker";
    home.project("// rex-image: ./base");
    Layout::of_shell(&home.path("study/tools/base"), &home.path("").to_string_lossy(), &["GREETING=hello"]);
    home.setup(&[]).exits(0);
    assert_eq!(home.printed_by("echo $GREETING"), "hello");
    home.provider = "native";
    home.setup(&[]).exits(0);
    home.run("echo $GREETING").exits(0).says("cached");

    // Of all that the daemon holds, only this user's own image is collected.
    home.provider = "docker";
    home.setup(&["--distrust"]).exits(0);
    assert_eq!(home.rex(&["image", "gc", "--dry-run"]).exits(0).stdout.lines().count(), 1);
}

fn projects_keep_their_own_archives() {
    let home = Home::new();
    for text in ["first", "second"] {
        home.project("// rex-image: ./base");
        Layout::of_shell(&home.path("study/tools/base"), text, &[]);
        home.setup(&[]).exits(0);
        assert_eq!(home.printed_by("cat /text"), text);
        fs::rename(home.path("study"), home.path(text)).unwrap();
    }
    fs::rename(home.path("first"), home.path("study")).unwrap();
    assert_eq!(home.printed_by("cat /text "), "first");

    home.setup(&[]).exits(0);
    Layout::of_shell(&home.path("study/tools/base"), "third", &[]);
    home.setup(&[]).exits(1).says("rex.lock names ./base with the digest");
    home.remove_images();
    home.setup(&[]).exits(1).says("rex.lock names ./base with the digest");
}

fn gc_spares_what_is_used() {
    let home = Home::new();
    let collected = || home.rex(&["image", "gc"]).exits(0).stdout;
    home.project("// rex-image: ./base");
    Layout::of_shell(&home.path("study/tools/base"), "project", &[]);
    home.setup(&[]).exits(0);
    let [replaced, named] = ["old", "new"].map(|text| {
        Layout::of_shell(&home.path("layout"), text, &[]);
        home.adopt("./layout").exits(0).stdout
    });
    assert_eq!(collected(), format!("-  {replaced}"));
    assert_eq!(home.printed_by("cat /text"), "project");

    home.project("// rex-image: ./base\n// rex-pakages: tree");
    home.rex(&["image", "gc"]).exits(1).says("shell.rex:2");
    fs::remove_dir_all(home.path("study")).unwrap();
    assert!(collected().starts_with("recipe-"));
    assert_eq!(home.image_ids(), [named.trim()]);
}
