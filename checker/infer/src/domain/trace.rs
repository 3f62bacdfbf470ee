//! The way by which a cause arrived somewhere.

use std::sync::Arc;

use det_check_ir::{Span, Step, StepKind};

use crate::limits::LONGEST_TRACE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Hop {
    pub(crate) span: Span,
    pub(crate) kind: HopKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HopKind {
    Step(StepKind),
    /// Written through an argument by the function called here. It is no step worth showing.
    Written,
    /// Leaves an entry point by this `return`. It is no step either.
    Result,
    /// Through the function named here, which was summarised coarsely.
    Coarse,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Trace(Option<Arc<Link>>);

#[derive(Debug)]
struct Link {
    before: Trace,
    last: Segment,
    len: u32,
    coarse: Option<Span>,
    /// The first branch on the way.
    branch: Option<Span>,
}

#[derive(Debug)]
enum Segment {
    Hop(Hop),
    Trace(Trace),
}

impl Hop {
    pub(crate) fn coarse(function: Span) -> Hop {
        Hop { span: function, kind: HopKind::Coarse }
    }

    pub(crate) fn step(span: Span, kind: StepKind) -> Hop {
        Hop { span, kind: HopKind::Step(kind) }
    }
}

impl HopKind {
    pub(crate) const BRANCH: HopKind = HopKind::Step(StepKind::Branch);
}

impl Trace {
    /// What a doubt about a path adds to its [cost](Trace::cost).
    pub(crate) const COST_OF_A_DOUBT: u32 = 2 * LONGEST_TRACE;

    /// Lower for a better path: data before control before coarse code, and then the shortest.
    pub(crate) fn cost(&self) -> u32 {
        let Some(link) = &self.0 else { return 0 };
        link.len
            + Trace::COST_OF_A_DOUBT * (2 * u32::from(link.branch.is_some()) + 4 * u32::from(link.coarse.is_some()))
    }

    /// Whether the hop would make it a worse kind of path, which is noted however long it is.
    pub(crate) fn is_worsened_by(&self, hop: Hop) -> bool {
        match hop.kind {
            HopKind::Coarse => self.coarse().is_none(),
            HopKind::BRANCH => self.branch().is_none(),
            _ => false,
        }
    }

    /// The first coarsely summarised function on the way.
    pub(crate) fn coarse(&self) -> Option<Span> {
        self.0.as_ref()?.coarse
    }

    pub(crate) fn hops(&self) -> Vec<Hop> {
        let mut hops = Vec::new();
        self.collect(&mut hops);
        hops
    }

    pub(crate) fn steps(&self) -> Vec<Step> {
        let step = |Hop { span, kind }| if let HopKind::Step(kind) = kind { Some(Step { span, kind }) } else { None };
        let mut steps: Vec<_> = self.hops().into_iter().filter_map(step).collect();
        steps.dedup();
        steps
    }

    pub(crate) fn then(&self, next: &Trace) -> Trace {
        match (self.len(), next.len()) {
            (0, _) => next.clone(),
            (_, 0) => self.clone(),
            (first, second) if first + second > LONGEST_TRACE => self
                .with(next.branch().map(|span| Hop::step(span, StepKind::Branch)))
                .with(next.coarse().map(Hop::coarse)),
            (first, second) => self.push(Segment::Trace(next.clone()), first + second, next.coarse(), next.branch()),
        }
    }

    pub(crate) fn with(&self, hop: Option<Hop>) -> Trace {
        let Some(hop) = hop else { return self.clone() };
        let is_repeat = matches!(self.0.as_deref(), Some(Link { last: Segment::Hop(last), .. }) if *last == hop);
        if (hop.kind == HopKind::Coarse || is_repeat || self.len() >= LONGEST_TRACE) && !self.is_worsened_by(hop) {
            return self.clone();
        }
        let [coarse, branch] = [HopKind::Coarse, HopKind::BRANCH].map(|kind| (hop.kind == kind).then_some(hop.span));
        self.push(Segment::Hop(hop), self.len() + 1, coarse, branch)
    }

    fn branch(&self) -> Option<Span> {
        self.0.as_ref()?.branch
    }

    fn len(&self) -> u32 {
        self.0.as_ref().map_or(0, |link| link.len)
    }

    fn push(&self, last: Segment, len: u32, coarse: Option<Span>, branch: Option<Span>) -> Trace {
        let (coarse, branch) = (self.coarse().or(coarse), self.branch().or(branch));
        Trace(Some(Arc::new(Link { before: self.clone(), last, len, coarse, branch })))
    }

    fn collect(&self, hops: &mut Vec<Hop>) {
        let Some(link) = &self.0 else { return };
        link.before.collect(hops);
        match &link.last {
            Segment::Hop(hop) => hops.push(*hop),
            Segment::Trace(trace) => trace.collect(hops),
        }
    }
}
