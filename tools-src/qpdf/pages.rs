//! Choosing, stamping and turning pages.

use rex::prelude::*;

use crate::write::{self, PdfOutput, WriteOption, Writer};
use crate::{navigation, password};

fn range<'a>(field: &str, text: &'a str) -> Outcome<&'a str> {
    ensure!(!text.starts_with("--"), "{field} must be a page range such as \"1-5\", and is {text:?}");
    validate::word(field, text, ",-:")
}

/// Some pages of one document.
#[derive(Rex)]
pub struct PageSource {
    /// The document.
    pub pdf: Pdf,
    /// The pages to take, in this order. `"1-z"` is all of them.
    pub range: String,
    /// Opens the document.
    pub password: Option<String>,
}

/// The pages of `sources` in the catalog of `primary`, with the bookmarks and links of all of them.
pub async fn assemble(
    state: &State,
    primary: Option<Pdf>,
    password: Option<&str>,
    sources: &[PageSource],
    collate: Option<&[u64]>,
    options: &[WriteOption],
) -> Outcome<PdfOutput> {
    let writer = || {
        let mut writer = Writer::new(primary, password, options)?;
        select(&mut writer.job, sources, collate)?;
        Ok(writer)
    };
    let mut output = write::document(state, writer).await?;

    let new_password = options.iter().find_map(|option| match option {
        WriteOption::Encrypt(spec) => spec.owner_password.as_deref(),
        _ => None,
    });
    let password = new_password.or(password);
    let result = PageSource { pdf: output.pdf, range: "1-z".into(), password: password.map(String::from) };
    let carried = async {
        let missing = navigation::missing(state, primary, sources, collate, &result).await?;
        if let Some(update) = missing.update {
            // Of all the options, only a turn has more effect the second time.
            let options = options.iter().filter(|option| !matches!(option, WriteOption::Rotate(_)));
            let mut writer = Writer::new(Some(result.pdf), password, options)?;
            writer.update(update);
            output.pdf = writer.one(state).await?.pdf;
        }
        Ok(missing.warnings)
    };
    let warnings = match carried.await {
        Ok(warnings) => warnings,
        Err(Fault::Failure(failure)) => vec![format!("the bookmarks could not be kept: {}", failure.message)],
        Err(abort) => return Err(abort),
    };
    for warning in warnings {
        state.warn(&warning);
        output.warnings = format!("{}\n{warning}", output.warnings).trim().into();
    }
    Ok(output)
}

fn select(job: &mut Job, sources: &[PageSource], collate: Option<&[u64]>) -> Outcome {
    if let Some(counts) = collate {
        let count = |count: &u64| Ok(validate::nonzero("a collate count", *count)?.to_string());
        let counts: Vec<_> =
            validate::nonempty("collate", counts)?.iter().map(count).collect::<Outcome<_>>()?;
        job.joined("--collate=", [counts.join(",")]);
    }
    job.flag(password::IN_HEX, sources.iter().any(|source| source.password.is_some())).arg("--pages");
    for source in validate::nonempty("sources", sources)? {
        let path = job.input(source.pdf.content, "pdf");
        job.joined("--file=", [path]);
        password::add(job, "--password", source.password.as_deref())?;
        job.joined("--range=", [range("range", &source.range)?]);
    }
    job.arg("--");
    Ok(())
}

/// Which pages of a stamp go where. By default its page n goes on page n, until either document ends.
#[derive(Rex)]
#[rex(default)]
pub struct OverlaySpec {
    /// Opens the stamp.
    password: Option<String>,
    /// The range of pages that are stamped.
    to: Option<String>,
    /// The range of the stamp's pages that are used, once each.
    from: Option<String>,
    /// The range of the stamp's pages that are repeated once `from` has run out. `"1"` stamps every page.
    repeat: Option<String>,
}

impl OverlaySpec {
    pub fn stamp<'a>(&self, option: &str, stamp: Pdf, mut writer: Writer<'a>) -> Outcome<Writer<'a>> {
        let job = &mut writer.job;
        job.flag(password::IN_HEX, self.password.is_some()).arg(option).reads(stamp.content, "pdf");
        password::add(job, "--password", self.password.as_deref())?;
        for (name, pages) in [("to", &self.to), ("from", &self.from), ("repeat", &self.repeat)] {
            job.joined(&format!("--{name}="), pages.as_deref().map(|pages| range(name, pages)).transpose()?);
        }
        job.arg("--");
        Ok(writer)
    }
}

/// An angle, in degrees clockwise.
#[derive(Rex)]
pub enum Rotation {
    /// Sets the angle to 0, 90, 180 or 270.
    Absolute(i64),
    /// Adds 0, 90, 180 or 270, or the negative of one.
    Relative(i64),
}

/// How to turn pages. The default turns every page a quarter clockwise.
#[derive(Rex)]
pub struct RotationSpec {
    /// The angle.
    #[rex(default = Rotation::Relative(90))]
    rotation: Rotation,
    /// The range of pages to turn. `None` is all of them.
    pages: Option<String>,
}

impl RotationSpec {
    /// The value of `--rotate`.
    pub fn value(&self) -> Outcome<String> {
        let angle = match self.rotation {
            Rotation::Absolute(angle @ (0 | 90 | 180 | 270)) => angle.to_string(),
            Rotation::Relative(angle @ (0 | 90 | 180 | 270 | -90 | -180 | -270)) => format!("{angle:+}"),
            Rotation::Absolute(angle) | Rotation::Relative(angle) => {
                let rule = "0, 90, 180 or 270, and may be negative only if it is Relative";
                return Err(Fault::invalid(format!("a rotation must be {rule}; this one is {angle}")));
            }
        };
        Ok(format!("{angle}:{}", range("pages", self.pages.as_deref().unwrap_or("1-z"))?))
    }
}
