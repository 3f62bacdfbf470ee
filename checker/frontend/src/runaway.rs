//! Stops a macro whose expansion would take for ever.
//!
//! The recursion limit bounds the depth of an expansion, but a macro that calls itself twice makes
//! more calls within that depth than could ever be expanded, and a crate may raise the limit at will.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use ra_ap_base_db::{FileId, SourceDatabase};
use ra_ap_hir_expand::{MacroCallId, MacroDefId, MacroDefKind};
use ra_ap_syntax::{AstNode, ast};
use rustc_hash::FxHashMap;
use salsa::plumbing::FromId;
use salsa::{DatabaseKeyIndex, Event, EventKind, IngredientIndex};

use crate::files::Files;

/// How many expansions one call in the source may lead to.
const MAX_EXPANSIONS: u32 = 100_000;
const MAX_DEPTH: u32 = 10_000;
/// Nearly all expansions are shallower, and go uncounted.
const COUNTED_FROM_DEPTH: u32 = 6;
const EXPANDING_QUERY: &str = "parse_macro_expansion";

#[derive(Default)]
pub(crate) struct Watch {
    query: OnceLock<IngredientIndex>,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    outermost: FxHashMap<MacroCallId, MacroCallId>,
    expansions: FxHashMap<MacroCallId, u32>,
    culprits: Vec<MacroDefId>,
}

impl Watch {
    /// Unwinds out of the query that would expand a runaway macro once more.
    pub(crate) fn observe(&self, event: Event) {
        if let EventKind::WillExecute { database_key } = event.kind
            && self.query.get().is_none_or(|&query| query == database_key.ingredient_index())
            && ra_ap_hir_ty::with_attached_db(|db| self.is_runaway(db, database_key))
        {
            std::panic::resume_unwind(Box::new("a macro expands without end"));
        }
    }

    /// The file and range of the rules of each macro that has been stopped so far.
    pub(crate) fn stopped_rules(&self, db: &dyn SourceDatabase, files: &Files) -> Vec<(PathBuf, usize, usize)> {
        let culprits = self.counts().culprits.clone();
        let rules = culprits.into_iter().filter_map(|culprit| rules_of(db, culprit));
        rules.map(|(file, range)| (files.get(file).path.clone(), range.start, range.end)).collect()
    }

    /// Starts counting anew, as an edit expands the same calls again.
    pub(crate) fn reset(&self) {
        *self.counts() = Counts::default();
    }

    fn is_runaway(&self, db: &dyn SourceDatabase, key: DatabaseKeyIndex) -> bool {
        if self.query.get().is_none() {
            if !db.ingredient_debug_name(key.ingredient_index()).trim_end_matches('_').ends_with(EXPANDING_QUERY) {
                return false;
            }
            _ = self.query.set(key.ingredient_index());
        }
        let call = MacroCallId::from_id(key.key_index());
        let location = call.loc(db);
        if location.macro_depth < COUNTED_FROM_DEPTH {
            return false;
        }
        let mut counts = self.counts();
        let mut outermost = call;
        while let Some(parent) = outermost.parent(db).macro_file() {
            outermost = counts.outermost.get(&parent).copied().unwrap_or(parent);
        }
        counts.outermost.insert(call, outermost);
        let expansions = counts.expansions.entry(outermost).or_default();
        *expansions += 1;
        let is_past_limit = *expansions > MAX_EXPANSIONS || location.macro_depth > MAX_DEPTH;
        // The blame goes to a macro that recurses, and not to one that it merely uses.
        let mut callers = std::iter::successors(Some(call), |it| it.parent(db).macro_file()).skip(1);
        let is_runaway = is_past_limit && callers.any(|caller| caller.loc(db).def == location.def);
        if is_runaway && !counts.culprits.contains(&location.def) {
            counts.culprits.push(location.def);
        }
        is_runaway
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether this macro was stopped in an earlier attempt at loading, and has no rules in this one.
pub(crate) fn was_stopped(db: &dyn SourceDatabase, files: &Files, definition: MacroDefId) -> bool {
    rules_of(db, definition).is_some_and(|(file, rules)| files.hidden_in(file).any(|hidden| hidden == rules))
}

/// Absent for a proc macro, and for a macro that another one defines.
fn rules_of(db: &dyn SourceDatabase, definition: MacroDefId) -> Option<(FileId, Range<usize>)> {
    let MacroDefKind::Declarative(item, _) = definition.kind else { return None };
    let (file, ast::Macro::MacroRules(rules)) = (item.file_id.file_id()?, item.to_node(db)) else { return None };
    let braces = rules.token_tree()?.syntax().text_range();
    Some((file.file_id(db), usize::from(braces.start()) + 1..usize::from(braces.end()) - 1))
}
