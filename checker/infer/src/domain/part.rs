//! Reading the fields and elements of a value.

use super::dependence::Facets;
use super::fact::Fact;
use super::field::{FieldIndex, Variant};
use super::input::Access;
use super::place::Projection;
use super::symbol::{Keys, Part, Path, SymbolPath};
use super::symbolic::Change;
use super::taint::Taint;
use super::value::{Code, Data, Leaf, Node, Referent, Sequence, Shape, Value};
use crate::program::{Ty, hash_of};

impl Value {
    pub(crate) fn field(&self, field: FieldIndex) -> Value {
        let Some(node) = self.node() else { return self.clone() };
        let child = match &node.shape {
            Shape::Leaf(leaf) => leaf.part(field.access()),
            Shape::Data(data) => match data.variants.iter().find(|(variant, _)| *variant == field.variant) {
                Some((_, fields)) if fields.len() == field.count as usize && data.only == field.only => {
                    fields[field.index as usize].clone()
                }
                None if !data.only && !field.only && !data.mistakes(field.variant) => data.others.field(field),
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
            Shape::Leaf(leaf) => leaf.part(Access::Element),
            Shape::Sequence(sequence) if node.is_open() => sequence.element.clone().or_det(),
            Shape::Sequence(sequence) => sequence.element.clone(),
            Shape::Data(_) => return self.flattened().element(),
        };
        node.inherit(&child, Part::Element).under(&node.taint)
    }

    /// The value as a sequence that no longer stands for anything in a walk.
    pub(crate) fn to_sequence(&self) -> Sequence {
        let (len, element) = (self.length(), self.element().detached());
        match self.as_sequence() {
            Some(sequence) => Sequence { len, element, ..sequence.clone() },
            None => Sequence { len, order: self.order(), element, ..Sequence::default() },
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

    pub(crate) fn erased(&self, ty: Ty) -> Value {
        Value::of_variant(Variant::erased(ty), false, vec![self.clone()])
    }

    /// The concrete values that a trait object is known to be able to hold.
    pub(crate) fn concrete_parts(&self) -> Vec<(Ty, Value)> {
        let variants = self.as_data().into_iter().flat_map(|data| &data.variants);
        variants
            .filter_map(|(variant, _)| variant.erased_type())
            .map(|ty| (ty, self.field(FieldIndex::erased(ty))))
            .collect()
    }

    /// What a trait object holds if it can be of a type that is not known.
    pub(crate) fn unknown_part(&self) -> Option<Value> {
        match self.as_data().filter(|data| data.is_erased()) {
            Some(data) => {
                let is_open = data.others.is_open() || data.others.referents().contains(&Referent::Caller);
                is_open.then(|| data.others.under(&self.own_taint(&[Part::Outline], None)))
            }
            None => Some(self.clone()),
        }
    }

    /// What decides how many elements iterating over the value yields, and which.
    pub(crate) fn length(&self) -> Taint {
        match self.node().map(|node| &node.shape) {
            Some(Shape::Leaf(leaf)) if !leaf.inputs.is_empty() => {
                let own = self.edit(|node| {
                    node.shape = Shape::Leaf(Leaf { referents: leaf.referents.clone(), ..Leaf::default() })
                });
                own.taint().union(&Taint::of_inputs(&leaf.inputs, Facets::LENGTH))
            }
            Some(Shape::Sequence(_)) => self.outline(None),
            _ => self.outline(None).union(&self.taint()),
        }
    }

    /// The part that an access leads to without leaving the value. It is `Never` if there is no such part.
    pub(crate) fn access(&self, access: Access) -> Value {
        let Some(node) = self.node() else { return self.clone() };
        match (&node.shape, access) {
            (_, Access::Element) => self.element(),
            (_, Access::Inside) => self.flattened(),
            (Shape::Sequence(sequence), Access::Pending) => sequence.pending.clone(),
            (_, Access::Pending) => Value::Never,
            (Shape::Leaf(leaf), Access::Captures(bucket)) => leaf.captures(bucket).under(&self.own_taint(&[], None)),
            (Shape::Leaf(leaf), _) => leaf.part(access).under(&self.own_taint(&[], None)),
            (Shape::Data(data), _) if data.has_form_for(access) => {
                let mut found = data.fields().filter(|(field, _)| field.access() == access).peekable();
                match found.peek() {
                    Some(_) => found.fold(Value::Never, |all, (field, _)| all.join(&self.field(field))),
                    None if data.only => self.flattened().access(access),
                    None => data.others.access(access).under(&self.own_taint(&[], None)),
                }
            }
            _ => self.flattened().access(access),
        }
    }

    /// What the value holds if it is this closure.
    pub(crate) fn captures_of(&self, code: &Code) -> Value {
        self.access(Access::Captures(code.tag().bucket()))
    }

    /// The parts of elements that can be recovered from the value, and where in it they are.
    pub(crate) fn exact_parts(&self) -> Vec<(Path, SymbolPath)> {
        fn collect(value: &Value, path: &Path, found: &mut Vec<(Path, SymbolPath)>) {
            if let Some(symbolic) = value.symbolic().filter(|symbolic| symbolic.is_exact()) {
                return found.push((path.clone(), symbolic.base.clone()));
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
        self.certain_parts().into_iter().map(|(path, symbol_path)| symbol_path.injected(at(path))).collect()
    }

    /// The exact parts that the value has whichever variant it is.
    pub(crate) fn certain_parts(&self) -> Vec<(Path, SymbolPath)> {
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
        self.symbolic.as_ref().is_some_and(|it| it.is_carried() && it.change != Change::Overwrite { always: true })
    }

    /// Gives a part the symbolic form that it has by being a part of this value.
    pub(super) fn inherit(&self, child: &Value, part: Part) -> Value {
        let Some(symbolic) = self.symbolic.as_ref().filter(|_| !child.is_never()) else { return child.clone() };
        match (child.symbolic(), symbolic.child(part)) {
            (Some(own), _) if own.is_carried() || !symbolic.is_carried() => child.clone(),
            (Some(_), Some(inherited)) => child.concretized().with_symbolic(Some(inherited)),
            (None, Some(inherited)) => child.with_symbolic(Some(inherited)),
            (_, None) => child.under(&symbolic.reads(&[], None)),
        }
    }
}

impl Data {
    fn has_form_for(&self, access: Access) -> bool {
        match access {
            Access::Field(_) => self.only,
            Access::Variant { .. } => !self.only && !self.is_erased(),
            Access::Erased(_) => self.is_erased() || self.variants.is_empty(),
            _ => false,
        }
    }
}

impl Leaf {
    /// A part of a value that this leaf describes.
    pub(super) fn part(&self, access: Access) -> Value {
        let (mut part, mut taint) = (self.whole(), Taint::NONE);
        part.inputs.clear();
        for path in &self.inputs {
            match path.child(access) {
                Some(child) => part.inputs.push(child),
                None => {
                    taint.add(&Taint::of_inputs(&[*path], Facets::WHOLE));
                    part.referents = Referent::normalize([&part.referents[..], &[Referent::inside(path)]].concat());
                    part.fact.take_if(|fact| *fact == Fact::Input);
                }
            }
        }
        part.inputs.sort_unstable();
        Node { taint, symbolic: None, shape: Shape::Leaf(part) }.into()
    }

    /// The leaf with only what holds of each of its parts too.
    pub(super) fn whole(&self) -> Leaf {
        let fact = self.fact.clone().filter(|fact| matches!(fact, Fact::Failure | Fact::Name(_) | Fact::Input));
        Leaf { inputs: self.inputs.clone(), referents: self.referents.clone(), fact }
    }

    /// The leaf as a sequence.
    pub(super) fn sequence(&self) -> Sequence {
        let (len, order) =
            (Taint::of_inputs(&self.inputs, Facets::LENGTH), Taint::of_inputs(&self.inputs, Facets::ORDER));
        Sequence { len, order, element: self.part(Access::Element), ..Sequence::default() }
    }

    fn captures(&self, bucket: u8) -> Value {
        let own = self.referents.iter().filter_map(|referent| match referent {
            Referent::Code(code, captures) if code.tag().bucket() == bucket => Some(captures),
            _ => None,
        });
        let own = own.fold(Value::Never, |all, captures| all.join(captures));
        let is_lost = self.referents.iter().any(|it| matches!(it, Referent::AnyImpl | Referent::Inside(..)));
        if !is_lost && self.inputs.is_empty() {
            return own;
        }
        let referents =
            self.referents.iter().filter(|it| is_lost && !matches!(it, Referent::Code(..))).cloned().collect();
        own.join(&Leaf { referents, ..self.whole() }.part(Access::Captures(bucket)))
    }
}
