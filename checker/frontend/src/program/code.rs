//! What a type is beyond its kind: the code that it stands for, and how it is spelt.

use det_check_ir::{Expr, ExprKind, FnId, Instance, Program};
use ra_ap_hir_def::CallableDefId;
use ra_ap_hir_def::signatures::FunctionSignature;
use ra_ap_hir_ty::InferBodyId;
use ra_ap_hir_ty::db::InternedClosure;
use ra_ap_hir_ty::display::{DisplayTarget, HirDisplay};
use ra_ap_hir_ty::next_solver::{GenericArgs, TyKind as HirKind};
use ra_ap_rustc_type_ir::inherent::IntoKind;

use super::analysis::{Analysis, Callable};
use super::tables::HirTy;
use crate::threads;

impl<'db> Analysis<'db> {
    pub(super) fn code_of(&self, ty: HirTy<'db>) -> Option<Instance> {
        match ty.kind() {
            HirKind::Closure(id, args) => self.closure_at(id.0.loc(self.db), args),
            HirKind::Coroutine(id, args) => self.closure_at(id.0.loc(self.db), args),
            HirKind::FnDef(callable, args) if let CallableDefId::FunctionId(id) = callable.0 => {
                Some(Instance { function: self.fn_id(Callable::Function(id)), args: self.type_args(args) })
            }
            HirKind::Alias(alias) => {
                let function = self.hiding_function(ty).filter(|it| FunctionSignature::of(self.db, *it).is_async())?;
                // Each impl of a trait's method has a future of its own.
                let owner = self.fn_id(Callable::Function(function));
                let is_declaration = matches!(self.function(owner).owner, det_check_ir::Owner::Trait(_));
                let body = self.body(owner).filter(|_| !is_declaration)?;
                Some(self.at_arguments(async_block(&body.value)?, alias.args))
            }
            _ => None,
        }
    }

    pub(super) fn spelling_of(&self, ty: HirTy<'db>) -> String {
        let target = DisplayTarget::from_crate(self.db, self.graph.probe());
        match ty.kind() {
            HirKind::Int(_) | HirKind::Uint(_) | HirKind::Float(_) => ty.display(self.db, target).to_string(),
            HirKind::Array(_, length) => {
                threads::guard(|| length.display(self.db, target).to_string()).unwrap_or_default()
            }
            _ => String::new(),
        }
    }

    pub(super) fn closure_at(&self, closure: InternedClosure<'db>, args: GenericArgs<'db>) -> Option<Instance> {
        let InferBodyId::DefWithBodyId(owner) = closure.owner else { return None };
        // Lowering the body around a closure is what defines it.
        self.body(self.fn_id(Callable::of(owner)?))?;
        let id = self.fn_id(Callable::Closure(owner, closure.expr));
        self.functions.get(&id).map(|_| self.at_arguments(id, args))
    }

    /// A closure's type lists the arguments of the function around it, and then some of its own.
    fn at_arguments(&self, function: FnId, args: GenericArgs<'db>) -> Instance {
        let count = self.function(function).type_params as usize;
        Instance { function, args: args.types().take(count).map(|ty| self.ty(ty)).collect() }
    }
}

fn async_block(body: &Expr) -> Option<FnId> {
    match &body.kind {
        ExprKind::Closure { body, .. } => Some(*body),
        ExprKind::Block(block) => async_block(block.tail.as_deref()?),
        _ => None,
    }
}
