//! Refuses to edit what could not be got back, as `cargo fix` does.

use std::path::Path;
use std::process::Command;

/// More changed files than this are only counted.
const MOST_LISTED: usize = 10;

/// The flags of these names.
#[derive(Clone, Copy)]
pub struct Allowed {
    pub dirty: bool,
    pub staged: bool,
    pub no_vcs: bool,
}

pub fn check_version_control(root: &Path, allowed: Allowed) -> Result<(), String> {
    if allowed.no_vcs {
        return Ok(());
    }
    let is_in = |folder: &str| root.ancestors().any(|it| it.join(folder).exists());
    let git = |arguments: &[&str]| {
        let output = Command::new("git").arg("--no-optional-locks").args(arguments).current_dir(root).output();
        output.map_err(|error| format!("cannot run git: {error}\nhelp: install it, or pass `--allow-no-vcs`"))
    };
    if !is_in(".git") || git(&["check-ignore", "--quiet", "Cargo.toml"])?.status.success() {
        let problem = "the workspace is not under version control, so an edit could not be taken back";
        return if is_in(".hg") {
            Ok(())
        } else {
            Err(format!("{problem}\nhelp: pass `--allow-no-vcs` to edit it anyway"))
        };
    }
    if allowed.dirty {
        return Ok(());
    }
    let status = git(&["status", "--porcelain=v1", "-z", "--no-renames", "--untracked-files=normal"])?;
    if !status.status.success() {
        let message = String::from_utf8_lossy(&status.stderr);
        return Err(format!("`git status` failed: {}\nhelp: correct that, or pass `--allow-dirty`", message.trim()));
    }
    let status = String::from_utf8_lossy(&status.stdout);
    let describe = |entry: &str| match (entry.get(1..2)?, entry.get(3..)?) {
        (" ", _) if allowed.staged => None,
        (" ", path) => Some(format!("  {path} (staged)")),
        (_, path) => Some(format!("  {path} (dirty)")),
    };
    let mut changed: Vec<String> = status.split('\0').filter_map(describe).collect();
    if changed.len() > MOST_LISTED {
        let rest = changed.split_off(MOST_LISTED).len();
        changed.push(format!("  and {rest} more"));
    }
    if changed.is_empty() {
        return Ok(());
    }
    let remedy =
        "commit them, or pass `--allow-dirty` or `--allow-staged`; `--diff` shows the edits without making them";
    Err(format!("these files have changes that are not committed:\n{}\nhelp: {remedy}", changed.join("\n")))
}
