//! The paths by which another crate can name an item.

use std::collections::VecDeque;
use std::rc::Rc;

use det_check_ir::CrateKind;
use det_check_ir::api::Path;
use ra_ap_base_db::Crate;
use ra_ap_hir_def::attrs::AttrFlags;
use ra_ap_hir_def::nameres::crate_def_map;
use ra_ap_hir_def::{AttrDefId, ModuleDefId};
use ra_ap_hir_expand::name::Name;
use ra_ap_span::Edition;

use crate::program::analysis::Analysis;
use crate::program::tables::Paths;

/// Paths through std come first, since a library may happen to export `Result` or `HashMap` again.
pub(super) fn shortest(analysis: &Analysis<'_>, library: Crate, item: ModuleDefId) -> Option<Path> {
    let home = item.module(analysis.db)?.krate(analysis.db);
    let from = |root, is_indirect| Some(Path { text: from_root(analysis, root).get(&item)?.1.clone(), is_indirect });
    if analysis.graph.describe(home).kind == CrateKind::Standard {
        let is_std = |it: &det_check_ir::Crate| it.kind == CrateKind::Standard && it.name == "std";
        return from(analysis.graph.crates.iter().find(|(_, it)| is_std(it))?.0, false);
    }
    from(library, false).or_else(|| from(home, true))
}

pub(super) fn from_root(analysis: &Analysis<'_>, krate: Crate) -> Rc<Paths> {
    analysis.paths.get_or(krate, || {
        let (db, mut paths) = (analysis.db, Paths::default());
        let root = crate_def_map(db, krate).root_module_id();
        let mut pending = VecDeque::from([(root, written(&Name::new_root(&analysis.graph.describe(krate).name)))]);
        while let Some((module, prefix)) = pending.pop_front() {
            let scope = &module.def_map(db)[module].scope;
            let types = scope.types().map(|(name, it)| (name, it.def, it.vis));
            let values = scope.values().map(|(name, it)| (name, it.def, it.vis));
            for (name, item, _) in types.chain(values).filter(|(.., visibility)| visibility.is_public()) {
                if paths.contains_key(&item) || is_hidden(analysis, item) {
                    continue;
                }
                let path = format!("{prefix}::{}", written(name));
                if let ModuleDefId::ModuleId(inner) = item {
                    pending.push_back((inner, path.clone()));
                }
                paths.insert(item, (paths.len(), path));
            }
        }
        Rc::new(paths)
    })
}

pub(super) fn is_hidden(analysis: &Analysis<'_>, item: ModuleDefId) -> bool {
    let owner: AttrDefId = match item {
        ModuleDefId::ModuleId(id) => id.into(),
        ModuleDefId::FunctionId(id) => id.into(),
        ModuleDefId::AdtId(id) => id.into(),
        ModuleDefId::ConstId(id) => id.into(),
        ModuleDefId::StaticId(id) => id.into(),
        ModuleDefId::TraitId(id) => id.into(),
        _ => return false,
    };
    AttrFlags::query(analysis.db, owner).intersects(AttrFlags::IS_DOC_HIDDEN | AttrFlags::IS_UNSTABLE)
}

/// With `r#` if it is a keyword in the edition of the generated code.
pub(super) fn written(name: &Name) -> String {
    name.display_no_db(Edition::Edition2021).to_string()
}
