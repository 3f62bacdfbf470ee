//! Workspaces that cannot be checked.

use std::fs;
use std::path::Path;

use det_check_frontend::Selection;

use crate::{load, write};

const MANIFEST: &str = "[package]\nname = \"bad\"\nedition = \"2021\"\n[workspace]\n";

pub(crate) fn is_refused_with_place_and_remedy(root: &Path) {
    let refusal = |expected: &[&str]| {
        let message = load(root, Selection::default()).err().expect("the workspace is refused").to_string();
        assert!(expected.iter().chain(&["\nhelp: "]).all(|part| message.contains(part)), "{expected:?} in {message}");
    };
    refusal(&["Cargo.toml", "--manifest-path"]);
    write(&root.join("Cargo.toml"), "[package\n");
    refusal(&["Cargo.toml:1", "correct the manifest"]);

    write(&root.join("Cargo.toml"), MANIFEST);
    write(&root.join("src/main.rs"), "mod part;\nfn main() {}\n");
    refusal(&["main.rs:1:5: the file of module `part` is missing", "part/mod.rs"]);

    let part = root.join("src/part.rs");
    write(&part, "fn a() {}\nfn b() { let = 1; }\n");
    refusal(&["part.rs:2:14: syntax error: expected pattern"]);
    write(&part, b"// ok\n// caf\xe9\n");
    refusal(&["part.rs:2:7: the file is not valid UTF-8"]);
    write(&part, "#[path = \"part.rs\"] mod again;");
    refusal(&["part.rs:1:", "contains itself"]);
    write(&part, format!("const A: u8 = {}1{};", "(".repeat(100_000), ")".repeat(100_000)));
    refusal(&["part.rs:1:1015: brackets nest more than 1000 deep"]);
    fs::File::create(&part).unwrap().set_len(65 << 20).unwrap();
    refusal(&["part.rs is larger than the limit of 64 MiB"]);

    write(&root.join("build.rs"), "fn main() { let = 1; }");
    refusal(&["build.rs:1:"]);
    write(&root.join("build.rs"), "fn main() { panic!(\"no compiler for C\") }");
    refusal(&["no compiler for C"]);
}
