//! The patterns that this crate itself looks for in output.

use regex::bytes::{Regex, RegexBuilder};

pub(crate) fn built_in(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a built-in pattern is valid")
}
