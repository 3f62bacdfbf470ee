//! What one run has learned of the program.

use std::sync::Arc;

use det_check_ir::{AdtId, Gap, StaticId, TraitId};
use serde::{Deserialize, Serialize};

use super::ids::{FnId, Ty};
use super::item::{Adt, Function, Static, Trait};
use super::links::Link;
use super::question::{Answer, Question};
use super::tables::{BodyRow, TypeRow};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Journal {
    /// Only the first run has them. A later one may have other statics.
    pub(super) contents: Option<Arc<Contents>>,
    pub(super) types: Vec<TypeRow>,
    pub(super) type_links: Vec<Link<Ty>>,
    pub(super) function_links: Vec<Link<FnId>>,
    pub(super) adt_links: Vec<Link<AdtId>>,
    pub(super) trait_links: Vec<Link<TraitId>>,
    pub(super) static_links: Vec<Link<StaticId>>,
    /// These and the bodies take the place of those in earlier journals.
    pub(super) functions: Vec<(FnId, Arc<Function>)>,
    pub(super) bodies: Vec<(FnId, Option<BodyRow>)>,
    pub(super) adts: Vec<(AdtId, Arc<Adt>)>,
    pub(super) traits: Vec<(TraitId, Arc<Trait>)>,
    pub(super) statics: Vec<(StaticId, Arc<Static>)>,
    pub(super) answers: Vec<(Question, Answer)>,
}

/// What the workspace declares.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Contents {
    /// Every function with a body in the workspace, without closures and initialisers.
    pub(crate) functions: Vec<FnId>,
    pub(crate) adts: Vec<AdtId>,
    pub(crate) statics: Vec<StaticId>,
    pub(crate) traits: Vec<TraitId>,
    pub(crate) gaps: Vec<Gap>,
    pub(crate) unknown: Ty,
    /// The stand-in for each type parameter of an entry point.
    pub(crate) caller: Ty,
    pub(super) digest: Option<u64>,
}
