//! examples/contact-sheet.rex, on a folder as people really have them.

use std::fs;

use libtest_mimic::Trial;

use super::fixtures;
use super::pixels::Pixels;
use crate::support::tools::{Bench, quickest_provider};
use crate::support::{Outcome, REX, images, picture, repository, suite};

pub fn trials() -> Vec<Trial> {
    images::needed(suite!["imagemagick": contact_sheet_example, a_large_contact_sheet_grows_both_ways])
}

fn contact_sheet_example() {
    let bench = Bench::new("imagemagick", fixtures::make);
    let files = [
        ("IMG_0001.JPG", "photo"),
        ("-rf 100%w [0].jpeg", "small_photo"),
        ("@été 東京 سلام.PNG", "gray_png"),
        ("no extension", "gif"),
        ("notes.txt", "garbage"),
        ("cut.jpg", "cut_photo"),
        (".DS_Store", "garbage"),
    ];
    for (name, fixture) in files {
        bench.sandbox.write(format!("my photos/{name}"), bench.bytes(&bench.fixture(fixture)));
    }
    let result = run_example(&bench);

    let skipped = result["Ok"]["skipped"].as_object().unwrap();
    assert_eq!(skipped.keys().collect::<Vec<_>>(), ["cut.jpg", "notes.txt"]);
    assert!(skipped["notes.txt"].as_str().unwrap().contains("not an image"));
    let written = fs::read_dir(bench.sandbox.path("out/thumbnails")).unwrap();
    let mut names: Vec<_> = written.map(|file| file.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["-rf 100%w [0].jpeg", "@été 東京 سلام.PNG.jpg", "IMG_0001.JPG", "no extension.jpg"]);

    let open = |path| Pixels::decode(&bench, &bench.put(fs::read(bench.sandbox.path(path)).unwrap()));
    assert_eq!(open("out/thumbnails/IMG_0001.JPG").size, (240, 480));
    let sheet = open("out/sheet.jpg");
    let has_caption = |tile: usize| (0..256).any(|x| (254..268).any(|y| sheet.level(tile * 256 + x, y) < 99));
    assert!(sheet.size.0 == 4 * 256 && (0..4).all(has_caption), "{sheet:?}");
}

fn a_large_contact_sheet_grows_both_ways() {
    let bench = Bench::new("imagemagick", fixtures::make);
    let photo = bench.bytes(&bench.fixture("small_photo"));
    (0..26).for_each(|number| _ = bench.sandbox.write(format!("my photos/{number}.jpg"), &photo));
    run_example(&bench);
    assert_eq!(picture::size(&fs::read(bench.sandbox.path("out/sheet.jpg")).unwrap()).0, 6 * 256);
}

fn run_example(bench: &Bench) -> serde_json::Value {
    let mut command = bench.sandbox.command(REX);
    command.env("REX_PROVIDER", quickest_provider(&["imagemagick"]));
    command.arg("run").arg(repository("examples/contact-sheet.rex"));
    Outcome::of(command.args(["--input", "photos=@my photos", "--out", "out"])).exits(0).json()
}
