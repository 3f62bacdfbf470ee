//! Receivers that are dropped while a sender may still have something to send.

use det_check_ir::Local;
use det_check_ir::spec::{Class, Term, Word};

use super::idiom::Idiom;
use super::shapes::{lent, modelled, same, variable_of};
use crate::facts::Types;
use crate::facts::terms::{any_term, has_word};
use crate::program::{Body, Expr, ExprId, ExprKind, TyKind, WalkSource};

/// Whether an expression of the body takes a receiver by value, and leaves messages unread.
pub(super) fn hang_up(types: &Types<'_>, body: &Body, expr: &Expr) -> Option<(ExprId, Idiom)> {
    let (receiver, reads_all) = match &expr.kind {
        ExprKind::Call { args, .. }
            if let [only] = &**args
                && types.is_receiver(only.ty) =>
        {
            let is_dropped = matches!(types.kind(expr.ty), TyKind::Tuple([])) && modelled(types, expr).is_some();
            let mut is_drained = false;
            body.value.for_each_inside(&mut |it| {
                is_drained |= it.id.position < expr.id.position
                    && reading(types, it).is_some_and(|(own, all)| all && same(lent(own), only));
            });
            (is_dropped.then_some(only)?, is_drained)
        }
        _ => reading(types, expr)?,
    };
    // One that the function or the closure was given ends with it.
    let is_given = match &lent(receiver).kind {
        ExprKind::Local(local) => local.0 < body.params,
        ExprKind::Field { base, .. } => {
            matches!(types.kind(base.ty), TyKind::Tuple(_)) && variable_of(base) == Some(Local(0))
        }
        _ => false,
    };
    let receiver = if is_given { lent(receiver) } else { receiver };
    (types.is_receiver(receiver.ty) && !reads_all).then_some((expr.id, Idiom::HangUp(receiver.ty)))
}

/// The channel that a loop or a chain of calls reads, and whether it goes on until that is closed.
fn reading<'e>(types: &Types<'_>, expr: &'e Expr) -> Option<(&'e Expr, bool)> {
    match &expr.kind {
        ExprKind::Walk(walk) => {
            let (WalkSource::Iterable(source) | WalkSource::Pull(source)) = &walk.source;
            let mut is_left = false;
            walk.body.for_each_inside(&mut |it| {
                is_left |= matches!(it.kind, ExprKind::Break { label, .. } if label == walk.label);
            });
            let (channel, all) = source_of(types, source, matches!(walk.source, WalkSource::Pull(_)))?;
            Some((channel, all && !is_left))
        }
        ExprKind::Loop { label, body } => {
            let mut exits = 0;
            body.for_each_inside(&mut |it| {
                exits += u32::from(matches!(it.kind, ExprKind::Break { label: own, .. } if own == *label))
            });
            source_of(types, body.first_call()?, true).map(|(channel, all)| (channel, all && exits == 1))
        }
        ExprKind::Call { .. } => {
            let read = source_of(types, expr, false)?;
            (types.is_collection(expr.ty) || types.program.item_type(expr.ty).is_none()).then_some(read)
        }
        _ => None,
    }
}

fn source_of<'e>(types: &Types<'_>, expr: &'e Expr, is_repeated: bool) -> Option<(&'e Expr, bool)> {
    if types.class(types.referent(expr.ty)) == Class::SharedCell {
        return Some((expr, true));
    }
    let (model, args) = modelled(types, lent(expr))?;
    let (channel, all) = source_of(types, args.first()?, false)?;
    let is_first = channel.id == args[0].id;
    let stops = has_word(model, &[Word::Counted, Word::Advance, Word::Zip, Word::Contention])
        || is_first && !is_repeated && has_word(model, &[Word::Positional])
        || any_term(model, &|it| matches!(it, Term::Return(_)));
    (!is_first || has_word(model, &[Word::Received])).then_some((channel, all && !stops))
}
