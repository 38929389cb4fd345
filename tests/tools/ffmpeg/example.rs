//! Whole workflows, through `rex run`.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::json;

use super::fixtures;
use super::observe::{Frame, contains, numbers};
use crate::support::tools::{Bench, quickest_provider};
use crate::support::{Outcome, images, repository, suite};

pub fn trials() -> Vec<Trial> {
    images::needed(
        suite!["ffmpeg": hls_ladder_example, outgrowing_scratch_names_the_key, a_video_may_be_larger_than_memory, warnings_are_shown, a_key_is_not_recorded, a_key_is_no_argument],
    )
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

fn warnings_are_shown() {
    let bench = Bench::new("ffmpeg", fixtures::make);
    let convert = |function: &str, file: &str| {
        bench.sandbox.write("input", bench.bytes(&bench.fixture(file)));
        let workflow = format!(
            "import std.artifacts (Media); import tools.ffmpeg as F;
            fn main (m: Media) -> Result Media F.FfmpegError = F.{function} (F.StoredMedia m) [] default;"
        );
        run(&bench, &workflow, &["--input", "m=@input"])
    };
    convert("transcode", "bad-tag.mp3").exits(0).says("Incorrect BOM value");
    convert("transcode", "cut-live.mkv").exits(3);
    convert("salvage", "cut-live.mkv").exits(0).says("File ended prematurely");
    let quiet = convert("transcode", "phone.mov").exits(0);
    assert!(!quiet.stderr.contains("warning"), "{}", quiet.stderr);
}

fn a_key_is_not_recorded() {
    const KEY: &str = "00112233445566778899aabbccddeeff";
    let bench = Bench::new("ffmpeg", fixtures::make);
    let workflow = r#"import std.artifacts (Media); import tools.ffmpeg as F;
        fn option (name: String) -> (value: String) -> F.MuxOption =
            F.MuxOption.Other F.NameValue { name = name, value = value };
        fn main (key: String) -> Result Media F.FfmpegError =
            F.transcode (F.SineAudio F.SineAudioSource { duration = Some F.Time { seconds = 0.2 } }) []
                F.Encoding { options = [
                    option "encryption_scheme" "cenc-aes-ctr",
                    option "encryption_kid" "ffffffffffffffffffffffffffffffff",
                    option "encryption_key" key,
                ] };"#;
    let ran = run(&bench, workflow, &["--input", &format!("key={KEY}")]).exits(0);
    assert!(contains(&bench.bytes(&ran.json()["Ok"]), "cenc") && !ran.stderr.contains(KEY));
    let search = Command::new("grep").args(["-rl", KEY]).arg(bench.sandbox.path("store")).output().unwrap();
    assert_eq!((search.status.code(), String::from_utf8_lossy(&search.stdout)), (Some(1), "".into()));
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

fn a_video_may_be_larger_than_memory() {
    let bench = Bench::new("ffmpeg", fixtures::make);
    let policy = json!({ "schema_version": "rex.execution/v1", "resources": { "memory_bytes": "200M" } });
    bench.sandbox.write("small.json", policy.to_string());
    let workflow = r#"import tools.ffmpeg as F;
        F.transcode (F.TestVideo F.TestVideoSource { duration = Some F.Time { seconds = 8.0 } }) []
            F.Encoding { format = F.ContainerFormat { name = "nut" }, video = Some F.VideoEncoding { codec = F.Raw } }"#;
    run(&bench, workflow, &["--policy", "small.json", "--out", "out"]).exits(0);
    let video = fs::read_dir(bench.sandbox.path("out")).unwrap().next().unwrap().unwrap();
    let size = video.metadata().unwrap().len();
    assert!(size > 250 << 20, "{size}");
}

fn a_key_is_no_argument() {
    let bench = Bench::new("ffmpeg", fixtures::make);
    bench.sandbox.write("in.mp4", bench.bytes(&bench.fixture("cover-last.mp4")));
    let workflow = r#"import std.artifacts (Media); import tools.ffmpeg as F;
        fn named (name: String) -> (value: String) -> F.NameValue = F.NameValue { name = name, value = value };
        fn encoded (files: List F.MediaArtifact) -> Media =
            match files with { case [F.Encoded media] -> media; case _ -> unwrap None; };
        fn encode (media: Media) -> (reading: List F.InputOption) -> (writing: List F.MuxOption) -> Result Media F.FfmpegError =
            map encoded (F.render F.MediaProgram {
                inputs = [F.MediaInput { source = F.StoredMedia media, options = reading }],
                outputs = [F.MediaOutput { options = writing, streams = [default] }] });
        fn main (clip: Media) -> (key: String) -> (Bool, Bool, Bool) =
            let scheme = [("encryption_scheme", "cenc-aes-ctr"), ("encryption_kid", "ffffffffffffffffffffffffffffffff")] in
            let lock = map (\(name, value) -> F.MuxOption.Other (named name value)) (scheme + [("encryption_key", key)]) in
            let again = \media reading -> encode media reading [] in
            let locked = unwrap (encode clip [] lock) in
            let opened = unwrap (again locked [F.DemuxerOption (named "decryption_key" key)]) in
            (opened == unwrap (again (unwrap (encode clip [] [])) []), is_ok (again locked []),
             again clip [F.DemuxerOption (named "decryption_key" key)] == again clip []);"#;
    let inputs = ["--input", "clip=@in.mp4", "--input", "key=00112233445566778899aabbccddeeff"];
    assert_eq!(run(&bench, workflow, &inputs).exits(0).json(), json!([true, false, true]));
    // A secret argument is logged as the text around it.
    let logs = Command::new("grep")
        .args(["-rlE", "around_secrets|0011223344"])
        .arg(bench.sandbox.path("store"))
        .output();
    assert_eq!(logs.unwrap().status.code(), Some(1));
}
