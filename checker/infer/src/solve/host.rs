//! The frames that stand for whatever starts a function: the system, the compiler or a library's caller.

use std::collections::BTreeSet;

use det_check_ir::spec::{Class, Role};
use det_check_ir::{ApiExit, Sink, StaticId, StepKind};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::entries::Start;
use super::supply::{add_to_lost_cells, lasting};
use super::witness::{Rows, Witness};
use crate::body::contracts::member;
use crate::body::export::Export;
use crate::body::frame::{Frame, Typed};
use crate::body::interpreter::bare_frame;
use crate::body::models::destructor;
use crate::body::{apply, control, export, memory, outputs};
use crate::domain::{FieldIndex, Hop, InputPath, Keys, Location, Noting, Rewrite, Root, Slot, Store, Taint, Value};
use crate::facts::Content;
use crate::limits::{DEEPEST_GROWING_TYPE, DEEPEST_NESTING, MOST_EXPORTED_PARTS};
use crate::program::reads::{self, Read};
use crate::program::{FnId, Ty, TyKind};
use crate::summary::{Channel, Evidence};

/// What counts of all that a host leads to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Purpose {
    Program,
    /// The same, reached from this exported function or macro.
    Exported(FnId),
    /// The code is not known to run, so only its contracts count.
    Contracts,
}

pub(crate) type Hosts = Vec<(Purpose, Evidence)>;

/// What one call leaves behind.
pub(super) struct Ended {
    pub(super) evidence: Evidence,
    /// The statics, and the cells that they lead to.
    pub(super) store: Store,
    /// The private fields of what the caller got.
    pub(super) kept: Vec<(Ty, FieldIndex, Value)>,
    /// The statics that it used, and the memory that its arguments led to.
    pub(super) used: BTreeSet<Location>,
}

pub(super) fn host<'s>(witness: &'s Witness<'s>, id: FnId, store: &Store) -> Option<Frame<'s>> {
    let program = witness.facts.program;
    let span = program.function(id).span.or_else(|| Some(program.body(id)?.value.span))?;
    let mut frame = bare_frame(witness.facts, witness, program.any_instance(id), span);
    (frame.store, frame.is_derived, frame.obligations.is_host) = (store.clone(), false, true);
    control::open(&mut frame, None);
    Some(frame)
}

/// The hosts with their callees under the numbers of the solver's table.
pub(super) fn in_table(hosts: &Hosts, rows: &Rows) -> Hosts {
    hosts.iter().map(|(purpose, evidence)| (*purpose, evidence.renumbered(|it| rows.of(it, &[])))).collect()
}

/// The statics as their initialisers leave them. One may read another, so that is repeated.
pub(super) fn initial_statics(witness: &Witness<'_>) -> (Store, Hosts) {
    let facts = witness.facts;
    let is_state = |id: &&StaticId| facts.bodies.constant_static(**id).is_none();
    let (mut statics, mut hosts) = (Store::empty(), Hosts::new());
    for _ in 0..DEEPEST_NESTING {
        let mut next = Store::empty();
        hosts.clear();
        for id in facts.program.statics.iter().filter(is_state) {
            let declared = facts.program.static_(*id);
            let Some(mut frame) = declared.initializer.and_then(|it| host(witness, it, &statics)) else { continue };
            // The frame is at the static's name, which an edit can only replace together with the body.
            reads::note(Read::Body(frame.instance.function));
            let own = Location::Input(InputPath::new(Root::Static(*id)));
            let cells = statics.reachable(statics.get(own).map(|slot| &slot.value));
            frame.store.retain(|location| !cells.contains(&location));
            frame.obligations.is_host = false;
            let initializer = frame.instance.clone();
            let value = apply::call_body(&mut frame, &initializer, &[]);
            let value = member::check_initializer(&mut frame, declared, value);
            let cells = frame.store.reachable([&value]).into_iter().filter(|it| it.input().is_none());
            for (location, slot) in cells.map(|it| (it, frame.store.slot(it))).chain([(own, Slot::of(value.clone()))]) {
                next.set(location, Slot { value: slot.value.without_inputs().without_plain_parts().or_det(), ..slot });
            }
            outputs::flush(&mut frame);
            hosts.push((Purpose::Program, frame.observations.into()));
        }
        if std::mem::replace(&mut statics, next) == statics {
            break;
        }
    }
    (statics, hosts)
}

/// Calls the frame's own function.
pub(super) fn start(mut frame: Frame<'_>, start: Start, args: &[Typed]) -> Ended {
    let (types, instance) = (frame.types, frame.instance.clone());
    let mut used: BTreeSet<_> = frame.store.reachable(args.iter().map(|it| &it.value)).into_iter().collect();
    frame.roots = Some(BTreeSet::new());
    let mut result = Typed::new(Value::Det, frame.ty(frame.function.result));
    result.value = frame.call(&instance, args, result.ty);
    if let TyKind::Future { output } = types.kind(result.ty) {
        result = Typed::new(frame.run_future(&result, output), output);
    }
    result.value = result.value.without_inputs();
    let mut export = Export::new(MOST_EXPORTED_PARTS);
    match start {
        Start::Program => {
            for report in types.library.role(Role::Report) {
                let status =
                    frame.call(&types.method_at(*report, &[result.ty]), std::slice::from_ref(&result), types.unknown);
                outputs::emit(&mut frame, Sink::ExitStatus, None, &status, Keys::default());
            }
            destructor::drop_thread_locals(&mut frame);
        }
        Start::Macro => outputs::emit(&mut frame, Sink::Macro, None, &result.value, Keys::default()),
        Start::Api if frame.store.live => export_all(&mut frame, args, &result, &mut export),
        Start::Api | Start::Unobserved => {}
    }
    let mut seen = FxHashSet::default();
    export.hidden.iter().for_each(|(.., part)| keep_cells(&mut frame, part, &mut seen));
    outputs::flush(&mut frame);
    let handed_over = frame.effects.outputs.iter().filter_map(|(it, output)| match it.channel {
        Channel::Field(owner, field) => Some((owner, field, output.value.clone().into())),
        _ => None,
    });
    let hidden = export.hidden.into_iter().map(|(owner, field, part)| (owner, field, part.value));
    let stored = |(owner, field, value): (Ty, FieldIndex, Value)| {
        (owner, field, Noting(Hop::step(frame.span, StepKind::Stored)).value(&lasting(&value)))
    };
    let kept = hidden.chain(handed_over).map(stored).filter(|(.., value)| !value.is_plain()).collect();
    used.extend(frame.roots.into_iter().flatten().map(Location::Input));
    let mut store = frame.store;
    let cells = store.reachable(store.inputs().iter().map(|(_, slot)| &slot.value));
    store.retain(|location| location.input().is_some() || cells.contains(&location));
    (store.output_so_far, store.printing_threads) = Default::default();
    Ended { evidence: frame.observations.into(), store, kept, used }
}

/// Shows the caller a function's result, and what it wrote through the arguments.
fn export_all(frame: &mut Frame<'_>, args: &[Typed], result: &Typed, export: &mut Export) {
    let declared = frame.facts.contracts.contract(frame.instance.function);
    let taint = export::visible_taint(frame, result, frame.function.hides_result, export);
    // A declared qualifier tells the caller what to expect.
    if declared.result.is_none() {
        outputs::emit(frame, Sink::Api, Some(ApiExit::Result), &taint.into(), Keys::default());
    }
    for (at, arg) in args.iter().enumerate() {
        let mut is_written = false;
        arg.value.for_each_location(&mut |location| {
            is_written |= frame.effects.written.iter().any(|it| it.location == location)
        });
        let is_cell = frame.types.class(frame.types.peeled(arg.ty)) == Class::Cell;
        // What goes to the caller's own writer has been shown where it was written.
        let ty = frame.types.referent(arg.ty);
        let is_callers =
            matches!(frame.types.kind(ty), TyKind::Dyn(_)) || frame.types.class(ty) == Class::Stream(Sink::Api);
        if is_written || is_cell {
            export.start_over();
            let shown = frame
                .effects
                .outputs
                .iter()
                .filter(|(it, _)| is_callers && matches!(it.channel, Channel::Sink(Sink::Api, _)));
            let shown = shown.fold(Taint::NONE, |all, (_, output)| all.union(&output.taint()));
            let taint = export::visible_taint(frame, arg, false, export).beyond(&shown);
            if declared.result.is_none() && declared.param(at).is_none() {
                outputs::emit(frame, Sink::Api, Some(ApiExit::Argument), &taint.into(), Keys::default());
            }
        }
    }
}

/// Later calls find the cells of a stored value by their type.
fn keep_cells(frame: &mut Frame<'_>, typed: &Typed, seen: &mut FxHashSet<(Ty, Value)>) {
    let types = frame.types;
    let ty = types.peeled(typed.ty);
    if !typed.value.measure().locations
        || !types.holds(ty, Content::Cell)
        || types.program.depth(ty) > DEEPEST_GROWING_TYPE
        || !seen.insert((ty, typed.value.clone()))
    {
        return;
    }
    let parts = match (types.class(ty), types.fields(ty)) {
        (Class::Cell | Class::SharedCell, _) => {
            let contents = memory::open_cell(frame, &typed.value, ty);
            let contents = frame.store.load(&contents);
            add_to_lost_cells(frame, ty, &contents);
            vec![Typed::new(contents, types.type_arg(ty, 0))]
        }
        (_, Some(fields)) if typed.value.as_data().is_some() => {
            fields.iter().map(|(field, ty)| Typed::new(types.fitted(typed.value.field(*field), *ty), *ty)).collect()
        }
        (_, Some(_)) => {
            // A value without a shape does not tell which of its cells is of which type.
            let contents = Value::from(frame.store.taint_of(&typed.value));
            types.cells_in(ty).into_iter().for_each(|cell| add_to_lost_cells(frame, cell, &contents));
            Vec::new()
        }
        _ => vec![Typed::new(typed.value.element(), types.element_type(ty))],
    };
    parts.iter().for_each(|part| keep_cells(frame, part, seen));
}
