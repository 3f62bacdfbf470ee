//! What a library learns of a value through a trait, such as by formatting, hashing or serialising it.
//!
//! The workspace's own impls are called. Derived impls and those of libraries visit every part.

use det_check_ir::spec::{Class, TraitClass};
use det_check_ir::{FnId, Instance, Span, Ty, TyKind};
use rustc_hash::FxHashSet;

use crate::domain::{Taint, Value};
use crate::interpret::{Frame, Typed, concrete_parts, unknown_part};
use crate::types::Content;

struct Observation {
    method: FnId,
    class: TraitClass,
    subject: Option<Span>,
    /// The observer sorts the entries of each map.
    sorts_maps: bool,
    /// What the library has to pass to the workspace's impls.
    ambient: Taint,
    seen: FxHashSet<(Ty, Value)>,
}

/// Values of recursive types are bounded, but types that grow at each level are not.
const MOST_PARTS: usize = 5000;

impl Frame<'_> {
    /// What a trait method shows of a value. A name has one method for each version of its crate.
    pub(crate) fn shown(&mut self, methods: &[FnId], subject: &Typed) -> Value {
        let engine = self.engine;
        let special: Vec<_> = methods.iter().filter(|it| engine.holds(subject.ty, Content::Special(**it))).collect();
        if special.is_empty() {
            let ty = engine.referent(subject.ty);
            let is_literal = engine.class(ty) == Class::Text || engine.is_integer(ty);
            return if is_literal {
                self.image(&subject.value, &[])
            } else {
                self.mix(std::slice::from_ref(&subject.value), 0)
            };
        }
        let taint = special
            .into_iter()
            .fold(Taint::NONE, |all, method| all.union(&self.observe(*method, subject, &Taint::NONE)));
        let value = Value::from(taint);
        if subject.value.is_failure() { value.with_fact(crate::domain::Fact::Failure) } else { value }
    }

    pub(super) fn shown_sorted(&mut self, methods: &[FnId], subject: &Typed) -> Taint {
        let taints: Vec<_> = methods
            .iter()
            .map(|method| {
                let mut observation =
                    Observation { sorts_maps: true, ..self.observation(*method, subject, &Taint::NONE) };
                self.visit(&mut observation, &subject.value, subject.ty)
            })
            .collect();
        taints.into_iter().reduce(|a, b| a.union(&b)).unwrap_or_else(|| self.taint_of(&subject.value))
    }

    pub(super) fn observe(&mut self, method: FnId, subject: &Typed, ambient: &Taint) -> Taint {
        self.visit(&mut self.observation(method, subject, ambient), &subject.value, subject.ty)
    }

    fn observation(&self, method: FnId, subject: &Typed, ambient: &Taint) -> Observation {
        let class = self.engine.trait_of(method).map_or(TraitClass::Active, |id| self.engine.library.trait_class(id));
        Observation {
            method,
            class,
            subject: subject.span,
            sorts_maps: self.sorts_maps,
            ambient: ambient.clone(),
            seen: FxHashSet::default(),
        }
    }

    fn visit(&mut self, observation: &mut Observation, value: &Value, ty: Ty) -> Taint {
        let engine = self.engine;
        let is_special = engine.holds(ty, Content::Special(observation.method));
        if value.is_never() || !is_special || !observation.seen.insert((ty, value.clone())) {
            return self.taint_of(value);
        }
        if observation.seen.len() > MOST_PARTS {
            engine.give_up(self.instance.function, Some(self.span), "this value has too many kinds of parts to follow");
            return self.taint_of(value);
        }
        if let Some(own) = engine.local_impl(observation.method, &[ty]) {
            let ambient = observation.ambient.clone();
            let outer = std::mem::replace(&mut self.sorts_maps, observation.sorts_maps);
            let learned = self.salted(ty, |frame| frame.call_blindly(&own, value, &ambient));
            self.sorts_maps = outer;
            return learned;
        }
        if let Some(rule) = engine.shown_source(ty) {
            return value.taint().union(&self.originate(rule, &engine.type_name(ty), false, observation.subject));
        }
        if let Some(fields) = engine.fields(ty) {
            let outline = if engine.has_one_variant(ty) { Taint::NONE } else { value.outline(None) };
            return fields
                .into_iter()
                .fold(outline, |all, (field, ty)| all.union(&self.visit(observation, &value.field(field), ty)));
        }
        let inner = engine.type_arg(ty, 0);
        match (engine.class(ty), engine.kind(ty)) {
            (Class::Pointer { .. }, _) | (_, TyKind::Ref { mutable: false, .. }) => {
                self.visit(observation, value, inner)
            }
            (Class::Guard, _) | (_, TyKind::Ref { .. }) => {
                let value = self.dereference(value);
                self.visit(observation, &value, inner)
            }
            (Class::Cell, _) => {
                let contents = self.open_cell(value, ty);
                let contents = self.load(&contents);
                self.visit(observation, &contents, inner)
            }
            (Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_), _) => {
                self.visit_elements(observation, value, ty)
            }
            (_, TyKind::Dyn(owner)) => {
                let mut parts = concrete_parts(value);
                if let Some(unknown) =
                    unknown_part(value).filter(|it| it.handles().contains(&crate::domain::Handle::AnyImpl))
                {
                    let impls = owner.map(|id| engine.program.impls(id)).unwrap_or_default();
                    parts.extend(impls.iter().map(|it| Typed::new(unknown.clone(), it.args[0])));
                }
                let own = value.outline(None).union(&unknown_part(value).map_or(Taint::NONE, |it| self.taint_of(&it)));
                parts.into_iter().fold(own, |all, part| all.union(&self.visit(observation, &part.value, part.ty)))
            }
            _ => {
                let flat = value.flattened();
                engine
                    .type_args(ty)
                    .iter()
                    .fold(self.taint_of(value), |all, ty| all.union(&self.visit(observation, &flat, *ty)))
            }
        }
    }

    fn visit_elements(&mut self, observation: &mut Observation, value: &Value, ty: Ty) -> Taint {
        let engine = self.engine;
        let ignores_order = match engine.class(ty) {
            Class::Map(_) => observation.class == TraitClass::Blind || observation.sorts_maps,
            Class::Set(_) => observation.class == TraitClass::Blind,
            _ => false,
        };
        let sequence = match ignores_order {
            true => crate::domain::Sequence { order: Taint::NONE, ..value.to_sequence() },
            false => self.items(&Typed { value: value.clone(), ty, span: observation.subject }),
        };
        let element_type = engine.element_type(ty);
        let elements = self.perhaps(&sequence.len.union(&sequence.order), |frame| {
            frame.visit(observation, &sequence.element, element_type).into()
        });
        elements.taint().union(&sequence.len).union(&sequence.order)
    }

    /// Calls a method as a library might, and returns all that the library could learn from it.
    pub(super) fn call_blindly(&mut self, callee: &Instance, receiver: &Value, ambient: &Taint) -> Taint {
        let engine = self.engine;
        let function = engine.program.function(callee.function);
        let first_exit = self.flow.exits.len();
        let mut lent = Vec::new();
        let args: Vec<_> = function
            .params
            .iter()
            .map(|param| {
                let ty = engine.substitute(param.ty, &callee.args);
                let is_own = param.name == "self"
                    || engine.referent(param.ty) == engine.referent(function.params[0].ty)
                        && function.params[0].name == "self";
                let value = if is_own { receiver.clone() } else { ambient.clone().into() };
                if engine.pointee(ty).is_none() {
                    return Typed::new(value, ty);
                }
                lent.push(self.scratch(value));
                Typed::new(crate::interpret::Target::at(lent[lent.len() - 1]).pointer(), ty)
            })
            .collect();
        let mut taint = Taint::NONE;
        // The library need not call it, so the code after it is reached even if it never returns.
        self.perhaps(&Taint::NONE, |frame| {
            let ty = engine.substitute(function.result, &callee.args);
            let mut result = frame.call(callee, &args, ty);
            if matches!(engine.kind(ty), TyKind::Future { .. }) {
                result = frame.run_future(&Typed::new(result, ty), engine.unknown);
            }
            taint =
                frame.taint_of(&result).union(&frame.taint_of_all(
                    &args.iter().filter(|it| engine.pointee(it.ty).is_some()).cloned().collect::<Vec<_>>(),
                ));
            Value::Det
        });
        lent.into_iter().rev().for_each(|location| drop(self.release(location, Value::Det, first_exit)));
        taint
    }
}
