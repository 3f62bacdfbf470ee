//! Macro calls that end a block under an inactive `cfg`, which rust-analyzer expands all the same.

use ra_ap_base_db::Crate;
use ra_ap_cfg::CfgExpr;
use ra_ap_hir_def::{DefWithBodyId, HasModule};
use ra_ap_hir_expand::{HirFileId, InFile, MacroCallKind};
use ra_ap_syntax::ast::{self, HasAttrs};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNodePtr};

use crate::database::Database;

/// Whether the file is the expansion of such a call, or of a call inside one.
pub(crate) fn is_inside(db: &Database, file: HirFileId) -> bool {
    file.macro_file().map(|call| call.loc(db)).is_some_and(|it| is_call(db, &it.kind, it.krate))
}

pub(crate) fn is_call(db: &Database, call: &MacroCallKind, krate: Crate) -> bool {
    let MacroCallKind::FnLike { ast_id, .. } = call else { return false };
    is_off(db, &ast_id.to_node(db), krate) || is_inside(db, ast_id.file_id)
}

/// Whether the node is such a call, or comes from one.
pub(crate) fn covers(db: &Database, node: InFile<SyntaxNodePtr>, owner: DefWithBodyId) -> bool {
    let is_call = matches!(node.value.kind(), SyntaxKind::MACRO_EXPR | SyntaxKind::MACRO_CALL);
    let call = || node.value.to_node(&node.file_id.parse_or_expand(db)).descendants().find_map(ast::MacroCall::cast);
    is_call && call().is_some_and(|it| is_off(db, &it, owner.krate(db))) || is_inside(db, node.file_id)
}

fn is_off(db: &Database, call: &ast::MacroCall, krate: Crate) -> bool {
    let outer = call
        .syntax()
        .ancestors()
        .skip(1)
        .take(2)
        .filter(|it| ast::MacroExpr::can_cast(it.kind()) || ast::ExprStmt::can_cast(it.kind()));
    let attributes = call.attrs().chain(outer.flat_map(|it| it.children()).filter_map(ast::Attr::cast));
    attributes.filter_map(|it| it.meta()).any(|meta| match meta {
        ast::Meta::CfgMeta(cfg) => {
            let condition = cfg.cfg_predicate().map(CfgExpr::parse_from_ast);
            condition.is_some_and(|it| krate.cfg_options(db).check(&it) == Some(false))
        }
        _ => false,
    })
}
