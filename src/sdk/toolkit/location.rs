//! Which metadata tells where a picture or a recording was made. Tools leave it out of what they write, unless asked.

/// A name that holds one of these, in any case, tells the place. A camera's maker notes may, in a form of their own.
pub const WORDS: [&str; 10] = [
    "gps",
    "location",
    "latitude",
    "longitude",
    "altitude",
    "coordinates",
    "iso6709",
    "geotag",
    "country",
    "makernote",
];

/// So does a name whose last word is one of these. They are too short to look for anywhere: `opacity` is no city.
pub const LAST_WORDS: [&str; 4] = ["city", "state", "xyz", "xmp"];

/// Whether a tag or a property of this name may tell the place.
pub fn is_location(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let last_word = name.rsplit(|it: char| !it.is_ascii_alphabetic()).next().unwrap_or_default();
    WORDS.iter().any(|word| name.contains(word)) || LAST_WORDS.contains(&last_word)
}
