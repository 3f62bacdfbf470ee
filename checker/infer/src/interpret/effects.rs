//! What a stretch of code does besides computing a value.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::{ApiExit, Sink};

use super::Frame;
use crate::domain::{Keys, Label, OriginId, Place, Projection, Rewrite, Taint, Token, Value, hash_of};
use crate::record::Destination;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Effects {
    pub(crate) written: BTreeSet<Place>,
    pub(crate) outputs: BTreeMap<Destination, Output>,
    /// Merges the tokens of all the outputs.
    pub(crate) spoken: Token,
    /// What was output on the paths that end the program, if there are any.
    pub(crate) last_words: Option<Token>,
    pub(crate) globals: BTreeSet<u32>,
    pub(crate) spawned: BTreeSet<OriginId>,
    pub(crate) joined: BTreeSet<OriginId>,
}

/// What arrives at one destination.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Output {
    pub(crate) value: Taint,
    /// What decides whether it arrives.
    pub(crate) condition: Taint,
    /// Outputs under different keys, such as the paths of files, do not interleave.
    pub(crate) keys: Keys,
}

impl Effects {
    pub(crate) fn add_output(&mut self, destination: Destination, output: Output) {
        let Some(known) = self.outputs.get_mut(&destination) else {
            self.outputs.insert(destination, output);
            return;
        };
        known.value.add(&output.value);
        known.condition.add(&output.condition);
        known.keys = known.keys.common(&output.keys);
    }

    /// Nothing happens but writes to memory.
    pub(crate) fn is_silent(&self) -> bool {
        self.outputs.is_empty() && self.last_words.is_none() && self.spawned.is_empty() && self.joined.is_empty()
    }

    pub(crate) fn note_death(&mut self, said: Token) {
        self.last_words = Some(self.last_words.map_or(said, |known| known.either(said)));
    }

    /// Names fewer and larger places if there are many.
    pub(crate) fn shorten_writes(&mut self) {
        const MOST_PLACES: usize = 32;
        for length in (1..=4).rev() {
            let mut shorter: Vec<Place> = Vec::new();
            for mut place in std::mem::take(&mut self.written) {
                // Below the second enum, a path is most likely going round a recursive type.
                let is_variant = |it: &&Projection| matches!(it, Projection::Field(field) if !field.only);
                let second = place.path.iter().enumerate().filter(|(_, it)| is_variant(it)).nth(1);
                place.path.truncate(second.map_or(length, |(at, _)| at.min(length)));
                shorter.push(place);
            }
            self.written.extend(shorter);
            if self.written.len() <= MOST_PLACES {
                break;
            }
        }
    }

    pub(crate) fn absorb(&mut self, other: Effects) {
        self.written.extend(other.written);
        other.outputs.into_iter().for_each(|(destination, output)| self.add_output(destination, output));
        self.spoken = self.spoken.merge(other.spoken);
        other.last_words.into_iter().for_each(|said| self.note_death(said));
        self.globals.extend(other.globals);
        self.spawned.extend(other.spawned);
        self.joined.extend(other.joined);
    }
}

impl Output {
    pub(crate) fn rewritten(&self, rewrite: &impl Rewrite) -> Output {
        let keys = rewrite.keys(&self.keys);
        Output { value: rewrite.taint(&self.value), condition: rewrite.taint(&self.condition), keys }
    }
}

impl Frame<'_> {
    /// Runs code and returns its effects, which the frame does not have yet.
    pub(crate) fn observing<R>(&mut self, run: impl FnOnce(&mut Self) -> R) -> (R, Effects) {
        let outer = std::mem::take(&mut self.effects);
        let result = run(self);
        let effects = std::mem::replace(&mut self.effects, outer);
        self.effects.globals.extend(&effects.globals);
        (result, effects)
    }

    /// Sends a value to a sink at the current expression.
    pub(crate) fn emit(&mut self, sink: Sink, exit: Option<ApiExit>, value: &Value, keys: Keys) {
        if !self.store.live || !(self.engine.settings.sinks.contains(&sink) || self.engine.probing.get()) {
            return;
        }
        if keys.idents().is_empty() {
            let token = value.constant().map_or_else(|| self.token(), |hash| Token::Constant(hash_of((sink, hash))));
            self.store.said = self.store.said.then(token);
            self.effects.spoken = self.effects.spoken.merge(token);
        }
        let output = Output { value: self.taint_of(value), condition: Taint::NONE, keys };
        self.deliver(Destination::Sink(sink, exit, self.span), output);
    }

    /// Adds an output under the conditions in force.
    pub(crate) fn deliver(&mut self, destination: Destination, mut output: Output) {
        if let Destination::Sink(sink, ..) = destination {
            output.condition.add(&self.flow.control.from(0));
            if matches!(sink, Sink::Stdout | Sink::Stderr) {
                self.store.speakers.iter().for_each(|thread| output.condition.add(&Taint::of(Label::Origin(*thread))));
            }
        }
        self.effects.add_output(destination, output);
    }

    /// Records the origins that arrived, and keeps of the outputs what callers still have to know.
    pub(crate) fn flush(&mut self) {
        /// A caller's condition needs a few sinks of each kind to be shown at.
        const EXAMPLES: usize = 4;
        /// The others are merged, and shown at the function, where no suppression at a sink covers them.
        const MOST_OUTPUTS: usize = 8;
        let mut record = self.engine.record.borrow_mut();
        let mut counts = BTreeMap::new();
        for (mut destination, output) in std::mem::take(&mut self.effects.outputs) {
            let value = record.arrive(destination, &output.value);
            let condition = record.arrive(destination, &output.condition);
            let is_open = !(value.is_empty() && condition.is_empty());
            let keep = match destination {
                Destination::Sink(sink, exit, _) => {
                    let count: &mut usize = counts.entry((sink, exit, is_open)).or_default();
                    *count += 1;
                    if is_open && *count > MOST_OUTPUTS {
                        destination = Destination::Sink(sink, exit, self.function.span.unwrap_or(self.span));
                    }
                    is_open || *count <= EXAMPLES
                }
                _ => is_open,
            };
            if keep {
                self.effects.add_output(destination, Output { value, condition, keys: output.keys });
            }
        }
    }
}
