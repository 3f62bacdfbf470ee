// Tokio's tasks, timers, channels and I/O.

#[opaque] crate tokio, tokio_stream, async_stream;

// A task is a thread, since its steps interleave with those of others.
#[cfg(feature = "rt")] mod tokio::task {
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(spawn(|| run(future)))] fn spawn, spawn_local(future);
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(spawn(|| body()))] fn spawn_blocking(body);
}
#[cfg(feature = "rt")] impl tokio::runtime::{Builder, Runtime, Handle} {
    #[poly_det(up)] fn new_current_thread, enable_all, thread_name, max_blocking_threads, build, handle, current, enter();
}
#[cfg(feature = "rt-multi-thread")] impl tokio::runtime::{Builder, Runtime} {
    #[poly_det(up)] fn new, new_multi_thread, worker_threads, enable_io, enable_time();
}
#[cfg(feature = "rt")] impl tokio::runtime::{Runtime, Handle} {
    #[does(run(future))] fn block_on(&self, future);
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(spawn(|| run(future)))] fn spawn(&self, future);
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(spawn(|| body()))] fn spawn_blocking(&self, body);
}
#[cfg(feature = "rt")] impl tokio::task::LocalSet {
    #[does(run(future))] fn run_until(&self, future);
    #[does(run(future))] fn block_on(&self, runtime, future);
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(spawn(|| run(future)))] fn spawn_local(&self, future);
}
#[cfg(feature = "rt-multi-thread")] mod tokio::task {
    #[does(body())] fn block_in_place(body);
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
    #[does(add(self, spawn(|| run(future))); det())] fn spawn, spawn_local(&mut self, future);
    #[varies("the scheduling of the tasks from {}", "runs at the same time as other code")]
    #[help("have each task return its result, and await the handles in a fixed order")]
    #[does(add(self, spawn(|| body())); det())] fn spawn_blocking(&mut self, body);
    #[varies("the order in which the tasks of a `JoinSet` finish", "yields whichever task finishes first")]
    #[help("sort the results, or keep the handles from `spawn` in a `Vec` and await them in turn")]
    #[does(under(pick_if_any(items(*self)), source(concurrency)))] fn try_join_next(&mut self);
    #[pulls] #[does(pick_if_any(items(*self)))] fn join_next(&mut self);
    #[varies("the order in which the tasks of a `JoinSet` finish", "yields whichever task finishes first")]
    #[help("sort the results, or keep the handles from `spawn` in a `Vec` and await them in turn")]
    #[does(map(shuffle(concurrency, retype(self, det())), |task| join(task)))] fn join_all(self);
}
#[cfg(feature = "rt")] impl core::iter::IntoIterator for tokio::task::JoinSet {
    // It has no such impl, but `join_next` takes its results from here.
    #[varies("the order in which the tasks of a `JoinSet` finish", "yields whichever task finishes first")]
    #[help("sort the results, or keep the handles from `spawn` in a `Vec` and await them in turn")]
    #[does(map(shuffle(concurrency, retype(*self, det())), |task| either(ok(join(task)), err(det()))))] fn into_iter(self);
}
#[cfg(feature = "macros")] mod tokio::macros::support {
    // `select!` starts at a random branch.
    #[varies("the branch that `select!` takes", "picks at random among the branches that are ready")]
    #[help("start it with `biased;`, which tries the branches from top to bottom")]
    #[source(concurrency)] fn thread_rng_n(count);
    // `join!` is made of this.
    #[varies("the order in which the futures of `join!` resume", "each goes on whenever what it waits for is ready")]
    #[help("have each future return its result, or await them one after the other")]
    #[does(started(future))] fn maybe_done(future);
    #[varies("the future that is ready first", "takes whichever of its futures is ready first")]
    #[help("await the futures in a fixed order, or sort what arrives")]
    #[does(polled(poll))] fn poll_fn(poll);
    #[does(variant(0, ()))] fn poll_budget_available(context);
}
#[cfg(feature = "macros")] impl tokio::future::maybe_done::MaybeDone {
    #[does(some(join(self)))] fn take_output(self);
    #[does(some(open(cell(first(*self)))))] fn output_mut(self);
}
#[cfg(feature = "macros")] impl core::future::Future for tokio::future::maybe_done::MaybeDone {
    #[does(either(variant(0, ()), variant(1)))] fn poll(self, context);
}
#[cfg(feature = "time")] #[says(time)] struct tokio::time::{Instant, Sleep};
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
    #[pulls] #[does(either(variant(0, pick_if_any(received(self))), variant(1)))] fn poll_recv(&mut self, context);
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
    #[pulls] #[does(next_outcome(*self))] fn next_entry(&mut self);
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
