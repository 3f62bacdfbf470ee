//! Picks short names out of the user's code, to quote in messages.

use std::ops::Range;

use crate::text::one_line;
use crate::tokens::{Kind, Tokens};

const LONGEST_QUOTE: usize = 48;

/// An expression without its borrow, if it reads well inside a sentence.
pub(super) fn operand(code: &str) -> Option<String> {
    let code = one_line(code);
    // A format argument such as `{map:?}` names its variable.
    let code = match code.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        Some(argument) => argument.split(':').next().unwrap_or_default(),
        None => without_borrow(&code),
    };
    let reads_well = code.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && code.chars().count() <= LONGEST_QUOTE
        && !code.contains(['!', '{', '|', '`'])
        && !code.contains("//");
    reads_well.then(|| code.to_owned())
}

/// The variable or field that a place such as `self.attrs` ends in.
pub(super) fn place_name(code: &str) -> Option<&str> {
    let name = code.rsplit('.').next()?;
    (is_identifier(name) && name != "self").then_some(name)
}

/// What a key function or a comparator looks at: `count` for `|e| e.count` and for
/// `|a, b| b.count.cmp(&a.count)`.
pub(super) fn sort_key(code: &str) -> Option<String> {
    let code = one_line(code);
    let closure = code.strip_prefix("move ").unwrap_or(&code).strip_prefix('|')?;
    let (parameters, body) = closure.split_once('|')?;
    let mut key = body.trim().trim_start_matches('{').trim_end_matches('}').trim();
    if key.contains(".then") || key.contains(';') {
        return None;
    }
    let comparison = [".cmp(", ".partial_cmp(", ".total_cmp("].into_iter().find_map(|call| key.split_once(call));
    if let Some((left, _)) = comparison {
        key = left;
    }
    if let Some((_, reversed)) = key.split_once("Reverse(").filter(|(before, _)| !before.contains('(')) {
        key = reversed.strip_suffix(')')?;
    }
    key = without_borrow(key.trim_end_matches(".clone()").trim_start_matches('-'));
    let is_parameter = |name: &str| parameters.split(',').any(|parameter| without_borrow(parameter.trim()) == name);
    match key.split_once('.') {
        Some((element, field)) if is_parameter(element) && field.starts_with(|first: char| first.is_ascii_digit()) => {
            operand(key).map(|_| format!(".{field}"))
        }
        Some((element, field)) if is_parameter(element) => operand(field),
        // In `|(_, a), (_, b)| a.cmp(b)` the name says nothing about what is compared.
        None if comparison.is_some() => None,
        _ => operand(key),
    }
}

pub(super) fn is_closure(code: &str) -> bool {
    code.starts_with('|') || code.starts_with("move")
}

pub(super) fn has_word(code: &str, word: &str) -> bool {
    code.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it == word)
}

/// `tokio::select!`, if the code is a call of that macro.
pub(super) fn macro_name(code: &str) -> Option<&str> {
    let (path, _) = code.split_once('!')?;
    (!path.is_empty() && path.split("::").all(is_identifier)).then(|| &code[..=path.len()])
}

/// The name of the method, the function or the macro, if the code is a call.
pub(super) fn callee(code: &str) -> Option<Range<usize>> {
    if let Some(name) = macro_name(code) {
        return Some(0..name.len());
    }
    let tokens = Tokens::new(code);
    let outer: Vec<usize> = (0..tokens.code.len()).filter(|at| tokens.code[*at].parent.is_none()).collect();
    let is_postfix = |at: &&usize| matches!(tokens.word(**at), "?" | "await" | ".");
    let mut backwards = outer.iter().rev().skip_while(is_postfix);
    backwards.next().filter(|at| tokens.kind(**at) == Kind::CloseParen && !is_closure(code))?;
    let before: Vec<usize> = backwards.skip(1).copied().collect();
    // Type arguments stand between the name and the operands.
    let is_turbofish = |pair: &[usize]| tokens.kind(pair[0]) == Kind::Lt && tokens.kind(pair[1]) == Kind::Colon;
    let skipped =
        if tokens.kind(*before.first()?) == Kind::Gt { before.windows(2).position(is_turbofish)? + 3 } else { 0 };
    before.get(skipped).filter(|at| tokens.kind(**at) == Kind::Ident).map(|at| tokens.code[*at].range.clone())
}

/// The first line of a part of the code that has more than punctuation, without the space around it.
pub(super) fn trimmed(code: &str, range: Range<usize>) -> Option<Range<usize>> {
    let line = code.get(range.clone())?.lines().map(str::trim).find(|it| it.contains(char::is_alphanumeric))?;
    let start = range.start + code[range].find(line)?;
    Some(start..start + line.len())
}

fn without_borrow(code: &str) -> &str {
    let code = code.trim_start_matches(['&', '*']);
    code.strip_prefix("mut ").unwrap_or(code).trim_start_matches('*')
}

fn is_identifier(code: &str) -> bool {
    code.starts_with(|first: char| !first.is_ascii_digit()) && code.chars().all(|it| it.is_alphanumeric() || it == '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_only_what_reads_well() {
        for (code, quoted) in [
            ("&self.attrs", Some("self.attrs")),
            ("&mut *table", Some("table")),
            ("self\n        .index\n        .keys()", Some("self.index.keys()")),
            ("{map:#?}", Some("map")),
            ("{:?}", None),
            ("println!(\"{map:?}\")", None),
            ("map.retain(|_, v| keep(v))", None),
        ] {
            assert_eq!(operand(code).as_deref(), quoted, "{code}");
        }
    }

    #[test]
    fn finds_the_name_in_a_call() {
        for (code, name) in [
            ("map.keys().next()", Some("next")),
            ("map\n    .keys()\n    .collect::<Vec<(u8, u8)>>()", Some("collect")),
            ("fs::write(path, text(map))?", Some("write")),
            ("pool.fetch(\")\").await?", Some("fetch")),
            ("std::println!(\"{}\", a != b)", Some("std::println!")),
            ("first != last", None),
            ("|a| key(a)", None),
            ("(a, b)", None),
        ] {
            assert_eq!(callee(code).map(|range| &code[range]), name, "{code}");
        }
    }

    #[test]
    fn names_the_key_of_a_sort() {
        for (code, key) in [
            ("|entry| entry.count", Some("count")),
            ("|a, b| b.count.cmp(&a.count)", Some("count")),
            ("|a, b| b.1.partial_cmp(a.1).unwrap()", Some(".1")),
            ("|&(_, count)| std::cmp::Reverse(*count)", Some("count")),
            ("|word| {\n    word.len()\n}", Some("len()")),
            ("|(_, a), (_, b)| a.cmp(b)", None),
            ("|a, b| a.x.cmp(&b.x).then(a.y.cmp(&b.y))", None),
            ("rows.sort()", None),
        ] {
            assert_eq!(sort_key(code).as_deref(), key, "{code}");
        }
    }
}
