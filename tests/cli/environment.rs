//! Whatever `cargo check` accepts gets the right answer: variables, flags, wrappers, folders and odd macros.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader};

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::workspace::{CHECKER, HASH_ORDER, Run, Workspace, isolated, manifest, script};

const LEAK: &str = "println!(\"{}\", std::process::id());";
const FOUND: [&str; 1] = ["src/main.rs:1 error[process-id]"];

fn leaking(before: &str, after: &str) -> Workspace {
    Workspace::with_main(&format!("fn main() {{ {before} {LEAK} {after} }}"))
}

fn findings(command: &mut Command) -> Vec<String> {
    let run = Run::of(command.args(["--format", "short"]));
    assert!(run.status < 2, "{}", run.stderr);
    run.findings()
}

fn wait_for(mut is_done: impl FnMut() -> bool) {
    let pause = |_| {
        is_done() || {
            std::thread::sleep(Duration::from_millis(20));
            false
        }
    };
    assert!((0..6000).any(pause), "it never happened");
}

#[test]
fn a_variable_counts_wherever_it_is_set_and_no_longer() {
    let workspace = leaking("if let Some(_) = option_env!(\"LEAK\") {", "}");
    let many = (0..8000).map(|it| (format!("SERVICE_{it}_PORT"), "1"));
    assert_eq!(findings(workspace.command("").env("LEAK", "1").envs(many)), FOUND);
    assert_eq!(findings(&mut workspace.command("")), [""; 0]);
    workspace.write(".cargo/config.toml", "[env]\nLEAK = \"1\"");
    assert_eq!(findings(&mut workspace.command("")), FOUND);
    fs::remove_file(workspace.path(".cargo/config.toml")).unwrap();
    assert_eq!(findings(&mut workspace.command("")), [""; 0]);

    let lines = ["LEAK=1", "CARGO_CFG_TARGET_ARCH=x86_64"].map(|it| format!("println!(\"cargo:rustc-env={it}\");"));
    workspace.write("build.rs", format!("fn main() {{ {} }}", lines.concat()));
    assert_eq!(findings(workspace.command("").env("LEAK", "1")), FOUND);
    assert_eq!(findings(&mut workspace.command("")), FOUND);
}

#[test]
fn flags_reach_the_compiler_from_anywhere() {
    let workspace = leaking("#[cfg(any(leak, not(debug_assertions)))] {", "}");
    assert_eq!(findings(&mut workspace.command("--keep-going --ignore-rust-version -j -1")), [""; 0]);
    assert_eq!(findings(workspace.command("-j default").env("RUSTFLAGS", "-C opt_level=3")), FOUND);
    assert_eq!(findings(&mut workspace.command("--config build.rustflags=['--cfg','leak']")), FOUND);

    script(&workspace, "tools/wrap", "exec \"$@\" --cfg leak");
    assert_eq!(findings(workspace.command("").env("RUSTC_WRAPPER", workspace.path("tools/wrap"))), FOUND);
    workspace.write(".cargo/config.toml", "build.rustc-wrapper = \"tools/wrap\"");
    assert_eq!(findings(&mut workspace.command("")), FOUND);
    script(&workspace, "tools/wrap", "exec \"$@\"");
    assert_eq!(findings(&mut workspace.command("")), [""; 0]);
}

#[test]
fn folders_may_have_braces_and_the_new_layout() {
    let workspace = Workspace::empty();
    workspace.write("{{app}}/Cargo.toml", manifest("app", "[workspace]"));
    workspace
        .write("{{app}}/src/main.rs", format!("fn main() {{ if let Some(_) = option_env!(\"LEAK\") {{ {LEAK} }} }}"));
    workspace.write("{{app}}/build.rs", "fn main() { println!(\"cargo:rustc-env=LEAK=1\") }");
    let command = || isolated(CHECKER, &workspace.path("{{app}}"));
    assert_eq!(findings(&mut command()), FOUND);
    assert_eq!(findings(command().arg("-Zbuild-dir-new-layout").env("RUSTC_BOOTSTRAP", "1")), FOUND);
}

#[cfg(target_os = "linux")]
#[test]
fn many_threads_fit_in_a_small_address_space() {
    let workspace = leaking("", "");
    let mut command = isolated("sh", &workspace.path(""));
    assert_eq!(findings(command.args(["-c", "ulimit -v 8000000 && exec \"$0\" -j 8 \"$@\"", CHECKER])), FOUND);
}

#[test]
fn a_proc_macro_may_print_ask_for_its_file_or_name_its_constant() {
    let main = format!(
        "fn main() {{ odd::noisy! {{ odd::curious! {{ {LEAK} }} }} println!(\"{{}}\", Old.size()); }}
        #[derive(odd::Size)] struct Old;
        trait Size {{ fn size(&self) -> u8; }}"
    );
    let workspace = Workspace::with_main(&main);
    workspace.write("Cargo.toml", manifest("app", "[dependencies]\nodd = { path = \"odd\" }\n[workspace]"));
    workspace.write("odd/Cargo.toml", manifest("odd", "[lib]\nproc-macro = true"));
    workspace.write(
        "odd/src/lib.rs",
        r#"use proc_macro::{Span, TokenStream};
        #[proc_macro] pub fn noisy(code: TokenStream) -> TokenStream {
            print!("{{ braces }}\n\nno line end");
            std::io::Write::flush(&mut std::io::stdout()).unwrap();
            code
        }
        #[proc_macro] pub fn curious(code: TokenStream) -> TokenStream { Span::call_site().local_file().unwrap(); code }
        #[proc_macro_derive(Size)] pub fn size(_: TokenStream) -> TokenStream {
            "const _SIZE_OF_OLD: () = { impl Size for Old { fn size(&self) -> u8 { 1 } } };".parse().unwrap()
        }"#,
    );
    assert_eq!(findings(&mut workspace.command("")), FOUND);

    let files = walkdir::WalkDir::new(workspace.path("target")).into_iter().flatten();
    let is_library = |it: &walkdir::DirEntry| it.path().extension() == Some(std::env::consts::DLL_EXTENSION.as_ref());
    files.filter(is_library).for_each(|it| fs::write(it.path(), "damaged").unwrap());
    workspace.run("").is_refused(&["cannot load the proc macros of `odd`"]);
    assert_eq!(findings(&mut workspace.command("")), FOUND);
}

#[test]
fn code_that_cannot_compile_is_refused() {
    let workspace = Workspace::with_main("");
    for (main, complaint) in [
        ("fn start() {}", "`main` function not found"),
        ("compile_error!(\"choose a feature\"); fn main() {}", "choose a feature"),
        ("fn main() { print!(\"{}\", include_str!(\"absent.txt\")) }", "absent.txt"),
        ("include!(\"absent.rs\"); fn main() {}", "absent.rs"),
    ] {
        workspace.write("src/main.rs", main).run("").is_refused(&[complaint]);
    }
    workspace.write("src/main.rs", "#[cfg(any())] compile_error!(\"no\"); fn main() { include_str!(\"main.rs\"); }");
    workspace.run("").exits_with(0);
}

/// The package's build script writes `main`. `slow-cargo` then leaves its number in `started`, and waits for a file `go`.
fn held_up() -> Workspace {
    let workspace = Workspace::with_main("include!(concat!(env!(\"OUT_DIR\"), \"/main.rs\"));");
    let build = r#"fn main() {
        println!("cargo:rerun-if-env-changed=BODY");
        let main = format!("fn main() {{ {} }}", std::env::var("BODY").unwrap_or_default());
        std::fs::write(std::env::var("OUT_DIR").unwrap() + "/main.rs", main).unwrap();
    }"#;
    workspace.write("build.rs", build);
    let pause = "case $1 in check) echo $$ > started; while [ ! -e go ]; do sleep 0.05; done ;; esac";
    script(&workspace, "slow-cargo", &format!("{:?} \"$@\" || exit\n{pause}", env!("CARGO")));
    workspace
}

#[test]
fn runs_that_overlap_keep_to_their_own_generated_code() {
    let workspace = held_up();
    let mut slow = workspace.command("");
    let mut slow =
        slow.env("CARGO", workspace.path("slow-cargo")).env("BODY", LEAK).stdout(Stdio::null()).spawn().unwrap();
    wait_for(|| workspace.path("started").exists());
    let lock = fs::File::open(workspace.path("target/det-check/lock")).unwrap();
    assert!(lock.try_lock().is_err());
    let mut other = workspace.command("").stdout(Stdio::null()).spawn().unwrap();
    workspace.write("go", "");
    assert_eq!((slow.wait().unwrap().code(), other.wait().unwrap().code()), (Some(1), Some(0)));
}

#[test]
fn a_signal_ends_cargo_too() {
    let workspace = held_up();
    let mut checker = workspace.command("").env("CARGO", workspace.path("slow-cargo")).spawn().unwrap();
    wait_for(|| fs::read_to_string(workspace.path("started")).is_ok_and(|it| it.ends_with('\n')));
    assert!(Command::new("sh").args(["-c", &format!("kill {}", checker.id())]).status().unwrap().success());
    checker.wait().unwrap();
    // Nobody may be there to collect the process.
    let status = format!("/proc/{}/status", workspace.read("started").trim());
    wait_for(|| !fs::read_to_string(&status).is_ok_and(|it| !it.contains("zombie")));
}

#[test]
fn watching_sees_a_file_that_keeps_its_time_and_ends_with_its_reader() {
    let workspace = leaking("#[cfg(any())] {", "}");
    let mut watcher = workspace.command("--watch -q --format short").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|it| it.contains("no findings")));
    let time = workspace.path("src/main.rs").metadata().unwrap().modified().unwrap();
    workspace.write("new", workspace.read("src/main.rs").replace("any", "all"));
    fs::File::options().append(true).open(workspace.path("new")).unwrap().set_modified(time).unwrap();
    fs::rename(workspace.path("new"), workspace.path("src/main.rs")).unwrap();
    assert!(lines.any(|it| it.contains("process-id")));
    drop(lines);
    assert!(watcher.wait().unwrap().success());
}

#[test]
fn a_toolchain_outside_the_range_is_named() {
    let workspace = leaking("", "");
    for (version, status) in [("1.84.1", 2), ("1.999.0", 1)] {
        let name = format!("rustc-{version}");
        let text =
            format!("[ \"$1\" = -vV ] || exec rustc \"$@\"\nrustc -vV | sed 's/^release: .*/release: {version}/'");
        script(&workspace, &name, &text);
        let run = Run::of(workspace.command("").env("RUSTC", workspace.path(&name))).exits_with(status);
        assert!(
            run.stderr.contains(&format!("this is Rust {version}, and the checker works with 1.85 to")),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn small_mistakes_are_pointed_out_and_lose_nothing() {
    let main = HASH_ORDER
        .replace("    for", "    // det_check: allow(hash-order) fine\n    // det-check: allow({rule}) fine\n    for");
    let workspace = Workspace::with_main(&format!("// `det-check: allow` is only mentioned here.\n{main}"));
    let settings = "[workspace]\n[package.metadata.det-check]\nexclude = [\"src/generatd\", \"tests\"]";
    workspace.write("Cargo.toml", manifest("app", settings)).write("tests/slow.rs", "").write("out.sarif", "old");
    let run = workspace.run("--format sarif -o out.sarif").exits_with(1);
    assert!(run.stderr.starts_with("warning: `src/generatd` in `exclude` matches no file"), "{}", run.stderr);
    assert!(
        !run.stderr.contains("`tests`") && run.stdout.contains("it says `det_check` for `det-check`"),
        "{}",
        run.stdout
    );
    let written = workspace.read("out.sarif");
    assert!(written.contains("no rule `{{rule}}`") && !written.contains("``det-check"));

    // The result is cached by now, so only the report is longer than the limit.
    let mut limited = isolated("sh", &workspace.path(""));
    limited.args(["-c", "\"$0\" -q; trap '' XFSZ; ulimit -f 1; \"$0\" --format sarif -o out.sarif", CHECKER]);
    assert!(Run::of(&mut limited).exits_with(2).stderr.contains("cannot write out.sarif"));
    assert_eq!(workspace.read("out.sarif"), written);
}
