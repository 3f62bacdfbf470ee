//! Splits test executables into single tests.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::error::{Result, fail};
use crate::invocation::Invocation;
use crate::report::Status;
use crate::system::{self, Streams};

/// More than this is not a list of tests, but a custom harness that took no notice of `--list`.
const LONGEST_LIST: usize = 64 * 1024 * 1024;

pub(crate) struct Tests {
    pub(crate) runnable: Vec<Invocation>,
    pub(crate) ignored: usize,
}

pub(crate) fn list(executables: Vec<Invocation>, filter: Option<&str>, timeout: Duration) -> Result<Tests> {
    let selected = |name: &String| name.contains(filter.unwrap_or_default());
    let mut tests = Tests { runnable: Vec::new(), ignored: 0 };
    for executable in executables {
        let Some(names) = names(&executable, &["--list"], timeout)? else {
            // With `harness = false`, the executable as a whole is the test.
            let test = executable.target.as_ref().map(|target| target.name.clone()).filter(selected);
            tests.runnable.extend(test.is_some().then_some(Invocation { test, ..executable }));
            continue;
        };
        let ignored = self::names(&executable, &["--list", "--ignored"], timeout)?.unwrap_or_default();
        for name in names.into_iter().filter(selected) {
            if ignored.contains(&name) {
                tests.ignored += 1;
                continue;
            }
            // Without `--quiet`, libtest may print the name on the same line as the test's first output.
            let arguments = ["--exact", &name, "--nocapture", "--quiet"].map(Into::into).into();
            tests.runnable.push(Invocation { arguments, test: Some(name), ..executable.clone() });
        }
    }
    if !tests.runnable.is_empty() {
        return Ok(tests);
    }
    fail(match filter {
        _ if tests.ignored > 0 => "every selected test is ignored, so nothing was run".to_owned(),
        Some(filter) => format!("no test has `{filter}` in its name\nhelp: `cargo test -- --list` shows the names"),
        None => "there are no tests to run (doc tests are not included)".to_owned(),
    })
}

/// `None` if the executable does not answer as libtest does.
fn names(executable: &Invocation, arguments: &[&str], timeout: Duration) -> Result<Option<BTreeSet<String>>> {
    let mut command = executable.command();
    command.args(arguments);
    let mut listing = Vec::new();
    let mut receive = |chunk: &[u8]| {
        if listing.len() < LONGEST_LIST {
            listing.extend_from_slice(chunk);
        }
    };
    // A short timeout is meant for the tests, and must not make a list look like a custom harness.
    let timeout = timeout.max(Duration::from_secs(10));
    let ended =
        system::run(command, Streams { stdin: None, stdout: &mut receive, stderr: Some(&mut |_| {}) }, timeout)?;
    let listing = String::from_utf8_lossy(&listing);
    let names: BTreeSet<String> =
        listing.lines().filter_map(|line| line.strip_suffix(": test")).map(Into::into).collect();
    let is_list = !names.is_empty() || listing.lines().any(|line| line.starts_with("0 tests, "));
    Ok((is_list && ended.status == Status::Exited { code: 0 }).then_some(names))
}
