// Turns a folder of phone photos and videos into a web page, oldest first. The page shows each file's path and when it was
// taken, with the time zone. It has no other tag, such as the place. A file that is damaged or of another kind is listed
// with the reason, and stops nothing. After the folder has changed, run the same line again.
//
//     rex setup imagemagick ffmpeg
//     rex run examples/gallery.rex --input phone=@PHOTOS --out site --sync
import std.artifacts (Image);
import std.file (*);
import std.list (contains, sort_by);
import std.result (Failure, partition, to_option, with_default);
import std.text (encode_url_path, escape_html, extension, unlines);
import std.time (format_time, parse_time);
import tools.ffmpeg as F;
import tools.imagemagick as M;

type Item = { taken: Option DateTime, offset: String, small: File, large: File };
type Site = { index: File, small: Dict File, large: Dict File, skipped: Dict String };

fn jpeg (side: u64) -> (name: String) -> (image: Image) -> Result File Failure =
    let shrunk <- M.photo_thumbnail image (M.Size.Size { width = side, height = side }) (M.encode_as "jpeg")
    in Ok (from_image "\{name}.jpg" shrunk);

fn photo (file: File) -> Result Item Failure =
    let exif <- M.read_exif (to_image file),
        small <- jpeg 320 file.name (to_image file),
        large <- jpeg 1600 file.name (to_image file),
        offset = dict_get "OffsetTimeOriginal" exif |> with_default "UTC",
        taken = dict_get "DateTimeOriginal" exif |> bind (\text -> to_option (parse_time "%Y:%m:%d %T" offset text))
    in Ok { taken, offset, small, large };

fn video (file: File) -> Result Item Failure =
    let info <- F.probe (to_media file) default,
        mp4 <- F.transcode (F.StoredMedia (to_media file)) [] (F.Encoding { options = [F.MapMetadataFrom None] }),
        poster <- F.thumbnail mp4 default default,
        small <- jpeg 320 file.name (F.media_as_image poster),
        taken = info.format |> bind (\format -> dict_get "creation_time" format.tags) |> bind parse
    in Ok { taken, offset = "UTC", small, large = from_media "\{file.name}.mp4" mp4 };

fn convert (file: File) -> Result Item Failure =
    if contains (extension file.name) ["mov", "mp4", "m4v", "3gp"] then video file
    else if contains (extension file.name) ["jpg", "jpeg", "heic", "png", "webp"] then photo file
    else Err "it is not named like a photo or a video";

/// Where a file that was made of the one at `path` goes.
fn place (path: String) -> (file: File) -> String = "\{path}.\{extension file.name}";

fn folder (pick: Item -> File) -> (items: List (String, Item)) -> Dict File =
    items |> map (\(path, item) -> (place path (pick item), pick item)) |> dict_from_entries;

fn figure (path: String) -> (item: Item) -> String =
    let small = encode_url_path (place path item.small),
        large = encode_url_path (place path item.large),
        date = item.taken |> map (format_time "%-d %B %Y, %H:%M %:z" item.offset) |> with_default ""
    in """
        <figure><a href="large/\{large}"><img src="small/\{small}" alt="\{escape_html path}"></a>
        <figcaption>\{date}</figcaption></figure>""";

/// An item with no date comes first.
fn order (item: Item) -> List DateTime = item.taken |> map (\time -> [time]) |> with_default [];

fn main (phone: File) -> Site =
    let (converted, errors) = glob_paths "**/*" phone
            |> filter (\file -> not (is_folder file))
            |> map convert
            |> partition,
        items = dict_entries converted |> sort_by (\(_, item) -> order item),
        page = """
            <!doctype html><meta charset="utf-8"><title>Gallery</title>
            <style>figure { display: inline-block; margin: 8px }</style>
            \{items |> map (\(path, item) -> figure path item) |> unlines}"""
    in {
        index = write_text "index.html" page,
        small = folder (.small) items,
        large = folder (.large) items,
        skipped = map (.message) errors,
    };
