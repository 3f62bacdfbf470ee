//! Counts visits to the pages of a site.

use std::cmp::Reverse;
use std::collections::HashMap;

#[derive(Default)]
pub struct Tally {
    visits: HashMap<String, u32>,
}

impl Tally {
    pub fn record(&mut self, page: &str) {
        *self.visits.entry(page.to_owned()).or_default() += 1;
    }

    /// This walks the map too, but a sum is the same in any order, so it is not reported.
    pub fn total(&self) -> u32 {
        self.visits.values().sum()
    }

    /// The most visited pages first. The bug is here: sorting by `(Reverse(count), page)` fixes it.
    pub fn ranking(&self) -> Vec<(&String, &u32)> {
        let mut rows: Vec<_> = self.visits.iter().collect();
        rows.sort_by_key(|&(_, count)| Reverse(count));
        rows
    }
}
