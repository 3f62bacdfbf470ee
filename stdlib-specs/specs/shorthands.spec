// Shorthands that the other files, and users' files, build on.

let det = || outline(());
let none = || variant(0);
let some = |value| variant(1, value);
let ok = |value| variant(0, value);
let err = |error| variant(1, error);
let maybe = |condition, value| if condition { some(value) } else { none() };
let first = |pair| field(0, 2, pair);
let second = |pair| field(1, 2, pair);

// The outcome of I/O. Whether it fails is an input, given what it acts on.
let io = |value| either(ok(value), err(failure()));
let io_on = |subject, value| under(io(value), subject);

let debug = |value| observe(core::fmt::Debug::fmt, value);
let display = |value| observe(core::fmt::Display::fmt, value);

// The element at a given position, and that if there is one.
let pick = |source| element(positional(source));
let pick_if_any = |source| maybe(length(source), pick(source));
// The next of a sequence of `Result`s, as a `Result` of an `Option`.
let next_outcome = |source| case(pick_if_any(items(source)), || ok(none()), |outcome| {
    case(outcome, |value| ok(some(value)), |error| err(error))
});
// A part that ends where some element decides.
let cut = |source| { let all = items(source); counted(positional(all), all) };
let sorted = |source| sort(source, |a, b| compare(a, b));
let sorted_by = |source, order| sort(source, |a, b| order(a, b));
let sorted_by_key = |source, key| sort(source, |a, b| compare(key(a), key(b)));
// Forgets an earlier partial sort, which an unstable one does not keep.
let unsettle = |source| chain(source, empty());
let extend = |collection, source| for element in source { add(collection, element) };
let take_all = |collection| { let all = items(*collection); *collection = empty(); all };
// Takes out the element at a given position.
let take_one = |collection| { let one = pick(*collection); *collection = positional(*collection); one };

let value_of = |table, key| maybe(has(table, key), second(get(table, key)));
let keys = |table| map(table, |pair| first(pair));
let values = |table| map(table, |pair| second(pair));
// An entry of a map, which is occupied or vacant.
let entry_of = |table, key| {
    let place = entry(table, key);
    if has(*table, key) { variant(0, place) } else { variant(1, place) }
};

let enumerate = |source| zip(sequence(det()), source);
let search_for = |source, wanted| mix(length(filter(source, |element| equal(element, wanted))), wanted);
// Puts the same elements in another order, which `by` decides.
let reorder = |collection, by| *collection = ordered_by(unsettle(*collection), by);
// The first element is the initial state, so the operation has to commute from either side.
let reduce = |all, step| either(
    fold(all, element(all), |state, next| step(state, next)),
    fold(all, element(all), |state, next| step(next, state)),
);
// Takes out the elements that a lazy iterator gets as far as.
let extract = |collection, taken| { *collection = counted(*collection, length(taken)); lazily(taken, collection) };
// A pair of collections, each with some of the elements.
let halves = |some| (collect(some, type_arg(0, result_type())), collect(some, type_arg(1, result_type())));
