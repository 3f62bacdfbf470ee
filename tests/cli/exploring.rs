//! `explore` on small libraries. Each fault has a twin beside it that must not be reported.

use std::process::Command;

use expect_test::expect;
use serde_json::Value;

use crate::workspace::{Run, Workspace, isolated, manifest};

fn library(text: &str) -> Workspace {
    let workspace = Workspace::empty();
    workspace.write("Cargo.toml", manifest("shop", "[workspace]")).write("src/lib.rs", text);
    workspace
}

fn explore(workspace: &Workspace, flags: &str, status: i32) -> Value {
    let run = workspace.run(&format!("explore --sequences 1500 --format json {flags}")).exits_with(status);
    serde_json::from_str(&run.stdout).unwrap()
}

fn each(list: &Value, show: impl Fn(&Value) -> String) -> Vec<String> {
    list.as_array().unwrap().iter().map(show).collect()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn findings(report: &Value) -> Vec<String> {
    each(&report["findings"], |it| format!("{} {}", text(&it["kind"]), text(&it["function"])))
}

fn not_called(report: &Value) -> Vec<String> {
    each(&report["libraries"][0]["not_called"], |it| format!("{}: {}", text(&it["function"]), text(&it["reason"])))
}

fn cargo_test(workspace: &Workspace) -> Run {
    Run::of(isolated(env!("CARGO"), &workspace.path("")).args(["test", "--tests", "--no-fail-fast"]))
}

const STOCK: &str = r#"use std::collections::{HashMap, hash_map};
use std::io::{self, Write};
#[derive(Debug, Default)]
pub struct Stock { counts: HashMap<String, u32> }
impl Stock {
    pub fn add(&mut self, name: impl Into<String>) { *self.counts.entry(name.into()).or_default() += 1; }
    pub fn table(&self) -> HashMap<String, u32> { self.counts.clone() }
    pub fn keys(&self) -> hash_map::Keys<'_, String, u32> { self.counts.keys() }
    pub fn sorted(&self) -> Vec<&String> { let mut all: Vec<_> = self.counts.keys().collect(); all.sort(); all }
    pub fn now(&self) -> std::time::SystemTime { std::time::SystemTime::now() }
    pub fn names(&self) -> impl Iterator<Item = &str> { self.counts.keys().map(String::as_str) }
    pub fn write(&self, mut out: impl Write) -> io::Result<()> { self.counts.keys().try_for_each(|it| write!(out, "{it}")) }
    pub fn visit(&self, mut each: impl FnMut(&str)) { self.counts.keys().for_each(|it| each(it)) }
}"#;

#[test]
fn what_varies_becomes_a_test_that_fails_until_it_is_mended() {
    let workspace = library(STOCK);
    let report = explore(&workspace, "--write-tests tests", 1);
    assert_eq!(
        findings(&report),
        ["varies shop::Stock::names", "varies shop::Stock::write", "varies shop::Stock::visit"]
    );
    assert_eq!(each(&report["libraries"][0]["static_findings"], |it| text(&it["status"])), ["confirmed"; 3]);
    assert!(report["findings"].as_array().unwrap().iter().all(|it| it["calls"].as_u64().unwrap() <= 5), "{report}");
    assert_eq!(not_called(&report), [""; 0]);

    assert_eq!(cargo_test(&workspace).exits_with(101).stdout.matches("test holds ... FAILED").count(), 3);
    workspace.write("src/lib.rs", STOCK.replace("HashMap", "BTreeMap").replace("hash_map", "btree_map"));
    assert_eq!(cargo_test(&workspace).exits_with(0).stdout.matches("test holds ... ok").count(), 3);
}

#[test]
fn a_process_id_varies_unless_it_is_masked_and_a_slow_clock_gets_a_delay() {
    let workspace = library(
        r#"pub fn tag() -> String { format!("pid={}", std::process::id()) }
        pub fn stamp() -> u64 { std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() }
        pub fn ticket() -> u32 {
            static NEXT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
            NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
        }"#,
    );
    let report = explore(&workspace, "", 1);
    assert_eq!(findings(&report), ["varies shop::tag", "varies shop::stamp"]);
    assert!(text(&report["findings"][1]["program"]).contains("sleep"), "{report}");
    assert_eq!(findings(&explore(&workspace, r"--opaque pid=\d+", 1)), ["varies shop::stamp"]);
}

#[test]
fn a_failure_must_change_nothing_that_a_caller_sees() {
    let workspace = library(
        "#[derive(Debug, Default)] pub struct Till { cash: u8, refusals: u32 }
        impl Till {
            pub fn cash(&self) -> u8 { self.cash }
            pub fn pay_in(&mut self) -> Result<(), ()> { self.cash = 1; Err(()) }
            pub fn pay_out(&mut self) -> Result<(), ()> { self.refusals += 1; Err(()) }
            pub fn print(&self, out: &mut String) -> Result<(), ()> { out.push('!'); Err(()) }
        }
        #[derive(Default)] pub struct Door { tried: bool }
        impl Door { pub fn open(&mut self) -> Result<(), bool> { Err(std::mem::replace(&mut self.tried, true)) } }",
    );
    let report = explore(&workspace, "--failures", 1);
    assert_eq!(findings(&report), ["failure shop::Till::pay_in", "failure shop::Door::open"]);
    expect![[r#"
        fn seen(after_failure: bool) -> String {
            let mut till = shop::Till::default();
            if after_failure {
                assert!(till.pay_in().is_err());
            }
            format!("{:?}", till.cash())
        }

        fn main() {
            assert_eq!(seen(true), seen(false), "a call that failed has changed something");
        }
    "#]]
    .assert_eq(&text(&report["findings"][0]["program"]));
}

#[test]
fn each_undocumented_panic_is_reported_once_and_so_is_a_false_property() {
    let workspace = library(
        "fn check(day: u8) { assert!(day != 77, \"no such day\\u{1b}[2J\"); }
        pub fn open(day: u8) { check(day) }
        pub fn close(day: u8) { check(day) }
        /// # Panics
        /// On the first day.
        pub fn count(day: u8) { assert!(day != 0); }
        pub fn prop_small(day: u8) -> bool { day != 99 }
        pub fn prop_always(day: u8) -> bool { u32::from(day) < 256 }
        pub fn is_small(day: u8) -> bool { day < 2 }",
    );
    let run = workspace.run("explore --sequences 1500 --panics").exits_with(1);
    expect![[r#"
        panic: `shop::close` panics at src/lib.rs:1:21, which it does not document

            fn main() {
                shop::close(77);
            }

          each run:
          | panicked: no such day\u{1b}[2J

        property: `shop::prop_small` returns `false`

            fn main() {
                assert!(shop::prop_small(99));
            }

          each run:
          | panicked: assertion failed: shop::prop_small(99)

        explore: 2 findings in shop, from 1500 sequences with seed 0
          called 6 of the 6 exported functions that are safe to call
    "#]]
    .assert_eq(&run.stdout);
    assert_eq!(workspace.run("explore --sequences 1500 --panics").stdout, run.stdout);
}

const PRICES: &str = r#"const BULK: u32 = 144;
#[derive(Debug)] pub struct Price { cents: u32 }
impl Price {
    pub fn of(count: u16) -> Price { Price { cents: if u32::from(count) >= BULK { 9 } else { 10 } } }
    pub fn cents(&self) -> u32 { self.cents }
}"#;

#[test]
fn another_version_is_compared_by_what_callers_see() {
    let workspace = library(PRICES);
    let git =
        |words: &str| Run::of(Command::new("git").current_dir(workspace.path("")).args(words.split(' '))).exits_with(0);
    for words in
        ["init -q", "add .", "-c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm first"]
    {
        git(words);
    }

    let same = PRICES.replace("{ cents", "{ amount").replace("self.cents", "self.amount");
    workspace.write("src/lib.rs", format!("{same}\npub fn added() {{}}"));
    assert_eq!(not_called(&explore(&workspace, "--against HEAD", 0)), ["shop::added: the other version lacks them"]);

    let old = library(&format!("{PRICES}\npub fn reset() {{ std::fs::remove_file(\"x\").unwrap() }}"));
    workspace.write("src/lib.rs", PRICES.replace(">=", ">") + "pub fn reset() {}");
    let report = explore(&workspace, &format!("--against {}", old.path("").display()), 1);
    assert_eq!(findings(&report), ["changed shop::Price::cents"]);
    assert_eq!(each(&report["findings"][0]["outputs"], text), ["10\n", "9\n"]);
    assert_eq!(not_called(&report), ["shop::reset: they reach files"]);

    workspace.run("explore --against no-such-thing").is_refused(&["could not check out `no-such-thing`"]);
}

#[test]
fn what_touches_the_world_is_left_out_however_it_is_reached() {
    let workspace = library(
        r#"fn touch() { _ = std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/touched"), ""); }
        pub fn direct() { touch() }
        pub fn in_closure() { Some(1).into_iter().for_each(|_| touch()) }
        struct Guard;
        impl Drop for Guard { fn drop(&mut self) { touch() } }
        pub fn on_drop() { let _guard = Guard; }
        trait Job { fn run(&self); }
        impl Job for u8 { fn run(&self) { touch() } }
        pub fn through_object() { (&1u8 as &dyn Job).run() }
        struct Loaded;
        impl Default for Loaded { fn default() -> Self { touch(); Loaded } }
        #[derive(Default)] pub struct Settings { _loaded: Loaded }
        pub fn with_settings(_: &Settings) {}
        pub fn listen() { _ = std::net::TcpListener::bind("no address"); }
        pub fn start() { _ = std::process::Command::new("no such program").status(); }
        pub fn adopt(_: &std::net::TcpStream) {}
        pub fn quit() { std::process::exit(3) }
        unsafe extern "C" { fn abs(number: i32) -> i32; }
        pub fn foreign() -> i32 { unsafe { abs(1) } }
        pub unsafe fn unchecked() {}
        pub fn file_name(path: &std::path::Path) -> bool { path.file_name().is_some() }"#,
    );
    expect![[r#"
        shop::direct: they reach files
        shop::in_closure: they reach files
        shop::on_drop: they reach files
        shop::through_object: they reach files
        shop::with_settings: no value could be made for a parameter
        shop::listen: they reach sockets
        shop::start: they start processes
        shop::adopt: they reach sockets
        shop::quit: they end the process
        shop::foreign: they reach foreign code
        shop::unchecked: they are `unsafe`"#]]
    .assert_eq(&not_called(&explore(&workspace, "", 0)).join("\n"));
    assert!(!workspace.path("touched").exists());
    explore(&workspace, "--include direct$", 0);
    assert!(workspace.path("touched").exists());
}

#[test]
fn a_hang_an_abort_or_a_huge_allocation_costs_one_sequence() {
    let workspace = library(
        "pub fn spin(number: u8) { while std::hint::black_box(number) == 77 {} }
        pub fn abort(number: u8) { if number == 78 { std::process::abort() } }
        pub fn hoard(number: u8) -> usize { if number == 79 { vec![1u8; 1 << 40].len() } else { 0 } }
        pub fn own_id() -> u32 { std::process::id() }",
    );
    let report = explore(&workspace, "", 1);
    assert_eq!(findings(&report), ["varies shop::own_id"]);
    assert_eq!(report["libraries"][0]["sequences"], 1500);
    assert!(report["libraries"][0]["aborted"].as_u64().unwrap() >= 3, "{report}");
}

#[test]
fn generics_borrows_and_private_types_get_arguments() {
    let workspace = library(
        r#"use std::{borrow::Borrow, collections::BTreeMap, fmt, io::Read, str::FromStr};
        mod hidden { pub struct Ticket(pub(crate) u8); }
        pub fn ticket() -> hidden::Ticket { hidden::Ticket(1) }
        pub fn redeem(ticket: hidden::Ticket) -> u8 { ticket.0 }
        pub trait Shape { fn sides(&self) -> u8; fn is_round(&self) -> bool { self.sides() == 0 } }
        pub enum Tile { Round, Regular { sides: u8 } }
        impl Shape for Tile { fn sides(&self) -> u8 { if let Tile::Regular { sides } = self { *sides } else { 0 } } }
        pub fn corners(all: &[Box<dyn Shape>], one: &impl Shape) -> usize { all.len() + usize::from(one.sides()) }
        pub struct Index<K, V>(BTreeMap<K, V>);
        impl<K, V> Default for Index<K, V> { fn default() -> Self { Index(BTreeMap::new()) } }
        impl<K: Ord + AsRef<str>, V> Index<K, V> {
            pub fn add<I: IntoIterator<Item = (K, V)>>(&mut self, all: I) -> &mut Self { self.0.extend(all); self }
            pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V> where K: Borrow<Q> { self.0.get(key) }
        }
        pub fn join<I>(words: I) -> String where I: IntoIterator, I::Item: AsRef<str> {
            words.into_iter().map(|it| it.as_ref().to_owned()).collect()
        }
        pub struct Cursor<'a>(&'a mut Vec<u8>);
        impl<'a> Cursor<'a> { pub fn over(bytes: &'a mut Vec<u8>) -> Self { Cursor(bytes) } }
        impl Drop for Cursor<'_> { fn drop(&mut self) { self.0.push(0) } }
        pub struct Code;
        impl FromStr for Code { type Err = (); fn from_str(text: &str) -> Result<Code, ()> { if text == "open sesame" { Ok(Code) } else { Err(()) } } }
        pub struct Vault(());
        impl From<Code> for Vault { fn from(_: Code) -> Vault { Vault(()) } }
        impl fmt::Display for Vault { fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result { f.write_str("open") } }
        pub async fn size(reader: impl Read, padding: [u8; 2]) -> usize { reader.bytes().count() + padding.len() }
        pub trait Walk: Copy {}
        pub struct Filtered<F>(F);
        pub fn filtered(test: fn(u8) -> bool) -> Filtered<fn(u8) -> bool> { Filtered(test) }
        impl<F: Fn(u8) -> bool> Walk for &Filtered<F> {}
        pub fn walk(_: impl Walk) {}
        impl From<std::str::Utf8Error> for Tile { fn from(_: std::str::Utf8Error) -> Tile { Tile::Round } }
        pub trait Plugin {}
        pub fn install(_: impl Plugin) {}
        pub fn raw(_: *const u8) {}"#,
    );
    let expected = [
        "shop::install: no types were found that meet their bounds",
        "shop::raw: no value could be made for a parameter",
    ];
    assert_eq!(not_called(&explore(&workspace, "--varies --panics", 0)), expected);
}

#[test]
fn only_what_a_caller_could_call_harmlessly_counts_as_safe() {
    let workspace = library(
        r#"mod inner {
            pub struct Helper;
            impl Helper { pub fn help(&self) {} }
            pub struct Receipt(());
            impl Receipt { pub fn total(&self) {} }
            pub fn buy() -> Option<Receipt> { Some(Receipt(())) }
            pub struct Aliased;
            impl Aliased { pub fn new() {} }
        }
        pub use inner::buy;
        pub type Alias = inner::Aliased;
        pub struct Ledger(());
        pub struct Page(());
        pub struct Note(());
        pub fn open() -> (Ledger, Note) { _ = std::fs::read("ledger"); (Ledger(()), Note(())) }
        pub fn note(_: *const u8) -> Note { Note(()) }
        impl Ledger { pub fn page(&self) -> Page { Page(()) } }
        impl Page { pub fn number(&self) {} }
        impl Note { pub fn read(&self) {} }"#,
    );
    let report = explore(&workspace, "", 0);
    expect![[r#"
        shop::inner::Aliased::new: code cannot name them
        shop::open: they reach files
        shop::note: no value could be made for a parameter
        shop::Ledger::page: their arguments only come from functions that are left out
        shop::Page::number: their arguments only come from functions that are left out
        shop::Note::read: no value could be made for a parameter"#]]
    .assert_eq(&not_called(&report).join("\n"));
    assert_eq!([&report["libraries"][0]["called"], &report["libraries"][0]["safe"]], [2, 5]);
    assert_eq!(explore(&workspace, "--include open", 0)["libraries"][0]["called"], 6);
}

#[test]
fn what_cannot_be_explored_is_refused() {
    let program = Workspace::with_main("fn main() {}");
    program.run("explore").is_refused(&["librar"]);
    program.run("explore --bins").is_refused(&["only a library"]);
    let run = library("pub fn quit() { std::process::exit(0) }").run("explore").exits_with(2);
    assert!(run.stderr.contains("nothing was checked") && run.stdout.contains("end the process"), "{}", run.stdout);
    let broken = library("pub fn number() -> u8 { \"text\" }").run("explore").exits_with(2);
    assert!(broken.stderr.contains("mismatched types"), "{}", broken.stderr);
}
