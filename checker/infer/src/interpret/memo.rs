//! Analysing each context once, and iterating over recursive calls until their summaries settle.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use det_check_ir::{FnId, Instance};
use rustc_hash::FxHashMap;

use super::Frame;
use super::abstraction::{Bindings, Coarseness, Context};
use super::summary::Summary;
use crate::domain::{Location, Value, effort};
use crate::engine::Engine;

#[derive(Default)]
pub(crate) struct Memo(RefCell<Table>);

#[derive(Default)]
struct Table {
    index: FxHashMap<Rc<Context>, usize>,
    entries: Vec<Entry>,
    instances: FxHashMap<Instance, InstanceUse>,
    instance_counts: FxHashMap<FnId, u32>,
    /// The entries whose summaries rest on that of a call that is still under way.
    provisional: Vec<usize>,
    depth: usize,
    /// The outermost call under way that the current one has turned out to rest on.
    rests_on: Option<usize>,
    /// A provisional summary has grown since the head of its cycle last started over.
    grew: bool,
}

struct Entry {
    summary: Rc<Summary>,
    state: State,
    rounds: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Stale,
    /// Under way at this depth, or resting on the call that is.
    Open(usize),
    Done,
}

#[derive(Default)]
struct InstanceUse {
    /// Its contexts so far, of which a large one counts as several.
    contexts: u32,
    /// Some context was large, so trying each coarseness in turn would be costly.
    is_heavy: bool,
    /// How many of its calls are under way.
    active: u32,
    globals: BTreeSet<u32>,
}

/// How many contexts a function gets before further ones are made coarser.
const CONTEXTS: [(Coarseness, u32); 4] =
    [(Coarseness::Exact, 24), (Coarseness::ByArgument, 40), (Coarseness::Shallow, 56), (Coarseness::Flat, u32::MAX)];
const MOST_NAMES: usize = 16;
const SIZE_OF_A_CONTEXT: u32 = 16;
const RECURSION_WEIGHT: u32 = 3;
/// Past this, as in polymorphic recursion, a function's type arguments are taken to be unknown.
const MOST_INSTANCES: u32 = 400;
const TOO_COSTLY: &str = "the entry point that leads here is too costly to analyse in full";
const DEEPEST_CALL: usize = 20_000;
const MOST_ROUNDS: u32 = 60;

impl Memo {
    pub(crate) fn was_analysed(&self, function: FnId) -> bool {
        self.0.borrow().instance_counts.contains_key(&function)
    }

    pub(crate) fn clear(&self) {
        self.0.take();
    }
}

impl Frame<'_> {
    pub(super) fn summarize(&mut self, callee: &Instance, args: &[Value]) -> (Rc<Summary>, Rc<Context>, Bindings) {
        let engine = self.engine;
        let callee = engine.admit(callee);
        loop {
            let (globals, contexts, is_heavy): (Vec<_>, _, _) = {
                let usage = &engine.memo.0.borrow().instances[&callee];
                let is_set = |id: &u32| self.store.get(Location::Global(*id)).is_some();
                // Each context of a recursive function is analysed again in every round of its cycle.
                let contexts = if usage.active > 0 { usage.contexts * RECURSION_WEIGHT } else { usage.contexts };
                (usage.globals.iter().copied().filter(is_set).collect(), contexts, usage.is_heavy)
            };
            let (context, bindings) = CONTEXTS
                .iter()
                .filter(|(_, limit)| !is_heavy || contexts < *limit)
                .find_map(|&(coarseness, limit)| {
                    let (context, bindings) = self.abstract_call(&callee, args, &globals, coarseness);
                    // Many distinct origins and symbols make every set of labels in the callee large.
                    let is_small = coarseness == Coarseness::Flat || bindings.names() <= MOST_NAMES;
                    (is_small && contexts < limit || engine.memo.0.borrow().index.contains_key(&context))
                        .then_some((context, bindings))
                })
                .expect("the last coarseness has no limit");
            let context = Rc::new(context);
            let summary = engine.summary(&context);
            // A global that is first seen now was not passed in.
            let missed = |id: &u32| !globals.contains(id) && self.store.get(Location::Global(*id)).is_some();
            if !summary.effects.globals.iter().any(missed) {
                return (summary, context, bindings);
            }
            let mut table = engine.memo.0.borrow_mut();
            table.instances.entry(callee.clone()).or_default().globals.extend(&summary.effects.globals);
        }
    }
}

impl Engine<'_> {
    fn admit(&self, callee: &Instance) -> Instance {
        let mut table = self.memo.0.borrow_mut();
        if table.instances.contains_key(callee) {
            return callee.clone();
        }
        let count = table.instance_counts.entry(callee.function).or_default();
        *count += 1;
        let mut callee = callee.clone();
        if *count > MOST_INSTANCES {
            callee.args = callee.args.iter().map(|_| self.unknown).collect();
        }
        table.instances.entry(callee.clone()).or_default();
        callee
    }

    fn summary(&self, context: &Rc<Context>) -> Rc<Summary> {
        let mut table = self.memo.0.borrow_mut();
        let at = table.entry(context);
        match table.entries[at].state {
            State::Stale => {}
            State::Open(depth) => {
                table.rest_on(Some(depth));
                return table.entries[at].summary.clone();
            }
            State::Done => return table.entries[at].summary.clone(),
        }
        let (depth, first) = (table.depth, table.provisional.len());
        let outer = (table.rests_on.take(), std::mem::take(&mut table.grew));
        table.depth += 1;
        table.instances.entry(context.instance.clone()).or_default().active += 1;
        table.entries[at].state = State::Open(depth);
        loop {
            drop(table);
            let computed = self.compute(context, depth);
            table = self.memo.0.borrow_mut();
            table.instances.entry(context.instance.clone()).or_default().globals.extend(&computed.effects.globals);
            table.update(self, at, computed);
            let is_head = table.rests_on == Some(depth);
            if !(is_head && table.grew) {
                break;
            }
            if table.entries[at].rounds >= MOST_ROUNDS {
                self.give_up(context.instance.function, None, "what this recursion computes does not settle");
                break;
            }
            table.settle(first, State::Stale);
            (table.rests_on, table.grew) = (None, false);
        }
        table.depth -= 1;
        table.instances.entry(context.instance.clone()).or_default().active -= 1;
        table.provisional.push(at);
        table.rests_on.take_if(|head| *head == depth);
        match table.rests_on {
            Some(head) => {
                table.provisional.clone()[first..].iter().for_each(|it| table.entries[*it].state = State::Open(head))
            }
            None => table.settle(first, State::Done),
        }
        table.grew = outer.1 || (table.grew && table.rests_on.is_some());
        table.rest_on(outer.0);
        table.entries[at].summary.clone()
    }

    fn compute(&self, context: &Context, depth: usize) -> Summary {
        let function = context.instance.function;
        let reason = if depth > DEEPEST_CALL {
            "its calls nest too deeply to follow".to_owned()
        } else if effort::is_exhausted() {
            TOO_COSTLY.to_owned()
        } else {
            match catch_unwind(AssertUnwindSafe(|| Summary::of(self, context))) {
                Ok(summary) if !effort::is_exhausted() => return summary,
                Ok(_) => TOO_COSTLY.to_owned(),
                Err(payload) => {
                    let text = payload.downcast_ref::<String>().map(String::as_str);
                    let text = text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
                    format!("the checker failed on it ({text})")
                }
            }
        };
        self.give_up(function, None, &reason);
        Summary::unknown(context)
    }
}

impl Table {
    fn entry(&mut self, context: &Rc<Context>) -> usize {
        *self.index.entry(context.clone()).or_insert_with(|| {
            let weight = context.size() / SIZE_OF_A_CONTEXT;
            let usage = self.instances.entry(context.instance.clone()).or_default();
            usage.contexts += 1 + weight;
            usage.is_heavy |= weight > 1;
            self.entries.push(Entry { summary: Rc::default(), state: State::Stale, rounds: 0 });
            self.entries.len() - 1
        })
    }

    fn update(&mut self, engine: &Engine<'_>, at: usize, computed: Summary) {
        let entry = &mut self.entries[at];
        // A value that keeps growing loses a level of its shape in each further round.
        let depth = 10u32.saturating_sub(entry.rounds * 2).max(u32::from(entry.rounds < 10));
        let summary = if entry.rounds == 0 { computed } else { entry.summary.join(engine, computed, depth) };
        entry.rounds += 1;
        if summary != *entry.summary {
            entry.summary = Rc::new(summary);
            self.grew = true;
        }
    }

    fn rest_on(&mut self, depth: Option<usize>) {
        self.rests_on = self.rests_on.into_iter().chain(depth).min();
    }

    fn settle(&mut self, first: usize, state: State) {
        self.provisional.drain(first..).for_each(|at| self.entries[at].state = state);
    }
}
