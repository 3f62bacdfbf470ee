//! Replaces what is expected to vary, in a stream of any length.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::error::{Context, Result, fail};
use crate::libtest::ResultOrder;
use crate::pattern::built_in;

const MASK: &[u8] = b"<opaque>";

/// A longer line is masked in pieces.
const LONGEST_LINE: usize = 1024 * 1024;
/// How much of such a line is held back, in case a match continues in what is yet to come.
const LONGEST_MATCH: usize = 64 * 1024;

/// In each alternative, the groups are what varies.
static KNOWN_VARIATION: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"thread '.*?' \((\d+)\) (?:panicked at|has overflowed its stack)",
        r"^test result: .*; finished in ([\d.]+s)",
        r"^test .* \.\.\. (?:ok|FAILED).* <([\d.]+s)>",
        r"^test .* \.\.\. bench: ( *[\d,.]+ ns/iter.*)",
        r"^all doctests ran in ([\d.]+s); merged doctests compilation took ([\d.]+s)",
        r"Finished.* target\(s\) in ((?:\d+m )?[\d.]+s)",
    ];
    built_in(&patterns.join("|"))
});

/// Cargo prints these on the first try alone, or when another Cargo happens to be running.
static CARGO_PROGRESS: LazyLock<Regex> = LazyLock::new(|| {
    built_in(r"^(?:\x1b\[[\d;]*m)* +(?:Compiling|Checking|Blocking|Updating|Locking|Adding|Download(?:ing|ed))[ \x1b]")
});

/// Most output has none of these words, and so needs no look at each of its lines.
static WORTH_A_LOOK: LazyLock<Regex> = LazyLock::new(|| built_in(r"thread '|test |running \d|doctests ran|Finished"));

pub(crate) struct Masks {
    opaque: Vec<Opaque>,
    defaults: bool,
}

struct Opaque {
    regex: Regex,
    matched: Cell<bool>,
}

/// The state of masking one stream. The result does not depend on how the stream is cut into chunks.
pub(crate) struct Masker<'a> {
    masks: &'a Masks,
    drop_cargo_progress: bool,
    unfinished_line: Vec<u8>,
    order: ResultOrder,
}

impl Masks {
    pub(crate) fn new(patterns: &[String], defaults: bool) -> Result<Masks> {
        let compile = |pattern: &String| {
            if pattern.is_empty() {
                return fail("`--opaque` needs a regular expression, and was given an empty one");
            }
            let regex = Regex::new(pattern).could_not(format_args!("understand `--opaque {pattern}`"))?;
            Ok(Opaque { regex, matched: Cell::new(false) })
        };
        Ok(Masks { opaque: patterns.iter().map(compile).collect::<Result<_>>()?, defaults })
    }

    pub(crate) fn masker(&self, is_cargo_stderr: bool) -> Masker<'_> {
        Masker {
            masks: self,
            drop_cargo_progress: is_cargo_stderr && self.defaults,
            unfinished_line: Vec::new(),
            order: ResultOrder::default(),
        }
    }

    pub(crate) fn unmatched(&self) -> impl Iterator<Item = &str> {
        self.opaque.iter().filter(|opaque| !opaque.matched.get()).map(|opaque| opaque.regex.as_str())
    }

    /// Every pattern sees the original text, so that one mask cannot hide another's match.
    fn ranges(&self, text: &[u8]) -> Vec<(usize, usize)> {
        let mut ranges = Vec::new();
        if self.defaults && WORTH_A_LOOK.is_match(text) {
            for groups in KNOWN_VARIATION.captures_iter(text) {
                ranges.extend(groups.iter().skip(1).flatten().map(|group| (group.start(), group.end())));
            }
        }
        for opaque in &self.opaque {
            for found in opaque.regex.find_iter(text).filter(|found| !found.is_empty()) {
                opaque.matched.set(true);
                ranges.push((found.start(), found.end()));
            }
        }
        ranges.sort_unstable();
        ranges.dedup_by(|next, earlier| {
            let overlaps = next.0 < earlier.1;
            if overlaps {
                earlier.1 = earlier.1.max(next.1);
            }
            overlaps
        });
        ranges
    }
}

impl Masker<'_> {
    pub(crate) fn push(&mut self, mut chunk: &[u8], out: &mut Vec<u8>) {
        while !chunk.is_empty() {
            if self.unfinished_line.is_empty() {
                let window = &chunk[..chunk.len().min(LONGEST_LINE)];
                let end = window.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
                self.whole_lines(&chunk[..end], out);
                chunk = &chunk[end..];
            }
            let room = &chunk[..chunk.len().min(LONGEST_LINE - self.unfinished_line.len())];
            let end = room.iter().position(|&byte| byte == b'\n').map_or(room.len(), |first| first + 1);
            self.unfinished_line.extend_from_slice(&chunk[..end]);
            chunk = &chunk[end..];
            if self.unfinished_line.ends_with(b"\n") {
                let line = std::mem::take(&mut self.unfinished_line);
                self.line(&line, out);
            } else if self.unfinished_line.len() == LONGEST_LINE {
                self.piece_of_long_line(out);
            }
        }
    }

    /// Not for a stream that was cut off, whose last line may be half of something that is masked.
    pub(crate) fn finish(mut self, out: &mut Vec<u8>) {
        let line = std::mem::take(&mut self.unfinished_line);
        if !line.is_empty() {
            self.line(&line, out);
        }
        self.order.release(out);
    }

    fn whole_lines(&mut self, lines: &[u8], out: &mut Vec<u8>) {
        let defaults_apply =
            self.masks.defaults && (self.drop_cargo_progress || self.order.in_run() || WORTH_A_LOOK.is_match(lines));
        if defaults_apply || !self.masks.opaque.is_empty() {
            lines.split_inclusive(|&byte| byte == b'\n').for_each(|line| self.line(line, out));
        } else {
            out.extend_from_slice(lines);
        }
    }

    fn line(&mut self, line: &[u8], out: &mut Vec<u8>) {
        if self.drop_cargo_progress && CARGO_PROGRESS.is_match(line) {
            return;
        }
        let text = line.strip_suffix(b"\n").unwrap_or(line);
        let masked = replace(line, &self.masks.ranges(text));
        if self.masks.defaults {
            self.order.line(text, &masked, out);
        } else {
            out.extend_from_slice(&masked);
        }
    }

    fn piece_of_long_line(&mut self, out: &mut Vec<u8>) {
        let mut ranges = self.masks.ranges(&self.unfinished_line);
        let mut cut = LONGEST_LINE - LONGEST_MATCH;
        ranges.retain(|&(start, _)| start < cut);
        if let Some(&(_, end)) = ranges.last() {
            cut = cut.max(end);
        }
        self.order.text(&replace(&self.unfinished_line[..cut], &ranges), out);
        self.unfinished_line.drain(..cut);
    }
}

fn replace<'t>(text: &'t [u8], ranges: &[(usize, usize)]) -> Cow<'t, [u8]> {
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut masked = Vec::with_capacity(text.len());
    let mut position = 0;
    for &(start, end) in ranges {
        masked.extend_from_slice(&text[position..start]);
        masked.extend_from_slice(MASK);
        position = end;
    }
    masked.extend_from_slice(&text[position..]);
    Cow::Owned(masked)
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn masked(patterns: &[&str], text: &str) -> String {
        masked_in_chunks(patterns, text, || usize::MAX)
    }

    fn masked_in_chunks(patterns: &[&str], text: &str, mut size: impl FnMut() -> usize) -> String {
        let masks = Masks::new(&patterns.iter().map(|it| it.to_string()).collect::<Vec<_>>(), true).unwrap();
        let (mut masker, mut out, mut rest) = (masks.masker(false), Vec::new(), text.as_bytes());
        while !rest.is_empty() {
            let (chunk, later) = rest.split_at(size().min(rest.len()));
            masker.push(chunk, &mut out);
            assert!(masker.unfinished_line.len() < LONGEST_LINE);
            rest = later;
        }
        masker.finish(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn only_the_varying_part_of_a_known_line_is_masked() {
        for (line, expected) in [
            ("thread 'main' (41) panicked at a.rs:1:2:", "thread 'main' (<opaque>) panicked at a.rs:1:2:"),
            ("thread 'w' (7) has overflowed its stack", "thread 'w' (<opaque>) has overflowed its stack"),
            ("test result: ok. 2 passed; finished in 0.31s", "test result: ok. 2 passed; finished in <opaque>"),
            ("test a ... ok <0.002s>", "test a ... ok <<opaque>>"),
            ("  Finished `dev` profile target(s) in 1m 02s", "  Finished `dev` profile target(s) in <opaque>"),
        ] {
            assert_eq!(masked(&[], line), expected);
        }
    }

    #[test]
    fn look_alikes_stay() {
        for line in ["job finished in 0.31s", "worker (41) panicked", "thread 'a' (41) started", "   Compiling a v1"] {
            assert_eq!(masked(&[], line), line);
        }
    }

    #[test]
    fn patterns_apply_to_each_line_of_the_original_text() {
        assert_eq!(masked(&[r"^\d+", r"ms$"], "12 a 3ms\n4 ms b\n"), "<opaque> a 3<opaque>\n<opaque> ms b\n");
        assert_eq!(masked(&[r"\d+", r"id=\d+x", "opaque"], "id=12x."), "<opaque>.");
        assert_eq!(masked(&[r"\d*"], "a1b\n"), "a<opaque>b\n");
        assert_eq!(masked(&[r"a\s+"], "a \nb\n"), "<opaque>\nb\n");
    }

    #[test]
    fn matches_are_found_throughout_a_line_longer_than_the_buffer() {
        let mut rng = fastrand::Rng::with_seed(1);
        let line: String = (0..100_000).map(|_| format!("{:20}t={};", "", rng.u64(..) >> rng.u32(..60))).collect();
        assert!(line.len() > 3 * LONGEST_LINE);
        let expected = format!("{:20}<opaque>;", "").repeat(100_000);
        assert!(masked_in_chunks(&[r"t=\d+"], &line, || rng.usize(1..200_000)) == expected);
    }

    #[test]
    fn chunk_boundaries_do_not_matter() {
        let parts = [
            "\n",
            "\n",
            "running 2 tests\n",
            "test b ... ok\n",
            "test a ... FAILED\n",
            "---- a stdout ----\n",
            "failures:\n",
            "test result: ok. finished in 1s\n",
            "thread 'a' (12) panicked at",
            "plain",
            "123",
        ];
        let mut rng = fastrand::Rng::with_seed(2);
        for round in 0..300 {
            let text: String = (0..rng.usize(..30)).map(|_| parts[rng.usize(..parts.len())]).collect();
            let patterns: &[&str] = if round % 2 == 0 { &[] } else { &[r"\A\d+"] };
            assert_eq!(masked_in_chunks(patterns, &text, || rng.usize(1..40)), masked(patterns, &text), "{text:?}");
        }
    }
}
