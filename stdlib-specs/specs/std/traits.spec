// The traits that the language itself builds on. The workspace's own impls take precedence.

role into_iter = core::iter::IntoIterator::into_iter;
role next = core::iter::Iterator::next;
role cmp = core::cmp::Ord::cmp;
role partial_cmp = core::cmp::PartialOrd::partial_cmp;
role greater = core::cmp::PartialOrd::{gt, ge};
role less = core::cmp::PartialOrd::{lt, le};
role eq = core::cmp::PartialEq::eq;
role hash = core::hash::Hash::hash;
role clone = core::clone::Clone::clone;
role default = core::default::Default::default;
role from = core::convert::From::from;
role from_iter = core::iter::FromIterator::from_iter;
role extend = core::iter::Extend::extend;
role write = std::io::Write::write, core::fmt::Write::write_str;
role read = std::io::{Read::read, BufRead::fill_buf};
role poll = core::future::Future::poll;
role call = core::ops::{Fn::call, FnMut::call_mut, FnOnce::call_once};
role report = std::process::Termination::report;

#[showing] trait core::fmt::{Debug, Display, Pointer, LowerHex, UpperHex, Octal, Binary, LowerExp, UpperExp}, core::hash::Hash;
#[blind]
trait core::clone::Clone, core::cmp::{PartialEq, Eq, PartialOrd, Ord}, core::default::Default,
    core::convert::{AsRef, AsMut, From, Into, TryFrom, TryInto}, core::borrow::{Borrow, BorrowMut}, core::ops::{Deref, DerefMut},
    core::str::FromStr, core::iter::FromIterator, alloc::borrow::ToOwned, alloc::string::ToString, core::error::Error;
#[marker]
trait core::marker::Copy, core::any::Any, core::hash::BuildHasher, core::alloc::Allocator, core::ops::{Drop, RangeBounds},
    core::panic::{UnwindSafe, RefUnwindSafe};

impl core::clone::Clone for _ {
    #[does(clone(self))] fn clone(&self);
    #[does(drop(*self); *self = clone(source))] fn clone_from(&mut self, source);
}
impl alloc::borrow::ToOwned for _ {
    #[does(clone(self))] fn to_owned(&self);
    #[does(drop(*target); *target = clone(self))] fn clone_into(&self, target);
}
impl core::default::Default for _ {
    #[does(default(result_type()))] fn default();
}
impl core::convert::{From, Into} for _ {
    #[does(convert(value, result_type()))] fn from, into(value);
}
impl core::convert::TryInto for _ {
    #[does(dispatch(core::convert::TryFrom::try_from, type_arg(0, result_type()), self))] fn try_into(self);
}
impl core::convert::TryFrom for slice {
    #[does(if length(value) { ok(value) } else { err(value) })] fn try_from(value);
}
impl core::convert::{AsRef, AsMut}, core::borrow::{Borrow, BorrowMut}, core::ops::{Deref, DerefMut} for _ {
    #[does(reborrow(self, result_type()))] fn as_ref, as_mut, borrow, borrow_mut, deref, deref_mut(self);
}
impl core::ops::{Deref, DerefMut} for core::cell::RefMut, alloc::collections::binary_heap::PeekMut,
    std::sync::{MutexGuard, RwLockWriteGuard}
{
    #[does(*self)] fn deref, deref_mut(self);
}
impl core::ops::Deref, core::convert::AsRef, core::borrow::Borrow for alloc::borrow::Cow {
    #[does(as_image(case(self, |borrowed| borrowed, |owned| owned), self))] fn deref, as_ref, borrow(&self);
}
impl alloc::borrow::Cow {
    #[does(as_image(case(self, |borrowed| borrowed, |owned| owned), self))] fn into_owned(self);
}

impl core::cmp::PartialEq for _ {
    #[does(equal(self, other))] fn eq(&self, other);
    #[does(not(equal(self, other)))] fn ne(&self, other);
}
impl core::cmp::PartialOrd for _ {
    #[does(let order = compare(self, other); some(order))] fn partial_cmp(&self, other);
    #[does(mix(compare(self, other)))] fn lt, le, gt, ge(&self, other);
}
impl core::cmp::PartialOrd for float {
    #[does(mix(self, other))] fn partial_cmp(&self, other);
}
impl core::cmp::Ord for _ {
    #[does(compare(self, other))] fn cmp(&self, other);
    #[does(commute(max, self, other))] fn max(self, other);
    #[does(commute(min, self, other))] fn min(self, other);
}
mod core::cmp {
    #[does(commute(max, left, right))] fn max(left, right);
    #[does(commute(min, left, right))] fn min(left, right);
    #[does(if order(left, right) { left } else { right })] fn max_by, min_by(left, right, order);
    #[does(if compare(key(left), key(right)) { left } else { right })] fn max_by_key, min_by_key(left, right, key);
}
impl core::cmp::Ordering {
    #[does(then(self, self))] fn reverse(self);
    #[does(then(self, other))] fn then(self, other);
    #[does(then(self, next()))] fn then_with(self, next);
    #[does(equal(self, variant(1)))] fn is_eq(self);
    #[does(not(equal(self, variant(1))))] fn is_ne(self);
}

impl core::hash::Hash for _ {
    #[does(disturb(state, observe(core::hash::Hash::hash, self)))] fn hash, hash_slice(&self, state);
}
impl core::hash::BuildHasher for _ {
    #[does(seed(self))] fn build_hasher(&self);
    #[does(mix(seed(self), observe(core::hash::Hash::hash, value)))] fn hash_one(&self, value);
}
impl std::hash::RandomState {
    #[help("replace `RandomState` with a hasher that has a fixed seed, such as `BuildHasherDefault<DefaultHasher>`")]
    #[source(random)] fn new();
}
impl core::default::Default for std::hash::RandomState {
    #[help("replace `RandomState` with a hasher that has a fixed seed, such as `BuildHasherDefault<DefaultHasher>`")]
    #[source(random)] fn default();
}
impl std::hash::DefaultHasher {
    #[source(platform)] fn new();
}
impl core::default::Default for std::hash::DefaultHasher {
    #[source(platform)] fn default();
}

impl core::ops::{Index, IndexMut} for _ {
    #[does(index(self, at))] fn index, index_mut(self, at);
}
impl core::ops::Try for core::option::Option {
    #[does(case(self, || variant(1, none()), |value| variant(0, value)))] fn branch(self);
}
impl core::ops::Try for core::result::Result {
    #[does(case(self, |value| variant(0, value), |error| variant(1, err(error))))] fn branch(self);
}
impl core::ops::Try for core::ops::ControlFlow {
    #[does(case(self, |value| variant(0, value), |exit| variant(1, variant(1, exit))))] fn branch(self);
}
impl core::ops::FromResidual for core::option::Option {
    #[does(none())] fn from_residual(residual);
}
impl core::ops::FromResidual for core::result::Result {
    #[does(err(convert(payload(1, residual), type_arg(1, result_type()))))] fn from_residual(residual);
}
impl core::ops::FromResidual for core::ops::ControlFlow {
    #[does(residual)] fn from_residual(residual);
}

// A closure is polled until it is ready. If it takes the first of several futures, timing may decide which.
let polled = |poll| {
    let race = races(poll);
    let outcome = element(map(sequence(det()), |context| if race { poll(context) } else { variant(1) }));
    ready(payload(0, outcome))
};

impl core::future::IntoFuture for _ {
    #[does(self)] fn into_future(self);
}
impl core::future::Future for _ {
    #[does(either(variant(0, run(self)), variant(1)))] fn poll(self, context);
}
mod core::future {
    #[does(ready(value))] fn ready(value);
    #[varies("the future that is ready first", "takes whichever of its futures is ready first")]
    #[help("await the futures in a fixed order, or sort what arrives")]
    #[does(polled(poll))] fn poll_fn(poll);
}

impl std::process::Termination for _ {
    #[does(mix(self))] fn report(self);
}
impl std::process::Termination for core::result::Result {
    #[does(case(self, |status| mix(status), |error| sink(stderr, debug(error))))] fn report(self);
}
impl core::any::TypeId {
    #[source(platform)] fn of();
}
mod core::any {
    #[source(platform)] fn type_name, type_name_of_val();
}
