//! Finding out which variants an enum can be, so that code for the others is known not to run.

use det_check_ir::spec::Class;

use crate::body::frame::Frame;
use crate::body::memory;
use crate::domain::{FieldIndex, Kinds, Projection, Target, Value, Variant};
use crate::facts::{Content, Selection};
use crate::program::Owner;
use crate::summary::Question;

/// Notes that the `Option` at the target has a value.
pub(crate) fn assume_present(frame: &mut Frame<'_>, target: &Target) {
    refine(frame, target, &|old| match old.measure().symbols || !old.can_be(1).0 {
        true => old.clone(),
        false => Value::data(1, false, vec![old.field(FieldIndex::payload(1))]),
    });
}

/// Notes what has been found out about the target, if that is one piece of memory.
pub(crate) fn refine(frame: &mut Frame<'_>, target: &Target, found: &dyn Fn(&Value) -> Value) {
    if matches!(&target.places[..], [only] if !only.is_summary() && !frame.store.slot(only.location).many) {
        memory::requalify(frame, target, &mut |old| found(old));
    }
}

/// Runs the code for some values of an input, and asks the caller which value that is if the code panics or has a
/// source. A parameter may also decide whether the result gets a hash table, or whether a sort key is `None`.
pub(crate) fn asking<'a, R>(frame: &mut Frame<'a>, subject: &Value, code: impl FnOnce(&mut Frame<'a>) -> R) -> R {
    let (exits, sources, is_reached) = (frame.flow.exits.len(), frame.sources.get(), frame.store.live);
    let result = code(frame);
    let Some(path) = subject.inputs().first().filter(|_| is_reached) else { return result };
    let matters = match path.split_last() {
        Some(_) => !frame.store.live && frame.flow.exits.len() == exits,
        None if frame.body.is_some() => {
            let result = frame.ty(frame.function.result);
            let is_key =
                frame.function.owner == Owner::Closure && frame.types.class(result) == Class::Optional { present: 1 };
            is_key || frame.types.holds(result, Content::RandomTable)
        }
        None => false,
    };
    if matters || frame.sources.get() > sources {
        frame.ask(subject, Question::Variant);
    }
    result
}

/// A collection or an iterator, of which a test has left only some variants.
pub(crate) fn selected(collection: &Value, selection: &Selection) -> Value {
    if collection.measure().symbols
        || collection.element().measure().kinds.contains(Kinds::POINTER)
        || collection.element().is_never()
    {
        return collection.clone();
    }
    let path: Vec<_> = selection.path.iter().copied().map(Projection::Field).collect();
    let narrowed = |old: &Value| {
        let variant = |&(variant, count): &(u32, u32)| {
            let field = |index| old.field(FieldIndex { variant: Variant::at(variant), index, count, only: false });
            Value::data(variant, false, (0..count).map(field).collect())
        };
        let kept = selection.variants.iter().map(variant).fold(Value::Never, |all, it| all.join(&it));
        if kept.is_never() { old.clone() } else { kept.under(&old.outline(None)) }
    };
    collection
        .with_sequence(|_, sequence| sequence.element = sequence.element.modified(&path, &mut |old| narrowed(old)))
}
