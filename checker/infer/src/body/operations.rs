//! Values that are computed from others.

use super::frame::{Frame, Typed};
use crate::domain::{Change, Fact, FieldIndex, Keys, Name, Projection, Referent, Symbolic, Taint, Target, Value};
use crate::program::{Literal, Ty, TyKind, hash_of};
use crate::summary::Question;

pub(crate) fn literal_value(frame: &Frame<'_>, literal: &Literal) -> Value {
    match literal {
        Literal::Bool(known) => Fact::Bool(*known).into(),
        Literal::Int(known) => Fact::Int(*known).into(),
        Literal::Text(text) if let Some(name) = frame.facts.input_name(text) => Fact::Name(name).into(),
        Literal::Fixed => Value::Det,
        _ => Fact::Constant(hash_of(literal)).into(),
    }
}

/// A value that depends on all of the operands. Made of constants, it is a constant too.
pub(crate) fn mix(frame: &Frame<'_>, operands: &[Value], operation: u64) -> Value {
    let constant = operands.iter().try_fold(operation, |hash, operand| Some(hash_of((hash, operand.constant()?))));
    if let Some(hash) = constant {
        return Fact::Constant(hash).into();
    }
    let taint = operands.iter().fold(Taint::NONE, |all, operand| all.union(&frame.store.taint_of(operand)));
    let is_temporary = pieces(operands).iter().any(|it| it.referents().contains(&Referent::Temporary));
    let value = Value::leaf(taint, if is_temporary { vec![Referent::Temporary] } else { Vec::new() });
    match operands.iter().any(Value::is_failure) {
        true => value.with_fact(Fact::Failure),
        false => value,
    }
}

/// Like [`mix`], for a function that is one-to-one in `whole` while the rest is fixed.
pub(crate) fn image(frame: &Frame<'_>, whole: &Value, rest: &[Value]) -> Value {
    let operands: Vec<_> = [whole].into_iter().chain(rest).cloned().collect();
    let mixed = mix(frame, &operands, 0);
    if let (Some(&Fact::Name(name)), None) = (whole.fact(), mixed.fact())
        && (rest.is_empty() || matches!(name, Name::Input { .. }))
    {
        return mixed.with_fact(Fact::Name(name));
    }
    as_image(frame, &mixed, whole, rest)
}

/// Notes that a value is a function of the operands, and one-to-one in the only one that varies by iteration.
pub(crate) fn as_image(frame: &Frame<'_>, value: &Value, whole: &Value, rest: &[Value]) -> Value {
    let operands: Vec<_> = [whole].into_iter().chain(if rest.is_empty() { Vec::new() } else { pieces(rest) }).collect();
    let varies = |it: &&&Value| it.measure().symbols && it.taint().varies_by_iteration();
    let [only] = operands.iter().filter(varies).collect::<Vec<_>>()[..] else { return value.clone() };
    let keys: Keys = only.as_key();
    let ([base], false) = (keys.symbol_paths(), value.measure().carried) else { return value.clone() };
    let others: Vec<_> =
        operands.iter().map(|it| (!std::ptr::eq(it, only)).then(|| it.event_or(|| frame.event()))).collect();
    let base = base.injected(if rest.is_empty() { 0 } else { hash_of(others) });
    value.concretized().with_symbolic(Some(Symbolic { change: Change::Image, ..Symbolic::of(base) }))
}

/// The operands, with the fields of each tuple in its place, as those of a format's arguments.
fn pieces(operands: &[Value]) -> Vec<&Value> {
    fn fields(it: &Value) -> &[Value] {
        let tuple = it.as_data().filter(|data| data.only && it.symbolic().is_none());
        tuple.map_or(std::slice::from_ref(it), |data| &data.variants[0].1)
    }
    operands.iter().flat_map(fields).collect()
}

/// Remembers the concrete type of a trait object, or of the one that a pointer leads to.
pub(crate) fn erase(frame: &Frame<'_>, value: &Value, concrete: Ty, is_pointer: bool) -> Value {
    let describes_itself = |kind| matches!(kind, TyKind::Callable { .. } | TyKind::Future { .. } | TyKind::Dyn(_));
    let is_cell = matches!(value.referents(), [Referent::Cell(_), ..]);
    if describes_itself(frame.types.kind(concrete)) || is_cell {
        return value.clone();
    }
    let target = Target::of(value);
    match is_pointer && !target.places.is_empty() {
        true => target.project(Projection::Erased(concrete)).pointer(),
        false => value.erased(concrete),
    }
}

/// The concrete values that a trait object can hold. If it has a part of unknown type, that counts
/// as each of the workspace's objects whose type `matters`.
pub(crate) fn possible_objects(
    frame: &mut Frame<'_>,
    object: &Value,
    ty: Ty,
    matters: &dyn Fn(Ty) -> bool,
) -> Vec<Typed> {
    let mut parts: Vec<_> = object.concrete_parts().into_iter().map(|(ty, value)| Typed::new(value, ty)).collect();
    if let (Some(unknown), TyKind::Dyn(owner)) = (object.unknown_part().filter(Value::is_open), frame.types.kind(ty)) {
        let known = parts.len();
        let objects = frame.summaries.objects(owner);
        parts.extend(
            objects.iter().filter(|it| matters(**it)).map(|it| Typed::new(unknown.field(FieldIndex::erased(*it)), *it)),
        );
        if parts.len() > known {
            frame.ask(&unknown, Question::Type);
        }
    }
    parts
}

/// A value that depends on all of these, and may lead to whatever they do.
pub(crate) fn holding(frame: &Frame<'_>, values: &[Value]) -> Value {
    let referents: Vec<_> = values.iter().flat_map(Value::all_referents).map(Referent::blurred).collect();
    let mixed = mix(frame, values, 2);
    if referents.is_empty() { mixed } else { Value::leaf(mixed.taint(), referents) }
}

pub(crate) fn negated(frame: &Frame<'_>, value: Value) -> Value {
    match value.fact() {
        Some(Fact::Bool(known)) => Fact::Bool(!known).into(),
        Some(Fact::Equality(pairs, expected)) => value.with_fact(Fact::Equality(pairs.clone(), !expected)),
        Some(Fact::Decides(outcomes)) => value.with_fact(Fact::Decides([outcomes[1], outcomes[0]].into())),
        _ => mix(frame, &[value], 1),
    }
}

pub(crate) fn taint_of_all(frame: &Frame<'_>, values: &[Typed]) -> Taint {
    values.iter().fold(Taint::NONE, |all, typed| all.union(&frame.store.taint_of(&typed.value)))
}
