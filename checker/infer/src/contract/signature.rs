//! Inferring contracts: each function gets the first qualifier that it checks under.

use std::rc::Rc;

use det_check_ir::{Annotation, Contract, Determinism, FnId, Level, Owner, Poly, Qualifier, Signature};

use super::Blame;
use crate::engine::Engine;
use crate::types::Content;

impl Engine<'_> {
    pub(crate) fn signatures(&mut self, filter: &str) -> Vec<Signature> {
        self.contracts.in_use = true;
        let mut matching = self.functions_where(|id| {
            let function = self.program.function(id);
            self.is_selected(id) && !function.derived && function.span.is_some() && function.path.contains(filter)
        });
        matching.sort_by_key(|id| (self.program.function(*id).span, *id));
        matching.dedup_by_key(|id| self.program.function(*id).span);
        // A qualifier on a trait's method would bind its impls too.
        let is_open = |id: &FnId| {
            self.contract(*id).result.is_none() && !matches!(self.program.function(*id).owner, Owner::Trait(_))
        };
        let mut open: Vec<_> = matching.iter().filter(|id| is_open(id)).map(|id| (*id, self.candidates(*id))).collect();
        // Callers see a callee's qualifier and not its body, so one that is weakened may weaken theirs.
        loop {
            open.iter().for_each(|(id, candidates)| self.suppose_result(*id, candidates[0]));
            self.memo.clear();
            self.record.take();
            open.iter().for_each(|(id, _)| self.check_body(*id));
            let broken = self.broken_demands();
            let fails = |id: FnId| broken.iter().any(|(demand, ..)| demand.blame == Blame::Body(id));
            let failing = open.iter_mut().filter(|(id, candidates)| candidates.len() > 1 && fails(*id));
            if failing.map(|(_, candidates)| candidates.remove(0)).count() == 0 {
                break;
            }
        }
        matching.into_iter().filter_map(|id| self.signature(id)).collect()
    }

    /// From the strongest to the weakest.
    fn candidates(&self, id: FnId) -> Vec<Level> {
        let function = self.program.function(id);
        let has_order = |ty| self.holds(ty, Content::Order);
        let mut levels = match (function.params.is_empty(), function.params.iter().any(|param| has_order(param.ty))) {
            (true, _) => vec![Level::Fixed(Determinism::Det), Level::Fixed(Determinism::OrderNonDet)],
            (false, false) => vec![Level::Poly(Poly::Plain), Level::Poly(Poly::Shuffle)],
            (false, true) => [Poly::Down, Poly::Plain, Poly::Up, Poly::Shuffle].map(Level::Poly).to_vec(),
        };
        levels.retain(|level| {
            let is_useless = *level == Level::Poly(Poly::Shuffle) && !has_order(function.result);
            !is_useless && self.fault_in(&Qualifier { level: *level, of: Vec::new() }, function.result).is_none()
        });
        levels.push(Level::Fixed(Determinism::NonDet));
        levels
    }

    fn suppose_result(&self, id: FnId, level: Level) {
        let result = self.program.function(id).span.map(|span| Annotation {
            qualifier: Qualifier { level, of: Vec::new() },
            span,
            subject: span,
        });
        let contract = Contract { result, params: self.contract(id).params.clone() };
        self.contracts.effective.borrow_mut().insert(id, Rc::new(contract));
    }

    fn signature(&self, id: FnId) -> Option<Signature> {
        let (function, contract) = (self.program.function(id), self.contract(id));
        let written = |at| contract.param(at).map(|it| it.qualifier.to_string());
        let params = function.params.iter().enumerate().map(|(at, param)| (param.name.clone(), written(at))).collect();
        Some(Signature {
            path: function.path.clone(),
            span: function.span?,
            result: contract.result.as_ref()?.qualifier.to_string(),
            params,
        })
    }
}
