//! Conditions, and what each outcome of one tells.

use det_check_ir::spec::Family;
use det_check_ir::{Expr, ExprKind, StepKind, UnaryOp};

use super::Frame;
use crate::domain::{Data, Fact, Node, Pairs, Shape, Store, Taint, Value};

/// The variants of `Ordering`.
pub(crate) const LESS: u32 = 0;
pub(crate) const EQUAL: u32 = 1;
pub(crate) const GREATER: u32 = 2;

impl Frame<'_> {
    pub(crate) fn branch(&mut self, condition: &Expr, then: &Expr, otherwise: Option<&Expr>) -> Value {
        if let Some(value) = self.extremum_expression(condition, then, otherwise) {
            return value;
        }
        let skipped = self.extremum_statement(condition, then);
        let mut fork = self.fork();
        self.follow(&mut fork, |frame, fork| {
            fork.rest = frame.assume_true(condition, &mut fork.condition);
            match (&then.kind, skipped) {
                (ExprKind::Block(block), Some(_)) if frame.store.live => frame.block(block, skipped),
                _ => frame.eval(then),
            }
        });
        self.follow(&mut fork, |frame, _| frame.eval_or_unit(otherwise));
        self.merge(fork)
    }

    /// The value of `let`, `&&` or `||`.
    pub(crate) fn truth(&mut self, expr: &Expr) -> Value {
        let (left, right, family) = match &expr.kind {
            ExprKind::And(left, right) => (left, right, Family::And),
            ExprKind::Or(left, right) => (left, right, Family::Or),
            _ => return self.decision(expr),
        };
        if has_test(left) {
            return self.decision(expr);
        }
        let left = self.eval(left);
        match left.fact() {
            Some(Fact::Bool(known)) if *known == (family == Family::Or) => return left,
            Some(Fact::Bool(_)) => return self.eval(right),
            _ => {}
        }
        // The operand's own value is the same whether or not it was needed.
        let mut operand = Value::Det;
        self.perhaps(&left.taint(), |frame| {
            operand = frame.eval(right).or_det();
            Value::Det
        });
        left.combined(family, &operand, true)
    }

    fn decision(&mut self, expr: &Expr) -> Value {
        let mut fork = self.fork();
        self.follow(&mut fork, |frame, fork| {
            fork.rest = frame.assume_true(expr, &mut fork.condition);
            Fact::Bool(true).into()
        });
        self.follow(&mut fork, |_, _| Fact::Bool(false).into());
        self.merge(fork)
    }

    /// Evaluates a condition, and goes on where it is true. Returns the state where it is false, and
    /// adds what decides between the two to `decider` and to the innermost scope.
    pub(crate) fn assume_true(&mut self, condition: &Expr, decider: &mut Taint) -> Store {
        if !self.store.live {
            return Store::default();
        }
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => self.assume_false(operand, decider),
            ExprKind::And(left, right) => {
                let mut failed = self.assume_true(left, decider);
                failed.join(&self.assume_true(right, decider), &|global| self.engine.initial(global));
                failed
            }
            ExprKind::Or(left, right) => {
                let first = self.assume_false(left, decider);
                let failed = self.assume_true(right, decider);
                self.merge_store(&first);
                failed
            }
            ExprKind::Test { place, pattern } => {
                let subject = self.subject(place, [pattern]);
                self.at(condition, |frame| frame.assume_match(pattern, &subject, decider))
            }
            _ => {
                let value = self.eval(condition);
                let mut failed = self.at(condition, |frame| frame.assume_value(&value, decider));
                self.learn_length(condition, &mut failed);
                failed
            }
        }
    }

    fn assume_false(&mut self, condition: &Expr, decider: &mut Taint) -> Store {
        let failed = self.assume_true(condition, decider);
        std::mem::replace(&mut self.store, failed)
    }

    /// [`Frame::assume_true`] for a `bool` that has been computed.
    pub(crate) fn assume_value(&mut self, value: &Value, decider: &mut Taint) -> Store {
        let mut failed = match value.fact() {
            Some(Fact::Bool(true)) => return Store::default(),
            Some(Fact::Bool(false)) => return std::mem::take(&mut self.store),
            _ => self.store.clone(),
        };
        if let Some(Fact::Equality(pairs, expected)) = value.fact() {
            self.store.compared.push((pairs.clone(), *expected));
            failed.compared.push((pairs.clone(), !expected));
        }
        let taint = self.taint_of(value);
        self.decide(&taint, decider);
        failed
    }

    pub(crate) fn decide(&mut self, taint: &Taint, decider: &mut Taint) {
        decider.add(&taint.step(self.span, StepKind::Branch));
        self.depend_on(taint);
    }

    pub(crate) fn negated(&mut self, value: Value) -> Value {
        match value.fact() {
            Some(Fact::Bool(known)) => Fact::Bool(!known).into(),
            Some(Fact::Equality(pairs, expected)) => value.with_fact(Fact::Equality(pairs.clone(), !expected)),
            _ => self.mix(&[value], 1),
        }
    }

    /// Whether two values are equal, for a type whose equal values are identical.
    pub(crate) fn equality(&self, left: &Value, right: &Value, taint: Taint) -> Value {
        let exact = |value: &Value| value.track().filter(|track| track.is_exact()).map(|track| track.base.clone());
        let is_fixed = |value: &Value| value.taint().across_iterations().is_empty();
        let one_sided = |a: &Value, b: &Value| match a.fact() {
            Some(Fact::Ties(pairs)) if b.constant() == Value::data(EQUAL, false, Vec::new()).constant() => {
                Some(pairs.clone())
            }
            _ => exact(a).filter(|_| is_fixed(b)).map(|part| vec![(part.clone(), part)]),
        };
        let pairs = match exact(left).zip(exact(right)) {
            Some(pair) => Some(vec![pair]),
            None => one_sided(left, right).or_else(|| one_sided(right, left)),
        };
        pairs.into_iter().fold(taint.into(), |value, pairs| value.with_fact(Fact::Equality(pairs, true)))
    }

    /// An ordering, with what the conditions on the way here have found out about its operands.
    pub(crate) fn with_known_ties(&self, value: Value) -> Value {
        if self.store.compared.is_empty() {
            return value;
        }
        let Some(Fact::Ties(pairs)) = value.fact() else { return value };
        let has =
            |pair: &(_, _)| pairs.iter().any(|(a, b)| (a, b) == (&pair.0, &pair.1) || (b, a) == (&pair.0, &pair.1));
        let (identical, different): (Vec<_>, Vec<_>) = self.store.compared.iter().partition(|(_, same)| *same);
        if different.iter().any(|(some, _)| some.iter().all(has)) {
            let variants = vec![(LESS, Vec::new()), (GREATER, Vec::new())];
            let shape = Shape::Data(Data { variants, others: Value::Never, only: false });
            return Node { taint: value.taint(), track: None, shape }.into();
        }
        value.with_fact(Fact::Ties(identical.into_iter().flat_map(|(pairs, _)| pairs).chain(pairs).cloned().collect()))
    }
}

/// The pairs that are identical if an ordering is `Equal`, or nothing if it never is.
pub(crate) fn ties(ordering: &Value) -> Option<Pairs> {
    match (ordering.fact(), ordering.as_data()) {
        (Some(Fact::Ties(pairs)), _) => Some(pairs.clone()),
        (_, Some(data)) if data.variants.iter().all(|(variant, _)| *variant != EQUAL) => {
            Some(&data.others).filter(|others| !others.is_never()).and_then(ties)
        }
        _ => Some(Vec::new()),
    }
}

fn has_test(condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Test { .. } => true,
        ExprKind::And(left, right) => has_test(left) || has_test(right),
        _ => false,
    }
}
