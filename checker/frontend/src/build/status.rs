//! Reads what Cargo says on standard error while it works.

use std::io::{BufRead, BufReader, Read};
use std::process::Command;

use crate::progress;

const PREPARATIONS: [&str; 3] = ["Download", "Updating ", "Blocking "];

/// Makes Cargo draw its progress bar into the pipe, since nothing else tells how many units there are.
pub(super) fn request(cargo: &mut Command) {
    cargo.env("CARGO_TERM_PROGRESS_WHEN", "always").env("CARGO_TERM_PROGRESS_WIDTH", "100");
    cargo.env("CARGO_TERM_PROGRESS_TERM_INTEGRATION", "false");
}

/// Passes on how far Cargo is, and returns everything from its first error on.
pub(super) fn follow(stderr: impl Read, progress: &dyn Fn(&str)) -> String {
    let (mut stderr, mut complaint) = (BufReader::new(stderr), String::new());
    while let Some(piece) = next_piece(&mut stderr) {
        if let Some(line) = piece.strip_suffix('\r').and_then(describe_bar) {
            progress(&line);
        } else if !complaint.is_empty() || piece.starts_with("error") {
            complaint.extend(piece.chars().filter(|&it| it != '\r'));
        } else if PREPARATIONS.iter().any(|it| piece.trim_start().starts_with(it)) {
            progress(piece.trim());
        }
    }
    complaint
}

/// The text up to and with the next line feed, or the carriage return that ends a bar.
fn next_piece(stderr: &mut impl BufRead) -> Option<String> {
    let mut piece = Vec::new();
    for byte in stderr.bytes().map_while(Result::ok) {
        piece.push(byte);
        if matches!(byte, b'\n' | b'\r') {
            break;
        }
    }
    (!piece.is_empty()).then(|| String::from_utf8_lossy(&piece).into_owned())
}

/// Reads `Building [==>  ] 3/40: syn, libc(build)`.
fn describe_bar(bar: &str) -> Option<String> {
    let (_, rest) = bar.trim().strip_prefix("Building [")?.split_once("] ")?;
    let (count, running) = rest.split_once(": ").unwrap_or((rest, ""));
    let (done, total) = count.trim().split_once('/')?;
    let line = progress::counted("Building with Cargo", done.parse().ok()?, total.parse().ok()?);
    Some(if running.is_empty() { line } else { format!("{line}, at {running}") })
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    #[test]
    fn bars_become_counts_and_stay_out_of_the_complaint() {
        let stderr = "    Updating index\n    Building [=>  ] 3/40: syn, libc(build)  \r   Compiling a v1.0.0\n\
                      error: it failed\r\n    Building [==> ] 4/40   \r  because\n";
        let lines = RefCell::new(Vec::new());
        let complaint = super::follow(stderr.as_bytes(), &|line| lines.borrow_mut().push(line.to_owned()));
        assert_eq!(complaint, "error: it failed\n  because\n");
        let expected =
            ["Updating index", "Building with Cargo: 3 of 40, at syn, libc(build)", "Building with Cargo: 4 of 40"];
        assert_eq!(lines.into_inner(), expected);
    }
}
