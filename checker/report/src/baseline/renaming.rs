//! Recognises a finding after a variable or a parameter in its code has been renamed.

use std::collections::BTreeSet;

use det_check_ir::Span;

use super::entry::Entry;
use crate::sources::Sources;
use crate::tokens::{Kind, Tokens};

/// A word or a sign of the code, and whether it is the name of a variable.
type Word<'a> = (&'a str, bool);

/// The two must differ in variables alone, and the old names must be gone from the function. Otherwise the
/// finding is about another variable, and is new.
pub(super) fn is_renamed(old: &Entry, new: &Entry, sources: &Sources) -> bool {
    let is_beside = (&old.package, &old.file, &old.item, old.rule) == (&new.package, &new.file, &new.item, new.rule);
    let Some(site) = new.site.as_ref().filter(|_| is_beside) else { return false };
    let (mut before, mut after) = (quoted_words(&old.code), quoted_words(&new.code));
    if old.code.ends_with('…') || new.code.ends_with('…') {
        // A quote that was cut may end elsewhere now, and inside a word.
        let length = before.len().min(after.len());
        let length = if before.len() == after.len() && before.last() == after.last() {
            length
        } else {
            length.saturating_sub(1)
        };
        before.truncate(length);
        after.truncate(length);
    }
    let renamed: Vec<_> = before.iter().zip(&after).filter(|(old, new)| old != new).collect();
    before.len() == after.len() && !renamed.is_empty() && renamed.iter().all(|(old, new)| old.1 && new.1) && {
        let in_use = variables_around(site.span, sources);
        renamed.iter().all(|(old, _)| !in_use.contains(old.0))
    }
}

fn quoted_words(code: &str) -> Vec<Word<'_>> {
    // An origin in a format string is quoted without the string around it.
    let mut all = if code.starts_with('{') { words_in_text(code) } else { words(&Tokens::new(code), None) };
    all.retain(|(word, _)| !matches!(*word, "," | ";" | "{" | "}" | "…"));
    all
}

/// The words of all the code, or of a group in it.
fn words<'a>(tokens: &Tokens<'a>, group: Option<usize>) -> Vec<Word<'a>> {
    let words_at = |at: usize| {
        let (word, before) =
            (tokens.word(at), [1, 2].map(|back| at.checked_sub(back).map_or(Kind::Eof, |it| tokens.kind(it))));
        let is_member =
            matches!(before, [Kind::Colon, Kind::Colon]) || before[0] == Kind::Dot && before[1] != Kind::Dot;
        let is_item = matches!(tokens.kind(at + 1), Kind::OpenParen | Kind::Bang | Kind::Colon);
        match tokens.kind(at) {
            Kind::Literal { .. } => words_in_text(word),
            kind => vec![(
                word,
                matches!(kind, Kind::Ident | Kind::RawIdent) && is_variable_name(word) && !is_member && !is_item,
            )],
        }
    };
    tokens.inside(group).flat_map(words_at).collect()
}

/// A format string names variables in its placeholders.
fn words_in_text(text: &str) -> Vec<Word<'_>> {
    let mut pieces = text.split('{');
    let first = pieces.next().map(|it| (it, false));
    let split = pieces.map(|piece| piece.split_at(piece.find([':', '}']).unwrap_or(0)));
    first.into_iter().chain(split.flat_map(|(name, rest)| [(name, is_variable_name(name)), (rest, false)])).collect()
}

fn is_variable_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_lowercase() || first == '_')
        && !matches!(word, "self" | "mut" | "as" | "move" | "ref")
}

/// The variables that are used in the function around a span.
fn variables_around(span: Span, sources: &Sources) -> BTreeSet<&str> {
    let tokens = Tokens::new(&sources.file(span.file).text);
    let at = tokens.code.partition_point(|token| token.range.end <= span.start as usize);
    let is_body = |open: &usize| {
        let parent = tokens.code[*open].parent;
        let siblings = (tokens.inside(parent).start..*open).rev().filter(|at| tokens.code[*at].parent == parent);
        let mut header = siblings.take_while(|at| !matches!(tokens.kind(*at), Kind::Semi | Kind::CloseBrace));
        tokens.kind(*open) == Kind::OpenBrace && header.any(|at| tokens.word(at) == "fn")
    };
    let parent = |at: &usize| tokens.code.get(*at)?.parent;
    let body = std::iter::successors(parent(&at), parent).find(is_body);
    words(&tokens, body).into_iter().filter_map(|(word, is_variable)| is_variable.then_some(word)).collect()
}
