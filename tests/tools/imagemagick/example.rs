//! examples/contact-sheet.rex and gallery.rex, on folders as people really have them.

use std::fs;

use libtest_mimic::Trial;
use serde_json::json;

use super::fixtures;
use super::pixels::Pixels;
use crate::support::tools::{Bench, quickest_provider};
use crate::support::{Outcome, REX, exiftool, images, picture, repository, suite};

pub fn trials() -> Vec<Trial> {
    images::needed(
        suite!["imagemagick": contact_sheet_example, a_large_contact_sheet_grows_both_ways, gallery_example],
    )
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

fn gallery_example() {
    let bench = Bench::new("imagemagick", fixtures::make);
    let (sandbox, fixture) = (&bench.sandbox, |name| bench.bytes(&bench.fixture(name)));
    let clip =
        json!({ "SolidVideo": { "duration": { "seconds": 0.2 }, "size": { "width": 32, "height": 32 } } });
    let tags = json!({ "location": "+48.8583+002.2944/", "creation_time": "2026-07-03T09:00:00Z" });
    sandbox.write(
        "phone/clip.MP4",
        bench.bytes(&bench.ok("ffmpeg.transcode", json!([clip, [], { "metadata": tags }]))),
    );
    sandbox.write("phone/a.jpg", fixture("located.jpg"));
    sandbox.write("phone/<Été> #1/a.jpg", fixture("small_photo"));
    sandbox.write("phone/._a.jpg", fixture("garbage"));
    sandbox.write("phone/album.jpg/notes.txt", "");
    sandbox.write("phone/cut.jpg", fixture("cut_photo"));
    let publish = || {
        let mut command = sandbox.command(REX);
        command.env("REX_PROVIDER", quickest_provider(&["imagemagick", "ffmpeg"]));
        command.arg("run").arg(repository("examples/gallery.rex"));
        let result =
            Outcome::of(command.args(["--input", "phone=@phone", "--out", "site", "--sync"])).exits(0);
        (result.json(), fs::read_to_string(sandbox.path("site/index.html")).unwrap())
    };

    let (result, page) = publish();
    assert_eq!(
        result["skipped"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["album.jpg/notes.txt", "cut.jpg"]
    );
    assert!(
        result["skipped"]["cut.jpg"].as_str().unwrap().contains("transform (Stored image All [Salvage])")
    );
    let links: Vec<_> = page.split("href=\"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert_eq!(
        links,
        ["large/%3C%C3%89t%C3%A9%3E%20%231/a.jpg.jpg", "large/clip.MP4.mp4", "large/a.jpg.jpg"]
    );
    assert!(page.contains("&lt;Été&gt; #1/a.jpg") && page.contains("3 July 2026, 09:00 +00:00"), "{page}");
    for name in ["<Été> #1/a.jpg.jpg", "clip.MP4.mp4", "a.jpg.jpg"] {
        let tags = exiftool::tags(sandbox, &fs::read(sandbox.path("site/large").join(name)).unwrap());
        assert!(tags.contains("ImageSize") && !tags.contains("48.858"), "{tags}");
    }

    fs::remove_dir_all(sandbox.path("phone/<Été> #1")).unwrap();
    assert!(!publish().1.contains("Été") && !sandbox.path("site/large/<Été> #1").exists());
}

fn run_example(bench: &Bench) -> serde_json::Value {
    let mut command = bench.sandbox.command(REX);
    command.env("REX_PROVIDER", quickest_provider(&["imagemagick"]));
    command.arg("run").arg(repository("examples/contact-sheet.rex"));
    Outcome::of(command.args(["--input", "photos=@my photos", "--out", "out"])).exits(0).json()
}
