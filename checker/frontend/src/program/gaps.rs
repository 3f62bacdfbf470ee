//! Imports and macro calls that name resolution gave up on.

use det_check_ir::{Gap, Program};
use ra_ap_hir_def::nameres::DefMap;
use ra_ap_hir_def::nameres::assoc::TraitItems;
use ra_ap_hir_def::nameres::diagnostics::{DefDiagnostic, DefDiagnosticKind};
use ra_ap_hir_def::signatures::ImplSignature;
use ra_ap_hir_def::src::use_tree_to_ast;
use ra_ap_hir_def::{ImplId, Lookup};
use ra_ap_hir_expand::files::ErasedAstId;
use ra_ap_hir_expand::{ExpandErrorKind, MacroCallId, MacroCallKind};
use ra_ap_hir_ty::db::HirDatabase;
use ra_ap_rustc_type_ir::inherent::Ty as _;
use ra_ap_syntax::AstNode;

use super::analysis::Analysis;

use crate::{configured_out, runaway};

impl Analysis<'_> {
    /// What is amiss inside a function's blocks is that function's gap, and is not listed here.
    pub(super) fn item_gaps(&self) -> Vec<Gap> {
        let (db, inventory) = (self.db, self.inventory);
        let mut gaps = self.sources.gaps.clone();
        for root in &inventory.roots {
            if !matches!(inventory.block_owners.get(root), Some(ra_ap_hir_def::DefWithBodyId::FunctionId(_))) {
                gaps.extend(self.scope_gaps(root.def_map(db)));
            }
        }
        for &id in &inventory.impls {
            let (members, diagnostics) = id.impl_items_with_diagnostics(db);
            gaps.extend(diagnostics.iter().filter_map(|it| self.diagnostic_gap(it)));
            gaps.extend(members.macro_calls().filter_map(|(_, call)| self.expansion_gap(call)));
            gaps.extend(self.header_gap(id));
        }
        for &id in &inventory.traits {
            let (members, diagnostics) = TraitItems::query_with_diagnostics(db, id);
            gaps.extend(diagnostics.iter().filter_map(|it| self.diagnostic_gap(it)));
            gaps.extend(members.macro_calls().filter_map(|(_, call)| self.expansion_gap(call)));
        }
        if self.has_annotations {
            self.read_all_qualifiers();
            gaps.extend(self.invalid_qualifiers.borrow().iter().cloned());
        }
        gaps.sort_by(|left, right| (left.span, &left.reason).cmp(&(right.span, &right.reason)));
        gaps.dedup();
        gaps
    }

    /// The gaps among the items of one crate or block, in no particular order.
    pub(crate) fn scope_gaps(&self, items: &DefMap) -> Vec<Gap> {
        let calls = items.modules().flat_map(|(_, module)| module.scope.all_macro_calls());
        let failed = calls.filter_map(|call| self.expansion_gap(call));
        items.diagnostics().iter().filter_map(|it| self.diagnostic_gap(it)).chain(failed).collect()
    }

    pub(crate) fn expansion_gap(&self, call: MacroCallId) -> Option<Gap> {
        let location = call.loc(self.db);
        let limit = ra_ap_hir_def::nameres::crate_def_map(self.db, location.krate).recursion_limit();
        let problem = if location.macro_depth > limit {
            "it passes the recursion limit".to_owned()
        } else {
            let failure = call.parse_macro_expansion_error(self.db)?;
            match &failure.err {
                Some(error) if matches!(error.kind(), ExpandErrorKind::MacroDisabled) => return None,
                Some(_) if runaway::was_stopped(self.db, &self.db.files, location.def) => {
                    "it calls itself without end".to_owned()
                }
                Some(error) => error.render_to_string(self.db).message,

                None => format!("its output has a syntax error ({})", failure.value.first()?),
            }
        };
        let gap = || Gap { span: self.call_span(call), reason: format!("a macro does not expand: {problem}") };
        (!configured_out::is_inside(self.db, call.into())).then(gap)
    }

    fn diagnostic_gap(&self, diagnostic: &DefDiagnostic) -> Option<Gap> {
        let db = self.db;
        let at = |item: ErasedAstId| self.span(item.with_value(item.to_range(db)));
        let (span, reason) = match &diagnostic.kind {
            DefDiagnosticKind::UnconfiguredCode { .. }
            | DefDiagnosticKind::MacroError { err: ExpandErrorKind::MacroDisabled, .. } => return None,
            DefDiagnosticKind::UnresolvedMacroCall { ast: MacroCallKind::Attr { .. }, path }
                if self.is_inner_qualifier(path) =>
            {
                return None;
            }
            DefDiagnosticKind::UnresolvedMacroCall { ast, .. }
                if configured_out::is_call(db, ast, diagnostic.in_module.krate(db)) =>
            {
                return None;
            }
            DefDiagnosticKind::UnresolvedMacroCall { ast, path } => (
                self.span_of_call(ast, diagnostic.in_module.krate(db)),
                format!("the macro `{}` does not resolve", path.display_verbatim(db)),
            ),
            DefDiagnosticKind::UnresolvedImport { id, index } => {
                let tree = use_tree_to_ast(db, *id, *index);
                (self.span(id.with_value(tree.syntax().text_range())), format!("the import `{tree}` does not resolve"))
            }
            DefDiagnosticKind::MacroError { ast, path, err } => {
                let (name, problem) = (path.display_verbatim(db), err.render_to_string(db).message);
                (at(ast.erase()), format!("the macro `{name}` does not expand: {problem}"))
            }
            DefDiagnosticKind::MacroDefError { ast, message } => {
                (at(ast.erase()), format!("a macro's definition cannot be read: {message}"))
            }
            DefDiagnosticKind::UnresolvedModule { ast, .. } => (at(ast.erase()), "a module's file is missing".into()),
            DefDiagnosticKind::UnresolvedExternCrate { ast } => (at(ast.erase()), "a crate does not resolve".into()),
            DefDiagnosticKind::UnimplementedBuiltinMacro { ast } => {
                (at(ast.erase()), "a macro is not supported".into())
            }
            DefDiagnosticKind::InvalidDeriveTarget { ast, .. } => (at(ast.erase()), "a derive is misplaced".into()),
            DefDiagnosticKind::MalformedDerive { ast, .. } => (at(ast.erase()), "a derive is malformed".into()),
        };
        Some(Gap { span, reason })
    }

    /// No call can be traced to an impl whose trait or type is unknown.
    fn header_gap(&self, id: ImplId) -> Option<Gap> {
        let lacks_trait = ImplSignature::of(self.db, id).target_trait.is_some() && self.db.impl_trait(id).is_none();
        (lacks_trait || self.db.impl_self_ty(id).skip_binder().is_ty_error()).then(|| {
            let item = id.lookup(self.db).id;
            let node = item.to_node(self.db);
            let part = if lacks_trait { node.trait_() } else { node.self_ty() };
            let range = part.as_ref().map_or(node.syntax(), |part| part.syntax()).text_range();
            Gap { span: self.span(item.with_value(range)), reason: "the header of an impl does not resolve".to_owned() }
        })
    }

    fn read_all_qualifiers(&self) {
        let methods: Vec<_> = self.traits().iter().flat_map(|&id| self.trait_(id).methods.clone()).collect();
        methods.into_iter().for_each(|id| _ = self.function(id));
        self.functions().iter().for_each(|&id| _ = self.body(id));
        self.adts().iter().for_each(|&id| _ = self.adt(id));
        self.statics().iter().for_each(|&id| _ = self.static_(id));
    }
}
