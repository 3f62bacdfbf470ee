//! Where in the control flow of a body the interpreter is.

use std::collections::BTreeSet;

use det_check_ir::{Label as LoopLabel, Local, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::domain::{EventId, Location, Number, Store, Taint, Value};
use crate::limits::MOST_COMPARISONS;

#[derive(Default)]
pub(crate) struct ControlState {
    pub(crate) scopes: Vec<Scope>,
    pub(crate) control: Control,
    /// Jumps whose target has not ended yet.
    pub(crate) exits: Vec<Exit>,
    /// How many loops are open inside the innermost unordered walk.
    pub(crate) loops: u32,
    /// How many scopes were open at the start of each unordered walk that still is.
    pub(crate) walks: Vec<usize>,
    /// How many scopes were open around each local's declaration.
    pub(crate) depths: Vec<u32>,
    /// Locals that a closure points to, which may outlive their block.
    pub(crate) pinned: Vec<Local>,
    /// The state in which each deeply nested loop last settled, by its site.
    pub(crate) loop_heads: FxHashMap<u64, (Store, Control)>,
    /// What each unordered walk was last found to write, by its site.
    pub(crate) carried: FxHashMap<u64, BTreeSet<Location>>,
}

pub(crate) struct Scope {
    pub(crate) label: Option<LoopLabel>,
    pub(crate) first_exit: usize,
}

/// The numbers of two values that were compared by size, if that is all that a condition is.
pub(crate) type Comparison = Option<[Number; 2]>;

/// The conditions in force, by the depth of the scope that they end with. Sorted.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Control(Vec<((usize, Comparison), Taint)>);

/// What decides between some paths.
#[derive(Default)]
pub(crate) struct Decider(Control);

pub(crate) struct Exit {
    pub(crate) target: usize,
    pub(crate) store: Store,
    pub(crate) value: Value,
    pub(crate) condition: Taint,
    pub(crate) event: EventId,
    pub(crate) span: Span,
}

/// A choice between paths, some of which have been followed.
pub(crate) struct Fork {
    /// The state in which the next path starts.
    pub(crate) rest: Store,
    pub(crate) condition: Decider,
    pub(crate) before: Control,
    pub(crate) control: Control,
    pub(crate) store: Store,
    pub(crate) value: Value,
}

impl ControlState {
    /// The depth of the outermost scope whose conditions a write to the location outlasts.
    pub(crate) fn home_depth(&self, location: Location) -> usize {
        match location {
            Location::Local(local) => self.depths[local.0 as usize] as usize,
            Location::Scratch { depth, .. } => depth as usize,
            _ => 0,
        }
    }

    pub(crate) fn condition_for(&self, location: Location) -> Taint {
        self.control.from(self.home_depth(location))
    }
}

impl Control {
    pub(crate) fn add(&mut self, depth: usize, comparison: Comparison, taint: &Taint) {
        match self.0.binary_search_by_key(&(depth, comparison), |(known, _)| *known) {
            _ if taint.is_empty() => {}
            Ok(at) => self.0[at].1.add(taint),
            // Only the latest comparisons are worth telling apart.
            Err(_)
                if comparison.is_some()
                    && self.0.iter().filter(|((_, it), _)| it.is_some()).count() >= MOST_COMPARISONS =>
            {
                std::mem::take(&mut self.0).iter().for_each(|((depth, _), taint)| self.add(*depth, None, taint));
                self.add(depth, comparison, taint);
            }
            Err(at) => self.0.insert(at, ((depth, comparison), taint.clone())),
        }
    }

    pub(crate) fn add_decider(&mut self, depth: usize, decider: &Decider) {
        decider.0.0.iter().for_each(|((_, comparison), taint)| self.add(depth, *comparison, taint));
    }

    pub(crate) fn join(&mut self, other: &Control) {
        other.0.iter().for_each(|((depth, comparison), taint)| self.add(*depth, *comparison, taint));
    }

    /// The conditions that end with the scope at `depth` or inside it.
    pub(crate) fn from(&self, depth: usize) -> Taint {
        self.without(depth, None)
    }

    /// The same, apart from one comparison.
    pub(crate) fn without(&self, depth: usize, comparison: Comparison) -> Taint {
        let counts = |(own, by): &(usize, Comparison)| *own >= depth && (comparison.is_none() || *by != comparison);
        self.0.iter().filter(|(key, _)| counts(key)).fold(Taint::NONE, |all, (_, taint)| all.union(taint))
    }

    /// After a jump, the conditions that led to it last as long as its target.
    pub(crate) fn extend_to(&mut self, target: usize) {
        let inner: SmallVec<[_; 4]> = self.0.iter().filter(|((depth, _), _)| *depth > target).cloned().collect();
        inner.iter().for_each(|((_, comparison), taint)| self.add(target, *comparison, taint));
    }

    pub(crate) fn map(&mut self, map: impl Fn(&Taint) -> Taint) {
        self.0.iter_mut().for_each(|(_, taint)| *taint = map(taint));
        self.0.retain(|(_, taint)| !taint.is_empty());
    }

    pub(crate) fn end(&mut self, depth: usize) {
        self.0.retain(|((known, _), _)| *known < depth);
    }
}

impl Decider {
    pub(crate) fn add(&mut self, comparison: Comparison, taint: &Taint) {
        self.0.add(0, comparison, taint);
    }
}
