//! The files that cases read.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use crate::support::tools::{Bench, quickest_provider};
use crate::support::{images, repository};

/// Everything that means something to a filter graph, to drawtext, to a shell or to a command line.
pub const HOSTILE: &str = "-i 'a' \"b\" \\n \\ `c` $HOME @d 100% %{pts}\n [x];y,z:k=v \nПривет, Ελλάδα é ";

pub fn make(bench: &Bench, name: &str) -> Vec<u8> {
    static MADE: OnceLock<BTreeMap<String, Vec<u8>>> = OnceLock::new();
    let made = |name: &str| MADE.get_or_init(|| run_script(bench))[name].clone();
    match name {
        "grey.raw" => [[10; 8], [20; 8], [30; 8]].concat(),
        "grey.y4m" => format!("YUV4MPEG2 W2 H2 F1:1 Cmono\n{}", "FRAME\nabcd".repeat(3)).into(),
        "silence.raw" => vec![0; 16_000],
        "bitmap.sup" => bitmap_subtitle(),
        "broken.png" => made("quarters.png")[..60].into(),
        "private.ttf" => renamed(made("serif.ttf")),
        "turned.jpg" => turned(&made("quarters.jpg")),
        _ => made(name),
    }
}

fn run_script(bench: &Bench) -> BTreeMap<String, Vec<u8>> {
    let provider = quickest_provider(&["ffmpeg"]);
    let image = images::built(&["ffmpeg", "--provider", &provider]);
    let policy = repository("policies/ffmpeg.json");
    let job =
        ["job", "run", "--provider", &provider, "--image", &image, "--policy", policy.to_str().unwrap()];
    let script = ["--output", "all", "--", "sh", "-c", include_str!("fixtures.sh"), "sh", HOSTILE];
    let result = bench.sandbox.rex(&[&job[..], &script].concat()).exits(0).json();
    assert_eq!(result["value"]["exit_code"], 0, "{result}");
    let files = bench.tree(&result["value"]["outputs"]["all"]).into_iter();
    files.map(|(name, file)| (name, bench.bytes(&file))).collect()
}

/// The font under the family name `Privat Serif`, which the image does not have.
fn renamed(mut font: Vec<u8>) -> Vec<u8> {
    for (old, new) in [(&b"DejaVu"[..], &b"Privat"[..]), (b"D\0e\0j\0a\0V\0u", b"P\0r\0i\0v\0a\0t")] {
        while let Some(at) = font.windows(old.len()).position(|it| it == old) {
            font[at..at + old.len()].copy_from_slice(new);
        }
    }
    font
}

/// With the EXIF orientation 6: to be shown after a quarter turn clockwise.
fn turned(jpeg: &[u8]) -> Vec<u8> {
    let exif = b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    [&jpeg[..2], exif, &jpeg[2..]].concat()
}

/// A Blu-ray subtitle stream that shows a white bar of 8 by 2 pixels.
fn bitmap_subtitle() -> Vec<u8> {
    let segments: [(u8, &[u8]); 5] = [
        (0x16, &[0, 64, 0, 48, 0x10, 0, 0, 0x80, 0, 0, 1, 0, 0, 0, 0, 0, 4, 0, 4]),
        (0x17, &[1, 0, 0, 4, 0, 4, 0, 8, 0, 2]),
        (0x14, &[0, 0, 1, 235, 128, 128, 255]),
        (0x15, &[0, 0, 0, 0xc0, 0, 0, 14, 0, 8, 0, 2, 0, 0x88, 1, 0, 0, 0, 0x88, 1, 0, 0]),
        (0x80, &[]),
    ];
    let framed =
        |(kind, body): (u8, &[u8])| [b"PG", &[0; 8][..], &[kind, 0, body.len() as u8], body].concat();
    segments.into_iter().flat_map(framed).collect()
}
