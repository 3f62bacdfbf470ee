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
use crate::imports::complete;
use crate::proposal::{Attempt, Cure, Plan, Proposal};
use crate::site::Site;
use crate::syntax::{File, Files};
use crate::types::Types;

/// A change of type is preferred to a sort while it touches no more lines than this for each finding that it cures.
const LINES_PER_FINDING: usize = 2;

/// What is left of the plans for the same lowered code.
pub struct Earlier {
    pub kept: Vec<Plan>,
    /// The names of the functions that the others were made from. No other body is asked for.
    pub functions: BTreeSet<Span>,
}

/// One plan for each `hash-order` and `fs-order` leak.
pub fn plan(
    program: &dyn Program,
    files: &[File],
    findings: &[Finding],
    remarks: &[Remark],
    earlier: Option<Earlier>,
) -> Vec<Plan> {
    let mut leaks: BTreeMap<(Rule, Span), (Span, Vec<Flow>)> = BTreeMap::new();
    for finding in findings.iter().filter(|it| matches!(it.rule, Rule::HashOrder | Rule::FsOrder)) {
        if let Detail::Leak { source, flows } = &finding.detail {
            let subject = source.subject.unwrap_or(finding.span);
            leaks.entry((finding.rule, finding.span)).or_insert((subject, Vec::new())).1.extend(flows.iter().cloned());
        }
    }
    let (mut plans, wanted) = earlier.map_or((Vec::new(), None), |it| (it.kept, Some(it.functions)));
    plans.iter().for_each(|it| _ = leaks.remove(&(it.rule, it.span)));
    let is_wanted =
        |id| wanted.as_ref().is_none_or(|all| program.function(id).span.is_some_and(|it| all.contains(&it)));
    let units = if leaks.is_empty() { Vec::new() } else { code::units(program, is_wanted) };
    let all_files = files;
    let (types, code, files) = (&Types::new(program), &Code::new(&units), &Files::new(files));
    let connections = OnceCell::new();
    for (&(rule, origin), (subject, flows)) in &leaks {
        let said = || remarks.iter().filter(|it| (it.rule, it.span) == (rule, origin)).map(|it| &it.kind);
        let cause = said().find_map(|it| if let RemarkKind::Cause(cause) = it { Some(cause) } else { None });
        let function = [origin, *subject].iter().find_map(|span| code.at(*span).first()).map(|(unit, _)| unit.owner);
        let mut plan =
            Plan { rule, span: origin, proposals: Vec::new(), obstacles: Vec::new(), basis: Basis::default() };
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
        let functions = code.consulted.take().into_iter().filter_map(|id| program.function(id).span).collect();
        plans.push(Plan { basis: Basis { functions, items: files.consulted(), words: files.words.take() }, ..plan });
    }
    settle(plans, all_files)
}

/// Orders the plans and their proposals, and works out the imports of those that a report shows.
pub fn settle(mut plans: Vec<Plan>, files: &[File]) -> Vec<Plan> {
    let files = &Files::new(files);
    plans.sort_by_key(|it| (it.rule, it.span));
    rank(&mut plans, files);
    for best in plans.iter_mut().filter_map(|it| it.proposals.first_mut()).filter(|it| it.completed.is_none()) {
        best.completed = Some(complete(&[best], files));
    }
    plans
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
    let line = |span: Span| (span.file, files.text(span.file)[..span.start as usize].rfind('\n'));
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
