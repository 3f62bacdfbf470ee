//! The order rule: what is left of a walk's order in each thing that its body does.
//!
//! An effect leaves no trace of the order in two cases. Either it does not depend on the element at
//! all, so that the n-th iteration always does the same. Or it reads nothing that the walk writes,
//! and commutes with itself.

use std::cell::Cell;

use det_check_ir::{Span, StepKind};

use super::{Effects, Exit, Frame, Output, Walked};
use crate::domain::{
    Change, Fact, Ident, Keys, Label, Meaning, Measure, Pairs, Part, Path, Rewrite, Sequence, Shape, Store, Symbol,
    Taint, Token, Track, Value,
};
use crate::record::Destination;

pub(super) struct Review<'a> {
    sequence: &'a Sequence,
    element: Symbol,
    /// The symbols of carried state, with the track that each place had before.
    carried: Vec<(Symbol, Option<Track>)>,
    /// The iterations are threads, each of which has data of its own.
    concurrent: bool,
    /// What an iteration has changed when the next one starts.
    updates: Vec<Update>,
    reads_state: Cell<bool>,
}

struct Update {
    /// The part that a reader would see change.
    part: Ident,
    track: Track,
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
    review: &'r Review<'r>,
    /// What dependence on the element becomes.
    element: Taint,
    /// Whether having read what the walk writes leaves the order behind.
    counts_reads: bool,
}

impl<'a> Review<'a> {
    pub(super) fn new(
        sequence: &'a Sequence,
        element: Symbol,
        carried: Vec<(Symbol, Option<Track>)>,
        end: &Store,
        concurrent: bool,
    ) -> Review<'a> {
        let mut review =
            Review { sequence, element, carried, concurrent, updates: Vec::new(), reads_state: Cell::new(false) };
        review.updates = review.updates_in(end);
        while let Some(at) = review.updates.iter().position(|it| !it.depends_on_element && review.depends(&it.inputs)) {
            review.updates[at].depends_on_element = true;
        }
        review
    }

    /// The body reads what it writes, so another pass may find more.
    pub(super) fn reads_state(&self) -> bool {
        self.reads_state.get()
    }

    /// Finishes all that one pass over the body left in the frame.
    pub(super) fn conclude(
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
        self.conclude_exits(frame, &end, &mut exits, &leaving);
        frame.flow.control.map(|taint| leaving.conditions.taint(taint));

        let said = |last: Token| {
            entry.said.then(if end.said == Token::Nothing { last.within(Token::Varies) } else { Token::Varies })
        };
        frame.store = self.finish_store(&end, &|track| self.verdict(track));
        for store in exits.iter_mut().map(|exit| &mut exit.store).chain([&mut frame.store]) {
            store.said = said(store.said);
            store.compared.clone_from(&entry.compared);
        }
        effects.last_words = effects.last_words.map(said);
        effects.spoken = effects.spoken.within(Token::Varies);
        frame.flow.exits.append(&mut exits);
        Walked {
            results: self.finish(Taint::NONE, true).value(result),
            unique: self.unique_parts(result),
            selects_one: matches!(result.fact(), Some(Fact::Equality(pairs, true)) if self.pins(pairs)),
            ignores_element: !result.measure().handles && !self.depends(&result.taint()),
            ..Walked::default()
        }
    }

    fn finish(&self, element: Taint, counts_reads: bool) -> Finish<'_> {
        Finish { review: self, element, counts_reads }
    }

    fn order(&self, span: Option<Span>, kind: StepKind) -> Taint {
        span.map_or_else(|| self.sequence.order.clone(), |span| self.sequence.order.step(span, kind))
    }

    fn own_update<'v>(&self, value: &'v Value) -> Option<&'v Track> {
        value.track().filter(|track| track.change != Change::None && self.outer(track.base.symbol).is_some())
    }

    fn outer(&self, symbol: Symbol) -> Option<&Option<Track>> {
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
        let Some(track) = self.own_update(value) else { return inputs };
        let inputs = inputs.union(inherited).union(&track.chosen);
        let only_outline = matches!(track.change, Change::Grow { .. } | Change::Shrink);
        updates.push(Update {
            part: Ident { keys: track.keys(), ..track.base.child(if only_outline { &[Part::Outline] } else { &[] }) },
            track: track.clone(),
            depends_on_element: self.concurrent
                || self.has_element(&inputs)
                || !track.keys().paths_in(self.element).is_empty(),
            inputs,
        });
        Taint::NONE
    }

    fn has_element(&self, taint: &Taint) -> bool {
        taint.parts().any(|part| part.symbol == self.element)
    }

    /// The updates by other iterations that reading `part` may see.
    fn seen_by<'s>(&'s self, part: &'s Ident) -> impl Iterator<Item = &'s Update> {
        let is_own = move |update: &Update| self.is_unique(&part.keys.common(&update.part.keys));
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

    fn is_unique(&self, keys: &Keys) -> bool {
        self.identifies(&keys.paths_in(self.element))
    }

    fn identifies(&self, known: &[Path]) -> bool {
        self.sequence.unique.iter().any(|unique| unique.is_covered_by(known))
    }

    /// Whether only one element can make all of these pairs identical.
    fn pins(&self, pairs: &Pairs) -> bool {
        self.is_unique(&pairs.iter().filter(|(a, b)| a == b).map(|(part, _)| part.clone()).collect())
    }

    fn unique_parts(&self, value: &Value) -> Vec<Path> {
        let (at, parts): (Vec<_>, Vec<_>) = value
            .exact_parts()
            .into_iter()
            .filter(|(_, it)| it.symbol == self.element)
            .map(|(at, it)| (at, it.path))
            .unzip();
        let mut unique = Vec::new();
        for (at, part) in at.iter().zip(&parts) {
            let inside = self.sequence.unique.iter().filter_map(|unique| unique.parts().strip_prefix(part.parts()));
            let is_image = value.project(&projections(at)).track().is_some_and(|it| it.change == Change::Image);
            unique.extend(inside.map(|rest| at.extended(if is_image { &[] } else { rest })));
        }
        if unique.is_empty() && self.identifies(&parts) {
            unique.push(Path::default());
        }
        unique
    }

    /// Whether every iteration that overwrites a place leaves the same value under the same key.
    fn agrees(&self, track: &Track) -> bool {
        let key = track.base.keys.paths_in(self.element);
        let by_key = track.chosen.parts().all(|part| part.symbol != self.element || part.path.is_covered_by(&key));
        match track.token {
            Token::Nothing | Token::Constant(_) => true,
            Token::Site(_) => by_key && !self.concurrent,
            Token::Varies => false,
        }
    }

    fn verdict(&self, track: &Track) -> Verdict {
        let Some(update) = find(&self.updates, track).filter(|update| update.depends_on_element) else {
            return Verdict::Det;
        };
        let commutes = self.is_unique(&track.keys()) || (track.change != Change::Tangled && self.agrees(track));
        match (commutes && !self.reads(&update.inputs), track.reorders) {
            (false, _) => Verdict::NonDet,
            (true, true) => Verdict::OrderNonDet,
            (true, false) => Verdict::Det,
        }
    }

    fn finish_store(&self, store: &Store, verdict: &dyn Fn(&Track) -> Verdict) -> Store {
        let mut store = store.clone();
        let is_named = |value: &Value| {
            let mut found = false;
            any_track(value, &mut |track| found |= self.outer(track.base.symbol).is_some());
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

    fn finish_state(&self, value: &Value, verdict: &dyn Fn(&Track) -> Verdict) -> Value {
        if !value.measure().symbols {
            return value.clone();
        }
        let finished = self.finish(Taint::NONE, false).level(value, &mut |child| self.finish_state(child, verdict));
        let Some(track) = self.own_update(value) else { return finished };
        match verdict(track) {
            Verdict::Det => finished,
            Verdict::NonDet => finished.opened(true).under(&self.order(track.at.0, StepKind::Accumulated)),
            Verdict::OrderNonDet => finished.with_sequence(|_, sequence| {
                sequence.order.add(&self.order(track.at.0, StepKind::Collected));
                sequence.settled.clear();
                if let (Change::Grow { once: true }, Some(grown)) = (track.change, value.as_sequence()) {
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
            token: chosen.iter().fold(Token::Nothing, |all, exit| all.merge(exit.token)),
            conditions: self.finish(if is_unsure { order } else { Taint::NONE }, is_unsure),
        }
    }

    fn conclude_exits(&self, frame: &Frame<'_>, end: &Store, exits: &mut [Exit], leaving: &Leaving<'_>) {
        if exits.is_empty() {
            return;
        }
        let initial = |global| frame.engine.initial(global);
        let mut last = Store::default();
        exits.iter().filter(|exit| !exit.value.is_failure()).for_each(|exit| last.join(&exit.store, &initial));
        let last = self.updates_in(&last);
        let varies =
            |update: &Update| leaving.depends_on_element || update.depends_on_element || self.depends(&update.inputs);
        let cut_short =
            |track: &Track| if find(&self.updates, track).is_some_and(varies) { Verdict::NonDet } else { Verdict::Det };
        let on_the_way_out = |track: &Track| {
            let Some(update) = find(&last, track).filter(|update| varies(update)) else { return Verdict::Det };
            let is_flag = update.track.change == Change::Overwrite { always: true } && self.agrees(&update.track);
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
            exit.token = exit.token.within(Token::Varies);
            if !is_failure {
                values = values.join(&exit.value);
            }
        }
        if leaving.depends_on_element && leaving.token == Token::Varies && !leaving.is_unsure && !leaving.is_pinned {
            for exit in exits.iter_mut().filter(|exit| !exit.value.is_failure()) {
                exit.value = values.varied(&self.order(Some(exit.span), StepKind::EarlyExit));
            }
        }
    }

    fn conclude_outputs(&self, end: &Store, exits: &[Exit], exit_depends: bool, effects: &mut Effects) {
        let is_keyed =
            |output: &Output| self.is_unique(&output.keys) && !self.reads(&output.value.union(&output.condition));
        let sinks =
            || effects.outputs.iter().filter(|(it, output)| matches!(it, Destination::Sink(..)) && !is_keyed(output));
        let depends = exit_depends || sinks().any(|(_, output)| self.depends(&output.condition));
        let ways_out =
            exits.iter().filter(|exit| !exit.value.is_failure()).map(|exit| exit.store.said).chain(effects.last_words);
        let is_uniform = match ways_out.reduce(Token::either) {
            Some(last) => end.said == Token::Nothing && last != Token::Varies,
            None => end.said != Token::Varies || effects.spoken != Token::Varies,
        };
        for (destination, output) in &mut effects.outputs {
            let order = self.sequence.order.clone();
            let (shows_element, interleaves) = match destination {
                Destination::Demand(_) => (false, false),
                Destination::Thread(_) => (true, false),
                Destination::Sink(..) if is_keyed(output) => (false, exit_depends),
                Destination::Sink(..) => {
                    let is_affected = exit_depends || self.depends(&output.condition);
                    (true, depends && is_affected && (!is_uniform || self.reads(&output.condition)))
                }
            };
            let counts = self.concurrent
                || self.depends(&output.value.union(&output.condition))
                || matches!(destination, Destination::Demand(_));
            let finish = self.finish(if shows_element { order.clone() } else { Taint::NONE }, counts);
            let mut condition = self.finish(Taint::NONE, counts).taint(&output.condition);
            if interleaves {
                condition.add(&order);
            }
            *output = Output { value: finish.taint(&output.value), condition, keys: finish.keys(&output.keys) };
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
    token: Token,
    conditions: Finish<'r>,
}

impl Rewrite for Finish<'_> {
    fn affects(&self, measure: Measure) -> bool {
        measure.symbols
    }

    fn symbol(&self, symbol: Symbol) -> Meaning<'_> {
        match self.review.outer(symbol) {
            Some(Some(outer)) => Meaning::Tracked(outer),
            Some(None) => Meaning::Nothing,
            None if symbol == self.review.element => Meaning::Nothing,
            None => Meaning::Itself,
        }
    }

    fn label(&self, label: &Label) -> Option<Taint> {
        let Label::Part(part) = label else { return None };
        if part.symbol == self.review.element {
            return Some(self.element.clone());
        }
        let seen = self.counts_reads.then(|| self.review.seen_by(part).next())??;
        Some(self.review.order(seen.track.at.0, StepKind::Accumulated))
    }

    fn token(&self, token: Token) -> Token {
        token.within(Token::Varies)
    }
}

fn find<'u>(updates: &'u [Update], track: &Track) -> Option<&'u Update> {
    updates.iter().find(|update| update.track.base.same_place(&track.base))
}

fn any_track(value: &Value, visit: &mut dyn FnMut(&Track)) {
    if let Some(node) = value.node().filter(|_| value.measure().carried) {
        value.track().into_iter().for_each(&mut *visit);
        node.shape.for_each_child(&mut |child| any_track(child, visit));
    }
}

fn projections(path: &Path) -> Vec<crate::domain::Projection> {
    let fields = path.parts().iter().filter_map(|part| if let Part::Field(field) = part { Some(*field) } else { None });
    fields.map(crate::domain::Projection::Field).collect()
}
