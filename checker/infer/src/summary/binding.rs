//! What the input paths of a callee stand for at one call.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::solved::Summary;
use crate::domain::{
    Access, Facets, FieldIndex, InputPath, Kinds, Location, Place, Projection, Root, Store, Taint, TaintBuilder,
    Target, Value,
};
use crate::limits::HEAVIEST_WITH_CLOSURES;

pub(crate) struct Binding<'b> {
    pub(crate) store: &'b Store,
    args: &'b [Value],
    /// The arguments and the memory whose symbolic forms the summary's key has.
    pub(crate) symbolic_inputs: Vec<InputPath>,
    /// The cells whose threads the key has.
    pub(crate) shared: Vec<InputPath>,
    aliases: Aliases,
    targets: Memo<InputPath, Target>,
    actuals: Memo<InputPath, Value>,
    values: Memo<InputPath, Value>,
    insides: Memo<(InputPath, Kinds), Value>,
    taints: Memo<(InputPath, Facets), Taint>,
    /// The weight of the values that have been looked at or built so far.
    work: Cell<u64>,
}

/// A summary takes different paths for different memory. This makes up for those that are not.
#[derive(Default)]
pub(crate) struct Aliases {
    /// The locations that another path leads to as well, where one of the two is written.
    pub(crate) locations: Vec<InputPath>,
    /// All that is written to those.
    pub(crate) written: Taint,
    /// What is written to each shared location at any time.
    pub(crate) stored: Vec<(InputPath, Taint)>,
}

struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<'b> Binding<'b> {
    pub(crate) fn new(store: &'b Store, args: &'b [Value]) -> Binding<'b> {
        let (symbolic_inputs, shared, aliases) = Default::default();
        let (targets, actuals, values, taints) = Default::default();
        Binding {
            store,
            args,
            symbolic_inputs,
            shared,
            aliases,
            targets,
            actuals,
            values,
            insides: Memo::default(),
            taints,
            work: Cell::new(0),
        }
    }

    pub(crate) fn arity(&self) -> usize {
        self.args.len()
    }

    pub(crate) fn work(&self) -> u64 {
        self.work.get()
    }

    pub(crate) fn add_work(&self, weight: u64) {
        self.work.set(self.work.get() + weight);
    }

    /// The caller's value at a path, as it is.
    pub(crate) fn actual(&self, path: InputPath) -> Value {
        let Some((before, access)) = path.split_last() else {
            return match path.root() {
                Root::Param(at) => self.args.get(at as usize).cloned().unwrap_or(Value::Det),
                _ => self.store.slot(Location::Input(path)).value,
            };
        };
        self.actuals.get_or(path, || match access {
            Access::Inside => {
                let (referents, weight) = self.store.referents_from(&self.actual(before));
                self.add_work(weight);
                let all = Value::leaf(Taint::NONE, referents);
                if all.weight() > HEAVIEST_WITH_CLOSURES { all.without_closures() } else { all }
            }
            Access::Deref | Access::Cell(_) => match self.target(path) {
                // A pointer that leads nowhere known stands for its target.
                target if target.places.is_empty() => self.actual(before),
                target if path.is_vague() => {
                    let mut all = TaintBuilder::default();
                    for place in &target.places {
                        let held = self.store.peek(std::slice::from_ref(place));
                        self.add_work(held.weight());
                        held.add_taint_to(&mut all);
                    }
                    all.finish().into()
                }
                target => self.store.with_current_cells(&self.store.peek(&target.places)).or_det().under(&target.taint),
            },
            _ => self.store.with_current_cells(&self.actual(before).access(access)),
        })
    }

    /// Whether the path ends in a field of a value that varies and has no shape.
    pub(crate) fn is_blurred(&self, path: InputPath) -> bool {
        let whole = path.split_last().filter(|(_, access)| matches!(access, Access::Field(_)));
        whole.map(|(before, _)| self.actual(before)).is_some_and(|it| it.is_leaf() && it.measure().causes)
    }

    /// A leaf with the referents of some kinds that the caller has at a path.
    pub(crate) fn inside(&self, path: InputPath, kinds: Kinds) -> Value {
        self.insides.get_or((path, kinds), || self.actual(path).with_only(kinds.union(Kinds::INSIDE)))
    }

    /// The caller's value at a path, as it takes the place of that input in the summary.
    pub(crate) fn value(&self, path: InputPath) -> Value {
        let root = path.location().unwrap_or_else(|| path.root_path());
        if path.is_inside() || !(self.actual(root).measure().symbols || self.is_aliased(root)) {
            return self.actual(path);
        }
        self.values.get_or(path, || match path.split_last().filter(|_| path != root) {
            Some((before, access)) => self.value(before).access(access),
            None => {
                let actual = self.actual(path);
                let value =
                    if self.symbolic_inputs.contains(&path) { actual.without_symbolics() } else { actual.detached() };
                if self.is_aliased(path) { value.opened(true).under(&self.aliases.written) } else { value }
            }
        })
    }

    /// The caller's memory at a location of the callee.
    pub(crate) fn target(&self, location: InputPath) -> Target {
        self.targets.get_or(location, || {
            match location.split_last().map(|(before, access)| (self.actual(before), access)) {
                None => Target::at(Location::Input(location)),
                Some((Value::Never, _)) => Target::default(),
                Some((cell, Access::Cell(tag))) => Target::of_cell(&cell, tag, !location.is_vague()),
                Some((pointer, _)) => Target::of(&pointer),
            }
        })
    }

    /// Where a write to a location of the callee goes. Through a pointer that stands for its target, it
    /// goes to the pointer.
    pub(crate) fn home(&self, location: InputPath) -> Target {
        let target = self.target(location);
        let pointer = location.split_last().map(|(before, _)| before);
        let pointer = pointer.filter(|it| target.places.is_empty() && !it.is_inside() && !self.actual(*it).is_never());
        let Some((pointer, holder)) = pointer.and_then(|it| Some((it, it.location()?))) else { return target };
        let (mut home, mut value) = (self.home(holder), self.actual(holder));
        for (access, path) in pointer.accesses().filter(|(_, path)| *path > holder) {
            home = home.project(match (access, value.as_data()) {
                (Access::Field(index), Some(data)) if data.only => {
                    let count = data.variants[0].1.len() as u32;
                    if index < count {
                        Projection::Field(FieldIndex::of_struct(index, count))
                    } else {
                        Projection::Inside
                    }
                }
                _ => Projection::Inside,
            });
            value = self.actual(path);
        }
        home
    }

    /// What makes these facets of an input vary.
    pub(crate) fn taint(&self, path: InputPath, facets: Facets) -> Taint {
        self.taints.get_or((path, facets), || {
            let value = self.value(path);
            self.add_work(1 + value.weight());
            let mut taint = match facets {
                _ if facets.contains(Facets::DEEP) => self.deep_taint(path, &value),
                _ if value.is_plain() => Taint::NONE,
                _ if facets.contains(Facets::WHOLE) => value.taint(),
                _ if facets.contains(Facets::LENGTH) => value.length(),
                _ if facets.contains(Facets::OUTLINE) && !has_known_variant(&value) => value.outline(None),
                _ => Taint::NONE,
            };
            if facets.singles_out_order() {
                taint.add(&value.order());
            }
            if facets.contains(Facets::INTERFERENCE) {
                for place in &self.target(path).places {
                    let threads = self.store.interference(place.location);
                    taint.add(&if self.shared.contains(&path) { threads.only_inputs() } else { threads });
                }
            }
            match facets & Facets::ALL_CAUSES {
                Facets::RUNS => taint.across_runs(),
                Facets::ITERATIONS => taint.across_iterations(),
                _ => taint,
            }
        })
    }

    /// The locations of a summary that are the same memory as another, of which one is written.
    pub(crate) fn aliased_in(&self, summary: &Summary) -> Vec<InputPath> {
        let mut written: Vec<_> = summary.effects.written.iter().filter_map(|place| place.location.input()).collect();
        written.dedup();
        let mut aliased = Vec::new();
        for one in written {
            let mut own = self.target(one).places;
            // Whoever knows what vague memory is takes each read of it to see each write.
            own.retain(|place| !place.location.is_vague());
            if own.is_empty() {
                continue;
            }
            aliased.extend(one.is_vague().then_some(one));
            for other in summary.footprint.locations.iter().filter(|other| **other != one) {
                let theirs = self.target(*other).places;
                // Two `&mut` never meet, however vague their places are. Cells and raw pointers do.
                let is_same = match one.is_shared() || other.is_shared() {
                    true => own.iter().any(|a| theirs.iter().any(|b| a.overlaps(b))),
                    false => own == theirs && matches!(&own[..], [only] if !Place::is_summary(only)),
                };
                aliased.extend([one, *other].into_iter().filter(|_| is_same));
            }
        }
        aliased.sort_unstable();
        aliased.dedup();
        aliased
    }

    pub(crate) fn set_aliases(&mut self, aliases: Aliases) {
        self.aliases = aliases;
        if self.aliases.locations.is_empty() {
            self.taints.0.get_mut().retain(|(_, facets), _| !facets.contains(Facets::DEEP));
        } else {
            (self.values, self.taints) = Default::default();
        }
    }

    pub(crate) fn is_aliased(&self, location: InputPath) -> bool {
        self.aliases.locations.contains(&location)
    }

    /// Besides what is there now, that takes in what the callee writes there by another path.
    fn deep_taint(&self, path: InputPath, value: &Value) -> Taint {
        let (mut taint, weight) = self.store.weighed_taint_of(value);
        self.add_work(weight);
        if value.measure().locations && !self.aliases.stored.is_empty() {
            let reached = self.store.reachable([value]);
            for (location, stored) in self.aliases.stored.iter().filter(|(it, _)| !it.starts_with(&path.outside())) {
                if self.target(*location).places.iter().any(|place| reached.contains(&place.location)) {
                    taint.add(stored);
                }
            }
        }
        taint
    }
}

/// A `match` on it has nothing to decide.
fn has_known_variant(value: &Value) -> bool {
    let is_known = |data: &crate::domain::Data| !data.only && data.variants.len() == 1 && data.others.is_never();
    value.as_data().is_some_and(is_known)
}

impl<K: Eq + std::hash::Hash, V: Clone> Memo<K, V> {
    fn get_or(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let known = self.0.borrow().get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = compute();
            self.0.borrow_mut().insert(key, value.clone());
            value
        })
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(RefCell::default())
    }
}
