//! What the engine may ask of a program.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::{
    Adt, AdtId, Body, Crate, CrateId, FnId, Function, Instance, Item, Span, Static, StaticId, Trait, TraitId, TraitRef,
    Ty, TyKind, TypeArgs,
};

/// A resolved and typed workspace. Answers are computed on demand and are cheap to ask for again.
/// The same sources and the same questions give the same handles on every run.
pub trait Program {
    /// Every function with a body in the workspace's crates, nested ones and the probe included, in
    /// a stable order. Closures and initialisers are not listed.
    fn functions(&self) -> Rc<[FnId]>;
    /// Every data type that the workspace declares.
    fn adts(&self) -> Rc<[AdtId]>;
    /// Every static that the workspace declares.
    fn statics(&self) -> Rc<[StaticId]>;
    /// Every trait that the workspace declares.
    fn traits(&self) -> Rc<[TraitId]>;
    /// Items of the workspace that could not be read, such as a macro call that does not expand.
    fn gaps(&self) -> Vec<Gap>;

    fn krate(&self, id: CrateId) -> Rc<Crate>;
    fn function(&self, id: FnId) -> Rc<Function>;
    fn adt(&self, id: AdtId) -> Rc<Adt>;
    fn trait_(&self, id: TraitId) -> Rc<Trait>;
    fn static_(&self, id: StaticId) -> Rc<Static>;
    /// Absent outside the workspace and the dependencies that are read whole, and for a declaration without a body.
    fn body(&self, id: FnId) -> Option<Rc<Body>>;

    fn kind(&self, ty: Ty) -> TyKind;
    /// Interns a tuple, slice, reference, data type or `Unknown`.
    fn make_type(&self, kind: TyKind) -> Ty;
    /// The stand-in for each type parameter of an entry point.
    fn caller_type(&self) -> Ty;
    /// Replaces each parameter, and reduces the associated types that then become known.
    fn substitute(&self, ty: Ty, args: &[Ty]) -> Ty;
    /// `<ty as IntoIterator>::Item`, if there is one.
    fn item_type(&self, ty: Ty) -> Option<Ty>;
    /// The closure, `async` block or function that every value of the type is. Without an answer, a
    /// call of such a value may run any code of the same signature.
    #[doc(hidden)]
    fn code(&self, _ty: Ty) -> Option<Instance> {
        None
    }
    /// Whether it is a trait of the workspace that no crate outside can implement.
    #[doc(hidden)]
    fn is_sealed(&self, _id: TraitId) -> bool {
        false
    }
    /// Whether another crate can name the data type, or meets it in a signature.
    #[doc(hidden)]
    fn is_exported(&self, _id: AdtId) -> bool {
        true
    }
    /// Text that tells apart types of the same [`kind`](Program::kind), such as `u8` and `u32`.
    #[doc(hidden)]
    fn spelling(&self, _ty: Ty) -> String {
        String::new()
    }

    /// The same on every run with the same [`declarations`](Program::declarations). Two handles have one identity only if they
    /// differ in nothing but lifetimes. That of a closure covers its captures and its signature.
    #[doc(hidden)]
    fn identity(&self, handle: Handle) -> u64 {
        match handle {
            Handle::Type(Ty(number)) | Handle::Function(FnId(number)) => number.into(),
            Handle::Adt(AdtId(number)) | Handle::Trait(TraitId(number)) | Handle::Static(StaticId(number)) => {
                number.into()
            }
        }
    }
    /// A digest of what an edit inside bodies can change besides those, such as the types that macros declare there.
    /// It leaves out their statics and constants. Absent if identities do not last.
    #[doc(hidden)]
    fn declarations(&self) -> Option<u64> {
        None
    }
    /// Whether one of the [`gaps`](Program::gaps) is a qualifier in the code that has been asked for so far.
    #[doc(hidden)]
    fn has_met_a_faulty_qualifier(&self) -> bool {
        false
    }
    /// Tells a closure from the others of its function, whatever the layout of the source.
    #[doc(hidden)]
    fn position(&self, id: FnId) -> u32 {
        let start = self.body(id).map(|body| body.value.span.start);
        start.zip(self.function(id).span).map_or(0, |(start, name)| start.wrapping_sub(name.start))
    }
    /// Whether some crate of the workspace is built with `cfg(test)`.
    #[doc(hidden)]
    fn has_tests(&self) -> bool {
        true
    }
    /// The functions whose bodies have been asked for so far.
    #[doc(hidden)]
    fn lowered(&self) -> Vec<FnId> {
        Vec::new()
    }

    /// The qualifiers on types, impls, traits and modules that hold no function, field or static.
    #[doc(hidden)]
    fn idle_qualifiers(&self) -> Vec<(crate::Annotation, CrateId)> {
        Vec::new()
    }
    /// Whether the type is known not to implement `Ord`.
    #[doc(hidden)]
    fn lacks_ord(&self, _ty: Ty) -> bool {
        false
    }
    /// Where the workspace declares a field, by the positions of its variant and of itself.
    #[doc(hidden)]
    fn field_span(&self, _adt: AdtId, _variant: u32, _index: u32) -> Option<Span> {
        None
    }

    /// Whether it is a dependency that is read whole, so that its functions have bodies.
    #[doc(hidden)]
    fn is_open(&self, _id: CrateId) -> bool {
        false
    }
    /// Like [`resolve`](Program::resolve), among the impls of open dependencies.
    #[doc(hidden)]
    fn resolve_in_dependencies(&self, _method: FnId, _args: &TypeArgs) -> Option<Instance> {
        None
    }
    /// The data types that an open dependency implements its own trait for.
    #[doc(hidden)]
    fn implementors(&self, _id: TraitId) -> Vec<Ty> {
        Vec::new()
    }
    /// Whether one of the compiler's derives implements the trait for the type.
    #[doc(hidden)]
    fn derives(&self, _id: TraitId, _adt: AdtId) -> bool {
        false
    }
    /// Whether it is a `static mut`.
    #[doc(hidden)]
    fn is_mutable(&self, _id: StaticId) -> bool {
        false
    }
    /// Tells that the bodies of these functions are about to be asked for.
    #[doc(hidden)]
    fn expect_bodies(&self, _ids: &[FnId]) {}
    /// A place in an open dependency, as in `bimap-0.6.3/src/hash.rs:104`.
    #[doc(hidden)]
    fn place(&self, _span: Span) -> Option<String> {
        None
    }
    /// What some run has noted about the same build of this dependency.
    #[doc(hidden)]
    fn note(&self, _id: CrateId) -> Option<String> {
        None
    }
    #[doc(hidden)]
    fn keep_note(&self, _id: CrateId, _text: &str) {}

    /// The workspace's code for a trait method or associated constant at these type arguments:
    /// the impl's own, or else the default of a workspace trait. Absent if the impl is elsewhere,
    /// comes from one of the compiler's derives, or cannot be chosen, as for `dyn` and for the
    /// caller's type. A blanket impl in the workspace does answer for the caller's type.
    fn resolve(&self, method: FnId, args: &TypeArgs) -> Option<Instance>;
    /// The workspace's impls of a trait, except those from the compiler's derives, with
    /// [`caller_type`](Program::caller_type) for each of their type parameters.
    fn impls(&self, id: TraitId) -> Rc<[TraitRef]>;
    /// The traits that a function requires of its type arguments, in terms of its own parameters,
    /// those of its impl included. Auto traits, `Sized` and a trait method's own trait are left out.
    fn bounds(&self, id: FnId) -> Rc<[TraitRef]>;

    /// What a path such as `std::collections::HashMap` names, ignoring visibility: one item for
    /// each version of that crate in the build. A type alias stands for its data type.
    fn lookup(&self, path: &str) -> Vec<Item>;
    /// The crates of the build that have this name.
    fn crates_named(&self, name: &str) -> Vec<CrateId>;
    /// The names of the inherent functions of a data type, or of a built-in type: `bool`, `char`,
    /// `int`, `float`, `str`, `slice` (arrays too) or `pointer`.
    fn method_names(&self, owner: MethodOwner<'_>) -> Vec<String>;
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Handle {
    Type(Ty),
    Function(FnId),
    Adt(AdtId),
    Trait(TraitId),
    Static(StaticId),
}

#[derive(Clone, Copy, Debug)]
pub enum MethodOwner<'a> {
    Adt(AdtId),
    BuiltIn(&'a str),
}

/// Code that the checker could not read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub span: Span,
    /// A clause that stands alone: "the method `frob` does not resolve".
    pub reason: String,
}
