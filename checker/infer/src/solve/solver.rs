//! The summaries that all threads share.
//!
//! Each request has a level, and solving it waits only for requests of a lower one. Whatever else it
//! needs goes into its own worklist. So no two threads wait for each other, and a summary is the same
//! whichever thread solves it, and whenever.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use rustc_hash::FxBuildHasher;

use super::witness::{Context, Lower, Witnessed};
use super::worklist::{self, Group, Solved};
use crate::archive::Lazy;
use crate::domain::Code;
use crate::facts::Facts;
use crate::graph::CallGraph;
use crate::limits::LARGEST_GROUP_SOLVED_AGAIN;
use crate::shelf::Shelf;
use crate::summary::{Request, Subject, Summary, SummaryId};

pub(crate) type Groups = Shelf<Vec<Request>, Witnessed<Group>>;

pub(crate) struct Solver<'a> {
    pub(crate) facts: Facts<'a>,
    pub(crate) graph: &'a CallGraph,
    groups: &'a Groups,
    /// A row for each [`SummaryId`].
    table: boxcar::Vec<OnceLock<Solved>>,
    general: Vec<OnceLock<Members>>,
    specialised: DashMap<Request, Arc<OnceLock<SummaryId>>, FxBuildHasher>,
    /// Calls of unknown code, by the height below which they take the summaries of others.
    borrowed: DashMap<(Request, u32), Arc<OnceLock<SummaryId>>, FxBuildHasher>,
    /// The same for the huge groups that those lead to, by their positions.
    borrowed_groups: DashMap<(usize, u32), Arc<OnceLock<Members>>, FxBuildHasher>,
}

/// The general summaries of a component's members.
type Members = Vec<Option<SummaryId>>;

/// The greatest height of the code that a request names, and whether it comes after the general
/// summaries of that height.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Level(u32, bool);

struct Schedule<'s> {
    /// For each component, its calls into components that are not solved yet.
    waiting: Vec<AtomicUsize>,
    done: AtomicUsize,
    progress: &'s (dyn Fn(usize, usize) + Sync),
}

/// The solver as a worklist of some level sees it.
struct Below<'s> {
    solver: &'s Solver<'s>,
    level: Level,
    role: Role,
}

/// Besides lower levels, a worklist waits only for one of a later role.
#[derive(Clone, Copy)]
enum Role {
    Ordinary,
    /// Solves a [borrowed](Solver::borrow) summary.
    LendsCall,
    LendsGroup,
}

impl<'a> Solver<'a> {
    pub(crate) fn new(facts: Facts<'a>, graph: &'a CallGraph, groups: &'a Groups) -> Solver<'a> {
        let general = graph.components.iter().map(|_| OnceLock::new()).collect();
        Solver {
            facts,
            graph,
            groups,
            table: boxcar::Vec::new(),
            general,
            specialised: DashMap::default(),
            borrowed: DashMap::default(),
            borrowed_groups: DashMap::default(),
        }
    }

    /// Solves each component on the threads of the pool, as soon as its callees are. `progress` hears
    /// how many are done.
    pub(crate) fn solve_all(&self, progress: &(dyn Fn(usize, usize) + Sync)) {
        let components = &self.graph.components;
        let mut waiting = vec![0; components.len()];
        components.iter().flat_map(|it| &it.callers).for_each(|caller| waiting[*caller] += 1);
        let leaves: Vec<_> = (0..components.len()).filter(|at| waiting[*at] == 0).collect();
        let schedule = &Schedule {
            waiting: waiting.into_iter().map(AtomicUsize::new).collect(),
            done: AtomicUsize::new(0),
            progress,
        };
        rayon::scope(|scope| {
            leaves.into_iter().for_each(|at| scope.spawn(move |scope| self.solve_from(at, schedule, scope)))
        });
    }

    // det-check: allow(concurrency) which thread takes a component makes no difference to its summaries
    fn solve_from<'s>(&'s self, position: usize, schedule: &'s Schedule<'s>, scope: &rayon::Scope<'s>) {
        self.general(position);
        (schedule.progress)(schedule.done.fetch_add(1, Relaxed) + 1, schedule.waiting.len());
        for &caller in &self.graph.components[position].callers {
            if schedule.waiting[caller].fetch_sub(1, Relaxed) == 1 {
                scope.spawn(move |scope| self.solve_from(caller, schedule, scope));
            }
        }
    }

    pub(crate) fn solved(&self, id: SummaryId) -> &Solved {
        self.table[id.0].get().expect("a worklist fills the rows that it gives out before it ends")
    }

    pub(crate) fn all_solved(&self) -> impl Iterator<Item = &Solved> {
        self.table.iter().filter_map(|(_, row)| row.get())
    }

    /// For whatever starts the program, which is above all summaries.
    pub(super) fn context(&self) -> Context<'_> {
        Context { facts: self.facts, graph: self.graph, lower: self }
    }

    fn solve(&self, lower: &Below<'_>, roots: Vec<Request>) -> Vec<SummaryId> {
        let (group, rows) = Context { lower, ..self.context() }.remembering(self.groups, roots, |witness, roots| {
            worklist::solve(witness, roots).sharing_with(self.groups.earlier(roots).next().map(|it| &it.value.value))
        });
        let own: Vec<_> = group.members.iter().map(|_| SummaryId(self.table.push(OnceLock::new()))).collect();
        for (id, (_, solved)) in own.iter().zip(group.members) {
            let evidence = solved.evidence.renumbered(|it| rows.of(it, &own));
            _ = self.table[id.0].set(Solved { evidence, ..solved });
        }
        group.roots.into_iter().map(|at| own[at]).collect()
    }

    fn general(&self, position: usize) -> &[Option<SummaryId>] {
        self.general[position].get_or_init(|| {
            let below = self.below(Level(self.graph.components[position].height, false));
            self.solve_component(position, &below)
        })
    }

    fn solve_component(&self, position: usize, below: &Below<'_>) -> Members {
        let members = &self.graph.components[position].members;
        let requests: Vec<_> =
            members.iter().filter(|it| self.has_general(it)).cloned().map(Request::general).collect();
        let mut ids = self.solve(below, requests).into_iter();
        members.iter().map(|it| self.has_general(it).then(|| ids.next()).flatten()).collect()
    }

    /// A subject that is given code of an erased type is only ever wanted for some particular code.
    fn has_general(&self, subject: &Subject) -> bool {
        !subject.takes_erased_code(self.facts.types)
    }

    fn level(&self, request: &Request) -> Level {
        let height = |subject: &Subject| self.graph.component(subject).map_or(u32::MAX, |it| it.height);
        let own = height(&request.subject);
        if request.is_general() {
            return Level(own, own == u32::MAX || !self.has_general(&request.subject));
        }
        let code = request.key.code.iter().filter_map(|code| self.body_of(code));
        let open =
            request.key.open.iter().filter(|it| !self.graph.callables(it).is_empty()).cloned().map(Subject::Callable);
        Level(code.chain(open).map(|it| height(&it)).fold(own, u32::max), true)
    }

    fn body_of(&self, code: &Code) -> Option<Subject> {
        let (types, instance) = (self.facts.types, code.instance()?);
        let instance = types.resolve(instance).unwrap_or_else(|| instance.clone());
        (matches!(code, Code::Closure(_)) || types.is_analysed(&instance)).then_some(Subject::Body(instance))
    }

    fn shared(&self, request: &Request, level: Level) -> SummaryId {
        let member = self.graph.position(&request.subject).filter(|_| !level.1).and_then(|position| {
            self.general(position)[self.graph.components[position].members.binary_search(&request.subject).ok()?]
        });
        member.unwrap_or_else(|| {
            let known = self.specialised.get(request).map(|it| it.clone());
            let row = known.unwrap_or_else(|| self.specialised.entry(request.clone()).or_default().clone());
            *row.get_or_init(|| self.solve(&self.below(level), vec![request.clone()])[0])
        })
    }

    /// A call of unknown code may lead to all that is above its caller, which is too much for each caller
    /// to solve by itself. So callers of similar height share one solution, which waits for none of them.
    fn borrow(&self, request: &Request, caller: Level) -> SummaryId {
        let height = 1 << caller.0.ilog2();
        let row = self.borrowed.entry((request.clone(), height)).or_default().clone();
        *row.get_or_init(|| {
            let below = Below { role: Role::LendsCall, ..self.below(Level(height, false)) };
            self.solve(&below, vec![request.clone()])[0]
        })
    }

    /// A huge group would use up the budget of each call that leads to it, and be solved again for each.
    fn borrow_from_huge_group(&self, request: &Request, level: Level) -> Option<SummaryId> {
        let position = self.graph.position(&request.subject).filter(|_| request.is_general())?;
        let component =
            Some(&self.graph.components[position]).filter(|it| it.recursive_size > LARGEST_GROUP_SOLVED_AGAIN)?;
        let member = component.members.binary_search(&request.subject).ok()?;

        let row = self.borrowed_groups.entry((position, level.0)).or_default().clone();
        let below = Below { role: Role::LendsGroup, ..self.below(level) };
        row.get_or_init(|| self.solve_component(position, &below))[member]
    }

    fn below(&self, level: Level) -> Below<'_> {
        Below { solver: self, level, role: Role::Ordinary }
    }
}

impl Lower for Solver<'_> {
    fn solved(&self, request: &Request) -> Option<(SummaryId, &Lazy<Summary>)> {
        let id = self.shared(request, self.level(request));
        Some((id, &self.solved(id).summary))
    }

    fn has(&self, _: &Request) -> bool {
        true
    }
}

impl Lower for Below<'_> {
    fn solved(&self, request: &Request) -> Option<(SummaryId, &Lazy<Summary>)> {
        let level = self.solver.level(request);
        let is_unknown_code = matches!(request.subject, Subject::Callable(_)) && !request.key.is_optional;
        let id = match self.role {
            _ if level < self.level => Some(self.solver.shared(request, level)),
            Role::Ordinary => (is_unknown_code && level > self.level).then(|| self.solver.borrow(request, self.level)),
            Role::LendsCall => self.solver.borrow_from_huge_group(request, self.level),
            Role::LendsGroup => None,
        }?;
        Some((id, &self.solver.solved(id).summary))
    }

    fn has(&self, request: &Request) -> bool {
        self.solver.level(request) < self.level
    }
}
