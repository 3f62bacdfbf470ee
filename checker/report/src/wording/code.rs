//! Picks short names out of the user's code, to quote in messages.

use crate::text::one_line;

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
