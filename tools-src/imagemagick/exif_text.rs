//! The true text of EXIF tags. ImageMagick prints a dot for each byte that is not ASCII, so `Müller` is `M..ller`.

use rex::toolkit::text::escaped;

use crate::inspect::Properties;

/// Takes the text from `jpeg`, which holds the EXIF data that the properties came from.
pub fn restore(properties: &mut Properties, jpeg: &[u8]) {
    let mut reader = exif::Reader::new();
    let read = reader.continue_on_error(true).read_from_container(&mut std::io::Cursor::new(jpeg));
    let Ok(data) = read.or_else(|error| error.distill_partial_result(|_| {})) else { return };
    for field in data.fields().filter(|field| field.ifd_num == exif::In::PRIMARY) {
        let exif::Value::Ascii(texts) = &field.value else { continue };
        let Some(text) = texts.first().filter(|text| !text.is_ascii()) else { continue };
        if let Some(value) = properties.get_mut(&format!("exif:{}", field.tag)) {
            *value = escaped(text).into();
        }
    }
}
