//! The closing lines: what was found, what was left out, and how much was checked.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::Rule;

use super::Style;
use super::excerpt::painted;
use crate::Report;
use crate::diagnostic::Severity;
use crate::text::{counted, listed, printable};

pub(super) fn render(report: &Report, style: Style) -> String {
    let tally = &report.tally;
    let mut lines = vec![verdict(report, style)];
    let fixable = report.diagnostics.iter().filter(|it| it.suggestion.is_some()).count();
    if fixable > 0 {
        lines.push(format!("`--fix` has an edit for {}", counted(fixable, "finding")));
    }
    if !tally.counted.is_empty() {
        lines.push(format!("only counted: {} (`-W RULE` shows them)", by_rule(&tally.counted)));
    }
    let hidden = [(tally.baselined, "in the baseline"), (tally.suppressed, "suppressed"), (tally.excluded, "excluded")];
    let hidden: Vec<String> =
        hidden.iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}")).collect();
    if !hidden.is_empty() {
        lines.push(format!("not shown: {}", hidden.join(", ")));
    }
    if tally.inputs > 0 {
        lines.push(format!("{} marked as input", counted(tally.inputs, "expression")));
    }
    lines.extend(assumptions(report, style));
    let checked = counted(tally.functions_checked as usize, "function");
    lines.push(format!("{checked} checked, {} not analysed", tally.functions_unanalyzed));
    lines.join("\n  ") + "\n"
}

fn verdict(report: &Report, style: Style) -> String {
    let mut parts = Vec::new();
    for severity in [Severity::Error, Severity::Warning] {
        let mut rules = BTreeMap::new();
        for diagnostic in report.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity) {
            *rules.entry(diagnostic.rule).or_default() += 1;
        }
        if !rules.is_empty() {
            let total = painted(&counted(rules.values().sum(), severity.name()), Some(severity), style);
            parts.push(format!("{total} ({})", by_rule(&rules)));
        }
    }
    if parts.is_empty() {
        parts.push(painted(if report.tally.baselined > 0 { "no new findings" } else { "no findings" }, None, style));
    }
    format!("det-check: {}", parts.join(", "))
}

fn by_rule(counts: &BTreeMap<Rule, usize>) -> String {
    counts.iter().map(|(rule, count)| format!("{count} {}", rule.name())).collect::<Vec<_>>().join(", ")
}

fn assumptions(report: &Report, style: Style) -> Vec<String> {
    let crates: BTreeSet<String> = report.assumed.iter().map(|call| printable(&call.krate)).collect();
    if crates.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!(
        "assumed deterministic: {} without a spec into {}{}",
        counted(report.assumed.len(), "call"),
        listed(&Vec::from_iter(crates)),
        if style.verbose { "" } else { " (`-v` lists them)" },
    )];
    if style.verbose {
        let place = |span| report.sources.place(span);
        lines
            .extend(report.assumed.iter().map(|call| format!("  {}: {}", place(call.span), printable(&call.function))));
    }
    lines
}
