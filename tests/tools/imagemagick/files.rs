//! What is in the files: formats, options of encoders, metadata and raw pixels.

use serde_json::{Value, json};

use super::keywords::variants;
use super::pixels::*;
use super::{area, at, define, encoding, other, read, stored};
use crate::support::tools::{Bench, Case};

pub fn cases() -> Vec<Case> {
    [formats(), encoders(), descriptions(), samples(), lists(), conversions()].into_iter().flatten().collect()
}

/// Writes `steps`, and expects what `identify` says of the file at each JSON pointer.
fn written(name: &str, steps: Value, encoding: Value, expected: Value) -> Case {
    Case::ok(format!("writes_{name}"), "render", json!([steps, encoding]), move |bench, out| {
        says(&bench.ok("identify", json!([out["Single"], ["Verbose"]])), &expected);
    })
}

#[track_caller]
fn says(infos: &Value, expected: &Value) {
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(infos.pointer(pointer).unwrap_or(&Value::Null), value, "{pointer} of {infos}");
    }
}

/// Each format is read back, and holds no time of its writing.
fn formats() -> Vec<Case> {
    let format = |name: &'static str| {
        let arguments = json!([stored("large"), [{ "Crop": area(32, 32, 0, 0) }, "ResetPage"], encoding(name, json!([]))]);
        Case::ok(format!("format_{name}"), "transform", arguments, move |bench, out| {
            let pixels = Pixels::decode(bench, &out["Single"]);
            assert!(pixels.size == (32, 32) && pixels.is(9, 9, RED), "{pixels:?}");
            let text = bench.text(&out["Single"]).replace("2000", "");
            assert!(!["tIME", "date:", "(D:2", "Date>2"].iter().any(|it| text.contains(it)));
        })
    };
    ["png", "jpeg", "gif", "tiff", "webp", "avif", "jp2", "pdf", "pdfa"].map(format).into()
}

fn encoders() -> Vec<Case> {
    let busy = || json!([read("busy")]);
    let compressed = |(variant, shown): (Value, &str)| {
        let (name, options) = (
            format!("compression_{}", variant.as_str().unwrap_or("other")),
            json!([{ "Compression": variant }]),
        );
        written(&name, busy(), encoding("tiff", options), json!({ "/0/properties/compression": shown }))
    };
    let compressions = variants("None Fax Group4 Jpeg Lzw Rle Zip Zstd", "LZMA");
    let shown = ["None", "Fax", "Group4", "JPEG", "LZW", "RLE", "Zip", "Zstd", "LZMA"];
    let mut cases: Vec<_> = compressions.into_iter().zip(shown).map(compressed).collect();
    let interlaced = |(variant, (format, shown)): (Value, (&str, &str))| {
        let (name, options) =
            (format!("interlace_{}", variant.as_str().unwrap_or("other")), json!([{ "Interlace": variant }]));
        written(&name, busy(), encoding(format, options), json!({ "/0/properties/interlace": shown }))
    };
    let shown = [
        ("png", "None"),
        ("png", "PNG"),
        ("jpeg", "JPEG"),
        ("gif", "GIF"),
        ("jpeg", "JPEG"),
        ("png", "PNG"),
        ("png", "PNG"),
    ];
    cases.extend(variants("None Line Plane Gif Jpeg Png", "PNG").into_iter().zip(shown).map(interlaced));

    let set = |settings: Value, fixture| -> Value {
        let settings =
            settings.as_object().unwrap().iter().map(|(name, value)| json!({ "Setting": { name: value } }));
        settings.chain([read(fixture)]).collect()
    };
    let apply = |fixture, operations: Value| json!([read(fixture), { "Group": operations }]);
    let plain = |format| encoding(format, json!([]));
    let jpeg = json!({ "/0/properties/quality": "42", "/0/properties/jpeg:sampling-factor": "2x1,1x1,1x1", "/0/properties/resolution.y": "150" });
    let comment = json!([{ "SetProperty": ["comment", "kept"] }, { "SetProperty": ["label", "lost"] }, { "DeleteProperty": "label" }]);
    let timing = json!([{ "AnimationDelay": 25 }, { "AnimationLoop": 3 }]);
    cases.extend([
        written("jpeg_options", busy(), encoding("jpeg", json!([{ "Quality": 42 }, { "SamplingFactor": "4:2:2" }, { "Density": at(300, 150) }])), jpeg.clone()),
        written("jpeg_settings", set(json!({ "Quality": 42, "SamplingFactor": "4:2:2", "Density": at(300, 150) }), "busy"), plain("jpeg"), jpeg),
        written("deep_gray", busy(), encoding("tiff", json!([{ "Depth": 16 }, { "Colorspace": "Gray" }])), json!({ "/0/depth": 16, "/0/colorspace": "Gray" })),
        written("bzip", busy(), encoding("miff", json!([{ "Compression": "BZip" }])), json!({ "/0/properties/compression": "BZip" })),
        written("define", busy(), encoding("tiff", json!([define("tiff", "endian", "msb")])), json!({ "/0/properties/tiff:endian": "msb" })),
        written(
            "settings",
            set(json!({ "Dispose": "Previous",  "Intent": "Saturation", "Units": "PixelsPerCentimeter" }), "busy"),
            plain("miff"),
            json!({
                "/0/properties/dispose": "Previous", 
                "/0/properties/renderingIntent": "Saturation", "/0/properties/units": "PixelsPerCentimeter",
            }),
        ),
        written("depth", json!([read("busy"), { "Setting": { "Depth": 16 } }]), plain("miff"), json!({ "/0/depth": 16 })),
        written("endian", set(json!({ "Endian": "MSB" }), "busy"), plain("tiff"), json!({ "/0/properties/tiff:endian": "msb" })),
 written("scene", set(json!({ "Scene": 7 }), "movie"), plain("miff"), json!({ "/2/properties/scene": "9" })),
        written("properties", apply("busy", comment), plain("png"), json!({ "/0/properties/comment": "kept", "/0/properties/label": null })),
        written("exif", apply("photo", json!([])), plain("jpeg"), json!({ "/0/properties/exif:Model": "Rex-1" })),
        written("stripped_early", apply("photo", json!(["StripMetadata"])), plain("jpeg"), json!({ "/0/properties/exif:Model": null })),
        written("stripped_late", json!([read("photo")]), encoding("jpeg", json!(["StripMetadata"])), json!({ "/0/properties/exif:Model": null })),
        written("animation", apply("movie", timing), plain("gif"), json!({ "/2/properties/delay": "25x100", "/0/properties/iterations": "3" })),
        Case::ok("writes_partitions", "render", json!([[read("brown")], { "format": { "name": "rgb" }, "mode": "Separate", "options": [{ "Interlace": "Partition" }] }]), |bench, out| {
            let mut planes: Vec<_> = out["Multiple"].as_array().unwrap().iter().map(|file| bench.bytes(file)).collect();
            planes.sort();
            assert_eq!(planes, [[50; 16], [100; 16], [200; 16]]);
        }),
        Case::ok("writes_precision", "render", json!([set(json!({ "Precision": 2 }), "step"), plain("json")]), |bench, out| {
            assert!(bench.text(&out["Single"]).contains("\"mean\": 1.3e+02,"));
        }),
    ]);
    cases
}

fn descriptions() -> Vec<Case> {
    let described = |name: &str, fixture: &str, options: Value, expected: Value| {
        Case::ok(format!("identify_{name}"), "identify", json!([fixture, options]), move |_, infos| {
            says(&infos, &expected)
        })
    };
    let photo = json!({
        "/0/format": "JPEG", "/0/mime_type": "image/jpeg", "/0/width": 320, "/0/height": 640, "/0/depth": 8, "/0/colorspace": "sRGB",
        "/0/has_alpha": false, "/0/orientation": "RightTop", "/0/properties/exif:Model": "Rex-1", "/0/properties/signature": null, "/1": null,
    });
    vec![
        described("photo", "@photo", json!([]), photo.clone()),
        described("ping", "@cut_photo", json!(["Ping"]), photo),
        described(
            "frames",
            "@movie",
            json!([]),
            json!({ "/2/frame_index": 2, "/2/width": 4, "/2/orientation": "Undefined" }),
        ),
        described(
            "opaque_gray",
            "@gray_png",
            json!([]),
            json!({ "/0/colorspace": "Gray", "/0/has_alpha": false, "/0/mime_type": "image/png" }),
        ),
        described("alpha", "@half", json!([]), json!({ "/0/has_alpha": true })),
        described(
            "verbose",
            "@step",
            json!(["Verbose"]),
            json!({ "/0/properties/channelStatistics.red.mean": "128", "/0/properties/userTime": null }),
        ),
        described(
            "moments",
            "@dot",
            json!(["Moments"]),
            json!({ "/0/properties/channelMoments.red.centroid.x": "7" }),
        ),
        described(
            "features",
            "@step",
            json!([{ "Features": 1 }]),
            json!({ "/0/properties/channelFeatures.red.contrast.vertical": "0" }),
        ),
        described(
            "undefined_statistics",
            "@red",
            json!([{ "Features": 1 }, "Moments"]),
            json!({ "/0/width": 4 }),
        ),
        Case::ok("reads_exif", "read_exif", json!(["@photo"]), |_, tags| {
            assert_eq!(tags, json!({ "Model": "Rex-1", "Orientation": "6" }))
        }),
    ]
}

fn samples() -> Vec<Case> {
    let extracted = |name: &str, fixture: &str, spec: Value, expected: Vec<u8>| {
        Case::ok(format!("pixels_{name}"), "extract_pixels", json!([fixture, spec]), move |bench, buffer| {
            assert_eq!(bench.bytes(&buffer), expected);
            assert_eq!(buffer["storage_type"], *spec.get("storage_type").unwrap_or(&json!("Char")));
        })
    };
    let corner = json!({ "Rectangle": area(1, 1, 0, 0) });
    let typed = |storage: &str, full: &[u8]| {
        let spec = json!({ "region": corner, "channels": ["Red", "Green"], "storage_type": storage });
        extracted(storage, "@red", spec, [full, &vec![0; full.len()]].concat())
    };
    let mapped = |name, channels: Value, samples| {
        extracted(name, "@brown", json!({ "region": corner, "channels": channels }), samples)
    };
    let seam = json!({ "region": { "Rectangle": area(1, 2, 0, 3) } });
    vec![
        extracted("whole", "@brown", json!({}), [200, 100, 50].repeat(16)),
        extracted("from_the_top", "@bmp", seam.clone(), vec![255, 0, 0, 0, 0, 255]),
        extracted("of_a_palette", "@gif", seam, vec![255, 0, 0, 0, 0, 255]),
        extracted("of_gray", "@gray_png", json!({ "region": corner }), vec![64; 3]),
        extracted("of_frames", "@movie", json!({ "region": corner, "channels": ["Green"] }), vec![0, 255, 0]),
        mapped(
            "of_light",
            json!(["Blue", "Alpha", "Gray", "All", other("g")]),
            vec![50, 255, 118, 200, 100, 50, 255, 100],
        ),
        mapped("of_ink", json!(["Cmyk"]), vec![0, 128, 191, 55]),
        typed("Char", &[255]),
        typed("Short", &[255; 2]),
        typed("Quantum", &[255; 2]),
        typed("Integer", &[255; 4]),
        typed("Long", &[255; 4]),
        typed("Float", &65535f32.to_ne_bytes()),
        typed("Double", &65535f64.to_ne_bytes()),
    ]
}

fn lists() -> Vec<Case> {
    let domains = "Align Alpha Channel Colorspace Command Compose Compress Distort Dither Evaluate Filter Font Format Gravity \
                   Interlace Interpolate Kernel Metric Morphology Noise Orientation Policy Storage Tool Type Units";
    let entries = "Center Opaque Magenta sRGB -resize Multiply LZW Barrel Riemersma Pow Lanczos DejaVu-Sans WEBP NorthEast \
                   Plane Bilinear Disk PSNR Erode Poisson TopLeft MSL Short montage TrueColor PixelsPerInch Nearest";
    let listed = |(domain, entry): (Value, &'static str)| {
        Case::ok(
            format!("lists_{}", domain.as_str().unwrap_or("other")),
            "capabilities",
            json!([domain]),
            move |_, lines| {
                let lines: Vec<String> = serde_json::from_value(lines).unwrap();
                assert!(lines.iter().any(|line| line.contains(entry)), "{lines:?}");
                assert!(lines.iter().all(|line| !line.is_empty() && line == line.trim()));
            },
        )
    };
    let names = |function, wanted: [&'static str; 2]| {
        Case::ok(function, function, json!([]), move |_, names| {
            let names: Vec<String> = serde_json::from_value(names).unwrap();
            assert!(wanted.iter().all(|it| names.iter().any(|name| name == it)), "{names:?}");
            assert!(
                function != "formats"
                    || names.is_sorted_by(|a, b| a < b && *b == b.to_uppercase() && !b.contains('*'))
            );
        })
    };
    let mut cases: Vec<_> =
        variants(domains, "interpolate").into_iter().zip(entries.split_whitespace()).map(listed).collect();
    cases.extend([
        names("formats", ["HEIC", "PNG"]),
        names("font_names", ["DejaVu-Serif-Bold", "Noto-Sans-Thai-Regular"]),
        Case::ok("version", "version", json!([]), |_, info| {
            let has = |field: &str, text| info[field].as_str().unwrap().contains(text);
            assert!(
                has("version", "ImageMagick 7.") && has("features", "Modules") && has("delegates", "jpeg"),
                "{info}"
            );
        }),
    ]);
    cases
}

fn conversions() -> Vec<Case> {
    let gives = |function, argument: Value, expected: fn(&Bench) -> Value| {
        Case::new(function, function, json!([argument]), move |bench, value| {
            assert_eq!(value, expected(bench))
        })
    };
    vec![
        gives("stored_image", json!("@red"), |bench| json!({ "Stored": [bench.fixture("red"), "All", []] })),
        gives(
            "encode_as",
            json!("gif"),
            |_| json!({ "format": { "name": "gif" }, "mode": "Adjoin", "options": [] }),
        ),
        gives("output_image", json!({ "Single": "@red" }), |bench| json!({ "Ok": bench.fixture("red") })),
        gives("output_images", json!({ "Multiple": ["@red", "@blue"] }), |bench| {
            json!([bench.fixture("red"), bench.fixture("blue")])
        }),
        gives("pdf_as_image", json!("@pdf"), |bench| bench.fixture("pdf")),
        gives("image_as_pdf", json!("@pdf"), |bench| bench.fixture("pdf")),
        Case::ok("images_to_pdf", "images_to_pdf", json!([["@photo", "@movie"]]), |bench, pdf| {
            assert_eq!(bench.ok("qpdf.show_npages", json!([pdf, null])), 4);
            assert_eq!(Pixels::decode(bench, &pdf).size, (320, 640));
        }),
    ]
}
