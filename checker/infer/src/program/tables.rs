//! The answers that have been imported so far, which any thread can read.

use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use det_check_ir::{AdtId, Crate, CrateId, StaticId, TraitId};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::body::Body;
use super::ids::{FnId, Instance, Ty, TypeArgs};
use super::item::{Adt, Function, Kind, Static, Trait, TraitRef};
use crate::archive::Lazy;

#[derive(Default)]
pub(super) struct Tables {
    pub(super) types: boxcar::Vec<TypeRow>,
    pub(super) functions: boxcar::Vec<FunctionRow>,
    /// Each with whether it is an open dependency.
    crates: Sparse<(Crate, bool)>,
    adts: Sparse<Arc<Adt>>,
    traits: Sparse<Arc<Trait>>,
    statics: boxcar::Vec<OnceLock<Arc<Static>>>,
    /// The numbers of statics lie far apart.
    static_rows: DashMap<StaticId, usize, FxBuildHasher>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TypeRow {
    pub(super) kind: Kind<TypeArgs>,
    pub(super) code: Option<Instance>,
    pub(super) depth: u32,
    /// Substituting may change it.
    pub(super) is_generic: bool,
    /// It names something of the workspace, or may do so.
    pub(super) may_be_local: bool,
    /// It names a type or a trait of an open dependency.
    pub(super) may_be_open: bool,
    #[serde(skip)]
    pub(super) item: OnceLock<Option<Ty>>,
}

#[derive(Default)]
pub(super) struct FunctionRow {
    pub(super) function: OnceLock<Arc<Function>>,
    pub(super) body: OnceLock<Option<BodyRow>>,
    pub(super) bounds: OnceLock<Vec<TraitRef>>,
}

/// A body, and what its callers need of it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct BodyRow {
    pub(super) body: Lazy<Body>,
    /// An edit never changes them.
    pub(super) params: TypeArgs,
    pub(super) size: u32,
    pub(super) in_workspace: bool,
}

/// Rows by number, each of which is filled when it is first needed.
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

    pub(super) fn adt(&self, id: AdtId) -> Option<&OnceLock<Arc<Adt>>> {
        self.adts.0.get(id.0 as usize)
    }

    pub(super) fn trait_(&self, id: TraitId) -> Option<&OnceLock<Arc<Trait>>> {
        self.traits.0.get(id.0 as usize)
    }

    pub(super) fn static_(&self, id: StaticId) -> Option<&OnceLock<Arc<Static>>> {
        self.statics.get(*self.static_rows.get(&id)?)
    }

    pub(super) fn add_crate(&self, id: CrateId, krate: Crate, is_open: bool) {
        self.crates.fill(id.0, (krate, is_open));
    }

    /// This and the next two return whether the row is new.
    pub(super) fn add_adt(&self, id: AdtId, adt: &Arc<Adt>) -> bool {
        self.adts.fill(id.0, adt.clone())
    }

    pub(super) fn add_trait(&self, id: TraitId, declared: &Arc<Trait>) -> bool {
        self.traits.fill(id.0, declared.clone())
    }

    pub(super) fn add_static(&self, id: StaticId, declared: &Arc<Static>) -> bool {
        let row = *self.static_rows.entry(id).or_insert_with(|| self.statics.push(OnceLock::new()));
        self.statics[row].set(declared.clone()).is_ok()
    }
}

impl<T> Sparse<T> {
    /// Only the importing thread calls this.
    fn fill(&self, number: u32, row: T) -> bool {
        while self.0.count() <= number as usize {
            self.0.push(OnceLock::new());
        }
        self.0[number as usize].set(row).is_ok()
    }
}

impl<T> Default for Sparse<T> {
    fn default() -> Self {
        Sparse(boxcar::Vec::new())
    }
}
