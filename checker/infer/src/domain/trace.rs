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

impl Trace {
    /// Lower for a better path: an exact one before a coarse one, and then the shortest.
    pub(crate) fn cost(&self) -> u32 {
        self.len() + if self.coarse().is_some() { 2 * LONGEST_TRACE } else { 0 }
    }

    /// The first coarsely summarised function on the way.
    pub(crate) fn coarse(&self) -> Option<Span> {
        self.0.as_ref()?.coarse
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
            (_, 0) => self.clone(),
            (first, second) if first + second > LONGEST_TRACE => {
                self.with(next.coarse().map(|span| Hop { span, kind: HopKind::Coarse }))
            }
            (first, second) => self.push(Segment::Trace(next.clone()), first + second, next.coarse()),
        }
    }

    pub(crate) fn with(&self, hop: Option<Hop>) -> Trace {
        let Some(hop) = hop else { return self.clone() };
        let is_needless = match hop.kind {
            HopKind::Coarse => self.coarse().is_some(),
            HopKind::Step(_) => {
                self.len() >= LONGEST_TRACE
                    || matches!(self.0.as_deref(), Some(Link { last: Segment::Hop(last), .. }) if *last == hop)
            }
        };
        let coarse = (hop.kind == HopKind::Coarse).then_some(hop.span);
        if is_needless { self.clone() } else { self.push(Segment::Hop(hop), self.len() + 1, coarse) }
    }

    fn len(&self) -> u32 {
        self.0.as_ref().map_or(0, |link| link.len)
    }

    fn push(&self, last: Segment, len: u32, coarse: Option<Span>) -> Trace {
        Trace(Some(Arc::new(Link { before: self.clone(), last, len, coarse: self.coarse().or(coarse) })))
    }

    fn collect(&self, steps: &mut Vec<Step>) {
        let Some(link) = &self.0 else { return };
        link.before.collect(steps);
        match &link.last {
            Segment::Hop(Hop { span, kind: HopKind::Step(kind) }) => steps.push(Step { span: *span, kind: *kind }),
            Segment::Hop(_) => {}
            Segment::Trace(trace) => trace.collect(steps),
        }
    }
}
