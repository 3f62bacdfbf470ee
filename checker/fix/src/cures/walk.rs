//! Sorts the walk of a hash table where it starts.

use det_check_ir::remark::Reader;
use det_check_ir::{Ty, TyKind};
use ra_ap_syntax::ast::{self, AstNode, HasArgList};
use ra_ap_syntax::{SyntaxKind, SyntaxNode};

use super::hoisting::{Hoisted, has_no_call, hoist, takes_any_iterable};
use crate::proposal::{Attempt, Cure, Proposal};
use crate::site::Site;
use crate::syntax::{is_postfix, method_name, name_of, next_call};
use crate::types::{Order, Table};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Yields {
    /// Keys or a set's elements, or values where the keys have no order.
    Singles,
    Pairs,
    /// Values, which are to be taken from the sorted pairs.
    Values,
}

struct Walk {
    /// The iterator, or the table where that stands for one.
    expr: SyntaxNode,
    /// The code for an iterator over what is sorted.
    iterator: String,
    yields: Yields,
    /// Of what is compared.
    order: Order,
    is_copy: bool,
    /// `expr` is the table, so its replacement need not be an iterator.
    is_table: bool,
    /// It may borrow from a temporary.
    has_temporary: bool,
    /// Equal elements can occur, which a sorted set would drop.
    has_repeats: bool,
    title: String,
    name: String,
}

pub(crate) fn propose(site: &Site<'_>) -> Attempt<Vec<Proposal>> {
    let table = site.table().ok_or(None)?;
    let subject = site.source.at::<ast::Expr>(site.leak.subject).ok_or(None)?;
    let walk = match next_call(subject.syntax()).filter(|it| site.source.span(it.syntax()) == site.origin) {
        Some(call) => by_method(site, table, &subject, &call),
        None => by_table(site, table, subject),
    };
    let walk = walk.ok_or(None)?;
    if walk.order == Order::Absent {
        return Err(Some("the table's keys are not known to be `Ord`".to_owned()));
    }
    if has_named_type(site, &walk.expr) {
        return Err(Some("the type of the iterator is written out elsewhere".to_owned()));
    }
    let mut all = [before(site, &walk), within(site, &walk)];
    if walk.expr.parent().is_none_or(|it| it.kind() != SyntaxKind::FOR_EXPR) {
        all.reverse();
    }
    Ok(all.into_iter().flatten().collect())
}

fn by_method(site: &Site<'_>, table: Table, subject: &ast::Expr, call: &ast::MethodCallExpr) -> Option<Walk> {
    let (method, source) = (method_name(call), site.source);
    let whole = source.text_of(call.syntax());
    let by_value = !matches!(site.types.kind(site.type_of(subject.syntax())?), TyKind::Ref { .. })
        && (method.starts_with("into_") || method == "drain");
    let mut walk = Walk::new(site, table, call.syntax(), whole.to_owned(), by_value || method == "drain");
    walk.has_temporary = (!by_value || method == "drain") && !has_no_call(subject.syntax());
    walk.has_temporary |= !has_no_call(call.arg_list()?.syntax());
    let pairs = match method.as_str() {
        "iter" | "iter_mut" | "into_iter" | "drain" => return Some(walk),
        "keys" | "into_keys" => {
            return Some(Walk { yields: Yields::Singles, title: sorting(site, "keys", ""), ..walk });
        }
        "union" | "intersection" | "difference" | "symmetric_difference" => {
            return Some(Walk { title: format!("sort the {}", method.replace('_', " ")), name: method, ..walk });
        }
        "values" => "iter",
        "values_mut" => "iter_mut",
        "into_values" => "into_iter",
        _ => return None,
    };
    if walk.order == Order::Absent && site.order(table.value?) == Order::Whole {
        let title = sorting(site, "values", "");
        return Some(Walk { yields: Yields::Singles, order: Order::Whole, has_repeats: true, title, ..walk });
    }
    let up_to_name = source.between(source.span(call.syntax()).start, source.span(call.name_ref()?.syntax()).start);
    Some(Walk { iterator: format!("{}{pairs}()", source.text(up_to_name)), yields: Yields::Values, ..walk })
}

/// The table itself is given to `for`, to a function that takes any iterable, or to a formatter.
fn by_table(site: &Site<'_>, table: Table, subject: ast::Expr) -> Option<Walk> {
    let expr = subject.syntax().parent().and_then(ast::RefExpr::cast).map_or(subject, ast::Expr::RefExpr);
    let is_shown = match site.reader() {
        Reader::Direct => false,
        Reader::Trait(name) if matches!(name.as_str(), "Debug" | "Serialize") => true,
        _ => return None,
    };
    let parent = expr.syntax().parent()?;
    let is_argument = parent.kind() == SyntaxKind::ARG_LIST;
    let is_nested = table.value.is_some_and(|it| !site.types.tables_in(it).is_empty());
    let is_only_cause = site.leak.cause.as_ref().is_some_and(|it| it.culprits.len() == 1) && !is_nested;
    if !(is_argument || parent.kind() == SyntaxKind::FOR_EXPR) || is_shown && !is_only_cause {
        return None;
    }
    let (place, mutability) = match &expr {
        ast::Expr::RefExpr(it) => (it.expr()?, Some(it.mut_token().is_some())),
        _ => match site.code.types_at(site.source.span(expr.syntax())).last().map(|ty| site.types.kind(ty))? {
            TyKind::Ref { mutable, .. } => (expr.clone(), Some(mutable)),
            _ => (expr.clone(), None),
        },
    };
    let method = match mutability {
        Some(true) if !is_shown => "iter_mut",
        None if !is_shown => "into_iter",
        _ => "iter",
    };
    let text = site.source.text_of(place.syntax());
    let iterator = if is_postfix(&place) { format!("{text}.{method}()") } else { format!("({text}).{method}()") };
    // A formatter or a serialiser takes a reference, which therefore stays.
    let replaced = if is_shown { place.syntax() } else { expr.syntax() };
    let is_by_reference = matches!(expr, ast::Expr::RefExpr(_)) || site.source.is_macro(&parent.parent()?);
    let walk = Walk::new(site, table, replaced, iterator, method == "into_iter");
    let has_temporary = is_shown || method != "into_iter" && !has_no_call(place.syntax());
    (!is_shown || is_by_reference).then_some(Walk { is_table: true, has_temporary, ..walk })
}

impl Walk {
    fn new(site: &Site<'_>, table: Table, expr: &SyntaxNode, iterator: String, by_value: bool) -> Walk {
        let (yields, title) = match table.value {
            Some(_) => (Yields::Pairs, sorting(site, "entries", " by key")),
            None => (Yields::Singles, sorting(site, "elements", "")),
        };
        let name = subject_name(site).filter(|it| it != "self");
        Walk {
            expr: expr.clone(),
            iterator,
            yields,
            order: site.order(table.key),
            is_copy: !by_value || site.types.is_copy(table.key),
            is_table: false,
            has_temporary: false,
            has_repeats: false,
            title,
            name: name
                .map_or("sorted".to_owned(), |it| format!("sorted_{}", it.trim_start_matches("r#").to_lowercase())),
        }
    }
}

fn subject_name(site: &Site<'_>) -> Option<String> {
    name_of(site.source.at::<ast::Expr>(site.leak.subject)?.syntax())
}

fn sorting(site: &Site<'_>, what: &str, how: &str) -> String {
    format!("sort the {what}{}{how}", subject_name(site).map(|it| format!(" of `{it}`")).unwrap_or_default())
}

/// Whether the iterator goes into a field, a typed variable or a result that does not hide its type.
fn has_named_type(site: &Site<'_>, expr: &SyntaxNode) -> bool {
    let last = std::iter::successors(Some(expr.clone()), |it| next_call(it).map(|it| it.syntax().clone())).last();
    let Some((last, parent)) = last.and_then(|it| Some((it.clone(), it.parent()?))) else { return false };
    let is_still_there = |ty| site.type_of(expr).is_some_and(|own| mentions(site, ty, own));
    let is_named = match parent.kind() {
        SyntaxKind::RECORD_EXPR_FIELD => true,
        SyntaxKind::LET_STMT => ast::LetStmt::cast(parent).is_some_and(|it| it.ty().is_some()),
        SyntaxKind::STMT_LIST | SyntaxKind::RETURN_EXPR => {
            let function = site.types.program.function(site.function);
            !function.hides_result && is_still_there(function.result)
        }
        SyntaxKind::ARG_LIST => {
            let callee = parent.parent().and_then(ast::CallExpr::cast).and_then(|it| it.expr());
            let is_constructor = |name: String| name.starts_with(char::is_uppercase);
            callee.and_then(|it| name_of(it.syntax())).is_some_and(is_constructor)
        }
        _ => false,
    };
    is_named
        && site
            .type_of(&last)
            .is_some_and(|ty| is_still_there(ty) && site.types.table(site.types.referent(ty)).is_none())
}

fn mentions(site: &Site<'_>, ty: Ty, part: Ty) -> bool {
    ty == part || site.types.parts(ty).into_iter().any(|it| mentions(site, it, part))
}

/// Collects and sorts before the statement.
fn before(site: &Site<'_>, walk: &Walk) -> Option<Proposal> {
    let has_ties = || site.leak.ties.iter().any(Option::is_some);
    if walk.has_temporary || walk.order == Order::Custom && has_ties() {
        return None;
    }
    let (source, mut proposal) = (site.source, Proposal::new(Cure::SortBeforeWalk, walk.title.clone()));
    let name = &source.unused_name(&walk.expr, &walk.name);
    let sort = match walk.yields {
        Yields::Singles => "sort()",
        _ if walk.is_copy => "sort_by_key(|entry| entry.0)",
        _ => "sort_by(|a, b| a.0.cmp(&b.0))",
    };
    let pattern = walk.expr.parent().and_then(ast::ForExpr::cast).and_then(|it| it.pat());
    let replacement = &match (walk.yields, pattern) {
        (Yields::Values, Some(pattern)) => {
            proposal.replace(source.span(pattern.syntax()), format!("(_, {})", source.text_of(pattern.syntax())));
            name.clone()
        }
        (Yields::Values, None) => format!("{name}.into_iter().map(|(_, value)| value)"),
        _ if walk.is_table || takes_any_iterable(&walk.expr) => name.clone(),
        _ => format!("{name}.into_iter()"),
    };
    hoist(source, &walk.expr, &Hoisted { name, iterator: &walk.iterator, sort, replacement }, &mut proposal)?;
    proposal.is_sure = walk.order == Order::Whole;
    Some(proposal)
}

/// Collects into a sorted table in the middle of the expression.
fn within(site: &Site<'_>, walk: &Walk) -> Option<Proposal> {
    if walk.order != Order::Whole || walk.has_repeats {
        return None;
    }
    let (source, mut proposal) = (site.source, Proposal::new(Cure::SortInWalk, walk.title.clone()));
    let (path, ty) = match walk.yields {
        Yields::Singles => ("std::collections::BTreeSet", "BTreeSet<_>"),
        Yields::Pairs | Yields::Values => ("std::collections::BTreeMap", "BTreeMap<_, _>"),
    };
    let gap = chain_gap(site, &walk.expr);
    let end = match walk.yields {
        Yields::Values => format!("{gap}.into_values()"),
        _ if walk.is_table || takes_any_iterable(&walk.expr) => String::new(),
        _ => format!("{gap}.into_iter()"),
    };
    let (span, old) = (source.span(&walk.expr), source.text_of(&walk.expr));
    // Only the part that differs is replaced, so that an edit inside the receiver can be made too.
    let same = old.char_indices().zip(walk.iterator.chars()).find(|((_, old), new)| old != new);
    let same = same.map_or(old.len().min(walk.iterator.len()), |((at, _), _)| at);
    let same = if same == old.len() { same } else { old[..same].rfind('.').unwrap_or(0) };
    let text = format!("{}{gap}.collect::<{ty}>(){end}", &walk.iterator[same..]);
    proposal.replace_using(source.between(span.start + same as u32, span.end), text, &[path]);
    Some(proposal)
}

/// What goes before each dot: nothing, or a line break if the chain has its calls on lines of their own.
fn chain_gap(site: &Site<'_>, expr: &SyntaxNode) -> String {
    let calls = [next_call(expr), ast::MethodCallExpr::cast(expr.clone())].into_iter().flatten();
    let indentation =
        calls.filter_map(|it| site.source.indentation(it.dot_token()?.text_range().start().into())).next();
    indentation.map(|it| format!("{}{it}", site.source.newline())).unwrap_or_default()
}
