//! Code that takes a value out of a cell, mixes an operand into it, and puts it back.

use det_check_ir::spec::{Class, Family, Term, Word};

use super::shapes::{family, modelled, only_statement, original, same};
use super::upserts::ordered_operands;
use crate::facts::Types;
use crate::facts::terms::{any_term, has_word};
use crate::program::{Expr, ExprKind};

/// The cell, the operand and the operation.
type Update<'e> = (&'e Expr, &'e Expr, Family);

pub(crate) fn operands<'e>(types: &Types<'_>, expr: &'e Expr) -> Option<Update<'e>> {
    update(types, expr).or_else(|| extremum(types, expr))
}

/// `cell.set(cell.get() + x)`, or the same with another operation that commutes.
pub(super) fn update<'e>(types: &Types<'_>, call: &'e Expr) -> Option<Update<'e>> {
    let (cell, new) = written(types, call)?;
    let ((family, swaps), left, right): (_, &Expr, &Expr) = match (&new.bare().kind, modelled(types, new)) {
        (ExprKind::Binary(op, left, right), _) => (family(types, *op, left.ty)?, left, right),
        (_, Some((Term::Word(Word::Commute, operands), [left, right])))
            if let [Term::Family(family @ (Family::Min | Family::Max | Family::Add)), _, second] = &operands[..]
                && types.is_integer(left.ty) =>
        {
            ((*family, matches!(second, Term::Variable(_))), left, right)
        }
        _ => return None,
    };
    let is_old = |it: &Expr| read(types, it).is_some_and(|own| same(own, cell));
    let operand = if is_old(left) { right } else { (swaps && is_old(right)).then_some(left)? };
    Some((cell, operand, family))
}

/// `if x > cell.get() { cell.set(x) }`.
pub(super) fn extremum<'e>(types: &Types<'_>, branch: &'e Expr) -> Option<Update<'e>> {
    let ExprKind::If { condition, then, otherwise: None } = &branch.kind else { return None };
    let (cell, new) = written(types, only_statement(then))?;
    let (larger, smaller) = ordered_operands(types, condition)?;
    let fits = |old: &Expr, other: &Expr| read(types, old).is_some_and(|it| same(it, cell)) && same(other, new);
    let family = if fits(smaller, larger) { Family::Max } else { fits(larger, smaller).then_some(Family::Min)? };
    Some((cell, new, family))
}

/// The cell that a statement fills, and the new value.
fn written<'e>(types: &Types<'_>, statement: &'e Expr) -> Option<(&'e Expr, &'e Expr)> {
    match (&statement.kind, modelled(types, statement)) {
        (ExprKind::Assign { place, value }, _) => Some((read(types, place)?, value)),
        (ExprKind::Call { .. }, Some((model, [cell, new]))) if is_cell(types, cell) => {
            let stores_it = |it: &Term| matches!(it, Term::Store(_, new) if matches!(**new, Term::Variable(1)));
            any_term(model, &stores_it).then_some((cell, new))
        }
        _ => None,
    }
}

/// The cell whose contents an expression is.
fn read<'e>(types: &Types<'_>, contents: &'e Expr) -> Option<&'e Expr> {
    let (model, [cell]) = modelled(types, original(types, contents))? else { return None };
    let only_reads = has_word(model, &[Word::Open]) && !any_term(model, &|it| matches!(it, Term::Store(..)));
    (only_reads && is_cell(types, cell)).then_some(cell)
}

fn is_cell(types: &Types<'_>, expr: &Expr) -> bool {
    types.class(types.referent(expr.ty)) == Class::Cell
}
