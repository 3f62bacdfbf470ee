//! Numbers that follow from names, and not from the order in which they are asked for.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

pub(crate) struct Scattered<K> {
    numbers: FxHashMap<K, u32>,
    keys: FxHashMap<u32, K>,
}

impl<K: Copy + Eq + Hash> Scattered<K> {
    /// A number whose highest bit is `mark`.
    pub(crate) fn number(&mut self, key: K, mark: u32, name: impl FnOnce() -> String) -> u32 {
        *self.numbers.entry(key).or_insert_with(|| {
            let mut numbers = (FxBuildHasher.hash_one(name())..).map(|it| it as u32 & (mark - 1) | mark);
            let number = numbers.find(|it| !self.keys.contains_key(it)).expect("there are fewer keys than numbers");
            self.keys.insert(number, key);
            number
        })
    }

    pub(crate) fn key(&self, number: u32) -> Option<K> {
        self.keys.get(&number).copied()
    }
}

impl<K> Default for Scattered<K> {
    fn default() -> Self {
        Scattered { numbers: FxHashMap::default(), keys: FxHashMap::default() }
    }
}
