//! Instantiating a signature at a call. Users' attributes and specs' go through the same code.

use det_check_ir::spec::{Class, FunctionSpec};
use det_check_ir::{Detail, Determinism, FnId, Instance, Level, Poly, Qualifier, Rule, Ty, TyKind};

use super::qualify::{Excess, Fixed, Position, without_origins};
use super::{Blame, Declared};
use crate::domain::{Code, Field, Handle, Projection, Taint, Value};
use crate::engine::Engine;
use crate::interpret::{Frame, Target, Typed};
use crate::types::Content;

/// The qualifiers of one function.
pub(super) struct Terms {
    pub(super) result: Option<Declared>,
    pub(super) params: Vec<Option<Declared>>,
    function: FnId,
    /// The rule of what the result is declared to have.
    rule: Rule,
    /// There is no body to hold to the terms.
    is_trusted: bool,
}

/// What `poly_det` stands for at one call, and why.
struct Variable {
    level: Determinism,
    excess: Excess,
}

impl Terms {
    /// The qualifier of a parameter, which under a `poly_det` result is that by default.
    pub(super) fn param(&self, at: usize) -> Option<Declared> {
        let inherited = || {
            let qualifier = Qualifier { level: Level::Poly(Poly::Plain), of: Vec::new() };
            self.result.clone().filter(|it| it.poly().is_some()).map(|it| Declared { qualifier, ..it })
        };
        self.params.get(at).cloned().flatten().or_else(inherited)
    }

    pub(super) fn is_explicit(&self, at: usize) -> bool {
        self.params.get(at).is_some_and(Option::is_some)
    }

    pub(super) fn forms(&self) -> impl Iterator<Item = Poly> {
        fn all(qualifier: &Qualifier) -> Vec<Poly> {
            let own = if let Level::Poly(form) = qualifier.level { Some(form) } else { None };
            own.into_iter().chain(qualifier.of.iter().flat_map(all)).collect()
        }
        self.params.iter().chain([&self.result]).flatten().flat_map(|it| all(&it.qualifier))
    }

    pub(super) fn has_no_order(&self) -> bool {
        self.forms().any(|form| matches!(form, Poly::NoOrderNonDet | Poly::UseNoOrderNonDet))
    }
}

impl Engine<'_> {
    pub(super) fn terms(&self, id: FnId) -> Option<Terms> {
        let contract = Some(self.contract(id)).filter(|it| self.contracts.in_use && !it.is_empty())?;
        let function = self.program.function(id);
        let param = |(at, param): (usize, &det_check_ir::Param)| {
            contract
                .param(at)
                .map(|it| Declared::new(it, format!("the parameter `{}` of `{}`", param.name, function.name)))
        };
        Some(Terms {
            result: contract.result.as_ref().map(|it| Declared::new(it, format!("the result of `{}`", function.name))),
            params: function.params.iter().enumerate().map(param).collect(),
            function: id,
            rule: Rule::Annotated,
            is_trusted: false,
        })
    }

    /// What `poly_det` stands for on one parameter. A `use` parameter whose type is a type parameter is an
    /// element of what chose the variable, unless that has the same type. Elements have no order to spare.
    pub(super) fn variable_at(&self, terms: &Terms, at: usize, variable: Determinism) -> Determinism {
        let function = self.program.function(terms.function);
        let type_of = |at: usize| function.params.get(at).map(|it| self.referent(it.ty));
        let is_chosen = |other| terms.param(other).is_some_and(|it| chooses(&it)) && type_of(other) == type_of(at);
        let is_element = terms.param(at).is_some_and(|it| it.poly() == Some(Poly::Use))
            && type_of(at).is_some_and(|ty| matches!(self.kind(ty), TyKind::Param(_)))
            && !(0..function.params.len()).any(is_chosen);
        if is_element && variable == Determinism::OrderNonDet { Determinism::Det } else { variable }
    }
}

pub(super) fn chooses(declared: &Declared) -> bool {
    declared.poly().is_some_and(|form| !matches!(form, Poly::Use | Poly::UseNoOrderNonDet))
}

impl Frame<'_> {
    pub(crate) fn call_declared(
        &mut self,
        callee: &Instance,
        args: &[Typed],
        result: Ty,
        run: impl FnOnce(&mut Self, &[Typed]) -> Value,
    ) -> Value {
        match self.engine.contracts.in_use.then(|| self.engine.terms(callee.function)).flatten() {
            Some(terms) => self.instantiate_terms(&terms, callee, args, result, run),
            None => run(self, args),
        }
    }

    pub(crate) fn call_specified(
        &mut self,
        spec: &FunctionSpec,
        callee: &Instance,
        args: &[Typed],
        result: Ty,
        run: impl FnOnce(&mut Self, &[Typed]) -> Value,
    ) -> Value {
        if spec.result.is_none() && spec.params.iter().all(|param| param.qualifier.is_none()) {
            return run(self, args);
        }
        let name = self.engine.short_name(callee.function);
        let declare = |qualifier: &Option<Qualifier>, subject: String| {
            qualifier.clone().map(|qualifier| Declared { qualifier, span: None, subject })
        };
        let params = spec
            .params
            .iter()
            .enumerate()
            .map(|(at, it)| declare(&it.qualifier, format!("argument {} of `{name}`", at + 1)));
        let terms = Terms {
            result: declare(&spec.result, format!("the result of `{name}`")),
            params: params.collect(),
            function: callee.function,
            rule: spec.source.unwrap_or(Rule::Annotated),
            is_trusted: true,
        };
        self.instantiate_terms(&terms, callee, args, result, run)
    }

    fn instantiate_terms(
        &mut self,
        terms: &Terms,
        callee: &Instance,
        args: &[Typed],
        result: Ty,
        run: impl FnOnce(&mut Self, &[Typed]) -> Value,
    ) -> Value {
        let engine = self.engine;
        let variable = self.choose_variable(terms, args);
        let args: Vec<_> =
            args.iter().enumerate().map(|(at, arg)| self.pass_argument(terms, at, arg, variable.level)).collect();
        let ((value, result), effects) = self.observing(|frame| match (run(frame, &args), engine.kind(result)) {
            (future, TyKind::Future { output }) if terms.result.is_some() => {
                (frame.run_future(&Typed::new(future, result), output), Err(output))
            }
            (value, _) => (value, Ok(result)),
        });
        let written = effects.written.clone();
        self.effects.absorb(effects);
        // What a closure or an impl adds is no part of any argument's qualifier.
        let is_open = args
            .iter()
            .any(|arg| arg.value.all_handles().iter().any(|it| matches!(it, Handle::Code(..) | Handle::AnyImpl)))
            || callee.args.iter().any(|ty| engine.holds(*ty, Content::Local))
                && engine.trait_of(callee.function).is_none();
        for (at, arg) in args.iter().enumerate() {
            let Some((target, ty)) = self.writable_part(&arg.value, arg.ty) else { continue };
            let is_written = written.iter().any(|place| target.places.iter().any(|it| it.overlaps(place)));
            let declared = match terms.is_explicit(at) {
                true => terms.param(at).filter(chooses).or(terms.param(at).filter(|it| it.poly().is_none())),
                false => terms.result.clone().filter(|_| is_written),
            };
            if let Some(declared) = declared {
                let held = self.peek(&target.places);
                let held = self.yielded(terms, &declared, &variable, &Typed::new(held, ty), is_open);
                self.requalify(&target, &mut |old| {
                    if target.places.len() == 1 { held.clone() } else { old.join(&held) }
                });
            }
        }
        let Some(declared) = terms.result.as_ref().filter(|_| self.store.live) else { return value };
        let value = self.yielded(
            terms,
            declared,
            &variable,
            &Typed::new(value, result.unwrap_or_else(|output| output)),
            is_open,
        );
        if result.is_ok() { value } else { Handle::Code(Code::Ready, value).into() }
    }

    /// The least qualifier that fits the arguments which take part in choosing it.
    fn choose_variable(&mut self, terms: &Terms, args: &[Typed]) -> Variable {
        let engine = self.engine;
        let mut excess = Excess::default();
        for (arg, declared) in args.iter().enumerate().filter_map(|(at, arg)| Some((arg, terms.param(at)?))) {
            let (value, ty) = self.contents(arg);
            if chooses(&declared) {
                let mut own = Excess::default();
                engine.conform(&value, ty, &Fixed::DET, &mut own);
                if let Some(rule) = engine.table_source(engine.collection_in(ty)) {
                    own.order.add(&self.originate(rule, &engine.type_name(engine.collection_in(ty)), true, arg.span));
                }
                excess.value.add(&own.value);
                excess.order.add(&own.order);
            } else if declared.poly().is_none()
                && declared.qualifier.of.iter().any(|it| matches!(it.level, Level::Poly(_)))
            {
                engine.conform(&value.element(), engine.element_type(ty), &Fixed::DET, &mut excess);
            }
        }
        if terms.has_no_order() {
            excess.value.add(&std::mem::take(&mut excess.order));
        }
        let level = match (excess.value.is_empty(), excess.order.is_empty()) {
            (false, _) => Determinism::NonDet,
            (true, false) => Determinism::OrderNonDet,
            (true, true) => Determinism::Det,
        };
        Variable { level, excess }
    }

    /// An argument, or what can be written through it.
    fn contents(&mut self, arg: &Typed) -> (Value, Ty) {
        match self.writable_part(&arg.value, arg.ty) {
            Some((target, ty)) => (self.load(&target), ty),
            None => (arg.value.clone(), arg.ty),
        }
    }

    /// Holds an argument to its parameter's qualifier, which is what the callee then sees.
    fn pass_argument(&mut self, terms: &Terms, at: usize, arg: &Typed, variable: Determinism) -> Typed {
        let Some(declared) = terms.param(at).filter(|_| terms.is_explicit(at)) else { return arg.clone() };
        let variable = self.engine.variable_at(terms, at, variable);
        let fixed = self.engine.fix(&declared.qualifier, variable, arg.ty, Position::Parameter);
        let span = arg.span.unwrap_or(self.span);
        let writable = self.writable_part(&arg.value, arg.ty);
        if let Some((target, _)) = &writable {
            self.check_invariance(target, arg.ty, &declared, &fixed, span);
        }
        let (value, ty) = self.contents(arg);
        let mut value = if chooses(&declared) {
            value
        } else {
            self.demand(&Typed { value, ty, span: Some(span) }, &declared, &fixed, Blame::Here)
        };
        if declared.poly().is_none() && !terms.is_trusted {
            let taint = self.parameter_origin(terms.function, at, &fixed);
            value = self.engine.raise(&without_origins(&value), ty, &fixed, &taint);
        }
        let Some((target, _)) = writable else { return arg.with(value, arg.ty) };
        if target.places.len() == 1 && !chooses(&declared) {
            self.requalify(&target, &mut |old| if old.measure().carried { old.clone() } else { value.clone() });
        }
        arg.clone()
    }

    pub(super) fn check_invariance(
        &mut self,
        target: &Target,
        ty: Ty,
        declared: &Declared,
        fixed: &Fixed,
        span: det_check_ir::Span,
    ) {
        // Nobody else can see a cell that is moved.
        if self.engine.class(ty) == Class::Cell {
            return;
        }
        let Some((own, held)) = self.declaration_of(target).filter(|(_, held)| !held.is_like(fixed)) else { return };
        let detail = Detail::Violation {
            subject: declared.subject.clone(),
            found: held.to_string(),
            required: fixed.to_string(),
            declared: declared.span.unwrap_or(span),
            cause: None,
            notes: vec![format!("this can write to {}, which is `{}`", own.subject, own.qualifier)],
        };
        let finding = self.engine.finding(Rule::Invariance, span, self.instance.function, detail);
        self.engine.contracts.faults.borrow_mut().push(finding);
        self.excuse_guard(target);
    }

    /// What a caller sees of a result, or of an argument that was written.
    fn yielded(
        &mut self,
        terms: &Terms,
        declared: &Declared,
        variable: &Variable,
        actual: &Typed,
        is_open: bool,
    ) -> Value {
        let engine = self.engine;
        let fixed = engine.fix(&declared.qualifier, variable.level, actual.ty, Position::Result);
        let name = engine.short_name(terms.function);
        let is_polymorphic =
            declared.poly().is_some() || declared.qualifier.of.iter().any(|it| matches!(it.level, Level::Poly(_)));
        // A source adds to what its arguments bring. Any other qualifier replaces what the body has.
        let value = match (terms.is_trusted, is_polymorphic) {
            (true, false) if terms.rule != Rule::Annotated => actual.value.clone(),
            (false, true) if is_open => actual.value.clone(),
            (false, false) => without_origins(&self.demand(actual, declared, &fixed, Blame::Caller(terms.function))),
            _ => without_origins(&actual.value),
        };
        let value =
            if terms.is_trusted || fixed != Fixed::DET { value } else { self.with_declared_fields(&value, actual.ty) };
        let Some(form) = declared.poly() else {
            let taint = match is_polymorphic {
                true => variable.excess.value.union(&variable.excess.order),
                false => Taint::NONE,
            };
            if fixed == Fixed::DET
                || (fixed.level == Determinism::Det && !is_polymorphic && fixed.of.iter().all(|it| *it == Fixed::DET))
            {
                return value;
            }
            let taint = taint.union(&self.originate(terms.rule, &name, fixed.level == Determinism::OrderNonDet, None));
            return self.raise_success(&value, actual.ty, &fixed, &taint, terms.rule != Rule::Annotated);
        };
        let mut order = if form == Poly::Down { Taint::NONE } else { variable.excess.order.clone() };
        if form == Poly::Shuffle && order.is_empty() {
            order = self.originate(terms.rule, &name, true, None);
        }
        let for_order = engine.fix(&declared.qualifier, Determinism::OrderNonDet, actual.ty, Position::Result);
        let for_value = engine.fix(&declared.qualifier, Determinism::NonDet, actual.ty, Position::Result);
        engine.raise(
            &engine.raise(&value, actual.ty, &for_order, &order),
            actual.ty,
            &for_value,
            &variable.excess.value,
        )
    }

    /// Whether a source fails with an I/O error is an input.
    fn raise_success(&self, value: &Value, ty: Ty, fixed: &Fixed, taint: &Taint, is_source: bool) -> Value {
        let engine = self.engine;
        match engine.class(ty) {
            Class::Optional { present } if is_source && engine.class(engine.type_arg(ty, 1)) == Class::Failure => {
                let raise = &mut |payload: &Value| engine.raise(payload, engine.type_arg(ty, 0), fixed, taint);
                value.modified(&[Projection::Field(Field::payload(present))], raise)
            }
            _ => engine.raise(value, ty, fixed, taint),
        }
    }
}

impl Fixed {
    /// Equal, once the qualifiers that `of` leaves out are filled in.
    fn is_like(&self, other: &Fixed) -> bool {
        let default = Fixed::plain(if self.level == Determinism::NonDet { self.level } else { Determinism::Det });
        let count = self.of.len().max(other.of.len());
        self.level == other.level
            && (0..count).all(|at| self.of.get(at).unwrap_or(&default).is_like(other.of.get(at).unwrap_or(&default)))
    }
}

impl std::fmt::Display for Fixed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        fn written(fixed: &Fixed) -> Qualifier {
            Qualifier { level: Level::Fixed(fixed.level), of: fixed.of.iter().map(written).collect() }
        }
        written(self).fmt(f)
    }
}
