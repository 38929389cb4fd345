//! `pdftocairo`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::picture::{Picture, RED, WHITE, size};
use crate::support::tools::{Bench, Case};

pub fn cases() -> Vec<Case> {
    [selections(), sizes(), looks(), raster_formats(), vector_formats(), refusals()]
        .into_iter()
        .flatten()
        .collect()
}

/// At 72 pixels per inch, a page's red bar has 100 pixels for each unit of its number.
fn page_number(bench: &Bench, file: &Value) -> usize {
    Picture::of_png(&bench.bytes(file)).count(RED) / 100
}

/// A case that draws page 1 alone, and checks the file.
fn first_page(
    name: &str,
    pdf: &str,
    format: &str,
    mut options: Value,
    check: impl FnOnce(Vec<u8>) + Send + 'static,
) -> Case {
    options["last_page"] = 1.into();
    Case::ok(format!("cairo_{name}"), "pdftocairo", json!([pdf, format, options]), |bench, out| {
        assert_eq!(out["PageFiles"].as_array().unwrap().len(), 1);
        check(bench.bytes(&out["PageFiles"][0]));
    })
}

fn selections() -> Vec<Case> {
    let pages = |name: &str, mut options: Value, expected: &'static [usize]| {
        options["resolution"] = 72.into();
        Case::ok(format!("cairo_{name}"), "page_images", json!(["@dozen", options]), move |bench, images| {
            let numbers: Vec<_> =
                images.as_array().unwrap().iter().map(|it| page_number(bench, it)).collect();
            assert_eq!(numbers, expected);
        })
    };
    let single = json!({ "single_file": true, "page_selection": "Even", "resolution": 72 });
    vec![
        pages("all_pages_in_order", json!({}), &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]),
        pages("odd_pages", json!({ "page_selection": "Odd", "first_page": 8 }), &[9, 11]),
        pages("even_pages", json!({ "page_selection": "Even", "last_page": 5 }), &[2, 4]),
        pages("first_of_a_range", json!({ "single_file": true, "first_page": 3, "last_page": 7 }), &[3]),
        Case::ok(
            "cairo_first_selected_page",
            "pdftocairo",
            json!(["@dozen", "Png", single]),
            |bench, out| {
                assert_eq!(page_number(bench, &out["SingleFile"]), 2);
            },
        ),
        Case::new(
            "cairo_images",
            "cairo_images",
            json!([{ "PageFiles": ["@dozen", "@garbage"] }]),
            |bench, images| {
                assert_eq!(images, json!([bench.fixture("dozen"), bench.fixture("garbage")]));
            },
        ),
        Case::ok("cairo_pdf", "cairo_pdf", json!([{ "SingleFile": "@dozen" }]), |bench, pdf| {
            assert_eq!(pdf, bench.fixture("dozen"));
        }),
        Case::err(
            "cairo_pdf_of_pages",
            "cairo_pdf",
            json!([{ "PageFiles": [] }]),
            "InvalidRequest",
            "page images",
        ),
    ]
}

fn sizes() -> Vec<Case> {
    let sized = |name: &str, pdf: &str, options: Value, expected: (usize, usize)| {
        first_page(name, pdf, "Png", options, move |file| assert_eq!(size(&file), expected))
    };
    let crop = json!({ "resolution": 72, "crop": { "x": 5, "y": 60, "width": 8, "height": 4 } });
    vec![
        sized("default_size", "@dozen", json!({ "last_page": 1 }), (300, 150)),
        sized("turned_page", "@described", json!({ "resolution": 36 }), (36, 72)),
        sized("two_resolutions", "@dozen", json!({ "resolution_x": 36, "resolution_y": 144 }), (72, 144)),
        sized("longer_side", "@dozen", json!({ "scale_to": 50 }), (50, 25)),
        sized("both_sides", "@dozen", json!({ "scale_to_x": 40, "scale_to_y": 90 }), (40, 90)),
        sized("in_proportion", "@dozen", json!({ "scale_to_x": -1, "scale_to_y": 20 }), (40, 20)),
        sized("crop_box", "@cropped", json!({ "resolution": 72 }), (100, 50)),
        sized("media_box", "@cropped", json!({ "resolution": 72, "crop_box": false }), (144, 72)),
        sized("to_the_edge", "@dozen", json!({ "resolution": 72, "crop": { "x": 44, "y": 2 } }), (100, 70)),
        first_page("rectangle", "@dozen", "Png", crop, |file| {
            let picture = Picture::of_png(&file);
            assert_eq!((picture.width, picture.height, picture.count(RED)), (8, 4, 10));
        }),
    ]
}

fn looks() -> Vec<Case> {
    let seen = |name: &str, options: Value, check: fn(Picture, BTreeSet<[u8; 4]>)| {
        first_page(name, "@dozen", "Png", options, move |file| {
            let picture = Picture::of_png(&file);
            let colours = picture.pixels.iter().copied().collect();
            check(picture, colours);
        })
    };
    let mut cases = vec![
        seen("in_colour", json!({}), |picture, _| {
            assert_eq!([picture.at(0, 0), picture.at(0, 149)], [WHITE, RED])
        }),
        seen("in_grey", json!({ "color": "Grayscale" }), |_, colours| {
            assert!(
                colours.len() > 2
                    && colours.iter().all(|[red, green, blue, _]| red == green && green == blue)
            );
        }),
        seen("in_black_and_white", json!({ "color": "Monochrome" }), |_, colours| {
            assert_eq!(colours, [[0, 0, 0, 255], WHITE].into());
        }),
        seen("on_clear_paper", json!({ "transparent": true }), |picture, _| {
            assert_eq!((picture.at(0, 0)[3], picture.at(0, 149)), (0, RED));
        }),
        seen("antialias_none", json!({ "antialias": "None" }), |_, colours| assert_eq!(colours.len(), 3)),
    ];
    cases.extend(["Gray", "Subpixel", "Fast", "Good", "Best"].map(|mode| {
        seen(&format!("antialias_{mode}"), json!({ "antialias": mode }), |_, colours| {
            assert!(colours.len() > 10)
        })
    }));
    cases
}

/// The marker of a JPEG file's frame, which is 0xC2 if it is progressive, and its number of components.
fn jpeg_frame(file: &[u8]) -> (u8, u8) {
    let frame = file.windows(10).find(|it| matches!(it, [0xFF, 0xC0 | 0xC2, 0, ..])).unwrap();
    (frame[1], frame[9])
}

fn raster_formats() -> Vec<Case> {
    let poor = json!({ "color": "Grayscale", "jpeg_options": ["quality=1", "progressive=y"] });
    let mut cases = vec![
        first_page("jpeg", "@dozen", "Jpeg", json!({}), |file| {
            assert_eq!((size(&file), jpeg_frame(&file)), ((300, 150), (0xC0, 3)));
        }),
        first_page("jpeg_options", "@dozen", "Jpeg", poor, |file| {
            assert_eq!(jpeg_frame(&file), (0xC2, 1));
            assert!(file.windows(64).any(|table| table == [255; 64]), "the quantisation is not the coarsest");
        }),
    ];
    let schemes =
        [("none", 1), ("lzw", 5), ("jpeg", 7), ("adeflate", 8), ("packbits", 32773), ("deflate", 32946_u16)];
    cases.extend(schemes.map(|(name, code)| {
        first_page(
            &format!("tiff_{name}"),
            "@dozen",
            "Tiff",
            json!({ "tiff_compression": name }),
            move |file| {
                assert_eq!(size(&file), (300, 150));
                // Tag 259 with one 16-bit value.
                let entry = [&[3, 1, 3, 0, 1, 0, 0, 0][..], &code.to_le_bytes()].concat();
                assert!(file.windows(entry.len()).any(|it| it == entry));
            },
        )
    }));
    cases
}

fn vector_formats() -> Vec<Case> {
    let holding = |format: &str, last_page: u64, parts: &'static [&'static str]| {
        let arguments = json!(["@dozen", format, { "first_page": 3, "last_page": last_page }]);
        Case::ok(format!("cairo_{format}"), "pdftocairo", arguments, move |bench, out| {
            let text = bench.text(&out["SingleFile"]);
            parts.iter().for_each(|part| assert!(text.contains(part), "{part}: {text:.2000}"));
        })
    };
    let some = json!({ "page_selection": "Even", "last_page": 4, "crop": { "width": 100, "height": 50 } });
    vec![
        holding(
            "PostScript",
            4,
            &["%!PS-Adobe-3.0\n", "%%Pages: 2", "(P4)", "%%CreationDate: Sat Jan  1 00:00:00 2000"],
        ),
        holding("EncapsulatedPostScript", 3, &["%!PS-Adobe-3.0 EPSF", "%%Pages: 1", "(P3)"]),
        holding("Svg", 3, &[r#"viewBox="0 0 144 72""#, "rgb(100%, 0%, 0%)"]),
        Case::ok("cairo_Pdf", "pdftocairo", json!(["@dozen", "Pdf", some]), |bench, out| {
            assert_eq!(bench.ok("plain_text", json!([out["SingleFile"]])), "P2\n\n\x0cP4\n\n\x0c");
            assert_eq!(
                bench.ok("pdfinfo", json!([out["SingleFile"], {}]))["creation_date"],
                "2000-01-01T00:00:00Z"
            );
        }),
        Case::ok(
            "cairo_Pdf_crop_box",
            "pdftocairo",
            json!(["@cropped", "Pdf", { "crop_box": true }]),
            |bench, out| {
                assert_eq!(
                    bench.ok("pdfinfo", json!([out["SingleFile"], {}]))["page_info"][0]["width"],
                    100.0
                );
            },
        ),
    ]
}

fn refusals() -> Vec<Case> {
    let refusals = [
        ("Svg", json!({}), "hold one page"),
        ("EncapsulatedPostScript", json!({ "first_page": 1, "last_page": 2 }), "hold one page"),
        ("Pdf", json!({ "single_file": true }), "single_file needs"),
        ("Pdf", json!({ "scale_to": 9 }), "scaling needs"),
        ("Tiff", json!({ "color": "Grayscale" }), "Grayscale needs"),
        ("Jpeg", json!({ "color": "Monochrome" }), "Monochrome needs the format Png"),
        ("Jpeg", json!({ "transparent": true }), "transparent needs"),
        ("Png", json!({ "transparent": true, "color": "Grayscale" }), "ignores color"),
        ("Png", json!({ "jpeg_options": ["quality=9"] }), "jpeg_options needs"),
        ("Jpeg", json!({ "jpeg_options": ["quality=9,optimize=y"] }), "may hold only"),
        ("Png", json!({ "tiff_compression": "lzw" }), "tiff_compression needs"),
        ("Tiff", json!({ "tiff_compression": "zip" }), "must be one of"),
        ("Png", json!({ "resolution": 9, "resolution_y": 9 }), "give resolution,"),
        ("Png", json!({ "resolution_x": -9 }), "resolution_x must be"),
        ("Png", json!({ "scale_to": 9, "scale_to_x": 9 }), "give scale_to,"),
        ("Png", json!({ "scale_to": 0 }), "scale_to must be"),
        ("Png", json!({ "scale_to": 32768 }), "scale_to must be"),
        ("Png", json!({ "scale_to_x": 0 }), "scale_to_x must be"),
        ("Png", json!({ "scale_to_y": -2 }), "scale_to_y must be"),
        ("Png", json!({ "page_selection": "Odd", "first_page": 2, "last_page": 2 }), "is not odd"),
        ("Png", json!({ "single_file": true, "first_page": 3, "last_page": 2 }), "before first_page"),
    ];
    let refused = |((format, options, text), number)| {
        Case::err(
            format!("cairo_refusal_{number}"),
            "pdftocairo",
            json!(["@dozen", format, options]),
            "InvalidRequest",
            text,
        )
    };
    refusals.into_iter().zip(1..).map(refused).collect()
}
