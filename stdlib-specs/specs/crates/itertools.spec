// What is not listed takes its elements by position, so it makes an unordered source nondeterministic.

crate itertools;

// Groups keep the order of their elements.
let group = |pairs| edit(default(result_type()), |table| for pair in pairs {
    let place = entry(table, first(pair));
    fill(place, empty());
    add(retype(slot(place), pointer_to(type_arg(1, result_type()))), second(pair))
});
let count = |source| edit(default(result_type()), |table| for key in source {
    let place = entry(table, key);
    fill(place, mix());
    update(slot(place), |old| commute(add, retype(old, det()), mix()))
});

impl itertools::Itertools for _ {
    #[does(collect(self, result_type()))] fn collect_vec(self);
    #[does(sorted(self))] fn sorted, sorted_unstable(self);
    #[does(sorted_by(self, order))] fn sorted_by, sorted_unstable_by(self, order);
    #[does(sorted_by_key(self, key))] fn sorted_by_key, sorted_unstable_by_key, sorted_by_cached_key(self, key);
    #[does(counted(positional(sorted(self)), count))] fn k_smallest(self, count);
    #[does(let all = sorted(self); mix(length(all), pick(all)))] fn minmax(self);
    #[does(let all = items(self); counted(all, length(filter(all, |element| mix(element)))))]
    fn unique, duplicates, min_set, max_set(self);
    #[does(filter(self, |element| mix(key(element))))] fn min_set_by_key, max_set_by_key(self, key);
    #[does(let all = positional(self); counted(all, map(all, |element| key(element))))] fn unique_by, duplicates_by(self, key);
    #[does(length(filter(self, |element| mix(element))))] fn all_equal, all_unique(&mut self);
    #[does(search_for(self, wanted))] fn contains(&mut self, wanted);
    #[does(let all = items(self); if length(all) { ok(element(all)) } else { err(all) })] fn exactly_one(self);
    #[does(count(self))] fn counts(self);
    #[does(items(self))] fn into_grouping_map(self);
    #[does(map(self, |element| (key(element), element)))] fn into_grouping_map_by(self, key);
    #[does(count(map(self, |element| key(element))))] fn counts_by(self, key);
    #[does(group(self))] fn into_group_map(self);
    #[does(group(map(self, |element| (key(element), element))))] fn into_group_map_by(self, key);
    #[does(collect(counted(map(self, |element| display(element)), separator), result_type()))] fn join(&mut self, separator);
    #[does(filter(self, |outcome| case(outcome, |value| test(value), |_| det())))] fn filter_ok(self, test);
    #[does(map(self, |outcome| case(outcome, |value| ok(change(value)), |error| err(error))))] fn map_ok(self, change);
    #[does(collect(self, result_type()))] fn try_collect(self);
}
#[cfg(not(any(version = "0.8", version = "0.9", version = "0.10", version = "0.11", version = "0.12")))]
impl itertools::Itertools for _ {
    #[does(counted(positional(sorted(self)), count))] fn k_largest(self, count);
    #[does(counted(positional(sorted_by_key(self, key)), count))] fn k_smallest_by_key, k_largest_by_key(self, count, key);
    #[does(counted(positional(sorted_by(self, order)), count))] fn k_smallest_by, k_largest_by(self, count, order);
}
mod itertools {
    #[does(sorted(source))] fn sorted(source);
    #[does(chain(first, second))] fn chain(first, second);
    #[does(items(source))] fn rev(source);
}

// A grouping map is the sequence of its pairs, until their values are combined under each key.
let pairs = |grouping| retype(grouping, det());
let combined = |table, pair| { let place = entry(table, first(pair)); fill(place, mix()); slot(place) };

#[cfg(not(any(version = "0.8", version = "0.9")))] impl itertools::GroupingMap {
    #[does(group(pairs(self)))] fn collect(self);
    #[does(edit(default(result_type()), |table| for pair in pairs(self) {
        update(combined(table, pair), |old| commute(add, retype(old, type_arg(1, result_type())), second(pair)))
    }))]
    fn sum(self);
    #[does(edit(default(result_type()), |table| for pair in pairs(self) {
        update(combined(table, pair), |old| commute(multiply, retype(old, type_arg(1, result_type())), second(pair)))
    }))]
    fn product(self);
    #[does(edit(default(result_type()), |table| for pair in pairs(self) {
        update(combined(table, pair), |old| commute(max, retype(old, type_arg(1, result_type())), second(pair)))
    }))]
    fn max(self);
    #[does(edit(default(result_type()), |table| for pair in pairs(self) {
        update(combined(table, pair), |old| commute(min, retype(old, type_arg(1, result_type())), second(pair)))
    }))]
    fn min(self);
    #[does(edit(default(result_type()), |table| for pair in pairs(self) {
        let place = entry(table, first(pair));
        fill(place, initial);
        update(slot(place), |old| step(old, first(pair), second(pair)))
    }))]
    fn fold(self, initial, step);
}
