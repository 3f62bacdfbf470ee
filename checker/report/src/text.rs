//! Helpers for putting the user's text into messages.

/// The valid name that `wrong` is most likely a misspelling of.
pub fn nearest_name<'a>(wrong: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase().replace('_', "-");
    let likeness = |name: &str| strsim::jaro_winkler(&wrong, name);
    valid.into_iter().max_by(|left, right| likeness(left).total_cmp(&likeness(right)))
}

/// `name:line:column` for a byte offset in the text of a file that is not Rust source.
pub fn place_in(name: &str, text: &str, offset: usize) -> String {
    let before = text[..text.floor_char_boundary(offset)].trim_start_matches('\u{feff}');
    let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
    format!("{name}:{}:{column}", before.matches('\n').count() + 1)
}

/// `text` on one line, with escapes for everything that a terminal or a CI runner would act on.
pub fn printable(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for character in text.chars() {
        if is_active(character) || (character == '[' && result.ends_with("##")) {
            result.extend(character.escape_unicode());
        } else {
            result.push(character);
        }
    }
    result
}

/// Whether the character controls a display instead of appearing on it: the control codes, the
/// line separators and the marks that reverse the direction of text.
pub(crate) fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Source code on one line, spaced as if it had been written that way.
pub(crate) fn one_line(code: &str) -> String {
    let mut result = String::new();
    for line in code.lines().map(str::trim).filter(|line| !line.is_empty()) {
        if line.starts_with([')', ']']) && result.ends_with(',') {
            result.pop();
        }
        if !(result.is_empty() || result.ends_with(['(', '[']) || line.starts_with(['.', '?', ')', ']'])) {
            result.push(' ');
        }
        result.push_str(&line.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    result
}

/// "1 error", "2 errors".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "a", "a and b", "a, b and c".
pub(crate) fn listed(items: &[impl AsRef<str>]) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// The indefinite article for the name of a type.
pub(crate) fn article(name: &str) -> &'static str {
    if name.starts_with(['A', 'E', 'I', 'O']) { "an" } else { "a" }
}
