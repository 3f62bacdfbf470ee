//! Adds a unique part to the key or the comparison of a sort, `min` or `max` that leaves ties.

use det_check_ir::{Span, Ty, TyKind};
use ra_ap_syntax::ast::{self, AstNode, HasName};

use super::listing::is_entry;
use crate::proposal::{Cure, Proposal};
use crate::site::Site;
use crate::syntax::{Source, is_postfix, method_name};
use crate::types::Order;

/// What tells elements apart.
#[derive(Clone, Copy)]
enum Unique {
    Whole(Ty),
    /// The key, which is first in a pair.
    Key(Ty),
    Path,
}

/// The code for the unique part of a closure's parameter.
struct Access {
    text: String,
    is_reference: bool,
}

pub(crate) fn propose(site: &Site<'_>) -> Option<Proposal> {
    let mut proposal = Proposal::new(Cure::TieBreak, String::new());
    for span in site.leak.ties.iter().copied().collect::<Option<Vec<_>>>()? {
        let by = match extend(site, span, &mut proposal)? {
            Unique::Whole(_) => "the whole element",
            Unique::Key(_) => "the map's key",
            Unique::Path => "the entry's path",
        };
        proposal.title = format!("break the ties by {by}");
    }
    Some(proposal)
}

fn extend(site: &Site<'_>, span: Span, proposal: &mut Proposal) -> Option<Unique> {
    let source = site.files.editable(span.file).ok()?;
    let closure = source.at::<ast::ClosureExpr>(span)?;
    let method = method_name(&ast::MethodCallExpr::cast(closure.syntax().ancestors().nth(2)?)?);
    let TyKind::Callable { params, .. } = site.types.kind(site.code.types_at(span).next()?) else { return None };
    let TyKind::Ref { target: element, .. } = site.types.kind(*params.first()?) else { return None };
    let unique = unique_part(site, element)?;
    let patterns: Vec<_> = closure.param_list()?.params().map(|it| it.pat()).collect::<Option<_>>()?;
    let body = match closure.body().filter(|_| closure.ret_type().is_none())? {
        ast::Expr::BlockExpr(block) => block.tail_expr()?,
        body => body,
    };
    let mut access = |pattern, wish| access(site, source, pattern, unique, wish, proposal);
    match &patterns[..] {
        [only] if method.ends_with("_key") => {
            let Access { text, is_reference } = access(only, "key")?;
            let part = match unique {
                Unique::Path => text,
                Unique::Whole(ty) | Unique::Key(ty) if site.types.is_copy(ty) => {
                    format!("{}{text}", if is_reference { "*" } else { "" })
                }
                Unique::Whole(ty) | Unique::Key(ty) => site.types.is_clone(ty).then(|| format!("{text}.clone()"))?,
            };
            match &body {
                ast::Expr::TupleExpr(tuple) => {
                    proposal.replace(source.after(tuple.fields().last()?.syntax()), format!(", {part}"));
                }
                _ => {
                    proposal.replace(source.before(body.syntax()), "(");
                    proposal.replace(source.after(body.syntax()), format!(", {part})"));
                }
            }
        }
        [first, second] if method.ends_with("_by") && is_postfix(&body) => {
            let (first, second) = (access(first, "key_a")?, access(second, "key_b")?);
            let is_shared = matches!(unique, Unique::Key(ty) if matches!(site.types.kind(ty), TyKind::Ref { .. }));
            let borrow = if second.is_reference || is_shared { "" } else { "&" };
            let call = format!(".then_with(|| {}.cmp({borrow}{}))", first.text, second.text);
            proposal.replace(source.after(body.syntax()), call);
        }
        _ => return None,
    }
    Some(unique)
}

fn unique_part(site: &Site<'_>, element: Ty) -> Option<Unique> {
    let (types, bare) = (site.types, site.types.referent(element));
    if is_entry(site, bare) {
        return Some(Unique::Path);
    }
    let is = |part: Ty, wanted: Ty| types.referent(part) == types.referent(wanted);
    if let (TyKind::Tuple(parts), Some(table)) = (types.kind(element), site.table())
        && let ([key, value], Some(wanted)) = (&*parts, table.value)
        && is(*key, table.key)
        && is(*value, wanted)
        && !(is(*key, *value) && site.order(element) == Order::Whole)
        && site.order(*key) == Order::Whole
    {
        return Some(Unique::Key(*key));
    }
    (site.order(element) == Order::Whole).then_some(Unique::Whole(element))
}

/// A wildcard in the place of the key gets the name `wish`.
fn access(
    site: &Site<'_>,
    source: &Source<'_>,
    pattern: &ast::Pat,
    unique: Unique,
    wish: &str,
    proposal: &mut Proposal,
) -> Option<Access> {
    let (pattern, is_reference) = match pattern {
        ast::Pat::RefPat(it) => (it.pat()?, false),
        _ => (pattern.clone(), true),
    };
    let name = |it: &ast::IdentPat| {
        Some(it.name()?.to_string()).filter(|name| !name.starts_with('_') && it.ref_token().is_none())
    };
    match (&pattern, unique) {
        (ast::Pat::IdentPat(it), Unique::Whole(_)) => Some(Access { text: name(it)?, is_reference }),
        (ast::Pat::IdentPat(it), Unique::Key(_)) => {
            Some(Access { text: format!("{}.0", name(it)?), is_reference: false })
        }
        (ast::Pat::IdentPat(it), Unique::Path) => {
            Some(Access { text: format!("{}.path()", name(it)?), is_reference: false })
        }
        (ast::Pat::TuplePat(tuple), Unique::Key(key)) if is_reference || site.types.is_copy(key) => {
            let text = match tuple.fields().next()? {
                ast::Pat::IdentPat(it) => name(&it)?,
                ast::Pat::WildcardPat(it) => {
                    let name = source.unused_name(it.syntax(), wish);
                    proposal.replace(source.span(it.syntax()), &name);
                    name
                }
                _ => return None,
            };
            Some(Access { text, is_reference })
        }
        _ => None,
    }
}
