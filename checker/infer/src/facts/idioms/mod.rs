//! Statements that mean something together which none of them means alone. They are recognised once
//! for each body, and then run as what they amount to.

mod calls;
mod cells;
mod channels;
mod distances;
mod extrema;
mod fixpoints;
mod guards;
mod pulls;
mod selections;
mod shapes;
mod upserts;

use std::sync::Arc;

use det_check_ir::spec::Family;
use det_check_ir::{Local, Span};
use rustc_hash::FxHashMap;

pub(crate) use self::calls::completed;
pub(crate) use self::cells::operands as cell_operands;
pub(crate) use self::extrema::operands as extremum_operands;
pub(crate) use self::guards::Guard;
pub(crate) use self::pulls::tested_pull;
pub(crate) use self::selections::Selection;
pub(crate) use self::shapes::{any_term, family, operands};
pub(super) use self::shapes::{has_word, lent, mentions, modelled, original, same, same_in, variable_of};
use super::types::Types;
use crate::program::{Body, ExprId, ExprKind, FnId, Ty};

#[derive(Clone)]
pub(crate) enum Idiom {
    /// A map's entry starts with its first operand, as in `entry(k).and_modify(|n| *n += x).or_insert(x)`,
    /// or in `entry(k).or_insert(x)` before a statement that takes the maximum of it and `x`.
    ///
    /// Read step by step, the first iteration to reach a key does something else than the others. It
    /// amounts to this: the entry starts with the operation's identity, and is then updated.
    Upsert { is_amended: bool, start: Start },
    /// The same as an `if let` or a `match`, whose first or only arm for an occupied entry binds `variable`.
    BranchedUpsert { variable: Local, arm: usize, start: Start },
    /// The statement that starts with this expression takes an element from the variable, and `second`
    /// asks for another to learn whether that was the only one.
    TwoPulls { variable: Local, first: (ExprId, Span), second: (ExprId, Ty) },
    /// A loop takes elements from a list by this call, and does nothing else with the list but add to it.
    WorkList,
    /// A loop finds a key by this call and only removes it, until none is found.
    Eviction,
    /// This call tests whether a key is new to a collection.
    Guard(Arc<Guard>),
    /// This call adds the key that the guard with this number has found to be new.
    Guarded(u32),
    /// This call makes a lazy iterator, and other code may run before that does.
    Deferred,
    /// Code goes on after this call only if it yields a value. Otherwise it panics, or it `returns`.
    MustSucceed { returns: bool },
    /// This checked operation is all that a fold does in each step, and the fold ends where it fails.
    FoldStep,
    /// `cell.set(cell.get() + x)`, or `if x > cell.get() { cell.set(x) }`.
    CellUpdate,
    /// This path is that of a file which the same block, or its struct, moves away.
    ScratchPath,
    /// This drops a receiver of the given type, which may not have had every message.
    HangUp(Ty),
    /// This reads the set at the given place, in a loop that grows the set until it is closed under some rules.
    Settling(ExprId),
    /// This statement keeps the extremum so far in an `Option`.
    Extremum(Family),
    /// This subtracts the addresses that are read at these places, which lie in one slice.
    Distance(Arc<[Span]>),
    /// This `if` gives a value to an `Option` that has none. Where it does not, the `Option` has one already.
    Completion,
    /// This filter leaves elements of one variant.
    Selection(Arc<Selection>),
}

/// What a vacant entry counts as.
#[derive(Clone, Copy)]
pub(crate) enum Start {
    Identity(Family),
    /// An empty collection of this type.
    Empty(Ty),
}

type Found = FxHashMap<ExprId, Idiom>;

pub(super) fn find(types: &Types<'_>, id: FnId, body: &Body) -> Found {
    let mut found = Found::default();
    calls::find_deferred(types, &body.value, false, &mut found);
    found.extend(calls::fold_step(types, id, body));
    found.extend(fixpoints::round(types, id, body).into_iter().flatten());
    body.value.for_each_inside(&mut |expr| {
        found.extend(calls::must_succeed(types, expr));
        found.extend(channels::hang_up(types, body, expr));
        found.extend(distances::distance(types, id, body, expr).map(|it| (expr.id, it)));
        match &expr.kind {
            ExprKind::Call { args, .. } if args.len() == 2 => {
                let idiom = upserts::amended_entry(types, expr)
                    .or_else(|| cells::update(types, expr).map(|_| Idiom::CellUpdate));
                let idiom = idiom.or_else(|| Some(Idiom::Selection(selections::find(types, expr)?.into())));
                found.extend(idiom.map(|it| (expr.id, it)))
            }
            ExprKind::If { .. } | ExprKind::Match { .. } => {
                let idiom = upserts::branched(types, expr).or_else(|| extrema::optional(types, expr));
                let idiom = idiom.or_else(|| cells::extremum(types, expr).map(|_| Idiom::CellUpdate));
                let idiom = idiom.or_else(|| calls::completed(types, expr).map(|_| Idiom::Completion));
                found.extend(idiom.map(|it| (expr.id, it)))
            }
            ExprKind::Walk(_) | ExprKind::Loop { .. } => {
                found.extend(pulls::work_list(types, expr).or_else(|| pulls::eviction(types, expr)))
            }

            ExprKind::Construct { .. } => found.extend(calls::scratch_fields(types, body, expr)),
            ExprKind::Assign { .. } => found.extend(extrema::optional(types, expr).map(|it| (expr.id, it))),
            ExprKind::Block(block) => {
                found.extend(calls::scratch_paths(types, block).chain(fixpoints::find(types, block)));
                for at in 0..=block.statements.len() {
                    found.extend(
                        upserts::started_extremum(types, block, at).or_else(|| pulls::two_pulls(types, block, at)),
                    );
                }
            }
            _ => {}
        }
    });
    let mut guards = Found::default();
    guards::find(types, id, body, &mut guards);
    guards.extend(found);
    guards
}
