//! Composes code that the checker can prove harmless, in which each `$flaw` may spoil the proof.
//!
//! Each has types of its own, since a claim about a type must hold in all the programs of a binary.

use fastrand::Rng;

use crate::generator::pick;
use crate::loops::Walk;
use crate::steps::Type::{self, List, Number, Set, Table, Text};

/// The input and result types, the items, the expression, and what `$flaw` may be.
type Proof = (Type, Type, &'static str, &'static str, &'static [&'static str]);

pub(crate) fn compose(random: &mut Rng, input: Type) -> Option<Walk> {
    let fitting: Vec<Proof> = PROOFS.iter().copied().filter(|it| it.0 == input).collect();
    let (_, ty, items, expression, flaws) = *fitting.get(random.usize(..fitting.len().max(1)))?;
    let flaw = pick(random, flaws);
    Some(Walk { ty, items: items.replace("$flaw", flaw), expression: expression.replace("$flaw", flaw) })
}

const KEY: &str = "#[derive(Clone, PartialEq, Eq, Hash)]\nstruct Key$id(u64);";

const PROOFS: &[Proof] = &[
    (
        Set,
        List,
        KEY,
        "{ let mut all = HashMap::new(); for n in BTreeSet::from_iter($in) { let size = all.len(); $flaw } let mut all: Vec<_> = all.into_iter().collect(); all.sort_by_key(|it| it.1); all.iter().map(|it| it.0.0).collect() }",
        &[
            "all.entry(Key$id(n % 5)).or_insert(size);",
            "all.insert(Key$id(n % 5), size);",
            "all.entry(Key$id(n)).or_insert(size); if n % 2 == 0 { all.remove(&Key$id(n / 2)); }",
            "*all.entry(Key$id(n)).or_insert(size) %= 2;",
            "all.entry(Key$id(n)).or_insert(size); all.entry(Key$id(n + 99)).or_insert(size);",
            "let key = Key$id(n % 5); if all.contains_key(&key) { all.insert(key, size); } else { all.insert(key, 0); }",
        ],
    ),
    (
        Set,
        List,
        KEY,
        "{ let mut all = HashMap::new(); for (at, n) in BTreeSet::from_iter($in).into_iter().enumerate() { $flaw } let mut all: Vec<_> = all.into_iter().collect(); all.sort_by_key(|it| it.1); all.iter().map(|it| it.0.0).collect() }",
        &[
            "all.insert(Key$id(n), at);",
            "all.insert(Key$id(n), at / 3);",
            "all.insert(Key$id(n), at); all.insert(Key$id(n + 99), at);",
            "for copy in 0..2 { all.insert(Key$id(n + copy * 99), at); }",
        ],
    ),
    (
        Set,
        List,
        "struct Serial$id(u64);\n\nimpl Serial$id {\n    fn next(&mut self) -> u64 {\n        self.0 += 1;\n        self.0\n    }\n}\n\nstruct Job$id {\n    serial: u64,\n    n: u64,\n}",
        "{ let mut serials = Serial$id(0); let mut all = HashMap::new(); for n in BTreeSet::from_iter($in) { let serial = serials.next(); all.insert(n, Job$id { serial, n }); $flaw } let mut all: Vec<_> = all.into_values().collect(); all.sort_by_key(|it| it.serial); all.iter().map(|it| it.n).collect() }",
        &["", "serials.0 %= 3;", "serials = Serial$id(0);", "all.insert(n + 99, Job$id { serial, n: 0 });"],
    ),
    (
        Set,
        List,
        "struct Record$id {\n    key: u64,\n    detail: u64,\n}",
        "{ let mut all = Vec::new(); for n in $in { let key = n % 4; all.push(Record$id { key, detail: $flaw }); } all.sort_by_key(|it| it.key); all.iter().map(|it| it.detail).collect() }",
        &["key * 3", "n", "key + all.len() as u64"],
    ),
    (
        Table,
        Number,
        "enum State$id {\n    Done(u64),\n    Open,\n    Lost,\n}",
        "{ let mut all: HashMap<_, _> = $in.into_iter().map(|(name, n)| (name, match n % 3 { 0 => State$id::Open, 1 => State$id::Done(n), _ => State$id::Lost })).collect(); all.retain(|_, state| $flaw); let mut sum = 0; for (name, state) in &all { match state { State$id::Done(n) => sum += n, _ => { println!(\"{name}\"); std::process::exit(0) } } } sum }",
        &[
            "matches!(state, State$id::Done(_))",
            "!matches!(state, State$id::Open)",
            "!matches!(state, State$id::Done(0))",
            "match state { State$id::Open => false, State$id::Lost if u8::MAX == 0 => false, _ => true }",
            "{ let is_done = matches!(state, State$id::Done(_)); *state = State$id::Lost; is_done }",
        ],
    ),
    (
        Number,
        Number,
        "fn seed$id(given: Option<u64>, is_fresh: bool) -> u64 {\n    if is_fresh { return std::process::id().into() }\n    given.unwrap_or_else(|| std::process::id().into())\n}",
        "{ let mut given = ($in > 99_999_999_999).then_some(4); $flaw }",
        &[
            "if given.is_none() { given = Some(1); } seed$id(given, false)",
            "if given.is_some() { given = Some(1); } seed$id(given, false)",
            "given.get_or_insert(2); seed$id(given, $in < u64::MAX)",
            "if given.is_none() { given = Some(1); } given.take(); seed$id(given, false)",
        ],
    ),
    (
        Text,
        Number,
        "",
        "{ let other = $in.clone(); let mut part = $in.trim_start(); $flaw (part.as_ptr() as usize).wrapping_sub($in.as_ptr() as usize) as u64 }",
        &[
            "",
            "part = part.trim_end();",
            "part = &other;",
            "part = \"constant\";",
            "part = part.get(99_999..).unwrap_or(\"none\");",
        ],
    ),
    (
        Set,
        Number,
        "",
        "{ let best = Cell::new(0); for n in $in { $flaw } best.get() }",
        &[
            "if n > best.get() { best.set(n) }",
            "if n % 5 > best.get() { best.set(n) }",
            "best.set(n + best.get());",
            "best.set(n.wrapping_sub(best.get()));",
        ],
    ),
    (
        Set,
        Number,
        "",
        "$in.into_iter().try_fold($flaw).map_or(0, |sum| sum as u64)",
        &[
            "0u8, |sum, n| sum.checked_add(n as u8)",
            "0i8, |sum, n| sum.checked_add(if n % 2 == 0 { 100 } else { -100 })",
            "1u8, |sum, n| (sum / 2).checked_add(n as u8)",
        ],
    ),
    (
        Set,
        List,
        "",
        "{ let mut work = Vec::from_iter($in); let mut done = BTreeSet::new(); while !work.is_empty() { let n = work.pop().unwrap(); if n > 30 { continue } $flaw work.push(n + 11); } done.into_iter().collect() }",
        &["done.insert(n);", "done.insert(n + work.len() as u64);", "done.insert(n); if n % 3 == 0 { break }"],
    ),
    (
        Set,
        List,
        "fn round$id(rules: &HashSet<u64>, known: &mut BTreeSet<u64>) {\n    for n in rules {\n        if $flaw {\n            known.insert(*n);\n        }\n    }\n}",
        "{ let mut known = BTreeSet::from([0]); loop { let before = known.len(); round$id(&$in, &mut known); if known.len() == before { break } } known.into_iter().collect() }",
        &[
            "known.contains(&(n / 2))",
            "!known.contains(&(n ^ 1))",
            "known.is_subset(&BTreeSet::from([0, *n]))",
            "known.len() < 4",
        ],
    ),
];
