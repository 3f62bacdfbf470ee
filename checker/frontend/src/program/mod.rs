//! Answers the engine's questions from rust-analyzer's database.

mod analysis;
mod api;
mod code;
mod dependencies;
mod exports;
mod functions;
mod gaps;
mod handles;
mod identity;
mod impls;
mod items;
mod lookup;
mod lower;
mod macro_order;
mod qualifiers;
mod spans;
mod tables;
mod types;

use std::rc::Rc;

use det_check_ir::{
    Adt, AdtId, Body, Crate, CrateId, FnId, Function, Gap, Handle, Instance, Item, MethodOwner, Program, Span, Static,
    StaticId, Trait, TraitId, TraitRef, Ty, TyKind, TypeArgs,
};
use ra_ap_cfg::{CfgAtom, CfgExpr};
use ra_ap_hir_def::ModuleDefId;
use ra_ap_hir_def::signatures::{StaticFlags, StaticSignature};
use ra_ap_intern::Symbol;

pub(crate) use self::analysis::{Analysis, Loaded};
use self::analysis::{Callable, probe_item};
use self::impls::Among;
use crate::probe;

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
        self.statics.get_or(id, || Rc::new(self.describe_static(self.static_of(id))))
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

    fn code(&self, ty: Ty) -> Option<Instance> {
        self.code_of(self.hir_ty(ty))
    }

    fn is_sealed(&self, id: TraitId) -> bool {
        let id = self.trait_handles.key(id.0);
        self.inventory.traits.contains(&id) && !self.is_exported(id)
    }

    fn is_exported(&self, id: AdtId) -> bool {
        Analysis::is_exported(self, self.adt_handles.key(id.0))
    }

    fn spelling(&self, ty: Ty) -> String {
        self.spelling_of(self.hir_ty(ty))
    }

    fn identity(&self, handle: Handle) -> u64 {
        self.identity_of(handle)
    }

    fn declarations(&self) -> Option<u64> {
        Some(self.digest_of_declarations())
    }

    fn has_met_a_faulty_qualifier(&self) -> bool {
        !self.invalid_qualifiers.borrow().is_empty()
    }

    fn position(&self, id: FnId) -> u32 {
        self.closure_positions.get(&id).unwrap_or(0)
    }

    fn has_tests(&self) -> bool {
        let test = CfgExpr::Atom(CfgAtom::Flag(Symbol::intern("test")));
        self.graph.members().any(|(krate, _)| krate.cfg_options(self.db).check(&test) == Some(true))
    }

    fn lowered(&self) -> Vec<FnId> {
        (0..self.callables.count()).map(FnId).filter(|id| self.bodies.get(id).flatten().is_some()).collect()
    }

    fn idle_qualifiers(&self) -> Vec<(det_check_ir::Annotation, CrateId)> {
        if self.has_annotations { self.idle_annotations() } else { Vec::new() }
    }

    fn lacks_ord(&self, ty: Ty) -> bool {
        self.is_known_to_lack(self.lang.Ord, ty)
    }

    fn field_span(&self, adt: AdtId, variant: u32, index: u32) -> Option<Span> {
        self.span_of_field(*self.variants(self.adt_handles.key(adt.0)).get(variant as usize)?, index)
    }

    fn is_open(&self, id: CrateId) -> bool {
        self.graph.is_open(self.graph.crates[id.0 as usize].0)
    }

    fn resolve_in_dependencies(&self, method: FnId, args: &TypeArgs) -> Option<Instance> {
        self.select(self.callables.key(method.0), args, Among::Dependencies)
    }

    fn implementors(&self, id: TraitId) -> Vec<Ty> {
        self.implementors_of(self.trait_handles.key(id.0))
    }

    fn derives(&self, id: TraitId, adt: AdtId) -> bool {
        self.has_derive(self.trait_handles.key(id.0), self.adt_handles.key(adt.0))
    }

    fn is_mutable(&self, id: StaticId) -> bool {
        StaticSignature::of(self.db, self.static_of(id)).flags.contains(StaticFlags::MUTABLE)
    }

    fn expect_bodies(&self, ids: &[FnId]) {
        self.type_ahead(ids.iter().map(|id| self.callables.key(id.0)));
    }

    fn place(&self, span: Span) -> Option<String> {
        self.place_of(span)
    }

    fn note(&self, id: CrateId) -> Option<String> {
        self.read_note(id)
    }

    fn keep_note(&self, id: CrateId, text: &str) {
        self.write_note(id, text);
    }

    fn resolve(&self, method: FnId, args: &TypeArgs) -> Option<Instance> {
        self.resolved
            .get_or((method, args.clone()), || self.select(self.callables.key(method.0), args, Among::Workspace))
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
