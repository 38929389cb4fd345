//! Playing clips in turn, after making them alike.

use rex::prelude::*;
use serde_json::Value;

use crate::basics::{MediaKind, Rational};
use crate::convert::Encoding;
use crate::encoder::StreamEncoding;
use crate::filter::audio::AudioFilter;
use crate::filter::join;
use crate::filter::video::{ScaleFilter, fit};
use crate::info::number;
use crate::output::OutputMode;
use crate::picture::Picture;
use crate::source::Source;
use crate::syntax::filter;
use crate::target::Target;
use crate::{chapters, location, process};

/// What is joined, and how clips are first made alike.
#[derive(Rex)]
pub struct ConcatSpec {
    /// Joins each clip's first video stream. A clip that has none is black.
    #[rex(default = true)]
    video: bool,
    /// Joins each clip's first audio stream. A clip that has none is silent.
    #[rex(default = true)]
    audio: bool,
    /// Resizes each clip. With `None`, clips are fitted into the size of the first, on black.
    normalize_video: Option<ScaleFilter>,
    /// Gives each clip this frame rate. `None` is the highest among them.
    normalize_video_frame_rate: Option<Rational>,
    /// Gives each clip this pixel format.
    normalize_video_pixel_format: Option<String>,
    /// Gives each clip this sample rate, in Hz. `None` is the highest among them.
    normalize_audio_rate: Option<u64>,
    /// Gives each clip this channel layout. `None` is that with the most channels.
    normalize_audio_channel_layout: Option<String>,
}

impl ConcatSpec {
    pub async fn join(&self, state: &State, media: &[Media], encoding: Encoding) -> Outcome<Media> {
        self.check(media, &encoding)?;
        let clips = Source::open_all(state, media).await?;
        let mut job = process::ffmpeg();
        clips.iter().try_for_each(|clip| clip.add_to(&mut job))?;
        if chapters::add_input(&mut job, &clips) {
            job.pair("-map_chapters", clips.len());
        }

        let (mut chains, mut kinds, mut ends) = (vec![], vec![], String::new());
        let mut finish = None;
        if let Some(video) = &encoding.video
            && let Some(first) = clips.iter().find_map(|clip| clip.survey.video())
        {
            let mut target = Target::new(video, encoding.format.muxer()?);
            chains.extend(self.video_chains(&clips, &first, &mut target)?);
            finish = Some(format!("[joined]{}[v]", join(target.finish(&first, "joined"))));
            target.add_options(&mut job, &Picture { is_variable: false, ..first }, ":v");
            StreamEncoding::Video(video.clone()).add_to(job.pair("-map", "[v]"), ":v")?;
            kinds.push('v');
            ends += "[joined]";
        }
        if let Some(audio) = encoding.of(&MediaKind::Audio)
            && clips.iter().any(|clip| sound(clip).is_some())
        {
            chains.extend(self.audio_chains(&clips)?);
            audio.add_to(job.pair("-map", "[a]"), ":a")?;
            kinds.push('a');
            ends += "[a]";
        }
        ensure!(!kinds.is_empty(), "no clip has a stream of the kinds that spec joins");

        let parts = (0..clips.len()).flat_map(|clip| kinds.iter().map(move |kind| format!("[{kind}{clip}]")));
        let [video, audio] = ['v', 'a'].map(|kind| u8::from(kinds.contains(&kind)));
        chains.push(format!(
            "{}concat=n={}:v={video}:a={audio}{ends}",
            parts.collect::<String>(),
            clips.len()
        ));
        chains.extend(finish);
        job.pair("-filter_complex", chains.join(";"));
        let Encoding { format, options, metadata, .. } = &encoding;
        location::settle(&mut job, &clips, options);
        let output = OutputMode::SingleFile.write(&mut job, format, options, metadata)?;
        Ok(Media { content: process::run(state, job).await?.file(&output)? })
    }

    fn check(&self, clips: &[Media], encoding: &Encoding) -> Outcome {
        ensure!(clips.len() >= 2, "it takes at least two clips to concatenate");
        ensure!(self.video || self.audio, "neither video nor audio is asked for");
        ensure!(
            encoding.subtitle.is_none(),
            "subtitles cannot be concatenated, so encoding.subtitle must be None"
        );
        for (kind, wanted) in [(MediaKind::Video, self.video), (MediaKind::Audio, self.audio)] {
            let (name, encoder) = (kind.keyword(), encoding.of(&kind));
            ensure!(
                wanted == encoder.is_some(),
                "encoding.{name} must be given exactly when spec.{name} is true"
            );
            let is_copy = encoder.is_some_and(|it| it.is_copy());
            ensure!(!is_copy, "`concatenate` encodes its {name}: `join_copy` copies");
        }
        encoding.format.muxer().map(drop)
    }

    /// For each clip, a chain that ends in `[vN]`.
    /// FFmpeg begins each input at time 0 by itself. `setpts` would put sound out of step, and lose a frame.
    fn video_chains(&self, clips: &[Source], first: &Picture, target: &mut Target) -> Outcome<Vec<String>> {
        let pictures: Vec<_> = clips.iter().map(|clip| clip.survey.video()).collect();
        let all =
            |is_like: &dyn Fn(&Picture) -> bool| pictures.iter().all(|it| it.as_ref().is_some_and(is_like));
        if let Some(format) = &self.normalize_video_pixel_format {
            target.pass_through(format);
        }
        target.keeps_hdr &= all(&|it| it.hdr == first.hdr);

        let canvas @ (width, height) = self.canvas(first, all(&|it| has_shape_of(it, first)));
        let geometry = |it: &Picture| (it.size, it.pixel_shape, it.orientation.swaps_sides());
        let resize = self.resize(canvas, all(&|it| geometry(it) == geometry(first)))?;

        // The concat filter takes a clip's last frame to last as long as the average, and gives clips of
        // different rates a clock so fine that H.264 claims its highest level.
        let is_steady = all(&|it| !it.is_variable && !it.is_still && it.rate == first.rate);
        let rates = pictures.iter().flatten().filter_map(Picture::steady_rate);
        let highest = rates.max_by(|a, b| a.value().total_cmp(&b.value())).unwrap_or_default();
        let rate = self.normalize_video_frame_rate.or((!is_steady).then_some(highest));

        // Left alone, the concat filter would give all clips the first one's format, even if that is grey.
        let is_mixed = !all(&|it| it.pixel_format == first.pixel_format && it.hdr == first.hdr);
        let common = is_mixed.then(|| common_format(target, first, all(&|it| !it.has_alpha)));
        let format = self.normalize_video_pixel_format.clone().or(common);

        let mut chains = vec![];
        for (at, (clip, picture)) in clips.iter().zip(&pictures).enumerate() {
            let (start, mut filters) = match picture {
                Some(picture) => (format!("[{}]", picture.within(at)), target.deinterlace(picture)),
                None => {
                    let seconds = clip.survey.duration().unwrap_or(1.0);
                    (format!("color=black:size={width}x{height}:duration={seconds},"), vec![])
                }
            };
            let picture = picture.clone().unwrap_or_default();
            filters.extend(rate.map(|rate| picture.at_rate(&rate, None)).transpose()?);
            filters.extend(target.colours(&picture));
            filters.push(resize.clone());
            if is_mixed {
                let matrix = first.hdr.as_ref().filter(|_| target.keeps_hdr).map_or("bt709", |_| "bt2020");
                filters.push(format!("scale=out_color_matrix={matrix}:out_range=tv"));
            }
            filters.extend(format.as_ref().map(|it| filter("format", &[("pix_fmts", it)])).transpose()?);
            chains.push(format!("{start}{}[v{at}]", join(filters)));
        }
        Ok(chains)
    }

    /// The filters that give every clip one size, and pixels of one shape, as the concat filter demands.
    fn resize(&self, (width, height): (u64, u64), are_alike: bool) -> Outcome<String> {
        match &self.normalize_video {
            Some(scale) if scale.stretches() && (are_alike || !scale.prevent_upscale) => {
                Ok(scale.spell()? + ",setsar=1")
            }
            Some(scale) if are_alike => scale.spell(),
            None if are_alike => Ok("null".into()),
            scale => {
                let algorithm = scale.as_ref().and_then(|it| it.algorithm.clone());
                Ok(format!("{},pad={width}:{height}:-1:-1", fit(width, height, &algorithm)?))
            }
        }
    }

    /// The size that clips of different sizes are fitted into. Its sides are even.
    fn canvas(&self, first: &Picture, is_one_shape: bool) -> (u64, u64) {
        let (width, height) = first.shown_size();
        let (width, height) = (width.max(1) as f64, height.max(1) as f64);
        let factor = |wanted: i64, own: f64, scale: &ScaleFilter| {
            let factor = if wanted == 0 { 1.0 } else { wanted as f64 / own };
            (wanted >= 0).then_some(if scale.prevent_upscale { factor.min(1.0) } else { factor })
        };
        let factors = self
            .normalize_video
            .as_ref()
            .map(|it| (factor(it.width, width, it), factor(it.height, height, it)));
        let fits = is_one_shape && self.normalize_video.as_ref().is_some_and(|it| it.preserve_aspect_ratio);
        let (across, down) = match factors.unwrap_or_default() {
            (Some(across), Some(down)) if fits => (across.min(down), across.min(down)),
            (across, down) => (across.or(down).unwrap_or(1.0), down.or(across).unwrap_or(1.0)),
        };
        let even = |side: f64| (side.round() as u64).max(2) & !1;
        (even(width * across), even(height * down))
    }

    /// For each clip, a chain that ends in `[aN]`.
    fn audio_chains(&self, clips: &[Source]) -> Outcome<Vec<String>> {
        let sounds = || clips.iter().filter_map(sound);
        let highest = sounds().filter_map(|it| number(&it["sample_rate"])).max();
        let widest = sounds().rev().max_by_key(|it| it["channels"].as_u64()).map(|it| {
            let named =
                it["channel_layout"].as_str().filter(|name| !name.contains(' ') && *name != "unknown");
            named.map_or_else(|| format!("{}c", it["channels"]), String::from)
        });
        let filters = [
            self.normalize_audio_rate.or(highest).map(AudioFilter::Resample),
            self.normalize_audio_channel_layout.clone().or(widest).map(AudioFilter::ChannelLayout),
        ];
        let filters = join(filters.iter().flatten().map(AudioFilter::spell).collect::<Outcome<_>>()?);
        let chain = |(at, clip): (usize, &Source)| {
            if sound(clip).is_some() {
                return format!("[{at}:a:0]{filters}[a{at}]");
            }
            // The concat filter fills a part's sound up to the end of its picture, except in the last part.
            let is_filled = at + 1 < clips.len() && self.video && clip.survey.video().is_some();
            let seconds = clip.survey.duration().filter(|_| !is_filled).unwrap_or(0.01);
            format!("anullsrc=duration={seconds},{filters}[a{at}]")
        };
        Ok(clips.iter().enumerate().map(chain).collect())
    }
}

fn sound(clip: &Source) -> Option<&Value> {
    clip.survey.of_kind(MediaKind::Audio).next()
}

fn has_shape_of(picture: &Picture, other: &Picture) -> bool {
    let [own, other] =
        [picture, other].map(Picture::shown_size).map(|(width, height)| width as f64 / height as f64);
    (own / other - 1.0).abs() < 0.01
}

/// A pixel format that loses nothing that the target would keep.
fn common_format(target: &Target, first: &Picture, is_opaque: bool) -> String {
    let usual = if target.keeps_hdr && first.hdr.is_some() {
        "yuv420p10le"
    } else if target.keeps_alpha && !is_opaque {
        "yuva420p"
    } else {
        "yuv420p"
    };
    target.pixel_format.clone().unwrap_or(usual.into())
}
