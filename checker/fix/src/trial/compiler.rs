//! Asks the compiler whether edits have brought an error or a warning.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use cargo_metadata::Message;
use cargo_metadata::diagnostic::DiagnosticLevel;
use det_check_rerun::shared::{cargo_program, output};

const TIME_LIMIT: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Compiler {
    /// Those of `cargo check`.
    pub flags: Vec<OsString>,
    pub workspace_root: PathBuf,
    pub target_dir: PathBuf,
}

/// What the compiler says of the code before any edit.
pub(super) struct Standard {
    /// Tests, examples and benchmarks can be checked too.
    has_all_targets: bool,
    verdict: Verdict,
}

pub(super) struct Complaint {
    /// A clause that stands alone.
    pub(super) reason: String,
    pub(super) places: Places,
}

/// The files and offsets that a diagnostic points at.
type Places = Vec<(PathBuf, u32)>;

struct Verdict {
    /// Absent if it compiles.
    failure: Option<String>,
    /// By whether it is an error, file and message.
    diagnostics: BTreeMap<(bool, PathBuf, String), Vec<Places>>,
}

impl Compiler {
    pub(super) fn standard(&self) -> Result<Standard, String> {
        let wide = self.run(true)?;
        if wide.failure.is_some() {
            let narrow = self.run(false)?;
            if let Some(failure) = narrow.failure {
                let remedy = "correct this first: an edit is only kept if `cargo check` with the same flags passes";
                return Err(format!("the code does not compile: {failure}\nhelp: {remedy}"));
            }
            if !wide.diagnostics.keys().any(|(is_error, ..)| *is_error) {
                return Ok(Standard { has_all_targets: false, verdict: narrow });
            }
        }
        Ok(Standard { has_all_targets: true, verdict: wide })
    }

    /// Errors come first.
    pub(super) fn complaints(&self, standard: &Standard) -> Result<Vec<Complaint>, String> {
        let Verdict { failure, diagnostics } = self.run(standard.has_all_targets)?;
        let mut complaints = Vec::new();
        for (key, all) in diagnostics.into_iter().rev() {
            if all.len() > standard.verdict.diagnostics.get(&key).map_or(0, Vec::len) {
                let (is_error, _, message) = key;
                let reason = format!("the compiler {}: {message}", if is_error { "rejects it" } else { "warns of it" });
                complaints.extend(all.into_iter().map(|places| Complaint { reason: reason.clone(), places }));
            }
        }
        let failure = failure.filter(|_| complaints.is_empty() && standard.verdict.failure.is_none());
        complaints.extend(failure.map(|it| Complaint { reason: format!("the build fails: {it}"), places: Vec::new() }));
        Ok(complaints)
    }

    fn run(&self, has_all_targets: bool) -> Result<Verdict, String> {
        let mut command = Command::new(cargo_program());
        command.args(["check", "--message-format=json", "--color=never", "--quiet", "--keep-going"]);
        let is_implied = |flag: &&OsString| *flag == "--keep-going" || has_all_targets && *flag == "--all-targets";
        command.args(self.flags.iter().filter(|it| !is_implied(it))).args(has_all_targets.then_some("--all-targets"));
        command.arg("--target-dir").arg(&self.target_dir);
        let done = output(command, TIME_LIMIT).map_err(|error| error.to_string())?;

        let mut diagnostics: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for message in Message::parse_stream(&*done.stdout).flatten() {
            let Message::CompilerMessage(message) = message else { continue };
            let mut spans = message.message.spans;
            spans.sort_by_key(|it| !it.is_primary);
            let places: Vec<_> =
                spans.iter().map(|it| (self.workspace_root.join(&it.file_name), it.byte_start)).collect();
            let Some((file, _)) = places.first() else { continue };
            let is_error = message.message.level != DiagnosticLevel::Warning;
            let known = diagnostics.entry((is_error, file.clone(), message.message.message)).or_default();
            // A library and its tests report the same code.
            known.extend((!known.contains(&places)).then_some(places));
        }
        let first_error = diagnostics.keys().find(|(is_error, ..)| *is_error).map(|(.., message)| message.clone());
        let from_cargo = || {
            let text = String::from_utf8_lossy(&done.stderr);
            text.lines().find_map(|it| it.strip_prefix("error: ")).unwrap_or(text.trim()).to_owned()
        };
        Ok(Verdict { failure: (done.code != Some(0)).then(|| first_error.unwrap_or_else(from_cargo)), diagnostics })
    }
}
