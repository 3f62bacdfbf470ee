// Iterators. A method that takes `&mut self` leaves the rest behind, in no known order.

let find = |source, test| {
    let all = items(source);
    for element in all { if test(element) { return some(element) } };
    none()
};
let search = |source, test| {
    for element in source { if test(element) { return variant(1) } };
    variant(0)
};
let search_for_failure = |source, test| {
    for element in source { if not(test(element)) { return variant(0) } };
    variant(1)
};
let least = |source| pick_if_any(source);

impl core::iter::IntoIterator for _ {
    #[does(items(self))] fn into_iter(self);
}
impl core::iter::FromIterator for _ {
    #[does(collect(source, result_type()))] fn from_iter(source);
}
impl core::iter::Extend for _ {
    #[does(extend(self, source))] fn extend(&mut self, source);
}

impl core::iter::{Iterator, DoubleEndedIterator, ExactSizeIterator} for _ {
    #[pulls] #[does(pick_if_any(advance(self)))] fn next, next_back(&mut self);
    #[does(let one = under(pick_if_any(advance(self)), at); *self = under(*self, at); one)]
    fn nth, nth_back(&mut self, at);
    #[does(pick_if_any(items(self)))] fn last(self);
    #[does(length(items(self)))] fn count, len, size_hint(self);
    #[does(self)] fn by_ref(&mut self);
    #[does(items(self))] fn copied, rev, fuse, peekable(self);
    #[does(map(self, |element| clone(element)))] fn cloned(self);

    #[does(map(self, |element| change(element)))] fn map(self, change);
    #[does(filter(self, |element| test(element)))] fn filter(self, test);
    #[does(filter(self, |element| { look(element); det() }))] fn inspect(self, look);
    #[does(flat_map(self, |element| change(element)))] fn filter_map, flat_map(self, change);
    #[does(flatten(self))] fn flatten(self);
    #[does(chain(self, other))] fn chain(self, other);
    #[does(counted(positional(self), count))] fn take, skip, step_by(self, count);
    #[does(positional(self))] fn cycle(self);
    #[does(enumerate(self))] fn enumerate(self);
    #[does(zip(self, other))] fn zip(self, other);
    #[does(let all = items(self); positional(all); counted(all, map(all, |element| test(element))))]
    fn take_while, skip_while(self, test);
    #[does(
        let all = items(self);
        positional(all);
        flatten(map(counted(all, map(all, |element| outline(change(element)))), |element| change(element)))
    )]
    fn map_while(self, change);
    #[does(let state = open(cell(initial)); flatten(map(positional(self), |element| step(state, element))))]
    fn scan(self, initial, step);

    #[does(for element in self { act(element) })] fn for_each(self, act);
    #[does(collect(self, result_type()))] fn collect, unzip(self);
    #[does(halves(filter(items(self), |element| mix(test(element)))))] fn partition(self, test);
    #[does(fold(self, initial, |state, element| step(state, element)))] fn fold, rfold(self, initial, step);
    #[does(let all = items(self); maybe(length(all), reduce(all, step)))]
    fn reduce(self, step);
    #[does(
        let state = fold(self, initial, |state, element| attempt(step(state, element), |stopped| return stopped));
        succeed(state, result_type())
    )]
    fn try_fold, try_rfold(&mut self, initial, step);
    #[does(for element in self { attempt(act(element), |stopped| return stopped) }; succeed((), result_type()))]
    fn try_for_each(&mut self, act);
    #[does(dispatch(core::iter::Sum::sum, result_type(), items(self)))] fn sum(self);
    #[does(dispatch(core::iter::Product::product, result_type(), items(self)))] fn product(self);

    #[does(search(self, test))] fn any(&mut self, test);
    #[does(search_for_failure(self, test))] fn all(&mut self, test);
    #[does(find(self, test))] fn find, rfind(&mut self, test);
    #[does(for element in self { case(change(element), || (), |found| return some(found)) }; none())]
    fn find_map(&mut self, change);
    #[does(
        let all = items(self);
        for element in all { if test(element) { return some(mix(element, positional(all))) } };
        none()
    )]
    fn position, rposition(&mut self, test);
    #[does(least(sorted(self)))] fn min, max(self);
    #[does(least(sorted_by(self, order)))] fn min_by, max_by(self, order);
    #[does(least(sorted_by_key(self, key)))] fn min_by_key, max_by_key(self, key);
    #[does(mix(items(self), items(other)))] fn eq, ne, cmp, partial_cmp, lt, le, gt, ge(self, other);
    #[does(mix(items(self)))] fn is_sorted(self);
}

impl core::iter::Sum for _ {
    #[does(fold(source, retype(det(), result_type()), |sum, element| commute(add, sum, element)))] fn sum(source);
}
impl core::iter::Product for _ {
    #[does(fold(source, retype(det(), result_type()), |all, element| commute(multiply, all, element)))] fn product(source);
}
impl core::iter::Sum for core::option::Option, core::result::Result {
    #[does(
        let all = items(source);
        let zero = retype(det(), type_arg(0, result_type()));
        let sum = fold(all, zero, |sum, element| commute(add, sum, attempt(element, |stopped| return stopped)));
        succeed(sum, result_type())
    )]
    fn sum(source);
}

let take_if = |source, all, wanted| { *source = under(*source, wanted); maybe(mix(all, wanted), element(all)) };

impl core::iter::Peekable {
    #[does(pick_if_any(*self))] fn peek(&mut self);
    #[does(let all = cut(self); take_if(self, all, test(element(all))))] fn next_if(&mut self, test);
    #[does(take_if(self, cut(self), expected))] fn next_if_eq(&mut self, expected);
}

mod core::iter {
    #[does(empty())] fn empty();
    #[does(just(element))] fn once(element);
    #[does(sequence(element))] fn repeat(element);
    #[does(counted(sequence(element), count))] fn repeat_n(element, count);
    #[does(sequence(repeat(|| make())))] fn once_with, repeat_with(make);
    #[does(flatten(sequence(repeat(|| make()))))] fn from_fn(make);
    #[does(
        let last = open(cell(start));
        repeat(|| case(*last, || (), |element| *last = next(element)));
        flatten(sequence(retype(*last, start)))
    )]
    fn successors(start, next);
    #[does(zip(left, right))] fn zip(left, right);
    #[does(chain(left, right))] fn chain(left, right);
}
