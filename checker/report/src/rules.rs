//! The description of each rule. `explain`, the SARIF help and `docs/rules.md` all come from here.
//!
//! A file in `rules/` has a one-line summary, a paragraph that describes the rule, any further
//! paragraphs, and then a program that is reported and one that is not.

use det_check_ir::Rule;

use crate::Level;

#[derive(Clone, Copy, Debug)]
pub struct RuleDoc {
    rule: Rule,
    text: &'static str,
}

impl RuleDoc {
    pub fn of(rule: Rule) -> RuleDoc {
        let text = match rule {
            Rule::HashOrder => include_str!("../rules/hash-order.md"),
            Rule::FsOrder => include_str!("../rules/fs-order.md"),
            Rule::Random => include_str!("../rules/random.md"),
            Rule::Address => include_str!("../rules/address.md"),
            Rule::ProcessId => include_str!("../rules/process-id.md"),
            Rule::Annotated => include_str!("../rules/annotated.md"),
            Rule::Mismatch => include_str!("../rules/mismatch.md"),
            Rule::IllFormed => include_str!("../rules/ill-formed.md"),
            Rule::Invariance => include_str!("../rules/invariance.md"),
            Rule::Time => include_str!("../rules/time.md"),
            Rule::Env => include_str!("../rules/env.md"),
            Rule::Concurrency => include_str!("../rules/concurrency.md"),
            Rule::FsMetadata => include_str!("../rules/fs-metadata.md"),
            Rule::Unanalyzed => include_str!("../rules/unanalyzed.md"),
            Rule::UnusedSuppression => include_str!("../rules/unused-suppression.md"),
            Rule::Network => include_str!("../rules/network.md"),
            Rule::ChildProcess => include_str!("../rules/child-process.md"),
            Rule::Foreign => include_str!("../rules/foreign.md"),
            Rule::Platform => include_str!("../rules/platform.md"),
        };
        RuleDoc { rule, text }
    }

    /// A line for each rule, with its default level and its summary.
    pub fn index() -> String {
        let line = |doc: RuleDoc| format!("{:<20}{:<9}{}\n", doc.rule.name(), doc.default_level(), doc.summary());
        Rule::ALL.iter().map(|rule| line(RuleDoc::of(*rule))).collect()
    }

    pub fn summary(self) -> &'static str {
        self.text.lines().next().unwrap_or_default()
    }

    /// `error`, `warning`, `counted` or `off`.
    pub fn default_level(self) -> &'static str {
        match Level::default_for(self.rule) {
            Level::Deny => "error",
            Level::Warn => "warning",
            Level::Count => "counted",
            Level::Allow => "off",
        }
    }

    /// The whole description, without a heading.
    pub fn markdown(self) -> String {
        self.text.lines().flat_map(|line| [line, "\n"]).collect()
    }

    /// The whole description, for a terminal.
    pub fn plain_text(self) -> String {
        let mut text = format!("{} (default: {})\n\n", self.rule.name(), self.default_level());
        let mut in_code = false;
        for line in self.text.lines() {
            if line.starts_with("```") {
                in_code = !in_code;
            } else {
                text.extend([if in_code && !line.is_empty() { "    " } else { "" }, line, "\n"]);
            }
        }
        text
    }

    pub(crate) fn description(self) -> String {
        self.text.lines().skip(2).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }
}
