//! The documents that the cases start from. Their pages are 144 by 72 points.

use serde_json::json;

use crate::support::pdf::{Document, damaged, grey_jpeg, stream};
use crate::support::tools::Bench;

/// Neither may be taken for an option, a file or a command.
pub const USER_PASSWORD: &str = "-v \"$(x)\" `y` @z %s\\";
pub const OWNER_PASSWORD: &str = "--пароль\n' of more than thirty-two bytes";

pub fn make(bench: &Bench, name: &str) -> Vec<u8> {
    let locked = |pdf: &str| {
        let encrypt = json!({ "user_password": USER_PASSWORD, "owner_password": OWNER_PASSWORD });
        let options = json!([{ "Encrypt": encrypt }, "Linearize"]);
        bench.bytes(&bench.ok("qpdf.transform", json!([pdf, null, options]))["pdf"])
    };
    match name {
        "dozen" => small((1..=12).map(numbered).collect(), "").bytes(),
        "cropped" => small(vec![numbered(1)], "/CropBox [10 0 110 50] /TrimBox [12 2 108 48.5]").bytes(),
        "columns" => {
            let slanted = "BT /F1 9 Tf .7 .7 -.7 .7 50 5 Tm (DRAFT) Tj ET".into();
            let words = [text(100, 50, "right"), text(5, 50, "left"), slanted];
            small(vec![words.join(" "), text(5, 50, "next")], "").bytes()
        }
        "narrow_columns" => {
            let row = |(y, left, right)| text(5, y, left) + &text(35, y, right);
            small(vec![[(50, "111", "333"), (40, "222", "444")].map(row).concat()], "").bytes()
        }
        "described" => described(),
        "pictures" => pictures(),
        "empty_folder" => b"{}".into(),
        "garbage" => b"These are not the bytes of a PDF.".into(),
        "locked" => locked("@dozen"),
        "locked_pictures" => locked("@pictures"),
        "spread" => {
            // Two pages of a book from one scan.
            let both = text(5, 50, "left") + &text(100, 50, "right");
            let file = String::from_utf8(small(vec![both; 2], "/CropBox [00 0 072 72]").bytes()).unwrap();
            file.replace("[00 0 072 72]", "[72 0 144 72]")
                .replacen("[72 0 144 72]", "[00 0 072 72]", 1)
                .into()
        }
        "unknown_operator" => small(vec![numbered(1) + " frob"], "").bytes(),
        "few_operands" => small(vec![numbered(1) + " 1 2 3 re f"], "").bytes(),
        "wrong_operand" => small(vec![numbered(1).replace("(P1)", "1")], "").bytes(),
        "open_string" => small(vec![numbered(1).replace("(P1)", "(P1")], "").bytes(),
        "bad_form" => {
            let objects = vec![stream("/Subtype /Form", "0 0 9 9 re f")];
            Document { objects, ..small(vec!["/A Do".into()], "/Resources << /XObject << /A 4 0 R >> >>") }
                .bytes()
        }
        "unknown_colour" => small(vec![format!("/Absent cs {}", numbered(1))], "").bytes(),
        "idle_commands" => small(vec![format!("h EMC Q {}", numbered(1))], "").bytes(),
        "wrong_offset" => {
            let file = String::from_utf8(small(vec![numbered(1)], "").bytes()).unwrap();
            let (body, _) = file.split_once("startxref").unwrap();
            format!("{body}startxref\n{}\n%%EOF\n", file.find("< /Type").unwrap()).into()
        }
        "wrong_length" => {
            let file = String::from_utf8(small(vec![numbered(1)], "").bytes()).unwrap();
            file.replace(&format!("/Length {} ", numbered(1).len()), "/Length 999").into()
        }
        "unknown_font" => small(vec![numbered(1).replace("/F1", "/F9")], "").bytes(),
        _ => damaged(name),
    }
}

fn small(contents: Vec<String>, page: &str) -> Document {
    Document { contents, page: format!("/MediaBox [0 0 144 72] {page}"), ..Document::default() }
}

fn text(x: u32, y: u32, text: &str) -> String {
    format!("BT /F1 9 Tf {x} {y} Td ({text}) Tj ET ")
}

/// Page n says `Pn`, and has a red bar of 10 n by 10 points in its lower left corner, and a black wedge.
fn numbered(page: u32) -> String {
    format!(
        "{} 90 30 m 140 37 l 140 60 l f 1 0 0 rg 0 0 {} 10 re f",
        text(20, 30, &format!("P{page}")),
        page * 10
    )
}

fn described() -> Vec<u8> {
    let info = "<< /Title (Two lines\\nPages: 99\\nAuthor: no) /Subject <FEFF0416 65E5> /Keywords ( ) /Author (a: b) \
                /Creator (Pen) /Producer (Press) /CreationDate (D:20200102030405Z) /ModDate (D:20210102030405+05'30') \
                /Lab (7) /GTS_PDFXVersion (PDF/X-4) >>";
    let document = Document {
        catalog: "/Metadata 5 0 R /MarkInfo << /Marked true /UserProperties true /Suspects true >> \
                  /AcroForm << /Fields [] >> /Names << /JavaScript << /Names [(a) << /S /JavaScript /JS (1) >>] >> >>"
            .into(),
        objects: vec![info.into(), stream("/Type /Metadata /Subtype /XML", "<x/>")],
        ..small(vec![numbered(1)], "/Rotate 90")
    };
    String::from_utf8(document.bytes()).unwrap().replace("/Root", "/Info 4 0 R /Root").into()
}

/// Page 1 has a red picture and a JPEG. Page 2 has one in each other native format; since those are only
/// copied, any bytes serve. Page 3 has two inline pictures, one of them drawn with no size.
fn pictures() -> Vec<u8> {
    let picture = |size: &str, bits, colours: &str, filter: &str, data: &str| {
        let entries = format!("/Subtype /Image {size} /BitsPerComponent {bits} /ColorSpace /Device{colours}");
        stream(&format!("{entries} /Filter [/ASCIIHexDecode {filter}]"), data)
    };
    let one = "/Width 1 /Height 1";
    let objects = vec![
        picture("/Width 2 /Height 1 /Interpolate true", 8, "RGB", "", "FF0000FF0000>"),
        picture(one, 8, "Gray", "/DCTDecode", &grey_jpeg()),
        picture(one, 8, "Gray", "/JPXDecode", "4A5058>"),
        picture(one, 1, "Gray", "/JBIG2Decode", "4A4232>"),
        picture(one, 1, "Gray", "/CCITTFaxDecode", "464158>"),
    ];
    let inline = "BI /W 2 /H 2 /IM true ID ab EI";
    let drawn = ["/A Do /B Do", "/C Do /D Do /E Do", &format!("{inline} 0 0 0 0 0 0 cm {inline}")];
    let contents = drawn.map(|what| format!("36 0 0 72 0 0 cm {what}")).into();
    let resources = "/Resources << /XObject << /A 4 0 R /B 5 0 R /C 6 0 R /D 7 0 R /E 8 0 R >> >>";
    Document { objects, ..small(contents, resources) }.bytes()
}
