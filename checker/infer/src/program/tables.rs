//! The answers that have been imported so far, which any thread can read.

use std::sync::OnceLock;

use dashmap::DashMap;
use det_check_ir::{self as ir, AdtId, Crate, CrateId, StaticId, TraitId};
use rustc_hash::FxBuildHasher;

use super::body::Body;
use super::ids::{FnId, Instance, Ty, TypeArgs};
use super::item::{Adt, Function, Kind, Static, Trait, TraitRef};

#[derive(Default)]
pub(super) struct Tables {
    pub(super) types: boxcar::Vec<TypeRow>,
    pub(super) functions: boxcar::Vec<FunctionRow>,
    /// Each with whether it is an open dependency.
    crates: Sparse<(Crate, bool)>,
    adts: Sparse<Adt>,
    traits: Sparse<Trait>,
    statics: boxcar::Vec<OnceLock<Static>>,
    /// The numbers of statics lie far apart.
    static_rows: DashMap<StaticId, usize, FxBuildHasher>,
}

pub(super) struct TypeRow {
    pub(super) source: ir::Ty,
    pub(super) kind: Kind<TypeArgs>,
    pub(super) code: Option<Instance>,
    pub(super) depth: u32,
    /// Substituting may change it.
    pub(super) is_generic: bool,
    /// It names something of the workspace, or may do so.
    pub(super) may_be_local: bool,
    /// It names a type or a trait of an open dependency.
    pub(super) may_be_open: bool,
    pub(super) item: OnceLock<Option<Ty>>,
}

pub(super) struct FunctionRow {
    pub(super) source: ir::FnId,
    pub(super) function: OnceLock<Function>,
    pub(super) body: OnceLock<Option<Body>>,
    pub(super) bounds: OnceLock<Vec<TraitRef>>,
}

/// Rows by a number that the front end chose, each of which is filled when it is first needed.
struct Sparse<T>(boxcar::Vec<OnceLock<T>>);

impl Tables {
    pub(super) fn ty(&self, ty: Ty) -> &TypeRow {
        &self.types[ty.index()]
    }

    pub(super) fn function(&self, id: FnId) -> &FunctionRow {
        &self.functions[id.index()]
    }

    pub(super) fn krate(&self, id: CrateId) -> Option<&OnceLock<(Crate, bool)>> {
        self.crates.0.get(id.0 as usize)
    }

    pub(super) fn adt(&self, id: AdtId) -> Option<&OnceLock<Adt>> {
        self.adts.0.get(id.0 as usize)
    }

    pub(super) fn trait_(&self, id: TraitId) -> Option<&OnceLock<Trait>> {
        self.traits.0.get(id.0 as usize)
    }

    pub(super) fn static_(&self, id: StaticId) -> Option<&OnceLock<Static>> {
        self.statics.get(*self.static_rows.get(&id)?)
    }

    pub(super) fn add_crate(&self, id: CrateId, krate: Crate, is_open: bool) {
        self.crates.fill(id.0, (krate, is_open));
    }

    pub(super) fn add_adt(&self, id: AdtId, adt: Adt) {
        self.adts.fill(id.0, adt);
    }

    pub(super) fn add_trait(&self, id: TraitId, declared: Trait) {
        self.traits.fill(id.0, declared);
    }

    pub(super) fn add_static(&self, id: StaticId, declared: Static) {
        self.static_rows.entry(id).or_insert_with(|| self.statics.push(declared.into()));
    }
}

impl<T> Sparse<T> {
    /// Only the importing thread calls this.
    fn fill(&self, number: u32, row: T) {
        while self.0.count() <= number as usize {
            self.0.push(OnceLock::new());
        }
        self.0[number as usize].get_or_init(|| row);
    }
}

impl<T> Default for Sparse<T> {
    fn default() -> Self {
        Sparse(boxcar::Vec::new())
    }
}
