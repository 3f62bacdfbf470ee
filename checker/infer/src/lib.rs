//! The inference engine: from a program and the specs of its libraries to findings.
//!
//! It is an abstract interpreter that gives each function a summary in terms of its input, callees first.
//! It does no I/O and knows no library by name. `docs/architecture.md` has a map of its modules.

mod analysis;
mod archive;
mod body;
mod domain;
mod error;
mod facts;
mod findings;
mod graph;
mod kept;
mod limits;
mod program;
mod settings;
mod shelf;
mod solve;
mod summary;

use det_check_ir::spec::Specs;
use det_check_ir::{Outcome, Program, Signature};

#[doc(hidden)]
pub use analysis::{Analysis, Earlier, Options, analyze, analyze_again, infer_signatures};
pub use error::Error;
#[doc(hidden)]
pub use kept::Segment;
pub use settings::Settings;

/// Finds the nondeterminism that reaches a sink, and the contracts that are broken.
pub fn check(program: &dyn Program, specs: &Specs, settings: &Settings) -> Result<Outcome, Error> {
    analyze(program, specs, settings, Options::default()).map(|analysis| analysis.outcome)
}

/// Infers a contract for each function of the selected crates whose path contains `filter`.
pub fn signatures(
    program: &dyn Program,
    specs: &Specs,
    settings: &Settings,
    filter: &str,
) -> Result<Vec<Signature>, Error> {
    infer_signatures(program, specs, settings, filter, Options::default())
}

/// Whether a text in the program can name an environment variable that is an input.
#[doc(hidden)]
pub fn names_an_input(specs: &Specs, settings: &Settings, text: &str) -> bool {
    facts::input_name(specs, settings, text).is_some()
}
