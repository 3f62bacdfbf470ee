//! Calls, and the operators that may be calls.

use det_check_ir::{BinaryOp, Expr, ExprKind, Program, TyKind, UnaryOp};
use ra_ap_hir_def::DefWithBodyId;
use ra_ap_hir_def::hir::{self, ArithOp, CmpOp, ExprId, LogicOp, Ordering};
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_ty::next_solver::Mutability;
use ra_ap_hir_ty::{Adjust, AutoBorrow};

use super::Lowering;
use super::places::Access;
use super::values::construct;
use crate::stdlib::stand_ins::THREAD_LOCAL_MARKER;

impl Lowering<'_, '_> {
    pub(super) fn call(&mut self, callee: ExprId, args: &[ExprId]) -> ExprKind {
        let is_mutable = self.adjustments(callee).last().is_some_and(
            |step| matches!(step.kind, Adjust::Borrow(AutoBorrow::Ref(it)) if Mutability::from(it) == Mutability::Mut),
        );
        let lowered = self.operand_before_borrow(callee, Access::writing(is_mutable));
        match lowered.kind {
            ExprKind::Function(instance) => ExprKind::Call { callee: instance, args: self.arguments(callee, args) },
            ExprKind::Constructor { variant } => construct(variant, self.values(args)),
            ExprKind::Unresolved(mut operands) => {
                operands.extend(self.values(args));
                ExprKind::Unresolved(operands)
            }
            _ => ExprKind::CallValue { callee: Box::new(self.behind_references(lowered)), args: self.values(args) },
        }
    }

    pub(super) fn method_call(&mut self, id: ExprId, receiver: ExprId, name: &Name, args: &[ExprId]) -> ExprKind {
        let args = std::iter::once(&receiver).chain(args).map(|&arg| self.value(arg)).collect();
        self.resolved_call(id, args, || format!("the method `{}`", name.as_str()))
    }

    pub(super) fn unary(&mut self, id: ExprId, op: hir::UnaryOp, operand: ExprId) -> ExprKind {
        let is_built_in = self.is_primitive(operand);
        let operand = self.value(operand);
        match op {
            _ if !is_built_in => self.resolved_call(id, vec![operand], || "an operator".to_owned()),
            hir::UnaryOp::Not => ExprKind::Unary(UnaryOp::Not, Box::new(operand)),
            _ => ExprKind::Unary(UnaryOp::Negate, Box::new(operand)),
        }
    }

    pub(super) fn binary(&mut self, id: ExprId, op: Option<hir::BinaryOp>, left: ExprId, right: ExprId) -> ExprKind {
        let is_built_in = self.is_primitive(left) && self.is_primitive(right);
        match op {
            Some(hir::BinaryOp::LogicOp(op)) => {
                let (left, right) = (Box::new(self.value(left)), Box::new(self.value(right)));
                if op == LogicOp::And { ExprKind::And(left, right) } else { ExprKind::Or(left, right) }
            }
            Some(hir::BinaryOp::ArithOp(op)) if is_built_in => {
                ExprKind::Binary(arithmetic(op), Box::new(self.value(left)), Box::new(self.value(right)))
            }
            Some(hir::BinaryOp::CmpOp(op)) if is_built_in => {
                let [left, right] = [left, right].map(|side| Box::new(self.operand_before_borrow(side, Access::Read)));
                ExprKind::Binary(comparison(op), left, right)
            }
            Some(hir::BinaryOp::Assignment { op: Some(op) }) if is_built_in => {
                let place = self.operand_before_borrow(left, Access::Write);
                let place = Box::new(self.stored(place));
                ExprKind::Update { op: arithmetic(op), place, value: Box::new(self.value(right)) }
            }
            _ => {
                let operands = self.values(&[left, right]);
                self.resolved_call(id, operands, || "an operator".to_owned())
            }
        }
    }

    pub(super) fn await_(&mut self, operand: ExprId) -> ExprKind {
        let (mut future, lang) = (self.value(operand), self.analysis.lang);
        if let Some((trait_, convert)) = lang.IntoFuture.zip(lang.IntoFutureIntoFuture)
            && self.analysis.implements(trait_, future.ty)
        {
            let callee = self.instance(convert, [future.ty]);
            let ty = self.analysis.substitute(self.analysis.function(callee.function).result, &callee.args);
            future = self.node(ExprKind::Call { callee, args: vec![future] }, ty);
        }
        ExprKind::Await(Box::new(future))
    }

    /// The initialiser of a thread-local static yields the value inside the key.
    pub(super) fn initial_value(&self, root: ExprId) -> ExprId {
        if let DefWithBodyId::StaticId(_) = self.owner
            && let hir::Expr::Call { callee, args } = &self.hir[root]
            && let (hir::Expr::Path(path), [value]) = (&self.hir[*callee], &**args)
            && path.segments().last().is_some_and(|last| last.name.as_str() == THREAD_LOCAL_MARKER)
        {
            return *value;
        }
        root
    }

    fn resolved_call(&mut self, id: ExprId, args: Vec<Expr>, subject: impl FnOnce() -> String) -> ExprKind {
        match self.inferred.method_resolution(id) {
            Some((function, types)) => {
                ExprKind::Call { callee: self.instance(function, self.analysis.type_args(types)), args }
            }
            None => self.gap(format!("{} does not resolve", subject()), args),
        }
    }

    fn behind_references(&mut self, callee: Expr) -> Expr {
        let mut place = self.stored(callee);
        while let TyKind::Ref { target, mutable } = self.kind(place.ty) {
            let span = place.span;
            let kind = if mutable { ExprKind::Deref(Box::new(place)) } else { place.kind };
            place = Expr { kind, ty: target, span };
        }
        place
    }

    /// A number, `bool` or `char`, or a shared reference to one.
    fn is_primitive(&self, id: ExprId) -> bool {
        let mut ty = self.type_of(id);
        loop {
            match self.kind(ty) {
                TyKind::Ref { target, mutable: false } => ty = target,
                TyKind::Int { .. } | TyKind::Float | TyKind::Bool | TyKind::Char | TyKind::Never => return true,
                _ => return false,
            }
        }
    }
}

fn arithmetic(op: ArithOp) -> BinaryOp {
    match op {
        ArithOp::Add => BinaryOp::Add,
        ArithOp::Sub => BinaryOp::Sub,
        ArithOp::Mul => BinaryOp::Mul,
        ArithOp::Div => BinaryOp::Div,
        ArithOp::Rem => BinaryOp::Rem,
        ArithOp::Shl => BinaryOp::Shl,
        ArithOp::Shr => BinaryOp::Shr,
        ArithOp::BitAnd => BinaryOp::BitAnd,
        ArithOp::BitOr => BinaryOp::BitOr,
        ArithOp::BitXor => BinaryOp::BitXor,
    }
}

fn comparison(op: CmpOp) -> BinaryOp {
    match op {
        CmpOp::Eq { negated: false } => BinaryOp::Eq,
        CmpOp::Eq { negated: true } => BinaryOp::Ne,
        CmpOp::Ord { ordering: Ordering::Less, strict: true } => BinaryOp::Lt,
        CmpOp::Ord { ordering: Ordering::Less, strict: false } => BinaryOp::Le,
        CmpOp::Ord { ordering: Ordering::Greater, strict: true } => BinaryOp::Gt,
        CmpOp::Ord { ordering: Ordering::Greater, strict: false } => BinaryOp::Ge,
    }
}
