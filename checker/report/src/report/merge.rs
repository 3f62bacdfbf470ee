//! Makes one finding of all that have the same rule and place.

use std::collections::BTreeSet;

use det_check_ir::remark::rank;
use det_check_ir::{Detail, Finding};

use crate::remarks::Remarks;
use crate::sources::Sources;

/// The result is sorted by place, and does not depend on the order of `findings`.
pub(super) fn by_origin(mut findings: Vec<Finding>, sources: &Sources, remarks: &Remarks<'_>) -> Vec<Finding> {
    findings.sort_by_cached_key(|finding| {
        let (flow, text) = match &finding.detail {
            Detail::Leak { source, flows } => (flows.first(), source.name.clone()),
            Detail::Violation { subject, found, notes, .. } => (None, format!("{subject} {found} {notes:?}")),
            Detail::Problem { reason } => (None, reason.clone()),
        };
        let flow = flow.map(|it| (it.sink, it.steps.len(), sources.sort_key(it.sink_span), it.entry.clone()));
        (sources.sort_key(finding.span), finding.rule, finding.package.clone(), finding.item.clone(), flow, text)
    });
    findings.dedup_by(|later, first| {
        let is_same = (later.rule, later.span) == (first.rule, first.span);
        if is_same
            && let (Detail::Leak { flows, .. }, Detail::Leak { flows: more, .. }) =
                (&mut first.detail, &mut later.detail)
        {
            flows.append(more);
        }
        is_same
    });
    for finding in &mut findings {
        if let Detail::Leak { flows, .. } = &mut finding.detail {
            let said = remarks.about(finding.rule, finding.span);
            flows.sort_by_cached_key(|flow| (rank(flow, &said.path(Some(flow))), sources.sort_key(flow.sink_span)));
            let mut seen = BTreeSet::new();
            flows.retain(|flow| seen.insert((flow.sink, flow.sink_span)));
        }
    }
    findings
}
