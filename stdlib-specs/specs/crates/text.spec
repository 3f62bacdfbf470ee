// Serialisation, errors, logs, token streams and digests. Most of these follow from their bounds.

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

// `#(..)*` is made of these.

impl quote::__private::ext::{RepIteratorExt, RepAsIteratorExt} for _ {
    #[does((items(self), det()))] fn quote_into_iter(self);
}
