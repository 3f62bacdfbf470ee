//! Gathers the cures for each order leak, and puts the smallest first.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::remark::{Remark, RemarkKind, is_control};
use det_check_ir::{Detail, Finding, Flow, Program, Rule, Sink, Span};
use ra_ap_syntax::SyntaxKind;

use crate::basis::Basis;
use crate::code::{self, Code};
use crate::cures::retype::{self, Flows};
use crate::cures::{collected, listing, ties, walk};
use crate::proposal::{Attempt, Cure, Plan, Proposal};
use crate::site::Site;
use crate::syntax::{File, Files};
use crate::types::Types;

/// A change of type is preferred to a sort while it touches no more lines than this for each finding that it cures.
const LINES_PER_FINDING: usize = 2;

/// One plan for each `hash-order` and `fs-order` leak. With the `functions` of earlier plans for the same lowered code, it asks
/// for no bodies but those that they needed.
pub fn plan(
    program: &dyn Program,
    files: &[File],
    findings: &[Finding],
    remarks: &[Remark],
    earlier: Option<&[Span]>,
) -> (Vec<Plan>, Basis) {
    let mut leaks: BTreeMap<(Rule, Span), (Span, Vec<Flow>)> = BTreeMap::new();
    for finding in findings.iter().filter(|it| matches!(it.rule, Rule::HashOrder | Rule::FsOrder)) {
        if let Detail::Leak { source, flows } = &finding.detail {
            let subject = source.subject.unwrap_or(finding.span);
            leaks.entry((finding.rule, finding.span)).or_insert((subject, Vec::new())).1.extend(flows.iter().cloned());
        }
    }
    if leaks.is_empty() {
        return Default::default();
    }
    let units = code::units(program, |id| {
        earlier.is_none_or(|names| program.function(id).span.is_some_and(|it| names.contains(&it)))
    });
    let (types, code, files) = (&Types::new(program), &Code::new(&units), &Files::new(files));
    let connections = OnceCell::new();
    let mut plans = Vec::new();
    for (&(rule, origin), (subject, flows)) in &leaks {
        let said = || remarks.iter().filter(|it| (it.rule, it.span) == (rule, origin)).map(|it| &it.kind);
        let cause = said().find_map(|it| if let RemarkKind::Cause(cause) = it { Some(cause) } else { None });
        let function = [origin, *subject].iter().find_map(|span| code.at(*span).first()).map(|(unit, _)| unit.owner);
        let mut plan = Plan { rule, span: origin, proposals: Vec::new(), obstacles: Vec::new() };
        match (files.editable(origin.file), function) {
            (Err(why), _) => plan.obstacles.push(why.to_owned()),
            _ if only_decides_a_panic(flows, said()) => {
                let why = "the order only decides whether a panic fires, and a fixed one might make it always fire";
                plan.obstacles.push(why.to_owned());
            }
            (Ok(source), Some(function)) => {
                let site = Site { types, code, files, source, function, rule, origin, subject: *subject, flows, cause };
                gather(&site, &connections, &mut plan);
            }
            (Ok(_), None) => {}
        }
        plans.push(plan);
    }
    rank(&mut plans, files);
    let functions = code.consulted.take().into_iter().filter_map(|id| program.function(id).span).collect();
    (plans, Basis { functions, items: files.consulted(), words: files.words.take() })
}

fn gather(site: &Site<'_>, connections: &OnceCell<Flows>, plan: &mut Plan) {
    plan.proposals.extend(ties::propose(site).into_iter().chain(collected::propose(site)));
    if site.rule == Rule::FsOrder {
        plan.proposals.extend(listing::propose(site));
    } else {
        let connections = connections.get_or_init(|| Flows::new(site.types, site.code));
        let attempts: [Attempt<Vec<Proposal>>; 2] =
            [walk::propose(site), retype::propose(site, connections).map(|it| vec![it])];
        for attempt in attempts {
            match attempt {
                Ok(proposals) => plan.proposals.extend(proposals),
                Err(obstacle) => plan.obstacles.extend(obstacle),
            }
        }
    }
    let is_in_macro =
        site.source.around(site.origin).any(|it| matches!(it.kind(), SyntaxKind::TOKEN_TREE | SyntaxKind::MACRO_CALL));
    plan.obstacles.splice(..0, is_in_macro.then(|| "the walk is written in a macro".to_owned()));
}

/// Sorting would pick one verdict of an assertion for good, and nothing here can tell which is the right one.
fn only_decides_a_panic<'a>(flows: &[Flow], said: impl Iterator<Item = &'a RemarkKind>) -> bool {
    let messages: BTreeSet<Span> = said
        .filter_map(|kind| match kind {
            RemarkKind::Path(Some((_, span)), remark) if remark.is_only_message => Some(*span),
            _ => None,
        })
        .collect();
    flows.iter().any(|it| it.sink == Sink::Panic && !messages.contains(&it.sink_span))
        && flows.iter().all(|it| it.sink == Sink::Panic || is_control(it))
}

fn rank(plans: &mut [Plan], files: &Files<'_>) {
    let mut cured: BTreeMap<_, usize> = BTreeMap::new();
    for proposal in plans.iter().flat_map(|it| &it.proposals).filter(|it| it.cure == Cure::SortedTable) {
        *cured.entry(proposal.edits.clone()).or_default() += 1;
    }
    let line =
        |span: Span| files.editable(span.file).map(|it| (span.file, it.file.text[..span.start as usize].rfind('\n')));
    let place = |proposal: &Proposal| {
        let findings = cured.get(&proposal.edits).copied().unwrap_or(0);
        let lines: BTreeSet<_> = proposal.edits.iter().map(|it| line(it.span)).collect();
        let is_small = lines.len() <= findings * LINES_PER_FINDING;
        let place = match proposal.cure {
            Cure::SortedTable if is_small && findings > 1 => 0,
            Cure::TieBreak => 1,
            Cure::SortedTable if is_small => 2,
            Cure::SortCollected | Cure::SortBeforeWalk | Cure::SortInWalk => 3,
            Cure::SortedTable => 4,
            Cure::FixedHasher => 5,
        };
        (proposal.cure == Cure::FixedHasher, !proposal.is_sure, place)
    };
    plans.iter_mut().for_each(|plan| plan.proposals.sort_by_cached_key(place));
}
