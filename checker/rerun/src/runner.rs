//! Runs tries, one after another, and records what each one shows.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::artifact::Artifacts;
use crate::capture::Spool;
use crate::compare::{Observation, Tally};
use crate::error::{Context, Result, fail};
use crate::invocation::Invocation;
use crate::mask::Masks;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::report::{Part, Remarks, Series, Status};
use crate::signals;
use crate::surroundings::Surroundings;
use crate::system::Recording;
use crate::system::{self, Streams};

/// An input that is being reduced, and the places where a try looks for it.
pub(crate) struct Input<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) on_stdin: bool,
    /// Written anew for each try, since the command may change it.
    pub(crate) file: Option<&'a Path>,
    /// Relative to the folder of `--in-copy`.
    pub(crate) file_in_copy: Option<&'a Path>,
}

pub(crate) struct Runner<'p> {
    pub(crate) plan: &'p Plan,
    pub(crate) progress: Progress,
    pub(crate) runs: u64,
    masks: Masks,
    artifacts: Artifacts,
    stdin: Option<Recording<'p>>,
    left_running: bool,
}

impl<'p> Runner<'p> {
    pub(crate) fn new(plan: &'p Plan) -> Result<Runner<'p>> {
        if let Some(folder) = plan.in_copy.as_ref().filter(|folder| !folder.is_dir()) {
            return fail(format!("`--in-copy` needs a folder, and `{}` is none", folder.display()));
        }
        let stdin = plan.stdin.as_ref().map(Recording::of_stream).transpose();
        Ok(Runner {
            plan,
            progress: Progress::new(plan.progress),
            runs: 0,
            masks: Masks::new(&plan.opaque, plan.default_masks)?,
            artifacts: Artifacts::new(&plan.artifacts)?,
            stdin: stdin.could_not("create a temporary file (set TMPDIR to a writable folder)")?,
            left_running: false,
        })
    }

    /// Runs all the tries of one command. `label` starts the status line.
    pub(crate) fn series(&mut self, invocation: &Invocation, input: Option<&Input<'_>>, label: &str) -> Result<Series> {
        let tries = self.plan.tries;
        self.progress.show(format_args!("{label}try 1 of {tries}"));
        let mut tally = Tally::new(self.observe(invocation, input, 1)?);
        for number in 2..=tries {
            self.progress.show(format_args!("{label}try {number} of {tries}, distinct outcomes: {}", tally.distinct()));
            tally.add(self.observe(invocation, input, number)?)?;
        }
        tally.into_series(invocation)
    }

    pub(crate) fn observe(
        &mut self,
        invocation: &Invocation,
        input: Option<&Input<'_>>,
        number: u32,
    ) -> Result<Observation> {
        if self.runs > 0 {
            signals::sleep(self.plan.delay)?;
        }
        self.runs += 1;

        let surroundings = Surroundings::of_try(number, self.plan)?;
        let folder = surroundings.copy.as_deref().or(invocation.folder.as_deref());
        let mut command = invocation.command_in(folder);
        for (name, value) in &surroundings.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let folder = folder.unwrap_or(Path::new("."));
        let mut own_stdin = input.map(|input| input.place(folder)).transpose()?.flatten();
        let before = self.artifacts.before_try(folder)?;

        let is_cargo = Path::new(&invocation.program).file_name().is_some_and(|name| name == "cargo");
        let (mut stdout_spool, mut stderr_spool) = (Spool::new()?, Spool::new()?);
        let mut stdout = stdout_spool.recorder(self.masks.masker(false));
        let mut stderr = stderr_spool.recorder(self.masks.masker(is_cargo));
        let streams = Streams {
            stdin: own_stdin
                .as_mut()
                .or(self.stdin.as_mut())
                .map(Recording::play)
                .transpose()
                .could_not("open a pipe")?,
            stdout: &mut |chunk| stdout.push(chunk),
            stderr: Some(&mut |chunk| stderr.push(chunk)),
        };
        let ended = system::run(command, streams, self.plan.timeout)?;
        self.left_running |= ended.left_running;

        let cut_off = ended.status == Status::TimedOut;
        let mut captures =
            BTreeMap::from([(Part::Stdout, stdout.finish(cut_off)), (Part::Stderr, stderr.finish(cut_off))]);
        if !cut_off {
            let written = self.artifacts.written_since(&before, folder, &self.masks)?;
            captures.extend(written.into_iter().map(|(path, capture)| (Part::Artifact(path), capture)));
        }
        let variables = surroundings.variables.iter();
        let variables =
            variables.map(|(name, value)| (name.clone(), value.as_ref().map(|it| it.to_string_lossy().into())));
        Ok(Observation { number, status: ended.status, captures, variables: variables.collect() })
    }

    pub(crate) fn remarks(&self) -> Remarks {
        let unmatched = |pattern| format!("`--opaque {pattern}` matched nothing; it is applied to each line alone");
        let mut warnings: Vec<String> = self.masks.unmatched().map(unmatched).collect();
        if self.left_running {
            warnings
                .push("the command left processes running; they were stopped, and later output was not seen".into());
        }
        let unwritten = |glob| format!("no try wrote a file that matches `--artifact {glob}`, so none was compared");
        Remarks { warnings, errors: self.artifacts.never_written().map(unwritten).collect() }
    }
}

impl Input<'_> {
    /// Writes the files, and gives the standard input if the input goes there.
    fn place<'a>(&self, folder: &Path) -> Result<Option<Recording<'a>>> {
        let in_copy = self.file_in_copy.map(|relative| folder.join(relative));
        for file in self.file.into_iter().chain(in_copy.as_deref()) {
            // Both are in temporary folders. What is there may be read-only, or a link by now.
            let _ = fs::remove_file(file);
            fs::write(file, self.bytes).could_not(format_args!("write `{}`", file.display()))?;
        }
        self.on_stdin.then(|| Recording::of_bytes(self.bytes)).transpose().could_not("write a temporary file")
    }
}
