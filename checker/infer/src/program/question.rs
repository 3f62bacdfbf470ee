//! The questions about a program whose answers are kept.

use det_check_ir::{AdtId, Annotation, CrateId, Span, StaticId, TraitId};
use serde::{Deserialize, Serialize};

use super::ids::{FnId, Instance, Ty, TypeArgs};
use super::item::{Item, Kind, TraitRef};

/// Most stand for the method of [`det_check_ir::Program`] with that name.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Question {
    /// What the workspace declares.
    Contents,
    /// By its identity, since it has no handle while its owner is imported.
    Function(u64),
    Body(FnId),
    Adt(AdtId),
    Trait(TraitId),
    Static(StaticId),
    Bounds(FnId),
    MakeType(Kind<TypeArgs>),
    Substitute {
        types: TypeArgs,
        args: TypeArgs,
    },
    ItemType(Ty),
    Resolve(Instance),
    ResolveInDependencies(Instance),
    Implementors(TraitId),
    Derives(TraitId, AdtId),
    Lookup(String),
    LacksOrd(Ty),
    FieldSpan(AdtId, u32, u32),
    /// Of a span in this function.
    Place(FnId, Span),
    IdleQualifiers,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Answer {
    /// It is in the tables.
    Row,
    Flag(bool),
    Type(Option<Ty>),
    Types(TypeArgs),
    Instance(Option<Instance>),
    Traits(Vec<TraitRef>),
    Items(Vec<Item>),
    Span(Option<Span>),
    Text(Option<String>),
    Qualifiers(Vec<(Annotation, CrateId)>),
}
