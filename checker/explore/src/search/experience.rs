//! What earlier sequences have taught: which operations tend to work, and how hard values were made.
//!
//! It depends on how steps ended, and never on the values that they showed.

use fastrand::Rng;

use super::menu::Menu;
use crate::catalog::{Catalog, Kind};
use crate::harness::{Status, Trace};
use crate::plan::Checks;
use crate::sequence::{Sequence, Step};

const RECIPES_FOR_AN_OPERATION: usize = 16;
const LONGEST_RECIPE: usize = 24;
/// An operation that hangs so often is not used again.
const MOST_HANGS: u32 = 3;
/// The share of sequences that aim at the static findings.
const STEERED: f64 = 0.5;

pub(super) struct Experience {
    pub(super) ops: Vec<Record>,
    /// For each function.
    pub(super) is_called: Vec<bool>,
    /// For each function, whether there are enough sequences that show a fault in it.
    pub(super) is_caught: Vec<bool>,
    pub(super) hangs: u32,
}

#[derive(Clone, Default)]
pub(super) struct Record {
    tries: u32,
    successes: u32,
    pub(super) hangs: u32,
    /// Sequences that end with it, and gave a value.
    pub(super) recipes: Vec<Vec<Step>>,
}

impl Record {
    /// An estimate of how often it works, which starts high.
    pub(super) fn rate(&self) -> f64 {
        if self.hangs >= MOST_HANGS { 0.0 } else { f64::from(self.successes + 1) / f64::from(self.tries + 1) }
    }
}

impl Experience {
    pub(super) fn new(catalog: &Catalog) -> Experience {
        let none = vec![false; catalog.functions.len()];
        Experience {
            ops: vec![Record::default(); catalog.ops.len()],
            is_called: none.clone(),
            is_caught: none,
            hangs: 0,
        }
    }

    pub(super) fn learn(&mut self, catalog: &Catalog, sequence: &Sequence, trace: &Trace, rng: &mut Rng) {
        for (at, (step, seen)) in sequence.steps.iter().zip(&trace.steps).enumerate() {
            let (op, record) = (&catalog.ops[step.op], &mut self.ops[step.op]);
            record.tries += 1;
            record.successes += u32::from(seen.status == Status::Done);
            if let Kind::Call(function) = op.kind {
                self.is_called[function] |= seen.status != Status::Skipped;
            }
            let is_prized = op.output.is_some_and(|it| catalog.types[it.ty].is_own) && op.kind != Kind::Build;
            let is_due = record.recipes.len() < RECIPES_FOR_AN_OPERATION || record.successes.is_multiple_of(4);
            if seen.status == Status::Done && is_prized && is_due {
                let recipe = sequence.slice(catalog, at);
                if recipe.len() <= LONGEST_RECIPE && !record.recipes.contains(&recipe) {
                    if record.recipes.len() == RECIPES_FOR_AN_OPERATION {
                        record.recipes.swap_remove(rng.usize(..RECIPES_FOR_AN_OPERATION));
                    }
                    record.recipes.push(recipe);
                }
            }
        }
        if let Some(step) = sequence.steps.get(trace.steps.len()).filter(|_| trace.has_hung) {
            self.hangs += 1;
            self.ops[step.op].hangs += 1;
            if let Kind::Call(function) = catalog.ops[step.op].kind {
                self.is_called[function] = true;
            }
        }
    }

    /// How likely each of the menu's calls is to be the aim of a sequence.
    pub(super) fn aims(&self, catalog: &Catalog, menu: &Menu, checks: Checks) -> Vec<f64> {
        let is_steered = |op: usize| {
            let Kind::Call(index) = catalog.ops[op].kind else { return false };
            let function = &catalog.functions[index];
            let can_fail = catalog.ops[op].output.is_some_and(|it| catalog.types[it.ty].is_result);
            let is_wanted = checks.varies && function.is_steered || checks.failures && can_fail;
            !self.is_caught[index] && (is_wanted || checks.panics && function.is_property)
        };
        let steered = menu.calls.iter().filter(|it| is_steered(**it)).count().max(1);
        let boost = 1.0 + STEERED / (1.0 - STEERED) * menu.calls.len() as f64 / steered as f64;
        let weight = |&op: &usize| {
            let Kind::Call(index) = catalog.ops[op].kind else { return 0.0 };
            let base = match () {
                _ if self.ops[op].hangs >= MOST_HANGS => 0.0,
                _ if self.is_caught[index] || catalog.functions[index].is_constant => 0.1,
                _ if !self.is_called[index] => 6.0,
                _ => 1.0,
            };
            if is_steered(op) && base > 0.0 { boost.max(base) } else { base }
        };
        menu.calls.iter().map(weight).collect()
    }
}

/// The position of one weight, if any is positive.
pub(super) fn choose(weights: &[f64], rng: &mut Rng) -> Option<usize> {
    let mut left = rng.f64() * weights.iter().sum::<f64>();
    weights.iter().position(|it| {
        left -= it;
        left < 0.0
    })
}
