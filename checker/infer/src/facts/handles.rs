//! The types whose handles or borrows the program counts, as by `Rc::strong_count` and `Weak::upgrade`.
//!
//! Clones and drops of all other types need no tracking.

use det_check_ir::Local;
use det_check_ir::spec::{Class, ExtraWord, Role, Term, Word};
use rustc_hash::FxHashSet;

use super::idioms::modelled;
use super::terms::any_term;
use super::types::Types;
use crate::program::{Body, Expr, ExprKind, Statement, Ty, TyKind, hash_of};

impl Types<'_> {
    pub(super) fn find_counters(&self) -> FxHashSet<u64> {
        let mut counters = FxHashSet::default();
        for (_, body) in self.program.bodies() {
            counters.extend(self.counters_asked_by(body));
        }
        counters
    }

    /// A count that only decides whether `unwrap` panics is not asked for.
    pub(super) fn counters_asked_by(&self, body: &Body) -> Vec<u64> {
        let mut asked = Vec::new();
        body.value.for_each_inside(&mut |expr| {
            if let Some((Term::Word(Word::Payload, _), [outcome, ..])) = modelled(self, expr)
                && self.stream(self.type_arg(outcome.ty, 0)).is_none()
            {
                asked.retain(|(call, _)| *call != outcome.bare().id);
            }
            asked.extend(self.counter_of(expr).map(|it| (expr.id, it)));
        });
        asked.into_iter().map(|(_, counter)| counter).collect()
    }

    /// Receivers are counted where a collection holds them, since only then may it vary which are dropped.
    fn counter_of(&self, expr: &Expr) -> Option<u64> {
        let (callee, subject) = match (&expr.kind, self.kind(expr.ty)) {
            (ExprKind::Call { callee, args }, _) => (callee, args.first().map(|it| &it.ty)),
            (ExprKind::Function(callee), TyKind::Callable { params, .. }) => (callee, params.first()),
            _ => return None,
        };
        let receiver = self.type_args(expr.ty).iter().find(|it| self.is_collection(expr.ty) && self.is_receiver(**it));
        let model = || self.library.function(callee.function, &callee.args)?.model.as_ref();
        let subject = subject.filter(|_| model().is_some_and(asks_for_uses));
        receiver.or(subject).map(|it| self.counter(*it))
    }

    pub(super) fn upgraded_variables(&self, body: &Body) -> Vec<Local> {
        let is_upgrade = |call: &Expr| matches!(modelled(self, call), Some((model, [weak])) if asks_for_uses(model) && self.class(self.type_arg(call.ty, 0)) == Class::Pointer { shared: true } && self.pointee(weak.ty).is_none());
        let mut variables = Vec::new();
        body.value.for_each_inside(&mut |expr| match &expr.kind {
            _ if self.counters.is_empty() => {}
            ExprKind::Temporary(local, value) if is_upgrade(value) => variables.push(*local),
            ExprKind::Test { place, pattern } if is_upgrade(place) => variables.extend(pattern.bound_locals()),
            ExprKind::Match { scrutinee, arms } if is_upgrade(scrutinee) => {
                variables.extend(arms.iter().flat_map(|it| it.pattern.bound_locals()))
            }
            ExprKind::Block(block) => block.statements.iter().filter(|it| is_upgrade(it.value())).for_each(|it| {
                variables.extend(if let Statement::Let { pattern, .. } = it {
                    pattern.bound_locals()
                } else {
                    Vec::new()
                })
            }),
            _ => {}
        });
        variables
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
