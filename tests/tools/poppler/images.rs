//! `pdfimages`.

use serde_json::{Value, json};

use super::USER_PASSWORD;
use crate::support::picture::{Picture, RED};
use crate::support::tools::Case;

/// A case that names the files that come out of one page, and how each begins.
fn saved(format: &str, page: u64, expected: &'static [(&str, &[u8])]) -> Case {
    // The pictures on page 2 cannot be decoded, and each format copies only one of them.
    let options = json!({ "format": format, "first_page": page, "last_page": page, "salvage": page == 2 });
    Case::ok(format!("images_{format}"), "pdfimages", json!(["@pictures", options]), move |bench, out| {
        let files = bench.tree(&out);
        for (name, start) in expected {
            let file = files.get(*name).unwrap_or_else(|| panic!("no {name} in {files:?}"));
            assert!(bench.bytes(file).starts_with(start), "{name}");
        }
    })
}

pub fn cases() -> Vec<Case> {
    let numbered = json!({ "format": "All", "include_page_numbers": true });
    let locked = json!({ "user_password": USER_PASSWORD });
    vec![
        saved(
            "Default",
            1,
            &[("image-000.ppm", b"P6\n2 1\n255\n\xFF\0\0\xFF\0\0"), ("image-001.ppm", b"P6\n1 1")],
        ),
        saved("Png", 1, &[("image-000.png", b"\x89PNG"), ("image-001.png", b"\x89PNG")]),
        saved("Tiff", 1, &[("image-000.tif", b"II*\0\x0e\0\0\0\xFF\0\0"), ("image-001.tif", b"II*")]),
        saved("JpegNative", 1, &[("image-000.ppm", b"P6"), ("image-001.jpg", b"\xFF\xD8\xFF\xDB")]),
        saved("Jpeg2000Native", 2, &[("image-000.jp2", b"JPX")]),
        saved("Jbig2Native", 2, &[("image-001.jb2e", b"JB2")]),
        saved("CcittNative", 2, &[("image-002.ccitt", b"FAX"), ("image-002.params", b"-1 ")]),
        Case::ok("images_all_by_page", "pdfimages", json!(["@pictures", numbered]), |bench, out| {
            let images = bench.call("extracted_images", json!([out]));
            let names: Vec<_> =
                images.as_object().unwrap().keys().map(|name| &name["image-".len()..]).collect();
            assert_eq!(
                names[..5],
                ["001-000.png", "001-001.jpg", "002-002.jp2", "002-003.jb2e", "002-004.ccitt"]
            );
            assert_eq!(names.len() + 1, bench.tree(&out).len());
            assert_eq!(Picture::of_png(&bench.bytes(&images["image-001-000.png"])).pixels, [RED; 2]);
        }),
        Case::new("images_of_an_empty_folder", "extracted_images", json!(["@empty_folder"]), |_, images| {
            assert_eq!(images, json!({}));
        }),
        Case::ok(
            "images_of_a_locked_file_keep_their_numbers",
            "pdfimages_list",
            json!(["@locked_pictures", locked]),
            |bench, rows| {
                let objects = bench.ok("qpdf.json", json!(["@locked_pictures", USER_PASSWORD, {}]));
                let objects: Value = bench.text(&objects["json"]).parse().unwrap();
                for (row, image) in [(0, 0), (1, 1)] {
                    assert_eq!(
                        format!("{} 0 R", rows[row]["object"]),
                        objects["pages"][0]["images"][image]["object"]
                    );
                }
            },
        ),
        Case::ok("images_are_listed", "pdfimages_list", json!(["@pictures", {}]), |_, rows| {
            let expected = json!({
                "page": 1, "index": 0, "image_type": "image", "width": 2, "height": 1, "color": "rgb", "components": 3,
                "bits_per_component": 8, "encoding": "image", "interpolation": true, "object": 4, "generation": 0,
                "x_pixels_per_inch": 4, "y_pixels_per_inch": 1, "size": "13B", "ratio": "217%",
            });
            assert_eq!(rows[0], expected);
            let column =
                |name: &str| Value::from_iter(rows.as_array().unwrap().iter().map(|row| row[name].clone()));
            assert_eq!(
                column("encoding"),
                json!(["image", "jpeg", "jpx", "jbig2", "ccitt", "image", "image"])
            );
            assert_eq!(column("object"), json!([4, 5, 6, 7, 8, 0, 0]));
            assert_eq!(column("x_pixels_per_inch"), json!([4, 2, 2, 2, 2, 4, 0]));
        }),
    ]
}
