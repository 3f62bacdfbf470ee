//! Tries the proposals in batches, and keeps a batch only if nothing at all is wrong after it.

use std::collections::BTreeSet;

use det_check_ir::edit::{Edit, moved};
use det_check_ir::{Rule, Span};
use det_check_report::{Report, Shown, counted};
use ra_ap_syntax::SyntaxKind;

use super::compiler::{Compiler, Standard};
use super::tree::{Tree, is_writable};
use crate::imports::complete;
use crate::proposal::{Cure, Plan, Proposal, any_overlap};
use crate::syntax::{File, Files};

/// What a check of the tree found.
pub struct State {
    pub report: Report,
    pub plans: Vec<Plan>,
    pub files: Vec<File>,
}

pub struct Repaired {
    /// Each order leak that is left has a note with the reason.
    pub state: State,
    /// The former place of each finding that is gone, and the edit that was made for it.
    pub fixed: Vec<(String, String)>,
    /// The place of each order leak that is left, and the reason.
    pub left: Vec<(String, String)>,
}

/// A leak that was there at the start.
#[derive(Clone)]
struct Target {
    rule: Rule,
    span: Span,
    place: String,
    /// Each with the reason, and whether the file has changed since.
    rejected: Vec<(Cure, String, bool)>,
}

/// A proposal under trial, and the targets that it is for.
struct Choice<'a> {
    proposal: &'a Proposal,
    targets: Vec<usize>,
}

/// Something that is wrong after a batch, and the choices that may have caused it.
struct Fault {
    reason: String,
    suspects: BTreeSet<usize>,
}

/// `check` analyses the tree as it is then.
pub fn repair(
    mut state: State,
    tree: &mut Tree,
    compiler: &Compiler,
    check: &mut dyn FnMut() -> Result<State, String>,
    progress: &dyn Fn(&str),
) -> Result<Repaired, String> {
    let is_planned = |it: &Shown| state.plans.iter().any(|plan| (plan.rule, plan.span) == (it.rule, it.span));
    let target = |it: Shown| Target { rule: it.rule, span: it.span, place: it.place, rejected: Vec::new() };
    let mut targets: Vec<Target> = state.report.shown().into_iter().filter(is_planned).map(target).collect();
    let (mut fixed, mut standard) = (Vec::new(), None);
    let mut most = usize::MAX;
    loop {
        let batch = choose(&state, &targets, most);
        if batch.is_empty() {
            // What failed in a file that has changed since may work now, and must not be left to a second run.
            if targets.iter_mut().map(|it| it.rejected.extract_if(.., |it| it.2).count()).sum::<usize>() > 0 {
                continue;
            }
            break;
        }
        let standard = match &standard {
            Some(known) => known,
            None => {
                progress("Compiling the code as it is");
                standard.insert(compiler.standard()?)
            }
        };
        progress(&format!("Trying {}", counted(batch.len(), "edit")));
        let edits = complete(&batch.iter().map(|it| it.proposal).collect::<Vec<_>>(), &Files::new(&state.files));
        tree.write(&edits, &state.files)?;
        let trial = Trial { state: &state, targets: &targets, batch: &batch, edits: &edits };
        match trial.judge(compiler, standard, check)? {
            Ok(after) => {
                tree.keep();
                (targets, most) = (trial.remaining(&after.report, &mut fixed), usize::MAX);
                state = after;
            }
            Err(faults) => {
                tree.undo()?;
                most = if blame(&faults, &batch, &mut targets) { usize::MAX } else { batch.len() / 2 };
            }
        }
    }
    let left = explain(&mut state, &targets);
    Ok(Repaired { state, fixed, left })
}

/// The best proposal of each target that is not rejected yet, as far as they can be made together.
fn choose<'a>(state: &'a State, targets: &[Target], most: usize) -> Vec<Choice<'a>> {
    let mut batch: Vec<Choice<'_>> = Vec::new();
    for (at, target) in targets.iter().enumerate() {
        let is_open =
            |it: &&Proposal| target.rejected.iter().all(|(cure, ..)| *cure != it.cure) && can_write(state, it);
        let open: Vec<_> = plan_of(state, target).into_iter().flat_map(|it| &it.proposals).filter(is_open).collect();
        if let Some(shared) = batch.iter_mut().find(|choice| open.iter().any(|it| it.edits == choice.proposal.edits)) {
            shared.targets.push(at);
        } else if let Some(&proposal) = open.first()
            && batch.len() < most
            && !batch.iter().any(|it| any_overlap(&it.proposal.edits, &proposal.edits))
        {
            batch.push(Choice { proposal, targets: vec![at] });
        }
    }
    batch
}

/// Rejects each choice that is the only suspect of a fault. False if there is none, so that fewer must be tried at once.
fn blame(faults: &[Fault], batch: &[Choice<'_>], targets: &mut [Target]) -> bool {
    let mut guilty = BTreeSet::new();
    for fault in faults.iter().filter(|it| it.suspects.len() == 1) {
        for choice in fault.suspects.iter().filter(|it| guilty.insert(**it)).map(|it| &batch[*it]) {
            let reason = format!("the edit to {} was undone, as {}", choice.proposal.title, fault.reason);
            choice
                .targets
                .iter()
                .for_each(|at| targets[*at].rejected.push((choice.proposal.cure, reason.clone(), false)));
        }
    }
    !guilty.is_empty()
}

struct Trial<'a> {
    state: &'a State,
    targets: &'a [Target],
    batch: &'a [Choice<'a>],
    edits: &'a [Edit],
}

impl Trial<'_> {
    fn judge(
        &self,
        compiler: &Compiler,
        standard: &Standard,
        check: &mut dyn FnMut() -> Result<State, String>,
    ) -> Result<Result<State, Vec<Fault>>, String> {
        let (mut faults, files) = (Vec::new(), &Files::new(&self.state.files));
        for complaint in compiler.complaints(standard)? {
            let span = |(path, at): &(_, u32)| {
                self.state.files.iter().find(|it| it.path == *path).map(|it| Span { file: it.id, start: *at, end: *at })
            };
            faults.push(self.fault(
                complaint.reason,
                &complaint.places.iter().filter_map(span).collect::<Vec<_>>(),
                files,
            ));
        }
        if !faults.is_empty() {
            return Ok(Err(faults));
        }
        let after = check()?;
        let (before, shown) = (self.state.report.shown(), after.report.shown());
        for (at, choice) in self.batch.iter().enumerate() {
            let stays = |target: &Target| shown.iter().any(|it| is_same(it, target.rule, target.span, self.edits));
            if choice.targets.iter().all(|it| stays(&self.targets[*it])) {
                faults.push(Fault { reason: "the finding was still there".to_owned(), suspects: [at].into() });
            }
        }
        for new in shown.iter().filter(|it| !before.iter().any(|old| is_same(it, old.rule, old.span, self.edits))) {
            faults.push(self.fault(
                format!("it led to this {} finding: {}", new.rule.name(), new.message),
                &[new.span],
                files,
            ));
        }
        Ok(if faults.is_empty() { Ok(after) } else { Err(faults) })
    }

    /// The targets that are still in a report, at their new places. The others go to `fixed`.
    fn remaining(&self, report: &Report, fixed: &mut Vec<(String, String)>) -> Vec<Target> {
        let (shown, mut left) = (report.shown(), Vec::new());
        for (at, mut target) in self.targets.iter().cloned().enumerate() {
            let is_edited = self.edits.iter().any(|it| it.span.file == target.span.file);
            target.rejected.iter_mut().for_each(|(.., has_changed)| *has_changed |= is_edited);
            let own = self.batch.iter().find(|it| it.targets.contains(&at));
            match shown.iter().find(|it| is_same(it, target.rule, target.span, self.edits)) {
                Some(now) => left.push(Target { span: now.span, ..target }),
                None => {
                    fixed.push((target.place, own.map_or("cured by another edit", |it| &it.proposal.title).to_owned()))
                }
            }
        }
        left
    }

    /// The suspects are the choices that edit the items at `places`, or else their files, or else all.
    fn fault(&self, reason: String, places: &[Span], files: &Files<'_>) -> Fault {
        let item = |edit: &Edit| {
            let source = files.editable(edit.span.file).ok()?;
            let is_item =
                |kind| matches!(kind, SyntaxKind::FN | SyntaxKind::STRUCT | SyntaxKind::ENUM | SyntaxKind::STATIC);
            Some(moved(source.span(&source.around(edit.span).find(|it| is_item(it.kind()))?), self.edits))
        };
        let tests: [&dyn Fn(&Edit) -> bool; 3] = [
            &|edit| item(edit).is_some_and(|item| places.iter().any(|it| item.contains(*it))),
            &|edit| places.iter().any(|it| it.file == edit.span.file),
            &|_| true,
        ];
        let suspects = |test: &dyn Fn(&Edit) -> bool| {
            (0..self.batch.len()).filter(|at| self.batch[*at].proposal.edits.iter().any(test)).collect::<BTreeSet<_>>()
        };
        Fault { reason, suspects: tests.into_iter().map(suspects).find(|it| !it.is_empty()).unwrap_or_default() }
    }
}

/// Whether a finding after the edits is the one that was at `span`. An edit may have made its code longer.
fn is_same(now: &Shown, rule: Rule, span: Span, edits: &[Edit]) -> bool {
    let then = moved(span, edits);
    let is_touched =
        edits.iter().any(|it| it.span.file == span.file && it.span.start <= span.end && span.start <= it.span.end);
    now.rule == rule && (now.span == then || is_touched && (now.span.file, now.span.start) == (then.file, then.start))
}

fn plan_of<'a>(state: &'a State, target: &Target) -> Option<&'a Plan> {
    state.plans.iter().find(|it| (it.rule, it.span) == (target.rule, target.span))
}

fn can_write(state: &State, proposal: &Proposal) -> bool {
    proposal.edits.iter().all(|edit| state.files.iter().any(|it| it.id == edit.span.file && is_writable(it)))
}

fn explain(state: &mut State, targets: &[Target]) -> Vec<(String, String)> {
    let mut left = Vec::new();
    for target in targets {
        let mut reasons: Vec<String> = target.rejected.iter().map(|(_, reason, _)| reason.clone()).collect();
        if let Some(plan) = plan_of(state, target) {
            reasons.extend(
                plan.proposals.iter().any(|it| !can_write(state, it)).then(|| "a file is read-only".to_owned()),
            );
            reasons.extend(plan.obstacles.iter().cloned());
        }
        let reason =
            if reasons.is_empty() { "no cure is known for code of this form".to_owned() } else { reasons.join("; ") };
        state.report.leave_unfixed(target.rule, target.span, &reason);
        left.push((target.place.clone(), reason));
    }
    left
}
