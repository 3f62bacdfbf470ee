//! State that no value shows, such as reference counts and the place of a shared file's cursor.
//!
//! Each kind is one cell for the whole program, so the rules for walks and threads apply to it.

use std::hash::Hash;

use det_check_ir::spec::Class;

use crate::body::frame::{Frame, Typed};
use crate::body::memory;
use crate::domain::{Family, InputPath, Location, Root, Tag, Taint, Target, Value};
use crate::facts::Idiom;
use crate::program::Ty;

pub(crate) fn named(frame: &mut Frame<'_>, name: impl Hash) -> Target {
    let location = Location::Input(InputPath::new(Root::LostCells(Tag::of(("state", name)).self_contained())));
    memory::touch(frame, location);
    Target::at(location).under(&frame.store.interference(location))
}

/// Uses something that threads may share, and returns those that may be using it too.
pub(crate) fn take_turn(frame: &mut Frame<'_>, name: impl Hash) -> Taint {
    let turns = named(frame, name);
    memory::update(frame, &Target { taint: Taint::NONE, ..turns.clone() }, Some(Family::Or), &Value::Det);
    turns.taint
}

/// Counts that a shared value gains or loses a handle, or that a cell is borrowed.
pub(crate) fn note_use(frame: &mut Frame<'_>, subject: &Typed) {
    if frame.types.is_counted(subject.ty) {
        let counts = Target { taint: Taint::NONE, ..named(frame, frame.types.counter(subject.ty)) };
        let which = memory::pointed_at(frame, subject).outline(None);
        memory::update(frame, &counts, Some(Family::Add), &which.into());
    }
}

/// What decides how many handles or borrows a value has.
pub(crate) fn uses(frame: &mut Frame<'_>, subject: &Typed) -> Taint {
    let counts = named(frame, frame.types.counter(subject.ty));
    let taint = frame.store.load(&counts).taint().union(&memory::pointed_at(frame, subject).outline(None));
    let is_cell = frame.types.class(frame.types.referent(subject.ty)) == Class::Cell;
    match frame.idiom(frame.site.expr) {
        Some(Idiom::MustSucceed { returns: false }) => Taint::NONE,
        // A guard that is not kept anywhere ends with its iteration.
        _ if is_cell && !frame.linked().keeps_guards => taint.across_runs(),
        _ => taint,
    }
}

/// Whether the receivers of the channels with this type of message have hung up.
pub(crate) fn receivers(frame: &mut Frame<'_>, end: Ty) -> Target {
    let message = frame.types.type_arg(frame.types.referent(end), 0);
    named(frame, ("receivers", frame.types.counter(message)))
}

/// What decides whether a channel has a receiver. Those that a thread drops when it has had every message are no race.
pub(crate) fn connected(frame: &mut Frame<'_>, sender: &Typed) -> Taint {
    let hung_up = receivers(frame, sender.ty);
    let dropped = frame.linked().counts(frame.types, sender.ty).then(|| named(frame, frame.types.counter(sender.ty)));
    let dropped = dropped.map_or(Taint::NONE, |it| frame.store.peek(&it.places).taint());
    frame.store.load(&hung_up).taint().union(&dropped)
}
