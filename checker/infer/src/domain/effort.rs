//! A measure of the engine's work that is the same on every run, unlike time.

use std::cell::Cell;

thread_local! {
    static SPENT: Cell<u64> = const { Cell::new(0) };
    static BUDGET: Cell<u64> = const { Cell::new(FULL_BUDGET) };
}

/// What one entry point may cost, in parts of values built. It comes to about half a minute.
const FULL_BUDGET: u64 = 100_000_000;
const LEAST_BUDGET: u64 = 1_000_000;
const STEPS_OF_PRESSURE: u64 = 10;

pub(crate) fn begin_run() {
    SPENT.set(0);
    BUDGET.set(FULL_BUDGET);
}

/// Each entry point that runs out halves the budget of the rest, since many may lead to the same costly code.
pub(crate) fn begin_entry() {
    if is_exhausted() {
        BUDGET.set((BUDGET.get() / 2).max(LEAST_BUDGET));
    }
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
    1 + (SPENT.get() * STEPS_OF_PRESSURE / BUDGET.get()) as u32
}

pub(crate) fn is_exhausted() -> bool {
    SPENT.get() > BUDGET.get()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Spends until the entry point runs out, and tells what that took.
    fn exhaust_an_entry() -> u64 {
        begin_entry();
        while !is_exhausted() {
            spend(100_000);
        }
        spent()
    }

    #[test]
    fn many_costly_entries_cost_little_more_than_one() {
        begin_run();
        let total: u64 = (0..50).map(|_| exhaust_an_entry()).sum();
        assert!(total < 3 * FULL_BUDGET, "{total}");
    }

    #[test]
    fn an_entry_within_its_budget_takes_nothing_from_the_next() {
        begin_run();
        spend(FULL_BUDGET as usize);
        assert!(exhaust_an_entry() > FULL_BUDGET);
    }

    #[test]
    fn a_new_run_has_the_full_budget() {
        exhaust_an_entry();
        exhaust_an_entry();
        begin_run();
        assert!(exhaust_an_entry() > FULL_BUDGET);
    }
}
