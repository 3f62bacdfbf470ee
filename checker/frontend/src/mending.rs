//! Rewrites valid source that rust-analyzer would misread, and traces offsets back to what the user wrote.

use std::ops::Range;

use ra_ap_syntax::ast::{self, HasAttrs, HasName};
use ra_ap_syntax::{AstNode, Edition, SourceFile, SyntaxKind, SyntaxNode, SyntaxToken, T};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::shadowing;

/// Where each piece of a mended text starts, and where it is from. Empty if no offset has moved.
#[derive(Debug, Default)]
pub(crate) struct Pieces(Vec<(u32, Range<u32>)>);

enum Piece {
    Copy(Range<usize>),
    New(String),
}

/// A part of the text, and what replaces it.
type Edit = (Range<usize>, Vec<Piece>);

pub(crate) fn mend(mut text: String) -> (String, Pieces) {
    let parsed = SourceFile::parse(&text, Edition::Edition2021);
    let file = parsed.syntax_node();
    shadowing::rename_type_parameters(&file, &mut text);
    let mut edits: Vec<Edit> = file.descendants().filter_map(ast::Impl::cast).filter_map(hoisted).flatten().collect();
    let rules = file.descendants().filter_map(ast::MacroRules::cast).filter_map(|it| it.token_tree());
    edits.extend(rules.flat_map(|it| it.syntax().children().skip(1).step_by(2)).flat_map(|it| without_semicolon(&it)));
    if !is_nfc(&text) {
        edits.extend(tokens(&file).filter_map(composed));
    }
    if !parsed.errors().is_empty() {
        let methods = file.descendants().filter_map(ast::Trait::cast).flat_map(|it| it.syntax().descendants());
        edits.extend(methods.filter_map(ast::ParamList::cast).flat_map(|it| named_parameters(&it)));
    }
    if edits.is_empty() { (text, Pieces::default()) } else { apply(&text, edits) }
}

impl Pieces {
    pub(crate) fn original(&self, range: Range<u32>) -> Range<u32> {
        let trace = |offset: u32, is_end: bool| {
            let before = self.0.partition_point(|(start, _)| *start < offset || *start == offset && !is_end);
            let piece = before.checked_sub(1).map(|at| &self.0[at]);
            piece.map_or(offset, |(start, from)| (from.start + offset - start).min(from.end))
        };
        let start = trace(range.start, false);
        start..trace(range.end, true).max(start)
    }
}

fn apply(text: &str, mut edits: Vec<Edit>) -> (String, Pieces) {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    edits.push((text.len()..text.len(), Vec::new()));
    let (mut mended, mut pieces, mut done) = (String::new(), Vec::new(), 0);
    for (range, replacement) in edits {
        if range.start < done {
            continue;
        }
        for piece in std::iter::once(Piece::Copy(done..range.start)).chain(replacement) {
            let (from, new) = match &piece {
                Piece::Copy(from) => (from, &text[from.clone()]),
                Piece::New(new) => (&range, new.as_str()),
            };
            pieces.push((mended.len() as u32, from.start as u32..from.end as u32));
            mended.push_str(new);
        }
        done = range.end;
    }
    (mended, Pieces(pieces))
}

/// The compiler takes an accented letter to be the same whether it is one character or two.
fn composed(token: SyntaxToken) -> Option<Edit> {
    (token.kind() == T![ident] && !is_nfc(token.text()))
        .then(|| (token.text_range().into(), vec![Piece::New(token.text().nfc().collect())]))
}

/// The compiler ignores a semicolon at the end of a macro that stands for an expression. Without it, a rule that
/// yields one expression serves as a statement just as well.
fn without_semicolon(rule: &SyntaxNode) -> Vec<Edit> {
    let parts: Vec<_> = rule.children_with_tokens().filter(|it| !it.kind().is_trivia()).collect();
    let [_, statement @ .., semicolon, _] = &parts[..] else { return Vec::new() };
    let starts_an_expression = match statement {
        [first, second, ..] if first.kind() == T![$] => {
            second.kind() == T![crate] || statement.get(2).is_some_and(|it| it.kind() == T![.])
        }
        [first, ..] => {
            matches!(first.kind(), T![ident] | T![return] | T![:] | T![*] | T![crate] | T![break] | T![continue])
        }
        [] => false,
    };
    if semicolon.kind() != T![;]
        || !starts_an_expression
        || statement.iter().any(|it| matches!(it.kind(), T![;] | T![let] | T![fn] | T![use]))
    {
        return Vec::new();
    }
    let mut edits = vec![(semicolon.text_range().into(), vec![Piece::New(" ".into())])];
    // A call of another macro may stand for items, and then needs braces in place of the semicolon.
    if let [.., bang, input] = statement
        && bang.kind() == T![!]
    {
        let Range { start, end } = input.text_range().into();
        edits
            .extend([(start..start + 1, "{"), (end - 1..end, "}")].map(|(at, new)| (at, vec![Piece::New(new.into())])));
    }
    edits
}

/// An impl inside a body holds everywhere, and rust-analyzer only sees it there, unless the body is that of a `const _`.
fn hoisted(item: ast::Impl) -> Option<[Edit; 2]> {
    let is_in_module = |it: &SyntaxNode| {
        it.parent().is_some_and(|it| matches!(it.kind(), SyntaxKind::SOURCE_FILE | SyntaxKind::ITEM_LIST))
    };
    let top = item.syntax().ancestors().find(is_in_module).filter(|it| it != item.syntax())?;
    let around: Vec<_> = item.syntax().ancestors().skip(1).take_while(|it| Some(it) != top.parent().as_ref()).collect();
    if ast::Const::cast(top.clone()).is_some_and(|it| it.name().is_none()) {
        return None;
    }
    let neighbours = || around.iter().filter(|it| it.kind() == SyntaxKind::STMT_LIST).flat_map(SyntaxNode::children);
    let names: Vec<_> = tokens(item.syntax()).filter(|it| it.kind() == T![ident]).collect();
    let is_needed = |it: SyntaxNode| {
        // A macro may declare anything.
        let is_item_macro = it
            .descendants()
            .take(3)
            .filter_map(ast::MacroCall::cast)
            .any(|it| it.token_tree().is_some_and(|it| it.l_curly_token().is_some()));
        let name = ast::AnyHasName::cast(it).and_then(|it| it.name());
        is_item_macro || name.is_some_and(|name| names.iter().any(|it| it.text() == name.text()))
    };
    let attributes: Vec<_> =
        around.iter().cloned().filter_map(ast::AnyHasAttrs::cast).flat_map(|it| it.attrs()).collect();
    let is_test = |it: &ast::Attr| it.path().is_some_and(|it| it.to_string().ends_with("test"));
    if neighbours().any(is_needed) || attributes.iter().any(is_test) {
        return None;
    }
    let copy = |node: &SyntaxNode| Piece::Copy(node.text_range().into());
    let conditions =
        attributes.iter().filter(|it| matches!(it.meta(), Some(ast::Meta::CfgMeta(_))) && it.excl_token().is_none());
    let imports = neighbours().filter(|it| matches!(it.kind(), SyntaxKind::USE | SyntaxKind::EXTERN_CRATE));
    let mut pieces: Vec<_> = conditions.map(|it| copy(it.syntax())).collect();
    pieces.push(Piece::New(" const _: () = { ".into()));
    pieces.extend(imports.map(|it| copy(&it)).chain([copy(item.syntax()), Piece::New(" };".into())]));
    let end = top.text_range().end().into();
    Some([(item.syntax().text_range().into(), Vec::new()), (end..end, pieces)])
}

/// In edition 2015, the parameter of a trait's method may be only a type. The parser has lost its way there, so
/// this goes by tokens.
fn named_parameters(list: &ast::ParamList) -> Vec<Edit> {
    let tokens =
        std::iter::successors(list.l_paren_token(), SyntaxToken::next_token).filter(|it| !it.kind().is_trivia());
    let (mut edits, mut depth, mut start, mut is_named) = (Vec::new(), 0, None, false);
    for token in tokens {
        let is_beside = |other: Option<SyntaxToken>, kind| other.is_some_and(|it| it.kind() == kind);
        if depth == 1 && matches!(token.kind(), T![,] | T![')']) {
            edits.extend(start.take().filter(|_| !is_named).map(|at| (at..at, vec![Piece::New("_: ".into())])));
            is_named = false;
        } else if depth == 1 {
            start.get_or_insert(usize::from(token.text_range().start()));
            let is_colon =
                token.kind() == T![:] && !is_beside(token.next_token(), T![:]) && !is_beside(token.prev_token(), T![:]);
            is_named |= is_colon || token.kind() == T![self];
        }
        match token.kind() {
            T!['('] | T!['['] | T![<] => depth += 1,
            T![>] if is_beside(token.prev_token(), T![-]) => {}
            T![')'] | T![']'] | T![>] => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            break;
        }
    }
    edits
}

fn tokens(node: &SyntaxNode) -> impl Iterator<Item = SyntaxToken> + use<> {
    node.descendants_with_tokens().filter_map(|it| it.into_token())
}

#[cfg(test)]
mod tests {
    use super::mend;

    #[test]
    fn an_impl_leaves_a_body_and_its_offsets_lead_back() {
        let text = "#[cfg(unix)] fn f() { use a::B; impl B { fn g() {} } } fn h() {}";
        let (mended, pieces) = mend(text.to_owned());
        let moved = "#[cfg(unix)] const _: () = { use a::B;impl B { fn g() {} } };";
        assert_eq!(mended, format!("#[cfg(unix)] fn f() {{ use a::B;  }}{moved} fn h() {{}}"));
        for name in ["fn g()", "fn h()"] {
            let [new, old] = [&*mended, text].map(|it| it.find(name).unwrap() as u32);
            assert_eq!(pieces.original(new..new + 6), old..old + 6);
        }
    }

    #[test]
    fn an_impl_that_needs_its_neighbours_stays() {
        let text = "fn f() { struct B; impl B {} }";
        assert_eq!(mend(text.to_owned()).0, text);
    }
}
