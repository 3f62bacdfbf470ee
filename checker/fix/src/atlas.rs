//! Where the code of each function lies and which tables it shares with others, so that a plan after an edit needs only
//! the few bodies that have a say in it.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::moves::Moves;
use det_check_ir::{FnId, Handle, Program, Span};
use serde::{Deserialize, Serialize};

/// Spans that are closer than this many bytes count as one place.
const NEAR: u32 = 100;

#[derive(Default, Serialize, Deserialize)]
pub struct Atlas {
    /// By the identity of each of the program's [`owners`].
    pub(crate) extents: BTreeMap<u64, Extent>,
    /// The identities of the key types of the tables whose iterators some declaration names.
    pub(crate) iterated_keys: BTreeSet<u64>,
}

/// What some code covers, or what a plan has looked at.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Extent {
    pub(crate) places: BTreeSet<Span>,
    /// The identities of the fields, statics, parameters and results that tables pass through.
    pub(crate) slots: BTreeSet<u64>,
}

/// The functions and the initialisers of statics, with their identities.
pub(crate) fn owners(program: &dyn Program) -> Vec<(u64, FnId)> {
    let (functions, statics) = (program.functions(), program.statics());
    let all = functions.iter().copied().chain(statics.iter().filter_map(|id| program.static_(*id).initializer));
    all.map(|id| (program.identity(Handle::Function(id)), id)).collect()
}

impl Atlas {
    /// The entry of an edited function loses the places that are gone, and must be made again.
    pub fn follow(&mut self, moves: &Moves) {
        self.extents
            .values_mut()
            .for_each(|it| it.places = it.places.iter().filter_map(|span| moves.span(*span)).collect());
    }

    /// The owners that have a say in what is there.
    pub(crate) fn meeting(&self, extent: &Extent) -> BTreeSet<u64> {
        self.extents.iter().filter(|(_, it)| it.meets(extent)).map(|(owner, _)| *owner).collect()
    }
}

impl Extent {
    pub(crate) fn covering(mut spans: Vec<Span>) -> Extent {
        spans.sort_unstable();
        spans.dedup_by(|later, earlier| {
            let is_near = later.file == earlier.file && later.start <= earlier.end.saturating_add(NEAR);
            earlier.end = if is_near { earlier.end.max(later.end) } else { earlier.end };
            is_near
        });
        Extent { places: spans.into_iter().collect(), slots: BTreeSet::new() }
    }

    pub(crate) fn meets(&self, other: &Extent) -> bool {
        let overlaps = |own: &Span| {
            let before_its_end = other.places.range(..=Span { start: own.end, end: u32::MAX, ..*own }).rev();
            before_its_end.take_while(|it| it.file == own.file).any(|it| own.start <= it.end)
        };
        !self.slots.is_disjoint(&other.slots) || self.places.iter().any(overlaps)
    }
}
