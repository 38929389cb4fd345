//! Keeps the place where a recording was made out of what is made of it.

use std::collections::BTreeSet;

use rex::prelude::*;
use rex::toolkit::location::is_location;
use serde_json::Value;

use crate::output::MuxOption;
use crate::source::Source;

/// Where an iPhone notes the place.
const APPLE_TAG: &str = "com.apple.quicktime.location.ISO6709";

pub fn is_kept(options: &[MuxOption]) -> bool {
    options.iter().any(|option| matches!(option, MuxOption::KeepLocation))
}

/// Whether a stream is a track of positions: a GoPro's, the KLV of a survey camera, or the subtitles of a DJI drone.
pub fn is_track(stream: &Value) -> bool {
    let handler = stream["tags"]["handler_name"].as_str().or(stream["tags"]["HANDLER_NAME"].as_str());
    stream["codec_tag_string"] == "gpmd"
        || stream["codec_name"] == "klv"
        || (stream["codec_type"] == "subtitle" && handler.is_some_and(|name| name.contains("DJI")))
}

/// Deletes from the next output each tag of the sources that tells the place, unless `options` keep them.
/// Call it before the workflow's own tags are added, so that those have the last word.
pub fn settle(job: &mut Job, sources: &[Source], options: &[MuxOption]) {
    if is_kept(options) {
        return carry_over(job, sources, options);
    }
    let files = sources.iter().map(|source| &source.survey.0["format"]);
    let streams = sources.iter().flat_map(|source| source.survey.streams());
    let names = [("-metadata", tags_in(files)), ("-metadata:s", tags_in(streams))];

    // FFmpeg deletes a tag only by its exact name. Where that is not to be had, no tag is copied.
    let is_unknown = sources.iter().any(|it| it.origin().is_stored() && it.survey.0.is_null());
    let cannot_be_named = |name: &&str| name.contains(['=', char::REPLACEMENT_CHARACTER]);
    if is_unknown || names.iter().flat_map(|(_, names)| names).any(cannot_be_named) {
        job.args(["-map_metadata", "-1"]);
    }
    for (option, names) in names {
        for name in names.into_iter().filter(|name| !cannot_be_named(name)) {
            job.pair(option, format_args!("{name}="));
        }
    }
}

/// The names of those that tell the place.
fn tags_in<'a>(sections: impl Iterator<Item = &'a Value>) -> BTreeSet<&'a str> {
    let names = sections.filter_map(|section| section["tags"].as_object()).flat_map(|tags| tags.keys());
    names.map(String::as_str).filter(|name| is_location(name)).collect()
}

/// FFmpeg would leave an iPhone's tag out of an MP4 or MOV file, so its value goes into the one that they all have.
fn carry_over(job: &mut Job, sources: &[Source], options: &[MuxOption]) {
    let chosen = options.iter().rev().find_map(|option| match option {
        MuxOption::MapMetadataFrom(input) => Some(*input),
        _ => None,
    });
    let Some(source) = chosen.unwrap_or(Some(0)).and_then(|input| sources.get(input as usize)) else {
        return;
    };
    let tags = &source.survey.0["format"]["tags"];
    if let (Some(place), Value::Null) = (tags[APPLE_TAG].as_str(), &tags["location"]) {
        job.pair("-metadata", format_args!("location={place}"));
    }
}
