//! What a try runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Result, fail};
use crate::report::CargoTarget;

/// A program, and all that it is started with on every try.
#[derive(Clone)]
pub(crate) struct Invocation {
    pub(crate) program: OsString,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) variables: Vec<(String, OsString)>,
    /// `None` is the current folder.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) target: Option<CargoTarget>,
    pub(crate) test: Option<String>,
}

impl Invocation {
    pub(crate) fn of_command(words: &[OsString]) -> Result<Invocation> {
        let Some((program, arguments)) = words.split_first().filter(|(program, _)| !program.is_empty()) else {
            return fail(
                "there is nothing to run\nhelp: give a command after `--`, or `--bin`, `--example` or `--tests`",
            );
        };
        let (program, arguments) = (program.clone(), arguments.to_vec());
        Ok(Invocation { program, arguments, variables: Vec::new(), folder: None, target: None, test: None })
    }

    pub(crate) fn words(&self) -> Vec<String> {
        std::iter::once(&self.program).chain(&self.arguments).map(|word| word.to_string_lossy().into_owned()).collect()
    }

    pub(crate) fn command(&self) -> Command {
        self.command_in(self.folder.as_deref())
    }

    // det-check: allow(env) the path that the user gives is relative to the current folder
    pub(crate) fn command_in(&self, folder: Option<&Path>) -> Command {
        let mut program = PathBuf::from(&self.program);
        // The user wrote a relative path for the folder that they are in.
        if folder.is_some() && self.program.as_encoded_bytes().contains(&b'/') {
            program = std::path::absolute(&program).unwrap_or(program);
        }
        let mut command = Command::new(program);
        command.args(&self.arguments).envs(self.variables.iter().cloned());
        if let Some(folder) = folder {
            command.current_dir(folder).env("PWD", folder);
        }
        command
    }
}
