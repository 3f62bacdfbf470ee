//! For `#[serde(with)]` on an `Arc`, which is then a node of its own.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::reader::Reader;
use super::writer;

pub(crate) trait Shared {
    fn name(&self) -> u64;
    fn named(reader: &Reader, name: u64) -> Self;
}

pub(crate) fn serialize<S: Serializer>(value: &impl Shared, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(value.name())
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: Shared>(deserializer: D) -> Result<T, D::Error> {
    let name = u64::deserialize(deserializer)?;
    Ok(Reader::with_current(|reader| T::named(reader, name)))
}

impl<T: Serialize + ?Sized + Send + Sync + 'static> Shared for Arc<T>
where
    Arc<T>: DeserializeOwned,
{
    fn name(&self) -> u64 {
        writer::node(self)
    }

    fn named(reader: &Reader, name: u64) -> Arc<T> {
        reader.node(name)
    }
}

impl<T: Shared> Shared for Option<T> {
    fn name(&self) -> u64 {
        self.as_ref().map_or(0, T::name)
    }

    fn named(reader: &Reader, name: u64) -> Option<T> {
        (name != 0).then(|| T::named(reader, name))
    }
}
