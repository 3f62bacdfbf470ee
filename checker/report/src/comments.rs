//! The comments that speak to the checker: `det-check: allow(rule) reason` and
//! `det-check: input reason`.

mod extent;
mod writing;

use std::ops::Range;

use det_check_ir::{FileId, Rule, Span};

pub(crate) use self::writing::allow_comments;
use crate::diagnostic::{Diagnostic, Label};
use crate::sources::Sources;
use crate::text::nearest_name;
use crate::tokens::Tokens;

const MARKER: &str = "det-check";

/// The code that `input` comments mark.
pub fn input_spans(sources: &Sources) -> Vec<Span> {
    Comments::scan(sources).inputs
}

#[derive(Default)]
pub(crate) struct Comments {
    pub(crate) suppressions: Vec<Suppression>,
    pub(crate) inputs: Vec<Span>,
    /// A warning for each comment that has no effect as it is written.
    pub(crate) malformed: Vec<Diagnostic>,
}

/// One rule of an `allow` comment.
pub(crate) struct Suppression {
    pub(crate) rule: Rule,
    pub(crate) comment: Span,
    pub(crate) covers: Span,
    /// The code around it that has a `#[cfg]` or is a test.
    pub(crate) conditional: Option<Span>,
    pub(crate) used: bool,
}

enum Directive {
    Allow(Vec<Rule>),
    Input,
}

struct Fault {
    problem: String,
    remedy: String,
}

impl Comments {
    pub(crate) fn scan(sources: &Sources) -> Comments {
        let mut comments = Comments::default();
        for (id, file) in sources.iter().filter(|(_, file)| file.package.is_some() && may_have_one(&file.text)) {
            let tokens = Tokens::new(&file.text);
            for comment in &tokens.comments {
                let comment = comment.start..comment.start + file.text[comment.clone()].trim_end().len();
                if let Err(Fault { problem, remedy }) = comments.add(id, &tokens, &comment) {
                    let message = format!("this comment has no effect: {problem}");
                    let label = Label::new(span(id, comment), "ignored");
                    comments.malformed.push(Diagnostic::new(Rule::UnusedSuppression, &message, label, &remedy));
                }
            }
        }
        comments
    }

    /// Whether a comment allows `rule` at `span`. Those that do are marked as used.
    pub(crate) fn suppress(&mut self, rule: Rule, span: Span) -> bool {
        let start = Span { end: span.start.saturating_add(1), ..span };
        let mut is_suppressed = false;
        for suppression in self.suppressions.iter_mut().filter(|it| it.rule == rule && it.covers.contains(start)) {
            suppression.used = true;
            is_suppressed = true;
        }
        is_suppressed
    }

    fn add(&mut self, file: FileId, tokens: &Tokens<'_>, comment: &Range<usize>) -> Result<(), Fault> {
        let span_of = |unit: &Range<usize>| span(file, tokens.bytes(unit));
        match parse(&tokens.text[comment.clone()])? {
            None => {}
            Some(Directive::Input) => {
                let unit = extent::of_input(tokens, comment).ok_or_else(|| {
                    let remedy = "put it on or above the expression; list a whole function under `input-functions`";
                    fault("it is not at an expression", remedy)
                })?;
                self.inputs.push(span_of(&unit));
            }
            Some(Directive::Allow(rules)) => {
                let unit = extent::of_allow(tokens, comment)
                    .ok_or_else(|| fault("no code follows it", "put it on or above a statement or an item"))?;
                let conditional = extent::conditional_around(tokens, &unit).as_ref().map(span_of);
                let (comment, covers) = (span(file, comment.clone()), span_of(&unit));
                let suppression = |rule| Suppression { rule, comment, covers, conditional, used: false };
                self.suppressions.extend(rules.into_iter().map(suppression));
            }
        }
        Ok(())
    }
}

fn may_have_one(text: &str) -> bool {
    let rests = ["//", "/*"].into_iter().flat_map(|start| text.split(start).skip(1));
    text.contains(MARKER) || rests.into_iter().any(|rest| near_miss(rest).is_some())
}

/// What stands for the marker in a comment that has the form of a directive.
fn near_miss(comment: &str) -> Option<&str> {
    let (name, rest) = comment.lines().next()?.split_once(':')?;
    let is_directive = ["allow", "input"].iter().any(|it| rest.trim_start().starts_with(it));
    let spelling = || name.trim().to_lowercase().replace("cargo", "").replace([' ', '-', '_'], "");
    let is_quoted = name.contains(['`', '"', '\'']);
    (is_directive && !is_quoted && strsim::osa_distance(&spelling(), "detcheck") <= 1).then(|| name.trim())
}

fn parse(comment: &str) -> Result<Option<Directive>, Fault> {
    let inner = comment.strip_prefix("/*").map_or(&comment[2..], |block| block.trim_end_matches("*/"));
    let text = inner.trim_start_matches(['/', '!', '*']);
    let forms = "write `// det-check: allow(rule) reason` or `// det-check: input reason`";
    let Some(rest) = text.trim().strip_prefix(MARKER).map(str::trim_start) else {
        return near_miss(text).map_or(Ok(None), |name| Err(fault(&format!("it says `{name}` for `{MARKER}`"), forms)));
    };
    let Some(rest) = rest.strip_prefix(':').map(str::trim_start) else {
        let lacks_only_the_colon = rest.starts_with("allow(") || rest.starts_with("input ");
        return if lacks_only_the_colon { Err(fault("it lacks the `:` after `det-check`", forms)) } else { Ok(None) };
    };
    if text.len() != inner.len() {
        return Err(fault("it is a doc comment", "start it with `//` alone"));
    }
    let (word, rest) = rest.split_at(rest.find(|it: char| !it.is_alphanumeric()).unwrap_or(rest.len()));
    let (directive, reason) = match word {
        "input" => (Directive::Input, rest),
        "allow" => {
            let list = rest.trim_start().strip_prefix('(').and_then(|rest| rest.split_once(')'));
            let (names, reason) = list.ok_or_else(|| fault("`allow` needs a rule in parentheses", forms))?;
            (Directive::Allow(parse_rules(names)?), reason)
        }
        _ => return Err(fault("it says neither `allow` nor `input`", forms)),
    };
    if !reason.contains(char::is_alphanumeric) {
        return Err(fault("it gives no reason", "say why this is fine, at the end of the same comment"));
    }
    Ok(Some(directive))
}

fn parse_rules(names: &str) -> Result<Vec<Rule>, Fault> {
    let parse_rule = |name: &str| {
        Rule::from_name(name).ok_or_else(|| {
            let nearest = nearest_name(name, Rule::ALL.iter().map(|rule| rule.name())).unwrap_or_default();
            let problem = format!("there is no rule `{name}`; did you mean `{nearest}`?");
            fault(&problem, "`cargo det-check explain` lists the rules")
        })
    };
    let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
    let mut rules = names.map(parse_rule).collect::<Result<Vec<_>, _>>()?;
    rules.sort();
    rules.dedup();
    if rules.is_empty() {
        return Err(fault("it names no rule", "put the rule between the parentheses, as in `allow(hash-order)`"));
    }
    Ok(rules)
}

fn fault(problem: &str, remedy: &str) -> Fault {
    Fault { problem: problem.to_owned(), remedy: remedy.to_owned() }
}

fn span(file: FileId, bytes: Range<usize>) -> Span {
    Span { file, start: bytes.start as u32, end: bytes.end as u32 }
}
