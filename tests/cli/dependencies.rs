//! What is read of a dependency, what is found inside it, and what is assumed of the rest.

use crate::workspace::{Run, Workspace, manifest};

#[test]
fn without_bodies_a_table_in_an_argument_counts_as_walked_unless_the_dependency_hides_it() {
    let workspace = with_kit(
        r#"fn main() {
    println!("{}", kit::Options::default().describe());
    println!("{}", kit::Matches::default().describe());
}"#,
        "use std::collections::HashSet;
        #[derive(Default)] pub struct Options { pub names: HashSet<u8> }
        #[derive(Default)] pub struct Matches { #[doc(hidden)] pub names: HashSet<u8> }
        impl Options { pub fn describe(&self) -> String { format!(\"{:?}\", self.names) } }
        impl Matches { pub fn describe(&self) -> String { self.names.len().to_string() } }",
    );
    let run = workspace.run("--format short --no-deps").exits_with(1);
    assert_eq!(run.findings(), ["src/main.rs:2 error[hash-order]"]);
    assert!(run.stdout.contains("2 calls without a spec into kit"), "{}", run.stdout);
}

/// The package `app`, with a dependency `kit` outside its workspace.
fn with_kit(main: &str, library: &str) -> Workspace {
    let workspace = Workspace::with_main(main);
    let rest = "[dependencies]\nkit = { path = \"kit\" }\n[workspace]\nexclude = [\"kit\"]";
    workspace.write("Cargo.toml", manifest("app", rest)).write("kit/Cargo.toml", manifest("kit", ""));
    workspace.write("kit/src/lib.rs", library);
    workspace
}

const REGISTRY: &str = "use std::collections::HashSet;
pub struct Registry(HashSet<String>);
impl Registry {
    pub fn load() -> Registry { Registry(std::env::args().collect()) }
    pub fn names(&self) -> Vec<String> { self.0.iter().cloned().collect() }
    pub fn sorted_names(&self) -> Vec<String> { let mut names = self.names(); names.sort(); names }
}
pub fn save(text: &str) { std::fs::write(\"saved\", text).unwrap() }
unsafe extern \"C\" { fn abs(number: i32) -> i32; }
pub fn size(number: i32) -> i32 { unsafe { abs(number) } }";

const USES_REGISTRY: &str = r#"fn main() {
    println!("{:?}", kit::Registry::load().names());
    println!("{:?} {}", kit::Registry::load().sorted_names(), kit::size(-1));
    kit::save(&std::process::id().to_string());
}"#;

#[test]
fn sources_and_sinks_inside_a_dependency_are_seen_unless_a_flag_or_a_spec_says_otherwise() {
    let workspace = with_kit(USES_REGISTRY, REGISTRY);
    let run = workspace.run("--format short").exits_with(1);
    assert_eq!(run.findings(), ["src/main.rs:2 error[hash-order]", "src/main.rs:4 error[process-id]"]);
    assert!(run.stdout.contains("1 call without a spec into kit"), "{}", run.stdout);
    let report = workspace.run("").stdout;
    assert!(report.contains("in `kit::Registry::names`, at kit-0.1.0/src/lib.rs:5"), "{report}");
    assert_eq!(workspace.run("--format short --no-deps").exits_with(0).findings(), [""; 0]);

    workspace.write("kit.spec", "impl kit::Registry { #[det] fn names(&self); }");
    workspace.edit("Cargo.toml", "[workspace]", "[workspace.metadata.det-check]\nspecs = [\"kit.spec\"]\n[workspace]");
    assert_eq!(workspace.run("--format short").findings(), ["src/main.rs:4 error[process-id]"]);
}

#[test]
fn deps_lists_where_nondeterminism_enters_and_what_is_assumed() {
    let listing = with_kit(USES_REGISTRY, REGISTRY).run("deps").exits_with(0).stdout;
    let (entering, assumed) = listing.split_once("Assumed").unwrap();
    assert!(entering.contains("kit::Registry::names: hash-order from kit-0.1.0/src/lib.rs:5"), "{listing}");
    assert!(assumed.contains("kit::size: 1 call") && !listing.contains("sorted_names"), "{listing}");
}

#[test]
fn an_impl_shows_only_the_type_arguments_that_it_asks_a_trait_of() {
    let library = r#"use std::fmt::{Debug, Formatter, Result};
        pub struct Index<T>(u32, std::marker::PhantomData<T>);
        pub struct Holder<T>(T);
        pub fn both<T>(value: T) -> (Index<T>, Holder<T>) { (Index(0, Default::default()), Holder(value)) }
        impl<T> Debug for Index<T> { fn fmt(&self, f: &mut Formatter) -> Result { self.0.fmt(f) } }
        impl<T: Debug> Debug for Holder<T> { fn fmt(&self, f: &mut Formatter) -> Result { self.0.fmt(f) } }"#;
    let main = r#"fn main() {
    let (index, holder) = kit::both(std::ptr::NonNull::from(&1));
    println!("{index:?}");
    println!("{holder:?}");
}"#;
    assert_eq!(with_kit(main, library).run("--format short").findings(), ["src/main.rs:4 error[address]"]);
}

#[test]
fn a_type_with_a_random_hasher_is_a_table_only_if_it_has_room_for_entries() {
    let library = "use std::{fmt::{Debug, Formatter, Result}, hash::RandomState};
        pub struct Settings { capacity: Option<usize>, hasher: RandomState }
        pub fn settings() -> Settings { Settings { capacity: None, hasher: RandomState::new() } }
        #[derive(Default)] pub struct Picker(RandomState);
        impl Picker { pub fn pick(&self) -> u64 { std::hash::BuildHasher::hash_one(&self.0, 1) } }
        #[derive(Default)] pub struct Table { slots: Option<Vec<u8>>, hasher: RandomState }
        impl Debug for Settings { fn fmt(&self, f: &mut Formatter) -> Result { self.capacity.fmt(f) } }
        impl Debug for Table { fn fmt(&self, f: &mut Formatter) -> Result { self.slots.fmt(f) } }";
    let main = r#"fn main() {
    println!("{:?}", kit::settings());
    println!("{:?}", kit::Table::default());
    println!("{}", kit::Picker::default().pick());
}"#;
    let expected = ["src/main.rs:3 error[hash-order]", "src/main.rs:4 error[random]"];
    assert_eq!(with_kit(main, library).run("--format short").findings(), expected);
}

#[test]
fn an_address_counts_if_a_dependency_hands_it_out_and_not_if_it_only_uses_it() {
    let library = "pub fn identity(text: &str) -> usize { text.as_ptr() as usize }
        pub fn offset(whole: &str, part: &str) -> usize { identity(part) - identity(whole) }";
    let main = r#"fn main() {
    let text = String::from("a b");
    println!("{}", kit::identity(&text));
    println!("{}", kit::offset(&text, &text[2..]));
}"#;
    assert_eq!(with_kit(main, library).run("--format short").findings(), ["src/main.rs:3 error[address]"]);
}

#[test]
fn code_goes_on_after_a_dependency_has_dropped_a_recursive_type() {
    let library = "pub struct List<T>(Vec<T>);
        impl<T> List<T> { pub fn new(items: Vec<T>) -> List<T> { List(items) } }
        impl<T> IntoIterator for List<T> {
            type Item = T;
            type IntoIter = std::vec::IntoIter<T>;
            fn into_iter(self) -> Self::IntoIter { self.0.into_iter() }
        }";
    let main = r#"struct Tree(Option<kit::List<Tree>>, Noisy);
struct Noisy;
impl Drop for Noisy { fn drop(&mut self) { println!("dropped") } }
fn size(list: kit::List<Tree>) -> usize { list.into_iter().count() }
fn main() {
    println!("{}", size(kit::List::new(vec![Tree(None, Noisy)])));
    println!("{}", std::process::id());
}"#;
    assert_eq!(with_kit(main, library).run("--format short").findings(), ["src/main.rs:7 error[process-id]"]);
}

#[test]
fn a_downloaded_crate_keeps_the_items_that_its_macros_and_its_build_script_make() {
    // Only a file that is read whole is held to the limit on the length of an expression.
    let generated = format!("pub fn sum() -> u32 {{ {}1 }}", "1 + ".repeat(30_000));
    let main = "fn main() { println!(\"{} {}\", kit::sum().pow(2), kit::documented().pow(2)); }";
    let library = "include!(concat!(env!(\"OUT_DIR\"), \"/generated.rs\"));
        macro_rules! declare { (#[$one:meta] #[$two:meta] $name:ident) => { pub fn $name() -> u32 { 1 } } }
        declare! {
            /// One.
            /// Two.
            documented
        }";
    let run = run_with_download(&Workspace::with_main(main), library, &generated).exits_with(0);
    assert_eq!(run.findings(), [""; 0]);
}

#[test]
fn a_file_that_a_downloaded_crate_generates_is_read_whole_if_a_member_includes_it() {
    let workspace = Workspace::with_main("include!(env!(\"GENERATED\"));\nfn main() { show() }");
    workspace.write(
        "build.rs",
        "fn main() { println!(\"cargo::rustc-env=GENERATED={}\", std::env::var(\"DEP_KIT_FILE\").unwrap()); }",
    );
    let generated = "// A comment.\nfn show() {\n    println!(\"{}\", std::process::id());\n}";
    let findings = run_with_download(&workspace, "", generated).exits_with(1).findings();
    assert!(findings.iter().any(|it| it.ends_with("generated.rs:3 error[process-id]")), "{findings:?}");
}

/// Checks `app` with the dependency `kit`, which lies where Cargo unpacks downloads.
fn run_with_download(workspace: &Workspace, library: &str, generated: &str) -> Run {
    const KIT: &str = "cargo-home/registry/src/index/kit";
    const BUILD_SCRIPT: &str = r#"fn main() {
        let file = std::env::var("OUT_DIR").unwrap() + "/generated.rs";
        std::fs::copy("template.txt", &file).unwrap();
        println!("cargo::metadata=file={file}");
    }"#;
    let tables = format!("[dependencies]\nkit = {{ path = \"{KIT}\" }}\n[workspace]\nexclude = [\"cargo-home\"]");
    workspace.write("Cargo.toml", manifest("app", &tables));
    let manifest = manifest("kit", "links = \"kit\"");
    for (name, text) in
        [("Cargo.toml", &*manifest), ("build.rs", BUILD_SCRIPT), ("template.txt", generated), ("src/lib.rs", library)]
    {
        workspace.write(&format!("{KIT}/{name}"), text);
    }
    Run::of(workspace.command("--format short").env("CARGO_HOME", workspace.path("cargo-home")))
}
