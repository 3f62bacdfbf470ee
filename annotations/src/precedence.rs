//! Keeps the meaning of `macro_rules!` fragments in a rebuilt token stream.
//!
//! With `$e` bound to `1 + 2`, only an invisible group makes `$e * 3` nine. The compiler ignores that group once a
//! procedural macro has taken the tokens around it apart, so it has to become real parentheses.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};

use crate::target::Target;
use crate::tokens::{flattened, group, is_punct, word};

pub(crate) fn joined(tokens: &[TokenTree]) -> TokenStream {
    let guarded = tokens.iter().enumerate().map(|(index, token)| match group(Some(token), Delimiter::None) {
        Some(fragment) if is_operand(&tokens[..index], &tokens[index + 1..]) && has_operator(fragment) => {
            let mut parentheses = Group::new(Delimiter::Parenthesis, fragment.stream());
            // The lint against needless parentheses passes over a span that belongs to a macro.
            parentheses.set_span(Span::call_site().located_at(fragment.span()));
            parentheses.into()
        }
        _ => token.clone(),
    });
    guarded.collect()
}

/// Whether a neighbour could bind more tightly than an operator inside the fragment.
fn is_operand(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let one_of = |token: Option<&TokenTree>, set: &str| set.chars().any(|character| is_punct(token, character));
    let (previous, earlier) = (before.last(), before.iter().nth_back(1));
    let after_operator = one_of(previous, "+-*/%^&|!<.")
        || (is_punct(previous, '>') && !one_of(earlier, "-="))
        || (is_punct(previous, '=') && one_of(earlier, "=!<>."))
        || (word(previous).as_deref() == Some("mut") && is_punct(earlier, '&'));
    let before_operator = one_of(after.first(), "+-*/%^&|!<>.?")
        || (is_punct(after.first(), '=') && is_punct(after.get(1), '='))
        || word(after.first()).as_deref() == Some("as")
        || group(after.first(), Delimiter::Parenthesis).or(group(after.first(), Delimiter::Bracket)).is_some();
    after_operator || before_operator
}

/// Parentheses are harmless around an expression, a type or a pattern, but not around a path or a statement.
fn has_operator(fragment: &Group) -> bool {
    let tokens = flattened(fragment.stream());
    if Target::of(&tokens) != Target::Other || is_punct(tokens.last(), ';') {
        return false;
    }
    let count = |character| tokens.iter().filter(|token| is_punct(Some(token), character)).count();
    // A path has as many `<` as `>`.
    count('<') != count('>')
        || "+-*/%^&|!=.".chars().any(|character| count(character) > 0)
        || tokens.iter().any(|token| matches!(word(Some(token)).as_deref(), Some("as" | "if" | "match")))
}
