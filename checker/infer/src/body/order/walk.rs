//! Running a body once for each element: `for`, `while let`, adapters and threads alike.

use std::collections::BTreeSet;

use det_check_ir::{Label as LoopLabel, StepKind};

use super::rule::{OrderRule, Walked};
use crate::body::frame::Frame;
use crate::body::{control, memory};
use crate::domain::{
    EventId, FieldIndex, Leaf, Location, Part, Path, Place, Projection, Referent, Retarget, Rewrite, Sequence, Shape,
    Slot, Symbol, SymbolPath, Symbolic, Taint, Target, Value,
};
use crate::limits::MOST_PASSES;
use crate::program::hash_of;

pub(crate) type Iteration<'r, 'a> = &'r mut dyn FnMut(&mut Frame<'a>, Value) -> Value;

/// The element behind one of the pointers that a walk yields. The body gets it to itself.
struct Loan {
    path: Vec<Projection>,
    places: Vec<Place>,
    scratch: Location,
    original: Value,
}

pub(crate) fn walk<'a>(
    frame: &mut Frame<'a>,
    sequence: &Sequence,
    label: Option<LoopLabel>,
    body: Iteration<'_, 'a>,
) -> Walked {
    let mut walked = Walked::default();
    if sequence.element.is_never() || !frame.store.live {
        return walked;
    }
    // Where the elements themselves vary, the whole body already depends on that.
    let sequence = &Sequence { order: sequence.order.beyond(&sequence.len), ..sequence.clone() };
    control::open(frame, label);
    control::depend_on(frame, &sequence.len);
    // An order that only may vary counts for all that the body does. A caller who knows that it does
    // gets a summary from the order rule.
    let is_unordered = sequence.order.is_certain();
    if !is_unordered {
        // That is the order of what the body does, and no condition that hides the data.
        frame.flow.control.add(frame.depth() - 1, None, &sequence.order);
    }
    let (first_exit, first_scratch) = (frame.flow.exits.len(), frame.next_scratch);
    let (element, loans) = lend_elements(frame, &sequence.element);
    let pass = &mut |frame: &mut Frame<'a>, element| run_pass(frame, &loans, element, body);
    let (outcome, mut effects) = frame.observing(|frame| match is_unordered {
        true => unordered(frame, &Sequence { element: element.clone(), ..sequence.clone() }, None, pass),
        false if sequence.single => {
            let results = control::perhaps(frame, &Taint::NONE, |frame| pass(frame, element.clone()));
            Walked { results, ..Walked::default() }
        }
        false => Walked { results: control::repeat(frame, |frame| pass(frame, element.clone())), ..Walked::default() },
    });
    let written_in = |loan: &Loan| effects.written.iter().filter(|it| it.location == loan.scratch).cloned().collect();
    let changed: Vec<Vec<Place>> = loans.iter().map(written_in).collect();
    effects.written.retain(|place| loans.iter().all(|loan| loan.scratch != place.location));
    walked = Walked { written: effects.written.clone(), ..outcome };
    let joined = effects.joined.clone();
    frame.effects.absorb(effects);
    if !loans.is_empty() {
        return_loans(frame, sequence, &loans, &changed, &mut walked, first_exit);
    }
    for at in first_exit..frame.flow.exits.len() {
        in_exit(frame, at, |frame| abandon(frame, sequence));
    }
    // Whoever joins the threads of a list joins them all, even though the list may be empty.
    memory::finish_threads(frame, &joined);
    frame.next_scratch = first_scratch;
    control::close(frame, Value::Det);
    walked
}

pub(crate) fn in_exit<'a>(frame: &mut Frame<'a>, at: usize, run: impl FnOnce(&mut Frame<'a>)) {
    std::mem::swap(&mut frame.store, &mut frame.flow.exits[at].store);
    run(frame);
    std::mem::swap(&mut frame.store, &mut frame.flow.exits[at].store);
}

/// Points the element at scratch copies of what it points to.
fn lend_elements(frame: &mut Frame<'_>, element: &Value) -> (Value, Vec<Loan>) {
    fn find(value: &Value, path: &mut Vec<Projection>, found: &mut Vec<(Vec<Projection>, Vec<Place>)>) {
        let places = Target::evident(value).places.to_vec();
        let is_element = |place: &Place| place.is_summary() && !place.path.contains(&Projection::Inside);
        if !places.is_empty() && places.len() == value.referents().len() && places.iter().all(is_element) {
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
            let (original, scratch) = (frame.store.peek(&places).or_det(), memory::scratch(frame, Value::Det));
            frame.store.remove(scratch);
            Loan { path, places, scratch, original }
        })
        .collect();
    let element = loans.iter().fold(element.clone(), |element, loan| {
        let referents = vec![Referent::Pointer(Place::at(loan.scratch))];
        let shape = Shape::Leaf(Leaf { referents, ..Leaf::default() });
        element.modified(&loan.path, &mut |pointer| pointer.edit(|node| node.shape = shape.clone()))
    });
    (element, loans)
}

/// One iteration. With loans, yields a tuple of the body's result and what each loan became.
fn run_pass<'a>(frame: &mut Frame<'a>, loans: &[Loan], element: Value, body: Iteration<'_, 'a>) -> Value {
    loans.iter().for_each(|loan| frame.store.set(loan.scratch, Slot::of(loan.original.clone())));
    let result = body(frame, element);
    if loans.is_empty() || !frame.store.live {
        return result;
    }
    let homes = homes(loans);
    let after = loans.iter().map(|loan| frame.store.remove(loan.scratch).map_or(Value::Det, |slot| slot.value));
    let all = Value::tuple([result.or_det()].into_iter().chain(after).collect());
    frame.store.rewrite(&Retarget(&homes));
    Retarget(&homes).value(&all)
}

fn return_loans(
    frame: &mut Frame<'_>,
    sequence: &Sequence,
    loans: &[Loan],
    changed: &[Vec<Place>],
    walked: &mut Walked,
    first_exit: usize,
) {
    let all = std::mem::take(&mut walked.results);
    let part = |index: usize| all.field(FieldIndex::of_struct(index as u32, loans.len() as u32 + 1));
    walked.results = part(0);
    let first = [Part::Field(FieldIndex::of_struct(0, loans.len() as u32 + 1))];
    walked.unique =
        walked.unique.iter().filter_map(|path| Some(Path::new(path.parts().strip_prefix(&first)?))).collect();
    let homes = homes(loans);
    for at in first_exit..frame.flow.exits.len() {
        frame.flow.exits[at].value = Retarget(&homes).value(&frame.flow.exits[at].value);
        in_exit(frame, at, |frame| {
            for (index, loan) in loans.iter().enumerate() {
                let last = frame.store.remove(loan.scratch).map_or(Value::Never, |slot| slot.value);
                if !changed[index].is_empty() {
                    repay(
                        frame,
                        loan,
                        &part(index + 1).join(&last).opened(false).under(&sequence.order),
                        &changed[index],
                        false,
                    );
                }
            }
            frame.store.rewrite(&Retarget(&homes));
        });
    }
    for (index, loan) in loans.iter().enumerate().filter(|(index, _)| !changed[*index].is_empty()) {
        let is_flat = |place: &Place| place.path.iter().filter(|it| matches!(it, Projection::Element(_))).count() == 1;
        repay(
            frame,
            loan,
            &part(index + 1),
            &changed[index],
            sequence.complete && matches!(&loan.places[..], [place] if is_flat(place)),
        );
    }
}

/// Only the fields that the body has `written` go back, so what is unique in the others stays so.
fn repay(frame: &mut Frame<'_>, loan: &Loan, value: &Value, written: &[Place], replaces_all: bool) {
    let mut fields: Vec<_> = written.iter().map(|it| &it.outer_fields()[..it.outer_fields().len().min(1)]).collect();
    fields.sort_unstable();
    fields.dedup_by(|later, earlier| later.starts_with(earlier));
    for place in loan.places.iter().filter(|_| !value.is_never()) {
        let condition = frame.flow.condition_for(place.location);
        for field in &fields {
            let new = value.project(field);
            memory::write(frame, &place.extended(field), replaces_all, &mut |old| {
                old.assigned(&new, EventId::Varies).under(&condition)
            });
        }
    }
}

/// Applies the order rule to a body that runs on the elements in any order. For threads,
/// `contended` names the only memory that they share.
pub(crate) fn unordered<'a>(
    frame: &mut Frame<'a>,
    sequence: &Sequence,
    contended: Option<&[Location]>,
    body: Iteration<'_, 'a>,
) -> Walked {
    let (entry, first_exit) = (frame.store.clone(), frame.flow.exits.len());
    let (loops, first_symbol) = (std::mem::take(&mut frame.flow.loops), frame.next_symbol);
    let mut carried: BTreeSet<Location> = contended.into_iter().flatten().copied().collect();
    let site = hash_of((frame.site, frame.depth()));
    let known = frame.flow.carried.remove(&site).filter(|_| contended.is_none()).unwrap_or_default();
    carried.extend(known.into_iter().filter(|it| it.input().is_some() || entry.get(*it).is_some()));
    // What loops have settled on names the symbols of one pass.
    let loop_heads = std::mem::take(&mut frame.flow.loop_heads);
    let mut head = entry.clone();
    let mut pass = 0;
    frame.flow.walks.push(frame.depth());
    let (walked, effects) = loop {
        frame.next_symbol = first_symbol;
        frame.flow.exits.truncate(first_exit);
        frame.flow.loop_heads.clear();
        frame.store = head.clone();
        frame.store.output_so_far = EventId::Nothing;
        let control = frame.flow.control.clone();
        let symbol = frame.new_symbol(false);
        let element = named(&sequence.element, &SymbolPath::whole(symbol), &sequence.sorted_by);
        let symbols = name_carried(frame, &carried);
        let (result, mut effects) = frame.observing(|frame| body(frame, element));
        frame.store.age_cells(&head, &result);

        let known = carried.len();
        let outlives = |location: &Location| matches!(location, Location::Input(_)) || head.get(*location).is_some();
        carried.extend(
            effects.written.iter().map(|place| place.location).filter(|it| contended.is_none() && outlives(it)),
        );
        let rule = OrderRule::new(sequence, symbol, symbols, &frame.store, contended.is_some());
        let walked = rule.conclude(frame, &entry, first_exit, &result, &mut effects);
        if carried.len() > known {
            continue;
        }
        // The threads that are known to have run leave no state from before them.
        if contended.is_none() || rule.reads_state() {
            frame.store.join(&head);
        }
        frame.store.widen(&head, pass);
        pass += 1;
        let is_stable = !rule.reads_state() || frame.store.slots() == head.slots();
        if is_stable && frame.flow.control == control {
            break (walked, effects);
        }
        frame.spend(if pass < MOST_PASSES { 1 } else { u64::MAX });
        head = frame.store.clone();
    };
    (frame.flow.loops, frame.next_symbol) = (loops, first_symbol);
    frame.flow.walks.pop();
    frame.flow.loop_heads = loop_heads;
    frame.flow.carried.insert(site, carried);
    frame.effects.absorb(effects);
    walked
}

/// Gives a symbol to each location, and to each part of it that an outer walk tracks by itself.
fn name_carried(frame: &mut Frame<'_>, locations: &BTreeSet<Location>) -> Vec<(Symbol, Option<Symbolic>)> {
    let mut symbols = Vec::new();
    for location in locations {
        let mut slot = frame.store.slot(*location);
        let value = if slot.value.carried().is_some() { slot.value } else { slot.value.concretized() };
        slot.value = name_parts(frame, &value.opened(false).or_det(), true, &mut symbols);
        frame.store.set(*location, slot);
    }
    symbols
}

fn name_parts(
    frame: &mut Frame<'_>,
    value: &Value,
    is_root: bool,
    symbols: &mut Vec<(Symbol, Option<Symbolic>)>,
) -> Value {
    if !is_root && !value.measure().carried {
        return value.clone();
    }
    value.edit(|node| {
        node.shape = node.shape.map_children(&mut |child| name_parts(frame, child, false, symbols));
        if is_root || value.carried().is_some() {
            let symbol = frame.new_symbol(true);
            symbols.push((symbol, node.symbolic.replace(Symbolic::of(SymbolPath::whole(symbol)).into()).map(|it| *it)));
        }
    })
}

/// An iterator is left before its end, so its lazy closures ran on elements that vary.
pub(crate) fn abandon(frame: &mut Frame<'_>, sequence: &Sequence) {
    if !sequence.order.is_empty() && !sequence.pending.is_never() {
        let mut target = Target::of(&sequence.pending);
        target.places.retain(|place| place.location.input().is_some() || frame.store.get(place.location).is_some());
        let order = Value::from(sequence.order.step(frame.span, StepKind::EarlyExit));
        memory::update(frame, &target, None, &order);
    }
}

fn homes(loans: &[Loan]) -> Vec<(Location, Vec<Place>)> {
    loans.iter().map(|loan| (loan.scratch, loan.places.clone())).collect()
}

/// Marks a value as the part `symbol_path` of the walk's element, apart from what it is sorted by.
fn named(value: &Value, symbol_path: &SymbolPath, sorted_by: &[Path]) -> Value {
    if value.symbolic().is_some() || symbol_path.path.is_covered_by(sorted_by) {
        return value.clone();
    }
    let below = sorted_by.iter().find_map(|path| path.parts().strip_prefix(symbol_path.path.parts())?.first());
    match below {
        Some(&Part::Field(field)) if field.only => {
            let fields = (0..field.count).map(|index| FieldIndex { index, ..field });
            Value::tuple(
                fields.map(|it| named(&value.field(it), &symbol_path.child(&[Part::Field(it)]), sorted_by)).collect(),
            )
        }
        _ => value.with_symbolic(Some(Symbolic::of(symbol_path.clone()))),
    }
}

/// Taints the parts of an element that it is not sorted by.
pub(crate) fn varied_unless_sorted(value: &Value, path: &Path, sorted_by: &[Path], taint: &Taint) -> Value {
    if path.is_covered_by(sorted_by) {
        return value.clone();
    }
    match sorted_by.iter().find_map(|known| known.parts().strip_prefix(path.parts())?.first()) {
        Some(&Part::Field(field)) if field.only => {
            let fields = (0..field.count).map(|index| FieldIndex { index, ..field });
            Value::tuple(
                fields
                    .map(|it| {
                        varied_unless_sorted(&value.field(it), &path.extended(&[Part::Field(it)]), sorted_by, taint)
                    })
                    .collect(),
            )
        }
        _ => value.varied(taint),
    }
}
