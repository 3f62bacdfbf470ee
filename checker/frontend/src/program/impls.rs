//! Chooses among trait impls by the shape of their headers.

use std::rc::Rc;

use det_check_ir::{FnId, Instance, TraitRef, Ty, TypeArgs};
use ra_ap_hir_def::signatures::{ConstSignature, FunctionSignature, ImplSignature, TraitFlags, TraitSignature};
use ra_ap_hir_def::{AdtId, AssocItemId, GenericDefId, HasModule, ImplId, ItemContainerId, Lookup, TraitId};
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_ty::GenericPredicates;
use ra_ap_hir_ty::db::HirDatabase;
use ra_ap_hir_ty::next_solver::{self as solver, ClauseKind, Const, GenericArgs, TyKind as HirKind};
use ra_ap_rustc_type_ir::inherent::{IntoKind, Ty as _};
use rustc_hash::FxHashMap;

use super::analysis::{Analysis, Callable};
use super::tables::{Header, Headers, HirTy};

/// The type found for each of an impl's parameters.
type Bindings<'db> = Vec<Option<HirTy<'db>>>;

/// Whose impls are looked at.
#[derive(Clone, Copy)]
pub(super) enum Among {
    Workspace,
    Dependencies,
}

impl<'db> Analysis<'db> {
    pub(super) fn select(&self, declaration: Callable, args: &TypeArgs, among: Among) -> Option<Instance> {
        let (container, name) = match declaration {
            Callable::Function(id) => (id.lookup(self.db).container, &FunctionSignature::of(self.db, id).name),
            Callable::Const(id) => (id.lookup(self.db).container, ConstSignature::of(self.db, id).name.as_ref()?),
            Callable::Static(_) | Callable::Closure(..) => return None,
        };
        let ItemContainerId::TraitId(trait_) = container else { return None };
        let (of_trait, of_method) = args.split_at_checked(self.type_param_count(trait_.into()) as usize)?;
        let wanted: Vec<HirTy<'db>> = of_trait.iter().map(|&arg| self.hir_ty(arg)).collect();
        let (chosen, mut bindings) = self.most_specific(trait_, &wanted, among)?;
        let Some(own) = member_named(&chosen.impl_items(self.db).items, name, declaration) else {
            return self
                .has_body(declaration)
                .then(|| Instance { function: self.fn_id(declaration), args: args.clone() });
        };
        self.bind_through_bounds(chosen, &mut bindings);
        let of_impl = bindings.into_iter().map(|bound| self.ty(bound.unwrap_or(self.types.unknown)));
        Some(Instance { function: self.fn_id(own), args: of_impl.chain(of_method.iter().copied()).collect() })
    }

    pub(super) fn impls_of(&self, trait_: TraitId) -> Rc<[TraitRef]> {
        let as_called = |&arg| self.ty(self.replace_params(arg, |_| Some(self.types.caller)));
        let id = self.trait_id(trait_);
        let headers = self.headers(trait_).into_iter().flat_map(|headers| &headers.all);
        headers.map(|it| TraitRef { id, args: it.args.iter().map(as_called).collect() }).collect()
    }

    pub(super) fn bounds_of(&self, item: GenericDefId) -> Rc<[TraitRef]> {
        let own_trait = item.assoc_trait_container(self.db);
        let lang = self.lang;
        let mut bounds = Vec::new();
        for clause in GenericPredicates::query_all(self.db, item).skip_binder() {
            let ClauseKind::Trait(predicate) = clause.kind().skip_binder() else { continue };
            let (id, subject) = (predicate.trait_ref.def_id.0, self.canonical(predicate.self_ty()));
            let is_own = own_trait == Some(id) && matches!(subject.kind(), HirKind::Param(param) if param.index == 0);
            let is_marker = TraitSignature::of(self.db, id).flags.contains(TraitFlags::AUTO)
                || [lang.Sized, lang.MetaSized, lang.PointeeSized, lang.Destruct].contains(&Some(id));
            if !is_own && !is_marker {
                let bound = self.trait_ref(predicate.trait_ref);
                if !bounds.contains(&bound) {
                    bounds.push(bound);
                }
            }
        }
        bounds.into()
    }

    pub(super) fn trait_ref(&self, bound: solver::TraitRef<'db>) -> TraitRef {
        TraitRef { id: self.trait_id(bound.def_id.0), args: self.type_args(bound.args) }
    }

    pub(super) fn destructor(&self, adt: AdtId) -> Option<FnId> {
        let (drop, first) = (self.lang.Drop?, |headers: &Headers<'db>| Some(headers.of_data_type(adt).next()?.id));
        let chosen = if self.is_open(adt) {
            first(&self.headers_in(adt.krate(self.db), drop))
        } else {
            first(self.headers(drop)?)
        };
        chosen?.impl_items(self.db).items.iter().find_map(|(_, member)| match member {
            AssocItemId::FunctionId(id) => Some(self.fn_id(Callable::Function(*id))),
            _ => None,
        })
    }

    /// Whether code that is read whole implements a trait without parameters for this type.
    pub(crate) fn implements(&self, trait_: TraitId, ty: Ty) -> bool {
        [Among::Workspace, Among::Dependencies]
            .into_iter()
            .any(|it| self.most_specific(trait_, &[self.hir_ty(ty)], it).is_some())
    }

    fn headers(&self, trait_: TraitId) -> Option<&Headers<'db>> {
        let collect = || {
            let mut headers = FxHashMap::<TraitId, Headers<'db>>::default();
            for (implemented, header) in self.inventory.impls.iter().filter_map(|&id| self.header(id)) {
                headers.entry(implemented).or_default().push(header);
            }
            headers
        };
        self.headers.get_or_init(collect).get(&trait_)
    }

    pub(super) fn header(&self, id: ImplId) -> Option<(TraitId, Header<'db>)> {
        let header = self.db.impl_trait(id).filter(|_| !ImplSignature::of(self.db, id).is_negative())?.skip_binder();
        let args = header.args.types().map(|arg| self.canonical(arg)).collect();
        Some((header.def_id.0, Header { id, args, type_params: self.type_param_count(id.into()) as usize }))
    }

    fn most_specific(&self, trait_: TraitId, wanted: &[HirTy<'db>], among: Among) -> Option<(ImplId, Bindings<'db>)> {
        let subject = *wanted.first()?;
        // The compiler implements a trait for its own objects, and the library converts any type to itself.
        let is_object =
            subject.dyn_trait().is_some_and(|it| ra_ap_hir_ty::all_super_traits(self.db, it).contains(&trait_));
        let is_identity = wanted == [subject, subject]
            && !self.is_in_workspace(trait_)
            && TraitSignature::of(self.db, trait_).name.as_str() == "From";
        if is_object || is_identity {
            return None;
        }
        let open;
        let candidates = match among {
            Among::Workspace => self.headers(trait_)?.candidates(subject),
            Among::Dependencies if is_unknown(subject) => return None,
            Among::Dependencies => {
                open = self.open_headers(trait_, wanted);
                open.iter().flat_map(|it| it.candidates(subject)).collect()
            }
        };
        let mut matching: Vec<(&Header<'db>, Bindings<'db>)> = candidates
            .into_iter()
            .filter(|header| !is_unknown(subject) || matches!(header.args[0].kind(), HirKind::Param(_)))
            .filter_map(|header| Some((header, header.bind(wanted)?)))
            .collect();
        let is_narrowest = |header: &Header<'db>| matching.iter().all(|(other, _)| other.bind(&header.args).is_some());
        let winner = matching.iter().position(|(header, _)| is_narrowest(header))?;
        let (header, bindings) = matching.swap_remove(winner);
        Some((header.id, bindings))
    }

    /// Finds the parameters that only a bound mentions, as `T` in `I: Iterator<Item = T>`.
    fn bind_through_bounds(&self, id: ImplId, bindings: &mut Bindings<'db>) {
        for _ in 0..bindings.iter().filter(|bound| bound.is_none()).count() {
            for clause in GenericPredicates::query_all(self.db, id.into()).skip_binder() {
                let ClauseKind::Projection(predicate) = clause.kind().skip_binder() else { continue };
                let alias = HirTy::new_alias(self.interner, predicate.projection_term.expect_ty(self.interner));
                let value = self.replace_params(self.canonical(alias), |index| *bindings.get(index)?);
                if !is_unknown(value) {
                    unify(self.canonical(predicate.term.expect_type()), value, bindings);
                }
            }
        }
    }
}

impl<'db> Header<'db> {
    fn bind(&self, wanted: &[HirTy<'db>]) -> Option<Bindings<'db>> {
        let mut bindings = vec![None; self.type_params];
        unify_all(self.args.iter().copied(), wanted.iter().copied(), &mut bindings).then_some(bindings)
    }
}

/// The member of an impl or trait that has this name and is of the same sort as `like`.
pub(super) fn member_named(members: &[(Name, AssocItemId)], name: &Name, like: Callable) -> Option<Callable> {
    members.iter().filter(|(other, _)| other == name).find_map(|(_, member)| match (*member, like) {
        (AssocItemId::FunctionId(id), Callable::Function(_)) => Some(Callable::Function(id)),
        (AssocItemId::ConstId(id), Callable::Const(_)) => Some(Callable::Const(id)),
        _ => None,
    })
}

fn is_unknown(ty: HirTy<'_>) -> bool {
    matches!(ty.kind(), HirKind::Error(_) | HirKind::Alias(_))
}

/// Matches a type against part of a header. What is unknown on either side matches anything.
fn unify<'db>(pattern: HirTy<'db>, ty: HirTy<'db>, bindings: &mut Bindings<'db>) -> bool {
    match (pattern.kind(), ty.kind()) {
        (HirKind::Param(param), _) => match bindings.get_mut(param.index as usize) {
            Some(Some(earlier)) => *earlier == ty || unify(*earlier, ty, &mut Vec::new()),
            Some(free) => free.replace(ty).is_none(),
            None => pattern == ty,
        },
        (HirKind::Error(_) | HirKind::Alias(_), _) | (_, HirKind::Error(_)) => true,
        (HirKind::Adt(left, patterns), HirKind::Adt(right, args)) => {
            left.def_id() == right.def_id() && unify_args(patterns, args, bindings)
        }
        (HirKind::Tuple(patterns), HirKind::Tuple(fields)) => {
            patterns.len() == fields.len() && unify_all(patterns.iter(), fields.iter(), bindings)
        }
        (HirKind::Slice(pattern), HirKind::Slice(element)) => unify(pattern, element, bindings),
        (HirKind::Array(pattern, left), HirKind::Array(element, right)) => {
            may_be_equal(left, right) && unify(pattern, element, bindings)
        }
        (HirKind::Ref(_, pattern, left), HirKind::Ref(_, target, right))
        | (HirKind::RawPtr(pattern, left), HirKind::RawPtr(target, right)) => {
            left == right && unify(pattern, target, bindings)
        }
        (HirKind::FnPtr(left, _), HirKind::FnPtr(right, _)) => {
            let (patterns, types) = (left.skip_binder().inputs_and_output, right.skip_binder().inputs_and_output);
            patterns.len() == types.len() && unify_all(patterns.iter(), types.iter(), bindings)
        }
        (HirKind::Dynamic(left, _), HirKind::Dynamic(right, _)) => match (left.iter().next(), right.iter().next()) {
            (Some(left), Some(right)) if pattern.dyn_trait() == ty.dyn_trait() => {
                use ra_ap_rustc_type_ir::ExistentialPredicate::Trait;
                match (left.skip_binder(), right.skip_binder()) {
                    (Trait(left), Trait(right)) => unify_args(left.args, right.args, bindings),
                    _ => true,
                }
            }
            _ => false,
        },
        _ => pattern == ty,
    }
}

fn unify_args<'db>(patterns: GenericArgs<'db>, args: GenericArgs<'db>, bindings: &mut Bindings<'db>) -> bool {
    patterns.consts().zip(args.consts()).all(|(left, right)| may_be_equal(left, right))
        && unify_all(patterns.types(), args.types(), bindings)
}

fn unify_all<'db>(
    patterns: impl Iterator<Item = HirTy<'db>>,
    types: impl Iterator<Item = HirTy<'db>>,
    bindings: &mut Bindings<'db>,
) -> bool {
    patterns.zip(types).all(|(pattern, ty)| unify(pattern, ty, bindings))
}

fn may_be_equal<'db>(left: Const<'db>, right: Const<'db>) -> bool {
    left == right || left.is_error() || right.is_error()
}
