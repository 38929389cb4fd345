//! JSON text to and from typed values, with the same mapping as the inputs and result of `main`.

/// Every type that holds no function.
pub class Json a;

/// The value, or a message with the path to what does not fit: `decode text is Result Settings String`.
pub declare fn decode<a> (text: String) -> Result a String where Json a;

/// On one line, with keys in order. Fails for a NaN or an infinity.
pub declare fn encode<a> (value: a) -> String where Json a;

/// Like `encode`, but indented by two spaces.
pub declare fn encode_pretty<a> (value: a) -> String where Json a;
