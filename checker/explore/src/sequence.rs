//! Sequences of operations, and a model of Rust's borrowing rules that keeps them valid.
//!
//! The harness holds values by raw pointers, so its memory is only safe for a sequence that this model accepts.

use std::collections::BTreeSet;

use crate::catalog::{Catalog, Held, Kind, Mode};

/// The position of a step also names the value that it yields.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Step {
    pub(crate) op: usize,
    pub(crate) args: Vec<usize>,
    /// The value of a literal.
    pub(crate) data: Vec<u8>,
    /// It is the call that fails, and whose absence must make no difference.
    pub(crate) is_trial: bool,
}

/// A sequence that breaks no rule of borrowing.
#[derive(Clone, Default)]
pub(crate) struct Sequence {
    pub(crate) steps: Vec<Step>,
    /// The values that end before each step, since it uses what they borrow.
    pub(crate) drops: Vec<Vec<usize>>,
    values: Vec<Value>,
}

#[derive(Clone, Default)]
struct Value {
    /// Absent once it is moved or dropped.
    held: Option<Held>,
    /// All that it borrows, also through others, and whether exclusively.
    loans: BTreeSet<(usize, bool)>,
}

impl Sequence {
    pub(crate) fn of(catalog: &Catalog, steps: impl IntoIterator<Item = Step>) -> Option<Sequence> {
        let mut sequence = Sequence::default();
        steps.into_iter().try_for_each(|it| sequence.push(catalog, it).map(drop))?;
        Some(sequence)
    }

    pub(crate) fn held(&self, value: usize) -> Option<Held> {
        self.values[value].held
    }

    pub(crate) fn borrows(&self, value: usize) -> bool {
        !self.values[value].loans.is_empty()
    }

    /// The values that a step can write to.
    pub(crate) fn written_by(&self, catalog: &Catalog, at: usize) -> BTreeSet<usize> {
        let (step, mut all) = (&self.steps[at], BTreeSet::new());
        for (&arg, slot) in
            step.args.iter().zip(&catalog.ops[step.op].inputs).filter(|(_, it)| it.held.mode != Mode::Shared)
        {
            all.extend((slot.held.mode == Mode::Exclusive).then_some(arg));
            all.extend(
                self.values[arg].loans.iter().filter(|(_, is_exclusive)| *is_exclusive).map(|(lender, _)| lender),
            );
        }
        all
    }

    /// The values that are left at the end, in an order in which they can be dropped.
    pub(crate) fn last_drops(&self) -> Vec<usize> {
        self.in_order_of_dropping((0..self.values.len()).filter(|it| self.held(*it).is_some()))
    }

    /// Gives the step's position, or changes nothing if Rust would reject it.
    pub(crate) fn push(&mut self, catalog: &Catalog, step: Step) -> Option<usize> {
        let op = &catalog.ops[step.op];
        let uses: Vec<_> = step.args.iter().copied().zip(&op.inputs).collect();
        let is_sole = |held: Held| held.mode == Mode::Exclusive || catalog.moves(held);
        let mut ended = BTreeSet::new();
        for (index, &(arg, slot)) in uses.iter().enumerate() {
            let is_repeated = uses.iter().enumerate().any(|(other, it)| other != index && it.0 == arg);
            if !catalog.accepts(slot.held, self.held(arg)?)
                || slot.is_static && self.borrows(arg)
                || is_repeated && is_sole(slot.held)
            {
                return None;
            }
            let conflicts =
                |it: &Value| it.loans.contains(&(arg, true)) || is_sole(slot.held) && it.loans.contains(&(arg, false));
            ended.extend(
                self.values.iter().enumerate().filter(|(_, it)| it.held.is_some() && conflicts(it)).map(|(at, _)| at),
            );
        }
        // A value can have come to borrow something after it was lent itself.
        while let Some(more) = (0..self.values.len()).find(|it| !ended.contains(it) && self.is_living_off(*it, &ended))
        {
            ended.insert(more);
        }
        if step.args.iter().any(|it| ended.contains(it)) {
            return None;
        }

        let mut result = Value { held: op.output, loans: BTreeSet::new() };
        let may_borrow = op.output.is_some_and(|it| it.mode != Mode::Owned || catalog.types[it.ty].may_borrow);
        for &(arg, slot) in &uses {
            let own = (slot.held.mode != Mode::Owned).then_some((arg, slot.held.mode == Mode::Exclusive));
            let inherited = self.values[arg].loans.clone();
            if may_borrow {
                result.loans.extend(inherited.iter().copied().chain(own.filter(|_| slot.lends)));
            }
            let keepers = uses.iter().filter(|(other, it)| *other != arg && it.held.mode != Mode::Owned);
            for &(keeper, _) in keepers.filter(|(_, it)| catalog.types[it.held.ty].may_borrow) {
                let owners: Vec<usize> = self.values[keeper].loans.iter().filter(|it| it.1).map(|it| it.0).collect();
                for holder in owners.into_iter().chain([keeper]) {
                    if !self.held(holder).is_some_and(|it| catalog.types[it.ty].may_borrow) {
                        continue;
                    }
                    let kept = inherited.iter().copied().chain(own.filter(|_| slot.is_kept));
                    self.values[holder].loans.extend(kept.filter(|it| it.0 != holder));
                }
            }
        }
        let moved = uses.iter().filter(|(_, slot)| catalog.moves(slot.held)).map(|(arg, _)| *arg);
        self.drops.push(self.in_order_of_dropping(ended.iter().copied()));
        ended.into_iter().chain(moved).for_each(|it| self.values[it].held = None);
        self.values.push(result);
        self.steps.push(step);
        Some(self.steps.len() - 1)
    }

    /// The steps that make a value what it is at `end`, or that make a view show what it does.
    pub(crate) fn slice(&self, catalog: &Catalog, end: usize) -> Vec<Step> {
        let mut needed = BTreeSet::from([end]);
        for at in (0..=end).rev() {
            if needed.contains(&at) || !self.written_by(catalog, at).is_disjoint(&needed) {
                needed.extend(self.steps[at].args.iter().chain([&at]));
            }
        }
        keep(&self.steps[..=end], |at| needed.contains(&at))
    }

    fn is_living_off(&self, value: usize, lenders: &BTreeSet<usize>) -> bool {
        self.held(value).is_some() && self.values[value].loans.iter().any(|(lender, _)| lenders.contains(lender))
    }

    /// Borrowers go first, and otherwise the newest.
    fn in_order_of_dropping(&self, values: impl Iterator<Item = usize>) -> Vec<usize> {
        let (mut left, mut order) = (values.collect::<Vec<usize>>(), Vec::new());
        let mut borrowers = vec![0; self.values.len()];
        left.iter().flat_map(|it| &self.values[*it].loans).for_each(|(lender, _)| borrowers[*lender] += 1);
        // Values that borrow each other are never dropped.
        while let Some(at) = left.iter().rposition(|it| borrowers[*it] == 0) {
            self.values[left[at]].loans.iter().for_each(|(lender, _)| borrowers[*lender] -= 1);
            order.push(left.remove(at));
        }
        order
    }
}

/// The steps that are wanted, apart from those that use one that is gone.
pub(crate) fn keep(steps: &[Step], is_wanted: impl Fn(usize) -> bool) -> Vec<Step> {
    let (mut kept, mut positions) = (Vec::new(), Vec::<Option<usize>>::new());
    for (at, step) in steps.iter().enumerate() {
        let args = step.args.iter().map(|it| positions[*it]).collect::<Option<Vec<usize>>>().filter(|_| is_wanted(at));
        positions.push(args.is_some().then_some(kept.len()));
        kept.extend(args.map(|args| Step { args, ..step.clone() }));
    }
    kept
}

/// A step and all that its arguments come from.
pub(crate) fn ancestors(steps: &[Step], of: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
    let mut all: BTreeSet<usize> = of.into_iter().collect();
    for (at, step) in steps.iter().enumerate().rev() {
        if all.contains(&at) {
            all.extend(&step.args);
        }
    }
    all
}

/// The functions that are called, in order.
pub(crate) fn calls<'a>(catalog: &'a Catalog, steps: &'a [Step]) -> impl DoubleEndedIterator<Item = usize> + 'a {
    steps.iter().filter_map(|it| if let Kind::Call(index) = catalog.ops[it.op].kind { Some(index) } else { None })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::{Op, Slot, TypeInfo};

    const NEW: usize = 0;
    const ITER: usize = 1;
    const ITER_MUT: usize = 2;
    const LEN: usize = 3;
    const CLEAR: usize = 4;
    const NEXT: usize = 5;
    const APPEND: usize = 6;
    const FINISH: usize = 7;
    const KEEP: usize = 8;
    const PEEK: usize = 9;

    fn sequence(steps: &[(usize, &[usize])]) -> Option<Sequence> {
        let (list, iterator) = (|mode| Held { ty: 0, mode }, |mode| Held { ty: 1, mode });
        let op = |inputs: &[Held], output| {
            Op::new(Kind::Call(0), inputs.iter().copied().map(Slot::of).collect(), output, "")
        };
        let ops = vec![
            op(&[], Some(list(Mode::Owned))),
            op(&[list(Mode::Shared)], Some(iterator(Mode::Owned))),
            op(&[list(Mode::Exclusive)], Some(iterator(Mode::Owned))),
            op(&[list(Mode::Shared)], None),
            op(&[list(Mode::Exclusive)], None),
            op(&[iterator(Mode::Exclusive)], None),
            op(&[list(Mode::Exclusive), list(Mode::Shared)], None),
            op(&[list(Mode::Owned)], None),
            Op {
                inputs: vec![
                    Slot::of(iterator(Mode::Exclusive)),
                    Slot { is_kept: true, ..Slot::of(list(Mode::Shared)) },
                ],
                ..op(&[], None)
            },
            op(&[iterator(Mode::Shared)], Some(iterator(Mode::Shared))),
        ];
        let types = vec![TypeInfo::default(), TypeInfo { may_borrow: true, ..TypeInfo::default() }];
        let steps = steps.iter().map(|(op, args)| Step { op: *op, args: args.to_vec(), ..Step::default() });
        Sequence::of(&Catalog { types, ops, ..Catalog::default() }, steps)
    }

    #[test]
    fn a_borrower_ends_where_rust_would_not_let_it_go_on() {
        for (borrow, between, is_valid) in
            [(ITER, LEN, true), (ITER, CLEAR, false), (ITER, FINISH, false), (ITER_MUT, LEN, false)]
        {
            let start = [(NEW, &[][..]), (borrow, &[0]), (between, &[0])];
            assert_eq!(sequence(&start).unwrap().drops[2], if is_valid { vec![] } else { vec![1] });
            assert_eq!(sequence(&[&start[..], &[(NEXT, &[1])]].concat()).is_some(), is_valid);
        }
    }

    #[test]
    fn a_value_is_not_used_after_a_move_nor_lent_twice_at_once() {
        assert!(sequence(&[(NEW, &[]), (FINISH, &[0]), (LEN, &[0])]).is_none());
        assert!(sequence(&[(NEW, &[]), (APPEND, &[0, 0])]).is_none());
        assert!(sequence(&[(NEW, &[]), (NEW, &[]), (APPEND, &[0, 1])]).is_some());
    }

    #[test]
    fn what_a_value_keeps_ends_it_and_its_borrowers_but_not_its_lender() {
        let start = [(NEW, &[][..]), (NEW, &[]), (ITER_MUT, &[0]), (KEEP, &[2, 1]), (PEEK, &[2]), (CLEAR, &[1])];
        assert_eq!(sequence(&start).unwrap().drops[5], [4, 2]);
        assert!(sequence(&[&start[..], &[(LEN, &[0])]].concat()).is_some());
    }

    #[test]
    fn borrowers_are_dropped_before_their_lenders() {
        assert_eq!(sequence(&[(NEW, &[]), (ITER, &[0]), (NEW, &[])]).unwrap().last_drops(), [2, 1, 0]);
    }
}
