//! Handles that a [`Program`](crate::Program) gives out, and places in source files.

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);
    )*};
}

ids! {
    /// One compiled crate. A library built with and without `cfg(test)` is two.
    CrateId,
    /// A function, a closure, an `async` block, or the initialiser of a constant or a static.
    FnId,
    /// A struct, an enum or a union.
    AdtId,
    TraitId,
    StaticId,
    /// An interned type without lifetimes: equal types have equal handles.
    Ty,
    /// A source file. One path has one handle, however many crates it is compiled into.
    FileId,
    /// An index into [`Body::locals`](crate::Body::locals).
    Local,
    /// A target of `break`, unique in its body.
    Label,
}

/// A range of bytes in a file that the user can open. Code that a macro generated has the range of
/// the tokens that the user wrote, or else that of the macro call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl FileId {
    /// Set in the number of each file that is not the workspace's.
    #[doc(hidden)]
    pub const FOREIGN: u32 = 1 << 31;

    #[doc(hidden)]
    pub fn is_foreign(self) -> bool {
        self.0 & FileId::FOREIGN != 0
    }
}

impl Span {
    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }
}
