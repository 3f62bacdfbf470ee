//! Conditions, and what each outcome of one tells.

use det_check_ir::UnaryOp;

use super::pattern;
use crate::body::control;
use crate::body::flow::Decider;
use crate::body::frame::Frame;
use crate::body::models::variants;
use crate::domain::{Fact, Family, Relation, Store, Value};
use crate::program::{Arm, Expr, ExprKind};

pub(crate) fn branch(frame: &mut Frame<'_>, condition: &Expr, then: &Expr, otherwise: Option<&Expr>) -> Value {
    let is_simple =
        !matches!(condition.kind, ExprKind::Test { .. } | ExprKind::And(..) | ExprKind::Or(..) | ExprKind::Unary(..));
    let truth = is_simple.then(|| frame.eval(condition));
    if let Some((truth, otherwise)) = truth.as_ref().zip(otherwise)
        && let Some(family) = extremum(frame, truth, then, otherwise)
    {
        let (first, second) = (frame.eval(then), frame.eval(otherwise));
        return first.combined(family, &second, true);
    }
    let subject = match &condition.kind {
        ExprKind::Test { place, .. } | ExprKind::Unary(_, place)
            if place.is_variable_or_field() && !frame.facts.contracts.in_use =>
        {
            frame.read(place)
        }
        _ => truth.clone().unwrap_or_default(),
    };
    let mut fork = control::fork(frame);
    control::follow(frame, &mut fork, |frame, fork| {
        fork.rest = match &truth {
            Some(truth) => frame.at(condition, |frame| control::assume_value(frame, truth, &mut fork.condition)),
            None => assume_true(frame, condition, &mut fork.condition),
        };
        variants::asking(frame, &subject, |frame| frame.eval(then))
    });
    control::follow(frame, &mut fork, |frame, _| {
        variants::asking(frame, &subject, |frame| frame.eval_or_unit(otherwise))
    });
    control::merge(frame, fork)
}

/// Whether a choice between the two values that were compared, in a walk, is their maximum or minimum.
fn extremum(frame: &Frame<'_>, truth: &Value, then: &Expr, otherwise: &Expr) -> Option<Family> {
    let Some(Fact::Decides(outcomes)) = truth.fact().filter(|_| truth.measure().symbols) else { return None };
    let (first, second) = (frame.number(then.id)?, frame.number(otherwise.id)?);
    [(Relation::AtLeast(first, second), Family::Max), (Relation::AtLeast(second, first), Family::Min)]
        .into_iter()
        .find_map(|(relation, family)| (outcomes[1] == Some(relation)).then_some(family))
}

/// The value of `let`, `&&` or `||`.
pub(crate) fn eval_truth(frame: &mut Frame<'_>, expr: &Expr) -> Value {
    let (left, right, family) = match &expr.kind {
        ExprKind::And(left, right) => (left, right, Family::And),
        ExprKind::Or(left, right) => (left, right, Family::Or),
        _ => return decision(frame, expr),
    };
    if has_test(left) {
        return decision(frame, expr);
    }
    let left = frame.eval(left);
    match left.fact() {
        Some(Fact::Bool(known)) if *known == (family == Family::Or) => return left,
        Some(Fact::Bool(_)) => return frame.eval(right),
        _ => {}
    }
    // The operand's own value is the same whether or not it was needed.
    let mut operand = Value::Det;
    control::perhaps(frame, &left.taint(), |frame| {
        operand = frame.eval(right).or_det();
        Value::Det
    });
    let both = left.combined(family, &operand, true);
    match (family, left.fact(), operand.fact()) {
        (Family::And, Some(Fact::Equality(first, true)), Some(Fact::Equality(second, true))) => {
            both.with_fact(Fact::Equality([&first[..], second].concat(), true))
        }
        _ => both,
    }
}

fn decision(frame: &mut Frame<'_>, expr: &Expr) -> Value {
    let mut fork = control::fork(frame);
    control::follow(frame, &mut fork, |frame, fork| {
        fork.rest = assume_true(frame, expr, &mut fork.condition);
        Fact::Bool(true).into()
    });
    control::follow(frame, &mut fork, |_, _| Fact::Bool(false).into());
    control::merge(frame, fork)
}

/// Evaluates a condition, and goes on where it is true. Returns the state where it is false, and
/// adds what decides between the two to `decider` and to the innermost scope.
pub(crate) fn assume_true(frame: &mut Frame<'_>, condition: &Expr, decider: &mut Decider) -> Store {
    if !frame.store.live {
        return Store::default();
    }
    match &condition.kind {
        ExprKind::Unary(UnaryOp::Not, operand) => assume_false(frame, operand, decider),
        ExprKind::And(left, right) => {
            let mut failed = assume_true(frame, left, decider);
            failed.join(&assume_true(frame, right, decider));
            failed
        }
        ExprKind::Or(left, right) => {
            let first = assume_false(frame, left, decider);
            let failed = assume_true(frame, right, decider);
            frame.store.join(&first);
            failed
        }
        ExprKind::Test { place, pattern } => {
            let subject = pattern::eval_scrutinee(frame, place, [&**pattern]);
            frame.at(condition, |frame| pattern::assume_match(frame, pattern, &subject, decider))
        }
        _ => {
            let value = frame.eval(condition);
            frame.at(condition, |frame| control::assume_value(frame, &value, decider))
        }
    }
}

fn assume_false(frame: &mut Frame<'_>, condition: &Expr, decider: &mut Decider) -> Store {
    let failed = assume_true(frame, condition, decider);
    std::mem::replace(&mut frame.store, failed)
}

fn has_test(condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Test { .. } => true,
        ExprKind::And(left, right) => has_test(left) || has_test(right),
        _ => false,
    }
}

pub(crate) fn select(frame: &mut Frame<'_>, scrutinee: &Expr, arms: &[Arm]) -> Value {
    let subject = pattern::eval_scrutinee(frame, scrutinee, arms.iter().map(|arm| &arm.pattern));
    let mut fork = control::fork(frame);
    for arm in arms {
        control::follow(frame, &mut fork, |frame, fork| {
            fork.rest =
                frame.at(scrutinee, |frame| pattern::assume_match(frame, &arm.pattern, &subject, &mut fork.condition));
            if let Some(guard) = &arm.guard {
                let failed = assume_true(frame, guard, &mut fork.condition);
                fork.rest.join(&failed);
            }
            variants::asking(frame, &subject.value, |frame| frame.eval(&arm.body))
        });
    }
    control::merge(frame, fork)
}
