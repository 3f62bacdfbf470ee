//! Removes from the standard library's source what does not affect names or types.
//!
//! It works on tokens, because much of the library is written inside macros.

use ra_ap_parser::{LexedStr, SyntaxKind, T};

pub(super) fn slim(source: &str) -> String {
    let lexed = LexedStr::new(super::EDITION, source);
    let mut tokens: Vec<Token<'_>> = Vec::new();
    let (mut spaced, mut documented) = (false, false);
    for index in 0..lexed.len() {
        let (kind, text) = (lexed.kind(index), lexed.text(index));
        if kind.is_trivia() {
            spaced = true;
            documented |= text.starts_with("///");
        } else {
            tokens.push(Token { kind, text, spaced, documented });
            (spaced, documented) = (false, false);
        }
    }
    let mut output = String::new();
    write_group(&tokens, Context::Items, &mut output);
    output
}

#[derive(Clone, Copy)]
struct Token<'a> {
    kind: SyntaxKind,
    text: &'a str,
    spaced: bool,
    documented: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Items,
    /// Between the braces of a `macro_rules!`.
    Rules,
    /// What a rule expands to.
    Template,
    /// A macro's input or pattern, or a repetition, where any token may be needed for a match.
    Verbatim,
}

/// Some of these rust-analyzer takes for macros, and each that it cannot find costs a pass over the crate.
const UNUSED_ATTRIBUTES: &[&str] = &[
    "allow",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "inline",
    "must_use",
    "rustc_allocator_zeroed_variant",
    "rustc_allow_const_fn_unstable",
    "rustc_as_ptr",
    "rustc_confusables",
    "rustc_const_stable",
    "rustc_const_stable_indirect",
    "rustc_const_unstable",
    "rustc_diagnostic_item",
    "rustc_intrinsic_const_stable_indirect",
    "rustc_no_implicit_autorefs",
    "rustc_nounwind",
    "rustc_on_unimplemented",
    "rustc_pass_indirectly_in_non_rustic_abis",
    "rustc_pub_transparent",
    "rustc_should_not_be_called_on_const_items",
    "stable",
    "target_feature",
    "track_caller",
    "unstable_feature_bound",
    "warn",
];

fn write_group(tokens: &[Token<'_>], context: Context, output: &mut String) {
    let is_code = matches!(context, Context::Items | Context::Template);
    // The depth of angle brackets in the signature of a function whose body is to go.
    let mut signature: Option<u32> = None;
    let mut index = 0;
    while let Some(&token) = tokens.get(index) {
        let (before, rest) = tokens.split_at(index);
        if is_code && let Some(length) = unused_attribute(rest) {
            output.push(' ');
            index += length;
            continue;
        }
        match token.kind {
            T![fn] if is_code && rest.get(1).is_some_and(|name| name.kind != T!['(']) => {
                // Array lengths in signatures are computed by constant functions.
                let is_const = before.iter().rev().take(4).any(|earlier| earlier.kind == T![const]);
                signature = (context == Context::Template || !is_const).then_some(0);
            }
            T![;] | T![#] => signature = None,
            T![<] => signature = signature.map(|depth| depth + 1),
            T![>] if !ends_with(before, &["-"]) => signature = signature.map(|depth| depth.saturating_sub(1)),
            _ => {}
        }
        let length = tree_length(rest);
        if token.kind == T!['{'] && signature == Some(0) && !ends_with(before, &["$"]) {
            signature = None;
            output.push(';');
        } else {
            write_token(token, context, output);
            if length > 1 {
                let inside = &rest[1..length - 1];
                write_group(inside, inner_context(before, inside, context), output);
                write_token(rest[length - 1], Context::Items, output);
            }
        }
        index += length;
    }
}

fn write_token(token: Token<'_>, context: Context, output: &mut String) {
    if token.documented && context == Context::Verbatim {
        // A pattern may demand one attribute, which a doc comment is.
        output.push_str("\n///\n");
    } else if token.spaced && !output.ends_with(' ') {
        output.push(' ');
    }
    output.push_str(token.text);
}

/// The context inside the brackets that follow `before`.
fn inner_context(before: &[Token<'_>], inside: &[Token<'_>], outer: Context) -> Context {
    let without_last = &before[..before.len().saturating_sub(1)];
    let is_macro_item = before.iter().rev().take_while(|it| !matches!(it.kind, T![;] | T!['}'])).take(200);
    match outer {
        Context::Verbatim => Context::Verbatim,
        Context::Rules if ends_with(before, &["=", ">"]) => Context::Template,
        Context::Rules => Context::Verbatim,
        _ if ends_with(without_last, &["macro_rules", "!"]) => Context::Rules,
        _ if ends_with(before, &["cfg_select", "!"]) => outer,
        // A repetition must keep the variable that drives it, and the header of an impl does.
        _ if ends_with(before, &["$"]) && inside.iter().any(|it| it.kind == T![impl]) => outer,
        _ if ends_with(before, &["!"]) || ends_with(before, &["$"]) => Context::Verbatim,
        _ if is_macro_item.into_iter().any(|it| it.kind == T![macro]) => Context::Verbatim,
        _ => outer,
    }
}

fn ends_with(tokens: &[Token<'_>], texts: &[&str]) -> bool {
    tokens.len() >= texts.len() && tokens.iter().rev().zip(texts.iter().rev()).all(|(token, text)| token.text == *text)
}

/// The number of tokens in the attribute that `tokens` starts with, if that is one to remove.
fn unused_attribute(tokens: &[Token<'_>]) -> Option<usize> {
    let bracket = match tokens {
        [Token { kind: T![#], .. }, Token { kind: T!['['], .. }, ..] => 1,
        [Token { kind: T![#], .. }, Token { kind: T![!], .. }, Token { kind: T!['['], .. }, ..] => 2,
        _ => return None,
    };
    UNUSED_ATTRIBUTES.contains(&tokens.get(bracket + 1)?.text).then(|| bracket + tree_length(&tokens[bracket..]))
}

/// One for a plain token, or the number of tokens up to and including the matching bracket.
fn tree_length(tokens: &[Token<'_>]) -> usize {
    let mut depth = 0;
    let last = tokens.iter().position(|token| {
        match token.kind {
            T!['('] | T!['['] | T!['{'] => depth += 1,
            T![')'] | T![']'] | T!['}'] => depth -= 1,
            _ => {}
        }
        depth <= 0
    });
    last.map_or(1, |last| last + 1)
}

#[cfg(test)]
mod tests {
    fn check(source: &str, expected: &str) {
        assert_eq!(super::slim(source).split_whitespace().collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn drops_comments_bodies_and_idle_attributes() {
        check(
            "//! Top.\n#![doc = \"x\"] /// Docs.\n#[inline] #[unstable(a)] #[lang = \"f\"] fn f() -> u8 { /* c */ 1 }",
            "#[unstable(a)] #[lang = \"f\"] fn f() -> u8;",
        );
    }

    #[test]
    fn finds_the_body_after_any_signature() {
        check("fn f<F: Fn() -> u8>(g: fn(u8)) -> A<{ 1 }> where F: B, { g(1) }", {
            "fn f<F: Fn() -> u8>(g: fn(u8)) -> A<{ 1 }> where F: B,;"
        });
        check("trait T { fn f(); } impl T for fn() { fn f() {} }", "trait T { fn f(); } impl T for fn() { fn f(); }");
    }

    #[test]
    fn keeps_constant_functions() {
        check("pub const unsafe fn f() -> u8 { 1 }", "pub const unsafe fn f() -> u8 { 1 }");
    }

    #[test]
    fn slims_templates_but_not_what_a_macro_matches() {
        check(
            "macro_rules! m { (#[stable($s:tt)] fn $f:ident() {}) => { #[doc = $s] const fn $f() { 1 } $(#[doc = $d])* } }",
            "macro_rules! m { (#[stable($s:tt)] fn $f:ident() {}) => { const fn $f(); $(#[doc = $d])* } }",
        );
        check(
            "macro_rules! m { () => { fn ${concat(a, b)}() { 1 } } }",
            "macro_rules! m { () => { fn ${concat(a, b)}(); } }",
        );
        check("m! { /// One.\n /// Two.\n #[stable(x)] fn f() { 1 } }", "m! { /// #[stable(x)] fn f() { 1 } }");
        check("pub macro m(#[inline] $x:tt) { fn f() { $x } }", "pub macro m(#[inline] $x:tt) { fn f() { $x } }");
    }
}
