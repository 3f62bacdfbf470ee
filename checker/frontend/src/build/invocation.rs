//! What Cargo asked `rustc` to compile.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Invocation {
    pub(crate) rustc: PathBuf,
    pub(crate) crate_name: String,
    pub(crate) edition: String,
    pub(crate) crate_types: Vec<String>,
    pub(crate) is_test: bool,
    /// Only metadata is wanted, so nothing will run or link this crate.
    pub(crate) is_check: bool,
    pub(crate) cfgs: Vec<String>,
    /// The flags that change what `rustc --print cfg` says.
    pub(crate) target_flags: Vec<String>,
    /// What that says through the user's wrappers, if there are any. They may add flags of their own.
    pub(crate) wrapped_cfgs: Option<Vec<String>>,
    /// Each dependency's name in this crate and its artifact. One from the sysroot has no artifact.
    pub(crate) externs: Vec<(String, Option<PathBuf>)>,
    pub(crate) out_dir: PathBuf,
    pub(crate) extra_filename: String,
    pub(crate) cwd: PathBuf,
    /// The variables that Cargo and the build script set.
    pub(crate) env: BTreeMap<String, String>,
}

const RECORD_SUFFIX: &str = ".unit.json";
/// These differ from unit to unit, and set no `cfg`. The compiler is asked about all others.
const IDLE_CODEGEN_OPTIONS: [&str; 4] = ["metadata", "incremental", "debuginfo", "link-arg"];

impl Invocation {
    /// Reads a command line, program first. Absent if it is a question, such as `rustc -vV`.
    pub(crate) fn parse(command: &[String]) -> Option<Invocation> {
        // Other wrappers may stand before the compiler.
        let first_flag = command.iter().position(|word| word.starts_with('-'))?;
        let rustc = command.get(first_flag.checked_sub(1)?)?.into();
        let mut invocation = Invocation { rustc, edition: "2015".to_owned(), ..Invocation::default() };
        let mut words = command[first_flag..].iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (flag, attached) = match word.strip_prefix("-C") {
                Some(option) => ("--codegen", Some(option).filter(|option| !option.is_empty())),
                None => word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value))),
            };
            let mut value = || attached.or_else(|| words.next());
            match flag {
                "--print" => return None,
                "--test" => invocation.is_test = true,
                "-O" => invocation.target_flags.push(word.to_owned()),
                "-Z" => invocation.target_flags.push(format!("-Z{}", value()?)),
                _ if word.starts_with("-Z") => invocation.target_flags.push(word.to_owned()),
                "--sysroot" => invocation.target_flags.push(format!("--sysroot={}", value()?)),
                "--crate-name" => invocation.crate_name = value()?.to_owned(),
                "--edition" => invocation.edition = value()?.to_owned(),
                "--crate-type" => invocation.crate_types.push(value()?.to_owned()),
                "--emit" => invocation.is_check = !value()?.split(',').any(|kind| kind == "link"),
                "--cfg" => invocation.cfgs.push(value()?.to_owned()),
                "--target" => invocation.target_flags.push(format!("--target={}", value()?)),
                "--out-dir" => invocation.out_dir = value()?.into(),
                "--extern" => invocation.add_extern(value()?),
                "--codegen" => invocation.add_codegen_option(value()?),
                _ => {}
            }
        }
        let is_complete = !invocation.crate_name.is_empty() && !invocation.out_dir.as_os_str().is_empty();
        is_complete.then_some(invocation)
    }

    /// The name that this unit's files share.
    pub(crate) fn stem(&self) -> String {
        format!("{}{}", self.crate_name, self.extra_filename)
    }

    pub(crate) fn record_path(&self) -> PathBuf {
        self.out_dir.join(self.stem() + RECORD_SUFFIX)
    }

    /// Where the invocation that made a library or a checked target is recorded.
    pub(crate) fn record_of_artifact(artifact: &Path) -> Option<PathBuf> {
        let stem = artifact.file_stem()?.to_str()?;
        let stems = stem.strip_prefix("lib").into_iter().chain([stem]);
        stems.map(|stem| artifact.with_file_name(format!("{stem}{RECORD_SUFFIX}"))).find(|path| path.is_file())
    }

    /// Cargo renames a build script's executable, but gives it a folder of its own.
    pub(crate) fn record_of_build_script(executable: &Path) -> Option<PathBuf> {
        let siblings = std::fs::read_dir(executable.parent()?).ok()?.flatten().map(|entry| entry.path());
        siblings.filter(|path| path.to_string_lossy().ends_with(RECORD_SUFFIX)).min()
    }

    fn add_extern(&mut self, value: &str) {
        let (name, artifact) = value.split_once('=').map_or((value, None), |(name, path)| (name, Some(path.into())));
        let without_options = name.rsplit(':').next().unwrap_or(name);
        self.externs.push((without_options.to_owned(), artifact));
    }

    fn add_codegen_option(&mut self, option: &str) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        if name == "extra-filename" {
            self.extra_filename = value.to_owned();
        } else if !IDLE_CODEGEN_OPTIONS.contains(&name) {
            self.target_flags.push(format!("-C{option}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(command: &str) -> Option<Invocation> {
        Invocation::parse(&command.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn reads_a_checked_library() {
        let invocation = parse(
            "lint /bin/rustc --crate-name app --edition=2021 src/lib.rs --crate-type lib --emit=dep-info,metadata \
             --cfg feature=\"a\" --cfg=loom -C extra-filename=-1f -Cpanic=abort -C debuginfo=2 --out-dir /t/deps \
             --target wasm32-wasip1 --extern priv:log=/t/liblog-2.rmeta --extern proc_macro",
        );
        let expected = Invocation {
            rustc: "/bin/rustc".into(),
            crate_name: "app".into(),
            edition: "2021".into(),
            crate_types: vec!["lib".into()],
            is_check: true,
            cfgs: vec!["feature=\"a\"".into(), "loom".into()],
            target_flags: vec!["-Cpanic=abort".into(), "--target=wasm32-wasip1".into()],
            externs: vec![("log".into(), Some("/t/liblog-2.rmeta".into())), ("proc_macro".into(), None)],
            out_dir: "/t/deps".into(),
            extra_filename: "-1f".into(),
            ..Invocation::default()
        };
        assert_eq!(invocation, Some(expected));
    }

    #[test]
    fn a_linked_crate_is_not_a_check() {
        let invocation = parse("rustc --crate-name old a.rs --test --emit=dep-info,link --out-dir /t").unwrap();
        assert_eq!((invocation.is_check, invocation.is_test, invocation.edition.as_str()), (false, true, "2015"));
    }

    #[test]
    fn questions_are_not_units() {
        assert_eq!(parse("rustc -vV"), None);
        assert_eq!(parse("rustc - --crate-name ___ --out-dir /t --print=file-names"), None);
        assert_eq!(parse("rustc --crate-name"), None);
    }
}
