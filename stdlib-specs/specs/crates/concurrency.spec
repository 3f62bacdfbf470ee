// Locks, channels and scoped threads.

#[opaque] crate parking_lot, lock_api, once_cell, lazy_static, crossbeam_channel, crossbeam_utils;

#[cell] struct lock_api::{Mutex, RwLock}, once_cell::unsync::OnceCell;
#[guard] struct lock_api::{MutexGuard, RwLockWriteGuard};
#[pointer] struct lock_api::RwLockReadGuard, once_cell::unsync::Lazy;
#[cfg(feature = "std")] #[cell] struct once_cell::sync::OnceCell;
#[cfg(feature = "std")] #[pointer] struct once_cell::sync::Lazy;

impl lock_api::{Mutex, RwLock} {
    #[does(cell(value))] fn new(value);
    #[does(open(self))] fn lock, write, get_mut(self);
    #[does(*open(self))] fn read, into_inner(self);
    #[does(maybe(contention(self), open(self)))] fn try_lock, try_write(&self);
    #[does(maybe(contention(self), *open(self)))] fn try_read(&self);
}
impl core::ops::{Deref, DerefMut} for lock_api::{MutexGuard, RwLockWriteGuard} {
    #[does(*self)] fn deref, deref_mut(self);
}
impl once_cell::{sync::OnceCell, unsync::OnceCell} {
    #[does(cell(none()))] fn new();
    #[does(*open(self))] fn get, into_inner(self);
    #[does(case(*open(self), || { *open(self) = some(value); ok(()) }, |_| err(value)))] fn set(&self, value);
    #[does(initialize(self, make))] fn get_or_init(&self, make);
    #[does(cell(some(value)))] fn with_value(value);
}
impl core::default::Default for once_cell::{sync::OnceCell, unsync::OnceCell} {
    #[does(cell(none()))] fn default();
}
impl once_cell::{sync::Lazy, unsync::Lazy} {
    #[does(make())] fn new(make);
    #[does(lazy)] fn force(lazy);
}
impl lazy_static::lazy::Lazy {
    #[does(make())] fn get(&self, make);
}

#[shared_cell] struct crossbeam_channel::{Sender, Receiver};

mod crossbeam_channel {
    #[does(channel())] fn bounded, unbounded();
    #[source(time)] fn after, at, tick(delay);
}
impl crossbeam_channel::Sender {
    #[does(send(self, message); either(ok(()), err(failure())))] fn send(&self, message);
    #[does(send(self, message); under(either(ok(()), err(message)), contention(self)))] fn try_send, send_timeout(&self, message);
}
impl crossbeam_channel::Receiver {
    #[pulls] #[does(receive(self))] fn recv(&self);
    #[does(received(self))] fn iter(&self);
    #[does(under(receive(self), contention(self)))] fn try_recv, recv_timeout(&self);
    #[does(counted(received(self), contention(self)))] fn try_iter(&self);
    #[does(mix(length(received(self)), contention(self)))] fn len, is_empty(&self);
}
impl core::iter::IntoIterator for crossbeam_channel::Receiver {
    #[does(received(self))] fn into_iter(self);
}
// `select!` is made of these.
mod crossbeam_channel::internal {
    #[varies("the branch that `select!` takes", "picks at random among the branches that are ready")]
    #[help("receive from the channels in a fixed order, or sort what arrives")]
    #[source(concurrency)] #[does(det())] fn select, try_select, select_timeout();
}
impl crossbeam_channel::Select {
    #[source(concurrency)] fn select, try_select, select_timeout, ready(&mut self);
}
impl crossbeam_channel::SelectedOperation {
    #[does(under(receive(receiver), self))] fn recv(self, receiver);
    #[does(send(sender, message); ok(()))] fn send(self, sender, message);
}

mod crossbeam_utils::thread {
    #[does(either(ok(scope(|| body(det()))), err(det())))] fn scope(body);
}
impl crossbeam_utils::thread::Scope {
    #[varies("the scheduling of the threads from {}", "runs at the same time as other code")]
    #[help("have each thread return its result, and combine those in a fixed order after joining")]
    #[does(spawn(|| body(det())))] fn spawn(&self, body);
}
impl crossbeam_utils::thread::ScopedThreadBuilder {
    #[varies("the scheduling of the threads from {}", "runs at the same time as other code")]
    #[help("have each thread return its result, and combine those in a fixed order after joining")]
    #[does(io(spawn(|| body(det()))))] fn spawn(self, body);
}
impl crossbeam_utils::thread::ScopedJoinHandle {
    #[does(either(ok(join(self)), err(det())))] fn join(self);
}

// The closure runs at once, on this stack or a new one.
mod stacker {
    #[does(body())] fn maybe_grow(reserve, size, body);
    #[does(body())] fn grow(size, body);
}
