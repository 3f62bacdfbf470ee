//! The constants of a workspace's functions, as they were when a result was made.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::{ExprKind, FnId, Program};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::change::{Change, Edited, EditedBody, Written};
use crate::constants::{Constants, IsName, hash_of};

#[derive(Serialize, Deserialize)]
pub struct Index {
    /// In the order of the program's functions.
    functions: Vec<Constants>,
    /// The constants of other code, which no edit of a body can rename.
    pinned: BTreeSet<u64>,
    has_tests: bool,
}

/// The constants of the edited functions, by their positions in the index.
type Updates = BTreeMap<usize, Constants>;

impl Index {
    /// To be called after the analysis.
    pub fn new(program: &dyn Program, is_name: IsName<'_>) -> Index {
        let functions = program.functions().iter().map(|id| Constants::of(program, *id, is_name)).collect();
        Index { functions, pinned: pinned(program), has_tests: program.has_tests() }
    }

    /// Absent if more has changed than the bodies of functions, or a body that a macro has made something else of.
    pub fn compare(&self, files: &[Edited<'_>]) -> Option<Change> {
        let change = Change::of(files, self.has_tests)?;
        change.bodies.iter().all(|body| body.is_plain || self.of(body).next().is_some()).then_some(change)
    }

    /// Takes in a change for which the text is proof enough. False if it is not, and then nothing has happened.
    pub fn follow_text(&mut self, change: &Change, is_name: IsName<'_>) -> bool {
        let update = |body: &EditedBody, (at, old): (usize, &Constants)| {
            let mut new = old.clone();
            for (span, values) in body.literals.as_ref()? {
                new.replace(*span, values.each_ref().map(Written::literal), is_name)?;
            }
            Some((at, new.moved(&change.moves)?))
        };
        let updates = change.bodies.iter().flat_map(|body| self.of(body).map(move |it| update(body, it)));
        let updates = updates.collect::<Option<Updates>>().filter(|it| self.only_renames_constants(it));
        change.bodies.iter().all(|body| self.of(body).next().is_some())
            && updates.and_then(|updates| self.update(updates, change)).is_some()
    }

    /// Takes in any change, once the engine has read the `edited` functions again.
    pub fn follow_code(
        &mut self,
        change: &Change,
        program: &dyn Program,
        edited: &[FnId],
        is_name: IsName<'_>,
    ) -> Option<()> {
        let functions = program.functions();
        let edited = functions.iter().enumerate().filter(|(_, id)| edited.contains(id));
        self.pinned.extend(pinned(program));
        self.update(edited.map(|(at, id)| (at, Constants::of(program, *id, is_name))).collect(), change)
    }

    /// A body is there several times if it is built twice, or an attribute macro makes several functions of it.
    fn of(&self, body: &EditedBody) -> impl Iterator<Item = (usize, &Constants)> {
        self.functions.iter().enumerate().filter(|(_, it)| it.name == Some(body.name))
    }

    fn update(&mut self, mut updates: Updates, change: &Change) -> Option<()> {
        let current = |(at, old): (usize, &Constants)| updates.remove(&at).or_else(|| old.clone().moved(&change.moves));
        self.functions = self.functions.iter().enumerate().map(current).collect::<Option<_>>()?;
        Some(())
    }

    /// Whether two constants are equal after the updates exactly if they were before.
    fn only_renames_constants(&self, updates: &Updates) -> bool {
        let pairs = self.functions.iter().enumerate().flat_map(|(at, old)| {
            let new = updates.get(&at).unwrap_or(old);
            old.all.iter().zip(&new.all).map(|(old, new)| (old.key, new.key))
        });
        let pinned = self.functions.iter().flat_map(|it| &it.pinned).chain(&self.pinned);
        let (mut forwards, mut backwards) = (FxHashMap::default(), FxHashMap::default());
        pairs
            .chain(pinned.map(|key| (*key, *key)))
            .all(|(old, new)| *forwards.entry(old).or_insert(new) == new && *backwards.entry(new).or_insert(old) == old)
    }
}

/// The literals in the dependencies and the initialisers that have been lowered. A closure has the name of its function.
fn pinned(program: &dyn Program) -> BTreeSet<u64> {
    let (lowered, listed): (_, FxHashSet<_>) = (program.lowered(), program.functions().iter().copied().collect());
    let own: FxHashSet<_> =
        lowered.iter().filter(|id| listed.contains(id)).map(|id| program.function(*id).span).collect();
    let mut pinned = BTreeSet::new();
    for body in
        lowered.iter().filter(|id| !own.contains(&program.function(**id).span)).filter_map(|id| program.body(*id))
    {
        body.value.for_each_inside(&mut |expr| {
            pinned.extend(if let ExprKind::Literal(literal) = &expr.kind { Some(hash_of(literal)) } else { None });
        });
    }
    pinned
}
