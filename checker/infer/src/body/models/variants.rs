//! Finding out which variants an enum can be, so that code for the others is known not to run.

use crate::body::frame::Frame;

use crate::body::memory;
use crate::domain::{FieldIndex, Kinds, Label, Projection, Target, Value, Variant};
use crate::facts::Selection;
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

/// Asks the caller which variant an input is, if the code for one of them panics or yields something that
/// varies by itself. There were so many `exits` before that code.
pub(crate) fn ask_about_fallback(frame: &mut Frame<'_>, subject: &Value, yielded: &Value, exits: usize) {
    if subject.inputs().is_empty() {
        return;
    }
    let is_source = |label: &Label| label.origin().is_some_and(|it| !it.source.order_only);
    let is_a_part = subject.inputs().iter().all(|it| it.split_last().is_some());
    let panics = !frame.store.live && frame.flow.exits.len() == exits && is_a_part;
    if panics || yielded.measure().labels && yielded.is_leaf() && yielded.taint().labels().any(is_source) {
        frame.ask(subject, Question::Variant);
    }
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
