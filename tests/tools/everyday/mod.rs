//! What phones, scanners and office programs make comes out of every function as its owner sees it.
//!
//! Each input shows the same picture. Each function is run over all of them, and must give that picture.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::picture::Picture;
use crate::support::tools::{Bench, quickest_provider};
use crate::support::{images, pdf, repository, trial};

const WIDTH: usize = 96;
const HEIGHT: usize = 64;
const QUARTERS: [[u8; 3]; 4] = [[200, 60, 50], [70, 160, 80], [60, 90, 190], [255; 3]];

/// How far a sample may be off. Ink cannot show the blue, and without a profile each viewer shows it in its own way.
fn tolerance(input: &str) -> u8 {
    match input {
        "ink.jpg" => 30,
        "untagged_ink.tif" => 45,
        _ => 8,
    }
}

/// Shows the top left of each input as a viewer would, one below the other, on a colour that none of them has.
const VIEW: &str = r#"for file in /bundle/inputs/*; do
    magick "$file" -delete 0--2 -auto-orient +repage -profile /usr/share/color/icc/ghostscript/srgb.icc -colorspace sRGB \
        -background white -alpha remove -background magenta -extent 96x64 -strip miff:-
done | magick - -append PNG24:/tmp/outputs/files"#;

/// Makes an image of an input.
type Function = fn(&Bench, Value) -> Value;

const OF_IMAGES: &[(&str, Function)] = &[
    ("to_png", |bench, image| converted(bench, image, "png", json!([]))),
    ("to_jpeg", |bench, image| converted(bench, image, "jpeg", json!([]))),
    ("to_webp", |bench, image| converted(bench, image, "webp", json!([]))),
    ("to_gif", |bench, image| converted(bench, image, "gif", json!([]))),
    ("to_pdf", |bench, image| last_page(bench, converted(bench, image, "pdf", json!([])))),
    ("stripped", |bench, image| converted(bench, image, "jpeg", json!(["StripMetadata"]))),
    ("cropped", |bench, image| {
        converted(bench, image, "tiff", json!([{ "Crop": { "width": 90, "height": 60, "x": 0, "y": 0 } }]))
    }),
    ("appended", |bench, image| {
        let canvas = json!({ "Canvas": [{ "width": 1, "height": 1 }, { "value": "gray" }] });
        let steps =
            json!([{ "Read": canvas }, { "Read": stored(image) }, { "Sequence": "AppendHorizontal" }]);
        last(bench.ok("render", json!([steps, {}])))
    }),
    ("transform_many", |bench, image| {
        last(bench.ok("transform_many", json!([[image], [], encoding("tiff", "Adjoin")])))
    }),
    ("photo_thumbnail", |bench, image| {
        bench.ok("photo_thumbnail", json!([image, whole(), encoding("jpeg", "Adjoin")]))
    }),
    ("photo_sheet", |bench, image| {
        bench.ok("photo_sheet", json!([[["", image]], { "tile": whole(), "margin": 0 }, {}]))
    }),
    ("as_a_background", |bench, image| {
        last(bench.ok("composite", json!([image, "@pixel", null, "Over", [], encoding("jpeg", "Separate")])))
    }),
    ("as_an_overlay", |bench, image| {
        last(bench.ok("composite", json!(["@paper", image, null, "Over", [], {}])))
    }),
    ("montage", |bench, image| {
        let tiles = json!([{ "Geometry": "96x64>+0+0" }]);
        last(bench.ok("montage", json!([[image], { "Grid": [1, 1] }, tiles, encoding("jpeg", "Separate")])))
    }),
    ("extract_pixels", |bench, image| {
        let samples = bench.bytes(&bench.ok("extract_pixels", json!([image, {}])));
        bench.put([b"P6 96 64 255\n", &samples[samples.len() - WIDTH * HEIGHT * 3..]].concat())
    }),
    ("images_to_pdf", |bench, image| {
        let pdf = bench.ok("images_to_pdf", json!([[image]]));
        let pictures = bench.ok("poppler.pdfimages_list", json!([pdf, {}]));
        let share = |picture: &Value| {
            picture["ratio"].as_str().unwrap().trim_end_matches('%').parse::<f64>().unwrap()
        };
        // The profile of ink is far larger than these pixels.
        let is_small = |picture: &Value| share(picture) < 30.0 || picture["color"] == "icc";
        assert!(pictures.as_array().unwrap().iter().all(is_small), "{pictures}");
        last_page(bench, pdf)
    }),
];

const OF_PDFS: &[(&str, Function)] = &[
    ("page_images", last_page),
    ("page_as_jpeg", |bench, pdf| redrawn(bench, pdf, "Jpeg")),
    ("page_as_tiff", |bench, pdf| redrawn(bench, pdf, "Tiff")),
    ("page_as_pdf", |bench, pdf| last_page(bench, redrawn(bench, pdf, "Pdf"))),
    ("page_as_svg", |bench, pdf| redrawn(bench, pdf, "Svg")),
    ("page_as_eps", |bench, pdf| redrawn(bench, pdf, "EncapsulatedPostScript")),
];

pub fn trials() -> Vec<Trial> {
    let row = |(name, function): (&str, Function), ending: &'static str| {
        trial(format!("everyday::{name}"), move || gives_the_picture(function, ending))
    };
    let mut trials: Vec<_> = OF_IMAGES.iter().map(|it| row(*it, "")).collect();
    trials.extend(OF_PDFS.iter().map(|it| row(*it, ".pdf")));
    trials.push(trial("everyday::identify_and_compare", describe_the_picture));
    images::needed(trials)
}

fn gives_the_picture(function: Function, ending: &str) {
    let bench = bench();
    let mut inputs = inputs(&bench);
    inputs.retain(|name, _| name.ends_with(ending));
    let results: BTreeMap<_, _> =
        inputs.into_iter().map(|(name, file)| (name, function(&bench, file))).collect();
    let view = Picture::of_png(&bench.bytes(&shell(&bench, VIEW, &results)));
    assert_eq!(view.height, results.len() * HEIGHT);
    let seen =
        |index: usize| [(24, 16), (72, 16), (24, 48), (72, 48)].map(|(x, y)| view.at(x, index * HEIGHT + y));
    let is_right = |name: &str, quarters: &[[u8; 4]; 4]| {
        let mut samples = quarters.iter().zip(QUARTERS).flat_map(|(found, wanted)| found.iter().zip(wanted));
        samples.all(|(found, wanted)| found.abs_diff(wanted) <= tolerance(name))
    };
    let mut wrong: Vec<_> = results.keys().enumerate().map(|(index, name)| (name, seen(index))).collect();
    wrong.retain(|(name, quarters)| !is_right(name, quarters));
    assert!(wrong.is_empty(), "{wrong:?}");
}

fn describe_the_picture() {
    let bench = bench();
    let inputs = inputs(&bench);
    for (name, image) in &inputs {
        for frame in bench.ok("identify", json!([image, []])).as_array().unwrap() {
            assert_eq!([&frame["width"], &frame["height"]], [WIDTH, HEIGHT], "{name}");
        }
        let plain = if name.starts_with("transparent") { "transparent.png" } else { "deep.png" };
        let comparison = bench.ok("compare", json!([image, inputs[plain], "MeanAbsoluteError", []]));
        let error = comparison["distortion"].as_f64().unwrap() / 257.0;
        assert!(error < f64::from(tolerance(name)) / 3.0, "{name} differs by {error}");
    }
}

fn bench() -> Bench {
    Bench::new("imagemagick", |_, name| match name {
        "pixel" => b"P5 1 1 255\n\0".into(),
        _ => [&b"P5 96 64 255\n"[..], &[255; WIDTH * HEIGHT]].concat(),
    })
}

fn inputs(bench: &Bench) -> BTreeMap<String, Value> {
    static MADE: OnceLock<BTreeMap<String, Vec<u8>>> = OnceLock::new();
    let made = MADE.get_or_init(|| {
        let folder = shell(bench, include_str!("inputs.sh"), &BTreeMap::new());
        let files = bench.tree(&folder).into_iter().map(|(name, file)| (name, bench.bytes(&file)));
        files.chain([("turned_and_cropped.pdf".into(), turned_and_cropped())]).collect()
    });
    made.iter().map(|(name, bytes)| (name.clone(), bench.put(bytes))).collect()
}

/// The picture on its side, with bare paper for its white, on a black sheet that the crop box hides. The page
/// names a colourspace of ink, which it does not use.
fn turned_and_cropped() -> Vec<u8> {
    let quarter = |(color, corner): (&[u8; 3], &str)| {
        let [red, green, blue] = color.map(|sample| f64::from(sample) / 255.0);
        format!("{red:.3} {green:.3} {blue:.3} rg {corner} 32 48 re f ")
    };
    let quarters: String = QUARTERS.iter().zip(["100 0", "100 48", "132 0"]).map(quarter).collect();
    let page = "/MediaBox [0 0 164 96] /CropBox [100 0 164 96] /Rotate 90 /Resources << /ColorSpace << /Ink /DeviceCMYK >> >>";
    pdf::Document {
        contents: vec![format!("0 0 100 96 re f {quarters}")],
        page: page.into(),
        ..Default::default()
    }
    .bytes()
}

/// Runs a script in ImageMagick's image, but without the tool. Gives what it writes to `/tmp/outputs/files`.
fn shell(bench: &Bench, script: &str, files: &BTreeMap<String, Value>) -> Value {
    let provider = quickest_provider(&["imagemagick"]);
    let image = images::built(&["imagemagick", "--provider", &provider]);
    let policy = repository("policies/imagemagick.json");
    let mut arguments = vec!["job", "run", "--provider", &provider, "--image", &image, "--output", "files"];
    arguments.extend(["--policy", policy.to_str().unwrap()]);
    let input =
        |(index, file): (usize, &Value)| format!("file{index:02}={}", file["content"].as_str().unwrap());
    let inputs: Vec<_> = files.values().enumerate().map(input).collect();
    arguments.extend(inputs.iter().flat_map(|input| ["--input", input]));
    arguments.extend(["--", "sh", "-c", script]);
    bench.sandbox.rex(&arguments).exits(0).json()["value"]["outputs"]["files"].take()
}

fn whole() -> Value {
    json!({ "width": WIDTH, "height": HEIGHT })
}

fn stored(image: Value) -> Value {
    json!({ "Stored": [image, "All", []] })
}

fn encoding(format: &str, mode: &str) -> Value {
    json!({ "format": { "name": format }, "mode": mode })
}

fn converted(bench: &Bench, image: Value, format: &str, operations: Value) -> Value {
    last(bench.ok("transform", json!([stored(image), operations, encoding(format, "Separate")])))
}

fn last_page(bench: &Bench, pdf: Value) -> Value {
    last(bench.ok("poppler.page_images", json!([pdf, { "scale_to": WIDTH }])))
}

fn redrawn(bench: &Bench, pdf: Value, format: &str) -> Value {
    last(bench.ok(
        "poppler.pdftocairo",
        json!([pdf, format, { "resolution": 72, "first_page": 1, "last_page": 1 }]),
    ))
}

/// The last file of a list, or of either tool's output.
fn last(output: Value) -> Value {
    match output {
        Value::Array(mut files) => files.pop().unwrap(),
        Value::Object(file) if file.contains_key("content") => file.into(),
        variant => last(variant.as_object().unwrap().values().next().unwrap().clone()),
    }
}
