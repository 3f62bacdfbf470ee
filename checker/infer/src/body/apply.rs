//! Calling a function that is analysed, which is to apply its summary.
//!
//! All of the summary is first put in the terms of the state before the call. Only then does that change.

use std::sync::Arc;

use det_check_ir::{Determinism, Level, Span, StaticId, StepKind};

use super::frame::{Frame, Typed};
use super::order::walk;
use super::{dependency, memory, outputs};
use crate::domain::{
    EventId, Hop, HopKind, InputPath, Label, Location, Place, Projection, Rewrite, Sequence, Sharing, Slot, Store,
    Taint, TaintBuilder, Target, Value,
};
use crate::facts::{Blame, Demand};
use crate::limits::{CALL_STEPS, DEEPEST_GROWING_TYPE, MOST_NESTED_REFERENCES};
use crate::program::{FnId, Instance, Owner, Ty, TyKind, hash_of};
use crate::summary::{
    Aliases, Binding, CallSite, Channel, Chosen, Destination, Key, Output, Port, Question, Request, Seen, SharedDemand,
    Sighting, Subject, Substitution, Summary, Use, Via, specialise,
};

/// What a call needs besides the values of its arguments.
#[derive(Clone, Copy, Default)]
pub(crate) struct Operands<'o> {
    /// The arguments, if the user wrote them.
    pub(crate) typed: &'o [Typed],
    /// The expression that is shown to a library.
    pub(crate) shown: Option<Span>,
}

/// A summary in the terms of its caller.
#[derive(Default)]
struct Application {
    result: Value,
    outputs: Vec<(Destination, Output)>,
    cells: Vec<(Location, Slot)>,
    /// The threads of a cell, and whether they take the place of those that it had.
    threads: Vec<(Location, Option<Arc<Sharing>>, bool)>,
    writes: Vec<Write>,
    asked: Vec<(Value, Question)>,
    touched: Vec<Location>,
    /// The unordered iterators that the callee may leave half used.
    abandoned: Vec<Sequence>,
}

/// What a callee does to one of its locations.
struct Write {
    home: Target,
    is_sole: bool,
    /// The new value of each outermost field that was written.
    values: Vec<(Vec<Projection>, Value)>,
    paths: Vec<Vec<Projection>>,
}

pub(crate) fn call_body(frame: &mut Frame<'_>, callee: &Instance, args: &[Value]) -> Value {
    call_subject(frame, Subject::Body(callee.clone()), args, Operands::default())
}

/// Runs the initialiser of a static, as any use of it may be the first. Where none is, its output shows at the start.
pub(crate) fn initial_value(frame: &mut Frame<'_>, id: StaticId, initializer: FnId) -> Value {
    let before = frame.store.clone();
    let (value, effects) =
        frame.observing(|frame| call_body(frame, &Instance { function: initializer, args: [].into() }, &[]));
    if effects.outputs.is_empty() || frame.linked().is_preloaded(id) {
        frame.effects.written.extend(effects.written);
        frame.store.output_so_far = before.output_so_far;
    } else {
        frame.effects.absorb(effects);
    }
    // A static that refers to itself has no value yet when it is first summarised.
    if !frame.store.live {
        frame.store = before;
    }
    value.or_det()
}

pub(crate) fn call_subject(frame: &mut Frame<'_>, subject: Subject, args: &[Value], operands: Operands<'_>) -> Value {
    if !frame.store.live {
        return Value::Never;
    }
    let subject = without_growth(frame, subject);
    let callee = subject.body().map(|it| it.function);
    let is_derived = callee.is_some_and(|it| frame.facts.program.function(it).derived);
    if let Some(callee) = subject.body().filter(|_| is_derived && !operands.typed.is_empty()) {
        note_derived_call(frame, callee, &operands.typed[0]);
    }
    let is_foreign = callee.is_some_and(|it| frame.types.is_open(it));
    let may_be_foreign = is_foreign
        || (is_derived || callee.is_none()) && subject.types().iter().any(|ty| frame.facts.program.may_be_open(*ty));
    let sorts_maps = frame.sorts_maps && (is_derived || is_foreign || matches!(subject, Subject::Observe(..)));
    let key = Key { checking: frame.obligations.next_call, sorts_maps, ..Key::default() };
    let mut binding = Binding::new(&frame.store, args);
    let chosen = specialise(frame.types, frame.summaries, Request { subject, key }, &mut binding);
    let (position, is_new) = frame.observations.callees.insert_full(chosen.id);
    if may_be_foreign && !frame.is_derived {
        let seen = Seen::Entered(position as u32);
        frame.observations.notes.sightings.insert(Sighting {
            span: frame.span,
            function: frame.instance.function,
            seen,
        });
    }
    frame.cost_of_callees = frame.cost_of_callees.saturating_add(if is_new { chosen.summary.cost.0 } else { 0 });
    let number = |at: u32| frame.number(operands.typed.get(at as usize)?.expr?);
    let call = CallSite {
        span: frame.span,
        function: (!frame.is_derived).then_some(frame.instance.function),
        absorbs: &|origin| dependency::absorbs(frame, origin),
        shown: operands.shown,
        site: hash_of(frame.site),
        event: frame.event(),
        number: &number,
    };
    find_aliases(&mut binding, &chosen, &call);
    let emerging = (!frame.is_derived && !is_derived).then_some(Hop::step(frame.span, StepKind::Returned));
    let substitution =
        Substitution { binding: &binding, call: &call, symbolics: &chosen.symbolics, emerging, entering: None };
    let mut application = instantiate_summary(frame, &chosen.summary, &substitution, args);
    for (destination, output) in &chosen.summary.effects.outputs {
        instantiate_output(
            frame,
            destination,
            output,
            &substitution,
            (callee, position as u32),
            &mut application.outputs,
        );
    }
    let is_source = |label: &Label| label.origin().is_some_and(|it| !it.source.order_only);
    let result = &chosen.summary.result;
    frame
        .sources
        .update(|count| count + u32::from(result.is_leaf() && result.own_taint(&[], None).labels().any(is_source)));
    let work = binding.work() + (chosen.summary.footprint.locations.len() + application.outputs.len()) as u64;
    frame.spend(CALL_STEPS + work);
    commit(frame, &chosen.summary, application)
}

/// A derived impl that the user calls by name shows its receiver, as one that a library calls does.
fn note_derived_call(frame: &mut Frame<'_>, callee: &Instance, receiver: &Typed) {
    if let Owner::Impl { declaration: Some(method), .. } = frame.facts.program.function(callee.function).owner {
        frame.note(Seen::Shown { method, ty: receiver.ty, subject: receiver.span, sorts_maps: false });
    }
}

/// In polymorphic recursion the types would never stop growing, so they become unknown.
fn without_growth(frame: &Frame<'_>, subject: Subject) -> Subject {
    let program = frame.facts.program;
    let limit = frame.deepest_type;
    let target = |ty: &Ty| if let TyKind::Ref { target, .. } = program.kind(*ty) { Some(target) } else { None };
    // A dependency's blanket impl can call itself at `&T` and at `&mut T`, which doubles the instances at each level.
    let is_piled_up =
        |ty: Ty| frame.is_foreign && std::iter::successors(Some(ty), target).count() > MOST_NESTED_REFERENCES + 1;
    let is_cut = |ty: Ty| limit >= DEEPEST_GROWING_TYPE && program.depth(ty) > limit || is_piled_up(ty);
    let cut = |ty: &Ty| if is_cut(*ty) { program.unknown } else { *ty };
    let cut_all = |it: Instance| Instance { args: it.args.iter().map(cut).collect(), ..it };
    match subject {
        _ if !subject.types().iter().any(|ty| is_cut(*ty)) => subject,
        Subject::Body(instance) => Subject::Body(cut_all(instance)),
        Subject::Method(instance) => Subject::Method(cut_all(instance)),
        Subject::Drop(ty) => Subject::Drop(cut(&ty)),
        Subject::Clone(ty) => Subject::Clone(cut(&ty)),
        Subject::Observe(method, ty) => Subject::Observe(method, cut(&ty)),
        Subject::Callable(_) => subject,
    }
}

fn instantiate_summary(
    frame: &Frame<'_>,
    summary: &Summary,
    substitution: &Substitution<'_>,
    args: &[Value],
) -> Application {
    let (binding, footprint) = (substitution.binding, &summary.footprint);
    let mut application = Application { result: substitution.value(&summary.result), ..Application::default() };
    let emerging = substitution.emerging.map(|hop| Hop { kind: HopKind::Written, ..hop });
    let substitution = &Substitution { emerging, ..*substitution };
    let is_repeat = repeated_writes(frame, summary);
    for (location, slot) in summary.store.slots().iter().filter(|(location, _)| !is_repeat(location)) {
        let Some(path) = location.input() else {
            let cell = Slot { value: substitution.value(&slot.value), ..slot.clone() };
            application.cells.push((substitution.renamed(*location), cell));
            continue;
        };
        let is_keyed = binding.shared.contains(&path);
        if is_keyed || slot.sharing.is_some() {
            let places = binding.target(path).places;
            let threads = |place: &Place| (place.location, slot.sharing.clone(), is_keyed && places.len() == 1);
            application.threads.extend(places.iter().map(threads));
        }
        application.writes.extend(write_of(summary, path, &slot.value, substitution));
    }
    let questions = footprint.questions().iter().filter(|(_, question)| *question != Question::Order);
    application.asked = questions.map(|(path, question)| (binding.actual(*path), *question)).collect();
    if frame.touched.is_some() || frame.roots.is_some() {
        let places = footprint.locations.iter().flat_map(|location| binding.target(*location).places);
        application.touched = places.map(|place| place.location).collect();
    }
    for (at, sequence) in args.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_sequence()?))) {
        let path = InputPath::param(at);
        let is_unseen = footprint.use_at(&path).contains(Use::READ) && !summary.unordered.contains(&path);
        application.abandoned.extend((is_unseen && !sequence.pending.is_never()).then(|| sequence.clone()));
    }
    application
}

/// A coarse summary writes the same to each static and lost cell, and that names all of them. Coarse code that calls
/// it learns nothing from more than one of those writes.
fn repeated_writes(frame: &Frame<'_>, summary: &Summary) -> impl Fn(&Location) -> bool + use<> {
    let is_shared = |location: &Location| location.input().is_some_and(|it| it.is_global());
    let slots = if frame.is_coarse && summary.is_coarse { summary.store.slots() } else { &[] };
    let kept = slots
        .iter()
        .filter(|(location, _)| is_shared(location))
        .max_by_key(|(_, slot)| slot.value.weight())
        .map(|it| it.0);
    move |location| kept.is_some_and(|kept| kept != *location) && is_shared(location)
}

fn instantiate_output(
    frame: &Frame<'_>,
    destination: &Destination,
    output: &Output,
    substitution: &Substitution<'_>,
    (callee, position): (Option<FnId>, u32),
    outputs: &mut Vec<(Destination, Output)>,
) {
    let (binding, span) = (substitution.binding, frame.span);
    let channels = match &destination.channel {
        Channel::Caller(path, exit) => outputs::callers_in(frame, &binding.actual(*path), *exit),
        Channel::Stored(path) => {
            let homes = binding.target(*path).places.into_iter().filter_map(|place| place.location.input());
            homes.filter(InputPath::is_shared).map(Channel::Stored).collect()
        }
        Channel::Demand(demand) => vec![Channel::Demand(passed_on(frame, callee, demand))],
        other => vec![other.clone()],
    };
    let substitution = Substitution { emerging: None, ..*substitution };
    let (via, output) = match channels.first().map(Channel::sink) {
        None => return,
        Some(None) => {
            let entering = Some(Hop::step(span, StepKind::Passed));
            (Via::Anywhere { keys: 0 }, Output::of(Substitution { entering, ..substitution }.taint(&output.value)))
        }
        Some(Some(_)) => {
            let output = by_port(output, &substitution);
            (Via::Call { callee: position, span, keys: hash_of(&output.keys) }, output)
        }
    };
    outputs.extend(channels.into_iter().map(|channel| (Destination { channel, via }, output.clone())));
}

/// Under a fixed result, what a body demands of an unqualified parameter is demanded of its callers.
fn passed_on(frame: &Frame<'_>, callee: Option<FnId>, demand: &SharedDemand) -> SharedDemand {
    let is_fixed = |callee: &FnId| {
        let result = frame.facts.contracts.contract(*callee).result;
        result.is_some_and(|it| matches!(it.qualifier.level, Level::Fixed(level) if level != Determinism::NonDet))
    };
    match callee.filter(|callee| !frame.obligations.is_host && !frame.is_derived && is_fixed(callee)) {
        Some(callee) => Demand {
            span: frame.span,
            function: frame.instance.function,
            blame: Blame::Caller(callee),
            ..(**demand).clone()
        }
        .into(),
        None => demand.clone(),
    }
}

fn commit(frame: &mut Frame<'_>, summary: &Summary, application: Application) -> Value {
    let (effects, event) = (&summary.effects, frame.event());
    memory::finish_threads(frame, &effects.joined);
    application.asked.iter().for_each(|(value, question)| frame.ask(value, *question));
    application.touched.into_iter().for_each(|location| memory::touch(frame, location));
    // What was written to a writer that has turned out to be a buffer is no output.
    let has_output = application.outputs.iter().any(|(it, _)| it.channel.sink().is_some());
    let seen = |own: EventId| if has_output { own.within(event) } else { EventId::Nothing };
    frame.effects.any_output = frame.effects.any_output.merge(seen(effects.any_output));
    effects
        .output_before_exit
        .into_iter()
        .for_each(|output_so_far| frame.effects.note_exit(frame.store.output_so_far.then(seen(output_so_far))));
    application.outputs.into_iter().for_each(|(destination, output)| outputs::deliver(frame, destination, output));
    if !summary.store.live {
        frame.store = Store::default();
        return Value::Never;
    }
    frame.store.output_so_far = frame.store.output_so_far.then(seen(summary.store.output_so_far));
    application.cells.into_iter().for_each(|(location, slot)| frame.store.install(location, slot));
    for (location, sharing, replaces) in application.threads {
        let current = frame.store.slot(location);
        let new = Slot { sharing, ..current.clone() };
        frame.store.set(location, if replaces { new } else { current.join(&new) });
    }
    application.writes.iter().for_each(|write| write_back(frame, write));
    application.abandoned.iter().for_each(|sequence| walk::abandon(frame, sequence));
    frame.effects.spawned.extend(effects.spawned.iter().cloned());
    frame.store.printing_threads.extend(summary.store.printing_threads.iter().cloned());
    application.result.or_det()
}

fn write_back(frame: &mut Frame<'_>, write: &Write) {
    let event = frame.event();
    for home in &write.home.places {
        for (prefix, value) in &write.values {
            let place = home.extended(prefix);
            memory::overwrite(frame, &place, write.is_sole && !place.is_summary(), &mut |old| {
                old.assigned(value, event)
            });
        }
        let condition = frame.flow.condition_for(home.location).union(&write.home.taint);
        for place in write.paths.iter().map(|path| home.extended(path)) {
            if !condition.is_empty() {
                let (outer, inner) = place.path.split_at(place.outer_fields().len());
                memory::overwrite(frame, &Place::at(place.location).extended(outer), true, &mut |old| {
                    old.under_at(inner, &condition)
                });
            }
            memory::note_write(frame, &place);
        }
    }
}

fn find_aliases(binding: &mut Binding<'_>, chosen: &Chosen, call: &CallSite<'_>) {
    let summary = &chosen.summary;
    let locations = binding.aliased_in(summary);
    let substitution = Substitution { binding, call, symbolics: &chosen.symbolics, emerging: None, entering: None };
    let is_exact = |path: InputPath| binding.target(path).places.iter().any(|place| !place.location.is_vague());
    let stored = summary.effects.outputs.iter().filter_map(|(destination, output)| match destination.channel {
        Channel::Stored(path) if is_exact(path) => Some((path, substitution.taint(&output.value))),
        _ => None,
    });
    let mut stored: Vec<_> = stored.collect();
    for (location, slot) in summary.store.inputs() {
        let Some(path) =
            location.input().filter(|it| it.is_shared() && it.is_many() && is_exact(*it) || locations.contains(it))
        else {
            continue;
        };
        let places = summary.effects.written.iter().filter(|it| it.location == *location);
        let taint = places.fold(Taint::NONE, |all, place| all.union(&slot.value.project(place.outer_fields()).taint()));
        stored.push((path, substitution.taint(&taint)));
    }
    let hop = Some(Hop { span: call.span, kind: HopKind::Merged });
    stored.iter_mut().for_each(|(_, taint)| *taint = taint.with_hop(hop));
    let written = stored
        .iter()
        .filter(|(path, _)| locations.contains(path))
        .fold(Taint::NONE, |all, (_, taint)| all.union(taint));
    if !(locations.is_empty() && stored.is_empty()) {
        binding.set_aliases(Aliases { locations, written, stored });
    }
}

fn write_of(summary: &Summary, location: InputPath, value: &Value, substitution: &Substitution<'_>) -> Option<Write> {
    let written = summary.effects.written.iter().filter(|place| place.location == Location::Input(location));
    let mut prefixes: Vec<_> = written.clone().map(Place::outer_fields).collect();
    let home =
        (!prefixes.is_empty()).then(|| substitution.binding.home(location)).filter(|it| !it.places.is_empty())?;
    prefixes.sort_unstable();
    prefixes.dedup_by(|later, earlier| later.starts_with(earlier));
    let new = |prefix: &[Projection]| {
        let new = if location.is_vague() { value.without_memory() } else { value.project(prefix) };
        (prefix.to_vec(), substitution.value(&new).or_det())
    };
    Some(Write {
        is_sole: home.places.len() == 1 && !substitution.binding.is_aliased(location),
        values: prefixes.into_iter().map(new).collect(),
        paths: written.map(|place| place.path.to_vec()).collect(),
        home,
    })
}

/// An output in the caller's terms, which remembers the way by which each label goes in.
fn by_port(output: &Output, substitution: &Substitution<'_>) -> Output {
    let mut new = Output { keys: substitution.keys(&output.keys), ..Output::default() };
    let [value, condition] = [&output.value, &output.condition].map(|taint| {
        let mut all = TaintBuilder::default();
        for (label, trace) in taint.entries() {
            let arriving = substitution.own(&Taint::traced(label.clone(), trace.clone()));
            all.add(&arriving, None);
            let is_own = label.origin().is_some();
            new.add_port(
                Port::Label(label.clone()),
                if is_own { arriving } else { substitution.own(&Taint::of(label.clone())) },
            );
        }
        for label in taint.inputs() {
            let arriving = substitution.input(label);
            all.add(&arriving, label.hop.filter(|it| it.kind.is_guess() || it.kind == HopKind::BRANCH));
            let is_blurred = arriving.is_certain() && substitution.binding.is_blurred(label.path);
            new.add_port(Port::Input { path: label.path, facets: label.facets, is_blurred }, arriving);
        }
        all.finish()
    });
    Output { value, condition, ..new }
}

/// Calls a closure that is not stored anywhere.
pub(crate) fn call_value(frame: &mut Frame<'_>, callee: &Typed, args: &[Typed], result: Ty) -> Value {
    memory::lend(frame, callee.value.clone(), |frame, pointer| {
        frame.call_at(&Target::of(&pointer), callee.ty, args, result)
    })
    .0
}
