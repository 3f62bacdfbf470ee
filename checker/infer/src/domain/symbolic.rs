//! What a value stands for inside an unordered walk.
//!
//! The walk names its element, and each place that its body writes, with a [`Symbol`]. The body then
//! runs once on those names. At its end, each written place says how it relates to what the previous
//! iteration left there, and that decides whether the iterations commute.

use std::hash::{Hash, Hasher};

use det_check_ir::Span;
pub(crate) use det_check_ir::spec::Family;
use serde::{Deserialize, Serialize};

use super::symbol::{Aspect, Keys, Part, SymbolPath};
use super::taint::{Label, Taint};
use crate::limits::LONGEST_PART_PATH;
use crate::program::hash_of;

/// The constant that a collection without elements is.
pub(crate) const EMPTY: u64 = 0;

/// The value is `base` after `change`. The operands of the change are in the value's own taint.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Symbolic {
    pub(crate) base: SymbolPath,
    pub(crate) change: Change,
    /// What decides a value of which only the first or the last one written survives.
    pub(crate) chosen: Taint,
    pub(crate) event: EventId,
    /// For a collection, what the key of every insertion and removal was made of.
    pub(crate) members: Keys,
    /// The collection remembers the order of the changes.
    pub(crate) reorders: bool,
    /// The number of the guard under which every insertion was made, or 0.
    pub(crate) guard: u32,
    pub(crate) at: ChangeSpan,
}

/// Where a change was made. Like a trace, it takes no part in equality.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ChangeSpan(pub(crate) Option<Span>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Change {
    None,
    /// A one-to-one function of an element.
    Image,
    /// Updates of one family, which commute with each other.
    Commute(Family),
    Grow {
        once: bool,
    },
    Shrink,
    /// Set if it was absent.
    Fill,
    Overwrite {
        always: bool,
    },
    Arbitrary,
}

/// Tells whether two events are the same up to their labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum EventId {
    #[default]
    Nothing,
    Constant(u64),
    /// Whatever one expression, which is not in an inner loop, evaluates to.
    Site(u64),
    Varies,
}

impl Symbolic {
    pub(crate) fn of(base: SymbolPath) -> Symbolic {
        Symbolic {
            base,
            change: Change::None,
            chosen: Taint::NONE,
            event: EventId::Nothing,
            members: Keys::default(),
            reorders: false,
            guard: 0,
            at: ChangeSpan(None),
        }
    }

    pub(crate) fn is_carried(&self) -> bool {
        self.base.symbol.carried
    }

    /// What the keys of all the changes were made of.
    pub(crate) fn keys(&self) -> Keys {
        self.base.keys.then(&self.members)
    }

    /// The element's part can be recovered from the value.
    pub(crate) fn is_exact(&self) -> bool {
        !self.is_carried() && matches!(self.change, Change::None | Change::Image)
    }

    /// Whether this image of a path has the same name as that, and these parts are the name.
    pub(crate) fn keeps(&self, parts: &[Part]) -> bool {
        self.change == Change::Image && self.base.injection == 0 && parts == [Part::Aspect(Aspect::Name)]
    }

    /// What reading the given part of the value depends on.
    pub(crate) fn reads(&self, parts: &[Part], keys: Option<&Keys>) -> Taint {
        if self.change == (Change::Overwrite { always: true }) {
            return Taint::NONE;
        }
        let divisible = self.change != Change::Image && self.base.path.parts().len() < LONGEST_PART_PATH;
        let mut symbol_path = if divisible { self.base.child(parts) } else { self.base.clone() };
        if let Some(keys) = keys.filter(|_| self.is_carried()) {
            symbol_path.keys = symbol_path.keys.then(keys);
        }
        Taint::of(Label::Part(symbol_path.into()))
    }

    /// The symbolic form of a part of the value, if it has one of its own.
    pub(crate) fn child(&self, part: Part) -> Option<Symbolic> {
        let exact = self.change == Change::None && part != Part::Element || self.keeps(&[part]);
        // Carried state keeps its symbolic form at any depth, or a write there would go unseen.
        if !(self.is_carried() || (exact && self.base.path.parts().len() < LONGEST_PART_PATH)) {
            return None;
        }
        let base = self.base.child(&[part]);
        Some(match self.change {
            Change::Grow { .. } | Change::Shrink => Symbolic::of(base),
            Change::Fill if self.event == EventId::Constant(EMPTY) => Symbolic::of(base),
            Change::Arbitrary => Symbolic {
                base: SymbolPath { keys: self.keys(), ..base },
                members: Keys::default(),
                reorders: false,
                ..self.clone()
            },
            _ => Symbolic { base, reorders: false, ..self.clone() },
        })
    }

    /// This symbolic form after the further change that `next` describes. Only `next`'s keys count of its base.
    pub(crate) fn then(&self, next: &Symbolic) -> Symbolic {
        use Change::*;
        match (self.change, next.change) {
            (_, None) => self.clone(),
            (Grow { .. }, Grow { .. }) => self.merged(next, Grow { once: false }),
            (_, Overwrite { always: true }) => Symbolic {
                base: SymbolPath { keys: self.shared_keys(next, |it| &it.base.keys), ..self.base.clone() },
                ..next.clone()
            },
            (Overwrite { always: true }, _) => {
                Symbolic { event: EventId::Varies, ..self.merged(next, Overwrite { always: true }) }
            }
            (None, change) => self.merged(next, change),
            (first, second) => self.merged(next, first.either(second)),
        }
    }

    /// The symbolic form of a value that is one or the other. Both have the same base.
    pub(crate) fn join(&self, other: &Symbolic) -> Option<Symbolic> {
        if self == other {
            return Some(self.clone());
        }
        (self.is_carried() && self.base.same_place(&other.base))
            .then(|| self.merged(other, self.change.either(other.change)))
    }

    fn merged(&self, other: &Symbolic, change: Change) -> Symbolic {
        Symbolic {
            base: SymbolPath { keys: self.shared_keys(other, |it| &it.base.keys), ..self.base.clone() },
            change,
            chosen: self.chosen.union(&other.chosen),
            event: self.event.merge(other.event),
            members: self.shared_keys(other, |it| &it.members),
            reorders: self.reorders || other.reorders,
            guard: match (self.change, other.change) {
                (Change::None, _) => other.guard,
                (_, Change::None) => self.guard,
                _ => {
                    if self.guard == other.guard {
                        self.guard
                    } else {
                        0
                    }
                }
            },
            at: ChangeSpan(other.at.0.or(self.at.0)),
        }
    }

    fn shared_keys(&self, other: &Symbolic, of: fn(&Symbolic) -> &Keys) -> Keys {
        match (self.change == Change::None, other.change == Change::None) {
            (true, false) => of(other).clone(),
            (false, true) => of(self).clone(),
            _ => of(self).common(of(other)),
        }
    }
}

impl Change {
    fn either(self, other: Change) -> Change {
        use Change::*;
        match (self, other) {
            (Overwrite { always: a }, Overwrite { always: b }) => Overwrite { always: a && b },
            (Overwrite { .. }, None | Fill) | (None | Fill, Overwrite { .. }) => Overwrite { always: false },
            (Grow { once: a }, Grow { once: b }) => Grow { once: a && b },
            (None, change) | (change, None) | (Fill, change) | (change, Fill) => change,
            (a, b) if a == b => a,
            _ => Arbitrary,
        }
    }
}

impl EventId {
    /// Both events happen, in no particular order.
    pub(crate) fn merge(self, other: EventId) -> EventId {
        match (self, other) {
            (EventId::Nothing, event) | (event, EventId::Nothing) => event,
            _ => self.either(other),
        }
    }

    pub(crate) fn either(self, other: EventId) -> EventId {
        if self == other { self } else { EventId::Varies }
    }

    /// One event follows the other.
    pub(crate) fn then(self, next: EventId) -> EventId {
        match (self, next) {
            (EventId::Nothing, event) | (event, EventId::Nothing) => event,
            (EventId::Varies, _) | (_, EventId::Varies) => EventId::Varies,
            (EventId::Constant(a), EventId::Constant(b)) => EventId::Constant(hash_of((a, b))),
            _ => EventId::Site(hash_of((self, next))),
        }
    }

    /// The event as seen from the call, or the loop, that it happens in.
    pub(crate) fn within(self, outer: EventId) -> EventId {
        match self {
            EventId::Site(_) => outer.then(self),
            _ => self,
        }
    }
}

impl PartialEq for ChangeSpan {
    fn eq(&self, _: &ChangeSpan) -> bool {
        true
    }
}

impl Eq for ChangeSpan {}

impl Hash for ChangeSpan {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
