//! Property tests of the lattice: merging does not depend on order, and forgetting loses no label.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{
    Access, Change, EventId, Facets, Fact, Family, FieldIndex, InputPath, Keys, Label, Part, Projection, Referent,
    Sequence, Symbol, SymbolPath, Symbolic, Taint, Value,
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
    fn join_is_associative_in_what_varies(a in record(), b in record(), c in record()) {
        prop_assert_eq!(a.join(&b).join(&c).taint(), a.join(&b.join(&c)).taint());
    }

    #[test]
    fn reading_a_part_is_monotone(a in record(), b in record(), path in projections()) {
        prop_assert_eq!(lost(&a.project(&path), &a.join(&b).project(&path)), []);
    }

    #[test]
    fn writing_a_part_is_monotone(a in record(), new in scalar(), more in scalar(), path in projections()) {
        let written = |new: &Value| a.modified(&path, &mut |old| old.join(new));
        prop_assert_eq!(lost(&written(&new), &written(&new.join(&more))), []);
    }

    #[test]
    fn input_labels_imply_their_operands(a in inputs(), b in inputs()) {
        let both = a.union(&b);
        for label in a.inputs().iter().chain(b.inputs()) {
            prop_assert!(both.inputs().iter().any(|it| it.implies(label)), "{label:?} is not in {both:?}");
        }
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
        prop_assert_eq!(lost(&a, &a.lightened(depth as usize)), []);
        prop_assert_eq!(lost(&a, &a.opened(fill)), []);
        prop_assert_eq!(lost(&a, &a.without_repeats(&Taint::NONE)), []);
    }

    #[test]
    fn bounding_loses_no_label(fields in vec(value(), 1..24), wrappers in 0..10) {
        let large = (0..wrappers).fold(Value::tuple(fields), |inner, _| Value::sequence_of(inner));
        prop_assert_eq!(lost(&large, &large.bounded()), []);
    }

    #[test]
    fn events_merge_in_either_order(a in event(), b in event()) {
        prop_assert_eq!(a.merge(b), b.merge(a));
        prop_assert_eq!(a.either(b), b.either(a));
    }

    #[test]
    fn symbolic_forms_join_in_either_order(a in carried_symbolic(), b in carried_symbolic()) {
        prop_assert!(a.join(&b).is_some());
        prop_assert_eq!(a.join(&b), b.join(&a));
    }
}

/// A constant shows no label, so it has none to lose.
fn lost(before: &Value, after: &Value) -> Vec<Label> {
    let kept = after.taint();
    before.taint().labels().filter(|label| kept.labels().all(|other| other != *label)).cloned().collect()
}

fn symbol_path() -> impl Strategy<Value = SymbolPath> {
    let part =
        prop_oneof![(0..2u32).prop_map(|index| Part::Field(FieldIndex::of_struct(index, 2))), Just(Part::Element)];
    (0..2u32, vec(part, 0..3)).prop_map(|(id, path)| SymbolPath::whole(Symbol { id, carried: false }).child(&path))
}

fn keys() -> impl Strategy<Value = Keys> {
    vec(symbol_path(), 0..3).prop_map(Keys::from_iter)
}

fn scalar() -> impl Strategy<Value = Value> {
    origins().prop_map(Value::from)
}

/// A value of the type `(u8, Vec<Result<u8, u8>>)`, any level of which may have lost its shape.
fn record() -> impl Strategy<Value = Value> {
    let chosen = |(value, taint): (Value, Taint)| value.under(&taint);
    let variant = (0..2u32, scalar()).prop_map(|(variant, payload)| Value::data(variant, false, vec![payload]));
    let element = (prop_oneof![scalar(), variant], origins()).prop_map(chosen);
    let list = (origins(), origins(), element)
        .prop_map(|(len, order, element)| Value::from(Sequence { len, order, element, ..Sequence::default() }));
    let pair = (scalar(), prop_oneof![scalar(), list]).prop_map(|(first, list)| Value::tuple(vec![first, list]));
    (prop_oneof![1 => scalar(), 4 => pair], origins()).prop_map(chosen)
}

/// The ways to a number in a [`record`].
fn projections() -> impl Strategy<Value = Vec<Projection>> {
    let field = |index| Projection::Field(FieldIndex::of_struct(index, 2));
    let payload = move |variant| {
        vec![field(1), Projection::Element(Keys::default()), Projection::Field(FieldIndex::payload(variant))]
    };
    prop_oneof![Just(vec![field(0)]), Just(vec![field(1), Projection::Inside]), (0..2u32).prop_map(payload)]
}

/// Has enough of them for some to be merged.
fn inputs() -> impl Strategy<Value = Taint> {
    let variant = (0..3u32).prop_map(|variant| Access::Variant { variant, index: 0 });
    let access = prop_oneof![(0..6u32).prop_map(Access::Field), variant, Just(Access::Element), Just(Access::Deref)];
    let path = (0..3usize, vec(access, 0..5))
        .prop_map(|(at, all)| all.into_iter().fold(InputPath::param(at), |path, it| path.child(it).unwrap_or(path)));
    let facets = prop_oneof![Just(Facets::OUTLINE), Just(Facets::ORDER), Just(Facets::WHOLE), Just(Facets::DEEP)];
    vec((path, facets), 0..40).prop_map(|all| {
        all.into_iter().fold(Taint::NONE, |taint, (path, facets)| taint.union(&Taint::of_inputs(&[path], facets)))
    })
}

fn origin() -> impl Strategy<Value = Label> {
    (0..40usize).prop_map(|at| Label::Given { path: InputPath::param(at), facets: Facets::WHOLE })
}

/// Has too few parts for them to be merged, which is a widening and obeys no law of order.
fn taint() -> impl Strategy<Value = Taint> {
    vec(prop_oneof![origin(), symbol_path().prop_map(|it| Label::Part(it.into()))], 0..5).prop_map(taint_of)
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
        Just(Value::from(Referent::Caller)),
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

fn event() -> impl Strategy<Value = EventId> {
    prop_oneof![
        Just(EventId::Nothing),
        (0..2u64).prop_map(EventId::Constant),
        (0..2u64).prop_map(EventId::Site),
        Just(EventId::Varies),
    ]
}

/// All of these are changes to one place.
fn carried_symbolic() -> impl Strategy<Value = Symbolic> {
    let change = prop_oneof![
        Just(Change::None),
        Just(Change::Commute(Family::Add)),
        Just(Change::Commute(Family::Xor)),
        any::<bool>().prop_map(|once| Change::Grow { once }),
        Just(Change::Shrink),
        Just(Change::Fill),
        any::<bool>().prop_map(|always| Change::Overwrite { always }),
        Just(Change::Arbitrary),
    ];
    (change, keys(), keys(), origins(), event(), any::<bool>()).prop_map(
        |(change, keys, members, chosen, event, reorders)| {
            let base = SymbolPath { keys, ..SymbolPath::whole(Symbol { id: 2, carried: true }) };
            Symbolic { change, chosen, event, members, reorders, ..Symbolic::of(base) }
        },
    )
}
