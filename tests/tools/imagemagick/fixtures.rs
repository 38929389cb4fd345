//! The inputs: tiny pictures whose every pixel is known, and a few real files.

use serde_json::{Value, json};

use super::pixels::*;
use super::{encoding, stored};
use crate::support::tools::{Bench, quickest_provider};
use crate::support::{images, pdf};

pub const PASSWORD: &str = "-p@ss 100%w 'é\"\n)";

pub fn make(bench: &Bench, name: &str) -> Vec<u8> {
    let picture =
        |width, height, paint: &dyn Fn(usize, usize) -> Rgba| Pixels::new(width, height, paint).pam();
    let spot = |ground, spot| picture(15, 15, &|x, y| if (x, y) == (7, 7) { spot } else { ground });
    let halves = |left, right| picture(16, 16, &|x, _| if x < 8 { left } else { right });
    let flat = |color| picture(4, 4, &|_, _| color);
    let converted = |from: &str, format: &str, options: Value| {
        bench.bytes(&bench.ok("transform", json!([stored(from), [], encoding(format, options)]))["Single"])
    };
    match name {
        "quad" => picture(16, 8, &|x, y| [RED, GREEN, BLUE, WHITE][x / 8 + y / 4 * 2]),
        "large" => picture(640, 320, &|x, y| [RED, GREEN, BLUE, WHITE][x / 320 + y / 160 * 2]),
        "step" => halves(gray(64), gray(192)),
        "mask" => halves(WHITE, BLACK),
        "half" => halves(RED, CLEAR),
        "ramp" => picture(16, 16, &|x, _| gray(64 + 8 * x as u8)),
        "dot" => spot(BLACK, WHITE),
        "speck" => spot(gray(128), gray(134)),
        "square" => picture(32, 32, &|x, y| if x.min(y) >= 8 && x.max(y) < 24 { WHITE } else { BLACK }),
        "slanted" => picture(64, 64, &|x, y| if (y + 64 - x / 8) % 16 < 3 { BLACK } else { WHITE }),
        "busy" => picture(16, 16, &|x, y| [(x * 97 + y * y * 31) as u8, (x * y * 23) as u8, (y * 57) as u8, 255]),
        "page" => picture(120, 48, &|_, _| WHITE),
        "red" => flat(RED),
        "blue" => flat(BLUE),
        "dark" => flat(gray(64)),
        "dark_and_wide" => picture(8, 4, &|_, _| gray(64)),
        "brown" => flat([200, 100, 50, 255]),
        "slate" => flat([60, 120, 180, 255]),
        "movie" => [RED, GREEN, BLUE].map(flat).concat(),
        "twitch" => [spot(WHITE, WHITE), spot(WHITE, RED)].concat(),
        "inverse" => picture(256, 1, &|x, _| gray(255 - x as u8)),
        "inverse_hald" => picture(8, 8, &|x, y| {
            let inverse = |shift: usize| 255 - 85 * ((y * 8 + x) >> shift & 3) as u8;
            [inverse(0), inverse(2), inverse(4), 255]
        }),
        "raw" => vec![255, 0, 0, 0, 0, 255],
        "garbage" => b"Remember to back these up.\n".into(),
        "bmp" | "gif" => converted("quad", name, json!([])),
        "gray_png" => converted("step", "png", json!([{ "Colorspace": "Gray" }])),
        "cmyk_jpeg" => converted("brown", "jpeg", json!([{ "Colorspace": "Cmyk" }])),
        "photo" => with_exif(&converted("large", "jpeg", json!([{ "Quality": 95 }]))),
        "small_photo" => converted("quad", "jpeg", json!([])),
        "cut_photo" => bench.bytes(&bench.fixture("photo"))[..1200].into(),
        "padded_photo" => {
            let photo = bench.bytes(&bench.fixture("photo"));
            let (data, end) = photo.split_at(photo.len() - 2);
            [data, &[0; 20], end].concat()
        }
        "named_photo" => with_names(&converted("quad", "jpeg", json!([]))),
        "cut_png" => first_half(converted("large", "png24", json!([]))),
        "cut_interlaced_png" => first_half(converted("large", "png24", json!([{ "Interlace": "Png" }]))),
        "bad_stream" => pdf::damaged(name),
        "bad_profile" => {
            let mut file = bench.bytes(&bench.fixture("wide_gamut"));
            let signature = file.windows(4).position(|word| word == b"acsp").unwrap();
            file[signature] = b'x';
            file
        }
        "fax" => converted("square", "tiff", json!([{ "Compression": "Group4" }])),
        "optimised" => {
            let steps = json!([{ "Read": stored("twitch") }, { "Sequence": "OptimizeFrames" }]);
            bench.bytes(&bench.ok("render", json!([steps, encoding("gif", json!([]))]))["Single"])
        }
        "wide_gamut" => {
            let tagged = json!([stored("brown"), [{ "ApplyProfile": "@adobe_rgb" }], encoding("tiff", json!([]))]);
            bench.bytes(&bench.ok("transform", tagged)["Single"])
        }
        "pdf" => {
            let contents = vec!["1 0 0 rg 0 0 36 18 re f".into(), "0 0 1 rg 0 0 36 18 re f".into()];
            pdf::Document { contents, page: "/MediaBox [0 0 72 18]".into(), ..Default::default() }.bytes()
        }
        "locked_pdf" => {
            let lock = json!({ "Encrypt": { "user_password": PASSWORD, "owner_password": "owner" } });
            bench.bytes(&bench.ok("qpdf.transform", json!(["@pdf", null, [lock]]))["pdf"])
        }
        "svg" => br#"<svg xmlns="http://www.w3.org/2000/svg" width="8" height="4"><path d="M0 0h4v4H0" fill="red"/></svg>"#.into(),
        "mvg" => b"push graphic-context\nviewbox 0 0 4 4\nrectangle 0,0 2,2\npop graphic-context\n".into(),
        "msl" => br#"<?xml version="1.0"?><image size="4x4"><read filename="xc:red"/></image>"#.into(),
        "cdl" => "<ColorCorrectionCollection><ColorCorrection><SOPNode><Slope>0.5 1 1</Slope></SOPNode>\
                  <SATNode><Saturation>1</Saturation></SATNode></ColorCorrection></ColorCorrectionCollection>"
            .into(),
        "mono_font" => packaged(bench, "/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf"),
        "srgb" => packaged(bench, "/usr/share/color/icc/ghostscript/srgb.icc"),
        "adobe_rgb" => packaged(bench, "/usr/share/color/icc/ghostscript/a98.icc"),
        _ if let Some(extension) = name.strip_prefix("located.") => super::location::fixture(bench, extension),
        _ => panic!("there is no fixture {name}"),
    }
}

/// Adds the model `Rex-1`, and the orientation of a camera that was held on its side.
fn with_exif(jpeg: &[u8]) -> Vec<u8> {
    let exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x02\
        \x01\x10\0\x02\0\0\0\x06\0\0\0\x26\
        \x01\x12\0\x03\0\0\0\x01\0\x06\0\0\
        \0\0\0\0Rex-1\0";
    [&jpeg[..2], &[0xff, 0xe1, 0, exif.len() as u8 + 2], exif, &jpeg[2..]].concat()
}

/// Adds a make and a comment in Latin-1, and an artist in UTF-8.
fn with_names(jpeg: &[u8]) -> Vec<u8> {
    let exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x02\
        \x01\x0f\0\x02\0\0\0\x07\0\0\0\x26\
        \x01\x3b\0\x02\0\0\0\x09\0\0\0\x2d\
        \0\0\0\0M\xfcller\0Zo\xc3\xab \xe6\x9d\x8e\0";
    [&jpeg[..2], &[0xff, 0xe1, 0, exif.len() as u8 + 2], exif, b"\xff\xfe\0\x07Gr\xfc\xdfe", &jpeg[2..]]
        .concat()
}

fn first_half(mut file: Vec<u8>) -> Vec<u8> {
    file.truncate(file.len() / 2);
    file
}

/// A file from the tool's own image.
fn packaged(bench: &Bench, path: &str) -> Vec<u8> {
    let provider = quickest_provider(&["imagemagick"]);
    let image = images::built(&["imagemagick", "--provider", &provider]);
    let job = ["job", "run", "--provider", &provider, "--image", &image, "--output", "file", "--"];
    let result = bench.sandbox.rex(&[&job[..], &["cp", path, "/tmp/outputs/file"]].concat()).exits(0).json();
    bench.bytes(&result["value"]["outputs"]["file"])
}
