//! What is assumed of a dependency that has no specs.

use crate::workspace::{Workspace, manifest};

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
