//! What a body of a dependency does for its own ends, and that its caller does not see vary.

use det_check_ir::BinaryOp;
use det_check_ir::spec::{Term, Word};

use super::terms::{any_term, has_word};
use super::types::Types;
use crate::program::{Body, Cast, Expr, ExprKind, Ty, TyKind};

#[derive(Clone, Copy, Default)]
pub(crate) struct Machinery {
    /// It reads or writes through raw pointers, or moves them along.
    pub(crate) is_unsafe: bool,
    /// Its addresses serve to align, to measure or to find memory.
    pub(crate) has_addresses: bool,
    /// It makes a hasher's seed or hashes with one, but not both, as a hash table does.
    pub(crate) has_seeds: bool,
    pub(crate) hashes: bool,
    /// Its statics only keep what it would otherwise compute again, as for the features of the processor.
    pub(crate) is_cache: bool,
}

impl Machinery {
    pub(super) fn of(types: &Types<'_>, body: &Body) -> Machinery {
        let (mut is_unsafe, mut computes, mut casts, mut seeds, mut hashes) = (false, false, false, false, false);
        body.value.for_each_inside(&mut |expr| match &expr.kind {
            ExprKind::Deref(pointer) => is_unsafe |= is_raw(types, pointer.ty),
            ExprKind::Binary(op, ..) => computes |= matches!(op, BinaryOp::Sub | BinaryOp::BitAnd | BinaryOp::Rem),
            ExprKind::Cast(Cast::Address, _) => casts = true,
            ExprKind::Call { callee, args } => {
                let spec = types.library.function(callee.function, &callee.args);
                let model = spec.and_then(|it| it.model.as_ref());
                let is_pointer = |it: &Expr| is_raw(types, it.ty);
                let touches = |model| any_term(model, &|it| matches!(it, Term::Load(_) | Term::Store(..)));
                is_unsafe |= args.iter().any(is_pointer)
                    && types.trait_of(callee.function).is_none()
                    && model.is_none_or(touches);
                is_unsafe |= model.is_some_and(|it| has_word(it, &[Word::Reinterpret]));
                casts |= spec.is_some_and(|it| it.source == Some(det_check_ir::Rule::Address));
                seeds |= types.is_seed(expr.ty);
                hashes |= model.is_some_and(|it| has_word(it, &[Word::Seed]));
            }
            _ => {}
        });
        let takes_a_pointer = body.locals[..body.params as usize].iter().any(|it| is_raw(types, it.ty));
        let is_aligning = casts && (computes || takes_a_pointer || !yields_a_number(types, body));
        Machinery {
            is_unsafe,
            has_addresses: is_unsafe || is_aligning,
            has_seeds: !(seeds && hashes),
            hashes,
            is_cache: is_cache(types, body),
        }
    }
}

/// Whether each use of a static reads or sets it as a whole, both happen, and no caller has a say in the value.
fn is_cache(types: &Types<'_>, body: &Body) -> bool {
    let (mut uses, mut plain_uses, mut reads, mut writes, mut counts, mut is_closed) =
        (0, 0, false, false, false, true);
    body.value.for_each_inside(&mut |expr| match &expr.kind {
        ExprKind::Static(_) => uses += 1,
        ExprKind::Binary(op, ..) | ExprKind::Update { op, .. } => counts |= matches!(op, BinaryOp::Add | BinaryOp::Sub),
        ExprKind::Call { callee, args }
            if args.first().is_some_and(|it| matches!(it.bare().kind, ExprKind::Static(_))) =>
        {
            let Some(model) = types.model(callee).filter(|it| !has_word(it, &[Word::Update, Word::Commute])) else {
                return;
            };
            let is_write = any_term(model, &|it| matches!(it, Term::Store(..)));
            let is_read = any_term(model, &|it| matches!(it, Term::Load(_)));
            let is_constant = |arg: &Expr| match &arg.bare().kind {
                ExprKind::Closure { captures, .. } => captures.is_empty(),
                kind => matches!(kind, ExprKind::Function(_)),
            };
            plain_uses += usize::from(is_read || is_write);
            (reads, writes) = (reads || is_read, writes || is_write);
            is_closed &= !is_write || body.params == 0 || args[1..].iter().all(is_constant);
        }
        _ => {}
    });
    uses == plain_uses && reads && writes && is_closed && (!counts || body.params > 0)
}

fn is_raw(types: &Types<'_>, ty: Ty) -> bool {
    types.is_address(ty) && !types.is_code(ty)
}

/// An address that only decides a branch or a `bool` is compared with another.
fn yields_a_number(types: &Types<'_>, body: &Body) -> bool {
    types.kind(body.value.ty) != TyKind::Bool
}
