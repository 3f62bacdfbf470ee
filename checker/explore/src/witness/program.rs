//! Puts statements into a whole program for each symptom, and a program into a test.

use super::statements::{self, Statement, Style};
use crate::catalog::Catalog;
use crate::symptom::{Suspect, Symptom};

/// For what varies only now and then.
const REPETITIONS: u32 = 500;

pub(super) fn write(catalog: &Catalog, suspect: &Suspect, style: Style, is_repeated: bool) -> String {
    let written = statements::write(catalog, &suspect.sequence, style);
    let mut lines = Vec::new();
    if suspect.symptom == (Symptom::Varies { is_delayed: true }) {
        lines.push(
            "std::thread::sleep(std::time::Duration::from_secs(1)); // Lets the clock move between runs.".to_owned(),
        );
    }
    for statement in &written.all {
        match (statement, &suspect.symptom) {
            (Statement::Plain(line), _) => lines.push(line.clone()),
            (Statement::Trial(call), _) => {
                lines.extend([
                    "if after_failure {".to_owned(),
                    format!("    assert!({call}.is_err());"),
                    "}".to_owned(),
                ]);
            }
            (Statement::View(arguments), Symptom::Failure) => lines.push(format!("format!({arguments})")),
            (Statement::View(arguments), Symptom::Property) => {
                lines.push(format!("assert!({});", arguments.split_once(", ").unwrap_or_default().1));
            }
            (Statement::View(arguments), _) => lines.push(format!("println!({arguments});")),
        }
    }
    if is_repeated {
        lines = block(&format!("for _ in 0..{REPETITIONS}"), &lines);
    }
    let mut parts = vec![written.imports.iter().map(|it| format!("use {it};")).collect()];
    if suspect.symptom == Symptom::Failure {
        lines.extend(matches!(written.all.last(), Some(Statement::Plain(_))).then(|| "String::new()".to_owned()));
        parts.push(block("fn seen(after_failure: bool) -> String", &lines));
        lines = vec!["assert_eq!(seen(true), seen(false), \"a call that failed has changed something\");".to_owned()];
    }
    parts.push(block("fn main()", &lines));
    parts
        .iter()
        .filter(|it: &&Vec<String>| !it.is_empty())
        .map(|it| it.join("\n") + "\n")
        .collect::<Vec<_>>()
        .join("\n")
}

/// A test that fails for as long as the program shows its fault. `expected` is what the other version does.
pub(crate) fn as_test(program: &str, symptom: &Symptom, expected: (bool, &str)) -> String {
    let check = match symptom {
        Symptom::Varies { is_delayed } => {
            let runs = if *is_delayed { 1 } else { 50 };
            format!("let first = run();\n    for _ in 0..{runs} {{\n        assert_eq!(run(), first);\n    }}")
        }
        Symptom::Changed => format!("assert_eq!(run(), ({}, {:?}.to_owned()));", expected.0, expected.1),
        _ => return format!("{program}\n#[test]\nfn holds() {{\n    main();\n}}\n"),
    };
    format!(
        r#"{program}
/// Runs `main` in a process of its own, and tells whether it succeeded and what it printed.
fn run() -> (bool, String) {{
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--nocapture", "--test-threads=1"]).env("RUN_MAIN", "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    (output.status.success(), text.split('\0').nth(1).unwrap().to_owned())
}}

#[test]
fn holds() {{
    if std::env::var_os("RUN_MAIN").is_some() {{
        print!("\0");
        let ended = std::panic::catch_unwind(main);
        std::process::exit(i32::from(ended.is_err()));
    }}
    {check}
}}
"#
    )
}

fn block(head: &str, lines: &[String]) -> Vec<String> {
    let inner = lines.iter().map(|it| format!("    {it}"));
    [format!("{head} {{")].into_iter().chain(inner).chain(["}".to_owned()]).collect()
}
