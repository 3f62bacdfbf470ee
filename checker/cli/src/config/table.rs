//! Reads one `det-check` table from a manifest. Cargo's metadata has the same values, but not the
//! places that an error needs.

use std::path::{Path, PathBuf};

use det_check_ir::{Rule, Sink};
use det_check_report::{Level, place_in};
use det_check_specs::SpecFile;
use globset::{GlobBuilder, GlobMatcher};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::names::{self, Named};
use crate::failure::Failure;

const NAME: &str = "det-check";
const KEYS: &[&str] = &["rules", "strict", "sinks", "input-env", "input-functions", "entry-points", "specs", "exclude"];
const LEVELS: &[&str] = &["allow", "warn", "deny"];

#[derive(Default)]
pub(super) struct Table {
    pub(super) rules: Vec<(Rule, Level)>,
    pub(super) strict: Option<bool>,
    pub(super) sinks: Vec<(Sink, bool)>,
    pub(super) input_env: Vec<String>,
    pub(super) input_functions: Vec<String>,
    pub(super) entry_points: Vec<String>,
    pub(super) specs: Vec<SpecFile>,
    pub(super) exclude: Vec<Exclusion>,
}

/// A glob that is relative to a manifest's folder.
#[derive(Clone)]
pub(super) struct Exclusion {
    folder: PathBuf,
    glob: GlobMatcher,
}

impl Exclusion {
    /// A glob that matches a folder matches everything in it.
    pub(super) fn matches(&self, file: &Path) -> bool {
        file.strip_prefix(&self.folder).is_ok_and(|file| file.ancestors().any(|path| self.glob.is_match(path)))
    }

    pub(super) fn matches_on_disk(&self) -> bool {
        let is_built = |it: &walkdir::DirEntry| it.file_name() == ".git" || it.path().join("CACHEDIR.TAG").exists();
        let entries = walkdir::WalkDir::new(&self.folder).sort_by_file_name().into_iter();
        entries.filter_entry(|it| it.depth() == 0 || !is_built(it)).flatten().any(|it| self.matches(it.path()))
    }

    pub(super) fn complaint(&self) -> String {
        format!("`{}` in `exclude` matches no file in {}", self.glob.glob(), self.folder.display())
    }
}

type Value<'a> = Spanned<DeValue<'a>>;

impl Table {
    /// `section` is `workspace` or `package`, and `metadata` is what Cargo found under it.
    pub(super) fn read(path: &Path, section: &str, metadata: &serde_json::Value) -> Result<Table, Failure> {
        if !metadata.as_object().is_some_and(|tables| tables.keys().any(|name| is_meant_for_us(name))) {
            return Ok(Table::default());
        }
        let text = std::fs::read_to_string(path).map_err(|error| {
            Failure::new(format!("cannot read {}: {error}", path.display()), "check the path and its permissions")
        })?;
        Manifest { path, text: &text }.section(section)
    }
}

/// A table under a slightly wrong name would otherwise be ignored in silence.
fn is_meant_for_us(name: &str) -> bool {
    matches!(name.to_lowercase().replace(['-', '_'], "").as_str(), "detcheck" | "cargodetcheck")
}

struct Manifest<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Manifest<'_> {
    fn section(&self, section: &str) -> Result<Table, Failure> {
        let document = DeValue::Table(
            DeTable::parse(self.text)
                .map_err(|error| self.error(error.span().map_or(0, |span| span.start), error.message()))?
                .into_inner(),
        );
        let metadata = document.get(section).and_then(|section| section.get_ref().get("metadata"));
        let mut table = Table::default();
        for (name, value) in metadata.and_then(|metadata| metadata.get_ref().as_table()).into_iter().flatten() {
            if name.get_ref() == NAME {
                for (key, value) in self.table(value, NAME)? {
                    self.set(&mut table, key, value)?;
                }
            } else if is_meant_for_us(name.get_ref()) {
                let message = format!("unknown table `{name}`\nhelp: name it `[{section}.metadata.{NAME}]`");
                return Err(self.error(name.span().start, &message));
            }
        }
        Ok(table)
    }

    fn set(&self, table: &mut Table, key: &Spanned<DeString<'_>>, value: &Value<'_>) -> Result<(), Failure> {
        let name = key.get_ref().as_ref();
        let as_written = |text: &str| Ok(text.to_owned());
        match name {
            "rules" => table.rules = self.named(value, name, |rule, level| self.level(level, rule))?,
            "strict" => table.strict = Some(self.switch(value, name)?),
            "sinks" => table.sinks = self.named(value, name, |sink, switch| self.switch(switch, sink))?,
            "input-env" => table.input_env = self.list(value, name, as_written)?,
            "input-functions" => table.input_functions = self.list(value, name, as_written)?,
            "entry-points" => table.entry_points = self.list(value, name, as_written)?,
            "specs" => table.specs = self.list(value, name, |path| self.spec(path))?,
            "exclude" => table.exclude = self.list(value, name, |pattern| self.exclusion(pattern))?,
            _ => return Err(self.error(key.span().start, &names::unknown("key", name, KEYS))),
        }
        Ok(())
    }

    fn table<'a>(&self, value: &'a Value<'a>, name: &str) -> Result<&'a DeTable<'a>, Failure> {
        value.get_ref().as_table().ok_or_else(|| self.wrong_type(value, name, "a table"))
    }

    /// A table whose keys are rules or sinks.
    fn named<K: Named, V>(
        &self,
        value: &Value<'_>,
        name: &str,
        parse: impl Fn(&str, &Value<'_>) -> Result<V, Failure>,
    ) -> Result<Vec<(K, V)>, Failure> {
        let mut settings = Vec::new();
        for (key, value) in self.table(value, name)? {
            let named = names::parse(key.get_ref()).map_err(|message| self.error(key.span().start, &message))?;
            settings.push((named, parse(key.get_ref(), value)?));
        }
        Ok(settings)
    }

    fn list<T>(
        &self,
        value: &Value<'_>,
        name: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, Failure> {
        let expected = "a list of strings, such as `[\"…\"]`";
        let items = value.get_ref().as_array().ok_or_else(|| self.wrong_type(value, name, expected))?;
        let parse_item = |item: &Value<'_>| match item.get_ref().as_str().map(str::trim) {
            Some("") => Err(self.error(item.span().start, &format!("`{name}` has an empty string\nhelp: remove it"))),
            Some(text) => parse(text).map_err(|message| self.error(item.span().start, &message)),
            None => Err(self.wrong_type(item, name, expected)),
        };
        items.iter().map(parse_item).collect()
    }

    fn level(&self, value: &Value<'_>, rule: &str) -> Result<Level, Failure> {
        match value.get_ref().as_str() {
            Some("allow") => Ok(Level::Allow),
            Some("warn") => Ok(Level::Warn),
            Some("deny") => Ok(Level::Deny),
            Some(other) => {
                // Spelling is no guide to what these mean.
                let valid: &[&str] = match other {
                    "error" | "forbid" => &["deny"],
                    "off" | "ignore" => &["allow"],
                    _ => LEVELS,
                };
                let nearest = det_check_report::nearest_name(other, valid.iter().copied()).unwrap_or_default();
                let help = format!("help: the levels are {}", LEVELS.join(", "));
                Err(self
                    .error(value.span().start, &format!("unknown level `{other}`; did you mean `{nearest}`?\n{help}")))
            }
            None => Err(self.wrong_type(value, rule, "\"allow\", \"warn\" or \"deny\"")),
        }
    }

    fn switch(&self, value: &Value<'_>, name: &str) -> Result<bool, Failure> {
        match value.get_ref() {
            DeValue::Boolean(is_on) => Ok(*is_on),
            DeValue::String(word) if word == "on" || word == "off" => Ok(word == "on"),
            _ => Err(self.wrong_type(value, name, "`true` or `false`")),
        }
    }

    fn spec(&self, path: &str) -> Result<SpecFile, String> {
        let path = self.folder().join(path);
        let text = std::fs::read_to_string(&path).map_err(|error| {
            let remedy = "name a UTF-8 file, relative to this manifest's folder";
            format!("cannot read the spec file {}: {error}\nhelp: {remedy}", path.display())
        })?;
        Ok(SpecFile { name: path.display().to_string(), text })
    }

    fn exclusion(&self, pattern: &str) -> Result<Exclusion, String> {
        let pattern = pattern.replace(std::path::MAIN_SEPARATOR, "/");
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        let glob = GlobBuilder::new(if pattern == "." { "**" } else { pattern }).literal_separator(true).build();
        let glob =
            glob.map_err(|error| format!("{error}\nhelp: write a path or a glob, such as `src/generated/**`"))?;
        Ok(Exclusion { folder: self.folder().to_owned(), glob: glob.compile_matcher() })
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(self.path)
    }

    fn wrong_type(&self, value: &Value<'_>, name: &str, expected: &str) -> Failure {
        let found = value.get_ref().type_str();
        self.error(value.span().start, &format!("`{name}` cannot take this {found}\nhelp: make it {expected}"))
    }

    fn error(&self, offset: usize, message: &str) -> Failure {
        Failure::of(format!("{}: {message}", place_in(&self.path.to_string_lossy(), self.text, offset)))
    }
}
