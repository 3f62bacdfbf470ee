//! Sorts the `Vec` that a walk is collected into, right after its `let`.

use det_check_ir::Rule;
use det_check_ir::remark::Reader;
use ra_ap_syntax::ast::{self, AstNode, HasName};
use ra_ap_syntax::{SyntaxKind, SyntaxNode};

use super::listing::is_entry;
use crate::proposal::{Cure, Proposal};
use crate::site::Site;
use crate::syntax::{method_name, next_call};
use crate::types::Order;

/// These take each element by itself, and keep its type.
const KEEPING: [&str; 5] = ["cloned", "collect", "copied", "filter", "into_iter"];
const MAPPING: [&str; 2] = ["filter_map", "map"];
/// These only get a listing or its entries out of a `Result`.
const UNWRAPPING: [&str; 6] = ["context", "expect", "flatten", "map_err", "unwrap", "with_context"];

pub(crate) fn propose(site: &Site<'_>) -> Option<Proposal> {
    let source = site.source;
    let mut value = source.at::<ast::Expr>(site.origin).filter(|_| *site.reader() == Reader::Direct)?.syntax().clone();
    let start = ast::MethodCallExpr::cast(value.clone()).map(|it| method_name(&it));
    let mut has_pairs = start.is_some_and(|it| matches!(it.as_str(), "iter" | "into_iter" | "drain"));
    while let Some(next) = onward(site, &value, &mut has_pairs) {
        value = next;
    }
    let statement = ast::LetStmt::cast(value.parent()?).filter(|it| !source.text_of(it.syntax()).starts_with('#'))?;
    let ast::Pat::IdentPat(variable) = statement.pat()? else { return None };
    let element = site.types.standard(site.type_of(&value)?, "Vec")?;

    // A closure on the way may have effects, or show the elements.
    if site.leak.uses.iter().any(|it| source.span(&value).contains(*it)) {
        return None;
    }
    let key = site.table().filter(|it| has_pairs && it.value.is_some() && site.order(it.key) == Order::Whole);
    let (sort, how) = match key.and_then(|_| site.types.parts(element).first().copied()) {
        Some(key) if site.types.is_copy(key) => ("sort_by_key(|entry| entry.0)", " by key"),
        Some(_) => ("sort_by(|a, b| a.0.cmp(&b.0))", " by key"),
        None if is_entry(site, element) => ("sort_by_key(|entry| entry.path())", " by path"),
        None if site.order(element) == Order::Whole => ("sort()", ""),
        None => return None,
    };
    let name = variable.name()?;
    let mut proposal = Proposal::new(Cure::SortCollected, format!("sort `{name}`{how}"));
    let indentation = source.indentation(statement.let_token()?.text_range().start().into())?;
    proposal
        .replace(source.end_of_line(statement.syntax())?, format!("{}{indentation}{name}.{sort};", source.newline()));
    if variable.mut_token().is_none() {
        proposal.replace(source.before(variable.syntax()), "mut ");
    }
    Some(proposal)
}

fn onward(site: &Site<'_>, expr: &SyntaxNode, has_pairs: &mut bool) -> Option<SyntaxNode> {
    let is_listing = site.rule == Rule::FsOrder;
    let Some(call) = next_call(expr) else {
        let is_before_collecting = site.type_of(expr).is_some_and(|ty| site.types.standard(ty, "Result").is_some());
        return expr.parent().filter(|it| is_listing && is_before_collecting && it.kind() == SyntaxKind::TRY_EXPR);
    };
    let name = method_name(&call);
    let yields_results = || {
        let item = site.type_of(expr).and_then(|ty| site.types.program.item_type(ty));
        item.is_some_and(|it| ["Result", "ReadDir"].iter().any(|name| site.types.standard(it, name).is_some()))
    };
    *has_pairs &= KEEPING.contains(&name.as_str());
    let is_unwrapping = is_listing && UNWRAPPING.contains(&name.as_str()) && yields_results();
    (KEEPING.contains(&name.as_str()) || MAPPING.contains(&name.as_str()) || is_unwrapping)
        .then(|| call.syntax().clone())
}
