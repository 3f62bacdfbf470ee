//! The pieces that programs are made of. None of them can panic by accident.
//!
//! `$in` is the value before, which is mutable and may be moved. `$number` is a number that varies in
//! some programs, and `$noise` one that always does. `$Type` is the result's type, and `$id` keeps the
//! names of items apart.

use Type::{Groups, List, Number, Pairs, Set, Table, Text, Tree};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Type {
    Table,
    Set,
    Tree,
    Groups,
    Pairs,
    List,
    Number,
    Text,
}

impl Type {
    pub(crate) fn written(self) -> &'static str {
        match self {
            Table => "HashMap<String, u64>",
            Set => "HashSet<u64>",
            Tree => "BTreeMap<String, u64>",
            Groups => "BTreeMap<u64, Vec<String>>",
            Pairs => "Vec<(String, u64)>",
            List => "Vec<u64>",
            Number => "u64",
            Text => "String",
        }
    }
}

pub(crate) const UNORDERED_SOURCES: &[(Type, &str)] = &[
    (Table, r#""a bb c dd eee f gg hhh".split(' ').map(String::from).zip([5, 2, 7, 2, 4, 5, 1, 7]).collect()"#),
    (Table, "(3..15).map(|n| (n.to_string(), n * n % 7)).collect()"),
    (
        Table,
        r#"{ let mut table = HashMap::new(); for (n, word) in "to be or not to be a bee".split(' ').enumerate() { *table.entry(word.to_owned()).or_default() += n as u64 % 4; } table }"#,
    ),
    (Set, "HashSet::from([1, 2, 3, 4, 6, 9, 12, 15, 20])"),
    (Set, "(0..12).collect()"),
    (
        Pairs,
        r#"std::fs::read_dir("data").unwrap().flatten().map(|entry| (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap().len() as u64)).collect()"#,
    ),
    (
        List,
        "{ let (sender, receiver) = mpsc::channel(); for n in 0..8 { let sender = sender.clone(); std::thread::spawn(move || sender.send((0..20_000 * (8 - n)).fold(n, |a, b| a ^ b) % 9)); } drop(sender); receiver.iter().collect() }",
    ),
];

pub(crate) const ORDERED_SOURCES: &[(Type, &str)] = &[
    (List, "vec![4, 1, 4, 9, $number % 7, 2]"),
    (Tree, "(3..12).map(|n| (n.to_string(), (n + $number) % 5)).collect()"),
    (List, "(0..20).collect::<HashSet<u64, BuildHasherDefault<DefaultHasher>>>().into_iter().collect()"),
];

pub(crate) const VARYING_NUMBERS: &[&str] = &[
    "u64::from(std::process::id())",
    "UNIX_EPOCH.elapsed().unwrap().as_micros() as u64",
    "Instant::now().elapsed().as_nanos() as u64",
    "RandomState::new().hash_one(1)",
    "&*Box::new(0u8) as *const u8 as u64 >> 12",
    r#"std::env::var("GENERATED_NOISE").map_or(0, |text| text.parse().unwrap_or(0))"#,
];

pub(crate) const STEADY_NUMBERS: &[&str] = &["4", "7", "std::env::args().count() as u64"];

/// The type before, the type after, and the expression.
pub(crate) type Step = (Type, Type, &'static str);

pub(crate) const STEPS: &[Step] = &[
    (Table, Pairs, "$in.into_iter().collect()"),
    (Table, Pairs, "$in.drain().filter(|(_, n)| *n != $number % 8).collect()"),
    (Table, Pairs, "$in.iter().map(|(key, n)| (key.len().to_string(), *n)).collect()"),
    (Table, Pairs, "$in.keys().cloned().zip(0..).collect()"),
    (Table, List, "$in.values().copied().collect()"),
    (Table, Tree, "$in.into_iter().collect()"),
    (Table, Tree, "$in.into_iter().map(|(key, n)| (n.to_string(), key.len() as u64)).collect()"),
    (Table, Set, "$in.into_values().collect()"),
    (Table, Table, "{ $in.retain(|_, n| *n != 2); $in }"),
    (Table, Table, "{ let mut room = 5; $in.retain(|_, _| { room -= 1; room > 0 }); $in }"),
    (Table, Table, "{ $in.values_mut().for_each(|n| *n += $number); $in }"),
    (Table, Table, "{ let mut next = 0; for n in $in.values_mut() { next += 1; *n = next; } $in }"),
    (Table, Table, "{ while let Some(key) = $in.keys().find(|key| key.len() > 1).cloned() { $in.remove(&key); } $in }"),
    (Table, Table, "{ if let Some(key) = $in.keys().find(|key| key.len() > 1).cloned() { $in.remove(&key); } $in }"),
    (Table, Tree, "$in.clone().into_iter().chain($in.into_iter().map(|(key, n)| (key, n + 1))).collect()"),
    (
        Table,
        Tree,
        "$in.clone().into_iter().chain($in.into_iter().map(|(key, n)| (key.len().to_string(), n))).collect()",
    ),
    (Table, Pairs, "$in.clone().into_iter().chain($in.into_iter().map(|(key, n)| (key, n + 1))).collect()"),
    (
        Table,
        Number,
        "{ let all: BTreeMap<_, _> = $in.keys().map(|key| (key, Rc::new(0u8))).collect(); let kept = $in.keys().next().map(|key| all[key].clone()); all.values().next().map_or(0, Rc::strong_count) as u64 }",
    ),
    (
        Table,
        Number,
        "{ let all: BTreeMap<_, _> = $in.keys().map(|key| (key, RefCell::new(0u8))).collect(); let held: Vec<_> = $in.keys().take(4).map(|key| all[key].borrow()).collect(); all.values().position(|it| it.try_borrow_mut().is_ok()).unwrap_or(9) as u64 }",
    ),
    (Table, Number, "$in.values().sum()"),
    (Table, Number, r#"$in.get("a").or($in.get("4")).map_or(0, |n| *n) + $in.len() as u64"#),
    (Table, Text, "$in.into_iter().max_by_key(|entry| entry.1).unwrap_or_default().0"),
    (Table, Text, "$in.into_iter().min_by_key(|(key, n)| (*n, key.clone())).unwrap_or_default().0"),
    (Set, List, "Vec::from_iter($in)"),
    (Set, List, "$in.difference(&HashSet::from([2, 3])).copied().collect()"),
    (Set, List, "BTreeSet::from_iter($in).into_iter().collect()"),
    (Set, List, "$in.into_iter().collect::<HashSet<u64, BuildHasherDefault<DefaultHasher>>>().into_iter().collect()"),
    (Set, Set, "$in.iter().map(|n| n / 2).collect()"),
    (Set, Set, "$in.into_iter().skip(2).collect()"),
    (Set, Set, "{ $in.insert($number % 30); $in }"),
    (Set, Number, "$in.iter().next().map_or(0, |n| *n)"),
    (Set, Number, "u64::from($in.contains(&3)) + $in.iter().filter(|n| **n > 3).count() as u64"),
    (Pairs, Pairs, "{ $in.sort(); $in }"),
    (Pairs, Pairs, "{ $in.sort_by(|a, b| a.0.cmp(&b.0)); $in }"),
    (Pairs, Pairs, "{ $in.sort_by_key(|pair| Reverse(pair.1)); $in }"),
    (Pairs, Pairs, "{ $in.sort_unstable_by_key(|pair| pair.0.len()); $in }"),
    (Pairs, Pairs, "{ $in.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0))); $in }"),
    (Pairs, Pairs, "{ $in.sort_by(|a, b| a.1.cmp(&b.1).then(a.0.len().cmp(&b.0.len()))); $in }"),
    (
        Pairs,
        Pairs,
        "{ for pair in &mut $in { pair.0 = pair.0.len().to_string(); } $in.sort_by(|a, b| a.0.cmp(&b.0)); $in }",
    ),
    (Pairs, Pairs, "$in.iter().cloned().chain($in.iter().map(|pair| (pair.0.clone(), 1))).collect()"),
    (Pairs, Pairs, "$in.into_iter().flat_map(|(key, n)| [(key.clone(), n), (key, n + 1)]).collect()"),
    (Pairs, Pairs, "{ $in.dedup_by_key(|pair| pair.1); $in }"),
    (Pairs, Tree, "$in.into_iter().collect()"),
    (Pairs, Table, "$in.into_iter().collect()"),
    (Pairs, List, "$in.into_iter().unzip::<_, _, Vec<_>, Vec<_>>().1"),
    (Pairs, Text, "$in.iter().map(|pair| pair.0.as_str()).collect::<Vec<_>>().join(\"/\")"),
    (Pairs, Text, "$in.into_iter().find(|pair| pair.1 > 1).unwrap_or_default().0"),
    (Pairs, Text, "$in.into_iter().max().unwrap_or_default().0"),
    (
        Pairs,
        Text,
        "match $in.into_iter().map(|(key, n)| if n < 5 { Ok(n) } else { Err(key) }).sum::<Result<u64, _>>() { Ok(n) => n.to_string(), Err(key) => key }",
    ),
    (List, List, "{ $in.sort_unstable(); $in }"),
    (List, List, "{ $in.sort_by(|a, b| b.cmp(a)); $in.dedup(); $in }"),
    (List, List, "{ $in.sort_by_key(|n| n % 3); $in }"),
    (List, List, "{ if $number % 2 == 0 { $in.sort(); } $in }"),
    (List, List, "{ let half = $in.len() / 2; $in[half..].sort(); $in }"),
    (List, List, "{ $in.truncate(4); $in.sort(); $in }"),
    (List, List, "{ $in.dedup(); $in.sort(); $in }"),
    (List, List, "{ $in.reverse(); $in.push($number); $in }"),
    (List, List, "{ if let Some(first) = $in.first_mut() { *first += 50; } $in.sort(); $in }"),
    (List, List, "BinaryHeap::from($in).into_sorted_vec()"),
    (List, List, "BinaryHeap::from($in).into_vec()"),
    (List, List, "$in.into_iter().filter_map(|n| n.checked_sub(2)).rev().collect()"),
    (List, List, "$in.into_iter().take_while(|n| *n != 4).collect()"),
    (List, List, "$in.into_iter().take_while(|_| $number % 2 == 0).collect()"),
    (List, List, "{ let mut room = 4; $in.into_iter().take_while(|_| { room -= 1; room > 0 }).collect() }"),
    (List, List, "$in.into_iter().scan(0, |total, n| { *total += n; Some(*total) }).collect()"),
    (List, List, "$in.iter().enumerate().map(|(at, n)| at as u64 * n).collect()"),
    (List, List, "$in.chunks(2).map(|pair| pair.iter().sum()).collect()"),
    (List, List, "$in.into_iter().partition::<Vec<u64>, _>(|n| n % 2 == 0).0"),
    (List, Set, "$in.into_iter().collect()"),
    (List, Number, "$in.iter().sum()"),
    (List, Number, "$in.iter().copied().max().unwrap_or(0)"),
    (List, Number, "$in.iter().fold(0, |all, n| all ^ n)"),
    (List, Number, "$in.iter().fold(0, |hash, n| hash * 31 + n)"),
    (List, Number, "$in.into_iter().reduce(|a, b| (a + b) / 2).unwrap_or(0)"),
    (List, Number, "$in.iter().position(|n| *n > 3).map_or(99, |at| at as u64)"),
    (List, Number, "u64::from($in.iter().any(|n| *n == 4)) + $in.len() as u64"),
    (List, Number, "VecDeque::from($in).pop_front().unwrap_or(0)"),
    (List, Number, "match $in[..] { [only] => only, [_, second, ..] => second, [] => 0 }"),
    (List, Number, "BuildHasherDefault::<DefaultHasher>::default().hash_one(&$in)"),
    (Tree, Pairs, "$in.into_iter().rev().collect()"),
    (Tree, Table, "$in.into_iter().collect()"),
    (Tree, List, "$in.into_values().collect()"),
    (Tree, Text, "$in.into_keys().collect()"),
    (Tree, Number, "$in.pop_first().map_or(0, |entry| entry.1)"),
    (Groups, Groups, "{ for group in $in.values_mut() { group.sort(); } $in }"),
    (Groups, Groups, "{ $in.values_mut().skip(1).for_each(|group| group.sort()); $in }"),
    (Groups, Groups, "{ for group in $in.values_mut() { if group.len() > 3 { group.sort(); } } $in }"),
    (Groups, List, "$in.values().map(|group| group.len() as u64).collect()"),
    (Groups, Pairs, "$in.into_iter().flat_map(|(n, group)| group.into_iter().map(move |key| (key, n))).collect()"),
    (Groups, Pairs, "$in.into_iter().filter_map(|(n, mut group)| Some((group.pop()?, n))).collect()"),
    (Number, Number, "$in % 5 + $number"),
    (Number, Number, "if $in % 2 == 0 { 1 } else { 2 }"),
    (Number, Number, "{ let mut trips = 0; while trips < $in % 5 { trips += 1; } trips }"),
    (Number, Number, "'pick: { for n in 2..5 { if $in % n == 0 { break 'pick n; } } 0 }"),
    (Number, Number, "(|| { ($in % 3).checked_sub(1)?; Some(7) })().unwrap_or(8)"),
    (Number, Number, "{ $in = 6; $in }"),
    (Number, Number, "{ let (mut a, mut b) = (0, 0); *(if $in % 2 == 0 { &mut a } else { &mut b }) = 1; a }"),
    (Number, Number, "[3, 5, 8][$in as usize % 3]"),
    (
        Number,
        List,
        "{ let base = Cell::new(0); let later = (0..3).map(|n| n + base.get()); base.set($in); later.collect() }",
    ),
    (
        Number,
        Number,
        "{ let mut bytes = [0u8; 8]; bytes.split_at_mut(4).0.fill($in as u8); bytes[($number % 2) as usize..].fill(0); u64::from_le_bytes(bytes) }",
    ),
    (Number, List, "vec![1; $in as usize % 4]"),
    (Number, List, "vec![3, $in, 1]"),
    (Number, List, "{ let mut slots = vec![0; 3]; slots[$in as usize % 3] = 1; slots }"),
    (Number, Tree, r#"BTreeMap::from([("a".to_owned(), $in), ("b".to_owned(), 2)])"#),
    (Number, Tree, r#"BTreeMap::from([(($in % 3).to_string(), 1), ("1".to_owned(), 2)])"#),
    (Number, Text, r#"format!("{:width$}", "", width = $in as usize % 4)"#),
    (Number, Text, "$in.to_string()"),
    (Text, Number, "$in.len() as u64"),
    (Text, Number, "$in.bytes().next().map_or(0, u64::from)"),
    (Text, Number, "$in.trim_start_matches(['a', '1', '2']).len() as u64"),
    (Text, List, "$in.bytes().map(u64::from).collect()"),
    (Text, Text, "$in.to_uppercase()"),
    (Text, Text, "{ $in.clear(); $in }"),
];

const NAMED: &str = "#[derive(Clone)]\nstruct Named$id { name: String, n: u64 }";
const BY_LENGTH: &str = "#[derive(Eq)]\nstruct Key$id(String);\n\nimpl PartialEq for Key$id {\n    fn eq(&self, other: &Self) -> bool {\n        self.0.len() == other.0.len()\n    }\n}\n\nimpl std::hash::Hash for Key$id {\n    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}\n}";
const LOGGED: &str = "struct Logged$id(u64, Rc<RefCell<Vec<u64>>>);\n\nimpl Drop for Logged$id {\n    fn drop(&mut self) {\n        self.1.borrow_mut().push(self.0);\n    }\n}";

/// Each with the items that it needs.
pub(crate) const STEPS_WITH_ITEMS: &[(Step, &str)] = &[
    (
        (
            Table,
            List,
            "{ let mut all = HashMap::new(); for (name, n) in $in { all.insert(name.clone(), Named$id { name, n }); } let mut all: Vec<_> = all.into_values().collect(); all.sort_by(|a, b| a.name.cmp(&b.name)); all.iter().map(|it| it.n).collect() }",
        ),
        NAMED,
    ),
    (
        (
            Table,
            List,
            "{ let mut all = HashMap::new(); for (name, n) in $in { all.insert(name.clone(), Named$id { name, n }); } for it in all.values_mut() { it.name.clear(); } let mut all: Vec<_> = all.into_values().collect(); all.sort_by(|a, b| a.name.cmp(&b.name)); all.iter().map(|it| it.n).collect() }",
        ),
        NAMED,
    ),
    (
        (
            Table,
            List,
            "{ let mut all = HashMap::new(); for (name, n) in $in { all.insert(name.clone(), Named$id { name, n }); } for Named$id { name, .. } in all.values_mut() { name.clear(); } let mut all: Vec<_> = all.into_values().collect(); all.sort_by(|a, b| a.name.cmp(&b.name)); all.iter().map(|it| it.n).collect() }",
        ),
        NAMED,
    ),
    (
        (
            Table,
            List,
            "{ let mut all = HashMap::new(); all.insert(String::new(), Named$id { name: String::new(), n: 0 }); let name = String::from(\"z\"); all.insert(name.clone(), Named$id { name, n: 0 }); all.extend($in.into_iter().map(|(key, n)| (key, Named$id { name: String::new(), n }))); let mut all: Vec<_> = all.into_values().collect(); all.sort_by(|a, b| a.name.cmp(&b.name)); all.iter().map(|it| it.n).collect() }",
        ),
        NAMED,
    ),
    (
        (
            Tree,
            Pairs,
            "{ let (mut all, mut next) = (HashMap::new(), 0u64); for name in $in.into_keys() { all.insert(name, next); next += 1; } let mut all: Vec<_> = all.into_iter().collect(); all.sort_by_key(|it| it.1); all }",
        ),
        "",
    ),
    (
        (
            Tree,
            Pairs,
            "{ let mut all = HashMap::new(); let mut next = 0u64; for name in $in.into_keys() { all.insert(name, next); next += 1; next %= 3; } let mut all: Vec<_> = all.into_iter().collect(); all.sort_by_key(|it| it.1); all }",
        ),
        "",
    ),
    (
        (
            Table,
            Tree,
            "$in.into_keys().map(Key$id).collect::<HashSet<_>>().into_iter().map(|key| (key.0, 1)).collect()",
        ),
        BY_LENGTH,
    ),
    (
        (
            Set,
            List,
            "{ let log = Rc::new(RefCell::new(Vec::new())); let mut all: HashMap<_, _> = $in.iter().map(|n| (*n, Logged$id(*n, log.clone()))).collect(); all.retain(|n, _| n % 3 == 0); let dropped = log.take(); dropped }",
        ),
        LOGGED,
    ),
    (
        (
            Set,
            List,
            "{ let log = Rc::new(RefCell::new(Vec::new())); let mut all: HashMap<u64, Box<dyn Fn() -> u64>> = HashMap::new(); for n in BTreeSet::from_iter($in) { let own = Logged$id(n, log.clone()); all.insert(n, Box::new(move || { let own = &own; own.0 })); } all.clear(); log.take() }",
        ),
        LOGGED,
    ),
];

/// Ways for a value of any type to travel, or to be left behind: the items, and the expression.
pub(crate) const CARRIERS: &[(&str, &str)] = &[
    (
        "struct Holder$id { kept: $Type, beside: u64 }",
        "{ let holder = Holder$id { kept: $in, beside: $noise }; holder.kept }",
    ),
    (
        "#[derive(Clone, Default)]\nstruct Two$id { left: $Type, right: $Type }",
        "{ let mut two = Two$id { left: $in, ..Default::default() }; if $number % 2 == 0 { std::mem::swap(&mut two.left, &mut two.right); } two.clone().right }",
    ),
    (
        "enum Slot$id { Full($Type), Stamped(u64, Box<Slot$id>), Empty }\n\nfn open$id(slot: Slot$id) -> $Type {\n    match slot {\n        Slot$id::Full(value) => value,\n        Slot$id::Stamped(_, inner) => open$id(*inner),\n        Slot$id::Empty => Default::default(),\n    }\n}",
        "open$id(Slot$id::Stamped($noise, Box::new(Slot$id::Full($in))))",
    ),
    ("fn same$id<T>(value: T) -> T {\n    value\n}", "{ same$id($noise); same$id($in) }"),
    (
        "fn put$id(slot: &mut $Type, value: $Type) {\n    *slot = value;\n}",
        "{ let mut slot = Default::default(); put$id(&mut slot, $in); slot }",
    ),
    (
        "fn reset$id<T: Default>(slot: &mut T, keep: bool) {\n    if keep {\n        return;\n    }\n    *slot = T::default();\n}",
        "{ reset$id(&mut $in, $number % 2 == 0); $in }",
    ),
    (
        "fn turn$id<T>(turns: u64, a: T, b: T, c: T) -> T {\n    if turns == 0 { a } else { turn$id(turns - 1, b, c, a) }\n}",
        "turn$id(2, Default::default(), Default::default(), $in)",
    ),
    (
        "trait Source$id {\n    fn get(&self) -> $Type;\n}\n\nstruct Stored$id($Type);\nstruct Blank$id;\n\nimpl Source$id for Stored$id {\n    fn get(&self) -> $Type {\n        self.0.clone()\n    }\n}\n\nimpl Source$id for Blank$id {\n    fn get(&self) -> $Type {\n        Default::default()\n    }\n}",
        "{ let source: Box<dyn Source$id> = if $number % 5 == 0 { Box::new(Blank$id) } else { Box::new(Stored$id($in)) }; source.get() }",
    ),
    (
        "struct Guard$id<'a>(&'a mut $Type, $Type);\n\nimpl Drop for Guard$id<'_> {\n    fn drop(&mut self) {\n        std::mem::swap(self.0, &mut self.1);\n    }\n}",
        "{ let mut slot = Default::default(); { let _guard = Guard$id(&mut slot, $in); } slot }",
    ),
    ("thread_local!(static LOCAL$id: RefCell<$Type> = RefCell::default());", "{ LOCAL$id.set($in); LOCAL$id.take() }"),
    (
        "static GLOBAL$id: Mutex<Option<$Type>> = Mutex::new(None);",
        "{ *GLOBAL$id.lock().unwrap() = Some($in); let taken = GLOBAL$id.lock().unwrap().take(); taken.unwrap() }",
    ),
    ("", "{ let later: Box<dyn FnOnce() -> $Type> = Box::new(move || $in); later() }"),
    ("", "{ let mut slot = None; let mut keep = |value| slot = Some(value); keep($in); slot.unwrap() }"),
    (
        "",
        "{ let cell = Rc::new(RefCell::new(<$Type>::default())); let alias = Rc::clone(&cell); *alias.borrow_mut() = $in; cell.take() }",
    ),
    (
        "",
        "{ let cell = RefCell::new(<$Type>::default()); let copy = cell.clone(); *copy.borrow_mut() = $in; cell.take() }",
    ),
    ("", "{ let (a, b) = (Cell::new(<$Type>::default()), Cell::new($in)); a.swap(&b); a.into_inner() }"),
    (
        "",
        "{ let mut slots = vec![<$Type>::default(); 2]; for slot in &mut slots { *slot = $in.clone(); } slots.remove(1) }",
    ),
    ("", "{ let mut slots = vec![$in, Default::default()]; slots[1] = Default::default(); slots.swap_remove(0) }"),
    ("", r#"HashMap::from([("kept", $in), ("other", Default::default())]).remove("kept").unwrap()"#),
    ("", "Some($in).filter(|_| $number % 3 != 0).unwrap_or_default()"),
    ("", "Err::<u8, _>($in).map(|_| Default::default()).unwrap_or_else(|error| error)"),
    (
        "",
        "{ let (mut shown, mut next) = (<$Type>::default(), <$Type>::default()); for _ in 0..2 { shown = next; next = $in.clone(); } shown }",
    ),
    ("", "std::thread::spawn(move || $in).join().unwrap()"),
    ("", "{ let (sender, receiver) = mpsc::channel(); sender.send($in).unwrap(); receiver.recv().unwrap() }"),
];

pub(crate) const SINKS: &[&str] = &[
    r#"println!("{:?}", $in);"#,
    r#"println!("{$in:?}");"#,
    r#"eprintln!("{:#?}", Some(&$in));"#,
    r#"writeln!(std::io::BufWriter::new(std::io::stdout()), "{$in:?}").unwrap();"#,
    r#"let out: &mut dyn std::io::Write = &mut std::io::stderr(); out.write_all(format!("{$in:?}").as_bytes()).unwrap();"#,
    r#"std::fs::write("out.txt", format!("{$in:?}")).unwrap();"#,
    r#"panic!("on purpose: {$in:?}");"#,
];

pub(crate) const NUMBER_SINKS: &[&str] = &[
    "std::process::exit(($in % 7) as i32);",
    r#"if $in % 2 == 0 { println!("even"); }"#,
    r#"if $in % 3 == 0 { return; } println!("no multiple");"#,
    r#"for _ in 0..$in % 4 { print!("."); }"#,
    r#"assert!($in % 2 == 0, "on purpose");"#,
];
