//! Comparisons of numbered values: the facts that they yield, and what code makes of assuming them.

use det_check_ir::BinaryOp;
use det_check_ir::spec::Role;

use super::frame::Frame;
use super::memory;
use crate::domain::{Fact, Family, Relation, Target, Value};
use crate::program::{Expr, Instance};

/// The result of an operator, with what each outcome says if it is a comparison.
pub(crate) fn with_relations(
    frame: &Frame<'_>,
    op: BinaryOp,
    left: (&Expr, &Value),
    right: (&Expr, &Value),
    result: Value,
) -> Value {
    use BinaryOp::*;
    let swapped = match op {
        _ if result.constant().is_some() => return result,
        Lt => Gt,
        Le => Ge,
        Gt => Lt,
        Ge => Le,
        Eq | Ne => op,
        _ => return result,
    };
    match single_outcomes(op, left.1, right.1).or_else(|| single_outcomes(swapped, right.1, left.1)) {
        Some(outcomes) => result.with_fact(Fact::Decides(outcomes.into())),
        None if op == swapped || !frame.types.is_integer(frame.ty(left.0.ty)) => result,
        None => larger_first(frame, if matches!(op, Gt | Ge) { [left.0, right.0] } else { [right.0, left.0] }, result),
    }
}

/// The same for the result of a call, which may be of `<` or its kin.
pub(crate) fn with_order_of_operands(frame: &Frame<'_>, callee: &Instance, args: &[Expr], result: Value) -> Value {
    let plays = |role| frame.types.library.role(role).contains(&callee.function);
    let operands = match args {
        [left, right] if plays(Role::Greater) => [left, right],
        [left, right] if plays(Role::Less) => [right, left],
        _ => return result,
    };
    let is_exact = result.fact().is_none() && !result.is_never() && frame.types.has_exact_order(frame.ty(args[0].ty));
    if is_exact { larger_first(frame, operands, result) } else { result }
}

/// A `bool` that is true if the first operand is the larger.
fn larger_first(frame: &Frame<'_>, operands: [&Expr; 2], truth: Value) -> Value {
    let [Some(first), Some(second)] = operands.map(|it| frame.number(it.id)) else { return truth };
    truth
        .with_fact(Fact::Decides([Relation::AtLeast(second, first), Relation::AtLeast(first, second)].map(Some).into()))
}

/// Whether the value of an expression is a collection that has been found to have at most one element.
pub(crate) fn is_known_single(frame: &Frame<'_>, expr: &Expr, value: &Value) -> bool {
    let is_this = |it: &Relation| matches!(*it, Relation::Single(number) if Some(number) == frame.number(expr.id));
    let is_collection = || frame.types.is_collection(frame.types.peeled(frame.ty(expr.ty)));
    frame.store.assumed.iter().any(is_this) && !value.measure().carried && is_collection()
}

/// Assigns to carried state a value that is known to be at least, or at most, what it holds. That
/// takes their maximum or minimum, which it would also be had the comparison gone the other way.
/// Returns whether the assignment is of this kind.
pub(crate) fn assign_extremum(frame: &mut Frame<'_>, target: &Target, operands: [&Expr; 2], value: &Value) -> bool {
    if frame.store.assumed.is_empty() || !frame.store.peek(&target.places).measure().carried {
        return false;
    }
    let [Some(old), Some(new)] = operands.map(|it| frame.number(it.id)) else { return false };
    let cases = [(Relation::AtLeast(new, old), Family::Max), (Relation::AtLeast(old, new), Family::Min)];
    let Some((relation, family)) = cases.into_iter().find(|(it, _)| frame.store.assumed.contains(it)) else {
        return false;
    };
    for place in &target.places {
        let condition = frame.flow.control.without(frame.flow.home_depth(place.location), relation.comparison());
        let (condition, certain) = (condition.union(&target.taint), target.places.len() == 1 && !place.is_summary());
        memory::write(frame, place, certain, &mut |old| {
            old.combined(family, &value.detached(), false).under(&condition)
        });
    }
    true
}

/// What holds if `length op bound` is false and if it is true, where one of them leaves a single element.
fn single_outcomes(op: BinaryOp, length: &Value, bound: &Value) -> Option<[Option<Relation>; 2]> {
    let (Some(&Fact::Count(collection)), Some(&Fact::Int(bound))) = (length.fact(), bound.fact()) else { return None };
    match (op, bound) {
        (BinaryOp::Eq | BinaryOp::Le, 0..=1) | (BinaryOp::Lt, 0..=2) => {
            Some([None, Some(Relation::Single(collection))])
        }
        (BinaryOp::Ne | BinaryOp::Gt, 0..=1) | (BinaryOp::Ge, 0..=2) => {
            Some([Some(Relation::Single(collection)), None])
        }
        _ => None,
    }
}
