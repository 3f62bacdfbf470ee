//! The code that the front end could not read, and how much it could.

use std::collections::BTreeSet;

use det_check_ir::{Detail, Finding, Gap, Outcome, Rule};

use super::reached::Reached;

pub(crate) fn add_gaps(reached: &Reached<'_>, outcome: &mut Outcome) {
    let facts = reached.solver.facts;
    let program = facts.program;
    let problem = |gap: &Gap| Detail::Problem { reason: gap.reason.clone() };
    let mut counted = BTreeSet::new();
    for id in program.functions.iter().copied() {
        let (function, is_selected) = (program.function(id), facts.is_selected(id));
        let gap = program.body(id).and_then(|body| body.gaps.first());
        if let Some(gap) = gap.filter(|_| is_selected || reached.functions.contains(&id)) {
            outcome.findings.push(facts.finding(Rule::Unanalyzed, gap.span, id, problem(gap)));
        }
        // A library that is built a second time with its tests has its functions twice.
        if is_selected && counted.insert((function.span, &function.path)) {
            *if gap.is_none() { &mut outcome.functions_checked } else { &mut outcome.functions_unanalyzed } += 1;
        }
    }
    for gap in &program.gaps {
        let neighbours = program
            .functions
            .iter()
            .map(|id| program.function(*id))
            .filter(|it| it.span.is_some_and(|it| it.file == gap.span.file));
        let krate = neighbours.map(|function| function.krate).min().map(|id| program.krate(id));
        let (item, package) = krate.map_or_else(Default::default, |it| (it.name.clone(), it.package.clone()));
        outcome.findings.push(Finding { rule: Rule::Unanalyzed, span: gap.span, item, package, detail: problem(gap) });
    }
}
