// Prepares a video for the web: HLS in up to three sizes, a poster, and a GIF to preview it.
//
//     rex setup ffmpeg
//     rex run examples/hls-ladder.rex --input video=@talk.mp4 --out site
//
// Serve the folder, and point a player at stream/index.m3u8.
import std.artifacts (Media);
import tools.ffmpeg as F;

type Site = { stream: F.MediaPackage, poster: Media, preview: Media };

fn rendition (height: u64, kilobits: u64) -> F.Rendition =
    F.Rendition { height, video_bit_rate = kilobits * 1000 };

/// The three calls run at the same time. They are cached apart, so a new preview does not encode the ladder again.
fn main (
    video: Media,
    /// Where the poster and the preview are taken from, in seconds.
    preview_from: Option f64,
) -> Result Site F.FfmpegError =
    let start = map (\seconds -> F.Time { seconds }) preview_from,
        sizes = F.HlsLadder { renditions = [rendition 1080 5000, rendition 720 2800, rendition 360 800] },
        clip = F.GifSpec { range = F.TimeRange { start, duration = Some F.Time { seconds = 3.0 } }, width = 320 },
        jpeg = F.ImageEncoding { video = F.VideoEncoding { codec = F.Mjpeg } },
        stream <- F.package_hls_ladder video sizes,
        poster <- F.thumbnail video F.ThumbnailSpec { at = start } jpeg,
        preview <- F.animated_gif video clip
    in Ok { stream, poster, preview };
