//! Makes one sequence: the arguments for a call, the call, and a look at all that it may have changed.

use fastrand::Rng;

use super::experience::{Experience, choose};
use super::menu::Menu;
use crate::catalog::{Catalog, Held, Kind, Literal, Mode, Slot};
use crate::constants::{Constants, Dictionary};
use crate::literals::Source;
use crate::plan::Checks;
use crate::sequence::{Sequence, Step};

const MOST_STEPS: usize = 200;
/// Past this many steps, arguments are made in the cheapest way.
const LAVISH_STEPS: usize = 60;
/// So are the arguments of arguments, from this depth on.
const DEEPEST_CHOICE: usize = 4;
const DEEPEST_ARGUMENT: usize = 24;
const DEEPEST_LOOK: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Knowledge<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) menu: &'a Menu,
    pub(super) experience: &'a Experience,
    pub(super) dictionary: &'a Dictionary,
    pub(super) checks: Checks,
}

struct Generator<'a> {
    known: Knowledge<'a>,
    rng: Rng,
    sequence: Sequence,
    /// The arguments of the calls that are being prepared, which must not be moved.
    pinned: Vec<usize>,
    /// The innermost of those calls.
    consumer: Option<usize>,
    is_plain: bool,
}

pub(super) fn generate(known: Knowledge<'_>, aim: usize, seed: u64) -> Sequence {
    let mut rng = Rng::with_seed(seed);
    let is_plain = rng.bool();
    let mut it = Generator { known, rng, sequence: Sequence::default(), pinned: Vec::new(), consumer: None, is_plain };
    it.exercise(aim, None);
    for _ in 0..it.rng.usize(..4) {
        let own = it.living(|held| known.catalog.types[held.ty].is_own);
        if let Some(value) = it.rng.choice(own)
            && let Some(op) = it.taker(value)
        {
            it.exercise(op, Some(value));
        }
    }
    it.sequence
}

impl Generator<'_> {
    fn exercise(&mut self, op: usize, given: Option<usize>) -> Option<()> {
        let (catalog, at) = (self.known.catalog, self.apply(op, given, 0)?);
        let mut touched = self.sequence.written_by(catalog, at);
        let is_fallible = catalog.ops[op].output.is_some_and(|it| catalog.types[it.ty].is_result);
        let is_retried = self.known.checks.failures && is_fallible;
        if is_retried {
            let is_own = |it: &usize| self.sequence.held(*it).is_some_and(|it| catalog.types[it.ty].is_own);
            touched.extend(self.sequence.steps[at].args.iter().copied().filter(is_own));
        }
        self.look(at, 0);
        self.pinned.extend(touched.iter().filter(|_| is_retried));
        touched.into_iter().for_each(|it| self.look(it, 1));
        self.pinned.clear();
        if is_retried {
            let again = self.repeat(at)?;
            self.look(again, DEEPEST_LOOK - 1);
        }
        Some(())
    }

    /// The same step again, with the arguments that it consumed made anew.
    fn repeat(&mut self, at: usize) -> Option<usize> {
        let mut step = self.sequence.steps[at].clone();
        for arg in &mut step.args {
            if self.sequence.held(*arg).is_none() {
                *arg = self.repeat(*arg)?;
            }
        }
        self.push(step)
    }

    /// `given` goes to the first input that takes it.
    fn apply(&mut self, op: usize, given: Option<usize>, depth: usize) -> Option<usize> {
        let (catalog, outer, mark) = (self.known.catalog, self.consumer, self.pinned.len());
        if let Kind::Literal(kind) = catalog.ops[op].kind {
            let data = self.draw(kind, None);
            return self.push(Step { op, data, ..Step::default() });
        }
        self.consumer = catalog.function_of(op).map(|_| op).or(outer);
        self.pinned.extend(given);
        let (mut args, mut given) = (Vec::new(), given);
        for slot in &catalog.ops[op].inputs {
            let fits = |it: &mut usize| self.sequence.held(*it).is_some_and(|held| catalog.accepts(slot.held, held));
            let is_whole = catalog.ops[op].kind == Kind::Part;
            let Some(arg) = given.take_if(fits).or_else(|| self.obtain(*slot, &args, is_whole, depth + 1)) else {
                break;
            };
            self.pinned.push(arg);
            args.push(arg);
        }
        self.pinned.truncate(mark);
        self.consumer = outer;
        (args.len() == catalog.ops[op].inputs.len()).then(|| self.push(Step { op, args, ..Step::default() })).flatten()
    }

    /// What `is_whole` is about to be taken apart, so there is no point in building it from its parts.
    fn obtain(&mut self, slot: Slot, siblings: &[usize], is_whole: bool, depth: usize) -> Option<usize> {
        let Knowledge { catalog, menu, experience, .. } = self.known;
        let (wanted, info) = (slot.held, &catalog.types[slot.held.ty]);
        if self.rng.f64() < if info.is_own { 0.75 } else { 0.25 } {
            let mut fitting = self.living(|held| catalog.accepts(wanted, held));
            fitting.retain(|it| {
                !(catalog.moves(wanted) && self.pinned.contains(it) || slot.is_static && self.sequence.borrows(*it))
            });
            fitting.retain(|it| !siblings.contains(it) || info.is_copy && wanted.mode != Mode::Exclusive);
            if let Some(value) = self.rng.choice(fitting)
                && self.rng.f64() < experience.ops[self.sequence.steps[value].op].rate()
            {
                return Some(value);
            }
        }

        let is_built = |op: &usize| matches!(catalog.ops[*op].kind, Kind::Build | Kind::Literal(_));
        let mut makers = menu.types[wanted.ty].makers.clone();
        makers.retain(|it| catalog.ops[*it].output.is_some_and(|given| catalog.accepts(wanted, given)));
        if !info.is_own && makers.iter().any(|it| is_built(it) != is_whole) {
            makers.retain(|it| is_built(it) != is_whole);
        }
        let least = makers.iter().filter_map(|it| menu.costs.ops[*it]).min().filter(|_| depth < DEEPEST_ARGUMENT)?;
        let is_frugal = depth >= DEEPEST_CHOICE || self.sequence.steps.len() > LAVISH_STEPS;
        let weight = |&op: &usize| {
            let (record, extra) = (&experience.ops[op], menu.costs.ops[op].unwrap_or(least) - least);
            // A maker that needs what it makes is a detour.
            let is_circular = catalog.ops[op].inputs.iter().any(|it| it.held.ty == wanted.ty);
            match () {
                _ if is_frugal && extra > 0 && record.recipes.is_empty() => 0.0,
                _ if is_built(&op) && !is_circular => record.rate(),
                _ => record.rate().sqrt() / f64::from(1 + extra) / if is_circular { 8.0 } else { 1.0 },
            }
        };
        let maker = makers[choose(&makers.iter().map(weight).collect::<Vec<f64>>(), &mut self.rng)?];
        let record = &experience.ops[maker];
        let is_replayed = is_frugal || self.rng.f64() < (1.0 - record.rate()).clamp(0.1, 0.8);
        let value = match self.rng.choice(&record.recipes).filter(|_| is_replayed) {
            Some(recipe) => self.replay(recipe)?,
            None => self.apply(maker, None, depth)?,
        };
        Some(if info.is_own && !is_frugal { self.fill(value, depth) } else { value })
    }

    fn replay(&mut self, recipe: &[Step]) -> Option<usize> {
        let (catalog, start, outer) = (self.known.catalog, self.sequence.steps.len(), self.consumer);
        let literals = (0..recipe.len()).filter(|it| matches!(catalog.ops[recipe[*it].op].kind, Kind::Literal(_)));
        let changed = self.rng.choice(literals.collect::<Vec<_>>()).filter(|_| self.rng.bool());
        let mut last = None;
        for (at, step) in recipe.iter().enumerate() {
            let mut step = Step { args: step.args.iter().map(|it| it + start).collect(), ..step.clone() };
            if let (Kind::Literal(kind), true) = (catalog.ops[step.op].kind, changed == Some(at)) {
                self.consumer = recipe[at..].iter().map(|it| it.op).find(|it| catalog.function_of(*it).is_some());
                step.data = self.draw(kind, Some(&step.data));
                self.consumer = outer;
            }
            last = Some(self.push(step)?);
        }
        last
    }

    /// Changes a new value a few times, since an order only shows with two entries or more.
    fn fill(&mut self, mut value: usize, depth: usize) -> usize {
        let Knowledge { catalog, menu, experience, .. } = self.known;
        let Some(held) = self.sequence.held(value) else { return value };
        let changers = &menu.types[held.ty].changers;
        let weight = |&op: &usize| {
            let is_possible = catalog.accepts(catalog.ops[op].inputs[0].held, held);
            let worth = if catalog.function_of(op).is_some_and(|it| it.fills) { 4.0 } else { 1.0 };
            let adds = if catalog.ops[op].inputs.len() > 1 { 1.0 } else { 0.4 };
            if is_possible { worth * adds * experience.ops[op].rate().sqrt() } else { 0.0 }
        };
        let weights: Vec<f64> = changers.iter().map(weight).collect();
        for _ in 0..self.rng.usize(..=4 / depth) {
            let Some(op) = choose(&weights, &mut self.rng).map(|it| changers[it]) else { break };
            for _ in 0..self.rng.usize(1..=3) {
                let Some(at) = self.apply(op, Some(value), depth) else { return value };
                value = if catalog.ops[op].inputs[0].held.mode == Mode::Owned { at } else { value };
            }
        }
        value
    }

    /// Prints what a caller can see of a value.
    fn look(&mut self, value: usize, depth: usize) {
        let Knowledge { catalog, menu, experience, .. } = self.known;
        let Some(held) = self.sequence.held(value) else { return };
        let (info, choices) = (&catalog.types[held.ty], &menu.types[held.ty]);
        choices.views.iter().for_each(|&op| _ = self.push(Step { op, args: vec![value], ..Step::default() }));
        if depth >= DEEPEST_LOOK || !info.holds_own && !choices.views.is_empty() && self.rng.bool() {
            return;
        }
        let (consuming, borrowing): (Vec<usize>, Vec<usize>) =
            choices.parts.iter().partition(|it| catalog.moves(catalog.ops[**it].inputs[0].held));
        for op in self.rng.choose_multiple(borrowing, 4) {
            self.follow(op, value, depth + 1);
        }
        if info.is_own {
            for &op in self.rng.choose_multiple(&choices.getters, 6usize.saturating_sub(depth)) {
                self.follow(op, value, depth + 2);
            }
            if let Some(op) = self.taker(value).filter(|_| self.rng.u8(..3) == 0 && !self.pinned.contains(&value)) {
                self.follow(op, value, depth + 2);
            }
        }
        let weights: Vec<f64> = consuming.iter().map(|it| experience.ops[*it].rate() + 0.1).collect();
        let is_spare = !self.pinned.contains(&value) && (!info.is_own || info.may_borrow || self.rng.u8(..3) == 0);
        if let Some(at) = choose(&weights, &mut self.rng).filter(|_| is_spare) {
            self.follow(consuming[at], value, depth);
        }
    }

    fn follow(&mut self, op: usize, value: usize, depth: usize) {
        let (catalog, is_wanted) = (self.known.catalog, self.known.experience.ops[op].rate() > 0.0);
        let takes = |held| catalog.ops[op].inputs.iter().any(|it| catalog.accepts(it.held, held));
        if let Some(at) =
            self.sequence.held(value).filter(|it| is_wanted && takes(*it)).and_then(|_| self.apply(op, Some(value), 1))
        {
            self.look(at, depth);
            self.sequence
                .written_by(catalog, at)
                .into_iter()
                .filter(|it| *it != value)
                .for_each(|it| self.look(it, DEEPEST_LOOK));
        }
    }

    fn taker(&mut self, value: usize) -> Option<usize> {
        let (Knowledge { catalog, menu, experience, .. }, held) = (self.known, self.sequence.held(value)?);
        let takers = &menu.types[held.ty].takers;
        let weight = |&op: &usize| match catalog.ops[op].kind {
            _ if !catalog.ops[op].inputs.iter().any(|it| catalog.accepts(it.held, held)) => 0.0,
            _ if experience.ops[op].rate() == 0.0 => 0.0,
            Kind::Call(index) if experience.is_caught[index] => 0.2,
            Kind::Call(index) if !experience.is_called[index] || catalog.functions[index].is_steered => 4.0,
            _ => 1.0,
        };
        Some(takers[choose(&takers.iter().map(weight).collect::<Vec<f64>>(), &mut self.rng)?])
    }

    fn draw(&mut self, kind: Literal, like: Option<&[u8]>) -> Vec<u8> {
        let (Knowledge { catalog, experience, dictionary, .. }, none) = (self.known, Constants::default());
        let (function, record) =
            (self.consumer.and_then(|it| catalog.function_of(it)), self.consumer.map(|it| &experience.ops[it]));
        let passed = function.and_then(|it| dictionary.arguments.get(it.path.rsplit("::").next()?));
        let is_choosy = record.is_some_and(|it| self.rng.f64() > it.rate());
        let source = Source {
            constants: [function.map_or(&none, |it| &it.constants), passed.unwrap_or(&none), &dictionary.all],
            is_plain: self.is_plain && !(is_choosy && matches!(kind, Literal::Text | Literal::Bytes)),
            is_tame: record.is_some_and(|it| it.hangs > 0) || self.rng.u32(..=experience.hangs.pow(2) / 4) > 0,
        };
        match like {
            Some(data) => source.change(kind, data, &mut self.rng),
            None => source.draw(kind, &mut self.rng),
        }
    }

    fn living(&self, is_wanted: impl Fn(Held) -> bool) -> Vec<usize> {
        (0..self.sequence.steps.len()).filter(|it| self.sequence.held(*it).is_some_and(&is_wanted)).collect()
    }

    fn push(&mut self, step: Step) -> Option<usize> {
        (self.sequence.steps.len() < MOST_STEPS).then(|| self.sequence.push(self.known.catalog, step)).flatten()
    }
}
