//! What the workspace gets from its dependencies.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::{Rule, Span};

use crate::Report;
use crate::text::{counted, printable};

/// The calls of one function that bring one kind of nondeterminism.
#[derive(Default)]
struct Calls<'r> {
    all: BTreeSet<Span>,
    /// Those that are the origin of a finding, whether or not that is shown.
    leaking: BTreeSet<Span>,
    inside: Option<&'r str>,
}

pub(super) fn render(report: &Report) -> String {
    [inflows(report), assumptions(report)].join("\n")
}

fn inflows(report: &Report) -> String {
    let findings = report.diagnostics.iter().chain(report.hidden.iter().map(|(it, _)| it));
    let origins: BTreeSet<(Rule, Span)> = findings.map(|it| (it.rule, it.primary.span)).collect();
    let mut packages: BTreeMap<_, BTreeMap<_, Calls<'_>>> = BTreeMap::new();
    for (rule, span, inflow) in &report.inflows {
        let functions = packages.entry((&inflow.package, &inflow.version)).or_default();
        let calls = functions.entry((&inflow.function, *rule)).or_default();
        calls.all.insert(*span);
        calls.leaking.extend(origins.contains(&(*rule, *span)).then_some(span));
        calls.inside = calls.inside.into_iter().chain(inflow.inside.as_ref().map(|(_, place)| place.as_str())).min();
    }
    if packages.is_empty() {
        return "No nondeterminism was seen to enter through a dependency.\n".to_owned();
    }
    let mut lines = vec!["Nondeterminism enters through:".to_owned()];
    for ((package, version), functions) in packages {
        lines.push(format!("  {package} {version}"));
        for ((function, rule), Calls { all, leaking, inside }) in functions {
            let first = leaking.iter().min_by_key(|it| report.sources.sort_key(**it));
            let outcome = match first.map(|it| report.sources.place(*it)) {
                Some(place) => format!("{} (the first at {place})", counted(leaking.len(), "finding")),
                None => "no finding".to_owned(),
            };
            let start = inside.map_or("by its spec".to_owned(), |place| format!("from {place}"));
            lines.push(format!("    {function}: {} {start}; {}, {outcome}", rule.name(), counted(all.len(), "call")));
        }
    }
    text(&lines)
}

fn assumptions(report: &Report) -> String {
    let mut crates: BTreeMap<_, BTreeMap<_, usize>> = BTreeMap::new();
    for call in &report.assumed {
        *crates.entry(&call.krate).or_default().entry(&call.function).or_default() += 1;
    }
    if crates.is_empty() {
        return "No call into a dependency is only assumed.\n".to_owned();
    }
    let mut lines = vec!["Assumed to add none, since they have no spec and are not analysed in full:".to_owned()];
    for (krate, functions) in crates {
        lines.push(format!("  {krate}"));
        lines.extend(functions.iter().map(|(function, count)| format!("    {function}: {}", counted(*count, "call"))));
    }
    text(&lines)
}

fn text(lines: &[String]) -> String {
    lines.iter().map(|line| printable(line) + "\n").collect()
}
