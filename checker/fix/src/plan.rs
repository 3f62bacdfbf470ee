//! Gathers the cures for each order leak, and puts the smallest first.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::remark::Remark;
use det_check_ir::{Finding, FnId, Program, Rule, Span};
use ra_ap_syntax::SyntaxKind;

use crate::atlas::{self, Atlas, Extent};
use crate::basis::Basis;
use crate::code::{self, Code};
use crate::cures::retype::{self, Flows, keys_of_named_iterators};
use crate::cures::{collected, listing, ties, walk};
use crate::imports::complete;
use crate::leak::{Leak, leaks};
use crate::proposal::{Attempt, Cure, Plan, Proposal};
use crate::site::Site;
use crate::syntax::{File, Files};
use crate::types::Types;

/// A change of type is preferred to a sort while it touches no more lines than this for each finding that it cures.
const LINES_PER_FINDING: usize = 2;

/// What is left of the plans after an edit of bodies, at the code's new places.
pub struct Earlier<'a> {
    /// Those whose text is as it was.
    pub plans: Vec<Plan>,
    pub atlas: Atlas,
    /// The functions and initialisers whose bodies may have changed.
    pub edited: &'a [FnId],
}

/// One plan for each `hash-order` and `fs-order` leak. After an edit, only the bodies that a new plan needs are asked for.
pub fn plan(
    program: &dyn Program,
    all_files: &[File],
    findings: &[Finding],
    remarks: &[Remark],
    earlier: Option<Earlier<'_>>,
) -> (Vec<Plan>, Atlas) {
    let (mut leaks, owners, types) = (leaks(findings, remarks), atlas::owners(program), &Types::new(program));
    let blank = || Atlas { iterated_keys: keys_of_named_iterators(types), ..Atlas::default() };
    let Earlier { mut plans, mut atlas, edited } =
        earlier.unwrap_or_else(|| Earlier { plans: Vec::new(), atlas: blank(), edited: &[] });
    let intact: BTreeSet<_> = owners.iter().filter(|(_, id)| !edited.contains(id)).map(|it| it.0).collect();
    atlas.extents.retain(|owner, _| intact.contains(owner));
    plans.retain(|it| it.basis.owners.is_subset(&intact) && leaks.get(&(it.rule, it.span)) == Some(&it.basis.leak));
    let mut wanted: BTreeSet<_> = owners.iter().map(|it| it.0).filter(|it| !atlas.extents.contains_key(it)).collect();
    loop {
        let at_hand: Vec<_> = owners.iter().copied().filter(|(owner, _)| wanted.contains(owner)).collect();
        let units = code::units(program, &Vec::from_iter(at_hand.iter().map(|it| it.1)));
        let (code, files) = (&Code::new(&units), &Files::new(all_files));
        let flows = &Flows::new(types, code);
        let unmapped: Vec<_> = at_hand.into_iter().filter(|(owner, _)| !atlas.extents.contains_key(owner)).collect();
        for (owner, extent) in extents(code, flows, &unmapped) {
            plans.retain(|it| !extent.meets(&it.basis.extent));
            atlas.extents.insert(owner, extent);
        }
        plans.iter().for_each(|it| _ = leaks.remove(&(it.rule, it.span)));
        // A plan that has asked about a body which is not at hand is made again with that.
        let mut missing = BTreeSet::new();
        for (&(rule, span), leak) in &leaks {
            let (proposals, obstacles) = cures(types, code, files, flows, &atlas, (rule, span), leak);
            let (extent, items, words) = (code.consulted.take(), files.consulted(), files.words.take());
            let basis = Basis { leak: leak.clone(), owners: atlas.meeting(&extent), extent, items, words };
            missing.extend(basis.owners.difference(&wanted));
            plans.extend(basis.owners.is_subset(&wanted).then_some(Plan { rule, span, proposals, obstacles, basis }));
        }
        if missing.is_empty() {
            return (settle(plans, all_files), atlas);
        }
        program.expect_bodies(&Vec::from_iter(owners.iter().filter(|it| missing.contains(&it.0)).map(|it| it.1)));
        wanted.append(&mut missing);
    }
}

fn extents(code: &Code<'_>, flows: &Flows, owners: &[(u64, FnId)]) -> Vec<(u64, Extent)> {
    let mut spans: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for unit in code.units {
        let own = spans.entry(unit.owner).or_default();
        unit.body.value.for_each_inside(&mut |expr| own.push(expr.span));
    }
    let mut extent = |id| Extent {
        slots: flows.shared.get(id).cloned().unwrap_or_default(),
        ..Extent::covering(spans.remove(id).unwrap_or_default())
    };
    owners.iter().map(|(owner, id)| (*owner, extent(id))).collect()
}

/// The proposals for one leak, and why there are no others.
fn cures<'a>(
    types: &'a Types<'a>,
    code: &'a Code<'a>,
    files: &'a Files<'a>,
    flows: &Flows,
    Atlas { iterated_keys, .. }: &'a Atlas,
    (rule, origin): (Rule, Span),
    leak: &'a Leak,
) -> (Vec<Proposal>, Vec<String>) {
    let function = [origin, leak.subject].iter().find_map(|span| code.at(*span).first()).map(|(unit, _)| unit.owner);
    let obstacle = match (files.editable(origin.file), function) {
        (Err(why), _) => Some(why),
        _ if leak.only_decides_a_panic => {
            Some("the order only decides whether a panic fires, and a fixed one might make it always fire")
        }
        (Ok(source), Some(function)) => {
            return gather(&Site { types, code, files, source, function, rule, origin, leak, iterated_keys }, flows);
        }
        (Ok(_), None) => None,
    };
    (Vec::new(), obstacle.into_iter().map(str::to_owned).collect())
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

fn gather(site: &Site<'_>, flows: &Flows) -> (Vec<Proposal>, Vec<String>) {
    let is_in_macro =
        site.source.around(site.origin).any(|it| matches!(it.kind(), SyntaxKind::TOKEN_TREE | SyntaxKind::MACRO_CALL));
    let mut obstacles = Vec::from_iter(is_in_macro.then(|| "the walk is written in a macro".to_owned()));
    let mut proposals = Vec::from_iter(ties::propose(site).into_iter().chain(collected::propose(site)));
    if site.rule == Rule::FsOrder {
        proposals.extend(listing::propose(site));
    } else {
        let attempts: [Attempt<Vec<Proposal>>; 2] =
            [walk::propose(site), retype::propose(site, flows).map(|it| vec![it])];
        for attempt in attempts {
            match attempt {
                Ok(more) => proposals.extend(more),
                Err(obstacle) => obstacles.extend(obstacle),
            }
        }
    }
    (proposals, obstacles)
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
