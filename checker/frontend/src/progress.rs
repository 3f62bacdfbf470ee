//! Carries word of progress from the working threads to the caller's function, which need not be `Sync`.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};

use crate::threads;

/// No count is reported more often than this.
const MOST_REPORTS: usize = 200;

pub(crate) struct Reporter(Sender<String>);

/// A known number of steps, which any thread may take.
pub(crate) struct Count<'a> {
    reporter: &'a Reporter,
    activity: &'a str,
    done: AtomicUsize,
    total: usize,
}

/// Runs `work` on a thread with a large stack, and hands what it reports to `progress` on this one.
pub(crate) fn relay<R: Send>(progress: &dyn Fn(&str), work: impl FnOnce(&Reporter) -> R + Send) -> R {
    let (sender, lines) = mpsc::channel();
    threads::with_large_stack_while(move || work(&Reporter(sender)), || lines.iter().for_each(|line| progress(&line)))
}

pub(crate) fn counted(activity: &str, done: usize, total: usize) -> String {
    format!("{activity}: {done} of {total}")
}

impl Reporter {
    pub(crate) fn count<'a>(&'a self, activity: &'a str, total: usize) -> Count<'a> {
        _ = self.0.send(counted(activity, 0, total));
        Count { reporter: self, activity, done: AtomicUsize::new(0), total }
    }
}

impl Count<'_> {
    pub(crate) fn step(&self) {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        if done == self.total || done.is_multiple_of(self.total.div_ceil(MOST_REPORTS)) {
            _ = self.reporter.0.send(counted(self.activity, done, self.total));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn a_long_count_is_thinned_and_keeps_its_ends() {
        let lines = RefCell::new(Vec::new());
        relay(&|line| lines.borrow_mut().push(line.to_owned()), |reporter| {
            let count = reporter.count("Counting", 10_001);
            (0..10_001).for_each(|_| count.step());
        });
        let lines = lines.into_inner();
        assert_eq!([&lines[0], &lines[lines.len() - 1]], ["Counting: 0 of 10001", "Counting: 10001 of 10001"]);
        assert!((100..=MOST_REPORTS + 2).contains(&lines.len()), "{}", lines.len());
    }
}
