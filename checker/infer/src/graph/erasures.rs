//! The values that lose their own type, and so can be the target of a dynamic call.

use std::collections::BTreeSet;
use std::sync::Arc;

use det_check_ir::{Local, TraitId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::archive::digest;
use crate::domain::Code;
use crate::facts::Types;
use crate::program::{Body, Cast, Expr, ExprKind, Instance, Owner, Ty, TyKind, hash_of};
use crate::summary::Signature;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Erasure {
    Object(Option<TraitId>, Ty),
    Code(Signature, Code),
}

/// All that a dynamic call may lead to.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Targets {
    Objects(Option<TraitId>),
    Code(Signature),
}

#[derive(Default)]
pub(super) struct Erased {
    objects: FxHashMap<Option<TraitId>, BTreeSet<Ty>>,
    /// By the hash of a signature, which tells no lifetimes apart.
    code: FxHashMap<u64, BTreeSet<Code>>,
}

impl Erased {
    pub(super) fn add(&mut self, types: &Types<'_>, erasure: Erasure) {
        match erasure {
            Erasure::Code(signature, code) => _ = self.code.entry(hash_of(signature)).or_default().insert(code),
            Erasure::Object(id, ty) if self.objects.entry(id).or_default().insert(ty) => {
                let wider = id.into_iter().flat_map(|id| &types.program.trait_(id).supertraits);
                wider.for_each(|wider| self.add(types, Erasure::Object(Some(*wider), ty)));
            }
            Erasure::Object(..) => {}
        }
    }

    /// Code that is out of sight may make an object of any impl of the workspace's own traits.
    pub(super) fn objects(&self, types: &Types<'_>, id: Option<TraitId>) -> Arc<[Ty]> {
        let (program, mut all) = (types.program, self.objects.get(&id).cloned().unwrap_or_default());
        let Some(declared) = id.map(|id| program.trait_(id)).filter(|it| types.is_local(it.krate)) else {
            return all.into_iter().collect();
        };
        let head = |ty| if let TyKind::Adt(id, _) = types.kind(ty) { Some(id) } else { None };
        let seen: Vec<_> = all.iter().filter_map(|ty| head(*ty)).collect();
        let unseen =
            declared.impls.iter().map(|it| it.args[0]).filter(|ty| head(*ty).is_some_and(|id| !seen.contains(&id)));
        let at_any_arguments = |ty| program.substitute(ty, &vec![program.caller; 2 * types.type_args(ty).len()]);
        all.extend(unseen.map(at_any_arguments));
        all.into_iter().collect()
    }

    pub(super) fn digest(&self, types: &Types<'_>, targets: &Targets) -> u64 {
        match targets {
            Targets::Objects(id) => digest(&self.objects(types, *id)),
            Targets::Code(signature) => digest(&self.callables(signature)),
        }
    }

    pub(super) fn callables(&self, signature: &Signature) -> Arc<[Code]> {
        self.code.get(&hash_of(signature)).into_iter().flatten().cloned().collect()
    }
}

impl Erasure {
    /// What it means for a value of type `concrete` to be somewhere in a value of type `erased`.
    pub(super) fn of(types: &Types<'_>, concrete: Ty, erased: Ty) -> Option<Erasure> {
        match types.kind(erased) {
            TyKind::Dyn(id) => {
                let is_concrete = !matches!(types.kind(concrete), TyKind::Dyn(_) | TyKind::Caller | TyKind::Unknown);
                is_concrete.then_some(Erasure::Object(id, concrete))
            }
            _ if let Some(signature) = Signature::of(types, erased) => {
                Some(Erasure::Code(signature, types.code(types.referent(concrete))?))
            }
            _ => types.type_args(erased).iter().find_map(|inner| Erasure::of(types, concrete, *inner)),
        }
    }
}

/// The erasures in a body, and the signatures of the stored code that it may call.
pub(super) fn scan(types: &Types<'_>, instance: &Instance, body: &Body) -> (Vec<Erasure>, Vec<Signature>) {
    let program = types.program;
    let ty = |ty| program.substitute(ty, &instance.args);
    let erased = |expr: &Expr| Signature::of_erased(types, ty(expr.ty));
    let is_closure = program.function(instance.function).owner == Owner::Closure;
    let (mut erasures, mut called) = (Vec::new(), Vec::new());
    body.value.for_each_inside(&mut |expr| {
        let code = |code| Some(Erasure::Code(erased(expr)?, code));
        match &expr.kind {
            ExprKind::Cast(Cast::Erase { concrete }, _) => {
                erasures.extend(Erasure::of(types, ty(*concrete), ty(expr.ty)))
            }
            ExprKind::Closure { body, .. } => {
                erasures.extend(code(Code::Closure(Instance { function: *body, args: instance.args.clone() })))
            }
            ExprKind::Function(callee) => {
                erasures.extend(code(Code::Function(Instance {
                    function: callee.function,
                    args: program.substitute_all(&callee.args, &instance.args),
                })));
            }
            ExprKind::Local(local) if body.locals[local.0 as usize].ty != expr.ty => {
                erasures.extend(types.code(ty(body.locals[local.0 as usize].ty)).and_then(code));
            }
            ExprKind::Call { callee, args } if !program.has_own_body(callee.function) && erased(expr).is_some() => {
                erasures.extend(args.iter().filter_map(|arg| code(types.code(types.referent(ty(arg.ty)))?)));
            }
            _ => {}
        }
        if matches!(
            expr.kind,
            ExprKind::Call { .. } | ExprKind::CallValue { .. } | ExprKind::Await(_) | ExprKind::Closure { .. }
        ) {
            expr.for_each_child(&mut |operand| {
                called.extend(erased(operand).filter(|_| !is_evident(types, operand, body, is_closure)))
            });
        }
    });
    (erasures, called)
}

/// Whether it is known where some code comes from: this expression, or the function's caller.
fn is_evident(types: &Types<'_>, code: &Expr, body: &Body, is_closure: bool) -> bool {
    match &code.kind {
        ExprKind::Closure { .. } | ExprKind::Function(_) | ExprKind::Constructor { .. } => true,
        ExprKind::Local(local) => {
            local.0 < body.params || types.program.code(body.locals[local.0 as usize].ty).is_some()
        }
        ExprKind::Field { base, .. } => {
            is_closure && matches!(&base.kind, ExprKind::Deref(it) if matches!(it.kind, ExprKind::Local(Local(0))))
        }
        ExprKind::Borrow { place: inner, .. }
        | ExprKind::Deref(inner)
        | ExprKind::Temporary(_, inner)
        | ExprKind::Cast(_, inner) => is_evident(types, inner, body, is_closure),
        ExprKind::Call { args, .. }
            if let [only] = &**args
                && types.is_code(only.ty) =>
        {
            is_evident(types, only, body, is_closure)
        }
        ExprKind::Call { .. } => matches!(types.kind(types.referent(code.ty)), TyKind::Future { .. }),
        _ => false,
    }
}
