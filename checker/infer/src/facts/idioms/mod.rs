//! Statements that mean something together which none of them means alone. They are recognised once
//! for each body, and then run as what they amount to.

mod calls;
mod cells;
mod channels;
mod distances;
mod extrema;
mod fixpoints;
mod guards;
mod idiom;
mod pulls;
mod selections;
mod shapes;
mod upserts;

pub(crate) use self::calls::completed;
pub(crate) use self::cells::operands as cell_operands;
pub(crate) use self::extrema::operands as extremum_operands;
use self::idiom::Found;
pub(crate) use self::idiom::{Guard, Idiom, Selection, Start};
pub(crate) use self::pulls::{is_transposed, leading_pull, tested_pull};

pub(crate) use self::shapes::{family, operands};
pub(super) use self::shapes::{lent, mentions, modelled, original, same, same_in, variable_of};
use super::types::Types;
use crate::program::{Body, ExprKind, FnId};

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
