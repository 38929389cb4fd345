//! The documents that the cases start from.

use serde_json::json;

use crate::support::pdf::{Document, damaged, grey_jpeg, showing, stream, with_pages};
use crate::support::tools::Bench;

pub const PASSWORD: &str = "sesame";

pub fn make(bench: &Bench, name: &str) -> Vec<u8> {
    let transformed =
        |pdf: &str, option| bench.bytes(&bench.ok("transform", json!([pdf, null, [option]]))["pdf"]);
    match name {
        "a" => with_pages(&["A1", "A2", "A3"]),
        "b" => with_pages(&["B1", "B2"]),
        "long" => with_pages(&["L1", "L2", "L3", "L4", "L5", "L6", "L7", "L8", "L9", "L10", "L11", "L12"]),
        "garbage" => b"These are not the bytes of a PDF.".into(),
        "damaged" => {
            String::from_utf8(with_pages(&["D1"])).unwrap().replace("startxref\n", "startxref\n9").into()
        }
        "overstated" => String::from_utf8(with_pages(&["O1"])).unwrap().replace("/Size 6", "/Size 8").into(),
        "no_size" => String::from_utf8(with_pages(&["N1"])).unwrap().replace("/Size 6", "").into(),
        "guide" => super::bookmarks::guide("G"),
        "manual" => super::bookmarks::guide("M"),
        "packed_guide" => transformed("@guide", json!({ "ObjectStreams": "Generate" })),
        "locked_guide" => {
            transformed("@guide", json!({ "Encrypt": { "user_password": PASSWORD, "owner_password": "o" } }))
        }
        "with_attachment" => {
            let catalog = "/Names << /EmbeddedFiles << /Names [(a) << /F (a.txt) >>] >> >>".into();
            Document { contents: vec![showing("W1")], catalog, ..Document::default() }.bytes()
        }
        "wordy" => with_pages(&[&"the same words again ".repeat(500)]),
        "stored" => transformed("@wordy", json!({ "CompressionLevel": 0 })),
        "packed" => transformed("@a", json!({ "ObjectStreams": "Generate" })),
        "turned" => {
            Document { contents: vec![showing("T1")], page: "/Rotate 90".into(), ..Document::default() }
                .bytes()
        }
        "locked" => {
            transformed("@a", json!({ "Encrypt": { "user_password": PASSWORD, "owner_password": "owner" } }))
        }
        "rich" => rich(),
        _ => damaged(name),
    }
}

/// One page with something for each option to act on.
fn rich() -> Vec<u8> {
    let appearance = |text| {
        stream("/Subtype /Form /BBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >>", &showing(text))
    };
    let annotation = |flags, appearance| {
        format!("<< /Subtype /Stamp /Rect [0 0 99 99] /F {flags} /AP << /N {appearance} 0 R >> >>")
    };
    let inline_image = format!("BI /W 40 /H 40 /BPC 8 /CS /G ID {} EI", "x".repeat(1600));
    let objects = vec![
        /* 4 */ stream("/Filter /ASCIIHexDecode", "4869>"),
        /* 5 */ stream("/Filter [/ASCIIHexDecode /RunLengthDecode]", "FD5280>"),
        /* 6 */ stream("/Filter [/ASCIIHexDecode /DCTDecode]", &grey_jpeg()),
        /* 7 */ "(Orphan)".into(),
        /* 8 */ stream("", &format!("{}\r", showing("R1"))),
        /* 9 */ stream("", &inline_image),
        /* 10 */ appearance("Paper"),
        /* 11 */ appearance("Screen"),
        /* 12 */
        "<< /Subtype /Widget /FT /Tx /T (name) /V (Filled) /Rect [0 0 99 20] /DA (/F1 9 Tf) >>".into(),
    ];
    Document {
        contents: vec![String::new()],
        catalog: "/Lang (en) /Samples [4 0 R 5 0 R 6 0 R] /PageLabels << /Nums [0 << /S /r >>] >> /Perms << >> \
                  /AcroForm << /Fields [12 0 R] /NeedAppearances true /DR << /Font << /F1 3 0 R >> >> >>"
            .into(),
        // The flags are Print (4) with NoView (32), and none.
        page: format!(
            "/Contents [8 0 R 9 0 R] /Resources << /Font << /F1 3 0 R /Unused 3 0 R >> >> /Annots [{} {} 12 0 R]",
            annotation(36, 10),
            annotation(0, 11)
        ),
        objects,
    }
    .bytes()
}
