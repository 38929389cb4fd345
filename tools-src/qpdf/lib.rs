//! `tools.qpdf`: checks, rearranges, stamps and encrypts PDF files with qpdf.

#![forbid(unsafe_code)]

pub mod damage;
mod encryption;
mod inspect;
mod navigation;
mod pages;
pub mod password;
mod trailer;
mod write;

use rex::prelude::*;
use rex::toolkit::{Failure, VersionInfo};
use rex::workflow::{BundledRecipe, Tool};

use inspect::{CheckReport, JsonOptions, JsonOutput, PasswordStatus};
use pages::{OverlaySpec, PageSource};
use write::{PdfOutput, PdfSequenceOutput, WriteOption, Writer};

pub const TOOL: Tool = Tool {
    name: "qpdf",
    module: api::rex_module,
    recipe: BundledRecipe::new(&["qpdf"]),
    policy: include_str!("../../policies/qpdf.json"),
};

rex::tool_error! {
    QpdfError(i64), QpdfErrorKind(InvalidRequest),
    /// The password was wrong or missing. The file itself may well be sound.
    wrong_password: bool = |failure: &Failure| failure.exit_code.is_some() && refuses_password(&failure.message),
}

/// qpdf's exit codes, besides 0.
const ERRORS: i32 = 2;
const WARNINGS: i32 = 3;

fn qpdf() -> Job {
    set_up(Job::new("qpdf"))
}

fn set_up(mut job: Job) -> Job {
    job.accept(&[0, WARNINGS]).message(Message::StdoutThenStderr);
    job
}

/// Every value that follows is joined to its option, so that none can be read as an option or an `@file`.
fn qpdf_on(pdf: Pdf, password: Option<&str>) -> Outcome<Job> {
    open(qpdf(), pdf, password)
}

/// As `qpdf_on`, for a report in which qpdf may print a password. `filter` takes that out.
fn qpdf_report(pdf: Pdf, password: Option<&str>, filter: &str) -> Outcome<Job> {
    open(password.map_or_else(qpdf, |_| set_up(password::qpdf_through(filter))), pdf, password)
}

fn open(mut job: Job, pdf: Pdf, password: Option<&str>) -> Outcome<Job> {
    job.flag(password::IN_HEX, password.is_some());
    password::add(&mut job, "--password", password)?;
    job.reads(pdf.content, "pdf");
    Ok(job)
}

/// qpdf gives up on the spot, so these words end what it prints.
fn refuses_password(message: &str) -> bool {
    message.ends_with(": invalid password")
}

/// Checks, rearranges, stamps and encrypts PDF files with qpdf.
///
/// A page range is in qpdf's syntax: `"1-5"`, `"1,3,z"` (`z` is the last page), `"z-1"`, `"r2"` (the last but
/// one), `"1-z:odd"` or `"1-9,x4"` (without page 4). A `password` opens the document before it, and is `None`
/// for one that needs none. An encrypted document stays encrypted unless `Decrypt` or `Encrypt` is given.
/// One that has lost data is an `Err` unless `Salvage` is given.
#[rex::module(name = "tools.qpdf", error = QpdfError)]
mod api {
    use super::*;

    /// Looks for damage. A file that is no PDF, or a wrong password, is an `Ok` with the status `Errors`.
    #[rex::export]
    async fn check(state: State, pdf: Pdf, password: Option<String>) -> Outcome<CheckReport> {
        let mut job = qpdf_report(pdf, password.as_deref(), inspect::CHECK_FILTER)?;
        job.arg("--check").accept(&[0, ERRORS, WARNINGS]);
        Ok(CheckReport::of(&job.run(&state).await?))
    }

    /// Says whether the document is encrypted, and whether `password` opens it. Damage is an `Err`.
    #[rex::export]
    async fn check_password(state: State, pdf: Pdf, password: Option<String>) -> Outcome<PasswordStatus> {
        inspect::password_status(&state, pdf, password.as_deref()).await
    }

    /// Counts the pages. What qpdf had to work around is shown as a warning.
    #[rex::export]
    async fn show_npages(state: State, pdf: Pdf, password: Option<String>) -> Outcome<u64> {
        let mut job = qpdf_on(pdf, password.as_deref())?;
        job.arg("--show-npages");
        let run = job.run(&state).await?;
        damage::warnings(&state, &run, false)?;
        run.parse()
    }

    /// Describes the document's structure in version 2 of qpdf's JSON.
    #[rex::export]
    async fn json(
        state: State,
        pdf: Pdf,
        password: Option<String>,
        options: JsonOptions,
    ) -> Outcome<JsonOutput> {
        let mut job = qpdf_report(pdf, password.as_deref(), inspect::JSON_FILTER)?;
        options.add_to(&mut job)?;
        let output = job.output_stdout();
        let run = job.run(&state).await?;
        let warnings = damage::warnings(&state, &run, options.salvage)?;
        Ok(JsonOutput { json: JsonFile { content: run.file(&output)? }, warnings })
    }

    /// Writes the document again, with `options` applied in order.
    #[rex::export]
    async fn transform(
        state: State,
        pdf: Pdf,
        password: Option<String>,
        options: Vec<WriteOption>,
    ) -> Outcome<PdfOutput> {
        write::document(&state, || Writer::new(Some(pdf), password.as_deref(), &options)).await
    }

    /// Makes a document of the pages of `sources`, in order.
    ///
    /// `primary`, opened with `password`, lends only what belongs to a whole document, such as its
    /// metadata and encryption; with `None` the result has none of these. Each source brings the bookmarks of its
    /// pages. `collate` interleaves the sources that many pages at a time: one count for all, or one for each.
    #[rex::export]
    async fn pages(
        state: State,
        primary: Option<Pdf>,
        password: Option<String>,
        sources: Vec<PageSource>,
        collate: Option<Vec<u64>>,
        options: Vec<WriteOption>,
    ) -> Outcome<PdfOutput> {
        pages::assemble(&state, primary, password.as_deref(), &sources, collate.as_deref(), &options).await
    }

    /// Joins whole documents, in order and with their bookmarks, and gives the same bytes every time.
    #[rex::export]
    async fn merge_pdfs(state: State, pdfs: Vec<Pdf>) -> Outcome<PdfOutput> {
        validate::nonempty("pdfs", &pdfs)?;
        let sources = pdfs.into_iter().map(|pdf| PageSource { pdf, range: "1-z".into(), password: None });
        pages(state, None, None, sources.collect(), None, vec![WriteOption::DeterministicId]).await
    }

    /// Keeps the pages in `range`, with the document's metadata. It is `pages` for the common case.
    #[rex::export]
    async fn select_pages(state: State, pdf: Pdf, range: String) -> Outcome<PdfOutput> {
        pages(state, Some(pdf), None, vec![PageSource { pdf, range, password: None }], None, vec![]).await
    }

    /// Cuts the document into parts of `pages_per_file` pages. The last may be shorter.
    #[rex::export]
    async fn split_pages(
        state: State,
        pdf: Pdf,
        password: Option<String>,
        pages_per_file: u64,
        options: Vec<WriteOption>,
    ) -> Outcome<PdfSequenceOutput> {
        Writer::new(Some(pdf), password.as_deref(), &options)?
            .split(&state, validate::nonzero("pages_per_file", pages_per_file)?)
            .await
    }

    /// Draws the pages of `overlay_pdf` over those of `pdf`. The stamp's own password is in `spec`.
    #[rex::export]
    async fn overlay(
        state: State,
        pdf: Pdf,
        password: Option<String>,
        overlay_pdf: Pdf,
        spec: OverlaySpec,
        options: Vec<WriteOption>,
    ) -> Outcome<PdfOutput> {
        let writer = || Writer::new(Some(pdf), password.as_deref(), &options);
        write::document(&state, || spec.stamp("--overlay", overlay_pdf, writer()?)).await
    }

    /// Draws the pages of `underlay_pdf` beneath those of `pdf`. The stamp's own password is in `spec`.
    #[rex::export]
    async fn underlay(
        state: State,
        pdf: Pdf,
        password: Option<String>,
        underlay_pdf: Pdf,
        spec: OverlaySpec,
        options: Vec<WriteOption>,
    ) -> Outcome<PdfOutput> {
        let writer = || Writer::new(Some(pdf), password.as_deref(), &options);
        write::document(&state, || spec.stamp("--underlay", underlay_pdf, writer()?)).await
    }

    /// The version of qpdf in the image.
    #[rex::export]
    async fn version(state: State) -> Outcome<VersionInfo> {
        let mut job = Job::new("qpdf");
        job.arg("--version");
        job.run(&state).await?.version("qpdf version ")
    }
}
