//! Puts libtest's results in name order. It prints them in the order in which its threads finish.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::pattern::built_in;

/// More than this is not sorted, but replaced with a digest that ignores the order.
const MOST_HELD: usize = 8 * 1024 * 1024;

static START: LazyLock<Regex> = LazyLock::new(|| built_in(r"^running \d+ tests?$"));
static RESULT: LazyLock<Regex> =
    LazyLock::new(|| built_in(r"^test .+ \.\.\. (?:\x1b\[\d+m)?(?:ok|FAILED|ignored|bench:)|^\S.* --- .*FAILED"));
static CAPTURED_OUTPUT: LazyLock<Regex> = LazyLock::new(|| built_in(r"^---- .+ stdout ----$"));
/// The dots of `--quiet`, whose totals are in the summary, and the warning about a slow test.
static PROGRESS: LazyLock<Regex> =
    LazyLock::new(|| built_in(r"^[.iF]+$|^[.iF]* \d+/\d+$|^test .+ has been running for over \d+ seconds$"));
/// Only the first panic in a process gets one of these.
const BACKTRACE_HINT: &[u8] = b"note: run with `RUST_BACKTRACE=1`";

#[derive(Default)]
pub(crate) struct ResultOrder {
    /// The number of tests is known, is more than one, and the summary is yet to come.
    in_run: bool,
    /// Lines belong to one test's captured output.
    in_capture: bool,
    /// These are dropped at the end of a captured output, since the last one gets more of them.
    blank_lines: usize,
    held: Held,
}

/// Entries that are waiting to be sorted.
#[derive(Default)]
struct Held {
    entries: Vec<Vec<u8>>,
    bytes: usize,
    last_entry: Option<Box<blake3::Hasher>>,
    sum_of_digests: u128,
}

impl ResultOrder {
    pub(crate) fn in_run(&self) -> bool {
        self.in_run
    }

    /// `original` is the line as printed, without its newline, and `masked` is what goes to `out`.
    pub(crate) fn line(&mut self, original: &[u8], masked: &[u8], out: &mut Vec<u8>) {
        if !self.in_run {
            // A single test has no order, and may print dots of its own.
            self.in_run =
                original.starts_with(b"running ") && original != b"running 1 test" && START.is_match(original);
            out.extend_from_slice(masked);
        } else if original.starts_with(b"test result: ") || original == b"failures:" || original == b"successes:" {
            self.release(out);
            self.in_run = original.ends_with(b"s:");
            out.extend_from_slice(masked);
        } else if CAPTURED_OUTPUT.is_match(original) {
            (self.in_capture, self.blank_lines) = (true, 0);
            self.held.start_entry();
            self.held.extend(masked);
        } else if self.in_capture && original.is_empty() {
            self.blank_lines += 1;
        } else if self.in_capture {
            if !original.starts_with(BACKTRACE_HINT) {
                self.text(masked, out);
            }
        } else if RESULT.is_match(original) {
            self.held.start_entry();
            self.held.extend(masked);
        } else if !original.is_empty() && !PROGRESS.is_match(original) {
            out.extend_from_slice(masked);
        }
    }

    /// Takes what a test printed.
    pub(crate) fn text(&mut self, text: &[u8], out: &mut Vec<u8>) {
        if self.in_capture {
            (0..std::mem::take(&mut self.blank_lines)).for_each(|_| self.held.extend(b"\n"));
            self.held.extend(text);
        } else {
            out.extend_from_slice(text);
        }
    }

    pub(crate) fn release(&mut self, out: &mut Vec<u8>) {
        (self.in_capture, self.blank_lines) = (false, 0);
        let mut held = std::mem::take(&mut self.held);
        held.end_entry();
        if held.bytes > MOST_HELD {
            out.extend(format!("<{} bytes of test results, digest {:x}>\n", held.bytes, held.sum_of_digests).bytes());
        }
        held.entries.sort_unstable();
        out.extend(held.entries.into_iter().flatten());
    }
}

impl Held {
    fn start_entry(&mut self) {
        self.end_entry();
        self.last_entry = Some(Box::default());
        self.entries.push(Vec::new());
    }

    fn extend(&mut self, text: &[u8]) {
        self.bytes += text.len();
        if self.bytes > MOST_HELD {
            self.entries.clear();
        }
        if let Some(entry) = self.entries.last_mut() {
            entry.extend_from_slice(text);
        }
        if let Some(hasher) = &mut self.last_entry {
            hasher.update(text);
        }
    }

    fn end_entry(&mut self) {
        if let Some(hasher) = self.last_entry.take() {
            let mut digest = [0; 16];
            hasher.finalize_xof().fill(&mut digest);
            self.sum_of_digests = self.sum_of_digests.wrapping_add(u128::from_le_bytes(digest));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::mask::tests::masked;

    fn failing_run(tests: [(&str, &str); 2]) -> String {
        let [(first, first_output), (second, second_output)] = tests;
        let text = format!(
            "\nrunning 2 tests\ntest {first} ... FAILED\ntest {second} ... FAILED\n\nfailures:\n\n\
             ---- {first} stdout ----\n{first_output}\n\
             note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace\n\n\
             ---- {second} stdout ----\n{second_output}\n\n\n\
             failures:\n    a\n    b\n\ntest result: FAILED. 0 passed; 2 failed; finished in 0.01s\n\n"
        );
        masked(&[], &text)
    }

    #[test]
    fn the_order_of_results_and_of_captured_outputs_is_masked() {
        assert_eq!(failing_run([("a", "x\n\ny"), ("b", "z")]), failing_run([("b", "z"), ("a", "x\n\ny")]));
    }

    #[test]
    fn what_each_test_printed_still_counts() {
        let original = failing_run([("a", "x\ny"), ("b", "z")]);
        assert_ne!(original, failing_run([("a", "y\nx"), ("b", "z")]));
        assert_ne!(original, failing_run([("a", "z"), ("b", "x\ny")]));
        assert_ne!(original, failing_run([("a", "x\n\ny"), ("b", "z")]));
    }

    #[test]
    fn results_too_large_to_sort_are_still_compared_without_their_order() {
        let large = format!("{}\n", "x".repeat(9999)).repeat(900);
        let original = failing_run([("a", &large), ("b", "z")]);
        assert!(original.len() < 1000);
        assert_eq!(original, failing_run([("b", "z"), ("a", &large)]));
        assert_ne!(original, failing_run([("a", &large), ("b", "y")]));
    }

    #[test]
    fn quiet_runs_agree_wherever_the_failure_comes() {
        let run = |progress| masked(&[], &format!("running 3 tests\n{progress}\nfailures:\n    b\n\ntest result: x\n"));
        assert_eq!(run("b --- FAILED\n.."), run(".. 2/3\nb --- FAILED\n"));
    }

    #[test]
    fn lines_outside_a_run_keep_their_order() {
        let text = "test b ... ok\ntest a ... ok\n...\n";
        assert_eq!(masked(&[], text), text);
        assert!(masked(&[], &format!("running 0 tests\ntest result: ok.\n{text}")).ends_with(text));
    }
}
