//! Blocks and their statements.

use det_check_ir::{BindMode, Block, Expr, Local, Pattern, Statement, StepKind};

use super::{Frame, Typed};
use crate::domain::Value;

impl Frame<'_> {
    /// Runs a block, leaving out the statement at `skipped`.
    pub(crate) fn block(&mut self, block: &Block, skipped: Option<usize>) -> Value {
        self.open(block.label);
        self.declare(&block.locals);
        let value = self.rest_of(block, 0, skipped);
        self.close(value)
    }

    /// Runs a block from the statement at `start`. The tail comes after the last statement.
    fn rest_of(&mut self, block: &Block, start: usize, skipped: Option<usize>) -> Value {
        let mut value = Value::Det;
        for at in start..=block.statements.len() {
            if let Some(pulls) = self.two_pulls(block, at) {
                return self.with_one_and_with_more(&pulls, |frame| {
                    let value = frame.statement(block, at, skipped);
                    if at < block.statements.len() { frame.rest_of(block, at + 1, skipped) } else { value }
                });
            }
            value = self.statement(block, at, skipped);
        }
        value
    }

    fn statement(&mut self, block: &Block, at: usize, skipped: Option<usize>) -> Value {
        let Some(statement) = block.statements.get(at) else {
            return self.eval_or_unit(block.tail.as_deref().filter(|_| skipped != Some(at)));
        };
        let next = match block.statements.get(at + 1) {
            Some(Statement::Expr(next)) => Some(next),
            Some(Statement::Let { .. }) => None,
            None => block.tail.as_deref(),
        };
        if skipped == Some(at) || next.and_then(|next| self.start_extremum(statement, next)).is_some() {
            return Value::Det;
        }
        match statement {
            Statement::Expr(expr) => {
                let value = self.eval(expr);
                if self.engine.has_destructors {
                    self.at(expr, |frame| frame.drop_value(&Typed::new(value, frame.ty(expr.ty))));
                }
            }
            Statement::Let { pattern, value, otherwise } => self.bind(pattern, value, otherwise.as_ref()),
        }
        Value::Det
    }

    /// Gives locals to the innermost scope.
    pub(crate) fn declare(&mut self, locals: &[Local]) {
        let depth = self.depth();
        locals.iter().for_each(|local| self.depths[local.0 as usize] = depth as u32);
        self.flow.scopes[depth - 1].locals.extend(locals);
    }

    fn bind(&mut self, pattern: &Pattern, value: &Expr, otherwise: Option<&Expr>) {
        if let Pattern::Bind { local, mode: BindMode::Value, inner: None } = pattern {
            let bound = self.eval(value);
            let bound = self.check_let(*local, value.span, bound);
            return self.initialize(*local, bound);
        }
        let subject = self.subject(value, [pattern]);
        let outcome = self.at(value, |frame| frame.test(pattern, &subject));
        if let Some(otherwise) = otherwise.filter(|_| outcome.can_fail) {
            let paths = [outcome.can_match.then_some(None), Some(Some(otherwise))];
            let condition = outcome.condition().step(value.span, StepKind::Branch);
            self.choose(&condition, paths.into_iter().flatten(), |frame, path| frame.eval_or_unit(path));
        }
    }
}
