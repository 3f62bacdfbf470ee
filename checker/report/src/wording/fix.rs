//! Chooses the remedy that fits a source and the way that it took.

use det_check_ir::remark::{Cause, Reader};
use det_check_ir::{ApiExit, Flow, Rule, Source, Step, StepKind};

use super::cause::{self, FIXED_HASHER};
use super::origin::Origin;
use super::path;

pub(super) fn for_source(origin: &Origin<'_>, steps: &[Step]) -> String {
    let rule = origin.source.rule;
    if let Some(cause) = origin.cause.filter(|_| rule == Rule::HashOrder) {
        return for_hash_tables(origin, cause, steps);
    }
    if rule == Rule::Concurrency && origin.float_arithmetic(steps).is_some() {
        return "collect the terms in a fixed order, as `par_iter` and `collect` into a `Vec` do, and then add them one after another"
            .to_owned();
    }
    let advised = origin.advice.and_then(|it| it.help.as_ref()).map(|help| help.replace("{}", &origin.name()));
    let unique = if rule == Rule::FsOrder { "the entry's path" } else { "a name or an index" };
    if let Some(ties) = for_ties(origin, steps, unique) {
        return advised.map_or_else(|| ties.clone(), |advised| format!("{ties}; or {advised}"));
    }
    let hasher = origin
        .hasher()
        .map(|name| format!("replace the hasher `{name}` with one that has a fixed seed, such as {FIXED_HASHER}"));
    advised.or_else(|| for_dependency(origin)).or(hasher).unwrap_or_else(|| by_rule(origin).to_owned())
}

/// For a broken contract whose cause is another qualifier.
pub(super) fn by_qualifier(found: &str) -> String {
    if found.starts_with("order_nondet") {
        "sort the elements first, or weaken the qualifier".to_owned()
    } else {
        "use a more deterministic value, or weaken the qualifier".to_owned()
    }
}

/// The qualifier that tells callers the truth, if one function's result is all that the origin reaches.
pub(super) fn honest_qualifier(source: &Source, flows: &[Flow]) -> Option<&'static str> {
    let only_reorders = |step: &Step| {
        matches!(step.kind, StepKind::Passed | StepKind::Returned | StepKind::Collected | StepKind::Stored)
    };
    match flows {
        [flow] if flow.exit == Some(ApiExit::Result) && !source.order_only => Some("nondet"),
        [flow] if flow.exit == Some(ApiExit::Result) && flow.steps.iter().all(only_reorders) => Some("order_nondet"),
        _ => None,
    }
}

/// The user cannot change the code in which it starts.
fn for_dependency(origin: &Origin<'_>) -> Option<String> {
    let (package, name) = (&origin.inflow?.package, origin.name());
    Some(match origin.source.rule {
        Rule::HashOrder | Rule::FsOrder => {
            format!("sort what {name} yields, or use a part or a version of `{package}` that keeps an order")
        }
        Rule::Random | Rule::Time | Rule::Env | Rule::ProcessId | Rule::FsMetadata => {
            format!(
                "give `{package}` a fixed value for this if it takes one, or mark the call with `// det-check: input <reason>`"
            )
        }
        _ => return None,
    })
}

fn by_rule(origin: &Origin<'_>) -> &'static str {
    match origin.source.rule {
        Rule::FsOrder => "collect the entries and sort them by path first",
        Rule::Random => "use a generator with a fixed seed, or take the seed as an input",
        Rule::Address if origin.cause.is_some() => {
            "leave the pointer out of what is shown, or show an index or a name in its place"
        }
        Rule::Address => "use an index, a name or a counter to identify the value",
        Rule::ProcessId => "use a name or a counter that the program assigns itself",
        Rule::Time => "take the time as an argument, or mark a recorded reading with `// det-check: input <reason>`",
        Rule::Env => "take the value as an argument, or mark it with `// det-check: input <reason>`",
        Rule::Concurrency if origin.source.order_only => "sort the results, or put each in a slot of its own",
        Rule::Concurrency => "have each worker return its result, and combine those in a fixed order once all are done",
        Rule::FsMetadata => "use the file's contents or a fixed value instead",
        Rule::Network | Rule::ChildProcess => "if this is an input, mark it with `// det-check: input <reason>`",
        Rule::Foreign => "if the function is deterministic, list it under `input-functions` or give it a spec",
        Rule::Platform => "use a type or an algorithm that is specified to be the same everywhere",
        _ if origin.source.order_only => "sort the elements first",
        Rule::HashOrder => "sort the result, or give the library a table that keeps an order",
        _ => "keep the value out of the output, or make it `det` where it is declared",
    }
}

fn for_ties(origin: &Origin<'_>, steps: &[Step], unique: &str) -> Option<String> {
    path::step(steps, StepKind::Ties)?;
    Some(match cause::ties_by_own_order(origin, steps) {
        true => "the elements' own `Ord` leaves out a part of them, so compare by a key that has every part".to_owned(),
        false => format!("break the ties by also comparing something unique, such as {unique}"),
    })
}

fn for_hash_tables(origin: &Origin<'_>, cause: &Cause, steps: &[Step]) -> String {
    let tables = || cause.culprits.iter().filter_map(|it| it.table.as_ref());
    let (is_set, lacks_ord) = (tables().all(|it| it.is_set), tables().any(|it| it.lacks_ord));
    let mut change = cause::change(origin, steps, true);
    if let (Some(change), [only]) = (&mut change, &cause.culprits[..])
        && tables().all(|it| it.hasher.is_some() && !it.lacks_ord)
        && only.type_name.starts_with("Hash")
    {
        *change += &format!(", or replace its hasher, {}, with one that has a fixed seed", cause::hasher(only));
    }
    let local = match &cause.reader {
        Reader::Assumed(function) => {
            return format!(
                "sort what `{function}` makes of the table; if that never shows the order, give the function a spec"
            );
        }
        Reader::Trait(name) => {
            return change
                .unwrap_or_else(|| format!("give `{name}` a copy whose tables are a `BTreeMap` or a `BTreeSet`"));
        }
        Reader::Destructor => {
            let local = "take the elements out and sort them before they are dropped";
            return change.map_or(local.to_owned(), |change| format!("{change}, or {local}"));
        }
        Reader::Direct => for_ties(origin, steps, if is_set { "the whole element" } else { "the map's key" }),
    };
    let is_first = local.is_some() || cause.culprits.len() > 1;
    let local = local.unwrap_or_else(|| {
        let sort = match (is_set, lacks_ord) {
            (true, false) => "sort the elements first",
            (false, false) => "sort the entries by key first",
            (_, true) => "sort them by something unique first",
        };
        sort.to_owned()
    });
    match change {
        None => local,
        Some(change) if is_first => format!("{local}; or {change}"),
        Some(change) => format!("{change}, or {local}"),
    }
}
