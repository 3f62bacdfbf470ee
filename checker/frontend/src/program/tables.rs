//! What an analysis keeps about types, impls and expansions.

use std::cell::{Cell, RefCell};

use det_check_ir::{Span, Ty, TyKind};
use ra_ap_hir_def::{AdtId, ImplId, ModuleDefId, ModuleId, TraitId, TypeParamId};
use ra_ap_hir_expand::MacroCallId;
use ra_ap_hir_ty::next_solver::{self as solver, DbInterner, ErrorGuaranteed, GenericArgs};
use ra_ap_rustc_type_ir::inherent::Ty as _;
use rustc_hash::FxHashMap;

use super::handles::{Handles, Memo};
use crate::probe;

pub(crate) type HirTy<'db> = solver::Ty<'db>;

pub(super) struct Types<'db> {
    pub(super) caller: HirTy<'db>,
    pub(super) unknown: HirTy<'db>,
    pub(super) numbered: TypeParamId,
    pub(super) handles: Handles<HirTy<'db>>,
    pub(super) kinds: RefCell<Vec<Option<TyKind>>>,
    pub(super) canonical: Memo<HirTy<'db>, HirTy<'db>>,
    pub(super) substitutions: Memo<(Ty, Vec<Ty>), Ty>,
    pub(super) reduction_depth: Cell<u32>,
}

impl<'db> Types<'db> {
    pub(super) fn new(interner: DbInterner<'db>, probe_item: impl Fn(&str) -> ModuleDefId) -> Types<'db> {
        let (ModuleDefId::AdtId(caller), ModuleDefId::TraitId(numbered)) =
            (probe_item(probe::CALLER), probe_item(probe::NUMBERED))
        else {
            unreachable!("the probe declares a type and a trait of these names")
        };
        Types {
            caller: HirTy::new_adt(interner, caller, GenericArgs::empty(interner)),
            unknown: HirTy::new_error(interner, ErrorGuaranteed),
            numbered: TypeParamId::trait_self(numbered),
            handles: Handles::default(),
            kinds: RefCell::default(),
            canonical: Memo::default(),
            substitutions: Memo::default(),
            reduction_depth: Cell::new(0),
        }
    }
}

#[derive(Default)]
pub(super) struct Identities<'db> {
    /// By how many closures deep their captures count.
    pub(super) types: Memo<(HirTy<'db>, u32), u64>,
    pub(super) modules: Memo<ModuleId, u64>,
    pub(super) expansions: Memo<MacroCallId, u64>,
}

/// The workspace's impls of one trait, in the order of declaration.
#[derive(Default)]
pub(super) struct Headers<'db> {
    pub(super) all: Vec<Header<'db>>,
    /// Positions in `all`, by the data type that `Self` is or refers to.
    by_subject: FxHashMap<Option<AdtId>, Vec<usize>>,
}

impl<'db> Headers<'db> {
    pub(super) fn push(&mut self, header: Header<'db>) {
        self.by_subject.entry(data_type(header.args[0])).or_default().push(self.all.len());
        self.all.push(header);
    }

    pub(super) fn of_data_type(&self, id: AdtId) -> impl Iterator<Item = &Header<'db>> {
        self.by_subject.get(&Some(id)).into_iter().flatten().map(|&position| &self.all[position])
    }

    /// Leaves out the impls for other data types than `subject`.
    pub(super) fn candidates(&self, subject: HirTy<'db>) -> Vec<&Header<'db>> {
        if subject.strip_references().is_ty_error() {
            return self.all.iter().collect();
        }
        let keys = data_type(subject).map(Some).into_iter().chain([None]);
        let mut positions: Vec<usize> = keys.filter_map(|key| self.by_subject.get(&key)).flatten().copied().collect();
        positions.sort_unstable();
        positions.into_iter().map(|position| &self.all[position]).collect()
    }
}

fn data_type(ty: HirTy<'_>) -> Option<AdtId> {
    ty.strip_references().as_adt().map(|(id, _)| id)
}

pub(super) struct Header<'db> {
    pub(super) id: ImplId,
    /// The trait's type arguments, canonical, `Self` first.
    pub(super) args: Vec<HirTy<'db>>,
    pub(super) type_params: usize,
}

/// For each item that a crate exports, the order in which it was found and its shortest path.
pub(super) type Paths = FxHashMap<ModuleDefId, (usize, String)>;

pub(super) type InherentImpls = FxHashMap<Subject, Vec<ImplId>>;

/// What an inherent impl is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Adt(AdtId),
    Object(TraitId),
    BuiltIn(&'static str),
}

#[derive(Clone, Copy)]
pub(super) struct Expansion {
    /// Where the user called the macro, or the macro that led to this one.
    pub(super) call: Span,
    pub(super) is_derived: bool,
}
