//! The workspace's typed expressions, by their places.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use det_check_ir::{Body, Expr, ExprKind, FnId, Program, Span, Ty};

/// A function, a closure or an initialiser that the user wrote.
pub(crate) struct Unit {
    pub(crate) id: FnId,
    /// The function around a closure, or else the unit itself.
    pub(crate) owner: FnId,
    pub(crate) body: Rc<Body>,
}

pub(crate) struct Code<'a> {
    pub(crate) units: &'a [Unit],
    /// The inner expressions of a span come first.
    by_span: BTreeMap<Span, Vec<(&'a Unit, &'a Expr)>>,
    /// The functions that an answer has come from.
    pub(crate) consulted: RefCell<BTreeSet<FnId>>,
}

/// Those of the functions and initialisers that `is_wanted` accepts.
pub(crate) fn units(program: &dyn Program, is_wanted: impl Fn(FnId) -> bool) -> Vec<Unit> {
    let initializers = program.statics().iter().filter_map(|id| program.static_(*id).initializer).collect::<Vec<_>>();
    let written = program.functions().iter().copied().filter(|id| !program.function(*id).derived).collect::<Vec<_>>();
    let mut pending: Vec<_> =
        written.into_iter().chain(initializers).filter(|id| is_wanted(*id)).map(|id| (id, id)).rev().collect();
    let mut units = Vec::new();
    while let Some((id, owner)) = pending.pop() {
        let Some(body) = program.body(id) else { continue };
        for_each_inside(&body.value, &mut |expr| {
            if let ExprKind::Closure { body, .. } = expr.kind {
                pending.push((body, owner));
            }
        });
        units.push(Unit { id, owner, body });
    }
    units
}

/// Operands come before the expression that has them.
pub(crate) fn for_each_inside<'a>(expr: &'a Expr, visit: &mut dyn FnMut(&'a Expr)) {
    expr.for_each_child(&mut |child| for_each_inside(child, visit));
    visit(expr);
}

impl<'a> Code<'a> {
    pub(crate) fn new(units: &'a [Unit]) -> Code<'a> {
        let mut all = Vec::new();
        for unit in units {
            for_each_inside(&unit.body.value, &mut |expr| all.push((unit, expr)));
        }
        all.sort_by_key(|(_, expr)| expr.span);
        let groups = all.chunk_by(|(_, one), (_, other)| one.span == other.span);
        Code {
            units,
            consulted: RefCell::default(),
            by_span: groups.map(|group| (group[0].1.span, group.to_vec())).collect(),
        }
    }

    pub(crate) fn at(&self, span: Span) -> &[(&'a Unit, &'a Expr)] {
        let all = self.by_span.get(&span).map_or(&[][..], Vec::as_slice);
        self.consulted.borrow_mut().extend(all.iter().map(|(unit, _)| unit.owner));
        all
    }

    /// The types of the expression at a span: first as it is written, and then after each adjustment.
    pub(crate) fn types_at(&self, span: Span) -> impl Iterator<Item = Ty> {
        // `?` is a match, whose parts have its span too.
        let all = self.at(span);
        let whole = all.iter().rposition(|(_, it)| matches!(it.kind, ExprKind::Match { .. })).unwrap_or(0);
        all[whole..].iter().map(|(_, expr)| expr.ty)
    }

    pub(crate) fn has_any_in(&self, span: Span) -> bool {
        let first = self.by_span.range(Span { end: span.start, ..span }..).map(|(it, _)| *it).next();
        first.is_some_and(|it| span.contains(it) && !self.at(it).is_empty())
    }
}
