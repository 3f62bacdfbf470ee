//! Describes functions, and the constants and statics that are called like them.

use det_check_ir::{Contract, CrateKind, Entry, Function, Owner, Param, Span};
use ra_ap_hir_def::attrs::AttrFlags;
use ra_ap_hir_def::nameres::crate_def_map;
use ra_ap_hir_def::signatures::{ConstSignature, FunctionSignature, StaticFlags, StaticSignature, TraitSignature};
use ra_ap_hir_def::src::HasSource;
use ra_ap_hir_def::type_ref::TypeRef;
use ra_ap_hir_def::{DefWithBodyId, FunctionId, HasModule, ImplId, ItemContainerId, Lookup, ModuleDefId, ModuleId};
use ra_ap_hir_expand::InFile;
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_ty::db::HirDatabase;
use ra_ap_hir_ty::display::{DisplayTarget, HirDisplay};
use ra_ap_hir_ty::next_solver::FnSig;
use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};

use super::analysis::{Analysis, Callable};
use super::impls::member_named;
use super::tables::HirTy;

impl<'db> Analysis<'db> {
    pub(super) fn describe_callable(&self, callable: Callable) -> Function {
        let db = self.db;
        match callable {
            Callable::Function(id) => self.describe_function(id),
            Callable::Const(id) => {
                let source = id.lookup(db).source(db).map(|it| it.syntax().clone());
                self.outline(callable, &source, db.type_for_const(id).skip_binder())
            }
            Callable::Static(id) => {
                let source = id.lookup(db).source(db).map(|it| it.syntax().clone());
                let declared = db.type_for_static(id).skip_binder();
                self.outline(callable, &source, self.thread_local_value(declared).unwrap_or(declared))
            }
            Callable::Closure(..) => unreachable!("a closure is described when it is lowered"),
        }
    }

    pub(super) fn has_body(&self, callable: Callable) -> bool {
        (self.is_in_workspace(callable.owner()) || self.is_open(callable.owner()) && self.is_worth_lowering(callable))
            && match callable {
                Callable::Function(id) => FunctionSignature::of(self.db, id).has_body(),
                Callable::Const(id) => ConstSignature::of(self.db, id).has_body(),
                Callable::Static(id) => StaticSignature::of(self.db, id).flags.contains(StaticFlags::HAS_BODY),
                Callable::Closure(..) => true,
            }
    }

    pub(super) fn signature(&self, id: FunctionId) -> FnSig<'db> {
        self.db.callable_item_signature(id.into()).skip_binder().skip_binder()
    }

    /// The span of the name that an item, field or parameter declares, or else of all of it.
    pub(super) fn name_span(&self, declaration: InFile<&SyntaxNode>) -> Span {
        let is_name = |child: &SyntaxNode| ast::Name::can_cast(child.kind()) || ast::Pat::can_cast(child.kind());
        let mut node = declaration.value.clone();
        while let Some(inner) = node.children().find(is_name).filter(|_| !is_compound_pattern(&node)) {
            node = inner;
        }
        self.span(declaration.with_value(node.text_range()))
    }

    fn describe_function(&self, id: FunctionId) -> Function {
        let (declared, signature) = (FunctionSignature::of(self.db, id), self.signature(id));
        let source = id.lookup(self.db).source(self.db);
        let syntax = source.as_ref().map(|it| it.syntax().clone());
        let params = self.parameters(id, &source.value);
        let names = params.iter().map(parameter_name).chain(std::iter::repeat_with(|| "_".to_owned()));
        // The signature of an `async fn` always has one, for its future.
        let opaque_types = declared.store.types.iter().filter(|(_, ty)| matches!(ty, TypeRef::ImplTrait(_))).count();
        Function {
            params: signature.inputs().iter().zip(names).map(|(&ty, name)| Param { name, ty: self.ty(ty) }).collect(),
            hides_result: opaque_types > usize::from(declared.is_async()),
            entry: self.entry(id, &source.value),
            contract: self.contract(id, syntax.as_ref(), &params),
            ..self.outline(Callable::Function(id), &syntax, signature.output())
        }
    }

    fn outline(&self, callable: Callable, source: &InFile<SyntaxNode>, result: HirTy<'db>) -> Function {
        let item = callable.owner();
        let (name, container) = self.name_and_container(item);
        Function {
            name: name.as_str().to_owned(),
            path: self.path(item),
            krate: self.crate_id(item),
            span: (self.is_in_workspace(item) || self.is_open(item)).then(|| self.name_span(source.as_ref())),
            owner: self.owner(callable, &name, container),
            type_params: self.type_param_count(item.generic_def(self.db)),
            params: Vec::new(),
            result: self.ty(result),
            hides_result: false,
            entry: None,
            contract: Contract::default(),
            derived: self.is_derived(source.file_id),
        }
    }

    /// `self` first, and without those that `cfg` turns off.
    fn parameters(&self, id: FunctionId, source: &ast::Fn) -> Vec<SyntaxNode> {
        let all = source.param_list().into_iter().flat_map(|list| list.syntax().children());
        let all = all.filter(|node| matches!(node.kind(), SyntaxKind::SELF_PARAM | SyntaxKind::PARAM));
        all.filter(|node| self.is_enabled(id.krate(self.db), node)).collect()
    }

    fn owner(&self, callable: Callable, name: &Name, container: ItemContainerId) -> Owner {
        match container {
            ItemContainerId::TraitId(id) => Owner::Trait(self.trait_id(id)),
            ItemContainerId::ImplId(id) => match self.db.impl_trait(id).map(|it| it.skip_binder()) {
                Some(header) => {
                    let declaration = member_named(&header.def_id.0.trait_items(self.db).items, name, callable);
                    Owner::Impl { of: self.trait_ref(header), declaration: declaration.map(|it| self.fn_id(it)) }
                }
                None => Owner::Inherent(self.ty(self.db.impl_self_ty(id).skip_binder())),
            },
            _ if !matches!(callable, Callable::Function(_)) => Owner::Initializer,
            ItemContainerId::ExternBlockId(id) if self.crate_of(id).kind != CrateKind::Standard => Owner::Foreign,
            ItemContainerId::ExternBlockId(_) | ItemContainerId::ModuleId(_) => Owner::Module,
        }
    }

    fn entry(&self, id: FunctionId, source: &ast::Fn) -> Option<Entry> {
        let (krate, description) = (id.krate(self.db), self.crate_of(id));
        if !(description.in_workspace && self.has_body(Callable::Function(id))) {
            return None;
        }
        let items = crate_def_map(self.db, krate);
        let main = || items[items.root_module_id()].scope.get(&Name::new_root("main")).take_values();
        let is_test = || AttrFlags::query(self.db, id.into()).intersects(AttrFlags::IS_TEST | AttrFlags::IS_BENCH);
        let is_linked = || self.has_attribute(krate, source.syntax(), &["no_mangle", "export_name"]);
        match description.kind {
            _ if krate == self.graph.probe() => Some(Entry::Probe),
            CrateKind::Binary | CrateKind::BuildScript if main() == Some(ModuleDefId::FunctionId(id)) => {
                Some(Entry::Main)
            }
            CrateKind::Test if is_test() => Some(Entry::Test),
            CrateKind::ProcMacro if items.fn_as_proc_macro(id).is_some() => Some(Entry::Macro),
            _ if is_linked() => Some(Entry::Linked),
            CrateKind::Library if self.is_exported(id) => Some(Entry::Exported),
            _ => None,
        }
    }

    fn name_and_container(&self, item: DefWithBodyId) -> (Name, ItemContainerId) {
        let db = self.db;
        let (name, container) = match item {
            DefWithBodyId::FunctionId(id) => (Some(&FunctionSignature::of(db, id).name), id.lookup(db).container),
            DefWithBodyId::ConstId(id) => (ConstSignature::of(db, id).name.as_ref(), id.lookup(db).container),
            DefWithBodyId::StaticId(id) => (Some(&StaticSignature::of(db, id).name), id.lookup(db).container),
            DefWithBodyId::VariantId(id) => (Some(&id.lookup(db).name), id.module(db).into()),
        };
        (name.cloned().unwrap_or_else(|| Name::new_root("_")), container)
    }

    pub(super) fn path(&self, item: DefWithBodyId) -> String {
        let (name, container) = self.name_and_container(item);
        let prefix = match container {
            ItemContainerId::ImplId(id) => self.impl_path(id),
            ItemContainerId::TraitId(id) => {
                format!("{}::{}", self.module_path(id.module(self.db)), TraitSignature::of(self.db, id).name.as_str())
            }
            ItemContainerId::ModuleId(_) | ItemContainerId::ExternBlockId(_) => self.module_path(item.module(self.db)),
        };
        if name.as_str() == "_" { prefix } else { format!("{prefix}::{}", name.as_str()) }
    }

    fn impl_path(&self, id: ImplId) -> String {
        let subject = self.db.impl_self_ty(id).skip_binder().strip_references();
        let here = id.module(self.db);
        let (module, name) = match (subject.as_adt(), subject.dyn_trait()) {
            (Some((adt, _)), _) => (adt.module(self.db), self.adt_name(adt)),
            (_, Some(principal)) => (here, TraitSignature::of(self.db, principal).name.as_str().to_owned()),
            _ => (here, subject.display(self.db, DisplayTarget::from_crate(self.db, id.krate(self.db))).to_string()),
        };
        let is_local = module.krate(self.db) == here.krate(self.db) || !self.is_in_workspace(id);
        format!("{}::{name}", self.module_path(if is_local { module } else { here }))
    }

    /// Outside the workspace the path stops before a private module, whose items are re-exported.
    fn module_path(&self, module: ModuleId) -> String {
        let description = self.crate_of(module);
        let mut segments = Vec::new();
        let mut current = Some(module);
        let mut start = match description.name.as_str() {
            "core" | "alloc" if description.kind == CrateKind::Standard => "std".to_owned(),
            name => name.to_owned(),
        };
        while let Some(module) = current {
            if let Some(&owner) = self.inventory.block_owners.get(&module) {
                start = self.path(owner);
                break;
            }
            let items = module.def_map(self.db);
            if description.in_workspace || items[module].visibility.is_public() {
                segments.extend(module.name(self.db));
            } else {
                segments.clear();
            }
            current = items.containing_module(module);
        }
        segments.iter().rev().fold(start, |path, segment| path + "::" + segment.as_str())
    }
}

fn is_compound_pattern(node: &SyntaxNode) -> bool {
    ast::Pat::can_cast(node.kind()) && node.kind() != SyntaxKind::IDENT_PAT
}

fn parameter_name(parameter: &SyntaxNode) -> String {
    match ast::Param::cast(parameter.clone()).map(|parameter| parameter.pat()) {
        None => "self".to_owned(),
        Some(Some(ast::Pat::IdentPat(pattern))) => pattern.name().map(|name| name.to_string()).unwrap_or_default(),
        Some(_) => "_".to_owned(),
    }
}
