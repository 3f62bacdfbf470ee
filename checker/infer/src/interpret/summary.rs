//! Analysing a function in one context, and applying the result at a call.

use det_check_ir::{FnId, Instance, Local, StepKind};

use super::abstraction::{Bindings, Context};
use super::{Effects, Frame};
use crate::domain::{
    Label, Location, Meaning, Measure, Place, Projection, Retarget, Rewrite, Slot, Store, Symbol, Taint, Token, Value,
    hash_of,
};
use crate::engine::Engine;
use crate::record::{Destination, Standing};

/// What a call does, in the names of its [`Context`].
#[derive(Clone, Default, PartialEq)]
pub(super) struct Summary {
    pub(super) result: Value,
    /// The memory that the caller can see afterwards.
    pub(super) store: Store,
    pub(super) effects: Effects,
}

/// A cell's name tells this many of the calls that it was returned through.
const CALLS_IN_A_NAME: u8 = 3;
const MOST_CELLS: usize = 8;

impl Summary {
    pub(super) fn of(engine: &Engine<'_>, context: &Context) -> Summary {
        let body = engine.body(context.callee.instance.function).expect("only functions with a body are called");
        let mut frame = Frame::new(engine, context.callee.instance.clone(), body.value.span);
        frame.next_symbol = context.symbols;
        frame.sorts_maps = context.sorts_maps;
        context.memory.iter().for_each(|(location, slot)| frame.store.set(*location, slot.clone()));
        frame.open(None);
        let params: Vec<_> = (0..body.params).map(Local).collect();
        frame.declare(&params);
        for (at, param) in params.iter().enumerate() {
            frame.initialize(*param, context.args.get(at).cloned().unwrap_or_default());
        }
        frame.enter_contract(context.checking);
        let value = frame.eval(&body.value);
        let value = frame.leave_contract(value);
        let result = frame.close(value);
        let result = engine.fitted_in_depth(&result, frame.ty(frame.function.result)).bounded();
        frame.flush();

        let Frame { mut store, mut effects, .. } = frame;
        let is_shared = |location: Location| matches!(location, Location::Input(_) | Location::Global(_));
        effects.written.retain(|place| is_shared(place.location));
        effects.shorten_writes();
        let (shared, own): (Vec<_>, Vec<_>) = store.slots().iter().cloned().partition(|(it, _)| is_shared(*it));
        let reachable = if own.is_empty() {
            Vec::new()
        } else {
            store.reachable(shared.iter().map(|(_, slot)| &slot.value).chain([&result]))
        };
        own.iter().filter(|(location, _)| !reachable.contains(location)).for_each(|(it, _)| drop(store.remove(*it)));
        let result = merge_cells(&mut store, result, context);
        store.edit_all(|_, slot| slot.value = slot.value.bounded());
        store.compared.clear();
        Summary { result, store, effects }
    }

    /// For a function that could not be analysed: the result depends on all that it is given.
    pub(super) fn unknown(context: &Context) -> Summary {
        let given = context.args.iter().chain(context.memory.iter().map(|(_, slot)| &slot.value));
        let result = given.fold(Taint::NONE, |all, value| all.union(&value.taint())).into();
        Summary { result, store: Store::empty(), effects: Effects::default() }
    }

    pub(super) fn join(&self, engine: &Engine<'_>, other: Summary, depth: u32) -> Summary {
        let mut joined = self.clone();
        joined.result = self.result.join(&other.result).bounded().cut(depth);
        joined.store.join(&other.store, &|global| engine.initial(global));
        joined.store.edit_all(|location, slot| {
            let before = self.store.get(location).filter(|_| depth > 0).map(|it| &it.value);
            slot.value = slot.value.widened(before, depth);
        });
        joined.effects.absorb(other.effects);
        joined.effects.shorten_writes();
        joined
    }
}

/// Lets one cell stand for all those that came out of deeper calls, if there are many.
fn merge_cells(store: &mut Store, result: Value, context: &Context) -> Value {
    let is_deep = |location: &Location| matches!(location, Location::Heap { calls: 1.., .. });
    let deep: Vec<_> = store.slots().iter().map(|(location, _)| *location).filter(is_deep).collect();
    if deep.len() <= MOST_CELLS {
        return result;
    }
    let merged = Location::Heap { site: hash_of(context.callee.instance.function), calls: CALLS_IN_A_NAME };
    let slot = deep
        .iter()
        .filter_map(|it| store.remove(*it))
        .fold(Slot { many: true, ..Slot::default() }, |all, it| all.join(&it));
    store.set(merged, slot);
    let moves: Vec<_> = deep.into_iter().map(|location| (location, vec![Place::at(merged)])).collect();
    store.rewrite(&Retarget(&moves));
    Retarget(&moves).value(&result)
}

/// Turns the names of a context back into the caller's.
struct Return<'a> {
    bindings: &'a Bindings,
    origins: &'a [Taint],
    site: u64,
    token: Token,
}

impl Rewrite for Return<'_> {
    fn affects(&self, measure: Measure) -> bool {
        measure.labels || measure.symbols || measure.locations
    }

    fn symbol(&self, symbol: Symbol) -> Meaning<'_> {
        self.bindings.tracks.get(symbol.id as usize).map_or(Meaning::Nothing, Meaning::Tracked)
    }

    fn label(&self, label: &Label) -> Option<Taint> {
        match label {
            Label::Input(at) => Some(self.origins[*at as usize].clone()),
            Label::InputPart(at) => Some(self.bindings.parts[*at as usize].clone()),
            _ => None,
        }
    }

    fn token(&self, token: Token) -> Token {
        token.within(self.token)
    }

    fn location(&self, location: Location) -> Option<Vec<Place>> {
        let renamed = match location {
            Location::Global(_) => return None,
            Location::Input(at) => return Some(self.bindings.places(at)),
            Location::Heap { calls, .. } if calls >= CALLS_IN_A_NAME => location,
            Location::Heap { site, calls } => Location::Heap { site: hash_of((site, self.site)), calls: calls + 1 },
            _ => Location::Heap { site: hash_of((location, self.site)), calls: 1 },
        };
        Some(vec![Place::at(renamed)])
    }
}

/// Notes on the origins inside a callee that they come out at this call.
struct Emergence<'f, 'a> {
    frame: &'f Frame<'a>,
    from_derived: bool,
}

impl Rewrite for Emergence<'_, '_> {
    fn affects(&self, measure: Measure) -> bool {
        measure.labels
    }

    fn taint(&self, taint: &Taint) -> Taint {
        let own = taint.filter(|label| matches!(label, Label::Origin(_)));
        if own.is_empty() || self.frame.function.derived {
            return taint.clone();
        }
        let own = match self.from_derived {
            true => own.labels().fold(Taint::NONE, |all, label| {
                all.union(&self.frame.adopt(label, Standing::Derived).unwrap_or_else(|| own.filter(|it| it == label)))
            }),
            false => own.step(self.frame.span, StepKind::Returned),
        };
        own.union(&taint.filter(|label| !matches!(label, Label::Origin(_))))
    }
}

impl Frame<'_> {
    /// Calls a function of the workspace.
    pub(crate) fn call_body(&mut self, callee: &Instance, args: &[Value]) -> Value {
        if !self.store.live {
            return Value::Never;
        }
        let (summary, context, bindings) = self.summarize(callee, args);
        let site = self.engine.site_number(self.site);
        let rewrite = Return { bindings: &bindings, origins: &bindings.origins, site, token: self.token() };
        let from_derived = self.engine.program.function(callee.function).derived;
        self.finish_threads(&summary.effects.joined);
        self.apply_outputs(callee.function, &summary.effects, &rewrite, from_derived);
        if !summary.store.live {
            self.store = Store::default();
            return Value::Never;
        }
        self.store.said = self.store.said.then(rewrite.token(summary.store.said));
        let bring = |frame: &Self, value: &Value| rewrite.value(&Emergence { frame, from_derived }.value(value));
        for (location, slot) in summary.store.slots() {
            for home in rewrite.place(&Place::at(*location)) {
                if !matches!(location, Location::Input(_) | Location::Global(_)) {
                    self.install(home.location, Slot { value: bring(self, &slot.value), ..slot.clone() });
                    continue;
                }
                let given = context.memory.iter().find(|(known, _)| known == location);
                if home.path.is_empty() && given.map_or(slot.sharing.is_some(), |(_, it)| it.sharing != slot.sharing) {
                    let current = self.slot(home.location);
                    self.store.set(home.location, Slot { sharing: slot.sharing.clone(), ..current });
                }
                let written = bindings.written(*location, &summary.effects.written);
                if written.is_empty() {
                    continue;
                }
                // Memory that was merged must not come to point at all the rest.
                let is_merged = matches!(location, Location::Input(at) if *at as usize >= bindings.inputs.len());
                let value = if is_merged { slot.value.retain_handles(&|_| false) } else { slot.value.clone() };
                self.write_back(&home, !slot.many, &written, &|frame, path| bring(frame, &value.project(path)));
            }
        }
        self.effects.spawned.extend(&summary.effects.spawned);
        self.store.speakers.extend(&summary.store.speakers);
        bring(self, &summary.result)
    }

    fn apply_outputs(&mut self, callee: FnId, effects: &Effects, rewrite: &Return<'_>, from_derived: bool) {
        self.effects.globals.extend(&effects.globals);
        self.effects.spoken = self.effects.spoken.merge(rewrite.token(effects.spoken));
        if let Some(said) = effects.last_words {
            self.effects.note_death(self.store.said.then(rewrite.token(said)));
        }
        if effects.outputs.is_empty() {
            return;
        }
        let origins: Vec<_> = rewrite.origins.iter().map(|taint| taint.step(self.span, StepKind::Passed)).collect();
        let rewrite = Return { origins: &origins, ..*rewrite };
        for (destination, output) in &effects.outputs {
            let output = match from_derived {
                true => output.rewritten(&Emergence { frame: self, from_derived }).rewritten(&rewrite),
                false => output.rewritten(&rewrite),
            };
            let destination = match destination {
                Destination::Demand(number) => Destination::Demand(self.pass_demand_on(callee, *number)),
                other => *other,
            };
            self.deliver(destination, output);
        }
    }

    /// Copies into the caller's memory at `home` the parts that the callee wrote.
    fn write_back(
        &mut self,
        home: &Place,
        is_sole: bool,
        written: &[Place],
        value_at: &dyn Fn(&Self, &[Projection]) -> Value,
    ) {
        let mut done: Option<&[Projection]> = None;
        let mut prefixes: Vec<_> = written
            .iter()
            .map(|place| {
                let fields = place.path.iter().take_while(|it| matches!(it, Projection::Field(field) if field.only));
                &place.path[..fields.count()]
            })
            .collect();
        prefixes.sort_unstable();
        let mut token = self.lazy_token();
        for prefix in prefixes {
            if done.is_none_or(|done| !prefix.starts_with(done)) {
                let (place, value) = (home.extended(prefix), value_at(self, prefix).or_det());
                self.overwrite(&place, is_sole && !place.is_summary(), &mut |old| old.assigned(&value, &mut token));
                done = Some(prefix);
            }
        }
        let condition = self.condition_for(home.location);
        for place in written.iter().map(|place| home.extended(&place.path)) {
            if !condition.is_empty() {
                let fields = place.path.iter().take_while(|it| matches!(it, Projection::Field(field) if field.only));
                let (outer, inner) = place.path.split_at(fields.count());
                let holder = Place::at(place.location).extended(outer);
                self.overwrite(&holder, true, &mut |old| old.under_at(inner, &condition));
            }
            self.note_write(&place);
        }
    }
}
