//! What is wrong with a sequence, and the test of whether a smaller one still shows it.

use std::path::Path;
use std::time::Duration;

use det_check_rerun::Threshold;
use det_check_rerun::shared::{Demand, Result, sleep};

use crate::catalog::Catalog;
use crate::harness::{Harness, Status, Trace};
use crate::plan::Plan;
use crate::sequence::{Sequence, calls};

/// A clock in whole seconds has moved after this.
pub(crate) const CLOCK_DELAY: Duration = Duration::from_millis(1050);
/// A smaller sequence need not differ in more pairs of runs than this share.
const OFTEN: f64 = 0.25;
/// How many runs of a sequence share a process, for one that differs often and one that does so rarely.
const FEW_PAIRS: usize = 8;
const MANY_PAIRS: usize = 64;
const MOST_SAMPLES: u32 = 512;
/// The other symptoms must show in each of this many runs, so that variation is not taken for them.
const STEADY_RUNS: usize = 3;

pub(crate) struct Bench<'a> {
    pub(crate) catalog: &'a Catalog,
    pub(crate) plan: &'a Plan,
    pub(crate) harness: Harness<'a>,
    /// Built against the other version.
    pub(crate) other: Option<Harness<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Symptom {
    Varies { is_delayed: bool },
    Failure,
    Changed,
    Panic { place: String },
    Property,
}

/// A sequence whose last step shows the symptom.
#[derive(Clone)]
pub(crate) struct Suspect {
    pub(crate) symptom: Symptom,
    pub(crate) sequence: Sequence,
}

/// Suspects with the same key count as one fault.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) kind: &'static str,
    pub(crate) function: Option<usize>,
    pub(crate) place: String,
}

/// What a program with these steps would print, and how it would stop early.
#[derive(PartialEq)]
struct Shown {
    text: String,
    stop: Option<Status>,
}

impl Symptom {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Symptom::Varies { .. } => "varies",
            Symptom::Failure => "failure",
            Symptom::Changed => "changed",
            Symptom::Panic { .. } => "panic",
            Symptom::Property => "property",
        }
    }
}

impl Suspect {
    /// Absent if the library has declared it, or if it involves no call.
    pub(crate) fn key(&self, catalog: &Catalog) -> Option<Key> {
        let (kind, function) = (self.symptom.kind(), self.culprit(catalog)?);
        match &self.symptom {
            Symptom::Varies { .. }
                if self.causes(catalog).iter().any(|it| catalog.functions[*it].is_declared_to_vary) =>
            {
                None
            }
            // A place in std or a dependency serves many faults.
            Symptom::Panic { place } => {
                let is_elsewhere = Path::new(place).has_root() || place.starts_with("library/");
                Some(Key { kind, function: is_elsewhere.then_some(function), place: place.clone() })
            }
            _ => Some(Key { kind, function: Some(function), place: String::new() }),
        }
    }

    /// The function that is most likely at fault.
    pub(crate) fn culprit(&self, catalog: &Catalog) -> Option<usize> {
        let (causes, steps) = (self.causes(catalog), &self.sequence.steps);
        let led = causes.iter().rev().find(|it| !catalog.functions[**it].leads.is_empty());
        match self.symptom {
            Symptom::Failure => calls(catalog, &steps[steps.iter().position(|it| it.is_trial)?..]).next(),
            Symptom::Varies { .. } if led.is_some() => led.copied(),
            _ => causes.last().copied().or_else(|| calls(catalog, steps).next_back()),
        }
    }

    /// The calls that the last step depends on.
    pub(crate) fn causes(&self, catalog: &Catalog) -> Vec<usize> {
        let last = self.sequence.steps.len().checked_sub(1);
        last.map_or(Vec::new(), |it| calls(catalog, &self.sequence.slice(catalog, it)).collect())
    }
}

impl Bench<'_> {
    /// What a smaller sequence must show, if this one shows its symptom in processes of its own.
    pub(crate) fn demand(&self, suspect: &Suspect) -> Result<Option<Threshold>> {
        let once = Threshold { probability: 1.0, samples: 1, replications: 1 };
        if suspect.symptom != (Symptom::Varies { is_delayed: false }) {
            let shows_twice = self.shows(suspect, once)? && self.shows(suspect, once)?;
            return Ok(shows_twice.then_some(once));
        }
        for (pairs, processes) in [(FEW_PAIRS, 4), (MANY_PAIRS, 16)] {
            let mut samples = Vec::new();
            for _ in 0..processes {
                samples.extend(self.differences(suspect, pairs)?);
            }
            let rate = samples.iter().filter(|it| **it).count() as f64 / samples.len().max(1) as f64;
            if rate > 0.0 {
                let mut threshold = at_rate(OFTEN.min(rate / 2.0));
                // A lucky estimate would ask more of the smaller sequences than this one gives.
                while threshold.samples < MOST_SAMPLES && !self.shows(suspect, threshold)? {
                    threshold = at_rate(threshold.probability / 2.0);
                }
                return Ok(Some(threshold));
            }
        }
        Ok(None)
    }

    pub(crate) fn shows(&self, suspect: &Suspect, threshold: Threshold) -> Result<bool> {
        let steps = &suspect.sequence.steps;
        let run = |harness: &Harness<'_>, with_trial| self.steady(harness, &suspect.sequence, with_trial);
        if let Symptom::Varies { .. } = suspect.symptom {
            let mut samples = Vec::new();
            return Demand::of(threshold).is_met(|| {
                if samples.is_empty() {
                    let pairs = if threshold.samples as usize > 2 * MANY_PAIRS { MANY_PAIRS } else { FEW_PAIRS };
                    samples = self.differences(suspect, pairs)?;
                }
                Ok(samples.pop().unwrap_or(false))
            });
        }
        let Some(trace) = run(&self.harness, true)? else { return Ok(false) };
        let here = shown(&suspect.sequence, &trace);
        let differs = |there: Option<Trace>| {
            there
                .map(|it| shown(&suspect.sequence, &it))
                .is_some_and(|it| it.text != here.text || it.stop.is_some() != here.stop.is_some())
        };
        Ok(match (&suspect.symptom, &self.other) {
            (Symptom::Failure, _) => {
                let has_failed =
                    steps.iter().zip(&trace.steps).any(|(step, seen)| step.is_trial && seen.status == Status::Failed);
                has_failed && differs(run(&self.harness, false)?)
            }
            (Symptom::Changed, Some(other)) => differs(run(other, true)?),
            (Symptom::Panic { place }, _) => {
                let is_there = matches!(&here.stop, Some(Status::Panicked { place: it, .. }) if it == place);
                is_there
                    && trace.steps.len() == steps.len()
                    && !steps.last().is_some_and(|it| self.catalog.ops[it.op].may_panic)
            }
            _ => here.stop.is_none() && trace.steps.last().is_some_and(|it| it.text == "false"),
        })
    }

    /// For each of some pairs of runs, in two processes, whether they differ.
    fn differences(&self, suspect: &Suspect, pairs: usize) -> Result<Vec<bool>> {
        let copies = vec![suspect.sequence.clone(); pairs];
        let first = self.harness.run_once(&copies, true)?;
        if suspect.symptom == (Symptom::Varies { is_delayed: true }) {
            sleep(CLOCK_DELAY)?;
        }
        let second = self.harness.run_once(&copies, true)?;
        let differ = |(left, right): (&Trace, &Trace)| {
            !left.is_aborted && !right.is_aborted && shown(&suspect.sequence, left) != shown(&suspect.sequence, right)
        };
        Ok(first.iter().zip(&second).map(differ).collect())
    }

    /// What the sequence shows, if that is the same each time.
    fn steady(&self, harness: &Harness<'_>, sequence: &Sequence, with_trial: bool) -> Result<Option<Trace>> {
        let mut traces = harness.run_once(&vec![sequence.clone(); STEADY_RUNS], with_trial)?;
        // With a static, a second run in one process may differ. Only the program of a failure makes two.
        if !sequence.steps.iter().any(|it| it.is_trial) && traces.iter().any(|it| *it != traces[0]) {
            traces.truncate(1);
            for _ in 1..STEADY_RUNS {
                traces.extend(harness.run_once(std::slice::from_ref(sequence), with_trial)?);
            }
        }
        let is_steady = traces.iter().all(|it| !it.is_aborted && *it == traces[0]);
        Ok(traces.pop().filter(|_| is_steady))
    }
}

fn at_rate(probability: f64) -> Threshold {
    Threshold { probability, samples: MOST_SAMPLES.min((4.0 / probability) as u32), replications: 2 }
}

fn shown(sequence: &Sequence, trace: &Trace) -> Shown {
    let mut text = String::new();
    for (_, seen) in sequence.steps.iter().zip(&trace.steps).filter(|(step, _)| !step.is_trial) {
        text += &seen.text;
        if !matches!(seen.status, Status::Done | Status::Failed) {
            return Shown { text, stop: Some(seen.status.clone()) };
        }
    }
    Shown { text, stop: None }
}
