//! Questions to the compiler that Cargo uses.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustc_hash::FxHashMap;

use crate::Error;
use crate::build::Invocation;
use crate::project::cannot_run;

pub(crate) struct Toolchain {
    pub(crate) sysroot: PathBuf,
    /// The output of `rustc -vV`.
    pub(crate) version: String,
    cfgs: FxHashMap<Vec<String>, Vec<String>>,
}

impl Toolchain {
    pub(crate) fn of<'a>(sample: &Invocation, all: impl Iterator<Item = &'a Invocation>) -> Result<Toolchain, Error> {
        let mut toolchain =
            Toolchain { sysroot: PathBuf::new(), version: ask(sample, &["-vV"], &[])?, cfgs: FxHashMap::default() };
        for invocation in all {
            if !toolchain.cfgs.contains_key(&invocation.target_flags) {
                let answer = ask(sample, &["--print=sysroot", "--print=cfg"], &invocation.target_flags)?;
                let mut lines = answer.lines().map(str::to_owned);
                toolchain.sysroot = lines.next().unwrap_or_default().into();
                toolchain.cfgs.insert(invocation.target_flags.clone(), lines.collect());
            }
        }
        Ok(toolchain)
    }

    /// Such as `1.95.0`.
    pub(crate) fn release(&self) -> &str {
        self.version.lines().find_map(|line| line.strip_prefix("release: ")).unwrap_or_default()
    }

    /// What the compiler itself sets for a unit, such as `unix` and `target_os="linux"`.
    pub(crate) fn cfgs(&self, invocation: &Invocation) -> &[String] {
        self.cfgs.get(&invocation.target_flags).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn proc_macro_server(&self) -> Option<PathBuf> {
        let name = format!("rust-analyzer-proc-macro-srv{}", std::env::consts::EXE_SUFFIX);
        ["libexec", "lib"].iter().map(|folder| self.sysroot.join(folder).join(&name)).find(|path| path.is_file())
    }
}

fn ask(sample: &Invocation, question: &[&str], flags: &[String]) -> Result<String, Error> {
    let mut command = Command::new(&sample.rustc);
    // A stable compiler sets the unstable cfgs that the standard library needs, but does not print them.
    command.args(question).args(flags).env("RUSTC_BOOTSTRAP", "1").stdin(Stdio::null());
    let output = command.output().map_err(|error| cannot_run(&command, &error))?;
    if !output.status.success() {
        let (rustc, complaint) = (Path::new(&sample.rustc).display(), String::from_utf8_lossy(&output.stderr));
        return Err(Error::new(format!("{rustc} failed: {}", complaint.trim()), "repair the Rust installation"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
