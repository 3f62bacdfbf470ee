//! Mistakes are compile errors in the right place. `TRYBUILD=overwrite` renews the expected messages.

#[test]
fn mistakes_are_explained() {
    trybuild::TestCases::new().compile_fail("tests/rejected/*.rs");
}
