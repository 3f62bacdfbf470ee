//! Running a body once for each element: `for`, `while let`, adapters and threads alike.

use std::collections::BTreeSet;

use det_check_ir::Label;

use super::review::Review;
use super::{Frame, Target};
use crate::domain::{
    Field, Handle, Ident, Leaf, Location, Part, Path, Place, Projection, Retarget, Rewrite, Sequence, Shape, Slot,
    Symbol, Taint, Token, Track, Value,
};

pub(crate) type Iteration<'r, 'a> = &'r mut dyn FnMut(&mut Frame<'a>, Value) -> Value;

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

/// The element behind one of the pointers that a walk yields. The body gets it to itself.
struct Loan {
    path: Vec<Projection>,
    places: Vec<Place>,
    scratch: Location,
    original: Value,
}

const MOST_PASSES: u32 = 24;

impl<'a> Frame<'a> {
    pub(crate) fn walk(&mut self, sequence: &Sequence, label: Option<Label>, body: Iteration<'_, 'a>) -> Walked {
        let mut walked = Walked::default();
        if sequence.element.is_never() || !self.store.live {
            return walked;
        }
        // Where the elements themselves vary, the whole body already depends on that.
        let order =
            sequence.order.filter(|label| label.belongs_to_a_walk() || sequence.len.labels().all(|it| it != label));
        let sequence = &Sequence { order, ..sequence.clone() };
        self.open(label);
        self.depend_on(&sequence.len);
        let (first_exit, first_scratch) = (self.flow.exits.len(), self.next_scratch);
        let (element, loans) = self.lend_elements(&sequence.element);
        let pass = &mut |frame: &mut Self, element| frame.pass(&loans, element, body);
        let (outcome, mut effects) = self.observing(|frame| match sequence.order.is_empty() {
            true => Walked { results: frame.repeat(|frame| pass(frame, element.clone())), ..Walked::default() },
            false => frame.unordered(&Sequence { element: element.clone(), ..sequence.clone() }, None, pass),
        });
        let is_written = |loan: &Loan| effects.written.iter().any(|place| place.location == loan.scratch);
        let changed: Vec<_> = loans.iter().map(is_written).collect();
        effects.written.retain(|place| loans.iter().all(|loan| loan.scratch != place.location));
        walked = Walked { written: effects.written.clone(), ..outcome };
        let joined = effects.joined.clone();
        self.effects.absorb(effects);
        if !loans.is_empty() {
            self.return_loans(sequence, &loans, &changed, &mut walked, first_exit);
        }
        for at in first_exit..self.flow.exits.len() {
            self.in_exit(at, |frame| frame.abandon(sequence));
        }
        // Whoever joins the threads of a list joins them all, even though the list may be empty.
        self.finish_threads(&joined);
        self.next_scratch = first_scratch;
        self.close(Value::Det);
        walked
    }

    fn in_exit(&mut self, at: usize, run: impl FnOnce(&mut Self)) {
        std::mem::swap(&mut self.store, &mut self.flow.exits[at].store);
        run(self);
        std::mem::swap(&mut self.store, &mut self.flow.exits[at].store);
    }

    /// Points the element at scratch copies of what it points to.
    fn lend_elements(&mut self, element: &Value) -> (Value, Vec<Loan>) {
        fn find(value: &Value, path: &mut Vec<Projection>, found: &mut Vec<(Vec<Projection>, Vec<Place>)>) {
            let places = Target::of(value).places.to_vec();
            let is_element = |place: &Place| place.is_summary() && !place.path.contains(&Projection::Inside);
            if !places.is_empty() && places.len() == value.handles().len() && places.iter().all(is_element) {
                found.push((path.clone(), places));
            }
            for (field, child) in
                value.as_data().filter(|it| it.only && value.measure().locations).into_iter().flat_map(|it| it.fields())
            {
                path.push(Projection::Field(field));
                find(child, path, found);
                path.pop();
            }
        }
        let mut found = Vec::new();
        find(element, &mut Vec::new(), &mut found);
        let loans: Vec<_> = found
            .into_iter()
            .map(|(path, places)| {
                let (original, scratch) = (self.peek(&places).or_det(), self.scratch(Value::Det));
                self.store.remove(scratch);
                Loan { path, places, scratch, original }
            })
            .collect();
        let element = loans.iter().fold(element.clone(), |element, loan| {
            let handles = vec![Handle::Pointer(Place::at(loan.scratch))];
            let shape = Shape::Leaf(Leaf { handles, fact: None });
            element.modified(&loan.path, &mut |pointer| pointer.edit(|node| node.shape = shape.clone()))
        });
        (element, loans)
    }

    /// One iteration. With loans, yields a tuple of the body's result and what each loan became.
    fn pass(&mut self, loans: &[Loan], element: Value, body: Iteration<'_, 'a>) -> Value {
        loans.iter().for_each(|loan| self.store.set(loan.scratch, Slot::of(loan.original.clone())));
        let result = body(self, element);
        if loans.is_empty() || !self.store.live {
            return result;
        }
        let homes = homes(loans);
        let after = loans.iter().map(|loan| self.store.remove(loan.scratch).map_or(Value::Det, |slot| slot.value));
        let all = Value::tuple([result.or_det()].into_iter().chain(after).collect());
        self.store.rewrite(&Retarget(&homes));
        Retarget(&homes).value(&all)
    }

    fn return_loans(
        &mut self,
        sequence: &Sequence,
        loans: &[Loan],
        changed: &[bool],
        walked: &mut Walked,
        first_exit: usize,
    ) {
        let all = std::mem::take(&mut walked.results);
        let part = |index: usize| all.field(Field::of_struct(index as u32, loans.len() as u32 + 1));
        walked.results = part(0);
        let first = [Part::Field(Field::of_struct(0, loans.len() as u32 + 1))];
        walked.unique =
            walked.unique.iter().filter_map(|path| Some(Path::new(path.parts().strip_prefix(&first)?))).collect();
        let homes = homes(loans);
        for at in first_exit..self.flow.exits.len() {
            self.flow.exits[at].value = Retarget(&homes).value(&self.flow.exits[at].value);
            self.in_exit(at, |frame| {
                for (index, loan) in loans.iter().enumerate() {
                    let last = frame.store.remove(loan.scratch).map_or(Value::Never, |slot| slot.value);
                    if changed[index] {
                        frame.repay(loan, &part(index + 1).join(&last).opened(false).under(&sequence.order), false);
                    }
                }
                frame.store.rewrite(&Retarget(&homes));
            });
        }
        for (index, loan) in loans.iter().enumerate().filter(|(index, _)| changed[*index]) {
            let is_flat =
                |place: &Place| place.path.iter().filter(|it| matches!(it, Projection::Element(_))).count() == 1;
            self.repay(
                loan,
                &part(index + 1),
                sequence.complete && matches!(&loan.places[..], [place] if is_flat(place)),
            );
        }
    }

    fn repay(&mut self, loan: &Loan, value: &Value, replaces_all: bool) {
        let mut token = || Token::Varies;
        for place in loan.places.iter().filter(|_| !value.is_never()) {
            let condition = self.condition_for(place.location);
            self.write(place, replaces_all, &mut |old| old.assigned(value, &mut token).under(&condition));
        }
    }

    /// Applies the order rule to a body that runs on the elements in any order. For threads,
    /// `contended` names the only memory that they share.
    pub(crate) fn unordered(
        &mut self,
        sequence: &Sequence,
        contended: Option<&[Location]>,
        body: Iteration<'_, 'a>,
    ) -> Walked {
        let (entry, first_exit) = (self.store.clone(), self.flow.exits.len());
        let (loops, first_symbol) = (std::mem::take(&mut self.flow.loops), self.next_symbol);
        let mut carried: BTreeSet<Location> = contended.into_iter().flatten().copied().collect();
        let mut head = entry.clone();
        let mut pass = 0;
        self.flow.walks += 1;
        let (walked, effects) = loop {
            self.next_symbol = first_symbol;
            self.flow.exits.truncate(first_exit);
            self.store = head.clone();
            self.store.said = Token::Nothing;
            let control = self.flow.control.clone();
            let symbol = self.new_symbol(false);
            let element = named(&sequence.element, &Ident::whole(symbol), &sequence.settled);
            let symbols = self.name_carried(&carried);
            let (result, mut effects) = self.observing(|frame| body(frame, element));
            self.age_cells(&head, &result);

            let known = carried.len();
            let outlives =
                |location: &Location| matches!(location, Location::Global(_)) || head.get(*location).is_some();
            carried.extend(
                effects.written.iter().map(|place| place.location).filter(|it| contended.is_none() && outlives(it)),
            );
            let review = Review::new(sequence, symbol, symbols, &self.store, contended.is_some());
            let walked = review.conclude(self, &entry, first_exit, &result, &mut effects);
            if carried.len() > known {
                continue;
            }
            // The threads that are known to have run leave no state from before them.
            if contended.is_none() || review.reads_state() {
                self.merge_store(&head);
            }
            self.widen(&head, pass);
            pass += 1;
            let is_stable = !review.reads_state() || self.store.slots() == head.slots();
            if is_stable && self.flow.control == control {
                break (walked, effects);
            }
            if pass == MOST_PASSES {
                self.engine.give_up(self.instance.function, Some(self.span), "what this walk computes does not settle");
                break (walked, effects);
            }
            head = self.store.clone();
        };
        (self.flow.loops, self.next_symbol) = (loops, first_symbol);
        self.flow.walks -= 1;
        self.effects.absorb(effects);
        walked
    }

    /// Gives a symbol to each location, and to each part of it that an outer walk tracks by itself.
    fn name_carried(&mut self, locations: &BTreeSet<Location>) -> Vec<(Symbol, Option<Track>)> {
        let mut symbols = Vec::new();
        for location in locations {
            let mut slot = self.slot(*location);
            let value = if slot.value.carried().is_some() { slot.value } else { slot.value.untracked() };
            slot.value = self.name_parts(&value.opened(false).or_det(), true, &mut symbols);
            self.store.set(*location, slot);
        }
        symbols
    }

    fn name_parts(&mut self, value: &Value, is_root: bool, symbols: &mut Vec<(Symbol, Option<Track>)>) -> Value {
        if !is_root && !value.measure().carried {
            return value.clone();
        }
        value.edit(|node| {
            node.shape = node.shape.map_children(&mut |child| self.name_parts(child, false, symbols));
            if is_root || value.carried().is_some() {
                let symbol = self.new_symbol(true);
                symbols.push((symbol, node.track.replace(Track::of(Ident::whole(symbol)).into()).map(|it| *it)));
            }
        })
    }

    /// An iterator is left before its end, so its lazy closures ran on elements that vary.
    pub(crate) fn abandon(&mut self, sequence: &Sequence) {
        if !sequence.order.is_empty() && !sequence.pending.is_never() {
            let mut target = Target::of(&sequence.pending);
            target.places.retain(|place| self.store.get(place.location).is_some());
            let order = Value::from(sequence.order.step(self.span, det_check_ir::StepKind::EarlyExit));
            self.update(&target, None, &order);
        }
    }
}

fn homes(loans: &[Loan]) -> Vec<(Location, Vec<Place>)> {
    loans.iter().map(|loan| (loan.scratch, loan.places.clone())).collect()
}

/// Marks a value as the part `ident` of the walk's element, apart from what is settled.
fn named(value: &Value, ident: &Ident, settled: &[Path]) -> Value {
    if value.track().is_some() || ident.path.is_covered_by(settled) {
        return value.clone();
    }
    let below = settled.iter().find_map(|path| path.parts().strip_prefix(ident.path.parts())?.first());
    match below {
        Some(&Part::Field(field)) if field.only => {
            let fields = (0..field.count).map(|index| Field { index, ..field });
            Value::tuple(fields.map(|it| named(&value.field(it), &ident.child(&[Part::Field(it)]), settled)).collect())
        }
        _ => value.with_track(Some(Track::of(ident.clone()))),
    }
}

/// Taints the parts of an element that are not settled.
pub(crate) fn unsettled(value: &Value, path: &Path, settled: &[Path], taint: &Taint) -> Value {
    if path.is_covered_by(settled) {
        return value.clone();
    }
    match settled.iter().find_map(|known| known.parts().strip_prefix(path.parts())?.first()) {
        Some(&Part::Field(field)) if field.only => {
            let fields = (0..field.count).map(|index| Field { index, ..field });
            Value::tuple(
                fields
                    .map(|it| unsettled(&value.field(it), &path.extended(&[Part::Field(it)]), settled, taint))
                    .collect(),
            )
        }
        _ => value.varied(taint),
    }
}
