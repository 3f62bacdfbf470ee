//! Finds the items of the workspace's libraries that another crate can reach.

use det_check_ir::CrateKind;
use ra_ap_hir_def::nameres::crate_def_map;
use ra_ap_hir_def::{AssocItemId, GenericDefId, ImplId, ModuleDefId};
use ra_ap_hir_ty::GenericPredicates;
use ra_ap_hir_ty::db::{HirDatabase, InternedOpaqueTyId};
use ra_ap_hir_ty::next_solver::{AliasTy, AliasTyKind, Clause, ClauseKind, GenericArg, TyKind as HirKind};
use ra_ap_rustc_type_ir::inherent::IntoKind;
use rustc_hash::FxHashSet;

use super::analysis::Analysis;
use super::tables::HirTy;

impl Analysis<'_> {
    pub(super) fn is_exported(&self, item: impl Into<ModuleDefId>) -> bool {
        self.exported.get_or_init(|| exported_items(self)).contains(&item.into())
    }
}

fn exported_items(analysis: &Analysis<'_>) -> FxHashSet<ModuleDefId> {
    let mut reach =
        Reach { analysis, reached: FxHashSet::default(), pending: Vec::new(), opened: FxHashSet::default() };
    for (krate, _) in analysis.graph.members().filter(|(_, it)| it.kind == CrateKind::Library) {
        reach.add(crate_def_map(analysis.db, krate).root_module_id().into());
    }
    let mut waiting = analysis.inventory.impls.clone();
    while !reach.pending.is_empty() {
        while let Some(item) = reach.pending.pop() {
            reach.visit(item);
        }
        waiting.retain(|&id| !reach.try_impl(id));
    }
    reach.reached
}

struct Reach<'a, 'db> {
    analysis: &'a Analysis<'db>,
    reached: FxHashSet<ModuleDefId>,
    pending: Vec<ModuleDefId>,
    /// The `impl Trait` types whose bounds have been followed. Those bounds mention the type again.
    opened: FxHashSet<InternedOpaqueTyId<'db>>,
}

impl<'db> Reach<'_, 'db> {
    fn add(&mut self, item: ModuleDefId) {
        if self.is_own(item) && self.reached.insert(item) {
            self.pending.push(item);
        }
    }

    fn is_own(&self, item: ModuleDefId) -> bool {
        item.module(self.analysis.db).is_some_and(|module| self.analysis.is_in_workspace(module))
    }

    fn visit(&mut self, item: ModuleDefId) {
        let (analysis, db) = (self.analysis, self.analysis.db);
        match item {
            ModuleDefId::ModuleId(id) => {
                let scope = &id.def_map(db)[id].scope;
                let types = scope.types().map(|(_, it)| (it.def, it.vis));
                let values = scope.values().map(|(_, it)| (it.def, it.vis));
                types.chain(values).filter(|(_, visibility)| visibility.is_public()).for_each(|(it, _)| self.add(it));
            }
            ModuleDefId::FunctionId(id) => {
                analysis.signature(id).inputs_and_output.iter().for_each(|ty| self.add_type(ty));
                self.add_bounds(id.into());
            }
            ModuleDefId::AdtId(id) => {
                let fields = analysis.variants(id).into_iter().flat_map(|variant| analysis.field_types(variant));
                fields.filter(|(_, public)| *public).for_each(|(ty, _)| self.add_type(ty));
            }
            ModuleDefId::TraitId(id) => {
                id.trait_items(db).items.iter().for_each(|(_, member)| self.add((*member).into()));
                self.add_bounds(id.into());
            }
            ModuleDefId::EnumVariantId(id) => self.add(ModuleDefId::AdtId(id.loc(db).parent.into())),
            ModuleDefId::ConstId(id) => self.add_type(db.type_for_const(id).skip_binder()),
            ModuleDefId::StaticId(id) => self.add_type(db.type_for_static(id).skip_binder()),
            ModuleDefId::TypeAliasId(id) => self.add_type(db.ty(id.into()).skip_binder()),
            ModuleDefId::BuiltinType(_) | ModuleDefId::MacroId(_) => {}
        }
    }

    /// Adds the members of an impl, if everything in its header has been reached.
    fn try_impl(&mut self, id: ImplId) -> bool {
        let db = self.analysis.db;
        let header = db.impl_trait(id).map(|it| it.skip_binder());
        let types = header.map_or_else(|| vec![db.impl_self_ty(id).skip_binder()], |it| it.args.types().collect());
        let named = types.into_iter().flat_map(parts).filter_map(item_of).chain(header.map(|it| it.def_id.0.into()));
        if !named.filter(|&item| self.is_own(item)).all(|item| self.reached.contains(&item)) {
            return false;
        }
        let is_public = |member: &AssocItemId| header.is_some() || member.assoc_visibility(db).is_public();
        id.impl_items(db).items.iter().map(|(_, member)| *member).filter(is_public).for_each(|it| self.add(it.into()));
        true
    }

    fn add_type(&mut self, ty: HirTy<'db>) {
        for part in parts(ty) {
            item_of(part).into_iter().for_each(|item| self.add(item));
            if let HirKind::Alias(AliasTy { kind: AliasTyKind::Opaque { def_id }, .. }) = part.kind()
                && self.opened.insert(def_id.0)
            {
                part.impl_trait_bounds(self.analysis.db).into_iter().flatten().for_each(|bound| self.add_bound(bound));
            }
        }
    }

    fn add_bounds(&mut self, item: GenericDefId) {
        GenericPredicates::query_explicit(self.analysis.db, item).skip_binder().for_each(|bound| self.add_bound(bound));
    }

    fn add_bound(&mut self, bound: Clause<'db>) {
        match bound.kind().skip_binder() {
            ClauseKind::Trait(predicate) => {
                self.add(predicate.trait_ref.def_id.0.into());
                predicate.trait_ref.args.types().for_each(|ty| self.add_type(ty));
            }
            ClauseKind::Projection(predicate) => self.add_type(predicate.term.expect_type()),
            _ => {}
        }
    }
}

fn parts(ty: HirTy<'_>) -> impl Iterator<Item = HirTy<'_>> {
    ty.walk().filter_map(GenericArg::ty)
}

fn item_of(ty: HirTy<'_>) -> Option<ModuleDefId> {
    ty.as_adt().map(|(id, _)| id.into()).or_else(|| ty.dyn_trait().map(ModuleDefId::from))
}
