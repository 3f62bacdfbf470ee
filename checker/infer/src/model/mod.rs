//! Calls into libraries: running the models in their specs, and the rule for those without one.

mod assumed;
mod collection;
mod comparison;
mod construction;
mod environment;
mod observation;
mod output;
mod pointer;
mod sequence;
mod thread;
mod word;

use det_check_ir::spec::{FunctionSpec, Term};
use det_check_ir::{Instance, Ty, TyKind};

use crate::domain::{Code, Handle, Keys, Location, Taint, Value};
use crate::interpret::{Frame, Target, Typed};
use crate::types::Content;

/// One run of a model.
struct Model<'m> {
    callee: &'m Instance,
    args: &'m [Typed],
    result: Ty,
    variables: Vec<Typed>,
    /// Where each argument that is a closure keeps its captures between calls.
    homes: Vec<Option<Location>>,
    /// The scope that `return` leaves.
    depth: usize,
}

impl Frame<'_> {
    pub(crate) fn call_spec(&mut self, spec: &FunctionSpec, callee: &Instance, args: &[Typed], result: Ty) -> Value {
        let engine = self.engine;
        for (param, arg) in spec.params.iter().zip(args) {
            param.sink.into_iter().for_each(|sink| self.emit(sink, None, &arg.value, Keys::default()));
        }
        let value = self.call_specified(spec, callee, args, result, |frame, args| match &spec.model {
            Some(term) => match engine.kind(result) {
                TyKind::Future { output } => {
                    Handle::Code(Code::Ready, frame.run_model(term, spec.params.len(), callee, args, output)).into()
                }
                _ => frame.run_model(term, spec.params.len(), callee, args, result),
            },
            None => frame.assume(callee, args, result),
        });
        if !spec.forgets {
            self.drop_consumed(args, result);
        }
        if engine.kind(result) == TyKind::Never { self.diverge() } else { value }
    }

    /// Drops the arguments that a library function has nowhere to keep.
    fn drop_consumed(&mut self, args: &[Typed], result: Ty) {
        let engine = self.engine;
        if !engine.has_destructors || engine.holds(result, Content::Destructor) {
            return;
        }
        let can_keep =
            |arg: &Typed| engine.pointee(arg.ty).is_some() || matches!(engine.kind(arg.ty), TyKind::Ref { .. });
        if !args.first().is_some_and(can_keep) {
            args.iter().for_each(|arg| self.drop_value(arg));
        }
    }

    fn run_model(&mut self, term: &Term, arity: usize, callee: &Instance, args: &[Typed], result: Ty) -> Value {
        if let Term::Variable(at) = term {
            return args.get(*at).map_or(Value::Det, |arg| arg.value.clone());
        }
        let first_exit = self.flow.exits.len();
        let has_state =
            |arg: &Typed| arg.value.handles().iter().any(|it| matches!(it, Handle::Code(Code::Closure(_), _)));
        let homes =
            args.iter().take(arity).map(|arg| has_state(arg).then(|| self.scratch(arg.value.clone()))).collect();
        let mut model = Model { callee, args, result, variables: args.to_vec(), homes, depth: self.depth() };
        // A spec may stand for functions with more or fewer parameters than it names.
        model.variables.resize(arity, self.untyped(Value::Det));
        let value = self.scoped(None, |frame| frame.term(term, &mut model).value.or_det());
        model.homes.iter().rev().flatten().fold(value, |value, home| self.release(*home, value, first_exit))
    }

    fn term(&mut self, term: &Term, model: &mut Model<'_>) -> Typed {
        if !self.store.live {
            return self.untyped(Value::Never);
        }
        let outer = self.site.term.replace(term);
        let typed = self.evaluate_term(term, model);
        self.site.term = outer;
        typed
    }

    fn evaluate_term(&mut self, term: &Term, model: &mut Model<'_>) -> Typed {
        let engine = self.engine;
        match term {
            Term::Variable(at) => model.variables[*at].clone(),
            Term::Tuple(terms) => {
                let (values, types): (Vec<_>, Vec<_>) =
                    self.terms(terms, model).into_iter().map(|it| (it.value, it.ty)).unzip();
                Typed::new(Value::tuple(values), engine.program.make_type(TyKind::Tuple(types.into())))
            }
            Term::Load(pointer) => {
                let pointer = self.term(pointer, model);
                pointer.with(self.dereference(&pointer.value), engine.pointee(pointer.ty).unwrap_or(engine.unknown))
            }
            Term::Store(pointer, value) => {
                let (value, pointer) = (self.term(value, model), self.term(pointer, model));
                self.assign(&Target::of(&pointer.value), &value.value);
                self.untyped(Value::Det)
            }
            Term::Apply(callee, args) => self.apply(callee, args, model),
            Term::If(condition, then, otherwise) => {
                let condition = self.term(condition, model).value;
                let (mut fork, mut ty) = (self.fork(), engine.unknown);
                self.follow(&mut fork, |frame, fork| {
                    fork.rest = frame.assume_value(&condition, &mut fork.condition);
                    let typed = frame.term(then, model);
                    ty = typed.ty;
                    typed.value
                });
                self.follow(&mut fork, |frame, _| frame.term(otherwise, model).value);
                Typed::new(self.merge(fork), ty)
            }
            Term::Let(value, rest) => {
                let value = self.term(value, model);
                self.with_variables(rest, vec![value], model)
            }
            Term::For(iterable, body) => {
                let iterable = self.term(iterable, model);
                let (sequence, ty) = (self.items(&iterable), engine.element_type(iterable.ty));
                self.for_each(sequence, None, &mut |frame, element| {
                    frame.with_variables(body, vec![Typed::new(element, ty)], model);
                    Value::Det
                });
                self.untyped(Value::Det)
            }
            Term::Return(value) => {
                let value = self.term(value, model).value;
                self.exit(model.depth, value);
                self.untyped(Value::Never)
            }
            Term::Word(word, operands) => self.word(*word, operands, model),
            _ => unreachable!("the loader allows the other terms only as operands of words"),
        }
    }

    fn terms(&mut self, terms: &[Term], model: &mut Model<'_>) -> Vec<Typed> {
        terms.iter().map(|term| self.term(term, model)).collect()
    }

    /// Evaluates a term, or the body of a function term, with further variables.
    fn with_variables(&mut self, term: &Term, values: Vec<Typed>, model: &mut Model<'_>) -> Typed {
        let before = model.variables.len();
        model.variables.extend(values);
        let typed = self.term(if let Term::Lambda(_, body) = term { body } else { term }, model);
        model.variables.truncate(before);
        typed
    }

    fn apply(&mut self, callee: &Term, args: &[Term], model: &mut Model<'_>) -> Typed {
        let home = if let Term::Variable(at) = callee { model.homes.get(*at).copied().flatten() } else { None };
        let (callee, mut args) = (self.term(callee, model), self.terms(args, model));
        let mut result = self.engine.unknown;
        if let TyKind::Callable { params, result: declared, .. } = self.engine.kind(self.engine.referent(callee.ty)) {
            args.iter_mut().zip(params.iter()).for_each(|(arg, ty)| arg.ty = *ty);
            result = declared;
        }
        if args.iter().any(|arg| arg.value.is_never()) {
            return Typed::new(Value::Never, result);
        }
        let value = match home {
            Some(home) => self.call_at(&Target::at(home), &args, result),
            None => self.call_value(&callee.value, &args, result),
        };
        callee.with(value, result)
    }

    fn taint_of_all(&mut self, values: &[Typed]) -> Taint {
        values.iter().fold(Taint::NONE, |all, typed| all.union(&self.taint_of(&typed.value)))
    }
}
