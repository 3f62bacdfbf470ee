//! All that a plan takes from the engine's result.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::remark::{Cause, Remark, RemarkKind, is_control};
use det_check_ir::{Detail, Finding, Flow, Rule, Sink, Span, StepKind};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Leak {
    /// The expression whose order varies.
    pub(crate) subject: Span,
    pub(crate) cause: Option<Cause>,
    /// The first sort on each path that leaves ties.
    pub(crate) ties: BTreeSet<Option<Span>>,
    /// The places in the origin's file where a path does more than collect elements.
    pub(crate) uses: BTreeSet<Span>,
    /// Sorting would pick one verdict of an assertion for good, and nothing here can tell which is the right one.
    pub(crate) only_decides_a_panic: bool,
}

/// The `hash-order` and `fs-order` leaks, by their rules and origins.
pub(crate) fn leaks(findings: &[Finding], remarks: &[Remark]) -> BTreeMap<(Rule, Span), Leak> {
    let mut all: BTreeMap<_, (Span, Vec<&Flow>, Vec<&RemarkKind>)> = BTreeMap::new();
    for finding in findings.iter().filter(|it| matches!(it.rule, Rule::HashOrder | Rule::FsOrder)) {
        if let Detail::Leak { source, flows } = &finding.detail {
            let subject = source.subject.unwrap_or(finding.span);
            all.entry((finding.rule, finding.span)).or_insert((subject, Vec::new(), Vec::new())).1.extend(flows);
        }
    }
    for remark in remarks {
        all.entry((remark.rule, remark.span)).and_modify(|it| it.2.push(&remark.kind));
    }
    all.into_iter().map(|(place, (subject, flows, said))| (place, Leak::new(place.1, subject, &flows, &said))).collect()
}

impl Leak {
    fn new(origin: Span, subject: Span, flows: &[&Flow], said: &[&RemarkKind]) -> Leak {
        let steps = flows.iter().flat_map(|it| &it.steps).filter(|it| it.kind != StepKind::Collected);
        let uses = steps.map(|it| it.span).chain(flows.iter().map(|it| it.sink_span));
        let tie = |flow: &&Flow| flow.steps.iter().find(|it| it.kind == StepKind::Ties).map(|it| it.span);
        let message = |kind: &&RemarkKind| match kind {
            RemarkKind::Path(Some((_, span)), remark) if remark.is_only_message => Some(*span),
            _ => None,
        };
        let messages: BTreeSet<_> = said.iter().filter_map(message).collect();
        Leak {
            subject,
            cause: said
                .iter()
                .find_map(|it| if let RemarkKind::Cause(cause) = it { Some(cause.clone()) } else { None }),
            ties: flows.iter().map(tie).collect(),
            uses: uses.filter(|it| it.file == origin.file).collect(),
            only_decides_a_panic: flows.iter().any(|it| it.sink == Sink::Panic && !messages.contains(&it.sink_span))
                && flows.iter().all(|it| it.sink == Sink::Panic || is_control(it)),
        }
    }
}
