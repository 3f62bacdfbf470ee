// Parallel iterators and thread pools.

#[opaque] crate rayon, rayon_core;

// The results of a parallel adapter keep their order, but its effects happen in any.
let in_parallel = |source, act| {
    let all = items(source);
    for element in shuffle(concurrency, all) { act(element) };
    all
};
let map_in_parallel = |source, change| {
    let all = items(source);
    in_order_of(map(shuffle(concurrency, all), |element| change(element)), all)
};
let filter_in_parallel = |source, test| {
    let all = items(source);
    in_order_of(filter(shuffle(concurrency, all), |element| test(element)), all)
};
// Each piece of the work has a state of its own, which sees some of the elements before this one.
let with_state = |source, state, change| {
    let own = open(cell(state));
    let all = items(source);
    in_order_of(map(shuffle(concurrency, all), |element| change(retype(own, pointer_to(state)), element)), all)
};

// The grouping varies and the order does not, so an operation need only be associative. On numbers, those that are
// also commute. On other types it is taken on trust.
let is_number = |like| if is_inexact(like) { is_inexact(like) } else { is_integer(like) };
let regroup = |all, initial, step| if is_number(initial) {
    let terms = shuffle(concurrency, all);
    either(fold(terms, initial, |state, term| step(state, term)), fold(terms, initial, |state, term| step(term, state)))
} else {
    fold(all, initial, |state, term| step(state, term))
};
// What `fold` leaves: the result for the whole, and those for the pieces, which follow how the work was split.
let pieces = |all, initial, step| {
    let terms = if is_number(initial) { shuffle(concurrency, all) } else { items(all) };
    let whole = fold(terms, initial, |state, term| step(state, term));
    let split = source(concurrency);
    (whole, counted(sequence(under(whole, split)), split))
};
// Which error comes first is a race.
let collect_racing = |source, like| {
    let all = items(source);
    if is_optional(like) { for element in shuffle(concurrency, all) { attempt(element, |stopped| return stopped) } };
    collect(all, like)
};

impl rayon::iter::{IntoParallelIterator, IntoParallelRefIterator, IntoParallelRefMutIterator} for _ {
    #[does(items(self))] fn into_par_iter, par_iter, par_iter_mut(self);
}
impl rayon::iter::ParallelBridge for _ {
    #[varies("the order in which `par_bridge` hands out its items", "the items go to whichever thread is free")]
    #[help("start from an indexed iterator such as `par_iter`, which keeps the order, or sort the results")]
    #[does(shuffle(concurrency, self))] fn par_bridge(self);
}
impl rayon::iter::ParallelExtend for _ {
    #[does(extend(self, source))] fn par_extend(&mut self, source);
}
impl rayon::iter::{ParallelIterator, IndexedParallelIterator} for _ {
    #[varies("the order in which {} runs its closure", "the calls run on several threads, in any order")]
    #[help("have the closure return its result and leave shared state alone; `collect` keeps the results in order")]
    #[does(map_in_parallel(self, change))] fn map(self, change);
    #[varies("the order in which {} runs its closure", "the calls run on several threads, in any order")]
    #[help("have the closure return its result and leave shared state alone; `collect` keeps the results in order")]
    #[does(filter_in_parallel(self, test))] fn filter(self, test);
    #[varies("the order in which {} runs its closure", "the calls run on several threads, in any order")]
    #[help("have the closure return its result and leave shared state alone; `collect` keeps the results in order")]
    #[does(flatten(map_in_parallel(self, change)))]
    fn filter_map, flat_map, flat_map_iter(self, change);
    #[varies("the order in which {} runs its closure", "the calls run on several threads, in any order")]
    #[help("use `map` and `collect`, which keep the order, and act on the results afterwards")]
    #[does(in_parallel(self, act))] fn for_each, inspect(self, act);
    #[varies("the order in which {} runs its closure", "the calls run on several threads, in any order")]
    #[help("use `map` and `collect`, which keep the order, and act on the results afterwards")]
    #[does(with_state(self, state, change))] fn map_with, for_each_with(self, state, change);
    #[varies("the order in which {} runs its closure", "the calls run on several threads, in any order")]
    #[help("use `map` and `collect`, which keep the order, and act on the results afterwards")]
    #[does(with_state(self, make(), change))] fn map_init, for_each_init(self, make, change);
    #[does(flatten(self))] fn flatten, flatten_iter(self);
    #[does(items(self))] fn copied, cloned, rev, with_min_len, with_max_len(self);
    #[does(chain(self, other))] fn chain(self, other);
    #[does(enumerate(self))] fn enumerate(self);
    #[does(zip(self, other))] fn zip(self, other);
    #[does(counted(positional(self), count))] fn take, skip(self, count);
    #[does(length(items(self)))] fn count(self);
    #[does(search(shuffle(concurrency, self), test))] fn any(self, test);
    #[does(search_for_failure(shuffle(concurrency, self), test))] fn all(self, test);
    #[does(find(self, test))] fn find_first, find_last(self, test);
    #[varies("the match that `find_any` returns", "whichever thread finds a match first wins")]
    #[help("use `find_first`, which returns the earliest match")]
    #[does(find(shuffle(concurrency, self), test))] fn find_any(self, test);
    #[does(least(sorted(self)))] fn min, max(self);
    #[does(least(sorted_by(self, order)))] fn min_by, max_by(self, order);
    #[does(least(sorted_by_key(self, key)))] fn min_by_key, max_by_key(self, key);
    #[varies("the grouping of the terms in {}", "the threads split the terms differently on each run")]
    #[help("collect the terms into a `Vec`, and combine them one after another")]
    #[does(fold(shuffle(concurrency, self), retype(det(), result_type()), |sum, it| commute(add, sum, it)))] fn sum(self);
    #[varies("the grouping of the terms in {}", "the threads split the terms differently on each run")]
    #[help("collect the terms into a `Vec`, and combine them one after another")]
    #[does(fold(shuffle(concurrency, self), retype(det(), result_type()), |all, it| commute(multiply, all, it)))]
    fn product(self);
    #[varies("the grouping of the terms in {}", "the threads split the terms differently on each run")]
    #[help("collect the terms into a `Vec`, and combine them one after another")]
    #[does(regroup(self, retype(identity(), result_type()), step))] fn reduce(self, identity, step);
    #[varies("the grouping of the terms in {}", "the threads split the terms differently on each run")]
    #[help("collect the terms into a `Vec`, and combine them one after another")]
    #[does(let all = items(self); maybe(length(all), regroup(all, retype(element(all), type_arg(0, result_type())), step)))] fn reduce_with(self, step);
    #[varies("the error that {} stops at", "whichever thread fails first wins")]
    #[help("collect into a `Vec` of results, and then take the first error from that")]
    #[does(collect_racing(self, result_type()))] fn collect, unzip(self);
    #[does(halves(filter(self, |element| mix(test(element)))))] fn partition(self, test);
    #[does(*target = items(self))] fn collect_into_vec(self, target);
    #[does(
        for element in shuffle(concurrency, self) { attempt(act(element), |stopped| return stopped) };
        succeed((), result_type())
    )]
    fn try_for_each(self, act);
    #[varies("the way in which {} splits its work", "the threads split the items differently on each run")]
    #[help("use `map` and `collect`, and combine the results one after another")]
    #[does(pieces(self, identity(), step))] fn fold(self, identity, step);
    #[varies("the way in which {} splits its work", "the threads split the items differently on each run")]
    #[help("use `map` and `collect`, and combine the results one after another")]
    #[does(pieces(self, initial, step))] fn fold_with(self, initial, step);
    #[varies("the way in which {} splits its work", "the threads split the items differently on each run")]
    #[help("use `map` and `collect`, and combine the results one after another")]
    #[source(concurrency)] fn try_fold, try_fold_with, try_reduce, try_reduce_with, try_for_each_with, try_for_each_init(self, first, second);
    #[varies("the match that {} returns", "whichever thread finds a match first wins")]
    #[help("use `find_map_first` or `position_first`, which return the earliest match")]
    #[source(concurrency)] fn find_map_any, position_any(self, test);
    #[varies("the choice of items by {}", "whichever items the threads get to first")]
    #[help("use `take` or `skip` on an indexed iterator, or collect the items first")]
    #[source(concurrency)] fn take_any, skip_any, take_any_while, skip_any_while, while_some(self, limit);
}
impl core::iter::IntoIterator for rayon::iter::{Fold, FoldWith} {
    // They have no such impl, but other adapters take the pieces from here.
    #[does(second(retype(self, det())))] fn into_iter(self);
}
// The pieces are taken to be combined as their elements were.
impl rayon::iter::ParallelIterator for rayon::iter::{Fold, FoldWith} {
    #[does(first(retype(self, det())))] fn sum, product(self);
    #[varies("the grouping of the terms in {}", "the threads split the terms differently on each run")]
    #[help("collect the terms into a `Vec`, and combine them one after another")]
    #[does(regroup(sequence(first(retype(self, det()))), retype(identity(), result_type()), step))]
    fn reduce(self, identity, step);
}
impl rayon::slice::ParallelSliceMut for _ {
    #[does(*self = sorted(unsettle(*self)))] fn par_sort, par_sort_unstable(&mut self);
    #[does(*self = sorted_by(unsettle(*self), order))] fn par_sort_by, par_sort_unstable_by(&mut self, order);
    #[does(*self = sorted_by_key(unsettle(*self), key))]
    fn par_sort_by_key, par_sort_by_cached_key, par_sort_unstable_by_key(&mut self, key);
}
mod rayon_core {
    #[source(env)] fn current_num_threads();
    #[source(concurrency)] fn current_thread_index();
    #[varies("the scheduling of the jobs from {}", "runs at the same time as other code")]
    #[help("have each job return its result, and combine those in a fixed order")]
    #[does(scope(|| (first(spawn(|| left())), first(spawn(|| right())))))] fn join(left, right);
    #[does(scope(|| body(det())))] fn scope, scope_fifo, in_place_scope, in_place_scope_fifo(body);
    #[varies("the scheduling of the jobs from {}", "runs at the same time as other code")]
    #[help("have each job return its result, and combine those in a fixed order")]
    #[does(spawn(|| body()); ())] fn spawn, spawn_fifo(body);
}
impl rayon_core::{Scope, ScopeFifo} {
    #[varies("the scheduling of the jobs from {}", "runs at the same time as other code")]
    #[help("have each job return its result, and combine those in a fixed order")]
    #[does(spawn(|| body(self)); ())] fn spawn, spawn_fifo(&self, body);
}
impl rayon_core::ThreadPoolBuilder {
    #[poly_det(up)] fn new, thread_name, stack_size, build, build_global();
    // No result of a parallel iterator depends on this, unless it varies anyway.
    #[does(self)] fn num_threads(self, count);
}
impl rayon_core::ThreadPool {
    #[does(body())] fn install(&self, body);
    #[varies("the scheduling of the jobs from {}", "runs at the same time as other code")]
    #[help("have each job return its result, and combine those in a fixed order")]
    #[does(scope(|| (first(spawn(|| left())), first(spawn(|| right())))))] fn join(&self, left, right);
    #[does(scope(|| body(det())))] fn scope, scope_fifo, in_place_scope, in_place_scope_fifo(&self, body);
    #[varies("the scheduling of the jobs from {}", "runs at the same time as other code")]
    #[help("have each job return its result, and combine those in a fixed order")]
    #[does(spawn(|| body()); ())] fn spawn, spawn_fifo(&self, body);
    #[source(concurrency)] fn current_thread_index(&self);
}
