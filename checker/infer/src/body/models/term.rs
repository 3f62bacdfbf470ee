//! Evaluating the terms of a model.

use det_check_ir::spec::{ExtraWord, Term};

use super::model::Model;
use super::{environment, sequence};
use crate::body::frame::{Frame, Typed};
use crate::body::{apply, control, memory};
use crate::domain::{Target, Value};
use crate::program::{Kind, TyKind};

pub(crate) fn eval_term(frame: &mut Frame<'_>, term: &Term, model: &mut Model<'_>) -> Typed {
    if !frame.store.live {
        return frame.untyped(Value::Never);
    }
    frame.spend(1);
    let outer = frame.site.term.replace(frame.types.library.term_number(term));
    let typed = eval_form(frame, term, model);
    frame.site.term = outer;
    typed
}

pub(crate) fn eval_form(frame: &mut Frame<'_>, term: &Term, model: &mut Model<'_>) -> Typed {
    let types = frame.types;
    match term {
        Term::Variable(at) => model.variables[*at].clone(),
        Term::Tuple(terms) => {
            let (values, fields): (Vec<_>, Vec<_>) =
                eval_terms(frame, terms, model).into_iter().map(|it| (it.value, it.ty)).unzip();
            Typed::new(Value::tuple(values), types.program.make_type(Kind::Tuple(fields.into())))
        }
        Term::Load(pointer) => {
            let pointer = eval_term(frame, pointer, model);
            pointer.with(memory::pointed_at(frame, &pointer), types.pointee(pointer.ty).unwrap_or(types.unknown))
        }
        Term::Store(pointer, value) => {
            let (value, pointer) = (eval_term(frame, value, model), eval_term(frame, pointer, model));
            memory::assign(frame, &Target::of(&pointer.value), &value.value);
            frame.untyped(Value::Det)
        }
        _ if let Some((word, operands)) = ExtraWord::of(term) => (model.extra_word)(frame, word, operands, model),
        Term::Apply(callee, args) => eval_application(frame, callee, args, model),
        Term::If(condition, then, otherwise) => {
            let condition = eval_term(frame, condition, model).value;
            let (mut fork, mut ty) = (control::fork(frame), types.unknown);
            control::follow(frame, &mut fork, |frame, fork| {
                fork.rest = control::assume_value(frame, &condition, &mut fork.condition);
                let typed = eval_term(frame, then, model);
                ty = typed.ty;
                typed.value
            });
            control::follow(frame, &mut fork, |frame, _| eval_term(frame, otherwise, model).value);
            Typed::new(control::merge(frame, fork), ty)
        }
        Term::Let(value, rest) => {
            let value = eval_term(frame, value, model);
            with_variables(frame, rest, vec![value], model)
        }
        Term::For(iterable, body) => {
            let iterable = eval_term(frame, iterable, model);
            let (sequence, ty) = (sequence::items(frame, &iterable), types.element_type(iterable.ty));
            environment::for_each(frame, sequence, None, &mut |frame, element| {
                with_variables(frame, body, vec![Typed::new(element, ty)], model);
                Value::Det
            });
            frame.untyped(Value::Det)
        }
        Term::Return(value) => {
            let value = eval_term(frame, value, model).value;
            control::exit(frame, model.depth, value);
            frame.untyped(Value::Never)
        }
        Term::Word(word, operands) => (model.word)(frame, *word, operands, model),
        _ => unreachable!("the loader allows the other terms only as operands of words"),
    }
}

pub(crate) fn eval_terms(frame: &mut Frame<'_>, terms: &[Term], model: &mut Model<'_>) -> Vec<Typed> {
    terms.iter().map(|term| eval_term(frame, term, model)).collect()
}

/// Evaluates a term, or the body of a function term, with further variables.
pub(crate) fn with_variables(frame: &mut Frame<'_>, term: &Term, values: Vec<Typed>, model: &mut Model<'_>) -> Typed {
    let before = model.variables.len();
    model.variables.extend(values);
    let typed = eval_term(frame, if let Term::Lambda(_, body) = term { body } else { term }, model);
    model.variables.truncate(before);
    typed
}

pub(crate) fn eval_application(frame: &mut Frame<'_>, callee: &Term, args: &[Term], model: &mut Model<'_>) -> Typed {
    let home = if let Term::Variable(at) = callee { model.homes.get(*at).copied().flatten() } else { None };
    let (callee, mut args) = (eval_term(frame, callee, model), eval_terms(frame, args, model));
    let mut result = frame.types.unknown;
    if let TyKind::Callable { params, result: declared, .. } = frame.types.kind(frame.types.referent(callee.ty)) {
        args.iter_mut().zip(params.iter()).for_each(|(arg, ty)| arg.ty = *ty);
        result = declared;
    }
    if args.iter().any(|arg| arg.value.is_never()) {
        return Typed::new(Value::Never, result);
    }
    let value = match home {
        Some(home) => frame.call_at(&Target::at(home), callee.ty, &args, result),
        None => apply::call_value(frame, &callee, &args, result),
    };
    callee.with(value, result)
}
