//! Environment variables, of which some are inputs.

use det_check_ir::{CrateKind, Label as Loop, Rule, Source};

use super::Model;
use crate::domain::{Fact, Field, Label, Location, Name, Part, Path, Sequence, Shape, Taint, Value};
use crate::engine::Engine;
use crate::interpret::{Frame, Iteration};
use crate::record::Standing;

impl Engine<'_> {
    /// Whether the text names a variable that is an input. In a format template, a placeholder is
    /// matched by `*` alone.
    pub(crate) fn input_name(&self, text: &str) -> Option<Name> {
        let lists = [(&self.specs.input_env, false), (&self.settings.input_env, false), (&self.specs.build_env, true)];
        lists.into_iter().filter(|_| text.len() < 80).find_map(|(patterns, for_builds)| {
            let is_prefix = patterns.iter().filter(|it| glob_matches(it, text)).map(|it| it.ends_with('*')).max()?;
            Some(Name::Input { for_builds, is_prefix })
        })
    }
}

impl<'a> Frame<'a> {
    /// The origin of a variable, unless it is an input.
    pub(super) fn variable(&mut self, name: &Value, model: &Model<'_>) -> Taint {
        match name.fact() {
            Some(&Fact::Name(Name::Input { for_builds, .. })) if self.relies_on_input(for_builds) => Taint::NONE,
            Some(Fact::Name(Name::Input { .. })) => {
                let source = Source { rule: Rule::Env, order_only: false, name: self.name_of(model), subject: None };
                Taint::of(Label::Origin(self.origin(source, Standing::Supposed)))
            }
            _ => self.source(Rule::Env, false, model),
        }
    }

    fn relies_on_input(&self, for_builds: bool) -> bool {
        let is_binary = self.engine.program.krate(self.function.krate).kind == CrateKind::Binary;
        !(for_builds && is_binary && self.engine.contracts.in_use)
    }

    /// Every variable, as a pair of its name and its value.
    pub(super) fn variables(&mut self, model: &Model<'_>) -> Sequence {
        let origin = self.source(Rule::Env, false, model);
        Sequence {
            len: origin.clone(),
            order: origin,
            element: Value::tuple(vec![Fact::Name(Name::Listed).into(), Value::Det]),
            unique: vec![Path::new(&[Part::Field(Field::KEY)])],
            complete: true,
            ..Sequence::default()
        }
    }

    pub(super) fn may_start_with(&self, text: &Value, prefix: &Value) -> bool {
        !matches!(
            (text.fact(), prefix.fact()),
            (Some(Fact::Name(Name::Other)), Some(&Fact::Name(Name::Input { for_builds, is_prefix: true })))
                if self.relies_on_input(for_builds)
        )
    }

    /// Reduces a listing of the environment to the inputs, if for every other variable `body` has no
    /// effect and yields something that `is_dropped`. Their order still varies.
    pub(crate) fn without_idle_variables(
        &mut self,
        sequence: Sequence,
        label: Option<Loop>,
        body: Iteration<'_, 'a>,
        is_dropped: impl FnOnce(&Value) -> bool,
    ) -> Sequence {
        let is_untouched = sequence.complete
            && !sequence.order.is_empty()
            && sequence.order == sequence.len
            && sequence.pending.is_never()
            && !sequence.element.measure().labels;
        let other = if is_untouched { as_other(&sequence.element) } else { return sequence };
        if other == sequence.element || !self.store.live {
            return sequence;
        }
        let (store, control, exits) = (self.store.clone(), self.flow.control.clone(), self.flow.exits.len());
        self.open(label);
        let (yielded, effects) = self.observing(|frame| body(frame, other));
        let outlives = |location| matches!(location, Location::Global(_)) || store.get(location).is_some();
        let is_idle = self.store.live
            && self.flow.exits.len() == exits
            && effects.is_silent()
            && !effects.written.iter().any(|place| outlives(place.location));
        self.close(Value::Det);
        self.flow.exits.truncate(exits);
        (self.store, self.flow.control) = (store, control);
        match is_idle && is_dropped(&yielded) {
            true => Sequence { len: Taint::NONE, complete: false, ..sequence },
            false => sequence,
        }
    }
}

/// An element of a listing, as it is for a variable that is no input.
fn as_other(element: &Value) -> Value {
    match element.node().map(|node| &node.shape) {
        _ if element.fact() == Some(&Fact::Name(Name::Listed)) => element.with_fact(Fact::Name(Name::Other)),
        Some(Shape::Data(_)) => element.map_children(&mut as_other),
        _ => element.clone(),
    }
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
