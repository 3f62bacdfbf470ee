//! Statements that mean something together which none of them means alone. They are recognised once
//! for each body, and then run as what they amount to.

use det_check_ir::spec::{Family, Role, Term, Word};
use det_check_ir::{BinaryOp, BindMode, Local, Span};
use rustc_hash::FxHashMap;

use super::content::Content;
use super::types::Types;
use crate::program::{Block, Body, Expr, ExprId, ExprKind, Pattern, Statement, Ty};

#[derive(Clone, Copy)]
pub(crate) enum Idiom {
    /// A map's entry starts with its first operand, as in `entry(k).and_modify(|n| *n += x).or_insert(x)`,
    /// or in `entry(k).or_insert(x)` before a statement that takes the maximum of it and `x`.
    ///
    /// Read step by step, the first iteration to reach a key does something else than the others. It
    /// amounts to this: the entry starts with the operation's identity, and is then updated.
    Upsert { is_amended: bool, family: Family },
    /// The statement that starts with this expression takes an element from the variable, and `second`
    /// asks for another to learn whether that was the only one.
    TwoPulls { variable: Local, first: (ExprId, Span), second: (ExprId, Ty) },
}

pub(super) fn find(types: &Types<'_>, body: &Body) -> FxHashMap<ExprId, Idiom> {
    let mut found = FxHashMap::default();
    body.value.for_each_inside(&mut |expr| match &expr.kind {
        ExprKind::Call { args, .. } if args.len() == 2 => {
            found.extend(amended_entry(types, expr).map(|it| (expr.id, it)))
        }
        ExprKind::Block(block) => {
            for at in 0..=block.statements.len() {
                found.extend(started_extremum(types, block, at).or_else(|| two_pulls(types, block, at)));
            }
        }
        _ => {}
    });
    found
}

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

/// `entry.and_modify(|old| *old = f(*old, x)).or_insert(x)`.
fn amended_entry(types: &Types<'_>, call: &Expr) -> Option<Idiom> {
    let (amended, first) = filling(types, call)?;
    let (Word::Amend, _, change) = first_word(types, amended)? else { return None };
    let ExprKind::Closure { body, captures } = &change.kind else { return None };
    let is_operand = |expr: &Expr| same(Some(captures), expr, first);
    let family = update_family(types, &types.program.body(*body)?.value, Local(1), &is_operand)?;
    Some(Idiom::Upsert { is_amended: true, family })
}

/// `let best = entry.or_insert(x);`, if the next statement is `*best = max(*best, x)` or the like.
fn started_extremum(types: &Types<'_>, block: &Block, at: usize) -> Option<(ExprId, Idiom)> {
    let Statement::Let { pattern, value, otherwise: None } = block.statements.get(at)? else { return None };
    let Pattern::Bind { local, mode: BindMode::Value, inner: None } = **pattern else { return None };
    let (_, first) = filling(types, value)?;
    let next = match block.statements.get(at + 1) {
        Some(Statement::Expr(next)) => next,
        Some(Statement::Let { .. }) => return None,
        None => block.tail.as_deref()?,
    };
    let family = update_family(types, next, local, &|expr| same(None, expr, first))?;
    // Here the first operand is taken twice.
    let is_idempotent = matches!(family, Family::Min | Family::Max | Family::And | Family::Or);
    is_idempotent.then_some((value.id, Idiom::Upsert { is_amended: false, family }))
}

/// The entry that a call fills if it is vacant, and the plain value that it puts there.
fn filling<'a>(types: &Types<'_>, call: &'a Expr) -> Option<(&'a Expr, &'a Expr)> {
    let (Word::Fill, entry, value) = first_word(types, call)? else { return None };
    (!types.holds(value.ty, Content::Referent)).then_some((entry, value))
}

/// The word that the model of a call starts with, if it gets the call's two arguments as they are.
fn first_word<'a>(types: &Types<'_>, call: &'a Expr) -> Option<(Word, &'a Expr, &'a Expr)> {
    let ExprKind::Call { callee, .. } = &call.bare().kind else { return None };
    let (left, right) = operands(call)?;
    let Term::Let(first, _) = types.model(callee)? else { return None };
    let Term::Word(word, operands) = &**first else { return None };
    matches!(operands[..], [Term::Variable(0), Term::Variable(1)]).then_some((*word, left, right))
}

/// The symmetric operation by which a statement mixes one operand into what `pointer` leads to.
fn update_family(
    types: &Types<'_>,
    statement: &Expr,
    pointer: Local,
    is_operand: &dyn Fn(&Expr) -> bool,
) -> Option<Family> {
    let is_slot = |expr: &Expr| match &expr.bare().kind {
        ExprKind::Deref(inner) => matches!(inner.kind, ExprKind::Local(local) if local == pointer),
        _ => false,
    };
    let are_both = |a: &Expr, b: &Expr| is_slot(a) && is_operand(b) || is_slot(b) && is_operand(a);
    let symmetric = |op, ty| family(types, op, ty).filter(|(_, swaps)| *swaps).map(|(family, _)| family);
    match &only_statement(statement).kind {
        ExprKind::Update { op, place, value } if is_slot(place) && is_operand(value) => symmetric(*op, place.ty),
        ExprKind::Assign { place, value } if is_slot(place) => match &value.bare().kind {
            ExprKind::Binary(op, left, right) if are_both(left, right) => symmetric(*op, place.ty),
            ExprKind::Call { callee, args } if matches!(&**args, [left, right] if are_both(left, right)) => {
                let Term::Word(Word::Commute, operands) = types.model(callee)? else { return None };
                let [Term::Family(family), Term::Variable(0), Term::Variable(1)] = operands[..] else { return None };
                (family != Family::SaturatingSub).then_some(family)
            }
            _ => None,
        },
        ExprKind::If { condition, then, otherwise: None } => {
            let (larger, smaller) = ordered_operands(types, condition)?;
            let ExprKind::Assign { place, value } = &only_statement(then).kind else { return None };
            let family = if is_slot(smaller) { Family::Max } else { Family::Min };
            (is_slot(place) && is_operand(value) && are_both(larger, smaller)).then_some(family)
        }
        _ => None,
    }
}

/// What a condition compares, with the one that it says is larger first, if only identical values tie.
fn ordered_operands<'a>(types: &Types<'_>, condition: &'a Expr) -> Option<(&'a Expr, &'a Expr)> {
    let (is_greater, left, right): (_, &Expr, &Expr) = match &condition.kind {
        ExprKind::Binary(BinaryOp::Gt | BinaryOp::Ge, left, right) => (true, left, right),
        ExprKind::Binary(BinaryOp::Lt | BinaryOp::Le, left, right) => (false, left, right),
        ExprKind::Call { callee, args } if let [left, right] = &**args => {
            let plays = |role| types.library.role(role).contains(&callee.function);
            (plays(Role::Greater).then_some(true).or(plays(Role::Less).then_some(false))?, left, right)
        }
        _ => return None,
    };
    types.has_exact_order(left.ty).then_some(if is_greater { (left, right) } else { (right, left) })
}

/// The one statement inside braces.
fn only_statement(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Block(block) if block.label.is_none() => match (&block.statements[..], &block.tail) {
            ([Statement::Expr(only)], None) => only_statement(only),
            ([], Some(only)) => only_statement(only),
            _ => expr,
        },
        _ => expr,
    }
}

/// Whether two expressions are spelt alike and change nothing. `left` may stand in a closure that has
/// these captures.
fn same(captures: Option<&[Expr]>, left: &Expr, right: &Expr) -> bool {
    use ExprKind::*;
    if let Some(variable) = captures.and_then(|captures| captured(captures, left.bare())) {
        return same(None, variable, right);
    }
    let same = |left: &Expr, right: &Expr| same(captures, left, right);
    match (&left.bare().kind, &right.bare().kind) {
        (Local(a), Local(b)) => a == b && captures.is_none(),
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

/// Two calls that take an element from one variable, which nothing uses between them.
fn two_pulls(types: &Types<'_>, block: &Block, at: usize) -> Option<(ExprId, Idiom)> {
    let statements = block.statements[at..].iter().flat_map(Statement::expressions);
    let mut rest = statements.chain(block.tail.as_deref()).peekable();
    let start = *rest.peek()?;
    let is_pull = |call: &Expr| match &call.kind {
        ExprKind::Call { callee, .. } => {
            types.library.function(callee.function, &callee.args).is_some_and(|it| it.pulls)
                && types.model(callee).is_some()
        }
        _ => false,
    };
    let (first, variable) = leading_call(start).filter(|(call, _)| is_pull(call))?;
    let second = rest.find_map(|expr| next_use(expr, variable, first))??;
    is_pull(second).then_some((
        start.id,
        Idiom::TwoPulls { variable, first: (first.id, first.span), second: (second.id, second.ty) },
    ))
}

/// The variable, if this is a call that takes only a mutable borrow of one.
fn borrower_of(call: &Expr) -> Option<Local> {
    let ExprKind::Call { args, .. } = &call.kind else { return None };
    let [Expr { kind: ExprKind::Borrow { place, mutable: true }, .. }] = &args[..] else { return None };
    if let ExprKind::Local(variable) = place.kind { Some(variable) } else { None }
}

/// Such a call that is made before anything else in the expression, on every path.
fn leading_call(expr: &Expr) -> Option<(&Expr, Local)> {
    match &expr.kind {
        ExprKind::Call { args, .. } => {
            borrower_of(expr).map(|variable| (expr, variable)).or_else(|| leading_call(args.first()?))
        }
        ExprKind::Construct { fields, .. } => leading_call(&fields.first()?.1),
        ExprKind::Temporary(_, first)
        | ExprKind::Test { place: first, .. }
        | ExprKind::And(first, _)
        | ExprKind::If { condition: first, .. }
        | ExprKind::Match { scrutinee: first, .. } => leading_call(first),
        _ => None,
    }
}

/// Absent if only `first` uses the variable. Otherwise its next use, if that is such a call.
fn next_use<'e>(expr: &'e Expr, variable: Local, first: &Expr) -> Option<Option<&'e Expr>> {
    if borrower_of(expr) == Some(variable) {
        return (expr.id != first.id).then_some(Some(expr));
    }
    let mut found = matches!(expr.kind, ExprKind::Local(local) if local == variable).then_some(None);
    expr.for_each_child(&mut |child| found = found.or_else(|| next_use(child, variable, first)));
    let runs_once_in_order = !matches!(
        expr.kind,
        ExprKind::Loop { .. } | ExprKind::Walk(_) | ExprKind::Assign { .. } | ExprKind::Update { .. }
    );
    found.map(|call| call.filter(|_| runs_once_in_order))
}
