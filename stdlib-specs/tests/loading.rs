//! Loading spec files, and the errors for bad ones.

use det_check_specs::{SpecFile, load};

fn error_in(text: &str) -> String {
    let file = SpecFile { name: "mine.spec".to_owned(), text: text.to_owned() };
    load(&[file]).expect_err("the file is faulty").to_string()
}

#[test]
fn the_built_in_specs_load() {
    let specs = load(&[]).unwrap_or_else(|error| panic!("{error}"));
    assert!(specs.input_env.iter().any(|name| name == "SOURCE_DATE_EPOCH"));
}

#[test]
fn a_users_file_comes_last_and_may_paste_a_signature() {
    let text = "\u{feff}mod clock {\r\n#[source(time)] pub fn read<T: Clone>(#[sink(log)] zone: &T) -> u64 where T: Send;\r\n}";
    let specs = load(&[SpecFile { name: "mine.spec".to_owned(), text: text.to_owned() }]).unwrap();
    let last = specs.functions.last().unwrap();
    assert_eq!(last.names, ["read"]);
    assert_eq!(last.provenance.to_string(), "mine.spec:2:21");
    assert_eq!(last.params[0].sink.map(|sink| sink.name()), Some("log"));
}

#[test]
fn a_fault_has_its_place_and_the_nearest_valid_name() {
    assert_eq!(
        error_in("mod a {\n  #[source(tme)] fn f();\n}"),
        "mine.spec:2:12: unknown rule `tme`; the nearest is `time`"
    );
    assert_eq!(
        error_in("#[sequense] struct a::B;"),
        "mine.spec:1:3: unknown attribute of a type `sequense`; the nearest is `sequence`"
    );
    assert_eq!(
        error_in("mod a { #[does(itms(x))] fn f(x); }"),
        "mine.spec:1:16: unknown word `itms`; the nearest is `items`"
    );
    assert_eq!(
        error_in("mod a { #[does(items(y))] fn f(x); }"),
        "mine.spec:1:22: unknown variable `y`; the nearest is `x`"
    );
}

#[test]
fn the_operands_of_a_word_are_checked() {
    assert_eq!(error_in("mod a { #[does(items())] fn f(); }"), "mine.spec:1:16: `items` takes 1 operand(s)");
    assert_eq!(
        error_in("mod a { #[does(map(x, x))] fn f(x); }"),
        "mine.spec:1:23: expected a closure with 1 parameter(s)"
    );
    assert!(error_in("mod a { #[does(field(2, 2, x))] fn f(x); }").starts_with("mine.spec:1:16: `field` takes"));
}

#[test]
fn broken_syntax_is_refused() {
    assert!(error_in("mod a { fn f(;").starts_with("mine.spec:1:"));
    assert!(error_in("mod a { #[poly_det(sideways)] fn f(); }").contains("up"));
    assert!(error_in(&format!("{}{}", "(".repeat(200), ")".repeat(200))).ends_with("brackets nest more than 64 deep"));
}
