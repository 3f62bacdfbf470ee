//! What the contracts hold one body to.

use crate::domain::{Place, Target};
use crate::facts::{Blame, Checking, Declared, Fixed};
use crate::program::{ExprId, Ty};

#[derive(Default)]
pub(crate) struct Obligations {
    /// What the next body that is called is to be held to.
    pub(crate) next_call: Option<Checking>,
    pub(crate) checking: Option<Checking>,
    pub(crate) result: Option<(Declared, Fixed, Ty)>,
    /// The arms of the `if` or `match` that yields the result.
    pub(crate) arms: Vec<ExprId>,
    pub(crate) guards: Vec<Guard>,
    /// What was written since the guards were last looked at.
    pub(crate) recent: Vec<Place>,
    /// A parameter has a qualifier, which originates where it is read.
    pub(crate) has_parameters: bool,
    /// The frame stands for whatever starts a function, which is bound by nothing.
    pub(crate) is_host: bool,
}

/// Memory that may only hold what a qualifier allows.
#[derive(Clone)]
pub(crate) struct Guard {
    pub(crate) target: Target,
    pub(crate) ty: Ty,
    pub(crate) declared: Declared,
    pub(crate) fixed: Fixed,
    pub(crate) blame: Blame,
    /// It is a field, which is not written when all of its struct is.
    pub(crate) is_part: bool,
    /// The current call has been reported for lending it.
    pub(crate) is_excused: bool,
}

impl Obligations {
    pub(crate) fn forget_writes(&mut self) {
        self.recent.clear();
    }

    pub(crate) fn note_write(&mut self, place: &Place) {
        if !self.guards.is_empty() && !self.recent.contains(place) {
            self.recent.push(place.clone());
        }
    }
}
