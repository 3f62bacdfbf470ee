//! What a plan was made from, so that it can be kept over an edit elsewhere.

use std::collections::BTreeSet;

use det_check_ir::Span;
use det_check_ir::edit::line_ending;
use serde::{Deserialize, Serialize};

use crate::atlas::Extent;
use crate::leak::Leak;
use crate::syntax::File;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Basis {
    pub(crate) leak: Leak,
    /// The code whose types were used, and the identities of the functions that had any of it.
    pub(crate) extent: Extent,
    pub(crate) owners: BTreeSet<u64>,
    /// The code whose text was used.
    pub items: Vec<Span>,
    /// What whole files were searched for.
    pub words: BTreeSet<String>,
}

impl Basis {
    /// Whether a search of the file finds the same after an edit. `rewritten` has the old and the new text of all code
    /// whose tokens have changed, literals apart.
    pub fn finds_the_same(&self, [old, new]: [&File; 2], rewritten: &[String]) -> bool {
        let is_alike = |word: &String| {
            old.text.contains(word) == new.text.contains(word) && !rewritten.iter().any(|it| it.contains(word))
        };
        (old.protection(), line_ending(&old.text)) == (new.protection(), line_ending(&new.text))
            && self.words.iter().all(is_alike)
    }
}
