//! The summary itself, and what the analysis of a body asks of whoever solves the others.

use std::collections::BTreeSet;
use std::sync::Arc;

use det_check_ir::TraitId;
use serde::{Deserialize, Serialize};

use super::bound::Cuts;
use super::effects::{Channel, Destination, Effects, Output};
use super::evidence::SummaryId;
use super::footprint::{Footprint, FootprintBuilder, Question, Use};
use super::request::{Request, Signature, Subject};
use crate::domain::{Code, Hop, InputPath, Location, Measure, Place, Rewrite, Slot, Store, Taint, Value};
use crate::limits::{
    COSTLY_SUMMARY, LARGEST_FOOTPRINT, LARGEST_FOOTPRINT_IN_A_LARGE_GROUP, LEAST_COST, MOST_QUESTIONS,
};
use crate::program::Ty;

/// The default is that of a function that never returns, which is where a recursion starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) result: Value,
    /// The inputs that it changes, and the new cells that the caller can see afterwards.
    pub(crate) store: Store,
    /// Each channel has one output for all of the body and its callees.
    pub(crate) effects: Effects,
    pub(crate) footprint: Footprint,
    /// It tells no parts of an argument apart, and asks nothing of its callers.
    pub(crate) is_coarse: bool,
    /// The arguments that its key says to be unordered.
    pub(crate) unordered: Vec<InputPath>,
    pub(crate) cost: Cost,
}

/// The steps that a body took, with those of each call's summary. It takes no part in equality.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cost(pub(crate) u64);

impl Cost {
    /// It is rounded, so that a small edit does not change the summaries of all that leads to it.
    pub(crate) fn of(steps: u64) -> Cost {
        let unit = (1 << steps.max(1).ilog2() >> 4).max(LEAST_COST);
        Cost(if steps > COSTLY_SUMMARY { COSTLY_SUMMARY + 1 } else { (steps + unit / 2) / unit * unit })
    }
}

impl PartialEq for Cost {
    fn eq(&self, _: &Cost) -> bool {
        true
    }
}

pub(crate) trait Summaries {
    fn summary(&self, request: &Request) -> (SummaryId, Arc<Summary>);

    /// Whether the subject has summaries for more than the code that it is given.
    fn specialises(&self, subject: &Subject) -> bool;

    /// How many parts of its input a summary of the subject may tell apart.
    fn room(&self, subject: &Subject) -> usize {
        if self.specialises(subject) { LARGEST_FOOTPRINT } else { LARGEST_FOOTPRINT_IN_A_LARGE_GROUP }
    }

    /// Whether this specialised summary may be asked for.
    fn allows(&self, request: &Request) -> bool;

    /// The concrete types that an object of this trait, or of auto traits alone, can have anywhere in the program.
    fn objects(&self, id: Option<TraitId>) -> Arc<[Ty]>;

    /// The code that can stand behind a function pointer or a trait object of this signature.
    fn callables(&self, signature: &Signature) -> Arc<[Code]>;

    /// Hears that a library turns a value into an object of type `erased`.
    fn note_erasure(&self, _concrete: Ty, _erased: Ty) {}
}

impl Summary {
    /// It tells about `room` parts of its input apart.
    pub(crate) fn new(
        result: Value,
        store: Store,
        effects: Effects,
        asked: &BTreeSet<(InputPath, Question)>,
        room: usize,
    ) -> Summary {
        let summary = Summary::of_any_size(result, store, effects, asked);
        let Some(cuts) = Cuts::of(&summary.footprint, room) else { return summary };
        let asked = asked.iter().filter(|(path, _)| cuts.above(path).is_none()).copied().collect();
        let store = cuts.store(&summary.store, &summary.effects);
        Summary::of_any_size(cuts.value(&summary.result), store, cuts.effects(summary.effects), &asked)
    }

    /// Follows the time that it takes to apply.
    pub(crate) fn weight(&self) -> u64 {
        let stored: u64 = self.store.slots().iter().map(|(_, slot)| slot.value.weight()).sum();
        stored + self.result.weight() + (self.footprint.size() + self.effects.outputs.len()) as u64
    }

    /// The summary without shapes. What passes through it takes the `hop`.
    pub(crate) fn shapeless(self, hop: Hop) -> Summary {
        let cuts = Cuts::at_the_roots(&self.footprint);
        let flatten = |value: &Value, depth| Passing(hop).value(&value.cut(depth));
        let mut store = cuts.store(&self.store, &self.effects);
        store.edit_all(|_, slot| slot.value = flatten(&slot.value, 0));
        let mut effects = cuts.effects(self.effects);
        for output in effects.outputs.values_mut() {
            (output.value, output.condition) = (output.value.with_hop(Some(hop)), output.condition.with_hop(Some(hop)));
        }
        let result = flatten(&cuts.value(&self.result), 1);
        Summary { is_coarse: true, ..Summary::of_any_size(result, store, effects, &BTreeSet::new()) }
    }

    fn of_any_size(
        result: Value,
        mut store: Store,
        mut effects: Effects,
        asked: &BTreeSet<(InputPath, Question)>,
    ) -> Summary {
        keep_in_vague_memory(&mut store, &mut effects);
        let mut footprint = FootprintBuilder::default();
        asked.iter().take(MOST_QUESTIONS).for_each(|(path, question)| footprint.ask(*path, *question));
        footprint.add_value(&result);
        for (location, slot) in store.slots() {
            footprint.add_location(*location);
            let written = effects.written.iter().filter(|place| place.location == *location);
            match location.input() {
                // What was not written is not copied back.
                Some(_) => written.for_each(|place| footprint.add_value(&slot.value.project(place.outer_fields()))),
                None => footprint.add_value(&slot.value),
            }
            // What is pushed into an empty buffer can be unique.
            if let Some(path) = location.input().filter(|_| slot.value.order().varies_across_runs()) {
                footprint.ask(path, Question::Empty);
            }
        }
        for (destination, output) in &effects.outputs {
            footprint.add_taint(&output.value);
            footprint.add_taint(&output.condition);
            if let Channel::Caller(path, _) | Channel::Stored(path) = destination.channel {
                footprint.mention(path, Use::empty());
            }
        }
        Summary { result, store, effects, footprint: footprint.finish(), ..Summary::default() }
    }

    /// A summary that allows for both. Values that still grow lose their shape below `depth`.
    pub(crate) fn widen(&self, next: &Summary, depth: u32, room: usize) -> Summary {
        let (mut store, mut effects) = (self.store.clone(), self.effects.clone());
        let result = self.result.join(&next.result);
        let result = if result == self.result {
            result
        } else {
            result.widened(Some(&self.result).filter(|_| depth > 0), depth).lightened(room)
        };
        store.join(&next.store);
        store.edit_all(|location, slot| {
            let before = self.store.get(location).map(|it| &it.value);
            if before != Some(&slot.value) {
                slot.value = slot.value.widened(before.filter(|_| depth > 0), depth).lightened(room);
            }
        });
        effects.absorb(next.effects.clone());
        effects.shorten_writes();
        let questions = [self, next].into_iter().flat_map(|it| it.footprint.questions());
        let asked = questions.filter(|(_, it)| *it != Question::Order).copied().collect();
        Summary {
            is_coarse: next.is_coarse,
            unordered: next.unordered.clone(),
            cost: next.cost,
            ..Summary::new(result, store, effects, &asked, room)
        }
    }
}

/// Vague memory keeps all that was ever written to it, so it needs no output for that.
fn keep_in_vague_memory(store: &mut Store, effects: &mut Effects) {
    if !store.live {
        return;
    }
    let is_vague = |it: &Destination, _: &mut Output| matches!(it.channel, Channel::Stored(path) if path.is_vague());
    for (destination, output) in effects.outputs.extract_if(.., is_vague) {
        let Channel::Stored(path) = destination.channel else { continue };
        let slot = store.slot(Location::Input(path));
        store.set(Location::Input(path), Slot { value: slot.value.under(&output.value), ..slot });
        effects.written.insert(Place::at(Location::Input(path)));
    }
}

struct Passing(Hop);

impl Rewrite for Passing {
    fn affects(&self, measure: Measure) -> bool {
        measure.labels
    }

    fn taint(&self, taint: &Taint) -> Taint {
        taint.with_hop(Some(self.0))
    }
}
