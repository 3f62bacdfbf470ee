//! Which token of an edited body has become which.
//!
//! Any pairing in order is sound. A good one leaves more of the body's summary as it was.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::outline::Token;

/// The time to compare two stretches of tokens grows with the square of their length.
const LONGEST_STRETCH: usize = 4_000;

/// Lines are compared first, since a new statement may well start as the next one does.
pub(crate) fn pairs<'t>(old: &'t [Token], new: &'t [Token]) -> Vec<(&'t Token, &'t Token)> {
    if let ([old @ .., old_end], [new @ .., new_end]) = (old, new)
        && old_end.is_like(new_end)
    {
        return by_lines(old, new).into_iter().chain([(old_end, new_end)]).collect();
    }
    by_lines(old, new)
}

fn by_lines<'t>(old: &'t [Token], new: &'t [Token]) -> Vec<(&'t Token, &'t Token)> {
    // The opening brace counts as a line.
    let lines = [old, new]
        .map(|all| Vec::from_iter(all.chunk_by(|it, next| !next.starts_a_line() && !std::ptr::eq(it, &all[0]))));
    let texts = lines.each_ref().map(|all| Vec::from_iter(all.iter().map(|line| texts(line.iter()))));
    let tokens = |side: usize, range: Range<usize>| lines[side][range].iter().copied().flatten().collect::<Vec<_>>();
    let mut pairs = Vec::new();
    for (tag, old, new) in
        capture_diff_slices(Algorithm::Patience, &texts[0], &texts[1]).iter().map(|it| it.as_tag_tuple())
    {
        let (old, new) = (tokens(0, old), tokens(1, new));
        match tag {
            DiffTag::Equal => pairs.extend(old.into_iter().zip(new)),
            DiffTag::Replace if old.len() + new.len() <= LONGEST_STRETCH => pairs.extend(by_tokens(&old, &new)),
            _ => {}
        }
    }
    pairs
}

/// Tokens that take the places of as many others are likely to be new names.
fn by_tokens<'t>(old: &[&'t Token], new: &[&'t Token]) -> Vec<(&'t Token, &'t Token)> {
    let [before, after] = [old, new].map(|all| texts(all.iter().copied()));
    let stretches =
        capture_diff_slices(Algorithm::Myers, &before, &after).into_iter().map(|it| (it.old_range(), it.new_range()));
    let positions = stretches.filter(|(old, new)| old.len() == new.len()).flat_map(|(old, new)| old.zip(new));
    positions.map(|(before, after)| (old[before], new[after])).collect()
}

fn texts<'t>(tokens: impl Iterator<Item = &'t Token>) -> Vec<&'t str> {
    tokens.map(|it| it.syntax.text()).collect()
}
