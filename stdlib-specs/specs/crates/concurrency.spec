// Thread pools, locks, channels and asynchronous runtimes.

#[opaque]
crate rayon, rayon_core, parking_lot, lock_api, once_cell, lazy_static, crossbeam_channel, crossbeam_utils, tokio,
    futures, futures_core, futures_util, futures_executor, futures_channel, tokio_stream, async_stream;

// The results of a parallel adapter keep their order, but its effects happen in any.
let in_parallel = |source, act| {
    let all = items(source);
    for element in shuffle(concurrency, all) { act(element) };
    all
};

// The grouping varies and the order does not, so an operation need only be associative.
let regroup = |all, initial, step| {
    let grouped = if is_inexact(result_type()) { shuffle(concurrency, all) } else { items(all) };
    fold(grouped, initial, |state, element| step(state, element))
};
let completed = |futures| map(shuffle(concurrency, futures), |future| run(future));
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
    #[does(map(in_parallel(self, change), |element| change(element)))] fn map(self, change);
    #[varies("the order in which {} runs its closure", "the calls run on several threads, in any order")]
    #[help("have the closure return its result and leave shared state alone; `collect` keeps the results in order")]
    #[does(filter(in_parallel(self, test), |element| test(element)))] fn filter(self, test);
    #[varies("the order in which {} runs its closure", "the calls run on several threads, in any order")]
    #[help("have the closure return its result and leave shared state alone; `collect` keeps the results in order")]
    #[does(flatten(map(in_parallel(self, change), |element| change(element))))]
    fn filter_map, flat_map, flat_map_iter(self, change);
    #[varies("the order in which {} runs its closure", "the calls run on several threads, in any order")]
    #[help("use `map` and `collect`, which keep the order, and act on the results afterwards")]
    #[does(in_parallel(self, act))] fn for_each, inspect(self, act);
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
    #[does(regroup(self, identity(), step))] fn reduce(self, identity, step);
    #[varies("the grouping of the terms in {}", "the threads split the terms differently on each run")]
    #[help("collect the terms into a `Vec`, and combine them one after another")]
    #[does(let all = items(self); maybe(length(all), regroup(all, element(all), step)))] fn reduce_with(self, step);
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
    #[source(concurrency)]
    fn fold, fold_with, try_fold, try_reduce, map_with, map_init, for_each_with, for_each_init(self, first, second);
    #[varies("the match that {} returns", "whichever thread finds a match first wins")]
    #[help("use `find_map_first` or `position_first`, which return the earliest match")]
    #[source(concurrency)] fn find_map_any, position_any(self, test);
    #[varies("the choice of items by {}", "whichever items the threads get to first")]
    #[help("use `take` or `skip` on an indexed iterator, or collect the items first")]
    #[source(concurrency)] fn take_any, skip_any, take_any_while, skip_any_while, while_some(self, limit);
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
    #[does(scope(|| (first(spawn(|| left())), first(spawn(|| right())))))] fn join(left, right);
    #[does(scope(|| body(det())))] fn scope, in_place_scope(body);
    #[does(spawn(|| body()); ())] fn spawn(body);
}
impl rayon_core::Scope {
    #[does(spawn(|| body(self)); ())] fn spawn(&self, body);
}
impl rayon_core::ThreadPool {
    #[does(body())] fn install(&self, body);
    #[does(spawn(|| body()); ())] fn spawn(&self, body);
}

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

// A task is a thread, since its steps interleave with those of others.
#[cfg(feature = "rt")] mod tokio::task {
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(spawn(|| run(future)))] fn spawn, spawn_local(future);
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(spawn(|| body()))] fn spawn_blocking(body);
}
#[cfg(feature = "rt")] impl tokio::runtime::{Runtime, Handle} {
    #[does(run(future))] fn block_on(&self, future);
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(spawn(|| run(future)))] fn spawn(&self, future);
}
#[cfg(feature = "rt")] impl core::future::Future for tokio::task::JoinHandle {
    #[does(variant(0, either(ok(join(self)), err(det()))))] fn poll(self, context);
}
#[cfg(feature = "rt")] #[sequence] struct tokio::task::JoinSet;
#[cfg(feature = "rt")] impl tokio::task::JoinSet {
    #[does(empty())] fn new();
    #[does(length(self))] fn len, is_empty(&self);
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(add(self, spawn(|| run(future))); det())] fn spawn(&mut self, future);
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(add(self, spawn(|| body())); det())] fn spawn_blocking(&mut self, body);
    #[varies("the order in which the tasks of a `JoinSet` finish", "yields whichever task finishes first")]
    #[help("sort the results, or keep the handles from `spawn` in a `Vec` and await them in turn")]
    #[does(pick_if_any(map(shuffle(concurrency, *self), |task| either(ok(join(task)), err(det())))))]
    fn join_next, try_join_next(&mut self);
    #[varies("the order in which the tasks of a `JoinSet` finish", "yields whichever task finishes first")]
    #[help("sort the results, or keep the handles from `spawn` in a `Vec` and await them in turn")]
    #[does(map(shuffle(concurrency, self), |task| join(task)))] fn join_all(self);
}
#[cfg(feature = "macros")] mod tokio::macros::support {
    // `select!` starts at a random branch.
    #[varies("the branch that `select!` takes", "picks at random among the branches that are ready")]
    #[help("start it with `biased;`, which tries the branches from top to bottom")]
    #[source(concurrency)] fn thread_rng_n(count);
}
#[cfg(feature = "time")] #[says(time)] struct tokio::time::Instant;
#[cfg(feature = "time")] impl tokio::time::Instant {
    #[source(time)] fn now();
    #[does(source_unless(time, self))] fn elapsed(&self);
}
#[cfg(feature = "time")] impl tokio::time::Interval {
    #[source(time)] fn tick(&mut self);
}
#[cfg(feature = "time")] mod tokio::time {
    #[does(let output = run(future); ready(if source(time) { ok(output) } else { err(det()) }))] fn timeout, timeout_at(limit, future);
    #[does(ready(()))] fn sleep, sleep_until(duration);
}

#[cfg(feature = "sync")] #[cell] struct tokio::sync::{Mutex, RwLock};
#[cfg(feature = "sync")] #[guard] struct tokio::sync::{MutexGuard, RwLockWriteGuard};
#[cfg(feature = "sync")] #[shared_cell]
struct tokio::sync::{mpsc::{Sender, Receiver, UnboundedSender, UnboundedReceiver}, oneshot::{Sender, Receiver}, broadcast::{Sender, Receiver}, watch::{Sender, Receiver}};
#[cfg(feature = "sync")] impl tokio::sync::{Mutex, RwLock} {
    #[does(cell(value))] fn new(value);
    #[does(open(self))] fn lock, write, get_mut(self);
    #[does(*open(self))] fn read, into_inner(self);
}
#[cfg(feature = "sync")] impl core::ops::{Deref, DerefMut} for tokio::sync::{MutexGuard, RwLockWriteGuard} {
    #[does(*self)] fn deref, deref_mut(self);
}
#[cfg(feature = "sync")] mod tokio::sync::{mpsc, oneshot, broadcast} {
    #[does(channel())] fn channel, unbounded_channel();
}
#[cfg(feature = "sync")] mod tokio::sync::watch {
    #[does(let queue = cell(sequence(initial)); (queue, queue))] fn channel(initial);
}
#[cfg(feature = "sync")] impl tokio::sync::{mpsc::{Sender, UnboundedSender}, oneshot::Sender, broadcast::Sender, watch::Sender} {
    #[does(send(self, message); either(ok(det()), err(failure())))] fn send, blocking_send(&self, message);
    #[does(self)] fn subscribe(&self);
}
#[cfg(feature = "sync")] impl tokio::sync::mpsc::{Receiver, UnboundedReceiver} {
    #[pulls] #[does(pick_if_any(received(self)))] fn recv, blocking_recv(&mut self);
    #[does(under(receive(self), contention(self)))] fn try_recv(&mut self);
}
#[cfg(feature = "sync")] impl core::iter::IntoIterator for tokio::sync::mpsc::{Receiver, UnboundedReceiver} {
    // They have no such impl, but a loop over `recv` takes its elements from here.
    #[does(received(self))] fn into_iter(self);
}
#[cfg(feature = "sync")] impl tokio::sync::broadcast::Receiver {
    #[does(receive(self))] fn recv(&mut self);
}
#[cfg(feature = "sync")] impl core::future::Future for tokio::sync::oneshot::Receiver {
    #[does(variant(0, receive(self)))] fn poll(self, context);
}

#[cfg(feature = "io-std")] #[stream(stdout)] struct tokio::io::Stdout;
#[cfg(feature = "io-std")] #[stream(stderr)] struct tokio::io::Stderr;
#[cfg(feature = "io-util")] #[pointer] struct tokio::io::BufWriter;
#[cfg(feature = "io-util")] impl tokio::io::BufWriter {
    #[does(inner)] fn new(inner);
}
#[cfg(feature = "io-util")] impl tokio::io::AsyncWriteExt for _ {
    #[does(write(self, bytes); ready(io(det())))]
    fn write, write_all, write_buf, write_all_buf, write_u8, write_u16, write_u32, write_u64(&mut self, bytes);
    #[does(ready(io(())))] fn flush, shutdown(&mut self);
}
#[cfg(feature = "fs")] #[stream(file)] struct tokio::fs::File;
#[cfg(feature = "fs")] mod tokio::fs {
    #[does(read_file(path))] fn read, read_to_string, metadata(path);
    #[does(change_file(path, contents))] fn write(path, contents);
    #[does(change_file(to, opened(from)))] fn copy, rename(from, to);
    #[does(change_file(path, ()))] fn create_dir, create_dir_all, remove_file, remove_dir_all(path);
    #[does(list_folder(path))] fn read_dir(path);
    #[source(env)] fn canonicalize(path);
}
#[cfg(feature = "fs")] impl tokio::fs::File {
    #[does(create_file(path))] fn create(path);
}
#[cfg(feature = "fs")] impl tokio::fs::ReadDir {
    #[does(io(pick_if_any(flatten(retype(*self, det())))))] fn next_entry(&mut self);
}
#[cfg(feature = "net")] #[stream(socket)] #[yields(network)]
struct tokio::net::{TcpStream, tcp::{OwnedWriteHalf, WriteHalf, OwnedReadHalf, ReadHalf}};
#[cfg(feature = "io-util")] role read = tokio::io::{AsyncReadExt::read, AsyncBufReadExt::read_line};
#[cfg(feature = "net")] impl tokio::net::{TcpStream, TcpListener, UdpSocket} {
    #[does(sink(socket, address); io(det()))] fn bind(address);
    #[does(sink(socket, address); io(det()))] fn connect(address);
    #[does(sink(socket, bytes, address); io(det()))] fn send, send_to(&self, bytes, address);
    #[source(network)] fn accept, recv, recv_from, local_addr, peer_addr(&self, buffer);
}
#[cfg(feature = "process")] impl tokio::process::Command {
    #[does(run_child(self))] fn output, status, spawn(&mut self);
}

mod futures_executor {
    #[does(run(future))] fn block_on(future);
}
#[cfg(feature = "alloc")] #[sequence] struct futures_util::stream::FuturesOrdered;
#[cfg(feature = "alloc")] impl futures_util::stream::FuturesOrdered {
    #[does(empty())] fn new();
    #[does(add(self, future))] fn push_back(&mut self, future);
}
// What comes out of these is in the order of completion.
#[cfg(feature = "alloc")] impl futures_util::stream::FuturesUnordered {
    #[does(cell(empty()))] fn new();
    #[does(add(retype(open(self), pointer_to(sequence(future))), future))] fn push(&self, future);
}
#[cfg(feature = "alloc")] #[cell] struct futures_util::stream::FuturesUnordered;
#[cfg(feature = "alloc")] impl core::iter::FromIterator for futures_util::stream::FuturesUnordered {
    #[does(cell(items(source)))] fn from_iter(source);
}
#[cfg(feature = "alloc")] impl futures_util::StreamExt for futures_util::stream::FuturesUnordered {
    #[varies("the order in which the futures of a `FuturesUnordered` finish", "yields whichever future finishes first")]
    #[help("use `FuturesOrdered`, or sort the results")]
    #[does(ready(pick_if_any(completed(retype(*open(self), det())))))] fn next(&mut self);
    #[varies("the order in which the futures of a `FuturesUnordered` finish", "yields whichever future finishes first")]
    #[help("use `FuturesOrdered`, or sort the results")]
    #[does(ready(collect(completed(retype(*open(self), det())), type_arg(1, result_type()))))] fn collect(self);
}
#[cfg(feature = "alloc")] impl futures_util::StreamExt for futures_util::stream::FuturesOrdered {
    #[does(ready(pick_if_any(map(*self, |future| run(future)))))] fn next(&mut self);
    #[does(ready(collect(map(self, |future| run(future)), type_arg(1, result_type()))))] fn collect(self);
}
mod futures_util::stream {
    #[does(items(source))] fn iter(source);
    #[varies("the order in which {} merges its streams", "yields from whichever stream is ready")]
    #[help("use `chain`, or sort the items")]
    #[source(concurrency)] fn select, select_all(left, right);
}
mod futures_util::future {
    #[does(ready(map(futures, |future| run(future))))] fn join_all(futures);
    #[does(ready((run(left), run(right))))] fn join(left, right);
    #[varies("the error that `try_join_all` stops at", "whichever future fails first wins")]
    #[help("use `join_all`, and then take the first error from its results")]
    #[does(
        let all = map(futures, |future| run(future));
        for outcome in shuffle(concurrency, all) { case(outcome, |_| (), |error| return ready(err(error))) };
        ready(ok(map(all, |outcome| payload(0, outcome))))
    )]
    fn try_join_all(futures);
    #[varies("the future that {} finishes with", "whichever future finishes first wins")]
    #[help("await the futures in a fixed order")]
    #[source(concurrency)] fn select, select_all, select_ok(left, right);
}
impl futures_util::StreamExt for _ {
    #[does(map(self, |element| change(element)))] fn map(self, change);
    #[does(map(self, |future| run(future)))] fn buffered(self, limit);
    #[varies("the order in which the futures of `buffer_unordered` finish", "yields whichever future finishes first")]
    #[help("use `buffered`, which runs as many futures at once and keeps their order")]
    #[does(completed(self))] fn buffer_unordered(self, limit);
    #[does(ready(pick_if_any(items(self))))] fn next(&mut self);
    #[does(ready(collect(self, type_arg(1, result_type()))))] fn collect(self);
    #[does(for element in self { run(act(element)) }; ready(()))] fn for_each(self, act);
    #[varies("the order in which `for_each_concurrent` runs its futures", "the futures take turns in no fixed order")]
    #[help("use `map` and `buffered`, and act on the results in turn")]
    #[does(for element in shuffle(concurrency, self) { run(act(element)) }; ready(()))] fn for_each_concurrent(self, limit, act);
}
#[cfg(feature = "async-await-macro")] mod futures_util::__private::async_await {
    // `select!` tries its branches in a pseudo-random order.
    #[varies("the branch that `select!` takes", "picks at random among the branches that are ready")]
    #[help("use `select_biased!`, which tries the branches from top to bottom")]
    #[source(concurrency)] fn shuffle(branches);
}
