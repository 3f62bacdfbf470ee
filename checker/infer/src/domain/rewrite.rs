//! Replacing the labels, symbols and locations in values, at the end of a call or of a walk.

use super::{
    Change, Fact, Handle, Ident, Keys, Label, Leaf, Location, Measure, Node, Place, Projection, Shape, Symbol, Taint,
    Token, Track, Value,
};

/// What a symbol stood for.
pub(crate) enum Meaning<'a> {
    /// The symbol is still in use.
    Itself,
    /// Nothing that lasts.
    Nothing,
    /// A value that had this track.
    Tracked(&'a Track),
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

    fn token(&self, token: Token) -> Token {
        token
    }

    fn location(&self, _location: Location) -> Option<Vec<Place>> {
        None
    }

    fn taint(&self, taint: &Taint) -> Taint {
        taint.replace(|label| {
            let meaning = self.label(label);
            let Label::Part(ident) = label else { return meaning };
            let keys = self.keys(&ident.keys);
            let inherited = match self.symbol(ident.symbol) {
                Meaning::Itself if keys == ident.keys => return meaning,
                Meaning::Itself => Taint::of(Label::Part(Ident { keys, ..ident.clone() })),
                Meaning::Nothing => Taint::NONE,
                Meaning::Tracked(outer) => outer.reads(ident.path.parts(), Some(&keys)),
            };
            Some(inherited.union(&meaning.unwrap_or_default()))
        })
    }

    /// The part of an element that `ident` is, if it still is one.
    fn exact(&self, ident: &Ident) -> Option<Ident> {
        match self.symbol(ident.symbol) {
            Meaning::Itself => Some(ident.clone()),
            Meaning::Tracked(outer) if outer.is_exact() => {
                let divisible = outer.change == Change::None || ident.path.parts().is_empty();
                divisible.then(|| outer.base.child(ident.path.parts()).twisted(ident.twist))
            }
            _ => None,
        }
    }

    fn keys(&self, keys: &Keys) -> Keys {
        keys.idents().iter().filter_map(|ident| self.exact(ident)).collect()
    }

    /// The new track, or else what the value depends on for having lost it.
    fn track(&self, track: &Track) -> Result<Track, Taint> {
        let mut inner = Track { chosen: self.taint(&track.chosen), token: self.token(track.token), ..track.clone() };
        inner.base.keys = self.keys(&track.base.keys);
        inner.members = self.keys(&track.members);
        let lost = || self.taint(&track.reads(&[], None));
        let outer = match self.symbol(track.base.symbol) {
            Meaning::Itself => return Ok(inner),
            Meaning::Nothing => return Err(lost()),
            Meaning::Tracked(outer) => outer,
        };
        let part = track.base.path.parts().iter().try_fold(outer.clone(), |track, part| track.child(*part));
        let part = part.filter(|part| part.is_carried() || inner.is_exact() || inner.change == Change::None);
        let part = part.ok_or_else(lost)?;
        if track.base.keys.idents().is_empty() || part.change == Change::None {
            inner.base.keys = part.base.keys.then(&inner.base.keys);
        }
        Ok(match (part.change, inner.change) {
            (Change::None, Change::None) if part.is_carried() => {
                Track { base: Ident { keys: inner.base.keys, ..part.base }, ..part }
            }
            _ => Track { base: part.base.twisted(inner.base.twist), ..part }.then(&inner),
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
        let mut new = Node { taint: self.taint(&node.taint), track: None, shape: node.shape.map_children(child) };
        match node.track.as_ref().map(|track| self.track(track)) {
            Some(Ok(track)) => new.track = Some(track.into()),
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
        if let Some(Fact::Ties(pairs)) = &leaf.fact {
            let pairs: Vec<_> = pairs.iter().filter_map(|(a, b)| self.exact(a).zip(self.exact(b))).collect();
            leaf.fact = (!pairs.is_empty()).then_some(Fact::Ties(pairs));
        }
        if let Some(Fact::Equality(pairs, expected)) = &leaf.fact {
            let pairs: Option<_> = pairs.iter().map(|(a, b)| self.exact(a).zip(self.exact(b))).collect();
            leaf.fact = pairs.map(|pairs| Fact::Equality(pairs, *expected));
        }
        let mut handles = Vec::with_capacity(leaf.handles.len());
        for handle in leaf.handles.drain(..) {
            match handle {
                Handle::Pointer(place) => handles.extend(self.place(&place).into_iter().map(Handle::Pointer)),
                Handle::Cell(location) => {
                    handles.extend(self.place(&Place::at(location)).iter().map(|place| Handle::Cell(place.location)));
                }
                other => handles.push(other),
            }
        }
        leaf.handles = Handle::normalize(handles);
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
        measure.labels
    }

    fn label(&self, label: &Label) -> Option<Taint> {
        self.0(label)
    }
}
