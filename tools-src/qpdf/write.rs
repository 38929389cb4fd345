//! Writing a document: the options, and the run that applies them.

use rex::prelude::*;

use crate::encryption::EncryptionSpec;
use crate::inspect::{PasswordStatus, password_status};
use crate::pages::RotationSpec;
use crate::{damage, password, qpdf, qpdf_on, trailer};

/// A document that qpdf wrote.
#[derive(Rex)]
pub struct PdfOutput {
    /// The document.
    pub pdf: Pdf,
    /// What qpdf worked around, and what it could not keep. Empty for sound input.
    pub warnings: String,
}

/// The parts of a document.
#[derive(Rex)]
pub struct PdfSequenceOutput {
    /// The parts, in page order.
    pdfs: Vec<Pdf>,
    /// What qpdf worked around. Empty for sound input.
    warnings: String,
}

/// Whether small objects are packed into compressed streams.
#[derive(Rex)]
pub enum ObjectStreamMode {
    /// As in the input.
    Preserve,
    /// Never.
    Disable,
    /// Wherever possible, which makes the file smaller and needs PDF 1.5.
    Generate,
}

/// What happens to the data of streams.
#[derive(Rex)]
pub enum StreamDataMode {
    /// It is compressed.
    Compress,
    /// It is left as it is.
    Preserve,
    /// It is uncompressed.
    Uncompress,
}

/// Which filters of a stream are undone. Each level includes those before it.
#[derive(Rex)]
pub enum DecodeLevel {
    /// None.
    None,
    /// Flate, LZW, ASCII85 and ASCIIHex.
    Generalized,
    /// Run length.
    Specialized,
    /// JPEG.
    All,
}

/// Whether fonts and images that a page lists but never uses are dropped, when pages are copied.
#[derive(Rex)]
pub enum RemoveUnreferencedResourcesMode {
    /// If pages seem to share them.
    Auto,
    /// Always.
    Yes,
    /// Never.
    No,
}

/// Which annotations become part of the page.
#[derive(Rex)]
pub enum FlattenAnnotationsMode {
    /// All that are not hidden.
    All,
    /// Those that would be printed.
    Print,
    /// Those that would be shown on a screen.
    Screen,
}

/// One change to how a document is written.
#[derive(Rex)]
pub enum WriteOption {
    /// Lets a reader show the first page before the rest has arrived.
    Linearize,
    /// Whether uncompressed streams are compressed, as they are by default.
    CompressStreams(bool),
    /// Compresses Flate streams afresh. Use it with `CompressionLevel`.
    RecompressFlate,
    /// From 0, for none, to 9, for the smallest file.
    CompressionLevel(u64),
    /// Whether small objects are packed together.
    ObjectStreams(ObjectStreamMode),
    /// Sets `CompressStreams` and `DecodeStreams` together.
    StreamData(StreamDataMode),
    /// Which filters are undone before streams are written.
    #[rex(keyword = "decode-level")]
    DecodeStreams(DecodeLevel),
    /// Whether page content is laid out for a person to read.
    NormalizeContent(bool),
    /// Keeps objects that nothing refers to.
    PreserveUnreferenced,
    /// Whether copied pages lose the resources that they do not use.
    RemoveUnreferencedResources(RemoveUnreferencedResourcesMode),
    /// Joins the content streams of each page into one.
    CoalesceContents,
    /// Turns inline images of 1 KiB or more into ordinary ones.
    ExternalizeInlineImages,
    /// Redraws turned pages so that they need no rotation.
    FlattenRotation,
    /// Turns pages.
    Rotate(RotationSpec),
    /// Draws the form fields of a document that leaves that to the reader.
    GenerateAppearances,
    /// Makes annotations and form fields part of the page.
    FlattenAnnotations(FlattenAnnotationsMode),
    /// Drops page numbering such as `i`, `ii`, `1`.
    RemovePageLabels,
    /// Makes the file's ID from its content, so that the same request gives the same bytes. Not with encryption.
    DeterministicId,
    /// Gives every file the same ID. For tests only.
    StaticId,
    /// Leaves out the comments that give objects' old numbers, which only qpdf's QDF mode writes.
    NoOriginalObjectIds,
    /// The least PDF version to declare, such as `"1.7"` or `"1.7.8"`.
    #[rex(keyword = "min-version")]
    MinimumVersion(String),
    /// The PDF version to declare. One that is too old for the encryption is refused.
    ForceVersion(String),
    /// Removes encryption.
    Decrypt,
    /// Removes the restrictions of digital signatures, and so makes them invalid.
    RemoveRestrictions,
    /// Encrypts. Not twice, and not with `Decrypt`.
    Encrypt(EncryptionSpec),
    /// Writes what is left of a document that has lost data, which is otherwise an `Err`.
    Salvage,
}

fn yes_or_no(yes: bool) -> &'static str {
    if yes { "y" } else { "n" }
}

impl WriteOption {
    fn add_to(&self, job: &mut Job) -> Outcome {
        let value: String = match self {
            Self::Encrypt(spec) => return spec.add_to(job),
            Self::Salvage => return Ok(()),
            Self::CompressStreams(yes) | Self::NormalizeContent(yes) => yes_or_no(*yes).into(),
            Self::CompressionLevel(level) => validate::within("CompressionLevel", *level, 0..=9)?.to_string(),
            Self::ObjectStreams(mode) => mode.keyword().into(),
            Self::StreamData(mode) => mode.keyword().into(),
            Self::DecodeStreams(level) => level.keyword().into(),
            Self::RemoveUnreferencedResources(mode) => mode.keyword().into(),
            Self::FlattenAnnotations(mode) => mode.keyword().into(),
            Self::Rotate(spec) => spec.value()?,
            Self::MinimumVersion(version) | Self::ForceVersion(version) => {
                validate::digits("a PDF version", version, ".:")?.into()
            }
            _ => String::new(),
        };
        job.arg(format_args!("--{}{}{value}", self.keyword(), if value.is_empty() { "" } else { "=" }));
        Ok(())
    }
}

/// Writes one document. If the input's trailer proves to be incomplete, it writes again with that mended.
pub async fn document<'a>(state: &State, writer: impl Fn() -> Outcome<Writer<'a>>) -> Outcome<PdfOutput> {
    let first = writer()?;
    let (primary, password) = (first.primary, first.password);
    let mut output = first.one(state).await?;
    if let Some(pdf) = primary.filter(|_| trailer::lacks_size(&output.warnings)) {
        let mut second = writer()?;
        second.update(trailer::with_size(state, pdf, password).await?);
        // The first run has shown the warnings.
        second.job.arg("--no-warn");
        output.pdf = second.one(state).await?.pdf;
    }
    Ok(output)
}

/// A run of qpdf that writes PDF.
pub struct Writer<'a> {
    pub job: Job,
    primary: Option<Pdf>,
    password: Option<&'a str>,
    options: Vec<&'a WriteOption>,
}

impl<'a> Writer<'a> {
    pub fn new(
        primary: Option<Pdf>,
        password: Option<&'a str>,
        options: impl IntoIterator<Item = &'a WriteOption>,
    ) -> Outcome<Self> {
        let mut job = primary.map_or_else(|| Ok(qpdf()), |pdf| qpdf_on(pdf, password))?;
        job.flag("--empty", primary.is_none());
        Ok(Self { job, primary, password, options: options.into_iter().collect() })
    }

    /// Replaces objects of the input with those in qpdf's JSON.
    pub fn update(&mut self, json: String) {
        let path = self.job.input_bytes(json, "json");
        self.job.joined("--update-from-json=", [path]);
    }

    pub async fn one(mut self, state: &State) -> Outcome<PdfOutput> {
        let output = self.job.writes("pdf");
        let (pdfs, warnings) = self.run(state, &output, false).await?;
        Ok(PdfOutput { pdf: pdfs[0], warnings })
    }

    pub async fn split(mut self, state: &State, pages_per_file: u64) -> Outcome<PdfSequenceOutput> {
        let output = self.job.output_numbered();
        // qpdf reads the count as an `int`.
        self.job
            .joined("--split-pages=", [pages_per_file.min(i32::MAX as u64)])
            .arg(format_args!("{output}/%d.pdf"));
        let (pdfs, warnings) = self.run(state, &output, true).await?;
        Ok(PdfSequenceOutput { pdfs, warnings })
    }

    async fn run(self, state: &State, output: &Output, splits: bool) -> Outcome<(Vec<Pdf>, String)> {
        use WriteOption::{CompressStreams, Decrypt, Encrypt, ForceVersion, NormalizeContent, StreamData};
        let Self { mut job, primary, password, options } = self;
        let count = |is: fn(&WriteOption) -> bool| options.iter().filter(|option| is(option)).count();
        let (encrypts, decrypts) = (count(|it| matches!(it, Encrypt(_))), count(|it| matches!(it, Decrypt)));
        ensure!(encrypts < 2, "Encrypt is given twice");
        ensure!(encrypts == 0 || decrypts == 0, "Encrypt and Decrypt are both given");
        options.iter().try_for_each(|option| option.add_to(&mut job))?;

        // qpdf silently writes plain files when it splits, or makes streams readable, unless it is told otherwise.
        let inherited = primary.filter(|_| encrypts + decrypts == 0);
        let readable =
            count(|it| matches!(it, NormalizeContent(true) | CompressStreams(false) | StreamData(_)));
        if let Some(pdf) = inherited.filter(|_| splits || readable > 0) {
            let path = job.input(pdf.content, "pdf");
            job.joined("--copy-encryption=", [path]);
            password::add(&mut job, "--encryption-file-password", password)?;
        }
        let run = job.run(state).await?;
        let warnings = damage::warnings(state, &run, count(|it| matches!(it, WriteOption::Salvage)) > 0)?;
        let pdfs: Vec<_> = run.files(output)?.iter().map(|&content| Pdf { content }).collect();

        // It does the same when a forced version is older than the cipher, and nothing turns that off.
        if count(|it| matches!(it, ForceVersion(_))) > 0 && decrypts == 0 {
            let is_encrypted = async |pdf| {
                Outcome::Ok(password_status(state, pdf, None).await? != PasswordStatus::NotEncrypted)
            };
            let should_be = match inherited {
                Some(pdf) => is_encrypted(pdf).await?,
                None => encrypts > 0,
            };
            ensure!(
                !should_be || is_encrypted(pdfs[0]).await?,
                "ForceVersion is too old for the encryption: Aes128 needs \"1.6\" and Aes256 \"1.7.8\"; \
                 give Decrypt for a plain file"
            );
        }
        Ok((pdfs, warnings))
    }
}
