//! The operations that can be used, by what they do with each type.

use crate::catalog::{Catalog, Costs, Kind, Mode, Op};

pub(super) struct Menu {
    pub(super) costs: Costs,
    pub(super) calls: Vec<usize>,
    pub(super) types: Vec<Choices>,
}

#[derive(Clone, Default)]
pub(super) struct Choices {
    pub(super) makers: Vec<usize>,
    pub(super) views: Vec<usize>,
    pub(super) parts: Vec<usize>,
    /// The calls that take it anywhere.
    pub(super) takers: Vec<usize>,
    /// Those that take it first, and only to look at it.
    pub(super) getters: Vec<usize>,
    /// What changes it, in place or as a builder does.
    pub(super) changers: Vec<usize>,
}

impl Menu {
    pub(super) fn new(catalog: &Catalog, usable: &[bool]) -> Menu {
        let costs = catalog.costs(|it| usable[it]);
        let (mut calls, mut types) = (Vec::new(), vec![Choices::default(); catalog.types.len()]);
        for (index, op) in catalog.ops.iter().enumerate().filter(|(index, _)| costs.ops[*index].is_some()) {
            op.output.iter().for_each(|it| types[it.ty].makers.push(index));
            if matches!(op.kind, Kind::Call(_)) {
                calls.push(index);
                op.inputs.iter().for_each(|it| types[it.held.ty].takers.push(index));
            }
            let Some(first) = op.inputs.first().map(|it| it.held) else { continue };
            match op.kind {
                Kind::View => types[first.ty].views.push(index),
                Kind::Part => types[first.ty].parts.push(index),
                _ if changes_first(catalog, index, op) => types[first.ty].changers.push(index),
                Kind::Call(_) if !catalog.moves(first) => types[first.ty].getters.push(index),
                _ => {}
            }
        }
        Menu { costs, calls, types }
    }
}

fn changes_first(catalog: &Catalog, index: usize, op: &Op) -> bool {
    let first = op.inputs[0].held;
    match (first.mode, catalog.function_of(index)) {
        (Mode::Exclusive, function) => function.is_some() || op.output.is_none(),
        (Mode::Owned, Some(_)) => op.output == Some(first),
        // It may hold a cell.
        (Mode::Shared, Some(function)) => op.output.is_none() || function.fills && op.inputs.len() > 1,
        (_, None) => false,
    }
}
