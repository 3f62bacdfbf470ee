//! Shrinks an input file by running the command on smaller and smaller copies of it.

use os_str_bytes::OsStrBytesExt;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Context, Error, Result, fail};
use crate::invocation::Invocation;
use crate::plan::{Plan, Reduce};
use crate::report::{Delivery, Part, Reduction, Series, Size};
use crate::runner::{Input, Runner};
use crate::shrink::{self, Demand};
use crate::surroundings::temporary_folder;

const PLACEHOLDER: &str = "{}";

pub(crate) struct Reducer<'a> {
    options: &'a Reduce,
    original: Vec<u8>,
    /// The input's path without links, by which it is recognised among the arguments.
    resolved: PathBuf,
    /// Where `--in-copy` puts the input, if that folder holds it.
    file_in_copy: Option<PathBuf>,
    /// Stands in for the input under the same name, since programs go by extensions.
    stand_in: PathBuf,
    _folder: TempDir,
}

/// The variation that a smaller input must still show.
struct Sampler<'a> {
    reducer: &'a Reducer<'a>,
    invocation: &'a Invocation,
    delivery: Delivery,
    /// Two tries that differed. Samples repeat their values for `--vary-env`.
    tries: [u32; 2],
    parts: Vec<Part>,
}

impl<'a> Reducer<'a> {
    // det-check: allow(env) the paths that the user gives are relative to the current folder
    pub(crate) fn new(options: &'a Reduce, plan: &Plan) -> Result<Reducer<'a>> {
        let action = format!("read `{}` for `--reduce`", options.input.display());
        let resolved = dunce::canonicalize(&options.input).could_not(&action)?;
        let Some(name) = options.input.file_name().filter(|_| resolved.is_file()) else {
            return fail(format!("`--reduce` needs a regular file, and `{}` is none", options.input.display()));
        };
        let original = fs::read(&resolved).could_not(&action)?;

        let output = options.output.as_ref().unwrap_or(&options.input);
        if options.output.is_some() && fs::symlink_metadata(output).is_ok() {
            return fail(format!(
                "`{}` exists, and is not overwritten\nhelp: give `--reduce-to` a new name",
                output.display()
            ));
        }
        // Finding this out at the end would lose the whole search.
        let output_folder = output.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        tempfile::tempfile_in(output_folder).could_not(format_args!(
            "write to `{}` (choose another place with `--reduce-to`)",
            output_folder.display()
        ))?;

        let copied = plan.in_copy.as_ref().and_then(|folder| dunce::canonicalize(folder).ok());
        let file_in_copy = copied.and_then(|folder| resolved.strip_prefix(folder).ok().map(Path::to_owned));
        let folder = temporary_folder()?;
        Ok(Reducer { options, original, resolved, file_in_copy, stand_in: folder.path().join(name), _folder: folder })
    }

    /// Even the first tries get a copy, so that a command that changes its input cannot reach the original.
    pub(crate) fn run(self, runner: &mut Runner<'_>, typed: &Invocation) -> Result<(Series, Option<Reduction>)> {
        let arguments: Vec<OsString> = typed.arguments.iter().map(|argument| self.substitute(argument)).collect();
        let delivery = match &self.file_in_copy {
            _ if arguments != typed.arguments => Delivery::Argument,
            Some(_) => Delivery::Copy,
            None => Delivery::Stdin,
        };
        let invocation = Invocation { arguments, ..typed.clone() };
        let mut series = runner.series(&invocation, Some(&self.input(&self.original, delivery)), "")?;
        series.command = typed.words();
        let Some(first) = series.differences.iter().min_by_key(|difference| difference.tries[1]) else {
            return Ok((series, None));
        };
        let parts = series.differences.iter().map(|difference| difference.part.clone()).collect();
        let sampler = Sampler { reducer: &self, invocation: &invocation, delivery, tries: first.tries, parts };

        let runs_before = runner.runs;
        let mut smallest = self.original.clone();
        let searched = sampler.search(runner, &mut smallest).and_then(|()| sampler.measure(runner, &smallest));
        let (differing, samples) = match searched {
            Ok(measured) => measured,
            Err(error) if smallest == self.original => return Err(error),
            Err(error) => return Err(with_saved_input(error, self.save(&smallest)?)),
        };
        let reduction = Reduction {
            input: self.options.input.display().to_string(),
            output: self.save(&smallest)?.display().to_string(),
            delivery,
            before: size(&self.original),
            after: size(&smallest),
            runs: runner.runs - runs_before,
            probability: self.options.threshold.map(|threshold| threshold.probability),
            samples,
            differing,
        };
        Ok((series, Some(reduction)))
    }

    /// Puts the stand-in's path for `{}`, for the input's own path, and for that path in `--flag=PATH`.
    // det-check: allow(env) the paths that the user gives are relative to the current folder
    fn substitute(&self, argument: &OsStr) -> OsString {
        let stand_in = self.stand_in.as_os_str();
        let is_input = |path: &OsStr| dunce::canonicalize(path).is_ok_and(|path| path == self.resolved);
        match argument.split_once('=') {
            _ if is_input(argument) => stand_in.to_owned(),
            Some((flag, value)) if is_input(value) => [flag, stand_in].join(OsStr::new("=")),
            _ => argument.split(PLACEHOLDER).collect::<Vec<_>>().join(stand_in),
        }
    }

    fn input<'b>(&'b self, bytes: &'b [u8], delivery: Delivery) -> Input<'b> {
        Input {
            bytes,
            on_stdin: delivery != Delivery::Argument,
            file: (delivery == Delivery::Argument).then_some(&self.stand_in),
            file_in_copy: self.file_in_copy.as_deref(),
        }
    }

    /// Takes the first name that is free. The chosen one was free at the start, but may not be now.
    fn save(&self, bytes: &[u8]) -> Result<PathBuf> {
        let base = self.options.output.as_ref().unwrap_or(&self.options.input);
        let numbered = |number: u32| {
            let mut name = base.file_stem().unwrap_or_default().to_owned();
            name.push(if number == 1 { ".reduced".to_owned() } else { format!(".reduced-{number}") });
            if let Some(extension) = base.extension() {
                name.extend([OsStr::new("."), extension]);
            }
            base.with_file_name(name)
        };
        for path in self.options.output.clone().into_iter().chain((1..u32::MAX).map(numbered)) {
            match File::create_new(&path).and_then(|mut file| file.write_all(bytes)) {
                Ok(()) => return Ok(path),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error).could_not(format_args!("write `{}`", path.display())),
            }
        }
        fail(format!("there is no free name beside `{}`", base.display()))
    }
}

impl Sampler<'_> {
    fn search(&self, runner: &mut Runner<'_>, smallest: &mut Vec<u8>) -> Result<()> {
        let threshold = self.reducer.options.threshold;
        let demand = threshold.map_or(Demand::once_in(runner.plan.tries - 1), Demand::of);
        let mut reached = size(smallest);
        shrink::shrink(smallest, |candidate| {
            let input = self.reducer.input(candidate, self.delivery);
            let mut reusable = None;
            let keeps = demand.is_met(|| {
                let (Size { lines, bytes }, runs) = (reached, runner.runs);
                runner.progress.show(format_args!("the reduction: {lines} lines, {bytes} bytes after {runs} runs"));
                let first = match reusable.take() {
                    Some(first) => first,
                    None => runner.observe(self.invocation, Some(&input), self.tries[0])?,
                };
                let parts = first.parts_unlike(&runner.observe(self.invocation, Some(&input), self.tries[1])?)?;
                // To estimate a rate the pairs must be independent. To see any difference they need not be.
                reusable = threshold.is_none().then_some(first);
                Ok(self.is_same_variation(&parts))
            })?;
            if keeps {
                reached = size(candidate);
            }
            Ok(keeps)
        })
    }

    /// Counts the differing ones among new samples. Those that got an input kept are biased in its favour.
    fn measure(&self, runner: &mut Runner<'_>, bytes: &[u8]) -> Result<(u32, u32)> {
        let searched = self.reducer.options.threshold.map_or(0, |it| it.samples.saturating_mul(it.replications));
        let samples = searched.max(runner.plan.tries);
        let input = self.reducer.input(bytes, self.delivery);
        let mut differing = 0;
        for sample in 1..=samples {
            runner.progress.show(format_args!("the reduced input: sample {sample} of {samples}"));
            let [first, second] = self.tries.map(|number| runner.observe(self.invocation, Some(&input), number));
            differing += u32::from(self.is_same_variation(&first?.parts_unlike(&second?)?));
        }
        Ok((differing, samples))
    }

    /// Keeps the search from drifting to another variation, such as the time in an error message. The
    /// name of an artifact may itself vary, so any artifact stands for any other.
    fn is_same_variation(&self, parts: &[Part]) -> bool {
        parts.iter().any(|part| self.parts.iter().any(|original| original.name() == part.name()))
    }
}

fn with_saved_input(error: Error, saved: PathBuf) -> Error {
    match error {
        Error::Interrupted { signal, .. } => Error::Interrupted { signal, saved: Some(saved) },
        Error::Failed(reason) => {
            Error::Failed(format!("{reason}\nnote: the smallest input so far is in `{}`", saved.display()))
        }
    }
}

fn size(bytes: &[u8]) -> Size {
    Size { lines: shrink::lines(bytes).count(), bytes: bytes.len() }
}
