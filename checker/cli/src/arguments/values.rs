//! Parsers for the values of arguments.

use std::path::PathBuf;

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use det_check_ir::Rule;

use crate::config::names::{self, Named};

/// What `explain` is asked about.
#[derive(Clone)]
pub(crate) enum Topic {
    Rule(Rule),
    Line(PathBuf, usize),
}

#[derive(Clone)]
pub(super) struct TopicParser;

/// Parses a rule or a sink with the same messages as the configuration gives.
#[derive(Clone)]
pub(super) struct NameParser<T>(std::marker::PhantomData<T>);

impl<T> NameParser<T> {
    pub(super) fn new() -> NameParser<T> {
        NameParser(std::marker::PhantomData)
    }
}

impl<T: Named + Send + Sync> TypedValueParser for NameParser<T> {
    type Value = T;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<T, clap::Error> {
        StringValueParser::new().try_map(|name| names::parse::<T>(&name)).parse_ref(command, flag, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(T::ALL.iter().map(|value| PossibleValue::new(value.name()))))
    }
}

impl TypedValueParser for TopicParser {
    type Value = Topic;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<Topic, clap::Error> {
        StringValueParser::new().try_map(|text| topic(&text)).parse_ref(command, flag, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Rule::ALL.iter().map(|rule| PossibleValue::new(rule.name()))))
    }
}

/// A place may have a column and a last colon, as when it is copied from a report.
fn topic(text: &str) -> Result<Topic, String> {
    fn numbered(text: &str) -> Option<(&str, usize)> {
        text.rsplit_once(':').and_then(|(before, number)| Some((before, number.parse().ok()?)))
    }
    match numbered(text.trim().trim_end_matches(':')).map(|last| numbered(last.0).unwrap_or(last)) {
        Some((_, 0)) => Err("lines count from 1".to_owned()),
        Some((path, line)) => Ok(Topic::Line(path.into(), line)),
        None if text.contains(['.', '/', ':']) => Err("a place needs a line, as in `src/lib.rs:41`".to_owned()),
        None => names::parse(text).map(Topic::Rule).map_err(|error| error.to_string()),
    }
}
