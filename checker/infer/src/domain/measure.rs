//! What a value holds anywhere inside, so that traversals can skip it.

use super::{Code, Fact, Handle, Keys, Node, Projection, Shape, Taint};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Measure {
    pub(crate) labels: bool,
    pub(crate) symbols: bool,
    pub(crate) carried: bool,
    pub(crate) locations: bool,
    pub(crate) handles: bool,
    pub(crate) kinds: Kinds,
    pub(crate) depth: u32,
    pub(crate) size: u32,
}

/// A set of the kinds of handle that a type may rule out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub(crate) const NONE: Kinds = Kinds(0);
    pub(crate) const POINTER: Kinds = Kinds(1);
    pub(crate) const CELL: Kinds = Kinds(2);
    pub(crate) const CODE: Kinds = Kinds(4);
    pub(crate) const OBJECT: Kinds = Kinds(8);
    pub(crate) const CALLER: Kinds = Kinds(16);
    pub(crate) const TEMPORARY: Kinds = Kinds(32);
    pub(crate) const ALL: Kinds = Kinds(63);

    pub(crate) fn union(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    pub(crate) fn without(self, other: Kinds) -> Kinds {
        Kinds(self.0 & !other.0)
    }

    pub(crate) fn contains(self, other: Kinds) -> bool {
        other.without(self) == Kinds::NONE
    }
}

impl Handle {
    pub(crate) fn kind(&self) -> Kinds {
        match self {
            Handle::Pointer(_) => Kinds::POINTER,
            Handle::Cell(_) => Kinds::CELL,
            Handle::AnyImpl | Handle::Code(Code::Ready, _) => Kinds::OBJECT,
            Handle::Code(..) => Kinds::CODE,
            Handle::Caller => Kinds::CALLER,
            Handle::Temporary => Kinds::TEMPORARY,
            Handle::Thread(_) => Kinds::NONE,
        }
    }
}

impl Measure {
    pub(super) fn of(node: &Node) -> Measure {
        let mut measure = Measure { size: 1, ..Measure::default() };
        measure.add_taint(&node.taint);
        if let Some(track) = &node.track {
            measure.symbols = true;
            measure.carried = track.is_carried();
        }
        match &node.shape {
            Shape::Leaf(leaf) => {
                measure.handles = !leaf.handles.is_empty() || matches!(leaf.fact, Some(Fact::Name(_)));
                measure.symbols |= matches!(leaf.fact, Some(Fact::Ties(_) | Fact::Equality(..)));
                measure.size += leaf.handles.len().saturating_sub(1) as u32;
                for handle in &leaf.handles {
                    measure.kinds = measure.kinds.union(handle.kind());
                    measure.locations |= matches!(handle, Handle::Pointer(_) | Handle::Cell(_));
                    if let Handle::Pointer(place) = handle {
                        let keyed =
                            |it: &Projection| matches!(it, Projection::Element(keys) if *keys != Keys::default());
                        measure.symbols |= place.path.iter().any(keyed);
                    }
                }
            }
            Shape::Sequence(sequence) => {
                measure.add_taint(&sequence.len);
                measure.add_taint(&sequence.order);
            }
            Shape::Data(data) => measure.handles = data.is_erased(),
        }
        node.shape.for_each_child(&mut |child| {
            let inner = child.measure();
            measure.labels |= inner.labels;
            measure.symbols |= inner.symbols;
            measure.carried |= inner.carried;
            measure.locations |= inner.locations;
            measure.handles |= inner.handles;
            measure.kinds = measure.kinds.union(inner.kinds);
            measure.depth = measure.depth.max(inner.depth + 1);
            measure.size = measure.size.saturating_add(inner.size);
        });
        measure
    }

    fn add_taint(&mut self, taint: &Taint) {
        self.labels |= !taint.is_empty();
        self.symbols |= taint.parts().next().is_some();
    }
}
