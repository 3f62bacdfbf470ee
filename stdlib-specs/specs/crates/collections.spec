// Collections and hashers.

#[opaque] crate hashbrown, indexmap, ahash, foldhash, dashmap, smallvec, arrayvec, im;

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
    #[does(within(self, other))] fn is_subset(&self, other);
    #[does(within(other, self))] fn is_superset(&self, other);
    #[does(mix(equal(self, other)))] fn is_disjoint(&self, other);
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
#[cfg(not(any(version = "0.9", version = "0.11")))] impl hashbrown::HashMap {
    #[does(entry_of(self, key))] fn entry_ref(&mut self, key);
}
impl hashbrown::hash_map::{Entry, EntryRef, VacantEntry, OccupiedEntry}, indexmap::map::{Entry, VacantEntry, OccupiedEntry},
    im::hashmap::{Entry, VacantEntry, OccupiedEntry}
{
    #[does(fill(self, value); slot(self))] fn or_insert(self, value);
    #[does(fill(self, make()); slot(self))] fn or_insert_with(self, make);
    #[does(fill(self, default(type_arg(1, self))); slot(self))] fn or_default(self);
    #[does(amend(self, change); self)] fn and_modify(self, change);
    #[does(key_of(self))] fn key(&self);
    #[does(*slot(self))] fn get(&self);
    #[does(slot(*self))] fn get_mut(&mut self);
    #[does(slot(self))] fn into_mut(self);
}
impl hashbrown::hash_map::{VacantEntry, VacantEntryRef}, indexmap::map::VacantEntry, im::hashmap::VacantEntry {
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

// A persistent table is a value like any other. What is not listed walks it.
#[map(hashed)] struct im::HashMap;
#[set(hashed)] struct im::HashSet;
#[map(sorted)] struct im::OrdMap;
#[set(sorted)] struct im::OrdSet;
#[sequence] struct im::Vector;
#[says(hash_order)] struct im::hashmap::{Iter, IterMut, ConsumingIter, Keys, Values}, im::hashset::{Iter, ConsumingIter};

impl im::{HashMap, HashSet, OrdMap, OrdSet, Vector} {
    #[does(empty())] fn new();
    #[does(length(self))] fn len, is_empty(&self);
    #[does(items(self))] fn iter, iter_mut(self);
    #[does(drop(*self); *self = empty())] fn clear(&mut self);
}
impl im::{HashMap, HashSet, OrdMap, OrdSet} {
    #[does(has(self, key))] fn contains, contains_key(&self, key);
    #[does(edit(clone(self), |copy| remove(entry(copy, key))))] fn without(&self, key);
    #[does(edit(self, |copy| extend(copy, other)))] fn union(self, other);
}
impl im::{HashMap, OrdMap} {
    #[does(keys(self))] fn keys(&self);
    #[does(values(self))] fn values(&self);
    #[does(value_of(self, key))] fn get(&self, key);
    #[does(maybe(has(self, key), get(self, key)))] fn get_key_value(&self, key);
    #[does(maybe(has(*self, key), slot(entry(self, key))))] fn get_mut(&mut self, key);
    #[does(let old = value_of(*self, key); put(entry(self, key), value); old)] fn insert(&mut self, key, value);
    #[does(edit(clone(self), |copy| put(entry(copy, key), value)))] fn update(&self, key, value);
    #[does(let old = value_of(*self, key); remove(entry(self, key)); old)] fn remove(&mut self, key);
}
impl im::HashMap {
    #[does(entry_of(self, key))] fn entry(&mut self, key);
    #[does(retain(self, |pair| test(first(pair), second(pair))))] fn retain(&mut self, test);
}
impl im::{HashSet, OrdSet} {
    #[does(let old = maybe(has(*self, key), get(*self, key)); add(self, key); old)] fn insert(&mut self, key);
    #[does(edit(clone(self), |copy| add(copy, key)))] fn update(&self, key);
    #[does(let old = maybe(has(*self, key), get(*self, key)); remove(entry(self, key)); old)] fn remove(&mut self, key);
    #[does(within(self, other))] fn is_subset(&self, other);
    #[does(collect(counted(unique(chain(self, other)), equal(self, other)), result_type()))]
    fn intersection, difference, symmetric_difference, relative_complement(self, other);
}
impl im::Vector {
    #[does(add(self, element))] fn push_back, push_front(&mut self, element);
    #[pulls] #[does(let any = length(self); maybe(any, take_one(self)))] fn pop_back, pop_front(&mut self);
    #[does(*self = sorted(*self))] fn sort(&mut self);
    #[does(*self = sorted_by(*self, order))] fn sort_by(&mut self, order);
}

// The number of shards follows the number of processors, so even a fixed hasher gives no fixed order.
#[cell] struct dashmap::{DashMap, DashSet};

let shared_table = |map| retype(open(map), pointer_to(map));
let shuffled_keys = |table| shuffle(hash_order, unique(keys(retype(*table, det()))));
// A reference to an entry is its key, and its value or a pointer to that.
let shared_entries = |table| map(shuffled_keys(table), |key| (key, second(get(*table, key))));
let lent_entry = |place| (key_of(place), slot(place));

impl dashmap::{DashMap, DashSet} {
    #[does(cell(empty()))] fn new, with_capacity, with_hasher();
    #[does(length(*open(self)))] fn len, is_empty(&self);
    #[does(has(*shared_table(self), key))] fn contains, contains_key(&self, key);
    #[does(*open(self) = empty())] fn clear(&self);
}
impl dashmap::DashMap {
    #[does(let table = shared_table(self); let old = value_of(*table, key); put(entry(table, key), value); old)]
    fn insert(&self, key, value);
    #[does(let table = shared_table(self); let old = maybe(has(*table, key), get(*table, key)); remove(entry(table, key)); old)]
    fn remove(&self, key);
    #[does(let table = shared_table(self); maybe(has(*table, key), get(*table, key)))] fn get(&self, key);
    #[does(let table = shared_table(self); maybe(has(*table, key), lent_entry(entry(table, key))))] fn get_mut(&self, key);
    #[does(entry_of(shared_table(self), key))] fn entry(&self, key);
    #[varies("the order of the entries from {}", "visited in a different order on each run")]
    #[help("collect the entries and sort them by key first")]
    #[does(shared_entries(shared_table(self)))] fn iter(&self);
    #[varies("the order of the entries from {}", "visited in a different order on each run")]
    #[help("collect the entries and sort them by key first")]
    #[does(let table = shared_table(self); map(shuffled_keys(table), |key| lent_entry(entry(table, key))))] fn iter_mut(&self);
    #[varies("the order of the entries from {}", "visited in a different order on each run")]
    #[help("collect the entries and sort them by key first")]
    #[does(
        let table = shared_table(self);
        for key in shuffled_keys(table) { if not(test(key, slot(entry(table, key)))) { remove(entry(table, key)) } }
    )]
    fn retain(&self, test);
    #[varies("the order of the entries from {}", "visited in a different order on each run")]
    #[help("collect the entries and sort them by key first")]
    #[does(
        let table = shared_table(self);
        for key in shuffled_keys(table) { update(slot(entry(table, key)), |old| change(key, old)) }
    )]
    fn alter_all(&self, change);
}
impl dashmap::DashSet {
    #[does(let table = shared_table(self); let old = has(*table, key); fill(entry(table, key), ()); old)] fn insert(&self, key);
    #[varies("the order of the entries from {}", "visited in a different order on each run")]
    #[help("collect the entries and sort them by key first")]
    #[does(shuffled_keys(shared_table(self)))] fn iter(&self);
}
impl core::iter::IntoIterator for dashmap::DashMap {
    #[varies("the order of the entries from {}", "visited in a different order on each run")]
    #[help("collect the entries and sort them by key first")]
    #[does(shared_entries(shared_table(self)))] fn into_iter(self);
}
impl core::iter::IntoIterator for dashmap::DashSet {
    #[varies("the order of the entries from {}", "visited in a different order on each run")]
    #[help("collect the entries and sort them by key first")]
    #[does(shuffled_keys(shared_table(self)))] fn into_iter(self);
}
impl core::default::Default for dashmap::{DashMap, DashSet} {
    #[does(cell(empty()))] fn default();
}
impl dashmap::mapref::entry::Entry {
    #[does(fill(self, value); lent_entry(self))] fn or_insert(self, value);
    #[does(fill(self, make()); lent_entry(self))] fn or_insert_with(self, make);
    #[does(fill(self, default(type_arg(1, self))); lent_entry(self))] fn or_default(self);
    #[does(amend(self, change); self)] fn and_modify(self, change);
}
impl dashmap::mapref::{one::Ref, multiple::RefMulti} {
    #[does(first(self))] fn key(&self);
    #[does(second(self))] fn value(&self);
    #[does(self)] fn pair(&self);
}
impl dashmap::mapref::{one::RefMut, multiple::RefMutMulti} {
    #[does(first(self))] fn key(&self);
    #[does(*second(self))] fn value(&self);
    #[does(second(*self))] fn value_mut(&mut self);
}
impl core::ops::Deref for dashmap::mapref::{one::Ref, multiple::RefMulti} {
    #[does(second(self))] fn deref(&self);
}
impl core::ops::{Deref, DerefMut} for dashmap::mapref::{one::RefMut, multiple::RefMutMulti} {
    #[does(*second(self))] fn deref(&self);
    #[does(second(*self))] fn deref_mut(&mut self);
}
