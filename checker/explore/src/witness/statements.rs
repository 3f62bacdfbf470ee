//! Writes the steps of a sequence as Rust.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{Catalog, Kind, Mode, Slot, fill};
use crate::literals;
use crate::sequence::Sequence;

/// A literal that is longer gets a name if it is used twice.
const SHORT_LITERAL: usize = 16;
/// An expression that is longer gets a line of its own.
const SHORT_EXPRESSION: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// As a person would write it, which leaves much to inference.
    Prose,
    /// One typed variable for each step, as in the harness.
    Exact,
}

pub(super) struct Statements {
    pub(super) imports: BTreeSet<String>,
    pub(super) all: Vec<Statement>,
}

pub(super) enum Statement {
    Plain(String),
    /// The arguments of `println!`.
    View(String),
    /// The call that fails.
    Trial(String),
}

struct Writer<'a> {
    catalog: &'a Catalog,
    sequence: &'a Sequence,
    style: Style,
    /// For each value, the steps that take it, and how.
    uses: Vec<Vec<(usize, Slot)>>,
    is_inline: Vec<bool>,
    /// For each value so far, its name or its expression.
    texts: Vec<String>,
}

pub(super) fn write(catalog: &Catalog, sequence: &Sequence, style: Style) -> Statements {
    let mut uses = vec![Vec::new(); sequence.steps.len()];
    for (at, step) in sequence.steps.iter().enumerate() {
        step.args.iter().zip(&catalog.ops[step.op].inputs).for_each(|(arg, slot)| uses[*arg].push((at, *slot)));
    }
    let mut writer = Writer { catalog, sequence, style, is_inline: vec![false; uses.len()], uses, texts: Vec::new() };
    for at in (0..sequence.steps.len()).rev() {
        writer.is_inline[at] = style == Style::Prose && writer.can_inline(at);
    }
    let imports = sequence.steps.iter().filter_map(|it| catalog.ops[it.op].import.clone());
    Statements { imports: imports.filter(|_| style == Style::Prose).collect(), all: writer.statements() }
}

impl Writer<'_> {
    fn statements(mut self) -> Vec<Statement> {
        let (mut all, mut counts) = (Vec::new(), BTreeMap::<&str, usize>::new());
        for (at, step) in self.sequence.steps.iter().enumerate() {
            let (op, expression) = (&self.catalog.ops[step.op], self.expression(at));
            let dropped =
                self.sequence.drops[at].iter().filter(|it| self.style == Style::Exact && !self.uses[**it].is_empty());
            all.extend(dropped.map(|it| Statement::Plain(format!("drop({});", self.texts[*it]))));
            self.texts.push(expression.clone());
            all.push(match op.output.map(|it| (it.mode, &self.catalog.types[it.ty])) {
                _ if self.is_inline[at] && (expression.len() <= SHORT_EXPRESSION || self.is_unwrapped(at)) => continue,
                _ if step.is_trial => Statement::Trial(expression),
                _ if op.kind == Kind::View => Statement::View(expression),
                Some((mode, info)) if !self.uses[at].is_empty() => {
                    let count = counts.entry(&info.variable).or_default();
                    *count += 1;
                    let name = if *count == 1 { info.variable.clone() } else { format!("{}_{count}", info.variable) };
                    let is_changed =
                        mode == Mode::Owned && self.uses[at].iter().any(|(_, it)| it.held.mode == Mode::Exclusive);
                    let is_typed = mode == Mode::Owned
                        && !info.is_indirect
                        && (self.style == Style::Exact || self.is_ambiguous(at));
                    let ty = info.name.iter().filter(|_| is_typed).map(|it| format!(": {it}")).collect::<String>();
                    self.texts[at].clone_from(&name);
                    Statement::Plain(format!("let {}{name}{ty} = {expression};", if is_changed { "mut " } else { "" }))
                }
                Some((_, info)) if info.is_result => Statement::Plain(format!("let _ = {expression};")),
                _ => Statement::Plain(format!("{expression};")),
            });
        }
        all
    }

    fn is_unwrapped(&self, at: usize) -> bool {
        self.uses[at]
            .iter()
            .all(|(user, _)| self.catalog.ops[self.sequence.steps[*user].op].prose.ends_with("unwrap()"))
    }

    fn is_ambiguous(&self, at: usize) -> bool {
        let op = &self.catalog.ops[self.sequence.steps[at].op];
        op.kind == Kind::Build
            && (op.prose.starts_with('|') || op.prose.ends_with("collect()") || op.prose.contains("parse()"))
    }

    fn expression(&self, at: usize) -> String {
        let step = &self.sequence.steps[at];
        let op = &self.catalog.ops[step.op];
        if let (Kind::Literal(kind), Some(output)) = (op.kind, op.output) {
            return literals::write(
                kind,
                &step.data,
                self.catalog.types[output.ty].name.as_deref().unwrap_or_default(),
            );
        }
        let template = if self.style == Style::Prose { &op.prose } else { &op.code };
        fill(template, |index, is_receiver| match self.texts[step.args[index]].as_str() {
            text if is_receiver => receiver(text),
            text => self.argument(text, step.args[index], op.inputs[index]),
        })
    }

    fn argument(&self, text: &str, value: usize, slot: Slot) -> String {
        let given = self.catalog.ops[self.sequence.steps[value].op].output.map_or(Mode::Owned, |it| it.mode);
        let is_coerced = slot.coerces && self.style == Style::Prose;
        let prefix = match (slot.held.mode, given) {
            (Mode::Owned, Mode::Owned) | (Mode::Shared, Mode::Shared) => "",
            (Mode::Owned, _) => "*",
            (Mode::Shared, Mode::Owned) => "&",
            (Mode::Exclusive, Mode::Owned) => "&mut ",
            _ if is_coerced => "",
            (Mode::Shared, _) => "&*",
            (Mode::Exclusive, _) => "&mut *",
        };
        match text.strip_suffix("[..]").filter(|_| is_coerced && prefix.is_empty()) {
            Some(whole) if whole.starts_with("&b\"") => whole[1..].to_owned(),
            Some(whole) => whole.strip_prefix("&vec!").map_or(whole.to_owned(), |items| format!("&{items}")),
            None => format!("{prefix}{text}"),
        }
    }

    /// The steps after it have been decided.
    fn can_inline(&self, at: usize) -> bool {
        let steps = &self.sequence.steps;
        let op = |at: usize| &self.catalog.ops[steps[at].op];
        if matches!(op(at).kind, Kind::Literal(_))
            && self.uses[at].iter().all(|(_, it)| it.held.mode != Mode::Exclusive)
        {
            return self.uses[at].len() == 1 || steps[at].data.len() <= SHORT_LITERAL;
        }
        let [(user, slot)] = self.uses[at][..] else { return false };
        let is_built = |at: usize| matches!(op(at).kind, Kind::Literal(_) | Kind::Build) && op(at).output.is_some();
        let is_next = (at + 1..user).all(is_built) && !steps[user].is_trial;
        let is_chained =
            steps[user].args[0] == at && (slot.held.mode != Mode::Exclusive || !matches!(op(user).kind, Kind::Call(_)));
        // A temporary lives to the end of its statement.
        let is_outlived = slot.held.mode != Mode::Owned
            && (slot.is_kept && op(user).inputs.len() > 1 && !self.uses[user].is_empty()
                || self.is_borrowed_later(user));
        let is_readable = !op(at).prose.starts_with("match") && !op(user).prose.starts_with("match");
        !is_outlived
            && is_readable
            && if is_built(at) { is_next || self.is_constant(at) } else { is_next && is_chained }
    }

    fn is_borrowed_later(&self, at: usize) -> bool {
        let mut users = self.uses[at].iter();
        self.sequence.borrows(at)
            && if self.is_inline[at] { users.any(|(it, _)| self.is_borrowed_later(*it)) } else { users.len() > 0 }
    }

    fn is_constant(&self, at: usize) -> bool {
        let step = &self.sequence.steps[at];
        let is_unchanged =
            self.uses[at].len() == 1 || self.uses[at].iter().all(|(_, it)| it.held.mode != Mode::Exclusive);
        let is_built = matches!(self.catalog.ops[step.op].kind, Kind::Literal(_) | Kind::Build);
        is_built && is_unchanged && step.args.iter().all(|it| self.is_constant(*it))
    }
}

pub(super) fn receiver(text: &str) -> String {
    let needs_parentheses = text.starts_with(['&', '|', '-', '*']) || text.starts_with("std::time::UNIX_EPOCH");
    match text.strip_prefix('&').and_then(|it| it.strip_suffix("[..]")) {
        Some(bytes) if bytes.starts_with("b\"") || bytes.starts_with('[') => format!("{bytes}[..]"),
        _ if needs_parentheses => format!("({text})"),
        _ => text.to_owned(),
    }
}
