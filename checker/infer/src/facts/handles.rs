//! The types whose handles or borrows the program counts, as by `Rc::strong_count` and `Weak::upgrade`.
//!
//! Clones and drops of all other types need no tracking.

use det_check_ir::spec::{Class, ExtraWord, Role, Term};
use rustc_hash::FxHashSet;

use super::idioms::any_term;
use super::types::Types;
use crate::program::{Expr, ExprKind, Ty, TyKind, hash_of};

impl Types<'_> {
    pub(super) fn find_counters(&self) -> FxHashSet<u64> {
        let mut counters = FxHashSet::default();
        for (_, body) in self.program.bodies() {
            body.value.for_each_inside(&mut |expr| counters.extend(self.counters_asked_by(expr)));
        }
        counters
    }

    /// Receivers are counted where a collection holds them, since only then may it vary which are dropped.
    pub(super) fn counters_asked_by(&self, expr: &Expr) -> Option<u64> {
        let ExprKind::Call { callee, args } = &expr.kind else { return None };
        let receiver = self.type_args(expr.ty).iter().find(|it| self.is_collection(expr.ty) && self.is_receiver(**it));
        let model = || self.library.function(callee.function, &callee.args)?.model.as_ref();
        let subject = args.first().map(|it| &it.ty).filter(|_| model().is_some_and(asks_for_uses));
        receiver.or(subject).map(|it| self.counter(*it))
    }

    pub(super) fn is_guard(&self, ty: Ty) -> bool {
        matches!(self.class(ty), Class::Guard | Class::Pointer { .. })
            && matches!(self.kind(ty), TyKind::Adt(id, _) if self.program.adt(id).borrows)
    }

    /// Names the count that all values of a type share, whatever its type arguments are.
    pub(crate) fn counter(&self, ty: Ty) -> u64 {
        let ty = self.referent(ty);
        match self.kind(ty) {
            TyKind::Adt(_, [message, ..]) if self.class(ty) == Class::SharedCell => {
                hash_of(("channel", self.counter(*message)))
            }
            TyKind::Adt(id, _) if self.is_local_adt(ty) => hash_of(&self.program.adt(id).name),
            TyKind::Adt(id, args) => hash_of((&self.program.adt(id).name, args.first().map(|it| self.counter(*it)))),
            TyKind::Dyn(Some(id)) => hash_of(&self.program.trait_(id).name),
            kind => hash_of(std::mem::discriminant(&kind)),
        }
    }

    pub(crate) fn is_counted(&self, ty: Ty) -> bool {
        !self.counters.is_empty() && self.counters.contains(&self.counter(ty))
    }

    pub(crate) fn is_receiver(&self, ty: Ty) -> bool {
        let can_be_walked =
            || self.library.role(Role::IntoIter).iter().any(|it| self.library.for_type(*it, ty).is_some());
        self.class(ty) == Class::SharedCell && can_be_walked()
    }

    /// A shared reference, or a pointer like `Rc`.
    pub(crate) fn is_shared_pointer(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Ref { mutable: false, .. }) || self.class(ty) == Class::Pointer { shared: true }
    }
}

fn asks_for_uses(model: &Term) -> bool {
    any_term(model, &|it| matches!(ExtraWord::of(it), Some((ExtraWord::Uses, _))))
}
