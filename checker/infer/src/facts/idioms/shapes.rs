//! What the form of an expression, or of a spec's model, shows.

use det_check_ir::spec::{Class, Family, Term, Word};
use det_check_ir::{BinaryOp, Local};

use crate::facts::Types;
use crate::facts::terms::has_word;
use crate::program::Ty;
use crate::program::{Expr, ExprKind, Statement};

/// The family of an operator on this type, and whether its operands can be swapped.
pub(crate) fn family(types: &Types<'_>, op: BinaryOp, ty: Ty) -> Option<(Family, bool)> {
    let family = match op {
        BinaryOp::Add => (Family::Add, true),
        BinaryOp::Sub => (Family::Add, false),
        BinaryOp::Mul => (Family::Multiply, true),
        BinaryOp::BitAnd => (Family::And, true),
        BinaryOp::BitOr => (Family::Or, true),
        BinaryOp::BitXor => (Family::Xor, true),
        _ => return None,
    };
    types.is_integer(ty).then_some(family)
}

/// The arguments of a call that has two.
pub(crate) fn operands(call: &Expr) -> Option<(&Expr, &Expr)> {
    let ExprKind::Call { args, .. } = &call.bare().kind else { return None };
    if let [left, right] = &**args { Some((left, right)) } else { None }
}

/// The one statement inside braces.
pub(super) fn only_statement(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Block(block) if block.label.is_none() => match (&block.statements[..], &block.tail) {
            ([Statement::Expr(only)], None) => only_statement(only),
            ([], Some(only)) => only_statement(only),
            _ => expr,
        },
        _ => expr,
    }
}

/// The captures of the closure that an expression stands in, if it does.
pub(crate) type Captures<'a> = Option<&'a [Expr]>;

/// Whether two expressions are spelt alike and change nothing.
pub(crate) fn same(left: &Expr, right: &Expr) -> bool {
    same_in([None, None], left, right)
}

pub(crate) fn same_in(captures: [Captures<'_>; 2], left: &Expr, right: &Expr) -> bool {
    use ExprKind::*;
    if let Some(variable) = captures[0].and_then(|captures| captured(captures, left.bare())) {
        return same_in([None, captures[1]], variable, right);
    }
    if let Some(variable) = captures[1].and_then(|captures| captured(captures, right.bare())) {
        return same_in([captures[0], None], left, variable);
    }
    let same = |left: &Expr, right: &Expr| same_in(captures, left, right);
    match (&left.bare().kind, &right.bare().kind) {
        (Local(a), Local(b)) => a == b && captures.iter().all(Option::is_none),
        (Construct { variant: v, fields: a, .. }, Construct { variant: w, fields: b, .. }) => {
            v == w && a.len() == b.len() && a.iter().zip(b).all(|((i, a), (j, b))| i == j && same(a, b))
        }
        (Static(a), Static(b)) => a == b,
        (Literal(a), Literal(b)) => a == b,
        (Deref(a), Deref(b)) => same(a, b),
        (Cast(_, a), Cast(_, b)) => left.ty == right.ty && same(a, b),
        (Field { base: a, index: i, .. }, Field { base: b, index: j, .. }) => i == j && same(a, b),
        (Index { base: a, index: i }, Index { base: b, index: j }) => same(a, b) && same(i, j),
        (Binary(f, a, x), Binary(g, b, y)) => f == g && same(a, b) && same(x, y),
        (Call { callee: f, args: a }, Call { callee: g, args: b }) => {
            f == g && !a.is_empty() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        _ => false,
    }
}

/// The variable outside a closure that a place inside it is.
fn captured<'a>(captures: &'a [Expr], place: &Expr) -> Option<&'a Expr> {
    let is_all_captures =
        |base: &Expr| matches!(&base.kind, ExprKind::Deref(it) if matches!(it.kind, ExprKind::Local(Local(0))));
    match &place.kind {
        ExprKind::Field { base, index, .. } if is_all_captures(base) => captures.get(*index as usize),
        ExprKind::Deref(pointer) => match &captured(captures, pointer)?.kind {
            ExprKind::Borrow { place, mutable: true } => Some(place),
            _ => None,
        },
        _ => None,
    }
}

/// The model and the arguments of a call of a library.
pub(crate) fn modelled<'a, 'e>(types: &Types<'a>, call: &'e Expr) -> Option<(&'a Term, &'e [Expr])> {
    let ExprKind::Call { callee, args } = &call.bare().kind else { return None };
    Some((types.model(callee)?, args))
}

/// The place that an argument borrows, or else the argument.
pub(crate) fn lent(arg: &Expr) -> &Expr {
    if let ExprKind::Borrow { place, .. } = &arg.bare().kind { place.bare() } else { arg.bare() }
}

/// What an expression is a view or a copy of.
pub(crate) fn original<'e>(types: &Types<'_>, expr: &'e Expr) -> &'e Expr {
    let is_text = |it: &Expr| types.class(types.referent(it.ty)) == Class::Text;
    match (&expr.bare().kind, modelled(types, expr)) {
        (_, Some((Term::Variable(0) | Term::Word(Word::Reborrow | Word::Clone, _), [only]))) => original(types, only),
        (_, Some((Term::Load(guard), [only]))) if matches!(**guard, Term::Variable(0)) => original(types, lent(only)),
        (_, Some((model, [only])))
            if is_text(only) && is_text(expr) && has_word(model, &[Word::Observe, Word::Convert]) =>
        {
            original(types, only)
        }
        (ExprKind::Deref(pointer), _) if matches!(pointer.bare().kind, ExprKind::Call { .. }) => {
            original(types, pointer)
        }
        _ => expr.bare(),
    }
}

/// The place behind an argument's borrows and guards.
pub(super) fn owner<'e>(types: &Types<'_>, arg: &'e Expr) -> &'e Expr {
    let inner = original(types, lent(arg));
    if inner.id == arg.id { arg } else { owner(types, inner) }
}

pub(crate) fn mentions(expr: &Expr, variable: Local) -> bool {
    let mut is_found = false;
    expr.for_each_inside(&mut |it| is_found |= matches!(it.kind, ExprKind::Local(local) if local == variable));
    is_found
}

pub(crate) fn variable_of(place: &Expr) -> Option<Local> {
    if let ExprKind::Local(local) = place.bare().root().kind { Some(local) } else { None }
}
