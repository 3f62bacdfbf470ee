//! The dynamic check: runs a command in fresh processes, compares what each try shows, and shrinks
//! an input for which the tries differ.
//!
//! [`run`] turns a [`Plan`] into a [`Report`]. This crate knows nothing of the static check, whose
//! findings arrive as [`Cause`]s.

mod artifact;
mod capture;
mod cargo;
mod compare;
mod diff;
mod error;
mod human;
mod invocation;
mod libtest;
mod mask;
mod pattern;

mod plan;

mod progress;
mod reduce;
mod report;
mod runner;
#[doc(hidden)]
pub mod shared;
mod shrink;
mod signals;
mod surroundings;
mod system;
mod test_list;

pub use crate::error::Error;
pub use crate::plan::{CargoOptions, Plan, Reduce, Subject, Threshold, VariedVariable};
pub use crate::report::{CargoTarget, Cause, Report, TargetKind, Verdict};

use crate::invocation::Invocation;
use crate::reduce::Reducer;
use crate::report::{Causes, Series};
use crate::runner::Runner;

/// Carries out `plan`.
///
/// `find_causes` is called once for each Cargo target in which a difference was seen, after the last
/// try, with the names of the target's tests that varied. Its error becomes part of the report, since
/// the difference stands without it.
///
/// Until then, the signals that end a process are caught, stop the running try, and come back as
/// [`Error::Interrupted`].
pub fn run(
    plan: &Plan,
    mut find_causes: impl FnMut(&CargoTarget, &[&str]) -> Result<Vec<Cause>, String>,
) -> Result<Report, Error> {
    plan.validate()?;
    let mut report = {
        let _caught = signals::catch();
        let report = observe(plan)?;
        signals::check()?;
        report
    };
    let mut varying: Vec<&mut Series> = report.series.iter_mut().filter(|series| series.varies).collect();
    for of_target in varying.chunk_by_mut(|a, b| a.target == b.target) {
        let Some(target) = &of_target[0].target else { continue };
        let tests: Vec<&str> = of_target.iter().filter_map(|series| series.test.as_deref()).collect();
        let found = find_causes(target, &tests);
        for series in of_target {
            series.causes = Some(Causes::new(found.clone(), &series.differences));
        }
    }
    Ok(report)
}

fn observe(plan: &Plan) -> Result<Report, Error> {
    // Both come before the build, so that a mistyped option is refused at once.
    let mut runner = Runner::new(plan)?;
    let reducer = plan.reduce.as_ref().map(|reduce| Reducer::new(reduce, plan)).transpose()?;

    let invocation = match &plan.subject {
        Subject::Command(words) => Invocation::of_command(words)?,
        Subject::Bin { name, arguments } => cargo::build_program(&plan.cargo, "--bin", name, arguments)?,
        Subject::Example { name, arguments } => cargo::build_program(&plan.cargo, "--example", name, arguments)?,
        Subject::Tests { filter } => return observe_tests(plan, &mut runner, filter.as_deref()),
    };
    let (series, reduction) = match reducer {
        Some(reducer) => reducer.run(&mut runner, &invocation)?,
        None => (runner.series(&invocation, None, "")?, None),
    };
    let mut report = Report::new(plan.tries, vec![series], runner.remarks());
    report.reduction = reduction;
    Ok(report)
}

fn observe_tests(plan: &Plan, runner: &mut Runner<'_>, filter: Option<&str>) -> Result<Report, Error> {
    let tests = test_list::list(cargo::build_tests(&plan.cargo)?, filter, plan.timeout)?;
    let mut all: Vec<Series> = Vec::new();
    for (index, test) in tests.runnable.iter().enumerate() {
        let name = test.test.as_deref().unwrap_or_default();
        all.push(runner.series(test, None, &format!("test {} of {}, {name}, ", index + 1, tests.runnable.len()))?);
    }
    let mut report = Report::new(plan.tries, all, runner.remarks());
    report.ignored_tests = Some(tests.ignored);
    Ok(report)
}
