//! What a function of a dependency is made of, together with all that it may call.

use crate::program::FnId;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Profile: u16 {
        /// A source, a sink, a channel, or a static that can change.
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
    }
}

pub(crate) trait Profiles: Sync {
    /// Only for a function of an open dependency.
    fn of(&self, function: FnId) -> Profile;
}
