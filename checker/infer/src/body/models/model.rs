//! One run of the model in a function's spec.

use det_check_ir::Rule;
use det_check_ir::spec::{ExtraWord, Term, Word};

use crate::body::frame::{Frame, Typed};
use crate::domain::{Location, Taint, Value};
use crate::program::{Instance, Ty};
use crate::summary::{Question, Seen};

pub(crate) struct Model<'m> {
    pub(crate) callee: &'m Instance,
    pub(crate) args: &'m [Typed],
    pub(crate) result: Ty,
    pub(crate) variables: Vec<Typed>,
    /// Where each argument that is a closure keeps its captures between calls.
    pub(crate) homes: Vec<Option<Location>>,
    /// The scope that `return` leaves.
    pub(crate) depth: usize,
    /// Evaluates a word, whose operands are terms again.
    pub(crate) word: fn(&mut Frame<'_>, Word, &[Term], &mut Model<'_>) -> Typed,
    pub(crate) extra_word: fn(&mut Frame<'_>, ExtraWord, &[Term], &mut Model<'_>) -> Typed,
}

/// The name for an origin that the model makes.
pub(crate) fn name_of(frame: &mut Frame<'_>, rule: Rule, model: &Model<'_>) -> String {
    frame.note(Seen::Source(model.callee.clone(), rule));
    frame.types.short_name(model.callee.function)
}

pub(crate) fn new_source(frame: &mut Frame<'_>, rule: Rule, order_only: bool, model: &Model<'_>) -> Taint {
    let name = name_of(frame, rule, model);
    frame.originate(rule, &name, order_only, None)
}

/// A second look at what already varies, as at a timer, is no new origin.
pub(crate) fn source_unless(frame: &mut Frame<'_>, rule: Rule, known: &Value, model: &Model<'_>) -> Value {
    let taint = frame.store.taint_of(known);
    if taint.varies_across_runs() {
        return taint.into();
    }
    frame.asked.extend(taint.inputs().iter().map(|label| (label.path, Question::Varies)));
    taint.union(&new_source(frame, rule, false, model)).into()
}
