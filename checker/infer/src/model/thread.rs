//! Threads and channels, without a race analysis.
//!
//! A thread runs where it is spawned. The cells that it writes count as racing until it is joined,
//! and threads that write the same cell are iterations of one unordered walk. What a thread reads
//! gets a latent origin, which becomes real if something writes that cell while the thread runs.

use std::collections::BTreeSet;

use det_check_ir::{Rule, Sink, Source};

use crate::domain::{Field, Handle, Label, Location, OriginId, Relabel, Rewrite, Sequence, Sharing, Taint, Value};
use crate::interpret::{Effects, Frame, Typed};
use crate::record::{Destination, Standing};

type Body<'r, 'a> = &'r mut dyn FnMut(&mut Frame<'a>) -> Value;

impl<'a> Frame<'a> {
    /// Returns the thread's handle, which is a pair of its result and its identity.
    pub(super) fn spawn(&mut self, name: &str, given: &[Value], body: Body<'_, 'a>) -> Value {
        let source = Source { rule: Rule::Concurrency, order_only: false, name: name.to_owned(), subject: None };
        let thread = self.origin(source.clone(), Standing::Real);
        let mut cells = self.cells_in(given);
        self.open_all(&cells);
        let (before, control) = (self.store.clone(), self.flow.control.clone());
        let (_, trial) = self.observing(|frame| frame.run_thread(body));
        (self.store, self.flow.control) = (before, control);
        let is_shared = |id: &&u32| !self.engine.globals.borrow().all[**id as usize].thread_local;
        let globals: Vec<_> = trial
            .globals
            .iter()
            .filter(is_shared)
            .map(|id| Location::Global(*id))
            .filter(|it| !cells.contains(it))
            .collect();
        self.open_all(&globals);
        cells.extend(globals);

        let is_written = |cell: &Location| trial.written.iter().any(|place| place.location == *cell);
        let (mut contended, mut rival) = (Vec::new(), None);
        let shared: Vec<_> = (0..)
            .zip(&cells)
            .map(|(number, cell)| {
                let latent = self.origin(source.clone(), Standing::Latent(number));
                let mut slot = self.slot(*cell);
                let mut rivals = Vec::new();
                slot.share(|sharing| {
                    sharing.watched.push(latent);
                    if is_written(cell) {
                        rivals = std::mem::take(&mut sharing.writers);
                    }
                });
                self.store.set(*cell, slot);
                contended.extend(rivals.first().map(|_| *cell));
                rival = rival.or(rivals.first().copied());
                (*cell, latent, rivals)
            })
            .collect();
        let result = match rival {
            None => self.run_thread(body),
            Some(rival) => {
                let turns =
                    Sequence { element: Value::Det, order: Taint::of(Label::Origin(rival)), ..Sequence::default() };
                self.unordered(&turns, Some(&contended), &mut |frame, _| frame.run_thread(body)).results
            }
        };
        for (cell, latent, rivals) in shared {
            let mut slot = self.slot(cell);
            if is_written(&cell) {
                slot.value = Relabel(|label: &Label| (*label == Label::Origin(latent)).then_some(Taint::NONE))
                    .value(&slot.value);
                self.publish(&slot);
            }
            slot.share(|sharing| {
                sharing.watched.retain(|other| *other != latent);
                sharing.readers.push((thread, latent));
                sharing.writers.extend(rivals.into_iter().chain(is_written(&cell).then_some(thread)));
            });
            self.store.set(cell, slot);
        }
        self.store.speakers.extend(speaks(&trial).then_some(thread));
        self.effects.spawned.insert(thread);
        Value::tuple(vec![result.or_det(), Handle::Thread(thread).into()])
    }

    /// A thread that does not return leaves its spawner running.
    fn run_thread(&mut self, body: Body<'_, 'a>) -> Value {
        let before = self.store.clone();
        let result = self.scoped(None, |frame| body(frame));
        if !self.store.live {
            self.store = before;
        }
        result
    }

    fn cells_in(&self, values: &[Value]) -> Vec<Location> {
        fn collect(value: &Value, cells: &mut Vec<Location>) {
            for handle in value.all_handles() {
                match handle {
                    Handle::Cell(cell) if !cells.contains(&cell) => cells.push(cell),
                    Handle::Code(_, captures) => collect(&captures, cells),
                    _ => {}
                }
            }
        }
        let held =
            self.store.reachable(values).into_iter().filter_map(|location| Some(&self.store.get(location)?.value));
        let mut cells = Vec::new();
        values.iter().chain(held).for_each(|value| collect(value, &mut cells));
        cells
    }

    /// By the time a thread looks at these cells, anything may have been put there.
    fn open_all(&mut self, cells: &[Location]) {
        for cell in cells {
            let mut slot = self.slot(*cell);
            slot.value = slot.value.opened(true);
            self.store.set(*cell, slot);
        }
    }

    pub(super) fn join_thread(&mut self, handle: &Value) -> Value {
        let handle = self.dereference(handle);
        let threads =
            handle.all_handles().into_iter().filter_map(|it| if let Handle::Thread(id) = it { Some(id) } else { None });
        self.finish_threads(&threads.collect());
        handle.field(Field::KEY)
    }

    pub(super) fn thread_scope(&mut self, body: impl FnOnce(&mut Self) -> Value) -> Value {
        let (result, effects) = self.observing(body);
        let spawned = effects.spawned.clone();
        self.effects.absorb(effects);
        self.finish_threads(&spawned);
        result
    }

    pub(crate) fn finish_threads(&mut self, threads: &BTreeSet<OriginId>) {
        if threads.is_empty() {
            return;
        }
        self.effects.joined.extend(threads);
        self.store.speakers.retain(|thread| !threads.contains(thread));
        self.store.edit_all(|_, slot| {
            slot.share(|sharing| {
                sharing.writers.retain(|thread| !threads.contains(thread));
                sharing.readers.retain(|(thread, _)| !threads.contains(thread));
            });
        });
    }

    /// Whether a thread that may be running uses the cell.
    pub(super) fn is_shared(&mut self, cell: &Typed) -> bool {
        self.cells(&cell.value, cell.ty).places.iter().any(|place| self.slot(place.location).sharing.is_some())
    }

    pub(super) fn send(&mut self, channel: &Typed, message: &Value) {
        let queue = self.cells(&channel.value, channel.ty);
        let (mut rivals, mut has_receivers) = (Taint::NONE, false);
        for sharing in queue.places.iter().filter_map(|place| self.slot(place.location).sharing).collect::<Vec<_>>() {
            sharing.writers.iter().for_each(|thread| rivals.add(&Taint::of(Label::Origin(*thread))));
            has_receivers |= sharing.readers.iter().any(|(thread, _)| !sharing.writers.contains(thread));
        }
        self.append(&queue, message);
        if !rivals.is_empty() {
            self.modify(&queue, &mut |old| old.with_sequence(|_, sequence| sequence.order.add(&rivals)));
        }
        // The receiving thread has been analysed already, so the jobs that it is sent run here.
        for job in message.all_handles().into_iter().filter(|it| has_receivers && matches!(it, Handle::Code(..))) {
            let job = Value::from(job);
            self.spawn("send", std::slice::from_ref(&job), &mut |frame| frame.call_with_anything(&job, &Value::Det));
        }
    }

    /// All that is sent on a channel, in the order of its arrival.
    pub(super) fn received(&mut self, channel: &Typed) -> Value {
        let queue = self.cells(&channel.value, channel.ty);
        let mut later = Taint::NONE;
        for place in &queue.places {
            for latent in self.slot(place.location).sharing.iter().flat_map(|sharing| sharing.watched.clone()) {
                let origin = self.engine.record.borrow().origin(latent).clone();
                let relayed = crate::record::Origin { standing: Standing::Relayed(latent), ..origin };
                later.add(&Taint::of(Label::Origin(self.engine.record.borrow_mut().intern(relayed))));
            }
        }
        let mut sequence = self.load(&queue).to_sequence();
        // The place to restore an order is where the messages are received.
        let is_thread = |id: &OriginId| self.engine.record.borrow().origin(*id).source.rule == Rule::Concurrency;
        let others = sequence.order.filter(|label| !matches!(label, Label::Origin(id) if is_thread(id)));
        if others != sequence.order {
            sequence.order = others.union(&self.originate(
                Rule::Concurrency,
                &self.engine.type_name(self.engine.referent(channel.ty)),
                true,
                channel.span,
            ));
        }
        // Threads that receive from one channel race for each message.
        let is_rival = |it: &Sharing| it.readers.iter().any(|(thread, _)| !it.writers.contains(thread));
        if queue.places.iter().any(|place| self.slot(place.location).sharing.is_some_and(|it| is_rival(&it))) {
            later.add(&self.originate(
                Rule::Concurrency,
                &self.engine.type_name(self.engine.referent(channel.ty)),
                false,
                channel.span,
            ));
        }
        // A sender that runs later in the program's text may still be in time.
        sequence.element = sequence.element.or_det().opened(false).under(&later);
        sequence.len.add(&later);
        sequence.into()
    }
}

fn speaks(effects: &Effects) -> bool {
    effects.outputs.keys().any(|it| matches!(it, Destination::Sink(Sink::Stdout | Sink::Stderr, ..)))
}
