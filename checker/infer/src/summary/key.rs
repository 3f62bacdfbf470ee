//! Describing the input of a call, as far as the callee looks at it and the caller knows something special.

use super::binding::Binding;
use super::footprint::{Footprint, Question, Use};
use super::request::Key;
use crate::domain::{
    Access, Code, Data, Facets, Fact, InputPath, Label, Leaf, Location, Node, Place, Referent, Sequence, Shape, Slot,
    Symbol, SymbolPath, Symbolic, Taint, Value,
};
use crate::limits::LARGEST_KEY;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Detail {
    /// Which code an argument is.
    Code,
    /// Also what is certain of it: an order that varies, a name, a concrete type, the threads of a cell.
    Hints,
    /// Also what it stands for in the caller's walks.
    Symbolic,
}

pub(super) struct Described {
    pub(super) key: Key,
    pub(super) symbolics: Vec<Symbolic>,
    /// The arguments and the memory whose symbolic forms are all in the key.
    pub(super) symbolic_inputs: Vec<InputPath>,
}

pub(super) struct KeyBuilder<'k> {
    footprints: &'k [&'k Footprint],
    detail: Detail,
    /// Only the first footprint is answered in full. Of the rest, only what the order rule needs is described.
    is_costly: bool,
    symbolics: Vec<Symbolic>,
    code: Vec<Code>,
    size: u32,
    has_iteration_labels: bool,
}

/// What holds of a value because of the values around it.
#[derive(Clone, Copy, Default)]
struct Around {
    used: Use,
    is_carried: bool,
    is_asked_to_vary: bool,
}

/// The value is code, and its referents tell all that it can be.
pub(super) fn is_known_code(value: &Value) -> bool {
    !value.is_open() && value.referents().iter().any(|it| matches!(it, Referent::Code(..) | Referent::Caller))
}

impl KeyBuilder<'_> {
    /// Absent if the description would be too large, or has no use for this much detail.
    pub(super) fn describe(
        binding: &Binding<'_>,
        footprints: &[&Footprint],
        detail: Detail,
        is_costly: bool,
        blank: &Key,
    ) -> Option<Described> {
        let mut builder = KeyBuilder {
            footprints,
            detail,
            is_costly,
            symbolics: Vec::new(),
            code: Vec::new(),
            size: 0,
            has_iteration_labels: false,
        };
        let (mut key, mut symbolic_inputs) = (blank.clone(), Vec::new());
        let mut root = |path: InputPath| {
            let actual = binding.actual(path);
            let actual = if detail == Detail::Symbolic { actual } else { actual.detached() };
            symbolic_inputs.extend((detail == Detail::Symbolic && actual.measure().symbols).then_some(path));
            builder.value(&actual, Some(path), Around::default())
        };
        key.args.extend((0..binding.arity()).filter_map(|at| Some((at, root(InputPath::param(at))?))));
        let mut locations: Vec<_> = footprints.iter().flat_map(|it| it.locations.iter().copied()).collect();
        locations.sort_unstable();
        locations.dedup();
        for location in locations {
            let places = binding.target(location).places;
            let slots =
                places.iter().filter_map(|place| binding.store.get(place.location).filter(|it| it.sharing.is_some()));
            let threads = slots
                .filter(|_| detail > Detail::Code && !is_costly)
                .map(|it| Slot { value: Value::Det, ..it.clone() })
                .reduce(|a, b| a.join(&b));
            let (value, initial) = (root(location), Slot::initial(Location::Input(location)));
            if value.is_some() || threads.is_some() {
                let slot = Slot {
                    value: value.unwrap_or(initial.value),
                    many: initial.many,
                    sharing: threads.and_then(|it| it.sharing),
                };
                key.memory.push((location, slot));
            }
        }
        let KeyBuilder { symbolics, code, size, has_iteration_labels, .. } = builder;
        // What varies by iteration only matters beside a symbol.
        let is_of_use = size <= LARGEST_KEY && !(has_iteration_labels && symbolics.is_empty());
        (key.code, key.symbols) = (code, symbolics.len() as u32);
        is_of_use.then_some(Described { key, symbolics, symbolic_inputs })
    }

    /// Absent if there is nothing to say but that it is the input at `path`.
    fn value(&mut self, value: &Value, path: Option<InputPath>, around: Around) -> Option<Value> {
        let (node, measure) = (value.node()?, value.measure());
        let has_symbols = self.detail == Detail::Symbolic && measure.symbols;
        let Some(path) = path.filter(|_| self.size <= LARGEST_KEY) else {
            self.size += if has_symbols { LARGEST_KEY + 1 } else { 0 };
            return None;
        };
        let may_be_special = has_symbols
            || measure.hints && self.detail > Detail::Code
            || around.is_carried
            || around.is_asked_to_vary && measure.causes
            || self.footprints.iter().any(|it| it.asks_within(&path));
        let within =
            may_be_special.then(|| self.footprints.iter().filter_map(|it| it.use_within(&path)).reduce(Use::union))?;
        let within = within.or(Some(around.used).filter(|it| !it.is_empty()))? | around.used;
        let used = self.footprints.iter().fold(around.used, |all, it| all | it.use_at(&path));
        let symbolic = node.symbolic.as_ref().filter(|_| has_symbols).map(|symbolic| self.symbol(symbolic));
        let inside = Around {
            used: if used.contains(Use::READ_WHOLE) { used } else { used & Use::COPIED },
            is_carried: around.is_carried || symbolic.as_ref().is_some_and(Symbolic::is_carried),
            is_asked_to_vary: around.is_asked_to_vary || self.asks(path, Question::Varies),
        };
        let own = match &node.shape {
            Shape::Leaf(_) => value.with_symbolic(None).taint(),
            _ => node.taint.clone(),
        };
        let facet = if value.is_leaf() { Facets::WHOLE } else { Facets::OUTLINE };
        let marks = self.marks(&own, path, facet, inside);
        let shape = match &node.shape {
            Shape::Leaf(leaf) => self.leaf(value, leaf, path, within, inside),
            Shape::Data(data) => self.data(value, data, path, inside),
            Shape::Sequence(sequence) => self.sequence(sequence, path, inside),
        };
        if shape.is_none() && symbolic.is_none() && marks.is_empty() {
            return None;
        }
        self.size += 1;
        Some(shape.unwrap_or_else(|| Value::input(path)).under(&marks).with_symbolic(symbolic))
    }

    /// The labels that say how a facet is known to vary.
    fn marks(&mut self, taint: &Taint, path: InputPath, facet: Facets, around: Around) -> Taint {
        let mut marks = Taint::NONE;
        if self.detail == Detail::Symbolic && taint.varies_by_iteration() {
            self.has_iteration_labels = true;
            marks = Taint::of(Label::Iteration);
        }
        if around.is_asked_to_vary && taint.varies_across_runs() {
            marks.add(&Taint::of(Label::Given { path, facets: facet | Facets::RUNS }));
        }
        marks
    }

    fn leaf(&mut self, value: &Value, leaf: &Leaf, path: InputPath, used: Use, around: Around) -> Option<Value> {
        if is_known_code(value) {
            let (detail, known) = (self.detail, self.code.len());
            self.detail = if detail == Detail::Code { detail } else { Detail::Hints };
            let mut is_special = self.asks(path, Question::Type);
            let referents = leaf.referents.iter().filter_map(|referent| match referent {
                Referent::Code(code, captures) => {
                    let inner = path.child(Access::Captures(code.tag().bucket()));
                    let described = self.value(captures, inner, Around { is_carried: false, ..around });
                    is_special |= described.is_some();
                    self.code.push(code.clone());
                    let input = || inner.map_or_else(|| Value::input(path).flattened(), Value::input);
                    Some(Referent::Code(code.clone(), described.unwrap_or_else(input)))
                }
                Referent::Caller => Some(Referent::Caller),
                _ => None,
            });
            let referents: Vec<_> = referents.collect();
            self.detail = detail;
            // A struct that has lost its shape may hold code and much else.
            if is_special && (referents.len() == leaf.referents.len() || self.asks(path, Question::Type)) {
                return Some(Value::leaf(Taint::of_inputs(&[path], Facets::OUTLINE), referents));
            }
            self.code.truncate(known);
        }
        if matches!(leaf.fact, Some(Fact::Bool(_))) && self.asks(path, Question::Variant) {
            return leaf.fact.clone().map(Value::from);
        }
        let fact = leaf.fact.clone().filter(Fact::is_worth_passing);
        let mut referents: Vec<_> = leaf
            .referents
            .iter()
            .filter(|it| matches!(it, Referent::Temporary | Referent::Thread(_)))
            .cloned()
            .collect();
        if self.detail == Detail::Code
            || self.is_costly
            || !used.contains(Use::READ) && fact != Some(Fact::Failure)
            || fact.is_none() && referents.is_empty()
        {
            return None;
        }
        if referents.len() < leaf.referents.len() || !leaf.inputs.is_empty() {
            referents.push(Referent::inside(path));
        }
        let hinted = Value::leaf(Taint::of_inputs(&[path], Facets::WHOLE), referents);
        Some(fact.map_or_else(|| hinted.clone(), |fact| hinted.with_fact(fact)))
    }

    fn data(&mut self, value: &Value, data: &Data, path: InputPath, around: Around) -> Option<Value> {
        let is_closed = if data.is_erased() { value.unknown_part().is_none() } else { data.others.is_never() };
        let described: Vec<_> =
            data.fields().map(|(field, part)| self.value(part, path.child(field.access()), around)).collect();
        let is_one_variant = data.variants.len() == 1 && !data.only && self.asks(path, Question::Variant);
        let is_answer = is_closed && if data.is_erased() { self.asks(path, Question::Type) } else { is_one_variant };
        if described.iter().all(Option::is_none) && !is_answer {
            return None;
        }
        let input = Value::input(path);
        let mut parts =
            data.fields().zip(described).map(|((field, _), part)| part.unwrap_or_else(|| input.field(field)));
        let variants =
            data.variants.iter().map(|(variant, fields)| (*variant, parts.by_ref().take(fields.len()).collect()));
        let others = if is_closed { Value::Never } else { input.clone() };
        let taint = if is_closed && !data.only { Taint::of_inputs(&[path], Facets::OUTLINE) } else { Taint::NONE };
        Some(
            Node {
                taint,
                symbolic: None,
                shape: Shape::Data(Data { variants: variants.collect(), others, only: data.only }),
            }
            .into(),
        )
    }

    fn sequence(&mut self, actual: &Sequence, path: InputPath, around: Around) -> Option<Value> {
        let is_unordered = self.detail > Detail::Code && actual.order.is_certain() && self.asks(path, Question::Order);
        let is_empty = actual.element.is_never() && (around.is_carried || self.asks(path, Question::Empty));
        let element = self.value(&actual.element, path.child(Access::Element), around);
        let marks = [(&actual.len, Facets::LENGTH), (&actual.order, Facets::ORDER)]
            .map(|(it, facet)| self.marks(it, path, facet, around));
        if !is_unordered && !is_empty && element.is_none() && marks.iter().all(Taint::is_empty) {
            return None;
        }
        let mut sequence = Value::input(path).to_sequence();
        sequence.element = if is_empty { Value::Never } else { element.unwrap_or(sequence.element) };
        sequence.len.add(&marks[0]);
        sequence.order.add(&marks[1]);
        if is_unordered {
            let given = |facet: Facets| Taint::of(Label::Given { path, facets: facet | Facets::ALL_CAUSES });
            sequence.order = given(Facets::ORDER);
            // An order that varies only as the elements do is no reason for the order rule.
            if actual.order.beyond(&actual.len).is_empty() {
                (sequence.len, sequence.order) = (given(Facets::LENGTH), given(Facets::LENGTH));
            }
            let pending = path.child(Access::Pending).filter(|_| !actual.pending.is_never());
            sequence.pending = pending.map_or(Value::Never, |it| {
                Referent::Pointer(Place::at(Location::Input(it.through(Access::Deref)))).into()
            });
            (sequence.unique, sequence.sorted_by) = (actual.unique.clone(), actual.sorted_by.clone());
            (sequence.single, sequence.complete) = (actual.single, actual.complete);
        }
        Some(sequence.into())
    }

    fn symbol(&mut self, symbolic: &Symbolic) -> Symbolic {
        let id = self.symbolics.iter().position(|known| known == symbolic).unwrap_or_else(|| {
            self.symbolics.push(symbolic.clone());
            self.symbolics.len() - 1
        });
        Symbolic::of(SymbolPath::whole(Symbol { id: id as u32, carried: symbolic.is_carried() }))
    }

    fn asks(&self, path: InputPath, question: Question) -> bool {
        let answered =
            if self.is_costly && question != Question::Order { &self.footprints[..1] } else { self.footprints };
        answered.iter().any(|it| it.asks(&path, question))
    }
}
