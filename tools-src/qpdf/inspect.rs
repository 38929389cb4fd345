//! Questions about a document: its soundness, its password and its structure.

use rex::prelude::*;

use crate::damage::reports_loss;
use crate::write::DecodeLevel;
use crate::{ERRORS, WARNINGS, qpdf_on, refuses_password};

/// Takes the user's password, which may run over several lines, out of what `--check` prints.
pub const CHECK_FILTER: &str =
    r"/^User password = /,/^extract for access/{/^\(Supplied password is\|extract for access\)/!d}";

/// Takes it out of the JSON.
pub const JSON_FILTER: &str = r#"s/^\(    "recovereduserpassword": \)".*"/\1null/"#;

/// The verdict of `check`.
#[derive(Rex)]
pub enum CheckStatus {
    /// Nothing was found.
    Clean,
    /// There is damage that qpdf can work around, and nothing is lost.
    Warnings,
    /// The document cannot be read, in part or at all.
    Errors,
}

/// What `check` found.
#[derive(Rex)]
#[rex(default)]
pub struct CheckReport {
    /// The verdict.
    #[rex(default = CheckStatus::Clean)]
    status: CheckStatus,
    /// All that qpdf printed, but for passwords.
    diagnostics: String,
    /// The status is `Errors` only because the password was wrong or missing.
    wrong_password: bool,
}

impl CheckReport {
    pub fn of(run: &Run) -> Self {
        let status = match run.exit_code() {
            Some(ERRORS) => CheckStatus::Errors,
            Some(WARNINGS) if reports_loss(&run.stderr()) => CheckStatus::Errors,
            Some(WARNINGS) => CheckStatus::Warnings,
            _ => CheckStatus::Clean,
        };
        let diagnostics = run.message();
        Self {
            wrong_password: run.exit_code() == Some(ERRORS) && refuses_password(&diagnostics),
            status,
            diagnostics,
        }
    }
}

/// Whether a password opens a document.
#[derive(PartialEq, Rex)]
pub enum PasswordStatus {
    /// The document needs none.
    NotEncrypted,
    /// The document is encrypted, and opens.
    PasswordAccepted,
    /// The document is encrypted, and the password is wrong or missing.
    PasswordRefused,
}

pub async fn password_status(state: &State, pdf: Pdf, password: Option<&str>) -> Outcome<PasswordStatus> {
    let mut job = qpdf_on(pdf, password)?;
    // With this option the exit codes have meanings of their own, and 2 also stands for damage.
    job.args(["--requires-password", "--no-warn"]).accept(&[0, 2, 3]);
    let run = job.run(state).await?;
    match run.exit_code() {
        Some(0) => Ok(PasswordStatus::PasswordRefused),
        Some(3) => Ok(PasswordStatus::PasswordAccepted),
        _ if run.message().is_empty() => Ok(PasswordStatus::NotEncrypted),
        _ => Err(run.failure()),
    }
}

/// A top-level key of qpdf's JSON.
#[derive(Rex)]
#[rex(keywords = "lower")]
pub enum JsonKey {
    /// Form fields.
    Acroform,
    /// Embedded files.
    Attachments,
    /// Encryption and permissions.
    Encrypt,
    /// Only in version 1, so qpdf refuses it: use `Qpdf`.
    ObjectInfo,
    /// Only in version 1, so qpdf refuses it: use `Qpdf`.
    Objects,
    /// Bookmarks.
    Outlines,
    /// Page numbering.
    PageLabels,
    /// Each page's objects and images.
    Pages,
    /// Every object of the file.
    Qpdf,
}

/// Whether the JSON holds the data of streams.
#[derive(Rex)]
pub enum JsonStreamData {
    /// Leave it out.
    None,
    /// Include it, in Base64.
    Inline,
}

/// What `json` describes. The default is everything but stream data.
#[derive(Rex)]
pub struct JsonOptions {
    /// The keys to include. An empty list means all.
    keys: Vec<JsonKey>,
    /// The objects to include: `"trailer"`, `"12"` or `"12,0"`. An empty list means all.
    objects: Vec<String>,
    /// Whether to include the data of streams.
    #[rex(default = JsonStreamData::None)]
    stream_data: JsonStreamData,
    /// How far that data is decoded.
    #[rex(default = DecodeLevel::Generalized)]
    decode_level: DecodeLevel,
    /// Describes what is left of a document that has lost data, which is otherwise an `Err`.
    pub salvage: bool,
}

impl JsonOptions {
    pub fn add_to(&self, job: &mut Job) -> Outcome {
        for object in self.objects.iter().filter(|object| *object != "trailer") {
            validate::digits("an object other than \"trailer\"", object, ",")?;
        }
        job.arg("--json=2")
            .joined("--json-key=", self.keys.iter().map(Keyword::keyword))
            .joined("--json-object=", &self.objects)
            .joined("--json-stream-data=", [self.stream_data.keyword()])
            .joined("--decode-level=", [self.decode_level.keyword()]);
        Ok(())
    }
}

/// A document's structure.
#[derive(Rex)]
pub struct JsonOutput {
    /// The description.
    pub json: JsonFile,
    /// What qpdf worked around. Empty for a sound document.
    pub warnings: String,
}
