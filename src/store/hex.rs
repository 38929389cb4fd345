//! A hash as 64 hex digits, for `#[serde(with = "rex_store::hex")]`.

use serde::{Deserialize, Deserializer, Serializer, de};

use crate::Hash;

pub fn serialize<S: Serializer>(hash: &Hash, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&hash.to_hex())
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Hash, D::Error> {
    Hash::from_hex(String::deserialize(deserializer)?).map_err(de::Error::custom)
}
