//! The tokens of a file, and what can be told from them without parsing.

use ra_ap_parser::{LexedStr, SyntaxKind, T};

use crate::limits;

/// The tokens other than comments and white space. Every position is an index into these.
pub(super) struct Tokens<'a>(Vec<Token<'a>>);

struct Token<'a> {
    kind: SyntaxKind,
    text: &'a str,
    is_spaced: bool,
    /// The number of doc comments before it, up to [`MAX_DOC_COMMENTS`].
    doc_comments: u8,
    /// The position after this token, or after its matching bracket.
    end: usize,
}

/// A macro may demand a certain number of doc comments, but hardly more than these.
const MAX_DOC_COMMENTS: u8 = 4;

/// The compiler's own attributes that say nothing about names or types. Some of them rust-analyzer
/// takes for macros, and each that it cannot find costs a pass over the crate.
const IDLE_ATTRIBUTES: &[&str] = &[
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
const OTHER_BUILT_IN_ATTRIBUTES: &[&str] = &[
    "automatically_derived",
    "cfg",
    "macro_export",
    "macro_use",
    "no_mangle",
    "non_exhaustive",
    "path",
    "repr",
    "test",
];
const BUILT_IN_DERIVES: &[&str] =
    &["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];

impl<'a> Tokens<'a> {
    /// Absent if the brackets do not match, or nest too deeply.
    pub(super) fn new(lexed: &'a LexedStr<'a>) -> Option<Tokens<'a>> {
        let (mut tokens, mut open): (Vec<Token<'_>>, _) = (Vec::with_capacity(lexed.len() / 2), Vec::new());
        let (mut is_spaced, mut doc_comments) = (false, 0);
        for index in 0..lexed.len() {
            let (kind, text, end) = (lexed.kind(index), lexed.text(index), tokens.len() + 1);
            match kind {
                _ if kind.is_trivia() => {
                    is_spaced = true;
                    doc_comments = MAX_DOC_COMMENTS.min(doc_comments + u8::from(is_outer_doc(text)));
                    continue;
                }
                _ if open.len() > limits::MAX_NESTING => return None,
                T!['('] | T!['['] | T!['{'] => open.push(tokens.len()),
                T![')'] | T![']'] | T!['}'] => tokens[open.pop()?].end = end,
                _ => {}
            }
            tokens.push(Token { kind, text, is_spaced, doc_comments, end });
            (is_spaced, doc_comments) = (false, 0);
        }
        open.is_empty().then_some(Tokens(tokens))
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn kind(&self, at: usize) -> SyntaxKind {
        self.0.get(at).map_or(SyntaxKind::EOF, |token| token.kind)
    }

    pub(super) fn text(&self, at: usize) -> &'a str {
        self.0.get(at).map_or("", |token| token.text)
    }

    /// The position after the token at `at`, or after its matching bracket.
    pub(super) fn after(&self, at: usize) -> usize {
        self.0.get(at).map_or(at + 1, |token| token.end)
    }

    /// The positions in a range that are in no bracket within it.
    pub(super) fn trees(&self, start: usize, end: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(start), |&at| Some(self.after(at))).take_while(move |&at| at < end)
    }

    pub(super) fn write(&self, at: usize, keeps_docs: bool, output: &mut String) {
        let token = &self.0[at];
        if keeps_docs && token.doc_comments > 0 {
            output.push('\n');
            output.extend(std::iter::repeat_n("///\n", token.doc_comments.into()));
        } else if token.is_spaced && needs_space(output, token.text) {
            output.push(' ');
        }
        output.push_str(token.text);
    }

    /// The brackets of the attribute that starts at `at`, if one does.
    pub(super) fn attribute(&self, at: usize) -> Option<usize> {
        let bracket = at + 1 + usize::from(self.kind(at + 1) == T![!]);
        (self.kind(at) == T![#] && self.kind(bracket) == T!['[']).then_some(bracket)
    }

    pub(super) fn is_idle(&self, bracket: usize) -> bool {
        let is_doc_hidden = self.text(bracket + 3) == "hidden" && self.text(bracket + 1) == "doc";
        !is_doc_hidden && self.names_only(bracket + 1, &|name| IDLE_ATTRIBUTES.contains(&self.text(name)))
    }

    /// One that a macro's variable stands for is taken to be the compiler's own.
    pub(super) fn is_built_in(&self, bracket: usize) -> bool {
        let is_derivable = |at: usize| self.kind(at) == T![,] || BUILT_IN_DERIVES.contains(&self.text(at));
        self.names_only(bracket + 1, &|at| match self.text(at) {
            "derive" => (at + 2..self.after(at + 1) - 1).all(is_derivable),
            name => name == "$" || IDLE_ATTRIBUTES.contains(&name) || OTHER_BUILT_IN_ATTRIBUTES.contains(&name),
        })
    }

    fn names_only(&self, name: usize, accepts: &dyn Fn(usize) -> bool) -> bool {
        if self.text(name) != "cfg_attr" {
            return accepts(name);
        }
        let end = self.after(name + 1) - 1;
        self.trees(name + 2, end).all(|at| self.kind(at) != T![,] || at + 1 == end || self.names_only(at + 1, accepts))
    }

    /// The position after `$(..)*` or the like, if that starts at `at`.
    pub(super) fn repetition(&self, at: usize) -> Option<usize> {
        let after = (self.kind(at) == T![$] && self.kind(at + 1) == T!['(']).then(|| self.after(at + 1))?;
        let is_operator = |at: usize| matches!(self.kind(at), T![*] | T![+] | T![?]);
        let operator = (after..after + 4).find(|&at| is_operator(at))?;
        let is_separator = operator == after && self.kind(after) != T![?] && is_operator(after + 1);
        Some(operator + 1 + usize::from(is_separator && !self.0[after + 1].is_spaced))
    }

    /// The variables of a macro's pattern, each with the number of repetitions around it.
    pub(super) fn variables(&self, start: usize, end: usize) -> Vec<(&'a str, usize)> {
        let (mut variables, mut open) = (Vec::new(), Vec::new());
        for at in (start..end).filter(|&at| self.kind(at) == T![$]) {
            open.retain(|&end| end > at);
            match self.kind(at + 1) {
                T!['('] => open.push(self.after(at + 1)),
                _ => variables.push((self.text(at + 1), open.len())),
            }
        }
        variables
    }
}

/// White space costs the parser as much as any other token.
fn needs_space(before: &str, after: &str) -> bool {
    let (Some(left), Some(right)) = (before.bytes().next_back(), after.bytes().next()) else { return false };
    let is_bracket = |byte: u8| b"()[]{}".contains(&byte);
    let is_apart = |word: u8, sign: u8| (word.is_ascii_alphabetic() || word == b'_') && b"!&*+,:;<=>".contains(&sign);
    !(left == b' ' || is_bracket(left) || is_bracket(right) || is_apart(left, right) || is_apart(right, left))
}

fn is_outer_doc(trivia: &str) -> bool {
    trivia.starts_with("///") && !trivia.starts_with("////")
        || trivia.starts_with("/**") && !trivia.starts_with("/***") && trivia != "/**/"
}
