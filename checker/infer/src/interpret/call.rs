//! Finding out what a call runs: a body, a spec, one of several impls, or a closure.

use det_check_ir::spec::{Role, TraitClass};
use det_check_ir::{ApiExit, Instance, Owner, Rule, Sink, TraitId, Ty, TyKind};

use super::{Frame, Target, Typed};
use crate::domain::{Change, Code, Field, Handle, Keys, Leaf, Projection, Shape, Taint, Value};

/// Closures and trait objects that wrap each other are followed this far without a new frame.
const DEEPEST_INDIRECTION: u32 = 6;

impl Frame<'_> {
    pub(crate) fn call(&mut self, callee: &Instance, args: &[Typed], result: Ty) -> Value {
        if !self.store.live {
            return Value::Never;
        }
        let value = self.dispatch(callee, args, result);
        let is_input = self.engine.input_functions.contains(&callee.function) || self.engine.is_input_code(self.span);
        if is_input { self.as_input(&value) } else { value }
    }

    fn dispatch(&mut self, callee: &Instance, args: &[Typed], result: Ty) -> Value {
        let engine = self.engine;
        let function = engine.program.function(callee.function);
        let spec = engine.library.function(callee.function, &callee.args);
        if let Some(spec) = spec.filter(|spec| !spec.provenance.built_in) {
            return self.call_spec(spec, callee, args, result);
        }
        if let Owner::Trait(owner) = function.owner {
            if let Some(chosen) = engine.program.resolve(callee.function, &callee.args) {
                return self
                    .call_declared(&chosen, args, result, |frame, args| frame.call_workspace(&chosen, args, result));
            }
            let is_open = matches!(engine.kind(callee.args[0]), TyKind::Dyn(_) | TyKind::Caller | TyKind::Unknown);
            if is_open && spec.is_none() {
                return self.call_declared(callee, args, result, |frame, args| {
                    frame.call_dynamic(owner, callee, args, result)
                });
            }
        }
        self.call_declared(callee, args, result, |frame, args| match spec {
            Some(spec) => frame.call_spec(spec, callee, args, result),
            None if function.owner == Owner::Foreign => {
                let source = frame.originate(Rule::Foreign, &function.name, false, None);
                frame.assume_opaque(args, result, source)
            }
            None if matches!(function.owner, Owner::Trait(_)) => frame.assume(callee, args, result),
            None => frame.call_workspace(callee, args, result),
        })
    }

    fn call_workspace(&mut self, callee: &Instance, args: &[Typed], result: Ty) -> Value {
        if self.engine.body(callee.function).is_none() {
            return self.assume(callee, args, result);
        }
        self.call_body(callee, &args.iter().map(|arg| arg.value.clone()).collect::<Vec<_>>())
    }

    /// A trait method on a type that only the value can tell.
    fn call_dynamic(&mut self, owner: TraitId, callee: &Instance, args: &[Typed], result: Ty) -> Value {
        let engine = self.engine;
        let function = engine.program.function(callee.function);
        let receiver = args.first().filter(|_| function.params.first().is_some_and(|param| param.name == "self"));
        let Some(receiver) = receiver else { return self.assume(callee, args, result) };
        let pointer = Some(Target::of(&receiver.value))
            .filter(|it| !it.places.is_empty() && engine.pointee(receiver.ty).is_some());
        let object = if pointer.is_some() { self.dereference(&receiver.value) } else { receiver.value.clone() };
        let from_caller = self.is_from_caller(&object);

        let mut options: Vec<_> = concrete_parts(&object)
            .into_iter()
            .map(|part| {
                let field = Projection::Field(Field::erased(part.ty));
                Some((part.ty, pointer.clone().map_or(part.value, |target| target.project(field).pointer())))
            })
            .collect();
        if let Some(unknown) = unknown_part(&object) {
            let is_object = matches!(engine.kind(callee.args[0]), TyKind::Dyn(_));
            if is_object || (engine.is_local(function.krate) && engine.kind(callee.args[0]) == TyKind::Unknown) {
                let value = pointer.clone().map_or(unknown, |target| target.project(Projection::Inside).pointer());
                options.extend(engine.program.impls(owner).iter().map(|it| Some((it.args[0], value.clone()))));
            }
            options.push(None);
        }
        self.choose(&object.outline(None), options, |frame, option| {
            let Some((concrete, value)) =
                option.filter(|(ty, _)| !matches!(engine.kind(*ty), TyKind::Dyn(_) | TyKind::Caller | TyKind::Unknown))
            else {
                if engine.kind(callee.args[0]) == TyKind::Caller && engine.body(callee.function).is_some() {
                    return frame.call_workspace(callee, args, result);
                }
                if from_caller && engine.library.trait_class(owner) == TraitClass::Active {
                    frame.call_back(&args[1..]);
                }
                return frame.assume(callee, args, result);
            };
            let types: Vec<_> = [concrete].into_iter().chain(callee.args[1..].iter().copied()).collect();
            let instance = Instance { function: callee.function, args: types.into() };
            let mut args = args.to_vec();
            args[0] = receiver.with(value, engine.substitute(function.params[0].ty, &instance.args));
            frame.salted(concrete, |frame| frame.dispatch(&instance, &args, result))
        })
    }

    pub(crate) fn is_from_caller(&mut self, value: &Value) -> bool {
        let mut value = value.clone();
        for _ in 0..DEEPEST_INDIRECTION {
            let unknown = unknown_part(&value).unwrap_or_default();
            if unknown.handles().contains(&Handle::Caller) {
                return true;
            }
            value = self.peek(&Target::of(&unknown).places);
        }
        false
    }

    /// Hands values to code that the caller of a library supplied.
    pub(crate) fn call_back(&mut self, args: &[Typed]) {
        let shown = args.iter().map(|arg| self.exported_taint(arg)).fold(Taint::NONE, |all, taint| all.union(&taint));
        if !args.is_empty() {
            self.emit(Sink::Api, Some(ApiExit::Callback), &shown.into(), Keys::default());
        }
    }

    /// Calls the closure or function at a place, and keeps there what it does to its captures.
    pub(crate) fn call_at(&mut self, callee: &Target, args: &[Typed], result: Ty) -> Value {
        let mut callee = callee.clone();
        let mut value = self.load(&callee).flattened();
        for _ in 0..DEEPEST_INDIRECTION {
            let inner = Target::of(&value);
            if inner.places.is_empty() || value.handles().iter().any(|it| matches!(it, Handle::Code(..))) {
                break;
            }
            callee = inner;
            value = self.load(&callee).flattened();
        }
        let is_callable = |handle: &&Handle| matches!(handle, Handle::Code(..) | Handle::Caller);
        let mut options: Vec<_> = value.handles().iter().filter(is_callable).map(Some).collect();
        if options.is_empty() {
            options.push(None);
        }
        self.choose(&value.own_taint(&[], None), options, |frame, option| match option {
            Some(Handle::Code(code, captures)) => frame.call_code(&callee, code, captures, args, result),
            _ => {
                if option.is_some() {
                    frame.call_back(args);
                }
                frame.assume_opaque(args, result, Taint::NONE)
            }
        })
    }

    fn call_code(&mut self, home: &Target, code: &Code, captures: &Value, args: &[Typed], result: Ty) -> Value {
        let engine = self.engine;
        let values = || args.iter().map(|arg| arg.value.clone().or_det());
        match code {
            Code::Ready => captures.clone(),
            Code::Constructor { variant, only } => Value::data(*variant, *only, values().collect()),
            Code::Function(instance) => {
                let function = engine.program.function(instance.function);
                if function.params.len() != args.len() {
                    return self.assume_opaque(args, result, Taint::NONE);
                }
                let typed = function
                    .params
                    .iter()
                    .zip(args)
                    .map(|(param, arg)| arg.with(arg.value.clone(), engine.substitute(param.ty, &instance.args)));
                self.call(instance, &typed.collect::<Vec<_>>(), engine.substitute(function.result, &instance.args))
            }
            Code::Closure(instance) => {
                let ((value, after), effects) = self.observing(|frame| {
                    frame.lend(captures.clone(), |frame, pointer| {
                        let own = Target::of(&pointer).places[0].location;
                        let value =
                            frame.call_body(instance, &[pointer].into_iter().chain(values()).collect::<Vec<_>>());
                        let changed = frame.effects.written.iter().any(|place| place.location == own);
                        Value::tuple(vec![
                            value,
                            if changed { crate::domain::Fact::Bool(true).into() } else { Value::Det },
                        ])
                    })
                });
                self.effects.absorb(effects);
                if value.field(Field::VALUE).fact().is_some() {
                    self.keep_captures(home, code, &after);
                }
                value.field(Field::KEY)
            }
        }
    }

    fn keep_captures(&mut self, home: &Target, code: &Code, captures: &Value) {
        let handle = Handle::Code(code.clone(), captures.settled().bounded());
        let mut home = home.clone();
        let has_code = |handle: &Handle| matches!(handle, Handle::Code(other, _) if other == code);
        home.places.retain(|place| self.peek(std::slice::from_ref(place)).all_handles().iter().any(has_code));
        self.modify(&home, &mut |old| {
            let grown = old.flattened().edit(|node| {
                let handles = Handle::normalize(old.all_handles().into_iter().chain([handle.clone()]).collect());
                node.shape = Shape::Leaf(Leaf { handles, fact: None });
            });
            grown.changed(Change::Tangled, |_| {})
        });
    }

    /// Calls a closure that is not stored anywhere.
    pub(crate) fn call_value(&mut self, callee: &Value, args: &[Typed], result: Ty) -> Value {
        self.lend(callee.clone(), |frame, pointer| frame.call_at(&Target::of(&pointer), args, result)).0
    }

    pub(crate) fn run_future(&mut self, future: &Typed, output: Ty) -> Value {
        let engine = self.engine;
        let ty = engine.referent(future.ty);
        let has_own_poll =
            |poll: &&_| engine.library.for_type(**poll, ty).is_some() || engine.local_impl(**poll, &[ty]).is_some();
        let value = self.dereference_fully(&future.value);
        if let Some(poll) = engine.library.role(Role::Poll).iter().find(has_own_poll) {
            let poll = engine.method_at(*poll, &[ty]);
            let (polled, _) = self.lend(value, |frame, pointer| {
                let args = [Typed::new(pointer, engine.reference(ty, true)), frame.untyped(Value::Det)];
                frame.any_times(&Taint::NONE, |frame| frame.call(&poll, &args, engine.unknown))
            });
            return polled.field(Field::payload(0)).or_det();
        }
        // A library's future that was given none of the workspace's stands for its output.
        let is_future = |handle: &Handle| match handle {
            Handle::Code(Code::Closure(it), _) => engine.body(it.function).is_some_and(|body| body.params == 1),
            Handle::Code(code, _) => *code == Code::Ready,
            _ => false,
        };
        if value.all_handles().iter().any(is_future) { self.call_value(&value, &[], output) } else { value }
    }

    fn dereference_fully(&mut self, value: &Value) -> Value {
        let is_pointer = |value: &Value| matches!(value.handles(), [Handle::Pointer(place)] if !place.is_summary());
        (0..DEEPEST_INDIRECTION)
            .fold(value.clone(), |value, _| if is_pointer(&value) { self.dereference(&value) } else { value })
    }
}

/// The concrete values that a trait object is known to be able to hold.
pub(crate) fn concrete_parts(object: &Value) -> Vec<Typed> {
    let variants = object.as_data().into_iter().flat_map(|data| &data.variants);
    let types = variants.filter_map(|(variant, _)| Field::erased_type(*variant));
    types.map(|ty| Typed::new(object.field(Field::erased(ty)), ty)).collect()
}

/// What a trait object holds if it can be of a type that is not known.
pub(crate) fn unknown_part(object: &Value) -> Option<Value> {
    match object.as_data().filter(|data| data.is_erased()) {
        Some(data) => {
            let is_open = data.others.handles().iter().any(|it| matches!(it, Handle::AnyImpl | Handle::Caller));
            is_open.then(|| data.others.under(&object.outline(None)))
        }
        None => Some(object.clone()),
    }
}
