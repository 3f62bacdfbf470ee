//! The coarse summary, in which each input and each source reaches each output and each sink.
//!
//! It takes one look at each expression, with anything for operands, and ignores control flow. That also
//! finds every function that the subject may call.

use std::collections::BTreeSet;

use det_check_ir::{Local, Rule};
use rustc_hash::FxHashSet;

use super::contracts::function;
use super::flow::ControlState;
use super::frame::{Frame, Typed};
use super::interpreter::frame_of;
use super::models::{destructor, sequence};
use super::summarise::{Evaluation, conclude};
use super::{apply, control, memory, summarise};
use crate::domain::{
    Access, Code, EventId, Facets, Hop, InputPath, Kinds, Label, Location, Origin, Referent, Root, Store, Tag, Taint,
    Target, Value,
};
use crate::facts::{Checking, Content, Facts, Profile};
use crate::program::{Cast, Expr, ExprKind, Instance, Ty, WalkSource};
use crate::summary::{Channel, Destination, Effects, Key, Output, Request, Subject, Summaries, Summary};

/// What the looks at the expressions have found so far.
struct Survey<'s, 'a> {
    frame: &'s mut Frame<'a>,
    anything: Value,
    origins: Taint,
    /// The statics and lost cells that are used.
    globals: BTreeSet<InputPath>,
    printing_threads: BTreeSet<Origin>,
    /// Only what it calls is wanted.
    is_for_callees: bool,
}

/// Asks `summaries` for each subject that this one may call.
pub(crate) fn find_callees(facts: Facts<'_>, summaries: &dyn Summaries, subject: &Subject) {
    Survey::new(&mut frame_of(facts, summaries, subject), true).run(subject, None);
}

/// The same, and whether the subject by itself has a source or a sink, or calls what is only assumed.
pub(crate) fn glance(facts: Facts<'_>, summaries: &dyn Summaries, subject: &Subject) -> Profile {
    let mut frame = frame_of(facts, summaries, subject);
    let mut survey = Survey::new(&mut frame, false);
    survey.run(subject, None);
    let is_address = |label: &Label| label.origin().is_some_and(|it| it.source.rule == Rule::Address);
    let (has_address, has_source) = (survey.origins.labels().any(is_address), !survey.origins.labels().all(is_address));
    let has_sink = frame.effects.outputs.keys().any(|it| matches!(it.channel, Channel::Sink(..)));
    let mut profile = Profile::empty();
    profile.set(Profile::EFFECT, has_source || has_sink || !frame.effects.spawned.is_empty());
    profile.set(Profile::ADDRESS, has_address);
    profile.set(Profile::OPAQUE, !frame.observations.notes.assumed.is_empty());
    profile
}

/// The step by which a finding tells that it passes through the subject. A shim has no name of its own.
pub(crate) fn coarse_hop(facts: Facts<'_>, subject: &Subject) -> Hop {
    let body = subject.body().map(|it| it.function);
    let span = body.and_then(|id| facts.program.function(id).span.or_else(|| Some(facts.program.body(id)?.value.span)));
    Hop::coarse(span.unwrap_or(facts.probe.1))
}

pub(crate) fn summarise_coarsely(facts: Facts<'_>, summaries: &dyn Summaries, request: &Request) -> Evaluation {
    let (subject, types) = (&request.subject, facts.types);
    let mut frame = frame_of(facts, summaries, subject);
    frame.is_coarse = true;
    let hop = coarse_hop(facts, subject);
    let mut survey = Survey::new(&mut frame, false);
    survey.run(subject, request.key.checking);
    let Survey { mut origins, mut globals, printing_threads, .. } = survey;
    let Effects { outputs, output_before_exit, spawned, written, .. } = std::mem::take(&mut frame.effects);
    spawned.iter().for_each(|thread| origins.add(&thread.clone().into()));
    outputs.values().for_each(|output| note_globals(&mut globals, &output.taint()));
    globals.extend(
        written.iter().filter_map(|place| place.location.input()).map(|it| it.root_path()).filter(InputPath::is_global),
    );

    let params = subject.param_types(types);
    let inputs: Vec<_> = (0..params.len()).map(InputPath::param).chain(globals.iter().copied()).collect();
    let all = origins.union(&Taint::of_inputs(&inputs, Facets::DEEP)).with_hop(Some(hop));
    // The cells inside lost cells are lost too, and have roots of their own.
    let room = |path: &InputPath| match path.root() {
        Root::LostCells(_) => Kinds::NONE,
        _ => types.type_at(&params, *path).map_or(Kinds::ALL, |ty| types.room(ty)),
    };
    let referents =
        inputs.iter().filter_map(|path| Referent::inside(path).narrowed(room(path))).chain([Referent::AnyImpl]);
    let anything = Value::leaf(all.clone(), referents.collect());
    (frame.store, frame.flow) = (Store::empty(), ControlState::default());
    for (destination, output) in outputs {
        let mut output =
            Output { value: output.taint().without_inputs().across_runs().union(&all), ..Output::default() };
        output.add_condition(&all, destination.via);
        let channels = match destination.channel {
            Channel::Caller(_, exit) => {
                let holders = inputs.iter().filter(|path| {
                    room(path).contains(Kinds::CALLER)
                        || matches!(path.root(), Root::LostCells(tag) if !tag.is_self_contained())
                });
                holders.map(|path| Channel::Caller(path.inside(), exit)).collect()
            }
            Channel::Stored(_) => Vec::new(),
            other => vec![other],
        };
        channels.into_iter().for_each(|channel| {
            frame.effects.add_output(Destination { channel, via: destination.via }, output.clone())
        });
    }
    for path in &inputs {
        let behind = [(Kinds::POINTER, Access::Deref), (Kinds::CELL, Access::Cell(Tag::ANY))];
        let behind = behind
            .into_iter()
            .filter(|(kind, _)| room(path).contains(*kind))
            .map(|(_, access)| path.inside().through(access));
        for location in behind.chain(path.location()) {
            memory::update(&mut frame, &Target::at(Location::Input(location)), None, &anything);
        }
    }
    let has_output = frame.effects.outputs.keys().any(|it| it.channel.sink().is_some());
    let event = if has_output { EventId::Varies } else { EventId::Nothing };
    (frame.store.output_so_far, frame.effects.any_output, frame.effects.output_before_exit) =
        (event, event, output_before_exit.map(|_| event));
    (frame.effects.spawned, frame.store.printing_threads) = (spawned, printing_threads);
    frame.asked.clear();
    let result = if frame.body.is_some() { types.fitted(anything, frame.ty(frame.function.result)) } else { anything };
    let steps = u64::MAX - frame.steps_left;
    let (summary, evidence) = conclude(frame, result, &Key::default(), summaries.room(subject));
    Evaluation { summary: Summary { is_coarse: true, ..summary }, evidence, steps }
}

impl<'s, 'a> Survey<'s, 'a> {
    fn new(frame: &'s mut Frame<'a>, is_for_callees: bool) -> Survey<'s, 'a> {
        let anything = Value::input(InputPath::new(Root::Anything)).flattened();
        let (origins, globals, printing_threads) = Default::default();
        Survey { frame, anything, origins, globals, printing_threads, is_for_callees }
    }

    fn run(&mut self, subject: &Subject, checking: Option<Checking>) {
        let anything = self.anything.clone();
        let args: Vec<_> =
            subject.param_types(self.frame.types).into_iter().map(|ty| Typed::new(anything.clone(), ty)).collect();
        let Some((body, _)) = self.frame.body.clone() else {
            return self.look(|frame| summarise::run_shim(frame, subject, &args));
        };
        self.look(|frame| {
            (0..body.params).for_each(|at| memory::initialize(frame, Local(at), anything.clone()));
            function::enter_contract(frame, checking);
            function::check_everything(frame, body, &anything);
            Value::Det
        });
        let (mut seen, mut dropped) = (FxHashSet::default(), BTreeSet::new());
        body.value.for_each_inside(&mut |expr| {
            let is_repeat =
                self.is_for_callees && matches!(&expr.kind, ExprKind::Call { callee, .. } if !seen.insert(callee));
            if !is_repeat {
                self.expression(expr);
            }
            dropped.extend(self.frame.types.has_destructors.then_some(expr.ty));
        });
        for ty in dropped.into_iter().chain(body.locals.iter().map(|it| it.ty)) {
            let value = Typed::new(anything.clone(), self.frame.ty(ty));
            if self.frame.types.has_destructors && self.frame.types.holds(value.ty, Content::Destructor) {
                self.look(|frame| {
                    destructor::drop_value(frame, &value);
                    Value::Det
                });
            }
        }
    }

    fn expression(&mut self, expr: &Expr) {
        let (facts, anything) = (self.frame.facts, self.anything.clone());
        let typed = |frame: &Frame<'_>, expr: &Expr| Typed::at(anything.clone(), frame.ty(expr.ty), Some(expr.span));
        let all = |frame: &Frame<'_>, exprs: &[Expr]| exprs.iter().map(|it| typed(frame, it)).collect::<Vec<_>>();
        let linked = self.frame.linked();
        let mut look = |run: &dyn Fn(&mut Frame<'_>, Ty) -> Value| {
            self.look(|frame| frame.at(expr, |frame| run(frame, frame.ty(expr.ty))))
        };
        let call_code = |frame: &mut Frame<'_>, code| {
            frame.call_with_anything(&frame.untyped(Referent::Code(code, anything.clone()).into()), &anything)
        };
        match &expr.kind {
            ExprKind::Call { callee, args } => {
                let callee = self.frame.instantiate(callee);
                let (program, krate) = (facts.program, facts.program.function(callee.function).krate);
                let brings_code = |ty: &Ty| program.may_be_local(*ty) || program.may_be_open(*ty);
                if !self.is_for_callees
                    || facts.types.is_local(krate)
                    || program.is_open(krate)
                    || callee.args.iter().any(brings_code)
                {
                    self.look(|frame| {
                        frame.at(expr, |frame| frame.call(&callee, &all(frame, args), frame.ty(expr.ty)))
                    });
                }
            }
            ExprKind::CallValue { callee, args } => {
                look(&|frame, ty| apply::call_value(frame, &typed(frame, callee), &all(frame, args), ty))
            }
            ExprKind::Await(future) => look(&|frame, ty| frame.run_future(&typed(frame, future), ty)),
            ExprKind::Function(callee) => look(&|frame, _| call_code(frame, Code::Function(frame.instantiate(callee)))),
            ExprKind::Closure { body, .. } => {
                look(&|frame, _| {
                    call_code(frame, Code::Closure(Instance { function: *body, args: frame.instance.args.clone() }))
                });
            }
            ExprKind::Walk(walk) if let WalkSource::Iterable(source) = &walk.source => {
                look(&|frame, _| frame.at(source, |frame| sequence::items(frame, &typed(frame, source)).into()));
            }
            ExprKind::Static(id) => match facts.bodies.constant_static(*id) {
                Some(initializer) => look(&|frame, _| apply::initial_value(frame, *id, initializer)),
                None => {
                    facts
                        .bodies
                        .late_initializer(*id)
                        .into_iter()
                        .for_each(|it| look(&|frame, _| apply::initial_value(frame, *id, it)));
                    self.globals.insert(InputPath::new(Root::Static(*id)));
                }
            },
            ExprKind::Cast(Cast::Address, _) => {
                look(&|frame, _| frame.originate(Rule::Address, "as usize", false, None).into())
            }
            ExprKind::Index { base, .. } if linked.is_given_a_pointer(base.ty) => {
                look(&|frame, _| frame.originate(Rule::Address, &facts.types.type_name(base.ty), false, None).into())
            }
            ExprKind::Assembly(_) => look(&|frame, _| frame.originate(Rule::Foreign, "asm!", false, None).into()),
            ExprKind::Construct { .. } if let Some(rule) = facts.types.properties(expr.ty).always => {
                look(&|frame, ty| frame.originate(rule, &facts.types.type_name(ty), false, None).into());
            }
            _ => {}
        }
    }

    /// Runs one step from a blank state, and notes the origins that it leaves anywhere.
    fn look(&mut self, run: impl FnOnce(&mut Frame<'a>) -> Value) {
        let frame = &mut *self.frame;
        frame.store = Store::empty();
        frame.flow = ControlState { depths: std::mem::take(&mut frame.flow.depths), ..ControlState::default() };
        control::open(frame, None);
        let value = run(frame);
        if self.is_for_callees {
            frame.effects = Effects::default();
            return;
        }
        for value in frame.store.slots().iter().map(|(_, slot)| &slot.value).chain([&value]) {
            let taint = frame.store.taint_of(value);
            note_globals(&mut self.globals, &taint);
            self.origins.add(&taint.without_inputs().across_runs());
        }
        self.printing_threads.append(&mut frame.store.printing_threads);
    }
}

/// A cell that the body reaches through anything may be one that its caller has lost track of.
fn note_globals(globals: &mut BTreeSet<InputPath>, taint: &Taint) {
    for label in taint.inputs() {
        globals.extend(Some(label.path.root_path()).filter(InputPath::is_global));
        let cells = label
            .path
            .accesses()
            .filter_map(|(access, _)| if let Access::Cell(tag) = access { Some(tag) } else { None });
        globals.extend(cells.filter(|tag| *tag != Tag::ANY).map(|tag| InputPath::new(Root::LostCells(tag))));
    }
}
