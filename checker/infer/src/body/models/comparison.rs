//! Comparing values, and finding out what a tie says about them.

use det_check_ir::spec::{Arrangement, Class, Role};

use super::observation;
use crate::body::frame::{Frame, Typed};
use crate::body::{apply, operations};
use crate::domain::{
    Aspect, Fact, Family, FieldIndex, Pairs, Part, Path, SymbolPath, Symbolic, Taint, Value, equality, ties,
};
use crate::facts::Content;
use crate::limits::DEEPEST_NESTING;
use crate::program::{FnId, Ty, TyKind, hash_of};

/// The ordering of two values, by the trait that `caller` belongs to if that is the partial one.
pub(crate) fn compared(frame: &mut Frame<'_>, caller: FnId, left: &Typed, right: &Typed) -> Value {
    let types = frame.types;
    let is_partial =
        types.library.role(Role::PartialCmp).iter().any(|it| types.trait_of(*it) == types.trait_of(caller));
    let (taint, pairs) = compare(frame, if is_partial { Role::PartialCmp } else { Role::Cmp }, left, &right.value, 0);
    ordering(taint, pairs)
}

fn compare(frame: &mut Frame<'_>, role: Role, left: &Typed, right: &Value, depth: u32) -> (Taint, Pairs) {
    let types = frame.types;
    let ty = types.peeled(left.ty);
    if let Some(target) = types.pointee(ty) {
        let (a, b) = (frame.store.dereference(&left.value), frame.store.dereference(right));
        return compare(frame, role, &left.with(a, target), &b, depth + 1);
    }
    if let Some(own) = types.role_impl(role, &[ty]) {
        let result = apply::call_body(frame, &own, &[left.value.clone(), right.clone()]);
        let ordering = if role == Role::Cmp { result.clone() } else { result.field(FieldIndex::payload(1)) };
        return (result.taint(), ties(&ordering).unwrap_or_default());
    }
    let methods = types.library.role(role);
    if !types.holds(ty, Content::Inexact) && !methods.iter().any(|it| types.holds(ty, Content::Special(*it))) {
        return (frame.store.taint_of(&left.value).union(&frame.store.taint_of(right)), pairs_of(&left.value, right));
    }
    let (mut taint, mut pairs) = (Taint::NONE, Pairs::new());
    match types.fields(ty).filter(|_| types.has_one_variant(ty) && depth < DEEPEST_NESTING) {
        Some(fields) => {
            for &(field, ty) in fields {
                let (more, tied) =
                    compare(frame, role, &left.with(left.value.field(field), ty), &right.field(field), depth + 1);
                taint.add(&more);
                pairs.extend(tied);
            }
        }
        None => [&left.value, right]
            .into_iter()
            .for_each(|it| taint.add(&observation::shown(frame, methods, &left.with(it.clone(), ty)).taint())),
    }
    (taint, pairs)
}

/// An ordering under which only identical values tie.
pub(crate) fn identical(left: &Value, right: &Value) -> Value {
    ordering(left.taint().union(&right.taint()), pairs_of(left, right))
}

/// The parts in which two values of a type are identical if its `Eq` or its `Ord` says that they are equal.
pub(crate) fn compared_parts(frame: &mut Frame<'_>, ty: Ty, role: Role) -> Vec<Path> {
    let [left, right] = [(); 2].map(|()| SymbolPath::whole(frame.new_symbol(false)));
    let [left, right] = [left, right].map(|it| Typed::new(Value::Det.with_symbolic(Some(Symbolic::of(it))), ty));
    let (before, by_eq) = (frame.store.clone(), role == Role::Eq && frame.types.is_special_for(role, ty));
    let (pairs, _) = frame.observing(|frame| match by_eq.then(|| equal(frame, &left, &right)) {
        Some(truth) => {
            if let Some(Fact::Equality(pairs, true)) = truth.fact() {
                pairs.clone()
            } else {
                Pairs::new()
            }
        }
        None => compare(frame, Role::Cmp, &left, &right.value, 0).1,
    });
    frame.store = before;
    pairs.into_iter().filter(|(a, b)| a.path == b.path && a.symbol != b.symbol).map(|(a, _)| a.path).collect()
}

/// The same for the keys of a table.
pub(crate) fn key_parts(frame: &mut Frame<'_>, table: Ty) -> Vec<Path> {
    let types = frame.types;
    let is_sorted = matches!(types.class(table), Class::Set(Arrangement::Sorted) | Class::Map(Arrangement::Sorted));
    let (key, role) = (types.type_arg(table, 0), if is_sorted { Role::Cmp } else { Role::Eq });
    match types.holds(key, Content::Inexact) || types.is_special_for(role, key) {
        true => compared_parts(frame, key, role),
        false => vec![Path::default()],
    }
}

/// Parts on each of which no two keys of a table agree.
pub(crate) fn identities(frame: &mut Frame<'_>, table: Ty) -> Vec<Path> {
    let compared = key_parts(frame, table);
    if Path::default().is_covered_by(&compared) {
        return vec![Path::default()];
    }
    let own = Path::new(&[Part::Aspect(Aspect::Identity)]);
    let is_by_eq = frame.types.is_special_for(Role::Eq, frame.types.type_arg(table, 0))
        && !matches!(frame.types.class(table), Class::Set(Arrangement::Sorted) | Class::Map(Arrangement::Sorted));
    // What `eq` compares is known exactly, but an ordering may look at more.
    if let ([only], true) = (&compared[..], is_by_eq) { vec![own, only.clone()] } else { vec![own] }
}

pub(crate) fn equal(frame: &mut Frame<'_>, left: &Typed, right: &Typed) -> Value {
    let types = frame.types;
    let ty = types.referent(left.ty);
    let [a, b] = [left, right].map(|side| {
        let value =
            if types.pointee(side.ty).is_some() { frame.store.dereference(&side.value) } else { side.value.clone() };
        let is_table = matches!(types.class(ty), Class::Set(_) | Class::Map(_))
            && (value.as_sequence().is_some() || value.measure().inputs);
        if is_table { value.with_sequence(|_, sequence| sequence.order = Taint::NONE) } else { value }
    });
    if let Some(own) = types.role_impl(Role::Eq, &[ty, types.referent(right.ty)]) {
        return apply::call_body(frame, &own, &[a, b]);
    }
    let methods = types.library.role(Role::Eq);
    let taint = [(&a, left.ty), (&b, right.ty)]
        .map(|(value, ty)| observation::shown(frame, methods, &Typed::new(value.clone(), types.referent(ty))).taint());
    let taint = taint[0].union(&taint[1]);
    let is_faithful =
        !types.holds(ty, Content::Inexact) && !methods.iter().any(|it| types.holds(ty, Content::Special(*it)));
    if is_faithful { equality(&a, &b, taint) } else { taint.into() }
}

/// An operation of a family that commutes on the types where it is exact.
pub(crate) fn commute(frame: &mut Frame<'_>, family: Family, left: &Typed, right: &Typed) -> Value {
    let types = frame.types;
    let ty = types.referent(left.ty);
    let (a, b) = (&left.value, &right.value);
    let commutes = match family {
        Family::Min | Family::Max if types.kind(ty) == TyKind::Float => true,
        Family::Min | Family::Max => {
            let is_plain =
                !types.holds(ty, Content::Inexact) && !types.has_referents(a, ty) && !types.has_referents(b, ty);
            let is_own = types.library.role(Role::Cmp).iter().any(|it| types.holds(ty, Content::Special(*it)));
            if !(is_plain && (!is_own || Path::default().is_covered_by(&compared_parts(frame, ty, Role::Cmp))))
                || !(a.measure().carried || b.measure().carried)
            {
                let (taint, _) = compare(frame, Role::Cmp, left, b, 0);
                return a.detached().join(&b.detached()).concretized().opened(false).under(&taint);
            }
            true
        }
        Family::SaturatingAdd | Family::SaturatingSub => types.kind(ty) == TyKind::Int { signed: false },
        // A model that states no type vouches for the operation itself.
        _ => types.is_integer(ty) || ty == types.unknown,
    };
    match commutes {
        true => a.combined(family, b, family != Family::SaturatingSub),
        false => operations::mix(frame, &[a.clone(), b.clone()], hash_of(family)),
    }
}

/// One ordering, and another where that ties.
pub(crate) fn then(first: &Value, second: &Value) -> Value {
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
