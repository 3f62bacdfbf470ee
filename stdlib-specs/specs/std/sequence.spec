// Slices, arrays, vectors, queues, lists and heaps.

// The pivot is the one that a sort would put there, and the sides stay in any order.
let select = |collection, all, at| {
    let side = open(cell(counted(chain(positional(all), *collection), at)));
    reorder(collection, mix(at, all));
    (side, open(cell(under(pick(all), at))), side)
};

mod alloc::vec {
    #[does(elements)] fn from_array(elements);
    #[does(counted(sequence(element), count))] fn from_elem(element, count);
}
mod core::array {
    #[does(sequence(repeat(|| make(det()))))] fn from_fn(make);
}
mod core::slice {
    #[does(sequence(element))] fn from_ref(element);
}

impl slice, alloc::vec::Vec, alloc::collections::{VecDeque, LinkedList, BinaryHeap} {
    #[does(empty())] fn new, with_capacity();
    #[does(length(self))] fn len, is_empty(&self);
    #[source(platform)] fn capacity(&self);
    #[does(())] fn reserve, reserve_exact, shrink_to, shrink_to_fit(&mut self);
    #[does(self)] fn as_slice, as_mut_slice, make_contiguous, into_boxed_slice, into_vec(self);
    #[does(self)] fn as_ptr(&self);
    #[does(hold(self))] fn as_mut_ptr(&mut self);
    #[does(open(cell(self)))] fn leak(self);
    #[does(clone(self))] fn to_vec(&self);
    #[does(items(self))] fn iter, iter_mut, each_ref, each_mut(self);
    #[does(map(self, |element| change(element)))] fn map(self, change);
    #[does(counted(self, count))] fn repeat(&self, count);
    #[does(search_for(self, wanted))] fn contains(&self, wanted);
    #[does(length(filter(self, |element| mix(element))))] fn is_ascii(&self);
    #[does(flatten(self))] fn as_flattened, into_flattened(self);
    #[does(collect(flatten(self), result_type()))] fn concat(&self);
    #[does(collect(counted(flatten(self), separator), result_type()))] fn join(&self, separator);

    #[does(pick_if_any(self))] fn first, last, front, back(&self);
    #[does(maybe(length(self), index(self, det())))] fn first_mut, last_mut, front_mut, back_mut(&mut self);
    #[does(maybe(mix(length(self), at), index(self, at)))] fn get, get_mut(self, at);
    #[does(index(self, at))] fn get_unchecked, get_unchecked_mut(self, at);
    #[does(maybe(length(self), (pick(self), positional(self))))] fn split_first, split_last(&self);
    #[does(let part = counted(positional(self), at); (part, part))] fn split_at(&self, at);
    #[does(counted(positional(self), range))] fn range(&self, range);
    #[does(counted(sequence(positional(self)), mix(length(self), size)))]
    fn windows, chunks, chunks_exact, rchunks, rchunks_exact(&self, size);
    #[does(let all = positional(self); counted(sequence(counted(all, all)), mix(all, map(all, |element| test(element, element)))))]
    fn chunk_by(&self, test);

    #[does(add(self, element))] fn push, push_back, push_front(&mut self, element);
    #[does(add(self, element); *self = under(*self, at))] fn insert(&mut self, at, element);
    #[does(extend(self, source))] fn extend_from_slice(&mut self, source);
    #[does(extend(self, take_all(other)))] fn append(&mut self, other);
    #[does(*self = counted(chain(positional(*self), sequence(element)), count); drop(*self))]
    fn resize(&mut self, count, element);
    #[does(*self = counted(chain(positional(*self), sequence(repeat(|| make()))), count); drop(*self))]
    fn resize_with(&mut self, count, make);
    #[does(drop(*self); *self = counted(sequence(element), length(self)))] fn fill(&mut self, element);
    #[does(drop(*self); *self = source)] fn copy_from_slice, clone_from_slice(&mut self, source);
    #[does(reorder(self, ()))] fn reverse(&mut self);
    #[does(reorder(self, mix(left, right)))] fn swap, rotate_left, rotate_right(&mut self, left, right);

    #[pulls] #[does(let any = length(self); maybe(any, take_one(self)))] fn pop, pop_front, pop_back(&mut self);
    #[does(let one = under(take_one(self), at); *self = under(*self, at); one)] fn remove, swap_remove(&mut self, at);
    #[does(*self = counted(positional(*self), count); drop(*self))] fn truncate(&mut self, count);
    #[does(let part = counted(positional(*self), at); *self = part; part)] fn split_off(&mut self, at);
    #[does(drop(*self); *self = empty())] fn clear(&mut self);
    #[does(let part = index(*self, range); *self = remainder(*self, range); part)] fn drain(&mut self, range);
    #[does(retain(self, |element| test(*element)))] fn retain(&mut self, test);
    #[does(retain(self, |element| test(element)))] fn retain_mut(&mut self, test);
    #[does(*self = cut(*self); drop(*self))] fn dedup(&mut self);
    #[does(assume(); drop(cut(*self)))] fn dedup_by, dedup_by_key(&mut self);

    #[does(*self = sorted(*self))] fn sort(&mut self);
    #[does(*self = sorted_by(*self, order))] fn sort_by(&mut self, order);
    #[does(*self = sorted_by_key(*self, key))] fn sort_by_key, sort_by_cached_key(&mut self, key);
    #[does(*self = sorted(unsettle(*self)))] fn sort_unstable(&mut self);
    #[does(*self = sorted_by(unsettle(*self), order))] fn sort_unstable_by(&mut self, order);
    #[does(*self = sorted_by_key(unsettle(*self), key))] fn sort_unstable_by_key(&mut self, key);
    #[does(select(self, sorted(*self), at))] fn select_nth_unstable(&mut self, at);
    #[does(select(self, sorted_by(*self, order), at))] fn select_nth_unstable_by(&mut self, at, order);
    #[does(select(self, sorted_by_key(*self, key), at))] fn select_nth_unstable_by_key(&mut self, at, key);
}

impl alloc::collections::VecDeque {
    #[does(let one = under(take_one(self), at); *self = under(*self, at); maybe(mix(length(self), at), one))]
    fn remove(&mut self, at);
}

// A heap is stored in the order of its history, but hands out its elements sorted.
impl alloc::collections::BinaryHeap {
    #[does(pick_if_any(sorted(self)))] fn peek(&self);
    #[does(let all = sorted(*self); *self = chain(positional(all), *self); pick_if_any(all))] fn pop(&mut self);
    #[does(maybe(length(self), under(element(retype(self, pointer_to(sequence(det())))), pick(sorted(*self)))))]
    fn peek_mut(&mut self);
    #[does(sorted(self))] fn into_sorted_vec(self);
    #[does(take_all(self))] fn drain(&mut self);
    #[does(retain(self, |element| test(element)))] fn retain(&mut self, test);
}
