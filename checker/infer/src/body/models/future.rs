//! Futures that are polled side by side, so that it matters which of them is ready first.

use det_check_ir::Rule;
use det_check_ir::spec::{Class, Role, Word};

use super::model::{self, Model};
use super::thread;
use crate::body::frame::{Frame, Typed};
use crate::body::memory;
use crate::domain::{Code, Referent, Taint, Value};
use crate::facts::{Types, has_word};
use crate::program::{ExprKind, FnId, Ty};

/// The future of an `async fn` whose model has run. One of a channel keeps that, as it may have to wait for it.
pub(crate) fn finished(frame: &mut Frame<'_>, output: Value, receiver: Option<&Typed>) -> Value {
    let types = frame.types;
    let channel = receiver.filter(|it| frame.store.live && types.class(types.referent(it.ty)) == Class::SharedCell);
    let places = channel.map(|it| memory::cells_of(frame, &it.value, it.ty).places.to_vec()).unwrap_or_default();
    let cells = places.iter().map(|it| Referent::Cell(it.location));
    Value::leaf(Taint::NONE, Referent::normalize(cells.chain([Referent::Code(Code::Ready, output)]).collect()))
}

/// What decides the outcome of a closure that polls several futures and is content with one of them.
pub(super) fn race(frame: &mut Frame<'_>, code: &Typed, model: &Model<'_>) -> Taint {
    let types = frame.types;
    let Some(Code::Closure(closure)) = types.code(code.ty) else { return Taint::NONE };
    let mut polled = Vec::new();
    if !list_polled(types, closure.function, &mut polled) || polled.len() < 2 {
        return Taint::NONE;
    }
    let values = std::slice::from_ref(&code.value);
    let cells = thread::cells_in(frame, values);
    let is_timer = |ty: &Ty| types.properties(types.referent(*ty)).says == Some(Rule::Time);
    let is_written = |cell: &_| frame.store.slot(*cell).sharing.is_some_and(|it| !it.writers.is_empty());
    let mut is_running = false;
    thread::for_each_referent(frame, values, &mut |it| is_running |= matches!(it, Referent::Thread(_)));
    if is_running || polled.iter().any(is_timer) || cells.iter().any(is_written) {
        return model::new_source(frame, Rule::Concurrency, false, model);
    }
    cells.iter().fold(Taint::NONE, |all, cell| all.union(&frame.store.interference(*cell).only_inputs()))
}

/// Lists the types of the futures that a closure polls. Returns false if it goes on to take the results of all.
fn list_polled(types: &Types<'_>, closure: FnId, polled: &mut Vec<Ty>) -> bool {
    let Some(body) = types.program.body(closure) else { return true };
    let mut takes_one = true;
    body.value.for_each_inside(&mut |expr| match &expr.kind {
        ExprKind::Closure { body, .. } => takes_one &= list_polled(types, *body, polled),
        ExprKind::Call { callee, .. } => {
            let has = |word| types.model(callee).is_some_and(|it| has_word(it, &[word]));
            if types.library.role(Role::Poll).contains(&callee.function) || has(Word::Run) {
                polled.extend(callee.args.first());
            } else {
                takes_one &= !has(Word::Join);
            }
        }
        _ => {}
    });
    takes_one
}
