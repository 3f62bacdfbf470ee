//! Questions to the compiler that Cargo uses.

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::build::Invocation;
use crate::commands::{ask, cannot_run};

/// The minor versions of Rust 1 that are tested.
const SUPPORTED: RangeInclusive<u32> = 85..=96;

pub(crate) struct Toolchain {
    rustc: PathBuf,
    pub(crate) sysroot: PathBuf,
    /// The output of `rustc -vV`.
    pub(crate) version: String,
    cfgs: FxHashMap<Vec<String>, Vec<String>>,
}

impl Toolchain {
    pub(crate) fn of<'a>(rustc: &Path, units: impl Iterator<Item = &'a Invocation>) -> Result<Toolchain, Error> {
        let (mut sysroot, mut cfgs) = (PathBuf::new(), FxHashMap::default());
        for Invocation { target_flags, .. } in units {
            if !cfgs.contains_key(target_flags) {
                let answer = ask(rustc, &["--print=sysroot", "--print=cfg"], target_flags)?;
                let mut lines = answer.lines().map(str::to_owned);
                sysroot = lines.next().unwrap_or_default().into();
                cfgs.insert(target_flags.clone(), lines.collect());
            }
        }
        let toolchain = Toolchain { rustc: rustc.to_owned(), sysroot, version: ask(rustc, &["-vV"], &[])?, cfgs };
        match toolchain.minor_version() {
            Some(minor) if minor < *SUPPORTED.start() => Err(Error::new(
                toolchain.unsupported(),
                "install that toolchain first, with `rustup toolchain install` and `--component rust-src`",
            )),
            _ => Ok(toolchain),
        }
    }

    /// A newer compiler than any that was tried may well work, and the probe tells if it does not.
    pub(crate) fn warning(&self) -> Option<String> {
        self.minor_version().filter(|minor| minor > SUPPORTED.end()).map(|_| self.unsupported())
    }

    fn minor_version(&self) -> Option<u32> {
        self.release().split('.').nth(1)?.parse().ok()
    }

    fn unsupported(&self) -> String {
        let (release, oldest, newest) = (self.release(), SUPPORTED.start(), SUPPORTED.end());
        format!(
            "this is Rust {release}, and the checker works with 1.{oldest} to 1.{newest}: run `cargo +1.{newest} det-check`"
        )
    }

    /// The offset and message of the first error that the compiler finds in parsing one file.
    pub(crate) fn syntax_error(&self, text: &str, edition: &str) -> Result<Option<(usize, String)>, Error> {
        /// A crate that is configured out is parsed, and nothing more.
        const PREFIX: &str = "#![cfg(any())]";
        let has_shebang = text.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('['));
        let input = if has_shebang { format!("{PREFIX}//{}", &text[2..]) } else { format!("{PREFIX}{text}") };
        let mut command = Command::new(&self.rustc);
        command.args(["-", "--crate-type=lib", "--emit=dep-info=-", "--error-format=json", "--cap-lints=allow"]);
        command.args(["--edition", edition]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let output = command.spawn().and_then(|mut child| {
            child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(input.as_bytes()))?;
            child.wait_with_output()
        });
        let output = output.map_err(|error| cannot_run(&command, &error))?;
        let diagnostics = output.stderr.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Diagnostic>);
        Ok(diagnostics.filter(|it| it.level == DiagnosticLevel::Error).find_map(|error| {
            let place = error.spans.iter().filter(|span| span.is_primary).map(|span| span.byte_start).min()?;
            Some(((place as usize).saturating_sub(PREFIX.len()), error.message))
        }))
    }

    /// Such as `1.95.0`.
    pub(crate) fn release(&self) -> &str {
        self.version.lines().find_map(|line| line.strip_prefix("release: ")).unwrap_or_default()
    }

    /// What the compiler itself sets for a unit, such as `unix` and `target_os="linux"`.
    pub(crate) fn cfgs<'a>(&'a self, invocation: &'a Invocation) -> &'a [String] {
        invocation.wrapped_cfgs.as_ref().or(self.cfgs.get(&invocation.target_flags)).map_or(&[], Vec::as_slice)
    }

    /// The compiler, and the server for proc macros if there is one.
    pub(crate) fn programs(&self) -> impl Iterator<Item = PathBuf> {
        let compiler = self.sysroot.join("bin").join(format!("rustc{}", std::env::consts::EXE_SUFFIX));
        let chosen = Some(self.rustc.clone()).filter(|path| path.is_absolute());
        [Some(compiler), chosen, self.proc_macro_server()].into_iter().flatten()
    }

    pub(crate) fn proc_macro_server(&self) -> Option<PathBuf> {
        let name = format!("rust-analyzer-proc-macro-srv{}", std::env::consts::EXE_SUFFIX);
        ["libexec", "lib"].iter().map(|folder| self.sysroot.join(folder).join(&name)).find(|path| path.is_file())
    }
}
