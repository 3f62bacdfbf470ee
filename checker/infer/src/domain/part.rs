//! Reading the fields and elements of a value.

use super::{Change, Fact, Field, Ident, Keys, Leaf, Node, Part, Path, Projection, Sequence, Shape, Value, hash_of};

impl Value {
    pub(crate) fn field(&self, field: Field) -> Value {
        let Some(node) = self.node() else { return self.clone() };
        let child = match &node.shape {
            Shape::Leaf(leaf) => leaf.part(),
            Shape::Data(data) => match data.variants.iter().find(|(variant, _)| *variant == field.variant) {
                Some((_, fields)) if fields.len() == field.count as usize && data.only == field.only => {
                    fields[field.index as usize].clone()
                }
                None if !data.only && !field.only && !data.mistakes(field.variant) => data.others.clone(),
                _ => return self.flattened().field(field),
            },
            Shape::Sequence(_) => return self.flattened().field(field),
        };
        node.inherit(&child, Part::Field(field)).under(&node.taint)
    }

    /// Any one element, whatever its position.
    pub(crate) fn element(&self) -> Value {
        let Some(node) = self.node() else { return self.clone() };
        let child = match &node.shape {
            Shape::Leaf(leaf) => leaf.part(),
            Shape::Sequence(sequence) if node.is_open() => sequence.element.clone().or_det(),
            Shape::Sequence(sequence) => sequence.element.clone(),
            Shape::Data(_) => return self.flattened().element(),
        };
        node.inherit(&child, Part::Element).under(&node.taint)
    }

    /// The value as a sequence that no longer stands for anything in a walk.
    pub(crate) fn to_sequence(&self) -> Sequence {
        let (len, element) = (self.outline(None), self.element().settled());
        match self.as_sequence() {
            Some(sequence) => Sequence { len, element, ..sequence.clone() },
            None => Sequence { len: len.union(&self.taint()), element, ..Sequence::default() },
        }
    }

    pub(crate) fn project(&self, path: &[Projection]) -> Value {
        path.iter().fold(self.clone(), |value, projection| match projection {
            Projection::Field(field) => value.field(*field),
            Projection::Element(keys) => value.element().keyed(keys),
            Projection::Inside => value.flattened(),
            Projection::Erased(ty) => value.erased(*ty),
        })
    }

    pub(crate) fn erased(&self, ty: det_check_ir::Ty) -> Value {
        Value::data(Field::erased(ty).variant, false, vec![self.clone()])
    }

    /// The parts of elements that can be recovered from the value, and where in it they are.
    pub(crate) fn exact_parts(&self) -> Vec<(Path, Ident)> {
        fn collect(value: &Value, path: &Path, found: &mut Vec<(Path, Ident)>) {
            if let Some(track) = value.track().filter(|track| track.is_exact()) {
                return found.push((path.clone(), track.base.clone()));
            }
            let Some(data) = value.as_data().filter(|_| value.measure().symbols) else { return };
            for (field, child) in data.fields() {
                collect(child, &path.extended(&[Part::Field(field)]), found);
            }
        }
        let mut found = Vec::new();
        collect(self, &Path::default(), &mut found);
        found
    }

    /// The parts of elements that two equal keys must agree on.
    pub(crate) fn as_key(&self) -> Keys {
        let at = |path: Path| if path.parts().is_empty() { 0 } else { hash_of(path) };
        self.certain_parts().into_iter().map(|(path, ident)| ident.twisted(at(path))).collect()
    }

    /// The exact parts that the value has whichever variant it is.
    pub(crate) fn certain_parts(&self) -> Vec<(Path, Ident)> {
        let certain = |path: &Path| {
            let mut value = self.clone();
            path.parts().iter().all(|part| {
                let Part::Field(field) = part else { return false };
                let alone = value.as_data().is_some_and(|data| data.variants.len() == 1 && data.others.is_never());
                value = value.field(*field);
                alone
            })
        };
        self.exact_parts().into_iter().filter(|(path, _)| certain(path)).collect()
    }
}

impl Node {
    /// Earlier iterations may have left anything here.
    fn is_open(&self) -> bool {
        self.track.as_ref().is_some_and(|it| it.is_carried() && it.change != Change::Overwrite { always: true })
    }

    /// Gives a part the track that it has by being a part of this value.
    pub(super) fn inherit(&self, child: &Value, part: Part) -> Value {
        let Some(track) = self.track.as_ref().filter(|_| !child.is_never()) else { return child.clone() };
        match (child.track(), track.child(part)) {
            (Some(own), _) if own.is_carried() || !track.is_carried() => child.clone(),
            (Some(_), Some(inherited)) => child.untracked().with_track(Some(inherited)),
            (None, Some(inherited)) => child.with_track(Some(inherited)),
            (_, None) => child.under(&track.reads(&[], None)),
        }
    }
}

impl Leaf {
    /// A part of a value that this leaf describes.
    pub(super) fn part(&self) -> Value {
        let fact = self.fact.clone().filter(|fact| matches!(fact, Fact::Failure | Fact::Name(_)));
        Shape::Leaf(Leaf { handles: self.handles.clone(), fact }).into()
    }
}
