//! Moves an iterator into a sorted `Vec` before its statement.

use det_check_ir::Span;
use ra_ap_syntax::ast::{self, AstNode, HasArgList, HasAttrs};
use ra_ap_syntax::{SyntaxKind, SyntaxNode};

use crate::proposal::Proposal;
use crate::syntax::Source;

/// The lines that go before the statement, and what takes the place of the expression.
pub(super) struct Hoisted<'a> {
    pub(super) name: &'a str,
    pub(super) iterator: &'a str,
    /// A method call without its dot.
    pub(super) sort: &'a str,
    pub(super) replacement: &'a str,
}

/// Absent if the expression might run later, or more or less often, than the start of its statement.
pub(super) fn hoist(source: &Source<'_>, expr: &SyntaxNode, it: &Hoisted<'_>, proposal: &mut Proposal) -> Option<()> {
    let start = above_comments(source, &statement_that_starts_with(source, expr)?)?;
    let (Hoisted { name, iterator, sort, replacement }, newline) = (it, source.newline());
    let indentation = source.indentation(start.start)?;
    let last_line = iterator.rsplit_once('\n').map(|(_, line)| line).filter(|it| it.trim_start().starts_with('.'));
    let gap = last_line.map(|it| format!("{newline}{}", &it[..it.len() - it.trim_start().len()])).unwrap_or_default();
    let lines = format!("let mut {name}: Vec<_> = {iterator}{gap}.collect();{newline}{indentation}{name}.{sort};");
    let span = source.span(expr);
    if span.start == start.start {
        proposal.replace(span, format!("{lines}{newline}{indentation}{replacement}"));
    } else {
        proposal.replace(start, format!("{lines}{newline}{indentation}"));
        proposal.replace(span, *replacement);
    }
    Some(())
}

/// Whether `for`, or a function that takes any `IntoIterator`, gets the expression.
pub(super) fn takes_any_iterable(expr: &SyntaxNode) -> bool {
    let is_adapter = |call: SyntaxNode| {
        let name = ast::MethodCallExpr::cast(call).and_then(|it| it.name_ref());
        name.is_some_and(|it| matches!(it.text(), "chain" | "extend" | "zip"))
    };
    let is_explicit = crate::syntax::next_call(expr).is_some_and(|it| crate::syntax::method_name(&it) == "into_iter");
    is_explicit
        || expr.parent().is_some_and(|parent| match parent.kind() {
            SyntaxKind::FOR_EXPR => true,
            SyntaxKind::ARG_LIST => parent.parent().is_some_and(is_adapter),
            _ => false,
        })
}

/// Whether the expression only names values. A call may yield a temporary that a `let` would drop too early.
pub(super) fn has_no_call(expr: &SyntaxNode) -> bool {
    use SyntaxKind::{AWAIT_EXPR, CALL_EXPR, MACRO_EXPR, METHOD_CALL_EXPR};
    !expr.descendants().any(|it| matches!(it.kind(), AWAIT_EXPR | CALL_EXPR | MACRO_EXPR | METHOD_CALL_EXPR))
}

fn statement_that_starts_with(source: &Source<'_>, expr: &SyntaxNode) -> Option<SyntaxNode> {
    use SyntaxKind as Kind;
    let parent = expr.parent()?;
    let is_first = || parent.children().find(|it| ast::Expr::can_cast(it.kind())).as_ref() == Some(expr);
    let next = match parent.kind() {
        Kind::STMT_LIST => {
            let has_attributes = ast::AnyHasAttrs::cast(expr.clone()).is_some_and(|it| it.attrs().next().is_some());
            return (!has_attributes && !source.text_of(expr).starts_with('#')).then(|| expr.clone());
        }
        Kind::EXPR_STMT | Kind::LET_EXPR | Kind::PAREN_EXPR | Kind::REF_EXPR | Kind::RETURN_EXPR | Kind::TRY_EXPR => {
            parent
        }
        Kind::FIELD_EXPR | Kind::FOR_EXPR | Kind::LET_STMT | Kind::MATCH_EXPR | Kind::METHOD_CALL_EXPR
            if is_first() =>
        {
            parent
        }
        Kind::IF_EXPR if is_first() => parent,
        Kind::ARG_LIST => {
            let call = ast::CallableExpr::cast(parent.parent()?).filter(|it| !source.is_macro(it.syntax()))?;
            let callee = call.syntax().children().find(|it| ast::Expr::can_cast(it.kind()))?;
            let mut earlier = call.arg_list()?.args().map(|it| it.syntax().clone()).take_while(|it| it != expr);
            (has_no_call(&callee) && earlier.all(|it| has_no_call(&it))).then(|| call.syntax().clone())?
        }
        _ => return None,
    };
    statement_that_starts_with(source, &next)
}

/// The comments above a statement are about it, and may be a suppression, so they must stay next to it.
fn above_comments(source: &Source<'_>, statement: &SyntaxNode) -> Option<Span> {
    let mut first = statement.first_token()?;
    while let Some(gap) = first.prev_token().filter(|it| it.kind() == SyntaxKind::WHITESPACE)
        && gap.text().matches('\n').count() == 1
        && let Some(comment) = gap.prev_token().filter(|it| it.kind() == SyntaxKind::COMMENT)
        && source.indentation(comment.text_range().start().into()).is_some()
    {
        first = comment;
    }
    let start = first.text_range().start().into();
    Some(source.between(start, start))
}
