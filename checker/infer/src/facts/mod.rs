//! What is known before any body is analysed, and stays as it is: the program's types, the specs, the
//! declared contracts, and what the form of a body shows.

mod bodies;
mod boundary;
mod content;
mod contracts;
mod distinct;
mod fit;
mod handles;
mod idioms;
mod library;
mod linked;
mod machinery;
mod numbering;
mod ownership;
mod profile;
mod qualifiers;
mod terms;
mod types;

use det_check_ir::spec::Specs;
use det_check_ir::{Detail, Finding, Rule, Sink, Span};

pub(crate) use bodies::{Bodies, Layout};
pub(crate) use content::Content;
pub(crate) use contracts::{Blame, Checking, Contracts, Declared, Demand, Terms};
pub(crate) use idioms::{
    Guard, Idiom, Selection, Start, cell_operands, completed, extremum_operands, family, is_transposed, leading_pull,
    operands, tested_pull,
};
pub(crate) use library::Library;
pub(crate) use linked::Linked;
pub(crate) use machinery::Machinery;
pub(crate) use profile::{Profile, Profiles};
pub(crate) use qualifiers::{Excess, Fixed, Position, without_origins};
pub(crate) use terms::has_word;
pub(crate) use types::Types;

use crate::domain::Name;
use crate::limits::Limits;
use crate::program::{FnId, Program};
use crate::settings::Settings;

#[derive(Clone, Copy)]
pub(crate) struct Facts<'a> {
    pub(crate) program: &'a Program,
    pub(crate) specs: &'a Specs,
    pub(crate) settings: &'a Settings,
    pub(crate) limits: Limits,
    pub(crate) types: &'a Types<'a>,
    pub(crate) bodies: &'a Bodies<'a>,
    pub(crate) contracts: &'a Contracts<'a>,
    /// The functions that the user named as inputs.
    pub(crate) input_functions: &'a [FnId],
    /// The start-up probe. Code without a source of its own stands at its name.
    pub(crate) probe: (FnId, Span),
}

impl Facts<'_> {
    pub(crate) fn is_input_code(&self, span: Span) -> bool {
        self.settings.input_spans.iter().any(|input| input.contains(span))
    }

    pub(crate) fn is_selected(&self, id: FnId) -> bool {
        self.program.krate(self.program.function(id).krate).selected
    }

    pub(crate) fn finding(&self, rule: Rule, span: Span, function: FnId, detail: Detail) -> Finding {
        let function = self.program.function(function);
        Finding {
            rule,
            span,
            item: function.path.clone(),
            package: self.program.krate(function.krate).package.clone(),
            detail,
        }
    }

    /// Whether any value can come from the caller of a library, who then sees what it is given.
    pub(crate) fn has_callers(&self) -> bool {
        let Settings { sinks, api_packages, entry_points, .. } = self.settings;
        sinks.contains(&Sink::Api) && !(api_packages.is_empty() && entry_points.is_empty())
    }

    /// Whether the text names a variable that is an input. In a format template, a placeholder is
    /// matched by `*` alone.
    pub(crate) fn input_name(&self, text: &str) -> Option<Name> {
        input_name(self.specs, self.settings, text)
    }
}

pub(crate) fn input_name(specs: &Specs, settings: &Settings, text: &str) -> Option<Name> {
    let lists = [(&specs.input_env, false), (&settings.input_env, false), (&specs.build_env, true)];
    lists.into_iter().filter(|_| text.len() < 80).find_map(|(patterns, for_builds)| {
        let is_prefix = patterns.iter().filter(|it| glob_matches(it, text)).map(|it| it.ends_with('*')).max()?;
        Some(Name::Input { for_builds, is_prefix })
    })
}

fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(prefix).is_some_and(|text| {
        (0..=text.len()).any(|skipped| text.get(skipped..).is_some_and(|tail| glob_matches(rest, tail)))
    })
}

#[cfg(test)]
mod tests {
    use super::glob_matches;

    #[test]
    fn a_star_matches_any_run_of_characters() {
        assert!(glob_matches("CARGO*", "CARGO"));
        assert!(glob_matches("CARGO*", "CARGO_FEATURE_{}"));
        assert!(glob_matches("APP_*_DIR", "APP_É_DIR"));
        assert!(!glob_matches("APP_*_DIR", "APP_DIR"));
        assert!(!glob_matches("TERM", "TERMINFO"));
    }
}
