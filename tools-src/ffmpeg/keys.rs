//! Options whose values unlock a file. As arguments they would be in the host's list of processes.

use rex::prelude::*;

use crate::basics::{MediaKind, NameValue};
use crate::header::Header;
use crate::input::MediaSource;
use crate::process::{self, OnDamage};
use crate::source::Source;
use crate::survey::is_cover;
use crate::syntax;

/// How their names end.
const ENDINGS: [&str; 6] =
    ["cryption_key", "cryption_keys", "cryptokey", "enc_key", "audible_key", "activation_bytes"];

pub fn is_key(option: &NameValue) -> bool {
    ENDINGS.iter().any(|ending| option.name.ends_with(ending))
}

/// The name and the value, for a line of a private file.
fn concealed<'a>(job: &mut Job, key: &'a NameValue) -> Outcome<(&'a str, &'a str)> {
    let is_one_line = key.value.len() <= 500 && !key.value.contains(char::is_control);
    ensure!(is_one_line, "the value of `{}` must be one short line", key.name);
    job.conceal(&key.value);
    Ok((syntax::key(&key.name)?, &key.value))
}

/// An output takes options from a preset file.
pub fn add_to_output(job: &mut Job, key: &NameValue) -> Outcome {
    let (name, value) = concealed(job, key)?;
    let preset = job.private_file(format!("{name}={value}\n"));
    job.pair("-fpre", preset);
    Ok(())
}

/// A copy of the input that needs no key.
///
/// Only the concat demuxer takes an input's options from a file. It passes on the streams alone, so tags and
/// chapters, which are not encrypted, come from a second reading with no key.
pub async fn decrypt(
    state: &State,
    locked: &Source,
    keys: &[NameValue],
    on_damage: OnDamage,
) -> Outcome<Media> {
    let mut job = process::ffmpeg();
    let mut script = format!(
        "file {}\n",
        match locked.origin() {
            MediaSource::StoredMedia(media) => process::stored(&mut job, *media)?,
            MediaSource::StoredPackage(package) => package.entry_in(&mut job),
            _ => return Err(Fault::invalid("a generated input takes no key")),
        }
    );
    if locked.file().is_none() {
        script += "option extension_picky 0\n";
    }
    for key in keys {
        let (name, value) = concealed(&mut job, key)?;
        script += &format!("option {name} '{}'\n", value.replace('\'', r"'\''"));
    }
    let script = job.private_file(script);
    job.args(["-copyts", "-f", "concat", "-safe", "0", "-auto_convert", "0"]).pair("-i", script);
    job.arg("-nofind_stream_info");
    locked.origin().add_to(&mut job)?;
    let streams = locked.survey.streams().enumerate();
    let kept = streams.filter(|(_, stream)| stream["codec_type"] != MediaKind::Data.keyword());
    for (place, (index, stream)) in kept.enumerate() {
        job.pair("-map", format!("0:{index}"));
        job.option(&format!("-disposition:{place}"), is_cover(stream).then_some("attached_pic"));
    }
    let format = if locked.is(Header::is_mp4) { "mp4" } else { "nut" };
    job.args([
        "-map_metadata",
        "1",
        "-map_chapters",
        "1",
        "-c",
        "copy",
        "-fflags",
        "+bitexact",
        "-f",
        format,
    ]);
    let copy = job.writes(format);
    Ok(Media { content: process::run_with(state, job, on_damage).await?.file(&copy)? })
}
