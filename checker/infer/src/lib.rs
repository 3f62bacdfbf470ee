//! The inference engine: from a program and the specs of its libraries to findings.
//!
//! It is an abstract interpreter that runs each function once for each shape of input. It does no
//! I/O and knows no library by name. It recurses deeply, so it needs a thread with a large stack.

mod contract;
mod domain;
mod engine;
mod entry;
mod findings;
mod fit;
mod interpret;
mod library;
mod model;
mod record;
mod settings;
mod types;
mod usage;

use std::fmt;

use det_check_ir::spec::Specs;
use det_check_ir::{FnId, Outcome, Program, Signature};

pub use settings::Settings;

use engine::Engine;
use entry::Start;

/// Why a program could not be checked.
#[derive(Debug)]
pub struct Error(String);

/// Finds the nondeterminism that reaches a sink, and the contracts that are broken.
pub fn check(program: &dyn Program, specs: &Specs, settings: &Settings) -> Result<Outcome, Error> {
    let engine = prepare(program, specs, settings)?;
    if settings.entry_points.is_empty() {
        engine.run_program();
    } else {
        let entries = functions_at(program, &settings.entry_points, "entry point")?;
        engine.run_in_any_sequence(&entries.into_iter().map(|id| (id, Start::Api)).collect::<Vec<_>>());
    }
    engine.check_contracts();
    Ok(engine.outcome())
}

/// Infers a contract for each function of the selected crates whose path contains `filter`.
pub fn signatures(
    program: &dyn Program,
    specs: &Specs,
    settings: &Settings,
    filter: &str,
) -> Result<Vec<Signature>, Error> {
    Ok(prepare(program, specs, settings)?.signatures(filter))
}

fn prepare<'a>(program: &'a dyn Program, specs: &'a Specs, settings: &'a Settings) -> Result<Engine<'a>, Error> {
    let mut engine = Engine::new(program, specs, settings);
    let unresolved = engine.library.unresolved.iter().filter(|(_, provenance)| !provenance.built_in);
    let faults: Vec<_> =
        unresolved.map(|(path, place)| format!("{place}: `{path}` names nothing in this build")).collect();
    if !faults.is_empty() {
        let remedy =
            "correct the path, or limit the spec with `#[cfg(version = \"..\")]` or `#[cfg(feature = \"..\")]`";
        return Err(Error(format!("{}\n{remedy}", faults.join("\n"))));
    }
    engine.probe()?;
    engine.input_functions = functions_at(program, &settings.input_functions, "input function")?;
    Ok(engine)
}

/// The functions that paths name. A function of the workspace may be named by the end of its path.
fn functions_at(program: &dyn Program, paths: &[String], role: &str) -> Result<Vec<FnId>, Error> {
    let mut all = Vec::new();
    for path in paths {
        let suffix = format!("::{}", path.strip_prefix("crate::").unwrap_or(path));
        let is_named = |id: &FnId| format!("::{}", program.function(*id).path).ends_with(&suffix);
        let mut found: Vec<_> = program.functions().iter().copied().filter(is_named).collect();
        found.extend(program.lookup(path).into_iter().filter_map(|item| match item {
            det_check_ir::Item::Function(id) => Some(id),
            _ => None,
        }));
        if found.is_empty() {
            return Err(Error(format!(
                "the {role} `{path}` names no function; write its path as `crate_name::module::Type::function`"
            )));
        }
        all.extend(found);
    }
    all.sort_unstable();
    all.dedup();
    Ok(all)
}

impl Error {
    fn probe() -> Error {
        Error("the standard library did not resolve, so leaks would go unseen; make sure that its source (`RUST_SRC_PATH`, or the `rust-src` or `rust-docs` component) is that of a supported Rust version, 1.95 or later".to_owned())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
