//! Finding out which variants an enum can be, so that code for the others is known not to run.

use crate::body::frame::Frame;
use crate::body::order::walk::Iteration;
use crate::body::{control, memory};
use crate::domain::{Data, Fact, FieldIndex, Label, Projection, Shape, Target, Value};
use crate::limits::MOST_TRIED_VARIANTS;
use crate::summary::Question;

/// Notes that the `Option` at the target has a value.
pub(crate) fn assume_present(frame: &mut Frame<'_>, target: &Target) {
    if matches!(&target.places[..], [only] if !only.is_summary() && !frame.store.slot(only.location).many) {
        memory::requalify(frame, target, &mut |old| match old.measure().symbols || !old.can_be(1).0 {
            true => old.clone(),
            false => Value::data(1, false, vec![old.field(FieldIndex::payload(1))]),
        });
    }
}

/// Asks the caller which variant an input is, if the code for one of them panics or yields something that
/// varies by itself.
pub(crate) fn ask_about_fallback(frame: &mut Frame<'_>, subject: &Value, yielded: &Value) {
    if subject.inputs().is_empty() {
        return;
    }
    let is_source = |label: &Label| label.origin().is_some_and(|it| !it.source.order_only);
    let panics_in_a_walk = !frame.store.live && !frame.flow.walks.is_empty() && subject.measure().symbols;
    if panics_in_a_walk || yielded.measure().labels && yielded.is_leaf() && yielded.taint().labels().any(is_source) {
        frame.ask(subject, Question::Variant);
    }
}

/// An element without the variants that a test is certain to reject, at the given path inside it.
pub(crate) fn accepted<'a>(
    frame: &mut Frame<'a>,
    element: &Value,
    path: &[Projection],
    test: Iteration<'_, 'a>,
) -> Value {
    let part = element.project(path);
    let Some(data) = part.as_data().filter(|it| part.is_closed() && !it.is_erased() && !element.measure().symbols)
    else {
        return element.clone();
    };
    if !(2..=MOST_TRIED_VARIANTS).contains(&data.variants.len()) || !frame.store.live {
        return element.clone();
    }
    let with = |variants: Vec<_>| {
        let narrowed = part.edit(|node| node.shape = Shape::Data(Data { variants, ..data.clone() }));
        element.modified(path, &mut |_| narrowed.clone())
    };
    let mut kept = data.variants.clone();
    kept.retain(|variant| {
        let (store, control, exits) = (frame.store.clone(), frame.flow.control.clone(), frame.flow.exits.len());
        control::open(frame, None);
        let (truth, _) = frame.observing(|frame| test(frame, with(vec![variant.clone()])));
        control::close(frame, Value::Det);
        frame.flow.exits.truncate(exits);
        (frame.store, frame.flow.control) = (store, control);
        truth.fact() != Some(&Fact::Bool(false))
    });
    if kept.is_empty() { element.clone() } else { with(kept) }
}
