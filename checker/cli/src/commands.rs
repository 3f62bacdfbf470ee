//! What each command does.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use det_check_report::{Baseline, Format, Report, RuleDoc, Style, printable};

use crate::analysis;
use crate::arguments::{
    self, BaselineArguments, CheckArguments, CommonArguments, DepsArguments, ExplainArguments, InferArguments, Topic,
};
use crate::failure::Failure;
use crate::run::{BASELINE_FILE, Run};
use crate::terminal;

pub(crate) fn check(arguments: &CheckArguments) -> Result<ExitCode, Failure> {
    let mut run = Run::start(&arguments.common)?;
    let baseline = run.baseline(arguments)?;
    let analysis = run.analyze()?;
    let report = run.report(analysis, baseline.as_ref());
    show(&report, arguments)?;
    run.finish();
    Ok(status(&report, arguments))
}

pub(crate) fn status(report: &Report, arguments: &CheckArguments) -> ExitCode {
    ExitCode::from(u8::from(report.has_errors() && !arguments.exit_zero))
}

pub(crate) fn baseline(arguments: &BaselineArguments) -> Result<(), Failure> {
    let mut run = Run::start(&arguments.common)?;
    let path = run.baseline_path(arguments.baseline.as_deref());
    run.note_output(&path);
    let old = Baseline::read(&path).map_err(Failure::of)?;
    let analysis = run.analyze()?;
    let change = run.report(analysis, old.as_ref()).write_baseline(&path).map_err(Failure::of)?;
    let name = arguments.baseline.as_deref().unwrap_or(Path::new(BASELINE_FILE));
    terminal::print(&format!("det-check: {} now has {change}\n", printable(&name.to_string_lossy())))?;
    run.finish();
    Ok(())
}

pub(crate) fn infer(arguments: &InferArguments) -> Result<(), Failure> {
    let mut run = Run::start(&arguments.common)?;
    let filter = arguments.filter.as_deref().unwrap_or_default();
    let (signatures, files) = run.with_workspace(&mut None, |loaded| loaded.signatures(filter))?;
    if signatures.is_empty() && !filter.is_empty() {
        let problem = format!("no function in the selected packages has `{filter}` in its path");
        return Err(Failure::new(problem, "give part of a path, such as `Node::write_to`, or no filter at all"));
    }
    terminal::print(&det_check_report::render_signatures(&signatures, &analysis::sources(&run.project, &files)))?;
    run.finish();
    Ok(())
}

pub(crate) fn deps(arguments: &DepsArguments) -> Result<(), Failure> {
    let mut run = Run::start(&arguments.common)?;
    let analysis = run.analyze()?;
    terminal::print(&run.report(analysis, None).dependencies())?;
    run.finish();
    Ok(())
}

pub(crate) fn explain(arguments: &ExplainArguments) -> Result<(), Failure> {
    match &arguments.topic {
        None => terminal::print(&RuleDoc::index()),
        Some(Topic::Rule(rule)) => terminal::print(&RuleDoc::of(*rule).plain_text()),
        Some(Topic::Line(path, line)) => explain_line(&arguments.common, path, *line),
    }
}

/// The path is as the shell sees it, or else as a report shows it.
fn explain_line(arguments: &CommonArguments, given: &Path, line: usize) -> Result<(), Failure> {
    let mut run = Run::start(arguments)?;
    let name = printable(&given.to_string_lossy());
    let unreadable = |error| Failure::new(format!("cannot read {name}: {error}"), "give a place as a report shows it");
    let path = dunce::canonicalize(given)
        .or_else(|_| dunce::canonicalize(run.project.workspace_root.join(given)))
        .map_err(unreadable)?;
    let lines = std::fs::read_to_string(&path).map_err(unreadable)?.lines().count();
    if line > lines {
        return Err(Failure::new(format!("{name} ends at line {lines}"), "give a place as a report shows it"));
    }
    let baseline = Baseline::read(&run.baseline_path(None)).map_err(Failure::of)?;
    let analysis = run.analyze()?;
    let style = Style { color: terminal::has_color(arguments.color, &io::stdout()), verbose: true };
    let text = run.report(analysis, baseline.as_ref()).explain(&path, line, style).ok_or_else(|| {
        let remedy = "select its package and target as for a check, such as with `--workspace` or `--all-targets`";
        Failure::new(format!("{name} is not in the code that was checked"), remedy)
    })?;
    terminal::print(&text)?;
    run.finish();
    Ok(())
}

pub(crate) fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut arguments::definition(), "cargo-det-check", &mut script);
    terminal::print(&String::from_utf8_lossy(&script))
}

pub(crate) fn show(report: &Report, arguments: &CheckArguments) -> Result<(), Failure> {
    let format = Format::from(arguments.format);
    let plain = Style { color: false, verbose: arguments.verbose > 0 };
    let for_stdout = Style { color: terminal::has_color(arguments.common.color, &io::stdout()), ..plain };
    let for_people =
        |format, style| if arguments.statistics { report.statistics(style) } else { report.render(format, style) };
    if let Some(path) = &arguments.output {
        // The findings are shown even if the file cannot be written.
        let written = write_file(path, &report.render(format, plain));
        return terminal::print(&for_people(Format::Human, for_stdout)).and(written);
    }
    if matches!(format, Format::Human | Format::Short) {
        return terminal::print(&for_people(format, for_stdout));
    }
    terminal::print(&report.render(format, for_stdout))?;
    let for_stderr = Style { color: terminal::has_color(arguments.common.color, &io::stderr()), ..plain };
    if arguments.statistics {
        terminal::note(&report.statistics(for_stderr));
    } else if !arguments.common.quiet {
        terminal::note(&report.summary(for_stderr));
    }
    Ok(())
}

fn write_file(path: &Path, text: &str) -> Result<(), Failure> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    // A device or a pipe cannot be replaced.
    let write = |()| match path.metadata() {
        Ok(old) if !old.is_file() => std::fs::write(path, text),
        _ => det_check_report::replace_file(path, text),
    };
    folder.and_then(write).map_err(|error| {
        Failure::new(format!("cannot write {}: {error}", path.display()), "give `--output` a file that can be written")
    })
}
