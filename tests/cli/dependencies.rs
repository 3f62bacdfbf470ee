//! What is read of a dependency, and what is assumed of one that has no specs.

use crate::workspace::{Run, Workspace, manifest};

#[test]
fn a_table_in_an_argument_counts_as_walked_unless_the_dependency_hides_it() {
    let workspace = Workspace::with_main(
        r#"fn main() {
    println!("{}", kit::Options::default().describe());
    println!("{}", kit::Matches::default().describe());
}"#,
    );
    let rest = "[dependencies]\nkit = { path = \"kit\" }\n[workspace]\nexclude = [\"kit\"]";
    workspace.write("Cargo.toml", manifest("app", rest)).write("kit/Cargo.toml", manifest("kit", ""));
    workspace.write(
        "kit/src/lib.rs",
        "use std::collections::HashSet;
        #[derive(Default)] pub struct Options { pub names: HashSet<u8> }
        #[derive(Default)] pub struct Matches { #[doc(hidden)] pub names: HashSet<u8> }
        impl Options { pub fn describe(&self) -> String { format!(\"{:?}\", self.names) } }
        impl Matches { pub fn describe(&self) -> String { self.names.len().to_string() } }",
    );
    let run = workspace.run("--format short").exits_with(1);
    assert_eq!(run.findings(), ["src/main.rs:2 error[hash-order]"]);
    assert!(run.stdout.contains("2 calls without a spec into kit"), "{}", run.stdout);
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
