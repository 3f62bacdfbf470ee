//! Abstract values, and what they depend on.

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::dependence::Facets;
use super::fact::Fact;
use super::field::{FieldIndex, Variant};
use super::input::{InputPath, Tag};
use super::measure::{Kinds, Measure};
use super::origin::Origin;
use super::place::{Location, Place, Projection};
use super::symbol::{Keys, Part, Path};
use super::symbolic::{EMPTY, EventId, Symbolic};
use super::taint::{Taint, TaintBuilder};
use crate::archive::shared;
use crate::program::{Instance, hash_of};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) enum Value {
    /// There is no value: the code does not return, or the collection is empty.
    #[default]
    Never,
    /// Any deterministic value that leads to no other memory and no code.
    Det,
    Other(#[serde(with = "shared")] Arc<Measured>),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(from = "Node")]
pub(crate) struct Measured {
    node: Node,
    #[serde(skip)]
    measure: Measure,
    #[serde(skip)]
    hash: u64,
    /// Bounding it is known to change nothing.
    #[serde(skip)]
    pub(super) is_bounded: AtomicBool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Node {
    /// What decides which value this is. It applies to every part too.
    pub(crate) taint: Taint,
    pub(crate) symbolic: Option<Box<Symbolic>>,
    pub(crate) shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Shape {
    /// A value whose parts are not told apart: each of them is described by the leaf itself.
    Leaf(Leaf),
    Data(Data),
    Sequence(Box<Sequence>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Leaf {
    /// The inputs of the function that the value may be, sorted.
    pub(crate) inputs: SmallVec<[InputPath; 1]>,
    /// What the value may be or hold besides, sorted.
    pub(crate) referents: Vec<Referent>,
    /// What the value certainly is.
    pub(crate) fact: Option<Fact>,
}

/// A struct, tuple, enum or trait object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Data {
    /// Sorted by variant.
    pub(crate) variants: Vec<(Variant, Vec<Value>)>,
    /// A leaf that describes the value if it is a variant that is not listed.
    pub(crate) others: Value,
    /// The type has one variant.
    pub(crate) only: bool,
}

/// A collection, an iterator or text. A map is a sequence of pairs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Sequence {
    /// What decides how many elements there are, and which.
    pub(crate) len: Taint,
    pub(crate) order: Taint,
    pub(crate) element: Value,
    /// Elements that agree on one of these parts are identical.
    pub(crate) unique: Vec<Path>,
    /// These parts come in the same order on every run, as a sort key does.
    pub(crate) sorted_by: Vec<Path>,
    /// No element has been left out, so pointers among them reach all of their collection.
    pub(crate) complete: bool,
    /// There is at most one element.
    pub(crate) single: bool,
    /// Points to what the closures of lazy adapters write, which depends on how far the iterator runs.
    pub(crate) pending: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Referent {
    /// A `&mut`, a raw pointer or a lock guard.
    Pointer(Place),
    Cell(Location),
    Code(Code, Value),
    Thread(Origin),
    /// Any referent of these kinds that the function's input has at this path.
    Inside(InputPath, Kinds),
    /// A writer, closure or trait impl that the caller of a library supplied.
    Caller,
    /// A trait object or a closure whose concrete type was lost track of.
    AnyImpl,
    /// A path in a temporary folder.
    Temporary,
}

/// Something to call. The referent's value is a closure's captures, or what a future will yield.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Code {
    Function(Instance),
    Closure(Instance),
    Constructor { variant: u32, only: bool },
    Ready,
}

impl Default for Shape {
    fn default() -> Shape {
        Shape::Leaf(Leaf::default())
    }
}

impl From<Node> for Value {
    fn from(node: Node) -> Value {
        if node.taint.is_empty() && node.symbolic.is_none() && node.shape == Shape::default() {
            return Value::Det;
        }
        Value::Other(Arc::new(node.into()))
    }
}

impl From<Node> for Measured {
    fn from(node: Node) -> Measured {
        Measured { measure: node.measure(), hash: hash_of(&node), node, is_bounded: AtomicBool::new(false) }
    }
}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Value {
        Node { shape, ..Node::default() }.into()
    }
}

impl From<Sequence> for Value {
    fn from(sequence: Sequence) -> Value {
        Shape::Sequence(Box::new(sequence)).into()
    }
}

impl From<Fact> for Value {
    fn from(fact: Fact) -> Value {
        Shape::Leaf(Leaf { fact: Some(fact), ..Leaf::default() }).into()
    }
}

impl From<Referent> for Value {
    fn from(referent: Referent) -> Value {
        Shape::Leaf(Leaf { referents: vec![referent], ..Leaf::default() }).into()
    }
}

impl From<Taint> for Value {
    fn from(taint: Taint) -> Value {
        Node { taint, ..Node::default() }.into()
    }
}

impl Value {
    /// A part of the function's input, as it is.
    pub(crate) fn input(path: InputPath) -> Value {
        Shape::Leaf(Leaf { inputs: [path].into(), referents: Vec::new(), fact: Some(Fact::Input) }).into()
    }

    pub(crate) fn tuple(fields: Vec<Value>) -> Value {
        Value::data(0, true, fields)
    }

    pub(crate) fn data(variant: u32, only: bool, fields: Vec<Value>) -> Value {
        Value::of_variant(Variant::at(variant), only, fields)
    }

    pub(super) fn of_variant(variant: Variant, only: bool, fields: Vec<Value>) -> Value {
        if fields.iter().any(Value::is_never) {
            return Value::Never;
        }
        Shape::Data(Data { variants: vec![(variant, fields)], others: Value::Never, only }).into()
    }

    pub(crate) fn sequence_of(element: Value) -> Value {
        Sequence { element, ..Sequence::default() }.into()
    }

    pub(crate) fn is_never(&self) -> bool {
        matches!(self, Value::Never)
    }

    pub(crate) fn or_det(self) -> Value {
        if self.is_never() { Value::Det } else { self }
    }

    pub(crate) fn node(&self) -> Option<&Node> {
        match self {
            Value::Other(measured) => Some(&measured.node),
            _ => None,
        }
    }

    pub(crate) fn measure(&self) -> Measure {
        match self {
            Value::Other(measured) => measured.measure,
            _ => Measure::default(),
        }
    }

    /// Nothing is lost but constants and shapes if the value is taken to be [`Value::Det`].
    pub(crate) fn is_plain(&self) -> bool {
        let measure = self.measure();
        !(measure.labels || measure.symbols || measure.referents || measure.inputs)
    }

    pub(crate) fn weight(&self) -> u64 {
        self.measure().weight.into()
    }

    pub(crate) fn symbolic(&self) -> Option<&Symbolic> {
        self.node()?.symbolic.as_deref()
    }

    pub(crate) fn carried(&self) -> Option<&Symbolic> {
        self.symbolic().filter(|symbolic| symbolic.is_carried())
    }

    pub(crate) fn fact(&self) -> Option<&Fact> {
        match &self.node()?.shape {
            Shape::Leaf(leaf) => leaf.fact.as_ref(),
            _ => None,
        }
    }

    /// The value is certain to be, or to hold, an I/O error.
    pub(crate) fn is_failure(&self) -> bool {
        match self.node().map(|node| &node.shape) {
            Some(Shape::Leaf(leaf)) => leaf.fact == Some(Fact::Failure),
            Some(Shape::Data(data)) => {
                data.others.is_never() && data.variants.iter().all(|(_, fields)| fields.iter().any(Value::is_failure))
            }
            _ => false,
        }
    }

    pub(crate) fn referents(&self) -> &[Referent] {
        match self.node().map(|node| &node.shape) {
            Some(Shape::Leaf(leaf)) => &leaf.referents,
            _ => &[],
        }
    }

    /// The inputs that the value itself may be.
    pub(crate) fn inputs(&self) -> &[InputPath] {
        match self.node().map(|node| &node.shape) {
            Some(Shape::Leaf(leaf)) => &leaf.inputs,
            Some(Shape::Data(data)) => data.others.inputs(),
            _ => &[],
        }
    }

    pub(crate) fn as_data(&self) -> Option<&Data> {
        match &self.node()?.shape {
            Shape::Data(data) => Some(data),
            _ => None,
        }
    }

    /// Whether an enum can be this variant, and whether it can be another.
    pub(crate) fn can_be(&self, variant: u32) -> (bool, bool) {
        match self.as_data().filter(|data| data.others.is_never() && !data.only && !data.is_erased()) {
            Some(data) => {
                let is_listed = data.variants.iter().any(|(known, _)| *known == Variant::at(variant));
                (is_listed, data.variants.len() > usize::from(is_listed))
            }
            None => (true, true),
        }
    }

    pub(crate) fn is_leaf(&self) -> bool {
        self.node().is_none_or(|node| matches!(node.shape, Shape::Leaf(_)))
    }

    /// The value is a struct, or an enum that can only be the variants that it lists.
    pub(crate) fn is_closed(&self) -> bool {
        self.as_data().is_some_and(|data| data.others.is_never())
    }

    /// The value may be code or a trait object that its referents do not name.
    pub(crate) fn is_open(&self) -> bool {
        !self.inputs().is_empty() || self.referents().iter().any(Referent::is_open)
    }

    /// Visits the inputs that the value or a part of it may be.
    pub(crate) fn for_each_input(&self, visit: &mut dyn FnMut(InputPath)) {
        if let Some(node) = self.node().filter(|_| self.measure().inputs) {
            self.inputs().iter().filter(|_| self.is_leaf()).copied().for_each(&mut *visit);
            node.shape.for_each_child(&mut |child| child.for_each_input(visit));
        }
    }

    pub(crate) fn as_sequence(&self) -> Option<&Sequence> {
        match &self.node()?.shape {
            Shape::Sequence(sequence) => Some(sequence),
            _ => None,
        }
    }

    pub(crate) fn constant(&self) -> Option<u64> {
        match &self.node()?.shape {
            Shape::Leaf(Leaf { fact: Some(fact @ (Fact::Bool(_) | Fact::Int(_) | Fact::Constant(_))), .. }) => {
                Some(hash_of(fact))
            }
            Shape::Data(Data { variants, others: Value::Never, .. }) => {
                let [(variant, fields)] = &variants[..] else { return None };
                fields.iter().try_fold(hash_of(variant), |hash, field| Some(hash_of((hash, field.constant()?))))
            }
            Shape::Sequence(sequence) if sequence.element.is_never() && !self.measure().carried => Some(EMPTY),
            _ => None,
        }
    }

    pub(crate) fn event_or(&self, otherwise: impl FnOnce() -> EventId) -> EventId {
        self.constant().map_or_else(otherwise, EventId::Constant)
    }

    /// What decides the given part of this value, apart from what the part itself says.
    pub(crate) fn own_taint(&self, parts: &[Part], keys: Option<&Keys>) -> Taint {
        match self.node() {
            Some(Node { taint, symbolic: Some(symbolic), .. }) => taint.union(&symbolic.reads(parts, keys)),
            Some(node) => node.taint.clone(),
            None => Taint::NONE,
        }
    }

    /// What decides the variant of an enum, or the length and membership of a collection.
    pub(crate) fn outline(&self, keys: Option<&Keys>) -> Taint {
        let own = self.own_taint(&[Part::Outline], keys);
        match self.as_sequence() {
            Some(sequence) => own.union(&sequence.len),
            None => own.union(&Taint::of_inputs(self.inputs(), Facets::OUTLINE)),
        }
    }

    /// What decides the order of a collection.
    pub(crate) fn order(&self) -> Taint {
        self.as_sequence().map_or_else(|| Taint::of_inputs(self.inputs(), Facets::ORDER), |it| it.order.clone())
    }

    /// Everything that the value depends on, short of what its pointers lead to.
    pub(crate) fn taint(&self) -> Taint {
        match self.node() {
            Some(node) if self.measure().depth == 0 && !self.measure().inputs && self.as_sequence().is_none() => {
                if node.taint.is_empty() && node.symbolic.is_none() || self.constant().is_some() {
                    return Taint::NONE;
                }
                self.own_taint(&[], None)
            }
            _ => {
                let mut all = TaintBuilder::default();
                self.add_taint_to(&mut all);
                all.finish()
            }
        }
    }

    pub(crate) fn add_taint_to(&self, all: &mut TaintBuilder) {
        let Measure { labels, symbols, inputs, .. } = self.measure();
        let Some(node) = self.node().filter(|_| (labels || symbols || inputs) && self.constant().is_none()) else {
            return;
        };
        all.add(&node.taint, None);
        node.symbolic.iter().for_each(|symbolic| all.add(&symbolic.reads(&[], None), None));
        match &node.shape {
            Shape::Leaf(leaf) => all.add_inputs(&leaf.inputs, Facets::WHOLE),
            Shape::Sequence(sequence) => {
                all.add(&sequence.len, None);
                if sequence.element.constant().is_none() {
                    all.add(&sequence.order, None);
                }
            }
            Shape::Data(_) => {}
        }
        node.shape.for_each_child(&mut |child| child.add_taint_to(all));
    }

    /// Every referent in the value, apart from those in the captures of closures.
    pub(crate) fn all_referents(&self) -> Vec<Referent> {
        fn collect(value: &Value, all: &mut Vec<Referent>) {
            match value.node().filter(|_| value.measure().referents || value.measure().inputs).map(|node| &node.shape) {
                Some(Shape::Leaf(leaf)) => {
                    all.extend(leaf.referents.iter().cloned());
                    all.extend(leaf.inputs.iter().map(Referent::inside));
                }
                Some(shape) => {
                    all.extend(value.as_data().is_some_and(Data::is_erased).then_some(Referent::AnyImpl));
                    shape.for_each_child(&mut |child| collect(child, all));
                }
                None => {}
            }
        }
        let mut all = Vec::new();
        collect(self, &mut all);
        all
    }

    /// Visits the locations that the value leads to directly.
    pub(crate) fn for_each_location(&self, visit: &mut dyn FnMut(Location)) {
        let Some(node) = self.node().filter(|_| self.measure().locations) else { return };
        for referent in self.referents() {
            match referent {
                Referent::Pointer(Place { location, .. }) | Referent::Cell(location) => visit(*location),
                _ => {}
            }
        }
        node.shape.for_each_child(&mut |child| child.for_each_location(visit));
    }
}

impl Sequence {
    /// Like [`Sequence::chained`], where all of `self` comes first.
    pub(crate) fn followed_by(&self, other: &Sequence) -> Sequence {
        let chained = self.chained(other);
        if other.element.is_never() || self.element.is_never() {
            return Sequence {
                unique: if self.element.is_never() { other } else { self }.without_runs().unique,
                ..chained
            };
        }
        let theirs: Vec<_> = other.unique.iter().map(Path::by_run).collect();
        Sequence { unique: self.unique.iter().map(Path::by_run).filter(|it| theirs.contains(it)).collect(), ..chained }
    }

    /// The cells that its lazy closures will read.
    pub(crate) fn awaited_cells(&self) -> Value {
        let cells: Vec<_> =
            self.pending.referents().iter().filter(|it| matches!(it, Referent::Cell(_))).cloned().collect();
        if cells.is_empty() { Value::Never } else { Value::leaf(self.pending.own_taint(&[], None), cells) }
    }

    /// The elements in an order that may mix the runs which they came in.
    pub(crate) fn without_runs(&self) -> Sequence {
        Sequence {
            unique: self.unique.iter().filter(|it| it.within_runs().is_none()).cloned().collect(),
            ..self.clone()
        }
    }

    pub(crate) fn chained(&self, other: &Sequence) -> Sequence {
        Sequence {
            len: self.len.union(&other.len),
            order: self.order.union(&other.order),
            element: self.element.join(&other.element),
            pending: self.pending.join(&other.pending),
            unique: if other.element.is_never() { self.unique.clone() } else { Vec::new() },
            ..Sequence::default()
        }
    }
}

impl Data {
    pub(crate) fn fields(&self) -> impl Iterator<Item = (FieldIndex, &Value)> {
        self.variants.iter().flat_map(move |(variant, fields)| {
            let count = fields.len() as u32;
            (0..)
                .zip(fields)
                .map(move |(index, value)| (FieldIndex { variant: *variant, index, count, only: self.only }, value))
        })
    }

    pub(crate) fn is_erased(&self) -> bool {
        self.variants.first().is_some_and(|(variant, _)| variant.erased_type().is_some())
    }

    /// One of the two is a trait object and the other is not.
    pub(crate) fn mistakes(&self, variant: Variant) -> bool {
        !self.variants.is_empty() && self.is_erased() != variant.erased_type().is_some()
    }
}

impl Shape {
    pub(crate) fn for_each_child(&self, visit: &mut dyn FnMut(&Value)) {
        match self {
            Shape::Leaf(leaf) => leaf.referents.iter().for_each(|referent| {
                if let Referent::Code(_, captures) = referent {
                    visit(captures);
                }
            }),
            Shape::Data(data) => {
                data.variants.iter().flat_map(|(_, fields)| fields).chain([&data.others]).for_each(visit)
            }
            Shape::Sequence(sequence) => [&sequence.element, &sequence.pending].into_iter().for_each(visit),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Never, Value::Never) | (Value::Det, Value::Det) => true,
            (Value::Other(a), Value::Other(b)) => Arc::ptr_eq(a, b) || (a.hash == b.hash && a.node == b.node),
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(match self {
            Value::Never => 1,
            Value::Det => 2,
            Value::Other(measured) => measured.hash,
        });
    }
}

impl Code {
    /// Names its captures in a path. All instances of a closure share it.
    pub(crate) fn tag(&self) -> Tag {
        self.instance().map_or_else(|| Tag::of(self), |instance| Tag::of(instance.function))
    }

    pub(crate) fn instance(&self) -> Option<&Instance> {
        if let Code::Function(instance) | Code::Closure(instance) = self { Some(instance) } else { None }
    }
}

impl Referent {
    /// Whatever an input holds or leads to.
    pub(crate) fn inside(path: impl Borrow<InputPath>) -> Referent {
        Referent::Inside(path.borrow().inside(), Kinds::ALL)
    }

    /// The input that it is something inside of, if that may be of this kind.
    pub(crate) fn holder(&self, kind: Kinds) -> Option<&InputPath> {
        if let Referent::Inside(path, kinds) = self { kinds.contains(kind).then_some(path) } else { None }
    }

    /// What is left of it in a value that only has room for some kinds.
    pub(crate) fn narrowed(&self, room: Kinds) -> Option<Referent> {
        match self {
            Referent::Inside(path, kinds) => {
                let kinds = kinds.intersection(room);
                (room.contains(Kinds::INSIDE) && !Kinds::INSIDE.union(Kinds::TEMPORARY).contains(kinds))
                    .then_some(Referent::Inside(*path, kinds))
            }
            _ => room.contains(self.kind()).then(|| self.clone()),
        }
    }

    /// It may be code or a trait object that it does not name.
    pub(crate) fn is_open(&self) -> bool {
        *self == Referent::AnyImpl || self.holder(Kinds::CODE).or(self.holder(Kinds::OBJECT)).is_some()
    }

    pub(crate) fn kind(&self) -> Kinds {
        match self {
            Referent::Pointer(_) => Kinds::POINTER,
            Referent::Cell(_) => Kinds::CELL,
            Referent::AnyImpl | Referent::Code(Code::Ready, _) => Kinds::OBJECT,
            Referent::Code(..) => Kinds::CODE,
            Referent::Inside(_, kinds) => Kinds::INSIDE.union(*kinds),
            Referent::Caller => Kinds::CALLER,
            Referent::Temporary => Kinds::TEMPORARY,
            Referent::Thread(_) => Kinds::NONE,
        }
    }
}

impl Node {
    fn measure(&self) -> Measure {
        let mut measure = Measure { size: 1, weight: 1, ..Measure::default() };
        measure.add_taint(&self.taint);
        if let Some(symbolic) = &self.symbolic {
            measure.symbols = true;
            measure.carried = symbolic.is_carried();
        }
        match &self.shape {
            Shape::Leaf(leaf) => leaf.add_to(&mut measure),
            Shape::Sequence(sequence) => {
                measure.add_taint(&sequence.len);
                measure.add_taint(&sequence.order);
                measure.hints |= sequence.order.is_certain();
            }
            Shape::Data(data) => measure.referents = data.is_erased(),
        }
        self.shape.for_each_child(&mut |child| measure.add_child(child.measure()));
        measure
    }
}

impl Leaf {
    fn add_to(&self, measure: &mut Measure) {
        measure.inputs = !self.inputs.is_empty();
        measure.referents = !self.referents.is_empty() || matches!(self.fact, Some(Fact::Name(_)));
        measure.symbols |= matches!(self.fact, Some(Fact::Ties(_) | Fact::Equality(..)));
        measure.numbers = matches!(self.fact, Some(Fact::Count(_) | Fact::Decides(_)));
        measure.hints |= self.fact.as_ref().is_some_and(Fact::is_worth_passing);
        measure.size += self.referents.len().saturating_sub(1) as u32;
        measure.weight += self.referents.len() as u32;
        for referent in &self.referents {
            measure.kinds = measure.kinds.union(referent.kind());
            measure.locations |= matches!(referent, Referent::Pointer(_) | Referent::Cell(_));
            measure.hints |= matches!(referent, Referent::Temporary | Referent::Thread(_));
            if let Referent::Pointer(place) = referent {
                let keyed = |it: &Projection| matches!(it, Projection::Element(keys) if *keys != Keys::default());
                measure.symbols |= place.path.iter().any(keyed);
            }
        }
    }
}
