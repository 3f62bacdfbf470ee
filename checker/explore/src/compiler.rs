//! Has Cargo build the library, and then compiles single files against it.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{Artifact, Message};
use det_check_rerun::shared::{Context, Result, cargo_program, fail, output};

const LONGEST_BUILD: Duration = Duration::from_secs(24 * 3600);

/// How Cargo builds one version of the library.
#[derive(Clone)]
pub struct Build {
    pub manifest_path: PathBuf,
    /// They select the package and its features.
    pub flags: Vec<OsString>,
    pub profile: String,
    pub target: Option<String>,
    /// A folder that nothing else writes to.
    pub folder: PathBuf,
}

pub(crate) struct Compiler {
    folder: PathBuf,
    flags: Vec<OsString>,
    /// These make the library's dependencies available too.
    dependency_flags: Vec<OsString>,
}

/// Why a file does not compile.
pub(crate) struct Rejection {
    /// The first error on each line, counted from 0.
    pub(crate) lines: BTreeMap<usize, String>,
    pub(crate) text: String,
}

impl Compiler {
    /// The code that it compiles knows the library as `crate_name`.
    pub(crate) fn new(build: &Build, crate_name: &str) -> Result<Compiler> {
        let mut cargo = cargo();
        cargo.args(["build", "--message-format=json-render-diagnostics", "--color=never"]).args(&build.flags);
        cargo.arg("--target-dir").arg(build.folder.join("build"));
        // The harness catches panics, and is linked without LTO.
        for setting in ["panic=\"unwind\"", "lto=false"] {
            cargo.arg(format!("--config=profile.{}.{setting}", build.profile));
        }
        let messages = succeed(cargo, "build the library")?;

        let (mut folders, mut libraries, mut subject) = (BTreeSet::new(), BTreeMap::new(), None);
        for message in Message::parse_stream(&messages[..]).flatten() {
            match message {
                Message::CompilerArtifact(artifact) if !artifact.target.is_custom_build() => {
                    let parents = artifact.filenames.iter().filter_map(|it| it.parent());
                    folders.extend(parents.map(|it| format!("dependency={it}")));
                    let name = artifact.target.name.replace('-', "_");
                    if artifact.manifest_path == build.manifest_path {
                        subject = Some(extern_flags(crate_name, &artifact)).filter(|it| !it.is_empty()).or(subject);
                    } else if name != crate_name {
                        libraries.insert(name.clone(), extern_flags(&name, &artifact));
                    }
                }
                Message::BuildScriptExecuted(script) => {
                    folders.extend(script.linked_paths.iter().map(|it| it.to_string()))
                }
                _ => {}
            }
        }
        let Some(mut flags) = subject else {
            return fail(format!("Rust code cannot link to `{crate_name}`\nhelp: add \"rlib\" to its `crate-type`"));
        };
        flags.extend(folders.into_iter().flat_map(|it| ["-L".into(), it.into()]));
        flags.extend(build.target.iter().map(|it| format!("--target={it}").into()));
        let folder = build.folder.join("programs").join(crate_name);
        fs::create_dir_all(&folder).could_not(format_args!("create {}", folder.display()))?;
        Ok(Compiler { folder, flags, dependency_flags: libraries.into_values().flatten().collect() })
    }

    pub(crate) fn write(&self, file: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder.join(file);
        fs::write(&path, text).could_not(format_args!("write {}", path.display()))?;
        Ok(path)
    }

    pub(crate) fn compile(&self, name: &str, text: &str, has_dependencies: bool) -> Result<Result<PathBuf, Rejection>> {
        let source = self.write(&format!("{name}.rs"), text)?;
        let program = source.with_extension(env::consts::EXE_EXTENSION);
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
        rustc
            .args(["--edition=2021", "--cap-lints=allow", "--error-format=json", "-Cstrip=debuginfo"])
            .args(&self.flags);
        rustc.args(self.dependency_flags.iter().filter(|_| has_dependencies)).arg(&source).arg("-o").arg(&program);
        let ended = output(rustc, LONGEST_BUILD)?;
        Ok(if ended.code == Some(0) {
            Ok(program)
        } else {
            Err(rejection(&String::from_utf8_lossy(&ended.stderr), &source))
        })
    }
}

pub(crate) fn cargo() -> Command {
    Command::new(cargo_program())
}

/// What the command prints. `action` completes "could not ...".
pub(crate) fn succeed(command: Command, action: &str) -> Result<Vec<u8>> {
    let ended = output(command, LONGEST_BUILD)?;
    let stderr = String::from_utf8_lossy(&ended.stderr);
    let reason = &stderr[stderr.find("\nerror").map_or(0, |it| it + 1)..];
    if ended.code == Some(0) { Ok(ended.stdout) } else { fail(format!("could not {action}:\n{}", reason.trim_end())) }
}

fn extern_flags(name: &str, artifact: &Artifact) -> Vec<OsString> {
    let with = |extension| artifact.filenames.iter().find(move |it| it.extension() == Some(extension));
    // The metadata may be left out of the library itself.
    let files = with("rlib").map(|library| [library].into_iter().chain(with("rmeta")));
    files.into_iter().flatten().map(|it| format!("--extern={name}={it}").into()).collect()
}

fn rejection(stderr: &str, source: &Path) -> Rejection {
    let (mut lines, mut text, mut last) = (BTreeMap::new(), String::new(), String::new());
    for line in stderr.lines() {
        let Ok(diagnostic) = serde_json::from_str::<Diagnostic>(line) else {
            text += &format!("{line}\n");
            continue;
        };
        // An error inside a generic function is followed by a note on where that was instantiated.
        if diagnostic.level == DiagnosticLevel::Error {
            last.clone_from(&diagnostic.message);
        }
        for span in diagnostic.spans.iter().filter(|it| it.is_primary).map(call_site) {
            if Path::new(&span.file_name) == source {
                lines.entry(span.line_start - 1).or_insert_with(|| last.clone());
            }
        }
        text.extend(diagnostic.rendered.filter(|_| text.is_empty()));
    }
    Rejection { lines, text }
}

fn call_site(span: &DiagnosticSpan) -> &DiagnosticSpan {
    span.expansion.as_ref().map_or(span, |it| call_site(&it.span))
}
