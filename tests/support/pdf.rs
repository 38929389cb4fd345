//! Small PDF files, written without any tool.

/// A document with one line of text on each US Letter page.
pub fn with_pages(texts: &[&str]) -> Vec<u8> {
    let contents: Vec<_> = texts.iter().map(|text| showing(text)).collect();
    Document { contents, ..Document::default() }.bytes()
}

/// Two pages, of which the first says `Kept`. What the second says is lost, in the way that `damage` names.
pub fn damaged(damage: &str) -> Vec<u8> {
    let sound = String::from_utf8(with_pages(&["Kept", "Lost"])).unwrap();
    let content = sound.find("7 0 obj").unwrap();
    let blanked = |start: usize| format!("{}{:9}{}", &sound[..start], "", &sound[start + 9..]);
    let file = match damage {
        "cut_short" => sound[..content + 50].into(),
        "lost_content" => blanked(content),
        "lost_page" => blanked(sound.find("6 0 obj").unwrap()),
        "bad_stream" => {
            let objects = vec![stream("", &showing("Kept")), stream("/Filter /ASCIIHexDecode", "no digits>")];
            let document = Document { contents: vec![String::new(); 2], objects, ..Document::default() };
            let file = String::from_utf8(document.bytes()).unwrap();
            file.replace("/Contents 7", "/Contents 4").replace("/Contents 9", "/Contents 5")
        }
        _ => panic!("there is no fixture {damage}"),
    };
    file.into()
}

/// The content of a page that shows `text`, which must need no escapes.
pub fn showing(text: &str) -> String {
    format!("BT /F1 24 Tf 72 700 Td ({text}) Tj ET")
}

pub fn stream(entries: &str, data: &str) -> String {
    format!("<< {entries} /Length {} >>\nstream\n{data}\nendstream", data.len())
}

/// One grey pixel, for `/ASCIIHexDecode`: flat quantisation, and Huffman tables of one code each.
pub fn grey_jpeg() -> String {
    format!(
        "FFD8FFDB004300{}FFC0000B080001000101011100FFC400140001{zeros}FFC400141001{zeros}FFDA0008010100003F003FFFD9>",
        "01".repeat(64),
        zeros = "00".repeat(16)
    )
}

/// The font `/F1` is Helvetica.
#[derive(Default)]
pub struct Document {
    /// The content of each page.
    pub contents: Vec<String>,
    /// Further entries of the catalog, and of every page.
    pub catalog: String,
    pub page: String,
    /// Further objects, numbered from 4.
    pub objects: Vec<String>,
}

impl Document {
    pub fn bytes(&self) -> Vec<u8> {
        let first = 4 + self.objects.len();
        let kids: String =
            (0..self.contents.len()).map(|page| format!("{} 0 R ", first + 2 * page)).collect();
        let mut objects = vec![
            format!("<< /Type /Catalog /Pages 2 0 R {} >>", self.catalog),
            format!("<< /Type /Pages /Kids [{kids}] /Count {} >>", self.contents.len()),
            "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>".into(),
        ];
        objects.extend(self.objects.iter().cloned());
        for content in &self.contents {
            let standard = [
                ("/MediaBox", "[0 0 612 792]".into()),
                ("/Resources", "<< /Font << /F1 3 0 R >> >>".into()),
                ("/Contents", format!("{} 0 R", objects.len() + 2)),
            ];
            let left_out = standard.iter().filter(|(key, _)| !self.page.contains(key));
            let entries: String = left_out.map(|(key, value)| format!("{key} {value} ")).collect();
            objects.push(format!("<< /Type /Page /Parent 2 0 R {entries}{} >>", self.page));
            objects.push(stream("", content));
        }
        let (mut file, mut table) = (String::from("%PDF-1.4\n"), String::from("0000000000 65535 f \n"));
        for (index, object) in objects.iter().enumerate() {
            table += &format!("{:010} 00000 n \n", file.len());
            file += &format!("{} 0 obj\n{object}\nendobj\n", index + 1);
        }
        let (size, start) = (objects.len() + 1, file.len());
        format!("{file}xref\n0 {size}\n{table}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{start}\n%%EOF\n").into()
    }
}
