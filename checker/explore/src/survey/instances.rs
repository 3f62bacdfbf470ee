//! Chooses the type arguments at which each function is called, so that what one call gives another can take.

use std::collections::BTreeSet;

use det_check_ir::api::{Api, Export, Type};
use det_check_ir::spec::Specs;
use det_check_ir::{CrateId, Finding};

use super::builds::add_builds;
use super::calls::{self, NO_VALUE};
use super::generics::{Problem, Role};
use super::parts::add_parts;
use super::table::Table;
use super::types::{Types, has_params, unify};
use super::visibility::Visibility;
use super::{leads, reach};
use crate::catalog::{Catalog, Kind, Reason};
use crate::graph::Graph;
use crate::hazards::Hazards;
use crate::plan::Plan;

const MOST_INSTANCES: usize = 4;

pub struct Context<'a> {
    pub plan: &'a Plan,
    pub specs: &'a Specs,
    /// Of the static check.
    pub findings: &'a [Finding],
}

/// One catalog for each selected library.
pub fn survey(api: &dyn Api, context: &Context<'_>) -> Vec<Catalog> {
    let hazards = Hazards::new(context.specs);
    api.libraries().into_iter().map(|library| survey_one(api, library, context, &hazards)).collect()
}

fn survey_one(api: &dyn Api, library: CrateId, context: &Context<'_>, hazards: &Hazards) -> Catalog {
    let (types, mut exports, krate) = (Types::new(api, library), api.exports(library), api.krate(library));
    exports.functions.sort_by_key(|it| api.function(it.id).span);
    let visibility = Visibility::new(&types, context.specs, &exports.functions, context.plan.checks);
    let mut table = Table::new(&types, &visibility, &exports.impls, Graph::new(api, hazards));
    leads::describe(&mut table, &exports.functions, context.findings, &context.plan.include);
    reach::leave_out_internal(&mut table, &exports);
    let made = vec![BTreeSet::new(); exports.functions.len()];
    let mut chooser = Chooser { table, exports: &exports.functions, made };
    chooser.choose();
    reach::leave_out_dependent(&mut chooser.table, &exports.functions);
    Catalog { package: krate.package.clone(), crate_name: krate.name.clone(), ..chooser.table.catalog }
}

struct Chooser<'a> {
    table: Table<'a>,
    exports: &'a [Export],
    /// The instances of each export.
    made: Vec<BTreeSet<Vec<Type>>>,
}

impl Chooser<'_> {
    fn choose(&mut self) {
        let all = 0..self.exports.len();
        all.clone().filter(|it| self.exports[*it].generics.is_empty()).for_each(|it| self.instantiate(it, None, 1));
        self.settle();
        // Constructors go first, and their results decide for the functions that take those.
        for takes_own in [false, true] {
            for index in all.clone() {
                if self.made[index].is_empty() && self.generic_input(index).is_some() == takes_own {
                    self.instantiate(index, None, 2);
                    self.settle();
                }
            }
        }
        // What cannot be called yet gets another chance with the types that there are values of.
        let costs = self.table.catalog.costs(|_| true);
        let reachable = self.table.catalog.ops.iter().zip(&costs.ops).filter(|(_, cost)| cost.is_some());
        let produced: BTreeSet<&Type> =
            reachable.filter_map(|(op, _)| Some(&self.table.described[op.output?.ty])).collect();
        self.table.supply = self.table.supply.iter().filter(|it| produced.contains(it)).cloned().collect();
        for index in self.uncallable() {
            self.made[index].clear();
            self.instantiate(index, None, MOST_INSTANCES);
        }
        self.settle();
        self.explain();
    }

    fn uncallable(&self) -> Vec<usize> {
        let catalog = &self.table.catalog;
        let mut is_callable = vec![false; self.exports.len()];
        for (op, cost) in catalog.ops.iter().zip(catalog.costs(|_| true).ops) {
            if let Kind::Call(index) = op.kind {
                is_callable[index] |= cost.is_some();
            }
        }
        (0..self.exports.len()).filter(|it| !is_callable[*it] && !self.exports[*it].generics.is_empty()).collect()
    }

    fn explain(&mut self) {
        let Table { catalog, described, types, .. } = &mut self.table;
        let costs = catalog.costs(|_| true);
        for op in &catalog.ops {
            if let (Kind::Call(index), Some(slot)) = (op.kind, op.inputs.iter().find(|it| costs.of(it.held).is_none()))
            {
                let detail = format!("`{}`", types.describe(&described[slot.held.ty]));
                catalog.functions[index].obstacle = Some(Reason { general: NO_VALUE, detail });
            }
        }
        for (op, _) in catalog.ops.iter().zip(&costs.ops).filter(|(_, cost)| cost.is_some()) {
            if let Kind::Call(index) = op.kind {
                catalog.functions[index].obstacle = None;
            }
        }
    }

    fn settle(&mut self) {
        loop {
            if let Some(number) = self.table.given.pop_front() {
                self.add_takers(&self.table.described[number].clone());
                add_parts(&mut self.table, number);
            } else if let Some(number) = self.table.wanted.pop_front() {
                add_builds(&mut self.table, number);
                self.add_makers(&self.table.described[number].clone());
            } else {
                return;
            }
        }
    }

    fn add_takers(&mut self, ty: &Type) {
        for index in 0..if self.table.types.is_own(ty) { self.exports.len() } else { 0 } {
            if let Some(pattern) = self.generic_input(index) {
                self.instantiate(index, Some((&pattern, ty)), 1);
            }
        }
    }

    fn add_makers(&mut self, ty: &Type) {
        let types = self.table.types;
        if !types.is_own(ty) || self.table.supply.contains(ty) {
            return;
        }
        for (index, export) in self.exports.iter().enumerate() {
            let result = export.result.peeled();
            let payload = types.args_of(result, "result::Result").or(types.args_of(result, "option::Option"));
            let pattern = payload.map_or(result, |it| it[0].peeled());
            if has_params(pattern) && types.is_own(pattern) {
                self.instantiate(index, Some((pattern, ty)), 1);
            }
        }
    }

    /// The first parameter that is a generic type of the library.
    fn generic_input(&self, index: usize) -> Option<Type> {
        let mut inputs = self.exports[index].inputs.iter().map(|it| it.ty.peeled());
        inputs.find(|it| has_params(it) && self.table.types.is_own(it)).cloned()
    }

    /// `start` has a type of the signature, and what it must become.
    fn instantiate(&mut self, index: usize, start: Option<(&Type, &Type)>, most: usize) {
        let (export, types) = (&self.exports[index], self.table.types);
        let mut args: Vec<Type> = (0..export.generics.len() as u32).map(Type::Param).collect();
        let is_done = self.made[index].len() >= MOST_INSTANCES || self.table.catalog.functions[index].danger.is_some();
        if is_done || start.is_some_and(|(pattern, ty)| !unify(pattern, ty, &mut args)) {
            return;
        }
        let role = |(at, generic): (u32, &det_check_ir::api::Generic)| {
            let is_consumed = export.inputs.iter().any(|it| it.ty == Type::Param(at));
            match generic {
                _ if generic.is_const => Role::Constant,
                _ if is_consumed && generic.is_own && !generic.is_static => Role::Consumed,
                _ => Role::Type,
            }
        };
        let (bounds, roles) = (export.bounds.clone(), (0..).zip(&export.generics).map(role).collect());
        let solutions =
            Problem { types, impls: self.table.impls, supply: &self.table.supply, bounds, roles }.solve(args, most);
        let mut obstacle = solutions.is_empty().then(|| {
            let names: BTreeSet<String> =
                export.bounds.iter().map(|it| format!("`{}`", types.api.trait_(it.id).name)).collect();
            Reason { general: "no types were found that meet their bounds", detail: Vec::from_iter(names).join(", ") }
        });
        for args in solutions {
            if !self.made[index].insert(args.clone()) {
                continue;
            }
            let mut bounds = export.bounds.iter().map(|it| types.substitute_bound(it, &args));
            let danger = bounds.find_map(|it| self.table.danger_of_impl(&types.api.trait_(it.id).name, &it.args[0]));
            match danger.map_or_else(|| calls::call(&mut self.table, index, export, &args), Err) {
                Ok(op) => self.table.add(op),
                Err(reason) => obstacle = Some(reason),
            }
        }
        let known = &mut self.table.catalog.functions[index].obstacle;
        *known = obstacle.or(known.take());
    }
}
