//! Tests for whether a key is new, which the order rule forgives if the guard makes every insertion.

use super::rule::any_symbolic;
use crate::body::frame::Frame;
use crate::domain::{Aspect, Change, Label, Location, Measure, Part, Path, Rewrite, SymbolPath, Taint, Target, Value};
use crate::facts::Guard;

/// The outcome of a guard's test on a collection, which was as given before the test.
pub(crate) fn outcome(frame: &Frame<'_>, guard: &Guard, collection: &Value, truth: Value) -> Value {
    let Some(state) = collection.carried().filter(|_| is_sound(frame, guard)) else { return truth };
    let novelty = state.reads(&[Part::Outline, Part::Aspect(Aspect::Novelty(guard.number))], None);
    let is_read = |label: &Label| matches!(label, Label::Part(part) if state.base.contains(part));
    truth.taint().filter(|label| !is_read(label)).union(&novelty).into()
}

/// A function's result, with which its caller may do more than the guarded code does.
pub(crate) fn exposed(result: &Value) -> Value {
    struct Exposed;

    impl Rewrite for Exposed {
        fn affects(&self, measure: Measure) -> bool {
            measure.symbols
        }

        fn label(&self, label: &Label) -> Option<Taint> {
            let Label::Part(part) = label else { return None };
            let (Part::Aspect(Aspect::Novelty(_)), rest) = part.path.parts().split_last()? else { return None };
            Some(Taint::of(Label::Part(SymbolPath { path: Path::new(rest), ..SymbolPath::clone(part) }.into())))
        }
    }
    Exposed.value(result)
}

/// Whether each variable of the guarded code is the same in every iteration, or is state that the rule follows.
fn is_sound(frame: &Frame<'_>, guard: &Guard) -> bool {
    let Some((body, _)) = frame.body else { return false };
    let outermost = frame.flow.walks.first().filter(|_| frame.key_symbols == 0).copied();
    let is_fixed = |local: &det_check_ir::Local| {
        let value = frame.store.slot(Location::Local(*local)).value;
        let is_outside = outermost.is_some_and(|depth| frame.flow.depths[local.0 as usize] as usize <= depth);
        (is_outside || local.0 < body.params) && is_steady(frame, &value, is_outside, 2)
    };
    guard.variables.iter().all(is_fixed) && !(guard.leaves_a_loop && frame.flow.walks.is_empty())
}

/// What a value from outside the walk holds of the element, it has by being written, and so is carried.
fn is_steady(frame: &Frame<'_>, value: &Value, is_outside: bool, levels: u32) -> bool {
    let mut is_overwritten = false;
    any_symbolic(value, &mut |it| is_overwritten |= it.is_carried() && it.change == Change::Overwrite { always: true });
    if is_overwritten || value.measure().carried {
        return !is_overwritten;
    }
    let targets = value.all_referents().into_iter().flat_map(|it| Target::evident(&it.into()).places);
    let is_followed = |place| {
        let target = frame.store.peek(&[place]);
        let is_captures = target.measure().locations && levels > 0;
        (is_outside || is_captures || target.measure().carried)
            && is_steady(frame, &target, is_outside, levels.saturating_sub(1))
    };
    !value.taint().varies_by_iteration() && (levels == 0 || targets.into_iter().all(is_followed))
}
