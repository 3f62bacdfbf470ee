//! Where the analysis starts: `main`, tests, macros, exported functions, and code that nothing calls.

mod api;

use std::collections::BTreeSet;

use det_check_ir::spec::Role;
use det_check_ir::{Entry, Expr, ExprKind, FnId, Instance, Owner, Rule, Sink, TyKind};

pub(crate) use api::Stored;

use crate::Error;
use crate::domain::{Keys, Location, Store, Value};
use crate::engine::Engine;
use crate::interpret::{Frame, Typed};

/// How a function is started.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Start {
    /// Its result is the verdict of a program or a test.
    Program,
    Macro,
    /// By any caller, who sees what it returns and writes.
    Api,
    /// With deterministic arguments, by a caller who looks at nothing.
    Unobserved,
}

/// State that exported functions leave for each other settles long before this.
const MOST_ROUNDS: usize = 20;

impl Engine<'_> {
    /// Confirms that a known leak is seen, which it is not if std did not resolve.
    pub(crate) fn probe(&self) -> Result<(), Error> {
        self.probing.set(true);
        let probes = self.functions_where(|id| self.program.function(id).entry == Some(Entry::Probe));
        probes.iter().for_each(|probe| drop(self.start(*probe, Start::Unobserved, &Store::empty())));
        self.probing.set(false);
        self.memo.clear();
        let record = self.record.take();
        let seen = record.arrivals.keys().any(|(origin, _)| record.origin(*origin).source.rule == Rule::HashOrder);
        if seen { Ok(()) } else { Err(Error::probe()) }
    }

    pub(crate) fn functions_where(&self, keep: impl Fn(FnId) -> bool) -> Vec<FnId> {
        self.program.functions().iter().copied().filter(|id| keep(*id)).collect()
    }

    pub(crate) fn is_selected(&self, id: FnId) -> bool {
        self.program.krate(self.program.function(id).krate).selected
    }

    pub(crate) fn run_program(&self) {
        let mut shared = Vec::new();
        for id in self.functions_where(|id| self.is_selected(id)) {
            let function = self.program.function(id);
            let is_boundary = self.settings.api_packages.contains(&self.program.krate(function.krate).package);
            match function.entry {
                Some(Entry::Main | Entry::Test) => drop(self.start(id, Start::Program, &Store::empty())),
                Some(Entry::Macro) => shared.push((id, Start::Macro)),
                Some(Entry::Exported | Entry::Linked) if function.derived => {}
                Some(Entry::Exported | Entry::Linked) if is_boundary => shared.push((id, Start::Api)),
                Some(Entry::Linked) => shared.push((id, Start::Unobserved)),
                _ => {}
            }
        }
        self.run_in_any_sequence(&shared);
        for id in self.unreferenced() {
            if !self.memo.was_analysed(id) {
                self.start(id, Start::Unobserved, &Store::empty());
            }
        }
    }

    /// Runs functions until what they leave in statics and private fields stops growing.
    pub(crate) fn run_in_any_sequence(&self, functions: &[(FnId, Start)]) {
        let mut statics = Store::empty();
        for _ in 0..MOST_ROUNDS {
            self.stored.borrow_mut().supplied.clear();
            let before = (statics.clone(), self.stored.borrow().version);
            for (id, start) in functions {
                let after = self.start(*id, *start, &before.0);
                statics.join(&after, &|global| self.initial(global));
            }
            statics.edit_all(|_, slot| slot.value = slot.value.without_plain_parts().bounded());
            if statics.slots() == before.0.slots() && self.stored.borrow().version == before.1 {
                return;
            }
        }
        let reason = "the state that this and the other exported functions keep does not settle";
        functions.iter().take(1).for_each(|(id, _)| self.give_up(*id, None, reason));
    }

    /// The functions that no code names. Nothing calls them yet, but their sinks are still worth a look.
    fn unreferenced(&self) -> Vec<FnId> {
        fn visit(engine: &Engine<'_>, expr: &Expr, owner: FnId, named: &mut BTreeSet<FnId>) {
            match &expr.kind {
                ExprKind::Call { callee, .. } | ExprKind::Function(callee) if callee.function != owner => {
                    named.insert(callee.function);
                }
                ExprKind::Closure { body, .. } => {
                    engine.body(*body).iter().for_each(|it| visit(engine, &it.value, owner, named))
                }
                _ => {}
            }
            expr.for_each_child(&mut |child| visit(engine, child, owner, named));
        }
        let mut named = BTreeSet::new();
        for id in self.program.functions().iter() {
            self.body(*id).iter().for_each(|body| visit(self, &body.value, *id, &mut named));
        }
        let initializers: Vec<_> =
            named.iter().filter(|id| self.program.function(**id).owner == Owner::Initializer).copied().collect();
        for id in
            self.program.statics().iter().filter_map(|id| self.program.static_(*id).initializer).chain(initializers)
        {
            self.body(id).iter().for_each(|body| visit(self, &body.value, id, &mut named));
        }
        self.functions_where(|id| {
            let function = self.program.function(id);
            self.is_selected(id)
                && !named.contains(&id)
                && !function.derived
                && matches!(function.owner, Owner::Module | Owner::Inherent(_))
        })
    }

    /// A frame that stands for whatever starts a function.
    pub(crate) fn host(&self, id: FnId) -> Option<Frame<'_>> {
        let function = self.program.function(id);
        let instance =
            Instance { function: id, args: (0..function.type_params).map(|_| self.program.caller_type()).collect() };
        crate::domain::effort::begin_entry();
        let mut frame = Frame::new(self, instance, function.span?);
        frame.site.salt = u64::from(id.0);
        frame.obligations.is_host = true;
        frame.open(None);
        Some(frame)
    }

    /// Runs one function, and returns the statics as it leaves them.
    fn start(&self, id: FnId, start: Start, statics: &Store) -> Store {
        let Some(mut frame) = self.host(id) else { return Store::default() };
        self.record.borrow_mut().entry = matches!(start, Start::Api | Start::Macro).then_some(id);
        frame.store = statics.clone();
        let (function, instance) = (frame.function.clone(), frame.instance.clone());
        let args = frame.arguments(start == Start::Api);
        let mut result = Typed::new(Value::Det, frame.ty(function.result));
        result.value = frame.call(&instance, &args, result.ty);
        if let TyKind::Future { output } = self.kind(result.ty) {
            result = Typed::new(frame.run_future(&result, output), output);
        }
        match start {
            Start::Program => {
                for report in self.library.role(Role::Report) {
                    let status =
                        frame.call(&self.method_at(*report, &[result.ty]), std::slice::from_ref(&result), self.unknown);
                    frame.emit(Sink::ExitStatus, None, &status, Keys::default());
                }
            }
            Start::Macro => frame.emit(Sink::Macro, None, &result.value, Keys::default()),
            Start::Api => frame.export_all(&args, &result),
            Start::Unobserved => {}
        }
        frame.flush();
        let mut store = frame.store;
        let is_global = |location: &Location| matches!(location, Location::Global(_));
        let kept = store.reachable(store.slots().iter().filter(|(it, _)| is_global(it)).map(|(_, slot)| &slot.value));
        for (location, _) in store.slots().to_vec().iter().filter(|(it, _)| !is_global(it) && !kept.contains(it)) {
            store.remove(*location);
        }
        store.speakers.clear();
        store
    }
}
