//! The way by which a cause arrived somewhere.

use std::sync::Arc;

use det_check_ir::{Span, Step, StepKind};
use serde::{Deserialize, Serialize};

use crate::archive::shared;
use crate::limits::LONGEST_TRACE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hop {
    pub(crate) span: Span,
    pub(crate) kind: HopKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum HopKind {
    Step(StepKind),
    /// Written through an argument by the function called here. It is no step worth showing.
    Written,
    /// Leaves an entry point by this `return`. It is no step either.
    Result,
    /// Through the function named here, which was summarised coarsely.
    Coarse,
    /// Through memory that was merged with other memory: inputs that may be aliases, or the state of a library.
    Merged,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Trace(#[serde(with = "shared")] Option<Arc<Link>>);

#[derive(Debug, Serialize, Deserialize)]
#[serde(from = "(Trace, Segment)")]
struct Link {
    before: Trace,
    last: Segment,
    #[serde(skip)]
    len: u32,
    #[serde(skip)]
    flaws: Flaws,
}

/// A bit for each of the [`FLAWS`] that a path has.
type Flaws = u8;

/// The hops that make a path a worse kind of path. Each outweighs all those before it.
const FLAWS: [HopKind; 3] = [HopKind::BRANCH, HopKind::Coarse, HopKind::Merged];

#[derive(Debug, Serialize, Deserialize)]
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

    /// The analysis takes the cause to go on here, without having seen it do so. Only the first is noted.
    pub(crate) fn is_guess(self) -> bool {
        matches!(self, HopKind::Coarse | HopKind::Merged)
    }

    fn flaw(self) -> Flaws {
        FLAWS.iter().position(|kind| *kind == self).map_or(0, |at| 1 << at)
    }
}

impl Trace {
    /// What a doubt about a path adds to its [cost](Trace::cost).
    pub(crate) const COST_OF_A_DOUBT: u32 = 2 * LONGEST_TRACE;

    /// Lower for a better path: that with the least flaws, and then the shortest.
    pub(crate) fn cost(&self) -> u32 {
        self.len() + Trace::COST_OF_A_DOUBT * 2 * u32::from(self.flaws())
    }

    /// Whether the hop would make it a worse kind of path, which is noted however long it is.
    pub(crate) fn is_worsened_by(&self, hop: Hop) -> bool {
        hop.kind.flaw() & !self.flaws() != 0
    }

    /// The first coarsely summarised function on the way.
    pub(crate) fn coarse(&self) -> Option<Span> {
        self.first(HopKind::Coarse)
    }

    pub(crate) fn is_merged(&self) -> bool {
        self.flaws() & HopKind::Merged.flaw() != 0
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
            (first, second) if first + second > LONGEST_TRACE => FLAWS
                .into_iter()
                .filter(|kind| kind.flaw() & !self.flaws() != 0)
                .fold(self.clone(), |trace, kind| trace.with(next.first(kind).map(|span| Hop { span, kind }))),
            _ => self.push(Segment::Trace(next.clone())),
        }
    }

    pub(crate) fn with(&self, hop: Option<Hop>) -> Trace {
        let Some(hop) = hop else { return self.clone() };
        let is_repeat = matches!(self.0.as_deref(), Some(Link { last: Segment::Hop(last), .. }) if *last == hop);
        if (hop.kind.is_guess() || is_repeat || self.len() >= LONGEST_TRACE) && !self.is_worsened_by(hop) {
            return self.clone();
        }
        self.push(Segment::Hop(hop))
    }

    fn first(&self, flaw: HopKind) -> Option<Span> {
        let link = self.0.as_ref().filter(|it| it.flaws & flaw.flaw() != 0)?;
        link.before.first(flaw).or_else(|| match &link.last {
            Segment::Hop(hop) => Some(hop.span),
            Segment::Trace(trace) => trace.first(flaw),
        })
    }

    fn flaws(&self) -> Flaws {
        self.0.as_ref().map_or(0, |link| link.flaws)
    }

    fn len(&self) -> u32 {
        self.0.as_ref().map_or(0, |link| link.len)
    }

    fn push(&self, last: Segment) -> Trace {
        Trace(Some(Arc::new((self.clone(), last).into())))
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

impl From<(Trace, Segment)> for Link {
    fn from((before, last): (Trace, Segment)) -> Link {
        let (len, more) = match &last {
            Segment::Hop(hop) => (1, hop.kind.flaw()),
            Segment::Trace(trace) => (trace.len(), trace.flaws()),
        };
        Link { len: before.len() + len, flaws: before.flaws() | more, before, last }
    }
}
