//! The position of a field in a struct, an enum or a trait object.

use serde::{Deserialize, Serialize};

use super::input::{Access, Tag};
use crate::program::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct FieldIndex {
    pub(crate) variant: Variant,
    pub(crate) index: u32,
    pub(crate) count: u32,
    /// The type has no other variant.
    pub(crate) only: bool,
}

/// A variant by its position. A trait object is an enum with a variant for each concrete type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Variant(u64);

const ERASED: u64 = 1 << 63;

impl Variant {
    /// That of a struct or a tuple.
    pub(crate) const SOLE: Variant = Variant::at(0);

    pub(crate) const fn at(position: u32) -> Variant {
        Variant(position as u64)
    }

    pub(crate) fn erased(ty: Ty) -> Variant {
        Variant(ERASED | ty.to_bits())
    }

    pub(crate) fn erased_type(self) -> Option<Ty> {
        (self.0 >= ERASED).then(|| Ty::from_bits(self.0 & !ERASED))
    }

    pub(crate) fn position(self) -> usize {
        self.0 as usize
    }
}

impl FieldIndex {
    /// The key of a map's entry, which is a pair.
    pub(crate) const KEY: FieldIndex = FieldIndex::of_struct(0, 2);
    pub(crate) const VALUE: FieldIndex = FieldIndex::of_struct(1, 2);

    pub(crate) const fn of_struct(index: u32, count: u32) -> FieldIndex {
        FieldIndex { variant: Variant::SOLE, index, count, only: true }
    }

    /// The one field of a variant.
    pub(crate) const fn payload(variant: u32) -> FieldIndex {
        FieldIndex { variant: Variant::at(variant), index: 0, count: 1, only: false }
    }

    pub(crate) fn erased(ty: Ty) -> FieldIndex {
        FieldIndex { variant: Variant::erased(ty), ..FieldIndex::payload(0) }
    }

    pub(crate) fn access(self) -> Access {
        match self.variant.erased_type() {
            Some(ty) => Access::Erased(Tag::of(ty)),
            None if self.only => Access::Field(self.index),
            None => Access::Variant { variant: self.variant.0 as u32, index: self.index },
        }
    }
}
