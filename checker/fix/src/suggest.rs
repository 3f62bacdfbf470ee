//! Chooses the edit that a report shows under each finding.

use det_check_ir::edit::{Edit, Suggestion};
use det_check_report::Report;

use crate::imports::complete;
use crate::proposal::{Plan, Proposal, any_overlap};
use crate::syntax::{File, Files};

/// Any two suggestions are the same or apart, so that a tool can apply them all.
pub fn suggest(report: &mut Report, plans: &[Plan], files: &[File]) {
    let files = Files::new(files);
    let mut shown: Vec<(&Proposal, Suggestion)> = Vec::new();
    let mut taken: Vec<Edit> = Vec::new();
    for finding in report.shown() {
        let Some(plan) = plans.iter().find(|it| (it.rule, it.span) == (finding.rule, finding.span)) else { continue };
        let is_shared = |(known, _): &&(&Proposal, _)| plan.proposals.iter().any(|it| it.edits == known.edits);
        if let Some((_, suggestion)) = shown.iter().find(is_shared) {
            report.suggest(finding.rule, finding.span, suggestion.clone());
            continue;
        }
        // Where an earlier suggestion changes the imports, full paths serve instead.
        let completed = |it: &Proposal| it.completed.clone().unwrap_or_else(|| complete(&[it], &files));
        let spellings = |it| [completed(it), Proposal::qualified(it).edits].map(move |edits| (it, edits));
        if let Some((proposal, edits)) =
            plan.proposals.iter().flat_map(spellings).find(|(_, it)| !any_overlap(it, &taken))
        {
            taken.extend(edits.iter().cloned());
            let suggestion = Suggestion { title: proposal.title.clone(), edits, is_sure: proposal.is_sure };
            report.suggest(finding.rule, finding.span, suggestion.clone());
            shown.push((proposal, suggestion));
        }
    }
}
