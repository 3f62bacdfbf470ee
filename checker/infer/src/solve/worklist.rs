//! Evaluating summaries that depend on each other until none of them changes.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use det_check_ir::TraitId;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::witness::Witness;
use crate::archive::Lazy;
use crate::body::coarse::{coarse_hop, summarise_coarsely};
use crate::body::frame::OverBudget;
use crate::body::summarise::{Evaluation, summarise};
use crate::domain::Code;
use crate::facts::Facts;
use crate::limits::{
    DEPTH_BY_UPDATES, HEAVIEST_IN_A_SHAPELESS_GROUP, LEAST_PASSES, MOST_RECURSIVE_KEYS, MOST_ROUNDS, MOST_UPDATES,
};
use crate::program::{Outdated, Ty, hash_of};
use crate::summary::{Evidence, Request, Signature, Subject, Summaries, Summary, SummaryId};

/// The summaries of one worklist, under the numbers of its witness.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Group {
    /// Each with the hash of its request.
    pub(super) members: Vec<(u64, Solved)>,
    /// The position of each summary that was wanted.
    pub(super) roots: Vec<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Solved {
    pub(crate) subject: Subject,
    pub(crate) summary: Lazy<Summary>,
    /// That of the last evaluation, which saw the final summaries of its callees.
    pub(crate) evidence: Evidence,
    pub(crate) tier: Tier,
    /// The work that it has taken in this run.
    #[serde(skip)]
    pub(crate) evaluations: u32,
    #[serde(skip)]
    pub(crate) steps: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Tier {
    Precise,
    /// The bodies are interpreted as usual, but their summaries tell no parts of a value apart.
    Shapeless,
    /// Each input reaches each output.
    Coarse,
    /// The same, since the engine panicked.
    Faulty,
    /// The coarse attempt failed too, so the program cannot be checked.
    Failed,
}

struct Worklist<'w> {
    facts: Facts<'w>,
    lower: &'w Witness<'w>,
    tier: Tier,
    is_optional: bool,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    entries: IndexMap<Request, Entry, FxBuildHasher>,
    /// How many specialised summaries each subject has here.
    keys: FxHashMap<Subject, u32>,
    /// The entries under evaluation, innermost last.
    active: Vec<usize>,
    /// The entries in the order in which their first evaluations ended, which puts callees first.
    order: Vec<usize>,
    stale: BTreeSet<usize>,
    /// The shapeless forms of heavy summaries from outside.
    lightened: FxHashMap<SummaryId, Arc<Summary>>,
    /// The size of the subjects so far, and the steps that they have taken.
    expressions: u64,
    spent: u64,
    /// The members of a group have not all been evaluated once.
    is_first_pass: bool,
}

struct Entry {
    solved: Solved,
    dependents: BTreeSet<usize>,
    updates: u32,
}

/// An attempt that runs out of steps or panics is discarded, and the next is a tier lower.
pub(super) fn solve(lower: &Witness<'_>, roots: &[Request]) -> Group {
    let facts = lower.facts;
    let is_optional = roots.iter().all(|root| root.key.is_optional);
    let expressions = roots.iter().map(|root| u64::from(lower.size(&root.subject))).sum();
    let mut tier = Tier::Precise;
    while tier != Tier::Failed {
        let state = RefCell::new(State { expressions, is_first_pass: roots.len() > 1, ..State::default() });
        let worklist = Worklist { facts, lower, tier, is_optional, state };
        tier = match catch_unwind(AssertUnwindSafe(|| worklist.run(roots))) {
            Ok(group) => return group,
            Err(cause) if cause.is::<Outdated>() => resume_unwind(cause),
            Err(_) if tier >= Tier::Coarse => Tier::Failed,
            Err(cause) if !cause.is::<OverBudget>() => Tier::Faulty,
            // Callers do not use an optional summary that has lost its shape, so the cheapest will do.
            Err(_) if tier == Tier::Precise && !is_optional => Tier::Shapeless,
            Err(_) => Tier::Coarse,
        };
    }
    let members = roots.iter().map(|root| (hash_of(root), Solved::blank(root, tier))).collect();
    Group { members, roots: (0..roots.len()).collect() }
}

impl Group {
    /// Takes over each summary that is as it was, which is where the effect of an edit ends.
    pub(super) fn sharing_with(mut self, earlier: Option<&Group>) -> Group {
        let earlier: FxHashMap<_, _> =
            earlier.iter().flat_map(|it| &it.members).map(|(hash, it)| (*hash, &it.summary)).collect();
        for (hash, solved) in &mut self.members {
            solved.summary = solved.summary.clone().or_earlier(earlier.get(hash).copied());
        }
        self
    }
}

impl Solved {
    fn blank(request: &Request, tier: Tier) -> Solved {
        let (summary, evidence) = Default::default();
        Solved { subject: request.subject.clone(), summary, evidence, tier, evaluations: 0, steps: 0 }
    }
}

impl Worklist<'_> {
    fn run(&self, roots: &[Request]) -> Group {
        let roots: Vec<_> = roots.iter().map(|root| self.entry(root)).collect();
        self.state.borrow_mut().is_first_pass = false;
        while !self.state.borrow().stale.is_empty() {
            let order = self.state.borrow().order.clone();
            for at in order {
                let is_stale = self.state.borrow_mut().stale.remove(&at);
                if is_stale {
                    self.update(at);
                }
            }
        }
        let members = self.state.take().entries.into_iter().map(|(request, entry)| (hash_of(request), entry.solved));
        Group { members: members.collect(), roots }
    }

    /// A request that is new is evaluated at once, so that only a cycle ever sees a summary that is not final.
    fn entry(&self, request: &Request) -> usize {
        let known = self.state.borrow().entries.get_index_of(request);
        known.unwrap_or_else(|| {
            let solved = Solved::blank(request, self.tier);
            let entry = Entry { solved, dependents: BTreeSet::new(), updates: 0 };
            let at = self.state.borrow_mut().entries.insert_full(request.clone(), entry).0;
            if !request.is_general() {
                let state = &mut *self.state.borrow_mut();
                let keys = state.keys.entry(request.subject.clone()).or_default();
                *keys += 1;
                state.expressions += if *keys == 1 && at > 0 { self.lower.size(&request.subject).into() } else { 0 };
            }
            self.update(at);
            self.state.borrow_mut().order.push(at);
            at
        })
    }

    fn update(&self, at: usize) {
        let request = self.state.borrow().entries.get_index(at).expect("entries are never removed").0.clone();
        self.state.borrow_mut().active.push(at);
        let Evaluation { summary, evidence, steps } = self.evaluate(&request);
        let is_over_budget = steps > self.steps_left();
        let state = &mut *self.state.borrow_mut();
        state.active.pop();
        state.spent = state.spent.saturating_add(steps);
        let Entry { solved, dependents, updates, .. } = &mut state.entries[at];
        if is_over_budget || *updates > if self.tier < Tier::Coarse { MOST_UPDATES } else { MOST_ROUNDS } {
            resume_unwind(Box::new(OverBudget));
        }
        let depth = DEPTH_BY_UPDATES.iter().find(|(most, _)| *updates < *most).map_or(0, |(_, depth)| *depth);
        let summary = if solved.evaluations == 0 {
            summary
        } else {
            solved.summary.widen(&summary, depth, self.room(&request.subject))
        };
        if summary != *solved.summary {
            solved.summary = Lazy::new(summary);
            *updates += 1;
            state.stale.extend(dependents.iter());
        }
        solved.evidence = evidence;
        solved.evaluations += 1;
        solved.steps += steps;
    }

    fn evaluate(&self, request: &Request) -> Evaluation {
        if self.tier >= Tier::Coarse {
            return summarise_coarsely(self.facts, self, request);
        }
        let mut evaluation = summarise(self.facts, self, request, self.steps_left());
        if self.tier == Tier::Shapeless {
            evaluation.summary = evaluation.summary.shapeless(coarse_hop(self.facts, &request.subject));
        }
        evaluation
    }

    fn steps_left(&self) -> u64 {
        let State { expressions, spent, is_first_pass, .. } = *self.state.borrow();
        let budget =
            self.facts.limits.budget(expressions, self.is_optional) / if is_first_pass { LEAST_PASSES } else { 1 };
        if self.tier >= Tier::Coarse { u64::MAX } else { budget.saturating_sub(spent) }
    }
}

impl Summaries for Worklist<'_> {
    fn summary(&self, request: &Request) -> (SummaryId, Arc<Summary>) {
        if let Some((id, summary)) = self.lower.solved(request) {
            if self.tier != Tier::Shapeless || summary.weight() <= HEAVIEST_IN_A_SHAPELESS_GROUP {
                return (id, summary);
            }
            let lighten = || Arc::new(Summary::clone(&summary).shapeless(coarse_hop(self.facts, &request.subject)));
            return (id, self.state.borrow_mut().lightened.entry(id).or_insert_with(lighten).clone());
        }
        let at = self.entry(request);
        let state = &mut *self.state.borrow_mut();
        let entry = &mut state.entries[at];
        entry.dependents.extend(state.active.last());
        (Witness::own_number(at), entry.solved.summary.shared().clone())
    }

    fn specialises(&self, subject: &Subject) -> bool {
        self.lower.specialises(subject)
    }

    fn allows(&self, request: &Request) -> bool {
        let state = self.state.borrow();
        state.keys.get(&request.subject).is_none_or(|count| *count < MOST_RECURSIVE_KEYS)
            || state.entries.contains_key(request)
            || self.lower.has(request)
    }

    fn objects(&self, id: Option<TraitId>) -> Arc<[Ty]> {
        self.lower.objects(id)
    }

    fn callables(&self, signature: &Signature) -> Arc<[Code]> {
        self.lower.callables(signature)
    }
}
