//! Scopes, branches, loops and jumps, and the conditions under which code runs.
//!
//! A condition counts until the scope where its paths meet again. So a write is only tainted by the
//! conditions that end while its target still exists.

use det_check_ir::{Label as LoopLabel, Local, StepKind};
use smallvec::SmallVec;

use super::flow::{Comparison, Decider, Exit, Fork, Scope};
use super::frame::Frame;
use crate::domain::{Fact, Location, Relation, Store, Taint, Value};
use crate::limits::{LOOPS_BEFORE_RESUMING, MOST_PASSES};
use crate::program::hash_of;

/// Runs code in a scope that jumps can target. Its depth is [`Frame::depth`] before the call.
pub(crate) fn scoped<'a>(
    frame: &mut Frame<'a>,
    label: Option<LoopLabel>,
    run: impl FnOnce(&mut Frame<'a>) -> Value,
) -> Value {
    open(frame, label);
    let value = run(frame);
    close(frame, value)
}

pub(crate) fn open(frame: &mut Frame<'_>, label: Option<LoopLabel>) {
    frame.flow.scopes.push(Scope { label, first_exit: frame.flow.exits.len() });
}

pub(crate) fn close(frame: &mut Frame<'_>, value: Value) -> Value {
    let depth = frame.depth() - 1;
    let mut value = if frame.store.live {
        frame.store.with_known_ties(value).under(&frame.flow.control.from(depth))
    } else {
        Value::Never
    };
    end_scopes(frame, depth);
    let scope = frame.flow.scopes.pop().expect("a scope is open");
    let arriving: Vec<_> = frame.flow.exits.extract_if(scope.first_exit.., |exit| exit.target == depth).collect();
    for exit in arriving {
        value = value.join(&exit.value.under(&exit.condition));
        let weight = frame.store.join(&exit.store);
        frame.spend(weight);
    }
    frame.flow.control.end(depth);
    value
}

/// Drops and forgets the locals of the scopes from `depth` inwards.
fn end_scopes(frame: &mut Frame<'_>, depth: usize) {
    let locals = frame
        .store
        .slots()
        .iter()
        .map_while(|(it, _)| if let Location::Local(local) = it { Some(*local) } else { None });
    let by_depth = locals.map(|local| (frame.flow.depths[local.0 as usize] as usize, local));
    let mut ending: SmallVec<[_; 8]> = by_depth.filter(|(own, _)| (depth + 1..=frame.depth()).contains(own)).collect();
    if frame.types.has_destructors {
        ending.sort_unstable();
        ending.iter().rev().for_each(|(_, local)| frame.drop_local(*local));
    }
    for (_, local) in ending.iter().rev().filter(|(_, local)| !frame.flow.pinned.contains(local)) {
        frame.store.remove(Location::Local(*local));
    }
}

/// Gives locals to the innermost scope.
pub(crate) fn declare(frame: &mut Frame<'_>, locals: &[Local]) {
    let depth = frame.depth() as u32;
    locals.iter().for_each(|local| frame.flow.depths[local.0 as usize] = depth);
}

pub(crate) fn depth_of(frame: &Frame<'_>, label: LoopLabel) -> usize {
    frame.flow.scopes.iter().rposition(|scope| scope.label == Some(label)).expect("a break is inside its target")
}

/// Jumps to the end of the scope at `target`.
pub(crate) fn exit(frame: &mut Frame<'_>, target: usize, value: Value) -> Value {
    if frame.store.live {
        let value = frame.store.with_known_ties(value);
        let (span, event) = (frame.span, value.event_or(|| frame.event()));
        let condition = frame.flow.control.from(target);
        frame.flow.control.extend_to(target);
        end_scopes(frame, target);
        let store = std::mem::take(&mut frame.store);
        frame.flow.exits.push(Exit { target, store, value: value.or_det(), condition, event, span });
    }
    Value::Never
}

/// Ends the program, or the thread.
pub(crate) fn diverge(frame: &mut Frame<'_>) -> Value {
    if frame.store.live {
        frame.effects.note_exit(frame.store.output_so_far);
        frame.store = Store::default();
    }
    Value::Never
}

/// Puts the rest of the innermost scope under a condition.
pub(crate) fn depend_on(frame: &mut Frame<'_>, condition: &Taint) {
    frame.flow.control.add(frame.depth() - 1, None, &condition.step(frame.span, StepKind::Branch));
}

/// Goes on where a `bool` is true, and returns the state where it is false.
pub(crate) fn assume_value(frame: &mut Frame<'_>, value: &Value, decider: &mut Decider) -> Store {
    let mut failed = match value.fact() {
        Some(Fact::Bool(true)) => return Store::default(),
        Some(Fact::Bool(false)) => return std::mem::take(&mut frame.store),
        _ => frame.store.clone(),
    };
    if let Some(Fact::Equality(pairs, expected)) = value.fact() {
        frame.store.compared.push((pairs.clone(), *expected));
        failed.compared.push((pairs.clone(), !expected));
    }
    let mut comparison = None;
    if let Some(Fact::Decides(outcomes)) = value.fact() {
        let [if_false, if_true] = **outcomes;
        failed.assume(if_false);
        frame.store.assume(if_true);
        // Only an update of carried state has a use for it.
        comparison = if_true.and_then(Relation::comparison).filter(|_| value.measure().symbols);
    }
    let taint = frame.store.taint_of(value);
    decide(frame, comparison, &taint, decider);
    failed
}

/// Adds a condition to what decides between some paths, and to the innermost scope.
pub(crate) fn decide(frame: &mut Frame<'_>, comparison: Comparison, taint: &Taint, decider: &mut Decider) {
    let taint = taint.step(frame.span, StepKind::Branch);
    decider.add(comparison, &taint);
    frame.flow.control.add(frame.flow.scopes.len() - 1, comparison, &taint);
}

pub(crate) fn fork(frame: &mut Frame<'_>) -> Fork {
    open(frame, None);
    let control = frame.flow.control.clone();
    let (store, value) = (Store::default(), Value::Never);
    Fork { rest: frame.store.clone(), condition: Decider::default(), before: control.clone(), control, store, value }
}

/// Follows one path, from `fork.rest` and under `fork.condition`.
pub(crate) fn follow<'a>(frame: &mut Frame<'a>, fork: &mut Fork, run: impl FnOnce(&mut Frame<'a>, &mut Fork) -> Value) {
    if !fork.rest.live {
        return;
    }
    let depth = frame.depth() - 1;
    frame.store = fork.rest.clone();
    frame.flow.control = fork.before.clone();
    frame.flow.control.add_decider(depth, &fork.condition);
    let value = run(frame, fork);
    if frame.store.live {
        fork.value =
            fork.value.join(&frame.store.with_known_ties(value.or_det()).under(&frame.flow.control.from(depth)));
        frame.spend(fork.store.join(&frame.store) + fork.value.weight());
    }
    frame.flow.control.end(depth);
    fork.control.join(&frame.flow.control);
}

pub(crate) fn merge(frame: &mut Frame<'_>, fork: Fork) -> Value {
    frame.store = fork.store;
    frame.flow.control = fork.control;
    close(frame, fork.value)
}

/// Follows a path for each of the options, which `condition` decides between.
pub(crate) fn choose<'a, T>(
    frame: &mut Frame<'a>,
    condition: &Taint,
    options: impl IntoIterator<Item = T>,
    mut run: impl FnMut(&mut Frame<'a>, T) -> Value,
) -> Value {
    let mut fork = fork(frame);
    fork.condition.add(None, condition);
    for option in options {
        follow(frame, &mut fork, |frame, _| run(frame, option));
    }
    merge(frame, fork)
}

/// Runs code that may be skipped, depending on `condition`.
pub(crate) fn perhaps<'a>(
    frame: &mut Frame<'a>,
    condition: &Taint,
    mut run: impl FnMut(&mut Frame<'a>) -> Value,
) -> Value {
    let mut result = Value::Never;
    choose(frame, condition, [true, false], |frame, runs| {
        if runs {
            result = run(frame).under(condition);
        }
        Value::Det
    });
    result
}

/// Runs a loop's body until nothing changes, and leaves the state at the head of the loop.
/// Returns what the body yields.
pub(crate) fn repeat<'a>(frame: &mut Frame<'a>, mut body: impl FnMut(&mut Frame<'a>) -> Value) -> Value {
    let (entry, first_exit) = (frame.store.clone(), frame.flow.exits.len());
    let site = (frame.flow.loops >= LOOPS_BEFORE_RESUMING && entry.live).then(|| hash_of((frame.site, frame.depth())));
    if let Some((mut last, control)) = site.and_then(|site| frame.flow.loop_heads.remove(&site)) {
        last.retain(|location| !location.is_on_the_stack() || entry.get(location).is_some());
        frame.store.join(&last);
        frame.flow.control.join(&control);
    }
    frame.flow.loops += 1;
    let mut results = Value::Never;
    for pass in 0.. {
        let (head, control) = (frame.store.clone(), frame.flow.control.clone());
        frame.flow.exits.truncate(first_exit);
        let result = body(frame);
        if frame.store.live {
            results = results.join(&result).bounded();
        }
        frame.store.age_cells(&entry, &results);
        let weight = frame.store.join(&head);
        frame.store.widen(&head, pass);
        if frame.store == head && frame.flow.control == control {
            break;
        }
        frame.spend(if pass < MOST_PASSES { 1 + weight } else { u64::MAX });
    }
    frame.flow.loops -= 1;
    frame.flow.loop_heads.extend(site.map(|site| (site, (frame.store.clone(), frame.flow.control.clone()))));
    results
}

/// Runs code any number of times, which `condition` decides.
pub(crate) fn any_times<'a>(
    frame: &mut Frame<'a>,
    condition: &Taint,
    body: impl FnMut(&mut Frame<'a>) -> Value,
) -> Value {
    let mut results = Value::Never;
    scoped(frame, None, |frame| {
        depend_on(frame, condition);
        results = repeat(frame, body);
        Value::Det
    });
    results
}
