//! The distance between two addresses, which is fixed if both lie in one slice.
//!
//! A borrowed slice is traced back through variables, and through calls that can only yield a part of one
//! argument. Two parameters, or two fields, lie in one slice if they do wherever they are given a value.

use std::sync::Arc;

use det_check_ir::spec::Class;
use det_check_ir::{BinaryOp, Local, Rule, Span};

use super::Idiom;
use super::shapes::{same, variable_of};
use crate::facts::{Content, Types};
use crate::limits::DEEPEST_TRACED_SLICE;
use crate::program::{Body, Cast, Expr, ExprKind, FnId, Pattern, Statement, Ty, TyKind, WalkSource};

#[derive(Clone, Copy)]
struct Scan<'s> {
    types: &'s Types<'s>,
    id: FnId,
    body: &'s Body,
    depth: u32,
}

pub(super) fn distance(types: &Types<'_>, id: FnId, body: &Body, expr: &Expr) -> Option<Idiom> {
    let ExprKind::Binary(BinaryOp::Sub, left, right) = &expr.kind else { return None };
    let scan = Scan { types, id, body, depth: 0 };
    let (left, right) = (scan.address(left)?, scan.address(right)?);
    let spans: Arc<[Span]> = [left.0.span, right.0.span].into();
    let between = left.0.id.0.min(right.0.id.0)..left.0.id.0.max(right.0.id.0);
    let (first, mut may_move) = (scan.owner(left.1, &mut Vec::new())?, false);
    body.value.for_each_inside(&mut |it| {
        let is_written = it.written_place().is_some_and(|place| variable_of(place) == variable_of(first));
        may_move |= is_written && between.contains(&it.id.0) && !scan.only_borrows(first.ty);
    });
    (!may_move && scan.share_a_slice(left.1, right.1)).then_some(Idiom::Distance(spans))
}

impl<'s> Scan<'s> {
    /// The expression that reads the number of a pointer, and that pointer.
    fn address(&self, number: &'s Expr) -> Option<(&'s Expr, &'s Expr)> {
        let number = number.bare();
        match &number.kind {
            ExprKind::Cast(Cast::Address, pointer) => Some((number, pointer)),
            ExprKind::Call { callee, args } if let [pointer] = &**args => {
                let spec = self.types.library.function(callee.function, &callee.args)?;
                (spec.source == Some(Rule::Address)).then_some((number, pointer))
            }
            ExprKind::Local(local) if let [value] = self.values_of(*local)[..] => self.address(value),
            _ => None,
        }
    }

    fn share_a_slice(&self, left: &'s Expr, right: &'s Expr) -> bool {
        let [Some(left), Some(right)] = [left, right].map(|it| self.owner(it, &mut Vec::new())) else { return false };
        let deeper = |id| Some(Scan { id, body: self.types.program.body(id)?, depth: self.depth + 1, ..*self });
        match (&left.kind, &right.kind) {
            _ if same(left, right) => self.is_slice(left.ty),
            _ if self.depth >= DEEPEST_TRACED_SLICE => false,
            (ExprKind::Local(a), ExprKind::Local(b)) if a.0.max(b.0) < self.body.params => {
                self.types.program.function(self.id).entry.is_none()
                    && self.holds_everywhere(&|id, expr| match &expr.kind {
                        ExprKind::Call { callee, args } if callee.function == self.id => {
                            Some(deeper(id)?.share_a_slice(&args[a.0 as usize], &args[b.0 as usize]))
                        }
                        ExprKind::Function(callee) if callee.function == self.id => Some(false),
                        _ => None,
                    })
            }
            (ExprKind::Field { base, index: a, .. }, ExprKind::Field { base: other, index: b, .. }) => {
                let head = |ty| if let TyKind::Adt(id, _) = self.types.kind(ty) { Some(id) } else { None };
                let is_own = |it: &Expr| head(it.ty).is_some() && head(it.ty) == head(base.ty);
                let is_either = |it: &Expr| matches!(&it.kind, ExprKind::Field { base, index, .. } if is_own(base) && [a, b].contains(&index));
                same(base, other)
                    && self.holds_everywhere(&|id, expr| match &expr.kind {
                        ExprKind::Construct { fields, .. } if is_own(expr) => {
                            let [left, right] = [a, b].map(|at| fields.iter().find(|it| it.0 == *at).map(|it| &it.1));
                            Some(deeper(id)?.share_a_slice(left?, right?))
                        }
                        ExprKind::Assign { place, value } if is_either(place) => {
                            Some(deeper(id)?.owner(value, &mut Vec::new()).is_some_and(is_either))
                        }
                        _ => expr.written_place().filter(|it| is_either(it)).map(|_| false),
                    })
            }
            _ => false,
        }
    }

    /// Whether the test applies to some expression of the program, and fails on none.
    fn holds_everywhere(&self, test: &dyn Fn(FnId, &'s Expr) -> Option<bool>) -> bool {
        let (mut verdict, mut pending) = (None, self.types.program.functions.clone());
        while let Some(id) = pending.pop() {
            let Some(body) = self.types.program.body(id) else { continue };
            body.value.for_each_inside(&mut |expr| {
                pending.extend(if let ExprKind::Closure { body, .. } = expr.kind { Some(body) } else { None });
                verdict = test(id, expr).map_or(verdict, |holds| Some(holds && verdict != Some(false)));
            });
        }
        verdict == Some(true)
    }

    /// The variable or field whose slice an expression borrows a part of.
    fn owner(&self, expr: &'s Expr, seen: &mut Vec<Local>) -> Option<&'s Expr> {
        let expr = expr.bare();
        match &expr.kind {
            ExprKind::Deref(inner) | ExprKind::Borrow { place: inner, .. } | ExprKind::Cast(_, inner) => {
                self.owner(inner, seen)
            }
            ExprKind::Index { base, .. } => self.owner(base, seen).filter(|_| self.only_borrows(expr.ty)),
            ExprKind::Field { base, .. } => {
                let outer = self.owner(base, seen).filter(|it| self.is_slice(it.ty) && self.only_borrows(expr.ty));
                outer.or(expr.is_variable_or_field().then_some(expr))
            }
            ExprKind::Local(local) if seen.contains(local) || !self.only_borrows(expr.ty) => Some(expr),
            ExprKind::Local(local) => {
                seen.push(*local);
                let owners: Vec<_> = self.values_of(*local).into_iter().map(|it| self.owner(it, seen)).collect();
                seen.pop();
                let mut others = owners.into_iter().filter(|it| it.is_none_or(|it| !same(it, expr)));
                match (others.next(), local.0 < self.body.params) {
                    (None, _) => Some(expr),
                    (Some(None), false) => others.next().is_none().then_some(expr),
                    (Some(first), false) => {
                        others.all(|it| it.zip(first).is_some_and(|(a, b)| same(a, b))).then_some(first?)
                    }
                    (Some(_), true) => None,
                }
            }
            ExprKind::Call { callee, args } if self.only_borrows(expr.ty) => {
                let lends = |it: &&Expr| !self.types.is_integer(it.ty) && !self.is_test(it.ty) && !self.is_range(it.ty);
                let (first, rest) = args.split_first()?;
                let is_method_of_slice = self.is_slice(first.ty) && self.types.program.body(callee.function).is_none();
                (is_method_of_slice || !rest.iter().any(|it| lends(&it))).then(|| self.owner(first, seen))?
            }
            _ => None,
        }
    }

    /// The expressions that a variable is bound to a part of, or is assigned.
    fn values_of(&self, variable: Local) -> Vec<&'s Expr> {
        let mut values = Vec::new();
        let binds = |pattern: &Pattern| pattern.bound_locals().contains(&variable);
        self.body.value.for_each_inside(&mut |expr| match &expr.kind {
            ExprKind::Block(block) => {
                let is_own = |it: &&Statement| matches!(it, Statement::Let { pattern, .. } if binds(pattern));
                values.extend(block.statements.iter().filter(is_own).map(Statement::value))
            }
            ExprKind::Test { place, pattern } if binds(pattern) => values.push(place),
            ExprKind::Match { scrutinee, arms } if arms.iter().any(|it| binds(&it.pattern)) => values.push(scrutinee),
            ExprKind::Walk(walk) if walk.element == variable => {
                let (WalkSource::Iterable(source) | WalkSource::Pull(source)) = &walk.source;
                values.push(source)
            }
            ExprKind::Assign { place, value } if matches!(place.kind, ExprKind::Local(it) if it == variable) => {
                values.push(value)
            }
            ExprKind::Call { args, .. } if let [holder, given @ ..] = &**args => {
                let is_filled = holder.written_place().is_some_and(|it| variable_of(it) == Some(variable));
                values.extend(given.iter().filter(|it| is_filled && !self.types.is_integer(it.ty)))
            }
            _ => {}
        });
        values
    }

    /// Text, or a list of elements that lead to no other memory.
    fn is_slice(&self, ty: Ty) -> bool {
        let ty = self.types.referent(ty);
        match self.types.class(ty) {
            Class::Text => true,
            Class::Sequence => self.is_flat(self.types.element_type(ty)),
            _ => false,
        }
    }

    fn is_flat(&self, ty: Ty) -> bool {
        match self.types.kind(ty) {
            TyKind::Int { .. } | TyKind::Bool | TyKind::Char | TyKind::Float => true,
            TyKind::Slice(element) => self.is_flat(element),
            _ => {
                !self.types.holds(ty, Content::Order)
                    && self.types.fields(ty).is_some_and(|it| it.iter().all(|it| self.is_flat(it.1)))
            }
        }
    }

    /// Whether a value of the type owns no slice of its own.
    fn only_borrows(&self, ty: Ty) -> bool {
        match self.types.kind(ty) {
            TyKind::Ref { .. } | TyKind::RawPointer(_) | TyKind::Str => true,
            TyKind::Adt(..) if self.is_slice(ty) => false,
            TyKind::Adt(id, args) if !self.types.is_local_adt(ty) => {
                !self.types.program.adt(id).is_enum && self.types.program.adt(id).borrows
                    || !args.is_empty() && self.only_borrows(args[0])
            }
            _ => {
                self.types.fields(ty).is_none_or(|fields| fields.iter().all(|it| it.1 != ty && self.only_borrows(it.1)))
            }
        }
    }

    fn is_test(&self, ty: Ty) -> bool {
        matches!(self.types.kind(ty), TyKind::Callable { result, .. } if self.types.is_integer(result))
    }

    fn is_range(&self, ty: Ty) -> bool {
        self.types.fields(ty).is_some_and(|fields| fields.iter().all(|it| self.types.is_integer(it.1)))
    }
}
