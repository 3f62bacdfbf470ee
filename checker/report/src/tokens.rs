//! A file as rustc's lexer sees it, so that text inside a string is never taken for a comment.

use std::ops::Range;

pub(crate) use ra_ap_rustc_lexer::TokenKind as Kind;
use ra_ap_rustc_lexer::{FrontmatterAllowed, strip_shebang, tokenize};

pub(crate) struct Tokens<'a> {
    pub(crate) text: &'a str,
    /// Everything but whitespace and comments.
    pub(crate) code: Vec<Token>,
    pub(crate) comments: Vec<Range<usize>>,
}

pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) range: Range<usize>,
    /// The opening delimiter of the group that holds this token.
    pub(crate) parent: Option<usize>,
    /// The index after this token, or after the group that it opens.
    pub(crate) next: usize,
}

impl<'a> Tokens<'a> {
    pub(crate) fn new(text: &'a str) -> Tokens<'a> {
        let mut offset = text.len() - text.trim_start_matches('\u{feff}').len();
        offset += strip_shebang(&text[offset..]).unwrap_or(0);
        let mut tokens = Tokens { text, code: Vec::new(), comments: Vec::new() };
        let mut open = Vec::new();
        for token in tokenize(&text[offset..], FrontmatterAllowed::No) {
            let range = offset..offset + token.len as usize;
            offset = range.end;
            match token.kind {
                Kind::Whitespace => {}
                Kind::LineComment { .. } | Kind::BlockComment { .. } => tokens.comments.push(range),
                kind => tokens.push(kind, range, &mut open),
            }
        }
        tokens
    }

    pub(crate) fn kind(&self, index: usize) -> Kind {
        self.code.get(index).map_or(Kind::Eof, |token| token.kind)
    }

    pub(crate) fn word(&self, index: usize) -> &'a str {
        self.code.get(index).map_or("", |token| &self.text[token.range.clone()])
    }

    /// The tokens between the delimiters of a group, or those of the whole file.
    pub(crate) fn inside(&self, group: Option<usize>) -> Range<usize> {
        group.map_or(0..self.code.len(), |open| open + 1..(self.code[open].next - 1).max(open + 1))
    }

    pub(crate) fn bytes(&self, tokens: &Range<usize>) -> Range<usize> {
        self.code[tokens.start].range.start..self.code[tokens.end - 1].range.end
    }

    fn push(&mut self, kind: Kind, range: Range<usize>, open: &mut Vec<usize>) {
        let index = self.code.len();
        if is_closing(kind)
            && let Some(opening) = open.pop()
        {
            self.code[opening].next = index + 1;
        }
        self.code.push(Token { kind, range, parent: open.last().copied(), next: index + 1 });
        if matches!(kind, Kind::OpenParen | Kind::OpenBrace | Kind::OpenBracket) {
            open.push(index);
        }
    }
}

pub(crate) fn is_closing(kind: Kind) -> bool {
    matches!(kind, Kind::CloseParen | Kind::CloseBrace | Kind::CloseBracket)
}
