// Serialisation, errors, logs, token streams and digests. Most of these follow from their bounds.

// `tests/fixtures/vouched.rs` holds these against their source.
crate serde, serde_core, serde_json, toml, anyhow, log, syn, quote, proc_macro2, memchr;
#[opaque] crate tracing, tracing_core, regex;

#[showing] trait serde::Serialize, serde_core::Serialize, quote::ToTokens;
#[blind] trait serde::{Deserialize, de::DeserializeOwned}, serde_core::{Deserialize, de::DeserializeOwned};

// Without `preserve_order`, which any crate of the build can turn on, a document's keys are sorted.
#[cfg(not(feature = "preserve_order"))] #[map(sorted)] struct serde_json::Map, toml::map::Map;
#[cfg(feature = "preserve_order")] #[map(insertion)] struct serde_json::Map, toml::map::Map;

#[cfg(not(feature = "preserve_order"))] mod serde_json {
    #[does(either(ok(observe_sorted(serde_core::Serialize::serialize, value)), err(det())))] fn to_value(value);
}
#[cfg(not(feature = "preserve_order"))] impl toml::{Value, map::Map} {
    #[does(either(ok(observe_sorted(serde_core::Serialize::serialize, value)), err(det())))] fn try_from(value);
}
impl serde_json::Map, toml::map::Map {
    #[does(empty())] fn new, with_capacity();
    #[does(length(self))] fn len, is_empty(&self);
    #[does(has(self, key))] fn contains_key(&self, key);
    #[does(value_of(self, key))] fn get(&self, key);
    #[does(let old = value_of(*self, key); put(entry(self, key), value); old)] fn insert(&mut self, key, value);
    #[does(items(self))] fn iter(&self);
    #[does(keys(self))] fn keys(&self);
    #[does(values(self))] fn values(&self);
}
impl serde_json::Map {
    #[does(*self = sort(*self, |a, b| compare(first(a), first(b))))] fn sort_keys(&mut self);
}

impl core::ops::IndexMut for serde_json::Value {
    #[does(if is_integer(at) { index(payload(4, self), at) } else {
        let place = entry(payload(5, self), at);
        fill(place, variant(0));
        slot(place)
    })]
    fn index_mut(&mut self, at);
}

impl core::convert::From for anyhow::Error {
    #[does(display(error))] fn from(error);
}
impl anyhow::Error {
    #[source(env)] fn backtrace(&self);
}
impl anyhow::Context for core::result::Result {
    #[does(case(self, |value| ok(value), |error| err(mix(display(error), display(context)))))] fn context(self, context);
    #[does(case(self, |value| ok(value), |error| err(mix(display(error), display(context())))))] fn with_context(self, context);
}
impl anyhow::Context for core::option::Option {
    #[does(case(self, || err(display(context)), |value| ok(value)))] fn context(self, context);
    #[does(case(self, || err(display(context())), |value| ok(value)))] fn with_context(self, context);
}
impl eyre::WrapErr for core::result::Result {
    #[does(case(self, |value| ok(value), |error| err(mix(display(error), display(context)))))] fn wrap_err(self, context);
    #[does(case(self, |value| ok(value), |error| err(mix(display(error), display(context())))))] fn wrap_err_with(self, context);
}
impl snafu::ResultExt for core::result::Result {
    #[does(case(self, |value| ok(value), |error| err(hold(error, context))))] fn context(self, context);
}
mod anyhow {
    #[does(ok(value))] fn Ok(value);
}
mod anyhow::__private {
    #[does(message)] fn format_err, must_use(message);
}

#[cfg(version = "0.4")] mod log::__private_api {
    #[does(sink(log, first, second))] fn log(first, second);
}
impl tracing_core::Event {
    #[does(sink(log, first, second, third))] fn dispatch, child_of(first, second, third);
}
impl tracing::Span {
    #[does(sink(log, first, second, third); det())] fn new, child_of, record(first, second, third);
}

// The macros of `tracing` ask these whether anyone listens, which follows from how the program has set it up.
impl tracing_core::{Interest, Metadata, LevelFilter, field::{FieldSet, ValueSet, Field}, callsite::DefaultCallsite} {
    #[poly_det(up)]
    fn new, never, is_never, fields, iter, current, interest, register, value_set, level, target, name, module_path, file, line();
}
impl tracing_core::field::FieldSet {
    #[poly_det(up)] fn value_set_all();
}
impl tracing_core::Callsite for _ {
    #[poly_det(up)] fn metadata();
}
mod tracing_core::field {
    #[poly_det(up)] fn debug, display();
}
mod tracing::__macro_support {
    #[poly_det(up)] fn __is_enabled, __disabled_span();
}
impl tracing::__macro_support::FieldName {
    #[poly_det(up)] fn new, as_str();
}
impl tracing::Span {
    #[poly_det(up)] fn is_disabled, is_none, enter, entered, none, current();
    #[does(body())] fn in_scope(&self, body);
}
impl tracing::Instrument for _ {
    #[does(ready(run(self)))] fn instrument, in_current_span(self);
}

// The pool of scratch space behind a `Regex` has no say in what matches.
impl regex::{Regex, RegexBuilder, RegexSet, Captures, Match, bytes::{Regex, RegexBuilder, RegexSet, Captures, Match}} {
    #[poly_det(up)]
    fn new, build, case_insensitive, multi_line, dot_matches_new_line, unicode, size_limit, is_match, matches, find,
        find_iter, find_at, captures, captures_iter, capture_names, split, splitn, replace, replace_all, replacen, get, name,
        iter, expand, extract, len, is_empty, start, end, range, as_str, as_bytes();
}
mod regex {
    #[poly_det(up)] fn escape();
}

// `#(..)*` is made of these.

impl quote::__private::ext::{RepIteratorExt, RepAsIteratorExt} for _ {
    #[does((items(self), det()))] fn quote_into_iter(self);
}
