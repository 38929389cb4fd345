//! Whole workflows, through `rex run`.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use super::fixtures;
use super::observe::{Frame, numbers};
use crate::support::tools::{Bench, quickest_provider};
use crate::support::{Outcome, images, repository, suite};

pub fn trials() -> Vec<Trial> {
    images::needed(suite!["ffmpeg": hls_ladder_example, outgrowing_scratch_names_the_key])
}

fn run(bench: &Bench, workflow: &str, arguments: &[&str]) -> Outcome {
    bench.sandbox.run(workflow, &[&["--provider", &quickest_provider(&["ffmpeg"])], arguments].concat())
}

fn hls_ladder_example() {
    let bench = Bench::new("ffmpeg", fixtures::make);
    let example = fs::read_to_string(repository("examples/hls-ladder.rex")).unwrap();
    bench.sandbox.write("-my talk.MP4", bench.bytes(&bench.fixture("wide.mp4")));
    let ran = run(
        &bench,
        &example,
        &["--input", "video=@-my talk.MP4", "--input", "preview_from=0.5", "--out", "site"],
    )
    .exits(0)
    .says("ffmpeg.package_hls_ladder at main.rex");
    // A job that only reads has other limits, and is still known by its call.
    assert!(!ran.stderr.contains("ffmpeg. "), "{}", ran.stderr);

    let read = |name: &str| fs::read(bench.sandbox.path("site").join(name)).unwrap();
    let master = String::from_utf8(read("stream/index.m3u8")).unwrap();
    assert!(master.contains("RESOLUTION=480x360") && master.contains("RESOLUTION=640x480"), "{master}");
    let decode = |name| Frame::decode(&bench, &bench.put(read(name)));
    let (segment, poster, preview) =
        (decode("stream/360p-000000.ts"), decode("poster.jpg"), decode("preview.gif"));
    assert_eq!((segment[0].size, segment.len()), ((480, 360), 10));
    assert_eq!((poster[0].size, poster[0].number()), ((640, 480), 5));
    assert_eq!((preview[0].size, numbers(&preview)), ((320, 240), vec![5, 6, 7, 8, 9]));
}

fn outgrowing_scratch_names_the_key() {
    let bench = Bench::new("ffmpeg", fixtures::make);
    let policy = json!({ "schema_version": "rex.execution/v1", "resources": { "scratch_bytes": 1 << 20 } });
    bench.sandbox.write("small.json", policy.to_string());
    let workflow = r#"import tools.ffmpeg as F;
        F.transcode (F.TestVideo F.TestVideoSource { duration = Some F.Time { seconds = 0.2 } }) []
            F.Encoding { format = F.ContainerFormat { name = "nut" }, video = Some F.VideoEncoding { codec = F.Raw } }"#;
    run(&bench, workflow, &["--policy", "small.json"]).exits(1).says("resources.scratch_bytes");
}
