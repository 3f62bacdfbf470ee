//! Handles whose order and hash do not depend on when they were made.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

const INDEX_BITS: u32 = 26;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        ///
        /// It is a fingerprint of what it stands for, followed by its index in a table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub(crate) struct $name(#[serde(with = "postcard::fixint::le")] u64);

        impl $name {
            pub(crate) fn new(fingerprint: u64, index: usize) -> $name {
                assert!(index < 1 << INDEX_BITS, "the program has too many items");
                $name(fingerprint >> (INDEX_BITS + 1) << INDEX_BITS | index as u64)
            }

            /// The highest bit is never set.
            pub(crate) fn to_bits(self) -> u64 {
                self.0
            }

            pub(super) fn index(self) -> usize {
                (self.0 & ((1 << INDEX_BITS) - 1)) as usize
            }
        }

        impl Hash for $name {
            fn hash<H: Hasher>(&self, state: &mut H) {
                state.write_u64(self.0 >> INDEX_BITS);
            }
        }
    )*};
}

ids! {
    /// A type.
    Ty,
    /// A function, a closure, an `async` block or an initialiser.
    FnId,
}

impl Ty {
    pub(crate) fn from_bits(bits: u64) -> Ty {
        Ty(bits)
    }
}

impl FnId {
    /// It is the same in every run and every workspace that has the function.
    pub(crate) fn fingerprint(self) -> u64 {
        self.0 >> INDEX_BITS
    }
}

pub(crate) type TypeArgs = Arc<[Ty]>;

/// A function at given type arguments.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Instance {
    pub(crate) function: FnId,
    pub(crate) args: TypeArgs,
}

/// An expression of some body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ExprId {
    /// Operands come before the expression that has them.
    pub(crate) position: u32,
    /// Unique in the body too, but mostly the same after an edit of it, and so are the names that a summary makes from it.
    #[serde(with = "postcard::fixint::le")]
    pub(super) mark: u32,
}

impl Hash for ExprId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.mark);
    }
}

/// A hash that is the same on every run, with all of its bits mixed.
pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let hash = rustc_hash::FxBuildHasher.hash_one(value);
    (hash ^ hash >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The same for items in any order.
pub(crate) fn hash_of_set(items: impl IntoIterator<Item: Hash>) -> u64 {
    items.into_iter().map(|it| hash_of((1u8, it))).fold(0, u64::wrapping_add)
}

/// A row for each type, which any thread can reach without a lock.
pub(crate) struct PerType<T>(Vec<OnceLock<Box<[T]>>>);

impl<T: Default> PerType<T> {
    const PAGE: usize = 1 << 12;

    pub(crate) fn get(&self, ty: Ty) -> &T {
        let page = self.0[ty.index() / Self::PAGE].get_or_init(|| (0..Self::PAGE).map(|_| T::default()).collect());
        &page[ty.index() % Self::PAGE]
    }
}

impl<T: Default> Default for PerType<T> {
    fn default() -> Self {
        PerType((0..(1 << INDEX_BITS) / Self::PAGE).map(|_| OnceLock::new()).collect())
    }
}
