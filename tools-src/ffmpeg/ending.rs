//! Refuses a run that would never end, instead of letting it fill the scratch space or use up its time.
//!
//! Where it cannot be told whether a `Custom` filter ends a stream, the run goes ahead.

use std::collections::BTreeSet;

use rex::prelude::*;

use crate::basics::{StreamRef, TimeRange};
use crate::filter::audio::AudioFilter;
use crate::filter::video::VideoFilter;
use crate::filter::{FilterPad, MediaFilter};
use crate::output::MuxOption;
use crate::program::{MediaProgram, StreamSource};

pub fn check(program: &MediaProgram) -> Outcome {
    let is_endless =
        |stream: &StreamRef| program.inputs.get(stream.input as usize).is_some_and(|it| it.is_endless());
    let mut endless_links = BTreeSet::new();
    // Chains come in any order, so go round until nothing more is found.
    let mut known = None;
    while known.replace(endless_links.len()) != Some(endless_links.len()) {
        for chain in &program.filters.chains {
            let pads = chain.inputs.iter().map(|pad| match pad {
                FilterPad::Input(stream) => is_endless(stream),
                FilterPad::Link(label) => endless_links.contains(label),
            });
            if after_filters(pads.collect(), &chain.filters)? {
                endless_links.extend(&chain.outputs);
            }
        }
    }
    program.outputs.iter().try_for_each(|output| {
        let streams = output.streams.iter().map(|stream| match &stream.source {
            StreamSource::Input(stream) => is_endless(stream),
            StreamSource::Filter(label) => endless_links.contains(label),
        });
        check_output(&streams.collect::<Vec<_>>(), &output.options)
    })
}

/// Whether what comes out of a chain is endless, given that of each stream that goes in.
pub fn after_filters(mut endless: Vec<bool>, filters: &[MediaFilter]) -> Outcome<bool> {
    use MediaFilter::*;
    for filter in filters {
        let (any, all) = (endless.contains(&true), !endless.contains(&false));
        let goes_on = match filter {
            TrimVideo(TimeRange { duration, .. }) | TrimAudio(TimeRange { duration, .. }) => {
                duration.is_none()
            }
            Video(VideoFilter::Overlay(overlay)) if overlay.shortest => all,
            Video(VideoFilter::Overlay(overlay)) if !overlay.repeat_last => endless.first() == Some(&true),
            CrossFadeVideo(..) => endless.last() == Some(&true),
            MergeAudio(_) => all,
            Custom(name, _) | Video(VideoFilter::Custom(name, _)) | Audio(AudioFilter::Custom(name, _)) => {
                all && !matches!(&**name, "trim" | "atrim")
            }
            Video(VideoFilter::Reverse) | Audio(AudioFilter::Reverse) => {
                ensure!(
                    !any,
                    "Reverse waits for the end of a stream that has none: give its source a duration"
                );
                false
            }
            _ => true,
        };
        endless = vec![any && goes_on];
    }
    Ok(endless.contains(&true))
}

/// `endless` has an entry for each stream of the output.
pub fn check_output(endless: &[bool], options: &[MuxOption]) -> Outcome {
    let ends_it = |option: &MuxOption| match option {
        MuxOption::Duration(_) => true,
        MuxOption::Shortest => endless.contains(&false),
        MuxOption::Other(it) => matches!(&*it.name, "t" | "to" | "fs" | "frames" | "vframes" | "aframes"),
        _ => false,
    };
    ensure!(
        !endless.contains(&true) || options.iter().any(ends_it),
        "the output would never end: give the generator a duration, or end the output with Duration, \
        a trim, or Shortest beside a stream that ends"
    );
    Ok(())
}
