//! Writes `allow` comments.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::edit::{Edit, line_ending};
use det_check_ir::{Rule, Span};

use super::extent::statement_around;
use crate::sources::Sources;
use crate::tokens::Tokens;

/// One comment for each innermost statement or item that has one of the places, in order.
pub(crate) fn allow_comments(mut places: Vec<(Span, Rule)>, reason: &str, sources: &Sources) -> Vec<Edit> {
    places.sort();
    let mut edits = Vec::new();
    for places in places.chunk_by(|(one, _), (other, _)| one.file == other.file) {
        let (file, text) = (places[0].0.file, &sources.file(places[0].0.file).text);
        let tokens = Tokens::new(text);
        let mut rules: BTreeMap<usize, BTreeSet<&str>> = BTreeMap::new();
        for (span, rule) in places {
            let token = tokens.code.partition_point(|it| it.range.end <= span.start as usize);
            if token < tokens.code.len() {
                let start = tokens.bytes(&statement_around(&tokens, token)).start;
                rules.entry(start).or_default().insert(rule.name());
            }
        }
        for (start, rules) in rules {
            let directive = format!("det-check: allow({}) {reason}", Vec::from_iter(rules).join(", "));
            let before = text[..start].rsplit(['\n', '\u{feff}']).next().unwrap_or_default();
            let text = match before.trim().is_empty() {
                true => format!("// {directive}{}{before}", line_ending(text)),
                false => format!("/* {} */ ", directive.replace("*/", "* /").replace("/*", "/ *")),
            };
            edits.push(Edit { span: Span { file, start: start as u32, end: start as u32 }, text });
        }
    }
    edits
}
