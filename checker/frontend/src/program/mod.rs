//! Answers the engine's questions from rust-analyzer's database.

mod exports;
mod functions;
mod gaps;
mod handles;
mod impls;
mod items;
mod lookup;
mod qualifiers;
mod spans;
mod types;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use det_check_ir::{
    Adt, AdtId, Body, Crate, CrateId, FnId, Function, Gap, Instance, Item, MethodOwner, Program, Static, StaticId,
    Trait, TraitId, TraitRef, Ty, TyKind, TypeArgs,
};
use ra_ap_hir_def::hir::ExprId;
use ra_ap_hir_def::lang_item::LangItems;
use ra_ap_hir_def::nameres::crate_def_map;
use ra_ap_hir_def::{self as hir, DefWithBodyId, HasModule, ModuleDefId};
use ra_ap_hir_expand::MacroCallId;
use ra_ap_hir_expand::name::Name;
use ra_ap_hir_ty::next_solver::DbInterner;
use rustc_hash::FxHashSet;

use self::handles::{Handles, Memo};
pub(crate) use self::types::HirTy;
use crate::database::Database;
use crate::graph::Graph;
use crate::inventory::Inventory;
use crate::sources::Sources;
use crate::typing::Typing;
use crate::workspace::Loaded;
use crate::{lower, probe, proc_macros};

/// Lives on one thread, so that handles are given out in the order of the questions.
pub(crate) struct Analysis<'db> {
    pub(crate) db: &'db Database,
    pub(crate) interner: DbInterner<'db>,
    pub(crate) lang: &'db LangItems,
    pub(crate) typing: &'db Typing<'db>,
    graph: &'db Graph,
    inventory: &'db Inventory,
    sources: &'db Sources,
    has_annotations: bool,
    annotated: Memo<ra_ap_base_db::Crate, bool>,

    callables: Handles<Callable>,
    adt_handles: Handles<hir::AdtId>,
    trait_handles: Handles<hir::TraitId>,
    static_handles: Handles<hir::StaticId>,
    types: types::Types<'db>,

    crates: Vec<Rc<Crate>>,
    listed: OnceCell<Rc<[FnId]>>,
    functions: Memo<FnId, Rc<Function>>,
    bodies: Memo<FnId, Option<Rc<Body>>>,
    adts: Memo<AdtId, Rc<Adt>>,
    traits: Memo<TraitId, Rc<Trait>>,
    statics: Memo<StaticId, Rc<Static>>,
    bounds: Memo<FnId, Rc<[TraitRef]>>,
    impls: Memo<TraitId, Rc<[TraitRef]>>,
    resolved: Memo<(FnId, TypeArgs), Option<Instance>>,
    headers: OnceCell<impls::Headers<'db>>,
    inherent: Memo<ra_ap_base_db::Crate, Rc<lookup::InherentImpls>>,
    exported: OnceCell<FxHashSet<hir::FunctionId>>,
    expansions: Memo<MacroCallId, spans::Expansion>,
    invalid_qualifiers: RefCell<Vec<Gap>>,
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
    /// The item whose source holds it.
    fn owner(self) -> DefWithBodyId {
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
        typing: &'db Typing<'db>,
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
            has_annotations: graph.crates.iter().any(|(_, it)| it.name == proc_macros::ANNOTATIONS),
            annotated: Memo::default(),
            callables: Handles::default(),
            adt_handles: Handles::default(),
            trait_handles: Handles::default(),
            static_handles: Handles::default(),
            types: types::Types::new(interner, |name| probe_item(db, graph, name)),
            crates: graph.crates.iter().map(|(_, description)| Rc::new(description.clone())).collect(),
            listed: OnceCell::new(),
            functions: Memo::default(),
            bodies: Memo::default(),
            adts: Memo::default(),
            traits: Memo::default(),
            statics: Memo::default(),
            bounds: Memo::default(),
            impls: Memo::default(),
            resolved: Memo::default(),
            headers: OnceCell::new(),
            inherent: Memo::default(),
            exported: OnceCell::new(),
            expansions: Memo::default(),
            invalid_qualifiers: RefCell::default(),
        }
    }

    pub(crate) fn fn_id(&self, callable: Callable) -> FnId {
        FnId(self.callables.number(callable))
    }

    pub(crate) fn static_id(&self, id: hir::StaticId) -> StaticId {
        StaticId(self.static_handles.number(id))
    }

    /// A closure is known only once the body around it is lowered.
    pub(crate) fn define_closure(&self, id: FnId, function: Function, body: Body) {
        self.functions.insert(id, Rc::new(function));
        self.bodies.insert(id, Some(Rc::new(body)));
    }

    pub(crate) fn is_in_workspace(&self, item: impl HasModule) -> bool {
        self.crate_of(item).in_workspace
    }

    fn crate_of(&self, item: impl HasModule) -> &'db Crate {
        self.graph.describe(item.krate(self.db))
    }

    fn crate_id(&self, item: impl HasModule) -> CrateId {
        CrateId(self.graph.position(item.krate(self.db)) as u32)
    }

    fn adt_id(&self, id: hir::AdtId) -> AdtId {
        AdtId(self.adt_handles.number(id))
    }

    fn trait_id(&self, id: hir::TraitId) -> TraitId {
        TraitId(self.trait_handles.number(id))
    }
}

fn probe_item(db: &Database, graph: &Graph, name: &str) -> ModuleDefId {
    let items = crate_def_map(db, graph.probe());
    let found = items[items.root_module_id()].scope.get(&Name::new_root(name));
    found.take_types().or(found.take_values()).expect("the probe declares this item")
}

impl Program for Analysis<'_> {
    fn functions(&self) -> Rc<[FnId]> {
        let list = || {
            let probe = match probe_item(self.db, self.graph, probe::FUNCTION) {
                ModuleDefId::FunctionId(id) => Some(id),
                _ => None,
            };
            self.inventory.functions.iter().copied().chain(probe).map(|id| self.fn_id(Callable::Function(id))).collect()
        };
        self.listed.get_or_init(list).clone()
    }

    fn adts(&self) -> Rc<[AdtId]> {
        self.inventory.adts.iter().map(|&id| self.adt_id(id)).collect()
    }

    fn statics(&self) -> Rc<[StaticId]> {
        self.inventory.statics.iter().map(|&id| self.static_id(id)).collect()
    }

    fn traits(&self) -> Rc<[TraitId]> {
        self.inventory.traits.iter().map(|&id| self.trait_id(id)).collect()
    }

    fn gaps(&self) -> Vec<Gap> {
        self.item_gaps()
    }

    fn krate(&self, id: CrateId) -> Rc<Crate> {
        self.crates[id.0 as usize].clone()
    }

    fn function(&self, id: FnId) -> Rc<Function> {
        self.functions.get_or(id, || Rc::new(self.describe_callable(self.callables.key(id.0))))
    }

    fn adt(&self, id: AdtId) -> Rc<Adt> {
        self.adts.get_or(id, || Rc::new(self.describe_adt(self.adt_handles.key(id.0))))
    }

    fn trait_(&self, id: TraitId) -> Rc<Trait> {
        self.traits.get_or(id, || Rc::new(self.describe_trait(self.trait_handles.key(id.0))))
    }

    fn static_(&self, id: StaticId) -> Rc<Static> {
        self.statics.get_or(id, || Rc::new(self.describe_static(self.static_handles.key(id.0))))
    }

    fn body(&self, id: FnId) -> Option<Rc<Body>> {
        self.bodies.get_or(id, || {
            let callable = self.callables.key(id.0);
            self.has_body(callable).then(|| Rc::new(lower::body(self, callable.owner(), &self.function(id))))
        })
    }

    fn kind(&self, ty: Ty) -> TyKind {
        self.kind_of(ty)
    }

    fn make_type(&self, kind: TyKind) -> Ty {
        self.type_of_kind(kind)
    }

    fn caller_type(&self) -> Ty {
        self.ty(self.types.caller)
    }

    fn substitute(&self, ty: Ty, args: &[Ty]) -> Ty {
        self.substituted(ty, args)
    }

    fn item_type(&self, ty: Ty) -> Option<Ty> {
        self.item_type_of(ty)
    }

    fn resolve(&self, method: FnId, args: &TypeArgs) -> Option<Instance> {
        self.resolved.get_or((method, args.clone()), || self.select(self.callables.key(method.0), args))
    }

    fn impls(&self, id: TraitId) -> Rc<[TraitRef]> {
        self.impls.get_or(id, || self.impls_of(self.trait_handles.key(id.0)))
    }

    fn bounds(&self, id: FnId) -> Rc<[TraitRef]> {
        self.bounds.get_or(id, || self.bounds_of(self.callables.key(id.0).owner().generic_def(self.db)))
    }

    fn lookup(&self, path: &str) -> Vec<Item> {
        self.items_at(path)
    }

    fn crates_named(&self, name: &str) -> Vec<CrateId> {
        (0..).zip(&self.crates).filter(|(_, it)| it.name == name).map(|(index, _)| CrateId(index)).collect()
    }

    fn method_names(&self, owner: MethodOwner<'_>) -> Vec<String> {
        self.names_of_methods(owner)
    }
}
