//! Blocks and their statements.

use det_check_ir::{BindMode, Local, Span, StepKind};

use super::{looping, pattern};
use crate::body::contracts::function;
use crate::body::frame::{Frame, Typed};
use crate::body::models::{destructor, sequence, variants};
use crate::body::{control, memory};
use crate::domain::{Location, Sequence, Target, Value};
use crate::facts::{Content, Idiom};
use crate::program::{Block, Expr, ExprId, Pattern, Statement, Ty};

pub(crate) fn eval_block(frame: &mut Frame<'_>, block: &Block) -> Value {
    control::open(frame, block.label);
    control::declare(frame, &block.locals);
    let value = rest_of(frame, block, 0);
    control::close(frame, value)
}

/// Runs a block from the statement at `start`. The tail comes after the last statement.
fn rest_of(frame: &mut Frame<'_>, block: &Block, start: usize) -> Value {
    let mut value = Value::Det;
    for at in start..=block.statements.len() {
        let first = block.statements.get(at).map(Statement::value).or(block.tail.as_deref());
        if let Some(Idiom::TwoPulls { variable, first, second }) = first.and_then(|it| frame.idiom(it.id))
            && let Some(elements) = unordered_elements(frame, variable)
        {
            return with_one_and_with_more(frame, variable, &elements, first, second, |frame| {
                let value = eval_statement(frame, block, at);
                if at < block.statements.len() { rest_of(frame, block, at + 1) } else { value }
            });
        }
        value = eval_statement(frame, block, at);
    }
    value
}

fn eval_statement(frame: &mut Frame<'_>, block: &Block, at: usize) -> Value {
    let Some(statement) = block.statements.get(at) else { return frame.eval_or_unit(block.tail.as_deref()) };
    match statement {
        Statement::Expr(expr) => {
            let value = frame.eval(expr);
            if frame.types.has_destructors {
                frame.at(expr, |frame| destructor::drop_value(frame, &Typed::new(value, frame.ty(expr.ty))));
            }
        }
        Statement::Let { pattern, value, otherwise } => bind(frame, pattern, value, otherwise.as_deref()),
    }
    forget_dead(frame, statement);
    Value::Det
}

/// Keeps memory small in a long block, where each branch would otherwise copy all of its variables.
fn forget_dead(frame: &mut Frame<'_>, statement: &Statement) {
    let Some((_, layout)) = frame.body.as_ref().filter(|_| !frame.facts.contracts.in_use) else { return };
    for local in layout.dead_after(statement) {
        if !(frame.types.has_destructors && frame.types.holds(frame.ty(frame.local(*local).ty), Content::Destructor)) {
            frame.store.remove(Location::Local(*local));
        }
    }
}

fn bind(frame: &mut Frame<'_>, pattern: &Pattern, value: &Expr, otherwise: Option<&Expr>) {
    if let Pattern::Bind { local, mode: BindMode::Value, inner: None } = pattern {
        let bound = frame.eval(value);
        let bound = function::check_let(frame, *local, value.span, bound);
        return memory::initialize(frame, *local, bound);
    }
    let subject = pattern::eval_scrutinee(frame, value, [pattern]);
    let outcome = frame.at(value, |frame| pattern::match_pattern(frame, pattern, &subject));
    if let Some(otherwise) = otherwise.filter(|_| outcome.can_fail) {
        let paths = [outcome.can_match.then_some(None), Some(Some(otherwise))];
        let condition = outcome.condition().step(value.span, StepKind::Branch);
        control::choose(frame, &condition, paths.into_iter().flatten(), |frame, path| {
            variants::asking(frame, &subject.value, |frame| frame.eval_or_unit(path))
        });
    }
}

fn unordered_elements(frame: &Frame<'_>, variable: Local) -> Option<Sequence> {
    let value = &frame.store.get(Location::Local(variable))?.value;
    (value.order().is_certain() && !value.measure().carried).then(|| value.to_sequence())
}

/// Follows code twice that asks for a second element. With at most one there is no order and no
/// second. With more, the second is certain to be there.
fn with_one_and_with_more<'a>(
    frame: &mut Frame<'a>,
    variable: Local,
    elements: &Sequence,
    first: (ExprId, Span),
    (second, ty): (ExprId, Ty),
    mut run: impl FnMut(&mut Frame<'a>) -> Value,
) -> Value {
    control::choose(frame, &elements.len, [false, true], |frame, has_more| {
        let element = has_more
            .then(|| frame.at_position(first, |frame| sequence::positional(frame, elements.clone()).element.or_det()));
        if !has_more {
            memory::requalify(frame, &Target::at(Location::Local(variable)), &mut Value::with_one_at_most);
        }
        frame.pulled = Some((second, looping::pull_result(frame, ty, element)));
        let value = run(frame);
        frame.pulled = None;
        value
    })
}
