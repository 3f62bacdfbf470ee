//! Finding the [`Footprint`] of each parameter from the syntax of a body and of those that it calls.

use std::cell::RefCell;
use std::rc::Rc;

use det_check_ir::{Body, Expr, ExprKind, FnId, Instance, Owner};
use rustc_hash::FxHashMap;

use crate::domain::{Field, Footprint};
use crate::engine::Engine;
use crate::types::Content;

#[derive(Default)]
pub(crate) struct Footprints {
    known: RefCell<FxHashMap<Instance, Rc<[Footprint]>>>,
    instance_counts: RefCell<FxHashMap<FnId, u32>>,
}

/// Past this, as in polymorphic recursion, a function is taken to use all that it is given.
const MOST_INSTANCES: u32 = 64;

/// One place below a parameter, and what is done with it.
struct Use {
    param: usize,
    /// From the place outwards. A field has its index and the number of fields, and `None` is a deref.
    path: Vec<Option<(u32, u32)>>,
    is_borrowed_mutably: bool,
    /// Absent if all of the place may be used.
    receiver: Option<Receiver>,
}

enum Receiver {
    Parameter(Instance, usize),
    Capture(Instance, Field),
}

/// A function whose footprints are still growing.
struct Draft {
    instance: Instance,
    uses: Vec<Use>,
    footprints: Vec<Footprint>,
    callers: Vec<usize>,
}

impl Engine<'_> {
    /// One for each parameter of a function that has a body.
    pub(crate) fn footprints(&self, instance: &Instance) -> Rc<[Footprint]> {
        if !self.footprints.known.borrow().contains_key(instance) {
            self.solve(instance);
        }
        self.footprints.known.borrow()[instance].clone()
    }

    fn solve(&self, start: &Instance) {
        let mut drafts = vec![self.draft(start)];
        let mut positions = FxHashMap::from_iter([(start.clone(), 0)]);
        let mut next = 0;
        while let Some(draft) = drafts.get(next) {
            let callees: Vec<_> =
                draft.uses.iter().filter_map(|it| Some(it.receiver.as_ref()?.instance().clone())).collect();
            for callee in callees.into_iter().filter(|it| !self.footprints.known.borrow().contains_key(it)) {
                let at = *positions.entry(callee).or_insert_with_key(|callee| {
                    drafts.push(self.draft(callee));
                    drafts.len() - 1
                });
                drafts[at].callers.push(next);
            }
            next += 1;
        }
        let mut known = self.footprints.known.borrow_mut();
        let mut pending: std::collections::BTreeSet<usize> = (0..drafts.len()).collect();
        while let Some(at) = pending.pop_last() {
            let of = |callee: &Instance| match positions.get(callee) {
                Some(at) => &drafts[*at].footprints[..],
                None => &known[callee],
            };
            let mut grown = drafts[at].footprints.clone();
            for used in &drafts[at].uses {
                grown[used.param] = grown[used.param].union(&used.footprint(&of));
            }
            grown.iter_mut().for_each(|it| *it = it.bounded());
            if grown != drafts[at].footprints {
                drafts[at].footprints = grown;
                pending.extend(&drafts[at].callers);
            }
        }
        known.extend(drafts.into_iter().map(|draft| (draft.instance, draft.footprints.into())));
    }

    fn draft(&self, instance: &Instance) -> Draft {
        let body = self.body(instance.function).expect("only functions with a body are called");
        let mut counts = self.footprints.instance_counts.borrow_mut();
        let count = counts.entry(instance.function).or_default();
        *count += 1;
        // A contract, like a destructor, looks at parts that the body does not name.
        let is_opaque = *count > MOST_INSTANCES || self.has_contract(instance.function);
        let is_dropped =
            |ty| self.has_destructors && self.holds(self.substitute(ty, &instance.args), Content::Destructor);
        let initial = |ty| if is_opaque || is_dropped(ty) { Footprint::Whole } else { Footprint::Nothing };
        let footprints = body.locals[..body.params as usize].iter().map(|local| initial(local.ty)).collect();
        let mut uses = Vec::new();
        if !is_opaque {
            self.find_uses(instance, &body, &body.value, None, &mut uses);
        }
        Draft { instance: instance.clone(), uses, footprints, callers: Vec::new() }
    }

    fn find_uses(
        &self,
        instance: &Instance,
        body: &Body,
        expr: &Expr,
        receiver: Option<&dyn Fn() -> Option<Receiver>>,
        uses: &mut Vec<Use>,
    ) {
        if let Some(used) = Use::of(expr).filter(|it| it.param < body.params as usize) {
            return uses.push(Use { receiver: receiver.and_then(|find| find()), ..used });
        }
        match &expr.kind {
            ExprKind::Call { callee, args } => {
                for (at, arg) in args.iter().enumerate() {
                    let callee = || Instance { args: self.substitute_all(&callee.args, &instance.args), ..*callee };
                    let receiver = || Some(Receiver::Parameter(self.sure_body(callee())?, at));
                    self.find_uses(instance, body, arg, Some(&receiver), uses);
                }
            }
            ExprKind::Closure { body: function, captures } => {
                for (index, capture) in (0..).zip(captures) {
                    let closure = Instance { function: *function, args: instance.args.clone() };
                    let field = Field::of_struct(index, captures.len() as u32);
                    let receiver = || Some(Receiver::Capture(closure.clone(), field));
                    self.find_uses(instance, body, capture, Some(&receiver), uses);
                }
            }
            _ => expr.for_each_child(&mut |child| self.find_uses(instance, body, child, None, uses)),
        }
    }

    /// The body that a call is certain to hand its arguments to, as they are.
    fn sure_body(&self, callee: Instance) -> Option<Instance> {
        let is_trait_method = matches!(self.program.function(callee.function).owner, Owner::Trait(_));
        let spec = self.library.function(callee.function, &callee.args);
        let is_replaced = spec.is_some_and(|spec| !(is_trait_method && spec.provenance.built_in));
        if is_replaced || self.has_contract(callee.function) {
            return None;
        }
        let chosen = if is_trait_method { self.program.resolve(callee.function, &callee.args)? } else { callee };
        self.body(chosen.function).map(|_| chosen)
    }

    fn has_contract(&self, function: FnId) -> bool {
        self.contracts.in_use && !self.contract(function).is_empty()
    }
}

impl Use {
    fn of(expr: &Expr) -> Option<Use> {
        let (mut place, is_borrowed_mutably) = match &expr.kind {
            ExprKind::Borrow { place, mutable } => (&**place, *mutable),
            _ => (expr, false),
        };
        let mut path = Vec::new();
        loop {
            let (base, step) = match &place.kind {
                ExprKind::Local(local) => {
                    return Some(Use { param: local.0 as usize, path, is_borrowed_mutably, receiver: None });
                }
                ExprKind::Field { base, index, count } => (base, Some((*index, *count))),
                ExprKind::Deref(base) => (base, None),
                _ => return None,
            };
            path.push(step);
            place = base;
        }
    }

    fn footprint<'f>(&self, of: &dyn Fn(&Instance) -> &'f [Footprint]) -> Footprint {
        let received = match &self.receiver {
            Some(Receiver::Parameter(callee, at)) => of(callee).get(*at),
            Some(Receiver::Capture(closure, field)) => of(closure).first().map(|it| it.target().field(*field)),
            None => None,
        };
        let received = received.unwrap_or(&Footprint::Whole);
        let inner = if self.is_borrowed_mutably { received.target() } else { received };
        self.path.iter().fold(inner.clone(), |inner, step| match *step {
            Some((index, count)) => inner.in_field(index, count),
            None => inner.behind_pointer(),
        })
    }
}

impl Receiver {
    fn instance(&self) -> &Instance {
        let (Receiver::Parameter(instance, _) | Receiver::Capture(instance, _)) = self;
        instance
    }
}
