//! Compiles a program apart from the harness, and sees whether it shows its fault.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use det_check_rerun::shared::{Result, output};

use super::program;
use super::statements::Style;
use crate::compiler::Compiler;
use crate::symptom::{Bench, Suspect, Symptom};

const LONGEST_RUN: Duration = Duration::from_secs(20);
const RUNS: usize = 40;
/// With this many runs that differ from the commonest, a reader will soon see it too.
const CONVINCING: usize = 6;
const STEADY_RUNS: usize = 8;
const PANICKED: i32 = 101;

pub(crate) struct Compilers {
    pub(crate) this: Compiler,
    pub(crate) other: Option<Compiler>,
}

pub(crate) struct Witness {
    pub(crate) program: String,
    /// Two that differ, with the other version's last, or the one that fails.
    pub(crate) runs: Vec<Run>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Run {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    /// Without the line that names the thread.
    pub(crate) panic: String,
}

pub(crate) fn confirm(bench: &Bench<'_>, compilers: &Compilers, suspect: &Suspect) -> Result<Option<Witness>> {
    let can_repeat = suspect.symptom == Symptom::Varies { is_delayed: false };
    let mut unconvincing = None;
    for style in [Style::Prose, Style::Exact] {
        for is_repeated in [false, true].into_iter().filter(|it| can_repeat || !it) {
            let program = program::write(bench.catalog, suspect, style, is_repeated);
            let Ok(executable) = compilers.this.compile("witness", &program, false)? else { break };
            let is_varying = matches!(suspect.symptom, Symptom::Varies { .. });
            let seen = tally(
                bench,
                &executable,
                if can_repeat {
                    RUNS
                } else if is_varying {
                    2
                } else {
                    STEADY_RUNS
                },
            )?;
            let mut runs: Vec<Run> = seen.keys().take(2).cloned().collect();
            let is_shown = match (&suspect.symptom, &compilers.other, &runs[..]) {
                (Symptom::Varies { .. }, _, _) => runs.len() > 1,
                (Symptom::Changed, Some(other), [here]) => {
                    let Ok(executable) = other.compile("witness", &program, false)? else { break };
                    let there: Vec<Run> = tally(bench, &executable, STEADY_RUNS)?.into_keys().collect();
                    let differs = matches!(&there[..], [it] if (it.code, &it.stdout) != (here.code, &here.stdout));
                    runs.extend(there);
                    differs
                }
                (_, _, [only]) => only.code == Some(PANICKED),
                _ => false,
            };
            let commonest = seen.values().copied().max().unwrap_or_default();
            if is_shown && (!can_repeat || commonest + CONVINCING <= RUNS) {
                return Ok(Some(Witness { program, runs }));
            }
            unconvincing = is_shown.then_some(Witness { program, runs }).or(unconvincing);
        }
    }
    Ok(unconvincing)
}

/// Empty if a run is killed, which shows nothing about the library's values.
fn tally(bench: &Bench<'_>, executable: &Path, runs: usize) -> Result<BTreeMap<Run, usize>> {
    let mut seen = BTreeMap::new();
    for _ in 0..runs {
        let ended = output(bench.harness.command(executable), LONGEST_RUN)?;
        if ended.code.is_none() {
            return Ok(BTreeMap::new());
        }
        let stderr = String::from_utf8_lossy(&ended.stderr);
        let lines = stderr.lines().skip_while(|it| !it.contains(" panicked at ")).skip(1);
        let panic = lines.take_while(|it| !it.starts_with("note: run with")).collect::<Vec<_>>().join("\n");
        let stdout = bench.plan.mask(String::from_utf8_lossy(&ended.stdout).into_owned());
        *seen.entry(Run { code: ended.code, stdout, panic: bench.plan.mask(panic) }).or_default() += 1;
    }
    Ok(seen)
}
