//! Where the analysis starts: `main`, tests, macros, exported functions, and code that nothing calls.

use det_check_ir::Entry;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::facts::Facts;
use crate::program::{ExprKind, FnId, Owner, Program};
use crate::summary::Subject;

#[derive(Default)]
pub(crate) struct Entries {
    /// Each of these starts with the statics as they are initialised.
    pub(crate) alone: Vec<(FnId, Start)>,
    /// These may be called in any sequence.
    pub(crate) together: Vec<(FnId, Start)>,
    /// The functions whose bodies are held to the contracts.
    pub(crate) checked: Vec<FnId>,
}

/// How a function is started.
#[derive(Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
pub(crate) enum Start {
    /// Its result is the verdict of a program or a test.
    Program,
    Macro,
    /// By any caller, who sees what it returns and writes.
    Api,
    /// With deterministic arguments, by a caller who looks at nothing.
    Unobserved,
}

impl Entries {
    /// Those of the program, unless the user has `named` some.
    pub(crate) fn new(facts: Facts<'_>, named: &[FnId]) -> Entries {
        let program = facts.program;
        let selected = || program.functions.iter().copied().filter(|id| facts.is_selected(*id));
        let is_checked = |id: &FnId| facts.contracts.in_use && !program.function(*id).derived;
        let mut entries = Entries { checked: selected().filter(is_checked).collect(), ..Entries::default() };
        if !named.is_empty() {
            entries.together = named.iter().map(|id| (*id, Start::Api)).collect();
            return entries;
        }
        let referenced = referenced(program);
        for id in selected() {
            let function = program.function(id);
            let is_boundary = facts.settings.api_packages.contains(&program.krate(function.krate).package);
            match function.entry {
                Some(Entry::Main | Entry::Test) => entries.alone.push((id, Start::Program)),
                Some(Entry::Macro) => entries.together.push((id, Start::Macro)),
                _ if function.derived => {}
                Some(Entry::Exported | Entry::Linked) if is_boundary => entries.together.push((id, Start::Api)),
                Some(Entry::Linked) => entries.together.push((id, Start::Unobserved)),
                Some(Entry::Probe) => {}
                // Nothing calls it yet, but its sinks are still worth a look.
                _ if !referenced.contains(&id) && matches!(function.owner, Owner::Module | Owner::Inherent(_)) => {
                    entries.alone.push((id, Start::Unobserved));
                }
                _ => {}
            }
        }
        entries
    }

    /// All that is called from outside the workspace's code.
    pub(crate) fn roots(&self, facts: Facts<'_>) -> Vec<Subject> {
        let program = facts.program;
        let started = self.alone.iter().chain(&self.together).map(|(id, _)| *id).chain(self.checked.iter().copied());
        let initializers = program.statics.iter().filter_map(|id| program.static_(*id).initializer);
        let with_a_body = started.chain(initializers).chain([facts.probe.0]).filter(|id| program.has_own_body(*id));
        let drops = facts.types.thread_locals_to_drop().map(|(_, ty)| Subject::Drop(ty));
        with_a_body.map(|id| Subject::Body(program.any_instance(id))).chain(drops).collect()
    }
}

/// The functions that some other code names.
fn referenced(program: &Program) -> FxHashSet<FnId> {
    let mut named = FxHashSet::default();
    let initializers = program.statics.iter().filter_map(|id| program.static_(*id).initializer);
    let mut pending: Vec<_> = program.functions.iter().copied().chain(initializers).collect();
    while let Some(owner) = pending.pop() {
        program.for_each_expression(owner, &mut |expr| {
            if let ExprKind::Call { callee, .. } | ExprKind::Function(callee) = &expr.kind
                && callee.function != owner
                && named.insert(callee.function)
                && program.function(callee.function).owner == Owner::Initializer
                && program.has_own_body(callee.function)
            {
                pending.push(callee.function);
            }
        });
    }
    named
}
