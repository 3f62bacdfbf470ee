//! Types and declarations. `det_check_ir` documents each of them under the same name.

use det_check_ir::{AdtId, Annotation, Contract, CrateId, Entry, Span, TraitId};
use serde::{Deserialize, Serialize};

use super::ids::{FnId, Ty, TypeArgs};

pub(crate) type TyKind<'a> = Kind<&'a [Ty]>;

/// A kind of type, with its lists of types either borrowed or owned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Kind<List> {
    Bool,
    Char,
    Int { signed: bool },
    Float,
    Str,
    Never,
    Tuple(List),
    Slice(Ty),
    Ref { target: Ty, mutable: bool },
    RawPointer(Ty),
    Adt(AdtId, List),
    Callable { params: List, result: Ty, is_pointer: bool },
    Future { output: Ty },
    Dyn(Option<TraitId>),
    Param(u32),
    Caller,
    Unknown,
}

impl Kind<TypeArgs> {
    pub(super) fn borrowed(&self) -> TyKind<'_> {
        match *self {
            Kind::Bool => Kind::Bool,
            Kind::Char => Kind::Char,
            Kind::Int { signed } => Kind::Int { signed },
            Kind::Float => Kind::Float,
            Kind::Str => Kind::Str,
            Kind::Never => Kind::Never,
            Kind::Tuple(ref fields) => Kind::Tuple(fields),
            Kind::Slice(element) => Kind::Slice(element),
            Kind::Ref { target, mutable } => Kind::Ref { target, mutable },
            Kind::RawPointer(target) => Kind::RawPointer(target),
            Kind::Adt(id, ref args) => Kind::Adt(id, args),
            Kind::Callable { ref params, result, is_pointer } => Kind::Callable { params, result, is_pointer },
            Kind::Future { output } => Kind::Future { output },
            Kind::Dyn(id) => Kind::Dyn(id),
            Kind::Param(index) => Kind::Param(index),
            Kind::Caller => Kind::Caller,
            Kind::Unknown => Kind::Unknown,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct TraitRef {
    pub(crate) id: TraitId,
    pub(crate) args: TypeArgs,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) krate: CrateId,
    pub(crate) span: Option<Span>,
    pub(crate) owner: Owner,
    pub(crate) type_params: u32,
    pub(crate) params: Vec<Param>,
    pub(crate) result: Ty,
    pub(crate) hides_result: bool,
    pub(crate) entry: Option<Entry>,
    pub(crate) contract: Contract,
    pub(crate) derived: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Param {
    pub(crate) name: String,
    pub(crate) ty: Ty,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Owner {
    Module,
    Foreign,
    Inherent(Ty),
    Trait(TraitId),
    Impl { of: TraitRef, declaration: Option<FnId> },
    Closure,
    Initializer,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Adt {
    pub(crate) name: String,
    pub(crate) krate: CrateId,
    pub(crate) is_enum: bool,
    pub(crate) variants: Vec<Vec<FieldDecl>>,
    pub(crate) variant_names: Vec<String>,
    pub(crate) borrows: bool,
    pub(crate) destructor: Option<FnId>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct FieldDecl {
    pub(crate) name: String,
    pub(crate) ty: Ty,
    pub(crate) public: bool,
    pub(crate) annotation: Option<Annotation>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Trait {
    pub(crate) name: String,
    pub(crate) krate: CrateId,
    pub(crate) methods: Vec<FnId>,
    pub(crate) supertraits: Vec<TraitId>,
    /// The workspace's impls.
    pub(crate) impls: Vec<TraitRef>,
    pub(crate) is_sealed: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Static {
    pub(crate) name: String,
    pub(crate) ty: Ty,
    pub(crate) initializer: Option<FnId>,
    pub(crate) thread_local: bool,
    pub(crate) is_mutable: bool,
    pub(crate) annotation: Option<Annotation>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Item {
    Function(FnId),
    Adt(AdtId),
    Trait(TraitId),
}
