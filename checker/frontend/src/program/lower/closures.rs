//! Closures and `async` blocks, each of which becomes a function of its captures.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use det_check_ir::{Contract, Expr, ExprKind, Function, Owner, Program, Ty, TyKind};
use ra_ap_hir_def::hir::{self, BindingId, CaptureBy, ClosureKind, CoroutineSource, ExprId, PatId};
use ra_ap_hir_def::resolver::ValueNs;
use rustc_hash::FxBuildHasher;

use super::places::Access;
use super::{Form, Frame, Lowering, Variable};
use crate::program::analysis::Callable;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Capture {
    Value,
    /// The closure gets the value, but the variable keeps it too.
    Shared,
    Mutable,
}

impl Lowering<'_, '_> {
    pub(super) fn closure(&mut self, id: ExprId) -> ExprKind {
        let hir::Expr::Closure { args, body, closure_kind, capture_by, .. } = &self.hir[id] else {
            unreachable!("only closures are lowered as closures")
        };
        let mut used = BTreeSet::new();
        self.collect_captures(*body, &mut used);
        let (mut captured, mut captures) = (Vec::new(), Vec::new());
        for binding in used {
            let variable = self.frame.variables[&binding].clone();
            let capture = self.capture(id, *closure_kind, *capture_by, binding, &variable);
            let place = self.at_this_span(&variable.place);
            captures.push(match capture {
                Capture::Value => place,
                Capture::Shared => self.borrow(place, Access::Read),
                Capture::Mutable => self.borrow(place, Access::Write),
            });
            captured.push((binding, variable, capture));
        }

        let form = Form { depth: self.frame.depth, params: args.len(), captures: captures.len() };
        let position = FxBuildHasher.hash_one((form, self.closures.entry(form).and_modify(|it| *it += 1).or_default()));
        let outer = std::mem::replace(&mut self.frame, Frame { depth: form.depth + 1, ..Frame::default() });
        self.receive_captures(captured, &captures);
        let (params, result) = self.closure_signature(id, args, *body);
        let lowered = self.function_body(&params, *body);
        self.frame = outer;

        let function = Function {
            owner: Owner::Closure,
            params: Vec::new(),
            result,
            hides_result: false,
            entry: None,
            contract: Contract::default(),
            ..self.function.clone()
        };
        let body = self.analysis.fn_id(Callable::Closure(self.owner, id));
        self.analysis.define_closure(body, position as u32, function, lowered);
        ExprKind::Closure { body, captures }
    }

    /// A variable of the closure's own is not yet in the frame, so whatever is there is a capture.
    fn collect_captures(&mut self, id: ExprId, used: &mut BTreeSet<BindingId>) {
        if let Some(ValueNs::LocalBinding(binding)) = self.names.resolve(id)
            && self.frame.variables.contains_key(&binding)
        {
            used.insert(binding);
        }
        let hir = self.hir;
        hir.walk_child_exprs(id, |child| self.collect_captures(child, used));
    }

    fn capture(
        &self,
        id: ExprId,
        kind: ClosureKind,
        by: CaptureBy,
        binding: BindingId,
        variable: &Variable,
    ) -> Capture {
        let is_parameter = matches!(variable.place.kind, ExprKind::Local(_))
            && matches!(kind, ClosureKind::Coroutine { source: CoroutineSource::Fn | CoroutineSource::Closure, .. });
        // The language captures single fields, of which some may be moved and others borrowed.
        let parts = self.inferred.closures_data.get(&id).and_then(|data| data.min_captures.get(&binding));
        let parts = parts.map_or(&[][..], Vec::as_slice);
        let moves_whole = parts.iter().any(|part| !part.is_by_ref() && part.place.projections.is_empty());
        let only_moves = by == CaptureBy::Value || !parts.is_empty() && parts.iter().all(|part| !part.is_by_ref());
        if is_parameter || moves_whole || by == CaptureBy::Value && parts.is_empty() {
            Capture::Value
        } else if variable.is_assignable && !only_moves {
            Capture::Mutable
        } else {
            Capture::Shared
        }
    }

    /// Declares the first parameter, and makes each captured variable a place inside it.
    fn receive_captures(&mut self, captured: Vec<(BindingId, Variable, Capture)>, captures: &[Expr]) {
        let tuple = self.analysis.make_type(TyKind::Tuple(captures.iter().map(|capture| capture.ty).collect()));
        let parameter = self.unscoped_local(self.analysis.make_type(TyKind::Ref { target: tuple, mutable: true }));
        let base = self.node(ExprKind::Deref(Box::new(self.local(parameter))), tuple);
        for ((index, (binding, outer, capture)), value) in (0..).zip(captured).zip(captures) {
            let mut kind = ExprKind::Field { base: Box::new(base.clone()), index, count: captures.len() as u32 };
            if capture == Capture::Mutable {
                kind = ExprKind::Deref(Box::new(self.node(kind, value.ty)));
            }
            self.frame.variables.insert(binding, Variable { place: self.node(kind, outer.place.ty), ..outer });
        }
    }

    fn closure_signature(&self, id: ExprId, patterns: &[PatId], body: ExprId) -> (Vec<(PatId, Ty)>, Ty) {
        let (params, result) = match self.kind(self.type_of(id)) {
            TyKind::Callable { params, result, .. } => (params, result),
            TyKind::Future { output } => ([].into(), output),
            _ => ([].into(), self.type_of(body)),
        };
        let type_of = |index: usize, pattern| {
            params.get(index).copied().unwrap_or_else(|| self.analysis.ty(self.inferred.pat_ty(pattern)))
        };
        (patterns.iter().enumerate().map(|(index, &pattern)| (pattern, type_of(index, pattern))).collect(), result)
    }
}
