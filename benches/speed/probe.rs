//! Edits of the function in which a real finding starts.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::checker;

#[derive(Clone, Copy)]
pub(crate) enum Step {
    /// Adds a call, so that the function is analysed again.
    Statement,
    Rename,
    Constant,
    /// Adds a line of output or takes it away again, which changes the summaries of the function and of some that lead to it.
    Output,
}

/// Some statements at the start of a function.
pub(crate) struct Probe {
    path: PathBuf,
    /// The file before and after the place.
    around: (String, String),
    statements: usize,
    name: u32,
    constant: u32,
    prints: bool,
}

impl Step {
    /// The next two need the statement that the first adds.
    pub(crate) const ALL: [Step; 4] = [Step::Statement, Step::Rename, Step::Constant, Step::Output];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Step::Statement => "statement",
            Step::Rename => "rename",
            Step::Constant => "constant",
            Step::Output => "output",
        }
    }
}

impl Probe {
    /// At the first finding in the main code whose function has its opening brace on the line of its name.
    pub(crate) fn at_a_finding(folder: &Path) -> Option<Probe> {
        let report = checker(folder).args(["--strict", "--format", "json"]).output().expect("the checker starts");
        String::from_utf8_lossy(&report.stdout).lines().find_map(|line| {
            let finding: Value =
                serde_json::from_str(line).ok().filter(|it: &Value| it["code"]["code"] != "unanalyzed")?;
            let name = finding["spans"][0]["file_name"]
                .as_str()
                .filter(|it| !["build.rs", "src/bin/", "target/"].iter().any(|part| it.starts_with(part)))?;
            let text = fs::read_to_string(folder.join(name)).ok()?;
            let head = text[..finding["spans"][0]["byte_start"].as_u64()? as usize].rfind("fn ")?;
            let end = head + text[head..].find(['\r', '\n'])?;
            let around = (text[..end].to_owned(), text[end..].to_owned());
            around.0.ends_with('{').then(|| Probe {
                path: folder.join(name),
                around,
                statements: 0,
                name: 0,
                constant: 7_000,
                prints: false,
            })
        })
    }

    pub(crate) fn edit(&mut self, step: Step) {
        match step {
            Step::Statement => self.statements += 1,
            Step::Rename => self.name += 1,
            Step::Constant => self.constant += 1,
            Step::Output => self.prints ^= true,
        }
        let Probe { path, around: (before, after), statements, name, constant, prints } = self;
        let added = format!("\nlet _edited_{name} = core::hint::black_box({constant});").repeat(*statements);
        let output = if *prints { "\nstd::eprintln!(\"here\");" } else { "" };
        fs::write(path, format!("{before}{added}{output}{after}")).expect("the copy can be written");
    }
}
