//! Reading the workspace's bodies at the start of a run: all of them, or those that an edit has touched.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use det_check_ir::moves::GONE;
use det_check_ir::{self as ir, Span, StaticId};

use super::body::ExprKind;
use super::ids::FnId;
use super::import::Importer;
use super::item::{Function, Owner};
use super::journal::{Contents, Journal};
use super::links::{Lineage, outdated};
use super::question::{Answer, Question};
use super::tables::{BodyRow, FunctionRow};
use crate::archive::digest;

/// What earlier runs have learned, and where the code has changed since.
pub(crate) struct Edit<'a> {
    pub(crate) journals: Vec<Journal>,
    /// The edited functions from their names to their ends, at their new places.
    pub(crate) functions: &'a [Span],
}

pub(super) struct Start {
    pub(super) contents: Arc<Contents>,
    pub(super) answers: Vec<(Question, Answer)>,
    /// The functions and initialisers that were read again.
    pub(super) edited: Vec<ir::FnId>,
}

/// What goes into the tables once the edited functions are there.
#[derive(Default)]
struct Earlier {
    functions: BTreeMap<FnId, Arc<Function>>,
    bodies: BTreeMap<FnId, Option<BodyRow>>,
    answers: Vec<(Question, Answer)>,
}

/// `on_body` hears how many bodies of how many have been read.
pub(super) fn afresh(importer: &mut Importer<'_>, on_body: &dyn Fn(usize, usize)) -> Start {
    let (source, mut contents) = (importer.source, importer.contents());
    for (done, id) in (1..).zip(&contents.functions) {
        importer.import_body(*id, &mut |_, _| {});
        on_body(done, contents.functions.len());
    }
    initializers(importer).into_iter().for_each(|(_, id)| importer.import_body(id, &mut |_, _| {}));
    importer.finish();
    contents.functions.sort_unstable();
    let contents = Arc::new(Contents { gaps: source.gaps(), ..contents });
    importer.journal.contents = Some(contents.clone());
    Start { contents, answers: Vec::new(), edited: Vec::new() }
}

/// Unwinds with [`Outdated`](super::Outdated) if the edit has changed more than bodies.
pub(super) fn after(importer: &mut Importer<'_>, Edit { mut journals, functions }: Edit<'_>) -> Start {
    let contents = journals.first_mut().and_then(|it| it.contents.take()).unwrap_or_else(|| outdated());
    let mut earlier = Earlier::default();
    importer.lineage = Lineage::Later;
    journals.into_iter().for_each(|journal| earlier.restore(importer, journal));
    let is_edited = |span: Span| span == GONE || functions.iter().any(|it| it.contains(span));
    let Contents { digest, statics, .. } = importer.contents();
    if digest.is_none() || digest != contents.digest || contents.gaps.iter().any(|it| is_edited(it.span)) {
        outdated();
    }
    let (tables, initializers) = (importer.tables.clone(), initializers(importer));
    let mut stale = earlier.touched(&is_edited);
    for (id, _) in initializers.iter().filter(|(_, initializer)| stale.contains(initializer)) {
        let known = tables.static_(*id).and_then(OnceLock::get);
        if known.is_some_and(|known| !is_same(&importer.static_(*id), known)) {
            outdated();
        }
    }
    importer.source.expect_bodies(&Vec::from_iter(stale.iter().filter_map(|id| importer.functions.source(*id).ok())));
    // A constant is met in the body that uses it. What is not met any more is gone.
    let mut edited = Vec::new();
    while let Some((id, source)) = stale.iter().find_map(|id| Some((*id, importer.functions.source(*id).ok()?))) {
        earlier.read_again(importer, id, source);
        edited.push(source);
        stale.remove(&id);
    }
    importer.finish();
    if importer.source.has_met_a_faulty_qualifier() {
        outdated();
    }
    earlier.functions.into_iter().for_each(|(id, function)| _ = tables.function(id).function.set(function));
    earlier.bodies.into_iter().for_each(|(id, row)| _ = tables.function(id).body.set(row));
    Start {
        contents: Arc::new(Contents { statics, ..Arc::unwrap_or_clone(contents) }),
        answers: earlier.answers,
        edited,
    }
}

fn initializers(importer: &mut Importer<'_>) -> Vec<(StaticId, FnId)> {
    let (source, statics) = (importer.source, importer.source.statics());
    let all = statics.iter().filter_map(|id| Some((*id, source.static_(*id).initializer?)));
    all.map(|(id, initializer)| (id, importer.answering(Question::Static(id), |it| it.function(initializer)))).collect()
}

impl Earlier {
    fn restore(&mut self, importer: &mut Importer<'_>, journal: Journal) {
        let tables = &importer.tables;
        for (link, row) in journal.type_links.iter().zip(journal.types) {
            importer.types.add(link);
            tables.types.push(row);
        }
        for link in &journal.function_links {
            importer.functions.add(link);
            tables.functions.push(FunctionRow::default());
        }
        journal.adt_links.iter().for_each(|link| importer.adts.add(link));
        journal.trait_links.iter().for_each(|link| importer.traits.add(link));
        journal.static_links.iter().for_each(|link| importer.statics.add(link));
        journal.adts.iter().for_each(|(id, adt)| _ = tables.add_adt(*id, adt));
        journal.traits.iter().for_each(|(id, declared)| _ = tables.add_trait(*id, declared));
        journal.statics.iter().for_each(|(id, declared)| _ = tables.add_static(*id, declared));
        self.functions.extend(journal.functions);
        self.bodies.extend(journal.bodies);
        self.answers.extend(journal.answers);
    }

    /// The functions and initialisers with an edited span. A macro can copy a body, or put a part of it into a static.
    fn touched(&self, is_edited: &dyn Fn(Span) -> bool) -> BTreeSet<FnId> {
        let is_touched = |id: &FnId| {
            let function = &self.functions[id];
            function.owner != Owner::Closure && (function.span.is_some_and(is_edited) || self.has_span(*id, is_edited))
        };
        self.bodies.keys().copied().filter(is_touched).collect()
    }

    /// Whether some expression of one of the workspace's functions, or of its closures, has such a span.
    fn has_span(&self, id: FnId, is_wanted: &dyn Fn(Span) -> bool) -> bool {
        let Some(Some(BodyRow { body, in_workspace: true, .. })) = self.bodies.get(&id) else { return false };
        let mut is_found = false;
        body.value.for_each_inside(&mut |expr| {
            is_found = is_found
                || is_wanted(expr.span)
                || matches!(expr.kind, ExprKind::Closure { body, .. } if self.has_span(body, is_wanted));
        });
        is_found
    }

    fn read_again(&mut self, importer: &mut Importer<'_>, id: FnId, source: ir::FnId) {
        let (now, known) = (importer.answering(Question::Body(id), |it| it.describe(source)), &self.functions[&id]);
        let has_moved = now.span != known.span;
        // Of several statics of one name, an edit can make one take the place of another. Only its own code shows where it is.
        if has_moved && now.owner != Owner::Initializer
            || !is_same(&Function { span: known.span, ..now.clone() }, known)
        {
            outdated();
        }
        if has_moved {
            let now = Arc::new(now);
            importer.journal.functions.push((id, now.clone()));
            self.functions.insert(id, now);
            self.bodies.remove(&id);
        }
        importer.import_body(id, &mut |id, row| settle(row, self.bodies.get(&id)));
    }
}

fn is_same<T: serde::Serialize>(now: &T, known: &T) -> bool {
    digest(now) == digest(known)
}

/// A body that has only moved stays the one that it was.
fn settle(row: &mut Option<BodyRow>, earlier: Option<&Option<BodyRow>>) {
    match (row, earlier) {
        (_, None) | (None, Some(None)) => {}
        (Some(row), Some(Some(earlier))) if row.params == earlier.params => {
            row.body = row.body.clone().or_earlier(Some(&earlier.body));
        }
        _ => outdated(),
    }
}
