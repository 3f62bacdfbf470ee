//! Code that takes a first element, and asks for a second to learn whether the first was the only one.
//!
//! It is followed twice. With at most one element there is no order and no second element. With
//! more, the second is certain to be there.

use det_check_ir::{Block, Expr, ExprKind, Local, Statement};

use super::Frame;
use crate::domain::{Location, Sequence, Value};

/// Two calls that take an element from one unordered variable, which nothing uses between them.
pub(super) struct TwoPulls<'e> {
    variable: Local,
    elements: Sequence,
    first: &'e Expr,
    second: &'e Expr,
}

impl Frame<'_> {
    /// The first call is what the statement at `at` starts with.
    pub(super) fn two_pulls<'e>(&self, block: &'e Block, at: usize) -> Option<TwoPulls<'e>> {
        let statements = block.statements[at..].iter().flat_map(|statement| match statement {
            Statement::Expr(expr) => [Some(expr), None],
            Statement::Let { value, otherwise, .. } => [Some(value), otherwise.as_ref()],
        });
        let mut rest = statements.chain([block.tail.as_deref()]).flatten().peekable();
        let (first, variable) = leading_call(rest.peek()?)?;
        let value = &self.store.get(Location::Local(variable))?.value;
        if value.as_sequence()?.order.is_empty() || value.measure().carried || !self.is_pull(first) {
            return None;
        }
        let second = rest.find_map(|expr| next_use(expr, variable, first))??;
        self.is_pull(second).then(|| TwoPulls { variable, elements: value.to_sequence(), first, second })
    }

    pub(super) fn with_one_and_with_more(
        &mut self,
        pulls: &TwoPulls<'_>,
        mut run: impl FnMut(&mut Self) -> Value,
    ) -> Value {
        self.choose(&pulls.elements.len, [false, true], |frame, has_more| {
            let second = if has_more {
                Some(frame.at(pulls.first, |frame| frame.positional(pulls.elements.clone()).element.or_det()))
            } else {
                let location = Location::Local(pulls.variable);
                let mut slot = frame.slot(location);
                slot.value = slot.value.with_one_at_most();
                frame.store.set(location, slot);
                None
            };
            frame.pulled = Some((pulls.second, frame.pull_result(pulls.second, second)));
            let value = run(frame);
            frame.pulled = None;
            value
        })
    }

    fn is_pull(&self, call: &Expr) -> bool {
        let ExprKind::Call { callee, .. } = &call.kind else { return false };
        let callee = self.instantiate(callee);
        self.engine.library.function(callee.function, &callee.args).is_some_and(|spec| spec.pulls)
            && self.model_of(call).is_some()
    }
}

/// The variable, if this is a call that takes only a mutable borrow of one.
fn borrower_of(call: &Expr) -> Option<Local> {
    let ExprKind::Call { args, .. } = &call.kind else { return None };
    let [Expr { kind: ExprKind::Borrow { place, mutable: true }, .. }] = &args[..] else { return None };
    if let ExprKind::Local(variable) = place.kind { Some(variable) } else { None }
}

/// Such a call that is made before anything else in the expression, on every path.
fn leading_call(expr: &Expr) -> Option<(&Expr, Local)> {
    match &expr.kind {
        ExprKind::Call { args, .. } => {
            borrower_of(expr).map(|variable| (expr, variable)).or_else(|| leading_call(args.first()?))
        }
        ExprKind::Construct { fields, .. } => leading_call(&fields.first()?.1),
        ExprKind::Temporary(_, first)
        | ExprKind::Test { place: first, .. }
        | ExprKind::And(first, _)
        | ExprKind::If { condition: first, .. }
        | ExprKind::Match { scrutinee: first, .. } => leading_call(first),
        _ => None,
    }
}

/// Absent if only `first` uses the variable. Otherwise its next use, if that is such a call.
fn next_use<'e>(expr: &'e Expr, variable: Local, first: &Expr) -> Option<Option<&'e Expr>> {
    if borrower_of(expr) == Some(variable) {
        return (!std::ptr::eq(expr, first)).then_some(Some(expr));
    }
    let mut found = matches!(expr.kind, ExprKind::Local(local) if local == variable).then_some(None);
    expr.for_each_child(&mut |child| found = found.or_else(|| next_use(child, variable, first)));
    let runs_once_in_order = !matches!(
        expr.kind,
        ExprKind::Loop { .. } | ExprKind::Walk(_) | ExprKind::Assign { .. } | ExprKind::Update { .. }
    );
    found.map(|call| call.filter(|_| runs_once_in_order))
}
