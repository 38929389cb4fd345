//! Writing out a filter graph.

use std::collections::VecDeque;

use rex::prelude::*;

use super::{FilterChain, FilterGraph, FilterPad, MediaFilter, join};
use crate::basics::{MediaKind, StreamRef, Time};
use crate::syntax::{filter, label};

/// Filters that make several sounds of one.
const SPLITTERS: [&str; 4] = ["asplit", "channelsplit", "asegment", "acrossover"];

/// The text of a graph, as it grows.
#[derive(Default)]
pub struct Graph {
    chains: Vec<String>,
}

impl Graph {
    /// Passes a pad through filters, if there are any, and gives the pad that comes out.
    /// With an empty pad, FFmpeg takes the first stream that nothing else reads.
    pub fn through(&mut self, pad: String, filters: Vec<String>) -> String {
        if filters.is_empty() {
            return pad;
        }
        let [output] = self.end(format!("{pad}{}", join(filters)));
        output
    }

    /// A name that nothing else has. No label of a workflow's has a dot.
    pub fn fresh_label(&self) -> String {
        format!("link.{}", self.chains.len())
    }

    /// Adds a chain, and gives the pads of its outputs.
    fn end<const N: usize>(&mut self, chain: String) -> [String; N] {
        let pads = std::array::from_fn(|at| format!("[{}.{at}]", self.fresh_label()));
        self.chains.push(chain + &pads.concat());
        pads
    }

    /// Adds a workflow's chain, which reads these pads.
    pub async fn add(
        &mut self,
        state: &State,
        job: &mut Job,
        chain: &FilterChain,
        pads: Vec<String>,
    ) -> Outcome {
        let filters = validate::nonempty("a chain's filters", &chain.filters)?;
        let mut spare = VecDeque::from(pads);
        let fades_later = filters[1..].iter().any(|it| matches!(it, MediaFilter::CrossFadeAudio(_)));
        let own = sounds_read(&filters[0]).filter(|_| fades_later).unwrap_or(usize::MAX).min(spare.len());
        let mut reads: Vec<_> = spare.drain(..own).collect();
        let mut spelled = vec![];
        for (at, filter) in filters.iter().enumerate() {
            if let MediaFilter::CrossFadeAudio(time) = filter {
                if at > 0 {
                    let before = reads.concat() + &join(std::mem::take(&mut spelled));
                    reads = match makes_two_sounds(&filters[at - 1]) {
                        true => self.end::<2>(before).into(),
                        false => self.end::<1>(before).into(),
                    };
                }
                while reads.len() < 2 {
                    reads.push(spare.pop_front().unwrap_or_default());
                }
                let padding = before_crossfade(*time)?;
                reads = reads.into_iter().map(|pad| self.through(pad, padding.clone())).collect();
            }
            spelled.push(filter.spell(state, job).await?);
        }
        ensure!(spare.is_empty(), "a chain has more inputs than its filters read");
        let labels: String = chain.outputs.iter().map(|it| label(it)).collect::<Outcome<_>>()?;
        self.chains.push(format!("{}{}{labels}", reads.concat(), join(spelled)));
        Ok(())
    }

    pub fn add_to(&self, job: &mut Job) {
        job.option("-filter_complex", (!self.chains.is_empty()).then(|| self.chains.join(";")));
    }
}

/// How many inputs a filter of sound has, if that is known.
fn sounds_read(filter: &MediaFilter) -> Option<usize> {
    let count = match filter {
        _ if filter.name().is_some() => return None,
        MediaFilter::MixAudio(count, _) | MediaFilter::MergeAudio(count) => *count,
        MediaFilter::Concat(parts, video, audio) => parts.saturating_mul(video.saturating_add(*audio)),
        MediaFilter::CrossFadeAudio(_) => 2,
        _ => 1,
    };
    Some(count as usize)
}

fn makes_two_sounds(filter: &MediaFilter) -> bool {
    matches!(filter, MediaFilter::SplitAudio(2..) | MediaFilter::Concat(_, 0, 2..))
        || filter.name().is_some_and(|name| SPLITTERS.contains(&name))
}

/// `acrossfade` drops the rest without a word if a sound is shorter than the fade, or if the second
/// is decoded to its end before the first. `apad` fills a short one, and holds an end back until asked.
fn before_crossfade(time: Time) -> Outcome<Vec<String>> {
    Ok(vec![filter("apad", &[("whole_dur", &time.length()?)])?, "apad=pad_len=1".into()])
}

impl FilterGraph {
    pub fn filters(&self) -> impl Iterator<Item = &MediaFilter> + Clone {
        self.chains.iter().flat_map(|chain| &chain.filters)
    }

    /// The video stream that a link is made from: at each chain, the first input.
    pub fn origin<'a>(&'a self, mut link: &'a str) -> Option<&'a StreamRef> {
        // No way back is longer than this, unless it goes round in a circle.
        for _ in &self.chains {
            let chain = self.chains.iter().find(|chain| chain.outputs.iter().any(|it| it == link))?;
            match chain.inputs.first()? {
                FilterPad::Input(stream) => return Some(stream).filter(|it| it.kind == MediaKind::Video),
                FilterPad::Link(earlier) => link = earlier,
            }
        }
        None
    }
}
