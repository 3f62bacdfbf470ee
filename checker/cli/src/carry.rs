//! Carries a stored result over an edit that cannot change it.

use std::collections::BTreeSet;
use std::sync::Arc;

use det_check_fix::Earlier;
use det_check_frontend::{Inputs, Project, Selection, SourceFile};
use det_check_ir::{Outcome, Program};
use det_check_reuse::{Change, Edited, IsName};

use crate::analysis::{self, Analysis, Groundwork};
use crate::cache::Entry;

/// A stored result, and an edit of function bodies that may leave it true.
pub(crate) struct Carried {
    pub(crate) inputs: Inputs,
    old: Analysis,
    pub(crate) groundwork: Groundwork,
    /// The result's files with their new texts.
    files: Vec<SourceFile>,
    change: Change,
    /// The text alone has shown that the engine would find the same.
    is_proved: bool,
}

impl Carried {
    /// Absent if anything else has changed.
    pub(crate) fn new(
        entry: Entry,
        project: &Project,
        selection: &Selection,
        is_name: IsName<'_>,
        progress: &dyn Fn(&str),
    ) -> Option<Carried> {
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
        let edited = || old.files.iter().zip(&files).filter(|(old, _)| texts.contains_key(&old.path));
        let edits: Vec<_> = edited()
            .map(|(old, new)| Edited {
                file: old.id,
                edition: &groundwork.editions[&old.id],
                texts: [&old.text, &new.text],
            })
            .collect();
        let change = groundwork.index.compare(&edits)?;

        // An `input` comment is the one kind that the engine hears of.
        let (before, after): (Vec<_>, Vec<_>) = edited().map(|(old, new)| (old.clone(), new.clone())).unzip();
        let [before, after] = [before, after].map(|it| det_check_report::input_spans(&analysis::sources(project, &it)));
        (change.moves.apply(&before)? == after).then_some(())?;
        let is_proved = groundwork.index.follow_text(&change, is_name);
        Some(Carried { inputs, old, groundwork, files, change, is_proved })
    }

    /// The result, if it needs neither names nor types.
    pub(crate) fn by_text(&self, project: &Project) -> Option<Analysis> {
        let kept = self.is_proved.then(|| self.plans(project))??.kept;
        let plans = (kept.len() == self.old.plans.len()).then_some(kept)?;
        Some(Analysis {
            plans: det_check_fix::settle(plans, &analysis::editable(project, &self.files)),
            ..self.moved()?
        })
    }

    /// The result, if the edited bodies are lowered as they were. `files` are those of the program.
    pub(crate) fn by_code(
        &mut self,
        project: &Project,
        program: &dyn Program,
        files: &[SourceFile],
        is_name: IsName<'_>,
    ) -> Option<Analysis> {
        let is_same =
            |(loaded, own): (&SourceFile, &SourceFile)| (&loaded.path, &loaded.text) == (&own.path, &own.text);
        let own = self.files.iter().filter(|it| !it.id.is_foreign());
        (own.clone().count() == files.len() && files.iter().zip(own).all(is_same)).then_some(())?;
        (self.is_proved || self.groundwork.index.follow_code(&mut self.change, program, is_name)).then_some(())?;
        let (analysis, files) = (self.moved()?, analysis::editable(project, files));
        let plans = det_check_fix::plan(
            program,
            &files,
            &analysis.outcome.findings,
            &analysis.remarks,
            Some(self.plans(project)?),
        );
        Some(Analysis { plans, ..analysis })
    }

    /// Tells the plans for fixes that the edit leaves as they are from those that must be made again.
    fn plans(&self, project: &Project) -> Option<Earlier> {
        let [old, new] = [&self.old.files, &self.files].map(|it| analysis::editable(project, it));
        let edited: Vec<_> = old.iter().zip(&new).filter(|(old, new)| !Arc::ptr_eq(&old.text, &new.text)).collect();
        let (Change { moves, rewritten, .. }, mut earlier) =
            (&self.change, Earlier { kept: Vec::new(), functions: BTreeSet::new() });
        for plan in &self.old.plans {
            let holds = plan.basis.items.iter().all(|it| moves.is_intact(*it))
                && edited.iter().all(|(old, new)| plan.basis.finds_the_same([old, new], rewritten));
            if holds {
                earlier.kept.push(moves.apply(&plan.after_edit_of(|id| edited.iter().any(|(it, _)| it.id == id)))?);
            } else {
                earlier.functions.extend(moves.apply(&plan.basis.functions)?);
            }
        }
        Some(earlier)
    }

    /// Without the plans.
    fn moved(&self) -> Option<Analysis> {
        let (Analysis { outcome, remarks, functions, .. }, moves) = (&self.old, &self.change.moves);
        let functions = functions.iter().map(|it| moves.span(*it)).collect::<Option<_>>()?;
        // One at a time, since a large result has tens of thousands of paths.
        let findings = outcome.findings.iter().map(|it| moves.apply(it)).collect::<Option<_>>()?;
        let outcome = Outcome { findings, assumed: moves.apply(&outcome.assumed)?, ..*outcome };
        let (plans, counts, files) = (Vec::new(), Vec::new(), self.files.clone());
        Some(Analysis {
            outcome,
            remarks: remarks.iter().map(|it| moves.apply(it)).collect::<Option<_>>()?,
            plans,
            counts,
            files,
            functions,
        })
    }
}
