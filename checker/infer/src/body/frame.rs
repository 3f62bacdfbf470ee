//! The state of the abstract interpreter while it runs one body.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::hash::Hash;
use std::panic::resume_unwind;
use std::sync::Arc;

use det_check_ir::{Local, Rule, Source, Span};
use rustc_hash::FxHashMap;

use super::flow::ControlState;
use super::obligations::Obligations;
use crate::domain::{
    EventId, InputPath, Location, Number, Origin, OriginDescription, OriginKind, Path, Store, Symbol, Taint, Target,
    Value,
};
use crate::facts::{Facts, Idiom, Layout, Linked, Machinery, Types};
use crate::program::{Body, Expr, ExprId, Function, Instance, LocalDecl, Ty, hash_of};
use crate::summary::{Effects, Observations, Question, Seen, Sighting, Summaries};

pub(crate) struct Frame<'a> {
    pub(crate) facts: Facts<'a>,
    pub(crate) types: &'a Types<'a>,
    pub(crate) summaries: &'a dyn Summaries,
    pub(crate) instance: Instance,
    pub(crate) function: &'a Function,
    /// A shim has none, and neither has whatever starts a program.
    pub(crate) body: Option<(&'a Body, Arc<Layout>)>,
    /// The user did not write this code, so its origins move to the call.
    pub(crate) is_derived: bool,
    /// It is the code of a dependency, which counts as derived too.
    pub(crate) is_foreign: bool,
    /// It makes a coarse summary.
    pub(crate) is_coarse: bool,
    /// The rule of a source that the call under evaluation is, and that only serves a dependency's own ends.
    pub(crate) muted: Option<Rule>,
    /// How deeply the type arguments of the code nest.
    pub(crate) deepest_type: u32,
    /// This is derived code that shows a value to a library, which sorts the entries of each map.
    pub(crate) sorts_maps: bool,

    pub(crate) store: Store,
    pub(crate) flow: ControlState,
    pub(crate) effects: Effects,
    pub(crate) obligations: Obligations,
    pub(crate) observations: Observations,
    pub(crate) asked: BTreeSet<(InputPath, Question)>,
    /// While it is being found out what a thread uses, the shared inputs so far.
    pub(crate) touched: Option<BTreeSet<Location>>,

    /// For a library's caller, the statics and lost cells that have been used.
    pub(crate) roots: Option<BTreeSet<InputPath>>,
    /// The expression under evaluation.
    pub(crate) span: Span,
    pub(crate) site: Site,
    /// The pointer that the assignment under evaluation writes through.
    pub(crate) assigning: Option<Local>,
    /// What a call that takes an element is known to yield, as at the head of a loop that runs as a walk.
    pub(crate) pulled: Option<(ExprId, Value)>,
    /// The number of the guard whose insertion is under evaluation, or 0.
    pub(crate) guard: u32,
    /// While a library calls the workspace's impls: the type of its result, and the values made for that.
    pub(crate) made: Option<(Ty, Vec<Typed>)>,
    /// How many values have come from a source so far, orders apart.
    pub(crate) sources: Cell<u32>,
    pub(crate) next_symbol: u32,
    /// How many of the symbols are those of the key.
    pub(crate) key_symbols: u32,
    pub(crate) next_scratch: u32,
    pub(crate) steps_left: u64,
    /// The [cost](crate::summary::Cost) of the summaries that have been applied.
    pub(crate) cost_of_callees: u64,
    pub(super) substitution: FxHashMap<Ty, Ty>,
    pub(super) interpreter: &'static dyn Interpreter,
}

/// The recursive entry points of the interpreter, by which its lower layers reach the upper ones.
pub(crate) trait Interpreter {
    fn eval(&self, frame: &mut Frame<'_>, expr: &Expr) -> Value;
    fn read(&self, frame: &mut Frame<'_>, expr: &Expr) -> Value;
    fn place(&self, frame: &mut Frame<'_>, expr: &Expr) -> Target;
    fn call(&self, frame: &mut Frame<'_>, callee: &Instance, args: &[Typed], result: Ty) -> Value;
    fn call_at(&self, frame: &mut Frame<'_>, home: &Target, ty: Ty, args: &[Typed], result: Ty) -> Value;
    fn call_with_anything(&self, frame: &mut Frame<'_>, callee: &Typed, arg: &Value) -> Value;
    fn run_future(&self, frame: &mut Frame<'_>, future: &Typed, output: Ty) -> Value;
    fn drop_local(&self, frame: &mut Frame<'_>, local: Local);
    fn identities(&self, frame: &mut Frame<'_>, table: Ty) -> Vec<Path>;
}

/// One step of one expression.
#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct Site {
    /// Tells the code that the expression is in.
    pub(crate) subject: u64,
    pub(crate) expr: ExprId,
    pub(crate) term: Option<u32>,
    pub(crate) subsite: u64,
}

/// A value with what is known of its type, and the code that yields it.
#[derive(Clone, Debug)]
pub(crate) struct Typed {
    pub(crate) value: Value,
    pub(crate) ty: Ty,
    pub(crate) span: Option<Span>,
    /// The expression whose very value it is.
    pub(crate) expr: Option<ExprId>,
}

/// What an evaluation unwinds with when it has used up its steps.
pub(crate) struct OverBudget;

impl Typed {
    pub(crate) fn new(value: Value, ty: Ty) -> Typed {
        Typed { value, ty, span: None, expr: None }
    }

    pub(crate) fn at(value: Value, ty: Ty, span: Option<Span>) -> Typed {
        Typed { value, ty, span, expr: None }
    }

    pub(crate) fn with(&self, value: Value, ty: Ty) -> Typed {
        Typed::at(value, ty, self.span)
    }
}

pub(crate) fn values_of(all: &[Typed]) -> Vec<Value> {
    all.iter().map(|it| it.value.clone()).collect()
}

impl<'a> Frame<'a> {
    /// A type of this function's body, at its type arguments.
    pub(crate) fn ty(&self, ty: Ty) -> Ty {
        if self.instance.args.is_empty() {
            return ty;
        }
        self.substitution.get(&ty).copied().unwrap_or_else(|| self.facts.program.substitute(ty, &self.instance.args))
    }

    pub(crate) fn instantiate(&self, callee: &Instance) -> Instance {
        if self.instance.args.is_empty() {
            return callee.clone();
        }
        Instance { function: callee.function, args: callee.args.iter().map(|ty| self.ty(*ty)).collect() }
    }

    pub(crate) fn local(&self, local: Local) -> &'a LocalDecl {
        &self.body.as_ref().expect("only a body has variables").0.locals[local.0 as usize]
    }

    pub(crate) fn number(&self, expr: ExprId) -> Option<Number> {
        self.body.as_ref().map(|(body, layout)| layout.number(self.types, body, expr))
    }

    pub(crate) fn linked(&self) -> &'a Linked {
        self.facts.bodies.linked_with(self.instance.function)
    }

    pub(crate) fn idiom(&self, expr: ExprId) -> Option<Idiom> {
        self.body.as_ref()?.1.idiom(expr)
    }

    pub(crate) fn untyped(&self, value: Value) -> Typed {
        Typed::new(value, self.types.unknown)
    }

    pub(crate) fn new_symbol(&mut self, carried: bool) -> Symbol {
        self.next_symbol += 1;
        Symbol { id: self.next_symbol - 1, carried }
    }

    /// The event of whatever the current expression yields.
    pub(crate) fn event(&self) -> EventId {
        if self.flow.loops > 0 { EventId::Varies } else { EventId::Site(hash_of(self.site)) }
    }

    pub(crate) fn spend(&mut self, steps: u64) {
        self.steps_left = self.steps_left.checked_sub(steps).unwrap_or_else(|| resume_unwind(Box::new(OverBudget)));
    }

    pub(crate) fn at<R>(&mut self, expr: &Expr, run: impl FnOnce(&mut Self) -> R) -> R {
        self.at_position((expr.id, expr.span), run)
    }

    pub(crate) fn at_position<R>(&mut self, (expr, span): (ExprId, Span), run: impl FnOnce(&mut Self) -> R) -> R {
        self.spend(1);
        let outer = (self.span, self.site);
        (self.span, self.site) = (span, Site { expr, term: None, subsite: 0, ..self.site });
        let result = run(self);
        (self.span, self.site) = outer;
        result
    }

    /// Runs a step that has a site of its own within the current one.
    pub(crate) fn with_subsite<R>(&mut self, subsite: impl Hash, run: impl FnOnce(&mut Self) -> R) -> R {
        let site = self.site;
        self.site.subsite = hash_of((site.subsite, subsite));
        let result = run(self);
        self.site = site;
        result
    }

    /// Runs code and returns its effects, which the frame does not have yet.
    pub(crate) fn observing<R>(&mut self, run: impl FnOnce(&mut Self) -> R) -> (R, Effects) {
        let outer = std::mem::take(&mut self.effects);
        let result = run(self);
        (result, std::mem::replace(&mut self.effects, outer))
    }

    /// Notes that a caller who knows more of the inputs in a value can have a better summary.
    pub(crate) fn ask(&mut self, value: &Value, question: Question) {
        match question {
            Question::Thread | Question::Varies => {
                value.for_each_input(&mut |path| _ = self.asked.insert((path, question)))
            }
            _ => self.asked.extend(value.inputs().iter().map(|path| (*path, question))),
        }
    }

    pub(crate) fn note(&mut self, seen: Seen) {
        if !self.is_derived {
            self.observations.notes.sightings.insert(Sighting {
                span: self.span,
                function: self.instance.function,
                seen,
            });
        }
    }

    /// A new source of nondeterminism at the current expression.
    pub(crate) fn originate(&self, rule: Rule, name: &str, order_only: bool, subject: Option<Span>) -> Taint {
        let is_off = rule == Rule::Platform && !self.facts.settings.platform;
        if is_off || self.is_foreign && self.is_machinery(rule) || self.facts.is_input_code(self.span) {
            return Taint::NONE;
        }
        self.sources.update(|count| count + u32::from(!order_only));
        let subject = subject.filter(|subject| *subject != self.span);
        let kind = if self.is_derived { OriginKind::Derived } else { OriginKind::Real };
        self.origin(Source { rule, order_only, name: name.to_owned(), subject }, kind).into()
    }

    /// What a dependency does with the system's types and calls is listed as assumed, and is no source.
    fn is_machinery(&self, rule: Rule) -> bool {
        match rule {
            Rule::Foreign | Rule::Platform => true,
            Rule::Address => self.machinery().has_addresses,
            _ => self.muted == Some(rule),
        }
    }

    pub(crate) fn machinery(&self) -> Machinery {
        self.body.as_ref().map(|(_, layout)| layout.machinery).unwrap_or_default()
    }

    pub(crate) fn origin(&self, source: Source, kind: OriginKind) -> Origin {
        OriginDescription { source, span: self.span, function: self.instance.function, kind }.into()
    }
    pub(crate) fn typed(&mut self, expr: &Expr) -> Typed {
        Typed { value: self.eval(expr), ty: self.ty(expr.ty), span: Some(expr.span), expr: Some(expr.id) }
    }

    pub(crate) fn eval_or_unit(&mut self, expr: Option<&Expr>) -> Value {
        expr.map_or_else(|| Value::tuple(Vec::new()), |expr| self.eval(expr))
    }
    pub(crate) fn depth(&self) -> usize {
        self.flow.scopes.len()
    }
    pub(crate) fn eval(&mut self, expr: &Expr) -> Value {
        self.interpreter.eval(self, expr)
    }

    pub(crate) fn read(&mut self, expr: &Expr) -> Value {
        self.interpreter.read(self, expr)
    }

    pub(crate) fn place(&mut self, expr: &Expr) -> Target {
        self.interpreter.place(self, expr)
    }

    pub(crate) fn call(&mut self, callee: &Instance, args: &[Typed], result: Ty) -> Value {
        self.interpreter.call(self, callee, args, result)
    }

    pub(crate) fn call_at(&mut self, home: &Target, ty: Ty, args: &[Typed], result: Ty) -> Value {
        self.interpreter.call_at(self, home, ty, args, result)
    }

    pub(crate) fn call_with_anything(&mut self, callee: &Typed, arg: &Value) -> Value {
        self.interpreter.call_with_anything(self, callee, arg)
    }

    pub(crate) fn run_future(&mut self, future: &Typed, output: Ty) -> Value {
        self.interpreter.run_future(self, future, output)
    }

    pub(crate) fn drop_local(&mut self, local: Local) {
        self.interpreter.drop_local(self, local)
    }

    pub(crate) fn identities(&mut self, table: Ty) -> Vec<Path> {
        self.interpreter.identities(self, table)
    }
}
