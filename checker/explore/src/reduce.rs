//! Makes a faulty sequence small: fewer steps, shorter ways to each value, and simpler literals.

use std::collections::BTreeSet;

use det_check_rerun::Threshold;
use det_check_rerun::shared::{Result, remove_runs};

use crate::catalog::{Catalog, Kind, Literal};
use crate::literals;
use crate::sequence::{Sequence, Step, ancestors, keep};
use crate::symptom::{Bench, Suspect, Symptom};

const MOST_CANDIDATES: usize = 400;
/// Each of these takes a second.
const MOST_DELAYED_CANDIDATES: usize = 6;
const ROUNDS: usize = 3;

struct Reducer<'a> {
    bench: &'a Bench<'a>,
    catalog: &'a Catalog,
    usable: &'a [bool],
    threshold: Threshold,
    smallest: Suspect,
    /// Judging a candidate twice would give it a second chance to be lucky.
    judged: BTreeSet<Vec<Step>>,
    most: usize,
}

pub(crate) fn reduce(bench: &Bench<'_>, usable: &[bool], suspect: Suspect, threshold: Threshold) -> Result<Suspect> {
    let is_delayed = suspect.symptom == Symptom::Varies { is_delayed: true };
    let most = if is_delayed { MOST_DELAYED_CANDIDATES } else { MOST_CANDIDATES };
    let (catalog, judged) = (bench.catalog, BTreeSet::new());
    let mut reducer = Reducer { bench, catalog, usable, threshold, smallest: suspect, judged, most };
    reducer.attempt(reducer.smallest.sequence.slice(catalog, reducer.steps().len() - 1))?;
    for _ in 0..ROUNDS {
        let before = reducer.steps();
        reducer.remove_steps()?;
        reducer.shorten_ways()?;
        reducer.simplify_literals()?;
        if reducer.steps() == before {
            break;
        }
    }
    Ok(reducer.smallest)
}

impl Reducer<'_> {
    fn steps(&self) -> Vec<Step> {
        self.smallest.sequence.steps.clone()
    }

    /// Removes the steps that are only there for their effects.
    fn remove_steps(&mut self) -> Result<()> {
        let steps = self.steps();
        let essential = ancestors(&steps, (0..steps.len()).filter(|it| *it == steps.len() - 1 || steps[*it].is_trial));
        let optional: Vec<usize> =
            (0..steps.len()).filter(|it| !essential.contains(it) && self.has_effect(&steps[*it])).collect();
        remove_runs(optional, |kept| {
            let needed = ancestors(&steps, essential.iter().chain(kept).copied());
            self.attempt(keep(&steps, |at| needed.contains(&at)))
        })
    }

    /// Replaces a value by an earlier one, or makes it from fewer arguments.
    fn shorten_ways(&mut self) -> Result<()> {
        let mut from_end = 2;
        while let Some(at) = self.steps().len().checked_sub(from_end) {
            let mut candidates = self.other_ways(&self.steps(), at).into_iter();
            while let Some(candidate) = candidates.next()
                && !self.attempt(candidate)?
            {}
            from_end += 1;
        }
        Ok(())
    }

    fn other_ways(&self, steps: &[Step], at: usize) -> Vec<Vec<Step>> {
        let (catalog, step) = (self.catalog, &steps[at]);
        let (op, mut all) = (&catalog.ops[step.op], Vec::new());
        let is_used = steps.iter().any(|it| it.args.contains(&at));
        let Some(output) = op.output.filter(|_| is_used && !op.inputs.is_empty() && !step.is_trial) else { return all };
        let held = |value: usize| catalog.ops[steps[value].op].output;
        for earlier in
            (0..at).rev().filter(|it| !steps[*it].is_trial && held(*it).is_some_and(|it| it.ty == output.ty)).take(3)
        {
            let mut changed = steps.to_vec();
            changed.iter_mut().flat_map(|it| &mut it.args).filter(|it| **it == at).for_each(|it| *it = earlier);
            all.push(keep(&changed, |it| it != at));
        }
        let mut makers: Vec<usize> =
            (0..catalog.ops.len()).filter(|it| self.usable[*it] && catalog.ops[*it].output == Some(output)).collect();
        makers.retain(|it| catalog.ops[*it].inputs.len() < op.inputs.len());
        makers.sort_by_key(|it| (catalog.ops[*it].inputs.len(), catalog.function_of(*it).is_some()));
        let with = |op: usize, skipped: Option<usize>| {
            let mut rest = step.args.iter().enumerate().filter(|(index, _)| Some(*index) != skipped).map(|(_, it)| *it);
            let fitting = |wanted| rest.find(|it| held(*it).is_some_and(|it| catalog.accepts(wanted, it)));
            let args = catalog.ops[op].inputs.iter().map(|it| it.held).map(fitting).collect::<Option<_>>()?;
            let data = if let Kind::Literal(kind) = catalog.ops[op].kind { literals::simplest(kind)[0] } else { "" };
            Some([&steps[..at], &[Step { op, args, data: data.into(), is_trial: false }], &steps[at + 1..]].concat())
        };
        let choices =
            makers.into_iter().flat_map(|op| (0..step.args.len()).map(Some).chain([None]).map(move |it| (op, it)));
        let mut replacements: Vec<Vec<Step>> = choices.filter_map(|(op, skipped)| with(op, skipped)).collect();
        replacements.dedup();
        all.extend(replacements.into_iter().take(12));
        all
    }

    fn simplify_literals(&mut self) -> Result<()> {
        for (at, step) in self.steps().into_iter().enumerate() {
            let Kind::Literal(kind) = self.catalog.ops[step.op].kind else { continue };
            let mut attempt = |data: Vec<u8>| {
                let mut steps = self.steps();
                steps
                    .get_mut(at)
                    .filter(|it| it.op == step.op)
                    .into_iter()
                    .for_each(|it| it.data = literals::valid(kind, data.clone()));
                self.attempt(steps)
            };
            let mut is_simple = false;
            for simple in literals::simplest(kind).iter().map(|it| it.as_bytes()) {
                is_simple = is_simple || simple == step.data || attempt(simple.to_vec())?;
            }
            if is_simple || !matches!(kind, Literal::Text | Literal::Bytes) {
                continue;
            }
            // Whole words go first, and single letters only where there are no words to keep readable.
            let text = String::from_utf8_lossy(&step.data);
            let mut units: Vec<&[u8]> =
                text.split_inclusive(|it: char| !it.is_alphanumeric()).map(str::as_bytes).collect();
            if kind == Literal::Bytes && text.chars().any(|it| it.is_control() || it == char::REPLACEMENT_CHARACTER) {
                units = step.data.chunks(1).collect();
            }
            remove_runs(units, |kept| attempt(kept.concat()))?;
        }
        Ok(())
    }

    fn has_effect(&self, step: &Step) -> bool {
        let op = &self.catalog.ops[step.op];
        matches!(op.kind, Kind::Call(_)) || op.output.is_none()
    }

    /// Takes the candidate for the smallest if it still shows the symptom.
    fn attempt(&mut self, steps: Vec<Step>) -> Result<bool> {
        let needed =
            ancestors(&steps, (0..steps.len()).filter(|it| *it == steps.len() - 1 || self.has_effect(&steps[*it])));
        let steps = keep(&steps, |at| needed.contains(&at));
        if steps == self.smallest.sequence.steps {
            return Ok(true);
        }
        let has_same_end = steps.last().map(|it| it.op) == self.smallest.sequence.steps.last().map(|it| it.op);
        let Some(sequence) = Sequence::of(self.catalog, steps.clone()).filter(|_| has_same_end) else {
            return Ok(false);
        };
        let candidate = Suspect { symptom: self.smallest.symptom.clone(), sequence };
        let is_new = self.judged.len() < self.most && self.judged.insert(steps);
        let is_kept =
            is_new && candidate.key(self.catalog).is_some() && self.bench.shows(&candidate, self.threshold)?;
        if is_kept {
            self.smallest = candidate;
        }
        Ok(is_kept)
    }
}
