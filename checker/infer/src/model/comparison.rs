//! Comparing values, and finding out what a tie says about them.

use det_check_ir::spec::{Class, Family, Role};
use det_check_ir::{FnId, Ty, TyKind};

use crate::domain::{Fact, Field, Ident, Pairs, Path, Taint, Track, Value};
use crate::interpret::{Frame, Typed, ties};
use crate::types::Content;

impl Frame<'_> {
    /// The ordering of two values, by the trait that `caller` belongs to if that is the partial one.
    pub(super) fn compared(&mut self, caller: FnId, left: &Typed, right: &Typed) -> Value {
        let engine = self.engine;
        let is_partial =
            engine.library.role(Role::PartialCmp).iter().any(|it| engine.trait_of(*it) == engine.trait_of(caller));
        let (taint, pairs) = self.compare(if is_partial { Role::PartialCmp } else { Role::Cmp }, left, &right.value, 0);
        ordering(taint, pairs)
    }

    fn compare(&mut self, role: Role, left: &Typed, right: &Value, depth: u32) -> (Taint, Pairs) {
        let engine = self.engine;
        let ty = engine.peeled(left.ty);
        if let Some(target) = engine.pointee(ty) {
            let (a, b) = (self.dereference(&left.value), self.dereference(right));
            return self.compare(role, &left.with(a, target), &b, depth + 1);
        }
        if let Some(own) = engine.role_impl(role, &[ty]) {
            let result = self.call_body(&own, &[left.value.clone(), right.clone()]);
            let ordering = if role == Role::Cmp { result.clone() } else { result.field(Field::payload(1)) };
            return (result.taint(), ties(&ordering).unwrap_or_default());
        }
        let methods = engine.library.role(role);
        if !engine.holds(ty, Content::Inexact) && !methods.iter().any(|it| engine.holds(ty, Content::Special(*it))) {
            return (self.taint_of(&left.value).union(&self.taint_of(right)), pairs_of(&left.value, right));
        }
        let (mut taint, mut pairs) = (Taint::NONE, Pairs::new());
        match engine.fields(ty).filter(|_| engine.has_one_variant(ty) && depth < 8) {
            Some(fields) => {
                for (field, ty) in fields {
                    let (more, tied) =
                        self.compare(role, &left.with(left.value.field(field), ty), &right.field(field), depth + 1);
                    taint.add(&more);
                    pairs.extend(tied);
                }
            }
            None => [&left.value, right]
                .into_iter()
                .for_each(|it| taint.add(&self.shown(methods, &left.with(it.clone(), ty)).taint())),
        }
        (taint, pairs)
    }

    /// An ordering under which only identical values tie.
    pub(super) fn identical(&mut self, left: &Value, right: &Value) -> Value {
        ordering(left.taint().union(&right.taint()), pairs_of(left, right))
    }

    /// The parts in which two values of a type are identical if `cmp` says that they are equal.
    pub(super) fn compared_parts(&mut self, ty: Ty) -> Vec<Path> {
        let engine = self.engine;
        let is_own = |role| engine.library.role(role).iter().any(|it| engine.holds(ty, Content::Special(*it)));
        if is_own(Role::Eq) && !is_own(Role::Cmp) {
            return Vec::new();
        }
        let [left, right] = [(); 2].map(|()| Ident::whole(self.new_symbol(false)));
        let named = |ident: &Ident| Value::Det.with_track(Some(Track::of(ident.clone())));
        let before = self.store.clone();
        let ((_, pairs), _) =
            self.observing(|frame| frame.compare(Role::Cmp, &Typed::new(named(&left), ty), &named(&right), 0));
        self.store = before;
        pairs.into_iter().filter(|(a, b)| a.path == b.path && a.symbol != b.symbol).map(|(a, _)| a.path).collect()
    }

    pub(super) fn equal(&mut self, left: &Typed, right: &Typed) -> Value {
        let engine = self.engine;
        let ty = engine.referent(left.ty);
        let [a, b] = [left, right].map(|side| {
            let value =
                if engine.pointee(side.ty).is_some() { self.dereference(&side.value) } else { side.value.clone() };
            let is_table = matches!(engine.class(ty), Class::Set(_) | Class::Map(_)) && value.as_sequence().is_some();
            if is_table { value.with_sequence(|_, sequence| sequence.order = Taint::NONE) } else { value }
        });
        if let Some(own) = engine.role_impl(Role::Eq, &[ty, engine.referent(right.ty)]) {
            return self.call_body(&own, &[a, b]);
        }
        let methods = engine.library.role(Role::Eq);
        let taint = [(&a, left.ty), (&b, right.ty)]
            .map(|(value, ty)| self.shown(methods, &Typed::new(value.clone(), engine.referent(ty))).taint());
        let taint = taint[0].union(&taint[1]);
        let is_faithful =
            !engine.holds(ty, Content::Inexact) && !methods.iter().any(|it| engine.holds(ty, Content::Special(*it)));
        if is_faithful { self.equality(&a, &b, taint) } else { taint.into() }
    }

    /// An operation of a family that commutes on the types where it is exact.
    pub(super) fn commute(&mut self, family: Family, left: &Typed, right: &Typed) -> Value {
        let engine = self.engine;
        let ty = engine.referent(left.ty);
        let (a, b) = (&left.value, &right.value);
        let commutes = match family {
            Family::Min | Family::Max => {
                let is_plain = !engine.holds(ty, Content::Inexact) && !a.measure().handles && !b.measure().handles;
                let is_own = engine.library.role(Role::Cmp).iter().any(|it| engine.holds(ty, Content::Special(*it)));
                if !(is_plain && (!is_own || Path::default().is_covered_by(&self.compared_parts(ty))))
                    || !(a.measure().carried || b.measure().carried)
                {
                    let (taint, _) = self.compare(Role::Cmp, left, b, 0);
                    return a.settled().join(&b.settled()).untracked().opened(false).under(&taint);
                }
                true
            }
            Family::SaturatingAdd | Family::SaturatingSub => engine.kind(ty) == TyKind::Int { signed: false },
            // A model that states no type vouches for the operation itself.
            _ => engine.is_integer(ty) || ty == engine.unknown,
        };
        match commutes {
            true => a.combined(family, b, family != Family::SaturatingSub),
            false => self.mix(&[a.clone(), b.clone()], crate::domain::hash_of(family)),
        }
    }
}

/// One ordering, and another where that ties.
pub(super) fn then(first: &Value, second: &Value) -> Value {
    let taint = first.taint().union(&second.taint());
    match (ties(first), ties(second)) {
        (Some(a), Some(b)) => ordering(taint, [a, b].concat()),
        (None, _) => first.clone(),
        (_, None) => second.under(&taint),
    }
}

fn ordering(taint: Taint, pairs: Pairs) -> Value {
    if pairs.is_empty() { taint.into() } else { Value::from(taint).with_fact(Fact::Ties(pairs)) }
}

fn pairs_of(left: &Value, right: &Value) -> Pairs {
    let others = right.certain_parts();
    let partner = |(path, part)| Some((part, others.iter().find(|(other, _)| *other == path)?.1.clone()));
    left.certain_parts().into_iter().filter_map(partner).collect()
}
