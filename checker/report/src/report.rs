//! Decides which findings are shown, and at what level.

mod merge;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use det_check_ir::remark::{Cause, Harmless, Inflow, Reader, Remark, RemarkKind};
use det_check_ir::{AssumedCall, Detail, FileId, Finding, Flow, Outcome, Rule, Sink, Span};

use crate::baseline::{self, Baseline, BaselineChange, BaselineError, Entry, Key, Site};
use crate::comments::{Comments, Suppression};
use crate::diagnostic::{Diagnostic, Label, Severity};
use crate::policy::{Coverage, Level, Policy};
use crate::remarks::Remarks;
use crate::sources::{SourceFile, Sources};
use crate::wording;

/// The findings of one run, as the user is to see them.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) sources: Sources,
    /// Errors first, then by place.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The findings that only `explain` shows, each with the reason.
    pub(crate) hidden: Vec<(Diagnostic, &'static str)>,
    pub(crate) harmless: Vec<(Rule, Span, Harmless)>,
    pub(crate) inflows: Vec<(Rule, Span, Inflow)>,
    pub(crate) assumed: Vec<AssumedCall>,
    pub(crate) tally: Tally,
    /// The entries of an up-to-date baseline.
    recorded: Vec<Entry>,
    change: BaselineChange,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) counted: BTreeMap<Rule, usize>,
    pub(crate) baselined: usize,
    pub(crate) suppressed: usize,
    pub(crate) excluded: usize,
    pub(crate) inputs: usize,
    pub(crate) functions_checked: u32,
    pub(crate) functions_unanalyzed: u32,
}

/// A finding that no comment or setting has removed.
struct Candidate {
    diagnostic: Diagnostic,
    entry: Entry,
    level: Level,
}

/// The state of [`Report::new`] until the baseline's turn.
struct Sieve<'a> {
    sources: &'a Sources,
    policy: &'a Policy,
    coverage: &'a Coverage,
    remarks: &'a Remarks<'a>,
    hidden: Vec<(Diagnostic, &'static str)>,
    comments: Comments,
    tally: Tally,
    candidates: Vec<Candidate>,
}

impl Report {
    pub fn new(
        outcome: Outcome,
        sources: Sources,
        policy: &Policy,
        coverage: &Coverage,
        baseline: Option<&Baseline>,
    ) -> Report {
        Report::with_remarks(outcome, &[], sources, policy, coverage, baseline)
    }

    #[doc(hidden)]
    pub fn with_remarks(
        outcome: Outcome,
        remarks: &[Remark],
        sources: Sources,
        policy: &Policy,
        coverage: &Coverage,
        baseline: Option<&Baseline>,
    ) -> Report {
        let Outcome { findings, functions_checked, functions_unanalyzed, mut assumed } = outcome;
        let comments = Comments::scan(&sources);
        let inputs = comments.inputs.len();
        let tally = Tally { inputs, functions_checked, functions_unanalyzed, ..Tally::default() };
        let harmless = remarks.iter().filter_map(|it| match &it.kind {
            RemarkKind::Harmless(reason) => Some((it.rule, it.span, reason.clone())),
            _ => None,
        });
        let inflows = remarks.iter().filter_map(|it| match &it.kind {
            RemarkKind::Inflow(inflow) => Some((it.rule, it.span, inflow.clone())),
            _ => None,
        });
        let (harmless, inflows, remarks) = (harmless.collect(), inflows.collect(), &Remarks::new(remarks));
        let (hidden, candidates) = Default::default();
        let mut sieve = Sieve { sources: &sources, policy, coverage, remarks, hidden, comments, tally, candidates };
        for finding in merge::by_origin(findings, &sources, remarks) {
            sieve.add_finding(finding);
        }
        sieve.add_idle_comments();
        let Sieve { tally, mut candidates, hidden, .. } = sieve;
        add_fingerprints(&mut candidates);

        assumed.sort_by_cached_key(|call| (sources.sort_key(call.span), call.function.clone(), call.krate.clone()));
        assumed.dedup();
        let change = BaselineChange::default();
        let mut report = Report {
            sources,
            diagnostics: Vec::new(),
            hidden,
            harmless,
            inflows,
            assumed,
            tally,
            recorded: Vec::new(),
            change,
        };
        match baseline {
            Some(baseline) => report.add_against(baseline, candidates, policy, coverage),
            None => candidates.into_iter().for_each(|candidate| report.add_new(candidate)),
        }
        let sources = &report.sources;
        report.diagnostics.sort_by_key(|it| (it.severity, sources.sort_key(it.primary.span), it.rule));
        report
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Records every error and warning, and keeps the old entries that this run could not judge.
    pub fn write_baseline(&self, path: &Path) -> Result<BaselineChange, BaselineError> {
        baseline::write(path, self.recorded.iter().collect())?;
        Ok(BaselineChange { total: self.recorded.len(), ..self.change })
    }

    fn add_new(&mut self, Candidate { diagnostic, entry, level }: Candidate) {
        let severity = match level {
            Level::Allow => return self.hidden.push((diagnostic, "its rule is off")),
            Level::Count => {
                *self.tally.counted.entry(diagnostic.rule).or_default() += 1;
                return self.hidden.push((diagnostic, "its rule is only counted"));
            }
            Level::Warn => Severity::Warning,
            Level::Deny => Severity::Error,
        };
        self.diagnostics.push(Diagnostic { severity, ..diagnostic });
        self.recorded.push(entry);
        self.change.added += 1;
    }

    fn add_against(&mut self, baseline: &Baseline, candidates: Vec<Candidate>, policy: &Policy, coverage: &Coverage) {
        let assigned =
            baseline.assign(&candidates.iter().map(|candidate| &candidate.entry).collect::<Vec<_>>(), &self.sources);
        let known: BTreeSet<Key> = baseline.entries.iter().map(|(entry, _)| entry.key()).collect();
        for (mut candidate, index) in candidates.into_iter().zip(&assigned) {
            let Some(index) = *index else {
                if known.contains(&candidate.entry.key()) {
                    let note = "the baseline has fewer findings like this one here; any of them may be the new one";
                    candidate.diagnostic.notes.push(note.to_owned());
                }
                self.add_new(candidate);
                continue;
            };
            self.tally.baselined += usize::from(candidate.level != Level::Allow);
            // A run with unusual flags must not make an entry depend on them.
            let is_plain = candidate.entry.seen_with.is_empty();
            self.recorded.push(if is_plain { candidate.entry } else { baseline.entries[index].0.clone() });
            self.hidden.push((candidate.diagnostic, "it is in the baseline"));
        }

        let used: BTreeSet<usize> = assigned.into_iter().flatten().collect();
        let file = self.sources.push(SourceFile::new(baseline.path.clone(), baseline.text.as_str(), None));
        for (_, (entry, heading)) in baseline.entries.iter().enumerate().filter(|(index, _)| !used.contains(index)) {
            let policy = policy.of(&entry.package);
            if is_followed(entry.rule, policy.level(entry.rule)) && entry.would_be_seen(&self.sources, coverage) {
                self.change.removed += 1;
                if policy.level(Rule::UnusedSuppression) != Level::Allow {
                    self.diagnostics.push(stale(entry, file, heading));
                }
            } else {
                self.change.unchecked += 1;
                self.recorded.push(entry.clone());
            }
        }
    }
}

impl Sieve<'_> {
    fn add_finding(&mut self, mut finding: Finding) {
        let rule = finding.rule;
        let mut is_suppressed = self.comments.suppress(rule, finding.span);

        if let Detail::Leak { flows, .. } = &mut finding.detail {
            let said = self.remarks.about(rule, finding.span);
            let before = flows.len();
            flows.retain(|flow| {
                // Only the engine knows whose exported function an `api` flow leaves through.
                let package = self.sources.file(flow.sink_span.file).package.as_ref().unwrap_or(&finding.package);
                flow.sink == Sink::Api || self.policy.of(package).is_on(flow.sink)
            });
            if flows.is_empty() && before > 0 {
                return;
            }
            // A comment may stand at the function that is the sink, or at the code that is shown for it.
            let is_allowed = |flow: &mut Flow| {
                let places = [Some(flow.sink_span), said.path(Some(flow)).leaves_at].into_iter().flatten();
                places.filter(|span| self.comments.suppress(rule, *span)).count() > 0
            };
            let allowed: Vec<_> = flows.extract_if(.., is_allowed).collect();
            if flows.is_empty() && !allowed.is_empty() {
                (*flows, is_suppressed) = (allowed, true);
            }
        }
        let shown = if let Detail::Leak { flows, .. } = &finding.detail { flows.as_slice() } else { &[] };

        let diagnostic = wording::describe(&finding, self.sources, self.remarks);
        let is_visible = self.policy.of(&finding.package).level(rule) != Level::Allow;
        if self.policy.excluded.contains(&finding.span.file) {
            self.tally.excluded += usize::from(is_visible);
            self.hidden.push((diagnostic, "its file is excluded"));
        } else if is_suppressed {
            self.tally.suppressed += usize::from(is_visible);
            self.hidden.push((diagnostic, "a comment suppresses it"));
        } else {
            let site = Site {
                sinks: shown.iter().map(|flow| flow.sink_span).collect(),
                steps: shown.iter().take(1).flat_map(|flow| &flow.steps).map(|step| step.span).collect(),
                package: finding.package.clone(),
                item: finding.item.clone(),
                other_items: self.remarks.about(rule, finding.span).other_items(),
                span: finding.span,
            };
            let said = self.remarks.about(rule, finding.span);
            let is_by_debug = |kind: &RemarkKind| {
                matches!(kind, RemarkKind::Cause(Cause { reader: Reader::Trait(name), .. }) if name == "Debug")
                    .then_some(())
            };
            // A table's order in the text of a panic that fires in any case is not worth an error.
            let is_minor = rule == Rule::HashOrder
                && !shown.is_empty()
                && shown.iter().all(|flow| said.path(Some(flow)).is_only_message)
                && said.find(is_by_debug).is_some();
            let levels = &self.policy.of(&finding.package).levels;
            self.add(diagnostic, &site, (is_minor && !levels.contains_key(&rule)).then_some(Level::Count));
        }
    }

    /// Reports the comments that are malformed or suppress nothing.
    fn add_idle_comments(&mut self) {
        let mut idle = std::mem::take(&mut self.comments.malformed);
        let mut unused: BTreeMap<Span, Vec<String>> = BTreeMap::new();
        for suppression in self.comments.suppressions.iter().filter(|it| !it.used && self.would_have_used(it)) {
            unused.entry(suppression.comment).or_default().push(format!("`{}`", suppression.rule.name()));
        }
        for (comment, rules) in unused {
            let message = format!("there is no {} finding here to suppress", rules.join(" or "));
            let help = "remove the rule from the comment, or move the comment to the finding's origin or sink";
            idle.push(Diagnostic::new(Rule::UnusedSuppression, &message, Label::new(comment, "unused"), help));
        }
        idle.sort_by_key(|diagnostic| self.sources.sort_key(diagnostic.primary.span));
        for diagnostic in idle {
            let span = diagnostic.primary.span;
            let package = self.sources.file(span.file).package.clone().unwrap_or_default();
            let is_checked = self.coverage.files.contains(&span.file) && !self.policy.excluded.contains(&span.file);
            if is_checked && !self.is_excused(span) {
                self.add(
                    diagnostic,
                    &Site {
                        package,
                        item: String::new(),
                        other_items: Vec::new(),
                        span,
                        sinks: Vec::new(),
                        steps: Vec::new(),
                    },
                    None,
                );
            }
        }
    }

    /// Whether `allow(unused-suppression)` covers a comment, or the same code as it does.
    fn is_excused(&mut self, comment: Span) -> bool {
        let covered = self.comments.suppressions.iter().find(|it| it.comment == comment).map(|it| it.covers);
        self.comments.suppress(Rule::UnusedSuppression, covered.unwrap_or(comment))
    }

    /// Whether this run has seen all the findings that the suppression could be there for.
    fn would_have_used(&self, suppression: &Suppression) -> bool {
        let Coverage { partly_checked, narrowed_by, functions, .. } = self.coverage;
        let package = self.sources.file(suppression.comment.file).package.as_deref().unwrap_or_default();
        let is_compiled = |code: Span| {
            functions.range(Span { end: code.start, ..code }..).next().is_some_and(|name| code.contains(*name))
        };
        suppression.rule != Rule::UnusedSuppression
            && is_followed(suppression.rule, self.policy.of(package).level(suppression.rule))
            && !partly_checked.contains(package)
            && narrowed_by.is_empty()
            && suppression.conditional.is_none_or(is_compiled)
    }

    fn add(&mut self, diagnostic: Diagnostic, site: &Site, level: Option<Level>) {
        let level = level.unwrap_or_else(|| self.policy.of(&site.package).level(diagnostic.rule));
        let entry = Entry::new(diagnostic.rule, site, self.sources, self.coverage);
        self.candidates.push(Candidate { diagnostic, entry, level });
    }
}

/// The engine finds every rule at any level, except that it skips `platform` where that is off.
fn is_followed(rule: Rule, level: Level) -> bool {
    rule != Rule::Platform || level != Level::Allow
}

fn add_fingerprints(candidates: &mut [Candidate]) {
    let mut occurrences: BTreeMap<Key, usize> = BTreeMap::new();
    for Candidate { diagnostic, entry, .. } in candidates {
        let occurrence = occurrences.entry(entry.key()).or_default();
        *occurrence += 1;
        diagnostic.fingerprint = format!("{}:{occurrence}", entry.digest());
    }
}

/// It is never an error, since fixing a finding must not fail a build.
fn stale(entry: &Entry, file: FileId, heading: &Range<usize>) -> Diagnostic {
    let around = if entry.item.is_empty() { &entry.file } else { &entry.item };
    let message = format!("stale baseline entry: `{around}` has no {} finding at `{}`", entry.rule.name(), entry.code);
    let label = Label::new(Span { file, start: heading.start as u32, end: heading.end as u32 }, "matches nothing");
    let help = "run `cargo det-check baseline` to remove it";
    let fingerprint = format!("{}:stale", entry.digest());
    Diagnostic { fingerprint, ..Diagnostic::new(Rule::UnusedSuppression, &message, label, help) }
}
