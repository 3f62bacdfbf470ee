//! The loops of the language, which are walks whenever they take the elements of something in turn.

use det_check_ir::spec::Class;
use det_check_ir::{Expr, ExprKind, Label, Ty, Walk, WalkSource};

use super::{Frame, Iteration, Target, idiom};
use crate::domain::{Field, Sequence, Store, Value};

impl<'a> Frame<'a> {
    pub(super) fn loop_expression(&mut self, label: Label, body: &Expr) -> Value {
        self.scoped(Some(label), |frame| {
            let first_exit = frame.flow.exits.len();
            if let Some(call) = idiom::first_call(body) {
                let run = |frame: &mut Self, element| {
                    frame.pulled = Some((call, frame.pull_result(call, element)));
                    frame.eval(body)
                };
                if frame.drain(call, &mut |frame, element| run(frame, Some(element))) {
                    run(frame, None);
                }
            }
            if frame.store.live {
                frame.repeat(|frame| frame.eval(body));
            }
            // Other threads see what a loop without end writes, so its state must not be lost.
            if frame.flow.exits.len() == first_exit {
                frame.exit(0, Value::Det);
            }
            frame.store = Store::default();
            Value::Never
        })
    }

    pub(super) fn walk_expression(&mut self, walk: &Walk) -> Value {
        let mut body = |frame: &mut Self, element| {
            frame.scoped(None, |frame| {
                frame.declare(&[walk.element]);
                frame.initialize(walk.element, element);
                frame.eval(&walk.body)
            })
        };
        match &walk.source {
            WalkSource::Iterable(source) => {
                let iterable = self.typed(source);
                self.at(source, |frame| {
                    let sequence = frame.items(&iterable);
                    frame.for_each(sequence, Some(walk.label), &mut body);
                });
            }
            WalkSource::Pull(call) => drop(self.scoped(Some(walk.label), |frame| {
                if !frame.drain(call, &mut body) {
                    frame.pull(call, walk.label, &mut body);
                }
                Value::Det
            })),
        }
        Value::tuple(Vec::new())
    }

    /// A walk of which only the effects count.
    pub(crate) fn for_each(&mut self, sequence: Sequence, label: Option<Label>, body: Iteration<'_, 'a>) {
        let sequence = self.without_idle_variables(sequence, label, body, |_| true);
        self.walk(&sequence, label, body);
    }

    fn pull(&mut self, call: &Expr, label: Label, body: Iteration<'_, 'a>) {
        let (present, absent) = self.presence(call.ty);
        self.repeat(|frame| {
            let next = frame.eval(call);
            let options = [present, absent].into_iter().filter(|variant| next.can_be(*variant).0);
            frame.choose(&next.outline(None), options, |frame, variant| match variant == present {
                true => body(frame, next.field(Field::payload(present)).or_det()),
                false => frame.exit(frame.depth_of(label), Value::tuple(Vec::new())),
            })
        });
        self.store = Store::default();
    }

    /// What `call` returns when it finds this element, or none.
    pub(super) fn pull_result(&self, call: &Expr, element: Option<Value>) -> Value {
        let (present, absent) = self.presence(call.ty);
        match element {
            Some(element) => Value::data(present, false, vec![element]),
            None => Value::data(absent, false, if present == 0 { vec![Value::Det] } else { Vec::new() }),
        }
    }

    /// The variants of an `Option` or `Result` with and without an element.
    fn presence(&self, ty: Ty) -> (u32, u32) {
        match self.engine.class(self.ty(ty)) {
            Class::Optional { present } => (present, 1 - present),
            _ => (1, 0),
        }
    }

    /// Runs a loop as a walk, if `call` takes the elements of something unordered one by one. Returns
    /// whether that has used them all up.
    fn drain(&mut self, call: &Expr, body: Iteration<'_, 'a>) -> bool {
        let call = if let ExprKind::Await(call) = &call.kind { call } else { call };
        let ExprKind::Call { callee, args } = &call.kind else { return false };
        let callee = self.instantiate(callee);
        let pulls = self.engine.library.function(callee.function, &callee.args).is_some_and(|spec| spec.pulls);
        // An iterator that is made anew in each iteration is never used up.
        let is_variable = |source: &Expr| match &source.kind {
            ExprKind::Borrow { place, .. } => idiom::is_variable_or_field(place),
            _ => idiom::is_variable_or_field(source),
        };
        let ([source], true) = (&args[..], pulls && args.iter().all(is_variable)) else { return false };
        let before = self.store.clone();
        let source = self.typed(source);
        let collection = source.with(self.dereference(&source.value), self.engine.referent(source.ty));
        let sequence = self.at(call, |frame| frame.items(&collection));
        if sequence.order.is_empty() {
            self.store = before;
            return false;
        }
        let is_emptied = collection.value.as_sequence().is_some()
            || collection.value.handles().is_empty() && !self.engine.is_local_adt(collection.ty);
        let target = Target::of(&source.value);
        let leave = |frame: &mut Self, rest: Sequence| {
            if is_emptied {
                frame.assign(&target, &rest.into());
                frame.obligations.forget_writes();
            }
        };
        // The body may look at what is left, and an early exit leaves it behind.
        let mut rest = self.positional(sequence.clone());
        rest.len.add(&sequence.order);
        leave(self, rest);
        let written = self.walk(&sequence, None, body).written;
        let refills = written.iter().any(|place| target.places.iter().any(|source| source.overlaps(place)));
        if !refills {
            leave(self, Sequence::default());
        }
        !refills
    }
}
