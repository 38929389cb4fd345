//! An input that is ready to be read, and what is known of it.

use rex::prelude::*;
use rex::toolkit::FailureKind;
use serde_json::Value;

use crate::header::Header;
use crate::input::{MediaInput, MediaSource};
use crate::process::{self, OnDamage};
use crate::survey::Survey;
use crate::{keys, probe};

pub struct Source {
    input: MediaInput,
    /// `None` for a package or a generator.
    header: Option<Header>,
    /// Empty until it is asked for, since it takes a job.
    pub survey: Survey,
}

impl Source {
    /// A file, with its survey.
    pub async fn open(state: &State, media: Media) -> Outcome<Self> {
        let mut source = Self::new(state, media.into(), OnDamage::Fail).await?;
        source.survey = probe::survey(state, &source).await?;
        Ok(source)
    }

    pub async fn open_all(state: &State, clips: &[Media]) -> Outcome<Vec<Self>> {
        let open = |&clip: &Media| {
            let state = state.clone();
            async move { Self::open(&state, clip).await }
        };
        process::for_each("clip", clips.iter().map(open)).await
    }

    /// With no survey.
    pub async fn new(state: &State, mut input: MediaInput, on_damage: OnDamage) -> Outcome<Self> {
        let keys = input.take_keys();
        if !keys.is_empty() {
            let whole = MediaInput { source: input.source, options: vec![] };
            let locked = Self::as_stored(state, whole, on_damage).await?.surveyed(state).await?;
            input.source = MediaSource::StoredMedia(keys::decrypt(state, &locked, &keys, on_damage).await?);
        }
        Self::as_stored(state, input, on_damage).await
    }

    async fn as_stored(state: &State, mut input: MediaInput, on_damage: OnDamage) -> Outcome<Self> {
        let mut header = None;
        let is_raw = input.has_format();
        if let MediaSource::StoredMedia(media) = &mut input.source
            && !is_raw
        {
            let (file, found) = readable(state, media.content, on_damage).await?;
            media.content = file;
            header = Some(found);
        }
        Ok(Self { input, header, survey: Survey::default() })
    }

    /// Adds the survey if ffprobe can give one. It knows fewer options than `ffmpeg`, which has the last word.
    pub async fn surveyed(mut self, state: &State) -> Outcome<Self> {
        if self.input.source.is_stored() {
            match probe::survey(state, &self).await {
                Ok(survey) => self.survey = survey,
                Err(Fault::Failure(failure)) if failure.kind == FailureKind::ProcessFailed => {}
                Err(fault) => return Err(fault),
            }
        }
        Ok(self)
    }

    pub fn origin(&self) -> &MediaSource {
        &self.input.source
    }

    /// The file that is read, unless it is a package or a generator.
    pub fn file(&self) -> Option<Hash> {
        if let MediaSource::StoredMedia(media) = self.input.source { Some(media.content) } else { None }
    }

    pub fn is(&self, test: fn(&Header) -> bool) -> bool {
        self.header.as_ref().is_some_and(test)
    }

    /// Adds what ffprobe leaves out of its description of this input.
    pub fn complete(&self, mut found: Value) -> Value {
        if let (Some(header), Some(frame)) = (&self.header, found.pointer_mut("/frames/0")) {
            header.complete(frame);
        }
        found
    }

    /// Adds it as the next input.
    pub fn add_to(&self, job: &mut Job) -> Outcome {
        for picture in self.survey.pictures() {
            job.option(&format!("-c:v:{}", picture.number), picture.decoder);
            if self.is(Header::must_be_turned) {
                picture.orientation.add_to(job);
            }
        }
        self.input.add_options(job)?;
        self.add_path(job)
    }

    pub fn add_to_probe(&self, job: &mut Job) -> Outcome {
        self.input.add_probe_options(job)?;
        self.add_path(job)
    }

    fn add_path(&self, job: &mut Job) -> Outcome {
        let Some(photo) = self.file().filter(|_| self.is(Header::is_jpeg_photo)) else {
            return self.input.source.add_to(job);
        };
        // Read as one picture. A phone appends a gain map or a short video, which would become further frames.
        job.args(["-f", "image2", "-i"]).reads(photo, "jpg");
        Ok(())
    }
}

/// The file itself, or a PNG of a photo that FFmpeg would misread.
pub async fn readable(state: &State, file: Hash, on_damage: OnDamage) -> Outcome<(Hash, Header)> {
    let header = Header::read(state, file).await?;
    match (header.check_whole(state).await, on_damage) {
        (Err(Fault::Failure(_)), OnDamage::Salvage) => state.warn("the input is cut off"),
        (checked, _) => checked?,
    }
    ensure!(
        !header.is_animated_webp(),
        "FFmpeg 7.1 cannot read an animated WebP: make it a GIF with tools.imagemagick first"
    );
    if !header.is_heif() {
        return Ok((file, header));
    }
    let png = decode_heif(state, file).await?;
    Ok((png, Header::read(state, png).await?))
}

/// FFmpeg 7.1 reads the tiles of a phone's HEIC as streams of their own, and ignores rotation and alpha.
async fn decode_heif(state: &State, file: Hash) -> Outcome<Hash> {
    let mut job = Job::new("heif-dec");
    job.args(["--quiet", "--png-compression-level", "1"]).reads(file, "heic");
    // Of a file that holds several photos, it writes `photo-1.png` and so on.
    let folder = job.output_numbered();
    job.arg(format_args!("{folder}/photo-0.png"));
    let run = job.run(state).await?;
    if !run.stderr().trim().is_empty() {
        state.warn(run.stderr().trim());
    }
    run.file(&folder)
}
