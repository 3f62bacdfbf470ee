//! Joining values, and forgetting detail to keep them finite.

use std::cmp::Ordering;

use super::{
    Change, Data, Fact, Field, Handle, Label, Leaf, Node, Part, Path, Place, Projection, Sequence, Shape, Taint, Track,
    Value,
};

/// Bounds on a value that is kept across iterations or calls.
const DEEPEST: u32 = 8;
const LARGEST: u32 = 120;
/// A larger value forgets the constants and variants of its deterministic parts.
const LARGEST_IN_DETAIL: u32 = 24;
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
        let (mut left, mut right) = (self.to_node(), other.to_node());
        match (&left.shape, &right.shape) {
            (Shape::Leaf(_), Shape::Leaf(_)) | (Shape::Sequence(_), Shape::Sequence(_)) => {}
            (Shape::Data(a), Shape::Data(b)) if a.lines_up_with(b) => {}
            (Shape::Leaf(leaf), shape) => left.shape = leaf.spread_over(shape),
            (shape, Shape::Leaf(leaf)) => right.shape = leaf.spread_over(shape),
            _ => return self.flattened().join(&other.flattened()),
        }
        if left.track != right.track && matches!(&left.shape, Shape::Data(data) if data.only) {
            left.hand_down_track();
            right.hand_down_track();
        }
        let track = left.track.as_ref().zip(right.track.as_ref()).and_then(|(a, b)| a.join(b));
        if track.is_none() {
            left = Value::from(left).untracked().with_shape_of(&right);
            right = Value::from(right).untracked().with_shape_of(&left);
        }
        Node { taint: left.taint.union(&right.taint), shape: join_shapes(&left, &right), track }.into()
    }

    /// The node of a value, spread out again if it became a leaf.
    fn with_shape_of(&self, other: &Node) -> Node {
        let mut node = self.to_node();
        if let (Shape::Leaf(leaf), Shape::Data(_) | Shape::Sequence(_)) = (&node.shape, &other.shape) {
            node.shape = leaf.spread_over(&other.shape);
        }
        node
    }

    /// The value as a leaf. A change to carried state inside it becomes an unknown change to all of it.
    pub(crate) fn flattened(&self) -> Value {
        let Some(node) = self.node().filter(|node| !matches!(node.shape, Shape::Leaf(_))) else {
            return self.clone();
        };
        let handles = self.all_handles().into_iter().map(Handle::blurred).collect();
        let taint = self.edit(|node| node.track = None).taint().union(&node.taint);
        let track = match self.first_change_inside() {
            Some(inner) => {
                let base = self.carried().map_or(inner.base, |own| own.base.clone());
                Some(Track { change: Change::Tangled, at: inner.at, ..Track::of(base) })
            }
            None => node.track.clone(),
        };
        Value::leaf(taint, handles).edit(|flat| flat.track = track)
    }

    fn first_change(&self) -> Option<Track> {
        self.carried().filter(|track| track.change != Change::None).cloned().or_else(|| self.first_change_inside())
    }

    /// A change to some part of the value, with the place of the whole value as its base.
    fn first_change_inside(&self) -> Option<Track> {
        let node = self.node().filter(|_| self.measure().carried)?;
        let in_field = |(field, part): (Field, &Value)| {
            let mut track = part.first_change()?;
            if let Some(whole) = track.base.path.parts().strip_suffix(&[Part::Field(field)]) {
                track.base.path = Path::new(whole);
            }
            Some(track)
        };
        if let Some(found) = self.as_data().and_then(|data| data.fields().find_map(in_field)) {
            return Some(found);
        }
        let mut found = None;
        node.shape.for_each_child(&mut |child| found = found.take().or_else(|| child.first_change()));
        found
    }

    pub(crate) fn bounded(&self) -> Value {
        let mut value = if self.measure().size > LARGEST_IN_DETAIL {
            self.hoisted().without_repeats(&Taint::NONE).without_large_plain_parts()
        } else {
            self.clone()
        };
        value = value.cut(DEEPEST);
        if value.measure().size > LARGEST {
            value = value.without_plain_parts();
        }
        value.shrunk(LARGEST)
    }

    /// Forgets the shape of the largest parts until about `room` nodes are left. Small parts keep theirs.
    fn shrunk(&self, room: u32) -> Value {
        let Some(node) = self.node().filter(|_| self.measure().size > room) else { return self.clone() };
        let mut sizes = Vec::new();
        node.shape.for_each_child(&mut |child| sizes.push(child.measure().size));
        sizes.retain(|size| *size > 0);
        if matches!(node.shape, Shape::Leaf(_)) {
            return self.cut(2);
        }
        if sizes.len() as u32 >= room {
            return self.cut(u32::from(room == LARGEST));
        }
        sizes.sort_unstable();
        let (mut left, mut share) = (room - 1, 1);
        for (size, count) in sizes.iter().zip((1..=sizes.len() as u32).rev()) {
            share = (left / count).max(1);
            if *size > share {
                break;
            }
            left -= size;
        }
        self.edit(|node| node.shape = node.shape.map_children(&mut |child| child.shrunk(share)))
    }

    /// Forgets the shape below `depth` levels, but not of the fields that are as they were `before`.
    pub(crate) fn widened(&self, before: Option<&Value>, depth: u32) -> Value {
        fn fields(value: &Value) -> Option<&[Value]> {
            value.as_data().filter(|data| data.only).map(|data| &data.variants[0].1[..])
        }
        fn cut_changes(value: &Value, before: &Value, depth: u32) -> Value {
            match fields(value).zip(fields(before)) {
                _ if value == before => value.clone(),
                Some((new, old)) if new.len() == old.len() => {
                    let mut old = old.iter();
                    let cut = &mut |part: &Value| old.next().map_or(part.clone(), |old| cut_changes(part, old, depth));
                    value.edit(|node| node.shape = node.shape.map_children(cut))
                }
                _ => value.cut(depth),
            }
        }
        before.map_or_else(|| self.cut(depth), |before| cut_changes(self, before, depth)).bounded()
    }

    /// [`Value::bounded`], for a value that has grown far past the bounds on its way through a body.
    pub(crate) fn restrained(self) -> Value {
        if self.measure().size > 2 * LARGEST { self.bounded() } else { self }
    }

    /// Forgets the shape below `depth` levels.
    pub(crate) fn cut(&self, depth: u32) -> Value {
        if self.measure().depth <= depth {
            return self.clone();
        }
        if depth > 0 {
            // A list that only waits to be sorted is small, and would be lost for good as a leaf.
            let is_unsorted =
                |it: &Value| it.measure().depth == 1 && it.as_sequence().is_some_and(|it| !it.order.is_empty());
            let cut = &mut |child: &Value| if is_unsorted(child) { child.clone() } else { child.cut(depth - 1) };
            return self.edit(|node| node.shape = node.shape.map_children(cut));
        }
        // Closures may nest without end, so those among the captures move up beside their holder.
        let flat = self.flattened();
        let mut pending = flat.handles().to_vec();
        let mut handles = Vec::new();
        while let Some(handle) = pending.pop() {
            let Handle::Code(code, captures) = handle else {
                handles.push(handle);
                continue;
            };
            let (inner, memory) = captures.all_handles().into_iter().partition(|it| matches!(it, Handle::Code(..)));
            let (inner, memory): (Vec<_>, Vec<_>) = (inner, memory);
            pending.extend(inner);
            handles.push(Handle::Code(
                code,
                Value::leaf(captures.taint(), memory.into_iter().map(Handle::blurred).collect()),
            ));
        }
        flat.edit(|node| node.shape = Shape::Leaf(Leaf { handles: Handle::normalize(handles), fact: None }))
    }

    /// Forgets constants, variants and emptiness wherever nothing varies.
    pub(crate) fn without_plain_parts(&self) -> Value {
        match self {
            Value::Other(_) if self.is_plain() => Value::Det,
            Value::Other(_) => self.edit(|node| node.shape = node.shape.map_children(&mut Value::without_plain_parts)),
            _ => self.clone(),
        }
    }

    pub(crate) fn retain_handles(&self, keep: &dyn Fn(&Handle) -> bool) -> Value {
        if !self.measure().handles {
            return self.clone();
        }
        self.edit(|node| match &mut node.shape {
            Shape::Leaf(leaf) => leaf.handles.retain(keep),
            Shape::Sequence(sequence) => sequence.element = sequence.element.retain_handles(keep),
            shape => *shape = shape.map_children(&mut |child| child.retain_handles(keep)),
        })
    }

    /// Gives each struct the origins that all of its fields have.
    fn hoisted(&self) -> Value {
        if !self.measure().labels || self.measure().depth == 0 {
            return self.clone();
        }
        self.edit(|node| {
            node.shape = node.shape.map_children(&mut Value::hoisted);
            let Shape::Data(Data { variants, only: true, .. }) = &node.shape else { return };
            let own = |field: &Value| field.node().map_or(Taint::NONE, |it| it.taint.across_runs());
            let common =
                variants[0].1.iter().map(own).reduce(|all, next| all.filter(|it| next.labels().any(|own| own == it)));
            node.taint.add(&common.unwrap_or_default());
        })
    }

    /// Drops from each part the origins that the value around it already has.
    pub(crate) fn without_repeats(&self, around: &Taint) -> Value {
        if !self.measure().labels {
            return self.clone();
        }
        let is_new = |label: &Label| label.belongs_to_a_walk() || around.labels().all(|known| known != label);
        self.edit(|node| {
            node.taint = node.taint.filter(is_new);
            let around = around.union(&node.taint);
            if let Shape::Sequence(sequence) = &mut node.shape {
                let is_new = |label: &Label| label.belongs_to_a_walk() || around.labels().all(|known| known != label);
                (sequence.len, sequence.order) = (sequence.len.filter(is_new), sequence.order.filter(is_new));
            }
            node.shape = node.shape.map_children(&mut |child| child.without_repeats(&around));
            // A shape in which nothing further varies is not worth keeping.
            if !around.is_empty()
                && node.track.is_none()
                && !matches!(node.shape, Shape::Leaf(_))
                && Value::from(node.shape.clone()).is_plain()
            {
                node.shape = Shape::default();
            }
        })
    }

    fn without_large_plain_parts(&self) -> Value {
        match self.measure() {
            measure if measure.size <= LARGEST_IN_DETAIL / 4 => self.clone(),
            // A fresh struct's empty collections are worth keeping, since what goes in can be unique.
            _ if self.is_plain() && !self.as_data().is_some_and(|data| data.only && self.measure().depth <= 2) => {
                Value::Det
            }
            _ => self.edit(|node| node.shape = node.shape.map_children(&mut Value::without_large_plain_parts)),
        }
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
                Shape::Leaf(leaf) => leaf.fact.take_if(|fact| !matches!(fact, Fact::InputName { .. })).map_or((), drop),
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
        value.edit(|node| node.shape = node.shape.map_children(&mut Value::settled))
    }

    /// The value is one of several that something varying chose from. Unlike [`Value::under`],
    /// this spares a variant that they all share.
    pub(crate) fn varied(&self, taint: &Taint) -> Value {
        match self.as_data() {
            Some(data) if data.variants.len() == 1 && data.others.is_never() => {
                self.edit(|node| node.shape = node.shape.map_children(&mut |child| child.varied(taint)))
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
            let mut known: Vec<_> = a.variants.iter().chain(&b.variants).map(|(id, all)| (*id, all.len())).collect();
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
            Shape::Leaf(Leaf { handles: Handle::normalize([&a.handles[..], &b.handles].concat()), fact })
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
