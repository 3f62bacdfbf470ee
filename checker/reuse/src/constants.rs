//! The literals of one function, as the engine tells them apart.

use std::hash::{DefaultHasher, Hash, Hasher};

use det_check_ir::constant::{Known, returned_literals};
use det_check_ir::moves::Moves;
use det_check_ir::{Expr, ExprKind, FnId, Literal, Pattern, Program, Span, Statement};
use serde::{Deserialize, Serialize};

/// Whether a text names an environment variable that is an input.
pub type IsName<'a> = &'a dyn Fn(&str) -> bool;

/// Those of a function and its closures.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Constants {
    pub(crate) name: Option<Span>,
    /// Stands for the function's path.
    scope: u64,
    pub(crate) all: Vec<Constant>,
    /// The literals in patterns, which others must not come to equal.
    pub(crate) pinned: Vec<u64>,
}

/// A literal that is known by its identity.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Constant {
    pub(crate) key: u64,
    span: Span,
    is_returned: bool,
}

impl Constants {
    pub(crate) fn of(program: &dyn Program, id: FnId, is_name: IsName<'_>) -> Constants {
        let function = program.function(id);
        let mut found =
            Constants { name: function.span, scope: hash_of(&function.path), all: Vec::new(), pinned: Vec::new() };
        let mut pending = vec![id];
        while let Some((id, body)) = pending.pop().and_then(|id| Some((id, program.body(id)?))) {
            let returned = returned_literals(&program.function(id).owner, &body);
            body.value.for_each_inside(&mut |expr| match &expr.kind {
                ExprKind::Literal(literal) => {
                    let is_returned = returned.iter().any(|it| std::ptr::eq(*it, expr));
                    let key = key_of(literal, is_returned, found.scope, is_name);
                    found.all.extend(key.map(|key| Constant { key, span: expr.span, is_returned }));
                }
                ExprKind::Closure { body, .. } => pending.push(*body),
                _ => patterns_of(expr).into_iter().for_each(|it| pin(it, &mut found.pinned)),
            });
        }
        found
    }

    /// Absent if there is no such constant at the span, or the engine uses one of the two values.
    pub(crate) fn replace(&mut self, span: Span, literals: [Literal; 2], is_name: IsName<'_>) -> Option<()> {
        let mut here = self.all.iter_mut().filter(|it| it.span == span).peekable();
        here.peek()?;
        for constant in here {
            let [old, new] = literals.each_ref().map(|it| key_of(it, constant.is_returned, self.scope, is_name));
            constant.key = new.filter(|_| old == Some(constant.key))?;
        }
        Some(())
    }

    pub(crate) fn moved(mut self, moves: &Moves) -> Option<Constants> {
        for span in self.all.iter_mut().map(|it| &mut it.span).chain(&mut self.name) {
            *span = moves.span(*span)?;
        }
        Some(self)
    }
}

pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// What a literal is told apart by, unless that is its value.
fn key_of(literal: &Literal, is_returned: bool, scope: u64, is_name: IsName<'_>) -> Option<u64> {
    match (Known::of(literal, is_returned), literal) {
        (Known::Value, _) => None,
        (_, Literal::Text(text)) if is_name(text) => None,
        (Known::Identity, _) => Some(hash_of(literal)),
        (known, _) => Some(hash_of((known, scope, literal))),
    }
}

fn patterns_of(expr: &Expr) -> Vec<&Pattern> {
    match &expr.kind {
        ExprKind::Test { pattern, .. } => vec![pattern],
        ExprKind::Match { arms, .. } => arms.iter().map(|arm| &arm.pattern).collect(),
        ExprKind::Block(block) => block
            .statements
            .iter()
            .filter_map(|it| if let Statement::Let { pattern, .. } = it { Some(pattern) } else { None })
            .collect(),
        _ => Vec::new(),
    }
}

fn pin(pattern: &Pattern, pinned: &mut Vec<u64>) {
    match pattern {
        Pattern::Wildcard => {}
        Pattern::Compare(literal) => pinned.extend(literal.iter().map(hash_of)),
        Pattern::Bind { inner, .. } => inner.iter().for_each(|it| pin(it, pinned)),
        Pattern::Variant { fields, .. } => fields.iter().for_each(|it| pin(&it.1, pinned)),
        Pattern::Deref(inner) => pin(inner, pinned),
        Pattern::Slice { elements, rest } => elements.iter().chain(rest.as_deref()).for_each(|it| pin(it, pinned)),
        Pattern::Or(all) => all.iter().for_each(|it| pin(it, pinned)),
    }
}
