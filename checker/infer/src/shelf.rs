//! Results of earlier runs, each with what it was made from.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::archive::{Lazy, Node};
use crate::facts::Facts;
use crate::program::reads::{Read, Reads};
use crate::program::{Body, FnId, hash_of};

/// The results of one kind of work. The default has none, and keeps none. Only what was added is serialised.
pub(crate) struct Shelf<K, V> {
    /// The [digest](crate::facts::Bodies::digest) of the facts, under which alone a result holds.
    facts: Option<u64>,
    /// The oldest first.
    kept: FxHashMap<u64, Vec<Lazy<Record<K, V>>>>,
    added: boxcar::Vec<Filed<K, V>>,
}

/// A record under the hash of its key and of the facts.
#[derive(Serialize, Deserialize)]
#[serde(bound = "K: Node, V: Node")]
struct Filed<K, V>(#[serde(with = "postcard::fixint::le")] u64, Lazy<Record<K, V>>);

#[derive(Serialize, Deserialize)]
pub(crate) struct Record<K, V> {
    key: K,
    bodies: Vec<(FnId, Lazy<Body>)>,
    idioms: Vec<(FnId, u64)>,
    pub(crate) value: V,
}

impl<K: Node + Hash + PartialEq, V: Node> Shelf<K, V> {
    /// Takes in what a later run has added. From now on the shelf keeps what it is given.
    pub(crate) fn stock(&mut self, later: Shelf<K, V>, facts: u64) {
        self.facts = Some(facts);
        later.added.into_iter().for_each(|Filed(hash, record)| self.kept.entry(hash).or_default().push(record));
    }

    /// The newest first. They need not hold any more.
    pub(crate) fn earlier<'s>(&'s self, key: &K) -> impl Iterator<Item = &'s Record<K, V>> {
        let records = self.kept.get(&hash_of((self.facts, key))).into_iter().flatten().rev();
        records.map(|it| &**it).filter(move |it| it.key == *key)
    }

    /// Those for which each body that was read is as it was.
    pub(crate) fn current<'s>(&'s self, facts: Facts<'_>, key: &K) -> impl Iterator<Item = &'s V> {
        let holds = move |record: &&Record<K, V>| {
            let idioms = |id| facts.bodies.layout(id).and_then(|it| it.idioms_digest);
            record.bodies.iter().all(|(id, body)| facts.program.body_version(*id) == Some(body))
                && record.idioms.iter().all(|(id, digest)| idioms(*id) == Some(*digest))
        };
        self.earlier(key).filter(holds).map(|it| &it.value)
    }

    pub(crate) fn add(&self, facts: Facts<'_>, key: K, reads: &Reads, value: V) {
        if self.facts.is_none() {
            return;
        }
        let (mut bodies, mut idioms) = (Vec::new(), Vec::new());
        reads.iter().for_each(|read| match *read {
            Read::Body(id) => bodies.extend(facts.program.body_version(id).map(|it| (id, it.clone()))),
            Read::Idioms(id, digest) => idioms.push((id, digest)),
        });
        self.added.push(Filed(hash_of((self.facts, &key)), Lazy::new(Record { key, bodies, idioms, value })));
    }
}

impl<K: Node, V: Node> Serialize for Shelf<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Vec::from_iter(self.added.iter().map(|(_, it)| it)).serialize(serializer)
    }
}

impl<'de, K: Node, V: Node> Deserialize<'de> for Shelf<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Shelf { added: Vec::deserialize(deserializer)?.into_iter().collect(), ..Shelf::default() })
    }
}

impl<K, V> Default for Shelf<K, V> {
    fn default() -> Self {
        Shelf { facts: None, kept: FxHashMap::default(), added: boxcar::Vec::new() }
    }
}
