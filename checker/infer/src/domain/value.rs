//! Abstract values, and what they depend on.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use det_check_ir::Instance;

use super::{Field, Ident, Keys, Location, Measure, OriginId, Part, Path, Place, Taint, Token, Track, hash_of};

#[derive(Clone, Debug, Default)]
pub(crate) enum Value {
    /// There is no value: the code does not return, or the collection is empty.
    #[default]
    Never,
    /// Any deterministic value that leads to no other memory and no code.
    Det,
    Other(Rc<Measured>),
}

#[derive(Debug)]
pub(crate) struct Measured {
    node: Node,
    measure: Measure,
    hash: u64,
    /// Bounding it is known to change nothing.
    pub(super) is_bounded: Cell<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    /// What decides which value this is. It applies to every part too.
    pub(crate) taint: Taint,
    pub(crate) track: Option<Box<Track>>,
    pub(crate) shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    /// A value whose parts are not told apart: each of them is described by the leaf itself.
    Leaf(Leaf),
    Data(Data),
    Sequence(Box<Sequence>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Leaf {
    /// What the value may be or hold, sorted.
    pub(crate) handles: Vec<Handle>,
    /// What the value certainly is.
    pub(crate) fact: Option<Fact>,
}

/// A struct, tuple, enum or trait object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Data {
    /// Sorted by variant.
    pub(crate) variants: Vec<(u32, Vec<Value>)>,
    /// Describes the fields of the variants that are not listed, if those are possible.
    pub(crate) others: Value,
    /// The type has one variant.
    pub(crate) only: bool,
}

/// A collection, an iterator or text. A map is a sequence of pairs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sequence {
    /// What decides how many elements there are, and which.
    pub(crate) len: Taint,
    pub(crate) order: Taint,
    pub(crate) element: Value,
    /// Elements that agree on one of these parts are identical.
    pub(crate) unique: Vec<Path>,
    /// These parts come in the same order on every run, as a sort key does.
    pub(crate) settled: Vec<Path>,
    /// No element has been left out, so pointers among them reach all of their collection.
    pub(crate) complete: bool,
    /// There is at most one element.
    pub(crate) single: bool,
    /// Points to what the closures of lazy adapters write, which depends on how far the iterator runs.
    pub(crate) pending: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Handle {
    /// A `&mut`, a raw pointer or a lock guard.
    Pointer(Place),
    Cell(Location),
    Code(Code, Value),
    Thread(OriginId),
    /// A writer, closure or trait impl that the caller of a library supplied.
    Caller,
    /// A trait object whose concrete type was lost track of.
    AnyImpl,
    /// A path in a temporary folder.
    Temporary,
}

/// Something to call. The handle's value is a closure's captures, or what a future will yield.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Code {
    Function(Instance),
    Closure(Instance),
    Constructor { variant: u32, only: bool },
    Ready,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    Bool(bool),
    Int(i64),
    /// Equal hashes are equal values.
    Constant(u64),
    Name(Name),
    /// The path of the running program, which leads to the same file wherever that is.
    OwnProgram,
    /// An I/O error, or something made from one.
    Failure,
    /// An ordering that is `Equal` only if each of these pairs is identical.
    Ties(Pairs),
    /// A `bool` that is the given one exactly if all of these pairs are identical.
    Equality(Pairs, bool),
}

/// What is known of the name of an environment variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    Input {
        for_builds: bool,
        /// Every name that starts with it is an input too.
        is_prefix: bool,
    },
    /// Each name in a listing of the whole environment.
    Listed,
    /// One of those that are no inputs.
    Other,
}

/// Parts of elements that were compared. A part is paired with itself if it was compared with
/// something that is the same in every iteration.
pub(crate) type Pairs = Vec<(Ident, Ident)>;

/// The constant that a collection without elements is.
pub(crate) const EMPTY: u64 = 0;

impl Default for Shape {
    fn default() -> Shape {
        Shape::Leaf(Leaf::default())
    }
}

impl From<Node> for Value {
    fn from(node: Node) -> Value {
        if node.taint.is_empty() && node.track.is_none() && node.shape == Shape::default() {
            return Value::Det;
        }
        let handles = if let Shape::Leaf(leaf) = &node.shape { leaf.handles.len() } else { 0 };
        super::effort::spend(1 + handles + node.taint.entries().len());
        Value::Other(Rc::new(Measured {
            measure: Measure::of(&node),
            hash: hash_of(&node),
            node,
            is_bounded: Cell::new(false),
        }))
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
        Shape::Leaf(Leaf { handles: Vec::new(), fact: Some(fact) }).into()
    }
}

impl From<Handle> for Value {
    fn from(handle: Handle) -> Value {
        Shape::Leaf(Leaf { handles: vec![handle], fact: None }).into()
    }
}

impl From<Taint> for Value {
    fn from(taint: Taint) -> Value {
        Node { taint, ..Node::default() }.into()
    }
}

impl Value {
    pub(crate) fn leaf(taint: Taint, handles: Vec<Handle>) -> Value {
        let shape = Shape::Leaf(Leaf { handles: Handle::normalize(handles), fact: None });
        Node { taint, track: None, shape }.into()
    }

    pub(crate) fn tuple(fields: Vec<Value>) -> Value {
        Value::data(0, true, fields)
    }

    pub(crate) fn data(variant: u32, only: bool, fields: Vec<Value>) -> Value {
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
        !(measure.labels || measure.symbols || measure.handles)
    }

    pub(crate) fn track(&self) -> Option<&Track> {
        self.node()?.track.as_deref()
    }

    pub(crate) fn carried(&self) -> Option<&Track> {
        self.track().filter(|track| track.is_carried())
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

    pub(crate) fn handles(&self) -> &[Handle] {
        match self.node().map(|node| &node.shape) {
            Some(Shape::Leaf(leaf)) => &leaf.handles,
            _ => &[],
        }
    }

    pub(crate) fn as_data(&self) -> Option<&Data> {
        match &self.node()?.shape {
            Shape::Data(data) => Some(data),
            _ => None,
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

    pub(crate) fn token_or(&self, otherwise: impl FnOnce() -> Token) -> Token {
        self.constant().map_or_else(otherwise, Token::Constant)
    }

    /// What decides the given part of this value, apart from what the part itself says.
    pub(crate) fn own_taint(&self, parts: &[Part], keys: Option<&Keys>) -> Taint {
        match self.node() {
            Some(Node { taint, track: Some(track), .. }) => taint.union(&track.reads(parts, keys)),
            Some(node) => node.taint.clone(),
            None => Taint::NONE,
        }
    }

    /// What decides the variant of an enum, or the length and membership of a collection.
    pub(crate) fn outline(&self, keys: Option<&Keys>) -> Taint {
        let own = self.own_taint(&[Part::Outline], keys);
        self.as_sequence().map_or(own.clone(), |sequence| own.union(&sequence.len))
    }

    /// Everything that the value depends on, short of what its pointers lead to.
    pub(crate) fn taint(&self) -> Taint {
        let measure = self.measure();
        let Some(node) = self.node().filter(|_| (measure.labels || measure.symbols) && self.constant().is_none())
        else {
            return Taint::NONE;
        };
        let mut taint = self.own_taint(&[], None);
        if let Shape::Sequence(sequence) = &node.shape {
            taint.add(&sequence.len);
            if sequence.element.constant().is_none() {
                taint.add(&sequence.order);
            }
        }
        node.shape.for_each_child(&mut |child| taint.add(&child.taint()));
        taint
    }

    /// Every handle in the value, apart from those in the captures of closures.
    pub(crate) fn all_handles(&self) -> Vec<Handle> {
        fn collect(value: &Value, all: &mut Vec<Handle>) {
            match value.node().filter(|_| value.measure().handles).map(|node| &node.shape) {
                Some(Shape::Leaf(leaf)) => all.extend(leaf.handles.iter().cloned()),
                Some(shape) => {
                    all.extend(value.as_data().is_some_and(Data::is_erased).then_some(Handle::AnyImpl));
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
        for handle in self.handles() {
            match handle {
                Handle::Pointer(Place { location, .. }) | Handle::Cell(location) => visit(*location),
                _ => {}
            }
        }
        node.shape.for_each_child(&mut |child| child.for_each_location(visit));
    }
}

impl Data {
    pub(crate) fn fields(&self) -> impl Iterator<Item = (Field, &Value)> {
        self.variants.iter().flat_map(move |(variant, fields)| {
            let count = fields.len() as u32;
            (0..)
                .zip(fields)
                .map(move |(index, value)| (Field { variant: *variant, index, count, only: self.only }, value))
        })
    }

    pub(crate) fn is_erased(&self) -> bool {
        self.variants.first().is_some_and(|(variant, _)| Field::erased_type(*variant).is_some())
    }

    /// One of the two is a trait object and the other is not.
    pub(super) fn mistakes(&self, variant: u32) -> bool {
        !self.variants.is_empty() && self.is_erased() != Field::erased_type(variant).is_some()
    }
}

impl Shape {
    pub(crate) fn for_each_child(&self, visit: &mut dyn FnMut(&Value)) {
        match self {
            Shape::Leaf(leaf) => leaf.handles.iter().for_each(|handle| {
                if let Handle::Code(_, captures) = handle {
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
            (Value::Other(a), Value::Other(b)) => Rc::ptr_eq(a, b) || (a.hash == b.hash && a.node == b.node),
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
