//! Putting a summary's values in the terms of its caller.

use det_check_ir::{Source, Span};

use super::binding::Binding;
use crate::domain::{
    Data, EventId, Fact, Hop, HopKind, InputLabel, Label, Leaf, Location, Meaning, Measure, Node, Number, Origin,
    OriginDescription, OriginKind, Place, Referent, Rewrite, Sequence, Shape, Symbol, Symbolic, Tag, Taint,
    TaintBuilder, Value,
};
use crate::limits::CALLS_IN_A_NAME;
use crate::program::{FnId, hash_of};

#[derive(Clone, Copy)]
pub(crate) struct Substitution<'s> {
    pub(crate) binding: &'s Binding<'s>,
    pub(crate) call: &'s CallSite<'s>,
    /// What each symbol of the key stands for.
    pub(crate) symbolics: &'s [Symbolic],
    /// The step that the callee's own origins take here.
    pub(crate) emerging: Option<Hop>,
    /// The step that the caller's labels take on their way in.
    pub(crate) entering: Option<Hop>,
}

pub(crate) struct CallSite<'c> {
    pub(crate) span: Span,
    /// The function that the user wrote the call in. The origins of derived code move there.
    pub(crate) function: Option<FnId>,
    /// Whether an origin of the callee ends here.
    pub(crate) absorbs: &'c dyn Fn(&Origin) -> bool,
    /// The expression that is shown to a library.
    pub(crate) shown: Option<Span>,
    pub(crate) site: u64,
    pub(crate) event: EventId,
    /// The value number of each argument.
    pub(crate) number: &'c dyn Fn(u32) -> Option<Number>,
}

impl Substitution<'_> {
    pub(crate) fn input(&self, label: &InputLabel) -> Taint {
        let taint = self.binding.taint(label.path, label.facets);
        self.binding.add_work(1 + u64::from(taint.weight()));
        taint.with_hop(self.entering)
    }

    /// What one of the callee's own labels becomes.
    pub(crate) fn own(&self, taint: &Taint) -> Taint {
        self.binding.add_work(taint.weight().into());
        let is_adopted = |label: &Label| {
            self.call.function.is_some() && label.origin().is_some_and(|it| it.kind == OriginKind::Derived)
        };
        let mut kept =
            taint.without_inputs().filter(|label| !is_adopted(label) && !label.origin().is_some_and(self.call.absorbs));
        if let Some(hop) = self.emerging {
            kept = kept.with_hop_of_origins(hop);
        }
        let mut all = self.labels(&kept);
        for (label, trace) in taint.entries().iter().filter(|(label, _)| is_adopted(label)) {
            let (Some(origin), Some(function)) = (label.origin(), self.call.function) else { continue };
            let source =
                Source { subject: self.call.shown.filter(|it| *it != self.call.span), ..origin.source.clone() };
            let adopted = OriginDescription { source, span: self.call.span, function, kind: OriginKind::Real };
            all.add(&Taint::from(Origin::from(adopted)).with_hop(trace.coarse().map(Hop::coarse)));
        }
        all
    }

    /// Like [`Rewrite::value`], but `Never` for a part of an input that the caller knows not to exist.
    fn part(&self, value: &Value) -> Value {
        let Some(node) = value.node().filter(|_| self.affects(value.measure())) else { return value.clone() };
        let mut taint = self.taint(&node.taint);
        let symbolic =
            node.symbolic.as_ref().and_then(|symbolic| self.symbolic(symbolic).map_err(|lost| taint.add(&lost)).ok());
        let new = match &node.shape {
            Shape::Leaf(leaf) => self.of_leaf(leaf),
            Shape::Data(data) => self.of_data(data),
            Shape::Sequence(sequence) => {
                let (len, order) = (self.taint(&sequence.len), self.taint(&sequence.order));
                let (element, pending) = (self.part(&sequence.element), self.part(&sequence.pending));
                Sequence { len, order, element, pending, ..(**sequence).clone() }.into()
            }
        };
        self.binding.add_work(1 + if value.is_leaf() { new.weight() } else { 0 } + u64::from(taint.weight()));
        // Earlier iterations may have put something there.
        let new = if node.symbolic.is_some() || node.taint.varies_by_iteration() { new.or_det() } else { new };
        match symbolic {
            Some(symbolic) => new.concretized().under(&taint).with_symbolic(Some(symbolic)),
            None => new.under(&taint),
        }
    }

    fn of_leaf(&self, leaf: &Leaf) -> Value {
        let mut all = leaf.inputs.iter().fold(Value::Never, |all, path| all.join(&self.binding.value(*path)));
        if leaf.fact == Some(Fact::Input) {
            return all;
        }
        let (mut taint, mut referents, mut stands_in) = (Taint::NONE, Vec::new(), false);
        for referent in &leaf.referents {
            match referent {
                Referent::Pointer(Place { location, .. }) | Referent::Cell(location)
                    if let Location::Input(path) = *location =>
                {
                    let target = self.binding.target(path);
                    taint.add(&target.taint);
                    match referent {
                        Referent::Pointer(place) if target.places.is_empty() => {
                            (all, stands_in) =
                                (all.join(&self.binding.value(path).project(&place.path).detached()), true);
                        }
                        Referent::Pointer(place) => {
                            referents.extend(self.place(place).into_iter().map(Referent::Pointer))
                        }
                        _ => referents.extend(target.places.iter().map(|place| Referent::cell(place.location))),
                    }
                }
                Referent::Pointer(place) => referents.extend(self.place(place).into_iter().map(Referent::Pointer)),
                Referent::Cell(location) => referents.push(Referent::Cell(self.renamed(*location))),
                Referent::Code(code, captures) => referents.push(Referent::Code(code.clone(), self.value(captures))),
                Referent::Inside(path, kinds) => {
                    referents.extend_from_slice(self.binding.inside(*path, *kinds).referents())
                }
                other => referents.push(other.clone()),
            }
        }
        if stands_in && referents.is_empty() {
            return all;
        }
        let number = |number| if let Number::Param(at) = number { (self.call.number)(at) } else { None };
        let fact = leaf.fact.as_ref().and_then(|fact| fact.renumbered(&number));
        let mut own = Leaf { inputs: Default::default(), referents: Referent::normalize(referents), fact };
        self.fact(&mut own);
        all.join(&Node { taint, symbolic: None, shape: Shape::Leaf(own) }.with_few_alternatives().into())
    }

    fn of_data(&self, data: &Data) -> Value {
        let mut variants = Vec::with_capacity(data.variants.len());
        for (variant, fields) in &data.variants {
            let parts: Vec<_> = fields.iter().map(|field| self.part(field)).collect();
            if parts.is_empty() || !parts.iter().all(Value::is_never) {
                let filled = parts.into_iter().zip(fields).map(|(part, field)| self.or_any(part, field));
                variants.push((*variant, filled.collect()));
            }
        }
        // The variants that are listed have taken in what the input has of them.
        let rest = self.part(&data.others).concretized();
        let is_listed = |variant| data.variants.iter().any(|(known, _)| *known == variant);
        let (taint, others) = match rest.as_data() {
            Some(actual) if !actual.only && data.variants.iter().all(|(variant, _)| !actual.mistakes(*variant)) => {
                variants.extend(actual.variants.iter().filter(|(variant, _)| !is_listed(*variant)).cloned());
                variants.sort_by_key(|(variant, _)| *variant);
                (rest.own_taint(&[], None), actual.others.clone())
            }
            _ => {
                let rest = if rest.is_leaf() { rest } else { rest.flattened() };
                let is_lost =
                    data.is_erased() && !data.others.inputs().is_empty() && !rest.is_never() && !rest.is_open();
                let rest = if is_lost { rest.join(&Referent::AnyImpl.into()) } else { rest };
                // Which variant an input is counts for all of the value.
                if data.others.inputs().is_empty() || rest.is_never() {
                    (Taint::NONE, rest)
                } else {
                    (rest.own_taint(&[], None), rest)
                }
            }
        };
        if variants.is_empty() {
            return others.under(&taint);
        }
        Node { taint, symbolic: None, shape: Shape::Data(Data { variants, others, only: data.only }) }.into()
    }

    fn or_any(&self, substituted: Value, original: &Value) -> Value {
        match substituted {
            Value::Never if !original.is_never() => self.taint(&original.own_taint(&[], None)).into(),
            other => other,
        }
    }

    /// The caller's name for memory that the callee made.
    pub(crate) fn renamed(&self, location: Location) -> Location {
        match location {
            Location::Heap { calls, .. } if calls >= CALLS_IN_A_NAME => location,
            Location::Heap { site, calls, tag } => {
                Location::Heap { site: hash_of((site, self.call.site)), calls: calls + 1, tag }
            }
            _ => Location::Heap { site: hash_of((location, self.call.site)), calls: 1, tag: Tag::ANY },
        }
    }
}

impl Rewrite for Substitution<'_> {
    fn affects(&self, measure: Measure) -> bool {
        measure.labels || measure.symbols || measure.referents || measure.inputs || measure.numbers
    }

    fn symbol(&self, symbol: Symbol) -> Meaning<'_> {
        self.symbolics.get(symbol.id as usize).map_or(Meaning::Nothing, Meaning::Symbolic)
    }

    fn label(&self, label: &Label) -> Option<Taint> {
        match label {
            Label::Given { path, facets } => Some(self.binding.taint(*path, *facets).with_hop(self.entering)),
            Label::Iteration => Some(Taint::NONE),
            _ => None,
        }
    }

    fn event(&self, event: EventId) -> EventId {
        event.within(self.call.event)
    }

    fn location(&self, location: Location) -> Option<Vec<Place>> {
        Some(match location {
            Location::Input(path) => self.binding.target(path).places.to_vec(),
            _ => vec![Place::at(self.renamed(location))],
        })
    }

    fn taint(&self, taint: &Taint) -> Taint {
        let own = if taint.is_certain() { self.own(taint) } else { Taint::NONE };
        match taint.inputs() {
            [] => own,
            [only] => own.union(&self.input(only).with_hop(only.hop)),
            inputs => {
                let mut all = TaintBuilder::default();
                all.add(&own, None);
                // Many inputs mostly stand for the same causes, of which only the first way is kept.
                let (mut last, mut last_is_plain) = (Taint::NONE, false);
                for label in inputs {
                    let taint = self.input(label);
                    let is_repeat = taint.entries().len() > 2
                        && taint.labels().eq(last.labels())
                        && label.hop.is_some()
                        && last_is_plain;
                    all.add(&if is_repeat { taint.only_inputs() } else { taint.clone() }, label.hop);
                    (last, last_is_plain) = (taint, is_repeat || label.hop.is_none_or(|it| it.kind != HopKind::BRANCH));
                }
                all.finish()
            }
        }
    }

    fn value(&self, value: &Value) -> Value {
        self.or_any(self.part(value), value)
    }
}
