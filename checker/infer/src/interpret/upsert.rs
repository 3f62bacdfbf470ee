//! Accumulating in a map whose entries start with their first operand, as in
//! `entry(k).and_modify(|n| *n += x).or_insert(x)`.
//!
//! Read step by step, the first iteration to reach a key does something else than the others. It is
//! run as what it amounts to: the entry starts with the operation's identity, and is then updated.

use det_check_ir::spec::{Family, Term, Word};
use det_check_ir::{BindMode, Expr, ExprKind, Local, Pattern, Statement};

use super::Frame;
use super::idiom::{bare, only_statement, same, same_within};
use crate::domain::{Fact, Value, hash_of};
use crate::types::Content;

impl Frame<'_> {
    /// `entry.and_modify(|old| *old = f(*old, x)).or_insert(x)`.
    pub(super) fn upsert(&mut self, call: &Expr) -> Option<Value> {
        let (amended, first) = self.filling(call)?;
        let (Word::Amend, entry, change) = self.first_word(amended)? else { return None };
        let ExprKind::Closure { body, captures } = &change.kind else { return None };
        let body = self.engine.body(*body)?;
        let is_operand = |expr: &Expr| same_within(Some(captures), expr, first);
        let family = self.update_family(&body.value, Local(1), &is_operand)?;
        let (entry, change) = (self.eval(entry), self.eval(change));
        let slot = self.fill_with_identity(&entry, family);
        self.change_entry(&entry, &change);
        Some(slot)
    }

    /// `let best = entry.or_insert(x);`, if the next statement is `*best = max(*best, x)` or the like.
    pub(super) fn start_extremum(&mut self, statement: &Statement, next: &Expr) -> Option<()> {
        let Statement::Let { pattern, value, otherwise: None } = statement else { return None };
        let Pattern::Bind { local, mode: BindMode::Value, inner: None } = pattern else { return None };
        let (entry, first) = self.filling(value)?;
        let family = self.update_family(next, *local, &|expr| same(expr, first))?;
        // Here the first operand is taken twice.
        if !matches!(family, Family::Min | Family::Max | Family::And | Family::Or) {
            return None;
        }
        let entry = self.eval(entry);
        let slot = self.at(value, |frame| frame.fill_with_identity(&entry, family));
        self.initialize(*local, slot);
        Some(())
    }

    fn fill_with_identity(&mut self, entry: &Value, family: Family) -> Value {
        let identity = if family == Family::Add { Fact::Int(0) } else { Fact::Constant(hash_of(family)) };
        if self.store.live {
            self.put(entry, &identity.into(), false);
        }
        self.value_slot(entry).pointer()
    }

    /// The entry that a call fills if it is vacant, and the plain value that it puts there.
    fn filling<'e>(&self, call: &'e Expr) -> Option<(&'e Expr, &'e Expr)> {
        let (Word::Fill, entry, value) = self.first_word(call)? else { return None };
        (!self.engine.holds(self.ty(value.ty), Content::Handle)).then_some((entry, value))
    }

    /// The word that the model of a call starts with, if it gets the call's two arguments as they are.
    fn first_word<'e>(&self, call: &'e Expr) -> Option<(Word, &'e Expr, &'e Expr)> {
        let (Term::Let(first, _), [left, right]) = self.model_of(call)? else { return None };
        let Term::Word(word, operands) = &**first else { return None };
        matches!(operands[..], [Term::Variable(0), Term::Variable(1)]).then_some((*word, left, right))
    }

    /// The symmetric operation by which a statement mixes one operand into what `pointer` leads to.
    fn update_family(&self, statement: &Expr, pointer: Local, is_operand: &dyn Fn(&Expr) -> bool) -> Option<Family> {
        let is_slot = |expr: &Expr| match &bare(expr).kind {
            ExprKind::Deref(inner) => matches!(inner.kind, ExprKind::Local(local) if local == pointer),
            _ => false,
        };
        let are_both = |a: &Expr, b: &Expr| is_slot(a) && is_operand(b) || is_slot(b) && is_operand(a);
        let symmetric = |op, ty| self.family(op, ty).filter(|(_, swaps)| *swaps).map(|(family, _)| family);
        match &only_statement(statement).kind {
            ExprKind::Update { op, place, value } if is_slot(place) && is_operand(value) => symmetric(*op, place.ty),
            ExprKind::Assign { place, value } if is_slot(place) => match (&bare(value).kind, self.model_of(value)) {
                (ExprKind::Binary(op, left, right), _) if are_both(left, right) => symmetric(*op, place.ty),
                (_, Some((Term::Word(Word::Commute, operands), [left, right]))) if are_both(left, right) => {
                    let [Term::Family(family), Term::Variable(0), Term::Variable(1)] = operands[..] else {
                        return None;
                    };
                    (family != Family::SaturatingSub).then_some(family)
                }
                _ => None,
            },
            ExprKind::If { condition, then, otherwise: None } => {
                let (larger, smaller) = self.ordered_operands(condition)?;
                let ExprKind::Assign { place, value } = &only_statement(then).kind else { return None };
                let family = if is_slot(smaller) { Family::Max } else { Family::Min };
                (is_slot(place) && is_operand(value) && are_both(larger, smaller)).then_some(family)
            }
            _ => None,
        }
    }
}
