//! The state from which the questions are answered.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use det_check_ir::api::Data;
use det_check_ir::{
    Adt, AdtId, Body, Crate, CrateId, FnId, Function, Gap, Instance, Static, StaticId, Trait, TraitId, TraitRef,
    TypeArgs,
};
use ra_ap_hir_def::hir::ExprId;
use ra_ap_hir_def::lang_item::LangItems;
use ra_ap_hir_def::nameres::crate_def_map;
use ra_ap_hir_def::{self as hir, DefWithBodyId, HasModule, ModuleDefId};
use ra_ap_hir_expand::MacroCallId;
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_ty::db::InternedOpaqueTyId;
use ra_ap_hir_ty::next_solver::DbInterner;
use rustc_hash::{FxHashMap, FxHashSet};

use super::handles::{Handles, Memo};
use super::tables::{Expansion, Headers, Identities, InherentImpls, Paths, Types};
use crate::database::Database;
use crate::graph::Graph;
use crate::inventory::Inventory;
use crate::proc_macros;
use crate::scattered::Scattered;
use crate::sources::Sources;
use crate::typing::Typing;

/// What is known of a workspace outside its database.
pub(crate) struct Loaded {
    pub(crate) graph: Graph,
    pub(crate) inventory: Inventory,
    pub(crate) sources: Sources,
}

/// Lives on one thread, so that handles are given out in the order of the questions.
pub(crate) struct Analysis<'db> {
    pub(super) db: &'db Database,
    pub(super) interner: DbInterner<'db>,
    pub(super) lang: &'db LangItems,
    pub(super) typing: &'db Typing,
    pub(super) graph: &'db Graph,
    pub(super) inventory: &'db Inventory,
    pub(super) sources: &'db Sources,
    pub(super) jobs: usize,
    pub(super) has_annotations: bool,
    pub(super) annotated: Memo<ra_ap_base_db::Crate, bool>,

    pub(super) callables: Handles<Callable>,
    pub(super) adt_handles: Handles<hir::AdtId>,
    pub(super) trait_handles: Handles<hir::TraitId>,
    pub(super) static_handles: Handles<hir::StaticId>,
    pub(super) opaque_handles: Handles<InternedOpaqueTyId<'db>>,
    pub(super) scattered_statics: RefCell<Scattered<hir::StaticId>>,
    pub(super) types: Types<'db>,

    pub(super) crates: Vec<Rc<Crate>>,
    pub(super) listed: OnceCell<Rc<[FnId]>>,
    pub(super) functions: Memo<FnId, Rc<Function>>,
    pub(super) bodies: Memo<FnId, Option<Rc<Body>>>,
    pub(super) closure_positions: Memo<FnId, u32>,
    pub(super) identities: Identities<'db>,
    pub(super) adts: Memo<AdtId, Rc<Adt>>,
    pub(super) traits: Memo<TraitId, Rc<Trait>>,
    pub(super) statics: Memo<StaticId, Rc<Static>>,
    pub(super) bounds: Memo<FnId, Rc<[TraitRef]>>,
    pub(super) impls: Memo<TraitId, Rc<[TraitRef]>>,
    pub(super) resolved: Memo<(FnId, TypeArgs), Option<Instance>>,
    pub(super) headers: OnceCell<FxHashMap<hir::TraitId, Headers<'db>>>,
    pub(super) open_headers: Memo<(ra_ap_base_db::Crate, hir::TraitId), Rc<Headers<'db>>>,
    pub(super) inherent: Memo<ra_ap_base_db::Crate, Rc<InherentImpls>>,
    pub(super) exported: OnceCell<FxHashSet<hir::ModuleDefId>>,
    pub(super) paths: Memo<ra_ap_base_db::Crate, Rc<Paths>>,
    pub(super) data: Memo<AdtId, Rc<Data>>,
    pub(super) expansions: Memo<MacroCallId, Expansion>,
    pub(super) invalid_qualifiers: RefCell<Vec<Gap>>,
}

/// What an [`FnId`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Callable {
    Function(hir::FunctionId),
    Const(hir::ConstId),
    Static(hir::StaticId),
    Closure(DefWithBodyId, ExprId),
}

impl Callable {
    pub(super) fn of(owner: DefWithBodyId) -> Option<Callable> {
        match owner {
            DefWithBodyId::FunctionId(id) => Some(Callable::Function(id)),
            DefWithBodyId::ConstId(id) => Some(Callable::Const(id)),
            DefWithBodyId::StaticId(id) => Some(Callable::Static(id)),
            DefWithBodyId::VariantId(_) => None,
        }
    }

    /// The item whose source holds it.
    pub(super) fn owner(self) -> DefWithBodyId {
        match self {
            Callable::Function(id) => id.into(),
            Callable::Const(id) => id.into(),
            Callable::Static(id) => id.into(),
            Callable::Closure(owner, _) => owner,
        }
    }
}

impl<'db> Analysis<'db> {
    pub(crate) fn new(
        db: &'db Database,
        Loaded { graph, inventory, sources }: &'db Loaded,
        typing: &'db Typing,
        jobs: usize,
    ) -> Analysis<'db> {
        let interner = DbInterner::new_with(db, graph.probe());
        Analysis {
            db,
            interner,
            lang: interner.lang_items(),
            typing,
            graph,
            inventory,
            sources,
            jobs,
            has_annotations: graph.crates.iter().any(|(_, it)| it.name == proc_macros::ANNOTATIONS),
            annotated: Memo::default(),
            callables: Handles::default(),
            adt_handles: Handles::default(),
            trait_handles: Handles::default(),
            static_handles: Handles::default(),
            opaque_handles: Handles::default(),
            scattered_statics: RefCell::default(),
            types: Types::new(interner, |name| probe_item(db, graph, name)),
            crates: graph.crates.iter().map(|(_, description)| Rc::new(description.clone())).collect(),
            listed: OnceCell::new(),
            functions: Memo::default(),
            bodies: Memo::default(),
            closure_positions: Memo::default(),
            identities: Identities::default(),
            adts: Memo::default(),
            traits: Memo::default(),
            statics: Memo::default(),
            bounds: Memo::default(),
            impls: Memo::default(),
            resolved: Memo::default(),
            headers: OnceCell::new(),
            open_headers: Memo::default(),
            inherent: Memo::default(),
            exported: OnceCell::new(),
            paths: Memo::default(),
            data: Memo::default(),
            expansions: Memo::default(),
            invalid_qualifiers: RefCell::default(),
        }
    }

    pub(crate) fn fn_id(&self, callable: Callable) -> FnId {
        FnId(self.callables.number(callable))
    }

    /// The engine orders statics by their numbers, of which it keeps 24 bits. An edit of a body changes none.
    pub(crate) fn static_id(&self, id: hir::StaticId) -> StaticId {
        let name = || match self.is_in_workspace(id) {
            true => self.of_body(id.into()).to_string(),
            false => format!("{} {} {:?}", self.path(id.into()), self.crate_of(id).version, self.static_span(id)),
        };
        StaticId(match self.is_in_workspace(id) && !self.inventory.generated.contains_key(&id.into()) {
            true => self.static_handles.number(id),
            false => self.scattered_statics.borrow_mut().number(id, 1 << 23, name),
        })
    }

    pub(super) fn static_of(&self, id: StaticId) -> hir::StaticId {
        self.scattered_statics.borrow().key(id.0).unwrap_or_else(|| self.static_handles.key(id.0))
    }

    /// A closure is known only once the body around it is lowered.
    pub(crate) fn define_closure(&self, id: FnId, position: u32, function: Function, body: Body) {
        self.closure_positions.insert(id, position);
        self.functions.insert(id, Rc::new(function));
        self.bodies.insert(id, Some(Rc::new(body)));
    }

    pub(crate) fn is_in_workspace(&self, item: impl HasModule) -> bool {
        self.crate_of(item).in_workspace
    }

    pub(super) fn crate_of(&self, item: impl HasModule) -> &'db Crate {
        self.graph.describe(item.krate(self.db))
    }

    pub(super) fn crate_id(&self, item: impl HasModule) -> CrateId {
        CrateId(self.graph.position(item.krate(self.db)) as u32)
    }

    pub(super) fn adt_id(&self, id: hir::AdtId) -> AdtId {
        AdtId(self.adt_handles.number(id))
    }

    pub(super) fn trait_id(&self, id: hir::TraitId) -> TraitId {
        TraitId(self.trait_handles.number(id))
    }
}

pub(super) fn probe_item(db: &Database, graph: &Graph, name: &str) -> ModuleDefId {
    let items = crate_def_map(db, graph.probe());
    let found = items[items.root_module_id()].scope.get(&Name::new_root(name));
    found.take_types().or(found.take_values()).expect("the probe declares this item")
}
