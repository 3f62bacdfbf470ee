//! Composes a walk: a form of loop, a few guarded effects, perhaps an early exit, and one result.

use fastrand::Rng;

use crate::generator::pick;
use crate::steps::Type;

/// An expression that consumes `$in`, and the items that it needs.
pub(crate) struct Walk {
    pub(crate) ty: Type,
    pub(crate) items: String,
    pub(crate) expression: String,
}

pub(crate) fn compose(random: &mut Rng, input: Type) -> Option<Walk> {
    let elements = elements(input)?;
    let (form, form_items, exits) = pick(random, FORMS);
    let shown = pick(random, &STATES.iter().collect::<Vec<_>>());
    // Effects on a second place must not spoil the first, unless one of them reads it.
    let other = pick(random, &STATES.iter().filter(|state| state.name != shown.name).collect::<Vec<_>>());
    let mut statements = vec![effect(random, shown, shown)];
    if random.u8(..3) == 0 {
        statements.push(effect(random, shown, other));
    }
    if random.bool() {
        statements.push(effect(random, other, other));
    }
    let has_exit = random.u8(..4) == 0;
    if has_exit {
        statements.push(format!("if {} {{ {}; }}", condition(random, other), pick(random, exits)));
    }
    random.shuffle(&mut statements);

    let body = statements.join("\n            ");
    let states = [shown, other];
    if has_exit || random.u8(..3) > 0 {
        return Some(finish(states, form, elements, &body.replace('@', ""), form_items.to_owned()));
    }
    let list = |entry: fn(&State) -> String| states.map(entry).join(", ");
    let parameters = list(|state| format!("{}: &mut {}", state.name, state.written));
    let helper = format!("fn apply$id({parameters}, key: String, value: u64) {{\n    {}\n}}", body.replace('@', "*"));
    let call = format!("apply$id({}, key, value);", list(|state| format!("&mut {}", state.name)));
    Some(finish(states, form, elements, &call, format!("{form_items}\n{helper}").trim().to_owned()))
}

fn finish(states: [&State; 2], form: &str, elements: &str, body: &str, items: String) -> Walk {
    let declare = |state: &State| format!("        let mut {}: {} = {};\n", state.name, state.written, state.initial);
    let walk = form.replace("$elements", elements).replace("$body", &format!("\n            {body}\n        "));
    let expression =
        format!("{{\n{}        {walk}\n        {}\n    }}", states.map(declare).concat(), states[0].result);
    Walk { ty: states[0].ty, items, expression }
}

/// An iterator of `(String, u64)`.
fn elements(input: Type) -> Option<&'static str> {
    match input {
        Type::Table | Type::Tree | Type::Pairs => Some("$in.into_iter()"),
        Type::Set | Type::List => Some("$in.iter().map(|n| (n.to_string(), *n))"),
        Type::Groups | Type::Number | Type::Text => None,
    }
}

fn effect(random: &mut Rng, target: &State, tested: &State) -> String {
    let effect = pick(random, target.effects);
    if random.u8(..3) == 0 { format!("if {} {{ {effect} }}", condition(random, tested)) } else { effect.to_owned() }
}

fn condition(random: &mut Rng, state: &State) -> &'static str {
    if random.u8(..4) == 0 { state.test } else { pick(random, &["value % 2 == 0", "value > 3", "key.len() > 1"]) }
}

/// The loop, an item that it needs, and the ways to leave its body.
const FORMS: &[(&str, &str, &[&str])] = &[
    ("for (key, value) in $elements {$body}", "", &["break", "continue"]),
    (
        "'walk: for (key, value) in $elements { for _ in 0..2 { let key = key.clone();$body} }",
        "",
        &["break 'walk", "continue 'walk", "break"],
    ),
    (
        "let mut walk = $elements;\n        while let Some((key, value)) = walk.next() {$body}",
        "",
        &["break", "continue", "walk.next()"],
    ),
    (
        "let mut walk = $elements;\n        loop { let Some((key, value)) = walk.next() else { break };$body}",
        "",
        &["break", "continue"],
    ),
    (
        "let mut stack: Vec<_> = $elements.collect();\n        while let Some((key, value)) = stack.pop() {$body}",
        "",
        &["break", "stack.pop()"],
    ),
    ("$elements.for_each(|(key, value)| {$body});", "", &["return"]),
    ("$elements.all(|(key, value)| {$body true });", "", &["return false", "return true"]),
    ("$elements.try_for_each(|(key, value)| {$body Some(()) });", "", &["return None"]),
    ("$elements.map(|(key, value)| {$body}).count();", "", &["return"]),
    (
        "visit$id($elements, &mut |key, value| {$body});",
        "fn visit$id(all: impl Iterator<Item = (String, u64)>, each: &mut dyn FnMut(String, u64)) {\n    for (key, value) in all {\n        each(key, value);\n    }\n}",
        &["return"],
    ),
];

/// A variable outside the loop. In its code, `@` stands before the name, and becomes `*` in a helper.
struct State {
    name: &'static str,
    written: &'static str,
    initial: &'static str,
    effects: &'static [&'static str],
    test: &'static str,
    /// What the walk yields.
    result: &'static str,
    ty: Type,
}

const STATES: &[State] = &[
    State {
        name: "total",
        written: "u64",
        initial: "3",
        effects: &[
            "@total += value;",
            "@total += 1;",
            "@total ^= value;",
            "@total |= 1 << (value % 60);",
            "@total = (@total).wrapping_mul(value | 1);",
            "@total = (@total).max(value);",
            "if value < @total { @total = value; }",
            "if value > @total { @total = value + key.len() as u64; }",
            "@total = @total * 31 + value;",
            "@total = value - @total;",
            "@total = value;",
            "@total = 9;",
            "@total = (@total).checked_add(value).unwrap_or(u64::MAX);",
            "@total = (@total).checked_sub(value).unwrap_or(1);",
            "if let Some(less) = (@total).checked_sub(value) { @total = less; }",
            "if key.len() < 3 && value > @total && value < 6 { @total = value; }",
        ],
        test: "@total % 3 == 0",
        result: "total",
        ty: Type::Number,
    },
    State {
        name: "most",
        written: "Option<u64>",
        initial: "None",
        effects: &[
            "if most.map_or(true, |known| value > known) { @most = Some(value); }",
            "match @most { Some(known) if known <= value => {} _ => @most = Some(value) }",
            "@most = Some(most.map_or(value, |known| known.max(value)));",
            "if most.is_none() || value > most.unwrap() + 1 { @most = Some(value); }",
            "if most.is_some_and(|known| value > known) { @most = Some(value); }",
            "if most.is_none() { @most = Some(value); }",
        ],
        test: "most.is_some()",
        result: "most.unwrap_or(99)",
        ty: Type::Number,
    },
    State {
        name: "cell",
        written: "Cell<u64>",
        initial: "Cell::new(1)",
        effects: &[
            "cell.set(cell.get() + value);",
            "cell.set(cell.get().max(value));",
            "cell.set(cell.get() ^ value);",
            "cell.set(value);",
        ],
        test: "cell.get() > 6",
        result: "cell.get()",
        ty: Type::Number,
    },
    State {
        name: "flag",
        written: "bool",
        initial: "false",
        effects: &[
            "@flag = true;",
            "@flag = false;",
            "@flag |= value == 4;",
            "@flag = value > 3;",
            "@flag ^= value > 2;",
        ],
        test: "@flag",
        result: "u64::from(flag)",
        ty: Type::Number,
    },
    State {
        name: "mean",
        written: "f64",
        initial: "0.1",
        effects: &["@mean += 1.0 / (value as f64 + 0.7);", "@mean *= 1.0 + value as f64 / 7.0;"],
        test: "@mean > 1.0",
        result: "mean.to_bits()",
        ty: Type::Number,
    },
    State {
        name: "best",
        written: "(u64, String)",
        initial: "(0, String::new())",
        effects: &[
            "if value > best.0 { @best = (value, key.clone()); }",
            "@best = best.clone().max((value, key.clone()));",
            "best.0 += value;",
            "if key > best.1 { best.1 = key.clone(); }",
        ],
        test: "best.0 > 4",
        result: "format!(\"{best:?}\")",
        ty: Type::Text,
    },
    State {
        name: "text",
        written: "String",
        initial: "String::new()",
        effects: &["text.push_str(&key);", "write!(text, \"{value},\").unwrap();", "@text = key.clone();"],
        test: "text.len() < 6",
        result: "text",
        ty: Type::Text,
    },
    State {
        name: "list",
        written: "Vec<u64>",
        initial: "vec![2]",
        effects: &[
            "list.push(value);",
            "list.extend([value, value + 1]);",
            "list.insert(0, value);",
            "let at = list.len() as u64; list.push(value * at);",
            "if list.last() != Some(&value) { list.push(value); }",
            "list.retain(|n| *n != value + 1);",
            "list.pop();",
            "if !list.contains(&value) { list.push(value); }",
            "if !list.contains(&(value % 3)) { list.push(value); }",
        ],
        test: "list.len() < 4",
        result: "list",
        ty: Type::List,
    },
    State {
        name: "pairs",
        written: "Vec<(String, u64)>",
        initial: "Vec::new()",
        effects: &[
            "pairs.push((key.clone(), value));",
            "pairs.push((key.clone(), value + 1));",
            "pairs.push((key.len().to_string(), value));",
        ],
        test: "pairs.len() % 2 == 0",
        result: "pairs",
        ty: Type::Pairs,
    },
    State {
        name: "seen",
        written: "BTreeSet<u64>",
        initial: "BTreeSet::from([1, 2])",
        effects: &[
            "seen.insert(value);",
            "seen.insert(value + key.len() as u64);",
            "seen.remove(&(value + 1));",
            "if !seen.insert(value % 3) { seen.insert(value + 10); }",
            "seen.pop_first();",
        ],
        test: "seen.contains(&(value + 1))",
        result: "seen.into_iter().collect()",
        ty: Type::List,
    },
    State {
        name: "tree",
        written: "BTreeMap<String, u64>",
        initial: "BTreeMap::new()",
        effects: &[
            "tree.insert(key.clone(), value);",
            "tree.insert(key.len().to_string(), value);",
            "tree.insert(value.to_string(), value * 2);",
            "tree.insert(value.to_string(), key.len() as u64);",
            "*tree.entry(key.len().to_string()).or_default() += value;",
            "*tree.entry(key.clone()).or_insert(1) *= value;",
            "tree.entry(key.len().to_string()).or_insert(value);",
            "let next = tree.len() as u64; tree.entry(key.clone()).or_insert(next);",
            "tree.remove(&value.to_string());",
            "tree.insert(format!(\"k{key}\"), value);",
            "tree.insert(format!(\"{key:.1}\"), value);",
            "tree.insert(\"k\".to_owned() + &key, value);",
            "tree.insert(format!(\"{}{}\", key.len(), value % 2), value);",
            "let name = key.len().to_string(); if let Some(sum) = tree.get_mut(&name) { *sum += value; } else { tree.insert(name, value); }",
            "let name = key.len().to_string(); if let Some(sum) = tree.get_mut(&name) { *sum += value; } else { tree.insert(name, 1); }",
        ],
        test: "tree.contains_key(&key.len().to_string())",
        result: "tree",
        ty: Type::Tree,
    },
    State {
        name: "groups",
        written: "BTreeMap<u64, Vec<String>>",
        initial: "BTreeMap::new()",
        effects: &[
            "groups.entry(value % 3).or_default().push(key.clone());",
            "groups.insert(value % 3, vec![key.clone()]);",
            "groups.entry(value % 3).and_modify(|all| all.push(key.clone())).or_insert_with(|| vec![key.clone()]);",
            "groups.entry(value % 3).and_modify(|all| all.push(key.clone())).or_insert_with(|| vec![value.to_string()]);",
            "groups.entry(value).or_insert_with(|| vec![value.to_string()]);",
        ],
        test: "groups.len() < 2",
        result: "groups",
        ty: Type::Groups,
    },
];
