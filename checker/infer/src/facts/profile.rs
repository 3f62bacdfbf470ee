//! What a function of a dependency is made of, together with all that it may call.

use crate::program::FnId;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Profile: u16 {
        /// A source, a sink or a channel.
        const EFFECT = 1;
        /// A collection or an iterator, whose order it may keep, show or do away with.
        const COLLECTS = 1 << 1;
        /// A cell or a lock.
        const SHARES = 1 << 2;
        /// Memory behind raw pointers.
        const UNSAFE = 1 << 3;
        /// A closure or an impl of its caller's that it may store.
        const KEEPS_CODE = 1 << 4;
        /// Code that is beyond the analysis and has no spec.
        const OPAQUE = 1 << 5;
        /// It is too long to be worth analysing without an effect.
        const LONG = 1 << 6;
        /// It is too long to be analysed, or even to be looked through.
        const TOO_LONG = 1 << 7;
        /// A static that can change.
        const STATE = 1 << 8;
        /// It makes a number of an address, which counts only if its caller is in the workspace.
        const ADDRESS = 1 << 9;
    }
}

impl Profile {
    /// Statics among raw pointers are the books of an allocator, a pool or an interner.
    pub(crate) fn has_effect(self) -> bool {
        self.contains(Profile::EFFECT) || self.contains(Profile::STATE) && !self.contains(Profile::UNSAFE)
    }
}

pub(crate) trait Profiles: Sync {
    /// Only for a function of an open dependency.
    fn of(&self, function: FnId) -> Profile;
}
