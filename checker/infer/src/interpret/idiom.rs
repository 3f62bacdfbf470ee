//! Conditions whose meaning shows only in their syntax: a minimum or maximum that is spelt with `if`,
//! and a test that leaves at most one element.

use det_check_ir::spec::{Class, Family, Role, Term, Word};
use det_check_ir::{BinaryOp, Expr, ExprKind, Literal, Local, Statement};

use super::Frame;
use crate::domain::{Store, Value};
use crate::types::Content;

impl Frame<'_> {
    /// `if a > b { a } else { b }`.
    pub(super) fn extremum_expression(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: Option<&Expr>,
    ) -> Option<Value> {
        let (larger, smaller) = self.ordered_operands(condition)?;
        let family = match (then, otherwise?) {
            (a, b) if same(a, larger) && same(b, smaller) => Family::Max,
            (a, b) if same(a, smaller) && same(b, larger) => Family::Min,
            _ => return None,
        };
        let (larger, smaller) = (self.eval(larger), self.eval(smaller));
        Some(larger.combined(family, &smaller, true))
    }

    /// Runs the assignment in `if a > best { best = a; .. }` as an update that needs no condition,
    /// and returns its position in the block.
    pub(super) fn extremum_statement(&mut self, condition: &Expr, then: &Expr) -> Option<usize> {
        let (larger, smaller) = self.ordered_operands(condition)?;
        let ExprKind::Block(block) = &then.kind else { return None };
        let statements =
            block.statements.iter().map(|it| if let Statement::Expr(expr) = it { Some(expr) } else { None });
        for (at, statement) in statements.chain([block.tail.as_deref()]).enumerate() {
            let ExprKind::Assign { place, value } = &statement?.kind else { return None };
            let family = match (&**place, &**value) {
                (best, new) if same(best, smaller) && same(new, larger) => Family::Max,
                (best, new) if same(best, larger) && same(new, smaller) => Family::Min,
                _ if mentions(condition, place) => return None,
                _ => continue,
            };
            let (operand, target) = (self.eval(value), self.place(place));
            self.at(statement?, |frame| frame.update(&target, Some(family), &operand));
            return Some(at);
        }
        None
    }

    /// What a condition compares, with the one that it says is larger first, if only identical values tie.
    pub(super) fn ordered_operands<'e>(&self, condition: &'e Expr) -> Option<(&'e Expr, &'e Expr)> {
        let engine = self.engine;
        match &condition.kind {
            ExprKind::Binary(op, left, right) if engine.is_integer(self.ty(left.ty)) => match op {
                BinaryOp::Gt | BinaryOp::Ge => Some((left, right)),
                BinaryOp::Lt | BinaryOp::Le => Some((right, left)),
                _ => None,
            },
            ExprKind::Call { callee, args } if let [left, right] = &args[..] => {
                let plays = |role| engine.library.role(role).contains(&callee.function);
                let operands =
                    plays(Role::Greater).then_some((left, right)).or(plays(Role::Less).then_some((right, left)))?;
                let ty = self.ty(left.ty);
                let own = engine.library.role(Role::PartialCmp).iter().map(|method| Content::Special(*method));
                (!own.chain([Content::Inexact, Content::Handle]).any(|it| engine.holds(ty, it))).then_some(operands)
            }
            _ => None,
        }
    }

    /// After a comparison of a length with a small number, notes in the current state or in `failed`
    /// that only one order is left.
    pub(super) fn learn_length(&mut self, condition: &Expr, failed: &mut Store) {
        let ExprKind::Binary(op, length, bound) = &condition.kind else { return };
        let ExprKind::Literal(Literal::Int(bound)) = bare(bound).kind else { return };
        match (op, bound) {
            (BinaryOp::Eq | BinaryOp::Le, 0..=1) | (BinaryOp::Lt, 0..=2) => self.learn_single(length),
            (BinaryOp::Ne | BinaryOp::Gt, 0..=1) | (BinaryOp::Ge, 0..=2) => {
                std::mem::swap(&mut self.store, failed);
                self.learn_single(length);
                std::mem::swap(&mut self.store, failed);
            }
            _ => {}
        }
    }

    /// Notes that the collection whose length this is has at most one element.
    pub(super) fn learn_single(&mut self, length: &Expr) {
        let Some((Term::Word(Word::Length, _), mut collection)) = self.unary_model(length) else { return };
        while let Some((Term::Variable(0), inner)) = self.unary_model(collection) {
            collection = inner;
        }
        if !self.store.live || !is_variable_or_field(bare(collection)) {
            return;
        }
        let target = self.place(bare(collection));
        let [place] = &target.places[..] else { return };
        let mut slot = self.slot(place.location);
        if !(place.is_summary() || slot.many || slot.value.measure().carried) {
            slot.value = slot.value.modified(&place.path, &mut Value::with_one_at_most);
            self.store.set(place.location, slot);
        }
    }

    fn unary_model<'e>(&self, expr: &'e Expr) -> Option<(&Term, &'e Expr)> {
        let (model, [operand]) = self.model_of(expr)? else { return None };
        let is_text = self.engine.class(self.engine.referent(self.ty(operand.ty))) == Class::Text;
        (!is_text).then_some((model, operand))
    }

    /// The model that a call runs, and the call's arguments.
    pub(super) fn model_of<'e>(&self, expr: &'e Expr) -> Option<(&Term, &'e [Expr])> {
        let ExprKind::Call { callee, args } = &bare(expr).kind else { return None };
        let callee = self.instantiate(callee);
        let model = self.engine.library.function(callee.function, &callee.args)?.model.as_ref()?;
        self.engine.program.resolve(callee.function, &callee.args).is_none().then_some((model, args))
    }
}

/// The one statement inside braces.
pub(super) fn only_statement(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Block(block) if block.label.is_none() => match (&block.statements[..], &block.tail) {
            ([Statement::Expr(only)], None) => only_statement(only),
            ([], Some(only)) => only_statement(only),
            _ => expr,
        },
        _ => expr,
    }
}

/// The expression inside shared borrows and braces.
pub(super) fn bare(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Borrow { place: inner, mutable: false } | ExprKind::Temporary(_, inner) => bare(inner),
        ExprKind::Block(block) if block.statements.is_empty() && block.label.is_none() => {
            block.tail.as_deref().map_or(expr, bare)
        }
        _ => expr,
    }
}

pub(super) fn is_variable_or_field(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Local(_) => true,
        ExprKind::Field { base, .. } | ExprKind::Deref(base) => is_variable_or_field(base),
        _ => false,
    }
}

/// Whether two expressions are spelt alike and change nothing.
pub(super) fn same(left: &Expr, right: &Expr) -> bool {
    same_within(None, left, right)
}

/// Like [`same`], where `left` may stand in a closure that has these captures.
pub(super) fn same_within(captures: Option<&[Expr]>, left: &Expr, right: &Expr) -> bool {
    use ExprKind::*;
    if let Some(variable) = captures.and_then(|captures| captured(captures, bare(left))) {
        return same(variable, right);
    }
    let same = |left: &Expr, right: &Expr| same_within(captures, left, right);
    match (&bare(left).kind, &bare(right).kind) {
        (Local(a), Local(b)) => a == b && captures.is_none(),
        (Construct { variant: v, fields: a, .. }, Construct { variant: w, fields: b, .. }) => {
            v == w && a.len() == b.len() && a.iter().zip(b).all(|((i, a), (j, b))| i == j && same(a, b))
        }
        (Static(a), Static(b)) => a == b,
        (Literal(a), Literal(b)) => a == b,
        (Deref(a), Deref(b)) => same(a, b),
        (Cast(_, a), Cast(_, b)) => left.ty == right.ty && same(a, b),
        (Field { base: a, index: i, .. }, Field { base: b, index: j, .. }) => i == j && same(a, b),
        (Index { base: a, index: i }, Index { base: b, index: j }) => same(a, b) && same(i, j),
        (Binary(f, a, x), Binary(g, b, y)) => f == g && same(a, b) && same(x, y),
        (Call { callee: f, args: a }, Call { callee: g, args: b }) => {
            f == g && !a.is_empty() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        _ => false,
    }
}

/// The variable outside a closure that a place inside it is.
fn captured<'e>(captures: &'e [Expr], place: &Expr) -> Option<&'e Expr> {
    match &place.kind {
        ExprKind::Field { base, index, .. }
            if matches!(base.kind, ExprKind::Deref(_)) && slot_of(base) == Some(Local(0)) =>
        {
            captures.get(*index as usize)
        }
        ExprKind::Deref(pointer) => match &captured(captures, pointer)?.kind {
            ExprKind::Borrow { place, mutable: true } => Some(place),
            _ => None,
        },
        _ => None,
    }
}

fn mentions(expr: &Expr, part: &Expr) -> bool {
    let mut found = same(expr, part);
    expr.for_each_child(&mut |child| found |= mentions(child, part));
    found
}

/// The variable that a place is reached through, as in `*p` and `p.field`.
pub(super) fn slot_of(place: &Expr) -> Option<Local> {
    match &place.kind {
        ExprKind::Deref(pointer) => {
            if let ExprKind::Local(local) = pointer.kind {
                Some(local)
            } else {
                None
            }
        }
        ExprKind::Field { base, .. } => slot_of(base),
        _ => None,
    }
}

/// The call that an iteration of a loop starts with.
pub(super) fn first_call(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Call { .. } => Some(expr),
        ExprKind::Await(call) => matches!(call.kind, ExprKind::Call { .. }).then_some(expr),
        ExprKind::Temporary(_, first)
        | ExprKind::Test { place: first, .. }
        | ExprKind::If { condition: first, .. }
        | ExprKind::Match { scrutinee: first, .. } => first_call(first),
        ExprKind::Block(block) => match block.statements.first() {
            Some(Statement::Expr(first) | Statement::Let { value: first, .. }) => first_call(first),
            None => first_call(block.tail.as_deref()?),
        },
        _ => None,
    }
}
