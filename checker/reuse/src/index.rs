//! The digests of a workspace's functions, as they were when a result was made.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::remark::Remark;
use det_check_ir::{Expr, ExprKind, Outcome, Program, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::change::{Change, Edited, EditedBody};
use crate::digest::{Digest, Digested, Digester, Mark, hash_of, key_of, last_byte};
use crate::moves::for_each_span;

/// Whether a text names an environment variable that is an input.
pub type IsName<'a> = &'a dyn Fn(&str) -> bool;

#[derive(Serialize, Deserialize)]
pub struct Index {
    /// In the order of the program's functions.
    digests: Vec<Digest>,
    /// The constants that no edit of a body can rename.
    pinned: BTreeSet<u64>,
    has_tests: bool,
}

/// A digest after an edit, by its position in the index.
type Update = (usize, Digest);

impl Index {
    /// To be called after the analysis.
    pub fn new(program: &dyn Program, outcome: &Outcome, remarks: &[Remark], is_name: IsName<'_>) -> Index {
        let mut shown: FxHashSet<_> = outcome.assumed.iter().map(|it| it.span).collect();
        let parts = outcome.findings.iter().map(serde_json::to_value).chain(remarks.iter().map(serde_json::to_value));
        parts.flatten().for_each(|mut part| for_each_span(&mut part, &mut |span| _ = shown.insert(*span)));
        let (mut digester, functions) = (Digester::new(program, is_name), program.functions());
        let mut index = Index { digests: Vec::new(), pinned: BTreeSet::new(), has_tests: program.has_tests() };
        for Digested { mut digest, spans, pinned } in functions.iter().filter_map(|id| digester.digest(*id)) {
            let name = digest.name;
            // The spans of a macro's definition are marked too, since the shape only tells how they lie to each other.
            let whole = spans
                .last()
                .copied()
                .filter(|it| it.file == name.file)
                .map_or(name, |it| Span { start: name.start, ..it });
            let mut marks = BTreeMap::new();
            for (at, span) in (0..).zip(&spans) {
                marks.extend((shown.contains(span) || !whole.contains(*span)).then_some((*span, Mark::Whole(at))));
                if shown.contains(&last_byte(*span)) {
                    marks.entry(last_byte(*span)).or_insert(Mark::LastByte(at));
                }
            }
            digest.marks = marks.into_iter().collect();
            index.digests.push(digest);
            index.pinned.extend(pinned);
        }
        let own: FxHashSet<_> = functions.iter().map(|id| program.function(*id).span).collect();
        for id in program.lowered().into_iter().filter(|id| !own.contains(&program.function(*id).span)) {
            program.body(id).iter().for_each(|body| pin(&body.value, &mut index.pinned));
        }
        index
    }

    /// Absent if more has changed than the bodies of functions that were compiled.
    pub fn compare(&self, files: &[Edited<'_>]) -> Option<Change> {
        let change = Change::of(files, self.has_tests)?;
        change.bodies.iter().all(|body| self.of(body).next().is_some()).then_some(change)
    }

    /// Takes in a change for which the text is proof enough. False if it is not, and then nothing has happened.
    pub fn follow_text(&mut self, change: &Change, is_name: IsName<'_>) -> bool {
        let update = |body: &EditedBody, (at, digest): (usize, &Digest)| {
            let mut digest = digest.clone();
            for (span, values) in body.literals.as_ref()? {
                let mut here = digest.constants.iter_mut().filter(|it| it.span == *span).peekable();
                here.peek()?;
                for constant in here {
                    let [old, new] =
                        values.each_ref().map(|it| key_of(&it.literal(), constant.is_returned, digest.scope, is_name));
                    constant.key = new.filter(|_| old == Some(constant.key))?;
                }
            }
            Some((at, moved(digest, change)?))
        };
        let updates = change.bodies.iter().flat_map(|body| self.of(body).map(move |it| update(body, it)));
        updates.collect::<Option<Vec<_>>>().is_some_and(|updates| self.update(updates, change))
    }

    /// The same by the lowered bodies of the edited program. It adds the moves inside those bodies to the change.
    pub fn follow_code(&mut self, change: &mut Change, program: &dyn Program, is_name: IsName<'_>) -> bool {
        let (mut digester, functions) = (Digester::new(program, is_name), program.functions());
        let (mut updates, mut exact) = (Vec::new(), BTreeMap::new());
        let mut update = |body: &EditedBody, (at, old): (usize, &Digest)| {
            let Digested { mut digest, spans, .. } = digester.digest(*functions.get(at)?)?;
            let is_alike = digest.shape == old.shape && Some(digest.name) == change.moves.span(old.name);
            (is_alike && !old.declares_items && !digest.declares_items).then_some(())?;
            for (span, mark) in &old.marks {
                let new = mark.among(&spans)?;
                let is_inside = body.block.contains(*span) && change.moves.span(body.block)?.contains(new);
                (is_inside || change.moves.span(*span) == Some(new)).then_some(())?;
                (*exact.entry(*span).or_insert(new) == new).then_some(())?;
                digest.marks.push((new, *mark));
            }
            updates.push((at, digest));
            Some(())
        };
        let is_alike = functions.len() == self.digests.len()
            && change.bodies.iter().all(|body| self.of(body).all(|it| update(body, it).is_some()));
        change.moves.exact = exact;
        is_alike && self.update(updates, change)
    }

    /// A body has several digests if it is built twice, or an attribute macro makes several functions of it.
    fn of(&self, body: &EditedBody) -> impl Iterator<Item = (usize, &Digest)> {
        self.digests.iter().enumerate().filter(|(_, it)| it.name == body.name)
    }

    fn update(&mut self, updates: Vec<Update>, change: &Change) -> bool {
        if !self.only_renames_constants(&updates) {
            return false;
        }
        let mut updates: BTreeMap<usize, Digest> = updates.into_iter().collect();
        let digest = |(at, old): (usize, &Digest)| updates.remove(&at).or_else(|| moved(old.clone(), change));
        let digests: Option<Vec<_>> = self.digests.iter().enumerate().map(digest).collect();
        digests.map(|digests| self.digests = digests).is_some()
    }

    /// Whether two constants are equal after the updates exactly if they were before.
    fn only_renames_constants(&self, updates: &[Update]) -> bool {
        let updated: FxHashMap<usize, &Digest> = updates.iter().map(|(at, it)| (*at, it)).collect();
        let pairs = self.digests.iter().enumerate().flat_map(|(at, old)| {
            let new = updated.get(&at).copied().unwrap_or(old);
            old.constants.iter().zip(&new.constants).map(|(old, new)| (old.key, new.key))
        });
        let (mut forwards, mut backwards) = (FxHashMap::default(), FxHashMap::default());
        pairs
            .chain(self.pinned.iter().map(|key| (*key, *key)))
            .all(|(old, new)| *forwards.entry(old).or_insert(new) == new && *backwards.entry(new).or_insert(old) == old)
    }
}

fn moved(mut digest: Digest, change: &Change) -> Option<Digest> {
    let constants = digest.constants.iter_mut().map(|it| &mut it.span);
    for span in constants.chain(digest.marks.iter_mut().map(|(it, _)| it)).chain([&mut digest.name]) {
        *span = change.moves.span(*span)?;
    }
    Some(digest)
}

fn pin(expr: &Expr, pinned: &mut BTreeSet<u64>) {
    if let ExprKind::Literal(literal) = &expr.kind {
        pinned.insert(hash_of(literal));
    }
    expr.for_each_child(&mut |child| pin(child, pinned));
}
