//! Finds the groups of modules that import each other.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::Graph;
use petgraph::algo::tarjan_scc;

use crate::modules::{Modules, Segments};

/// Each group, as the imports within it.
pub(crate) fn circles(modules: &Modules) -> Vec<String> {
    let mut imports_under: BTreeMap<Segments, BTreeSet<[String; 2]>> = BTreeMap::new();
    for (user, module) in &modules.0 {
        for home in module.used.iter().filter_map(|path| modules.home(user, path)).filter(|home| home != user) {
            // A module stands for all that is inside it, as seen from outside.
            let shared = user.iter().zip(&home).take_while(|(left, right)| left == right).count();
            let ends = [user, &home].map(|path| path[..path.len().min(shared + 1)].join("::"));
            imports_under.entry(user[..shared].to_vec()).or_default().insert(ends);
        }
    }
    imports_under.values().flat_map(circles_among).collect()
}

fn circles_among(imports: &BTreeSet<[String; 2]>) -> Vec<String> {
    let (mut graph, mut nodes) = (Graph::<&String, ()>::new(), BTreeMap::new());
    for ends in imports {
        let [from, to] = ends.each_ref().map(|name| *nodes.entry(name).or_insert_with(|| graph.add_node(name)));
        graph.add_edge(from, to, ());
    }
    let describe = |group: Vec<_>| {
        let inside = imports.iter().filter(|ends| ends.iter().all(|name| group.contains(&nodes[name])));
        inside.map(|ends| ends.join(" -> ")).collect::<Vec<_>>().join(", ")
    };
    tarjan_scc(&graph).into_iter().filter(|group| group.len() > 1).map(describe).collect()
}
