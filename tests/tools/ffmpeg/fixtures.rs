//! The files that cases read.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde_json::Value;

use super::observe::{QUARTERS, position};
use crate::support::tools::{Bench, quickest_provider};
use crate::support::{exiftool, images, repository};

/// Everything that means something to a filter graph, to drawtext, to a shell or to a command line.
pub const HOSTILE: &str = "-i 'a' \"b\" \\n \\ `c` $HOME @d 100% %{pts}\n [x];y,z:k=v \nПривет, Ελλάδα é ";

const SCRIPTS: [&str; 3] =
    [include_str!("fixtures.sh"), include_str!("cameras.sh"), include_str!("location.sh")];

pub fn make(bench: &Bench, name: &str) -> Vec<u8> {
    static MADE: OnceLock<BTreeMap<String, Vec<u8>>> = OnceLock::new();
    let run_all = || SCRIPTS.iter().flat_map(|script| run_script(bench, script, &[], &[HOSTILE])).collect();
    let made = |name: &str| MADE.get_or_init(run_all)[name].clone();
    if let Some(whole) = name.strip_prefix("cut-") {
        let whole = make(bench, whole);
        return whole[..whole.len() * 3 / 4 - 1].into();
    }
    if let Some(whole) = name.strip_prefix("corrupt-") {
        let mut bytes = make(bench, whole);
        let middle = bytes.len() / 2;
        bytes[middle..middle + 400].fill(0xaa);
        return bytes;
    }
    if let Some(code) = name.strip_prefix("tiff-") {
        return turned_tiff(code.parse().unwrap());
    }
    if let Some(kind) = name.strip_prefix("located-").and_then(|rest| rest.strip_suffix(".mp4")) {
        let picture = made(&format!("quarters.{kind}"));
        let picture = exiftool::tagged(
            &bench.sandbox,
            &picture,
            kind,
            &["-XMP:City=Secretville", "-EXIF:GPSAreaInformation=Secretville"],
        );
        let cover = format!("-CoverArt<={}", bench.sandbox.write("cover", picture).display());
        return exiftool::tagged(&bench.sandbox, &made("android.mp4"), "mp4", &[&cover]);
    }
    match name {
        "grey.raw" => [[10; 8], [20; 8], [30; 8]].concat(),
        "grey.y4m" => format!("YUV4MPEG2 W2 H2 F1:1 Cmono\n{}", "FRAME\nabcd".repeat(3)).into(),
        "silence.raw" => vec![0; 16_000],
        "bitmap.sup" => bitmap_subtitle(),
        "broken.png" => made("quarters.png")[..60].into(),
        "private.ttf" => renamed(made("serif.ttf")),
        "turned.jpg" => turned(&made("quarters.jpg")),
        // As a phone's, with a second picture and a video after its end.
        "photo.jpg" => [turned(&made("lying.jpg")), made("small.jpg"), made("hd.mp4")].concat(),
        "photo.webp" => turned_webp(&made("lying.webp")),
        "one-track.mp4" => without_last_track(made("hd.mp4")),
        "long-one-track.mp4" => without_last_track(with_far_index(made("hd.mp4"))),
        "cover-first.mp4" => cover_first(made("cover-last.mp4")),
        "bad-tag.mp3" => {
            [&b"ID3\x03\0\0\0\0\0\x0fTIT2\0\0\0\x05\0\0\x01abcd"[..], &made("plain.mp3")].concat()
        }
        _ => made(name),
    }
}

/// The files that a script leaves in `/tmp/outputs/all`. It finds `files` as `/bundle/inputs/0` and so on.
pub fn run_script(
    bench: &Bench,
    script: &str,
    files: &[Value],
    arguments: &[&str],
) -> BTreeMap<String, Vec<u8>> {
    let provider = quickest_provider(&["ffmpeg"]);
    let image = images::built(&["ffmpeg", "--provider", &provider]);
    let policy = repository("policies/ffmpeg.json");
    let job =
        ["job", "run", "--provider", &provider, "--image", &image, "--policy", policy.to_str().unwrap()];
    let inputs =
        files.iter().zip(0..).map(|(file, at)| format!("{at}={}", file["content"].as_str().unwrap()));
    let inputs: Vec<_> = inputs.collect();
    let inputs: Vec<_> = inputs.iter().flat_map(|input| ["--input", input]).collect();
    let script = ["--output", "all", "--", "sh", "-c", script, "sh"];
    let result = bench.sandbox.rex(&[&job[..], &inputs, &script, arguments].concat()).exits(0).json();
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

/// The orientation 6: to be shown after a quarter turn clockwise.
const EXIF: &[u8] = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";

fn turned(jpeg: &[u8]) -> Vec<u8> {
    [&jpeg[..2], b"\xff\xe1\0\x22Exif\0\0", EXIF, &jpeg[2..]].concat()
}

/// Of a plain WebP of 48 by 64 pixels.
fn turned_webp(webp: &[u8]) -> Vec<u8> {
    let body =
        [b"WEBPVP8X\x0a\0\0\0\x08\0\0\0\x2f\0\0\x3f\0\0", &webp[12..], b"EXIF\x1a\0\0\0", EXIF].concat();
    [b"RIFF", &(body.len() as u32).to_le_bytes()[..], &body].concat()
}

/// Shows `QUARTERS` at 65 by 49 pixels, once it is turned as `orientation` says. Its tags follow its pixels.
fn turned_tiff(orientation: u16) -> Vec<u8> {
    let (width, height) = if orientation > 4 { (49, 65) } else { (65, 49) };
    let pixel = |at: u16| {
        let (column, row) = (at % width > width / 2, at / width > height / 2);
        let (across, down) = if orientation > 4 { (row, column) } else { (column, row) };
        let is_right = across != matches!(orientation, 2 | 3 | 6 | 7);
        let is_low = down != matches!(orientation, 3 | 4 | 7 | 8);
        QUARTERS[usize::from(is_right) + 2 * usize::from(is_low)]
    };
    // Both byte orders occur.
    let is_big_endian = orientation > 6;
    let short = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
    let long = if is_big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
    let length = width * height * 3;
    let mut tiff = [*if is_big_endian { b"MM\0*" } else { b"II*\0" }, long(u32::from(length) + 9)].concat();
    tiff.extend((0..width * height).flat_map(pixel).chain([0]));
    let layout = [(256, width), (257, height), (258, 8), (259, 1), (262, 2), (273, 8)];
    let tags = [&layout[..], &[(274, orientation), (277, 3), (278, height), (279, length)]].concat();
    tiff.extend(short(tags.len() as u16));
    for (tag, value) in tags {
        tiff.extend([&short(tag)[..], &short(3), &long(1), &short(value), &[0; 2]].concat());
    }
    tiff.extend([0; 4]);
    tiff
}

/// Cut off in the index at its end, which FFmpeg reads without a word.
fn without_last_track(mut mp4: Vec<u8>) -> Vec<u8> {
    mp4.truncate(mp4.windows(4).rposition(|it| it == b"trak").unwrap() - 4);
    mp4
}

/// Puts 70 MiB before the index, which ends the file as it ends a phone's recording.
fn with_far_index(mut mp4: Vec<u8>) -> Vec<u8> {
    let index = mp4.windows(4).rposition(|it| it == b"moov").unwrap() - 4;
    let mut padding = [&(70u32 << 20).to_be_bytes()[..], b"free"].concat();
    padding.resize(70 << 20, 0);
    mp4.splice(index..index, padding);
    mp4
}

/// Moves the tags, which end the file, before the tracks. The cover is then the first video stream.
fn cover_first(mut mp4: Vec<u8>) -> Vec<u8> {
    let [tracks, tags] = ["trak", "udta"].map(|name| position(&mp4, name).unwrap() - 4);
    mp4[tracks..].rotate_left(tags - tracks);
    mp4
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
