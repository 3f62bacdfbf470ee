//! Frames that run on all the layers of the interpreter.

use std::collections::BTreeSet;

use det_check_ir::{Local, Span};
use rustc_hash::FxHashMap;

use super::calls::{callable, dispatch};
use super::eval::expr;
use super::flow::ControlState;
use super::frame::{Frame, Interpreter, Site, Typed};
use super::models::{comparison, destructor};
use super::obligations::Obligations;
use crate::domain::{Path, Store, Target, Value};
use crate::facts::Facts;
use crate::program::{Expr, Instance, Ty, hash_of};
use crate::summary::{Effects, Observations, Subject, Summaries};

struct Layers;

/// A frame without a body or a budget, which stands at `span` in `instance`.
pub(crate) fn bare_frame<'a>(
    facts: Facts<'a>,
    summaries: &'a dyn Summaries,
    instance: Instance,
    span: Span,
) -> Frame<'a> {
    let function = facts.program.function(instance.function);
    let is_foreign = facts.program.is_open(function.krate);
    Frame {
        facts,
        types: facts.types,
        summaries,
        function,
        body: None,
        is_derived: function.derived || is_foreign,
        is_foreign,
        is_coarse: false,
        muted: None,
        deepest_type: 0,
        sorts_maps: false,
        store: Store::empty(),
        flow: ControlState::default(),
        effects: Effects::default(),
        obligations: Obligations::default(),
        observations: Observations::default(),
        asked: BTreeSet::new(),
        touched: None,
        roots: None,
        span,
        site: Site { subject: hash_of(("host", &instance)), ..Site::default() },
        instance,
        assigning: None,
        pulled: None,
        guard: 0,
        sources: 0.into(),
        made: None,
        next_symbol: 0,
        key_symbols: 0,
        next_scratch: 0,
        steps_left: u64::MAX,
        cost_of_callees: 0,
        substitution: FxHashMap::default(),
        interpreter: &Layers,
    }
}

pub(crate) fn frame_of<'a>(facts: Facts<'a>, summaries: &'a dyn Summaries, subject: &Subject) -> Frame<'a> {
    let (probe, anchor) = facts.probe;
    let instance = subject.body().cloned().unwrap_or_else(|| Instance { function: probe, args: [].into() });
    let mut frame = bare_frame(facts, summaries, instance, anchor);
    frame.site.subject = hash_of(subject);
    frame.deepest_type = subject.types().iter().map(|ty| facts.program.depth(*ty)).max().unwrap_or(0);
    frame.is_derived |= subject.body().is_none();
    frame.body = subject.body().and_then(|it| facts.program.body(it.function).zip(facts.bodies.layout(it.function)));
    if let Some((body, _)) = frame.body {
        frame.span = body.value.span;
        frame.flow.depths = vec![1; body.locals.len()];
        if !frame.instance.args.is_empty() {
            frame.substitution = facts.program.substitute_each(&body.generic_types, &frame.instance.args);
        }
    }
    frame
}

impl Interpreter for Layers {
    fn eval(&self, frame: &mut Frame<'_>, expr: &Expr) -> Value {
        expr::eval(frame, expr)
    }

    fn read(&self, frame: &mut Frame<'_>, expr: &Expr) -> Value {
        expr::read(frame, expr)
    }

    fn place(&self, frame: &mut Frame<'_>, expr: &Expr) -> Target {
        expr::eval_place(frame, expr)
    }

    fn call(&self, frame: &mut Frame<'_>, callee: &Instance, args: &[Typed], result: Ty) -> Value {
        dispatch::call(frame, callee, args, result)
    }

    fn call_at(&self, frame: &mut Frame<'_>, home: &Target, ty: Ty, args: &[Typed], result: Ty) -> Value {
        callable::call_at(frame, home, ty, args, result)
    }

    fn call_with_anything(&self, frame: &mut Frame<'_>, callee: &Typed, arg: &Value) -> Value {
        callable::call_with_anything(frame, callee, arg)
    }

    fn run_future(&self, frame: &mut Frame<'_>, future: &Typed, output: Ty) -> Value {
        callable::run_future(frame, future, output)
    }

    fn drop_local(&self, frame: &mut Frame<'_>, local: Local) {
        destructor::drop_local(frame, local)
    }

    fn identities(&self, frame: &mut Frame<'_>, table: Ty) -> Vec<Path> {
        comparison::identities(frame, table)
    }
}
