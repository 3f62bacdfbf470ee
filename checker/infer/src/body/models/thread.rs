//! Threads and channels, without a race analysis.
//!
//! A thread runs where it is spawned. The cells that it writes count as racing until it is joined,
//! and threads that write the same cell are iterations of one unordered walk. What a thread reads
//! gets a latent origin, which becomes real if something writes that cell while the thread runs.

use std::collections::BTreeSet;

use det_check_ir::{Rule, Sink, Source};

use super::{collection, destructor};
use crate::body::frame::{Frame, Typed};
use crate::body::order::walk;
use crate::body::{control, memory};
use crate::domain::{
    FieldIndex, InputPath, Label, Location, Origin, OriginDescription, OriginKind, Referent, Relabel, Rewrite, Root,
    Sequence, Sharing, Taint, Value,
};
use crate::limits::MOST_WATCHED_CELLS;
use crate::program::hash_of;
use crate::summary::{Channel, Effects, Question};

type ThreadBody<'r, 'a> = &'r mut dyn FnMut(&mut Frame<'a>) -> Value;

/// Returns the thread's handle, which is a pair of its result and its identity.
pub(crate) fn spawn<'a>(frame: &mut Frame<'a>, name: &str, given: &[Value], body: ThreadBody<'_, 'a>) -> Value {
    let source = Source { rule: Rule::Concurrency, order_only: false, name: name.to_owned(), subject: None };
    let thread = frame.origin(source.clone(), OriginKind::Real);
    let (mut cells, trial) = shared_cells(frame, given, body);
    let is_thread_local =
        |it: InputPath| matches!(it.root(), Root::Static(id) if frame.facts.program.static_(id).thread_local);
    cells.retain(|cell| !cell.input().is_some_and(is_thread_local));
    let is_written = |cell: &Location| trial.written.iter().any(|place| place.location == *cell);
    let (mut contended, mut rival) = (Vec::new(), None);
    let shared: Vec<_> = cells
        .iter()
        .map(|cell| {
            let latent = frame.origin(
                source.clone(),
                OriginKind::Latent(if cells.len() > MOST_WATCHED_CELLS {
                    is_written(cell).into()
                } else {
                    hash_of(cell)
                }),
            );
            let mut slot = frame.store.slot(*cell);
            let mut rivals = Vec::new();
            slot.share(|sharing| {
                sharing.watched.push(latent.clone());
                if is_written(cell) {
                    rivals = std::mem::take(&mut sharing.writers);
                }
            });
            frame.store.set(*cell, slot);
            contended.extend(rivals.first().map(|_| *cell));
            rival = rival.take().or(rivals.first().cloned());
            (*cell, latent, rivals)
        })
        .collect();
    let result = match rival {
        None => run_thread(frame, body),
        Some(rival) => {
            let turns = Sequence { element: Value::Det, order: rival.into(), ..Sequence::default() };
            walk::unordered(frame, &turns, Some(&contended), &mut |frame, _| run_thread(frame, body)).results
        }
    };
    for (cell, latent, rivals) in shared {
        let mut slot = frame.store.slot(cell);
        if is_written(&cell) {
            slot.value =
                Relabel(|label: &Label| (label.origin() == Some(&latent)).then_some(Taint::NONE)).value(&slot.value);
            memory::publish(frame, &slot);
        }
        slot.share(|sharing| {
            sharing.watched.retain(|other| *other != latent);
            sharing.readers.push((thread.clone(), latent));
            sharing.writers.extend(rivals.into_iter().chain(is_written(&cell).then(|| thread.clone())));
        });
        frame.store.set(cell, slot);
    }
    frame.store.printing_threads.extend(prints(&trial).then(|| thread.clone()));
    frame.effects.spawned.insert(thread.clone());
    Value::tuple(vec![result.or_det(), Referent::Thread(thread).into()])
}

/// Runs code that may also run at any later time, as a hook does. What is written to the cells that it
/// reads is relayed to it as to a thread, but that is no race.
pub(crate) fn run_later<'a>(frame: &mut Frame<'a>, name: &str, given: &[Value], body: ThreadBody<'_, 'a>) {
    let source = Source { rule: Rule::Concurrency, order_only: false, name: name.to_owned(), subject: None };
    let (cells, _) = shared_cells(frame, given, body);
    let hook = frame.origin(source.clone(), OriginKind::Supposed);
    let latent = |cell: &Location| (*cell, frame.origin(source.clone(), OriginKind::Latent(hash_of(cell))));
    let latents: Vec<_> = cells.iter().map(latent).collect();
    let share = |frame: &mut Frame<'a>, edit: &dyn Fn(&mut Sharing, &Origin)| {
        for (cell, latent) in &latents {
            let mut slot = frame.store.slot(*cell);
            slot.share(|sharing| edit(sharing, latent));
            frame.store.set(*cell, slot);
        }
    };
    share(frame, &|sharing, latent| sharing.watched.push(latent.clone()));
    control::perhaps(frame, &Taint::NONE, |frame| body(frame));
    share(frame, &|sharing, latent| {
        sharing.watched.retain(|other| other != latent);
        sharing.readers.push((hook.clone(), latent.clone()));
    });
}

/// The cells that code shares with its spawner, and the effects of a trial run.
fn shared_cells<'a>(frame: &mut Frame<'a>, given: &[Value], body: ThreadBody<'_, 'a>) -> (Vec<Location>, Effects) {
    let mut cells = cells_in(frame, given);
    open_all(frame, &cells);
    let (before, control) = (frame.store.clone(), frame.flow.control.clone());
    let outer = frame.touched.replace(BTreeSet::new());
    let (_, trial) = frame.observing(|frame| run_thread(frame, body));
    let touched = std::mem::replace(&mut frame.touched, outer).unwrap_or_default();
    (frame.store, frame.flow.control) = (before, control);
    let inputs: Vec<_> = touched.into_iter().filter(|it| !cells.contains(it)).collect();
    open_all(frame, &inputs);
    cells.extend(inputs);

    (cells, trial)
}

/// A thread that does not return leaves its spawner running.
fn run_thread<'a>(frame: &mut Frame<'a>, body: ThreadBody<'_, 'a>) -> Value {
    let before = frame.store.clone();
    let result = control::scoped(frame, None, |frame| body(frame));
    destructor::drop_thread_locals(frame);
    if !frame.store.live {
        frame.store = before;
    }
    result
}

pub(crate) fn cells_in(frame: &Frame<'_>, values: &[Value]) -> Vec<Location> {
    let mut cells = Vec::new();
    for_each_referent(frame, values, &mut |referent| match referent {
        Referent::Cell(cell) if !cells.contains(cell) => cells.push(*cell),
        _ => {}
    });
    cells
}

/// Also those behind pointers and among captures.
pub(super) fn for_each_referent(frame: &Frame<'_>, values: &[Value], visit: &mut dyn FnMut(&Referent)) {
    fn inside(value: &Value, visit: &mut dyn FnMut(&Referent)) {
        for referent in value.all_referents() {
            visit(&referent);
            if let Referent::Code(_, captures) = referent {
                inside(&captures, visit);
            }
        }
    }
    let held = frame.store.reachable(values).into_iter().filter_map(|location| Some(&frame.store.get(location)?.value));
    values.iter().chain(held).for_each(|value| inside(value, visit));
}

/// By the time a thread looks at these cells, anything may have been put there.
fn open_all(frame: &mut Frame<'_>, cells: &[Location]) {
    for cell in cells {
        let mut slot = frame.store.slot(*cell);
        slot.value = slot.value.opened(true);
        frame.store.set(*cell, slot);
    }
}

pub(crate) fn join_thread(frame: &mut Frame<'_>, thread: &Typed) -> Value {
    let thread = memory::pointed_at(frame, thread);
    frame.ask(&thread, Question::Thread);
    let threads =
        thread.all_referents().into_iter().filter_map(|it| if let Referent::Thread(id) = it { Some(id) } else { None });
    memory::finish_threads(frame, &threads.collect());
    thread.field(FieldIndex::KEY)
}

pub(crate) fn thread_scope<'a>(frame: &mut Frame<'a>, body: impl FnOnce(&mut Frame<'a>) -> Value) -> Value {
    let (result, effects) = frame.observing(body);
    let spawned = effects.spawned.clone();
    frame.effects.absorb(effects);
    memory::finish_threads(frame, &spawned);
    result
}

/// Whether a thread that may be running uses the cell.
pub(crate) fn is_shared(frame: &mut Frame<'_>, cell: &Typed) -> bool {
    memory::cells_of(frame, &cell.value, cell.ty)
        .places
        .iter()
        .any(|place| frame.store.slot(place.location).sharing.is_some())
}

pub(crate) fn send(frame: &mut Frame<'_>, channel: &Typed, message: &Value) {
    let queue = memory::cells_of(frame, &channel.value, channel.ty);
    let (mut rivals, mut has_receivers) = (Taint::NONE, false);
    for sharing in queue.places.iter().filter_map(|place| frame.store.slot(place.location).sharing).collect::<Vec<_>>()
    {
        sharing.writers.iter().for_each(|thread| rivals.add(&thread.clone().into()));
        has_receivers |= sharing.readers.iter().any(|(thread, _)| !sharing.writers.contains(thread));
    }
    // A caller that knows of other senders gets a summary that does too.
    queue.places.iter().for_each(|place| rivals.add(&frame.store.interference(place.location).only_inputs()));
    collection::append(frame, &queue, message);
    if !rivals.is_empty() {
        memory::modify(frame, &queue, &mut |old| old.with_sequence(|_, sequence| sequence.order.add(&rivals)));
    }
    if has_receivers || !rivals.inputs().is_empty() {
        message.for_each_input(&mut |path| _ = frame.asked.insert((path, Question::Type)));
    }
    // The receiving thread has been analysed already, so the jobs that it is sent run here.
    for job in message.all_referents().into_iter().filter(|it| has_receivers && matches!(it, Referent::Code(..))) {
        let job = frame.untyped(job.into());
        spawn(frame, "send", std::slice::from_ref(&job.value), &mut |frame| {
            frame.call_with_anything(&job, &Value::Det)
        });
    }
}

/// All that is sent on a channel, in the order of its arrival.
pub(crate) fn received(frame: &mut Frame<'_>, channel: &Typed) -> Value {
    let queue = memory::cells_of(frame, &channel.value, channel.ty);
    let mut later = Taint::NONE;
    for place in &queue.places {
        for latent in frame.store.slot(place.location).sharing.iter().flat_map(|sharing| sharing.watched.clone()) {
            later.add(
                &Origin::from(OriginDescription { kind: OriginKind::Relayed(latent.clone()), ..(*latent).clone() })
                    .into(),
            );
        }
        later.add(&frame.store.interference(place.location).only_inputs());
    }
    let mut sequence = frame.store.load(&queue).to_sequence();
    // The place to restore an order is where the messages are received.
    let others = sequence.order.filter(|label| label.origin().is_none_or(|it| it.source.rule != Rule::Concurrency));
    if others != sequence.order {
        sequence.order = others.union(&frame.originate(
            Rule::Concurrency,
            &frame.types.type_name(frame.types.referent(channel.ty)),
            true,
            channel.span,
        ));
    }
    // Threads that receive from one channel race for each message.
    let is_rival = |it: &Sharing| it.readers.iter().any(|(thread, _)| !it.writers.contains(thread));
    if queue.places.iter().any(|place| frame.store.slot(place.location).sharing.is_some_and(|it| is_rival(&it))) {
        later.add(&frame.originate(
            Rule::Concurrency,
            &frame.types.type_name(frame.types.referent(channel.ty)),
            false,
            channel.span,
        ));
    }
    // A sender that runs later in the program's text may still be in time.
    sequence.element = sequence.element.or_det().opened(false).under(&later);
    sequence.len.add(&later);
    sequence.into()
}

fn prints(effects: &Effects) -> bool {
    effects.outputs.keys().any(|it| matches!(it.channel, Channel::Sink(Sink::Stdout | Sink::Stderr, _)))
}
