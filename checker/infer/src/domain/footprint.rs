//! The parts of an argument that a function can read or write. A call leaves the others behind, so
//! they neither make a new context nor merge with the parts that matter.

use std::rc::Rc;

use super::{Data, Field, Place, Projection, Shape, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Footprint {
    #[default]
    Nothing,
    Whole,
    /// Of a pointer, these parts of what it leads to.
    Target(Rc<Footprint>),
    /// Of a struct or tuple, these parts of each field.
    Fields(Rc<[Footprint]>),
}

/// Recursive types have paths without end.
const DEEPEST: u32 = 7;
const LARGEST: usize = 400;

impl Footprint {
    pub(crate) fn behind_pointer(self) -> Footprint {
        if self == Footprint::Nothing { self } else { Footprint::Target(Rc::new(self)) }
    }

    pub(crate) fn in_field(self, index: u32, count: u32) -> Footprint {
        if self == Footprint::Nothing {
            return self;
        }
        Footprint::Fields((0..count).map(|at| if at == index { self.clone() } else { Footprint::Nothing }).collect())
    }

    pub(crate) fn target(&self) -> &Footprint {
        match self {
            Footprint::Target(inner) => inner,
            Footprint::Nothing => self,
            _ => &Footprint::Whole,
        }
    }

    pub(crate) fn field(&self, field: Field) -> &Footprint {
        match self {
            Footprint::Fields(all) if field.only && all.len() == field.count as usize => &all[field.index as usize],
            Footprint::Nothing => self,
            _ => &Footprint::Whole,
        }
    }

    pub(crate) fn union(&self, other: &Footprint) -> Footprint {
        match (self, other) {
            (Footprint::Nothing, one) | (one, Footprint::Nothing) => one.clone(),
            (Footprint::Target(a), Footprint::Target(b)) => a.union(b).behind_pointer(),
            (Footprint::Fields(a), Footprint::Fields(b)) if a.len() == b.len() => {
                Footprint::Fields(a.iter().zip(b.iter()).map(|(a, b)| a.union(b)).collect())
            }
            _ => Footprint::Whole,
        }
    }

    pub(crate) fn bounded(&self) -> Footprint {
        (1..=DEEPEST).rev().map(|depth| self.cut(depth)).find(|it| it.size() <= LARGEST).unwrap_or(Footprint::Whole)
    }

    /// Adds the places at or below `place` that the footprint has in full.
    pub(crate) fn restrict(&self, place: &Place, places: &mut Vec<Place>) {
        let mut inner = self;
        let mut known = Place::at(place.location);
        for projection in &place.path {
            match (inner, projection) {
                (Footprint::Fields(_), Projection::Field(field)) => inner = inner.field(*field),
                _ => break,
            }
            known = known.project(projection.clone());
        }
        match inner {
            Footprint::Nothing | Footprint::Fields(_) => inner.add_leaves(known, places),
            _ => places.push(place.clone()),
        }
    }

    fn add_leaves(&self, place: Place, places: &mut Vec<Place>) {
        match self {
            Footprint::Nothing => {}
            Footprint::Fields(all) => (0..).zip(all.iter()).for_each(|(index, part)| {
                let field = Projection::Field(Field::of_struct(index, all.len() as u32));
                part.add_leaves(place.clone().project(field), places);
            }),
            _ => places.push(place),
        }
    }

    fn cut(&self, depth: u32) -> Footprint {
        match self {
            Footprint::Nothing | Footprint::Whole => self.clone(),
            _ if depth == 0 => Footprint::Whole,
            Footprint::Target(inner) => inner.cut(depth - 1).behind_pointer(),
            Footprint::Fields(all) => Footprint::Fields(all.iter().map(|it| it.cut(depth - 1)).collect()),
        }
    }

    fn size(&self) -> usize {
        match self {
            Footprint::Nothing => 0,
            Footprint::Whole => 1,
            Footprint::Target(inner) => 1 + inner.size(),
            Footprint::Fields(all) => 1 + all.iter().map(Footprint::size).sum::<usize>(),
        }
    }
}

impl Value {
    /// The value with every part outside the footprint deterministic.
    pub(crate) fn within(&self, footprint: &Footprint) -> Value {
        let (Footprint::Fields(parts), Some(node)) = (footprint, self.node()) else {
            return if *footprint == Footprint::Nothing { Value::Det } else { self.clone() };
        };
        let fields = match &node.shape {
            Shape::Data(data) if data.only && data.variants[0].1.len() == parts.len() => {
                data.variants[0].1.iter().zip(parts.iter()).map(|(value, part)| value.within(part)).collect()
            }
            // As fields, the handles can be judged by the types of the parts that are used.
            Shape::Leaf(leaf) if !leaf.handles.is_empty() => parts.iter().map(|it| leaf.part().within(it)).collect(),
            _ => return self.clone(),
        };
        let shape = Shape::Data(Data { variants: vec![(0, fields)], others: Value::Never, only: true });
        super::Node { taint: node.taint.clone(), track: node.track.clone(), shape }.into()
    }
}
