//! Joining values.

use std::borrow::Cow;
use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Data, Fact, Field, Handle, Leaf, Node, Part, Path, Place, Projection, Sequence, Shape, Taint, Value};

const MOST_POINTERS: usize = 12;

impl Value {
    /// A value that is either one.
    pub(crate) fn join(&self, other: &Value) -> Value {
        if other.is_never() || self == other {
            return self.clone();
        }
        if self.is_never() {
            return other.clone();
        }
        if matches!((self, other), (Value::Det, plain) | (plain, Value::Det) if plain.is_plain()) {
            return Value::Det;
        }
        let [mut left, mut right] = [self, other].map(|it| it.node().map_or_else(Cow::default, Cow::Borrowed));
        match (&left.shape, &right.shape) {
            (Shape::Leaf(_), Shape::Leaf(_)) | (Shape::Sequence(_), Shape::Sequence(_)) => {}
            (Shape::Data(a), Shape::Data(b)) if a.lines_up_with(b) => {}
            (Shape::Leaf(leaf), shape) => left.to_mut().shape = leaf.spread_over(shape),
            (shape, Shape::Leaf(leaf)) => right.to_mut().shape = leaf.spread_over(shape),
            _ => return self.flattened().join(&other.flattened()),
        }
        if left.track != right.track && matches!(&left.shape, Shape::Data(data) if data.only) {
            left.to_mut().hand_down_track();
            right.to_mut().hand_down_track();
        }
        let track = left.track.as_ref().zip(right.track.as_ref()).and_then(|(a, b)| a.join(b)).map(Box::new);
        if track.is_none() && left.track.is_some() {
            left = Cow::Owned(Value::from(left.into_owned()).untracked().with_shape_of(&right));
        }
        if track.is_none() && right.track.is_some() {
            right = Cow::Owned(Value::from(right.into_owned()).untracked().with_shape_of(&left));
        }
        self.replaced_by(Node { taint: left.taint.union(&right.taint), shape: join_shapes(&left, &right), track })
    }

    /// The node of a value, spread out again if it became a leaf.
    fn with_shape_of(&self, other: &Node) -> Node {
        let mut node = self.to_node();
        if let (Shape::Leaf(leaf), Shape::Data(_) | Shape::Sequence(_)) = (&node.shape, &other.shape) {
            node.shape = leaf.spread_over(&other.shape);
        }
        node
    }

    /// Allows for any constant and any variant, since unseen code may write the value. With
    /// `fill`, allows for elements in empty collections too.
    pub(crate) fn opened(&self, fill: bool) -> Value {
        if self.node().is_none() {
            return self.clone();
        }
        self.edit(|node| {
            node.shape = node.shape.map_children(&mut |child| child.opened(fill));
            match &mut node.shape {
                Shape::Leaf(leaf) => leaf.fact.take_if(|fact| !matches!(fact, Fact::Name(_))).map_or((), drop),
                Shape::Data(data) if data.only || data.is_erased() => {}
                Shape::Data(data) => data.others = data.others.clone().or_det(),
                Shape::Sequence(sequence) => {
                    sequence.single = false;
                    if fill {
                        sequence.element = sequence.element.clone().or_det();
                    }
                }
            }
        })
    }

    /// Turns the value's own track into what reading it depends on.
    pub(crate) fn untracked(&self) -> Value {
        let Some(track) = self.track() else { return self.clone() };
        let reads = track.reads(&[], None);
        let value = if track.is_carried() && !reads.is_empty() { self.opened(true) } else { self.clone() };
        value.edit(|node| {
            node.track = None;
            node.taint.add(&reads);
        })
    }

    /// A copy that no longer stands for carried state, since it has left the place of that state.
    pub(crate) fn settled(&self) -> Value {
        if !self.measure().carried {
            return self.clone();
        }
        let value = if self.carried().is_some() { self.untracked() } else { self.clone() };
        value.map_children(&mut Value::settled)
    }

    /// The value is one of several that something varying chose from. Unlike [`Value::under`],
    /// this spares a variant that they all share.
    pub(crate) fn varied(&self, taint: &Taint) -> Value {
        match self.as_data() {
            Some(data) if data.variants.len() == 1 && data.others.is_never() => {
                self.map_children(&mut |child| child.varied(taint))
            }
            _ if self.constant().is_some() => self.clone(),
            _ => self.under(taint),
        }
    }
}

impl Node {
    /// Moves the track of a struct to its fields, so that each can change by itself.
    pub(super) fn hand_down_track(&mut self) {
        let Shape::Data(data) = &self.shape else { return };
        if self.track.is_some() && !data.variants[0].1.is_empty() {
            let fields = data.fields().map(|(field, child)| self.inherit(child, Part::Field(field))).collect();
            self.shape = Shape::Data(Data { variants: vec![(0, fields)], others: Value::Never, only: true });
            self.track = None;
        }
    }
}

impl Data {
    fn lines_up_with(&self, other: &Data) -> bool {
        self.only == other.only
            && other.variants.iter().all(|(variant, fields)| {
                let own = self.variants.iter().find(|(known, _)| known == variant);
                !self.mistakes(*variant) && own.is_none_or(|(_, own)| own.len() == fields.len())
            })
    }
}

impl Leaf {
    /// The same knowledge in the form of another shape.
    fn spread_over(&self, shape: &Shape) -> Shape {
        match shape {
            Shape::Data(data) if data.only => {
                let fields = vec![self.part(); data.variants[0].1.len()];
                Shape::Data(Data { variants: vec![(0, fields)], others: Value::Never, only: true })
            }
            // The ties of an ordering hold whichever variant it is.
            Shape::Data(_) if matches!(self.fact, Some(Fact::Ties(_))) => {
                Shape::Data(Data { variants: Vec::new(), others: Shape::Leaf(self.clone()).into(), only: false })
            }
            Shape::Data(_) => Shape::Data(Data { variants: Vec::new(), others: self.part(), only: false }),
            _ => Shape::Sequence(Box::new(Sequence { element: self.part(), ..Sequence::default() })),
        }
    }
}

fn join_shapes(left: &Node, right: &Node) -> Shape {
    // A part with a track of its own must meet the track that its counterpart inherits.
    let join_parts = |a: &Value, b: &Value, part: Part| {
        if a.measure().carried || b.measure().carried {
            left.inherit(a, part).join(&right.inherit(b, part))
        } else {
            a.join(b)
        }
    };
    match (&left.shape, &right.shape) {
        (Shape::Data(a), Shape::Data(b)) => {
            let mut known: SmallVec<[_; 8]> =
                a.variants.iter().chain(&b.variants).map(|(id, all)| (*id, all.len())).collect();
            known.sort_unstable();
            known.dedup();
            let part = |data: &'_ Data, field: Field| match data.variants.iter().find(|(id, _)| *id == field.variant) {
                Some((_, fields)) => fields[field.index as usize].clone(),
                None => data.others.clone(),
            };
            let variants = known.into_iter().map(|(variant, count)| {
                let count = count as u32;
                let fields = (0..count).map(|index| Field { variant, index, count, only: a.only });
                (variant, fields.map(|it| join_parts(&part(a, it), &part(b, it), Part::Field(it))).collect())
            });
            Shape::Data(Data { variants: variants.collect(), others: a.others.join(&b.others), only: a.only })
        }
        (Shape::Sequence(a), Shape::Sequence(b)) => {
            let common =
                |of: fn(&Sequence) -> &Vec<Path>, vacuous: fn(&Sequence) -> bool| match (vacuous(a), vacuous(b)) {
                    (true, false) => of(b).clone(),
                    (false, true) => of(a).clone(),
                    _ => of(a).iter().filter(|path| of(b).contains(path)).cloned().collect(),
                };
            let is_empty = |sequence: &Sequence| sequence.element.is_never();
            Shape::Sequence(Box::new(Sequence {
                len: a.len.union(&b.len),
                order: a.order.union(&b.order),
                element: join_parts(&a.element, &b.element, Part::Element),
                unique: common(|it| &it.unique, is_empty),
                settled: common(|it| &it.settled, |it| it.order.is_empty()),
                complete: a.complete && b.complete && a.element == b.element,
                single: (a.single || is_empty(a)) && (b.single || is_empty(b)) && (a.single || b.single),
                pending: a.pending.join(&b.pending),
            }))
        }
        (Shape::Leaf(a), Shape::Leaf(b)) => {
            let fact = match (&a.fact, &b.fact) {
                (Some(Fact::Ties(a)), Some(Fact::Ties(b))) => {
                    Some(Fact::Ties(a.iter().filter(|pair| b.contains(pair)).cloned().collect()))
                }
                (a, b) => a.clone().filter(|_| a == b),
            };
            let handles = match (&a.handles[..], &b.handles[..]) {
                (one, []) | ([], one) => one.to_vec(),
                (a, b) => Handle::normalize([a, b].concat()),
            };
            Shape::Leaf(Leaf { handles, fact })
        }
        _ => unreachable!("the shapes were made to agree"),
    }
}

impl Handle {
    /// The handle as part of a value whose shape is unknown, where a pointer may have moved inside
    /// its target.
    pub(crate) fn blurred(self) -> Handle {
        match self {
            Handle::Pointer(place) => Handle::Pointer(place.project(Projection::Inside)),
            other => other,
        }
    }

    /// Sorts handles and merges those that are the same but for their captures.
    pub(crate) fn normalize(mut handles: Vec<Handle>) -> Vec<Handle> {
        if handles.len() < 2 {
            return handles;
        }
        if handles.iter().filter(|handle| matches!(handle, Handle::Pointer(_))).count() > MOST_POINTERS {
            for handle in &mut handles {
                if let Handle::Pointer(place) = handle {
                    *place = Place::at(place.location).project(Projection::Inside);
                }
            }
        }
        handles.sort_by(Handle::rank);
        handles.dedup_by(|later, earlier| {
            let same = later.rank(earlier).is_eq();
            if let (true, Handle::Code(_, more), Handle::Code(_, captures)) = (same, later, earlier) {
                *captures = captures.join(more);
            }
            same
        });
        handles
    }

    fn rank(&self, other: &Handle) -> Ordering {
        let kind = |handle: &Handle| match handle {
            Handle::Pointer(_) => 0,
            Handle::Cell(_) => 1,
            Handle::Code(..) => 2,
            Handle::Thread(_) => 3,
            Handle::Caller => 4,
            Handle::AnyImpl => 5,
            Handle::Temporary => 6,
        };
        match (self, other) {
            (Handle::Pointer(a), Handle::Pointer(b)) => a.cmp(b),
            (Handle::Cell(a), Handle::Cell(b)) => a.cmp(b),
            (Handle::Code(a, _), Handle::Code(b, _)) => a.cmp(b),
            (Handle::Thread(a), Handle::Thread(b)) => a.cmp(b),
            _ => kind(self).cmp(&kind(other)),
        }
    }
}
