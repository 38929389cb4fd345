//! What ffprobe found in an input, as far as it decides how the input is read.

use rex::prelude::*;
use serde_json::Value;

use crate::basics::MediaKind;
use crate::info::{items, number};
use crate::picture::Picture;

/// ffprobe's JSON. The default knows of no streams.
#[derive(Default)]
pub struct Survey(pub Value);

pub fn is_cover(stream: &Value) -> bool {
    stream["disposition"]["attached_pic"] == 1
}

/// What FFmpeg adds to the pixels or channels of a default stream when it picks the best.
fn preference(stream: &Value) -> u64 {
    if stream["disposition"]["default"] == 1 { 5_000_000 } else { 0 }
}

/// The first of those with the highest score.
fn best<T>(scored: impl Iterator<Item = (u64, T)>) -> Option<T> {
    scored.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, it)| it)
}

impl Survey {
    pub fn streams(&self) -> impl Iterator<Item = &Value> {
        items(&self.0["streams"])
    }

    pub fn of_kind(&self, kind: MediaKind) -> impl Iterator<Item = &Value> {
        self.streams().filter(move |stream| stream["codec_type"] == kind.keyword())
    }

    /// In seconds.
    pub fn duration(&self) -> Option<f64> {
        number(&self.0["format"]["duration"])
    }

    fn pictures_in_order(&self) -> impl Iterator<Item = Picture> {
        let streams = self.of_kind(MediaKind::Video).zip(0..);
        streams.map(|(stream, number)| Picture::read(&self.0, stream, number))
    }

    /// The video streams, with cover art last.
    pub fn pictures(&self) -> Vec<Picture> {
        let mut all: Vec<_> = self.pictures_in_order().collect();
        all.sort_by_key(|picture| picture.is_cover);
        all
    }

    /// One of `pictures`. If there is no such, FFmpeg is left to find it or to say that it is missing.
    pub fn picture(&self, place: u64) -> Picture {
        let found = self.pictures().into_iter().nth(place as usize);
        found.unwrap_or(Picture { number: place, ..Picture::default() })
    }

    /// The first video stream that is not cover art.
    pub fn video(&self) -> Option<Picture> {
        self.pictures_in_order().find(|picture| !picture.is_cover)
    }

    /// The video stream that FFmpeg picks when it is told of none.
    pub fn best_picture(&self) -> Picture {
        let streams = self.of_kind(MediaKind::Video).zip(self.pictures_in_order());
        let scored = streams.map(|(stream, picture)| match picture.is_cover {
            true => (1, picture),
            false => (picture.size.0 * picture.size.1 + preference(stream), picture),
        });
        best(scored).unwrap_or_default()
    }

    /// The same, as a number among the audio streams.
    pub fn best_sound(&self) -> Option<u64> {
        let score = |stream: &Value| number::<u64>(&stream["channels"]).unwrap_or(0) + preference(stream);
        best(self.of_kind(MediaKind::Audio).map(score).zip(0..))
    }
}
