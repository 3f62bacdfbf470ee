//! Joining values.

use std::borrow::Cow;
use std::cmp::Ordering;

use smallvec::SmallVec;

use super::dependence::Facets;
use super::fact::Fact;
use super::field::{FieldIndex, Variant};
use super::input::InputPath;
use super::measure::Kinds;
use super::place::{Location, Place, Projection};
use super::symbol::{Part, Path};
use super::taint::Taint;
use super::value::{Data, Leaf, Node, Referent, Sequence, Shape, Value};
use crate::limits::{MOST_ALTERNATIVES, MOST_VARIANTS};

impl Value {
    pub(crate) fn leaf(taint: Taint, referents: Vec<Referent>) -> Value {
        let shape = Shape::Leaf(Leaf { referents: Referent::normalize(referents), ..Leaf::default() });
        Node { taint, symbolic: None, shape }.with_few_alternatives().into()
    }

    pub(crate) fn without_closures(&self) -> Value {
        self.replaced_by(self.to_node().without_closures())
    }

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
        if left.symbolic != right.symbolic && matches!(&left.shape, Shape::Data(data) if data.only) {
            left.to_mut().hand_down_symbolic();
            right.to_mut().hand_down_symbolic();
        }
        let symbolic = left.symbolic.as_ref().zip(right.symbolic.as_ref()).and_then(|(a, b)| a.join(b)).map(Box::new);
        if symbolic.is_none() && left.symbolic.is_some() {
            left = Cow::Owned(Value::from(left.into_owned()).concretized().with_shape_of(&right));
        }
        if symbolic.is_none() && right.symbolic.is_some() {
            right = Cow::Owned(Value::from(right.into_owned()).concretized().with_shape_of(&left));
        }
        let joined = Node { taint: left.taint.union(&right.taint), shape: join_shapes(&left, &right), symbolic };
        match &joined.shape {
            Shape::Data(data) if data.variants.len() > MOST_VARIANTS => Value::from(joined).flattened(),
            _ => self.replaced_by(joined.with_few_alternatives()),
        }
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
                Shape::Leaf(leaf) => {
                    leaf.fact.take_if(|fact| !matches!(fact, Fact::Name(_)) && (fill || *fact != Fact::Input));
                }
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

    /// A value that can be told from an equal one, so that picking one of several always counts.
    pub(crate) fn with_identity(&self) -> Value {
        self.opened(false).edit(|node| {
            if let Shape::Data(data) = &mut node.shape {
                data.others = data.others.clone().or_det();
            }
        })
    }

    /// Turns the value's own symbolic form into what reading it depends on.
    pub(crate) fn concretized(&self) -> Value {
        let Some(symbolic) = self.symbolic() else { return self.clone() };
        let reads = symbolic.reads(&[], None);
        let value = if symbolic.is_carried() && !reads.is_empty() { self.opened(true) } else { self.clone() };
        value.edit(|node| {
            node.symbolic = None;
            node.taint.add(&reads);
        })
    }

    /// A copy that no longer stands for carried state, since it has left the place of that state.
    pub(crate) fn detached(&self) -> Value {
        if !self.measure().carried {
            return self.clone();
        }
        let value = if self.carried().is_some() { self.concretized() } else { self.clone() };
        value.map_children(&mut Value::detached)
    }

    /// The value without its symbolic forms, for a summary whose key has them.
    pub(crate) fn without_symbolics(&self) -> Value {
        if !self.measure().symbols {
            return self.clone();
        }
        // A key does not describe the symbolic forms among a closure's captures.
        if self.is_leaf() {
            self.with_symbolic(None)
        } else {
            self.map_children(&mut Value::without_symbolics).with_symbolic(None)
        }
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
    /// A leaf that may be many inputs or many closures forgets which, but not what they hold.
    pub(crate) fn with_few_alternatives(mut self) -> Node {
        let Shape::Leaf(leaf) = &mut self.shape else { return self };
        if leaf.inputs.len() > MOST_ALTERNATIVES {
            self.taint.add(&Taint::of_inputs(&leaf.inputs, Facets::WHOLE));
            leaf.referents.extend(leaf.inputs.drain(..).map(Referent::inside));
            (leaf.referents, leaf.fact) = (Referent::normalize(std::mem::take(&mut leaf.referents)), None);
        }
        let is_many = leaf.referents.len() > MOST_ALTERNATIVES
            && leaf.referents.iter().filter(|it| it.is_closure()).count() > MOST_ALTERNATIVES;
        if is_many { self.without_closures() } else { self }
    }

    /// A leaf that forgets which closures it may be, but not what they hold.
    pub(super) fn without_closures(mut self) -> Node {
        let Shape::Leaf(leaf) = &mut self.shape else { return self };
        let (mut pending, mut referents) = (std::mem::take(&mut leaf.referents), Vec::new());
        while let Some(referent) = pending.pop() {
            match &referent {
                Referent::Code(_, captures) if referent.is_closure() => {
                    self.taint.add(&captures.taint());
                    pending.extend(captures.all_referents().into_iter().map(Referent::blurred));
                    referents.push(Referent::AnyImpl);
                }
                _ => referents.push(referent),
            }
        }
        leaf.referents = Referent::normalize(referents);
        self
    }

    /// Moves the symbolic form of a struct to its fields, so that each can change by itself.
    pub(super) fn hand_down_symbolic(&mut self) {
        let Shape::Data(data) = &self.shape else { return };
        if self.symbolic.is_some() && !data.variants[0].1.is_empty() {
            let fields = data.fields().map(|(field, child)| self.inherit(child, Part::Field(field))).collect();
            self.shape =
                Shape::Data(Data { variants: vec![(Variant::SOLE, fields)], others: Value::Never, only: true });
            self.symbolic = None;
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
                let fields = data.fields().map(|(field, _)| self.part(field.access())).collect();
                Shape::Data(Data { variants: vec![(Variant::SOLE, fields)], others: Value::Never, only: true })
            }
            // The ties of an ordering hold whichever variant it is.
            Shape::Data(_) if matches!(self.fact, Some(Fact::Ties(_))) => {
                Shape::Data(Data { variants: Vec::new(), others: Shape::Leaf(self.clone()).into(), only: false })
            }
            Shape::Data(_) => {
                Shape::Data(Data { variants: Vec::new(), others: Shape::Leaf(self.whole()).into(), only: false })
            }
            _ => Shape::Sequence(Box::new(self.sequence())),
        }
    }
}

fn join_shapes(left: &Node, right: &Node) -> Shape {
    // A part with a symbolic form of its own must meet the symbolic form that its counterpart inherits.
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
            let part =
                |data: &'_ Data, field: FieldIndex| match data.variants.iter().find(|(id, _)| *id == field.variant) {
                    Some((_, fields)) => fields[field.index as usize].clone(),
                    None => data.others.field(field),
                };
            let variants = known.into_iter().map(|(variant, count)| {
                let count = count as u32;
                let fields = (0..count).map(|index| FieldIndex { variant, index, count, only: a.only });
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
                sorted_by: common(|it| &it.sorted_by, |it| it.order.is_empty()),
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
            let referents = match (&a.referents[..], &b.referents[..]) {
                (one, []) | ([], one) => one.to_vec(),
                (a, b) => Referent::normalize([a, b].concat()),
            };
            let mut inputs: SmallVec<_> = a.inputs.iter().chain(&b.inputs).copied().collect();
            inputs.sort_unstable();
            inputs.dedup();
            Shape::Leaf(Leaf { inputs, referents, fact })
        }
        _ => unreachable!("the shapes were made to agree"),
    }
}

impl Referent {
    fn is_closure(&self) -> bool {
        matches!(self, Referent::Code(code, _) if code.instance().is_some())
    }

    pub(crate) fn cell(location: Location) -> Referent {
        location
            .input()
            .filter(InputPath::is_vague)
            .map_or(Referent::Cell(location), |path| Referent::Inside(path.inside(), Kinds::CELL))
    }

    /// The referent as part of a value whose shape is unknown, where a pointer may have moved inside
    /// its target.
    pub(crate) fn blurred(self) -> Referent {
        match self {
            Referent::Pointer(place) => Referent::Pointer(place.project(Projection::Inside)),
            other => other,
        }
    }

    /// Sorts referents and merges those that are the same but for their captures.
    pub(crate) fn normalize(mut referents: Vec<Referent>) -> Vec<Referent> {
        if referents.is_sorted_by(|a, b| a.rank(b).is_lt())
            && referents.len() <= MOST_ALTERNATIVES
            && !matches!(referents[..], [.., Referent::Inside(..), Referent::Inside(..)])
        {
            return referents;
        }
        if referents.iter().filter(|referent| matches!(referent, Referent::Pointer(_))).count() > MOST_ALTERNATIVES {
            for referent in &mut referents {
                if let Referent::Pointer(place) = referent {
                    *place = Place::at(place.location).project(Projection::Inside);
                }
            }
        }
        if referents.iter().filter(|referent| matches!(referent, Referent::Inside(..))).count() > MOST_ALTERNATIVES {
            for referent in &mut referents {
                if let Referent::Inside(path, _) = referent {
                    let fields = path.accesses().take_while(|(access, _)| *access == super::input::Access::Deref);
                    *path = fields.last().map_or(path.root_path(), |(_, path)| path).inside();
                }
            }
        }
        referents.sort_by(Referent::rank);
        referents.dedup_by(|later, earlier| {
            let same = later.rank(earlier).is_eq();
            match (same, later, earlier) {
                (true, Referent::Code(_, more), Referent::Code(_, captures)) => *captures = captures.join(more),
                (true, Referent::Inside(_, more), Referent::Inside(_, kinds)) => *kinds = kinds.union(*more),
                _ => {}
            }
            same
        });
        // What is inside a part is inside the whole, which sorts after it.
        let mut at = referents.iter().rposition(|it| matches!(it, Referent::Inside(..))).unwrap_or(0);
        while let Some([Referent::Inside(inner, some), Referent::Inside(outer, kinds)]) =
            referents.get(at.wrapping_sub(1)..=at)
        {
            if inner.starts_with(&outer.outside()) && kinds.contains(*some) {
                referents.remove(at - 1);
            }
            at -= 1;
        }
        referents
    }

    fn rank(&self, other: &Referent) -> Ordering {
        let kind = |referent: &Referent| match referent {
            Referent::Pointer(_) => 0,
            Referent::Cell(_) => 1,
            Referent::Code(..) => 2,
            Referent::Thread(_) => 3,
            Referent::Caller => 4,
            Referent::AnyImpl => 5,
            Referent::Temporary => 6,
            Referent::Inside(..) => 7,
        };
        match (self, other) {
            (Referent::Pointer(a), Referent::Pointer(b)) => a.cmp(b),
            (Referent::Cell(a), Referent::Cell(b)) => a.cmp(b),
            (Referent::Code(a, _), Referent::Code(b, _)) => a.cmp(b),
            (Referent::Inside(a, _), Referent::Inside(b, _)) => a.cmp(b),
            (Referent::Thread(a), Referent::Thread(b)) => a.cmp(b),
            _ => kind(self).cmp(&kind(other)),
        }
    }
}
