//! Finds items by the paths that specs use.

use std::rc::Rc;

use det_check_ir::{CrateKind, Item, MethodOwner};
use ra_ap_base_db::Crate;
use ra_ap_hir_def::nameres::crate_def_map;
use ra_ap_hir_def::{AssocItemId, HasModule, ImplId, ModuleDefId};
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_ty::db::HirDatabase;
use ra_ap_hir_ty::next_solver::TyKind as HirKind;
use ra_ap_rustc_type_ir::inherent::IntoKind;

use super::analysis::{Analysis, Callable};
use super::tables::{HirTy, InherentImpls, Subject};

const BUILT_IN: [&str; 7] = ["bool", "char", "int", "float", "str", "slice", "pointer"];

impl Analysis<'_> {
    pub(super) fn items_at(&self, path: &str) -> Vec<Item> {
        let mut segments = path.trim_start_matches("::").split("::");
        let first = segments.next().unwrap_or_default();
        let crates = self.graph.crates.iter().filter(|(_, it)| it.name == first);
        let mut found: Vec<ModuleDefId> =
            crates.map(|(it, _)| crate_def_map(self.db, *it).root_module_id().into()).collect();
        for name in segments.map(Name::new_root) {
            found = found.into_iter().flat_map(|parent| self.children(parent, &name)).collect();
        }
        let mut items = Vec::new();
        for item in found.into_iter().filter_map(|found| self.item(found)) {
            if !items.contains(&item) {
                items.push(item);
            }
        }
        items
    }

    pub(super) fn names_of_methods(&self, owner: MethodOwner<'_>) -> Vec<String> {
        let subject = match owner {
            MethodOwner::Adt(id) => Some(Subject::Adt(self.adt_handles.key(id.0))),
            MethodOwner::BuiltIn(name) => BUILT_IN.into_iter().find(|&known| known == name).map(Subject::BuiltIn),
        };
        let impls = subject.map(|subject| self.inherent_impls(subject)).unwrap_or_default();
        let members = impls.into_iter().flat_map(|id| &id.impl_items(self.db).items);
        let functions = members.filter(|(_, member)| matches!(member, AssocItemId::FunctionId(_)));
        let mut names: Vec<String> = functions.map(|(name, _)| name.as_str().to_owned()).collect();
        names.sort();
        names.dedup();
        names
    }

    fn item(&self, found: ModuleDefId) -> Option<Item> {
        Some(match found {
            ModuleDefId::FunctionId(id) => Item::Function(self.fn_id(Callable::Function(id))),
            ModuleDefId::ConstId(id) => Item::Function(self.fn_id(Callable::Const(id))),
            ModuleDefId::AdtId(id) => Item::Adt(self.adt_id(id)),
            ModuleDefId::TypeAliasId(id) => Item::Adt(self.adt_id(self.db.ty(id.into()).skip_binder().as_adt()?.0)),
            ModuleDefId::TraitId(id) => Item::Trait(self.trait_id(id)),
            _ => return None,
        })
    }

    fn children(&self, parent: ModuleDefId, name: &Name) -> Vec<ModuleDefId> {
        let db = self.db;
        let named = |members: &[(Name, AssocItemId)]| -> Vec<ModuleDefId> {
            members.iter().filter(|(other, _)| other == name).map(|(_, member)| (*member).into()).collect()
        };
        let inherent = |impls: Vec<ImplId>| impls.into_iter().flat_map(|id| named(&id.impl_items(db).items)).collect();
        let of_type = |ty| subject_of(ty).map(|subject| self.inherent_impls(subject)).unwrap_or_default();
        match parent {
            ModuleDefId::ModuleId(id) => {
                let found = id.def_map(db)[id].scope.get(name);
                found.take_types().into_iter().chain(found.take_values()).collect()
            }
            ModuleDefId::TraitId(id) => {
                [named(&id.trait_items(db).items), inherent(self.inherent_impls(Subject::Object(id)))].concat()
            }
            ModuleDefId::AdtId(id) => inherent(self.inherent_impls(Subject::Adt(id))),
            ModuleDefId::TypeAliasId(id) => inherent(of_type(db.ty(id.into()).skip_binder())),
            ModuleDefId::BuiltinType(built_in) => {
                let ty = HirTy::from_builtin_type(self.interner, built_in);
                inherent(of_type(ty).into_iter().filter(|&id| db.impl_self_ty(id).skip_binder() == ty).collect())
            }
            _ => Vec::new(),
        }
    }

    /// The crates of the standard library add methods to each other's types.
    fn inherent_impls(&self, subject: Subject) -> Vec<ImplId> {
        let home = match subject {
            Subject::Adt(id) => Some(id.krate(self.db)),
            Subject::Object(id) => Some(id.krate(self.db)),
            Subject::BuiltIn(_) => None,
        };
        let home = home.filter(|&krate| self.graph.describe(krate).kind != CrateKind::Standard);
        let standard = self.graph.crates.iter().filter(|(_, it)| home.is_none() && it.kind == CrateKind::Standard);
        let crates = standard.map(|(krate, _)| *krate).chain(home);
        crates.flat_map(|krate| self.inherent_impls_in(krate).get(&subject).cloned().unwrap_or_default()).collect()
    }

    fn inherent_impls_in(&self, krate: Crate) -> Rc<InherentImpls> {
        self.inherent.get_or(krate, || {
            let mut index = InherentImpls::default();
            for id in crate_def_map(self.db, krate).modules().flat_map(|(_, module)| module.scope.inherent_impls()) {
                if let Some(subject) = subject_of(self.db.impl_self_ty(id).skip_binder()) {
                    index.entry(subject).or_default().push(id);
                }
            }
            Rc::new(index)
        })
    }
}

fn subject_of(ty: HirTy<'_>) -> Option<Subject> {
    Some(match ty.kind() {
        HirKind::Adt(adt, _) => Subject::Adt(adt.def_id()),
        HirKind::Dynamic(..) => Subject::Object(ty.dyn_trait()?),
        HirKind::Bool => Subject::BuiltIn("bool"),
        HirKind::Char => Subject::BuiltIn("char"),
        HirKind::Int(_) | HirKind::Uint(_) => Subject::BuiltIn("int"),
        HirKind::Float(_) => Subject::BuiltIn("float"),
        HirKind::Str => Subject::BuiltIn("str"),
        HirKind::Slice(_) | HirKind::Array(..) => Subject::BuiltIn("slice"),
        HirKind::RawPtr(..) => Subject::BuiltIn("pointer"),
        _ => return None,
    })
}
