//! The workspace's typed expressions, by their places.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use det_check_ir::{Body, Expr, ExprKind, FnId, Program, Span, Ty};

use crate::atlas::Extent;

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
    /// What has been asked about.
    pub(crate) consulted: RefCell<Extent>,
}

/// Those of the functions and initialisers, unless they are derived.
pub(crate) fn units(program: &dyn Program, owners: &[FnId]) -> Vec<Unit> {
    let written = owners.iter().filter(|id| !program.function(**id).derived);
    let mut pending: Vec<_> = written.map(|id| (*id, *id)).rev().collect();
    let mut units = Vec::new();
    while let Some((id, owner)) = pending.pop() {
        let Some(body) = program.body(id) else { continue };
        body.value.for_each_inside(&mut |expr| {
            if let ExprKind::Closure { body, .. } = expr.kind {
                pending.push((body, owner));
            }
        });
        units.push(Unit { id, owner, body });
    }
    units
}

impl<'a> Code<'a> {
    pub(crate) fn new(units: &'a [Unit]) -> Code<'a> {
        let mut all = Vec::new();
        for unit in units {
            unit.body.value.for_each_inside(&mut |expr| all.push((unit, expr)));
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
        self.consulted.borrow_mut().places.insert(span);
        self.by_span.get(&span).map_or(&[][..], Vec::as_slice)
    }

    /// The types of the expression at a span: first as it is written, and then after each adjustment.
    pub(crate) fn types_at(&self, span: Span) -> impl Iterator<Item = Ty> {
        // `?` is a match, whose parts have its span too.
        let all = self.at(span);
        let whole = all.iter().rposition(|(_, it)| matches!(it.kind, ExprKind::Match { .. })).unwrap_or(0);
        all[whole..].iter().map(|(_, expr)| expr.ty)
    }

    pub(crate) fn has_any_in(&self, span: Span) -> bool {
        self.consulted.borrow_mut().places.insert(span);
        let first = self.by_span.range(Span { end: span.start, ..span }..).map(|(it, _)| *it).next();
        first.is_some_and(|it| span.contains(it))
    }
}
