//! Reads attributes, above all the qualifiers.
//!
//! The macros of `det-annotations` are never expanded, so the qualifiers are still in the syntax.

use std::ops::ControlFlow;

use det_annotations_grammar::NAMES;
use det_check_ir::{Annotation, Contract, CrateId, CrateKind, Gap, Level};
use ra_ap_base_db::Crate;
use ra_ap_cfg::CfgExpr;
use ra_ap_hir_def::nameres::MacroSubNs;
use ra_ap_hir_def::resolver::HasResolver;
use ra_ap_hir_def::src::HasSource;
use ra_ap_hir_def::{AdtId, FunctionId, HasModule, Lookup, MacroId, ModuleId};
use ra_ap_hir_expand::InFile;
use ra_ap_hir_expand::attrs::expand_cfg_attr;
use ra_ap_hir_expand::mod_path::ModPath;
use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, SyntaxNode};

use super::analysis::Analysis;
use crate::proc_macros::ANNOTATIONS;

impl Analysis<'_> {
    pub(super) fn contract(&self, id: FunctionId, function: InFile<&SyntaxNode>, params: &[SyntaxNode]) -> Contract {
        let mut params: Vec<_> = params.iter().map(|param| self.annotation(id, function.with_value(param))).collect();
        if params.iter().all(Option::is_none) {
            params.clear();
        }
        Contract { result: self.annotation_or_default(id, function), params }
    }

    pub(crate) fn may_have_qualifiers(&self, item: impl HasModule) -> bool {
        self.has_annotations && self.crate_of(item).kind != CrateKind::Standard
    }

    /// The qualifier on a function, a field or a static, or else that of the nearest item around it.
    pub(super) fn annotation_or_default(
        &self,
        item: impl HasModule + Copy,
        node: InFile<&SyntaxNode>,
    ) -> Option<Annotation> {
        self.may_have_qualifiers(item).then_some(())?;
        self.annotation(item, node).or_else(|| {
            let mut around =
                node.value.ancestors().skip(1).take_while(|it| !ast::Fn::can_cast(it.kind())).filter(is_container);
            let (container, default) =
                around.find_map(|it| Some((it.kind(), self.annotation(item, node.with_value(&it))?)))?;
            // In a module, `poly_det` is for the functions.
            let is_meant = ast::Fn::can_cast(node.value.kind())
                || !ast::Module::can_cast(container)
                || matches!(default.qualifier.level, Level::Fixed(_));
            is_meant.then(|| Annotation { subject: self.name_span(node), ..default })
        })
    }

    /// The qualifiers on types, impls, traits and modules that have nothing to pass them on to.
    pub(super) fn idle_annotations(&self) -> Vec<(Annotation, CrateId)> {
        let (db, inventory) = (self.db, self.inventory);
        let mut containers: Vec<(ModuleId, InFile<SyntaxNode>)> = Vec::new();
        containers.extend(
            inventory.impls.iter().map(|id| (id.module(db), id.lookup(db).source(db).map(|it| it.syntax().clone()))),
        );
        containers.extend(
            inventory.traits.iter().map(|id| (id.module(db), id.lookup(db).source(db).map(|it| it.syntax().clone()))),
        );
        containers.extend(inventory.adts.iter().map(|id| {
            let source = match id {
                AdtId::StructId(id) => id.lookup(db).source(db).map(|it| it.syntax().clone()),
                AdtId::UnionId(id) => id.lookup(db).source(db).map(|it| it.syntax().clone()),
                AdtId::EnumId(id) => id.lookup(db).source(db).map(|it| it.syntax().clone()),
            };
            (id.module(db), source)
        }));
        for (id, module) in inventory.roots.iter().flat_map(|root| root.def_map(db).modules()) {
            containers.extend(module.declaration_source(db).map(|source| (id, source.map(|it| it.syntax().clone()))));
        }
        let is_member = |node: SyntaxNode| {
            use ra_ap_syntax::SyntaxKind::{FN, MACRO_CALL, RECORD_FIELD, STATIC, TUPLE_FIELD};
            matches!(node.kind(), FN | MACRO_CALL | RECORD_FIELD | STATIC | TUPLE_FIELD)
        };
        let idle = containers.into_iter().filter(|(_, node)| !node.value.descendants().any(is_member));
        idle.filter_map(|(module, node)| Some((self.annotation(module, node.as_ref())?, self.crate_id(module))))
            .collect()
    }

    /// The qualifier on `item` itself, or on a parameter, field or `let` that is part of it.
    pub(crate) fn annotation(&self, item: impl HasModule + Copy, node: InFile<&SyntaxNode>) -> Option<Annotation> {
        if !self.may_have_qualifiers(item) {
            return None;
        }
        let module = item.module(self.db);
        let mut found = None;
        for (meta, attribute) in self.attributes(module.krate(self.db), node.value) {
            let Some(name) = self.qualifier_name(module, node, &meta) else { continue };
            let span = self.span(node.with_value(attribute.syntax().text_range()));
            let problem = match parse(&name, &meta) {
                Ok(_) if found.is_some() => "another qualifier stands before it".to_owned(),
                Ok(qualifier) => {
                    found = Some(Annotation { qualifier, span, subject: self.name_span(node) });
                    continue;
                }
                Err(problem) => problem,
            };
            self.invalid_qualifiers.borrow_mut().push(Gap { span, reason: format!("`{name}` is ignored: {problem}") });
        }
        found
    }

    /// Whether an attribute that does not resolve is one that a qualifier around it would remove.
    pub(super) fn is_inner_qualifier(&self, path: &ModPath) -> bool {
        self.has_annotations && path.segments().last().is_some_and(|name| NAMES.contains(&name.as_str()))
    }

    pub(super) fn has_attribute(&self, krate: Crate, node: &SyntaxNode, names: &[&str]) -> bool {
        self.attributes(krate, node).iter().filter_map(|(meta, _)| meta.simple_name()).any(|it| names.contains(&&*it))
    }

    pub(super) fn is_enabled(&self, krate: Crate, node: &SyntaxNode) -> bool {
        self.attributes(krate, node).into_iter().all(|(meta, _)| match meta {
            ast::Meta::CfgMeta(cfg) => cfg
                .cfg_predicate()
                .is_none_or(|it| krate.cfg_options(self.db).check(&CfgExpr::parse_from_ast(it)) != Some(false)),
            _ => true,
        })
    }

    /// The content of each attribute once `cfg_attr` is applied, with the attribute that holds it.
    fn attributes(&self, krate: Crate, node: &SyntaxNode) -> Vec<(ast::Meta, ast::Attr)> {
        let mut all = Vec::new();
        let keep = |meta, attribute| {
            all.push((meta, attribute));
            ControlFlow::<()>::Continue(())
        };
        expand_cfg_attr(node.children().filter_map(ast::Attr::cast), || krate.cfg_options(self.db), keep);
        all
    }

    /// An attribute on an item is a macro, under any name. The others go by their last segment.
    fn qualifier_name(&self, module: ModuleId, node: InFile<&SyntaxNode>, meta: &ast::Meta) -> Option<String> {
        let spans = node.file_id.span_map(self.db);
        let path = ModPath::from_src(self.db, meta.path()?, &mut |range| spans.span_for_range(range).ctx)?;
        let resolve = || module.resolver(self.db).resolve_path_as_macro(self.db, &path, Some(MacroSubNs::Attr));
        let name = match ast::Item::can_cast(node.value.kind()).then(resolve).flatten().map(|item| item.def) {
            Some(MacroId::ProcMacroId(id)) if self.crate_of(id).name == ANNOTATIONS => {
                id.lookup(self.db).id.to_node(self.db).name()?.to_string()
            }
            Some(_) => return None,
            None if self.sees_annotations(module.krate(self.db)) => path.segments().last()?.as_str().to_owned(),
            None => return None,
        };
        NAMES.contains(&name.as_str()).then_some(name)
    }

    fn sees_annotations(&self, krate: Crate) -> bool {
        self.annotated.get_or(krate, || {
            krate.transitive_deps(self.db).into_iter().any(|it| self.graph.describe(it).name == ANNOTATIONS)
        })
    }
}

fn is_container(node: &SyntaxNode) -> bool {
    use ra_ap_syntax::SyntaxKind::{ENUM, EXTERN_BLOCK, IMPL, MODULE, STRUCT, TRAIT, UNION};
    matches!(node.kind(), ENUM | EXTERN_BLOCK | IMPL | MODULE | STRUCT | TRAIT | UNION)
}

fn parse(name: &str, meta: &ast::Meta) -> Result<det_check_ir::Qualifier, String> {
    let arguments = match meta {
        ast::Meta::PathMeta(_) => String::new(),
        ast::Meta::TokenTreeMeta(list) => list.token_tree().map(|tree| tree.to_string()).unwrap_or_default(),
        _ => return Err("its arguments belong in parentheses".to_owned()),
    };
    let inside = arguments.get(1..arguments.len().saturating_sub(1)).unwrap_or_default();
    let tokens = inside.parse::<proc_macro2::TokenStream>().map_err(|error| error.to_string())?;
    det_annotations_grammar::parse(name, tokens).map_err(|error| error.to_string())
}
