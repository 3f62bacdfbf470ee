//! What is assumed of a function that has neither a model nor a body: it adds no nondeterminism, but
//! may pass on whatever it is given, in any way that its signature allows.

use det_check_ir::spec::{Class, Role, TraitClass};
use det_check_ir::{ApiExit, CrateKind, Rule, Sink};

use super::output::opened;
use super::{made, observation, output, sequence};
use crate::body::frame::{Frame, Typed};
use crate::body::{control, memory, operations, outputs};
use crate::domain::{
    Access, Code, Fact, FieldIndex, Kinds, Location, Place, Projection, Referent, Tag, Taint, Target, Value,
};
use crate::facts::{Content, Types};
use crate::program::{Function, Instance, TraitRef, Ty, TyKind, hash_of};
use crate::summary::{Question, Seen};

/// How much a function is taken to do with its arguments.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// The standard library, which only calls and writes what its signature shows.
    Standard,
    Library,
    /// Foreign or unresolved code, whose signature tells nothing.
    Anything,
}

pub(crate) fn call_by_signature(frame: &mut Frame<'_>, callee: &Instance, args: &[Typed], result: Ty) -> Value {
    if adds_context(frame.types, callee, args, result) {
        return with_context(frame, callee, args, result);
    }
    pass_arguments_on(frame, callee, args, result)
}

/// Whether a function makes a `Result` of another, with a success that it can know nothing about.
fn adds_context(types: &Types<'_>, callee: &Instance, args: &[Typed], result: Ty) -> bool {
    let (function, is_result) =
        (types.program.function(callee.function), |ty| types.class(ty) == Class::Optional { present: 0 });
    let success = types.type_arg(function.result, 0);
    args.first().is_some_and(|it| is_result(it.ty) && types.type_arg(it.ty, 0) == types.type_arg(result, 0))
        && is_result(result)
        && matches!(types.kind(success), TyKind::Param(_))
        && types.program.bounds(callee.function).iter().all(|it| !it.args.contains(&success))
        && function.params.iter().skip(1).all(|it| !types.mentions(it.ty, success))
}

fn with_context(frame: &mut Frame<'_>, callee: &Instance, args: &[Typed], result: Ty) -> Value {
    let (outcome, mut args) = (args[0].value.clone(), args.to_vec());
    args[0].value = outcome.field(FieldIndex::payload(1)).or_det();
    let is_failure = args[0].value.is_failure();
    args.iter_mut().skip(1).filter(|_| is_failure).for_each(|it| it.value = opened(&it.value));
    let error = pass_arguments_on(frame, callee, &args, frame.types.type_arg(result, 1)).or_det();
    let success = Value::data(0, false, vec![outcome.field(FieldIndex::payload(0))]);
    success.join(&Value::data(1, false, vec![error])).under(&outcome.outline(None))
}

fn pass_arguments_on(frame: &mut Frame<'_>, callee: &Instance, args: &[Typed], result: Ty) -> Value {
    let types = frame.types;
    let function = types.program.function(callee.function);
    let krate = types.program.krate(function.krate);
    let has_spec = || types.library.function(callee.function, &callee.args).is_some();
    let is_constant = function.params.is_empty() && !function.name.contains(char::is_lowercase);
    let is_known =
        krate.in_workspace || types.is_open(callee.function) || types.is_vouched_for(callee.function) || is_constant;
    if !(is_known || frame.is_derived && !frame.is_foreign || has_spec()) {
        frame.observations.notes.assumed.insert((callee.function, frame.span));
    }
    let own =
        types.trait_of(callee.function).map(|id| TraitRef { id, args: [first_param_type(frame, function)].into() });
    let declared = types.program.bounds(callee.function);
    let is_generic = args.iter().any(|arg| types.has_referents(&arg.value, arg.ty))
        || callee.args.iter().any(|ty| types.holds(*ty, Content::Surprise));
    let bounds: Vec<_> = declared
        .iter()
        .chain(own.as_ref().filter(|_| krate.kind != CrateKind::Standard && !krate.in_workspace))
        .filter(|_| is_generic)
        .collect();
    let reads = declared.iter().chain(&own).any(|bound| types.plays(bound.id, Role::Read));
    let mut taint = Taint::NONE;
    for (param, arg) in function.params.iter().zip(args) {
        // Of a value that it can only show, a function learns what the impls tell it.
        let mut own = bounds.iter().filter(|bound| bound.args[0] == types.referent(param.ty)).peekable();
        let is_shown = |bound: &&&TraitRef| {
            types.library.trait_class(bound.id) == TraitClass::Showing && is_special_in(frame, bound, arg.ty)
        };
        if own.peek().is_none() || !own.all(|bound| is_shown(&bound)) {
            taint.add(&if reads || is_a_file(types, arg.ty) {
                read_from(frame, arg)
            } else {
                frame.store.taint_of(&arg.value)
            });
        }
    }
    taint.add(&operations::taint_of_all(frame, args.get(function.params.len()..).unwrap_or_default()));
    let given = taint.clone();
    // A parameter's own type may let a function walk a table, whatever its type arguments are.
    let shows_a_table = |ty| {
        types.holds(ty, Content::RandomTable)
            && !krate.in_workspace
            && !types.code_in_dependency(callee).is_some_and(|it| types.is_plain(it.function))
            && (krate.kind != CrateKind::Standard || types.table_source(types.referent(ty)).is_some())
    };
    let is_empty =
        |arg: &Typed| arg.value.as_sequence().is_some_and(|it| it.element.is_never()) && !arg.value.measure().carried;
    for (param, arg) in
        function.params.iter().zip(args).filter(|(param, arg)| shows_a_table(param.ty) && !is_empty(arg))
    {
        frame.note(Seen::Handed { callee: callee.function, ty: arg.ty, subject: arg.span });
        taint.add(&frame.originate(Rule::HashOrder, &types.type_name(types.referent(param.ty)), true, arg.span));
    }
    let holders = |bound: &TraitRef| -> Vec<_> {
        let holding = function.params.iter().zip(args).filter(|(it, _)| types.mentions(it.ty, bound.args[0]));
        holding.map(|(_, arg)| arg).collect()
    };
    let is_only_bound = |bound: &TraitRef| {
        bounds
            .iter()
            .filter(|it| it.args[0] == bound.args[0] && types.library.trait_class(it.id) != TraitClass::Marker)
            .count()
            == 1
    };
    let mut made = Vec::new();
    for bound in &bounds {
        let keeps_shapes = is_only_bound(bound) && !args.iter().any(|it| types.is_code(it.ty));
        let outer = std::mem::replace(&mut frame.made, keeps_shapes.then(|| (result, Vec::new())));
        taint.add(&learn_through(frame, bound, callee, &holders(bound), &given));
        made.extend(std::mem::replace(&mut frame.made, outer).into_iter().flat_map(|it| it.1));
    }
    for bound in bounds.iter().filter(|_| args.len() > 1) {
        holders(bound).into_iter().for_each(|holder| tell_through(frame, bound, callee, holder, &taint));
    }
    let reach = if krate.kind == CrateKind::Standard { Reach::Standard } else { Reach::Library };
    if taint.is_empty()
        && made.is_empty()
        && reach == Reach::Standard
        && args.iter().all(|arg| arg.value.constant().is_some())
        && !types.holds(result, Content::Cell)
    {
        let values: Vec<_> = args.iter().map(|arg| arg.value.clone()).collect();
        let constant = operations::mix(frame, &values, hash_of(callee));
        return shaped(frame, constant, result);
    }
    let value = pass_on(frame, args, result, taint, reach);
    made.iter().fold(value, |value, part| made::placed(types, &value, result, part, 0).unwrap_or(value))
}

pub(crate) fn call_opaque(frame: &mut Frame<'_>, args: &[Typed], result: Ty, source: Taint) -> Value {
    let taint = operations::taint_of_all(frame, args).union(&source);
    pass_on(frame, args, result, taint, Reach::Anything)
}

/// What is done with an open file does not show its name.
fn is_a_file(types: &Types<'_>, ty: Ty) -> bool {
    types.stream(ty) == Some(Sink::File)
}

fn is_special_in(frame: &Frame<'_>, bound: &TraitRef, ty: Ty) -> bool {
    frame.types.program.trait_(bound.id).methods.iter().any(|method| frame.types.holds(ty, Content::Special(*method)))
}

/// What the data of a reader depends on.
fn read_from(frame: &mut Frame<'_>, reader: &Typed) -> Taint {
    let value = memory::pointed_at(frame, reader);
    let mut taint = frame.store.taint_of(&opened(&value));
    for rule in [Rule::Network, Rule::ChildProcess] {
        if frame.types.holds(reader.ty, Content::Yielding(rule)) {
            taint.add(&frame.originate(rule, "read", false, None));
        }
    }
    taint
}

fn first_param_type(frame: &Frame<'_>, function: &Function) -> Ty {
    function.params.first().map_or(frame.types.unknown, |param| frame.types.referent(param.ty))
}

/// Sends what a function knows to a stream or to a caller's impl that it was given.
fn tell_through(frame: &mut Frame<'_>, bound: &TraitRef, callee: &Instance, holder: &Typed, known: &Taint) {
    let types = frame.types;
    let (is_writer, known) = (types.plays(bound.id, Role::Write), Value::from(known.clone()));
    if is_writer {
        output::write_to_streams_in(frame, holder, &known);
    }
    let only_yields =
        [Role::IntoIter, Role::Next, Role::Call, Role::Poll].into_iter().any(|role| types.plays(bound.id, role));
    if types.library.trait_class(bound.id) == TraitClass::Active
        && !only_yields
        && types.room(holder.ty).contains(Kinds::CALLER)
        && may_be_the_callers(frame, types.program.substitute(bound.args[0], &callee.args))
    {
        outputs::emit_to_caller(
            frame,
            &holder.value,
            if is_writer { ApiExit::Writer } else { ApiExit::Callback },
            &known,
        );
    }
}

/// An unknown type is a library's own, unless the code at hand was given a type of the caller's to derive it from.
fn may_be_the_callers(frame: &Frame<'_>, ty: Ty) -> bool {
    let types = frame.types;
    let has_room = |ty: &Ty| *ty != types.unknown && types.room(*ty).contains(Kinds::CALLER);
    has_room(&ty) || ty == types.unknown && frame.instance.args.iter().any(has_room)
}

/// What a function can learn through one of the traits that it asks for, from the arguments that
/// hold the type.
fn learn_through(
    frame: &mut Frame<'_>,
    bound: &TraitRef,
    callee: &Instance,
    holders: &[&Typed],
    given: &Taint,
) -> Taint {
    let types = frame.types;
    let plays = |role| types.plays(bound.id, role);
    if types.library.trait_class(bound.id) == TraitClass::Marker || plays(Role::Call) || plays(Role::Poll) {
        return Taint::NONE;
    }
    let ty = types.program.substitute(bound.args[0], &callee.args);
    let is_iterated = |holder: &&&Typed| {
        (plays(Role::IntoIter) || plays(Role::Next)) && types.referent(holder.ty) == types.referent(ty)
    };
    if let Some(holder) = holders.iter().find(is_iterated) {
        let elements = sequence::items(frame, holder).into();
        return frame.store.taint_of(&elements);
    }
    let mut taint = Taint::NONE;
    let declared = types.program.trait_(bound.id);
    let traits = [declared].into_iter().chain(
        declared
            .supertraits
            .iter()
            .filter(|it| types.library.trait_class(**it) != TraitClass::Marker)
            .map(|it| types.program.trait_(*it)),
    );
    for method in traits
        .flat_map(|it| it.methods.clone())
        .filter(|_| types.holds(ty, Content::Local) || types.holds(ty, Content::RandomTable))
    {
        for part in if holders.is_empty() { types.local_parts(ty) } else { Vec::new() } {
            if let Some(own) = types.local_impl(method, &[part]) {
                taint.add(&frame.with_subsite((method, part), |frame| {
                    observation::call_blindly(frame, &own, &given.clone().into(), given)
                }));
            }
        }
        // The other type arguments of a holder are not what the bound lets a function look at.
        let shows = |ty| types.holds(ty, Content::Special(method));
        for holder in holders.iter().filter(|holder| shows(ty) && shows(holder.ty)) {
            taint.add(&frame.with_subsite(method, |frame| observation::observe(frame, method, holder, given)));
        }
    }
    taint
}

/// Gives everything to the closures, the writable arguments and the result.
fn pass_on(frame: &mut Frame<'_>, args: &[Typed], result: Ty, mut taint: Taint, reach: Reach) -> Value {
    let types = frame.types;
    let referents_of =
        |arg: &Typed| if types.has_referents(&arg.value, arg.ty) { arg.value.all_referents() } else { Vec::new() };
    let mut referents: Vec<_> = args.iter().flat_map(referents_of).map(Referent::blurred).collect();
    let callbacks: Vec<_> = args.iter().filter(|arg| is_callback(frame, arg, reach)).collect();
    for arg in args.iter().filter(|arg| reach != Reach::Standard && types.room(arg.ty).contains(Kinds::CODE)) {
        if !types.is_code(arg.ty) && !types.is_local_adt(types.referent(arg.ty)) {
            frame.ask(&arg.value, Question::Type);
        }
    }
    if !callbacks.is_empty() {
        referents.retain(|referent| !matches!(referent, Referent::Code(..)));
        let learned = call_all(frame, &callbacks, &Value::leaf(taint.clone(), referents.clone()));
        taint.add(&frame.store.taint_of(&learned));
        referents.extend(learned.all_referents().into_iter().map(Referent::blurred));
    }
    frame.spend(referents.len() as u64 + u64::from(taint.weight()));
    let kept: Vec<_> = referents.iter().filter(|it| !matches!(it, Referent::Pointer(_))).cloned().collect();
    let operand = Value::leaf(taint.clone(), kept);
    for arg in args {
        let target = writable(frame, arg, reach);
        memory::update(frame, &target, None, &operand);
        // The result may lead to any of that, also past a pointer that the argument only holds.
        if types.pointee(result).is_some() || types.pointee(types.type_arg(result, 0)).is_some() {
            referents.extend(target.places.into_iter().map(|place| Referent::Pointer(place).blurred()));
        }
    }
    referents.retain(|referent| match referent {
        Referent::Pointer(_) => types.holds(result, Content::Borrow),
        Referent::Temporary => !types.is_integer(result),
        _ => types.holds(result, Content::Referent),
    });
    let is_new_cell =
        types.holds(result, Content::ForeignCell) && !referents.iter().any(|it| matches!(it, Referent::Cell(_)));
    if is_new_cell {
        referents.push(Referent::Cell(memory::allocate(frame, Value::Det, Tag::FOREIGN)));
    }
    let value = Value::leaf(taint, referents);
    let value = if args.iter().any(|arg| arg.value.is_failure()) { value.with_fact(Fact::Failure) } else { value };
    shaped(frame, value, result)
}

fn is_callback(frame: &Frame<'_>, arg: &Typed, reach: Reach) -> bool {
    let ty = frame.types.referent(arg.ty);
    let is_callable = matches!(frame.types.kind(ty), TyKind::Callable { .. } | TyKind::Future { .. });
    let may_hide_one = reach != Reach::Standard && !frame.types.is_local_adt(ty);
    is_callable || (may_hide_one && arg.value.all_referents().iter().any(|it| matches!(it, Referent::Code(..))))
}

/// Calls closures any number of times, each with what the others have returned.
fn call_all(frame: &mut Frame<'_>, callbacks: &[&Typed], given: &Value) -> Value {
    let condition = given.taint();
    let (_, learned) = memory::lend(frame, given.clone(), |frame, pointer| {
        let state = Target::of(&pointer).project(Projection::Inside);
        control::any_times(frame, &condition, |frame| {
            for callback in callbacks {
                let known = frame.store.load(&state).join(&state.pointer());
                let callee = match frame.types.pointee(callback.ty) {
                    Some(target) => callback.with(frame.store.dereference(&callback.value), target),
                    None => (*callback).clone(),
                };
                let result = control::perhaps(frame, &Taint::NONE, |frame| frame.call_with_anything(&callee, &known));
                let taint = frame.store.taint_of(&result);
                let referents = result
                    .all_referents()
                    .into_iter()
                    .filter(|it| !matches!(it, Referent::Pointer(_) | Referent::Code(..)));
                memory::update(frame, &state, None, &Value::leaf(taint, referents.collect()));
            }
            Value::Det
        })
    });
    learned
}

/// The memory that a function can write through an argument.
fn writable(frame: &mut Frame<'_>, arg: &Typed, reach: Reach) -> Target {
    let types = frame.types;
    let ty = types.referent(arg.ty);
    let is_callable = matches!(types.kind(ty), TyKind::Callable { .. } | TyKind::Future { .. });
    let writes_pointers = !is_callable && (reach == Reach::Anything || types.holds(arg.ty, Content::Borrow));
    let is_cell = matches!(types.class(ty), Class::Cell | Class::SharedCell);
    let writes_cells =
        is_cell || (reach != Reach::Standard && !types.is_local_adt(ty) && types.holds(ty, Content::HiddenCell));
    let mut target = Target { taint: arg.value.own_taint(&[], None), ..Target::default() };
    let mut pending = if writes_pointers || writes_cells { arg.value.all_referents() } else { Vec::new() };
    while let Some(referent) = pending.pop() {
        let place = match referent {
            Referent::Pointer(place) if writes_pointers => place,
            Referent::Cell(location) if writes_cells => Place::at(location),
            // An input's pointers and cells are wherever its type has room for them.
            Referent::Inside(path, kinds) => {
                let is_direct = target.places.is_empty() && types.pointee(arg.ty).is_some();
                let pointers =
                    (writes_pointers && kinds.contains(Kinds::POINTER) && (is_direct || types.shows_a_pointer(ty)))
                        .then_some(Access::Deref);
                let tag = if is_cell {
                    Some(types.cell_tag(ty))
                } else {
                    types.holds(ty, Content::ForeignCell).then_some(Tag::FOREIGN)
                };
                let cells = tag.filter(|_| writes_cells && kinds.contains(Kinds::CELL)).map(Access::Cell);
                pending.extend(pointers.map(|it| Referent::Pointer(Place::at(Location::Input(path.through(it))))));
                pending.extend(cells.map(|it| Referent::Cell(Location::Input(path.through(it)))));
                continue;
            }
            _ => continue,
        };
        if !target.places.contains(&place) {
            if !types.is_local_adt(ty) {
                pending.extend(frame.store.peek(std::slice::from_ref(&place)).all_referents());
            }
            target.places.push(place);
        }
    }
    target
}

/// A leaf in the shape that its type is known to have.
fn shaped(frame: &mut Frame<'_>, value: Value, ty: Ty) -> Value {
    let types = frame.types;
    match (types.kind(ty), types.class(ty)) {
        (TyKind::Never, _) => control::diverge(frame),
        (TyKind::Future { output }, _) => Referent::Code(Code::Ready, shaped(frame, value, output).or_det()).into(),
        (_, Class::Optional { present })
            if types.class(types.type_arg(ty, 1)) == Class::Failure && !value.is_failure() =>
        {
            let variant = |variant, payload| Value::data(variant, false, vec![payload]);
            variant(present, value.clone()).join(&variant(1 - present, Fact::Failure.into())).under(&value.taint())
        }
        _ => value,
    }
}
