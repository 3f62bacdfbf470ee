//! Lists the functions and constants that a library's callers can name.

use det_check_ir::api::{Bound, Export, Exports, Generic, Home, Input, Type};
use ra_ap_base_db::Crate;
use ra_ap_hir_def::attrs::AttrFlags;
use ra_ap_hir_def::hir::generics::{GenericParams, TypeParamProvenance};
use ra_ap_hir_def::signatures::{FunctionSignature, ImplSignature};
use ra_ap_hir_def::{AssocItemId, AttrDefId, GenericDefId, HasModule, ImplId, Lookup, ModuleDefId, TypeOrConstParamId};
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_ty::GenericPredicates;
use ra_ap_hir_ty::db::HirDatabase;
use ra_ap_hir_ty::next_solver::{ClauseKind, GenericArgKind, Region, TyKind as HirKind};
use ra_ap_rustc_type_ir::inherent::IntoKind;

use super::paths::{self, written};
use super::types::{Scope, params_of};
use crate::program::analysis::{Analysis, Callable};
use crate::program::tables::{HirTy, Paths};

pub(super) fn exports(analysis: &Analysis<'_>, library: Crate) -> Exports {
    let paths = paths::from_root(analysis, library);
    let mut lister = Lister { analysis, library, paths: &paths, found: Exports::default() };
    let mut named: Vec<_> = paths.iter().collect();
    named.sort_by_key(|(_, (position, _))| *position);
    for (&item, (_, path)) in named {
        let (home, name) = (Home::Module(path.clone()), path.rsplit("::").next().unwrap_or_default().to_owned());
        match item {
            _ if !item.module(analysis.db).is_some_and(|it| analysis.is_in_workspace(it)) => {}
            ModuleDefId::FunctionId(id) => lister.add(id.into(), name, home, None),
            ModuleDefId::ConstId(id) => lister.add(id.into(), name, home, None),
            ModuleDefId::AdtId(id) => lister.found.types.push(analysis.adt_id(id)),
            ModuleDefId::TypeAliasId(id) => {
                let aliased = analysis.db.ty(id.into()).skip_binder().as_adt();
                lister.found.types.extend(aliased.map(|(it, _)| analysis.adt_id(it)));
            }
            _ => {}
        }
    }
    analysis.inventory.impls.iter().for_each(|&id| lister.add_impl(id));
    lister.found
}

pub(super) fn docs(analysis: &Analysis<'_>, item: impl Into<AttrDefId>) -> String {
    AttrFlags::docs(analysis.db, item.into()).as_ref().map_or_else(String::new, |it| it.docs().to_owned())
}

struct Lister<'a, 'db> {
    analysis: &'a Analysis<'db>,
    library: Crate,
    paths: &'a Paths,
    found: Exports,
}

impl<'db> Lister<'_, 'db> {
    fn add_impl(&mut self, id: ImplId) {
        let (analysis, db) = (self.analysis, self.analysis.db);
        let is_skipped = ImplSignature::of(db, id).is_negative()
            || analysis.is_derived(id.lookup(db).id.file_id)
            || AttrFlags::query(db, id.into()).contains(AttrFlags::IS_DOC_HIDDEN);
        let (subject, header) = (db.impl_self_ty(id).skip_binder(), db.impl_trait(id).map(|it| it.skip_binder()));
        let types = header.map_or_else(|| vec![subject], |it| it.args.types().collect());
        let data_types = types.iter().flat_map(|it| it.walk()).filter_map(|it| Some(it.ty()?.as_adt()?.0.into()));
        let named: Vec<ModuleDefId> = data_types.chain(header.map(|it| it.def_id.0.into())).collect();
        let is_own = id.krate(db) == self.library
            || named.iter().any(|it| self.paths.contains_key(it) && self.is_in_workspace(*it));
        let is_private = |it: &ModuleDefId| {
            self.is_in_workspace(*it) && (!analysis.is_exported(*it) || paths::is_hidden(analysis, *it))
        };
        if is_skipped || !is_own || named.iter().any(is_private) {
            return;
        }

        let scope = Scope::of(analysis, &[id.into()]);
        let mut members: Vec<(Name, AssocItemId)> = id.impl_items(db).items.to_vec();
        let home = match header {
            None => {
                members.retain(|(_, it)| analysis.is_exported(*it));
                Home::Type(scope.ty(subject))
            }
            Some(header) => {
                let (trait_, args) = (header.def_id.0, scope.arguments(header.args));
                let bound = Bound::of(analysis.trait_id(trait_), args);
                if analysis.is_in_workspace(trait_) {
                    self.found.impls.push(bound.clone());
                    let declared = trait_.trait_items(db).items.iter();
                    let provided: Vec<_> =
                        declared.filter(|it| members.iter().all(|own| own.0 != it.0)).cloned().collect();
                    members.extend(provided);
                }
                // A trait that callers cannot name is sealed, and its methods are not theirs to call.
                if Some(trait_) == analysis.lang.Drop
                    || analysis.is_in_workspace(trait_) && !self.paths.contains_key(&trait_.into())
                {
                    return;
                }
                Home::Impl(bound)
            }
        };
        members.into_iter().for_each(|(name, member)| self.add(member, written(&name), home.clone(), Some(id)));
    }

    fn is_in_workspace(&self, item: ModuleDefId) -> bool {
        item.module(self.analysis.db).is_some_and(|it| self.analysis.is_in_workspace(it))
    }

    fn add(&mut self, member: AssocItemId, name: String, home: Home, parent: Option<ImplId>) {
        let (analysis, db) = (self.analysis, self.analysis.db);
        let (item, callable, mut text): (GenericDefId, _, _) = match member {
            AssocItemId::FunctionId(id) => (id.into(), Callable::Function(id), docs(analysis, id)),
            AssocItemId::ConstId(id) => (id.into(), Callable::Const(id), String::new()),
            AssocItemId::TypeAliasId(_) => return,
        };
        let owners: Vec<GenericDefId> = parent.map(GenericDefId::from).into_iter().chain([item]).collect();
        let mut scope = Scope::of(analysis, &owners);
        let own_params = scope.params.clone();
        let mut declarations = vec![member];
        if let Home::Impl(bound) = &home {
            let trait_ = analysis.trait_handles.key(bound.id.0);
            scope.params.extend(params_of(analysis, trait_.into()).into_iter().zip(bound.args.iter().cloned()));
            let declared = trait_.trait_items(db).method_by_name(&Name::new_root(name.trim_start_matches("r#")));
            text.extend(declared.map(|it| docs(analysis, it)));
            declarations.extend(declared.map(AssocItemId::from));
        }
        if declarations.into_iter().any(|it| paths::is_hidden(analysis, it.into())) {
            return;
        }

        let clauses = || owners.iter().flat_map(|it| GenericPredicates::query_own_explicit(db, *it).skip_binder());
        let mut generics: Vec<Generic> = own_params.iter().map(|(id, _)| self.generic(*id, item)).collect();
        for clause in clauses() {
            if let ClauseKind::TypeOutlives(outlives) = clause.kind().skip_binder()
                && let Type::Param(index) = scope.ty(outlives.0)
            {
                generics[index as usize].is_static |= outlives.1.is_static();
            }
        }
        let (inputs, result, declared) = match callable {
            Callable::Function(id) => {
                let (signature, declared) = (analysis.signature(id), FunctionSignature::of(db, id));
                let inputs = inputs(&scope, signature.inputs(), signature.output(), declared.has_self_param());
                (inputs, signature.output(), Some(declared))
            }
            Callable::Const(id) => (Vec::new(), db.type_for_const(id).skip_binder(), None),
            Callable::Static(_) | Callable::Closure(..) => return,
        };
        self.found.functions.push(Export {
            id: analysis.fn_id(callable),
            name,
            home,
            generics,
            bounds: scope.bounds(clauses()),
            inputs,
            result: scope.ty(result),
            has_self: declared.is_some_and(|it| it.has_self_param()),
            is_constant: declared.is_none(),
            is_unsafe: declared.is_some_and(|it| it.is_unsafe()),
            docs: text,
        });
    }

    fn generic(&self, id: TypeOrConstParamId, function: GenericDefId) -> Generic {
        let param = GenericParams::of(self.analysis.db, id.parent)[id.local_id].type_param();
        Generic {
            is_own: id.parent == function,
            is_anonymous: param.is_some_and(|it| it.provenance == TypeParamProvenance::ArgumentImplTrait),
            is_const: param.is_none(),
            is_static: false,
        }
    }
}

/// rust-analyzer leaves an elided lifetime unresolved, so the rules of elision are applied here.
fn inputs<'db>(scope: &Scope<'_, 'db>, types: &[HirTy<'db>], result: HirTy<'db>, has_self: bool) -> Vec<Input> {
    let is_elided = |region: &Region<'_>| region.is_error() || region.is_erased();
    let outermost = |ty: HirTy<'db>| if let HirKind::Ref(region, ..) = ty.kind() { Some(region) } else { None };
    let borrows_self = has_self && outermost(types[0]).is_some();
    let (in_result, hides) = (regions(result), scope.ty(result).any(&|it| matches!(it, Type::Hidden(..))));
    let describe = |(index, &ty): (usize, &HirTy<'db>)| {
        let region = outermost(ty);
        let named = region.filter(|it| !is_elided(it) && !it.is_static());
        let by_elision = in_result.iter().any(is_elided) && (index == 0 || !borrows_self);
        let mut others = types.iter().enumerate().filter(|(at, _)| *at != index).map(|(_, it)| it.strip_references());
        Input {
            ty: scope.ty(ty),
            lends: hides || by_elision || named.is_some_and(|it| in_result.contains(&it)),
            is_kept: named.is_some_and(|it| others.any(|other| regions(other).contains(&it))),
            is_static: region.is_some_and(|it| it.is_static()),
        }
    };
    types.iter().enumerate().map(describe).collect()
}

fn regions(ty: HirTy<'_>) -> Vec<Region<'_>> {
    ty.walk()
        .filter_map(|it| if let GenericArgKind::Lifetime(region) = it.kind() { Some(region) } else { None })
        .collect()
}
