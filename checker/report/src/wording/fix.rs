//! Chooses the remedy that fits a source and the way that it took.

use det_check_ir::{ApiExit, Flow, Rule, Source, Step, StepKind};

use super::{Origin, code, has};

pub(super) fn for_source(origin: &Origin<'_>, steps: &[Step]) -> String {
    let rule = origin.source.rule;
    if has(steps, StepKind::Ties) {
        let unique = match rule {
            Rule::FsOrder => "the entry's path",
            Rule::HashOrder if is_set(origin.source) => "the element itself",
            Rule::HashOrder => "the map's key",
            _ => "the whole element",
        };
        return format!("break ties by also comparing something unique, such as {unique}");
    }
    let fix = match rule {
        Rule::HashOrder => return for_hash_table(origin, steps),
        Rule::FsOrder => "collect the entries and sort them by path first",
        Rule::Random => "use a generator or hasher with a fixed seed, or take the seed as an input",
        Rule::Address => "use an index, a name or a counter to identify the value",
        Rule::ProcessId => "use a name or a counter that the program assigns itself",
        Rule::Time => "take the time as an argument, or mark a recorded reading with `// det-check: input <reason>`",
        Rule::Env => "take the value as an argument, or list the variable under `input-env`",
        Rule::Concurrency if origin.source.order_only => "sort the results, or put each in a slot of its own",
        Rule::Concurrency => "have each thread return its result, and combine them in a fixed order after joining",
        Rule::FsMetadata => "use the file's contents or a fixed value instead",
        Rule::Network | Rule::ChildProcess => "if this is an input, mark it with `// det-check: input <reason>`",
        Rule::Foreign => "if the function is deterministic, list it under `input-functions` or give it a spec",
        Rule::Platform => "use a type or an algorithm that is specified to be the same everywhere",
        _ if origin.source.order_only => "sort the elements first",
        _ => "keep the value out of the output, or make it `det` where it is declared",
    };
    fix.to_owned()
}

/// For a broken contract whose cause is another qualifier.
pub(super) fn by_qualifier(found: &str) -> String {
    if found.starts_with("order_nondet") {
        "sort the elements first, or weaken the qualifier".to_owned()
    } else {
        "use a more deterministic value, or weaken the qualifier".to_owned()
    }
}

/// The qualifier that tells callers the truth about a returned value.
pub(super) fn honest_qualifier(source: &Source, flow: &Flow) -> Option<&'static str> {
    let only_reorders = |step: &Step| {
        matches!(step.kind, StepKind::Passed | StepKind::Returned | StepKind::Collected | StepKind::Stored)
    };
    match flow.exit {
        Some(ApiExit::Result) if !source.order_only => Some("nondet"),
        Some(ApiExit::Result) if flow.steps.iter().all(only_reorders) => Some("order_nondet"),
        _ => None,
    }
}

fn for_hash_table(origin: &Origin<'_>, steps: &[Step]) -> String {
    let (sorted, contents) = if is_set(origin.source) { ("BTreeSet", "elements") } else { ("BTreeMap", "entries") };
    let subject = origin.subject();
    let replace = match subject.as_deref().and_then(code::place_name) {
        Some(name) => format!("make `{name}` a `{sorted}`"),
        None => format!("use a `{sorted}`"),
    };
    let is_reordering = |step: &&Step| !matches!(step.kind, StepKind::Origin | StepKind::Passed | StepKind::Returned);
    match steps.iter().find(is_reordering).map(|step| step.kind) {
        Some(StepKind::Collected) => format!("{replace}, or sort the result once it is collected"),
        Some(StepKind::EarlyExit) => format!("{replace}, or pick the least of the matching {contents} with `min`"),
        _ => format!("{replace}, or sort the {contents} first"),
    }
}

fn is_set(source: &Source) -> bool {
    source.name.contains("Set") || source.name.contains("_set")
}
