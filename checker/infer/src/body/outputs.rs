//! Sending values to sinks.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::{ApiExit, Entry, Sink};
use rustc_hash::FxHashSet;

use super::frame::Frame;
use crate::domain::{EventId, Keys, Kinds, Referent, TaintBuilder, Value};
use crate::program::hash_of;
use crate::summary::{Channel, Destination, Output, Via};

/// The start-up probe has every sink on. A dependency's panics are as implicit as those of `unwrap`.
pub(crate) fn is_on(frame: &Frame<'_>, sink: Sink) -> bool {
    frame.facts.settings.sinks.contains(&sink) && !(frame.is_foreign && sink == Sink::Panic)
        || frame.function.entry == Some(Entry::Probe) && frame.body.is_some()
}

/// Sends a value to a sink at the current expression.
pub(crate) fn emit(frame: &mut Frame<'_>, sink: Sink, exit: Option<ApiExit>, value: &Value, keys: Keys) {
    if is_on(frame, sink) {
        emit_on(frame, &[Channel::Sink(sink, exit)], value, keys);
    }
}

/// Shows a value to a library's caller, if that is who supplied the writer or the callback.
pub(crate) fn emit_to_caller(frame: &mut Frame<'_>, receiver: &Value, exit: ApiExit, value: &Value) {
    emit_on(frame, &callers_in(frame, receiver, exit), value, Keys::default());
}

fn emit_on(frame: &mut Frame<'_>, channels: &[Channel], value: &Value, keys: Keys) {
    let Some(first) = channels.first().filter(|_| frame.store.live) else { return };
    if keys.symbol_paths().is_empty() {
        let event =
            value.constant().map_or_else(|| frame.event(), |hash| EventId::Constant(hash_of((first.sink(), hash))));
        frame.store.output_so_far = frame.store.output_so_far.then(event);
        frame.effects.any_output = frame.effects.any_output.merge(event);
    }
    let output = Output { value: frame.store.taint_of(value), keys, ..Output::default() };
    for channel in channels {
        deliver(frame, Destination { channel: channel.clone(), via: Via::Expression(frame.span) }, output.clone());
    }
}

/// The ways in which a writer or a callback may be one that a library's caller supplied.
pub(crate) fn callers_in(frame: &Frame<'_>, receiver: &Value, exit: ApiExit) -> Vec<Channel> {
    let (mut paths, mut seen) = (BTreeSet::new(), FxHashSet::default());
    let mut pending: Vec<_> = frame.facts.has_callers().then(|| receiver.clone()).into_iter().collect();
    while let Some(value) = pending.pop() {
        // A writer that may be a buffer has been appended to.
        let unknown =
            value.as_sequence().map_or_else(|| value.unknown_part().unwrap_or_default(), |it| it.element.clone());
        paths.extend(unknown.inputs());
        for referent in unknown.referents() {
            match referent {
                Referent::Caller => return vec![Channel::Sink(Sink::Api, Some(exit))],
                Referent::Inside(..) => paths.extend(referent.holder(Kinds::CALLER)),
                Referent::Pointer(place) if seen.insert(place.clone()) => {
                    pending.push(frame.store.peek(std::slice::from_ref(place)))
                }
                _ => {}
            }
        }
    }
    paths.into_iter().map(|path| Channel::Caller(path, exit)).collect()
}

/// Adds an output to a sink under the conditions in force.
pub(crate) fn deliver(frame: &mut Frame<'_>, destination: Destination, mut output: Output) {
    if let Some((sink, _)) = destination.channel.sink() {
        let mut condition = frame.flow.control.from(0);
        if matches!(sink, Sink::Stdout | Sink::Stderr) {
            frame.store.printing_threads.iter().for_each(|thread| condition.add(&thread.clone().into()));
        }
        output.add_condition(&condition, destination.via);
    }
    frame.effects.add_output(destination, output);
}

/// Moves the outputs to the evidence, and keeps of them what callers still have to know.
pub(crate) fn flush(frame: &mut Frame<'_>) {
    let mut open: BTreeMap<Destination, (TaintBuilder, TaintBuilder, Keys)> = BTreeMap::new();
    for (destination, output) in std::mem::take(&mut frame.effects.outputs) {
        let channel = &destination.channel;
        let [value, condition] =
            [&output.value, &output.condition].map(|it| it.filter(|label| channel.leaves_open(label)));
        if channel.sink().is_some() || !value.is_empty() {
            let merged = Destination { channel: channel.clone(), via: Via::Anywhere { keys: hash_of(&output.keys) } };
            let (values, conditions, _) =
                open.entry(merged).or_insert_with(|| (Default::default(), Default::default(), output.keys.clone()));
            values.add(&value, None);
            conditions.add(&condition, None);
        }
        if channel.sink().is_some()
            || output.value.is_certain() && matches!(channel, Channel::Thread(_) | Channel::Demand(_))
        {
            frame.observations.outputs.push((destination, output));
        }
    }
    for (destination, (value, condition, keys)) in open {
        frame.effects.add_output(
            destination,
            Output { value: value.finish(), condition: condition.finish(), keys, ports: Vec::new() },
        );
    }
}
