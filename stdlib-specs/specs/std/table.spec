// Sets and maps. The order of a hash table belongs to its type, so it starts at each walk.

impl std::collections::{HashMap, HashSet}, alloc::collections::{BTreeMap, BTreeSet} {
    #[does(empty())] fn new, with_capacity();
    #[does(seeded(hasher))] fn with_hasher(hasher);
    #[does(seeded(under(hasher, capacity)))] fn with_capacity_and_hasher(capacity, hasher);
    #[does(length(self))] fn len, is_empty(&self);
    #[does(mix(items(self)))] fn capacity(&self);
    #[does(det())] fn hasher(&self);
    #[does(())] fn reserve, shrink_to, shrink_to_fit(&mut self);
    #[does(has(self, key))] fn contains, contains_key(&self, key);
    #[does(items(self))] fn iter, iter_mut(self);
    #[does(counted(self, range))] fn range, range_mut(self, range);
    #[does(drop(*self); *self = empty())] fn clear(&mut self);
    #[does(take_all(self))] fn drain(&mut self);
    #[does(extend(self, take_all(other)))] fn append(&mut self, other);
    #[does(*self = counted(*self, key); *self)] fn split_off(&mut self, key);
    #[does(pick_if_any(self))] fn first, last, first_key_value, last_key_value(&self);
    #[does(let any = length(self); maybe(any, take_one(self)))] fn pop_first, pop_last(&mut self);
}

impl std::collections::HashMap, alloc::collections::BTreeMap {
    #[does(keys(self))] fn keys, into_keys(self);
    #[does(values(self))] fn values, values_mut, into_values(self);
    #[does(value_of(self, key))] fn get(&self, key);
    #[does(maybe(has(self, key), get(self, key)))] fn get_key_value(&self, key);
    #[does(maybe(has(*self, key), slot(entry(self, key))))] fn get_mut(&mut self, key);
    #[does(let old = value_of(*self, key); put(entry(self, key), value); old)] fn insert(&mut self, key, value);
    #[does(let old = value_of(*self, key); remove(entry(self, key)); old)] fn remove(&mut self, key);
    #[does(let old = maybe(has(*self, key), get(*self, key)); remove(entry(self, key)); old)]
    fn remove_entry(&mut self, key);
    #[does(entry_of(self, key))] fn entry(&mut self, key);
    #[does(retain(self, |pair| test(first(pair), second(pair))))] fn retain(&mut self, test);
}

impl std::collections::HashSet, alloc::collections::BTreeSet {
    #[does(maybe(has(self, key), get(self, key)))] fn get(&self, key);
    #[does(let old = has(*self, key); add(self, key); old)] fn insert(&mut self, key);
    #[does(let old = maybe(has(*self, key), get(*self, key)); add(self, key); old)] fn replace(&mut self, key);
    #[does(let old = has(*self, key); drop(get(*self, key)); remove(entry(self, key)); old)]
    fn remove(&mut self, key);
    #[does(let old = maybe(has(*self, key), get(*self, key)); remove(entry(self, key)); old)] fn take(&mut self, key);
    #[does(retain(self, |key| test(key)))] fn retain(&mut self, test);
    #[does(within(self, other))] fn is_subset(&self, other);
    #[does(within(other, self))] fn is_superset(&self, other);
    #[does(mix(equal(self, other)))] fn is_disjoint(&self, other);
    #[does(counted(self, equal(self, other)))] fn difference(&self, other);
    #[does(counted(unique(chain(self, other)), equal(self, other)))]
    fn union, intersection, symmetric_difference(&self, other);
}

impl std::collections::HashMap {
    #[does(extract(self, filter(*self, |pair| test(first(pair), slot(entry(self, first(pair)))))))] fn extract_if(&mut self, test);
}
impl std::collections::HashSet {
    #[does(extract(self, filter(*self, |key| test(key))))] fn extract_if(&mut self, test);
}
impl core::ops::{BitOr, BitAnd, BitXor, Sub} for std::collections::HashSet, alloc::collections::BTreeSet {
    #[does(collect(counted(unique(chain(self, other)), equal(self, other)), result_type()))]
    fn bitor, bitand, bitxor, sub(self, other);
}

impl std::collections::hash_map::{Entry, VacantEntry, OccupiedEntry},
    alloc::collections::btree_map::{Entry, VacantEntry, OccupiedEntry}
{
    #[does(fill(self, value); slot(self))] fn or_insert(self, value);
    #[does(fill(self, make()); slot(self))] fn or_insert_with(self, make);
    #[does(fill(self, make(key_of(self))); slot(self))] fn or_insert_with_key(self, make);
    #[does(fill(self, default(type_arg(1, self))); slot(self))] fn or_default(self);
    #[does(amend(self, change); self)] fn and_modify(self, change);
    #[does(key_of(self))] fn key, into_key(self);
    #[does(*slot(self))] fn get(&self);
    #[does(slot(*self))] fn get_mut(&mut self);
    #[does(slot(self))] fn into_mut(self);
    #[does(put(self, value); slot(self))] fn insert(self, value);
    #[does(let old = *slot(self); remove(self); old)] fn remove(self);
    #[does(let old = (key_of(self), *slot(self)); remove(self); old)] fn remove_entry(self);
}
impl std::collections::hash_map::OccupiedEntry, alloc::collections::btree_map::OccupiedEntry {
    #[does(let old = *slot(*self); put(*self, value); old)] fn insert(&mut self, value);
}
