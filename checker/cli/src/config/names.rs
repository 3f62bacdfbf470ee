//! The names of rules and sinks, and what to say about one that does not exist.

use det_check_ir::{Rule, Sink};
use det_check_report::nearest_name;

pub(crate) trait Named: Copy + 'static {
    const KIND: &str;
    const ALL: &[Self];

    fn name(self) -> &'static str;
}

impl Named for Rule {
    const KIND: &str = "rule";
    const ALL: &[Rule] = Rule::ALL;

    fn name(self) -> &'static str {
        Rule::name(self)
    }
}

impl Named for Sink {
    const KIND: &str = "sink";
    const ALL: &[Sink] = Sink::ALL;

    fn name(self) -> &'static str {
        Sink::name(self)
    }
}

pub(crate) fn parse<T: Named>(name: &str) -> Result<T, String> {
    let found = T::ALL.iter().copied().find(|value| value.name() == name);
    found.ok_or_else(|| unknown(T::KIND, name, &T::ALL.iter().map(|value| value.name()).collect::<Vec<_>>()))
}

/// The problem and its nearest remedy, with all the valid names on a `help` line.
pub(super) fn unknown(kind: &str, name: &str, valid: &[&str]) -> String {
    let nearest = nearest_name(name, valid.iter().copied()).unwrap_or_default();
    format!("unknown {kind} `{name}`; did you mean `{nearest}`?\nhelp: the {kind}s are {}", valid.join(", "))
}
