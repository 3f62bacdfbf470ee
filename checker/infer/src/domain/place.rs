//! Names for pieces of memory.

use det_check_ir::{Local, Ty};
use smallvec::SmallVec;

use super::{Keys, Part};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Location {
    Local(Local),
    /// Scratch memory of the engine's, made when `depth` scopes were open.
    Scratch {
        id: u32,
        depth: u32,
    },
    /// Memory of the caller's that the arguments lead to.
    Input(u32),
    /// A cell, named by its allocation and by up to a few of the calls that it was returned through.
    Heap {
        site: u64,
        calls: u8,
    },
    /// A static, a cell in a static's initial value, or all the cells of a type that were lost track of.
    Global(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub(crate) location: Location,
    pub(crate) path: SmallVec<[Projection; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Projection {
    Field(Field),
    /// Some element of a collection, found by a key made of these parts.
    Element(Keys),
    /// Somewhere inside.
    Inside,
    /// The value seen as a trait object.
    Erased(Ty),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Field {
    pub(crate) variant: u32,
    pub(crate) index: u32,
    pub(crate) count: u32,
    /// The type has no other variant.
    pub(crate) only: bool,
}

const LONGEST_PLACE: usize = 7;
/// A trait object is an enum with a variant for each concrete type, numbered from here.
const FIRST_ERASED: u32 = 1 << 31;

impl Field {
    /// The key of a map's entry, which is a pair.
    pub(crate) const KEY: Field = Field::of_struct(0, 2);
    pub(crate) const VALUE: Field = Field::of_struct(1, 2);

    pub(crate) const fn of_struct(index: u32, count: u32) -> Field {
        Field { variant: 0, index, count, only: true }
    }

    /// The one field of a variant.
    pub(crate) const fn payload(variant: u32) -> Field {
        Field { variant, index: 0, count: 1, only: false }
    }

    pub(crate) fn erased(ty: Ty) -> Field {
        Field::payload(FIRST_ERASED | ty.0)
    }

    pub(crate) fn erased_type(variant: u32) -> Option<Ty> {
        (variant >= FIRST_ERASED).then_some(Ty(variant & !FIRST_ERASED))
    }
}

impl Location {
    /// The location belongs to one call, so no other can see it unless it is lent.
    pub(crate) fn is_on_the_stack(self) -> bool {
        matches!(self, Location::Local(_) | Location::Scratch { .. })
    }
}

impl Place {
    pub(crate) fn at(location: Location) -> Place {
        Place { location, path: SmallVec::new() }
    }

    pub(crate) fn project(mut self, projection: Projection) -> Place {
        match (self.path.last(), &projection) {
            (Some(Projection::Inside), _) => {}
            (Some(&Projection::Erased(ty)), Projection::Field(field)) if *field == Field::erased(ty) => {
                self.path.pop();
            }
            (Some(Projection::Erased(_)), Projection::Erased(_)) => {}
            (Some(Projection::Erased(_)), _) => {
                self.path.pop();
                self.path.push(Projection::Inside);
            }
            _ if self.path.len() >= LONGEST_PLACE => self.path.push(Projection::Inside),
            _ => self.path.push(projection),
        }
        self
    }

    pub(crate) fn extended(&self, path: &[Projection]) -> Place {
        path.iter().fold(self.clone(), |place, projection| place.project(projection.clone()))
    }

    /// The place stands for several pieces of memory, so a write leaves what was there possible.
    pub(crate) fn is_summary(&self) -> bool {
        self.path.iter().any(|projection| matches!(projection, Projection::Element(_) | Projection::Inside))
    }

    pub(crate) fn overlaps(&self, other: &Place) -> bool {
        self.location == other.location
            && self.path.iter().zip(&other.path).all(|pair| match pair {
                (Projection::Field(a), Projection::Field(b)) => a == b,
                _ => true,
            })
    }
}

/// The parts that projections lead through, as far as they are known.
pub(crate) fn parts_of(path: &[Projection]) -> SmallVec<[Part; 4]> {
    path.iter()
        .map_while(|projection| match projection {
            Projection::Field(field) => Some(Part::Field(*field)),
            Projection::Element(_) => Some(Part::Element),
            Projection::Inside | Projection::Erased(_) => None,
        })
        .collect()
}
