//! Forgetting the detail of values, to keep them finite. No origin is ever forgotten.

use super::{Change, Data, Field, Handle, Label, Leaf, Part, Path, Shape, Taint, Track, Value};

/// Bounds on a value that is kept across iterations or calls.
const DEEPEST: u32 = 8;
const LARGEST: u32 = 120;
/// A larger value forgets the constants and variants of its deterministic parts.
const LARGEST_IN_DETAIL: u32 = 24;

impl Value {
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
}
