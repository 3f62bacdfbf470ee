//! Environment variables, of which some are inputs.

use det_check_ir::{CrateKind, Label as LoopLabel, Rule, Source};

use super::model;
use super::model::Model;
use crate::body::control;
use crate::body::frame::Frame;
use crate::body::order::walk;
use crate::body::order::walk::Iteration;
use crate::domain::{Fact, FieldIndex, Location, Name, OriginKind, Part, Path, Sequence, Shape, Taint, Value};

/// The origin of a variable, unless it is an input.
pub(crate) fn variable(frame: &mut Frame<'_>, name: &Value, model: &Model<'_>) -> Taint {
    match name.fact() {
        Some(&Fact::Name(Name::Input { for_builds, .. })) if relies_on_input(frame, for_builds) => Taint::NONE,
        Some(Fact::Name(Name::Input { .. })) => {
            let source = Source {
                rule: Rule::Env,
                order_only: false,
                name: frame.types.short_name(model.callee.function),
                subject: None,
            };
            frame.origin(source, OriginKind::Supposed).into()
        }
        _ => model::new_source(frame, Rule::Env, false, model),
    }
}

fn relies_on_input(frame: &Frame<'_>, for_builds: bool) -> bool {
    let is_binary = frame.types.program.krate(frame.function.krate).kind == CrateKind::Binary;
    !(for_builds && is_binary && frame.facts.contracts.in_use)
}

/// Every variable, as a pair of its name and its value.
pub(crate) fn variables(frame: &mut Frame<'_>, model: &Model<'_>) -> Sequence {
    let origin = model::new_source(frame, Rule::Env, false, model);
    Sequence {
        len: origin.clone(),
        order: origin,
        element: Value::tuple(vec![Fact::Name(Name::Listed).into(), Value::Det]),
        unique: vec![Path::new(&[Part::Field(FieldIndex::KEY)])],
        complete: true,
        ..Sequence::default()
    }
}

pub(crate) fn may_start_with(frame: &Frame<'_>, text: &Value, prefix: &Value) -> bool {
    !matches!(
        (text.fact(), prefix.fact()),
        (Some(Fact::Name(Name::Other)), Some(&Fact::Name(Name::Input { for_builds, is_prefix: true })))
            if relies_on_input(frame, for_builds)
    )
}

/// A walk of which only the effects count.
pub(crate) fn for_each<'a>(
    frame: &mut Frame<'a>,
    sequence: Sequence,
    label: Option<LoopLabel>,
    body: Iteration<'_, 'a>,
) {
    let sequence = without_idle_variables(frame, sequence, label, body, |_| true);
    walk::walk(frame, &sequence, label, body);
}

/// Reduces a listing of the environment to the inputs, if for every other variable `body` has no
/// effect and yields something that `is_dropped`. Their order still varies.
pub(crate) fn without_idle_variables<'a>(
    frame: &mut Frame<'a>,
    sequence: Sequence,
    label: Option<LoopLabel>,
    body: Iteration<'_, 'a>,
    is_dropped: impl FnOnce(&Value) -> bool,
) -> Sequence {
    let is_untouched = sequence.complete
        && sequence.order.is_certain()
        && sequence.order == sequence.len
        && sequence.pending.is_never()
        && !sequence.element.measure().causes;
    let other = if is_untouched { as_other(&sequence.element) } else { return sequence };
    if other == sequence.element || !frame.store.live {
        return sequence;
    }
    let (store, control, exits) = (frame.store.clone(), frame.flow.control.clone(), frame.flow.exits.len());
    control::open(frame, label);
    let (yielded, effects) = frame.observing(|frame| body(frame, other));
    let outlives = |location| matches!(location, Location::Input(_)) || store.get(location).is_some();
    let is_idle = frame.store.live
        && frame.flow.exits.len() == exits
        && effects.is_silent()
        && !effects.written.iter().any(|place| outlives(place.location));
    control::close(frame, Value::Det);
    frame.flow.exits.truncate(exits);
    (frame.store, frame.flow.control) = (store, control);
    match is_idle && is_dropped(&yielded) {
        true => Sequence { len: Taint::NONE, complete: false, ..sequence },
        false => sequence,
    }
}

/// An element of a listing, as it is for a variable that is no input.
fn as_other(element: &Value) -> Value {
    match element.node().map(|node| &node.shape) {
        _ if element.fact() == Some(&Fact::Name(Name::Listed)) => element.with_fact(Fact::Name(Name::Other)),
        Some(Shape::Data(_)) => element.map_children(&mut as_other),
        _ => element.clone(),
    }
}
