//! The shape of the rules' descriptions. The end-to-end tests check their examples.

use det_check_ir::Rule;
use det_check_report::RuleDoc;
use expect_test::expect_file;

#[test]
fn each_rule_has_a_summary_and_two_examples() {
    for &rule in Rule::ALL {
        let doc = RuleDoc::of(rule);
        assert!(doc.summary().ends_with('.') && doc.summary().len() <= 90, "{rule:?}");
        assert_eq!(doc.markdown().matches("```rust\n").count(), 2, "{rule:?}");
        assert!(doc.plain_text().starts_with(rule.name()) && !doc.plain_text().contains("```"), "{rule:?}");
        assert!(RuleDoc::index().contains(doc.summary()));
    }
}

/// `UPDATE_EXPECT=1` writes the page again.
#[test]
fn the_manual_page_is_up_to_date() {
    let mut page = String::from(
        "<!-- Generated from checker/report/rules by `UPDATE_EXPECT=1 cargo test -p det-check-report`. -->\n\n\
         # Rules\n\n\
         A source of nondeterminism is reported only when it reaches a [sink](configuration.md#sinks). A counted rule\n\
         appears as a number in the summary. `--strict` makes an error of every rule that is not off, and\n\
         [configuration](configuration.md#levels) sets the level of each. `cargo det-check explain RULE` prints its section.\n\n\
         | Rule | Default | Meaning |\n|---|---|---|\n",
    );
    let docs = || Rule::ALL.iter().map(|rule| (rule.name(), RuleDoc::of(*rule)));
    page.extend(
        docs().map(|(name, doc)| format!("| [`{name}`](#{name}) | {} | {} |\n", doc.default_level(), doc.summary())),
    );
    page.extend(docs().map(|(name, doc)| format!("\n## {name}\n\n{}", doc.markdown())));
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md")].assert_eq(&page);
}
