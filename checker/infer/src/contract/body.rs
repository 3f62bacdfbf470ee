//! Holding a body to the qualifiers on its result, parameters and variables.

use det_check_ir::{Determinism, Expr, ExprKind, FnId, Level, Local, Rule, Source, Span, StepKind, Ty, TyKind};

use super::call::chooses;
use super::qualify::{Excess, Fixed, Position, without_origins};
use super::{Blame, Declared, Demand};
use crate::domain::{Label, Location, Place, Taint, Value};
use crate::engine::Engine;
use crate::interpret::{Frame, Output, Target, Typed};
use crate::record::{Destination, Origin, Standing};

/// The function whose contract a frame is held to, and what `poly_det` stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Checking {
    function: FnId,
    variable: Determinism,
}

#[derive(Default)]
pub(crate) struct Obligations {
    /// What the next body that is called is to be held to.
    pub(crate) next_call: Option<Checking>,
    checking: Option<Checking>,
    result: Option<(Declared, Fixed, Ty)>,
    /// The arms of the `if` or `match` that yields the result.
    arms: Vec<*const Expr>,
    guards: Vec<Guard>,
    /// What was written since the guards were last looked at.
    recent: Vec<Place>,
    /// A parameter has a qualifier, which originates where it is read.
    pub(super) has_parameters: bool,
    /// The frame stands for whatever starts a function, which is bound by nothing.
    pub(crate) is_host: bool,
}

/// Memory that may only hold what a qualifier allows.
#[derive(Clone)]
struct Guard {
    target: Target,
    ty: Ty,
    declared: Declared,
    fixed: Fixed,
    blame: Blame,
    /// It is a field, which is not written when all of its struct is.
    is_part: bool,
    /// The current call has been reported for lending it.
    is_excused: bool,
}

impl Obligations {
    pub(crate) fn forget_writes(&mut self) {
        self.recent.clear();
    }

    pub(crate) fn note_write(&mut self, place: &Place) {
        if !self.guards.is_empty() && !self.recent.contains(place) {
            self.recent.push(place.clone());
        }
    }
}

impl Engine<'_> {
    /// Runs a function on its declared parameters, once for each meaning of `poly_det`.
    pub(super) fn check_body(&self, id: FnId) {
        let terms = self.terms(id);
        let declared = |at| terms.as_ref().and_then(|terms| terms.param(at));
        let function = self.program.function(id);
        let has_table = function.params.iter().enumerate().any(|(at, it)| {
            declared(at).is_some_and(|it| chooses(&it)) && self.table_source(self.collection_in(it.ty)).is_some()
        });
        let variables =
            [Determinism::Det, Determinism::OrderNonDet, Determinism::NonDet].into_iter().filter(|variable| {
                match (terms.as_ref().filter(|terms| terms.forms().next().is_some()), variable) {
                    (None, _) => *variable == Determinism::Det,
                    (Some(_), Determinism::Det) => !has_table,
                    (Some(terms), Determinism::OrderNonDet) => !terms.has_no_order(),
                    (Some(_), Determinism::NonDet) => true,
                }
            });
        for variable in variables {
            let Some(mut frame) = self.host(id) else { continue };
            let mut args = frame.arguments(false);
            for (at, arg) in args.iter_mut().enumerate() {
                if let Some((terms, declared)) = terms.as_ref().zip(declared(at)) {
                    frame.suppose(arg, at, &declared, self.variable_at(terms, at, variable));
                }
            }
            frame.obligations.next_call = terms.is_some().then_some(Checking { function: id, variable });
            let args: Vec<_> = args.into_iter().map(|arg| arg.value).collect();
            let (instance, ty) = (frame.instance.clone(), frame.ty(function.result));
            let result = frame.call_body(&instance, &args);
            if let TyKind::Future { output } = self.kind(ty) {
                frame.run_future(&Typed::new(result, ty), output);
            }
            frame.flush();
        }
    }
}

impl Frame<'_> {
    /// Makes an argument of the frame's own function as nondeterministic as it is declared to be.
    fn suppose(&mut self, arg: &mut Typed, at: usize, declared: &Declared, variable: Determinism) {
        let engine = self.engine;
        let fixed = engine.fix(&declared.qualifier, variable, arg.ty, Position::Parameter);
        let taint = match declared.poly() {
            None => self.parameter_origin(self.instance.function, at, &fixed),
            Some(_) => {
                let span = engine.contract(self.instance.function).param(at).map_or(self.span, |it| it.subject);
                self.declared_origin(&self.function.params[at].name, span, &fixed, Standing::Supposed)
            }
        };
        match self.writable_part(&arg.value, arg.ty) {
            Some((target, ty)) => self.requalify(&target, &mut |old| engine.raise(old, ty, &fixed, &taint)),
            None => arg.value = engine.raise(&arg.value, arg.ty, &fixed, &taint),
        }
    }

    pub(super) fn parameter_origin(&self, function: FnId, at: usize, fixed: &Fixed) -> Taint {
        let engine = self.engine;
        let span = engine.contract(function).param(at).map_or(self.span, |it| it.subject);
        self.declared_origin(&engine.program.function(function).params[at].name, span, fixed, Standing::Declared)
    }

    pub(super) fn declared_origin(&self, name: &str, span: Span, fixed: &Fixed, standing: Standing) -> Taint {
        let source = Source {
            rule: Rule::Annotated,
            order_only: fixed.level == Determinism::OrderNonDet,
            name: name.to_owned(),
            subject: None,
        };
        let origin = Origin { source, span, function: self.instance.function, standing, raced: false };
        Taint::of(Label::Origin(self.engine.record.borrow_mut().intern(origin)))
    }

    pub(crate) fn enter_contract(&mut self, checking: Option<Checking>) {
        let engine = self.engine;
        if !engine.contracts.in_use {
            return;
        }
        self.obligations.checking = checking;
        let own = engine.terms(self.instance.function);
        for (at, param) in self.function.clone().params.iter().enumerate().filter(|_| own.is_some()) {
            let (terms, local, ty) = (own.as_ref().expect("checked above"), Local(at as u32), self.ty(param.ty));
            if let Some(declared) = terms.param(at).filter(|it| terms.is_explicit(at) && it.poly().is_none()) {
                self.obligations.has_parameters = true;
                self.redeclare(local, at, ty, &declared);
            }
            let value = self.slot(Location::Local(local)).value;
            match (checking, terms.is_explicit(at), self.writable_part(&value, ty)) {
                (_, true, _) => terms
                    .param(at)
                    .into_iter()
                    .for_each(|it| self.guard_variable(local, ty, it, Blame::Body(self.instance.function))),
                (Some(_), false, Some((target, ty))) => terms.result.iter().for_each(|declared| {
                    let declared = Declared {
                        subject: format!("what `{}` writes through `{}`", self.function.name, param.name),
                        ..declared.clone()
                    };
                    self.guard(
                        target.clone(),
                        ty,
                        declared,
                        Position::Result,
                        Blame::Body(self.instance.function),
                        false,
                    );
                }),
                _ => {}
            }
        }
        let Some(checking) = checking else { return };
        let (declared, ty) = (
            engine.terms(checking.function).and_then(|it| it.result),
            engine.program.function(checking.function).result,
        );
        let ty = match (engine.kind(self.ty(ty)), checking.function == self.instance.function) {
            (TyKind::Future { .. }, true) => return,
            (TyKind::Future { output }, false) => output,
            _ => self.ty(ty),
        };
        self.obligations.result =
            declared.map(|it| (it.clone(), engine.fix(&it.qualifier, checking.variable, ty, Position::Result), ty));
        if let Some(body) = self.body.clone().filter(|_| self.obligations.result.is_some()) {
            find_arms(&body.value, false, &mut self.obligations.arms);
        }
    }

    /// Gives a parameter its declared qualifier in a form that reads can see, whoever called.
    fn redeclare(&mut self, local: Local, at: usize, ty: Ty, declared: &Declared) {
        let engine = self.engine;
        let fixed = engine.fix(&declared.qualifier, Determinism::Det, ty, Position::Parameter);
        let taint = self.parameter_origin(self.instance.function, at, &fixed);
        let value = self.slot(Location::Local(local)).value;
        let (target, ty) = self.writable_part(&value, ty).unwrap_or((Target::at(Location::Local(local)), ty));
        if declared.qualifier.of.iter().all(|it| matches!(it.level, Level::Fixed(_))) {
            let held = without_origins(&self.peek(&target.places));
            let held = self.with_declared_fields(&held, ty);
            self.requalify(&target, &mut |_| engine.raise(&held, ty, &fixed, &taint));
        }
    }

    pub(crate) fn leave_contract(&mut self, value: Value) -> Value {
        let (Some(_), Some(body)) = (&self.obligations.result, self.body.clone()) else { return value };
        for at in 0..self.flow.exits.len() {
            let exit = &self.flow.exits[at];
            // A constant that is returned early differs from what would have been returned.
            let returned = if exit.condition.is_empty() {
                exit.value.clone()
            } else {
                exit.value.opened(false).under(&exit.condition)
            };
            self.check_result(returned, exit.span);
        }
        if self.store.live {
            self.check_result(value.clone(), tail(&body.value).span);
        }
        value
    }

    fn check_result(&mut self, value: Value, span: Span) -> Value {
        let (Some((declared, fixed, ty)), Some(checking)) =
            (self.obligations.result.clone(), self.obligations.checking)
        else {
            return value;
        };
        let (value, ty) =
            self.writable_part(&value, ty).map_or((value.clone(), ty), |(target, ty)| (self.load(&target), ty));
        let value = match self.engine.role_impl(det_check_ir::spec::Role::Next, &[ty]) {
            Some(_) if self.function.hides_result => self.items(&Typed::new(value, ty)).into(),
            _ => value,
        };
        self.demand(&Typed { value, ty, span: Some(span) }, &declared, &fixed, Blame::Body(checking.function))
    }

    /// Under a fixed result, what a body demands of an unqualified parameter is demanded of its callers.
    pub(crate) fn pass_demand_on(&self, callee: FnId, number: u32) -> u32 {
        let engine = self.engine;
        let demand = engine.contracts.demands.borrow()[number as usize].clone();
        let is_fixed = engine
            .contract(callee)
            .result
            .as_ref()
            .is_some_and(|it| matches!(it.qualifier.level, Level::Fixed(level) if level != Determinism::NonDet));
        if !is_fixed || self.obligations.is_host {
            return number;
        }
        engine.contracts.number(Demand {
            span: self.span,
            function: self.instance.function,
            blame: Blame::Caller(callee),
            ..demand
        })
    }

    /// Sends what exceeds a qualifier to a demand, and returns the rest.
    pub(super) fn demand(&mut self, typed: &Typed, declared: &Declared, fixed: &Fixed, blame: Blame) -> Value {
        let mut excess = Excess::default();
        let value = self.engine.conform(&typed.value, typed.ty, fixed, &mut excess);
        let whole = typed.span.unwrap_or(self.span);
        let instantiation = self.obligations.checking.filter(|_| declared.poly().is_some()).map(|it| it.variable);
        for (taint, found) in [(excess.value, Determinism::NonDet), (excess.order, Determinism::OrderNonDet)] {
            for (label, trace) in if self.obligations.is_host { &[] } else { taint.entries() } {
                // After a walk, the statement to blame is the one inside it that wrote.
                let is_write = |it: &det_check_ir::Step| {
                    matches!(it.kind, StepKind::Collected | StepKind::Accumulated) && whole.contains(it.span)
                };
                let span = trace
                    .steps()
                    .into_iter()
                    .rfind(is_write)
                    .filter(|_| typed.span.is_none())
                    .map_or(whole, |step| step.span);
                let demand = Demand {
                    span,
                    function: self.instance.function,
                    declared: declared.clone(),
                    found,
                    instantiation,
                    blame,
                };
                let output = Output { value: taint.filter(|it| it == label), ..Output::default() };
                self.deliver(Destination::Demand(self.engine.contracts.number(demand)), output);
            }
        }
        value
    }

    /// A qualifier on something that this function declares, unless it has a variable with no meaning here.
    fn fix_here(&self, declared: &Declared, ty: Ty, position: Position) -> Option<Fixed> {
        let variable = self
            .obligations
            .checking
            .map(|it| it.variable)
            .or(declared.poly().is_none().then_some(Determinism::NonDet))?;
        Some(self.engine.fix(&declared.qualifier, variable, ty, position))
    }

    pub(super) fn guard(
        &mut self,
        target: Target,
        ty: Ty,
        declared: Declared,
        position: Position,
        blame: Blame,
        is_part: bool,
    ) {
        let Some(fixed) = self.fix_here(&declared, ty, position) else { return };
        self.obligations.guards.retain(|guard| guard.target.places != target.places);
        self.obligations.guards.push(Guard { target, ty, declared, fixed, blame, is_part, is_excused: false });
    }

    fn guard_variable(&mut self, local: Local, ty: Ty, declared: Declared, blame: Blame) {
        let value = self.slot(Location::Local(local)).value;
        let (target, ty) = self.writable_part(&value, ty).unwrap_or((Target::at(Location::Local(local)), ty));
        self.guard(target, ty, declared, Position::Parameter, blame, false);
    }

    pub(crate) fn check_let(&mut self, local: Local, span: Span, value: Value) -> Value {
        let body = self.body.clone().filter(|_| self.engine.contracts.in_use);
        let Some((annotation, ty)) = body
            .as_ref()
            .map(|it| &it.locals[local.0 as usize])
            .and_then(|it| Some((it.annotation.as_ref()?, self.ty(it.ty))))
        else {
            return value;
        };
        let declared = Declared::new(annotation, "this variable".to_owned());
        let Some(fixed) = self.fix_here(&declared, ty, Position::Result).filter(|_| self.store.live) else {
            return value;
        };
        let whole = ty;
        let value = match self.writable_part(&value, ty) {
            Some((target, ty)) => {
                self.check_invariance(&target, whole, &declared, &fixed, span);
                let held = self.load(&target);
                self.demand(&Typed { value: held, ty, span: Some(span) }, &declared, &fixed, Blame::Here);
                value
            }
            None => self.demand(&Typed { value, ty, span: Some(span) }, &declared, &fixed, Blame::Here),
        };
        self.initialize(local, value.clone());
        self.guard_variable(local, ty, declared, Blame::Here);
        value
    }

    /// Starts to watch a place that is about to be written, if it has a qualifier of its own.
    pub(crate) fn guard_place(&mut self, expr: &Expr, target: &Target) {
        if !self.engine.contracts.in_use {
            return;
        }
        if let Some((declared, ty)) = self.member(expr) {
            self.guard(target.clone(), ty, declared, Position::Result, Blame::Here, true);
        } else if let (ExprKind::Local(local), Some(body)) = (&expr.kind, self.body.clone())
            && let Some(annotation) = &body.locals[local.0 as usize].annotation
            && self.store.get(Location::Local(*local)).is_none()
        {
            self.guard_variable(
                *local,
                self.ty(expr.ty),
                Declared::new(annotation, "this variable".to_owned()),
                Blame::Here,
            );
        }
    }

    pub(super) fn declaration_of(&self, target: &Target) -> Option<(Declared, Fixed)> {
        let is_own = |guard: &&Guard| {
            guard.target.places == target.places && (guard.is_part || !guard.declared.subject.starts_with("what "))
        };
        self.obligations.guards.iter().find(is_own).map(|guard| (guard.declared.clone(), guard.fixed.clone()))
    }

    pub(super) fn excuse_guard(&mut self, target: &Target) {
        self.obligations
            .guards
            .iter_mut()
            .filter(|it| it.target.places == target.places)
            .for_each(|it| it.is_excused = true);
        self.obligations.recent.extend(target.places.iter().cloned());
    }

    pub(crate) fn after_expression(&mut self, expr: &Expr, value: Value) -> Value {
        if !self.engine.contracts.in_use {
            return value;
        }
        let recent = std::mem::take(&mut self.obligations.recent);
        for at in 0..if recent.is_empty() { 0 } else { self.obligations.guards.len() } {
            let guard = self.obligations.guards[at].clone();
            self.obligations.guards[at].is_excused = false;
            let touches = |own: &Place, written: &Place| {
                own.overlaps(written) && !(guard.is_part && written.path.len() < own.path.len())
            };
            if guard.target.places.iter().any(|own| recent.iter().any(|written| touches(own, written))) {
                self.check_guard(&guard);
            }
        }
        // The order of a walk only shows in what it wrote once it is over.
        if self.flow.walks > 0 {
            self.obligations.recent = recent;
        }
        if self.obligations.arms.contains(&std::ptr::from_ref(expr)) {
            self.check_result(value, expr.span)
        } else {
            value
        }
    }

    fn check_guard(&mut self, guard: &Guard) {
        let held = Typed::new(self.peek(&guard.target.places).opened(false), guard.ty);
        if !guard.is_excused {
            self.demand(&held, &guard.declared, &guard.fixed, guard.blame);
        }
        let engine = self.engine;
        self.requalify(&guard.target, &mut |old| engine.conform(old, guard.ty, &guard.fixed, &mut Excess::default()));
    }
}

/// The expression that yields the value of nested blocks.
pub(super) fn tail(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Block(block) => block.tail.as_deref().map_or(expr, tail),
        _ => expr,
    }
}

fn find_arms(expr: &Expr, is_arm: bool, found: &mut Vec<*const Expr>) {
    let expr = tail(expr);
    match &expr.kind {
        ExprKind::If { then, otherwise, .. } => {
            [&**then].into_iter().chain(otherwise.as_deref()).for_each(|it| find_arms(it, true, found))
        }
        // The arms of `?` are nothing that the user wrote.
        ExprKind::Match { arms, .. } if arms.iter().all(|arm| arm.body.span != expr.span) => {
            arms.iter().for_each(|arm| find_arms(&arm.body, true, found));
        }
        _ => found.extend(is_arm.then_some(std::ptr::from_ref(expr))),
    }
}
