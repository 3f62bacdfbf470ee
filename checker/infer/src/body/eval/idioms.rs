//! Running an [`Idiom`] as what it amounts to.

use std::collections::BTreeSet;

use det_check_ir::{Local, Rule};

use crate::body::frame::{Frame, Typed, values_of};
use crate::body::models::{collection, construction, state, thread, variants};
use crate::body::order::guard;
use crate::body::{control, memory};
use crate::domain::{Fact, Family, Label, Referent, Relabel, Rewrite, Shape, Taint, Target, Value};
use crate::facts::{Idiom, Start, cell_operands, completed, extremum_operands, operands};
use crate::program::{Expr, ExprKind, TyKind, hash_of};

/// Absent if the expression runs as any other does.
pub(super) fn eval_idiom(frame: &mut Frame<'_>, expr: &Expr, idiom: &Idiom) -> Option<Value> {
    Some(match *idiom {
        Idiom::Upsert { is_amended, start } => upsert(frame, expr, is_amended, start),
        Idiom::BranchedUpsert { variable, arm, start } => branched_upsert(frame, expr, variable, arm, start),
        Idiom::Eviction => {
            let (found, span) = (call(frame, expr, 0).1, expr.span);
            let is_own =
                |label: &Label| label.origin().is_some_and(|it| it.source.order_only && span.contains(it.span));
            Relabel(|label: &Label| is_own(label).then_some(Taint::NONE)).value(&found)
        }
        Idiom::Guard(ref own) => {
            let (collection, truth) = call(frame, expr, own.number);
            guard::outcome(frame, own, &collection, truth)
        }
        Idiom::Guarded(number) => call(frame, expr, number).1,
        Idiom::Deferred => deferred(frame, expr),
        Idiom::Selection(ref selection) => {
            let args = arguments(frame, expr);
            let result = call_with(frame, expr, &args);
            if frame.types.kind(expr.ty) != TyKind::Tuple(&[]) {
                return Some(variants::selected(&result, selection));
            }
            variants::refine(frame, &Target::of(&args[0].value), &|old| variants::selected(old, selection));
            result
        }
        Idiom::CellUpdate => cell_update(frame, expr),
        Idiom::Extremum(family) => return extremum(frame, expr, family),
        Idiom::Settling(set) => {
            let mut place = None;
            frame.body.iter().for_each(|(body, _)| {
                body.value.for_each_inside(&mut |it| place = place.or((it.id == set).then_some(it)))
            });
            let own = frame.read(place?).carried().map(|it| it.base.clone());
            let truth = call(frame, expr, 0).1.taint();
            truth
                .filter(|label| !matches!(label, Label::Part(part) if own.as_ref().is_some_and(|it| it.contains(part))))
                .into()
        }
        Idiom::ScratchPath
        | Idiom::HangUp(_)
        | Idiom::TwoPulls { .. }
        | Idiom::WorkList
        | Idiom::FoldStep
        | Idiom::Distance(_)
        | Idiom::Completion
        | Idiom::MustSucceed { .. } => return None,
    })
}

/// What is left to do once the expression has run as any other does.
pub(super) fn finish_idiom(frame: &mut Frame<'_>, expr: &Expr, idiom: &Idiom, value: Value) -> Value {
    match *idiom {
        Idiom::ScratchPath if frame.store.live => value.flattened().edit(|node| {
            if let Shape::Leaf(leaf) = &mut node.shape {
                leaf.referents = Referent::normalize([&leaf.referents[..], &[Referent::Temporary]].concat());
            }
        }),
        Idiom::Distance(ref addresses) => {
            let is_own = |label: &Label| {
                label.origin().is_some_and(|it| it.source.rule == Rule::Address && addresses.contains(&it.span))
            };
            Relabel(|label: &Label| is_own(label).then_some(Taint::NONE)).value(&value)
        }
        Idiom::Completion if let Some(place) = completed(frame.types, expr) => {
            let target = frame.place(place);
            variants::assume_present(frame, &target);
            value
        }
        Idiom::HangUp(receiver) => {
            let receivers = state::receivers(frame, frame.ty(receiver));
            memory::update(frame, &receivers, Some(Family::Or), &Value::Det);
            value
        }
        _ => value,
    }
}

fn extremum(frame: &mut Frame<'_>, statement: &Expr, family: Family) -> Option<Value> {
    let [place, new] = extremum_operands(frame.types, statement)?;
    if !frame.read(place).measure().carried {
        return None;
    }
    let (new, target) = (frame.eval(new), frame.place(place));
    memory::update(frame, &target, Some(family), &new);
    Some(Value::Det)
}

/// Returns what the first argument was, and the result.
fn call(frame: &mut Frame<'_>, expr: &Expr, guard: u32) -> (Value, Value) {
    let args = arguments(frame, expr);
    let first = memory::pointed_at(frame, &args[0]);
    let outer = std::mem::replace(&mut frame.guard, guard);
    let result = call_with(frame, expr, &args);
    frame.guard = outer;
    (first, result)
}

fn arguments(frame: &mut Frame<'_>, call: &Expr) -> Vec<Typed> {
    let ExprKind::Call { args, .. } = &call.bare().kind else { unreachable!("the idiom is a call") };
    args.iter().map(|it| frame.typed(it)).collect()
}

fn call_with(frame: &mut Frame<'_>, call: &Expr, args: &[Typed]) -> Value {
    let ExprKind::Call { callee, .. } = &call.bare().kind else { unreachable!("the idiom is a call") };
    frame.call(&frame.instantiate(callee), args, frame.ty(call.ty))
}

fn upsert(frame: &mut Frame<'_>, call: &Expr, is_amended: bool, start: Start) -> Value {
    let (receiver, _) = operands(call).expect("the idiom is a call");
    let (entry, change) =
        operands(receiver).filter(|_| is_amended).map_or((receiver, None), |(it, change)| (it, Some(change)));
    let (entry, change) = (frame.eval(entry), change.map(|it| frame.typed(it)));
    fill(frame, &entry, start);
    change.iter().for_each(|change| _ = collection::change_entry(frame, &entry, change));
    collection::value_slot(&entry).pointer()
}

fn branched_upsert(frame: &mut Frame<'_>, expr: &Expr, variable: Local, arm: usize, start: Start) -> Value {
    let (lookup, change) = match &expr.kind {
        ExprKind::If { condition, then, .. } if let ExprKind::Test { place, .. } = &condition.kind => (place, &**then),
        ExprKind::Match { scrutinee, arms } => (scrutinee, &arms[arm].body),
        _ => unreachable!("the idiom is a branch"),
    };
    let args = arguments(frame, lookup);
    let entry = frame.at(lookup, |frame| collection::find_entry(frame, &args[0], &args[1]));
    fill(frame, &entry, start);
    let is_pointer = frame.types.pointee(frame.ty(frame.local(variable).ty)).is_some();
    control::scoped(frame, None, |frame| {
        control::declare(frame, &[variable]);
        memory::initialize(frame, variable, if is_pointer { collection::value_slot(&entry).pointer() } else { entry });
        frame.eval(change)
    })
}

fn fill(frame: &mut Frame<'_>, entry: &Value, start: Start) {
    let identity = match start {
        Start::Identity(Family::Add) => Fact::Int(0).into(),
        Start::Identity(family) => Fact::Constant(hash_of(family)).into(),
        Start::Empty(ty) => construction::default_value(frame, frame.ty(ty)),
    };
    if frame.store.live {
        collection::put(frame, entry, &identity, false);
    }
}

/// Lets the iterator remember the cells that its closure uses, and what they hold now.
fn deferred(frame: &mut Frame<'_>, expr: &Expr) -> Value {
    let args = arguments(frame, expr);
    let outer = frame.touched.replace(BTreeSet::new());
    let iterator = call_with(frame, expr, &args);
    let mut cells = std::mem::replace(&mut frame.touched, outer).unwrap_or_default();
    frame.touched.iter_mut().for_each(|outer| outer.extend(&cells));
    let closures: Vec<_> = args.into_iter().filter(|it| frame.types.is_code(it.ty)).collect();
    cells.extend(thread::cells_in(frame, &values_of(&closures)));
    cells.retain(|cell| !cell.is_vague());
    if cells.is_empty() || iterator.as_sequence().is_none() {
        return iterator;
    }
    let cells = Value::leaf(Taint::NONE, cells.into_iter().map(Referent::Cell).collect());
    let cells = cells.under(&frame.store.taint_of(&cells).across_runs());
    iterator.with_sequence(|_, sequence| sequence.pending = sequence.pending.join(&cells))
}

fn cell_update(frame: &mut Frame<'_>, expr: &Expr) -> Value {
    let (cell, operand, family) = cell_operands(frame.types, expr).expect("the idiom has them");
    let (cell, operand) = (frame.typed(cell), frame.eval(operand));
    let contents = memory::open_cell(frame, &cell.value, cell.ty);
    memory::update(frame, &contents, Some(family), &operand);
    Value::Det
}
