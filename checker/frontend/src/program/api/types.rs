//! Turns rust-analyzer's types into those of the interface, and back for the trait solver.

use det_check_ir::api::{Bound, Type};
use ra_ap_hir_def::builtin_type::BuiltinType;
use ra_ap_hir_def::hir::generics::GenericParams;
use ra_ap_hir_def::signatures::TypeAliasSignature;
use ra_ap_hir_def::{GenericDefId, GenericParamId, ItemContainerId, Lookup, TraitId, TypeAliasId, TypeOrConstParamId};
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_ty::consteval::try_const_usize;
use ra_ap_hir_ty::next_solver::{
    AliasTy, AliasTyKind, Binder, Clause, ClauseKind, Const, ConstKind, GenericArg, GenericArgKind, GenericArgs,
    Mutability, ParamEnv, Region, SolverDefId, Term, TyKind as HirKind,
};
use ra_ap_hir_ty::traits::{ParamEnvAndCrate, implements_trait_unique_with_args};
use ra_ap_rustc_type_ir::ExistentialPredicate;
use ra_ap_rustc_type_ir::inherent::{IntoKind, Ty as _};

use crate::program::analysis::Analysis;
use crate::program::tables::HirTy;
use crate::threads;

/// What each parameter for a type or a constant stands for.
#[derive(Clone)]
pub(super) struct Scope<'a, 'db> {
    analysis: &'a Analysis<'db>,
    pub(super) params: Vec<(TypeOrConstParamId, Type)>,
    /// The hidden types whose bounds are being converted. Those mention the type again.
    inside: Vec<u32>,
}

impl<'a, 'db> Scope<'a, 'db> {
    /// Numbers the parameters of these items in turn.
    pub(super) fn of(analysis: &'a Analysis<'db>, items: &[GenericDefId]) -> Scope<'a, 'db> {
        let all = items.iter().flat_map(|&item| params_of(analysis, item));
        Scope { analysis, params: all.zip((0..).map(Type::Param)).collect(), inside: Vec::new() }
    }

    pub(super) fn ty(&self, ty: HirTy<'db>) -> Type {
        let boxed = |ty| Box::new(self.ty(ty));
        match ty.kind() {
            HirKind::Bool => Type::primitive("bool"),
            HirKind::Char => Type::primitive("char"),
            HirKind::Str => Type::primitive("str"),
            HirKind::Int(it) => Type::primitive(it.name_str()),
            HirKind::Uint(it) => Type::primitive(it.name_str()),
            HirKind::Float(it) => Type::primitive(it.name_str()),
            HirKind::Tuple(fields) => Type::Tuple(fields.iter().map(|it| self.ty(it)).collect()),
            HirKind::Slice(element) => Type::Slice(boxed(element)),
            HirKind::Array(element, length) => Type::Array(boxed(element), Box::new(self.constant(length))),
            HirKind::Ref(_, target, mutability) => Type::Ref { target: boxed(target), mutable: mutability.is_mut() },
            HirKind::Adt(adt, args) => Type::Data(self.analysis.adt_id(adt.def_id()), self.arguments(args)),
            HirKind::FnPtr(signature, _) => {
                let mut all: Vec<Type> =
                    signature.skip_binder().inputs_and_output.iter().map(|it| self.ty(it)).collect();
                all.pop().map_or(Type::Unknown, |result| Type::Function(all, Box::new(result)))
            }
            HirKind::Dynamic(..) => Type::Object(self.object(ty)),
            HirKind::Param(param) => self.param(param.id.into()),
            HirKind::Alias(alias) => self.alias(ty, alias).unwrap_or(Type::Unknown),
            _ => Type::Unknown,
        }
    }

    pub(super) fn argument(&self, argument: GenericArg<'db>) -> Type {
        match argument.kind() {
            GenericArgKind::Type(ty) => self.ty(ty),
            GenericArgKind::Const(constant) => self.constant(constant),
            GenericArgKind::Lifetime(_) => Type::Unknown,
        }
    }

    pub(super) fn arguments(&self, args: GenericArgs<'db>) -> Vec<Type> {
        args.iter().filter(|it| !matches!(it.kind(), GenericArgKind::Lifetime(_))).map(|it| self.argument(it)).collect()
    }

    /// A fixed associated type joins the bound of its subject, which may be that of a subtrait.
    pub(super) fn bounds(&self, clauses: impl Iterator<Item = Clause<'db>>) -> Vec<Bound> {
        let (lang, mut bounds, mut equals) = (self.analysis.lang, Vec::new(), Vec::new());
        let is_implied = |id| [lang.Sized, lang.MetaSized, lang.PointeeSized, lang.Destruct].contains(&Some(id));
        for clause in clauses {
            match clause.kind().skip_binder() {
                ClauseKind::Trait(it) if !is_implied(it.trait_ref.def_id.0) => {
                    let id = self.analysis.trait_id(it.trait_ref.def_id.0);
                    bounds.push(Bound::of(id, self.arguments(it.trait_ref.args)));
                }
                ClauseKind::Projection(it) => {
                    let alias =
                        HirTy::new_alias(self.analysis.interner, it.projection_term.expect_ty(self.analysis.interner));
                    equals.push((self.ty(alias), self.term(it.term)));
                }
                _ => {}
            }
        }
        for (alias, value) in equals {
            let Type::Associated(of, name) = alias else { continue };
            let has_it = |it: &&mut Bound| it.args[0] == of.args[0] && self.extends(it, &of);
            bounds.iter_mut().find(has_it).into_iter().for_each(|it| it.equals.push((name.clone(), value.clone())));
        }
        bounds
    }

    fn extends(&self, bound: &Bound, other: &Bound) -> bool {
        let [lower, upper] = [bound, other].map(|it| self.analysis.trait_handles.key(it.id.0));
        if lower == upper {
            bound.args == other.args
        } else {
            ra_ap_hir_ty::all_super_traits(self.analysis.db, lower).contains(&upper)
        }
    }

    fn term(&self, term: Term<'db>) -> Type {
        self.ty(term.expect_type())
    }

    fn param(&self, id: TypeOrConstParamId) -> Type {
        self.params.iter().find(|(it, _)| *it == id).map_or(Type::Unknown, |(_, ty)| ty.clone())
    }

    fn constant(&self, constant: Const<'db>) -> Type {
        match constant.kind() {
            ConstKind::Param(param) => self.param(param.id.into()),
            _ => {
                let value = threads::guard(|| try_const_usize(self.analysis.db, constant)).ok().flatten();
                value.and_then(|it| it.try_into().ok()).map_or(Type::Unknown, Type::Const)
            }
        }
    }

    fn object(&self, ty: HirTy<'db>) -> Vec<Bound> {
        let (HirKind::Dynamic(predicates, _), mut bounds) = (ty.kind(), Vec::<Bound>::new()) else { return Vec::new() };
        let bound = |id, args| Bound::of(self.analysis.trait_id(id), [vec![Type::Unknown], args].concat());
        for predicate in predicates.iter() {
            match (predicate.skip_binder(), bounds.first_mut()) {
                (ExistentialPredicate::Trait(it), _) => bounds.push(bound(it.def_id.0, self.arguments(it.args))),
                (ExistentialPredicate::AutoTrait(it), _) => bounds.push(bound(it.0, Vec::new())),
                (ExistentialPredicate::Projection(it), Some(principal)) => {
                    if let SolverDefId::TypeAliasId(id) = it.def_id.into() {
                        principal.equals.push((self.name_of(id), self.term(it.term)));
                    }
                }
                (ExistentialPredicate::Projection(_), None) => {}
            }
        }
        bounds
    }

    fn alias(&self, ty: HirTy<'db>, alias: AliasTy<'db>) -> Option<Type> {
        let analysis = self.analysis;
        match alias.kind {
            AliasTyKind::Projection { def_id } => {
                let SolverDefId::TypeAliasId(id) = def_id.into() else { return None };
                let ItemContainerId::TraitId(owner) = id.lookup(analysis.db).container else { return None };
                let mut args = self.arguments(alias.args);
                args.truncate(params_of(analysis, owner.into()).len());
                Some(Type::Associated(Box::new(Bound::of(analysis.trait_id(owner), args)), self.name_of(id)))
            }
            AliasTyKind::Opaque { def_id } => {
                let number = analysis.opaque_handles.number(def_id.0);
                let inside = (!self.inside.contains(&number)).then(|| [&self.inside[..], &[number]].concat())?;
                let bounds = Scope { inside, ..self.clone() }.bounds(ty.impl_trait_bounds(analysis.db)?.into_iter());
                Some(Type::Hidden(number, self.arguments(alias.args), bounds))
            }
            _ => None,
        }
    }

    fn name_of(&self, id: TypeAliasId) -> String {
        TypeAliasSignature::of(self.analysis.db, id).name.as_str().to_owned()
    }
}

pub(super) fn params_of(analysis: &Analysis<'_>, parent: GenericDefId) -> Vec<TypeOrConstParamId> {
    let all = GenericParams::of(analysis.db, parent).iter_type_or_consts();
    all.map(|(local_id, _)| TypeOrConstParamId { parent, local_id }).collect()
}

pub(super) fn holds(analysis: &Analysis<'_>, bound: &Bound) -> bool {
    let id = analysis.trait_handles.key(bound.id.0);
    let place = ParamEnvAndCrate { param_env: ParamEnv::empty(analysis.interner), krate: analysis.graph.probe() };
    let args = solver_args(analysis, id.into(), &bound.args);
    solver_type(analysis, &bound.args[0]).is_ty_error()
        || threads::guard(|| implements_trait_unique_with_args(analysis.db, place, id, args)).unwrap_or(false)
}

pub(super) fn associated(analysis: &Analysis<'_>, bound: &Bound, name: &str) -> Option<Type> {
    let (db, name) = (analysis.db, Name::new_root(name));
    let declared = |it: &TraitId| it.trait_items(db).associated_type_by_name(&name);
    let id = ra_ap_hir_ty::all_super_traits(db, analysis.trait_handles.key(bound.id.0)).iter().find_map(declared)?;
    let kind = AliasTyKind::Projection { def_id: id.into() };
    let alias = AliasTy::new_from_args(analysis.interner, kind, solver_args(analysis, id.into(), &bound.args));
    let reduced = Scope::of(analysis, &[]).ty(analysis.canonical(HirTy::new_alias(analysis.interner, alias)));
    Some(reduced).filter(|it| !matches!(it, Type::Associated(..)))
}

fn solver_args<'db>(analysis: &Analysis<'db>, item: SolverDefId<'db>, args: &[Type]) -> GenericArgs<'db> {
    let (interner, mut args) = (analysis.interner, args.iter().chain(std::iter::repeat(&Type::Unknown)));
    let mut next = || args.next().unwrap_or(&Type::Unknown);
    GenericArgs::for_item(interner, item, |_, param, _, _| match param {
        GenericParamId::LifetimeParamId(_) => Region::new_erased(interner).into(),
        GenericParamId::TypeParamId(_) => solver_type(analysis, next()).into(),
        GenericParamId::ConstParamId(_) => solver_constant(analysis, next()).into(),
    })
}

fn solver_constant<'db>(analysis: &Analysis<'db>, constant: &Type) -> Const<'db> {
    match constant {
        Type::Const(value) => Const::from_target_usize(analysis.interner, *value),
        _ => Const::error(analysis.interner),
    }
}

fn solver_type<'db>(analysis: &Analysis<'db>, ty: &Type) -> HirTy<'db> {
    let (interner, convert) = (analysis.interner, |ty: &Type| solver_type(analysis, ty));
    match ty {
        Type::Primitive(name) => BuiltinType::by_name(&Name::new_root(name))
            .map_or(analysis.types.unknown, |it| HirTy::from_builtin_type(interner, it)),
        Type::Tuple(fields) => HirTy::new_tup_from_iter(interner, fields.iter().map(convert)),
        Type::Slice(element) => HirTy::new_slice(interner, convert(element)),
        Type::Array(element, length) => {
            HirTy::new(interner, HirKind::Array(convert(element), solver_constant(analysis, length)))
        }
        Type::Ref { target, mutable } => {
            let mutability = if *mutable { Mutability::Mut } else { Mutability::Not };
            HirTy::new_ref(interner, Region::new_erased(interner), convert(target), mutability)
        }
        Type::Data(id, args) => {
            let id = analysis.adt_handles.key(id.0);
            HirTy::new_adt(interner, id, solver_args(analysis, id.into(), args))
        }
        Type::Function(inputs, result) => {
            let signature = interner.mk_fn_sig_safe_rust_abi(inputs.iter().map(convert), convert(result));
            HirTy::new_fn_ptr(interner, Binder::dummy(signature))
        }
        _ => analysis.types.unknown,
    }
}
