// Makes a thumbnail of each photo in a folder, and one contact sheet of them all.
// A file that is not an image, whatever its name, is listed with the reason and stops nothing.
//
//     rex setup imagemagick
//     rex run examples/contact-sheet.rex --input photos=@PHOTOS --out catalogue
import std.artifacts (Image);
import std.list (range);
import std.result (partition);
import tools.imagemagick as M;

type Catalogue = { sheet: Image, thumbnails: Dict Image, skipped: Dict String };

fn jpeg (quality: u64) -> M.Encoding =
    { M.encode_as "jpeg" with { options = [M.WriteOption.Quality quality] } };

/// As many columns as rows, and at least 5.
fn layout (count: u64) -> M.PhotoSheetOptions =
    M.PhotoSheetOptions { columns = range 5 (count + 6) |> list_find (\n -> n * n >= count) |> unwrap };

fn main (photos: Dict Image) -> Result Catalogue M.ImageMagickError =
    let box = M.Size.Size { width = 480, height = 480 },
        (thumbnails, errors) = photos |> map (\photo -> M.photo_thumbnail photo box (jpeg 85)) |> partition,
        sheet <- M.photo_sheet (dict_entries thumbnails) (layout (length thumbnails)) (jpeg 90)
    in Ok { sheet, thumbnails, skipped = map (.message) errors };
