//! The tables in the manifests, and the flags that override them.

use crate::workspace::{HASH_ORDER, Workspace, manifest};

const SOURCES: &str = r#"fn main() {
    println!("{:?}", std::time::Instant::now());
    eprintln!("{}", std::process::id());
    println!("{:?}", std::env::var("APP_MODE"));
    println!("{:?}", std::env::var("REGION"));
}
"#;

/// The members `one` and `two`, with the given ends to the three manifests.
fn two_members(root: &str, one: &str, two: &str) -> Workspace {
    let workspace = Workspace::empty();
    workspace.write("Cargo.toml", format!("[workspace]\nmembers = [\"one\", \"two\"]\nresolver = \"3\"\n{root}"));
    workspace.write("one/Cargo.toml", manifest("one", one)).write("two/Cargo.toml", manifest("two", two));
    workspace
}

#[test]
fn a_package_overrides_the_workspace_and_flags_override_both() {
    let workspace = two_members(
        "[workspace.metadata.det-check]\nrules = { time = \"allow\" }\ninput-env = [\"APP_*\"]",
        "",
        "[package.metadata.det-check]\nrules.time = \"deny\"\nsinks.stderr = false\ninput-env = [\"REGION\"]",
    );
    workspace.write("one/src/main.rs", SOURCES).write("two/src/main.rs", SOURCES);
    assert_eq!(
        workspace.run("--format short").exits_with(1).findings(),
        ["one/src/main.rs:3 error[process-id]", "two/src/main.rs:2 error[time]", "one/src/main.rs:5 warning[env]"]
    );
    let flags =
        "--format short -D time,process-id -A time -W process-id --no-sink stderr --sink stderr --input-env REGION";
    assert_eq!(
        workspace.run(flags).exits_with(0).findings(),
        ["one/src/main.rs:3 warning[process-id]", "two/src/main.rs:3 warning[process-id]"]
    );
    assert_eq!(
        workspace.run("--format short --strict -p one").findings(),
        ["one/src/main.rs:3 error[process-id]", "one/src/main.rs:5 error[env]"]
    );
}

#[test]
fn a_private_library_is_no_boundary_unless_it_says_so() {
    let workspace = two_members("", "[dependencies]\ntwo = { path = \"../two\" }", "publish = false");
    workspace.write("one/src/main.rs", "fn main() {\n    two::id();\n}");
    workspace.write("two/src/lib.rs", "pub fn id() -> u32 {\n    std::process::id()\n}");
    workspace.run("").exits_with(0);
    workspace.edit("two/Cargo.toml", "false", "false\nmetadata.det-check.sinks.api = true");
    assert_eq!(workspace.run("--format short").findings(), ["two/src/lib.rs:2 error[process-id]"]);
}

#[test]
fn one_package_can_have_entry_points_while_the_other_is_checked_whole() {
    let workspace = two_members("", "[package.metadata.det-check]\nentry-points = [\"one::core\"]", "");
    let core = "fn core() -> u64 {\n    std::time::Instant::now().elapsed().as_secs()\n}\n";
    workspace.write("one/src/main.rs", format!("{core}{SOURCES}")).write("two/src/main.rs", HASH_ORDER);
    assert_eq!(
        workspace.run("--format short").findings(),
        ["one/src/main.rs:2 error[time]", "two/src/main.rs:5 error[hash-order]"]
    );
}

#[test]
fn excluded_files_and_input_functions() {
    let workspace = Workspace::with_main(
        r#"mod generated;

fn seed() -> u32 {
    std::process::id()
}

fn main() {
    println!("{} {}", seed(), generated::id());
    println!("{:?}", std::time::Instant::now());
}"#,
    );
    workspace.write("src/generated/mod.rs", "pub fn id() -> u32 {\n    std::process::id()\n}");
    let table =
        "[package.metadata.det-check]\nstrict = true\nexclude = [\"src/generated\"]\ninput-functions = [\"app::seed\"]";
    workspace.edit("Cargo.toml", "[workspace]", &format!("{table}\n[workspace]"));
    let run = workspace.run("--format short").exits_with(1);
    assert_eq!(run.findings(), ["src/main.rs:9 error[time]"]);
    assert!(run.stdout.contains("not shown: 1 excluded"), "{}", run.stdout);
}

#[test]
fn a_mistake_gets_its_place_and_the_nearest_name() {
    let workspace = Workspace::with_main("fn main() {}");
    workspace.write("broken.spec", "\nfn (");
    for (line, parts) in [
        ("input_env = []", ["Cargo.toml:6:1: unknown key `input_env`", "did you mean `input-env`?"]),
        ("rules = { hash-ordre = \"warn\" }", ["Cargo.toml:6:11: unknown rule", "did you mean `hash-order`?"]),
        ("rules.time = \"error\"", ["Cargo.toml:6:14: unknown level", "did you mean `deny`?"]),
        ("sinks.stdot = false", ["Cargo.toml:6:7: unknown sink", "did you mean `stdout`?"]),
        ("strict = 1", ["Cargo.toml:6:10: `strict` cannot take this integer", "`true` or `false`"]),
        ("exclude = \"src\"", ["Cargo.toml:6:11: ", "a list of strings"]),
        ("exclude = [\"src/[\"]", ["Cargo.toml:6:12: ", "glob"]),
        ("specs = [\"absent.spec\"]", ["Cargo.toml:6:10: cannot read the spec file", "absent.spec"]),
        ("[package.metadata.det_check]", ["Cargo.toml:6:19: unknown table", "[package.metadata.det-check]"]),
    ] {
        workspace.write("Cargo.toml", manifest("app", &format!("[workspace.metadata.det-check]\n{line}")));
        workspace.run("").is_refused(&parts);
    }

    workspace.write("Cargo.toml", manifest("app", "[workspace.metadata.det-check]\nspecs = [\"broken.spec\"]"));
    assert!(workspace.run("").exits_with(2).stderr.contains("broken.spec:2:"));
    assert!(workspace.run("-D tyme").exits_with(2).stderr.contains("did you mean `time`?"));
    assert!(workspace.run("--no-sink logs").exits_with(2).stderr.contains("did you mean `log`?"));
}
