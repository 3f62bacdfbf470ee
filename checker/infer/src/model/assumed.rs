//! What is assumed of a function that has neither a model nor a body: it adds no nondeterminism, but
//! may pass on whatever it is given, in any way that its signature allows.

use det_check_ir::spec::{Class, Role, TraitClass};
use det_check_ir::{ApiExit, AssumedCall, CrateKind, Function, Instance, Rule, Sink, TraitRef, Ty, TyKind};

use crate::domain::{Code, Fact, Field, Handle, Keys, Place, Taint, Value, hash_of};
use crate::engine::Engine;
use crate::interpret::{Frame, Target, Typed};
use crate::types::Content;

/// How much a function is taken to do with its arguments.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// The standard library, which only calls and writes what its signature shows.
    Standard,
    Library,
    /// Foreign or unresolved code, whose signature tells nothing.
    Anything,
}

impl Frame<'_> {
    pub(crate) fn assume(&mut self, callee: &Instance, args: &[Typed], result: Ty) -> Value {
        let engine = self.engine;
        let function = engine.program.function(callee.function);
        let krate = engine.program.krate(function.krate);
        let has_spec = || engine.library.function(callee.function, &callee.args).is_some();
        if !(krate.in_workspace || engine.is_specified(function.krate) || self.function.derived || has_spec()) {
            let call = AssumedCall { krate: krate.name.clone(), function: function.path.clone(), span: self.span };
            engine.assumed.borrow_mut().insert(call);
        }
        let own =
            engine.trait_of(callee.function).map(|id| TraitRef { id, args: [self.first_param_type(&function)].into() });
        let declared = engine.program.bounds(callee.function);
        let is_generic =
            args.iter().any(|arg| arg.value.measure().handles) || callee.args.iter().any(|ty| self.can_surprise(*ty));
        let bounds: Vec<_> = declared
            .iter()
            .chain(own.as_ref().filter(|_| krate.kind != CrateKind::Standard && !krate.in_workspace))
            .filter(|_| is_generic)
            .collect();
        let reads = declared.iter().chain(&own).any(|bound| engine.plays(bound.id, Role::Read));
        let mut taint = Taint::NONE;
        for (param, arg) in function.params.iter().zip(args) {
            // Of a value that it can only show, a function learns what the impls tell it.
            let mut own = bounds.iter().filter(|bound| bound.args[0] == engine.referent(param.ty)).peekable();
            let is_shown = |bound: &&&TraitRef| {
                engine.library.trait_class(bound.id) == TraitClass::Showing && self.is_special_in(bound, arg.ty)
            };
            if own.peek().is_none() || !own.all(|bound| is_shown(&bound)) {
                taint.add(&if reads { self.read_from(arg) } else { self.taint_of(&arg.value) });
            }
        }
        taint.add(&self.taint_of_all(args.get(function.params.len()..).unwrap_or_default()));
        let given = taint.clone();
        // A parameter's own type may let a function walk a table, whatever its type arguments are.
        let shows_a_table = |ty| {
            engine.holds(ty, Content::RandomTable)
                && !krate.in_workspace
                && (krate.kind != CrateKind::Standard || engine.table_source(engine.referent(ty)).is_some())
        };
        for (param, arg) in function.params.iter().zip(args).filter(|(param, _)| shows_a_table(param.ty)) {
            taint.add(&self.originate(Rule::HashOrder, &engine.type_name(engine.referent(param.ty)), true, arg.span));
        }
        let holders = |bound: &TraitRef| -> Vec<_> {
            let holding = function.params.iter().zip(args).filter(|(it, _)| mentions(engine, it.ty, bound.args[0]));
            holding.map(|(_, arg)| arg).collect()
        };
        bounds.iter().for_each(|bound| taint.add(&self.learn_through(bound, callee, &holders(bound), &given)));
        for bound in bounds.iter().filter(|_| args.len() > 1) {
            holders(bound).into_iter().for_each(|holder| self.tell_through(bound, holder, &taint));
        }
        let reach = if krate.kind == CrateKind::Standard { Reach::Standard } else { Reach::Library };
        if taint.is_empty()
            && reach == Reach::Standard
            && args.iter().all(|arg| arg.value.constant().is_some())
            && !engine.holds(result, Content::Cell)
        {
            let values: Vec<_> = args.iter().map(|arg| arg.value.clone()).collect();
            let constant = self.mix(&values, hash_of(callee));
            return self.shaped(constant, result);
        }
        self.pass_on(args, result, taint, reach)
    }

    pub(crate) fn assume_opaque(&mut self, args: &[Typed], result: Ty, source: Taint) -> Value {
        let taint = self.taint_of_all(args).union(&source);
        self.pass_on(args, result, taint, Reach::Anything)
    }

    fn is_special_in(&self, bound: &TraitRef, ty: Ty) -> bool {
        self.engine
            .program
            .trait_(bound.id)
            .methods
            .iter()
            .any(|method| self.engine.holds(ty, Content::Special(*method)))
    }

    /// What the data of a reader depends on.
    fn read_from(&mut self, reader: &Typed) -> Taint {
        let value = self.dereference(&reader.value);
        let mut taint = self.taint_of(&super::output::opened(&value));
        for rule in [Rule::Network, Rule::ChildProcess] {
            if self.engine.holds(reader.ty, Content::Yielding(rule)) {
                taint.add(&self.originate(rule, "read", false, None));
            }
        }
        taint
    }

    fn can_surprise(&self, ty: Ty) -> bool {
        let streams = Sink::ALL.iter().map(|sink| Content::Stream(*sink));
        [Content::Local, Content::RandomTable].into_iter().chain(streams).any(|content| self.engine.holds(ty, content))
    }

    fn first_param_type(&self, function: &Function) -> Ty {
        function.params.first().map_or(self.engine.unknown, |param| self.engine.referent(param.ty))
    }

    /// Sends what a function knows to a stream or to a caller's impl that it was given.
    fn tell_through(&mut self, bound: &TraitRef, holder: &Typed, known: &Taint) {
        let engine = self.engine;
        let (is_writer, known) = (engine.plays(bound.id, Role::Write), Value::from(known.clone()));
        if is_writer {
            self.write_to_streams_in(holder, &known);
        }
        let only_yields =
            [Role::IntoIter, Role::Next, Role::Call, Role::Poll].into_iter().any(|role| engine.plays(bound.id, role));
        if engine.library.trait_class(bound.id) == TraitClass::Active
            && !only_yields
            && self.is_from_caller(&holder.value)
        {
            self.emit(
                Sink::Api,
                Some(if is_writer { ApiExit::Writer } else { ApiExit::Callback }),
                &known,
                Keys::default(),
            );
        }
    }

    /// What a function can learn through one of the traits that it asks for, from the arguments that
    /// hold the type.
    fn learn_through(&mut self, bound: &TraitRef, callee: &Instance, holders: &[&Typed], given: &Taint) -> Taint {
        let engine = self.engine;
        let plays = |role| engine.plays(bound.id, role);
        if engine.library.trait_class(bound.id) == TraitClass::Marker || plays(Role::Call) || plays(Role::Poll) {
            return Taint::NONE;
        }
        let ty = engine.substitute(bound.args[0], &callee.args);
        let is_iterated = |holder: &&&Typed| {
            (plays(Role::IntoIter) || plays(Role::Next)) && engine.referent(holder.ty) == engine.referent(ty)
        };
        if let Some(holder) = holders.iter().find(is_iterated) {
            let elements = self.items(holder).into();
            return self.taint_of(&elements);
        }
        let mut taint = Taint::NONE;
        let declared = engine.program.trait_(bound.id);
        let traits = [declared.clone()].into_iter().chain(
            declared
                .supertraits
                .iter()
                .filter(|it| engine.library.trait_class(**it) != TraitClass::Marker)
                .map(|it| engine.program.trait_(*it)),
        );
        for method in traits
            .flat_map(|it| it.methods.clone())
            .filter(|_| engine.holds(ty, Content::Local) || engine.holds(ty, Content::RandomTable))
        {
            for part in if holders.is_empty() { engine.local_parts(ty) } else { Vec::new() } {
                if let Some(own) = engine.local_impl(method, &[part]) {
                    taint.add(
                        &self.salted((method, part), |frame| frame.call_blindly(&own, &given.clone().into(), given)),
                    );
                }
            }
            // The other type arguments of a holder are not what the bound lets a function look at.
            let shows = |ty| engine.holds(ty, Content::Special(method));
            for holder in holders.iter().filter(|holder| shows(ty) && shows(holder.ty)) {
                taint.add(&self.salted(method, |frame| frame.observe(method, holder, given)));
            }
        }
        taint
    }

    /// Gives everything to the closures, the writable arguments and the result.
    fn pass_on(&mut self, args: &[Typed], result: Ty, mut taint: Taint, reach: Reach) -> Value {
        let engine = self.engine;
        let mut handles: Vec<_> = args.iter().flat_map(|arg| arg.value.all_handles()).map(Handle::blurred).collect();
        let callbacks: Vec<_> = args.iter().filter(|arg| self.is_callback(arg, reach)).collect();
        if !callbacks.is_empty() {
            handles.retain(|handle| !matches!(handle, Handle::Code(..)));
            let learned = self.call_all(&callbacks, &Value::leaf(taint.clone(), handles.clone()));
            taint.add(&self.taint_of(&learned));
            handles.extend(learned.all_handles().into_iter().map(Handle::blurred));
        }
        let kept: Vec<_> = handles.iter().filter(|it| !matches!(it, Handle::Pointer(_))).cloned().collect();
        let operand = Value::leaf(taint.clone(), kept);
        for arg in args {
            let target = self.writable(arg, reach);
            self.update(&target, None, &operand);
            // The result may lead to any of that, also past a pointer that the argument only holds.
            if engine.pointee(result).is_some() || engine.pointee(engine.type_arg(result, 0)).is_some() {
                handles.extend(target.places.into_iter().map(|place| Handle::Pointer(place).blurred()));
            }
        }
        handles.retain(|handle| match handle {
            Handle::Pointer(_) => engine.holds(result, Content::Borrow),
            Handle::Temporary => !engine.is_integer(result),
            _ => engine.holds(result, Content::Handle),
        });
        let is_new_cell =
            engine.holds(result, Content::HiddenCell) && !handles.iter().any(|it| matches!(it, Handle::Cell(_)));
        if is_new_cell {
            handles.push(Handle::Cell(self.allocate(Value::Det)));
        }
        let value = Value::leaf(taint, handles);
        let value = if args.iter().any(|arg| arg.value.is_failure()) { value.with_fact(Fact::Failure) } else { value };
        self.shaped(value, result)
    }

    fn is_callback(&self, arg: &Typed, reach: Reach) -> bool {
        let ty = self.engine.referent(arg.ty);
        let is_callable = matches!(self.engine.kind(ty), TyKind::Callable { .. } | TyKind::Future { .. });
        let may_hide_one = reach != Reach::Standard && !self.engine.is_local_adt(ty);
        is_callable || (may_hide_one && arg.value.all_handles().iter().any(|it| matches!(it, Handle::Code(..))))
    }

    /// Calls closures any number of times, each with what the others have returned.
    fn call_all(&mut self, callbacks: &[&Typed], given: &Value) -> Value {
        let condition = given.taint();
        let (_, learned) = self.lend(given.clone(), |frame, pointer| {
            let state = Target::of(&pointer).project(crate::domain::Projection::Inside);
            frame.any_times(&condition, |frame| {
                for callback in callbacks {
                    let known = frame.load(&state).join(&state.pointer());
                    let callee = if frame.engine.pointee(callback.ty).is_some() {
                        frame.dereference(&callback.value)
                    } else {
                        callback.value.clone()
                    };
                    let result = frame.perhaps(&Taint::NONE, |frame| frame.call_with_anything(&callee, &known));
                    let taint = frame.taint_of(&result);
                    let handles = result
                        .all_handles()
                        .into_iter()
                        .filter(|it| !matches!(it, Handle::Pointer(_) | Handle::Code(..)));
                    frame.update(&state, None, &Value::leaf(taint, handles.collect()));
                }
                Value::Det
            })
        });
        learned
    }

    /// Calls each closure in a value with as many copies of `arg` as it takes, and runs the futures
    /// that they return.
    pub(crate) fn call_with_anything(&mut self, callee: &Value, arg: &Value) -> Value {
        let engine = self.engine;
        let options = callee.all_handles().into_iter().filter(|it| matches!(it, Handle::Code(..) | Handle::Caller));
        let options: Vec<_> = options.map(Some).chain([None]).collect();
        self.choose(&callee.own_taint(&[], None), options, |frame, option| {
            let count = match &option {
                Some(Handle::Code(Code::Closure(it), _)) => {
                    engine.body(it.function).map_or(0, |body| body.params as usize - 1)
                }
                Some(Handle::Code(Code::Function(it), _)) => engine.program.function(it.function).params.len(),
                Some(_) => 1,
                None => return Value::Det,
            };
            let args = vec![frame.untyped(arg.clone()); count];
            let result = frame.call_value(&option.map_or(Value::Det, Value::from), &args, engine.unknown);
            frame.run_future(&frame.untyped(result), engine.unknown)
        })
    }

    /// The memory that a function can write through an argument.
    fn writable(&mut self, arg: &Typed, reach: Reach) -> Target {
        let engine = self.engine;
        let ty = engine.referent(arg.ty);
        let is_callable = matches!(engine.kind(ty), TyKind::Callable { .. } | TyKind::Future { .. });
        let writes_pointers = !is_callable && (reach == Reach::Anything || engine.holds(arg.ty, Content::Borrow));
        let writes_cells = matches!(engine.class(ty), Class::Cell | Class::SharedCell)
            || (reach != Reach::Standard && !engine.is_local_adt(ty) && engine.holds(ty, Content::HiddenCell));
        let mut target = Target { taint: arg.value.own_taint(&[], None), ..Target::default() };
        let mut pending = if writes_pointers || writes_cells { arg.value.all_handles() } else { Vec::new() };
        while let Some(handle) = pending.pop() {
            let place = match handle {
                Handle::Pointer(place) if writes_pointers => place,
                Handle::Cell(location) if writes_cells => Place::at(location),
                _ => continue,
            };
            if !target.places.contains(&place) {
                if !engine.is_local_adt(ty) {
                    pending.extend(self.peek(std::slice::from_ref(&place)).all_handles());
                }
                target.places.push(place);
            }
        }
        target
    }

    /// A leaf in the shape that its type is known to have.
    fn shaped(&mut self, value: Value, ty: Ty) -> Value {
        let engine = self.engine;
        match (engine.kind(ty), engine.class(ty)) {
            (TyKind::Never, _) => self.diverge(),
            (TyKind::Future { output }, _) => Handle::Code(Code::Ready, self.shaped(value, output).or_det()).into(),
            (_, Class::Optional { present })
                if engine.class(engine.type_arg(ty, 1)) == Class::Failure && !value.is_failure() =>
            {
                let variant = |variant, payload| Value::data(Field::payload(variant).variant, false, vec![payload]);
                variant(present, value.clone()).join(&variant(1 - present, Fact::Failure.into())).under(&value.taint())
            }
            _ => value,
        }
    }
}

fn mentions(engine: &Engine<'_>, ty: Ty, part: Ty) -> bool {
    ty == part || engine.type_args(ty).iter().any(|inner| mentions(engine, *inner, part))
}
