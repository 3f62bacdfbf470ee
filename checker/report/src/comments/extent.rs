//! Finds the statement, item, field, arm or argument that a comment is about.
//!
//! This works on tokens and not on a syntax tree, because comments also stand inside macro calls
//! and definitions, which have none. Each group of tokens is cut into such units by their first
//! words and their separators.

use std::ops::Range;

use crate::tokens::{Kind, Tokens, is_closing};

/// A range of token indices.
type Unit = Range<usize>;

/// The whole statement or item that an `allow` comment is on or above.
pub(super) fn of_allow(tokens: &Tokens<'_>, comment: &Range<usize>) -> Option<Unit> {
    let anchor = anchor(tokens, comment)?;
    let mut unit = statement_around(tokens, anchor);
    if tokens.code[anchor].range.start < comment.start {
        let line_start = tokens.text[..comment.start].rfind('\n').map_or(0, |newline| newline + 1);
        let first = statement_around(tokens, tokens.code.partition_point(|token| token.range.end <= line_start));
        unit = unit.start.min(first.start)..unit.end.max(first.end);
    }
    Some(unit)
}

/// The expression that an `input` comment is on or above. Of a loop, an `if` or a `match` that is
/// only the head, since what the body computes is no input. An item with a body has none.
pub(super) fn of_input(tokens: &Tokens<'_>, comment: &Range<usize>) -> Option<Unit> {
    let anchor = anchor(tokens, comment)?;
    let mut unit = unit_around(tokens, anchor);
    let is_inline = tokens.code[anchor].range.start > comment.start
        && !tokens.text[comment.start..tokens.code[anchor].range.start].contains('\n');
    if is_inline && tokens.kind(anchor) != Kind::Dot {
        unit.start = anchor;
    }
    let first = after_modifiers(tokens, unit.start);
    if starts_item_with_body(tokens, first) {
        return None;
    }
    if matches!(tokens.word(first), "if" | "while" | "for" | "match") {
        let body = siblings(tokens, first..unit.end).find(|&index| is_body(tokens, index));
        unit.end = body.unwrap_or(unit.end);
    }
    Some(unit)
}

/// The innermost unit at or around `unit` that only some builds compile.
pub(super) fn conditional_around(tokens: &Tokens<'_>, unit: &Unit) -> Option<Unit> {
    let is_condition = |index: usize| {
        let name = index + if tokens.kind(index + 1) == Kind::Bang { 3 } else { 2 };
        let last_word = || tokens.word(tokens.code[name - 1].next.saturating_sub(2));
        tokens.kind(index) == Kind::Pound
            && tokens.kind(name - 1) == Kind::OpenBracket
            && (tokens.word(name) == "cfg" || matches!(last_word(), "test" | "bench"))
    };
    std::iter::successors(Some(unit.start), |&index| tokens.code[index].parent)
        .map(|index| unit_around(tokens, index))
        .find(|unit| siblings(tokens, unit.clone()).any(is_condition))
}

/// The token that a comment belongs to: the one before it if it ends a line of code, and otherwise
/// the one after it.
fn anchor(tokens: &Tokens<'_>, comment: &Range<usize>) -> Option<usize> {
    let after = tokens.code.partition_point(|token| token.range.start < comment.start);
    let same_line = |gap: Range<usize>| !tokens.text[gap].contains('\n');
    let before = after.checked_sub(1).filter(|&before| same_line(tokens.code[before].range.end..comment.start));
    let starts_code = |index: &usize| {
        let kind = tokens.kind(*index);
        !is_closing(kind) && !matches!(kind, Kind::Eof | Kind::Semi | Kind::Comma)
    };
    let after = Some(after).filter(starts_code);
    after.filter(|&after| same_line(comment.end..tokens.code[after].range.start)).or(before).or(after)
}

pub(super) fn statement_around(tokens: &Tokens<'_>, mut index: usize) -> Unit {
    while let Some(parent) = tokens.code[index].parent.filter(|&parent| tokens.kind(parent) != Kind::OpenBrace) {
        index = parent;
    }
    unit_around(tokens, index)
}

fn unit_around(tokens: &Tokens<'_>, index: usize) -> Unit {
    let group = tokens.inside(tokens.code[index].parent);
    let mut start = group.start;
    while start < group.end {
        let end = unit_end(tokens, start..group.end).max(start + 1);
        if index < end {
            return start..end;
        }
        start = end;
    }
    // Only a group that is never closed gets here.
    index..index + 1
}

/// Where the first unit of `rest` ends.
fn unit_end(tokens: &Tokens<'_>, rest: Unit) -> usize {
    let first = after_modifiers(tokens, rest.start);
    let ending = |ends: &dyn Fn(usize) -> bool| {
        siblings(tokens, first..rest.end).find(|&index| ends(index)).map_or(rest.end, |index| tokens.code[index].next)
    };
    if starts_item_with_body(tokens, first) {
        // In `impl Grid<{ N }>` the braces are an argument.
        let is_argument = |index: usize| matches!(tokens.kind(tokens.code[index].next), Kind::Gt | Kind::Comma);
        ending(&|index| {
            tokens.kind(index) == Kind::Semi || (tokens.kind(index) == Kind::OpenBrace && !is_argument(index))
        })
    } else if matches!(tokens.word(first), "let" | "static" | "const" | "type" | "use") {
        ending(&|index| tokens.kind(index) == Kind::Semi)
    } else {
        expression_end(tokens, first..rest.end)
    }
}

fn expression_end(tokens: &Tokens<'_>, rest: Unit) -> usize {
    let mut start = rest.start;
    let mut open_generics = 0u32;
    let mut in_closure_parameters = false;
    for index in siblings(tokens, rest.clone()) {
        if index == start
            && let Some(end) = block_like_end(tokens, index..rest.end)
        {
            return end;
        }
        let previous = if index > start { tokens.word(index - 1) } else { "" };
        match tokens.kind(index) {
            Kind::Semi => return index + 1,
            Kind::Comma if open_generics == 0 && !in_closure_parameters => return index + 1,
            Kind::Lt if opens_generics(tokens, index, previous) => open_generics += 1,
            Kind::Gt if previous == "=" && is_joined(tokens, index) => (start, open_generics) = (index + 1, 0),
            Kind::Gt if previous != "-" => open_generics = open_generics.saturating_sub(1),
            Kind::Or if in_closure_parameters => in_closure_parameters = false,
            Kind::Or => in_closure_parameters = matches!(previous, "" | "move" | "=" | ":" | "&" | "return" | "async"),
            _ => {}
        }
        // A pattern can start with `|` too.
        in_closure_parameters &= index + 1 != start;
    }
    rest.end
}

/// The end of an expression that needs no separator after it, if `rest` starts with one.
fn block_like_end(tokens: &Tokens<'_>, rest: Unit) -> Option<usize> {
    let is_path = |index: &usize| matches!(tokens.kind(*index), Kind::Ident | Kind::Colon);
    let after_path = rest.clone().find(|index| !is_path(index)).filter(|&index| index > rest.start);
    let is_macro = after_path.is_some_and(|it| tokens.kind(it) == Kind::Bang && tokens.kind(it + 1) == Kind::OpenBrace);
    let is_head = |index: usize| matches!(tokens.word(index), "if" | "match" | "while" | "for" | "loop" | "unsafe");
    if !(is_macro || is_head(rest.start) || tokens.kind(rest.start) == Kind::OpenBrace) {
        return None;
    }
    let mut heads_without_body = 0u32;
    for index in siblings(tokens, rest.clone()) {
        if is_head(index) {
            heads_without_body += 1;
        } else if tokens.kind(index) == Kind::Semi {
            return None;
        } else if is_body(tokens, index) {
            heads_without_body = heads_without_body.saturating_sub(1);
            let next = tokens.code[index].next;
            match tokens.word(next) {
                _ if heads_without_body > 0 => {}
                "else" => {}
                "." | "?" if tokens.kind(next + 1) != Kind::Dot => return None,
                "," | ";" if next < rest.end => return Some(next + 1),
                _ => return Some(next),
            }
        }
    }
    None
}

/// Whether these are braces that do not belong to a pattern, as in `if let Point { x, .. } = p`.
fn is_body(tokens: &Tokens<'_>, index: usize) -> bool {
    tokens.kind(index) == Kind::OpenBrace && !matches!(tokens.word(tokens.code[index].next), "=" | "in")
}

/// Tells `Vec<` and `::<` from a comparison.
fn opens_generics(tokens: &Tokens<'_>, index: usize, previous: &str) -> bool {
    previous.is_empty() || previous == ":" || (previous.starts_with(char::is_uppercase) && is_joined(tokens, index))
}

fn is_joined(tokens: &Tokens<'_>, index: usize) -> bool {
    tokens.code[index - 1].range.end == tokens.code[index].range.start
}

fn starts_item_with_body(tokens: &Tokens<'_>, first: usize) -> bool {
    match tokens.word(first) {
        "fn" | "impl" | "trait" | "mod" | "struct" | "enum" | "extern" | "macro_rules" => true,
        "union" => tokens.kind(first + 1) == Kind::Ident,
        _ => false,
    }
}

/// Skips attributes, a label, and words such as `pub` and `async`.
fn after_modifiers(tokens: &Tokens<'_>, mut index: usize) -> usize {
    let after_group = |open: usize| tokens.code[open].next;
    loop {
        index = match (tokens.word(index), tokens.word(index + 1)) {
            ("#", "[") | ("pub", "(") => after_group(index + 1),
            ("#", "!") if tokens.kind(index + 2) == Kind::OpenBracket => after_group(index + 2),
            ("pub", _) => index + 1,
            (
                "const" | "async" | "unsafe" | "safe" | "default",
                "fn" | "impl" | "trait" | "extern" | "unsafe" | "async" | "const" | "static",
            ) => index + 1,
            (label, ":") if label.starts_with('\'') => index + 2,
            _ => return index,
        };
    }
}

/// The tokens of `unit` that are in no group of it.
fn siblings(tokens: &Tokens<'_>, unit: Unit) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(unit.start), |&index| tokens.code.get(index).map(|token| token.next))
        .take_while(move |&index| index < unit.end)
}
