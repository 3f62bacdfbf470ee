//! What the user asks for.

use std::borrow::Cow;
use std::time::Duration;

use regex::Regex;

pub struct Plan {
    pub checks: Checks,
    pub budget: Budget,
    pub seed: u64,
    /// What these match in a visible value is expected to vary.
    pub opaque: Vec<Regex>,
    /// The functions whose paths these match are called, although that may not be safe.
    pub include: Vec<Regex>,
}

#[derive(Clone, Copy)]
pub struct Checks {
    pub varies: bool,
    pub failures: bool,
    pub panics: bool,
    pub changes: bool,
}

/// For the search in one library. Building, reducing and confirming come on top.
#[derive(Clone, Copy)]
pub enum Budget {
    Time(Duration),
    Sequences(u64),
}

impl Plan {
    pub(crate) fn mask(&self, mut text: String) -> String {
        for pattern in &self.opaque {
            if let Cow::Owned(masked) = pattern.replace_all(&text, "<opaque>") {
                text = masked;
            }
        }
        text
    }
}
