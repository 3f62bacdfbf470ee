// Threads, locks, atomics and channels.

mod std::thread {
    #[varies("the scheduling of the threads from {}", "runs at the same time as other code")]
    #[help("have each thread return its result, and combine those in a fixed order after joining")]
    #[does(spawn(|| body()))] fn spawn(body);
    #[does(scope(|| body(det())))] fn scope(body);
    #[does(())] fn sleep, yield_now(duration);
}
impl std::thread::Scope {
    #[varies("the scheduling of the threads from {}", "runs at the same time as other code")]
    #[help("have each thread return its result, and combine those in a fixed order after joining")]
    #[does(spawn(|| body()))] fn spawn(&self, body);
}
impl std::thread::Builder {
    #[varies("the scheduling of the threads from {}", "runs at the same time as other code")]
    #[help("have each thread return its result, and combine those in a fixed order after joining")]
    #[does(io(spawn(|| body())))] fn spawn(self, body);
    #[varies("the scheduling of the threads from {}", "runs at the same time as other code")]
    #[help("have each thread return its result, and combine those in a fixed order after joining")]
    #[does(io(spawn(|| body())))] fn spawn_scoped(self, scope, body);
}
impl std::thread::{JoinHandle, ScopedJoinHandle} {
    #[does(either(ok(join(self)), err(det())))] fn join(self);
    #[source(concurrency)] #[does(det())] fn is_finished(&self);
    #[does(det())] fn thread(&self);
}
impl std::thread::Thread {
    #[source(concurrency)] fn id(&self);
}
#[source(concurrency)] struct std::thread::Thread;
impl std::sync::BarrierWaitResult {
    #[source(concurrency)] fn is_leader(&self);
}
impl std::sync::WaitTimeoutResult {
    #[source(concurrency)] fn timed_out(&self);
}

// Poisoning follows a panic, which is reported by itself.
let locked = |guard| either(ok(guard), err(guard));

impl std::sync::{Mutex, RwLock} {
    #[does(cell(value))] fn new(value);
    #[does(locked(open(self)))] fn lock, write, get_mut(self);
    #[does(locked(*open(self)))] fn read, into_inner(self);
    #[does(under(locked(open(self)), contention(self)))] fn try_lock, try_write(&self);
    #[does(under(locked(*open(self)), contention(self)))] fn try_read(&self);
    #[does(contention(self))] fn is_poisoned(&self);
}
impl std::sync::PoisonError {
    #[does(self)] fn into_inner(self);
}
impl core::fmt::{Debug, Display} for std::sync::PoisonError {
    #[does(write(formatter, det()); io(()))] fn fmt(&self, formatter);
}
impl std::sync::Condvar {
    #[does(locked(guard))] fn wait(&self, guard);
    #[does(repeat(|| test(guard)); locked(guard))] fn wait_while(&self, guard, test);
    #[does(locked((guard, det())))] fn wait_timeout(&self, guard, duration);
    #[does(repeat(|| test(guard)); locked((guard, det())))] fn wait_timeout_while(&self, guard, duration, test);
}
impl std::sync::Once {
    #[does(cell(det()))] fn new();
    #[does(if *open(self) { body() }; *open(self) = mix())] fn call_once(&self, body);
}

impl core::sync::atomic::{
    AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize, AtomicI8, AtomicI16, AtomicI32, AtomicI64,
    AtomicIsize, AtomicPtr,
} {
    #[does(cell(value))] fn new(value);
    #[does(*open(self))] fn load, into_inner(self);
    #[does(open(self))] fn get_mut(&mut self);
    #[does(*open(self) = value)] fn store(&self, value);
    #[does(swap_in(self, value))] fn swap(&self, value);
    #[does(let old = mix(*open(self)); update(open(self), |it| commute(add, retype(it, det()), value)); old)]
    fn fetch_add, fetch_sub(&self, value);
    #[does(let old = mix(*open(self)); update(open(self), |it| commute(and, retype(it, det()), value)); old)]
    fn fetch_and(&self, value);
    #[does(let old = mix(*open(self)); update(open(self), |it| commute(or, retype(it, det()), value)); old)]
    fn fetch_or(&self, value);
    #[does(let old = mix(*open(self)); update(open(self), |it| commute(xor, retype(it, det()), value)); old)]
    fn fetch_xor(&self, value);
    #[does(let old = mix(*open(self)); update(open(self), |it| commute(max, retype(it, det()), value)); old)]
    fn fetch_max(&self, value);
    #[does(let old = mix(*open(self)); update(open(self), |it| commute(min, retype(it, det()), value)); old)]
    fn fetch_min(&self, value);
    #[does(let old = mix(*open(self)); if mix(old, expected) { *open(self) = value; ok(old) } else { err(old) })]
    fn compare_exchange, compare_exchange_weak(&self, expected, value);
}

let channel = || { let queue = cell(empty()); (queue, queue) };
let receive = |receiver| { let all = received(receiver); if length(all) { ok(pick(all)) } else { err(()) } };

mod std::sync::mpsc {
    #[does(channel())] fn channel, sync_channel();
}
impl std::sync::mpsc::{Sender, SyncSender} {
    #[does(send(self, message); under(either(ok(()), err(failure())), connected(self)))] fn send(&self, message);
    #[does(if mix(contention(self), connected(self)) { send(self, message); ok(()) } else { err(hold(message)) })]
    fn try_send(&self, message);
}
impl std::sync::mpsc::Receiver {
    #[pulls] #[does(receive(self))] fn recv(&self);
    #[does(received(self))] fn iter(&self);
    #[does(under(receive(self), contention(self)))] fn try_recv, recv_timeout(&self);
    #[does(counted(received(self), contention(self)))] fn try_iter(&self);
}
impl core::iter::IntoIterator for std::sync::mpsc::Receiver {
    #[does(received(self))] fn into_iter(self);
}
