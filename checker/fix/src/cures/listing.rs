//! Sorts the listing of a folder where it is read.

use det_check_ir::{ExprKind, Ty};
use ra_ap_syntax::ast::{self, AstNode, HasName};
use ra_ap_syntax::{SyntaxKind, SyntaxNode};

use super::hoisting::{Hoisted, hoist, takes_any_iterable};
use crate::proposal::{Cure, Proposal};
use crate::site::Site;
use crate::syntax::{method_name, next_call};

/// A listing goes through so many expressions at most before it is read.
const MOST_STEPS: usize = 12;

pub(crate) fn propose(site: &Site<'_>) -> Option<Proposal> {
    let origin = site.source.at::<ast::Expr>(site.origin)?;
    let mut proposal = Proposal::new(Cure::SortBeforeWalk, "sort the folder's entries by path".to_owned());
    if site.type_of(origin.syntax()).and_then(|ty| site.types.name(ty)).is_some_and(|it| it == "WalkDir") {
        proposal.replace(site.source.after(origin.syntax()), ".sort_by_file_name()");
        return Some(proposal);
    }
    let way = std::iter::successors(Some(origin.syntax().clone()), |it| onward(site, it)).take(MOST_STEPS);
    let mut expr = way.into_iter().find(|it| is_read(it) && item(site, it).is_some())?;
    // Entries are simpler to sort than results.
    if let Some(call) = next_call(&expr).filter(|it| matches!(method_name(it).as_str(), "flatten" | "filter_map"))
        && item(site, call.syntax()).is_some_and(|it| is_entry(site, it))
    {
        expr = call.syntax().clone();
    }
    let sort = match is_entry(site, item(site, &expr)?) {
        true => "sort_by_key(|entry| entry.path())",
        false => "sort_by_key(|entry| entry.as_ref().map(|entry| entry.path()).ok())",
    };
    let iterator = site.source.text_of(&expr);
    let wish = if site.source.unused_name(&expr, "entries") == "entries" { "entries" } else { "sorted_entries" };
    let name = &site.source.unused_name(&expr, wish);
    let replacement = &if takes_any_iterable(&expr) { name.clone() } else { format!("{name}.into_iter()") };
    hoist(site.source, &expr, &Hoisted { name, iterator, sort, replacement }, &mut proposal)?;
    Some(proposal)
}

pub(super) fn is_entry(site: &Site<'_>, ty: Ty) -> bool {
    site.types.standard(ty, "DirEntry").is_some()
}

/// What the expression yields, if that is entries or the results of reading them.
fn item(site: &Site<'_>, expr: &SyntaxNode) -> Option<Ty> {
    let item = site.types.program.item_type(site.type_of(expr)?)?;
    is_entry(site, site.types.standard(item, "Result").unwrap_or(item)).then_some(item)
}

fn is_read(expr: &SyntaxNode) -> bool {
    next_call(expr).is_some() || takes_any_iterable(expr)
}

/// The next expression that has the listing: the one around it, or the only use of the variable that gets it.
fn onward(site: &Site<'_>, expr: &SyntaxNode) -> Option<SyntaxNode> {
    let parent = expr.parent()?;
    let patterns: Vec<SyntaxNode> = match parent.kind() {
        SyntaxKind::TRY_EXPR | SyntaxKind::PAREN_EXPR | SyntaxKind::METHOD_CALL_EXPR => return Some(parent),
        SyntaxKind::MATCH_ARM => return parent.ancestors().nth(2),
        SyntaxKind::LET_STMT | SyntaxKind::LET_EXPR => parent.children().take(1).collect(),
        SyntaxKind::MATCH_EXPR => {
            let arms = ast::MatchExpr::cast(parent.clone())?.match_arm_list()?.arms();
            arms.filter_map(|arm| Some(arm.pat()?.syntax().clone())).collect()
        }
        _ => return None,
    };
    let names: Vec<String> = (patterns.iter().flat_map(SyntaxNode::descendants))
        .filter_map(|it| Some(ast::IdentPat::cast(it)?.name()?.to_string()))
        .collect();
    let scope = parent.ancestors().find(|it| it.kind() == SyntaxKind::STMT_LIST)?;
    let is_use = |it: &SyntaxNode| {
        let has_listing = |ty| is_listing(site, ty) || site.types.parts(ty).into_iter().any(|it| is_listing(site, it));
        let is_variable =
            |(_, it): &(_, &det_check_ir::Expr)| !matches!(it.kind, ExprKind::Call { .. }) && has_listing(it.ty);
        it.kind() == SyntaxKind::PATH_EXPR
            && it.text_range().start() >= expr.text_range().end()
            && names.contains(&it.to_string())
            && site.code.at(site.source.span(it)).iter().any(is_variable)
    };
    scope.descendants().find(is_use)
}

fn is_listing(site: &Site<'_>, ty: Ty) -> bool {
    site.types.standard(ty, "ReadDir").is_some()
}
