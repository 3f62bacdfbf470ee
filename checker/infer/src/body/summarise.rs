//! Running one subject on its inputs, and keeping what its callers need.

use det_check_ir::Local;

use super::calls::{callable, dispatch};
use super::contracts::function;
use super::frame::{Frame, Typed};
use super::interpreter::frame_of;
use super::models::{construction, destructor, observation};
use super::order::guard;
use super::{control, memory, outputs};
use crate::domain::{InputPath, Location, Retarget, Rewrite, Slot, Store, Value};
use crate::facts::Facts;
use crate::limits::{LARGEST_FOOTPRINT, MOST_CELLS};
use crate::summary::{Cost, Evidence, Key, Request, Subject, Summaries, Summary};

/// What one evaluation of a subject yields.
pub(crate) struct Evaluation {
    pub(crate) summary: Summary,
    pub(crate) evidence: Evidence,
    pub(crate) steps: u64,
}

/// Unwinds with [`OverBudget`] if that takes more steps than the budget.
pub(crate) fn summarise(facts: Facts<'_>, summaries: &dyn Summaries, request: &Request, budget: u64) -> Evaluation {
    let Request { subject, key } = request;
    let mut frame = frame_of(facts, summaries, subject);
    (frame.steps_left, frame.next_symbol, frame.sorts_maps) = (budget, key.symbols, key.sorts_maps);
    frame.key_symbols = key.symbols;
    key.memory.iter().for_each(|(path, slot)| frame.store.set(Location::Input(*path), slot.clone()));
    let described = |at: usize| key.args.iter().find(|(own, _)| *own == at).map(|(_, value)| value.clone());
    let argument = |(at, ty)| {
        Typed::new(facts.types.fitted(described(at).unwrap_or_else(|| Value::input(InputPath::param(at))), ty), ty)
    };
    let params = subject.param_types(facts.types);
    let args: Vec<_> = params.iter().copied().enumerate().map(argument).collect();
    control::open(&mut frame, None);
    let value = match frame.body.as_ref().map(|(body, _)| *body) {
        Some(body) => {
            (0..).zip(args).for_each(|(at, arg)| memory::initialize(&mut frame, Local(at), arg.value));
            function::enter_contract(&mut frame, key.checking);
            let value = frame.eval(&body.value);
            function::leave_contract(&mut frame, value)
        }
        None => run_shim(&mut frame, subject, &args),
    };
    let mut result = guard::exposed(&control::close(&mut frame, value));
    if frame.body.is_some() {
        result = facts.types.fitted_in_depth(&result, frame.ty(frame.function.result));
    }
    frame.store.edit_all(|location, slot| {
        if let Some(ty) = location.input().and_then(|path| facts.types.type_at(&params, path)) {
            slot.value = facts.types.fitted_in_depth(&slot.value, ty);
        }
    });
    let steps = budget - frame.steps_left;
    let cost = Cost::of(steps.saturating_add(frame.cost_of_callees));
    let (mut summary, evidence) = conclude(frame, result.bounded(), key, summaries.room(subject));
    summary.cost = cost;
    let unordered = key.args.iter().filter(|(_, value)| value.order().is_certain());
    summary.unordered = unordered.map(|(at, _)| InputPath::param(*at)).collect();
    Evaluation { summary, evidence, steps }
}

pub(crate) fn run_shim(frame: &mut Frame<'_>, subject: &Subject, args: &[Typed]) -> Value {
    match subject {
        Subject::Body(_) => unreachable!("only a function with a body is called as one"),
        Subject::Method(method) => dispatch::call_any_impl(frame, method, args),
        Subject::Callable(signature) => callable::call_any_code(frame, signature, args),
        Subject::Drop(_) => {
            destructor::destroy(frame, &args[0]);
            Value::Det
        }
        Subject::Clone(ty) => construction::clone_parts(frame, &args[0].value, *ty),
        Subject::Observe(method, _) => observation::observe_parts(frame, *method, &args[0], &args[1].value).into(),
    }
}

pub(crate) fn conclude(mut frame: Frame<'_>, result: Value, key: &Key, room: usize) -> (Summary, Evidence) {
    outputs::flush(&mut frame);
    let Frame { mut store, mut effects, observations, asked, site, .. } = frame;
    effects.written.retain(|place| place.location.input().is_some());
    effects.shorten_writes();
    let matters = |(location, slot): &&(Location, Slot)| {
        slot.sharing.is_some()
            || effects.written.iter().any(|place| place.location == *location)
            || key.memory.iter().any(|(path, _)| location.input() == Some(*path))
    };
    let inputs: Vec<_> = store.inputs().iter().filter(matters).cloned().collect();
    let reachable = store.reachable(inputs.iter().map(|(_, slot)| &slot.value).chain([&result]));
    store.retain(|location| match location {
        Location::Input(_) => inputs.iter().any(|(kept, _)| *kept == location),
        _ => reachable.contains(&location),
    });
    // In a large recursive group, each member would have its own names for the cells of all the others.
    let (site, most) = if room < LARGEST_FOOTPRINT { (0, 0) } else { (site.subject, MOST_CELLS) };
    let result = merge_cells(&mut store, result, site, most).lightened(room);
    store.edit_all(|_, slot| slot.value = slot.value.bounded().lightened(room));
    store.compared.clear();
    store.assumed.clear();
    (Summary::new(result, store, effects, &asked, room), observations.into())
}

/// Lets one cell stand for all those of its type that came out of deeper calls, if there are more than `most`.
fn merge_cells(store: &mut Store, result: Value, site: u64, most: usize) -> Value {
    let is_deep = |location: &Location| matches!(location, Location::Heap { calls: 1.., .. });
    let deep: Vec<_> = store.slots().iter().map(|(location, _)| *location).filter(is_deep).collect();
    if deep.len() <= most { result } else { Retarget(&store.merge_cells(&deep, site)).value(&result) }
}
