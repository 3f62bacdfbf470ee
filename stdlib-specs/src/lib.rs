//! The specs of the standard library and of popular crates, and the loader of their language.
//!
//! `docs/specs.md` describes the language. The built-in files are in `specs/`.

mod attribute;
mod item;
mod term;

use std::fmt;

use det_check_ir::spec::{Annex, Specs};

/// A file of specs that the user wrote.
#[derive(Clone, Debug)]
pub struct SpecFile {
    /// The name to show in errors.
    pub name: String,
    pub text: String,
}

/// A fault in a spec file, with its place.
#[derive(Debug)]
pub struct SpecError {
    file: String,
    line: usize,
    column: usize,
    message: String,
}

macro_rules! built_in {
    ($($name:literal,)*) => {
        &[$((concat!("specs/", $name, ".spec"), include_str!(concat!("../specs/", $name, ".spec"))),)*]
    };
}

/// A file can use the shorthands of those before it.
const BUILT_IN: &[(&str, &str)] = built_in![
    "shorthands",
    "std/types",
    "std/traits",
    "std/optional",
    "std/iterator",
    "std/sequence",
    "std/table",
    "std/text",
    "std/number",
    "std/memory",
    "std/io",
    "std/environment",
    "std/thread",
    "crates/collections",
    "crates/concurrency",
    "crates/environment",
    "crates/futures",
    "crates/itertools",
    "crates/random",
    "crates/rayon",
    "crates/text",
    "crates/tokio",
];

/// The built-in specs, overridden by those in `extra` in turn.
pub fn load(extra: &[SpecFile]) -> Result<Specs, SpecError> {
    load_with_annex(extra).map(|(specs, _)| specs)
}

/// The same, with what [`Specs`] has no room for.
#[doc(hidden)]
pub fn load_with_annex(extra: &[SpecFile]) -> Result<(Specs, Annex), SpecError> {
    let built_in = BUILT_IN.iter().map(|(name, text)| (*name, *text, true));
    let mut loader = item::Loader::default();
    for (name, text, built_in) in
        built_in.chain(extra.iter().map(|file| (file.name.as_str(), file.text.as_str(), false)))
    {
        loader.add_file(name, text.trim_start_matches('\u{feff}'), built_in).map_err(|error| {
            let start = error.span().start();
            SpecError {
                file: name.to_owned(),
                line: start.line.max(1),
                column: start.column + 1,
                message: error.to_string(),
            }
        })?;
    }
    Ok((loader.specs, loader.annex))
}

impl fmt::Display for SpecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.file, self.line, self.column, self.message)
    }
}

impl std::error::Error for SpecError {}

/// An error for a name that is none of the `valid` ones, which suggests the nearest.
fn unknown<'a>(what: &str, name: &syn::Ident, valid: impl IntoIterator<Item = &'a str>) -> syn::Error {
    let text = name.to_string();
    let nearest = valid.into_iter().min_by_key(|candidate| strsim::damerau_levenshtein(&text, candidate));
    let hint = nearest.map(|it| format!("; the nearest is `{}`", it.replace('-', "_"))).unwrap_or_default();
    syn::Error::new(name.span(), format!("unknown {what} `{text}`{hint}"))
}

/// Looks a name up in a table. Rules and sinks are written with `_` for `-`.
fn keyword<'a, T>(
    what: &str,
    name: &syn::Ident,
    table: impl IntoIterator<Item = (T, &'a str)> + Clone,
) -> syn::Result<T> {
    let text = name.to_string();
    let found = table.clone().into_iter().find(|(_, known)| known.replace('-', "_") == text);
    found.map(|(value, _)| value).ok_or_else(|| unknown(what, name, table.into_iter().map(|(_, known)| known)))
}

fn rule(name: &syn::Ident) -> syn::Result<det_check_ir::Rule> {
    keyword("rule", name, det_check_ir::Rule::ALL.iter().map(|it| (*it, it.name())))
}

fn sink(name: &syn::Ident) -> syn::Result<det_check_ir::Sink> {
    keyword("sink", name, det_check_ir::Sink::ALL.iter().map(|it| (*it, it.name())))
}
