//! Blocks, matches, loops and jumps.

use det_check_ir::{Arm, Block, Expr, ExprKind, Label, Pattern, Program, Statement, Ty, TyKind, Walk, WalkSource};
use ra_ap_hir_def::hir::{self, ExprId, LabelId, LoopSource, MatchArm, PatId};

use super::patterns::is_irrefutable;
use super::{Lowering, Scope, Target};
use crate::configured_out;

impl Lowering<'_, '_> {
    pub(super) fn block(
        &mut self,
        statements: &[hir::Statement],
        tail: Option<ExprId>,
        name: Option<LabelId>,
    ) -> ExprKind {
        let label = name.map(|_| self.enter_target(name, false));
        let depth = self.frame.scopes.len();
        self.frame.scopes.push(Scope::default());
        let mut statements: Vec<_> = statements.iter().filter(|it| !self.is_configured_out(it)).collect();
        let tail =
            match tail.map(|expr| (expr, self.is_configured_out(&hir::Statement::Expr { expr, has_semi: false }))) {
                Some((_, true)) if let Some(&&hir::Statement::Expr { expr, has_semi: false }) = statements.last() => {
                    statements.pop().map(|_| expr)
                }
                tail => tail.filter(|(_, is_out)| !is_out).map(|(expr, _)| expr),
            };
        let statements = statements.into_iter().filter_map(|statement| self.statement(statement)).collect();
        self.frame.scopes[depth].in_tail = true;
        let tail = tail.map(|tail| Box::new(self.value(tail)));
        let locals = self.frame.scopes.pop().unwrap_or_default().locals;
        if label.is_some() {
            self.frame.targets.pop();
        }
        ExprKind::Block(Block { label, locals, statements, tail })
    }

    pub(super) fn match_(&mut self, scrutinee: ExprId, arms: &[MatchArm]) -> ExprKind {
        let scrutinee = Box::new(self.place(scrutinee, self.access_of(arms.iter().map(|arm| arm.pat))));
        let arms = arms.iter().map(|arm| Arm {
            pattern: self.pattern(arm.pat),
            guard: arm.guard.map(|guard| self.value(guard)),
            body: self.value(arm.expr),
        });
        ExprKind::Match { scrutinee, arms: arms.collect() }
    }

    /// Recognises the match on `into_iter` that a `for` loop is desugared to.
    pub(super) fn for_loop(&mut self, iterator: ExprId, arms: &[MatchArm]) -> Option<ExprKind> {
        let hir = self.hir;
        let [arm] = arms else { return None };
        let &hir::Expr::Loop { body, label: name, source: LoopSource::ForLoop } = &hir[arm.expr] else { return None };
        let hir::Expr::Block { tail: Some(step), .. } = &hir[body] else { return None };
        let hir::Expr::Match { expr: next, arms } = &hir[*step] else { return None };
        let hir::Expr::Call { args: iterable, .. } = &hir[iterator] else { return None };
        let (&[iterable], some) = (&**iterable, arms.last()?) else { return None };
        let hir::Pat::TupleStruct { args: patterns, .. } = &hir[some.pat] else { return None };
        let &[pattern] = &**patterns else { return None };

        let source = WalkSource::Iterable(self.value(iterable));
        let label = self.enter_target(name, true);
        let element = self.unscoped_local(self.payload(self.type_of(*next)));
        let body = self.iteration(|this| {
            let statement =
                Statement::Let { pattern: this.pattern(pattern), value: this.local(element), otherwise: None };
            (vec![statement], this.value(some.expr))
        });
        Some(ExprKind::Walk(Box::new(Walk { label, source, element, body })))
    }

    pub(super) fn loop_(&mut self, body: ExprId, name: Option<LabelId>, source: LoopSource) -> ExprKind {
        let label = self.enter_target(name, true);
        if source == LoopSource::While
            && let hir::Expr::If { condition, then_branch, .. } = self.hir[body]
            && let hir::Expr::Let { pat, expr } = self.hir[condition]
            && self.is_some_pattern(pat)
            && matches!(self.hir[expr], hir::Expr::Call { .. } | hir::Expr::MethodCall { .. })
        {
            return self.while_let_some(label, pat, expr, then_branch);
        }
        ExprKind::Loop { label, body: Box::new(self.iteration(|this| (Vec::new(), this.value(body)))) }
    }

    pub(super) fn break_(&mut self, name: Option<LabelId>, value: Option<ExprId>) -> ExprKind {
        let value = value.map(|value| self.value(value));
        match self.find_target(name) {
            Some(index) => ExprKind::Break { label: self.frame.targets[index].exit, value: value.map(Box::new) },
            None => self.gap("the target of a `break` does not resolve".to_owned(), value.into_iter().collect()),
        }
    }

    pub(super) fn continue_(&mut self, name: Option<LabelId>) -> ExprKind {
        let Some(index) = self.find_target(name).filter(|&index| self.frame.targets[index].is_loop) else {
            return self.gap("the target of a `continue` does not resolve".to_owned(), Vec::new());
        };
        let label = self.frame.targets[index].next.unwrap_or_else(|| self.label());
        self.frame.targets[index].next = Some(label);
        ExprKind::Break { label, value: None }
    }

    fn is_configured_out(&self, statement: &hir::Statement) -> bool {
        let (hir::Statement::Expr { expr, .. } | hir::Statement::Let { initializer: Some(expr), .. }) = *statement
        else {
            return false;
        };
        let source = self.source_map.expr_syntax(expr).ok();
        source.is_some_and(|it| {
            configured_out::covers(self.analysis.db, it.with_value(it.value.syntax_node_ptr()), self.owner)
        })
    }

    fn statement(&mut self, statement: &hir::Statement) -> Option<Statement> {
        match *statement {
            hir::Statement::Let { pat, initializer, else_branch, .. } => self.let_(pat, initializer, else_branch),
            hir::Statement::Expr { expr, .. } => Some(Statement::Expr(self.value(expr))),
            hir::Statement::Item(_) => None,
        }
    }

    /// Whether this is a walk shows only once the call and the pattern are lowered.
    fn while_let_some(&mut self, label: Label, pattern: PatId, call: ExprId, body: ExprId) -> ExprKind {
        self.frame.scopes.push(Scope::default());
        let call = self.value(call);
        let temporaries = self.frame.scopes.pop().unwrap_or_default().locals;
        let is_pull = matches!(&call.kind, ExprKind::Call { args, .. }
            if matches!(&args[..], [only] if matches!(self.kind(only.ty), TyKind::Ref { mutable: true, .. })));
        let mut pull = None;
        let iteration = self.iteration(|this| match this.pattern(pattern) {
            Pattern::Variant { mut fields, .. } if is_pull && fields.iter().all(|(_, it)| is_irrefutable(it)) => {
                let element = this.unscoped_local(this.payload(call.ty));
                let pattern = fields.pop().map_or(Pattern::Wildcard, |(_, pattern)| pattern);
                pull = Some((call, element, temporaries));
                (vec![Statement::Let { pattern, value: this.local(element), otherwise: None }], this.value(body))
            }
            pattern => {
                this.adopt(temporaries);
                (Vec::new(), this.test_or_exit(call, pattern, body, label))
            }
        });
        let Some((call, element, temporaries)) = pull else {
            return ExprKind::Loop { label, body: Box::new(iteration) };
        };
        self.adopt(temporaries);
        ExprKind::Walk(Box::new(Walk { label, source: WalkSource::Pull(call), element, body: iteration }))
    }

    fn test_or_exit(&mut self, value: Expr, pattern: Pattern, body: ExprId, label: Label) -> Expr {
        let span = value.span;
        let test = ExprKind::Test { place: Box::new(self.stored(value)), pattern };
        let exit = self.node(ExprKind::Break { label, value: None }, self.analysis.make_type(TyKind::Never));
        let kind = ExprKind::If {
            condition: Box::new(Expr { kind: test, ty: self.analysis.make_type(TyKind::Bool), span }),
            then: Box::new(self.value(body)),
            otherwise: Some(Box::new(exit)),
        };
        self.node(kind, self.unit_type())
    }

    fn adopt(&mut self, locals: Vec<det_check_ir::Local>) {
        if let Some(scope) = self.frame.scopes.last_mut() {
            scope.locals.extend(locals);
            scope.locals.sort_unstable();
        }
    }

    fn is_some_pattern(&self, pattern: PatId) -> bool {
        let variant = self.inferred.variant_resolution_for_pat(pattern);
        variant.is_some()
            && variant == self.analysis.lang.OptionSome.map(Into::into)
            && self.inferred.pat_adjustment(pattern).is_none_or(<[_]>::is_empty)
    }

    /// The `T` of an `Option<T>`.
    fn payload(&self, option: Ty) -> Ty {
        match self.kind(option) {
            TyKind::Adt(_, args) if args.len() == 1 => args[0],
            _ => self.analysis.make_type(TyKind::Unknown),
        }
    }

    /// Lowers the body of the loop entered last, and leaves that loop.
    fn iteration(&mut self, lower: impl FnOnce(&mut Self) -> (Vec<Statement>, Expr)) -> Expr {
        let mut body = self.enclosed(lower);
        let next = self.frame.targets.pop().and_then(|target| target.next);
        if let (ExprKind::Block(block), Some(_)) = (&mut body.kind, next) {
            block.label = next;
            body.ty = self.unit_type();
        }
        body
    }

    fn enter_target(&mut self, name: Option<LabelId>, is_loop: bool) -> Label {
        let exit = self.label();
        self.frame.targets.push(Target { name, exit, is_loop, next: None });
        exit
    }

    fn find_target(&self, name: Option<LabelId>) -> Option<usize> {
        self.frame.targets.iter().rposition(|target| if name.is_some() { target.name == name } else { target.is_loop })
    }
}
