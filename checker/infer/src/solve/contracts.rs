//! Holding each function to its contract, whether or not anything calls it.

use det_check_ir::Determinism;

use super::host::{Hosts, Purpose, host};
use super::supply::deterministic_arguments;
use super::witness::Witness;
use crate::body::contracts::function;
use crate::body::frame::{Typed, values_of};
use crate::body::{apply, outputs};
use crate::domain::Store;
use crate::facts::{Checking, Facts, Fixed};
use crate::program::{FnId, Param, TyKind};

/// Calls a function on its declared parameters, once for each meaning of `poly_det`.
pub(crate) fn check_body(witness: &Witness<'_>, id: FnId, statics: &Store) -> Hosts {
    let Facts { contracts, types, program, .. } = witness.facts;
    let (terms, function) = (contracts.terms(id), program.function(id));
    let declared = |at| terms.as_ref().and_then(|terms| terms.param(at));
    let is_table = |(at, param): (usize, &Param)| {
        declared(at).is_some_and(|it| it.chooses()) && types.table_source(contracts.collection_in(param.ty)).is_some()
    };
    let has_meaning =
        |variable: &Determinism| match (terms.as_ref().filter(|terms| terms.forms().next().is_some()), variable) {
            (None, _) => *variable == Determinism::Det,
            (Some(_), Determinism::Det) => !function.params.iter().enumerate().any(is_table),
            (Some(terms), Determinism::OrderNonDet) => !terms.has_no_order(),
            (Some(_), Determinism::NonDet) => true,
        };
    let check = |variable| {
        let mut frame = host(witness, id, statics)?;
        let mut args = deterministic_arguments(&mut frame);
        for (at, arg) in args.iter_mut().enumerate() {
            if let Some((terms, declared)) = terms.as_ref().zip(declared(at)) {
                function::suppose(&mut frame, arg, at, &declared, contracts.variable_at(terms, at, variable));
            }
        }
        frame.obligations.next_call = terms.is_some().then_some(Checking { function: id, variable });
        let (instance, ty) = (frame.instance.clone(), frame.ty(function.result));
        let result = apply::call_body(&mut frame, &instance, &values_of(&args));
        if let TyKind::Future { output } = types.kind(ty) {
            frame.run_future(&Typed::new(result, ty), output);
        }
        outputs::flush(&mut frame);
        Some((Purpose::Contracts, frame.observations.into()))
    };
    Fixed::LEVELS.into_iter().filter(has_meaning).filter_map(check).collect()
}
