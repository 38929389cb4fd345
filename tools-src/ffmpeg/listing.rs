//! What the packaged FFmpeg says about itself.

use rex::prelude::*;

use crate::basics::Tags;
use crate::process;

/// The packaged FFmpeg.
#[derive(Rex)]
pub struct VersionInfo {
    /// As it prints it, such as `7.1.1-1`.
    version: String,
    /// The flags that it was built with.
    configuration: String,
    /// The version of each library, such as `libavcodec`.
    libraries: Tags,
}

/// One of FFmpeg's lists.
#[derive(Rex)]
pub enum CapabilityDomain {
    Encoders,
    Decoders,
    Codecs,
    Demuxers,
    Muxers,
    Formats,
    Filters,
    /// A job can use only those that need no network.
    Protocols,
    /// A job can use none of them.
    Devices,
    #[rex(keyword = "pix_fmts")]
    PixelFormats,
    #[rex(keyword = "sample_fmts")]
    SampleFormats,
    /// Single channels, and then layouts.
    #[rex(keyword = "layouts")]
    ChannelLayouts,
    /// A job can use none of them.
    #[rex(keyword = "hwaccels")]
    HardwareAccelerators,
}

/// One row of a list. A column that the list lacks is empty.
#[derive(Rex)]
pub struct Capability {
    /// FFmpeg's letters for what it can do. A protocol has `"input"` or `"output"`, and a row for each.
    flags: String,
    /// What to call it in a request.
    name: String,
    /// The rest of the row.
    description: String,
}

async fn print(state: &State, what: &str) -> Outcome<Run> {
    let mut job = process::command("ffmpeg");
    job.arg(format_args!("-{what}"));
    process::query(state, job).await
}

pub async fn version(state: &State) -> Outcome<VersionInfo> {
    let run = print(state, "version").await?;
    // `libavcodec     61. 19.101 / 61. 19.101`: as built, and as loaded.
    let library = |line: &str| {
        let (name, versions) = line.split_once(' ').filter(|(name, _)| name.starts_with("lib"))?;
        Some((name.to_owned(), versions.rsplit('/').next()?.replace(' ', "")))
    };
    Ok(VersionInfo {
        version: first_word(&run.after("ffmpeg version ")?).0.into(),
        configuration: run.after("configuration:")?,
        libraries: run.stdout()?.lines().filter_map(library).collect(),
    })
}

impl CapabilityDomain {
    pub async fn list(&self, state: &State) -> Outcome<Vec<Capability>> {
        let run = print(state, self.keyword()).await?;
        let rows = self.rows(run.stdout()?);
        if rows.is_empty() { Err(run.unreadable()) } else { Ok(rows) }
    }

    fn rows(&self, listing: &str) -> Vec<Capability> {
        // Where there is a legend, a rule ends it. The list of filters alone has none.
        let is_rule = |line: &&str| line.trim().starts_with("--");
        let legend = listing.lines().position(|line| is_rule(&line)).map_or(0, |at| at + 1);
        let (mut rows, mut heading) = (vec![], "");
        for line in listing.lines().skip(legend).filter(|line| !line.trim().is_empty()) {
            if let Some(title) = line.strip_suffix(':').filter(|_| legend == 0) {
                heading = title;
                continue;
            }
            let (flags, rest) = match self {
                Self::Protocols => (if heading == "Input" { "input" } else { "output" }, line),
                Self::SampleFormats | Self::ChannelLayouts | Self::HardwareAccelerators => ("", line),
                // These flags have spaces for what is missing.
                Self::Demuxers | Self::Muxers | Self::Formats | Self::Devices => line
                    .split_at_checked(if matches!(self, Self::Devices) { 3 } else { 4 })
                    .unwrap_or_default(),
                _ => first_word(line),
            };
            let (name, rest) = first_word(rest);
            // A filter's pads come first, as in `VV->V`.
            let description = if matches!(self, Self::Filters) { first_word(rest).1 } else { rest };
            if name != "=" && !name.eq_ignore_ascii_case("name") {
                rows.push(Capability {
                    flags: flags.replace(' ', ""),
                    name: name.into(),
                    description: description.split_whitespace().collect::<Vec<_>>().join(" "),
                });
            }
        }
        rows
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
    (word, rest.trim())
}
