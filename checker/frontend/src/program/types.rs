//! Types. A handle stands for one of rust-analyzer's types in a canonical form: no lifetimes, type
//! parameters known by their position alone, and associated types reduced as far as they go.

use det_check_ir::{Ty, TyKind, TypeArgs};
use ra_ap_hir_def::hir::generics::GenericParams;
use ra_ap_hir_def::signatures::FunctionSignature;
use ra_ap_hir_def::{
    FunctionId, GenericDefId, GenericParamId, ItemContainerId, Lookup, TraitId, TypeAliasId, TypeParamId,
};
use ra_ap_hir_ty::ImplTraitId;
use ra_ap_hir_ty::next_solver::infer::DbInternerInferExt;
use ra_ap_hir_ty::next_solver::{
    AliasTy, AliasTyKind, ClauseKind, Const, DbInterner, GenericArg, GenericArgs, Mutability, ParamEnv, Region,
    SolverDefId, TyKind as HirKind, TypingMode,
};
use ra_ap_hir_ty::traits::{ParamEnvAndCrate, implements_trait_unique};
use ra_ap_rustc_type_ir::inherent::{GenericArgs as _, IntoKind, Ty as _};
use ra_ap_rustc_type_ir::{
    ExistentialPredicate, Interner, TypeFoldable, TypeFolder, TypeSuperFoldable, TypeVisitableExt,
};

use super::analysis::Analysis;
use super::handles::Memo;
use super::tables::HirTy;
use crate::threads;

/// Reducing one alias can bring up another, without end in a faulty program.
const MAX_REDUCTION_DEPTH: u32 = 32;
/// Generic code that calls itself at an associated type of an unknown one would pile them up for ever.
const MAX_STUCK_PROJECTIONS: u32 = 2;

impl<'db> Analysis<'db> {
    pub(crate) fn ty(&self, ty: HirTy<'db>) -> Ty {
        Ty(self.types.handles.number(self.canonical(ty)))
    }

    pub(crate) fn type_args(&self, args: GenericArgs<'db>) -> TypeArgs {
        args.types().map(|ty| self.ty(ty)).collect()
    }

    pub(crate) fn hir_ty(&self, ty: Ty) -> HirTy<'db> {
        self.types.handles.key(ty.0)
    }

    pub(super) fn canonical(&self, ty: HirTy<'db>) -> HirTy<'db> {
        self.types.canonical.get_or(ty, || match ty.kind() {
            HirKind::Param(param) if param.id == self.types.numbered => ty,
            HirKind::Param(param) => self.numbered(self.position(param.id)),
            HirKind::Infer(_) | HirKind::Bound(..) | HirKind::Placeholder(_) => self.types.unknown,
            HirKind::Pat(base, _) => self.canonical(base),
            HirKind::Closure(id, args) => HirTy::new(self.interner, HirKind::Closure(id, self.without_captures(args))),
            HirKind::Coroutine(id, args) => {
                HirTy::new(self.interner, HirKind::Coroutine(id, self.without_captures(args)))
            }
            HirKind::Alias(_) => self.reduce(ty.super_fold_with(&mut Canonical(self))),
            _ => ty.super_fold_with(&mut Canonical(self)),
        })
    }

    /// The number of type parameters of an item, those of its impl or trait included.
    pub(super) fn type_param_count(&self, item: GenericDefId) -> u32 {
        let own = GenericParams::of(self.db, item).iter_type_or_consts().filter(|(_, it)| it.type_param().is_some());
        self.inherited_type_params(item) + own.count() as u32
    }

    pub(super) fn substituted(&self, ty: Ty, args: &[Ty]) -> Ty {
        let generic = self.hir_ty(ty);
        if !generic.has_param() {
            return ty;
        }
        self.types.substitutions.get_or((ty, args.to_vec()), || {
            self.ty(self.replace_params(generic, |index| Some(self.hir_ty(*args.get(index)?))))
        })
    }

    /// `ty` must be canonical, and so is the result.
    pub(super) fn replace_params(&self, ty: HirTy<'db>, value: impl Fn(usize) -> Option<HirTy<'db>>) -> HirTy<'db> {
        self.canonical(ty.fold_with(&mut Substitution { interner: self.interner, value, done: Memo::default() }))
    }

    pub(super) fn item_type_of(&self, ty: Ty) -> Option<Ty> {
        let item = self.lang.IntoIteratorItem?;
        let reduced = |ty| Some(self.project(ty, item)).filter(|it| !it.is_ty_error() && !is_projection(*it));
        // Nothing is known of a parameter here, not even that it has a size.
        let as_called = || self.replace_params(self.hir_ty(ty), |_| Some(self.types.caller));
        Some(self.ty(reduced(self.hir_ty(ty)).or_else(|| reduced(as_called()))?))
    }

    pub(super) fn is_known_to_lack(&self, trait_: Option<TraitId>, ty: Ty) -> bool {
        let ty = self.hir_ty(ty);
        let place = ParamEnvAndCrate { param_env: ParamEnv::empty(self.interner), krate: self.graph.probe() };
        let lacks = |id| threads::guard(|| !implements_trait_unique(ty, self.db, place, id)).unwrap_or(false);
        ty != self.types.caller && !ty.has_param() && !ty.references_error() && trait_.is_some_and(lacks)
    }

    pub(super) fn kind_of(&self, ty: Ty) -> TyKind {
        let index = ty.0 as usize;
        if let Some(Some(known)) = self.types.kinds.borrow().get(index) {
            return known.clone();
        }
        let kind = self.classify(self.hir_ty(ty));
        let mut kinds = self.types.kinds.borrow_mut();
        if kinds.len() <= index {
            kinds.resize(index + 1, None);
        }
        kinds[index].insert(kind).clone()
    }

    pub(super) fn type_of_kind(&self, kind: TyKind) -> Ty {
        let (interner, common) = (self.interner, &self.interner.default_types().types);
        self.ty(match kind {
            TyKind::Bool => common.bool,
            TyKind::Char => common.char,
            TyKind::Int { signed: true } => common.isize,
            TyKind::Int { signed: false } => common.usize,
            TyKind::Float => common.f64,
            TyKind::Str => common.str,
            TyKind::Never => common.never,
            TyKind::Tuple(fields) => HirTy::new_tup_from_iter(interner, fields.iter().map(|&field| self.hir_ty(field))),
            TyKind::Slice(element) => HirTy::new_slice(interner, self.hir_ty(element)),
            TyKind::Ref { target, mutable } => {
                let mutability = if mutable { Mutability::Mut } else { Mutability::Not };
                HirTy::new_ref(interner, Region::new_erased(interner), self.hir_ty(target), mutability)
            }
            TyKind::RawPointer(target) => HirTy::new_imm_ptr(interner, self.hir_ty(target)),
            TyKind::Adt(id, args) => {
                let id = self.adt_handles.key(id.0);
                HirTy::new_adt(interner, id, self.generic_args(id.into(), args.iter().map(|&arg| self.hir_ty(arg))))
            }
            TyKind::Param(index) => self.numbered(index),
            TyKind::Caller => self.types.caller,
            TyKind::Callable { .. } | TyKind::Future { .. } | TyKind::Dyn(_) | TyKind::Unknown => self.types.unknown,
        })
    }

    fn classify(&self, ty: HirTy<'db>) -> TyKind {
        match ty.kind() {
            _ if ty == self.types.caller => TyKind::Caller,
            HirKind::Bool => TyKind::Bool,
            HirKind::Char => TyKind::Char,
            HirKind::Int(_) => TyKind::Int { signed: true },
            HirKind::Uint(_) => TyKind::Int { signed: false },
            HirKind::Float(_) => TyKind::Float,
            HirKind::Str => TyKind::Str,
            HirKind::Never => TyKind::Never,
            HirKind::Tuple(fields) => TyKind::Tuple(fields.iter().map(|field| self.ty(field)).collect()),
            HirKind::Array(element, _) | HirKind::Slice(element) => TyKind::Slice(self.ty(element)),
            HirKind::Ref(_, target, mutability) => {
                TyKind::Ref { target: self.ty(target), mutable: mutability.is_mut() }
            }
            HirKind::RawPtr(target, _) => TyKind::RawPointer(self.ty(target)),
            HirKind::Adt(adt, args) => TyKind::Adt(self.adt_id(adt.def_id()), self.type_args(args)),
            HirKind::Coroutine(_, args) => TyKind::Future { output: self.ty(args.as_coroutine().return_ty()) },
            HirKind::Dynamic(..) => self.classify_object(ty),
            HirKind::Param(param) => TyKind::Param(param.index),
            HirKind::Alias(_) => {
                self.async_output(ty).map_or(TyKind::Unknown, |it| TyKind::Future { output: self.ty(it) })
            }
            kind => match threads::guard(|| ty.callable_sig(self.interner)) {
                Ok(Some(signature)) => {
                    let signature = signature.skip_binder();
                    TyKind::Callable {
                        params: signature.inputs().iter().map(|&input| self.ty(input)).collect(),
                        result: self.ty(signature.output()),
                        is_pointer: matches!(kind, HirKind::FnPtr(..)),
                    }
                }
                _ => TyKind::Unknown,
            },
        }
    }

    fn classify_object(&self, ty: HirTy<'db>) -> TyKind {
        let principal = ty.dyn_trait();
        let is_function = principal.is_some() && [self.lang.Fn, self.lang.FnMut, self.lang.FnOnce].contains(&principal);
        let (true, HirKind::Dynamic(predicates, _)) = (is_function, ty.kind()) else {
            return TyKind::Dyn(principal.map(|id| self.trait_id(id)));
        };
        let (mut params, mut result) = (TypeArgs::default(), self.types.unknown);
        for predicate in predicates.iter() {
            match predicate.skip_binder() {
                ExistentialPredicate::Trait(bound) => {
                    let inputs = bound.args.types().filter_map(HirTy::as_tuple).flat_map(|inputs| inputs.iter());
                    params = inputs.map(|input| self.ty(input)).collect();
                }
                ExistentialPredicate::Projection(output) => result = output.term.expect_type(),
                ExistentialPredicate::AutoTrait(_) => {}
            }
        }
        TyKind::Callable { params, result: self.ty(result), is_pointer: false }
    }

    fn async_output(&self, ty: HirTy<'db>) -> Option<HirTy<'db>> {
        let function = self.hiding_function(ty)?;
        let bounds = ty.impl_trait_bounds(self.db).filter(|_| FunctionSignature::of(self.db, function).is_async())?;
        bounds.into_iter().find_map(|bound| match bound.kind().skip_binder() {
            ClauseKind::Projection(output) => Some(output.term.expect_type()),
            _ => None,
        })
    }

    /// The function in whose result this `impl Trait` is written.
    pub(super) fn hiding_function(&self, ty: HirTy<'db>) -> Option<FunctionId> {
        let HirKind::Alias(AliasTy { kind: AliasTyKind::Opaque { def_id }, .. }) = ty.kind() else { return None };
        match def_id.0.loc(self.db) {
            ImplTraitId::ReturnTypeImplTrait(function, _) => Some(function),
            ImplTraitId::TypeAliasImplTrait(..) => None,
        }
    }

    fn project(&self, ty: HirTy<'db>, associated: TypeAliasId) -> HirTy<'db> {
        let kind = AliasTyKind::Projection { def_id: associated.into() };
        let alias = AliasTy::new_from_args(self.interner, kind, self.generic_args(associated.into(), [ty].into_iter()));
        self.canonical(HirTy::new_alias(self.interner, alias))
    }

    /// Reduces an alias whose arguments are canonical, or else leaves it as it is.
    fn reduce(&self, ty: HirTy<'db>) -> HirTy<'db> {
        let HirKind::Alias(alias) = ty.kind() else { return ty };
        let depth = self.types.reduction_depth.get();
        if depth > MAX_REDUCTION_DEPTH {
            return self.types.unknown;
        }
        self.types.reduction_depth.set(depth + 1);
        let step = threads::guard(|| self.reduce_once(ty, alias)).ok().flatten();
        let reduced = step.filter(|&it| it != ty && !it.is_ty_error()).map(|it| self.canonical(it));
        self.types.reduction_depth.set(depth);
        let of_caller = alias.args.types().next().is_some_and(|it| it.strip_references() == self.types.caller);
        reduced.unwrap_or_else(|| match is_projection(ty) {
            true if of_caller => self.types.caller,
            true if !ty.has_param() && projections_in(ty) > MAX_STUCK_PROJECTIONS => self.types.unknown,
            _ => ty,
        })
    }

    fn reduce_once(&self, ty: HirTy<'db>, alias: AliasTy<'db>) -> Option<HirTy<'db>> {
        if let AliasTyKind::Opaque { def_id } = alias.kind {
            let function = self.hiding_function(ty)?;
            // Each impl of a trait's method hides a type of its own.
            let is_declaration = matches!(function.lookup(self.db).container, ItemContainerId::TraitId(_));
            let is_async = FunctionSignature::of(self.db, function).is_async();
            let is_future = is_async && self.async_output(ty).is_some() && self.is_outermost_result(function, ty);
            let hidden =
                || self.interner.type_of(def_id.0.into()).instantiate(self.interner, alias.args).skip_norm_wip();
            let is_read = self.is_in_workspace(function) || self.is_open(function);
            return (is_read && !is_declaration && !is_future).then(hidden);
        }
        if matches!(alias.args.types().next().map(|it| it.kind()), Some(HirKind::Param(_) | HirKind::Error(_))) {
            return None;
        }
        let context = self.interner.infer_ctxt().build(TypingMode::non_body_analysis());
        Some(ra_ap_hir_ty::traits::structurally_normalize_ty(&context, ty, ParamEnv::empty(self.interner)))
    }

    /// An `async fn` that returns `impl Trait` has two opaque types, of which the future is the outer.
    fn is_outermost_result(&self, function: FunctionId, ty: HirTy<'db>) -> bool {
        let result = self.signature(function).output();
        matches!((result.kind(), ty.kind()), (HirKind::Alias(outer), HirKind::Alias(alias)) if outer.kind == alias.kind)
    }

    fn generic_args(&self, item: SolverDefId<'db>, mut types: impl Iterator<Item = HirTy<'db>>) -> GenericArgs<'db> {
        GenericArgs::for_item(self.interner, item, |_, param, _, _| match param {
            GenericParamId::TypeParamId(_) => types.next().unwrap_or(self.types.unknown).into(),
            GenericParamId::LifetimeParamId(_) => Region::new_erased(self.interner).into(),
            GenericParamId::ConstParamId(_) => Const::error(self.interner).into(),
        })
    }

    /// The last argument of a closure's type lists its captures, which can be huge and is not needed.
    fn without_captures(&self, args: GenericArgs<'db>) -> GenericArgs<'db> {
        let kept = args.iter().take(args.len().saturating_sub(1)).map(|arg| arg.fold_with(&mut Canonical(self)));
        let unit = GenericArg::from(HirTy::new_unit(self.interner));
        GenericArgs::new_from_slice(&kept.chain([unit]).collect::<Vec<_>>())
    }

    fn numbered(&self, index: u32) -> HirTy<'db> {
        HirTy::new_param(self.interner, self.types.numbered, index)
    }

    fn position(&self, param: TypeParamId) -> u32 {
        let own = GenericParams::of(self.db, param.parent()).iter_type_or_consts();
        let earlier = own.take_while(|(id, _)| *id != param.local_id()).filter(|(_, it)| it.type_param().is_some());
        self.inherited_type_params(param.parent()) + earlier.count() as u32
    }

    fn inherited_type_params(&self, item: GenericDefId) -> u32 {
        let container = match item {
            GenericDefId::FunctionId(id) => id.lookup(self.db).container,
            GenericDefId::ConstId(id) => id.lookup(self.db).container,
            GenericDefId::TypeAliasId(id) => id.lookup(self.db).container,
            _ => return 0,
        };
        match container {
            ItemContainerId::ImplId(id) => self.type_param_count(id.into()),
            ItemContainerId::TraitId(id) => self.type_param_count(id.into()),
            ItemContainerId::ModuleId(_) | ItemContainerId::ExternBlockId(_) => 0,
        }
    }
}

fn is_projection(ty: HirTy<'_>) -> bool {
    matches!(ty.kind(), HirKind::Alias(AliasTy { kind: AliasTyKind::Projection { .. }, .. }))
}

/// How deeply they nest.
fn projections_in(ty: HirTy<'_>) -> u32 {
    let deepest = |args: GenericArgs<'_>| args.types().map(projections_in).max().unwrap_or(0);
    match ty.strip_references().kind() {
        HirKind::Alias(alias) => deepest(alias.args) + u32::from(is_projection(ty.strip_references())),
        HirKind::Adt(_, args) => deepest(args),
        HirKind::Tuple(fields) => fields.iter().map(projections_in).max().unwrap_or(0),
        HirKind::Slice(element) | HirKind::Array(element, _) => projections_in(element),
        _ => 0,
    }
}

struct Canonical<'a, 'db>(&'a Analysis<'db>);

impl<'db> TypeFolder<DbInterner<'db>> for Canonical<'_, 'db> {
    fn cx(&self) -> DbInterner<'db> {
        self.0.interner
    }

    fn fold_ty(&mut self, ty: HirTy<'db>) -> HirTy<'db> {
        self.0.canonical(ty)
    }

    fn fold_region(&mut self, _: Region<'db>) -> Region<'db> {
        Region::new_erased(self.0.interner)
    }

    /// A constant that is not known becomes the one that matches any other.
    fn fold_const(&mut self, constant: Const<'db>) -> Const<'db> {
        if constant.try_to_value().is_some() { constant } else { Const::error(self.0.interner) }
    }
}

struct Substitution<'db, F> {
    interner: DbInterner<'db>,
    value: F,
    done: Memo<HirTy<'db>, HirTy<'db>>,
}

impl<'db, F: Fn(usize) -> Option<HirTy<'db>>> TypeFolder<DbInterner<'db>> for Substitution<'db, F> {
    fn cx(&self) -> DbInterner<'db> {
        self.interner
    }

    fn fold_ty(&mut self, ty: HirTy<'db>) -> HirTy<'db> {
        match ty.kind() {
            HirKind::Param(param) => (self.value)(param.index as usize).unwrap_or(ty),
            _ if !ty.has_param() => ty,
            _ => self.done.get(&ty).unwrap_or_else(|| {
                let replaced = ty.super_fold_with(self);
                self.done.insert(ty, replaced);
                replaced
            }),
        }
    }
}
