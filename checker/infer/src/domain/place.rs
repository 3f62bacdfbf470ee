//! Names for pieces of memory.

use det_check_ir::Local;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::field::FieldIndex;
use super::input::{Access, InputPath, Root, Tag};
use super::symbol::{Keys, Part};
use crate::limits::LONGEST_PLACE;
use crate::program::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Location {
    Local(Local),
    /// Scratch memory of the engine's, made when `depth` scopes were open.
    Scratch {
        id: u32,
        depth: u32,
    },
    /// A static, or memory of the caller's that an input leads to.
    Input(InputPath),
    /// A cell, named by its allocation and by up to a few of the calls that it was returned through.
    Heap {
        site: u64,
        calls: u8,
        tag: Tag,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) location: Location,
    pub(crate) path: SmallVec<[Projection; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Projection {
    Field(FieldIndex),
    /// Some element of a collection, found by a key made of these parts.
    Element(Keys),
    /// Somewhere inside.
    Inside,
    /// The value seen as a trait object.
    Erased(Ty),
}

impl Location {
    /// The location belongs to one call, so no other can see it unless it is lent.
    pub(crate) fn is_on_the_stack(self) -> bool {
        matches!(self, Location::Local(_) | Location::Scratch { .. })
    }

    pub(crate) fn input(self) -> Option<InputPath> {
        if let Location::Input(path) = self { Some(path) } else { None }
    }

    pub(crate) fn is_vague(self) -> bool {
        self.input().is_some_and(|path| path.is_vague())
    }

    /// The type of the cell that it is.
    pub(crate) fn tag(self) -> Tag {
        match self {
            Location::Heap { tag, .. } => tag,
            Location::Input(path) if let Some((_, Access::Cell(tag))) = path.split_last() => tag,
            Location::Input(path) if let Root::LostCells(tag) = path.root() => tag,
            _ => Tag::ANY,
        }
    }
}

impl Place {
    pub(crate) fn at(location: Location) -> Place {
        Place { location, path: SmallVec::new() }
    }

    pub(crate) fn project(mut self, projection: Projection) -> Place {
        match (self.path.last(), &projection) {
            (Some(Projection::Inside), _) => {}
            _ if self.location.is_vague() => self.path.push(Projection::Inside),
            (Some(&Projection::Erased(ty)), Projection::Field(field)) if *field == FieldIndex::erased(ty) => {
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

    /// The start of its path that leads through structs alone, where a write replaces what was there.
    pub(crate) fn outer_fields(&self) -> &[Projection] {
        &self.path[..self.path.iter().take_while(|it| matches!(it, Projection::Field(field) if field.only)).count()]
    }

    /// The place stands for several pieces of memory, so a write leaves what was there possible.
    pub(crate) fn is_summary(&self) -> bool {
        self.path.iter().any(|projection| matches!(projection, Projection::Element(_) | Projection::Inside))
            || self.location.input().is_some_and(|path| path.is_many() && !path.is_shared() || path.is_vague())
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
