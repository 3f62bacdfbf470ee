//! The types whose handles or borrows the program counts, as by `Rc::strong_count` and `Weak::upgrade`.
//!
//! Clones and drops of all other types need no tracking.

use det_check_ir::spec::{Class, ExtraWord, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::content::Content;
use super::idioms::any_term;
use super::types::Types;
use crate::program::{ExprKind, Ty, TyKind, hash_of};

impl Types<'_> {
    pub(super) fn find_counters(&self) -> FxHashSet<u64> {
        let (mut counters, mut asks) = (FxHashSet::default(), FxHashMap::default());
        for id in &self.program.functions {
            self.program.for_each_expression(*id, &mut |expr| {
                let ExprKind::Call { callee, args } = &expr.kind else { return };
                let model = || self.library.function(callee.function, &callee.args)?.model.as_ref();
                if *asks.entry(callee.function).or_insert_with(|| model().is_some_and(asks_for_uses)) {
                    counters.extend(args.first().map(|it| self.counter(it.ty)));
                }
            });
        }
        counters
    }

    /// Whether some code puts a cell's guard where it can outlast an iteration of a loop.
    pub(super) fn finds_a_kept_guard(&self) -> bool {
        let wraps_one = |ty| self.holds(ty, Content::Guard) && !self.is_guard(ty);
        let mut is_found = false;
        for id in &self.program.functions {
            self.program.for_each_expression(*id, &mut |expr| {
                is_found |= match &expr.kind {
                    ExprKind::Assign { place, .. } => self.holds(place.ty, Content::Guard),
                    ExprKind::Borrow { place, mutable: true } => wraps_one(place.ty),
                    ExprKind::Call { callee, args } => {
                        let forgets =
                            || self.library.function(callee.function, &callee.args).is_some_and(|it| it.forgets);
                        self.is_collection(expr.ty) && wraps_one(expr.ty)
                            || args.iter().any(|it| self.is_guard(it.ty)) && forgets()
                    }
                    _ => false,
                }
            });
        }
        is_found
    }

    pub(super) fn is_guard(&self, ty: Ty) -> bool {
        matches!(self.class(ty), Class::Guard | Class::Pointer { .. })
            && matches!(self.kind(ty), TyKind::Adt(id, _) if self.program.adt(id).borrows)
    }

    /// Names the count that all values of a type share, whatever its type arguments are.
    pub(crate) fn counter(&self, ty: Ty) -> u64 {
        let ty = self.referent(ty);
        match self.kind(ty) {
            TyKind::Adt(id, _) if self.is_local_adt(ty) => hash_of(&self.program.adt(id).name),
            TyKind::Adt(id, args) => hash_of((&self.program.adt(id).name, args.first().map(|it| self.counter(*it)))),
            TyKind::Dyn(Some(id)) => hash_of(&self.program.trait_(id).name),
            kind => hash_of(std::mem::discriminant(&kind)),
        }
    }

    pub(crate) fn is_counted(&self, ty: Ty) -> bool {
        !self.counters.is_empty() && self.counters.contains(&self.counter(ty))
    }

    /// A shared reference, or a pointer like `Rc`.
    pub(crate) fn is_shared_pointer(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Ref { mutable: false, .. }) || self.class(ty) == Class::Pointer { shared: true }
    }
}

fn asks_for_uses(model: &Term) -> bool {
    any_term(model, &|it| matches!(ExtraWord::of(it), Some((ExtraWord::Uses, _))))
}
