//! Conditions whose meaning shows only in their syntax: a minimum or maximum that is spelt with `if`,
//! and a test that leaves at most one element.

use det_check_ir::spec::{Family, Term, Word};
use det_check_ir::{BinaryOp, Expr, ExprKind, Literal, Local, Statement};

use super::Frame;
use crate::domain::{Store, Taint, Value};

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

    /// The integers that a condition compares, with the one that it says is larger first.
    fn ordered_operands<'e>(&self, condition: &'e Expr) -> Option<(&'e Expr, &'e Expr)> {
        let ExprKind::Binary(op, left, right) = &condition.kind else { return None };
        let operands = match op {
            BinaryOp::Gt | BinaryOp::Ge => (&**left, &**right),
            BinaryOp::Lt | BinaryOp::Le => (&**right, &**left),
            _ => return None,
        };
        self.engine.is_integer(self.ty(left.ty)).then_some(operands)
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
            slot.value = slot.value.modified(&place.path, &mut |old| {
                old.with_sequence(|_, sequence| (sequence.order, sequence.single) = (Taint::NONE, true))
            });
            self.store.set(place.location, slot);
        }
    }

    fn unary_model<'e>(&self, expr: &'e Expr) -> Option<(&Term, &'e Expr)> {
        let ExprKind::Call { callee, args } = &bare(expr).kind else { return None };
        let [operand] = &args[..] else { return None };
        let callee = self.instantiate(callee);
        let is_text = self.engine.class(self.engine.referent(self.ty(operand.ty))) == det_check_ir::spec::Class::Text;
        let is_local = self.engine.program.resolve(callee.function, &callee.args).is_some();
        let model = self.engine.library.function(callee.function, &callee.args)?.model.as_ref()?;
        (!is_text && !is_local).then_some((model, operand))
    }
}

/// The expression inside shared borrows and braces.
fn bare(expr: &Expr) -> &Expr {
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
fn same(left: &Expr, right: &Expr) -> bool {
    use ExprKind::*;
    match (&bare(left).kind, &bare(right).kind) {
        (Local(a), Local(b)) => a == b,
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
