//! A measure of the engine's work that is the same on every run, unlike time.

use std::cell::Cell;

thread_local! {
    static SPENT: Cell<u64> = const { Cell::new(0) };
}

/// What one entry point may cost, in parts of values built. It comes to about half a minute.
const BUDGET: u64 = 100_000_000;
const STEP_OF_PRESSURE: u64 = 10_000_000;

pub(crate) fn reset() {
    SPENT.set(0);
}

pub(crate) fn spend(amount: usize) {
    SPENT.set(SPENT.get() + amount as u64);
}

pub(crate) fn spent() -> u64 {
    SPENT.get()
}

/// Starts at one and grows as the budget is used, so that detail is given up long before code is.
pub(crate) fn pressure() -> u32 {
    1 + (SPENT.get() / STEP_OF_PRESSURE) as u32
}

pub(crate) fn is_exhausted() -> bool {
    SPENT.get() > BUDGET
}
