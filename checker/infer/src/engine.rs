//! The state that all the analyses of one program share.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use det_check_ir::spec::Specs;
use det_check_ir::{AssumedCall, Body, FnId, Gap, Program, Span, StaticId, Ty, TyKind};
use rustc_hash::FxHashMap;

use crate::Settings;
use crate::contract::Contracts;
use crate::domain::{Slot, effort};
use crate::entry::Stored;
use crate::interpret::Memo;
use crate::library::Library;
use crate::record::Record;
use crate::types::TypeCache;
use crate::usage::Footprints;

pub(crate) struct Engine<'a> {
    pub(crate) program: &'a dyn Program,
    pub(crate) specs: &'a Specs,
    pub(crate) settings: &'a Settings,
    pub(crate) library: Library<'a>,
    pub(crate) unknown: Ty,
    pub(crate) types: TypeCache,
    pub(crate) footprints: Footprints,
    pub(crate) memo: Memo,
    pub(crate) record: RefCell<Record>,
    pub(crate) contracts: Contracts,
    pub(crate) globals: RefCell<Globals>,
    pub(crate) assumed: RefCell<BTreeSet<AssumedCall>>,
    /// The functions that the user named as inputs.
    pub(crate) input_functions: Vec<FnId>,
    /// Whether any type of the workspace has a destructor. If none does, moves need no tracking.
    pub(crate) has_destructors: bool,
    /// The start-up probe is running, for which every sink is on.
    pub(crate) probing: Cell<bool>,
    /// What exported functions leave in private fields.
    pub(crate) stored: RefCell<Stored>,
    bodies: RefCell<FxHashMap<FnId, Option<Rc<Body>>>>,
    sites: RefCell<FxHashMap<Site, u64>>,
}

/// One step of one expression. The addresses only tell steps apart, and never order them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub(crate) expr: Option<*const det_check_ir::Expr>,
    pub(crate) term: Option<*const det_check_ir::spec::Term>,
    pub(crate) salt: u64,
}

#[derive(Default)]
pub(crate) struct Globals {
    pub(crate) all: Vec<Global>,
    pub(crate) statics: FxHashMap<StaticId, u32>,
    pub(crate) lost_cells: FxHashMap<Ty, u32>,
}

pub(crate) struct Global {
    pub(crate) initial: Slot,
    pub(crate) thread_local: bool,
}

impl<'a> Engine<'a> {
    pub(crate) fn new(program: &'a dyn Program, specs: &'a Specs, settings: &'a Settings) -> Engine<'a> {
        effort::begin_run();
        Engine {
            program,
            specs,
            settings,
            library: Library::new(program, specs),
            unknown: program.make_type(TyKind::Unknown),
            types: TypeCache::default(),
            footprints: Footprints::default(),
            memo: Memo::default(),
            record: RefCell::default(),
            contracts: Contracts::new(program),
            globals: RefCell::default(),
            assumed: RefCell::default(),
            input_functions: Vec::new(),
            has_destructors: program.adts().iter().any(|id| program.adt(*id).destructor.is_some()),
            probing: Cell::new(false),
            stored: RefCell::default(),
            bodies: RefCell::default(),
            sites: RefCell::default(),
        }
    }

    /// Bodies are kept, so that an expression's address names it.
    pub(crate) fn body(&self, id: FnId) -> Option<Rc<Body>> {
        self.bodies.borrow_mut().entry(id).or_insert_with(|| self.program.body(id)).clone()
    }

    /// Reports a function as not analysed, at `span` or else at its name.
    pub(crate) fn give_up(&self, function: FnId, span: Option<Span>, reason: &str) {
        let span = span.or(self.program.function(function).span).or_else(|| Some(self.body(function)?.value.span));
        self.record.borrow_mut().failures.extend(span.map(|span| (function, Gap { span, reason: reason.to_owned() })));
    }

    pub(crate) fn site_number(&self, site: Site) -> u64 {
        let mut sites = self.sites.borrow_mut();
        let next = sites.len() as u64;
        // det-check: allow(address) the table is never walked, and the numbers follow the order of the calls
        *sites.entry(site).or_insert(next)
    }

    pub(crate) fn initial(&self, global: u32) -> Slot {
        self.globals.borrow().all[global as usize].initial.clone()
    }

    pub(crate) fn new_global(&self, initial: Slot, thread_local: bool) -> u32 {
        let all = &mut self.globals.borrow_mut().all;
        all.push(Global { initial, thread_local });
        all.len() as u32 - 1
    }

    pub(crate) fn is_input_code(&self, span: Span) -> bool {
        self.settings.input_spans.iter().any(|input| input.contains(span))
    }
}
