//! Analysing each context once, and iterating over recursive calls until their summaries settle.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use det_check_ir::{FnId, Instance};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Frame;
use super::abstraction::{Bindings, Coarseness, Context};
use super::summary::Summary;
use crate::domain::{Code, Handle, Location, Value, effort};
use crate::engine::Engine;

#[derive(Default)]
pub(crate) struct Memo(RefCell<Table>);

#[derive(Default)]
struct Table {
    index: FxHashMap<Rc<Context>, usize>,
    entries: Vec<Entry>,
    variants: FxHashMap<Variant, VariantUse>,
    variant_counts: FxHashMap<FnId, u32>,
    /// The entries whose summaries rest on that of a call that is still under way.
    provisional: Vec<usize>,
    depth: usize,
    /// The outermost call under way that the current one has turned out to rest on.
    rests_on: Option<usize>,
    /// A provisional summary has grown since the head of its cycle last started over.
    grew: bool,
    /// The provisional summaries that the call under way has used so far.
    used: Vec<Use>,
    /// The effort that the call under way has spent in other calls.
    delegated: u64,
}

/// The calls that share one allowance of contexts. Were calls with different closures merged, each
/// caller of a helper would seem to call the closures of all the others.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub(crate) instance: Instance,
    /// The closures and functions that are passed as arguments.
    callbacks: Vec<Code>,
}

/// An entry, and its version at the time.
type Use = (usize, u32);

struct Entry {
    context: Rc<Context>,
    /// Goes up when the summary changes.
    version: u32,
    /// The provisional summaries that it was last computed from.
    used: Vec<Use>,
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
struct VariantUse {
    /// Its contexts so far, of which a large or costly one counts as several.
    contexts: u32,
    /// Some context was large, so trying each coarseness in turn would be costly.
    is_heavy: bool,
    /// How many of its calls are under way.
    active: u32,
    globals: BTreeSet<u32>,
    /// The contexts that stand for all further calls, one for each way of checking a contract.
    joined: Vec<Context>,
}

/// How many contexts a function gets before further ones are made coarser.
const CONTEXTS: [(Coarseness, u32); 4] =
    [(Coarseness::Exact, 24), (Coarseness::ByArgument, 40), (Coarseness::Shallow, 56), (Coarseness::Flat, 72)];
const MOST_NAMES: usize = 16;
const SIZE_OF_A_CONTEXT: u32 = 16;
const EFFORT_OF_A_CONTEXT: u64 = 400;
const RECURSION_WEIGHT: u32 = 3;
/// Past this, as in polymorphic recursion, a function's type arguments and callbacks are not told apart.
const MOST_VARIANTS: u32 = 400;
const TOO_COSTLY: &str = "the entry point that leads here is too costly to analyse in full";
const DEEPEST_CALL: usize = 20_000;
const MOST_ROUNDS: u32 = 60;

impl Memo {
    pub(crate) fn was_analysed(&self, function: FnId) -> bool {
        self.0.borrow().variant_counts.contains_key(&function)
    }

    pub(crate) fn clear(&self) {
        self.0.take();
    }
}

impl Frame<'_> {
    pub(super) fn summarize(&mut self, callee: &Instance, args: &[Value]) -> (Rc<Summary>, Rc<Context>, Bindings) {
        let engine = self.engine;
        let body = engine.body(callee.function).expect("only functions with a body are called");
        let params = &body.locals[..body.params as usize];
        // A struct that has lost its shape lists the closures in its fields, which is no call with a callback.
        let is_struct = |ty| engine.is_local_adt(engine.referent(engine.substitute(ty, &callee.args)));
        let passed = args.iter().zip(params).filter(|(arg, param)| !arg.handles().is_empty() && !is_struct(param.ty));
        let callbacks = self.callbacks(passed.map(|(arg, _)| arg));
        let callee = engine.admit(Variant { instance: callee.clone(), callbacks });
        let types = params.iter().map(|it| engine.substitute(it.ty, &callee.instance.args));
        let args = args.iter().cloned().chain(std::iter::repeat(Value::Det));
        let args = &args.zip(types).collect::<Vec<_>>();
        loop {
            let (globals, contexts, is_heavy): (Vec<_>, _, _) = {
                let usage = &engine.memo.0.borrow().variants[&callee];
                let is_set = |id: &u32| self.store.get(Location::Global(*id)).is_some();
                // Each context of a recursive function is analysed again in every round of its cycle.
                let contexts = if usage.active > 0 { usage.contexts * RECURSION_WEIGHT } else { usage.contexts };
                (usage.globals.iter().copied().filter(is_set).collect(), contexts, usage.is_heavy)
            };
            let contexts = contexts.saturating_mul(effort::pressure());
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
                .unwrap_or_else(|| {
                    let (context, bindings) = self.abstract_call(&callee, args, &globals, Coarseness::Joined);
                    (engine.widest(context), bindings)
                });
            let context = Rc::new(context);
            let summary = engine.summary(&context);
            // A global that is first seen now was not passed in.
            let missed = |id: &u32| !globals.contains(id) && self.store.get(Location::Global(*id)).is_some();
            if !summary.effects.globals.iter().any(missed) {
                return (summary, context, bindings);
            }
            let mut table = engine.memo.0.borrow_mut();
            table.usage(&callee).globals.extend(&summary.effects.globals);
        }
    }

    fn callbacks<'v>(&self, args: impl Iterator<Item = &'v Value>) -> Vec<Code> {
        let handles = args.flat_map(Value::handles).flat_map(|handle| match handle {
            Handle::Pointer(place) if place.path.is_empty() => {
                self.store.get(place.location).map_or(&[][..], |slot| slot.value.handles())
            }
            _ => std::slice::from_ref(handle),
        });
        handles.filter_map(|it| if let Handle::Code(code, _) = it { Some(code.clone()) } else { None }).collect()
    }
}

impl Engine<'_> {
    fn admit(&self, mut callee: Variant) -> Variant {
        let mut table = self.memo.0.borrow_mut();
        if table.variants.contains_key(&callee) {
            return callee;
        }
        let count = table.variant_counts.entry(callee.instance.function).or_default();
        *count += 1;
        if *count > MOST_VARIANTS {
            callee.instance.args = callee.instance.args.iter().map(|_| self.unknown).collect();
            callee.callbacks.clear();
        }
        table.variants.entry(callee.clone()).or_default();
        callee
    }

    /// Joins a context into the one that stands for all the calls past a function's last cap.
    fn widest(&self, context: Context) -> Context {
        let mut table = self.memo.0.borrow_mut();
        let joined = &mut table.usage(&context.callee).joined;
        let is_alike = |it: &Context| (it.checking, it.sorts_maps) == (context.checking, context.sorts_maps);
        let known = joined.iter().position(is_alike).map(|at| joined.swap_remove(at));
        let context = known.map_or_else(|| context.clone(), |known| known.join(&context, self));
        joined.push(context.clone());
        context
    }

    fn summary(&self, context: &Rc<Context>) -> Rc<Summary> {
        let at = self.memo.0.borrow_mut().entry(context);
        self.bring_up_to_date(at);
        let mut table = self.memo.0.borrow_mut();
        let Entry { summary, version, state, .. } = &table.entries[at];
        let (summary, used) = (summary.clone(), (*state != State::Done).then_some((at, *version)));
        table.used.extend(used);
        summary
    }

    fn bring_up_to_date(&self, at: usize) {
        let mut table = self.memo.0.borrow_mut();
        let context = &table.entries[at].context.clone();
        match table.entries[at].state {
            State::Stale => {}
            State::Open(depth) => return table.rest_on(Some(depth)),
            State::Done => return,
        }
        let (depth, first) = (table.depth, table.provisional.len());
        let outer = (table.rests_on.take(), std::mem::take(&mut table.grew));
        table.depth += 1;
        table.usage(&context.callee).active += 1;
        table.entries[at].state = State::Open(depth);
        for round in 1.. {
            drop(table);
            if !self.is_still_valid(at) {
                self.recompute(at, depth);
            }
            table = self.memo.0.borrow_mut();
            let is_head = table.rests_on == Some(depth);
            if !(is_head && table.grew) {
                break;
            }
            if round == MOST_ROUNDS {
                self.give_up(context.callee.instance.function, None, "what this recursion computes does not settle");
                break;
            }
            table.settle(first, State::Stale);
            (table.rests_on, table.grew) = (None, false);
        }
        table.depth -= 1;
        table.usage(&context.callee).active -= 1;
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
    }

    /// In a further round of a cycle, whether all that an entry was computed from is as it was.
    fn is_still_valid(&self, at: usize) -> bool {
        let table = || self.memo.0.borrow();
        let used = table().entries[at].used.clone();
        let is_unchanged = |&(other, version): &Use| {
            self.bring_up_to_date(other);
            table().entries[other].version == version
        };
        let was_computed = table().entries[at].rounds > 0;
        was_computed && used.iter().all(is_unchanged)
    }

    fn recompute(&self, at: usize, depth: usize) {
        let mut table = self.memo.0.borrow_mut();
        let context = table.entries[at].context.clone();
        let outer = (std::mem::take(&mut table.used), std::mem::take(&mut table.delegated));
        drop(table);
        let before = effort::spent();
        let computed = self.compute(&context, depth);
        let spent = effort::spent() - before;
        let mut table = self.memo.0.borrow_mut();
        let own = spent - std::mem::replace(&mut table.delegated, outer.1 + spent);
        let mut used = std::mem::replace(&mut table.used, outer.0);
        let mut seen = FxHashSet::default();
        used.retain(|it| seen.insert(*it));
        table.entries[at].used = used;
        let usage = table.usage(&context.callee);
        usage.globals.extend(&computed.effects.globals);
        usage.contexts += (own / EFFORT_OF_A_CONTEXT) as u32;
        table.update(self, at, computed);
    }

    fn compute(&self, context: &Context, depth: usize) -> Summary {
        let function = context.callee.instance.function;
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
    fn usage(&mut self, callee: &Variant) -> &mut VariantUse {
        self.variants.get_mut(callee).expect("each callee is admitted first")
    }

    fn entry(&mut self, context: &Rc<Context>) -> usize {
        *self.index.entry(context.clone()).or_insert_with(|| {
            let weight = context.size() / SIZE_OF_A_CONTEXT;
            let usage = self.variants.entry(context.callee.clone()).or_default();
            usage.contexts += 1 + weight;
            usage.is_heavy |= weight > 1;
            self.entries.push(Entry {
                context: context.clone(),
                version: 0,
                used: Vec::new(),
                summary: Rc::default(),
                state: State::Stale,
                rounds: 0,
            });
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
            entry.version += 1;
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
