//! Scopes, branches, loops and jumps, and the conditions under which code runs.
//!
//! A condition counts until the scope where its paths meet again. So a write is only tainted by the
//! conditions that end while its target still exists.

use det_check_ir::{Label, Local, Span, StepKind};

use super::Frame;
use crate::domain::{Location, Store, Taint, Token, Value};

#[derive(Default)]
pub(crate) struct Flow {
    pub(crate) scopes: Vec<Scope>,
    pub(crate) control: Control,
    /// Jumps whose target has not ended yet.
    pub(crate) exits: Vec<Exit>,
    /// How many loops are open inside the innermost unordered walk.
    pub(crate) loops: u32,
    /// How many unordered walks are open.
    pub(crate) walks: u32,
}

pub(crate) struct Scope {
    label: Option<Label>,
    pub(crate) locals: Vec<Local>,
    first_exit: usize,
}

/// The conditions in force, by the depth of the scope that they end with. Sorted.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Control(Vec<(usize, Taint)>);

pub(crate) struct Exit {
    pub(crate) target: usize,
    pub(crate) store: Store,
    pub(crate) value: Value,
    pub(crate) condition: Taint,
    pub(crate) token: Token,
    pub(crate) span: Span,
}

/// A choice between paths, some of which have been followed.
pub(crate) struct Fork {
    /// The state in which the next path starts.
    pub(crate) rest: Store,
    /// What decides between the paths so far.
    pub(crate) condition: Taint,
    before: Control,
    control: Control,
    store: Store,
    value: Value,
}

/// After this many passes over a loop, values lose their shape so that it ends.
const PATIENCE: u32 = 3;
const SMALL: u32 = 12;
const LAST_PASS_BY_FIELD: u32 = 14;
const MOST_PASSES: u32 = 100;

impl Control {
    pub(crate) fn add(&mut self, depth: usize, taint: &Taint) {
        if taint.is_empty() {
            return;
        }
        match self.0.binary_search_by_key(&depth, |(known, _)| *known) {
            Ok(at) => self.0[at].1.add(taint),
            Err(at) => self.0.insert(at, (depth, taint.clone())),
        }
    }

    /// The conditions that end with the scope at `depth` or inside it.
    pub(crate) fn from(&self, depth: usize) -> Taint {
        self.0.iter().filter(|(known, _)| *known >= depth).fold(Taint::NONE, |all, (_, taint)| all.union(taint))
    }

    pub(crate) fn map(&mut self, map: impl Fn(&Taint) -> Taint) {
        self.0.iter_mut().for_each(|(_, taint)| *taint = map(taint));
        self.0.retain(|(_, taint)| !taint.is_empty());
    }

    fn end(&mut self, depth: usize) {
        self.0.retain(|(known, _)| *known < depth);
    }
}

impl Frame<'_> {
    pub(crate) fn depth(&self) -> usize {
        self.flow.scopes.len()
    }

    /// Runs code in a scope that jumps can target. Its depth is [`Frame::depth`] before the call.
    pub(crate) fn scoped(&mut self, label: Option<Label>, run: impl FnOnce(&mut Self) -> Value) -> Value {
        self.open(label);
        let value = run(self);
        self.close(value)
    }

    pub(crate) fn open(&mut self, label: Option<Label>) {
        self.flow.scopes.push(Scope { label, locals: Vec::new(), first_exit: self.flow.exits.len() });
    }

    pub(crate) fn close(&mut self, value: Value) -> Value {
        let depth = self.depth() - 1;
        let mut value = if self.store.live {
            self.with_known_ties(value).under(&self.flow.control.from(depth))
        } else {
            Value::Never
        };
        self.end_scopes(depth);
        let scope = self.flow.scopes.pop().expect("a scope is open");
        let arriving: Vec<_> = self.flow.exits.extract_if(scope.first_exit.., |exit| exit.target == depth).collect();
        for exit in arriving {
            value = value.join(&exit.value.under(&exit.condition));
            self.merge_store(&exit.store);
        }
        self.flow.control.end(depth);
        value
    }

    pub(crate) fn merge_store(&mut self, other: &Store) {
        let engine = self.engine;
        self.store.join(other, &|global| engine.initial(global));
    }

    /// Drops and forgets the locals of the scopes from `depth` inwards.
    fn end_scopes(&mut self, depth: usize) {
        for at in (depth..self.depth()).rev() {
            for index in (0..self.flow.scopes[at].locals.len()).rev() {
                let local = self.flow.scopes[at].locals[index];
                self.drop_local(local);
                if !self.pinned.contains(&local) {
                    self.store.remove(Location::Local(local));
                }
            }
        }
    }

    pub(crate) fn depth_of(&self, label: Label) -> usize {
        self.flow.scopes.iter().rposition(|scope| scope.label == Some(label)).expect("a break is inside its target")
    }

    /// Jumps to the end of the scope at `target`.
    pub(crate) fn exit(&mut self, target: usize, value: Value) -> Value {
        if self.store.live {
            let value = self.with_known_ties(value);
            let (span, token) = (self.span, value.token_or(|| self.token()));
            let condition = self.flow.control.from(target);
            self.flow.control.add(target, &condition);
            self.end_scopes(target);
            let store = std::mem::take(&mut self.store);
            self.flow.exits.push(Exit { target, store, value: value.or_det(), condition, token, span });
        }
        Value::Never
    }

    /// Ends the program, or the thread.
    pub(crate) fn diverge(&mut self) -> Value {
        if self.store.live {
            self.effects.note_death(self.store.said);
            self.store = Store::default();
        }
        Value::Never
    }

    /// Puts the rest of the innermost scope under a condition.
    pub(crate) fn depend_on(&mut self, condition: &Taint) {
        self.flow.control.add(self.depth() - 1, &condition.step(self.span, StepKind::Branch));
    }

    pub(crate) fn fork(&mut self) -> Fork {
        self.open(None);
        let control = self.flow.control.clone();
        let (store, value) = (Store::default(), Value::Never);
        Fork { rest: self.store.clone(), condition: Taint::NONE, before: control.clone(), control, store, value }
    }

    /// Follows one path, from `fork.rest` and under `fork.condition`.
    pub(crate) fn follow(&mut self, fork: &mut Fork, run: impl FnOnce(&mut Self, &mut Fork) -> Value) {
        if !fork.rest.live {
            return;
        }
        let depth = self.depth() - 1;
        self.store = fork.rest.clone();
        self.flow.control = fork.before.clone();
        self.flow.control.add(depth, &fork.condition);
        let value = run(self, fork);
        if self.store.live {
            fork.value = fork.value.join(&self.with_known_ties(value.or_det()).under(&self.flow.control.from(depth)));
            fork.store.join(&self.store, &|global| self.engine.initial(global));
        }
        self.flow.control.end(depth);
        self.flow.control.0.iter().for_each(|(depth, taint)| fork.control.add(*depth, taint));
    }

    pub(crate) fn merge(&mut self, fork: Fork) -> Value {
        self.store = fork.store;
        self.flow.control = fork.control;
        self.close(fork.value)
    }

    /// Follows a path for each of the options, which `condition` decides between.
    pub(crate) fn choose<T>(
        &mut self,
        condition: &Taint,
        options: impl IntoIterator<Item = T>,
        mut run: impl FnMut(&mut Self, T) -> Value,
    ) -> Value {
        let mut fork = self.fork();
        fork.condition = condition.clone();
        for option in options {
            self.follow(&mut fork, |frame, _| run(frame, option));
        }
        self.merge(fork)
    }

    /// Runs code that may be skipped, depending on `condition`.
    pub(crate) fn perhaps(&mut self, condition: &Taint, mut run: impl FnMut(&mut Self) -> Value) -> Value {
        let mut result = Value::Never;
        self.choose(condition, [true, false], |frame, runs| {
            if runs {
                result = run(frame).under(condition);
            }
            Value::Det
        });
        result
    }

    /// Runs a loop's body until nothing changes, and leaves the state at the head of the loop.
    /// Returns what the body yields.
    pub(crate) fn repeat(&mut self, mut body: impl FnMut(&mut Self) -> Value) -> Value {
        self.flow.loops += 1;
        let (entry, first_exit) = (self.store.clone(), self.flow.exits.len());
        let mut results = Value::Never;
        for pass in 0..MOST_PASSES {
            let (head, control) = (self.store.clone(), self.flow.control.clone());
            self.flow.exits.truncate(first_exit);
            let result = body(self);
            if self.store.live {
                results = results.join(&result).bounded();
            }
            self.age_cells(&entry, &results);
            self.merge_store(&head);
            self.widen(&head, pass);
            if self.store == head && self.flow.control == control {
                break;
            }
            if pass + 1 == MOST_PASSES {
                self.engine.give_up(self.instance.function, Some(self.span), "what this loop computes does not settle");
            }
        }
        self.flow.loops -= 1;
        results
    }

    /// Runs code any number of times, which `condition` decides.
    pub(crate) fn any_times(&mut self, condition: &Taint, body: impl FnMut(&mut Self) -> Value) -> Value {
        let mut results = Value::Never;
        self.scoped(None, |frame| {
            frame.depend_on(condition);
            results = frame.repeat(body);
            Value::Det
        });
        results
    }

    /// Bounds the values that grew since `head`.
    pub(crate) fn widen(&mut self, head: &Store, pass: u32) {
        if self.store.slots() == head.slots() {
            return;
        }
        self.store.edit_all(|location, slot| {
            if head.get(location).is_none_or(|old| old.value != slot.value) {
                // Only a large value loses its shape early, since a small one is cheap to go on with.
                let patience = if slot.value.measure().size > SMALL { PATIENCE } else { 3 * PATIENCE };
                let depth = (patience + 2).saturating_sub(pass);
                let before = head.get(location).filter(|_| pass < LAST_PASS_BY_FIELD).map(|it| &it.value);
                slot.value = if pass < patience { slot.value.bounded() } else { slot.value.widened(before, depth) };
            }
        });
    }
}
