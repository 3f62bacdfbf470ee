//! The order rule: what is left of a walk's order in each thing that its body does.
//!
//! An effect leaves no trace of the order in two cases. Either it does not depend on the element at
//! all, so that the n-th iteration always does the same. Or it reads nothing that the walk writes,
//! and commutes with itself.

use std::cell::Cell;
use std::collections::BTreeSet;

use det_check_ir::{Span, StepKind};

use crate::body::flow::Exit;
use crate::body::frame::Frame;
use crate::domain::{
    Aspect, Change, EventId, Fact, Keys, Label, Meaning, Measure, Pairs, Part, Path, Place, Projection, Rewrite,
    Sequence, Shape, Store, Symbol, SymbolPath, Symbolic, Taint, Value,
};
use crate::summary::{Channel, Effects, Output, Port};

pub(crate) struct OrderRule<'a> {
    sequence: &'a Sequence,
    element: Symbol,
    /// The symbols of carried state, with the symbolic form that each place had before.
    carried: Vec<(Symbol, Option<Symbolic>)>,
    /// The iterations are threads, each of which has data of its own.
    concurrent: bool,
    /// What an iteration has changed when the next one starts.
    updates: Vec<Update>,
    reads_state: Cell<bool>,
}

#[derive(Default)]
pub(crate) struct Walked {
    /// What the iterations yield.
    pub(crate) results: Value,
    /// The parts of that on which no two iterations agree.
    pub(crate) unique: Vec<Path>,
    /// What they yield is a `bool` that is true for at most one element.
    pub(crate) selects_one: bool,
    /// What the n-th iteration yields is the same in any order, apart from the labels that it carries.
    pub(crate) ignores_element: bool,
    pub(crate) written: BTreeSet<Place>,
}

struct Update {
    /// The part that a reader would see change.
    part: SymbolPath,
    symbolic: Symbolic,
    /// Its operands and conditions.
    inputs: Taint,
    depends_on_element: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Det,
    OrderNonDet,
    NonDet,
}

/// Takes the walk's symbols out of values.
struct Finish<'r> {
    rule: &'r OrderRule<'r>,
    /// What dependence on the element becomes.
    element: Taint,
    /// Whether having read what the walk writes leaves the order behind.
    counts_reads: bool,
}

impl<'a> OrderRule<'a> {
    pub(crate) fn new(
        sequence: &'a Sequence,
        element: Symbol,
        carried: Vec<(Symbol, Option<Symbolic>)>,
        end: &Store,
        concurrent: bool,
    ) -> OrderRule<'a> {
        let mut rule =
            OrderRule { sequence, element, carried, concurrent, updates: Vec::new(), reads_state: Cell::new(false) };
        rule.updates = rule.updates_in(end);
        while let Some(at) = rule.updates.iter().position(|it| !it.depends_on_element && rule.depends(&it.inputs)) {
            rule.updates[at].depends_on_element = true;
        }
        rule
    }

    /// The body reads what it writes, so another pass may find more.
    pub(crate) fn reads_state(&self) -> bool {
        self.reads_state.get()
    }

    /// Finishes all that one pass over the body left in the frame.
    pub(crate) fn conclude(
        &self,
        frame: &mut Frame<'_>,
        entry: &Store,
        first_exit: usize,
        result: &Value,
        effects: &mut Effects,
    ) -> Walked {
        let end = std::mem::take(&mut frame.store);
        let mut exits = frame.flow.exits.split_off(first_exit);
        let leaving = self.leaving(&exits);
        self.conclude_outputs(&end, &exits, leaving.depends_on_element, effects);
        self.conclude_exits(&end, &mut exits, &leaving);
        frame.flow.control.map(|taint| leaving.conditions.taint(taint));

        let output_so_far = |last: EventId| {
            entry.output_so_far.then(if end.output_so_far == EventId::Nothing {
                last.within(EventId::Varies)
            } else {
                EventId::Varies
            })
        };
        frame.store = self.finish_store(&end, &|symbolic| self.verdict(symbolic));
        for store in exits.iter_mut().map(|exit| &mut exit.store).chain([&mut frame.store]) {
            store.output_so_far = output_so_far(store.output_so_far);
            store.compared.clone_from(&entry.compared);
            store.assumed.clone_from(&entry.assumed);
        }
        effects.output_before_exit = effects.output_before_exit.map(output_so_far);
        effects.any_output = effects.any_output.within(EventId::Varies);
        frame.flow.exits.append(&mut exits);
        Walked {
            results: self.finish(Taint::NONE, true).value(result),
            unique: self.unique_parts(result),
            selects_one: matches!(result.fact(), Some(Fact::Equality(pairs, true)) if self.pins(pairs)),
            ignores_element: !result.measure().referents && !self.depends(&result.taint()),
            ..Walked::default()
        }
    }

    fn finish(&self, element: Taint, counts_reads: bool) -> Finish<'_> {
        Finish { rule: self, element, counts_reads }
    }

    fn order(&self, span: Option<Span>, kind: StepKind) -> Taint {
        span.map_or_else(|| self.sequence.order.clone(), |span| self.sequence.order.step(span, kind))
    }

    fn own_update<'v>(&self, value: &'v Value) -> Option<&'v Symbolic> {
        value
            .symbolic()
            .filter(|symbolic| symbolic.change != Change::None && self.outer(symbolic.base.symbol).is_some())
    }

    fn outer(&self, symbol: Symbol) -> Option<&Option<Symbolic>> {
        self.carried.iter().find(|(own, _)| *own == symbol).map(|(_, outer)| outer)
    }

    fn updates_in(&self, store: &Store) -> Vec<Update> {
        let mut updates = Vec::new();
        store.slots().iter().for_each(|(_, slot)| drop(self.collect(&slot.value, &Taint::NONE, &mut updates)));
        updates
    }

    /// Finds the updates in a value, and returns the labels that belong to none of them.
    fn collect(&self, value: &Value, inherited: &Taint, updates: &mut Vec<Update>) -> Taint {
        let Some(node) = value.node().filter(|_| value.measure().carried) else { return value.taint() };
        let mut inputs = node.taint.clone();
        let handed_down =
            if matches!(&node.shape, Shape::Data(data) if data.only) { inherited.union(&inputs) } else { Taint::NONE };
        node.shape.for_each_child(&mut |child| inputs.add(&self.collect(child, &handed_down, updates)));
        if let Shape::Sequence(sequence) = &node.shape {
            inputs.add(&sequence.len.union(&sequence.order));
        }
        let Some(symbolic) = self.own_update(value) else { return inputs };
        let inputs = inputs.union(inherited).union(&symbolic.chosen);
        let only_outline = matches!(symbolic.change, Change::Grow { .. } | Change::Shrink);
        updates.push(Update {
            part: SymbolPath {
                keys: symbolic.keys(),
                ..symbolic.base.child(if only_outline { &[Part::Outline] } else { &[] })
            },
            symbolic: symbolic.clone(),
            depends_on_element: self.concurrent
                || self.has_element(&inputs)
                || !symbolic.keys().paths_in(self.element).is_empty(),
            inputs,
        });
        Taint::NONE
    }

    fn has_element(&self, taint: &Taint) -> bool {
        taint.parts().any(|part| part.symbol == self.element)
    }

    /// The updates by other iterations that reading `part` may see.
    fn seen_by<'s>(&'s self, part: &'s SymbolPath) -> impl Iterator<Item = &'s Update> {
        let is_guarded = |update: &Update| {
            matches!(update.symbolic.change, Change::Grow { .. })
                && part.path.parts().last() == Some(&Part::Aspect(Aspect::Novelty(update.symbolic.guard)))
        };
        let is_own = move |update: &Update| is_guarded(update) || self.is_unique(&part.keys.common(&update.part.keys));
        let seen = self.updates.iter().filter(move |update| update.part.overlaps(part) && !is_own(update));
        seen.inspect(|_| self.reads_state.set(true))
    }

    fn reads(&self, taint: &Taint) -> bool {
        taint.parts().any(|part| self.seen_by(part).next().is_some())
    }

    /// Whether something can differ between the n-th iterations of two runs.
    fn depends(&self, taint: &Taint) -> bool {
        self.has_element(taint) | taint.parts().any(|part| self.seen_by(part).any(|update| update.depends_on_element))
    }

    /// Whether iterations that agree on the keys come in a fixed order, if there are two such at all.
    fn is_unique(&self, keys: &Keys) -> bool {
        let known = keys.paths_in(self.element);
        self.identifies(&known)
            || self.sequence.unique.iter().filter_map(Path::within_runs).any(|it| it.is_covered_by(&known))
    }

    fn identifies(&self, known: &[Path]) -> bool {
        self.sequence.unique.iter().any(|unique| unique.is_covered_by(known))
    }

    /// Whether only one element can make all of these pairs identical.
    fn pins(&self, pairs: &Pairs) -> bool {
        let keys: Keys = pairs.iter().filter(|(a, b)| a == b).map(|(part, _)| part.clone()).collect();
        self.identifies(&keys.paths_in(self.element))
    }

    fn unique_parts(&self, value: &Value) -> Vec<Path> {
        let exact: Vec<_> = value.exact_parts().into_iter().filter(|(_, it)| it.symbol == self.element).collect();
        let mut unique = Vec::new();
        for (at, part) in &exact {
            let image = value.project(&projections(at)).symbolic().filter(|it| it.change == Change::Image).cloned();
            for known in &self.sequence.unique {
                let in_runs = known.within_runs();
                let inner = in_runs.as_ref().unwrap_or(known);
                let is_all_of_it = || inner.is_covered_by(std::slice::from_ref(&part.path)).then_some(&[][..]);
                let Some(rest) = inner.parts().strip_prefix(part.path.parts()).or_else(is_all_of_it) else { continue };
                let path = at.extended(if image.as_ref().is_none_or(|it| it.keeps(rest)) { rest } else { &[] });
                unique.push(if in_runs.is_some() { path.by_run() } else { path });
            }
        }
        // A key may have been taken apart, and put together again inside one field.
        let identify = |outer: &[Part]| {
            self.identifies(&Vec::from_iter(
                exact.iter().filter(|(at, _)| at.parts().starts_with(outer)).map(|(_, it)| it.path.clone()),
            ))
        };
        let outer = exact.iter().flat_map(|(at, _)| (0..at.parts().len()).map(|length| &at.parts()[..length]));
        if unique.is_empty() {
            unique.extend(outer.filter(|it| identify(it)).max_by_key(|it| it.len()).map(Path::new));
        }
        unique
    }

    /// Whether every iteration that overwrites a place leaves the same value under the same key.
    fn agrees(&self, symbolic: &Symbolic) -> bool {
        let key = symbolic.base.keys.paths_in(self.element);
        let by_key = symbolic.chosen.parts().all(|part| part.symbol != self.element || part.path.is_covered_by(&key));
        match symbolic.event {
            EventId::Nothing | EventId::Constant(_) => true,
            EventId::Site(_) => by_key && !self.concurrent,
            EventId::Varies => false,
        }
    }

    fn verdict(&self, symbolic: &Symbolic) -> Verdict {
        let Some(update) = find(&self.updates, symbolic).filter(|update| update.depends_on_element) else {
            return Verdict::Det;
        };
        let commutes =
            self.is_unique(&symbolic.keys()) || (symbolic.change != Change::Arbitrary && self.agrees(symbolic));
        match (commutes && !self.reads(&update.inputs), symbolic.reorders) {
            (false, _) => Verdict::NonDet,
            (true, true) => Verdict::OrderNonDet,
            (true, false) => Verdict::Det,
        }
    }

    fn finish_store(&self, store: &Store, verdict: &dyn Fn(&Symbolic) -> Verdict) -> Store {
        let mut store = store.clone();
        let is_named = |value: &Value| {
            let mut found = false;
            any_symbolic(value, &mut |symbolic| found |= self.outer(symbolic.base.symbol).is_some());
            found
        };
        store.edit_all(|_, slot| {
            slot.value = match is_named(&slot.value) {
                true => self.finish_state(&slot.value, verdict),
                false => self.finish(Taint::NONE, true).value(&slot.value),
            };
        });
        store
    }

    fn finish_state(&self, value: &Value, verdict: &dyn Fn(&Symbolic) -> Verdict) -> Value {
        if !value.measure().symbols {
            return value.clone();
        }
        let finished = self.finish(Taint::NONE, false).level(value, &mut |child| self.finish_state(child, verdict));
        let Some(symbolic) = self.own_update(value) else { return finished };
        match verdict(symbolic) {
            Verdict::Det => finished,
            Verdict::NonDet => finished.opened(true).under(&self.order(symbolic.at.0, StepKind::Accumulated)),
            Verdict::OrderNonDet => finished.with_sequence(|_, sequence| {
                sequence.order.add(&self.order(symbolic.at.0, StepKind::Collected));
                sequence.sorted_by.clear();
                if let (Change::Grow { once: true }, Some(grown)) = (symbolic.change, value.as_sequence()) {
                    sequence.unique = self.unique_parts(&grown.element);
                }
            }),
        }
    }

    fn leaving(&self, exits: &[Exit]) -> Leaving<'_> {
        // Which I/O error comes first is an input.
        let chosen: Vec<_> = exits.iter().filter(|exit| !exit.value.is_failure()).collect();
        let depends_on_element = chosen.iter().any(|exit| self.depends(&exit.condition));
        let is_unsure =
            depends_on_element && chosen.iter().any(|it| it.target != chosen[0].target || self.reads(&it.condition));
        let is_pinned = |exit: &Exit| exit.store.compared.iter().any(|(pairs, same)| *same && self.pins(pairs));
        let order = self.order(chosen.first().map(|exit| exit.span), StepKind::EarlyExit);
        Leaving {
            depends_on_element,
            is_unsure,
            is_pinned: !is_unsure && matches!(chosen[..], [exit] if is_pinned(exit)),
            event: chosen.iter().fold(EventId::Nothing, |all, exit| all.merge(exit.event)),
            conditions: self.finish(if is_unsure { order } else { Taint::NONE }, is_unsure),
        }
    }

    fn conclude_exits(&self, end: &Store, exits: &mut [Exit], leaving: &Leaving<'_>) {
        if exits.is_empty() {
            return;
        }
        let mut last = Store::default();
        exits.iter().filter(|exit| !exit.value.is_failure()).for_each(|exit| _ = last.join(&exit.store));
        let last = self.updates_in(&last);
        let varies =
            |update: &Update| leaving.depends_on_element || update.depends_on_element || self.depends(&update.inputs);
        let cut_short = |symbolic: &Symbolic| {
            if find(&self.updates, symbolic).is_some_and(varies) { Verdict::NonDet } else { Verdict::Det }
        };
        let on_the_way_out = |symbolic: &Symbolic| {
            let Some(update) = find(&last, symbolic).filter(|update| varies(update)) else { return Verdict::Det };
            let is_flag = update.symbolic.change == Change::Overwrite { always: true } && self.agrees(&update.symbolic);
            let is_alone = !self.reads(&update.inputs) && !leaving.is_unsure;
            if is_alone && (is_flag || leaving.is_pinned) { Verdict::Det } else { Verdict::NonDet }
        };
        let mut values = Value::Never;
        for exit in exits.iter_mut() {
            let is_failure = exit.value.is_failure();
            let (mut store, earlier) = match is_failure {
                true => (
                    self.finish_store(&exit.store, &|it| self.verdict(it)),
                    self.finish_store(end, &|it| self.verdict(it)),
                ),
                false => (self.finish_store(&exit.store, &on_the_way_out), self.finish_store(end, &cut_short)),
            };
            store.edit_all(|location, slot| {
                if let Some(earlier) =
                    earlier.get(location).filter(|_| end.get(location).is_some_and(|it| it.value.measure().carried))
                {
                    *slot = slot.join(earlier);
                }
            });
            exit.store = store;
            let order = self.order(Some(exit.span), StepKind::EarlyExit);
            let counts = !is_failure && (leaving.depends_on_element || self.depends(&exit.value.taint()));
            exit.value =
                self.finish(if counts && !leaving.is_pinned { order } else { Taint::NONE }, counts).value(&exit.value);
            exit.condition = leaving.conditions.taint(&exit.condition);
            exit.event = exit.event.within(EventId::Varies);
            if !is_failure {
                values = values.join(&exit.value);
            }
        }
        if leaving.depends_on_element && leaving.event == EventId::Varies && !leaving.is_unsure && !leaving.is_pinned {
            for exit in exits.iter_mut().filter(|exit| !exit.value.is_failure()) {
                exit.value = values.varied(&self.order(Some(exit.span), StepKind::EarlyExit));
            }
        }
    }

    fn conclude_outputs(&self, end: &Store, exits: &[Exit], exit_depends: bool, effects: &mut Effects) {
        let is_keyed =
            |output: &Output| self.is_unique(&output.keys) && !self.reads(&output.value.union(&output.condition));
        let sinks = || effects.outputs.iter().filter(|(it, output)| it.channel.sink().is_some() && !is_keyed(output));
        let depends = exit_depends || sinks().any(|(_, output)| self.depends(&output.condition));
        let ways_out = exits
            .iter()
            .filter(|exit| !exit.value.is_failure())
            .map(|exit| exit.store.output_so_far)
            .chain(effects.output_before_exit);
        let is_uniform = match ways_out.reduce(EventId::either) {
            Some(last) => end.output_so_far == EventId::Nothing && last != EventId::Varies,
            None => end.output_so_far != EventId::Varies || effects.any_output != EventId::Varies,
        };
        for (destination, output) in &mut effects.outputs {
            let order = self.sequence.order.clone();
            let (shows_element, interleaves) = match destination.channel {
                Channel::Demand(_) => (false, false),
                Channel::Thread(_) | Channel::Stored(_) | Channel::Field(..) => (true, false),
                Channel::Sink(..) | Channel::Caller(..) if is_keyed(output) => (false, exit_depends),
                Channel::Sink(..) | Channel::Caller(..) => {
                    let is_affected = exit_depends || self.depends(&output.condition);
                    (true, depends && is_affected && (!is_uniform || self.reads(&output.condition)))
                }
            };
            let counts = self.concurrent
                || self.depends(&output.value.union(&output.condition))
                || matches!(destination.channel, Channel::Demand(_));
            let finish = self.finish(if shows_element { order.clone() } else { Taint::NONE }, counts);
            let unseen = self.finish(Taint::NONE, counts);
            let by_port = |(port, taint): &(Port, Taint)| {
                (port.clone(), if matches!(port, Port::Control) { &unseen } else { &finish }.taint(taint))
            };
            let ports = output.ports.iter().map(by_port).collect();
            let (value, condition) = (finish.taint(&output.value), unseen.taint(&output.condition));
            *output = Output { value, condition, keys: finish.keys(&output.keys), ports };
            if interleaves {
                output.add_condition(&order, destination.via);
            }
        }
    }
}

/// How the early exits of a walk depend on its order.
struct Leaving<'r> {
    depends_on_element: bool,
    /// Whether the walk is left, or for where, can vary.
    is_unsure: bool,
    /// At most one element leaves it.
    is_pinned: bool,
    event: EventId,
    conditions: Finish<'r>,
}

impl Rewrite for Finish<'_> {
    fn affects(&self, measure: Measure) -> bool {
        measure.symbols
    }

    fn symbol(&self, symbol: Symbol) -> Meaning<'_> {
        match self.rule.outer(symbol) {
            Some(Some(outer)) => Meaning::Symbolic(outer),
            Some(None) => Meaning::Nothing,
            None if symbol == self.rule.element => Meaning::Nothing,
            None => Meaning::Itself,
        }
    }

    fn label(&self, label: &Label) -> Option<Taint> {
        let Label::Part(part) = label else { return None };
        if part.symbol == self.rule.element {
            return Some(self.element.clone());
        }
        let seen = self.counts_reads.then(|| self.rule.seen_by(part).next())??;
        Some(self.rule.order(seen.symbolic.at.0, StepKind::Accumulated))
    }

    fn event(&self, event: EventId) -> EventId {
        event.within(EventId::Varies)
    }
}

fn find<'u>(updates: &'u [Update], symbolic: &Symbolic) -> Option<&'u Update> {
    updates.iter().find(|update| update.symbolic.base.same_place(&symbolic.base))
}

pub(crate) fn any_symbolic(value: &Value, visit: &mut dyn FnMut(&Symbolic)) {
    if let Some(node) = value.node().filter(|_| value.measure().carried) {
        value.symbolic().into_iter().for_each(&mut *visit);
        node.shape.for_each_child(&mut |child| any_symbolic(child, visit));
    }
}

fn projections(path: &Path) -> Vec<Projection> {
    let fields = path.parts().iter().filter_map(|part| if let Part::Field(field) = part { Some(*field) } else { None });
    fields.map(Projection::Field).collect()
}
