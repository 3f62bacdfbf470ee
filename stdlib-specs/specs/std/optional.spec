// `Option`, `Result` and `bool`. That `unwrap` panics is neither a branch nor a sink.

let filled = |option| { assume_present(option); payload(1, option) };

impl core::option::Option, core::result::Result {
    #[does(is_variant(0, self))] fn is_none, is_ok(&self);
    #[does(is_variant(1, self))] fn is_some, is_err(&self);
    #[does(self)] fn as_ref, as_pin_ref, copied(self);
    #[does(items(self))] fn iter, iter_mut, as_slice(self);
}

impl core::option::Option {
    #[does(payload(1, self))] fn unwrap, expect, unwrap_unchecked(self);
    #[does(case(self, || other, |value| value))] fn unwrap_or(self, other);
    #[does(case(self, || other(), |value| value))] fn unwrap_or_else(self, other);
    #[does(case(self, || default(result_type()), |value| value))] fn unwrap_or_default(self);
    #[does(case_mut(self, || none(), |value| some(value)))] fn as_mut(&mut self);
    #[does(case_mut(self, || none(), |value| some(reborrow(value, type_arg(0, result_type())))))] fn as_deref_mut(&mut self);
    #[does(self)] fn as_deref(&self);
    #[does(case(self, || none(), |value| some(clone(value))))] fn cloned(self);

    #[does(case(self, || none(), |value| some(change(value))))] fn map(self, change);
    #[does(case(self, || (), |value| look(value)); self)] fn inspect(self, look);
    #[does(case(self, || other, |value| change(value)))] fn map_or(self, other, change);
    #[does(case(self, || other(), |value| change(value)))] fn map_or_else(self, other, change);
    #[does(case(self, || none(), |value| next(value)))] fn and_then(self, next);
    #[does(case(self, || variant(0), |value| test(value)))] fn is_some_and(self, test);
    #[does(case(self, || variant(1), |value| test(value)))] fn is_none_or(self, test);
    #[does(case(self, || none(), |value| maybe(test(value), value)))] fn filter(self, test);
    #[does(case(self, || none(), |_| other))] fn and(self, other);
    #[does(case(self, || other, |value| some(value)))] fn or(self, other);
    #[does(case(self, || other(), |value| some(value)))] fn or_else(self, other);
    #[does(if mix(outline(self), outline(other)) { either(self, other) } else { none() })] fn xor(self, other);
    #[does(case(self, || none(), |left| case(other, || none(), |right| some((left, right)))))] fn zip(self, other);
    #[does(case(self, || (none(), none()), |pair| (some(first(pair)), some(second(pair)))))] fn unzip(self);
    #[does(case(self, || none(), |inner| inner))] fn flatten(self);
    #[does(case(self, || err(error), |value| ok(value)))] fn ok_or(self, error);
    #[does(case(self, || err(error()), |value| ok(value)))] fn ok_or_else(self, error);
    #[does(case(self, || ok(none()), |inner| case(inner, |value| ok(some(value)), |error| err(error))))]
    fn transpose(self);

    #[does(let old = *self; *self = none(); old)] fn take(&mut self);
    #[does(let old = *self; case_mut(self, || none(), |value| if test(value) { *self = none(); old } else { none() }))]
    fn take_if(&mut self, test);
    #[does(let old = *self; *self = some(value); old)] fn replace(&mut self, value);
    #[does(drop(*self); *self = some(value); payload(1, self))] fn insert(&mut self, value);
    #[does(case(*self, || *self = some(value), |_| ()); filled(self))] fn get_or_insert(&mut self, value);
    #[does(case(*self, || *self = some(make()), |_| ()); filled(self))] fn get_or_insert_with(&mut self, make);
    #[does(case(*self, || *self = some(default(type_arg(0, self))), |_| ()); filled(self))]
    fn get_or_insert_default(&mut self);
}

impl core::result::Result {
    #[does(payload(0, self))] fn unwrap, expect, unwrap_unchecked(self);
    #[does(payload(1, self))] fn unwrap_err, expect_err(self);
    #[does(case(self, |value| value, |_| other))] fn unwrap_or(self, other);
    #[does(case(self, |value| value, |error| other(error)))] fn unwrap_or_else(self, other);
    #[does(case(self, |value| value, |_| default(result_type())))] fn unwrap_or_default(self);
    #[does(case_mut(self, |value| ok(value), |error| err(error)))] fn as_mut(&mut self);
    #[does(case_mut(self, |value| ok(reborrow(value, type_arg(0, result_type()))), |error| err(error)))] fn as_deref_mut(&mut self);
    #[does(self)] fn as_deref(&self);
    #[does(case(self, |value| ok(clone(value)), |error| err(error)))] fn cloned(self);
    #[does(case(self, |value| some(value), |_| none()))] fn ok(self);
    #[does(case(self, |_| none(), |error| some(error)))] fn err(self);

    #[does(case(self, |value| ok(change(value)), |error| err(error)))] fn map(self, change);
    #[does(case(self, |value| ok(value), |error| err(change(error))))] fn map_err(self, change);
    #[does(case(self, |value| look(value), |_| ()); self)] fn inspect(self, look);
    #[does(case(self, |_| (), |error| look(error)); self)] fn inspect_err(self, look);
    #[does(case(self, |value| change(value), |_| other))] fn map_or(self, other, change);
    #[does(case(self, |value| change(value), |error| other(error)))] fn map_or_else(self, other, change);
    #[does(case(self, |value| next(value), |error| err(error)))] fn and_then(self, next);
    #[does(case(self, |value| ok(value), |error| other(error)))] fn or_else(self, other);
    #[does(case(self, |value| test(value), |_| det()))] fn is_ok_and(self, test);
    #[does(case(self, |_| det(), |error| test(error)))] fn is_err_and(self, test);
    #[does(case(self, |_| other, |error| err(error)))] fn and(self, other);
    #[does(case(self, |value| ok(value), |_| other))] fn or(self, other);
    #[does(case(self, |inner| inner, |error| err(error)))] fn flatten(self);
    #[does(case(self, |inner| case(inner, || none(), |value| some(ok(value))), |error| some(err(error))))]
    fn transpose(self);
}

impl bool {
    #[does(if self { some(make()) } else { none() })] fn then(self, make);
    #[does(maybe(self, value))] fn then_some(self, value);
}

impl core::ops::ControlFlow, core::task::Poll {
    #[does(outline(self))] fn is_break, is_continue, is_ready, is_pending(&self);
}
