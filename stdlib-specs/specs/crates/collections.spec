// Collections and hashers.

#[opaque] crate hashbrown, indexmap, ahash, foldhash, dashmap, smallvec, arrayvec;

#[map(hashed)] struct hashbrown::HashMap;
#[set(hashed)] struct hashbrown::HashSet;
#[map(hashed)] #[source(hash_order)] struct ahash::AHashMap;
#[set(hashed)] #[source(hash_order)] struct ahash::AHashSet;
#[map(insertion)] struct indexmap::IndexMap;
#[set(insertion)] struct indexmap::IndexSet;
#[sequence] struct smallvec::SmallVec, arrayvec::ArrayVec;
#[says(hash_order)]
struct hashbrown::hash_map::{Iter, IterMut, IntoIter, Keys, Values, ValuesMut, Drain}, hashbrown::hash_set::{Iter, IntoIter, Drain};

// A hasher that is not listed as fixed is taken to be random.
#[source(random)] struct ahash::{RandomState, AHasher}, foldhash::{fast::RandomState, quality::RandomState};
#[fixed_hasher] struct foldhash::{fast::FixedState, quality::FixedState};
#[cfg(version = "2")] #[fixed_hasher] struct rustc_hash::{FxBuildHasher, FxSeededState};

impl ahash::RandomState {
    #[does(fixed(mix(a, b, c, d)))] fn with_seeds(a, b, c, d);
    #[help("use `RandomState::with_seeds` with fixed seeds")]
    #[source(random)] fn new, with_seed, generate_with();
    #[does(mix(seed(self), observe(core::hash::Hash::hash, value)))] fn hash_one(&self, value);
}
impl core::default::Default for ahash::AHasher {
    #[varies("the seed of `AHasher::default`", "different on each run")]
    #[help("replace `AHasher::default()` with the hasher of a `RandomState::with_seeds` that has fixed seeds")]
    #[source(random)] fn default();
}
impl ahash::{HashMapExt, HashSetExt}, foldhash::{HashMapExt, HashSetExt} for _ {
    #[does(empty())] fn new, with_capacity();
}

impl hashbrown::{HashMap, HashSet}, indexmap::{IndexMap, IndexSet}, ahash::{AHashMap, AHashSet} {
    #[does(empty())] fn new, with_capacity();
    #[does(seeded(hasher))] fn with_hasher(hasher);
    #[does(seeded(under(hasher, capacity)))] fn with_capacity_and_hasher(capacity, hasher);
}
impl hashbrown::{HashMap, HashSet}, indexmap::{IndexMap, IndexSet} {
    #[does(length(self))] fn len, is_empty(&self);
    #[does(())] fn reserve, shrink_to_fit(&mut self);
    #[does(has(self, key))] fn contains, contains_key(&self, key);
    #[does(items(self))] fn iter, iter_mut(self);
    #[does(drop(*self); *self = empty())] fn clear(&mut self);
}
impl hashbrown::{HashMap, HashSet} {
    #[does(take_all(self))] fn drain(&mut self);
}
impl hashbrown::HashMap, indexmap::IndexMap, ahash::AHashMap {
    #[does(keys(self))] fn keys, into_keys(self);
    #[does(values(self))] fn values, into_values, values_mut(self);
    #[does(value_of(self, key))] fn get(&self, key);
    #[does(maybe(has(self, key), get(self, key)))] fn get_key_value(&self, key);
    #[does(maybe(has(*self, key), slot(entry(self, key))))] fn get_mut(&mut self, key);
    #[does(let old = value_of(*self, key); put(entry(self, key), value); old)] fn insert(&mut self, key, value);
    #[does(let old = value_of(*self, key); remove(entry(self, key)); old)] fn remove(&mut self, key);
    #[does(entry_of(self, key))] fn entry(&mut self, key);
    #[does(retain(self, |pair| test(first(pair), second(pair))))] fn retain(&mut self, test);
}
impl hashbrown::HashSet, indexmap::IndexSet {
    #[does(maybe(has(self, key), get(self, key)))] fn get(&self, key);
    #[does(let old = has(*self, key); add(self, key); old)] fn insert(&mut self, key);
    #[does(let old = has(*self, key); remove(entry(self, key)); old)] fn remove(&mut self, key);
    #[does(retain(self, |key| test(key)))] fn retain(&mut self, test);
    #[does(equal(self, other))] fn is_subset, is_superset, is_disjoint(&self, other);
    #[does(counted(self, equal(self, other)))] fn difference(&self, other);
    #[does(counted(unique(chain(self, other)), equal(self, other)))]
    fn union, intersection, symmetric_difference(&self, other);
}
#[cfg(any(version = "0.14", version = "0.15", version = "0.16"))] impl hashbrown::HashMap {
    #[does(extract(self, filter(*self, |pair| test(first(pair), slot(entry(self, first(pair)))))))] fn extract_if(&mut self, test);
}
#[cfg(any(version = "0.14", version = "0.15", version = "0.16"))] impl hashbrown::HashSet {
    #[does(extract(self, filter(*self, |key| test(key))))] fn extract_if(&mut self, test);
}
impl hashbrown::hash_map::{Entry, VacantEntry, OccupiedEntry}, indexmap::map::{Entry, VacantEntry, OccupiedEntry} {
    #[does(fill(self, value); slot(self))] fn or_insert(self, value);
    #[does(fill(self, make()); slot(self))] fn or_insert_with(self, make);
    #[does(fill(self, default(type_arg(1, self))); slot(self))] fn or_default(self);
    #[does(amend(self, change); self)] fn and_modify(self, change);
    #[does(key_of(self))] fn key(&self);
    #[does(*slot(self))] fn get(&self);
    #[does(slot(*self))] fn get_mut(&mut self);
    #[does(slot(self))] fn into_mut(self);
}
impl hashbrown::hash_map::VacantEntry, indexmap::map::VacantEntry {
    #[does(put(self, value); slot(self))] fn insert(self, value);
}

impl indexmap::{IndexMap, IndexSet} {
    #[does(pick_if_any(self))] fn first, last(&self);
    #[does(under(pick_if_any(self), at))] fn get_index(&self, at);
    #[does(maybe(has(self, key), mix(key, positional(self))))] fn get_index_of(&self, key);
    #[does(let any = length(self); maybe(any, take_one(self)))] fn pop(&mut self);
    #[does(reorder(self, ()))] fn reverse(&mut self);
}
impl indexmap::IndexMap {
    #[does(let old = value_of(*self, key); remove(entry(self, key)); old)] fn shift_remove, swap_remove(&mut self, key);
    #[does(*self = sort(*self, |a, b| compare(first(a), first(b))))] fn sort_keys, sort_unstable_keys(&mut self);
    #[does(*self = sort(*self, |a, b| order(first(a), second(a), first(b), second(b))))]
    fn sort_by, sort_unstable_by(&mut self, order);
    #[does(sort(self, |a, b| order(first(a), second(a), first(b), second(b))))] fn sorted_by(self, order);
    #[does(*self = sort(*self, |a, b| compare(key(first(a), second(a)), key(first(b), second(b)))))]
    fn sort_by_cached_key(&mut self, key);
}
impl indexmap::IndexSet {
    #[does(let old = has(*self, key); remove(entry(self, key)); old)] fn shift_remove, swap_remove(&mut self, key);
    #[does(*self = sorted(*self))] fn sort, sort_unstable(&mut self);
    #[does(*self = sorted_by(*self, order))] fn sort_by, sort_unstable_by(&mut self, order);
}

impl smallvec::SmallVec, arrayvec::ArrayVec {
    #[does(empty())] fn new();
    #[does(length(self))] fn len, is_empty(&self);
    #[does(self)] fn as_slice, as_mut_slice(self);
    #[does(add(self, element))] fn push(&mut self, element);
    #[pulls] #[does(let any = length(self); maybe(any, take_one(self)))] fn pop(&mut self);
    #[does(drop(*self); *self = empty())] fn clear(&mut self);
    #[does(retain(self, |element| test(element)))] fn retain(&mut self, test);
}
impl smallvec::SmallVec {
    #[does(empty())] fn with_capacity();
    #[does(elements)] fn from_vec, from_slice, from_buf, into_vec(elements);
    #[does(extend(self, source))] fn extend_from_slice(&mut self, source);
    #[does(*self = cut(*self))] fn dedup(&mut self);
}

// The number of shards follows the number of processors, so even a fixed hasher gives no fixed order.
#[cell] struct dashmap::{DashMap, DashSet};

impl dashmap::{DashMap, DashSet} {
    #[does(cell(empty()))] fn new, with_capacity, with_hasher();
    #[does(length(*open(self)))] fn len, is_empty(&self);
    #[varies("the order of the entries from {}", "visited in a different order on each run")]
    #[help("collect the entries and sort them by key first")]
    #[does(shuffle(hash_order, retype(*open(self), det())))] fn iter(&self);
    #[does(mix(length(*open(self)), key))] fn contains, contains_key(&self, key);
}
impl core::iter::IntoIterator for dashmap::{DashMap, DashSet} {
    #[varies("the order of the entries from {}", "visited in a different order on each run")]
    #[help("collect the entries and sort them by key first")]
    #[does(shuffle(hash_order, retype(*open(self), det())))] fn into_iter(self);
}
impl core::default::Default for dashmap::{DashMap, DashSet} {
    #[does(cell(empty()))] fn default();
}
