//! Names the declarations behind an origin, and the change to them that cures it.

use std::collections::BTreeMap;

use det_check_ir::remark::{Culprit, Name, Reader};
use det_check_ir::{Step, StepKind};

use super::origin::Origin;
use super::{code, path};
use crate::diagnostic::{Cause, Label};
use crate::text::{article, listed, printable};

pub(super) const FIXED_HASHER: &str = "`BuildHasherDefault<DefaultHasher>`";

pub(super) fn of(origin: &Origin<'_>, steps: &[Step]) -> Cause {
    let culprits = culprits(origin);
    let declared = || culprits.iter().filter_map(|it| Some((it.declaration.as_ref()?, &it.type_name)));
    let mut names: Vec<_> = declared().map(|(it, _)| origin.name_of(&it.name)).collect();
    names.dedup();
    let mut declarations: Vec<_> = declared()
        .filter_map(|(it, ty)| {
            let verb = if matches!(it.name, Name::Variable(_)) { "made" } else { "declared" };
            let text = match it.is_nested {
                true => format!("the `{ty}` in {} is {verb} here", origin.name_of(&it.name)),
                false => format!("{}, {} `{ty}`, is {verb} here", origin.name_of(&it.name), article(ty)),
            };
            Some(Label::new(it.span?, text))
        })
        .collect();
    declarations.dedup_by_key(|label| label.span);
    Cause {
        name: printable(&if names.is_empty() { origin.call() } else { listed(&names) }),
        cure: change(origin, steps, false).map(|it| printable(&it)),
        declarations,
        is_evident: matches!(culprits[..], [only] if origin.spells_out(only)),
    }
}

/// The change of types that takes the order out of every table at the origin, if the user can make it.
/// With `is_brief`, a table has the name that it has at the origin.
pub(super) fn change(origin: &Origin<'_>, steps: &[Step], is_brief: bool) -> Option<String> {
    // A library's signature fixes the type of what it is given.
    origin.cause.filter(|it| !matches!(it.reader, Reader::Assumed(_)))?;
    let culprits = culprits(origin);
    let mut names_by_change: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for culprit in &culprits {
        let (table, declaration) =
            (culprit.table.as_ref()?, culprit.declaration.as_ref().filter(|it| it.span.is_some())?);
        let brief = origin.subject().filter(|_| is_brief && culprits.len() == 1 && origin.spells_out(culprit));
        let name = brief
            .as_deref()
            .and_then(code::place_name)
            .map_or_else(|| origin.name_of(&declaration.name), |it| format!("`{it}`"));
        let name = if declaration.is_nested { format!("the `{}` in {name}", culprit.type_name) } else { name };
        // A sorted set would drop the elements that tie.
        let can_be_sorted = !(table.lacks_ord || table.is_set && ties_by_own_order(origin, steps));
        let kind = if table.is_set { "Set" } else { "Map" };
        let change = match culprit.type_name.starts_with("Hash") {
            _ if can_be_sorted => ("make", format!("a `BTree{kind}`")),
            true => ("give", format!("the hasher {FIXED_HASHER} in place of {}", hasher(culprit))),
            false => ("make", format!("an `indexmap::Index{kind}`")),
        };
        let names = names_by_change.entry(change).or_default();
        names.extend((!names.contains(&name)).then_some(name));
    }
    let clause = |((verb, object), names): (&(&str, String), &Vec<String>)| {
        format!("{verb} {}{} {object}", if names.len() > 1 { "each of " } else { "" }, listed(names))
    };
    Some(names_by_change.iter().rev().map(clause).collect::<Vec<_>>().join(", and "))
}

/// Whether a sort, `min` or `max` without a key of its own left ties.
pub(super) fn ties_by_own_order(origin: &Origin<'_>, steps: &[Step]) -> bool {
    path::step(steps, StepKind::Ties).is_some_and(|step| {
        origin.sources.text(step.span).ends_with("()") && !code::is_closure(origin.sources.text(step.span))
    })
}

pub(super) fn hasher(culprit: &Culprit) -> String {
    let named = culprit.table.as_ref().and_then(|it| it.hasher.as_ref());
    named.map_or("`RandomState`".to_owned(), |(name, krate)| format!("`{name}` from `{krate}`"))
}

/// In the order of their names, since that of their spans is an accident of loading.
fn culprits<'a>(origin: &Origin<'a>) -> Vec<&'a Culprit> {
    let mut all: Vec<_> = origin.cause.into_iter().flat_map(|it| &it.culprits).collect();
    all.sort_by_cached_key(|it| {
        it.declaration.as_ref().map(|it| (origin.name_of(&it.name), it.span.map(|span| origin.sources.sort_key(span))))
    });
    all
}
