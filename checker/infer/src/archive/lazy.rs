//! A value that may still be in the archive.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, OnceLock, Weak};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::reader::Reader;
use super::writer::{self, digest};

/// Two are equal if they are one node, which takes no decoding to tell.
pub(crate) struct Lazy<T> {
    stored: Option<(Weak<Reader>, u64)>,
    value: OnceLock<Arc<T>>,
}

pub(crate) trait Node: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Node for T {}

impl<T: Node> Lazy<T> {
    pub(crate) fn new(value: T) -> Lazy<T> {
        Arc::new(value).into()
    }

    pub(crate) fn shared(&self) -> &Arc<T> {
        self.value.get_or_init(|| {
            let (reader, offset) = self.stored.as_ref().expect("a value is new or stored");
            let reader = reader.upgrade().expect("the reader lasts for the run");
            reader.enter(|| reader.node(*offset))
        })
    }

    /// Whether the two have the same content, down to their traces and spans.
    pub(crate) fn is_like(&self, other: &Lazy<T>) -> bool {
        self == other || digest(&**self) == digest(&**other)
    }

    /// The earlier one if that is [like](Lazy::is_like) it, so that whatever was made from that stays valid.
    pub(crate) fn or_earlier(self, earlier: Option<&Lazy<T>>) -> Lazy<T> {
        earlier.filter(|it| it.is_like(&self)).cloned().unwrap_or(self)
    }
}

impl<T> From<Arc<T>> for Lazy<T> {
    fn from(value: Arc<T>) -> Lazy<T> {
        Lazy { stored: None, value: value.into() }
    }
}

impl<T: Node + Default> Default for Lazy<T> {
    fn default() -> Lazy<T> {
        Lazy::new(T::default())
    }
}

impl<T: Node> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.shared()
    }
}

impl<T> Clone for Lazy<T> {
    fn clone(&self) -> Lazy<T> {
        Lazy { stored: self.stored.clone(), value: self.value.clone() }
    }
}

impl<T> PartialEq for Lazy<T> {
    fn eq(&self, other: &Lazy<T>) -> bool {
        match (&self.stored, &other.stored) {
            (Some((_, one)), Some((_, other))) => one == other,
            _ => self.value.get().zip(other.value.get()).is_some_and(|(one, other)| Arc::ptr_eq(one, other)),
        }
    }
}

/// A new node has no name yet that the next run would know it by.
impl<T> Hash for Lazy<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl<T: Node> Serialize for Lazy<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let offset = self.stored.as_ref().filter(|_| writer::is_writing_a_segment()).map(|it| it.1);
        serializer.serialize_u64(offset.unwrap_or_else(|| writer::node(self.shared())))
    }
}

impl<'de, T> Deserialize<'de> for Lazy<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Lazy<T>, D::Error> {
        let offset = u64::deserialize(deserializer)?;
        Ok(Lazy { stored: Some((Reader::with_current(Arc::downgrade), offset)), value: OnceLock::new() })
    }
}
