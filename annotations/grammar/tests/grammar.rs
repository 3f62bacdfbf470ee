//! What is printed parses back, and what does not parse is answered with the valid forms.

use det_annotations_grammar::{Determinism, Error, Level, NAMES, Poly, Qualifier, parse};
use proc_macro2::{Delimiter, Group, TokenTree};

const LEVELS: [(Level, &str); 10] = [
    (Level::Fixed(Determinism::Det), "det"),
    (Level::Fixed(Determinism::OrderNonDet), "order_nondet"),
    (Level::Fixed(Determinism::NonDet), "nondet"),
    (Level::Poly(Poly::Plain), "poly_det"),
    (Level::Poly(Poly::Up), "poly_det(up)"),
    (Level::Poly(Poly::Down), "poly_det(down)"),
    (Level::Poly(Poly::Shuffle), "poly_det(shuffle)"),
    (Level::Poly(Poly::Use), "poly_det(use)"),
    (Level::Poly(Poly::NoOrderNonDet), "poly_det(no_order_nondet)"),
    (Level::Poly(Poly::UseNoOrderNonDet), "poly_det(use, no_order_nondet)"),
];

#[test]
fn every_level_has_its_spelling() {
    for (level, text) in LEVELS {
        assert_eq!(level.to_string(), text);
        assert_eq!(read(text).unwrap(), Qualifier { level, of: Vec::new() });
    }
    assert_eq!(Determinism::OrderNonDet.to_string(), "order_nondet");
    for name in NAMES {
        assert_eq!(read(name).unwrap().to_string(), name);
    }
}

#[test]
fn other_spellings_print_in_the_usual_way() {
    for (written, usual) in [
        ("det()", "det"),
        ("poly_det(no_order_nondet, use,)", "poly_det(use, no_order_nondet)"),
        ("poly_det(of(det,), up)", "poly_det(up, of(det))"),
        ("nondet(of(det,order_nondet(of(det))))", "nondet(of(det, order_nondet(of(det))))"),
    ] {
        assert_eq!(read(written).unwrap().to_string(), usual);
    }
}

#[test]
fn fragments_of_a_macro_are_looked_through() {
    let fragment = TokenTree::from(Group::new(Delimiter::None, "of(det)".parse().unwrap()));
    assert_eq!(parse("nondet", fragment.into()).unwrap().to_string(), "nondet(of(det))");
}

#[test]
fn mistakes_are_named() {
    for (written, start) in [
        ("dett", "unknown qualifier `dett`; the qualifiers are"),
        ("det(of(up))", "unknown qualifier `up`; the qualifiers are"),
        ("det(up)", "`up` belongs on `poly_det`, not on `det`; the valid forms are `det`,"),
        ("poly_det(upp)", "unknown argument `upp`; the valid forms are `poly_det`,"),
        ("poly_det(up, down)", "`down` cannot be added to `poly_det(up)`; the valid"),
        ("poly_det(use, use)", "`use` cannot be added to `poly_det(use)`; the valid"),
        ("poly_det(up(det))", "`up` takes no arguments; the valid"),
        ("poly_det(\"up\")", "unexpected `\"up\"`; the valid"),
        ("poly_det(up down)", "unexpected `down`; the valid"),
        ("nondet(of)", "`of` needs the qualifier of the elements; the valid"),
        ("nondet(of())", "`of` needs the qualifier of the elements; the valid"),
        ("nondet(of = det)", "unexpected `=`; the valid"),
        ("nondet(of(det), of(det))", "`of` is given twice; the valid"),
    ] {
        let message = read(written).unwrap_err().to_string();
        assert!(message.starts_with(start), "{written}: {message}");
    }
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth| format!("{}det{}", "det(of(".repeat(depth), "))".repeat(depth));
    assert!(read(&nested(32)).is_ok());
    assert!(read(&nested(33)).unwrap_err().message.starts_with("`of` is nested too deeply"));
}

#[test]
fn printed_qualifiers_parse_back() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2_000 {
        let qualifier = random_qualifier(&mut rng, 3);
        assert_eq!(read(&qualifier.to_string()).unwrap(), qualifier);
    }
}

#[test]
fn arbitrary_arguments_round_trip_or_get_a_remedy() {
    let words = ["of", "up", "use", "no_order_nondet", "det", ",", ",", "(det)", "(poly_det(up))", "()", "[det]", "1"];
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..5_000 {
        let args: Vec<&str> = (0..rng.usize(..5)).map(|_| words[rng.usize(..words.len())]).collect();
        match parse(NAMES[rng.usize(..NAMES.len())], args.join(" ").parse().unwrap()) {
            Ok(qualifier) => assert_eq!(read(&qualifier.to_string()).unwrap(), qualifier),
            Err(Error { message, .. }) => {
                assert!(message.contains("; the valid forms are") || message.contains("; the qualifiers are"));
            }
        }
    }
}

fn read(text: &str) -> Result<Qualifier, Error> {
    let (name, args) = text.strip_suffix(')').and_then(|rest| rest.split_once('(')).unwrap_or((text, ""));
    parse(name, args.parse().unwrap())
}

fn random_qualifier(rng: &mut fastrand::Rng, depth: usize) -> Qualifier {
    let count = if depth == 0 { 0 } else { rng.usize(..3) };
    let of = (0..count).map(|_| random_qualifier(rng, depth - 1)).collect();
    Qualifier { level: LEVELS[rng.usize(..LEVELS.len())].0, of }
}
