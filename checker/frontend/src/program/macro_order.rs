//! Finds the macro calls that rust-analyzer expands with the wrong rules.
//!
//! `macro_rules!` is in scope from its definition on. Inside a body, rust-analyzer takes the last
//! definition of a name in the block or module, even if it comes after the call.

use det_check_ir::Gap;
use ra_ap_hir_def::nameres::DefMap;
use ra_ap_hir_def::{DefWithBodyId, HasModule, MacroId, ModuleId};
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_expand::{HirFileId, InFile, MacroCallId, MacroCallKind, MacroDefId, MacroDefKind};
use ra_ap_syntax::{AstNode, TextSize};

use super::analysis::Analysis;

impl Analysis<'_> {
    /// `call` is in the body of `owner`, whose blocks declare `blocks`.
    pub(super) fn macro_order_gap(&self, call: MacroCallId, owner: DefWithBodyId, blocks: &[&DefMap]) -> Option<Gap> {
        let (db, location) = (self.db, call.loc(self.db));
        let (MacroCallKind::FnLike { ast_id: site, .. }, MacroDefKind::Declarative(rules, _)) =
            (&location.kind, location.def.kind)
        else {
            return None;
        };
        if location.def.krate != location.krate {
            return None;
        }
        let (file, called) = self.textual_position(site.with_value(site.to_range(db).start()));
        let (rules_file, defined) = self.textual_position(rules.with_value(rules.to_range(db).start()));
        if file != rules_file || defined < called {
            return None;
        }
        let name = Name::new_root(site.to_node(db).path()?.as_single_name_ref()?.text());
        let around = std::iter::successors(Some(owner.module(db)), |it| it.def_map(db).parent());
        let scopes: Vec<ModuleId> = blocks.iter().map(|items| items.root_module_id()).chain(around).collect();
        let is_taken = |id: &MacroId| id.definition(db) == location.def;
        let textual = scopes.iter().flat_map(|&it| it.def_map(db)[it].scope.legacy_macros());
        let mut namesakes = textual.filter(|(other, _)| **other == name);
        let earlier = namesakes.find_map(|(_, all)| Some(&all[..all.iter().position(is_taken)?]))?;
        let is_wrong = match earlier {
            // An exported or imported macro may be called before its definition.
            [] => !scopes.iter().any(|&it| it.def_map(db)[it].scope.get(&name).take_macros().iter().any(is_taken)),
            _ => earlier.iter().any(|&other| self.rules_text(other.definition(db)) != self.rules_text(location.def)),
        };
        let reason = format!("the macro `{}` is defined again after this call", name.as_str());
        is_wrong.then(|| Gap { span: self.call_span(call), reason })
    }

    /// The source file, and the offsets in it and in each expansion on the way, which sort as the code does.
    fn textual_position(&self, mut place: InFile<TextSize>) -> (HirFileId, Vec<TextSize>) {
        let mut offsets = vec![place.value];
        while let Some(call) = place.file_id.macro_file() {
            let site = call.loc(self.db).kind.erased_ast_id();
            let site = InFile::new(call.parent(self.db), site);
            place = site.with_value(site.to_range(self.db).start());
            offsets.push(place.value);
        }
        offsets.reverse();
        (place.file_id, offsets)
    }

    fn rules_text(&self, definition: MacroDefId) -> Option<String> {
        let MacroDefKind::Declarative(rules, _) = definition.kind else { return None };
        Some(rules.to_node(self.db).syntax().to_string())
    }
}
