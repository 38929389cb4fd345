// Makes a thumbnail of each photo in a folder, and one contact sheet of them all.
// A file that is not an image, whatever its name, is listed with the reason and stops nothing.
//
//     rex setup imagemagick
//     rex run examples/contact-sheet.rex --input photos=@PHOTOS --out catalogue
import std.artifacts (Image);
import std.list (range);
import std.result (to_option);
import tools.imagemagick as M;

type Catalogue = { sheet: Image, thumbnails: Dict Image, skipped: Dict String };

fn jpeg (quality: u64) -> M.Encoding =
    { M.encode_as "jpeg" with { options = [M.WriteOption.Quality quality] } };

fn reason (result: Result Image M.ImageMagickError) -> Option String =
    match result with { case Ok _ -> None; case Err error -> Some error.message; };

/// As many columns as rows, and at least 5.
fn layout (count: u64) -> M.PhotoSheetOptions =
    M.PhotoSheetOptions { columns = unwrap (list_find (\n -> n * n >= count) (range 5 (count + 6))) };

fn main (photos: Dict Image) -> Result Catalogue M.ImageMagickError =
    let
        box = M.Size.Size { width = 480, height = 480 },
        results = map (\photo -> M.photo_thumbnail photo box (jpeg 85)) photos,
        thumbnails = filter_map to_option results
    in map
        (\sheet -> { sheet = sheet, thumbnails = thumbnails, skipped = filter_map reason results })
        (M.photo_sheet (dict_entries thumbnails) (layout (length thumbnails)) (jpeg 90));
