//! Declared qualifiers: what they demand of a body, and what they promise to callers.
//!
//! A demand is a destination like a sink. Whatever origin arrives there breaks the contract, and is
//! then taken out of the value, so that one fault is one error.

mod body;
mod call;
mod form;
mod member;
mod qualify;
mod signature;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use det_check_ir::{
    Annotation, Contract, Detail, Determinism, Finding, FnId, Level, Owner, Poly, Program, Qualifier, Rule, Span, Step,
    StepKind,
};
use rustc_hash::FxHashMap;

pub(crate) use body::{Checking, Obligations};

use crate::engine::Engine;
use crate::record::{Destination, Origin, Standing};

pub(crate) struct Contracts {
    /// The attributes are in the build. If they are not, there is nothing to look for.
    pub(crate) in_use: bool,
    effective: RefCell<FxHashMap<FnId, Rc<Contract>>>,
    demands: RefCell<Vec<Demand>>,
    numbers: RefCell<FxHashMap<Demand, u32>>,
    /// Violations that are no matter of what arrives.
    faults: RefCell<Vec<Finding>>,
}

/// A qualifier, and what it was written on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Declared {
    qualifier: Qualifier,
    /// The attribute. A spec has none in the user's source.
    span: Option<Span>,
    subject: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Demand {
    span: Span,
    function: FnId,
    declared: Declared,
    /// What a value that varies in the way that arrives here is.
    found: Determinism,
    instantiation: Option<Determinism>,
    blame: Blame,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Blame {
    Here,
    /// The body of this function fails to yield what it declares.
    Body(FnId),
    /// A call of this function yields more than it declares, which is the caller's fault unless the
    /// body does so by itself.
    Caller(FnId),
}

impl Contracts {
    pub(crate) fn new(program: &dyn Program) -> Contracts {
        Contracts {
            in_use: !program.crates_named("det_annotations").is_empty(),
            effective: RefCell::default(),
            demands: RefCell::default(),
            numbers: RefCell::default(),
            faults: RefCell::default(),
        }
    }

    fn number(&self, demand: Demand) -> u32 {
        let mut demands = self.demands.borrow_mut();
        *self.numbers.borrow_mut().entry(demand.clone()).or_insert_with(|| {
            demands.push(demand);
            demands.len() as u32 - 1
        })
    }
}

impl Declared {
    fn new(annotation: &Annotation, subject: String) -> Declared {
        Declared { qualifier: annotation.qualifier.clone(), span: Some(annotation.span), subject }
    }

    fn poly(&self) -> Option<Poly> {
        if let Level::Poly(form) = self.qualifier.level { Some(form) } else { None }
    }
}

impl Engine<'_> {
    /// A function's own qualifiers, and for the rest those of the trait method that it implements.
    pub(crate) fn contract(&self, id: FnId) -> Rc<Contract> {
        if let Some(known) = self.contracts.effective.borrow().get(&id) {
            return known.clone();
        }
        let function = self.program.function(id);
        let mut contract = function.contract.clone();
        if let Owner::Impl { declaration: Some(declaration), .. } = function.owner {
            let inherited = &self.program.function(declaration).contract;
            contract.result = contract.result.or_else(|| inherited.result.clone());
            let param = |at| function.contract.param(at).or(inherited.param(at)).cloned();
            contract.params = (0..function.params.len()).map(param).collect();
        }
        self.contracts.effective.borrow_mut().entry(id).or_insert(Rc::new(contract)).clone()
    }

    pub(crate) fn check_contracts(&self) {
        if !self.contracts.in_use {
            return;
        }
        self.check_forms();
        self.record.borrow_mut().contracts_only = true;
        for id in self.functions_where(|id| self.is_selected(id) && !self.program.function(id).derived) {
            self.check_body(id);
        }
        for id in self.program.statics().iter().filter(|id| self.program.static_(**id).annotation.is_some()) {
            let initializer = self.program.static_(*id).initializer;
            if let Some(mut frame) = initializer.and_then(|it| self.host(it)) {
                frame.static_location(*id);
            }
        }
    }

    /// The demands that an origin arrives at, and is to blame for.
    fn broken_demands(&self) -> Vec<(Demand, crate::domain::OriginId, Vec<Step>)> {
        let (record, demands) = (self.record.borrow(), self.contracts.demands.borrow());
        let arrivals = record.arrivals.iter().filter_map(|((id, destination), arrival)| {
            let origin = record.origin(*id);
            let counts = origin.raced || !matches!(origin.standing, Standing::Latent(_) | Standing::Relayed(_));
            let Destination::Demand(at) = destination else { return None };
            (counts && origin.source.rule != Rule::Platform).then(|| (&demands[*at as usize], *id, &arrival.trace))
        });
        let arrivals: Vec<_> = arrivals.collect();
        let own: BTreeSet<_> = arrivals
            .iter()
            .filter_map(|(it, id, _)| if let Blame::Body(f) = it.blame { Some((f, *id)) } else { None })
            .collect();
        // What a parameter is declared to take is the body's to cope with, even a body that is not in sight.
        let is_parameter = |callee, origin: &Origin| {
            origin.standing == Standing::Declared
                && self.contract(callee).params.iter().flatten().any(|it| it.subject == origin.span)
        };
        let is_excused = |demand: &Demand, id| match demand.blame {
            Blame::Caller(callee) => own.contains(&(callee, id)) || is_parameter(callee, record.origin(id)),
            _ => false,
        };
        let blamed = arrivals.into_iter().filter(|(demand, id, _)| !is_excused(demand, *id));
        blamed.map(|(demand, id, trace)| (demand.clone(), id, trace.steps())).collect()
    }

    pub(crate) fn contract_findings(&self) -> Vec<Finding> {
        let mut broken = self.broken_demands();
        broken.sort_by_key(|(demand, _, steps)| (demand.instantiation, std::cmp::Reverse(demand.found), steps.len()));
        let mut by_span: BTreeMap<Span, Finding> = BTreeMap::new();
        for fault in self.contracts.faults.borrow().iter() {
            by_span.entry(fault.span).or_insert_with(|| fault.clone());
        }
        for (demand, id, mut steps) in
            broken.into_iter().filter(|(demand, ..)| self.is_local(self.program.function(demand.function).krate))
        {
            let origin = self.record.borrow().origin(id).clone();
            steps.retain(|step| step.span != demand.span && step.span != origin.span);
            steps.insert(0, Step { span: origin.span, kind: StepKind::Origin });
            let mut notes = Vec::new();
            notes.extend(demand.instantiation.map(|it| format!("this is where `poly_det` stands for `{it}`")));
            if matches!(demand.blame, Blame::Caller(_)) {
                notes.push(
                    "the function's result depends on this argument, so callers must keep it deterministic".to_owned(),
                );
            }
            let detail = Detail::Violation {
                subject: demand.declared.subject,
                found: demand.found.to_string(),
                required: demand.declared.qualifier.to_string(),
                declared: demand.declared.span.unwrap_or(demand.span),
                cause: Some((origin.source, steps)),
                notes,
            };
            by_span
                .entry(demand.span)
                .or_insert_with(|| self.finding(Rule::Mismatch, demand.span, demand.function, detail));
        }
        by_span.into_values().collect()
    }
}
