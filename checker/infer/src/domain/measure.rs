//! What a value holds anywhere inside, so that traversals can skip it.

use serde::{Deserialize, Serialize};

use super::taint::Taint;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measure {
    /// Any taint, even one that only names inputs.
    pub(crate) labels: bool,
    /// A taint that is certain.
    pub(crate) causes: bool,
    pub(crate) inputs: bool,
    pub(crate) numbers: bool,
    /// Something that a callee's summary may be specialised on, besides symbols, code and types.
    pub(crate) hints: bool,
    pub(crate) symbols: bool,
    pub(crate) carried: bool,
    pub(crate) locations: bool,
    pub(crate) referents: bool,
    pub(crate) kinds: Kinds,
    pub(crate) depth: u32,
    pub(crate) size: u32,
    /// Like the size, but counts the labels too. The time that a traversal takes follows it.
    pub(crate) weight: u32,
}

/// A set of the kinds of referent that a type may rule out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub(crate) const NONE: Kinds = Kinds(0);
    pub(crate) const POINTER: Kinds = Kinds(1);
    pub(crate) const CELL: Kinds = Kinds(2);
    pub(crate) const CODE: Kinds = Kinds(4);
    pub(crate) const OBJECT: Kinds = Kinds(8);
    pub(crate) const CALLER: Kinds = Kinds(16);
    pub(crate) const TEMPORARY: Kinds = Kinds(32);
    pub(crate) const INSIDE: Kinds = Kinds(64);
    pub(crate) const ALL: Kinds = Kinds(127);

    pub(crate) fn union(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    pub(crate) fn intersection(self, other: Kinds) -> Kinds {
        Kinds(self.0 & other.0)
    }

    pub(crate) fn without(self, other: Kinds) -> Kinds {
        Kinds(self.0 & !other.0)
    }

    pub(crate) fn contains(self, other: Kinds) -> bool {
        other.without(self) == Kinds::NONE
    }
}

impl Measure {
    pub(super) fn add_taint(&mut self, taint: &Taint) {
        self.labels |= !taint.is_empty();
        self.weight += taint.weight();
        self.causes |= taint.is_certain();
        self.symbols |= taint.varies_by_iteration();
    }

    pub(super) fn add_child(&mut self, inner: Measure) {
        self.labels |= inner.labels;
        self.causes |= inner.causes;
        self.inputs |= inner.inputs;
        self.numbers |= inner.numbers;
        self.hints |= inner.hints;
        self.symbols |= inner.symbols;
        self.carried |= inner.carried;
        self.locations |= inner.locations;
        self.referents |= inner.referents;
        self.kinds = self.kinds.union(inner.kinds);
        self.depth = self.depth.max(inner.depth + 1);
        self.size = self.size.saturating_add(inner.size);
        self.weight = self.weight.saturating_add(inner.weight);
    }
}
