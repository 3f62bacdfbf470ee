//! Turning what the analysis recorded into findings.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::{Detail, Finding, Flow, FnId, Gap, Outcome, Rule, Span};

use crate::domain::{OriginId, Trace};
use crate::engine::Engine;
use crate::record::{Destination, Record, Standing};

/// How many sinks one finding shows.
const MOST_FLOWS: usize = 500;

impl Engine<'_> {
    pub(crate) fn outcome(&self) -> Outcome {
        let mut outcome = Outcome { assumed: self.assumed.borrow().iter().cloned().collect(), ..Outcome::default() };
        outcome.findings = self.leaks();
        outcome.findings.extend(self.contract_findings());
        self.add_gaps(&mut outcome);
        outcome
    }

    pub(crate) fn finding(&self, rule: Rule, span: Span, function: FnId, detail: Detail) -> Finding {
        let function = self.program.function(function);
        Finding {
            rule,
            span,
            item: function.path.clone(),
            package: self.program.krate(function.krate).package.clone(),
            detail,
        }
    }

    fn leaks(&self) -> Vec<Finding> {
        let record = self.record.borrow();
        let mut by_place: BTreeMap<(Span, Rule), (OriginId, Vec<Flow>)> = BTreeMap::new();
        for ((id, destination), (trace, entry)) in arrivals(&record) {
            let origin = record.origin(id);
            let counts = match origin.standing {
                Standing::Latent(_) => origin.raced,
                Standing::Relayed(_) | Standing::Supposed => false,
                _ => true,
            };
            let (Destination::Sink(sink, exit, sink_span), true) = (destination, counts) else { continue };
            // A macro that picks one of its own branches at random also has a panic for when it has none.
            if (origin.source.rule, sink, sink_span) == (Rule::Concurrency, det_check_ir::Sink::Panic, origin.span) {
                continue;
            }
            let mut steps = trace.steps();
            steps.retain(|step| {
                step.kind == det_check_ir::StepKind::Ties || (step.span != sink_span && step.span != origin.span)
            });
            let entry = entry.map(|id| self.program.function(id).path.clone());
            let (_, flows) = by_place.entry((origin.span, origin.source.rule)).or_insert((id, Vec::new()));
            flows.push(Flow { sink, exit, sink_span, steps, entry });
        }
        let finding = |((span, rule), (id, mut flows)): (_, (_, Vec<Flow>))| {
            // A path that needs no guess about a caller is the most convincing, and a panic the least.
            let rank = |flow: &Flow| {
                (
                    flow.exit.is_some(),
                    flow.exit == Some(det_check_ir::ApiExit::Callback),
                    flow.sink == det_check_ir::Sink::Panic,
                    flow.steps.len(),
                    flow.sink,
                    flow.sink_span,
                )
            };
            flows.sort_by_key(rank);
            let mut seen = BTreeSet::new();
            flows.retain(|flow| seen.insert((flow.sink, flow.sink_span)));
            // Each kind of sink keeps a path, since a package may turn off the others.
            let mut kinds = BTreeSet::new();
            let mut count = 0;
            flows.retain(|flow| {
                count += 1;
                kinds.insert(flow.sink) || count <= MOST_FLOWS
            });
            let origin = record.origin(id);
            self.finding(rule, span, origin.function, Detail::Leak { source: origin.source.clone(), flows })
        };
        by_place.into_iter().map(finding).collect()
    }

    fn add_gaps(&self, outcome: &mut Outcome) {
        let problem = |gap: &Gap| Detail::Problem { reason: gap.reason.clone() };
        let failures = &self.record.borrow().failures;
        let failed: BTreeSet<_> = failures.keys().map(|id| self.program.function(*id).path.clone()).collect();
        outcome
            .findings
            .extend(failures.iter().map(|(id, gap)| self.finding(Rule::Unanalyzed, gap.span, *id, problem(gap))));
        let mut counted = BTreeSet::new();
        for id in self.program.functions().iter().copied() {
            let (function, is_selected) = (self.program.function(id), self.is_selected(id));
            let gap = self.body(id).and_then(|body| body.gaps.first().cloned());
            if let Some(gap) = gap.as_ref().filter(|_| is_selected || self.memo.was_analysed(id)) {
                outcome.findings.push(self.finding(Rule::Unanalyzed, gap.span, id, problem(gap)));
            }
            // A library that is built a second time with its tests has its functions twice.
            if is_selected && counted.insert((function.span, function.path.clone())) {
                let is_whole = gap.is_none() && !failed.contains(&function.path);
                *if is_whole { &mut outcome.functions_checked } else { &mut outcome.functions_unanalyzed } += 1;
            }
        }
        let functions = self.program.functions();
        for gap in self.program.gaps() {
            let neighbour = functions
                .iter()
                .map(|id| self.program.function(*id))
                .find(|it| it.span.is_some_and(|it| it.file == gap.span.file));
            let krate = neighbour.map(|function| self.program.krate(function.krate));
            let (item, package) = krate.map_or_else(Default::default, |it| (it.name.clone(), it.package.clone()));
            outcome.findings.push(Finding {
                rule: Rule::Unanalyzed,
                span: gap.span,
                item,
                package,
                detail: problem(&gap),
            });
        }
    }
}

/// The recorded arrivals, and those by way of a thread that was analysed before it was sent anything.
fn arrivals(record: &Record) -> BTreeMap<(OriginId, Destination), (Trace, Option<FnId>)> {
    let mut all: BTreeMap<_, _> =
        record.arrivals.iter().map(|(key, it)| (*key, (it.trace.clone(), it.entry))).collect();
    let mut onward: BTreeMap<OriginId, Vec<_>> = BTreeMap::new();
    for ((id, destination), arrival) in &record.arrivals {
        match record.origin(*id).standing {
            Standing::Latent(_) => onward.entry(*id).or_default().push((*destination, arrival)),
            Standing::Relayed(latent) => onward.entry(latent).or_default().push((*destination, arrival)),
            _ => {}
        }
    }
    let mut pending: Vec<_> = all.keys().copied().collect();
    while let Some(key @ (id, destination)) = pending.pop() {
        let Destination::Thread(latent) = destination else { continue };
        for (next, arrival) in onward.get(&latent).into_iter().flatten() {
            if !all.contains_key(&(id, *next)) {
                all.insert((id, *next), (all[&key].0.then(&arrival.trace), arrival.entry));
                pending.push((id, *next));
            }
        }
    }
    all
}
