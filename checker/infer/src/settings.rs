//! What the user chose, as far as it changes the inference.

use std::collections::BTreeSet;

use det_check_ir::{Sink, Span};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The sinks that are on in at least one package.
    pub sinks: BTreeSet<Sink>,
    /// The packages whose libraries are boundaries for the `api` sink.
    pub api_packages: BTreeSet<String>,
    /// Whether to follow the sources of the `platform` rule.
    pub platform: bool,
    /// Environment variables that are inputs, besides those that the specs list. `*` matches any
    /// run of characters.
    pub input_env: Vec<String>,
    /// Paths of functions whose results are inputs.
    pub input_functions: Vec<String>,
    /// Code whose expressions are inputs.
    pub input_spans: Vec<Span>,
    /// Paths of the functions to check in place of the program's own entry points.
    pub entry_points: Vec<String>,
}
