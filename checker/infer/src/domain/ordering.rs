//! What a comparison tells of the elements that were compared.

use super::fact::Fact;
use super::field::Variant;
use super::store::Store;
use super::symbol::Pairs;
use super::taint::Taint;
use super::value::{Data, Node, Shape, Value};

/// The variants of `Ordering`.
const LESS: u32 = 0;
pub(crate) const EQUAL: u32 = 1;
const GREATER: u32 = 2;

/// The pairs that are identical if an ordering is `Equal`, or nothing if it never is.
pub(crate) fn ties(ordering: &Value) -> Option<Pairs> {
    match (ordering.fact(), ordering.as_data()) {
        (Some(Fact::Ties(pairs)), _) => Some(pairs.clone()),
        (_, Some(data)) if data.variants.iter().all(|(variant, _)| *variant != Variant::at(EQUAL)) => {
            Some(&data.others).filter(|others| !others.is_never()).and_then(ties)
        }
        _ => Some(Vec::new()),
    }
}

/// Whether two values are equal, for a type whose equal values are identical.
pub(crate) fn equality(left: &Value, right: &Value, taint: Taint) -> Value {
    let exact =
        |value: &Value| value.symbolic().filter(|symbolic| symbolic.is_exact()).map(|symbolic| symbolic.base.clone());
    let is_fixed = |value: &Value| !value.taint().varies_by_iteration();
    let one_sided = |a: &Value, b: &Value| match a.fact() {
        Some(Fact::Ties(pairs)) if b.constant() == Value::data(EQUAL, false, Vec::new()).constant() => {
            Some(pairs.clone())
        }
        _ => exact(a).filter(|_| is_fixed(b)).map(|part| vec![(part.clone(), part)]),
    };
    let by_fields = || {
        let [a, b] = [left, right].map(|it| it.as_data().filter(|data| data.only && it.measure().symbols));
        let pair = |(field, _)| match equality(&left.field(field), &right.field(field), Taint::NONE).fact() {
            Some(Fact::Equality(pairs, true)) => Some(pairs.clone()),
            _ => None,
        };
        Some(a.and(b)?.fields().map(pair).collect::<Option<Vec<_>>>()?.concat())
    };
    let pairs = match exact(left).zip(exact(right)) {
        Some(pair) => Some(vec![pair]),
        None => one_sided(left, right).or_else(|| one_sided(right, left)).or_else(by_fields),
    };
    pairs.into_iter().fold(taint.into(), |value, pairs| value.with_fact(Fact::Equality(pairs, true)))
}

impl Store {
    /// An ordering, with what the conditions on the way here have found out about its operands.
    pub(crate) fn with_known_ties(&self, value: Value) -> Value {
        if self.compared.is_empty() {
            return value;
        }
        let Some(Fact::Ties(pairs)) = value.fact() else { return value };
        let has =
            |pair: &(_, _)| pairs.iter().any(|(a, b)| (a, b) == (&pair.0, &pair.1) || (b, a) == (&pair.0, &pair.1));
        let (identical, different): (Vec<_>, Vec<_>) = self.compared.iter().partition(|(_, same)| *same);
        if different.iter().any(|(some, _)| some.iter().all(has)) {
            let variants = vec![(Variant::at(LESS), Vec::new()), (Variant::at(GREATER), Vec::new())];
            let shape = Shape::Data(Data { variants, others: Value::Never, only: false });
            return Node { taint: value.taint(), symbolic: None, shape }.into();
        }
        value.with_fact(Fact::Ties(identical.into_iter().flat_map(|(pairs, _)| pairs).chain(pairs).cloned().collect()))
    }
}
