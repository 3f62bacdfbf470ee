//! What a value certainly is, and what a branch on it tells.

use serde::{Deserialize, Serialize};

use super::symbol::Pairs;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Fact {
    Bool(bool),
    Int(i64),
    /// Equal hashes are equal values.
    Constant(u64),
    /// One of the inputs that its leaf lists, and nothing else.
    Input,
    Name(Name),
    /// Leads to the same thing whatever it is, as a descriptor and the path of the running program do.
    Handle,
    /// A hasher of a random type, which has been given all of its seeds.
    FixedSeed,
    /// An I/O error, or something made from one.
    Failure,
    /// An ordering that is `Equal` only if each of these pairs is identical.
    Ties(Pairs),
    /// A `bool` that is the given one exactly if all of these pairs are identical.
    Equality(Pairs, bool),
    /// The length of this collection.
    Count(Number),
    /// A `bool`, with what holds if it is false and if it is true.
    Decides(Box<[Option<Relation>; 2]>),
}

/// What is known of the name of an environment variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Name {
    Input {
        for_builds: bool,
        /// Every name that starts with it is an input too.
        is_prefix: bool,
    },
    /// Each name in a listing of the whole environment.
    Listed,
    /// One of those that are no inputs.
    Other,
}

/// A value number: expressions of one body that share it yield the same value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Number {
    /// A parameter as it was passed.
    Param(u32),
    Computed(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Relation {
    /// The first is at least the second, on a type where only identical values tie.
    AtLeast(Number, Number),
    /// The collection has at most one element.
    Single(Number),
}

impl Fact {
    /// It says something about the caller's data that a callee's summary can be specialised on.
    pub(crate) fn is_worth_passing(&self) -> bool {
        matches!(self, Fact::Name(_) | Fact::Handle | Fact::FixedSeed | Fact::Failure)
    }

    /// The same fact in the numbers of another body, as far as it has them.
    pub(crate) fn renumbered(&self, map: &dyn Fn(Number) -> Option<Number>) -> Option<Fact> {
        let relation = |it: Option<Relation>| match it? {
            Relation::AtLeast(larger, smaller) => Some(Relation::AtLeast(map(larger)?, map(smaller)?)),
            Relation::Single(collection) => Some(Relation::Single(map(collection)?)),
        };
        match self {
            Fact::Count(collection) => map(*collection).map(Fact::Count),
            Fact::Decides(both) => {
                Some(both.map(relation)).filter(|it| *it != [None; 2]).map(|it| Fact::Decides(it.into()))
            }
            other => Some(other.clone()),
        }
    }
}

impl Relation {
    /// Names the comparison that it comes from, whichever way that went.
    pub(crate) fn comparison(self) -> Option<[Number; 2]> {
        if let Relation::AtLeast(a, b) = self { Some([a.min(b), a.max(b)]) } else { None }
    }
}
