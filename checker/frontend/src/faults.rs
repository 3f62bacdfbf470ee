//! Signs that the code does not compile, and that a check would otherwise pass over.

use det_check_ir::CrateKind;
use ra_ap_base_db::Crate;
use ra_ap_hir_def::nameres::crate_def_map;
use ra_ap_hir_expand::builtin::EagerExpander;
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_expand::{HirFileId, MacroCallId, MacroDefKind};
use ra_ap_tt::{Leaf, TokenTree};

use crate::configured_out;
use crate::database::Database;

pub(crate) fn lacks_main(db: &Database, krate: Crate, kind: CrateKind) -> bool {
    let items = crate_def_map(db, krate);
    let main = items[items.root_module_id()].scope.get(&Name::new_root("main"));
    let declines = || db.files.text(krate.data(db).root_file_id).is_ok_and(|text| text.contains("no_main"));
    kind == CrateKind::Binary && main.take_values().is_none() && !declines()
}

/// Whether it is a `compile_error!`, or includes a file that does not exist.
pub(crate) fn is_fatal(db: &Database, call: MacroCallId) -> bool {
    let location = call.loc(db);
    let is_fatal = match location.def.kind {
        MacroDefKind::BuiltInEager(_, EagerExpander::CompileError) => true,
        MacroDefKind::BuiltInEager(_, expander) if expander.is_include_like() => {
            let file = db.files.get(HirFileId::from(call).original_file(db).file_id(db));
            let mut tokens = call.macro_arg_considering_derives(db, &location.kind).0.token_trees().iter_flat_tokens();
            let name = tokens.find_map(|it| if let TokenTree::Leaf(Leaf::Literal(it)) = it { Some(it) } else { None });
            name.is_some_and(|it| db.files.find(&file.path.with_file_name("").join(it.text())).is_none())
        }
        _ => false,
    };
    is_fatal && !configured_out::is_inside(db, call.into())
}
