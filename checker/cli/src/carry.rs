//! Carries a stored result over an edit of function bodies, with no more work than that calls for.

use std::collections::BTreeSet;
use std::sync::Arc;

use det_check_fix::Plan;
use det_check_frontend::{Inputs, Project, Selection, SourceFile};
use det_check_infer::Earlier;
use det_check_ir::{FnId, Program};
use det_check_reuse::{Change, Edited, IsName, moved};

use crate::analysis::{self, Analysis, Found, Groundwork, Loaded};
use crate::cache::{Cache, Entry};
use crate::failure::Failure;

/// A stored result, and an edit of function bodies.
pub(crate) struct Carried<'a> {
    project: &'a Project,
    pub(crate) inputs: Inputs,
    old: Analysis,
    pub(crate) groundwork: Groundwork,
    /// The result's files with their new texts.
    files: Vec<SourceFile>,
    change: Change,
    /// The text alone has shown that the engine would find the same.
    is_proved: bool,
    /// The plans for fixes whose text is as it was.
    plans: Vec<Plan>,
}

impl<'a> Carried<'a> {
    /// Absent if anything else has changed.
    pub(crate) fn new(
        entry: Entry,
        project: &'a Project,
        selection: &Selection,
        is_name: IsName<'_>,
        progress: &dyn Fn(&str),
    ) -> Option<Carried<'a>> {
        let mut groundwork = entry.groundwork()?;
        let old = entry.analysis;
        let editable: BTreeSet<_> =
            old.files.iter().filter(|it| groundwork.editions.contains_key(&it.id)).map(|it| &*it.path).collect();
        let (inputs, texts) = entry.inputs.follow(project, selection, &editable, progress)?;
        let renewed = |file: &SourceFile| SourceFile {
            text: texts.get(&file.path).unwrap_or(&file.text).clone(),
            ..file.clone()
        };
        let files: Vec<_> = old.files.iter().map(renewed).collect();
        let change = compare(project, &groundwork, &old.files, &files)?;
        let is_proved = groundwork.index.follow_text(&change, is_name);
        groundwork.atlas.follow(&change.moves);
        for file in old.files.iter().filter(|it| texts.contains_key(&it.path)) {
            groundwork.analysed_texts.entry(file.id).or_insert_with(|| file.text.clone());
        }
        let edited = files.iter().filter(|it| groundwork.analysed_texts.contains_key(&it.id));
        groundwork.shortcut.edited_files = edited.map(|it| it.path.clone()).collect();
        let plans = kept_plans(project, &old, &files, &change);
        Some(Carried { project, inputs, old, groundwork, files, change, is_proved, plans })
    }

    /// The result, if it needs neither names nor types.
    pub(crate) fn by_text(&mut self) -> Option<Analysis> {
        let analysis = (self.is_proved && self.plans.len() == self.old.plans.len()).then(|| self.moved())??;
        let plans =
            det_check_fix::settle(std::mem::take(&mut self.plans), &analysis::editable(self.project, &self.files));
        Some(Analysis { plans, ..analysis })
    }

    /// The result from the edited bodies and from what the engine has kept. Absent if that is not enough.
    pub(crate) fn by_code(
        &mut self,
        loaded: &Loaded<'_>,
        cache: &Cache,
        is_name: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<Option<Analysis>, Failure> {
        let analysis = loaded.with_program(|program, files| {
            let own = self.files.iter().filter(|it| !it.id.is_foreign());
            if !files.iter().map(|it| (&it.path, &it.text)).eq(own.map(|it| (&it.path, &it.text))) {
                return Ok(None);
            }
            if self.is_proved {
                return Ok(self.moved().map(|it| self.with_plans(it, program, &[])));
            }
            let Some((archives, change)) = cache.archives(&self.groundwork).zip(self.since_the_engine()) else {
                return Ok(None);
            };
            let functions = &change.functions();
            let earlier = archives.into_iter().map(|segments| Earlier { segments, moves: &change.moves, functions });
            let found = loaded.infer(program, true, earlier.collect())?;
            Ok::<_, Failure>(found.and_then(|found| self.take_in(found, loaded, program, is_name)))
        })?;
        self.inputs = loaded.inputs().with_earlier(self.inputs.clone());
        Ok(analysis)
    }

    fn since_the_engine(&self) -> Option<Change> {
        let analysed = |file: &SourceFile| SourceFile {
            text: self.groundwork.analysed_texts.get(&file.id).unwrap_or(&file.text).clone(),
            ..file.clone()
        };
        compare(self.project, &self.groundwork, &Vec::from_iter(self.files.iter().map(analysed)), &self.files)
    }

    fn take_in(
        &mut self,
        found: Found,
        loaded: &Loaded<'_>,
        program: &dyn Program,
        is_name: IsName<'_>,
    ) -> Option<Analysis> {
        let Found { outcome, remarks, counts, segments, edited } = found;
        let needed = analysis::files_of(&outcome);
        let files = loaded.files(needed.clone(), &self.files);
        needed.iter().all(|id| files.iter().any(|it| it.id == *id)).then_some(())?;
        self.groundwork.index.follow_code(&self.change, program, &edited, is_name)?;
        (self.groundwork.added, self.groundwork.shortcut) = (segments, loaded.shortcut());
        self.groundwork.analysed_texts.clear();
        let functions = moved(&self.old.functions, &self.change.moves)?;
        Some(self.with_plans(
            Analysis { outcome, remarks, plans: Vec::new(), counts, files, functions },
            program,
            &edited,
        ))
    }

    fn with_plans(&mut self, analysis: Analysis, program: &dyn Program, edited: &[FnId]) -> Analysis {
        let (plans, atlas) = (std::mem::take(&mut self.plans), std::mem::take(&mut self.groundwork.atlas));
        let (files, earlier) =
            (analysis::editable(self.project, &self.files), det_check_fix::Earlier { plans, atlas, edited });
        let (plans, atlas) =
            det_check_fix::plan(program, &files, &analysis.outcome.findings, &analysis.remarks, Some(earlier));
        self.groundwork.atlas = atlas;
        Analysis { plans, ..analysis }
    }

    /// Without the plans.
    fn moved(&self) -> Option<Analysis> {
        let (Analysis { outcome, remarks, functions, .. }, moves) = (&self.old, &self.change.moves);
        let (outcome, remarks, functions) = (moved(outcome, moves)?, moved(remarks, moves)?, moved(functions, moves)?);
        Some(Analysis { outcome, remarks, plans: Vec::new(), counts: Vec::new(), files: self.files.clone(), functions })
    }
}

/// Absent if more has changed than the bodies of functions. A file that has not been edited has one text in both lists.
fn compare(project: &Project, groundwork: &Groundwork, old: &[SourceFile], new: &[SourceFile]) -> Option<Change> {
    let edited = old.iter().zip(new).filter(|(old, new)| !Arc::ptr_eq(&old.text, &new.text));
    let (old, new): (Vec<_>, Vec<_>) = edited.map(|(old, new)| (old.clone(), new.clone())).unzip();
    let edits = old.iter().zip(&new).map(|(old, new)| Edited {
        file: old.id,
        edition: &groundwork.editions[&old.id],
        texts: [&old.text, &new.text],
    });
    let change = groundwork.index.compare(&edits.collect::<Vec<_>>())?;
    // An `input` comment is the one kind that the engine hears of.
    let [before, after] = [&old, &new].map(|it| det_check_report::input_spans(&analysis::sources(project, it)));
    (moved(&before, &change.moves)? == after).then_some(change)
}

fn kept_plans(project: &Project, old: &Analysis, files: &[SourceFile], change: &Change) -> Vec<Plan> {
    let [before, after] = [&old.files, files].map(|it| analysis::editable(project, it));
    let edited: Vec<_> = before.iter().zip(&after).filter(|(old, new)| !Arc::ptr_eq(&old.text, &new.text)).collect();
    let holds = |plan: &&Plan| {
        plan.basis.items.iter().all(|it| change.moves.is_intact(*it))
            && edited.iter().all(|(old, new)| plan.basis.finds_the_same([old, new], &change.rewritten))
    };
    let is_edited = |id| edited.iter().any(|(it, _)| it.id == id);
    old.plans.iter().filter(holds).filter_map(|plan| moved(&plan.after_edit_of(is_edited), &change.moves)).collect()
}
