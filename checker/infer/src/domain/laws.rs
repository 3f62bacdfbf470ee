//! Property tests of the lattice: merging does not depend on order, and forgetting loses no label.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{
    Change, Fact, Family, Field, Handle, Ident, Keys, Label, OriginId, Part, Sequence, Symbol, Taint, Token, Track,
    Value,
};

proptest! {
    #![proptest_config(Config { cases: 512, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn union_is_commutative(a in taint(), b in taint()) {
        prop_assert_eq!(a.union(&b), b.union(&a));
    }

    #[test]
    fn union_is_associative(a in taint(), b in taint(), c in taint()) {
        prop_assert_eq!(a.union(&b).union(&c), a.union(&b.union(&c)));
    }

    #[test]
    fn union_is_idempotent(a in taint(), b in taint()) {
        let both = a.union(&b);
        prop_assert_eq!(&a.union(&a), &a);
        prop_assert_eq!(both.union(&b), both);
    }

    #[test]
    fn join_is_commutative(a in value(), b in value()) {
        prop_assert_eq!(a.join(&b), b.join(&a));
    }

    #[test]
    fn join_is_idempotent(a in value()) {
        prop_assert_eq!(a.join(&a), a);
    }

    #[test]
    fn never_is_the_identity_of_join(a in value()) {
        prop_assert_eq!(&a.join(&Value::Never), &a);
        prop_assert_eq!(Value::Never.join(&a), a);
    }

    #[test]
    fn join_loses_no_label(a in value(), b in value()) {
        let joined = a.join(&b);
        prop_assert_eq!(lost(&a, &joined), []);
        prop_assert_eq!(lost(&b, &joined), []);
    }

    #[test]
    fn forgetting_detail_loses_no_label(a in value(), depth in 0..4u32, fill: bool) {
        prop_assert_eq!(lost(&a, &a.cut(depth)), []);
        prop_assert_eq!(lost(&a, &a.flattened()), []);
        prop_assert_eq!(lost(&a, &a.opened(fill)), []);
        prop_assert_eq!(lost(&a, &a.without_repeats(&Taint::NONE)), []);
    }

    #[test]
    fn bounding_loses_no_label(fields in vec(value(), 1..24), wrappers in 0..10) {
        let large = (0..wrappers).fold(Value::tuple(fields), |inner, _| Value::sequence_of(inner));
        prop_assert_eq!(lost(&large, &large.bounded()), []);
    }

    #[test]
    fn tokens_merge_in_either_order(a in token(), b in token()) {
        prop_assert_eq!(a.merge(b), b.merge(a));
        prop_assert_eq!(a.either(b), b.either(a));
    }

    #[test]
    fn tracks_join_in_either_order(a in carried_track(), b in carried_track()) {
        prop_assert!(a.join(&b).is_some());
        prop_assert_eq!(a.join(&b), b.join(&a));
    }
}

/// A constant shows no label, so it has none to lose.
fn lost(before: &Value, after: &Value) -> Vec<Label> {
    let kept = after.taint();
    before.taint().labels().filter(|label| kept.labels().all(|other| other != *label)).cloned().collect()
}

fn ident() -> impl Strategy<Value = Ident> {
    let part = prop_oneof![(0..2u32).prop_map(|index| Part::Field(Field::of_struct(index, 2))), Just(Part::Element)];
    (0..2u32, vec(part, 0..3)).prop_map(|(id, path)| Ident::whole(Symbol { id, carried: false }).child(&path))
}

fn keys() -> impl Strategy<Value = Keys> {
    vec(ident(), 0..3).prop_map(Keys::from_iter)
}

fn origin() -> impl Strategy<Value = Label> {
    prop_oneof![(0..40u32).prop_map(|id| Label::Origin(OriginId(id))), (0..4u32).prop_map(Label::Input)]
}

/// Has too few parts for them to be merged, which is a widening and obeys no law of order.
fn taint() -> impl Strategy<Value = Taint> {
    vec(prop_oneof![origin(), ident().prop_map(Label::Part)], 0..5).prop_map(taint_of)
}

fn origins() -> impl Strategy<Value = Taint> {
    prop_oneof![Just(Taint::NONE), vec(origin(), 1..3).prop_map(taint_of)]
}

fn taint_of(labels: Vec<Label>) -> Taint {
    labels.into_iter().fold(Taint::NONE, |taint, label| taint.union(&Taint::of(label)))
}

/// A value outside any walk. It is `Never` only inside an empty sequence.
fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Det),
        Just(Value::from(Handle::Caller)),
        Just(Value::from(Sequence::default())),
        any::<bool>().prop_map(|truth| Value::from(Fact::Bool(truth))),
        (0..3i64).prop_map(|number| Value::from(Fact::Int(number))),
    ];
    let chosen = |(value, taint): (Value, Taint)| value.under(&taint);
    (leaf, origins()).prop_map(chosen).prop_recursive(4, 24, 3, move |inner| {
        let shape = prop_oneof![
            vec(inner.clone(), 1..4).prop_map(Value::tuple),
            (0..3u32, vec(inner.clone(), 0..3)).prop_map(|(variant, fields)| Value::data(variant, false, fields)),
            (origins(), origins(), inner.clone()).prop_map(|(len, order, element)| Sequence {
                len,
                order,
                element,
                ..Sequence::default()
            }
            .into()),
            (inner.clone(), inner).prop_map(|(a, b)| a.join(&b)),
        ];
        (shape, origins()).prop_map(chosen)
    })
}

fn token() -> impl Strategy<Value = Token> {
    prop_oneof![
        Just(Token::Nothing),
        (0..2u64).prop_map(Token::Constant),
        (0..2u64).prop_map(Token::Site),
        Just(Token::Varies),
    ]
}

/// All of these are changes to one place.
fn carried_track() -> impl Strategy<Value = Track> {
    let change = prop_oneof![
        Just(Change::None),
        Just(Change::Commute(Family::Add)),
        Just(Change::Commute(Family::Xor)),
        any::<bool>().prop_map(|once| Change::Grow { once }),
        Just(Change::Shrink),
        Just(Change::Fill),
        any::<bool>().prop_map(|always| Change::Overwrite { always }),
        Just(Change::Tangled),
    ];
    (change, keys(), keys(), origins(), token(), any::<bool>()).prop_map(
        |(change, keys, members, chosen, token, reorders)| {
            let base = Ident { keys, ..Ident::whole(Symbol { id: 2, carried: true }) };
            Track { change, chosen, token, members, reorders, ..Track::of(base) }
        },
    )
}
