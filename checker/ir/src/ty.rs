//! Types, as far as determinism depends on them.

use std::rc::Rc;

use crate::{AdtId, FnId, TraitId, Ty};

/// The type arguments of an item, those of its impl or trait first. A trait's start with `Self`.
/// Lifetime and constant parameters are left out.
pub type TypeArgs = Rc<[Ty]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TyKind {
    Bool,
    Char,
    Int {
        signed: bool,
    },
    Float,
    Str,
    Never,
    Tuple(TypeArgs),
    /// A slice or an array.
    Slice(Ty),
    Ref {
        target: Ty,
        mutable: bool,
    },
    RawPointer(Ty),
    Adt(AdtId, TypeArgs),
    /// A closure, a function item or a function pointer.
    Callable {
        params: TypeArgs,
        result: Ty,
        is_pointer: bool,
    },
    /// An `async` block or the future of an `async fn`.
    Future {
        output: Ty,
    },
    /// A trait object, by its principal trait. `dyn Fn(A) -> R` is a `Callable`, not a pointer.
    Dyn(Option<TraitId>),
    /// The type parameter at this index of the enclosing item's [`TypeArgs`].
    Param(u32),
    /// A type that code outside the workspace chooses: see
    /// [`Program::caller_type`](crate::Program::caller_type). So are its associated types.
    Caller,
    /// An `impl Trait` of a dependency, an associated type that does not reduce yet, or a type
    /// that did not resolve. An `impl Trait` that the workspace defines is shown as its real type.
    Unknown,
}

/// A trait and its type arguments, `Self` first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TraitRef {
    pub id: TraitId,
    pub args: TypeArgs,
}

/// A function at given type arguments.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance {
    pub function: FnId,
    pub args: TypeArgs,
}
