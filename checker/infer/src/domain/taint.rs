//! Sets of reasons for which something varies, each with the way by which it arrived.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use det_check_ir::{Span, Step, StepKind};
use smallvec::SmallVec;

use super::{Ident, Keys, LONGEST_PATH};

/// A set of labels. Their traces take no part in equality, so they never delay a fixed point.
#[derive(Clone, Debug, Default)]
pub(crate) struct Taint(Option<Rc<[(Label, Trace)]>>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Label {
    Origin(OriginId),
    /// Stands for a non-empty set of the caller's origins.
    Input(u32),
    /// Stands for a non-empty set of the caller's `Part` labels.
    InputPart(u32),
    /// Determined by the element or the carried state of a walk that is under way.
    Part(Ident),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct OriginId(pub(crate) u32);

#[derive(Clone, Debug, Default)]
pub(crate) struct Trace(Option<Rc<TraceNode>>);

#[derive(Debug)]
struct TraceNode {
    before: Trace,
    last: Segment,
    len: u32,
}

#[derive(Debug)]
enum Segment {
    Step(Step),
    Trace(Trace),
}

type Entries = SmallVec<[(Label, Trace); 8]>;

/// Past this, as in code on recursive types, the parts that something depends on merge into larger ones.
const MOST_PARTS: usize = 12;
/// Past this many steps a path no longer helps its reader.
const LONGEST_TRACE: u32 = 48;

impl Label {
    /// Whatever depends on a part may depend on the parts inside it.
    fn implies(&self, other: &Label) -> bool {
        match (self, other) {
            (Label::Part(outer), Label::Part(inner)) => {
                outer.contains(inner) && (outer.keys == inner.keys || outer.keys.idents().is_empty())
            }
            _ => self == other,
        }
    }

    pub(crate) fn belongs_to_a_walk(&self) -> bool {
        matches!(self, Label::Part(_) | Label::InputPart(_))
    }
}

impl Taint {
    pub(crate) const NONE: Taint = Taint(None);

    pub(crate) fn of(label: Label) -> Taint {
        Taint(Some(Rc::new([(label, Trace::default())])))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the two are one set in memory, and so have the same traces too.
    pub(crate) fn is(&self, other: &Taint) -> bool {
        std::ptr::eq(self.entries(), other.entries()) || self.is_empty() && other.is_empty()
    }

    pub(crate) fn entries(&self) -> &[(Label, Trace)] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(crate) fn labels(&self) -> impl Iterator<Item = &Label> {
        self.entries().iter().map(|(label, _)| label)
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Ident> {
        self.labels().filter_map(|label| match label {
            Label::Part(ident) => Some(ident),
            _ => None,
        })
    }

    pub(crate) fn union(&self, other: &Taint) -> Taint {
        let (Some(left), Some(right)) = (&self.0, &other.0) else {
            return Taint(self.0.clone().or_else(|| other.0.clone()));
        };
        if Rc::ptr_eq(left, right) || self.covers(other) {
            return self.clone();
        }
        left.iter().chain(right.iter()).cloned().collect()
    }

    pub(crate) fn add(&mut self, other: &Taint) {
        if !other.is_empty() {
            *self = self.union(other);
        }
    }

    /// Whether adding `other` would bring neither a new label nor a shorter trace.
    fn covers(&self, other: &Taint) -> bool {
        let mut own = self.entries().iter();
        other.entries().iter().all(|(label, trace)| {
            own.find(|(candidate, _)| candidate == label).is_some_and(|(_, known)| known.len() <= trace.len())
        })
    }

    pub(crate) fn filter(&self, keep: impl Fn(&Label) -> bool) -> Taint {
        if self.labels().all(&keep) {
            return self.clone();
        }
        self.entries().iter().filter(|(label, _)| keep(label)).cloned().collect()
    }

    /// The labels that make a value vary between runs, as opposed to between iterations.
    pub(crate) fn across_runs(&self) -> Taint {
        self.filter(|label| !label.belongs_to_a_walk())
    }

    pub(crate) fn across_iterations(&self) -> Taint {
        self.filter(Label::belongs_to_a_walk)
    }

    pub(crate) fn step(&self, span: Span, kind: StepKind) -> Taint {
        let step = Step { span, kind };
        self.map_traces(|trace| trace.step(&step))
    }

    fn map_traces(&self, map: impl Fn(&Trace) -> Trace) -> Taint {
        Taint(self.0.as_ref().map(|all| all.iter().map(|(label, trace)| (label.clone(), map(trace))).collect()))
    }

    /// Replaces labels by sets of labels, whose traces go on as that of the label replaced did.
    pub(crate) fn replace(&self, mut meaning: impl FnMut(&Label) -> Option<Taint>) -> Taint {
        if let [(label, trace)] = self.entries() {
            match meaning(label) {
                None => return self.clone(),
                Some(taint) if trace.len() == 0 => return taint,
                Some(taint) => return taint.map_traces(|before| before.then(trace)),
            }
        }
        let mut entries = Entries::new();
        let mut changed = false;
        for (label, trace) in self.entries() {
            match meaning(label) {
                None => entries.push((label.clone(), trace.clone())),
                Some(taint) => {
                    changed = true;
                    entries.extend(taint.entries().iter().map(|(new, before)| (new.clone(), before.then(trace))));
                }
            }
        }
        if changed { entries.into_iter().collect() } else { self.clone() }
    }
}

impl FromIterator<(Label, Trace)> for Taint {
    fn from_iter<I: IntoIterator<Item = (Label, Trace)>>(entries: I) -> Taint {
        let mut entries: Entries = entries.into_iter().collect();
        for length in [LONGEST_PATH, 2, 0] {
            for (label, _) in &mut entries {
                if let Label::Part(part) = label {
                    part.path.shorten(length);
                    if length < LONGEST_PATH {
                        part.keys = Keys::default();
                    }
                }
            }
            entries.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.len().cmp(&b.1.len())));
            entries.dedup_by(|later, earlier| earlier.0.implies(&later.0));
            if entries.iter().filter(|(label, _)| matches!(label, Label::Part(_))).count() <= MOST_PARTS {
                break;
            }
        }
        Taint((!entries.is_empty()).then(|| entries.iter().cloned().collect()))
    }
}

impl PartialEq for Taint {
    fn eq(&self, other: &Taint) -> bool {
        self.is(other) || self.labels().eq(other.labels())
    }
}

impl Eq for Taint {}

impl Hash for Taint {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.entries().len());
        self.labels().for_each(|label| label.hash(state));
    }
}

impl Trace {
    pub(crate) fn len(&self) -> u32 {
        self.0.as_ref().map_or(0, |node| node.len)
    }

    pub(crate) fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        self.collect(&mut steps);
        steps.dedup();
        steps
    }

    pub(crate) fn then(&self, next: &Trace) -> Trace {
        match (self.len(), next.len()) {
            (0, _) => next.clone(),
            (first, second) if second == 0 || first + second > LONGEST_TRACE => self.clone(),
            (first, second) => self.push(Segment::Trace(next.clone()), first + second),
        }
    }

    fn step(&self, step: &Step) -> Trace {
        let repeated = matches!(self.0.as_deref(), Some(TraceNode { last: Segment::Step(last), .. }) if last == step);
        if repeated || self.len() >= LONGEST_TRACE {
            return self.clone();
        }
        self.push(Segment::Step(step.clone()), self.len() + 1)
    }

    fn push(&self, last: Segment, len: u32) -> Trace {
        Trace(Some(Rc::new(TraceNode { before: self.clone(), last, len })))
    }

    fn collect(&self, steps: &mut Vec<Step>) {
        let Some(node) = &self.0 else { return };
        node.before.collect(steps);
        match &node.last {
            Segment::Step(step) => steps.push(step.clone()),
            Segment::Trace(trace) => trace.collect(steps),
        }
    }
}
