//! Nothing that is written tells where a photo was taken, unless that is asked for.

use serde_json::{Value, json};

use super::{encoding, size, stored};
use crate::support::exiftool;
use crate::support::tools::{Bench, Case};

const DATE: &str = "DateTimeOriginal: 2026:07:03 10:00:00";

/// The fixture `located.EXTENSION`: a photo with its date, and its place in every kind of metadata.
pub fn fixture(bench: &Bench, extension: &str) -> Vec<u8> {
    let plain = bench.ok("transform", json!([stored("quad"), [], encoding(extension, json!([]))]));
    let assignments = [
        "-EXIF:DateTimeOriginal=2026:07:03 10:00:00",
        "-EXIF:GPSLatitude=48.8583",
        "-EXIF:GPSMapDatum=Hideaway",
        "-XMP:GPSLatitude=48.8583",
        "-XMP:City=Hideaway",
        "-IPTC:Sub-location=Hideaway",
        "-PNG:Comment=Summer",
    ];
    exiftool::tagged(&bench.sandbox, &bench.bytes(&plain["Single"]), extension, &assignments)
}

/// The tags of the one file of a result. Its bytes are searched too, for the formats that ExifTool does not open.
fn examine(bench: &Bench, result: &Value) -> (String, bool) {
    let file = [&result["Single"], &result[0], &result["difference"]].into_iter().find(|it| !it.is_null());
    let bytes = bench.bytes(file.unwrap_or(result));
    let tags = exiftool::tags(&bench.sandbox, &bytes);
    let all = tags.clone() + &String::from_utf8_lossy(&bytes);
    (tags, all.contains("Hideaway") || all.contains("Latitude"))
}

fn hidden(name: &str, function: &'static str, arguments: Value, has_date: bool) -> Case {
    Case::ok(format!("location_is_left_out_{name}"), function, arguments, move |bench, result| {
        let (tags, tells_the_place) = examine(bench, &result);
        assert!(!tells_the_place, "{tags}");
        assert_eq!(tags.contains(DATE), has_date, "{tags}");
    })
}

pub fn cases() -> Vec<Case> {
    let to = |format: &str| encoding(format, json!([]));
    let photo = "@located.jpg";
    let as_stored = json!({ "Stored": [photo, "All", ["AsStored"]] });
    let mut cases = vec![
        hidden("as_stored", "transform", json!([as_stored, [], to("jpeg")]), true),
        hidden("of_many", "transform_many", json!([[photo, "@quad"], [], to("png")]), true),
        hidden("of_a_composite", "composite", json!([photo, photo, null, "Over", [], to("png")]), true),
        hidden("of_a_difference", "compare", json!([photo, photo, "AbsoluteError", []]), true),
        hidden("of_a_montage", "montage", json!([[photo], "Automatic", [], to("png")]), false),
        hidden("of_a_thumbnail", "photo_thumbnail", json!([photo, size(8, 8), to("miff")]), true),
        hidden("of_a_pdf", "images_to_pdf", json!([[photo]]), true),
    ];
    let from_jpeg = ["jpg", "png", "webp", "avif", "tiff", "miff"].map(|format| ("jpg", format));
    let to_png = ["png", "webp", "avif", "tiff"].map(|format| (format, "png"));
    for (from, format) in from_jpeg.into_iter().chain(to_png) {
        let arguments = json!([stored(&format!("located.{from}")), [], to(format)]);
        let has_date = format != "tiff";
        cases.push(hidden(&format!("from_{from}_to_{format}"), "transform", arguments, has_date));
    }
    let kept = json!([stored("located.jpg"), [], encoding("webp", json!(["KeepLocation"]))]);
    cases.push(Case::ok("location_is_kept_if_asked", "transform", kept, |bench, result| {
        let (tags, tells_the_place) = examine(bench, &result);
        assert!(tells_the_place && tags.contains("GPSLatitude: 48.858") && tags.contains(DATE), "{tags}");
    }));
    cases
}
