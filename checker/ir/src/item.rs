//! Declarations: crates, functions, data types, traits and statics.

use serde::{Deserialize, Serialize};

use crate::{AdtId, Annotation, Contract, CrateId, FnId, Span, TraitId, TraitRef, Ty};

#[derive(Clone, Debug)]
pub struct Crate {
    /// The crate's own name, with underscores. A build script is `build_script_build`.
    pub name: String,
    pub package: String,
    /// Empty for the standard library.
    pub version: String,
    pub features: Vec<String>,
    pub kind: CrateKind,
    /// Its package is a workspace member, so its functions have bodies.
    pub in_workspace: bool,
    /// The command line selects it, so its entry points are checked.
    pub selected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrateKind {
    /// `std`, `core`, `alloc` and their kin.
    Standard,
    Library,
    ProcMacro,
    /// A binary, an example, or a test or benchmark without a harness.
    Binary,
    BuildScript,
    /// Compiled with `--test`.
    Test,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    /// How a user would name it, crate first: `app::net::Node::write_to`. A method of a trait impl
    /// is named by its `Self` type too. A closure has the name and path of the function around it.
    pub path: String,
    pub krate: CrateId,
    /// The function's name. Absent outside the workspace.
    pub span: Option<Span>,
    pub owner: Owner,
    /// The length of its [`TypeArgs`](crate::TypeArgs). A closure shares its function's.
    pub type_params: u32,
    /// `self` first. Empty for a closure.
    pub params: Vec<Param>,
    /// For an `async fn`, a [`Future`](crate::TyKind::Future).
    pub result: Ty,
    /// The signature says `impl Trait`, so callers cannot see what `result` is.
    pub hides_result: bool,
    pub entry: Option<Entry>,
    pub contract: Contract,
    /// A derive macro generated it.
    pub derived: bool,
}

#[derive(Clone, Debug)]
pub struct Param {
    /// `self`, the identifier, or `_` for any other pattern.
    pub name: String,
    pub ty: Ty,
}

/// Where a function is declared. Types are in terms of the function's own type parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owner {
    Module,
    /// An `extern` block outside the standard library.
    Foreign,
    Inherent(Ty),
    Trait(TraitId),
    /// A trait impl, with the trait's declaration of the method.
    Impl {
        of: TraitRef,
        declaration: Option<FnId>,
    },
    /// A closure or an `async` block.
    Closure,
    /// The initialiser of a constant or a static.
    Initializer,
}

/// How code outside the workspace can start a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    /// Of a binary or a build script.
    Main,
    Test,
    /// `#[proc_macro]`, `#[proc_macro_derive]` or `#[proc_macro_attribute]`.
    Macro,
    /// Another crate can call it: it is public and can be named from a library's root, or it
    /// belongs to a type or trait that can be named there or appears in such a signature or public
    /// field. A method of a trait impl counts when the trait and the type both do.
    Exported,
    /// `#[no_mangle]` or `#[export_name]`.
    Linked,
    /// The start-up probe, which prints a hash table in its order.
    Probe,
}

#[derive(Clone, Debug)]
pub struct Adt {
    pub name: String,
    pub krate: CrateId,
    pub is_enum: bool,
    /// In source order. A struct has one. So has a union, with its fields as if it were a struct.
    pub variants: Vec<Variant>,
    /// The type has a lifetime parameter, so it may borrow.
    pub borrows: bool,
    /// Its `Drop::drop`, if the workspace implements it. The impl's type arguments are the type's.
    pub destructor: Option<FnId>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    /// In terms of the type's own parameters.
    pub ty: Ty,
    /// `pub` without a restriction, as the fields of an enum are. One that a dependency hides from its
    /// documentation is not.
    pub public: bool,
    pub annotation: Option<Annotation>,
}

#[derive(Clone, Debug)]
pub struct Trait {
    pub name: String,
    pub krate: CrateId,
    pub methods: Vec<FnId>,
    /// Direct and indirect.
    pub supertraits: Vec<TraitId>,
}

#[derive(Clone, Debug)]
pub struct Static {
    pub name: String,
    pub ty: Ty,
    /// Absent outside the workspace, and in an `extern` block.
    pub initializer: Option<FnId>,
    /// Declared by `thread_local!`, which is a static `LocalKey` whose initialiser yields the value
    /// inside the key.
    pub thread_local: bool,
    pub annotation: Option<Annotation>,
}

/// What a path in a spec names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Item {
    Function(FnId),
    Adt(AdtId),
    Trait(TraitId),
}
