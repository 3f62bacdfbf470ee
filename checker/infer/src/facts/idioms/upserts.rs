//! Code that starts a map's entry with one operand, and otherwise mixes that operand into the entry.

use det_check_ir::spec::{Class, Family, Role, Term, Word};
use det_check_ir::{BinaryOp, BindMode, Local};

use super::idiom::{Idiom, Start};
use super::shapes::{Captures, family, lent, modelled, only_statement, operands, original, owner, same, same_in};
use crate::facts::terms::{any_term, has_word};
use crate::facts::{Content, Types};
use crate::program::{Block, Expr, ExprId, ExprKind, Pattern, Statement};

/// An expression, which may stand in a closure.
type Code<'a> = (&'a Expr, Captures<'a>);

/// `entry.and_modify(|old| *old = f(*old, x)).or_insert(x)`.
pub(super) fn amended_entry<'a>(types: &Types<'a>, call: &'a Expr) -> Option<Idiom> {
    let (Term::Let(filling, _), [amended, first]) = modelled(types, call)? else { return None };
    let Term::Word(Word::Fill, filling) = &**filling else { return None };
    let (Word::Amend, _, change) = first_word(types, amended)? else { return None };
    let first = if matches!(filling[1], Term::Variable(1)) { (first, None) } else { closure(types, first)? };
    Some(Idiom::Upsert { is_amended: true, start: start(types, closure(types, change)?, Local(1), first)? })
}

/// `if let Some(old) = map.get_mut(k) { .. } else { map.insert(k, x); }`, or a `match` on an entry.
pub(super) fn branched(types: &Types<'_>, expr: &Expr) -> Option<Idiom> {
    let insertion = |arm| modelled(types, only_statement(arm)).filter(|(model, _)| has_word(model, &[Word::Put]));
    let (lookup, arms): (_, Vec<_>) = match &expr.kind {
        ExprKind::If { condition, then, otherwise: Some(otherwise) } => {
            let ExprKind::Test { place, pattern } = &condition.kind else { return None };
            (&**place, vec![(Some(&**pattern), &**then), (None, &**otherwise)])
        }
        ExprKind::Match { scrutinee, arms } if arms.len() == 2 && arms.iter().all(|it| it.guard.is_none()) => {
            (&**scrutinee, arms.iter().map(|it| (Some(&it.pattern), &it.body)).collect())
        }
        _ => return None,
    };
    let (model, [map, key]) = modelled(types, lookup).filter(|(model, _)| has_word(model, &[Word::Entry]))? else {
        return None;
    };
    let vacant = arms.iter().rposition(|(_, arm)| insertion(arm).is_some())?;
    let bound = |at: usize| arms[at].0.map(Pattern::bound_locals).and_then(|it| it.first().copied());
    let first = match insertion(arms[vacant].1)?.1 {
        [own, again, first] if has_word(model, &[Word::Slot]) => {
            (same(lent(own), lent(map)) && same(original(types, key), original(types, again))).then_some(first)?
        }
        [entry, first] => {
            matches!(entry.bare().kind, ExprKind::Local(it) if Some(it) == bound(vacant)).then_some(first)?
        }
        _ => return None,
    };
    let (arm, is_plain) = (1 - vacant, !has_word(model, &[Word::Put, Word::Remove]));
    let Pattern::Variant { fields, .. } = arms[arm].0.filter(|_| is_plain)? else { return None };
    let [(_, Pattern::Bind { local, mode: BindMode::Value, inner: None })] = fields[..] else { return None };
    let start = start(types, (arms[arm].1, None), local, (first, None))?;
    Some(Idiom::BranchedUpsert { variable: local, arm, start })
}

fn closure<'a>(types: &Types<'a>, expr: &'a Expr) -> Option<Code<'a>> {
    let ExprKind::Closure { body, captures } = &expr.kind else { return None };
    Some((&types.program.body(*body)?.value, Some(captures)))
}

/// The value from which `change`, which gets the entry by `pointer`, would make `first`.
fn start(types: &Types<'_>, change: Code<'_>, pointer: Local, first: Code<'_>) -> Option<Start> {
    let are_same = |a: &Expr, b: &Expr| same_in([change.1, first.1], original(types, a), original(types, b));
    if types.is_collection(first.0.ty) {
        let (list, element) = addition(types, only_statement(change.0))?;
        let is_same = leads_to_slot(types, list, pointer) && are_same(element, sole_element(types, first.0)?);
        return is_same.then_some(Start::Empty(first.0.ty));
    }
    let family = update_family(types, change.0, pointer, &|expr| are_same(expr, first.0))?;
    (!types.holds(first.0.ty, Content::Referent)).then_some(Start::Identity(family))
}

/// The collection and the element of a call that adds one.
fn addition<'e>(types: &Types<'_>, call: &'e Expr) -> Option<(&'e Expr, &'e Expr)> {
    let (model, [collection, element]) = modelled(types, call)? else { return None };
    let is_addition = |term: &Term| matches!(term, Term::Word(Word::Add, it) if matches!(it[..], [Term::Variable(0), Term::Variable(1)]));
    let is_plain = !any_term(model, &|it| matches!(it, Term::Store(..)));
    (is_plain && any_term(model, &is_addition)).then_some((collection, element))
}

/// The element of a collection that is made with just that one.
fn sole_element<'e>(types: &Types<'_>, made: &'e Expr) -> Option<&'e Expr> {
    match (&made.bare().kind, modelled(types, made)) {
        (ExprKind::Array(elements), _) if let [only] = &elements[..] => Some(only),
        (_, Some((Term::Variable(0) | Term::Word(Word::Convert | Word::Collect | Word::Items, _), [source]))) => {
            sole_element(types, source)
        }
        (ExprKind::Block(block), _) => {
            let [Statement::Let { value: empty, .. }, Statement::Expr(filling)] = &block.statements[..] else {
                return None;
            };
            let (list, element) = addition(types, filling)?;
            let is_empty = matches!(modelled(types, empty)?.0, Term::Word(Word::Empty | Word::Default, _));
            let list = owner(types, list);
            let is_own = matches!(list.kind, ExprKind::Local(local) if block.locals.contains(&local));
            (is_empty && is_own && types.class(empty.ty) != Class::Opaque && same(list, block.tail.as_deref()?))
                .then_some(element)
        }
        _ => None,
    }
}

/// Whether an expression is the pointer, or gets one from the entry that `pointer` is.
fn leads_to_slot(types: &Types<'_>, expr: &Expr, pointer: Local) -> bool {
    match (&expr.bare().kind, modelled(types, expr)) {
        (ExprKind::Local(local), _) => *local == pointer,
        (ExprKind::Borrow { place: inner, .. } | ExprKind::Deref(inner), _) => leads_to_slot(types, inner, pointer),
        (_, Some((Term::Word(Word::Slot | Word::Reborrow, _), [entry]))) => leads_to_slot(types, entry, pointer),
        _ => false,
    }
}

/// `let best = entry.or_insert(x);`, if the next statement is `*best = max(*best, x)` or the like.
pub(super) fn started_extremum(types: &Types<'_>, block: &Block, at: usize) -> Option<(ExprId, Idiom)> {
    let Statement::Let { pattern, value, otherwise: None } = block.statements.get(at)? else { return None };
    let Pattern::Bind { local, mode: BindMode::Value, inner: None } = **pattern else { return None };
    let (_, first) = filling(types, value)?;
    let next = match block.statements.get(at + 1) {
        Some(Statement::Expr(next)) => next,
        Some(Statement::Let { .. }) => return None,
        None => block.tail.as_deref()?,
    };
    let family = update_family(types, next, local, &|expr| same(expr, first))?;
    // Here the first operand is taken twice.
    let is_idempotent = matches!(family, Family::Min | Family::Max | Family::And | Family::Or);
    is_idempotent.then_some((value.id, Idiom::Upsert { is_amended: false, start: Start::Identity(family) }))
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
        ExprKind::Deref(inner) => leads_to_slot(types, inner, pointer),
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
pub(super) fn ordered_operands<'a>(types: &Types<'_>, condition: &'a Expr) -> Option<(&'a Expr, &'a Expr)> {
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
