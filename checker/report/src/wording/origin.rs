//! Says what varies at an origin.

use det_check_ir::remark::{Advice, Cause, Culprit, Inflow, Name, Reader, RemarkKind};
use det_check_ir::{Rule, Source, Span, Step, StepKind};

use super::code;
use crate::diagnostic::Label;
use crate::remarks::{Remarks, Said};
use crate::sources::Sources;
use crate::text::counted;

/// A source at its place in the user's code.
pub(super) struct Origin<'a> {
    pub(super) source: &'a Source,
    pub(super) span: Span,
    pub(super) sources: &'a Sources,
    pub(super) said: Said<'a>,
    pub(super) cause: Option<&'a Cause>,
    pub(super) advice: Option<&'a Advice>,
    /// It starts in the body of a dependency.
    pub(super) inflow: Option<&'a Inflow>,
}

impl<'a> Origin<'a> {
    pub(super) fn new(source: &'a Source, span: Span, sources: &'a Sources, remarks: &'a Remarks<'a>) -> Origin<'a> {
        let said = remarks.about(source.rule, span);
        let cause = said.find(|kind| if let RemarkKind::Cause(cause) = kind { Some(cause) } else { None });
        let advice = said.find(|kind| if let RemarkKind::Advice(advice) = kind { Some(advice) } else { None });
        let inflow = said.find(|kind| {
            if let RemarkKind::Inflow(inflow) = kind { inflow.inside.as_ref().and(Some(inflow)) } else { None }
        });
        Origin { source, span, sources, said, cause: cause.filter(|_| inflow.is_none()), advice, inflow }
    }

    /// What varies, as the subject of a sentence.
    pub(super) fn what(&self) -> String {
        let name = self.name();
        if let Some((what, _)) = self.advice.and_then(|it| it.varies.as_ref()) {
            return what.replace("{}", &name);
        }
        let hidden = self.hidden_culprits();
        match (self.source.rule, self.source.order_only) {
            (Rule::HashOrder, _) if self.inflow.is_some() => {
                format!("the order of a `{}` inside {name}", self.source.name)
            }
            (Rule::FsOrder, _) if self.inflow.is_some() => format!("the order in which {name} lists a folder"),
            (Rule::Address, _) if let Some(hidden) = &hidden => format!("the memory address in {hidden}"),
            (Rule::HashOrder, _) if self.cause.is_some_and(|it| it.reader == Reader::Destructor) => {
                format!("the order in which the elements of {} are dropped", hidden.unwrap_or_else(|| self.walked()))
            }
            (Rule::FsOrder, _) => format!("the order of the entries from {name}"),
            (Rule::HashOrder, _) | (_, true) => format!("the order of {}", hidden.unwrap_or_else(|| self.walked())),
            (Rule::Random, _) if let Some(hasher) = self.hasher() => format!("the seed of the hasher `{hasher}`"),
            (Rule::Random, _) => format!("a random value from {name}"),
            (Rule::Address, _) => format!("a memory address from {name}"),
            (Rule::ProcessId, _) => format!("an identifier from {name}"),
            (Rule::Time, _) => format!("the time from {name}"),
            (Rule::Env, _) => format!("the environment, read by {},", self.call()),
            (Rule::Concurrency, _) => format!("the timing of concurrent work, seen through {name},"),
            (Rule::FsMetadata, _) => format!("file metadata from {}", hidden.unwrap_or(name)),
            (Rule::Network, _) => format!("network data from {name}"),
            (Rule::ChildProcess, _) => format!("a child process's result from {name}"),
            (Rule::Foreign, _) => format!("the result of the foreign code {name}"),
            (Rule::Platform, _) => format!("a platform-dependent value from {name}"),
            _ => format!("the `nondet` value of {name}"),
        }
    }

    pub(super) fn label(&self) -> Label {
        if let Some((_, label)) = self.advice.and_then(|it| it.varies.as_ref()) {
            return Label::new(self.span, label.replace("{}", &self.name()));
        }
        let hidden = self.hidden_culprits();
        let text = match (self.source.rule, self.source.order_only, self.cause.map(|it| &it.reader)) {
            (_, _, Some(Reader::Assumed(function))) => {
                &format!("`{function}` has no spec, and is taken to walk the table")
            }
            (_, _, Some(Reader::Destructor)) => "their destructors run here, in a different order on each run",
            (Rule::HashOrder, _, Some(Reader::Trait(name))) => {
                &format!("`{name}` visits {} in a different order on each run", hidden.as_deref().unwrap_or("it"))
            }
            (_, _, Some(Reader::Trait(name))) if let Some(hidden) = &hidden => &format!("`{name}` shows {hidden}"),
            (Rule::HashOrder, ..) if self.inflow.is_some() => "walks it in a different order on each run",
            (Rule::FsOrder, ..) => "listed in whatever order the file system keeps",
            (Rule::Annotated, true, _) => "declared to come in any order",
            (Rule::Annotated, false, _) => "declared to be nondeterministic",
            (Rule::Platform, ..) => "can differ between targets and versions",
            (Rule::Concurrency, true, _) => "ordered by what gets there first",
            (Rule::HashOrder, ..) | (_, true, _) => "visited in a different order on each run",
            (Rule::Random | Rule::Time | Rule::ProcessId, ..) => "different on each run",
            (Rule::Address, ..) => "depends on where the value is in memory",
            (Rule::Env, ..) => "depends on where and by whom the program is run",
            (Rule::Concurrency, ..) => "depends on what gets there first",
            (Rule::FsMetadata, ..) => "can differ between copies of the same files",
            (Rule::Network, ..) => "depends on the network and the peer",
            (Rule::ChildProcess, ..) => "depends on another program",
            _ => "cannot be checked",
        };
        Label::new(self.span, text)
    }

    /// The source in quotes, as the user knows it. What a macro or a placeholder expands to, they have never seen.
    pub(super) fn name(&self) -> String {
        if let Some(inflow) = self.inflow {
            let start = inflow.function.rmatch_indices("::").nth(1).map_or(0, |(at, _)| at + 2);
            return format!("`{}`", &inflow.function[start..]);
        }
        let (name, written) = (&self.source.name, self.sources.text(self.span));
        match name.rsplit_once("::") {
            Some(("Argument", _)) if self.source.rule == Rule::Address => "`{:p}`".to_owned(),
            Some((_, function)) if !code::has_word(written, function) => match code::macro_name(written) {
                Some(name) => format!("`{name}`"),
                None => code::operand(written).map_or("this code".to_owned(), |it| format!("`{it}`")),
            },
            _ => format!("`{name}`"),
        }
    }

    /// Where in a dependency it starts.
    pub(super) fn note(&self) -> Option<String> {
        let (function, place) = self.inflow?.inside.as_ref()?;
        let name = &self.source.name;
        let cause =
            if self.source.rule == Rule::HashOrder { format!("the walk over a `{name}`") } else { format!("`{name}`") };
        Some(format!("it starts with {cause} in `{function}`, at {place}"))
    }

    /// The type of the hasher whose seed the origin is.
    pub(super) fn hasher(&self) -> Option<&'a String> {
        self.said.find(|kind| if let RemarkKind::Hasher(name) = kind { Some(name) } else { None })
    }

    /// The expression whose order varies, if it is short enough to quote.
    pub(super) fn subject(&self) -> Option<String> {
        code::operand(self.sources.text(self.source.subject.unwrap_or(self.span)))
    }

    /// Whether the code at the origin names the culprit's declaration.
    pub(super) fn spells_out(&self, culprit: &Culprit) -> bool {
        let subject = self.subject();
        let Some((declaration, named)) =
            culprit.declaration.as_ref().zip(subject.as_deref().and_then(code::place_name))
        else {
            return false;
        };
        match &declaration.name {
            Name::Field { field: name, .. } | Name::Parameter { name, .. } | Name::Static(name) => name == named,
            Name::Variable(used) => code::operand(self.sources.text(*used)).as_deref() == Some(named),
            Name::Result(_) => false,
        }
    }

    /// A declared culprit, as part of a sentence.
    pub(super) fn name_of(&self, name: &Name) -> String {
        match name {
            Name::Field { owner, field } if field.starts_with(|it: char| it.is_ascii_digit()) => {
                format!("field {field} of `{owner}`")
            }
            Name::Field { owner, field } => format!("`{owner}::{field}`"),
            Name::Variable(used) => {
                code::operand(self.sources.text(*used)).map_or("the table".to_owned(), |it| format!("`{it}`"))
            }
            Name::Parameter { function, name } => format!("the parameter `{name}` of `{function}`"),
            Name::Static(name) => format!("`{name}`"),
            Name::Result(function) => format!("the result of `{function}`"),
        }
    }

    /// "addition" or "multiplication", if the order first shows in such an operation on floats.
    pub(super) fn float_arithmetic(&self, steps: &[Step]) -> Option<&'static str> {
        self.float_operation_at(steps.iter().find(|step| step.kind == StepKind::Accumulated)?.span)
    }

    pub(super) fn float_operation_at(&self, span: Span) -> Option<&'static str> {
        self.said.find(|kind| (*kind == RemarkKind::FloatArithmetic(span)).then_some(()))?;
        let written = self.sources.text(span);
        let adds = written.contains(['+', '-']) || code::has_word(written, "sum");
        Some(if !adds || code::has_word(written, "product") || written.contains("*=") {
            "arithmetic"
        } else {
            "addition"
        })
    }

    /// The fields that a trait or a library looks at, where the user only wrote what holds them.
    fn hidden_culprits(&self) -> Option<String> {
        let cause =
            self.cause.filter(|it| it.reader != Reader::Direct && !it.culprits.iter().all(|it| self.spells_out(it)))?;
        let first = cause.culprits.iter().filter_map(|it| Some(self.name_of(&it.declaration.as_ref()?.name))).min()?;
        Some(match cause.culprits.len() - 1 {
            0 => first,
            more => format!(
                "{first} and {}",
                counted(more, if self.source.order_only { "more table" } else { "more field" })
            ),
        })
    }

    fn walked(&self) -> String {
        let declared = || match &self.cause?.culprits[..] {
            [only] => only.declaration.as_ref().map(|it| self.name_of(&it.name)),
            _ => None,
        };
        let (name, is_call) = (&self.source.name, self.source.name.contains("::"));
        let subject = self.subject().filter(|_| !is_call).map(|it| format!("`{it}`"));
        subject
            .or_else(declared)
            .unwrap_or_else(|| if is_call { format!("what {} yields", self.name()) } else { format!("this `{name}`") })
    }

    /// The call as it is written if that shows a name, as in `env::var("HOME")`.
    pub(super) fn call(&self) -> String {
        let written = code::operand(self.sources.text(self.span));
        written.filter(|call| call.ends_with("\")")).map_or_else(|| self.name(), |call| format!("`{call}`"))
    }
}
