//! Shows how two captures differ, reading only a window around the first difference into memory.

use std::hash::{DefaultHasher, Hasher};

use similar::{Algorithm, DiffTag};

use crate::capture::Capture;
use crate::error::Result;
use crate::report::Reordered;

const BYTES_BEFORE: u64 = 1024;
const BYTES_AFTER: usize = 32 * 1024;
const CONTEXT_LINES: usize = 2;
const LINES_COMPARED: usize = 200;
/// Of the lines that are removed or added in one place.
const LONGEST_RUN: usize = 6;
const MOST_ROWS: usize = 20;
/// In characters.
const WIDEST_ROW: usize = 120;
/// How much of a long line is shown before the place where it differs, in bytes.
const LEAD_IN: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    /// From 0.
    pub(crate) offset: u64,
    /// From 1, and `None` in binary data.
    pub(crate) line: Option<u64>,
}

pub(crate) struct CommonStart {
    pub(crate) bytes: u64,
    newlines: u64,
}

pub(crate) fn common_start(ours: &Capture, theirs: &Capture) -> Result<CommonStart> {
    let mut common = CommonStart { bytes: 0, newlines: 0 };
    for (ours, theirs) in ours.chunks().zip(theirs.chunks()) {
        let (ours, theirs) = (ours?, theirs?);
        let same =
            if ours == theirs { ours.len() } else { ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count() };
        common.bytes += same as u64;
        common.newlines += ours[..same].iter().filter(|&&byte| byte == b'\n').count() as u64;
        if same < ours.len() {
            break;
        }
    }
    Ok(common)
}

/// Each row starts with `-`, `+` or a space, and is safe to print on a terminal.
pub(crate) fn at_first_difference(ours: &Capture, theirs: &Capture) -> Result<(Option<Position>, Vec<String>)> {
    let common = common_start(ours, theirs)?;
    if [ours, theirs].iter().any(|capture| common.bytes == capture.kept && capture.kept < capture.len) {
        return Ok((
            None,
            vec![format!(" (they differ after the first {} bytes, and no more was kept)", common.bytes)],
        ));
    }
    let start = common.bytes.saturating_sub(BYTES_BEFORE);
    let before = (common.bytes - start) as usize;
    let windows = [ours.read(start, before + BYTES_AFTER)?, theirs.read(start, before + BYTES_AFTER)?];
    let windows = [&windows[0][..], &windows[1][..]];
    if windows.iter().any(|window| window[..window.len().min(before + 256)].contains(&0)) {
        return Ok((Some(Position { offset: common.bytes, line: None }), hex_rows(windows, start, common.bytes)));
    }
    let complete = [ours.len, theirs.len].map(|len| len <= common.bytes + BYTES_AFTER as u64);
    let position = Position { offset: common.bytes, line: Some(common.newlines + 1) };
    Ok((Some(position), text_rows(windows, before, start == 0, complete)))
}

/// Whether two different captures hold the same lines, or at least the same words.
pub(crate) fn reordered(ours: &Capture, theirs: &Capture) -> Result<Option<Reordered>> {
    if ours.len != theirs.len || ours.kept < ours.len || theirs.kept < theirs.len {
        return Ok(None);
    }
    // This is far quicker than the rest, and nearly always settles it.
    if sum_of_bytes(ours)? != sum_of_bytes(theirs)? {
        return Ok(None);
    }
    let ends_line = |byte: &u8| *byte == b'\n';
    let ends_word = |byte: &u8| byte.is_ascii_whitespace() || b",;()[]{}<>".contains(byte);
    Ok(if sum_of_pieces(ours, ends_line)? == sum_of_pieces(theirs, ends_line)? {
        Some(Reordered::Lines)
    } else if sum_of_pieces(ours, ends_word)? == sum_of_pieces(theirs, ends_word)? {
        Some(Reordered::Words)
    } else {
        None
    })
}

pub(crate) fn first_line(capture: &Capture) -> Result<Option<String>> {
    let start = capture.read(0, BYTES_AFTER)?;
    Ok(start.split(|&byte| byte == b'\n').find(|line| !line.is_empty()).map(printable))
}

fn sum_of_bytes(capture: &Capture) -> Result<u64> {
    capture.chunks().map(|chunk| Ok(chunk?.iter().map(|&byte| u64::from(byte)).sum::<u64>())).sum()
}

/// A digest that ignores the order of the pieces, and counts each as often as it occurs.
fn sum_of_pieces(capture: &Capture, is_separator: impl Fn(&u8) -> bool) -> Result<u64> {
    let (mut sum, mut piece) = (0u64, DefaultHasher::new());
    for chunk in capture.chunks() {
        for (index, bytes) in chunk?.split(&is_separator).enumerate() {
            if index > 0 {
                sum = sum.wrapping_add(std::mem::take(&mut piece).finish());
            }
            piece.write(bytes);
        }
    }
    Ok(sum.wrapping_add(piece.finish()))
}

/// The windows agree in their first `before` bytes. `complete` says which of them reach the end.
fn text_rows(windows: [&[u8]; 2], before: usize, from_start: bool, complete: [bool; 2]) -> Vec<String> {
    let line_start = windows[0][..before].iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
    let mut context: Vec<&[u8]> = lines(&windows[0][..line_start]).skip(usize::from(!from_start)).collect();
    context.drain(..context.len().saturating_sub(CONTEXT_LINES));
    let mut rows: Vec<String> = context.iter().map(|line| row(' ', line, false)).collect();

    // The start of a long line would push the difference out of sight.
    if before - line_start > WIDEST_ROW - LEAD_IN {
        let is_continuation = |index: &usize| windows[0][*index] & 0xc0 == 0x80;
        let from = (before - LEAD_IN..before).find(|index| !is_continuation(index)).unwrap_or(before);
        for (sign, side) in [('-', 0), ('+', 1)] {
            let line = lines(&windows[side][from..]).next().unwrap_or_default();
            let mut shown = row(sign, line, complete[side] && lines(&windows[1 - side][from..]).any(ends_in_newline));
            shown.insert(1, '…');
            rows.push(shown);
        }
        return rows;
    }

    let sides = windows.map(|window| lines(&window[line_start..]).take(LINES_COMPARED).collect::<Vec<_>>());
    let unterminated = |side: usize| complete[side] && !ends_in_newline(windows[side]);
    let mark_end = [unterminated(0) && !unterminated(1), unterminated(1) && !unterminated(0)];
    for operation in similar::capture_diff_slices(Algorithm::Myers, &sides[0], &sides[1]) {
        let (tag, old, new) = operation.as_tag_tuple();
        let changed = rows.len() > context.len();
        if tag == DiffTag::Equal {
            let is_gap = changed && old.len() > 2 * CONTEXT_LINES;
            let shown = if is_gap || !changed { CONTEXT_LINES } else { old.len() };
            rows.extend(sides[0][old].iter().take(shown).map(|line| row(' ', line, false)));
            if is_gap {
                break;
            }
            continue;
        }
        if rows.len() >= MOST_ROWS {
            rows.push(" …".to_owned());
            break;
        }
        for (sign, side, range) in [('-', 0, old), ('+', 1, new)] {
            let run = &sides[side][range];
            rows.extend(run.iter().take(LONGEST_RUN).map(|line| row(sign, line, mark_end[side])));
            rows.extend((run.len() > LONGEST_RUN).then(|| format!("{sign}…")));
        }
    }
    rows
}

fn hex_rows(windows: [&[u8]; 2], window_start: u64, offset: u64) -> Vec<String> {
    let row_start = offset - offset % 16;
    let row = |(sign, window): (char, &[u8])| {
        let bytes = window.iter().skip((row_start - window_start) as usize).take(16);
        let hex: String = bytes.clone().map(|byte| format!(" {byte:02x}")).collect();
        let text: String = bytes.map(|&byte| if matches!(byte, b' '..=b'~') { byte as char } else { '.' }).collect();
        format!("{sign}{row_start:08x} {hex:48}  |{text}|")
    };
    ['-', '+'].into_iter().zip(windows).map(row).collect()
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn ends_in_newline(text: &[u8]) -> bool {
    text.ends_with(b"\n")
}

fn row(sign: char, line: &[u8], mark_missing_newline: bool) -> String {
    match line.strip_suffix(b"\n") {
        Some(text) => format!("{sign}{}", printable(text)),
        None if mark_missing_newline => format!("{sign}{} (no newline at the end)", printable(line)),
        None => format!("{sign}{}", printable(line)),
    }
}

fn printable(text: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() && character != '\t' {
                shown.extend(character.escape_default());
            } else {
                shown.push(character);
            }
        }
        shown.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    if let Some((end, _)) = shown.char_indices().nth(WIDEST_ROW) {
        shown.replace_range(end.., "…");
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(ours: impl AsRef<[u8]>, theirs: impl AsRef<[u8]>) -> (Option<u64>, Vec<String>) {
        let (position, rows) = at_first_difference(&Capture::of(ours), &Capture::of(theirs)).unwrap();
        (position.unwrap().line, rows)
    }

    #[test]
    fn a_late_difference_is_shown_with_its_line_and_context() {
        let text = |odd| (1..=50_000).map(|n| format!("{}\n", if n == 40_000 { odd } else { n })).collect::<String>();
        let (line, rows) = diff(text(7), text(8));
        assert_eq!(line, Some(40_000));
        assert_eq!(rows, [" 39998", " 39999", "-7", "+8", " 40001", " 40002"]);
    }

    #[test]
    fn a_long_line_is_shown_around_the_difference() {
        let line = |middle| format!("{}{middle}{}\n", "é".repeat(100_000), "z".repeat(100_000));
        let (line, rows) = diff(line("left"), line("right"));
        assert_eq!((line, rows.len()), (Some(1), 2));
        assert!(rows[0].starts_with("-…éé") && rows[0].contains("éleftz") && rows[1].contains("érightz"), "{rows:?}");
    }

    #[test]
    fn invisible_differences_are_made_visible() {
        assert_eq!(diff("a\n", "a").1, ["-a", "+a (no newline at the end)"]);
        assert_eq!(diff("a\r\n", b"a\x1b[2J\xff\n").1, [r"-a\r", r"+a\u{1b}[2J\xff"]);
        assert_eq!(diff("", "a\n").1, ["+a"]);
    }

    #[test]
    fn binary_data_is_shown_in_hex() {
        let (line, rows) = diff(b"0123456789abcdef\0A\x01", b"0123456789abcdef\0A\xfe");
        assert_eq!(line, None);
        assert_eq!(rows, [format!("-00000010  00 41 01{:41}|.A.|", ""), format!("+00000010  00 41 fe{:41}|.A.|", "")]);
    }

    #[test]
    fn a_difference_beyond_what_was_kept_is_admitted() {
        let mut ours = Capture::of("same, then this");
        ours.kept = 4;
        let (position, rows) = at_first_difference(&ours, &Capture::of("same, then that")).unwrap();
        assert!(position.is_none() && rows[0].contains("after the first 4 bytes"), "{rows:?}");
    }

    #[test]
    fn reordering_counts_each_line_as_often_as_it_occurs() {
        let kind = |ours: &str, theirs: &str| reordered(&Capture::of(ours), &Capture::of(theirs)).unwrap();
        assert_eq!(kind("a\nb", "b\na"), Some(Reordered::Lines));
        assert_eq!(kind("{1: a, 2: b}\n", "{2: b, 1: a}\n"), Some(Reordered::Words));
        assert_eq!(kind("a\na\nb\n", "a\nb\nb\n"), None);
        assert_eq!(kind("ab\nab\n", "ba\nba\n"), None);
        assert_eq!(kind("12\n", "21\n"), None);
        let lines: Vec<String> = (0..40_000).map(|number| format!("line {number}\n")).collect();
        assert_eq!(kind(&lines.concat(), &lines.iter().rev().cloned().collect::<String>()), Some(Reordered::Lines));
    }

    #[test]
    fn any_two_different_outputs_give_a_short_diff_that_shows_a_change() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let alphabet: &[u8] =
                [&b"ab\n"[..], b"a\xc3\xa9\x1b", b"a\n\0", b"aaaaaaaaaaaaaaaaaaaab\n"][rng.usize(..4)];
            let mut text = |most| Vec::from_iter((0..rng.usize(..most)).map(|_| alphabet[rng.usize(..alphabet.len())]));
            let common = text(1500);
            let (ours, theirs) = ([&common[..], &text(300)].concat(), [&common[..], &text(3)].concat());
            if ours != theirs {
                let rows = diff(&ours, &theirs).1;
                assert!(rows.len() < 45 && rows.iter().any(|row| row.starts_with(['-', '+'])), "{rows:?}");
                assert!(!rows.concat().contains(char::is_control));
            }
        }
    }
}
