//! Replacing the labels, symbols and locations in values, at the end of a call or of a walk.

use super::fact::Fact;
use super::measure::Measure;
use super::place::{Location, Place, Projection};
use super::symbol::{Keys, Symbol, SymbolPath};
use super::symbolic::{Change, EventId, Symbolic};
use super::taint::{Label, Taint};
use super::trace::Hop;
use super::value::{Leaf, Node, Referent, Shape, Value};

/// What a symbol stood for.
pub(crate) enum Meaning<'a> {
    /// The symbol is still in use.
    Itself,
    /// Nothing that lasts.
    Nothing,
    /// A value that had this symbolic form.
    Symbolic(&'a Symbolic),
}

pub(crate) trait Rewrite {
    fn affects(&self, measure: Measure) -> bool;

    fn symbol(&self, _symbol: Symbol) -> Meaning<'_> {
        Meaning::Itself
    }

    /// What a label stands for, on top of what its symbol meant.
    fn label(&self, _label: &Label) -> Option<Taint> {
        None
    }

    fn event(&self, event: EventId) -> EventId {
        event
    }

    fn location(&self, _location: Location) -> Option<Vec<Place>> {
        None
    }

    fn taint(&self, taint: &Taint) -> Taint {
        self.labels(taint)
    }

    /// Rewrites the labels, and keeps the inputs.
    fn labels(&self, taint: &Taint) -> Taint {
        taint.replace(|label| {
            let meaning = self.label(label);
            let Label::Part(symbol_path) = label else { return meaning };
            let keys = self.keys(&symbol_path.keys);
            let inherited = match self.symbol(symbol_path.symbol) {
                Meaning::Itself if keys == symbol_path.keys => return meaning,
                Meaning::Itself => Taint::of(Label::Part(SymbolPath { keys, ..SymbolPath::clone(symbol_path) }.into())),
                Meaning::Nothing => Taint::NONE,
                Meaning::Symbolic(outer) => outer.reads(symbol_path.path.parts(), Some(&keys)),
            };
            Some(inherited.union(&meaning.unwrap_or_default()))
        })
    }

    /// The part of an element that `symbol_path` is, if it still is one.
    fn exact(&self, symbol_path: &SymbolPath) -> Option<SymbolPath> {
        match self.symbol(symbol_path.symbol) {
            Meaning::Itself => Some(symbol_path.clone()),
            Meaning::Symbolic(outer) if outer.is_exact() => {
                let divisible = outer.change == Change::None
                    || symbol_path.path.parts().is_empty()
                    || outer.keeps(symbol_path.path.parts());
                divisible.then(|| outer.base.child(symbol_path.path.parts()).injected(symbol_path.injection))
            }
            _ => None,
        }
    }

    fn keys(&self, keys: &Keys) -> Keys {
        keys.symbol_paths().iter().filter_map(|symbol_path| self.exact(symbol_path)).collect()
    }

    /// The new symbolic form, or else what the value depends on for having lost it.
    fn symbolic(&self, symbolic: &Symbolic) -> Result<Symbolic, Taint> {
        let mut inner =
            Symbolic { chosen: self.taint(&symbolic.chosen), event: self.event(symbolic.event), ..symbolic.clone() };
        inner.base.keys = self.keys(&symbolic.base.keys);
        inner.members = self.keys(&symbolic.members);
        let lost = || self.taint(&symbolic.reads(&[], None));
        let outer = match self.symbol(symbolic.base.symbol) {
            Meaning::Itself => return Ok(inner),
            Meaning::Nothing => return Err(lost()),
            Meaning::Symbolic(outer) => outer,
        };
        let part = symbolic.base.path.parts().iter().try_fold(outer.clone(), |symbolic, part| symbolic.child(*part));
        let part = part.filter(|part| part.is_carried() || inner.is_exact() || inner.change == Change::None);
        let part = part.ok_or_else(lost)?;
        if symbolic.base.keys.symbol_paths().is_empty() || part.change == Change::None {
            inner.base.keys = part.base.keys.then(&inner.base.keys);
        }
        Ok(match (part.change, inner.change) {
            (Change::None, Change::None) if part.is_carried() => {
                Symbolic { base: SymbolPath { keys: inner.base.keys, ..part.base }, ..part }
            }
            _ => Symbolic { base: part.base.injected(inner.base.injection), ..part }.then(&inner),
        })
    }

    fn place(&self, place: &Place) -> Vec<Place> {
        let path: Vec<_> = place
            .path
            .iter()
            .map(|projection| match projection {
                Projection::Element(keys) => Projection::Element(self.keys(keys)),
                other => other.clone(),
            })
            .collect();
        let bases = self.location(place.location).unwrap_or_else(|| vec![Place::at(place.location)]);
        bases.iter().map(|base| base.extended(&path)).collect()
    }

    fn value(&self, value: &Value) -> Value {
        if self.affects(value.measure()) { self.level(value, &mut |child| self.value(child)) } else { value.clone() }
    }

    /// Rewrites one level of a value, and leaves its parts to `child`.
    fn level(&self, value: &Value, child: &mut dyn FnMut(&Value) -> Value) -> Value {
        let Some(node) = value.node() else { return value.clone() };
        let mut new = Node { taint: self.taint(&node.taint), symbolic: None, shape: node.shape.map_children(child) };
        match node.symbolic.as_ref().map(|symbolic| self.symbolic(symbolic)) {
            Some(Ok(symbolic)) => new.symbolic = Some(symbolic.into()),
            Some(Err(taint)) => new.taint.add(&taint),
            None => {}
        }
        match &mut new.shape {
            Shape::Leaf(leaf) => self.leaf(leaf),
            Shape::Sequence(sequence) => {
                sequence.len = self.taint(&sequence.len);
                sequence.order = self.taint(&sequence.order);
            }
            Shape::Data(_) => {}
        }
        value.replaced_by(new)
    }

    fn leaf(&self, leaf: &mut Leaf) {
        self.fact(leaf);
        let mut referents = Vec::with_capacity(leaf.referents.len());
        for referent in leaf.referents.drain(..) {
            match referent {
                Referent::Pointer(place) => referents.extend(self.place(&place).into_iter().map(Referent::Pointer)),
                Referent::Cell(location) => {
                    referents
                        .extend(self.place(&Place::at(location)).iter().map(|place| Referent::cell(place.location)));
                }
                other => referents.push(other),
            }
        }
        leaf.referents = Referent::normalize(referents);
    }

    fn fact(&self, leaf: &mut Leaf) {
        if let Some(Fact::Ties(pairs)) = &leaf.fact {
            let pairs: Vec<_> = pairs.iter().filter_map(|(a, b)| self.exact(a).zip(self.exact(b))).collect();
            leaf.fact = (!pairs.is_empty()).then_some(Fact::Ties(pairs));
        }
        if let Some(Fact::Equality(pairs, expected)) = &leaf.fact {
            let pairs: Option<_> = pairs.iter().map(|(a, b)| self.exact(a).zip(self.exact(b))).collect();
            leaf.fact = pairs.map(|pairs| Fact::Equality(pairs, *expected));
        }
    }
}

/// Moves whatever points to some locations elsewhere.
pub(crate) struct Retarget<'a>(pub(crate) &'a [(Location, Vec<Place>)]);

impl Rewrite for Retarget<'_> {
    fn affects(&self, measure: Measure) -> bool {
        measure.locations
    }

    fn location(&self, location: Location) -> Option<Vec<Place>> {
        self.0.iter().find(|(from, _)| *from == location).map(|(_, to)| to.clone())
    }
}

/// Replaces labels by a function.
pub(crate) struct Relabel<F>(pub(crate) F);

impl<F: Fn(&Label) -> Option<Taint>> Rewrite for Relabel<F> {
    fn affects(&self, measure: Measure) -> bool {
        measure.causes
    }

    fn label(&self, label: &Label) -> Option<Taint> {
        self.0(label)
    }
}

/// Notes a hop on the way of each origin in a value.
pub(crate) struct Noting(pub(crate) Hop);

impl Rewrite for Noting {
    fn affects(&self, measure: Measure) -> bool {
        measure.labels
    }

    fn taint(&self, taint: &Taint) -> Taint {
        taint.with_hop_of_origins(self.0)
    }
}
