//! Places, and the dereferences, borrows and coercions that the source leaves implicit.

use det_check_ir::{Cast, Expr, ExprKind, Instance, Program, Ty, TyKind};
use ra_ap_hir_def::FunctionId;
use ra_ap_hir_def::hir::{self, ExprId};
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_ty::next_solver::{Mutability, TyKind as HirKind};
use ra_ap_hir_ty::{Adjust, Adjustment, AutoBorrow, PointerCast};
use ra_ap_rustc_type_ir::inherent::{IntoKind, Ty as _};

use super::Lowering;
use crate::program::analysis::Callable;
use crate::program::tables::HirTy;

/// What is done with a place, which decides between `Deref` and `DerefMut`, or `Index` and `IndexMut`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
}

impl Access {
    pub(super) fn writing(writes: bool) -> Access {
        if writes { Access::Write } else { Access::Read }
    }
}

impl<'db> Lowering<'_, 'db> {
    pub(super) fn value(&mut self, id: ExprId) -> Expr {
        self.operand(id, Access::Read)
    }

    pub(super) fn values(&mut self, ids: &[ExprId]) -> Vec<Expr> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub(super) fn place(&mut self, id: ExprId, access: Access) -> Expr {
        let operand = self.operand(id, access);
        self.stored(operand)
    }

    pub(super) fn operand(&mut self, id: ExprId, access: Access) -> Expr {
        self.adjusted(id, self.adjustments(id), access)
    }

    /// Leaves out the borrow that an overloaded operator or call adds last, and any coercion after it.
    pub(super) fn operand_before_borrow(&mut self, id: ExprId, access: Access) -> Expr {
        let kept = match self.adjustments(id) {
            [kept @ .., Adjustment { kind: Adjust::Borrow(_), .. }]
            | [kept @ .., Adjustment { kind: Adjust::Borrow(_), .. }, Adjustment { kind: Adjust::Pointer(_), .. }] => {
                kept
            }
            all => all,
        };
        self.adjusted(id, kept, access)
    }

    pub(super) fn adjustments(&self, id: ExprId) -> &'db [Adjustment] {
        self.inferred.expr_adjustment(id).unwrap_or_default()
    }

    /// Makes a place of any expression.
    pub(super) fn stored(&mut self, expr: Expr) -> Expr {
        if is_place(&expr) {
            return expr;
        }
        let (ty, span) = (expr.ty, expr.span);
        Expr { kind: ExprKind::Temporary(self.temporary_local(ty), Box::new(expr)), ty, span }
    }

    pub(super) fn borrow(&mut self, operand: Expr, access: Access) -> Expr {
        let (mutable, span) = (access == Access::Write, operand.span);
        let ty = self.analysis.make_type(TyKind::Ref { target: operand.ty, mutable });
        Expr { kind: self.borrow_kind(operand, mutable), ty, span }
    }

    pub(super) fn borrow_kind(&mut self, operand: Expr, mutable: bool) -> ExprKind {
        // A temporary stays visible if there may be a destructor to run on it.
        let has_destructor = || match self.kind(operand.ty) {
            TyKind::Adt(id, _) => {
                let adt = self.analysis.adt(id);
                adt.destructor.is_some() || self.analysis.krate(adt.krate).in_workspace
            }
            _ => false,
        };
        let place = if mutable || has_destructor() { self.stored(operand) } else { operand };
        ExprKind::Borrow { place: Box::new(place), mutable }
    }

    pub(super) fn field(&mut self, id: ExprId, base: ExprId, name: &Name, access: Access) -> ExprKind {
        let base = self.place(base, access);
        let position = match self.inferred.field_resolution(id).map(|field| field.either(Ok, Err)) {
            // The fields of a union overlap, so each is some part of one piece of memory.
            Some(Ok(field)) if matches!(field.parent, ra_ap_hir_def::VariantId::UnionId(_)) => {
                let ty = self.analysis.make_type(TyKind::Int { signed: false });
                let index = Expr { kind: ExprKind::Literal(det_check_ir::Literal::Int(0)), ty, span: base.span };
                return ExprKind::Index { base: Box::new(base), index: Box::new(index) };
            }
            Some(Ok(field)) => {
                Some((field.local_id.into_raw().into_u32(), field.parent.fields(self.analysis.db).len()))
            }
            Some(Err(field)) => Some((field.index, self.inferred.tuple_field_access_type(field.tuple).len())),
            None => None,
        };
        match position {
            Some((index, count)) => ExprKind::Field { base: Box::new(base), index, count: count as u32 },
            None => self.gap(format!("the field `{}` does not resolve", name.as_str()), vec![base]),
        }
    }

    /// The operator `*`.
    pub(super) fn dereference(&mut self, id: ExprId, pointer: ExprId, access: Access) -> ExprKind {
        let target = self.type_of(id);
        if self.inferred.method_resolution(id).is_some() {
            let operand = self.operand_before_borrow(pointer, access);
            return self.overloaded_deref(operand, target, access).kind;
        }
        let ty = self.inferred.type_of_expr_with_adjust(pointer).filter(|ty| ty.builtin_deref(true).is_some());
        let operand = self.operand(pointer, ty.map_or(access, |ty| access_through(ty, access)));
        match ty {
            Some(_) => self.built_in_deref(operand, target).kind,
            None => self.gap("a dereference does not resolve".to_owned(), vec![operand]),
        }
    }

    pub(super) fn index(&mut self, id: ExprId, base: ExprId, index: ExprId, access: Access) -> ExprKind {
        let lang = self.analysis.lang;
        let method = if access == Access::Write { lang.IndexMut_index_mut } else { lang.Index_index };
        let base = self.operand_before_borrow(base, access);
        let base = self.stored(base);
        let index = self.value(index);
        if let (TyKind::Slice(_), TyKind::Int { .. }) = (self.kind(base.ty), self.kind(index.ty)) {
            return ExprKind::Index { base: Box::new(base), index: Box::new(index) };
        }
        let Some((method, (_, args))) = method.zip(self.inferred.method_resolution(id)) else {
            return self.gap("indexing does not resolve".to_owned(), vec![base, index]);
        };
        let callee = self.instance(method, self.analysis.type_args(args));
        let args = vec![self.borrow(base, access), index];
        self.place_from_call(callee, args, self.type_of(id), access, self.span).kind
    }

    pub(super) fn instance(&self, function: FunctionId, args: impl Into<det_check_ir::TypeArgs>) -> Instance {
        Instance { function: self.analysis.fn_id(Callable::Function(function)), args: args.into() }
    }

    fn adjusted(&mut self, id: ExprId, steps: &'db [Adjustment], access: Access) -> Expr {
        let Some((last, earlier)) = steps.split_last() else { return self.unadjusted(id, access) };
        let source = earlier.last().map_or_else(|| self.inferred.expr_ty(id), |step| step.target.as_ref());
        let target = self.analysis.ty(last.target.as_ref());
        match last.kind {
            Adjust::NeverToAny => self.adjusted(id, earlier, access),
            Adjust::Deref(None) => {
                let pointer = self.adjusted(id, earlier, access_through(source, access));
                self.built_in_deref(pointer, target)
            }
            Adjust::Deref(Some(_)) => {
                let pointer = self.adjusted(id, earlier, access);
                self.overloaded_deref(pointer, target, access)
            }
            Adjust::Borrow(borrow) => {
                let mutability = match borrow {
                    AutoBorrow::Ref(mutability) => mutability.into(),
                    AutoBorrow::RawPtr(mutability) => mutability,
                };
                self.auto_borrow(id, earlier, mutability == Mutability::Mut, target)
            }
            Adjust::Pointer(cast) => {
                let pointer = self.adjusted(id, earlier, Access::Read);
                match erased_type(source, last.target.as_ref()).filter(|_| cast == PointerCast::Unsize) {
                    Some(concrete) => {
                        let (cast, span) = (Cast::Erase { concrete: self.analysis.ty(concrete) }, pointer.span);
                        Expr { kind: ExprKind::Cast(cast, Box::new(pointer)), ty: target, span }
                    }
                    None => Expr { ty: target, ..pointer },
                }
            }
        }
    }

    fn auto_borrow(&mut self, id: ExprId, earlier: &'db [Adjustment], mutable: bool, ty: Ty) -> Expr {
        // Reborrowing a reference changes nothing, except that it keeps a `&mut` variable from moving.
        if let [Adjustment { kind: Adjust::Deref(None), .. }] = earlier
            && self.type_of(id) == ty
            && !(mutable && self.is_place_syntax(id))
        {
            return self.unadjusted(id, Access::Read);
        }
        let operand = self.adjusted(id, earlier, Access::writing(mutable));
        let span = operand.span;
        Expr { kind: self.borrow_kind(operand, mutable), ty, span }
    }

    fn is_place_syntax(&self, id: ExprId) -> bool {
        use hir::Expr::{Field, Index, Path, UnaryOp};
        matches!(self.hir[id], Path(_) | Field { .. } | Index { .. } | UnaryOp { op: hir::UnaryOp::Deref, .. })
    }

    fn built_in_deref(&mut self, pointer: Expr, target: Ty) -> Expr {
        let span = pointer.span;
        let kind = match self.kind(pointer.ty) {
            TyKind::Ref { .. } if matches!(&pointer.kind, ExprKind::Borrow { place, .. } if is_place(place)) => {
                let ExprKind::Borrow { place, .. } = pointer.kind else { unreachable!("the guard saw a borrow") };
                place.kind
            }
            TyKind::Ref { mutable: true, .. } | TyKind::RawPointer(_) => {
                ExprKind::Deref(Box::new(self.stored(pointer)))
            }
            _ => self.stored(pointer).kind,
        };
        Expr { kind, ty: target, span }
    }

    fn overloaded_deref(&mut self, pointer: Expr, target: Ty, access: Access) -> Expr {
        let (lang, span) = (self.analysis.lang, pointer.span);
        // rust-analyzer sometimes goes through the trait for a pointer that the language knows.
        if self.analysis.hir_ty(pointer.ty).builtin_deref(false).is_some() {
            return self.built_in_deref(pointer, target);
        }
        let Some(method) = (if access == Access::Write { lang.DerefMut_deref_mut } else { lang.Deref_deref }) else {
            return Expr {
                kind: self.gap("a dereference does not resolve".to_owned(), vec![pointer]),
                ty: target,
                span,
            };
        };
        let callee = self.instance(method, [pointer.ty]);
        let args = vec![self.borrow(pointer, access)];
        self.place_from_call(callee, args, target, access, span)
    }

    fn place_from_call(
        &mut self,
        callee: Instance,
        args: Vec<Expr>,
        target: Ty,
        access: Access,
        span: det_check_ir::Span,
    ) -> Expr {
        let ty = self.analysis.make_type(TyKind::Ref { target, mutable: access == Access::Write });
        self.built_in_deref(Expr { kind: ExprKind::Call { callee, args }, ty, span }, target)
    }
}

pub(super) fn is_place(expr: &Expr) -> bool {
    use ExprKind::{Deref, Field, Index, Local, Static, Temporary};
    matches!(expr.kind, Local(_) | Static(_) | Temporary(..) | Field { .. } | Deref(_) | Index { .. })
}

/// The same place once more, without making its temporary again.
pub(super) fn revisit(place: &Expr) -> Expr {
    let kind = match &place.kind {
        ExprKind::Temporary(local, _) => ExprKind::Local(*local),
        ExprKind::Field { base, index, count } => {
            ExprKind::Field { base: Box::new(revisit(base)), index: *index, count: *count }
        }
        ExprKind::Deref(pointer) => ExprKind::Deref(Box::new(revisit(pointer))),
        ExprKind::Index { base, index } => {
            ExprKind::Index { base: Box::new(revisit(base)), index: Box::new(revisit(index)) }
        }
        other => other.clone(),
    };
    Expr { kind, ty: place.ty, span: place.span }
}

/// Writing through a shared reference or a raw pointer only reads the pointer.
fn access_through(pointer: HirTy<'_>, access: Access) -> Access {
    match pointer.kind() {
        HirKind::Ref(_, _, Mutability::Not) | HirKind::RawPtr(..) => Access::Read,
        _ => access,
    }
}

/// The type that becomes a trait object in a coercion between two pointers.
fn erased_type<'db>(source: HirTy<'db>, target: HirTy<'db>) -> Option<HirTy<'db>> {
    match (source.kind(), target.kind()) {
        (HirKind::Dynamic(..), _) => None,
        (_, HirKind::Dynamic(..)) => Some(source).filter(|it| !it.is_ty_error()),
        (HirKind::Ref(_, from, _) | HirKind::RawPtr(from, _), HirKind::Ref(_, to, _) | HirKind::RawPtr(to, _)) => {
            erased_type(from, to)
        }
        (HirKind::Adt(_, from), HirKind::Adt(_, to)) => {
            from.types().zip(to.types()).find_map(|(from, to)| erased_type(from, to))
        }
        _ => None,
    }
}
