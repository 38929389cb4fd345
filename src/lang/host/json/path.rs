//! A `File` among the inputs of a workflow.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, MapAccess, Visitor};

use crate::host::Data;

/// A path, or else the usual object, which the seed reads.
pub struct PathOr<S>(pub S);

impl<'de, S: DeserializeSeed<'de, Value = Data>> Visitor<'de> for PathOr<S> {
    type Value = Data;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a path, or an object with a name, content and kind (File)")
    }

    fn visit_str<E>(self, path: &str) -> Result<Data, E> {
        Ok(Data::String(path.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Data, A::Error> {
        self.0.deserialize(MapAccessDeserializer::new(object))
    }
}
