//! `tools.ffmpeg`: every function and variant, judged by the pixels, samples and streams that come out.

mod cameras;
mod codecs;
mod damage;
mod editing;
mod example;
mod filters;
mod fixtures;
mod frames;
mod inputs;
mod inspection;
mod location;
mod matrix;
mod observe;
mod outputs;
mod refusals;
mod request;
mod text;

use libtest_mimic::Trial;

use crate::support::tools::table;

pub fn trials() -> Vec<Trial> {
    let areas = [
        cameras::cases,
        codecs::cases,
        damage::cases,
        editing::cases,
        filters::cases,
        frames::cases,
        inputs::cases,
        inspection::cases,
        location::cases,
        outputs::cases,
        refusals::cases,
        text::cases,
    ];
    let cases = areas.into_iter().flat_map(|cases| cases()).collect();
    table("ffmpeg", fixtures::make, cases)
        .into_iter()
        .chain(matrix::trials())
        .chain(example::trials())
        .collect()
}
