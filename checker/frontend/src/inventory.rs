//! Resolves names on all threads, and lists everything that the workspace declares.

use std::collections::BTreeSet;
use std::path::PathBuf;

use det_check_ir::CrateKind;
use ra_ap_base_db::{Crate, EditionedFileId, FileId};
use ra_ap_hir_def::expr_store::Body;
use ra_ap_hir_def::item_tree::file_item_tree;
use ra_ap_hir_def::nameres::{DefMap, crate_def_map};
use ra_ap_hir_def::signatures::{ConstSignature, FunctionSignature, StaticSignature};
use ra_ap_hir_def::{
    AdtId, AssocItemId, DefWithBodyId, FunctionId, ImplId, ItemContainerId, Lookup, ModuleDefId, ModuleId, StaticId,
    TraitId,
};
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_expand::{HirFileId, MacroCallId, MacroCallKind, MacroDefKind};
use ra_ap_hir_ty::method_resolution::TraitImpls;
use ra_ap_syntax::AstNode;
use ra_ap_syntax::ast::{self, HasAttrs, HasName};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::database::{Database, in_parallel};
use crate::faults;
use crate::graph::Graph;
use crate::outline::STANDARD_EDITION;
use crate::progress::Reporter;

/// Every list is in the order of declaration, with the items inside bodies after the others.
#[derive(Default)]
pub(crate) struct Inventory {
    pub(crate) functions: Vec<FunctionId>,
    pub(crate) adts: Vec<AdtId>,
    pub(crate) statics: Vec<StaticId>,
    pub(crate) traits: Vec<TraitId>,
    pub(crate) impls: Vec<ImplId>,
    /// The root of each crate and of each block that declares items.
    pub(crate) roots: Vec<ModuleId>,
    /// The body that each such block is in.
    pub(crate) block_owners: FxHashMap<ModuleId, DefWithBodyId>,
    /// The statics and constants that macros declare in those. Each with how many of its name come before it in that body.
    pub(crate) generated: FxHashMap<DefWithBodyId, (Name, usize)>,
    pub(crate) module_files: Vec<(EditionedFileId, Crate)>,
    pub(crate) included_files: Vec<(EditionedFileId, Crate)>,
    pub(crate) bodies: Vec<DefWithBodyId>,
    /// Those that have at least [`LONG_BODY`] expressions.
    pub(crate) long_bodies: Vec<DefWithBodyId>,
    /// There is a `compile_error!`, a missing included file or a missing `main`, unless rust-analyzer errs.
    pub(crate) may_not_compile: bool,
    /// The positions of the bodies that add something to these lists.
    pub(crate) notable_bodies: BTreeSet<usize>,
}

/// What an earlier load has found in the bodies of a workspace. It spares a look into the others while only bodies are edited,
/// and where more has changed, the program's declarations are not those that they were.
#[doc(hidden)]
#[derive(Clone, Serialize, Deserialize)]
pub struct Shortcut {
    pub(crate) notable_bodies: BTreeSet<usize>,
    #[serde(skip)]
    pub edited_files: BTreeSet<PathBuf>,
}

/// The time to type a body grows with the square of its length, which shows from about here.
const LONG_BODY: usize = 2_000;

impl Inventory {
    pub(crate) fn take(
        db: &Database,
        graph: &Graph,
        shortcut: Option<&Shortcut>,
        jobs: usize,
        reporter: &Reporter,
    ) -> Inventory {
        resolve_crates(db, graph, jobs, reporter);
        let mut inventory = Inventory::default();
        graph.members().for_each(|(krate, _)| inventory.add_items(db, graph, crate_def_map(db, krate)));
        inventory.may_not_compile |= graph.members().any(|(krate, it)| faults::lacks_main(db, krate, it.kind));
        let mut visited = 0;
        while visited < inventory.bodies.len() {
            let is_wanted = |(at, owner): &(usize, DefWithBodyId)| {
                visited > 0 || shortcut.is_none_or(|it| it.notable_bodies.contains(at) || it.is_edited(db, *owner))
            };
            let owners: Vec<_> = inventory.bodies.iter().copied().enumerate().skip(visited).filter(is_wanted).collect();
            visited = inventory.bodies.len();
            let count = reporter.count("Expanding bodies", owners.len());
            let expand = |db: &Database, &(_, owner): &(usize, DefWithBodyId)| {
                let (body, source_map) = Body::with_source_map(db, owner);
                count.step();
                let blocks: Vec<ModuleId> = body.blocks(db).map(|(_, items)| items.root_module_id()).collect();
                let included: Vec<_> =
                    source_map.expansions().filter_map(|(_, &call)| included_file(db, call)).collect();
                let is_faulty = source_map.expansions().any(|(_, &call)| faults::is_fatal(db, call));
                (blocks, included, body.exprs().count() >= LONG_BODY, is_faulty)
            };
            for (&(at, owner), expanded) in owners.iter().zip(in_parallel(db, jobs, &owners, expand)) {
                let (blocks, included, is_long, is_faulty) = expanded.unwrap_or_default();
                inventory.may_not_compile |= is_faulty;
                inventory.long_bodies.extend(is_long.then_some(owner));
                inventory
                    .notable_bodies
                    .extend((is_faulty || !(blocks.is_empty() && included.is_empty())).then_some(at));
                inventory.included_files.extend(included);
                let first = inventory.bodies.len();
                for block in blocks {
                    if inventory.block_owners.insert(block, owner).is_none() {
                        inventory.add_items(db, graph, block.def_map(db));
                    }
                }
                let mut counts: FxHashMap<Name, usize> = FxHashMap::default();
                for (id, name) in
                    inventory.bodies[first..].iter().filter_map(|id| Some((*id, generated_name(db, *id)?)))
                {
                    let count = counts.entry(name.clone()).or_default();
                    inventory.generated.insert(id, (name, std::mem::replace(count, *count + 1)));
                }
            }
        }
        inventory
    }

    fn add_items(&mut self, db: &Database, graph: &Graph, items: &DefMap) {
        self.roots.push(items.root_module_id());
        for (_, module) in items.modules() {
            self.module_files.extend(module.origin.file_id().map(|file| (file, items.krate())));
            self.included_files.extend(module.scope.iter_macro_invoc().filter_map(|(_, &it)| included_file(db, it)));
            self.may_not_compile |= module.scope.all_macro_calls().any(|it| faults::is_fatal(db, it));
            module.scope.declarations().for_each(|declaration| self.add_declaration(db, declaration));
            for id in module.scope.impls().filter(|id| !is_from_plain_deserialize(db, graph, id.lookup(db).id.file_id))
            {
                self.impls.push(id);
                self.add_members(db, &id.impl_items(db).items);
            }
            let constants = module.scope.unnamed_consts();
            let constants = constants.filter(|id| !is_from_plain_deserialize(db, graph, id.lookup(db).id.file_id));
            self.bodies.extend(constants.map(DefWithBodyId::from));
        }
    }

    fn add_declaration(&mut self, db: &Database, declaration: ModuleDefId) {
        match declaration {
            ModuleDefId::FunctionId(id) => self.add_function(db, id),
            ModuleDefId::AdtId(id) => self.adts.push(id),
            ModuleDefId::ConstId(id) => self.bodies.push(id.into()),
            ModuleDefId::StaticId(id) => {
                self.statics.push(id);
                self.bodies.push(id.into());
            }
            ModuleDefId::TraitId(id) => {
                self.traits.push(id);
                self.add_members(db, &id.trait_items(db).items);
            }
            _ => {}
        }
    }

    fn add_members(&mut self, db: &Database, members: &[(Name, AssocItemId)]) {
        for (_, member) in members {
            match *member {
                AssocItemId::FunctionId(id) => self.add_function(db, id),
                AssocItemId::ConstId(id) => self.bodies.push(id.into()),
                AssocItemId::TypeAliasId(_) => {}
            }
        }
    }

    fn add_function(&mut self, db: &Database, id: FunctionId) {
        if FunctionSignature::of(db, id).has_body() {
            self.functions.push(id);
            self.bodies.push(id.into());
        }
    }
}

impl Shortcut {
    fn is_edited(&self, db: &Database, owner: DefWithBodyId) -> bool {
        let DefWithBodyId::FunctionId(id) = owner else { return false };
        let file = id.lookup(db).id.file_id.original_file_respecting_includes(db);
        self.edited_files.contains(&db.files.get(file.file_id(db)).path)
    }
}

/// Resolves the names of every crate. A crate must wait for its dependencies, so the crates go level
/// by level, and while one thread is in the standard library the others parse what is to come.
fn resolve_crates(db: &Database, graph: &Graph, jobs: usize, reporter: &Reporter) {
    enum Task {
        ResolveStandard,
        Resolve(Crate),
        ParseModules(Crate),
        Parse(EditionedFileId, Crate),
        ListImpls(Crate),
    }
    let mut levels: FxHashMap<Crate, usize> = FxHashMap::default();
    let mut crates: Vec<Crate> = graph.crates.iter().map(|(krate, _)| *krate).collect();
    for &krate in &crates {
        let below = krate.data(db).dependencies.iter().filter_map(|it| levels.get(&it.crate_id)).max();
        levels.insert(krate, below.map_or(0, |level| level + 1));
    }
    crates.sort_by_key(|krate| levels[krate]);
    let standard = || graph.crates.iter().filter(|(_, it)| it.kind == CrateKind::Standard);
    crates.retain(|&krate| graph.describe(krate).kind != CrateKind::Standard);
    let mut tasks = vec![Task::ResolveStandard];
    // After an edit, nearly everything is known already.
    if jobs > 1 && !db.files.is_edited() {
        let files =
            standard().flat_map(|(krate, it)| db.files.portable_files_of(&it.name).map(move |file| (file, *krate)));
        tasks.extend(files.map(|(file, krate)| Task::Parse(EditionedFileId::new(db, file, STANDARD_EDITION), krate)));
        tasks.extend(crates.iter().rev().map(|&krate| Task::ParseModules(krate)));
    }
    tasks.extend(crates.into_iter().map(Task::Resolve));
    // The first body to be typed would wait for all of these, with the other threads behind it.
    tasks.extend(graph.crates.iter().map(|(krate, _)| Task::ListImpls(*krate)));
    let count = reporter.count("Resolving the names of crates", graph.crates.len());
    let resolve = |db: &Database, krate| {
        crate_def_map(db, krate);
        count.step();
    };
    in_parallel(db, jobs, &tasks, |db, task| match *task {
        Task::ResolveStandard => standard().for_each(|(krate, _)| resolve(db, *krate)),
        Task::Resolve(krate) => resolve(db, krate),
        Task::ParseModules(krate) => parse_modules(db, krate.data(db).root_file_id, true, krate),
        Task::Parse(file, krate) => _ = file_item_tree(db, file.into(), krate),
        Task::ListImpls(krate) => _ = TraitImpls::for_crate(db, krate),
    });
}

/// Parses a file and those of its modules that can be found without resolving any name.
fn parse_modules(db: &Database, file: FileId, owns_folder: bool, krate: Crate) {
    let editioned = EditionedFileId::new(db, file, krate.data(db).edition);
    _ = file_item_tree(db, editioned.into(), krate);
    let path = &db.files.get(file).path;
    let folder = if owns_folder { path.with_file_name("") } else { path.with_extension("") };
    let modules = editioned.parse(db).syntax_node().children().filter_map(ast::Module::cast);
    for name in modules.filter(|it| it.item_list().is_none() && it.attrs().next().is_none()).flat_map(|it| it.name()) {
        let stem = folder.join(name.to_string());
        match db.files.find(&stem.with_extension("rs")) {
            Some(found) => parse_modules(db, found, false, krate),
            None => db.files.find(&stem.join("mod.rs")).into_iter().for_each(|it| parse_modules(db, it, true, krate)),
        }
    }
}

/// That of a static or a free constant, if a macro has declared it.
fn generated_name(db: &Database, id: DefWithBodyId) -> Option<Name> {
    let (file, container, name) = match id {
        DefWithBodyId::StaticId(id) => {
            (id.lookup(db).id.file_id, id.lookup(db).container, Some(&StaticSignature::of(db, id).name))
        }
        DefWithBodyId::ConstId(id) => {
            (id.lookup(db).id.file_id, id.lookup(db).container, ConstSignature::of(db, id).name.as_ref())
        }
        _ => return None,
    };
    (file.is_macro() && matches!(container, ItemContainerId::ModuleId(_)))
        .then(|| name.cloned().unwrap_or_else(Name::missing))
}

fn included_file(db: &Database, call: MacroCallId) -> Option<(EditionedFileId, Crate)> {
    let location = call.loc(db);
    Some((location.include_file_id(db, call)?, location.krate))
}

/// What serde derives for `Deserialize` is long and slow to type. It only copies its input, unless
/// an attribute makes it call a function or a conversion that the user may have written.
pub(crate) fn is_from_plain_deserialize(db: &Database, graph: &Graph, file: HirFileId) -> bool {
    const CALLING: [&str; 7] =
        ["default", "deserialize_with", "from", "skip", "skip_deserializing", "try_from", "with"];
    let Some(call) = file.macro_file().map(|call| call.loc(db)) else { return false };
    let (MacroCallKind::Derive { ast_id, .. }, MacroDefKind::ProcMacro(function, ..)) = (&call.kind, call.def.kind)
    else {
        return false;
    };
    let calls_users_code = || {
        let attributes = ast_id.to_node(db).syntax().descendants().filter(|node| ast::Attr::can_cast(node.kind()));
        let mut tokens = attributes.flat_map(|it| it.descendants_with_tokens().filter_map(|it| it.into_token()));
        tokens.any(|token| CALLING.contains(&token.text()))
    };
    graph.describe(call.def.krate).name == "serde_derive"
        && function.to_node(db).name().is_some_and(|name| name.text().contains("deserialize"))
        && !calls_users_code()
}
