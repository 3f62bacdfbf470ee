//! How much of a literal's value the engine may use. An edit that keeps this much needs no new analysis.

use crate::{Body, Expr, ExprKind, Literal, Owner};

/// The engine compares lengths with numbers up to this one.
const LARGEST_TELLING_NUMBER: i128 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Known {
    /// The value itself.
    Value,
    /// Which other literals of the program it equals, and whether it names an environment variable.
    Identity,
    /// That it is a positive number, and which others it equals in functions of the same path.
    PositiveNumber,
    /// Which other returned numbers it equals in functions of the same path.
    ReturnedNumber,
}

impl Known {
    /// For a literal in a function or a closure of the workspace. Those of initialisers are known by their value.
    pub fn of(literal: &Literal, is_returned: bool) -> Known {
        match literal {
            Literal::Int(_) if is_returned => Known::ReturnedNumber,
            Literal::Int(number) if *number > LARGEST_TELLING_NUMBER => Known::PositiveNumber,
            Literal::Int(_) | Literal::Bool(_) | Literal::Fixed => Known::Value,
            Literal::Text(_) | Literal::Other(_) => Known::Identity,
        }
    }
}

/// The literals that a function returns as they are.
pub fn returned_literals<'a>(owner: &Owner, body: &'a Body) -> Vec<&'a Expr> {
    fn collect<'a>(expr: &'a Expr, is_result: bool, found: &mut Vec<&'a Expr>) {
        found.extend((is_result && matches!(expr.kind, ExprKind::Literal(_))).then_some(expr));
        expr.for_each_child(&mut |child| {
            let is = |other: &Expr| std::ptr::eq(other, child);
            let is_passed_on = match &expr.kind {
                ExprKind::Block(block) => block.tail.as_deref().is_some_and(is),
                ExprKind::If { condition, .. } => !is(condition),
                ExprKind::Match { arms, .. } => is_result && arms.iter().any(|arm| is(&arm.body)),
                _ => false,
            };
            collect(child, is_result && is_passed_on || matches!(expr.kind, ExprKind::Return(_)), found);
        });
    }
    let mut found = Vec::new();
    if !matches!(owner, Owner::Closure | Owner::Initializer) {
        collect(&body.value, true, &mut found);
    }
    found
}
