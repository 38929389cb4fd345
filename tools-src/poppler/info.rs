//! `pdfinfo`.

use std::collections::BTreeMap;

use rex::prelude::*;

use crate::damage::Damage;
use crate::request::{opening, select};

/// The lines that hold the document's own words, in the order in which they are printed.
const METADATA: [&str; 8] =
    ["Title", "Subject", "Keywords", "Author", "Creator", "Producer", "CreationDate", "ModDate"];

/// The line that follows them.
const AFTER_METADATA: &str = "Custom Metadata: ";

/// Which pages `pdfinfo` describes. The default is all of them.
#[derive(Rex)]
#[rex(default)]
pub struct PdfInfoOptions {
    /// The first page to describe.
    first_page: Option<u64>,
    /// The last page to describe. It may lie past the end.
    last_page: Option<u64>,
    /// Opens the document as its owner.
    owner_password: Option<String>,
    /// Opens the document.
    user_password: Option<String>,
    /// Gives what is left of a document that has lost data, which is otherwise an `Err`.
    salvage: bool,
}

impl PdfInfoOptions {
    pub async fn run(self, state: &State, pdf: Pdf) -> Outcome<PdfInfo> {
        let mut job = opening("pdfinfo", pdf, [&self.owner_password, &self.user_password])?;
        select(&mut job, [self.first_page, self.last_page])?;
        job.args(["-box", "-isodates"]);
        let run = Damage { pdf, needs: &[], salvage: self.salvage }.run(state, job).await?;
        PdfInfo::parse(run.stdout()?).ok_or_else(|| run.unreadable())
    }
}

/// A rectangle in points, of which an inch has 72.
#[derive(Rex)]
pub struct PageBox {
    /// The left edge.
    x1: f64,
    /// The bottom edge.
    y1: f64,
    /// The right edge.
    x2: f64,
    /// The top edge.
    y2: f64,
}

/// The geometry of one page.
#[derive(Default, Rex)]
pub struct PageInfo {
    /// Its number.
    page: u64,
    /// The width of its crop box in points, before rotation.
    width: Option<f64>,
    /// The height of its crop box in points, before rotation.
    height: Option<f64>,
    /// How far it is turned when shown, in degrees clockwise.
    rotation: Option<i64>,
    /// The whole sheet.
    media_box: Option<PageBox>,
    /// What a viewer shows.
    crop_box: Option<PageBox>,
    /// What is printed before trimming.
    bleed_box: Option<PageBox>,
    /// What is left after trimming.
    trim_box: Option<PageBox>,
    /// The meaningful content.
    art_box: Option<PageBox>,
}

/// What a document says of itself. Metadata that is missing or blank is `None`.
#[derive(Rex)]
pub struct PdfInfo {
    /// Its title.
    title: Option<String>,
    /// Its subject.
    subject: Option<String>,
    /// Its keywords, as one string.
    keywords: Option<String>,
    /// Who wrote it.
    author: Option<String>,
    /// The program that it was written in.
    creator: Option<String>,
    /// The program that made the PDF.
    producer: Option<String>,
    /// When it was made, in ISO 8601.
    creation_date: Option<String>,
    /// When it was last changed, in ISO 8601.
    modification_date: Option<String>,
    /// It has metadata under names of its own.
    custom_metadata: bool,
    /// It has XMP metadata.
    metadata_stream: bool,
    /// Its logical structure is tagged.
    tagged: bool,
    /// Its tags carry user properties.
    user_properties: bool,
    /// Its tags are marked as unreliable.
    suspects: bool,
    /// Its kind of form: `none`, `AcroForm` or `XFA`.
    form: String,
    /// The document or a selected page holds JavaScript.
    javascript: bool,
    /// The number of pages in the whole document.
    pages: u64,
    /// It is encrypted, though it may need no password.
    encrypted: bool,
    /// Its length in bytes.
    file_size: Option<u64>,
    /// It is arranged to be shown while it downloads.
    linearized: bool,
    /// Such as `1.7`.
    pdf_version: String,
    /// The selected pages, in order.
    page_info: Vec<PageInfo>,
    /// Whatever else pdfinfo printed, such as `PDF subtype`.
    other: BTreeMap<String, String>,
}

impl PdfInfo {
    fn parse(printed: &str) -> Option<Self> {
        let (head, rest) = printed.split_at(printed.rfind(AFTER_METADATA)?);
        let [title, subject, keywords, author, creator, producer, creation_date, modification_date] =
            metadata(head);
        let (mut lines, mut pages) = (BTreeMap::new(), BTreeMap::new());
        for (name, value) in rest.lines().filter_map(|line| line.split_once(':')) {
            if PageInfo::read(&mut pages, name, value).is_none() {
                // The later of two lines counts: the wrapper corrects those about a decrypted copy.
                lines.insert(name.trim().to_owned(), value.trim().to_owned());
            }
        }
        let mut take = |name: &str| lines.remove(name);
        let yes = |value: Option<String>| value.is_some_and(|value| value.starts_with("yes"));
        Some(Self {
            title,
            subject,
            keywords,
            author,
            creator,
            producer,
            creation_date,
            modification_date,
            custom_metadata: yes(take("Custom Metadata")),
            metadata_stream: yes(take("Metadata Stream")),
            tagged: yes(take("Tagged")),
            user_properties: yes(take("UserProperties")),
            suspects: yes(take("Suspects")),
            form: take("Form")?,
            javascript: yes(take("JavaScript")),
            pages: take("Pages")?.parse().ok()?,
            encrypted: yes(take("Encrypted")),
            file_size: take("File size").and_then(|size| size.strip_suffix(" bytes")?.parse().ok()),
            linearized: yes(take("Optimized")),
            pdf_version: take("PDF version")?,
            page_info: pages.into_values().collect(),
            other: lines,
        })
    }
}

/// A value may hold line breaks, so only a later name, padded as pdfinfo pads it, starts another.
fn metadata(printed: &str) -> [Option<String>; 8] {
    let (mut values, mut started) = ([const { String::new() }; 8], 0);
    for line in printed.split_inclusive('\n') {
        let padded = |index: usize| format!("{:17}", format!("{}:", METADATA[index]));
        let start =
            (started..METADATA.len()).find_map(|index| Some((index + 1, line.strip_prefix(&padded(index))?)));
        let text;
        (started, text) = start.unwrap_or((started, line));
        values[started.saturating_sub(1)] += text;
    }
    values.map(|value| Some(value.trim().to_owned()).filter(|value| !value.is_empty()))
}

impl PageInfo {
    /// Takes in a line such as `Page    2 size:  612 x 792 pts (letter)`, if it is one.
    fn read(pages: &mut BTreeMap<u64, Self>, name: &str, value: &str) -> Option<()> {
        let (page, property) = name.strip_prefix("Page ")?.trim().split_once(' ')?;
        let page = page.parse().ok()?;
        let info = pages.entry(page).or_insert_with(|| Self { page, ..Self::default() });
        let numbers = value.split_whitespace().filter_map(|word| word.parse::<f64>().ok());
        match (property, &numbers.filter(|number| number.is_finite()).collect::<Vec<_>>()[..]) {
            ("size", &[width, height]) => (info.width, info.height) = (Some(width), Some(height)),
            ("rot", &[degrees]) => info.rotation = Some(degrees as i64),
            (_, &[x1, y1, x2, y2]) => *info.box_named(property)? = Some(PageBox { x1, y1, x2, y2 }),
            _ => return None,
        }
        Some(())
    }

    fn box_named(&mut self, name: &str) -> Option<&mut Option<PageBox>> {
        match name {
            "MediaBox" => Some(&mut self.media_box),
            "CropBox" => Some(&mut self.crop_box),
            "BleedBox" => Some(&mut self.bleed_box),
            "TrimBox" => Some(&mut self.trim_box),
            "ArtBox" => Some(&mut self.art_box),
            _ => None,
        }
    }
}
