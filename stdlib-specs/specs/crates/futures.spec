// Futures, streams and their channels. A stream is the sequence of its items.

#[opaque] crate futures, futures_core, futures_util, futures_executor, futures_channel;

role poll = futures_core::Stream::poll_next;

let completed = |futures| map(shuffle(concurrency, futures), |future| run(future));
// Futures that run side by side resume in any order, and their results keep the order in which they were given.
let side_by_side = |futures| { let all = items(futures); in_order_of(completed(all), all) };
// A few futures of different types do so as threads.
let started = |future| spawn(|| run(future));
let run_if_ok = |outcome| case(outcome, |future| run(future), |error| err(error));
// The type of a stream does not tell that of its items, but a closure that takes them does.
let typed_for = |closure, stream| retype(items(stream), sequence(type_arg(0, closure)));
let output_type = || type_arg(1, result_type());
let unless_failed = |outcome| case(outcome, |value| value, |error| return ready(err(error)));
let present = |options| map(filter(options, |option| is_variant(1, option)), |option| payload(1, option));

mod futures_executor {
    #[does(run(future))] fn block_on(future);
    #[does(items(stream))] fn block_on_stream(stream);
}

#[cfg(feature = "alloc")] #[sequence] struct futures_util::stream::FuturesOrdered;
#[cfg(feature = "alloc")] impl futures_util::stream::FuturesOrdered {
    #[does(empty())] fn new();
    #[does(length(self))] fn len, is_empty(&self);
    #[does(add(self, future))] fn push_back, push_front(&mut self, future);
}
#[cfg(feature = "alloc")] #[cell] struct futures_util::stream::FuturesUnordered;
#[cfg(feature = "alloc")] impl futures_util::stream::FuturesUnordered {
    #[does(cell(empty()))] fn new();
    #[does(length(retype(*open(self), det())))] fn len, is_empty(&self);
    #[does(add(retype(open(self), pointer_to(sequence(future))), future))] fn push(&self, future);
}
#[cfg(feature = "alloc")] impl core::iter::FromIterator for futures_util::stream::FuturesUnordered {
    #[does(cell(items(source)))] fn from_iter(source);
}
// Whatever consumes one of these streams takes its items from here.
#[cfg(feature = "alloc")] impl core::iter::IntoIterator for futures_util::stream::FuturesUnordered {
    #[varies("the order in which the futures of a `FuturesUnordered` finish", "yields whichever future finishes first")]
    #[help("use `FuturesOrdered`, or sort the results")]
    #[does(completed(retype(*open(self), det())))] fn into_iter(self);
}
#[cfg(feature = "alloc")] impl core::iter::IntoIterator for futures_util::stream::FuturesOrdered {
    #[varies("the order in which the futures of a `FuturesOrdered` resume", "each goes on whenever what it waits for is ready")]
    #[help("have each future return its result, and combine those afterwards")]
    #[does(side_by_side(retype(*self, det())))] fn into_iter(self);
}

mod futures_util::stream {
    #[does(items(source))] fn iter(source);
    #[does(empty())] fn empty();
    #[does(just(run(future)))] fn once(future);
    #[varies("the order in which {} merges its streams", "yields from whichever stream is ready")]
    #[help("use `chain`, or sort the items")]
    #[does(shuffle(concurrency, chain(left, right)))] fn select(left, right);
    #[varies("the order in which {} merges its streams", "yields from whichever stream is ready")]
    #[help("use `flatten`, or sort the items")]
    #[cfg(feature = "alloc")] #[does(shuffle(concurrency, flatten(streams)))] fn select_all(streams);
}
mod futures_util::future {
    #[does(ready(value))] fn ready(value);
    #[does(ready(ok(value)))] fn ok(value);
    #[varies("the future that is ready first", "takes whichever of its futures is ready first")]
    #[help("await the futures in a fixed order, or sort what arrives")]
    #[does(polled(poll))] fn poll_fn(poll);
    #[varies("the order in which the futures of {} resume", "each goes on whenever what it waits for is ready")]
    #[help("have each future return its result, and combine those afterwards")]
    #[cfg(feature = "alloc")] #[does(ready(side_by_side(futures)))] fn join_all(futures);
    #[varies("the order in which the futures of {} resume", "each goes on whenever what it waits for is ready")]
    #[help("have each future return its result, and combine those afterwards")]
    #[does(ready(scope(|| (first(started(a)), first(started(b))))))] fn join(a, b);
    #[varies("the order in which the futures of {} resume", "each goes on whenever what it waits for is ready")]
    #[help("have each future return its result, and combine those afterwards")]
    #[does(ready(scope(|| (first(started(a)), first(started(b)), first(started(c))))))] fn join3(a, b, c);
    #[varies("the order in which the futures of {} resume", "each goes on whenever what it waits for is ready")]
    #[help("have each future return its result, and combine those afterwards")]
    #[does(ready(scope(|| (first(started(a)), first(started(b)), first(started(c)), first(started(d))))))]
    fn join4(a, b, c, d);
    #[varies("the order in which the futures of {} resume", "each goes on whenever what it waits for is ready")]
    #[help("have each future return its result, and combine those afterwards")]
    #[does(
        let both = scope(|| (first(started(a)), first(started(b))));
        ready(ok((unless_failed(first(both)), unless_failed(second(both)))))
    )]
    fn try_join(a, b);
    #[varies("the order in which the futures of `join!` resume", "each goes on whenever what it waits for is ready")]
    #[help("have each future return its result, or await them one after the other")]
    #[does(started(future))] fn maybe_done(future);
    #[varies("the error that `try_join_all` stops at", "whichever future fails first wins")]
    #[help("use `join_all`, and then take the first error from its results")]
    #[cfg(feature = "alloc")] #[does(
        let all = side_by_side(futures);
        for outcome in shuffle(concurrency, all) { unless_failed(outcome) };
        ready(ok(map(all, |outcome| payload(0, outcome))))
    )]
    fn try_join_all(futures);
    #[varies("the future that {} finishes with", "whichever future finishes first wins")]
    #[help("await the futures in a fixed order")]
    #[source(concurrency)] fn select, try_select, select_all, select_ok(left, right);
}
// `join!` is made of these.
impl futures_util::future::MaybeDone {
    #[does(some(join(self)))] fn take_output(self);
    #[does(some(open(cell(first(*self)))))] fn output_mut(self);
}
impl core::future::Future for futures_util::future::MaybeDone {
    #[does(either(variant(0, ()), variant(1)))] fn poll(self, context);
}
impl futures_util::FutureExt for _ {
    #[does(self)] fn boxed, boxed_local, fuse(self);
    #[does(ready(change(run(self))))] fn map(self, change);
    #[does(ready(run(change(run(self)))))] fn then(self, change);
    #[does(either(variant(0, run(self)), variant(1)))] fn poll_unpin(&mut self, context);
}

impl futures_core::Stream for _ {
    #[pulls] #[does(either(variant(0, pick_if_any(items(self))), variant(1)))] fn poll_next(self, context);
}
impl futures_util::StreamExt for _ {
    #[does(items(self))] fn boxed, boxed_local, fuse(self);
    #[does(self)] fn by_ref(&mut self);
    #[does(map(typed_for(change, self), |element| change(element)))] fn map(self, change);
    #[does(map(typed_for(change, self), |element| run(change(element))))] fn then(self, change);
    #[does(filter(self, |element| run(test(element))))] fn filter(self, test);
    #[does(present(map(self, |element| run(change(element)))))] fn filter_map(self, change);
    #[does(flat_map(self, |element| change(element)))] fn flat_map(self, change);
    #[does(flatten(self))] fn flatten(self);
    #[does(filter(self, |element| { look(element); det() }))] fn inspect(self, look);
    #[does(chain(self, other))] fn chain(self, other);
    #[does(zip(self, other))] fn zip(self, other);
    #[does(enumerate(self))] fn enumerate(self);
    #[does(counted(positional(self), count))] fn take, skip(self, count);
    #[varies("the order in which the futures of {} resume", "each goes on whenever what it waits for is ready")]
    #[help("have each future return its result, and combine those afterwards")]
    #[does(side_by_side(self))] fn buffered(self, limit);
    #[varies("the order in which the futures of `buffer_unordered` finish", "yields whichever future finishes first")]
    #[help("use `buffered`, which runs as many futures at once and keeps their order")]
    #[does(completed(self))] fn buffer_unordered(self, limit);
    #[varies("the order in which {} merges its streams", "yields from whichever stream is ready")]
    #[help("use `flatten`, or sort the items")]
    #[does(shuffle(concurrency, flatten(self)))] fn flatten_unordered(self, limit);
    #[varies("the order in which {} merges its streams", "yields from whichever stream is ready")]
    #[help("use `flat_map`, or sort the items")]
    #[does(shuffle(concurrency, flat_map(self, |element| change(element))))] fn flat_map_unordered(self, limit, change);
    #[pulls] #[does(ready(pick_if_any(items(self))))] fn next(&mut self);
    #[does(ready(pick(self)))] fn select_next_some(&mut self);
    #[pulls] #[does(either(variant(0, pick_if_any(items(self))), variant(1)))] fn poll_next_unpin(&mut self, context);
    #[does(ready(collect(self, output_type())))] fn collect(self);
    #[does(ready(length(items(self))))] fn count(self);
    #[does(ready(fold(self, initial, |state, element| run(step(state, element)))))] fn fold(self, initial, step);
    #[does(for element in self { run(act(element)) }; ready(()))] fn for_each(self, act);
    #[varies("the order in which {} runs its futures", "the futures take turns in no fixed order")]
    #[help("use `map` and `buffered`, and act on the results in turn")]
    #[does(for element in shuffle(concurrency, self) { run(act(element)) }; ready(()))] fn for_each_concurrent(self, limit, act);
}
impl futures_util::TryStreamExt for _ {
    #[does(items(self))] fn into_stream(self);
    #[does(filter(self, |outcome| case(outcome, |value| run(test(value)), |_| det())))] fn try_filter(self, test);
    #[does(map(self, |outcome| case(outcome, |value| ok(change(value)), |error| err(error))))] fn map_ok(self, change);
    #[does(map(self, |outcome| case(outcome, |value| ok(value), |error| err(change(error)))))] fn map_err(self, change);
    #[does(map(self, |outcome| case(outcome, |value| run(change(value)), |error| err(error))))] fn and_then(self, change);
    #[varies("the order in which the futures of {} resume", "each goes on whenever what it waits for is ready")]
    #[help("have each future return its result, and combine those afterwards")]
    #[does(let all = items(self); in_order_of(map(shuffle(concurrency, all), |it| run_if_ok(it)), all))]
    fn try_buffered(self, limit);
    #[varies("the order in which the futures of `try_buffer_unordered` finish", "yields whichever future finishes first")]
    #[help("use `try_buffered`, which runs as many futures at once and keeps their order")]
    #[does(map(shuffle(concurrency, self), |it| run_if_ok(it)))] fn try_buffer_unordered(self, limit);
    #[pulls] #[does(ready(next_outcome(self)))] fn try_next(&mut self);
    #[does(
        let all = items(self);
        for outcome in all { unless_failed(outcome) };
        ready(ok(collect(map(all, |outcome| payload(0, outcome)), output_type())))
    )]
    fn try_collect(self);
    #[does(ready(ok(fold(self, initial, |state, outcome| unless_failed(run(step(state, unless_failed(outcome))))))))]
    fn try_fold(self, initial, step);
    #[does(for outcome in self { unless_failed(run(act(unless_failed(outcome)))) }; ready(ok(())))] fn try_for_each(self, act);
    #[varies("the order in which {} runs its futures", "the futures take turns in no fixed order")]
    #[help("use `map` and `buffered`, and act on the results in turn")]
    #[does(for outcome in shuffle(concurrency, self) { unless_failed(run(act(unless_failed(outcome)))) }; ready(ok(())))]
    fn try_for_each_concurrent(self, limit, act);
}
#[cfg(feature = "async-await-macro")] mod futures_util::__private::async_await {
    // `select!` tries its branches in a pseudo-random order.
    #[varies("the branch that `select!` takes", "picks at random among the branches that are ready")]
    #[help("use `select_biased!`, which tries the branches from top to bottom")]
    #[source(concurrency)] fn shuffle(branches);
}

#[cfg(feature = "std")] #[shared_cell]
struct futures_channel::{mpsc::{Sender, Receiver, UnboundedSender, UnboundedReceiver}, oneshot::{Sender, Receiver}};
#[cfg(feature = "std")] mod futures_channel::{mpsc, oneshot} {
    #[does(channel())] fn channel, unbounded();
}
#[cfg(feature = "std")] impl futures_channel::{mpsc::{Sender, UnboundedSender}, oneshot::Sender} {
    #[does(send(self, message); either(ok(()), err(failure())))] fn send, start_send, unbounded_send(&self, message);
    #[does(send(self, message); under(either(ok(()), err(message)), contention(self)))] fn try_send(&mut self, message);
}
#[cfg(feature = "sink")] impl futures_util::SinkExt for futures_channel::mpsc::{Sender, UnboundedSender} {
    #[does(send(self, message); ready(either(ok(()), err(failure()))))] fn send, feed(&mut self, message);
}
#[cfg(feature = "std")] impl core::iter::IntoIterator for futures_channel::mpsc::{Receiver, UnboundedReceiver} {
    #[does(received(self))] fn into_iter(self);
}
#[cfg(feature = "std")] impl futures_channel::{mpsc::{Receiver, UnboundedReceiver}, oneshot::Receiver} {
    #[does(under(hold(received(self)), contention(self)))] fn try_next, try_recv(&mut self);
}
#[cfg(feature = "std")] impl core::future::Future for futures_channel::oneshot::Receiver {
    #[does(variant(0, receive(self)))] fn poll(self, context);
}
