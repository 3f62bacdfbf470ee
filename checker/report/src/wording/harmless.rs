//! Says why a walk or a source is no finding.

use det_check_ir::remark::Harmless;
use det_check_ir::{Rule, Span};

use super::code;
use crate::diagnostic::{Diagnostic, Label};
use crate::sources::Sources;

pub(crate) fn why_harmless(rule: Rule, span: Span, reason: &Harmless, sources: &Sources) -> Diagnostic {
    let is_order = matches!(rule, Rule::HashOrder | Rule::FsOrder);
    let (kind, varying) = if is_order { ("walk", "the order") } else { ("source", "what varies") };
    let why = match reason {
        Harmless::Sorted(_) => "the elements are sorted, and no two of them that differ can tie".to_owned(),
        Harmless::Contained(function) if is_order => {
            format!("all that `{function}` does with the elements has the same outcome in any order")
        }
        Harmless::Contained(function) => format!("nothing that `{function}` returns, writes or shows depends on it"),
        Harmless::Unobserved(function) => format!("{varying} leaves `{function}`, but shows at no sink that is on"),
        Harmless::Single => "the table has one element at most here, so it has only one order".to_owned(),
        Harmless::Input => "a comment marks it as an input".to_owned(),
        Harmless::FixedHasher(ty) => {
            format!("this `{ty}` has a fixed hasher, so its order follows from what was put in")
        }
        Harmless::Ordered(ty) => format!("the order of this `{ty}` does not depend on a hash"),
    };
    let label = Label::new(span, if is_order { "walked here" } else { "varies here" });
    let mut diagnostic = Diagnostic::new(rule, &format!("this {kind} is harmless: {why}"), label, "");
    if let Harmless::Sorted(sort) = *reason {
        let name = code::callee(sources.text(sort)).filter(|_| sort.contains(span));
        let sort = name.map_or(sort, |it| Span {
            start: sort.start + it.start as u32,
            end: sort.start + it.end as u32,
            ..sort
        });
        diagnostic.related.push(Label::new(sort, "the order is gone after this"));
    }
    diagnostic
}
