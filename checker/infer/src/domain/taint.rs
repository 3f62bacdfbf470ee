//! Sets of reasons for which something varies, each with the way by which it arrived.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use det_check_ir::{Span, StepKind};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::dependence::{Facets, InputLabel, InputLabels, InputSet};
use super::input::InputPath;
use super::origin::Origin;
use super::symbol::{Keys, SymbolPath};
use super::trace::{Hop, Trace};
use crate::archive::shared;
use crate::limits::{LONGEST_PART_PATH, MOST_PARTS, MOST_TRACED_LABELS};

/// Traces take no part in equality, so they never delay a fixed point.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Taint {
    /// What is known to vary.
    #[serde(with = "shared")]
    labels: Option<Arc<[(Label, Trace)]>>,
    /// What varies if the caller's data does.
    inputs: InputSet,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Label {
    Origin(Origin),
    /// Facets of an input that the summary's key says to vary.
    Given {
        path: InputPath,
        facets: Facets,
    },
    /// The key says that this differs between the iterations of a caller's walk. The inputs beside it say how.
    Iteration,
    /// Determined by the element or the carried state of a walk that is under way.
    /// It is rare, and much larger than the others.
    Part(Arc<SymbolPath>),
}

/// Makes one taint of many, at less cost than their unions.
#[derive(Default)]
pub(crate) struct TaintBuilder {
    labels: Entries,
    inputs: InputLabels,
    /// The large sets so far, which mostly repeat each other.
    merged: InputSet,
    merged_labels: Taint,
}

type Entries = SmallVec<[(Label, Trace); 4]>;

impl Label {
    /// Whatever depends on a part may depend on the parts inside it.
    fn implies(&self, other: &Label) -> bool {
        match (self, other) {
            (Label::Part(outer), Label::Part(inner)) => {
                outer.contains(inner) && (outer.keys == inner.keys || outer.keys.symbol_paths().is_empty())
            }
            _ => self == other,
        }
    }

    pub(crate) fn belongs_to_a_walk(&self) -> bool {
        matches!(self, Label::Part(_) | Label::Iteration)
    }

    pub(crate) fn origin(&self) -> Option<&Origin> {
        if let Label::Origin(origin) = self { Some(origin) } else { None }
    }
}

impl Taint {
    pub(crate) const NONE: Taint = Taint { labels: None, inputs: InputSet::NONE };

    pub(crate) fn of(label: Label) -> Taint {
        Taint::traced(label, Trace::default())
    }

    pub(crate) fn traced(label: Label, trace: Trace) -> Taint {
        Taint { labels: Some(Arc::new([(label, trace)])), inputs: InputSet::NONE }
    }

    pub(crate) fn of_inputs(paths: &[InputPath], facets: Facets) -> Taint {
        if paths.is_empty() {
            return Taint::NONE;
        }
        paths.iter().map(|path| InputLabel::new(*path, facets)).collect::<InputSet>().into()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.labels.is_none() && self.inputs.is_empty()
    }

    pub(crate) fn weight(&self) -> u32 {
        (self.entries().len() + self.inputs().len()) as u32 / 4
    }

    /// Something is known to vary, whatever the caller passes.
    pub(crate) fn is_certain(&self) -> bool {
        self.labels.is_some()
    }

    pub(crate) fn varies_across_runs(&self) -> bool {
        self.labels().any(|label| !label.belongs_to_a_walk())
    }

    pub(crate) fn varies_by_iteration(&self) -> bool {
        self.labels().any(Label::belongs_to_a_walk)
    }

    /// Whether the two are one set in memory, and so have the same traces too.
    pub(crate) fn is(&self, other: &Taint) -> bool {
        self.inputs.is(&other.inputs) && self.has_the_labels_of(other)
    }

    pub(crate) fn entries(&self) -> &[(Label, Trace)] {
        self.labels.as_deref().unwrap_or_default()
    }

    pub(crate) fn labels(&self) -> impl Iterator<Item = &Label> {
        self.entries().iter().map(|(label, _)| label)
    }

    pub(crate) fn inputs(&self) -> &[InputLabel] {
        self.inputs.labels()
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &SymbolPath> {
        self.labels().filter_map(|label| match label {
            Label::Part(symbol_path) => Some(&**symbol_path),
            _ => None,
        })
    }

    pub(crate) fn union(&self, other: &Taint) -> Taint {
        let labels = match (&self.labels, &other.labels) {
            (None, one) | (one, None) => one.clone(),
            _ if self.has_the_labels_of(other) || self.covers(other) => self.labels.clone(),
            _ if other.covers(self) => other.labels.clone(),
            (Some(left), Some(right)) => merged(left, right),
        };
        Taint { labels, inputs: self.inputs.union(&other.inputs) }
    }

    pub(crate) fn add(&mut self, other: &Taint) {
        if !other.is_empty() {
            *self = self.union(other);
        }
    }

    /// Keeps all of the inputs.
    pub(crate) fn filter(&self, keep: impl Fn(&Label) -> bool) -> Taint {
        if self.labels().all(&keep) {
            return self.clone();
        }
        let kept = self.entries().iter().filter(|(label, _)| keep(label)).cloned().collect();
        Taint { labels: normalized(kept), inputs: self.inputs.clone() }
    }

    pub(crate) fn without_inputs(&self) -> Taint {
        Taint { labels: self.labels.clone(), inputs: InputSet::NONE }
    }

    pub(crate) fn only_inputs(&self) -> Taint {
        self.inputs.clone().into()
    }

    /// Leaves out what `other` implies, except for the labels of walks.
    pub(crate) fn beyond(&self, other: &Taint) -> Taint {
        let mut rest = self.filter(|label| label.belongs_to_a_walk() || other.labels().all(|known| known != label));
        let is_known = |label: &InputLabel| other.inputs().iter().any(|known| known.implies(label));
        if other.inputs.covers(&self.inputs, false) {
            rest.inputs = InputSet::NONE;
        } else if self.inputs().iter().any(is_known) {
            rest.inputs = self.inputs.map(|label| (!is_known(label)).then_some(*label));
        }
        rest
    }

    /// What makes a value vary between runs, as opposed to between iterations.
    pub(crate) fn across_runs(&self) -> Taint {
        self.filter(|label| !label.belongs_to_a_walk()).without_causes(Facets::ITERATIONS)
    }

    pub(crate) fn across_iterations(&self) -> Taint {
        self.filter(Label::belongs_to_a_walk).without_causes(Facets::RUNS)
    }

    pub(crate) fn step(&self, span: Span, kind: StepKind) -> Taint {
        self.with_hop(Some(Hop::step(span, kind)))
    }

    pub(crate) fn with_hop(&self, hop: Option<Hop>) -> Taint {
        let Some(hop) = hop else { return self.clone() };
        let labels =
            if self.notes(Some(hop)) { self.map_traces(|_, trace| trace.with(Some(hop))) } else { self.labels.clone() };
        Taint { labels, inputs: self.inputs.with_hop(hop) }
    }

    /// Notes a hop on the way of the origins, which is not worth noting for other labels.
    pub(crate) fn with_hop_of_origins(&self, hop: Hop) -> Taint {
        if self.entries().len() > MOST_TRACED_LABELS || self.labels().all(|label| label.origin().is_none()) {
            return self.clone();
        }
        let noted = |label: &Label, trace: &Trace| trace.with(label.origin().map(|_| hop));
        Taint { labels: self.map_traces(noted), inputs: self.inputs.clone() }
    }

    /// Replaces labels by sets of labels, whose traces go on as that of the label replaced did.
    pub(crate) fn replace(&self, mut meaning: impl FnMut(&Label) -> Option<Taint>) -> Taint {
        let (mut builder, mut changed) = (TaintBuilder::default(), false);
        for (label, trace) in self.entries() {
            match meaning(label) {
                None => builder.labels.push((label.clone(), trace.clone())),
                Some(taint) => {
                    changed = true;
                    builder
                        .labels
                        .extend(taint.entries().iter().map(|(new, before)| (new.clone(), before.then(trace))));
                    builder.inputs.extend(taint.inputs().iter().copied());
                }
            }
        }
        if changed { builder.finish().union(&self.only_inputs()) } else { self.clone() }
    }

    fn without_causes(self, causes: Facets) -> Taint {
        let rest = |label: &InputLabel| {
            Some(InputLabel { facets: label.facets - causes, ..*label })
                .filter(|it| it.facets.intersects(Facets::ALL_CAUSES))
        };
        Taint { inputs: self.inputs.map(rest), ..self }
    }

    /// Whether the hop changes the trace of some label.
    fn notes(&self, hop: Option<Hop>) -> bool {
        hop.is_some_and(|hop| {
            !hop.kind.is_guess() && self.entries().len() <= MOST_TRACED_LABELS
                || self.entries().iter().any(|(_, trace)| trace.is_worsened_by(hop))
        })
    }

    fn has_the_labels_of(&self, other: &Taint) -> bool {
        std::ptr::eq(self.entries(), other.entries()) || self.labels.is_none() && other.labels.is_none()
    }

    /// Whether adding the labels of `other` would bring neither a new one nor a better trace.
    fn covers(&self, other: &Taint) -> bool {
        let mut own = self.entries().iter();
        other.entries().iter().all(|(label, trace)| {
            own.find(|(candidate, _)| candidate == label).is_some_and(|(_, known)| known.cost() <= trace.cost())
        })
    }

    fn map_traces(&self, map: impl Fn(&Label, &Trace) -> Trace) -> Option<Arc<[(Label, Trace)]>> {
        self.labels.as_ref().map(|all| all.iter().map(|(label, trace)| (label.clone(), map(label, trace))).collect())
    }
}

impl TaintBuilder {
    /// Adds a taint, which has gone on by way of `hop`.
    pub(crate) fn add(&mut self, taint: &Taint, hop: Option<Hop>) {
        match hop {
            _ if taint.entries().len() > 2 && !taint.notes(hop) => self.merged_labels.add(&taint.without_inputs()),
            _ => self.labels.extend(taint.entries().iter().map(|(label, trace)| (label.clone(), trace.with(hop)))),
        }
        if taint.inputs().len() > 4 {
            if hop.is_some_and(|it| it.kind.is_guess()) || !self.merged.covers(&taint.inputs, false) {
                self.merged =
                    self.merged.union(&hop.map_or_else(|| taint.inputs.clone(), |hop| taint.inputs.with_hop(hop)));
            }
            return;
        }
        self.inputs.extend(taint.inputs().iter().map(|label| hop.map_or(*label, |hop| label.by_way_of(hop))));
    }

    pub(crate) fn add_inputs(&mut self, paths: &[InputPath], facets: Facets) {
        self.inputs.extend(paths.iter().map(|path| InputLabel::new(*path, facets)));
    }

    pub(crate) fn finish(self) -> Taint {
        let inputs =
            if self.inputs.is_empty() { self.merged } else { self.merged.union(&self.inputs.into_iter().collect()) };
        Taint { labels: normalized(self.labels), inputs }.union(&self.merged_labels)
    }
}

/// The same as [`normalized`] makes of both lists.
fn merged(mut left: &[(Label, Trace)], mut right: &[(Label, Trace)]) -> Option<Arc<[(Label, Trace)]>> {
    // Parts come last, and only they imply others.
    if [left, right].iter().any(|it| matches!(it.last(), Some((Label::Part(_), _)))) {
        return normalized(left.iter().chain(right).cloned().collect());
    }
    let mut all = Vec::with_capacity(left.len() + right.len());
    while let ([one, ..], [other, ..]) = (left, right) {
        let order = one.0.cmp(&other.0);
        all.push(if order.then_with(|| one.1.cost().cmp(&other.1.cost())).is_le() { one } else { other });
        (left, right) = (&left[usize::from(order.is_le())..], &right[usize::from(order.is_ge())..]);
    }
    all.extend(left.iter().chain(right));
    Some(all.into_iter().cloned().collect())
}

/// Sorts labels and drops those that others imply. Many parts merge into larger ones, as in code on recursive types.
fn normalized(mut entries: Entries) -> Option<Arc<[(Label, Trace)]>> {
    if entries.is_empty() {
        return None;
    }
    for length in [LONGEST_PART_PATH, 2, 0] {
        for (label, _) in &mut entries {
            if let Label::Part(part) = label
                && (length < LONGEST_PART_PATH || part.path.parts().len() > length)
            {
                let part = Arc::make_mut(part);
                part.path.shorten(length);
                if length < LONGEST_PART_PATH {
                    part.keys = Keys::default();
                }
            }
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.cost().cmp(&b.1.cost())));
        entries.dedup_by(|later, earlier| earlier.0.implies(&later.0));
        if entries.iter().filter(|(label, _)| matches!(label, Label::Part(_))).count() <= MOST_PARTS {
            break;
        }
    }
    Some(entries.into_vec().into())
}

impl From<Origin> for Taint {
    fn from(origin: Origin) -> Taint {
        Taint::of(Label::Origin(origin))
    }
}

impl From<InputSet> for Taint {
    fn from(inputs: InputSet) -> Taint {
        Taint { labels: None, inputs }
    }
}

impl PartialEq for Taint {
    fn eq(&self, other: &Taint) -> bool {
        self.inputs == other.inputs && (self.has_the_labels_of(other) || self.labels().eq(other.labels()))
    }
}

impl Eq for Taint {}

impl Hash for Taint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.entries().len());
        self.labels().for_each(|label| label.hash(state));
        self.inputs().hash(state);
    }
}
