//! A measure of the engine's work that is the same on every run, unlike time.

use std::cell::Cell;

thread_local! {
    static SPENT: Cell<u64> = const { Cell::new(0) };
}

/// What one entry point may cost, in parts of values built. It comes to several seconds.
const BUDGET: u64 = 20_000_000;

pub(crate) fn reset() {
    SPENT.set(0);
}

pub(crate) fn spend(amount: usize) {
    SPENT.set(SPENT.get() + amount as u64);
}

pub(crate) fn is_exhausted() -> bool {
    SPENT.get() > BUDGET
}
