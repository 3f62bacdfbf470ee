//! Which facets of which inputs something depends on.

use det_check_ir::StepKind;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::input::{Access, InputPath};
use super::trace::{Hop, HopKind};
use crate::archive::shared;
use crate::limits::INPUT_LABEL_STAGES;

bitflags::bitflags! {
    /// What is looked at of an input, and which of its causes count.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
    pub(crate) struct Facets: u8 {
        /// The variant of an enum, or the length and membership of a collection.
        const OUTLINE = 1;
        /// The same, for a value that is iterated whatever its shape.
        const LENGTH = 2;
        const ORDER = 4;
        /// All of the value, short of what its pointers and cells lead to.
        const WHOLE = 8;
        const DEEP = 16;
        /// What other threads, and other paths to the same cell, do to it meanwhile.
        const INTERFERENCE = 32;
        /// The causes that vary between runs.
        const RUNS = 64;
        /// The causes that vary between the iterations of a caller's walk.
        const ITERATIONS = 128;

        const ALL_CAUSES = Self::RUNS.bits() | Self::ITERATIONS.bits();
    }
}

/// Stands for whatever makes some facets of an input vary, which may be nothing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct InputLabel {
    pub(crate) path: InputPath,
    pub(crate) facets: Facets,
    /// The most notable thing on its way. Like a trace, it takes no part in equality.
    pub(crate) hop: Option<Hop>,
}

/// Sorted by path, and without a label that another implies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct InputSet(#[serde(with = "shared")] Option<Arc<[InputLabel]>>);

pub(crate) type InputLabels = SmallVec<[InputLabel; 16]>;

impl Facets {
    /// With all that they imply.
    fn closed(self) -> Facets {
        let shallow = Facets::WHOLE | Facets::ORDER | Facets::LENGTH | Facets::OUTLINE;
        match self {
            _ if self.contains(Facets::DEEP) => self | shallow,
            _ if self.contains(Facets::WHOLE) => self | shallow,
            _ if self.contains(Facets::LENGTH) => self | Facets::OUTLINE,
            _ => self,
        }
    }

    /// The order is looked at by itself, so knowing more of it can help.
    pub(crate) fn singles_out_order(self) -> bool {
        self.contains(Facets::ORDER) && !self.contains(Facets::WHOLE)
    }
}

impl InputLabel {
    pub(crate) fn new(path: InputPath, facets: Facets) -> InputLabel {
        InputLabel { path, facets: facets.closed() | Facets::ALL_CAUSES, hop: None }
    }

    pub(crate) fn implies(&self, other: &InputLabel) -> bool {
        if self.path == other.path {
            return self.facets.contains(other.facets);
        }
        self.facets.contains(other.facets & Facets::ALL_CAUSES | Facets::WHOLE)
            && other.path.starts_with(&self.path)
            && (self.facets.contains(Facets::DEEP)
                || !other.facets.intersects(Facets::DEEP | Facets::INTERFERENCE) && !other.path.leaves(&self.path))
    }

    /// Whether the two can stand for a common cause.
    pub(crate) fn overlaps(&self, other: &InputLabel) -> bool {
        let same = self.path == other.path && (self.facets & other.facets).intersects(!Facets::ALL_CAUSES);
        same || self.implies(other) || other.implies(self)
    }

    /// The label of a larger input, which implies this one.
    pub(crate) fn widened_to(&self, path: InputPath) -> InputLabel {
        let is_deep = self.facets.intersects(Facets::DEEP | Facets::INTERFERENCE) || self.path.leaves(&path);
        let facet = if is_deep { Facets::DEEP } else { Facets::WHOLE };
        InputLabel { path, facets: facet.closed() | self.facets & Facets::ALL_CAUSES, hop: self.hop }
    }

    pub(super) fn by_way_of(&self, hop: Hop) -> InputLabel {
        if self.takes(hop) { InputLabel { hop: Some(hop), ..*self } } else { *self }
    }

    /// Of two hops the worse one stays, and otherwise the first. A sort that was not enough is the
    /// place to mend, so a branch does not hide it.
    fn takes(&self, hop: Hop) -> bool {
        let is_tie = |it: Hop| it.kind == HopKind::Step(StepKind::Ties);
        rank(Some(hop)) > self.rank() && !(self.hop.is_some_and(is_tie) && hop.kind == HopKind::BRANCH)
    }

    fn rank(&self) -> u8 {
        rank(self.hop)
    }

    /// The label of a larger input, if the path goes on past the first access that `is_too_far`.
    fn shorten(&mut self, mut is_too_far: impl FnMut(Access) -> bool) {
        let mut kept = self.path.root_path();
        for (access, path) in self.path.accesses() {
            if access == Access::Inside || is_too_far(access) {
                *self = self.widened_to(kept);
                return;
            }
            kept = path;
        }
    }
}

impl InputSet {
    pub(crate) const NONE: InputSet = InputSet(None);

    pub(crate) fn labels(&self) -> &[InputLabel] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn is(&self, other: &InputSet) -> bool {
        std::ptr::eq(self.labels(), other.labels()) || self.is_empty() && other.is_empty()
    }

    pub(crate) fn union(&self, other: &InputSet) -> InputSet {
        if other.is_empty() || self.is(other) || self.covers(other, true) {
            return self.clone();
        }
        if self.is_empty() || other.covers(self, true) {
            return other.clone();
        }
        let (mut left, mut right) = (self.labels(), other.labels());
        let mut merged = InputLabels::with_capacity(left.len() + right.len());
        while let ([a, ..], [b, ..]) = (left, right) {
            let side = if a.path <= b.path { &mut left } else { &mut right };
            merged.push(side[0]);
            *side = &side[1..];
        }
        merged.extend_from_slice(left);
        merged.extend_from_slice(right);
        InputSet::of_sorted(merged)
    }

    /// Whether adding `other` would bring no new label and, if that counts, no better way for one.
    pub(crate) fn covers(&self, other: &InputSet, by_rank: bool) -> bool {
        let (own, mut next) = (self.labels(), 0);
        other.labels().iter().all(|label| {
            next += own[next..].iter().take_while(|it| it.path <= label.path).count();
            // What implies a label sorts before it, and only a few labels that it does not imply lie between.
            let mut before = own[..next].iter().rev().take(3);
            before.any(|it| it.implies(label) && !(by_rank && it.path == label.path && it.rank() > label.rank()))
        })
    }

    pub(crate) fn map(&self, map: impl Fn(&InputLabel) -> Option<InputLabel>) -> InputSet {
        if self.is_empty() { InputSet::NONE } else { self.labels().iter().filter_map(map).collect() }
    }

    pub(crate) fn with_hop(&self, hop: Hop) -> InputSet {
        if !self.labels().iter().any(|label| label.takes(hop)) {
            return self.clone();
        }
        InputSet(Some(self.labels().iter().map(|label| label.by_way_of(hop)).collect()))
    }

    /// Merges labels until few are left: first those inside enums, which is where types recur, and then
    /// the longest. The fields of a parameter itself are the last to go.
    fn of_sorted(mut labels: InputLabels) -> InputSet {
        drop_implied(&mut labels);
        for (most_labels, most_variants, most_accesses) in INPUT_LABEL_STAGES {
            if labels.len() <= most_labels {
                break;
            }
            let mut is_changed = false;
            for label in labels.iter_mut() {
                let before = label.path;
                let (mut variants, mut accesses) = (0, 0);
                label.shorten(|access| {
                    variants += usize::from(matches!(access, Access::Variant { .. } | Access::Erased(_)));
                    accesses += usize::from(access != Access::Deref);
                    variants > most_variants || accesses > most_accesses
                });
                is_changed |= label.path != before;
            }
            if is_changed {
                labels.sort_unstable_by_key(|label| label.path);
                drop_implied(&mut labels);
            }
        }
        InputSet((!labels.is_empty()).then(|| labels.as_slice().into()))
    }
}

/// Plain data is the best way for a label to arrive, and coarse code the worst.
fn rank(hop: Option<Hop>) -> u8 {
    hop.map_or(0, |hop| match hop.kind {
        HopKind::Coarse => 4,
        HopKind::Merged => 3,
        HopKind::BRANCH => 2,
        _ => 1,
    })
}

fn drop_implied(labels: &mut InputLabels) {
    let causes = |label: &InputLabel| label.facets & Facets::ALL_CAUSES;
    if labels.iter().any(|label| causes(label) != Facets::ALL_CAUSES) {
        labels.sort_by_key(|label| (label.path, std::cmp::Reverse(causes(label))));
    }
    labels.dedup_by(|later, earlier| {
        let is_same = later.path == earlier.path && (causes(later) == causes(earlier) || earlier.implies(later));
        if is_same {
            earlier.hop = if later.rank() < earlier.rank() { later.hop } else { earlier.hop };
            earlier.facets |= later.facets;
        }
        is_same
    });
    let mut around: SmallVec<[InputLabel; 4]> = SmallVec::new();
    labels.retain(|label| {
        around.retain(|outer| label.path.starts_with(&outer.path));
        let is_implied = around.iter().any(|outer| outer.implies(label));
        if !is_implied && label.facets.contains(Facets::WHOLE) {
            around.push(*label);
        }
        !is_implied
    });
}

impl FromIterator<InputLabel> for InputSet {
    fn from_iter<I: IntoIterator<Item = InputLabel>>(labels: I) -> InputSet {
        let mut labels: InputLabels = labels.into_iter().collect();
        labels.sort_unstable_by_key(|label| label.path);
        InputSet::of_sorted(labels)
    }
}

impl PartialEq for InputLabel {
    fn eq(&self, other: &InputLabel) -> bool {
        (self.path, self.facets) == (other.path, other.facets)
    }
}

impl Eq for InputLabel {}

impl Hash for InputLabel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.path, self.facets).hash(state);
    }
}

impl PartialEq for InputSet {
    fn eq(&self, other: &InputSet) -> bool {
        self.is(other) || self.labels() == other.labels()
    }
}
