//! The edits to the types and the constructors of tables.

use std::collections::BTreeSet;

use det_check_ir::remark::Reader;
use det_check_ir::{Handle, Span, Ty};
use ra_ap_syntax::ast::{self, AstNode, HasArgList, HasGenericArgs};
use ra_ap_syntax::{SyntaxKind, SyntaxNode};

use super::flow::{Flows, Node, Slot, typed};
use super::mentions::{Mention, Mentions, type_arguments};
use crate::proposal::{Attempt, Cure, Proposal, last_name};
use crate::site::Site;
use crate::syntax::{method_name, next_call, tokens};
use crate::types::Order;
use crate::types::Types;

/// The functions that `BTreeMap` or `BTreeSet` has too, and `with_capacity`, which becomes `new`.
const SHARED_FUNCTIONS: &str = "clear contains contains_key difference entry get get_key_value get_mut insert \
    intersection into_keys into_values is_disjoint is_empty is_subset is_superset iter iter_mut keys len new remove \
    remove_entry replace retain symmetric_difference take union values values_mut with_capacity";
const ITERATORS: &str = "Entry IntoIter IntoKeys IntoValues Iter IterMut Keys Values ValuesMut";
const HASHER: &str = "BuildHasherDefault<DefaultHasher>";
const HASHER_PATHS: [&str; 2] = ["std::hash::BuildHasherDefault", "std::collections::hash_map::DefaultHasher"];

pub(crate) fn propose(site: &Site<'_>, flows: &Flows) -> Attempt {
    let seeds = seeds(site).ok_or(None)?;
    let keys = seeds.iter().filter_map(|(_, ty)| site.types.table(*ty));
    let is_sorted = keys.map(|it| site.order(it.key)).max() == Some(Order::Whole);
    let class = flows.class(site.types.program, site.code, seeds);
    let mut mentions = Mentions::new(site);
    // The class is in the order of handles, which must not show.
    class.iter().filter_map(|node| mentions.add(*node).err()).min().map_or(Ok(()), Err)?;
    mentions.all.sort_by_key(|it| it.source.span(it.segment.syntax()));
    let first = mentions.all.first().ok_or(None)?;
    let kinds: BTreeSet<_> =
        mentions.all.iter().filter_map(|it| Some(site.types.table(it.table)?.sorted_path())).collect();
    let name = mentions.item_names.first().or(mentions.variable_names.first());
    let is_one = class.iter().all(|(_, table)| *table == first.table);
    let name = name
        .filter(|_| is_one)
        .map_or(if is_one { "the table" } else { "each table" }.to_owned(), |(_, it)| format!("`{it}`"));

    let mut proposal = if is_sorted {
        let kinds: Vec<_> = kinds.iter().map(|it| format!("a `{}`", last_name(it))).collect();
        let mut proposal = Proposal::new(Cure::SortedTable, format!("make {name} {}", kinds.join(" or ")));
        let functions = class.iter().flat_map(|it| flows.methods(it));
        functions.filter_map(|(name, span)| check_function(site, name, *span).err()).min().map_or(Ok(()), Err)?;
        mentions.all.iter().try_for_each(|it| make_sorted(site, it, &mut proposal))?;
        // An iterator's type may be written out, or a generic table used where its keys have no order.
        let names_parts =
            |it: &Mention<'_>| ["hash_map::", "hash_set::"].iter().any(|path| site.files.has(it.source.file, path));
        proposal.is_sure = !mentions
            .all
            .iter()
            .any(|it| names_parts(it) && has_named_iterator(site, it.table) || is_generic(site, it.table));
        proposal
    } else {
        let mut proposal = Proposal::new(Cure::FixedHasher, format!("give {name} a hasher with a fixed seed"));
        let has_type = |table| mentions.all.iter().any(|it| it.table == table && constructor(it).is_none());
        mentions.all.iter().try_for_each(|it| fix_hasher(site, it, has_type(it.table), &mut proposal))?;
        proposal
    };
    proposal.is_sure &= mentions.is_sure;
    Ok(proposal)
}

/// The tables whose order is the origin's.
fn seeds(site: &Site<'_>) -> Option<Vec<Node>> {
    let (types, program) = (site.types, site.types.program);
    let is_direct = *site.reader() == Reader::Direct;
    let at = |span| {
        let tables = |(slot, ty): (Slot, Ty)| {
            let all = types.tables_in(ty);
            all.iter().take(if is_direct { 1 } else { all.len() }).map(|table| (slot, *table)).collect::<Vec<_>>()
        };
        site.code.at(span).iter().flat_map(|(_, expr)| tables(typed(expr))).collect::<Vec<_>>()
    };
    let mut seeds = at(site.leak.subject);
    if is_direct && !seeds.is_empty() {
        return Some(seeds);
    }
    for culprit in &site.leak.cause.as_ref()?.culprits {
        let span = culprit.declaration.as_ref().and_then(|it| it.span);
        let mut found = span.map(at).unwrap_or_default();
        for id in program.adts().iter().filter(|_| span.is_some()) {
            for (variant, fields) in (0..).zip(&program.adt(*id).variants) {
                for (index, field) in (0..).zip(&fields.fields) {
                    let tables = types.tables_in(field.ty);
                    if !tables.is_empty() && program.field_span(*id, variant, index) == span {
                        found.extend(tables.iter().map(|table| (Slot::Field(*id, variant, index), *table)));
                    }
                }
            }
        }
        if found.is_empty() && at(site.leak.subject).is_empty() {
            return None;
        }
        seeds.extend(found);
    }
    (!seeds.is_empty()).then_some(seeds)
}

/// The identities of the key types of the tables that the type of some field or result may be an iterator over.
pub(crate) fn keys_of_named_iterators(types: &Types<'_>) -> BTreeSet<u64> {
    let (program, functions) = (types.program, types.program.functions());
    let results = functions.iter().map(|id| program.function(*id)).filter(|it| !it.hides_result);
    let mut pending: Vec<Ty> = results.map(|it| it.result).collect();
    for id in program.adts().iter() {
        pending.extend(program.adt(*id).variants.iter().flat_map(|it| &it.fields).map(|it| it.ty));
    }
    let all = std::iter::from_fn(|| pending.pop().inspect(|it| pending.extend(types.parts(*it))));
    let keys = all.filter_map(|ty| ITERATORS.split(' ').find_map(|name| types.standard(ty, name)));
    keys.map(|key| program.identity(Handle::Type(key))).collect()
}

fn has_named_iterator(site: &Site<'_>, table: Ty) -> bool {
    let key = site.types.table(table).map(|it| site.types.program.identity(Handle::Type(it.key)));
    key.is_some_and(|it| site.iterated_keys.contains(&it))
}

fn is_generic(site: &Site<'_>, ty: Ty) -> bool {
    let has_parameter = |key| {
        let mut pending = vec![key];
        std::iter::from_fn(|| pending.pop().inspect(|it| pending.extend(site.types.parts(*it))))
            .any(|it| matches!(site.types.kind(it), det_check_ir::TyKind::Param(_)))
    };
    site.types.table(ty).is_none_or(|it| has_parameter(it.key))
}

fn check_function(site: &Site<'_>, name: &str, span: Span) -> Result<(), String> {
    if !SHARED_FUNCTIONS.split(' ').any(|it| it == name) {
        return Err(format!("the table is used with `{name}`, which a sorted one lacks"));
    }
    let call = site.files.editable(span.file).ok().and_then(|it| it.at::<ast::MethodCallExpr>(span));
    if name == "entry" && call.is_some_and(|it| next_call(it.syntax()).is_none()) {
        return Err("the table's `Entry` is used by name".to_owned());
    }
    Ok(())
}

fn make_sorted(site: &Site<'_>, mention: &Mention<'_>, proposal: &mut Proposal) -> Attempt<()> {
    let (source, segment) = (mention.source, &mention.segment);
    let table = site.types.table(mention.table).ok_or_else(names_hasher)?;
    if hasher_argument(mention, table.value.is_some()).is_some() {
        return Err(names_hasher());
    }
    let (name, path) = (source.span(segment.name_ref().ok_or(None)?.syntax()), table.sorted_path());
    match segment.parent_path().qualifier() {
        Some(qualifier) if qualifier.to_string().ends_with("collections") => proposal.replace(name, last_name(path)),
        Some(qualifier) => proposal.replace_using(
            Span { start: source.span(qualifier.syntax()).start, ..name },
            last_name(path),
            &[path],
        ),
        None => {
            proposal.replace_using(name, last_name(path), &[path]);
            proposal.releases.push(name);
        }
    }
    if let Some((function, call)) = constructor(mention).filter(|(it, _)| it.text() == "with_capacity") {
        let arguments = call.and_then(|it| it.arg_list()).ok_or(None)?;
        let is_pure = |it: SyntaxNode| match ast::MethodCallExpr::cast(it.clone()) {
            Some(call) => matches!(method_name(&call).as_str(), "len" | "max" | "min"),
            None => !matches!(it.kind(), SyntaxKind::CALL_EXPR | SyntaxKind::MACRO_EXPR | SyntaxKind::TRY_EXPR),
        };
        if !arguments.syntax().descendants().all(is_pure) {
            return Err(Some("the table's capacity comes from a call".to_owned()));
        }
        let around =
            arguments.syntax().ancestors().find(|it| it.kind() == SyntaxKind::FN).unwrap_or(source.root.clone());
        let is_only_use = |name: SyntaxNode| tokens(&around).filter(|it| name.text() == it.text()).count() == 2;
        if arguments.syntax().descendants().filter(|it| it.kind() == SyntaxKind::PATH_EXPR).any(is_only_use) {
            return Err(Some("a variable serves only as the table's capacity".to_owned()));
        }
        proposal
            .replace(source.span_of(function.syntax().text_range().cover(arguments.syntax().text_range())), "new()");
    }
    Ok(())
}

/// `has_type` says that a type is written for the table, from which a constructor can take the hasher.
fn fix_hasher(site: &Site<'_>, mention: &Mention<'_>, has_type: bool, proposal: &mut Proposal) -> Attempt<()> {
    let (source, segment) = (mention.source, &mention.segment);
    let is_map = site.types.table(mention.table).ok_or_else(names_hasher)?.value.is_some();
    if hasher_argument(mention, is_map).is_some() {
        return Err(names_hasher());
    }
    match segment.generic_arg_list().and_then(|it| type_arguments(&it).last()) {
        Some(last) => proposal.replace_using(source.after(last.syntax()), format!(", {HASHER}"), &HASHER_PATHS),
        None if has_type => {}
        None => {
            let text = format!("::<{}, {HASHER}>", if is_map { "_, _" } else { "_" });
            proposal.replace_using(source.after(segment.syntax()), text, &HASHER_PATHS);
        }
    }
    let Some((function, call)) = constructor(mention) else { return Ok(()) };
    let new = match function.text() {
        "new" => "default",
        "from" => "from_iter",
        "with_capacity" => {
            let capacity = call.and_then(|it| it.arg_list()?.args().next()).ok_or(None)?;
            proposal.replace(source.after(capacity.syntax()), ", Default::default()");
            "with_capacity_and_hasher"
        }
        _ => return Ok(()),
    };
    proposal.replace(source.span(function.syntax()), new);
    Ok(())
}

/// The name of the function after the mention, and its call.
fn constructor(mention: &Mention<'_>) -> Option<(ast::NameRef, Option<ast::CallExpr>)> {
    let path = mention.segment.parent_path().parent_path()?;
    let expr = ast::PathExpr::cast(path.syntax().parent()?)?;
    Some((path.segment()?.name_ref()?, expr.syntax().parent().and_then(ast::CallExpr::cast)))
}

fn hasher_argument(mention: &Mention<'_>, is_map: bool) -> Option<ast::Type> {
    type_arguments(&mention.segment.generic_arg_list()?).nth(1 + usize::from(is_map))
}

fn names_hasher() -> Option<String> {
    Some("the table's type names a hasher".to_owned())
}
