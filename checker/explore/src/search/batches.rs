//! The loop of the search, and the comparisons that make a sequence a suspect.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use det_check_ir::Rule;
use det_check_rerun::shared::{Result, sleep};
use fastrand::Rng;

use super::experience::{Experience, choose};
use super::generator::{Knowledge, generate};
use super::menu::Menu;
use crate::catalog::{Kind, Mode};
use crate::constants::Dictionary;
use crate::harness::{Seen, Status, Trace};
use crate::plan::Budget;
use crate::sequence::{Sequence, Step, keep};
use crate::symptom::{Bench, CLOCK_DELAY, Key, Suspect, Symptom};

const BATCH: u64 = 128;
const SUSPECTS_FOR_A_KEY: usize = 3;
/// After this many sequences with the same fault, the search turns elsewhere.
const ENOUGH: u32 = 12;
/// Such a panic is about the machine's limits, as running out of memory is.
const LIMITS: [&str; 2] = ["capacity overflow", "failed to spawn thread"];

#[derive(Default)]
pub(crate) struct Found {
    /// The shortest few for each fault and symptom.
    pub(crate) suspects: BTreeMap<Key, Vec<Suspect>>,
    pub(crate) is_called: Vec<bool>,
    pub(crate) sequences: u64,
    pub(crate) aborted: u64,
}

struct Search<'a> {
    bench: &'a Bench<'a>,
    menu: Menu,
    experience: Experience,
    found: Found,
    counts: BTreeMap<Key, u32>,
}

// det-check: allow(time) the budget is in seconds unless `--sequences` is given
pub(crate) fn search(
    bench: &Bench<'_>,
    usable: &[bool],
    dictionary: &Dictionary,
    progress: &dyn Fn(&str),
) -> Result<Found> {
    let Bench { catalog, plan, harness, .. } = bench;
    let (menu, experience) = (Menu::new(catalog, usable), Experience::new(catalog));
    let mut search = Search { bench, menu, experience, found: Found::default(), counts: BTreeMap::new() };
    let (start, mut rng) = (Instant::now(), Rng::with_seed(plan.seed));
    let has_clock = plan.checks.varies && catalog.leads.iter().any(|it| it.rule == Rule::Time);
    let mut waiting: Option<(Instant, Vec<Sequence>, Vec<Trace>)> = None;
    loop {
        let size = match plan.budget {
            Budget::Time(limit) => BATCH * u64::from(start.elapsed() < limit || search.found.sequences == 0),
            Budget::Sequences(limit) => BATCH.min(limit - search.found.sequences),
        };
        let batch = search.generate(size, dictionary, &mut rng);
        let wait = |since: Instant| CLOCK_DELAY.saturating_sub(since.elapsed());
        if let Some((since, old, first)) = waiting.take_if(|it| batch.is_empty() || wait(it.0) == Duration::ZERO) {
            sleep(wait(since))?;
            search.compare(&old, &first, &harness.run_again(&old, &first)?, &Symptom::Varies { is_delayed: true });
        }
        if batch.is_empty() {
            return Ok(Found { is_called: search.experience.is_called, ..search.found });
        }
        let first = harness.run(&batch, true)?;
        search.examine(&batch, &first)?;
        batch
            .iter()
            .zip(&first)
            .for_each(|(sequence, trace)| search.experience.learn(catalog, sequence, trace, &mut rng));
        search.found.sequences += batch.len() as u64;
        search.found.aborted += first.iter().filter(|it| it.is_aborted).count() as u64;
        if has_clock && waiting.is_none() {
            waiting = Some((Instant::now(), batch, first));
        }
        let (sequences, suspects) = (search.found.sequences, search.found.suspects.len());
        progress(&format!("Exploring {}: {sequences} sequences, {suspects} suspected", catalog.package));
    }
}

impl Search<'_> {
    fn generate(&self, size: u64, dictionary: &Dictionary, rng: &mut Rng) -> Vec<Sequence> {
        let (Search { menu, experience, .. }, catalog, checks) = (self, self.bench.catalog, self.bench.plan.checks);
        let (known, aims) =
            (Knowledge { catalog, menu, experience, dictionary, checks }, experience.aims(catalog, menu, checks));
        (0..size).filter_map(|_| Some(generate(known, menu.calls[choose(&aims, rng)?], rng.u64(..)))).collect()
    }

    fn examine(&mut self, batch: &[Sequence], first: &[Trace]) -> Result<()> {
        let Bench { plan, harness, other, .. } = self.bench;
        if plan.checks.varies {
            self.compare(batch, first, &harness.run_again(batch, first)?, &Symptom::Varies { is_delayed: false });
        }
        if let Some(other) = other {
            self.compare(batch, first, &other.run_again(batch, first)?, &Symptom::Changed);
        }
        if plan.checks.panics {
            batch.iter().zip(first).for_each(|(sequence, trace)| self.find_panics(&sequence.steps, trace));
        }
        if plan.checks.failures {
            let (trials, with): (Vec<Sequence>, Vec<Trace>) =
                batch.iter().zip(first).flat_map(|(it, trace)| self.trials(it, trace)).unzip();
            self.compare(&trials, &with, &harness.run(&trials, false)?, &Symptom::Failure);
        }
        Ok(())
    }

    fn compare(&mut self, batch: &[Sequence], first: &[Trace], second: &[Trace], symptom: &Symptom) {
        let differs = |left: &Seen, right: &Seen| match (&left.status, &right.status) {
            // Lines move between versions.
            (Status::Panicked { .. }, Status::Panicked { .. }) if *symptom == Symptom::Changed => false,
            _ => left != right,
        };
        for ((sequence, first), second) in batch.iter().zip(first).zip(second) {
            let mut pairs = sequence.steps.iter().zip(first.steps.iter().zip(&second.steps));
            if let Some(at) = pairs.position(|(step, (left, right))| !step.is_trial && differs(left, right)) {
                self.suspect(&sequence.steps, first, at, symptom.clone());
            }
        }
    }

    fn find_panics(&mut self, steps: &[Step], trace: &Trace) {
        let catalog = self.bench.catalog;
        for (at, (step, seen)) in steps.iter().zip(&trace.steps).enumerate() {
            let is_property = |arg: &usize| catalog.function_of(steps[*arg].op).is_some_and(|it| it.is_property);
            match &seen.status {
                Status::Panicked { message, .. }
                    if catalog.ops[step.op].may_panic || LIMITS.iter().any(|it| message.contains(it)) => {}
                Status::Panicked { place, .. } => {
                    self.suspect(steps, trace, at, Symptom::Panic { place: place.clone() })
                }
                _ if seen.text == "false" && step.args.iter().any(is_property) => {
                    self.suspect(steps, trace, at, Symptom::Property)
                }
                _ => {}
            }
        }
    }

    /// The sequence once for each of a few calls that failed, with that one marked, and what it then showed.
    fn trials(&self, sequence: &Sequence, trace: &Trace) -> Vec<(Sequence, Trace)> {
        let catalog = self.bench.catalog;
        let is_fair = |at: &usize| {
            let op = &catalog.ops[sequence.steps[*at].op];
            // A caller's own writer or reader is not the library's to put back.
            let is_own =
                |it: usize| catalog.ops[sequence.steps[it].op].output.is_some_and(|it| catalog.types[it.ty].is_own);
            let consumes_own = op.inputs.iter().any(|it| {
                it.held.mode == Mode::Owned && catalog.moves(it.held) && catalog.types[it.held.ty].may_borrow
            });
            let is_failed_call = trace.steps[*at].status == Status::Failed && matches!(op.kind, Kind::Call(_));
            is_failed_call && !consumes_own && sequence.written_by(catalog, *at).into_iter().all(is_own)
        };
        let trial = |trial: usize| {
            let mut is_derived = vec![false; trace.steps.len()];
            for (at, step) in sequence.steps[..trace.steps.len()].iter().enumerate() {
                is_derived[at] = step.args.iter().any(|it| *it == trial || is_derived[*it]);
            }
            let mut steps = sequence.steps[..trace.steps.len()].to_vec();
            steps[trial].is_trial = true;
            let seen = trace.steps.iter().zip(&is_derived).filter(|(_, is)| !**is).map(|(it, _)| it.clone()).collect();
            Some((
                Sequence::of(catalog, keep(&steps, |at| !is_derived[at]))?,
                Trace { steps: seen, ..Trace::default() },
            ))
        };
        (0..trace.steps.len()).filter(|it| !trace.is_aborted && is_fair(it)).take(3).filter_map(trial).collect()
    }

    /// Keeps the steps that ran before `end`, which is where the symptom shows.
    fn suspect(&mut self, steps: &[Step], trace: &Trace, end: usize, symptom: Symptom) {
        let catalog = self.bench.catalog;
        let has_run =
            |at: usize| trace.steps[at].status != Status::Skipped && catalog.ops[steps[at].op].kind != Kind::View;
        let mut steps = keep(&steps[..=end], |at| at == end || has_run(at));
        let last = steps.len().saturating_sub(1);
        let view = steps.last().and_then(|it| self.menu.types[catalog.ops[it.op].output?.ty].views.first());
        if let Some(&op) = view.filter(|_| !matches!(symptom, Symptom::Panic { .. })) {
            steps.push(Step { op, args: vec![last], ..Step::default() });
        }
        let Some(suspect) = Sequence::of(catalog, steps).map(|sequence| Suspect { symptom, sequence }) else { return };
        let Some(key) = suspect.key(catalog) else { return };
        let count = self.counts.entry(key.clone()).or_default();
        *count += 1;
        if let Some(function) = key.function.filter(|_| *count >= ENOUGH) {
            self.experience.is_caught[function] = true;
        }
        let kept = self.found.suspects.entry(key).or_default();
        kept.push(suspect);
        kept.sort_by_key(|it| (it.symptom.clone(), it.sequence.steps.len()));
        // A clock that happens to tick between two runs must not crowd out what shows with a delay.
        let alike = kept.chunk_by(|left, right| left.symptom == right.symptom);
        *kept = alike.flat_map(|it| it.iter().take(SUSPECTS_FOR_A_KEY)).cloned().collect();
    }
}
