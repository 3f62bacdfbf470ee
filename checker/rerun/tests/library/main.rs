//! Runs real processes. Scripts vary by counting their runs, so no test rests on chance.
#![cfg(unix)]

mod artifacts;
mod cargo;
mod comparing;
mod processes;
mod reducing;

use std::fs;
use std::path::PathBuf;

use det_check_rerun::{Error, Plan, Report, Subject};
use serde_json::Value;
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().to_owned()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Four tries of a script, in which `$d` is this folder and `$n` counts the runs from 1.
    fn script(&self, script: &str, arguments: &[&str]) -> Plan {
        self.write("count", "0\n");
        let script =
            format!("d='{}'; read n <\"$d/count\"; n=$((n + 1)); echo $n >\"$d/count\"; {script}", self.text("."));
        Plan { tries: 4, ..command(&[&["sh", "-c", &script, "sh"], arguments].concat()) }
    }
}

fn command(words: &[&str]) -> Plan {
    Plan::new(Subject::Command(words.iter().map(Into::into).collect()))
}

fn try_run(plan: &Plan) -> Result<Report, Error> {
    det_check_rerun::run(plan, |target, _| panic!("a plain command has no target, but {target} was checked"))
}

fn run(plan: &Plan) -> Value {
    json(&try_run(plan).unwrap())
}

fn json(report: &Report) -> Value {
    serde_json::from_str(&report.to_json()).unwrap()
}

/// The human report after its first line, which holds the script.
fn human(plan: &Plan) -> String {
    try_run(plan).unwrap().to_human(false).split_once('\n').unwrap().1.to_owned()
}

fn error(plan: &Plan) -> String {
    try_run(plan).unwrap_err().to_string()
}

/// One field of each element.
fn each(array: &Value, field: &str) -> Value {
    array.as_array().unwrap().iter().map(|element| element[field].clone()).collect()
}
