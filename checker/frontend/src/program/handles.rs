//! Tables that fill as questions are asked.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Numbers keys in the order in which they are first seen.
pub(crate) struct Handles<K> {
    keys: RefCell<Vec<K>>,
    numbers: RefCell<FxHashMap<K, u32>>,
}

impl<K: Copy + Eq + Hash> Handles<K> {
    pub(crate) fn number(&self, key: K) -> u32 {
        *self.numbers.borrow_mut().entry(key).or_insert_with(|| {
            let mut keys = self.keys.borrow_mut();
            keys.push(key);
            keys.len() as u32 - 1
        })
    }

    pub(crate) fn count(&self) -> u32 {
        self.keys.borrow().len() as u32
    }

    pub(crate) fn key(&self, number: u32) -> K {
        self.keys.borrow()[number as usize]
    }
}

impl<K> Default for Handles<K> {
    fn default() -> Self {
        Handles { keys: RefCell::default(), numbers: RefCell::default() }
    }
}

/// Remembers answers. Computing one may ask for others.
pub(crate) struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub(crate) fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| {
            let value = compute();
            self.insert(key, value.clone());
            value
        })
    }

    pub(crate) fn get(&self, key: &K) -> Option<V> {
        self.0.borrow().get(key).cloned()
    }

    pub(crate) fn insert(&self, key: K, value: V) {
        self.0.borrow_mut().insert(key, value);
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(RefCell::default())
    }
}
