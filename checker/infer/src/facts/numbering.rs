//! Value numbering: expressions of one body get the same number only if they yield the same value.
//!
//! A place is numbered by its path and by the latest write to it in the order of evaluation. A call is
//! numbered by its operands, which is sound here because a result that differs from call to call has
//! a taint that says so.

use det_check_ir::spec::{Term, Word};
use det_check_ir::{BindMode, Local};
use rustc_hash::FxHashMap;

use super::content::Content;
use super::types::Types;
use crate::domain::Number;
use crate::program::{Body, Expr, ExprKind, Instance, Pattern, Statement, TyKind, WalkSource, hash_of};

struct Numbering<'n> {
    types: &'n Types<'n>,
    body: &'n Body,
    numbers: Vec<Number>,
    /// For each variable, the fields that have been written and when they last were.
    writes: FxHashMap<Local, Vec<(Vec<u32>, u32)>>,
    clock: u32,
    /// The value that a variable started with.
    bound: FxHashMap<Local, Number>,
}

/// The number of each expression, by its position.
pub(super) fn number(types: &Types<'_>, body: &Body) -> Vec<Number> {
    let mut numbers = vec![Number::Param(0); body.size() as usize];
    body.value.for_each_inside(&mut |expr| numbers[expr.id.position as usize] = Number::Computed(hash_of(expr.id)));
    let bound = (0..body.params).map(|at| (Local(at), Number::Param(at))).collect();
    let mut numbering = Numbering { types, body, numbers, writes: FxHashMap::default(), clock: 0, bound };
    numbering.visit(&numbering.body.value);
    numbering.numbers
}

impl Numbering<'_> {
    fn visit(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Block(block) => {
                block.statements.iter().for_each(|statement| self.statement(statement));
                block.tail.iter().for_each(|tail| self.visit(tail));
            }
            ExprKind::Match { scrutinee, arms } => {
                self.visit(scrutinee);
                self.note_writes_of(expr);
                arms.iter()
                    .flat_map(|arm| arm.guard.as_deref().into_iter().chain([&arm.body]))
                    .for_each(|it| self.visit(it));
            }
            ExprKind::Walk(walk) if let WalkSource::Iterable(source) = &walk.source => {
                self.visit(source);
                self.repeated(&walk.body);
            }
            ExprKind::Loop { .. } | ExprKind::Walk(_) => {
                self.note_writes_inside(expr);
                expr.for_each_child(&mut |child| self.visit(child));
            }
            _ => expr.for_each_child(&mut |child| self.visit(child)),
        }
        if let Some(number) = self.number_of(expr) {
            self.numbers[expr.id.position as usize] = number;
        }
        if !matches!(expr.kind, ExprKind::Match { .. }) {
            self.note_writes_of(expr);
        }
    }

    /// Earlier iterations may have made any of the body's writes.
    fn repeated(&mut self, body: &Expr) {
        self.note_writes_inside(body);
        self.visit(body);
    }

    fn statement(&mut self, statement: &Statement) {
        statement.expressions().for_each(|expr| self.visit(expr));
        let Statement::Let { pattern, value, .. } = statement else { return };
        if let Pattern::Bind { local, mode: BindMode::Value | BindMode::Shared, inner: None } = **pattern {
            self.writes.remove(&local);
            self.bound.insert(local, self.numbers[value.id.position as usize]);
        } else if pattern.binds_mutably() {
            self.note_write(value);
        }
    }

    fn number_of(&self, expr: &Expr) -> Option<Number> {
        let of = |operand: &Expr| self.numbers[operand.id.position as usize];
        let all = |operands: &mut dyn Iterator<Item = &Expr>| operands.map(of).collect::<Vec<_>>();
        let hash = match &expr.kind {
            _ if let Some((local, path)) = variable_part(expr) => {
                let whole = self.bound.get(&local).copied().unwrap_or(Number::Computed(hash_of(("variable", local))));
                let overlapping = self.writes.get(&local).into_iter().flatten();
                let written =
                    overlapping.filter(|(it, _)| it.starts_with(&path) || path.starts_with(it)).map(|it| it.1).max();
                if path.is_empty() && written.is_none() {
                    return Some(whole);
                }
                hash_of((whole, path, written))
            }
            ExprKind::Borrow { place: inner, mutable: false } | ExprKind::Temporary(_, inner) => {
                return Some(of(inner));
            }
            ExprKind::Block(block) if block.statements.is_empty() && block.label.is_none() => {
                return block.tail.as_deref().map(of);
            }
            ExprKind::Call { callee, args } if let ([only], true) = (&**args, self.is_identity(callee)) => {
                return Some(of(only));
            }
            ExprKind::Call { callee, args } if !args.is_empty() && !args.iter().any(|it| self.can_change(it)) => {
                hash_of((callee, all(&mut args.iter())))
            }
            ExprKind::Literal(literal) if *literal != crate::program::Literal::Fixed => hash_of(literal),
            ExprKind::Field { base, index, .. } => hash_of(("field", of(base), index)),
            ExprKind::Index { base, index } => hash_of(("index", of(base), of(index))),
            ExprKind::Deref(view) if matches!(self.types.kind(view.ty), TyKind::Ref { mutable: false, .. }) => {
                return Some(of(view));
            }
            ExprKind::Deref(pointer) => hash_of(("target", of(pointer))),
            ExprKind::Unary(op, operand) => hash_of((op, of(operand))),
            ExprKind::Binary(op, left, right) => hash_of((op, of(left), of(right))),
            ExprKind::Cast(cast, operand) => hash_of((cast, expr.ty, of(operand))),
            ExprKind::Construct { variant, fields, .. } => {
                hash_of((expr.ty, variant, fields.iter().map(|(index, field)| (index, of(field))).collect::<Vec<_>>()))
            }
            _ => return None,
        };
        Some(Number::Computed(hash))
    }

    /// A call that yields its one argument, or a view or copy of it.
    fn is_identity(&self, callee: &Instance) -> bool {
        let model = self.types.library.function(callee.function, &callee.args).and_then(|spec| spec.model.as_ref());
        matches!(model, Some(Term::Variable(0) | Term::Word(Word::Reborrow | Word::Clone, _)))
            && self.types.resolve(callee).is_none()
    }

    fn can_change(&self, operand: &Expr) -> bool {
        self.types.pointee(operand.ty).is_some() || self.types.holds(operand.ty, Content::Cell)
    }

    fn note_writes_inside(&mut self, expr: &Expr) {
        expr.for_each_inside(&mut |inner| {
            self.note_writes_of(inner);
            let ExprKind::Block(block) = &inner.kind else { return };
            for statement in &block.statements {
                match statement {
                    Statement::Let { pattern, value, .. } if pattern.binds_mutably() => self.note_write(value),
                    _ => {}
                }
            }
        });
    }

    fn note_writes_of(&mut self, expr: &Expr) {
        expr.written_place().into_iter().for_each(|place| self.note_write(place));
        if let ExprKind::Closure { captures, .. } = &expr.kind {
            for capture in captures.iter().map(Expr::bare) {
                if self.types.holds(capture.ty, Content::Borrow) {
                    self.note_write(capture);
                }
            }
        }
    }

    fn note_write(&mut self, place: &Expr) {
        let Some((local, path)) = variable_part(place) else {
            // An element, or whatever a call lends out, may be any part of what it was given.
            return place.for_each_child(&mut |child| {
                let can_reach = match &place.kind {
                    ExprKind::Index { index, .. } => index.id != child.id,
                    ExprKind::Call { .. } => {
                        [Content::Borrow, Content::Cell].iter().any(|it| self.types.holds(child.ty, *it))
                    }
                    _ => true,
                };
                if can_reach {
                    self.note_write(child);
                }
            });
        };
        self.clock += 1;
        let writes = self.writes.entry(local).or_default();
        writes.retain(|(known, _)| *known != path);
        writes.push((path, self.clock));
    }
}

/// The variable that a place is in or behind, and the fields on the way.
fn variable_part(place: &Expr) -> Option<(Local, Vec<u32>)> {
    match &place.kind {
        ExprKind::Local(local) => Some((*local, Vec::new())),
        ExprKind::Deref(pointer) => variable_part(pointer),
        ExprKind::Field { base, index, .. } => {
            variable_part(base).map(|(local, path)| (local, [&path[..], &[*index]].concat()))
        }
        _ => None,
    }
}
