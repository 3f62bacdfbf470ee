//! What each idiom amounts to.

use std::sync::Arc;

use det_check_ir::spec::Family;
use det_check_ir::{Local, Span};
use rustc_hash::FxHashMap;

use crate::domain::FieldIndex;
use crate::program::{ExprId, Ty, hash_of};

#[derive(Clone)]
pub(crate) enum Idiom {
    /// A map's entry starts with its first operand, as in `entry(k).and_modify(|n| *n += x).or_insert(x)`,
    /// or in `entry(k).or_insert(x)` before a statement that takes the maximum of it and `x`.
    ///
    /// Read step by step, the first iteration to reach a key does something else than the others. It
    /// amounts to this: the entry starts with the operation's identity, and is then updated.
    Upsert { is_amended: bool, start: Start },
    /// The same as an `if let` or a `match`, whose first or only arm for an occupied entry binds `variable`.
    BranchedUpsert { variable: Local, arm: usize, start: Start },
    /// The statement that starts with this expression takes an element from the variable, and `second`
    /// asks for another to learn whether that was the only one.
    TwoPulls { variable: Local, first: (ExprId, Span), second: (ExprId, Ty) },
    /// A loop takes elements from a list by this call, and does nothing else with the list but add to it.
    WorkList,
    /// A loop finds a key by this call and only removes it, until none is found.
    Eviction,
    /// This call tests whether a key is new to a collection.
    Guard(Arc<Guard>),
    /// This call adds the key that the guard with this number has found to be new.
    Guarded(u32),
    /// This call makes a lazy iterator, and other code may run before that does.
    Deferred,
    /// Code goes on after this call only if it yields a value. Otherwise it panics, or it `returns`.
    MustSucceed { returns: bool },
    /// This checked operation is all that a fold does in each step, and the fold ends where it fails.
    FoldStep,
    /// `cell.set(cell.get() + x)`, or `if x > cell.get() { cell.set(x) }`.
    CellUpdate,
    /// This path is that of a file which the same block, or its struct, moves away.
    ScratchPath,
    /// This drops a receiver of the given type, which may not have had every message.
    HangUp(Ty),
    /// This reads the set at the given place, in a loop that grows the set until it is closed under some rules.
    Settling(ExprId),
    /// This statement keeps the extremum so far in an `Option`.
    Extremum(Family),
    /// This subtracts the addresses that are read at these places, which lie in one slice.
    Distance(Arc<[Span]>),
    /// This `if` gives a value to an `Option` that has none. Where it does not, the `Option` has one already.
    Completion,
    /// This filter leaves elements of one variant.
    Selection(Arc<Selection>),
}

/// What a vacant entry counts as.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Start {
    Identity(Family),
    /// An empty collection of this type.
    Empty(Ty),
}

pub(super) type Found = FxHashMap<ExprId, Idiom>;

#[derive(Hash)]
pub(crate) struct Guard {
    /// Never 0.
    pub(crate) number: u32,
    /// What the guarded code uses besides the key and its own variables.
    pub(crate) variables: Vec<Local>,
    /// It returns from inside a loop, which must then be the walk.
    pub(crate) leaves_a_loop: bool,
}

#[derive(Hash)]
pub(crate) struct Selection {
    /// The variants that may pass, each with its number of fields.
    pub(crate) variants: Vec<(u32, u32)>,
    /// Where in an element the enum is.
    pub(crate) path: Vec<FieldIndex>,
}

impl Idiom {
    /// It leaves out the spans, which follow from the body.
    pub(crate) fn digest(&self) -> u64 {
        let content = match self {
            Idiom::Upsert { is_amended, start } => hash_of((is_amended, start)),
            Idiom::BranchedUpsert { variable, arm, start } => hash_of((variable, arm, start)),
            Idiom::TwoPulls { variable, first: (first, _), second } => hash_of((variable, first, second)),
            Idiom::Guard(guard) => hash_of(guard),
            Idiom::Guarded(number) => hash_of(number),
            Idiom::MustSucceed { returns } => hash_of(returns),
            Idiom::HangUp(ty) => hash_of(ty),
            Idiom::Settling(set) => hash_of(set),
            Idiom::Extremum(family) => hash_of(family),
            Idiom::Distance(places) => hash_of(places.len()),
            Idiom::Selection(selection) => hash_of(selection),
            Idiom::WorkList | Idiom::Eviction | Idiom::Deferred | Idiom::FoldStep => 0,
            Idiom::CellUpdate | Idiom::ScratchPath | Idiom::Completion => 0,
        };
        hash_of((std::mem::discriminant(self), content))
    }
}
