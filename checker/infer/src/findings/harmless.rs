//! Why a walk over a table, or a call of a source, is no finding.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::remark::{Harmless, Remark, RemarkKind};
use det_check_ir::spec::{Arrangement, Class};
use det_check_ir::{Rule, Span};

use super::reached::Reached;
use crate::domain::Label;
use crate::facts::Facts;
use crate::summary::{Seen, Sighting, Summary};

/// One remark for each such place. Of its reasons, that is the one which leaves the most to chance.
pub(super) fn harmless(reached: &Reached<'_>, reported: &BTreeSet<(Span, Rule)>) -> Vec<Remark> {
    let mut reasons: BTreeMap<(Span, Rule), Harmless> = BTreeMap::new();
    let mut sorts: BTreeMap<Span, Span> = BTreeMap::new();
    for sighting in reached.all.iter().flat_map(|(_, evidence)| &evidence.notes.sightings) {
        if let Seen::Sorted(origin) = sighting.seen {
            sorts.entry(origin).and_modify(|known| *known = sighting.span.min(*known)).or_insert(sighting.span);
        }
    }
    for solved in &reached.solved {
        for sighting in &solved.evidence.notes.sightings {
            let Some((rule, reason)) = reason(reached.solver.facts, sighting, &solved.summary) else { continue };
            let reason = match (reason, sorts.get(&sighting.span)) {
                (Harmless::Unobserved(_) | Harmless::Contained(_), Some(sort)) => Harmless::Sorted(*sort),
                (reason, _) => reason,
            };
            let known = reasons.entry((sighting.span, rule)).or_insert_with(|| reason.clone());
            *known = reason.min(known.clone());
        }
    }
    reasons.retain(|place, _| !reported.contains(place));
    reasons
        .into_iter()
        .map(|((span, rule), reason)| Remark { rule, span, kind: RemarkKind::Harmless(reason) })
        .collect()
}

fn reason(facts: Facts<'_>, sighting: &Sighting, summary: &Summary) -> Option<(Rule, Harmless)> {
    let types = facts.types;
    let rule = match sighting.seen {
        Seen::Walk { table, is_single, .. } => match (types.table_source(table), types.class(table)) {
            (Some(rule), _) if is_single => return Some((rule, Harmless::Single)),
            (Some(rule), _) => rule,
            (None, Class::Set(Arrangement::Hashed) | Class::Map(Arrangement::Hashed)) => {
                return Some((Rule::HashOrder, Harmless::FixedHasher(types.type_name(table))));
            }
            (None, _) => return Some((Rule::HashOrder, Harmless::Ordered(types.type_name(table)))),
        },
        Seen::Handed { .. } => Rule::HashOrder,
        Seen::Source(_, rule) if rule != Rule::Platform || facts.settings.platform => rule,
        _ => return None,
    };
    let function = facts.program.function(sighting.function).name.clone();
    let is_own = |label: &Label| label.origin().is_some_and(|it| it.span == sighting.span);
    let mut left = summary.store.slots().iter().map(|(_, slot)| &slot.value).chain([&summary.result]);
    let reason = match () {
        () if facts.is_input_code(sighting.span) => Harmless::Input,
        () if left.any(|value| value.taint().labels().any(is_own)) => Harmless::Unobserved(function),
        () => Harmless::Contained(function),
    };
    Some((rule, reason))
}
