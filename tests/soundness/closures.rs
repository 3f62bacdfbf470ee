//! Composes a loop that goes on until nothing is left to do, with or without a flaw that lets the order show.

use fastrand::Rng;

use crate::generator::pick;
use crate::loops::Walk;
use crate::steps::Type;

/// `$in` is a list or a set of numbers.
pub(crate) fn compose(random: &mut Rng, input: Type) -> Option<Walk> {
    matches!(input, Type::List | Type::Set).then_some(())?;
    let (items, code) = pick(random, FORMS);
    let (guard, effect) = (pick(random, GUARDS), pick(random, EFFECTS));
    let (rule, result) = (pick(random, RULES), pick(random, RESULTS));
    let fill = |text: &str| {
        let text = text.replace("$guard", guard).replace("$effect", effect).replace("$rule", rule);
        text.replace("$edges", "HashSet::from([(n * 2 + 1) % 23, (n + 5) % 23, n / 2])")
    };
    let start = "let mut seen = BTreeSet::from([0u64]); let mut found = vec![0u64]; let (seen, found) = (&mut seen, &mut found);";
    let start = if code.contains("$rule") {
        "let mut seen = BTreeSet::from([1u64]); let mut found = vec![0u64];"
    } else {
        start
    };
    Some(Walk { ty: Type::List, items: fill(items), expression: format!("{{ {start} {} {result} }}", fill(code)) })
}

/// The items and the statements. `$guard` lets only a new `n` pass, which was reached `from` another.
const FORMS: &[(&str, &str)] = &[
    (
        "",
        "let mut work: Vec<(u64, u64)> = $in.iter().map(|n| (*n, 0)).collect(); while let Some((n, from)) = work.pop() { $guard { $effect work.extend($edges.into_iter().map(|next| (next, n))); } }",
    ),
    (
        "",
        "let mut work: VecDeque<u64> = $in.iter().copied().collect(); while let Some(from) = work.pop_front() { let n = from; for n in $edges { $guard { $effect work.push_back(n); } } }",
    ),
    ("", "for from in $in.iter().copied() { let n = from % 4; $guard { $effect } }"),
    (
        "fn reach$id(n: u64, from: u64, seen: &mut BTreeSet<u64>, found: &mut Vec<u64>) {\n    $guard { $effect for next in $edges { reach$id(next, n, seen, found); } }\n}",
        "for n in $in.iter().copied().take(1) { reach$id(n, 0, seen, found); }",
    ),
    (
        "fn mark$id(n: u64, from: u64, seen: &mut BTreeSet<u64>, found: &mut Vec<u64>) {\n    $guard { $effect }\n}",
        "for from in $in.iter().copied() { mark$id(from % 4, from, seen, found); }",
    ),
    (
        "",
        "let mut grows = true; while grows { grows = false; for from in $in.iter().copied() { let n = from + 1; $rule } }",
    ),
    (
        "",
        "loop { let mut grows = false; for from in $in.iter().copied() { let n = from * 2; $rule } if !grows { break; } }",
    ),
];

const GUARDS: &[&str] = &[
    "if seen.insert(n)",
    "if n % 5 != 3 && seen.insert(n)",
    "if seen.insert(n) && from % 2 == 0",
    "if seen.len() < 9 && seen.insert(n)",
    "if seen.insert(n % 7)",
    "if !seen.contains(&n) && { seen.insert(n); true }",
];

const EFFECTS: &[&str] = &[
    "",
    "found.push(n);",
    "found.push(n * 3);",
    "found.push(from);",
    "found[0] += n;",
    "found[0] += from;",
    "seen.insert(n + 1);",
    "found.push(seen.len() as u64);",
];

const RULES: &[&str] = &[
    "if seen.contains(&from) { grows |= seen.insert(n); }",
    "if seen.contains(&from) && !seen.contains(&n) { seen.insert(n); grows = true; }",
    "if [from, 1].iter().all(|it| seen.contains(it)) && seen.insert(n) { grows = true; }",
    "if !seen.contains(&from) { grows |= seen.insert(n); }",
    "if seen.contains(&from) { seen.insert(n); }",
    "if seen.contains(&from) && seen.insert(n) { grows = n % 3 == 0; }",
    "if seen.contains(&from) { grows |= seen.insert(n); found[0] += 1; }",
    "if seen.contains(&(n + 1)) { continue; } grows |= seen.insert(n);",
    "if !seen.contains(&from) { continue; } grows |= seen.insert(n);",
];

const RESULTS: &[&str] = &["seen.iter().copied().collect()", "found.sort(); found.clone()", "found.clone()"];
