//! The strongly connected components of the call graph.

use std::sync::Arc;

use det_check_ir::TraitId;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::discovery::{Looks, discover};
use super::erasures::{Erased, Targets};
use crate::domain::Code;
use crate::facts::{Facts, Types};
use crate::limits::{EXPRESSIONS_PER_TARGET, LARGEST_SPECIALISED_GROUP};
use crate::program::Ty;
use crate::summary::{Signature, Subject};

pub(crate) struct CallGraph {
    /// Sorted by height.
    pub(crate) components: Vec<Component>,
    /// The component and the size of each subject.
    subjects: FxHashMap<Subject, (usize, u32)>,
    erased: Erased,
}

pub(crate) struct Component {
    /// Sorted.
    pub(crate) members: Vec<Subject>,
    /// Above that of each other component that it calls.
    pub(crate) height: u32,
    /// The positions of the other components that call it.
    pub(crate) callers: Vec<usize>,
    /// The expressions of its members if they call each other, and otherwise none.
    pub(crate) recursive_size: u32,
}

impl CallGraph {
    pub(crate) fn new(
        facts: Facts<'_>,
        roots: Vec<Subject>,
        looks: &Looks,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) -> CallGraph {
        let (calls, erased) = discover(facts, roots, looks, progress);
        let mut graph = DiGraph::<(), ()>::with_capacity(calls.len(), 0);
        calls.keys().for_each(|_| _ = graph.add_node(()));
        for (caller, callees) in calls.values().enumerate() {
            graph.extend_with_edges(callees.iter().map(|callee| (NodeIndex::new(caller), NodeIndex::new(*callee))));
        }
        let (mut heights, mut components) = (vec![0; calls.len()], Vec::new());
        // Callees come first, and the members of a component have no height yet when it is given one.
        for nodes in petgraph::algo::kosaraju_scc(&graph) {
            let height =
                nodes.iter().flat_map(|node| graph.neighbors(*node)).map(|it| heights[it.index()]).max().unwrap_or(0)
                    + 1;
            nodes.iter().for_each(|node| heights[node.index()] = height);
            let mut members: Vec<_> =
                nodes.iter().filter_map(|node| calls.get_index(node.index())).map(|(it, _)| it.clone()).collect();
            members.sort_unstable();
            let is_recursive = nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]);
            let size = |member: &Subject| size_of(facts, member, 0);
            components.push(Component {
                height,
                callers: Vec::new(),
                recursive_size: if is_recursive { members.iter().map(size).sum() } else { 0 },
                members,
            });
        }
        components.sort_by(|a, b| (a.height, &a.members[0]).cmp(&(b.height, &b.members[0])));
        let positions = components
            .iter()
            .enumerate()
            .flat_map(|(at, it)| it.members.iter().map(move |member| (member.clone(), at)));
        let positions: FxHashMap<_, _> = positions.collect();
        let by_node: Vec<_> = calls.keys().map(|subject| positions[subject]).collect();
        for (caller, callees) in by_node.iter().zip(calls.values()) {
            callees
                .iter()
                .filter(|it| by_node[**it] != *caller)
                .for_each(|it| components[by_node[*it]].callers.push(*caller));
        }
        let subjects =
            calls.iter().map(|(it, callees)| (it.clone(), (positions[it], size_of(facts, it, callees.len()))));
        CallGraph { subjects: subjects.collect(), components, erased }
    }

    /// The position of the subject's component.
    pub(crate) fn position(&self, subject: &Subject) -> Option<usize> {
        self.subjects.get(subject).map(|(position, _)| *position)
    }

    /// The number of its expressions, or for a shim what its calls amount to.
    pub(crate) fn size(&self, facts: Facts<'_>, subject: &Subject) -> u32 {
        self.subjects.get(subject).map_or_else(|| size_of(facts, subject, 0), |(_, size)| *size)
    }

    pub(crate) fn component(&self, subject: &Subject) -> Option<&Component> {
        self.position(subject).map(|at| &self.components[at])
    }

    pub(crate) fn objects(&self, types: &Types<'_>, id: Option<TraitId>) -> Arc<[Ty]> {
        self.erased.objects(types, id)
    }

    pub(crate) fn digest(&self, types: &Types<'_>, targets: &Targets) -> u64 {
        self.erased.digest(types, targets)
    }

    /// Whether the subject has summaries for more than the code that it is given.
    pub(crate) fn specialises(&self, subject: &Subject) -> bool {
        self.component(subject).is_none_or(|it| it.recursive_size <= LARGEST_SPECIALISED_GROUP)
    }

    pub(crate) fn callables(&self, signature: &Signature) -> Arc<[Code]> {
        self.erased.callables(signature)
    }
}

fn size_of(facts: Facts<'_>, subject: &Subject, callees: usize) -> u32 {
    let size = subject.body().and_then(|it| facts.program.body_size(it.function));
    size.unwrap_or(4 + EXPRESSIONS_PER_TARGET * callees as u32)
}
