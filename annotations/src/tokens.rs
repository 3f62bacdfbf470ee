//! Small questions about token trees.

use det_annotations_grammar::Error;
use proc_macro2::{Delimiter, Group, Ident, Literal, Punct, Spacing, TokenStream, TokenTree};

pub(crate) fn is_punct(token: Option<&TokenTree>, character: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == character)
}

/// The text of an identifier or a keyword.
pub(crate) fn word(token: Option<&TokenTree>) -> Option<String> {
    match token? {
        TokenTree::Ident(ident) => Some(ident.to_string()),
        _ => None,
    }
}

pub(crate) fn group(token: Option<&TokenTree>, delimiter: Delimiter) -> Option<&Group> {
    match token? {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

/// The tokens without the invisible groups that `macro_rules!` puts around its fragments.
pub(crate) fn flattened(tokens: impl IntoIterator<Item = TokenTree>) -> Vec<TokenTree> {
    let flatten = |token: TokenTree| match group(Some(&token), Delimiter::None) {
        Some(fragment) => flattened(fragment.stream()),
        None => vec![token],
    };
    tokens.into_iter().flat_map(flatten).collect()
}

/// The same delimiters in the same place, around other tokens.
pub(crate) fn refilled(original: &Group, tokens: TokenStream) -> TokenTree {
    let mut group = Group::new(original.delimiter(), tokens);
    group.set_span(original.span());
    group.into()
}

pub(crate) fn compile_error(error: &Error) -> TokenStream {
    let message = TokenTree::from(Literal::string(&error.message));
    let call: [TokenTree; 3] = [
        Ident::new("compile_error", error.span).into(),
        Punct::new('!', Spacing::Alone).into(),
        Group::new(Delimiter::Brace, message.into()).into(),
    ];
    call.into_iter()
        .map(|mut token| {
            token.set_span(error.span);
            token
        })
        .collect()
}
