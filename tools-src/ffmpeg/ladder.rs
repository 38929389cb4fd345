//! An HLS package in several sizes, between which a player switches.

use rex::prelude::*;
use rex::storage::{get_bytes, get_tree};

use crate::basics::{MediaKind, Time};
use crate::convert::Encoding;
use crate::filter::join;
use crate::output::{MediaPackage, PackageKind, REPRODUCIBLE, keyframes_every};
use crate::picture::Picture;
use crate::process;
use crate::source::Source;
use crate::target::Target;

/// One size of a ladder.
#[derive(Clone, Copy, Rex)]
pub struct Rendition {
    /// In pixels, as in "720p". For an upright video it is the width.
    #[rex(default = 720)]
    height: u64,
    /// The average, in bits a second. Peaks may be half as much again.
    #[rex(default = 2_800_000)]
    video_bit_rate: u64,
    /// In bits a second.
    #[rex(default = 128_000)]
    audio_bit_rate: u64,
}

/// The sizes of a ladder, and how they are encoded.
#[derive(Rex)]
pub struct HlsLadder {
    /// The default is 1080p, 720p and 360p. Nothing is scaled up: of those that are too large, the
    /// smallest gets the video's own size and the others are left out.
    #[rex(default = [(1080, 5_000_000), (720, 2_800_000), (360, 800_000)]
        .map(|(height, video_bit_rate)| Rendition { height, video_bit_rate, ..Rendition::default() })
        .into())]
    renditions: Vec<Rendition>,
    /// At least a second. Every size is cut at the same times.
    #[rex(default = Time { seconds: 6.0 })]
    segment_duration: Time,
    /// H.264's speed against its quality, from `"ultrafast"` to `"veryslow"`.
    #[rex(default = "veryfast")]
    preset: String,
}

impl HlsLadder {
    pub async fn package(&self, state: &State, media: Media) -> Outcome<MediaPackage> {
        let keyframes = keyframes_every(self.segment_duration)?;
        validate::within("segment_duration", self.segment_duration.seconds, 1.0..)?;
        let wanted = self.ascending()?;
        let source = Source::open(state, media).await?;
        let picture = source.survey.video().ok_or_else(|| Fault::invalid("the media has no video stream"))?;
        let has_audio = source.survey.of_kind(MediaKind::Audio).next().is_some();

        let mut job = process::ffmpeg();
        source.add_to(&mut job)?;
        job.args(["-c:v", "libx264", "-pix_fmt", "yuv420p", "-c:a", "aac", "-ac", "2"]);
        job.pair("-preset", &self.preset).pair("-force_key_frames:v", keyframes);
        let (width, height) = picture.shown_size();
        let short_side = width.min(height).max(2);
        let mut rungs: Vec<_> =
            wanted.iter().map(|it| Rendition { height: it.height.min(short_side) & !1, ..*it }).collect();
        rungs.dedup_by_key(|rung| rung.height);
        let variants =
            rungs.iter().enumerate().map(|(at, rung)| rung.add_to(&mut job, at, &picture, has_audio));
        let variants = variants.collect::<Vec<_>>().join(" ");

        let (folder, kind) = (job.output_tree(), PackageKind::Hls);
        job.args(REPRODUCIBLE).args([
            "-f",
            "hls",
            "-hls_playlist_type",
            "vod",
            "-hls_flags",
            "independent_segments",
        ]);
        job.pair("-hls_time", self.segment_duration.length()?).pair("-var_stream_map", variants);
        job.pair("-master_pl_name", kind.entry_point());
        job.pair("-hls_segment_filename", format_args!("{folder}/%v-%06d.ts"))
            .arg(format_args!("{folder}/%v.m3u8"));
        let content = process::run(state, job).await?.file(&folder)?;
        check_listed(state, content, rungs.len()).await?;
        Ok(MediaPackage { content, kind })
    }

    fn ascending(&self) -> Outcome<Vec<Rendition>> {
        let mut all = validate::nonempty("renditions", &self.renditions)?.to_vec();
        all.sort_by_key(|it| it.height);
        for Rendition { height, video_bit_rate, audio_bit_rate } in &all {
            ensure!(
                *height > 0 && height % 2 == 0,
                "a rendition's height must be even and above 0, and is {height}"
            );
            validate::within("video_bit_rate", *video_bit_rate, 1000..=1_000_000_000)?;
            validate::within("audio_bit_rate", *audio_bit_rate, 1000..=1_000_000)?;
        }
        ensure!(all.is_sorted_by(|a, b| a.height < b.height), "two renditions have the same height");
        Ok(all)
    }
}

/// FFmpeg takes no bandwidth from a segment of half a second or less, and lists no size that has none.
async fn check_listed(state: &State, package: Hash, sizes: usize) -> Outcome {
    let master = match get_tree(&state.store, package).await?.get(PackageKind::Hls.entry_point()) {
        Some(file) => get_bytes(&state.store, file.hash).await?,
        None => vec![],
    };
    match String::from_utf8_lossy(&master).matches("#EXT-X-STREAM-INF").count() {
        listed if listed == sizes => Ok(()),
        _ => Err(Fault::unexpected("the video is too short for a ladder, which needs about a second")),
    }
}

impl Rendition {
    /// Adds its streams as number `at` of their kinds, and gives its entry of `-var_stream_map`.
    fn add_to(self, job: &mut Job, at: usize, picture: &Picture, has_audio: bool) -> String {
        let Self { height, video_bit_rate: rate, audio_bit_rate } = self;
        let long_side = |shape| format!("2*round({height}*{shape}/2)");
        let (wide, tall) = (long_side("max(dar,1)"), long_side("max(1/dar,1)"));
        let scale = format!("scale=w='{wide}':h='{tall}',setsar=1");
        let target = Target::new(&Encoding::default().video.unwrap_or_default(), "mpegts");
        let filters = [
            target.deinterlace(picture),
            vec![scale],
            target.colours(picture),
            target.finish(picture, "end"),
        ];
        job.pair("-map", picture.within(0)).pair(&format!("-filter:v:{at}"), join(filters.concat()));
        for (option, bits) in [("b", rate), ("maxrate", rate * 3 / 2), ("bufsize", rate * 2)] {
            job.pair(&format!("-{option}:v:{at}"), bits);
        }
        if !has_audio {
            return format!("v:{at},name:{height}p");
        }
        job.pair("-map", "0:a:0").pair(&format!("-b:a:{at}"), audio_bit_rate);
        format!("v:{at},a:{at},name:{height}p")
    }
}
