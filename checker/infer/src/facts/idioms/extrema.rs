//! A maximum or minimum that is kept in an `Option`, which has too many spellings to list.
//!
//! The statement is run on each way in which the old value can compare with the new one.

use std::cmp::Ordering;

use det_check_ir::spec::{Class, Family, Role, Term, Word};
use det_check_ir::{BinaryOp, BindMode, Local, UnaryOp};

use super::idiom::Idiom;
use super::shapes::{Captures, mentions, modelled, original, same_in, variable_of};
use crate::facts::Types;
use crate::program::{Expr, ExprKind, Literal, Pattern, Statement};

#[derive(Clone, Copy, PartialEq)]
enum Datum {
    Bool(bool),
    /// The old value, or else the new one.
    Number {
        is_old: bool,
    },
    Optional(Option<bool>),
    Unit,
}

struct Trial<'t> {
    types: &'t Types<'t>,
    operands: [&'t Expr; 2],
    /// How the old value compares with the new one.
    ordering: Ordering,
    state: Datum,
    captures: Captures<'t>,
    variables: Vec<(Local, Datum)>,
}

pub(super) fn optional<'t>(types: &'t Types<'t>, statement: &'t Expr) -> Option<Idiom> {
    let operands = operands(types, statement)?;
    let outcome = |old: Option<Ordering>| {
        let (state, ordering) = (Datum::Optional(old.map(|_| true)), old.unwrap_or(Ordering::Equal));
        let mut trial = Trial { types, operands, ordering, state, captures: None, variables: Vec::new() };
        trial.eval(statement).filter(|it| *it == Datum::Unit)?;
        if let Datum::Optional(kept) = trial.state { kept } else { None }
    };
    match [None, Some(Ordering::Less), Some(Ordering::Greater), Some(Ordering::Equal)].map(outcome) {
        [Some(false), Some(false), Some(true), Some(_)] => Some(Idiom::Extremum(Family::Max)),
        [Some(false), Some(true), Some(false), Some(_)] => Some(Idiom::Extremum(Family::Min)),
        _ => None,
    }
}

/// The `Option` that a statement assigns to, and the new value that it may put there.
pub(crate) fn operands<'t>(types: &Types<'t>, statement: &'t Expr) -> Option<[&'t Expr; 2]> {
    let mut assigned = None;
    let mut pending = vec![statement];
    while let Some(expr) = pending.pop() {
        match &expr.kind {
            ExprKind::Assign { place, value } => assigned = Some((&**place, &**value)),
            ExprKind::If { then, otherwise, .. } => pending.extend(otherwise.as_deref().into_iter().chain([&**then])),
            ExprKind::Match { arms, .. } if arms.len() <= 3 => pending.extend(arms.iter().map(|it| &it.body)),
            ExprKind::Block(block) if block.statements.len() <= 1 => {
                pending.extend(block.statements.iter().map(Statement::value).chain(block.tail.as_deref()))
            }
            _ => {}
        }
    }
    let (place, value) = assigned.filter(|(it, _)| types.class(it.ty) == Class::Optional { present: 1 })?;
    let (ty, variable) = (types.type_arg(place.ty, 0), variable_of(place).filter(|_| place.is_variable_or_field())?);
    // The new value is the first of its type that the statement does not get from the old one.
    let (mut own, mut pending) = (vec![variable], vec![value]);
    statement.for_each_inside(&mut |expr| match &expr.kind {
        ExprKind::Match { arms, .. } => own.extend(arms.iter().flat_map(|it| it.pattern.bound_locals())),
        ExprKind::Test { pattern, .. } => own.extend(pattern.bound_locals()),
        _ => {}
    });
    while let Some(expr) = pending.pop() {
        if types.referent(expr.ty) == types.referent(ty) && !own.iter().any(|it| mentions(expr, *it)) {
            return types.has_exact_order(ty).then_some([place, expr]);
        }
        if !matches!(expr.kind, ExprKind::Closure { .. }) {
            expr.for_each_child(&mut |child| pending.push(child));
        }
    }
    None
}

impl<'t> Trial<'t> {
    fn eval(&mut self, expr: &'t Expr) -> Option<Datum> {
        let expr = original(self.types, expr);
        let is = |at: usize| same_in([self.captures, None], expr, original(self.types, self.operands[at]));
        Some(match &expr.kind {
            _ if is(0) => self.state,
            _ if is(1) => Datum::Number { is_old: false },
            ExprKind::Local(local) => self.variables.iter().rfind(|(known, _)| known == local)?.1,
            ExprKind::Literal(Literal::Bool(truth)) => Datum::Bool(*truth),
            ExprKind::Unary(UnaryOp::Not, operand) => Datum::Bool(!self.truth(operand)?),
            ExprKind::And(left, right) => Datum::Bool(self.truth(left)? && self.truth(right)?),
            ExprKind::Or(left, right) => Datum::Bool(self.truth(left)? || self.truth(right)?),
            ExprKind::Binary(op, left, right) => {
                let ordering = self.compare(left, right)?;
                Datum::Bool(match op {
                    BinaryOp::Lt => ordering.is_lt(),
                    BinaryOp::Le => ordering.is_le(),
                    BinaryOp::Gt => ordering.is_gt(),
                    BinaryOp::Ge => ordering.is_ge(),
                    _ => return None,
                })
            }
            ExprKind::Construct { fields, .. } if expr.ty != self.operands[0].ty => {
                fields.is_empty().then_some(Datum::Unit)?
            }
            ExprKind::Construct { fields, .. } => match fields.first().map(|(_, it)| self.eval(it)) {
                Some(Some(Datum::Number { is_old })) => Datum::Optional(Some(is_old)),
                other => other.is_none().then_some(Datum::Optional(None))?,
            },
            ExprKind::Assign { place, value } if same_in([self.captures, None], place, self.operands[0]) => {
                self.state = self.eval(value)?;
                Datum::Unit
            }
            ExprKind::Test { place, pattern } => {
                let subject = self.eval(place)?;
                Datum::Bool(self.matches(pattern, subject)?)
            }
            ExprKind::If { condition, then, otherwise } => match self.truth(condition)? {
                true => self.eval(then)?,
                false => otherwise.as_deref().map_or(Some(Datum::Unit), |it| self.eval(it))?,
            },
            ExprKind::Match { scrutinee, arms } => {
                let subject = self.eval(scrutinee)?;
                for arm in arms {
                    if self.matches(&arm.pattern, subject)?
                        && arm.guard.as_deref().map_or(Some(true), |it| self.truth(it))?
                    {
                        return self.eval(&arm.body);
                    }
                }
                return None;
            }
            ExprKind::Block(block) => {
                for statement in &block.statements {
                    let Statement::Expr(step) = statement else { return None };
                    self.eval(step)?;
                }
                block.tail.as_deref().map_or(Some(Datum::Unit), |it| self.eval(it))?
            }
            ExprKind::Call { callee, args } => {
                let plays = |role| self.types.library.role(role).contains(&callee.function);
                match (&**args, modelled(self.types, expr)?.0) {
                    // Ties keep identical values, so it does not matter which way they go.
                    ([left, right], _) if plays(Role::Greater) => Datum::Bool(self.compare(left, right)?.is_gt()),
                    ([left, right], _) if plays(Role::Less) => Datum::Bool(self.compare(left, right)?.is_lt()),
                    (_, model) => self.run(model, args)?,
                }
            }
            _ => return None,
        })
    }

    fn run(&mut self, model: &Term, args: &'t [Expr]) -> Option<Datum> {
        let Term::Word(word, operands) = model else {
            return if let Term::Variable(at) = model { self.eval(args.get(*at)?) } else { None };
        };
        Some(match (word, &operands[..], self.eval(args.first()?)?) {
            (Word::Variant, [Term::Number(truth)], _) => Datum::Bool(*truth == 1),
            (Word::IsVariant, [Term::Number(variant), _], Datum::Optional(it)) => {
                Datum::Bool(it.is_some() == (*variant == 1))
            }
            (Word::Payload, _, Datum::Optional(it)) => Datum::Number { is_old: it? },
            (Word::Commute, [Term::Family(family @ (Family::Min | Family::Max)), ..], first) => {
                let is_first = self.compare(&args[0], args.get(1)?)?.is_gt() == (*family == Family::Max);
                if is_first { first } else { self.eval(&args[1])? }
            }
            (Word::Case, [_, Term::Lambda(0, absent), _], Datum::Optional(None)) => self.run(absent, args)?,
            (Word::Case, [.., Term::Lambda(1, present)], Datum::Optional(Some(is_old))) => {
                let Term::Apply(callee, _) = &**present else { return None };
                let Term::Variable(at) = **callee else { return None };
                let ExprKind::Closure { body, captures } = &args.get(at).filter(|_| self.captures.is_none())?.kind
                else {
                    return None;
                };
                let variables = vec![(Local(1), Datum::Number { is_old })];
                Trial { captures: Some(captures), variables, ..*self }.eval(&self.types.program.body(*body)?.value)?
            }
            _ => return None,
        })
    }

    fn truth(&mut self, condition: &'t Expr) -> Option<bool> {
        if let Datum::Bool(truth) = self.eval(condition)? { Some(truth) } else { None }
    }

    fn compare(&mut self, left: &'t Expr, right: &'t Expr) -> Option<Ordering> {
        let mut rank = |expr| {
            let is_old = match self.eval(expr)? {
                Datum::Number { is_old } => Some(is_old),
                Datum::Optional(it) => it,
                _ => return None,
            };
            Some(is_old.map(|it| if it { self.ordering } else { Ordering::Equal }))
        };
        Some(rank(left)?.cmp(&rank(right)?))
    }

    fn matches(&mut self, pattern: &Pattern, subject: Datum) -> Option<bool> {
        Some(match (pattern, subject) {
            (Pattern::Wildcard, _) => true,
            (Pattern::Bind { local, mode: BindMode::Value | BindMode::Shared, inner: None }, _) => {
                self.variables.push((*local, subject));
                true
            }
            (Pattern::Variant { variant, fields, .. }, Datum::Optional(it)) => match (it, fields.first()) {
                (Some(is_old), Some((_, inner))) => self.matches(inner, Datum::Number { is_old })?,
                _ => it.is_some() == (*variant == 1),
            },
            _ => return None,
        })
    }
}
