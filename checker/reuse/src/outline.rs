//! A file as the parts that an edit can change independently.

use std::ops::Range;

use ra_ap_syntax::ast::{self, AstNode, HasAttrs, HasName};
use ra_ap_syntax::{Edition, NodeOrToken, SyntaxKind, SyntaxNode, SyntaxToken, T, TextRange, WalkEvent};

/// These attributes are the compiler's own, so no macro reads the item that has them.
const INERT_ATTRIBUTES: &str = "allow cfg cold deny deprecated doc expect export_name forbid ignore inline macro_use must_use \
    no_mangle should_panic test track_caller warn";

pub(crate) struct Outline {
    pub(crate) parts: Vec<Part>,
    /// The tests that the build leaves out.
    pub(crate) dead: Vec<Range<u32>>,
}

pub(crate) enum Part {
    Token(Token),
    Body(Body),
}

#[derive(Clone)]
pub(crate) struct Token {
    pub(crate) syntax: SyntaxToken,
    /// In a macro's input, `&&` is not `& &`.
    pub(crate) is_joined: bool,
}

/// The block of a function that runs no code at compile time, or a stretch of it between the items that it declares.
#[derive(Clone)]
pub(crate) struct Body {
    pub(crate) name: Range<u32>,
    /// That of the whole block.
    pub(crate) range: Range<u32>,
    pub(crate) tokens: Vec<Token>,
    /// No attribute macro gets to see it.
    pub(crate) is_plain: bool,
}

impl Outline {
    /// Absent if the text has a syntax error. `has_tests` says that some crate is built with `cfg(test)`.
    pub(crate) fn of(text: &str, edition: &str, has_tests: bool) -> Option<Outline> {
        // As for the front end, a byte-order mark and carriage returns are white space of the same length.
        let text =
            text.strip_prefix('\u{feff}').map_or(text.to_owned(), |rest| format!("   {rest}")).replace("\r\n", "\n ");
        let parsed = ast::SourceFile::parse(&text, edition.parse().unwrap_or(Edition::LATEST));
        let mut outline = Outline { parts: Vec::new(), dead: Vec::new() };
        outline.add(&parsed.syntax_node(), true, has_tests);
        parsed.errors().is_empty().then_some(outline)
    }

    fn add(&mut self, node: &SyntaxNode, is_plain: bool, has_tests: bool) {
        let attributes: Vec<_> = ast::AnyHasAttrs::cast(node.clone()).into_iter().flat_map(|it| it.attrs()).collect();
        let is_test = |it: &ast::Attr| ["#[cfg(test)]", "#[test]"].iter().any(|text| it.syntax().text() == *text);
        let is_in_module =
            node.parent().is_some_and(|it| matches!(it.kind(), SyntaxKind::SOURCE_FILE | SyntaxKind::ITEM_LIST));
        let is_plain = is_plain && (node.kind() == SyntaxKind::SOURCE_FILE || attributes.iter().all(is_inert));
        if !has_tests && is_plain && is_in_module && attributes.iter().any(is_test) {
            return self.dead.push(range(node.text_range()));
        }
        let function = ast::Fn::cast(node.clone());
        let block = function.as_ref().filter(|it| it.const_token().is_none()).and_then(|it| it.body().zip(it.name()));
        // A derive or an attribute macro may turn documentation into code.
        let has_idle_docs =
            is_plain && (function.is_some() || matches!(node.kind(), SyntaxKind::SOURCE_FILE | SyntaxKind::IMPL));
        for child in node.children_with_tokens() {
            match (child, &block) {
                (NodeOrToken::Node(inner), Some((block, name))) if inner == *block.syntax() => {
                    let (name, range) = (range(name.syntax().text_range()), range(inner.text_range()));
                    self.add_block(&inner, Body { name, range, tokens: Vec::new(), is_plain }, has_tests);
                }
                (NodeOrToken::Node(inner), _) => self.add(&inner, is_plain, has_tests),
                (NodeOrToken::Token(it), _) => self.parts.extend(token(it, has_idle_docs).map(Part::Token)),
            }
        }
    }

    /// An import is a part of the body, unless there is an item that could see it.
    fn add_block(&mut self, block: &SyntaxNode, empty: Body, has_tests: bool) {
        let has_items = block.descendants().any(|it| is_declaration(it.kind()));
        let (mut events, mut body) = (block.preorder_with_tokens(), empty.clone());
        while let Some(event) = events.next() {
            match event {
                WalkEvent::Enter(NodeOrToken::Token(it)) => body.tokens.extend(token(it, false)),
                WalkEvent::Enter(NodeOrToken::Node(it))
                    if is_declaration(it.kind()) || has_items && it.kind() == SyntaxKind::USE =>
                {
                    self.parts.push(Part::Body(std::mem::replace(&mut body, empty.clone())));
                    self.add(&it, empty.is_plain, has_tests);
                    events.skip_subtree();
                }
                _ => {}
            }
        }
        self.parts.push(Part::Body(body));
    }
}

impl Token {
    pub(crate) fn starts_a_line(&self) -> bool {
        self.syntax.prev_token().is_some_and(|it| it.kind() == SyntaxKind::WHITESPACE && it.text().contains('\n'))
    }

    pub(crate) fn range(&self) -> Range<u32> {
        range(self.syntax.text_range())
    }

    pub(crate) fn is_like(&self, other: &Token) -> bool {
        self.syntax.text() == other.syntax.text() && self.is_joined == other.is_joined
    }
}

fn token(syntax: SyntaxToken, has_idle_docs: bool) -> Option<Token> {
    let is_doc = || !has_idle_docs && ["///", "//!", "/**", "/*!"].iter().any(|it| syntax.text().starts_with(it));
    if syntax.kind() == SyntaxKind::WHITESPACE || syntax.kind() == SyntaxKind::COMMENT && !is_doc() {
        return None;
    }
    let is_operator = |it: &SyntaxToken| {
        it.kind().is_punct()
            && !matches!(it.kind(), T!['('] | T![')'] | T!['['] | T![']'] | T!['{'] | T!['}'] | T![,] | T![;])
    };
    let is_in_macro = || syntax.parent().is_some_and(|it| it.kind() == SyntaxKind::TOKEN_TREE);
    let is_joined = is_operator(&syntax) && is_in_macro() && syntax.next_token().is_some_and(|it| is_operator(&it));
    Some(Token { syntax, is_joined })
}

fn is_inert(attribute: &ast::Attr) -> bool {
    let text = attribute.syntax().text().to_string();
    let name = text
        .trim_start_matches(['#', '!', '['])
        .split(|it: char| !it.is_alphanumeric() && it != '_' && it != ':')
        .next();
    INERT_ATTRIBUTES.split_whitespace().any(|it| Some(it) == name)
}

/// A macro call is an expression until it is expanded.
fn is_declaration(kind: SyntaxKind) -> bool {
    ast::Item::can_cast(kind) && !matches!(kind, SyntaxKind::MACRO_CALL | SyntaxKind::USE)
}

fn range(range: TextRange) -> Range<u32> {
    range.start().into()..range.end().into()
}
