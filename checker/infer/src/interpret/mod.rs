//! The abstract interpreter. A [`Frame`] runs one function on one shape of input.

mod abstraction;
mod block;
mod call;
mod condition;
mod control;
mod destructor;
mod effects;
mod expr;
mod idiom;
mod looping;
mod memo;
mod memory;
mod pattern;
mod review;
mod sole;
mod summary;
mod upsert;
mod walk;

use std::rc::Rc;

use det_check_ir::{Body, Function, Instance, Local, Rule, Source, Span, Ty};

pub(crate) use call::{concrete_parts, unknown_part};
pub(crate) use condition::{EQUAL, ties};
pub(crate) use control::*;
pub(crate) use effects::*;
pub(crate) use memo::Memo;
pub(crate) use memory::Target;
pub(crate) use walk::*;

use crate::contract::Obligations;
use crate::domain::{Label, OriginId, Store, Symbol, Taint, Token, Value};
use crate::engine::{Engine, Site};
use crate::record::{Origin, Standing};

pub(crate) struct Frame<'a> {
    pub(crate) engine: &'a Engine<'a>,
    pub(crate) instance: Instance,
    pub(crate) function: Rc<Function>,
    pub(crate) body: Option<Rc<Body>>,
    pub(crate) store: Store,
    pub(crate) flow: Flow,
    pub(crate) effects: Effects,
    pub(crate) obligations: Obligations,
    /// The expression under evaluation.
    pub(crate) span: Span,
    pub(crate) site: Site,
    /// This is derived code that shows a value to a library, which sorts the entries of each map.
    pub(crate) sorts_maps: bool,
    /// How many scopes were open around each local's declaration.
    depths: Vec<u32>,
    /// Locals that a closure points to, which may outlive their block.
    pinned: Vec<Local>,
    /// The pointer that the assignment under evaluation writes through.
    assigning: Option<Local>,
    /// What a call that takes an element is known to yield, as at the head of a loop that runs as a walk.
    pulled: Option<(*const det_check_ir::Expr, Value)>,
    next_symbol: u32,
    next_scratch: u32,
}

/// A value with what is known of its type, and the code that yields it.
#[derive(Clone, Debug)]
pub(crate) struct Typed {
    pub(crate) value: Value,
    pub(crate) ty: Ty,
    pub(crate) span: Option<Span>,
}

impl Typed {
    pub(crate) fn new(value: Value, ty: Ty) -> Typed {
        Typed { value, ty, span: None }
    }

    pub(crate) fn with(&self, value: Value, ty: Ty) -> Typed {
        Typed { value, ty, span: self.span }
    }
}

impl<'a> Frame<'a> {
    pub(crate) fn new(engine: &'a Engine<'a>, instance: Instance, span: Span) -> Frame<'a> {
        let body = engine.body(instance.function);
        Frame {
            engine,
            function: engine.program.function(instance.function),
            instance,
            depths: vec![1; body.as_ref().map_or(0, |body| body.locals.len())],
            body,
            store: Store::empty(),
            flow: Flow::default(),
            effects: Effects::default(),
            obligations: Obligations::default(),
            span,
            site: Site::default(),
            sorts_maps: false,
            pinned: Vec::new(),
            assigning: None,
            pulled: None,
            next_symbol: 0,
            next_scratch: 0,
        }
    }

    /// A type of this function's body, at its type arguments.
    pub(crate) fn ty(&self, ty: Ty) -> Ty {
        self.engine.substitute(ty, &self.instance.args)
    }

    pub(crate) fn untyped(&self, value: Value) -> Typed {
        Typed::new(value, self.engine.unknown)
    }

    pub(crate) fn new_symbol(&mut self, carried: bool) -> Symbol {
        self.next_symbol += 1;
        Symbol { id: self.next_symbol - 1, carried }
    }

    /// The token of whatever the current expression yields.
    pub(crate) fn token(&self) -> Token {
        self.lazy_token()()
    }

    pub(crate) fn lazy_token(&self) -> impl FnMut() -> Token + use<'a> {
        let (engine, site, repeats) = (self.engine, self.site, self.flow.loops > 0);
        move || if repeats { Token::Varies } else { Token::Site(engine.site_number(site)) }
    }

    /// Runs a step that has a site of its own within the current one.
    pub(crate) fn salted<R>(&mut self, salt: impl std::hash::Hash, run: impl FnOnce(&mut Self) -> R) -> R {
        let site = self.site;
        self.site.salt = crate::domain::hash_of((site.salt, salt));
        let result = run(self);
        self.site = site;
        result
    }

    /// A new source of nondeterminism at the current expression.
    pub(crate) fn originate(&mut self, rule: Rule, name: &str, order_only: bool, subject: Option<Span>) -> Taint {
        let is_off = rule == Rule::Platform && !self.engine.settings.platform;
        if is_off || self.engine.is_input_code(self.span) {
            return Taint::NONE;
        }
        let subject = subject.filter(|subject| *subject != self.span);
        let standing = if self.function.derived { Standing::Derived } else { Standing::Real };
        Taint::of(Label::Origin(self.origin(Source { rule, order_only, name: name.to_owned(), subject }, standing)))
    }

    pub(crate) fn origin(&self, source: Source, standing: Standing) -> OriginId {
        let origin = Origin { source, span: self.span, function: self.instance.function, standing, raced: false };
        self.engine.record.borrow_mut().intern(origin)
    }

    /// Moves the origins of this standing to the current expression.
    pub(crate) fn adopt(&self, label: &Label, standing: Standing) -> Option<Taint> {
        let Label::Origin(id) = label else { return None };
        let origin = self.engine.record.borrow().origin(*id).clone();
        let source = Source { subject: None, ..origin.source };
        (origin.standing == standing).then(|| Taint::of(Label::Origin(self.origin(source, Standing::Real))))
    }
}
