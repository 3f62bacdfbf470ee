//! The distance between two addresses, which is fixed if both lie in one slice.
//!
//! A borrowed slice is traced back through variables, and through calls that can only yield a part of one
//! argument. Two parameters, or two fields, lie in one slice if they do wherever they are given a value.

use std::sync::Arc;

use det_check_ir::spec::{Class, Family, Term, Word};
use det_check_ir::{BinaryOp, Local, Rule, Span};

use super::idiom::Idiom;
use super::shapes::{modelled, variable_of};
use crate::facts::{Content, Types};
use crate::limits::DEEPEST_TRACED_SLICE;
use crate::program::{Body, Cast, Expr, ExprKind, FnId, Pattern, Statement, Ty, TyKind, WalkSource};

#[derive(Clone, Copy)]
struct Scan<'s> {
    types: &'s Types<'s>,
    body: &'s Body,
    id: FnId,
    depth: u32,
}

/// The variable, or the field of one, whose slice something is a part of.
#[derive(Clone)]
struct Owner {
    variable: Local,
    /// Each field, with the type that has it.
    fields: Vec<(Ty, u32)>,
    ty: Ty,
}

pub(super) fn distance(types: &Types<'_>, id: FnId, body: &Body, expr: &Expr) -> Option<Idiom> {
    let (left, right): (&Expr, &Expr) = match (&expr.kind, modelled(types, expr)) {
        (ExprKind::Binary(BinaryOp::Sub, left, right), _) => (left, right),
        (ExprKind::Call { .. }, Some((Term::Word(Word::Commute, operands), [left, right])))
            if matches!(operands[..], [Term::Family(Family::Add), _, Term::Word(Word::Mix, _)]) =>
        {
            (left, right)
        }
        _ => return None,
    };
    let scan = Scan { types, body, id, depth: 0 };
    let ((first, left), (second, right)) = (scan.address(left)?, scan.address(right)?);
    let (left, right) = (scan.owner(left, &mut Vec::new())?, scan.owner(right, &mut Vec::new())?);
    let (between, mut may_move) =
        (first.id.position.min(second.id.position)..first.id.position.max(second.id.position), false);
    body.value.for_each_inside(&mut |it| {
        let is_written = it.written_place().is_some_and(|place| variable_of(place) == Some(left.variable));
        may_move |= is_written && between.contains(&it.id.position) && !scan.only_borrows(left.ty);
    });
    let spans: Arc<[Span]> = [first.span, second.span].into();
    (!may_move && scan.share_a_slice(&left, &right)).then_some(Idiom::Distance(spans))
}

impl Owner {
    fn is(&self, other: &Owner) -> bool {
        self.variable == other.variable && self.fields.iter().map(|it| it.1).eq(other.fields.iter().map(|it| it.1))
    }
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
            ExprKind::Local(local)
                if let [value] = self.values_of(*local)[..]
                    && value.id.position < number.id.position =>
            {
                self.address(value)
            }
            _ => None,
        }
    }

    fn share_a_slice(&self, left: &Owner, right: &Owner) -> bool {
        if left.is(right) || self.depth >= DEEPEST_TRACED_SLICE {
            return left.is(right) && self.is_slice(left.ty);
        }
        if let (Some(((ty, a), outer)), Some(((_, b), other))) = (left.fields.split_last(), right.fields.split_last())
            && left.variable == right.variable
            && outer == other
            && self.types.is_local_adt(*ty)
        {
            return self.fields_share_a_slice(*ty, [*a, *b]);
        }
        let is_called_here = self.types.program.function(self.id).entry.is_none();
        let are_given = left.variable.0.max(right.variable.0) < self.body.params;
        is_called_here
            && are_given
            && self.holds_everywhere(&|user, expr| {
                let given = |it: &Owner| match &expr.kind {
                    ExprKind::Call { callee, args } if callee.function == self.id => {
                        Some(user.part_of(&args[it.variable.0 as usize], &it.fields, it.ty))
                    }
                    ExprKind::Function(callee) if callee.function == self.id => Some(None),
                    ExprKind::Call { args, .. }
                        if let [source, code] = &**args
                            && let ExprKind::Closure { body, captures } = &code.kind
                            && *body == self.id =>
                    {
                        Some(match (it.variable, it.fields.split_first()) {
                            (Local(0), Some(((_, at), rest))) => user.part_of(&captures[*at as usize], rest, it.ty),
                            _ => modelled(self.types, expr).and_then(|_| user.owner(source, &mut Vec::new())),
                        })
                    }
                    _ => None,
                };
                Some(given(left)?.zip(given(right)?).is_some_and(|(a, b)| user.share_a_slice(&a, &b)))
            })
    }

    fn fields_share_a_slice(&self, ty: Ty, fields: [u32; 2]) -> bool {
        let head = |ty| if let TyKind::Adt(id, _) = self.types.kind(ty) { Some(id) } else { None };
        let is_either = |(own, index): &(Ty, u32)| head(*own) == head(ty) && fields.contains(index);
        let is_place =
            |it: &Expr| matches!(&it.kind, ExprKind::Field { base, index, .. } if is_either(&(base.ty, *index)));
        self.holds_everywhere(&|user, expr| match &expr.kind {
            ExprKind::Construct { fields: given, .. } if head(expr.ty) == head(ty) => {
                let [a, b] = fields.map(|at| user.owner(&given.iter().find(|it| it.0 == at)?.1, &mut Vec::new()));
                Some(a.zip(b).is_some_and(|(a, b)| user.share_a_slice(&a, &b)))
            }
            ExprKind::Assign { place, value } if is_place(place) => {
                Some(user.owner(value, &mut Vec::new()).is_some_and(|it| it.fields.last().is_some_and(is_either)))
            }
            _ => expr.written_place().filter(|it| is_place(it)).map(|_| false),
        })
    }

    /// Whether the test applies to some expression of the program, and fails on none.
    fn holds_everywhere(&self, test: &dyn Fn(&Scan<'s>, &'s Expr) -> Option<bool>) -> bool {
        let mut verdict = None;
        for (id, body) in self.types.program.bodies() {
            let user = Scan { id, body, depth: self.depth + 1, ..*self };
            body.value.for_each_inside(&mut |expr| {
                verdict = test(&user, expr).map_or(verdict, |holds| Some(holds && verdict != Some(false)));
            });
        }
        verdict == Some(true)
    }

    /// The owner of some fields of an argument.
    fn part_of(&self, arg: &'s Expr, fields: &[(Ty, u32)], ty: Ty) -> Option<Owner> {
        let outer = self.owner(arg, &mut Vec::new())?;
        match fields.is_empty() || self.is_slice(outer.ty) && self.only_borrows(ty) {
            true => Some(outer),
            false => Some(Owner { fields: [&outer.fields[..], fields].concat(), ty, ..outer }),
        }
    }

    fn owner(&self, expr: &'s Expr, seen: &mut Vec<Local>) -> Option<Owner> {
        let expr = expr.bare();
        match &expr.kind {
            ExprKind::Deref(inner) | ExprKind::Borrow { place: inner, .. } | ExprKind::Cast(_, inner) => {
                self.owner(inner, seen)
            }
            ExprKind::Index { base, .. } => self.owner(base, seen).filter(|_| self.only_borrows(expr.ty)),
            ExprKind::Field { base, index, .. } => {
                let mut outer = self.owner(base, seen)?;
                if !(self.is_slice(outer.ty) && self.only_borrows(expr.ty)) {
                    outer.fields.push((base.ty, *index));
                    outer.ty = expr.ty;
                }
                Some(outer)
            }
            ExprKind::Local(variable) => {
                let own = Owner { variable: *variable, fields: Vec::new(), ty: expr.ty };
                if seen.contains(variable) || !self.only_borrows(expr.ty) {
                    return Some(own);
                }
                seen.push(*variable);
                let mut others: Vec<_> = self.values_of(*variable).into_iter().map(|it| self.owner(it, seen)).collect();
                seen.pop();
                others.retain(|it| it.as_ref().is_none_or(|it| !it.is(&own)));
                others.extend((variable.0 < self.body.params).then(|| Some(own.clone())));
                match &others[..] {
                    [None] => Some(own),
                    [Some(first), rest @ ..] => {
                        rest.iter().all(|it| it.as_ref().is_some_and(|it| it.is(first))).then(|| first.clone())
                    }
                    _ => None,
                }
            }
            ExprKind::Call { callee, args } if self.only_borrows(expr.ty) => {
                let (first, rest) = args.split_first()?;
                let is_method_of_slice = self.is_slice(first.ty) && !self.types.program.has_own_body(callee.function);
                (is_method_of_slice || rest.iter().all(|it| self.lends_nothing(it.ty)))
                    .then(|| self.owner(first, seen))?
            }
            _ => None,
        }
    }

    /// The expressions that a variable is bound to a part of, or is given later.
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
                values.extend(given.iter().filter(|it| is_filled && !self.lends_nothing(it.ty)))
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
            _ => self.types.fields(ty).is_some_and(|fields| fields.iter().all(|it| self.is_flat(it.1))),
        }
    }

    /// A number, a range or a test.
    fn lends_nothing(&self, ty: Ty) -> bool {
        match self.types.kind(ty) {
            TyKind::Callable { result, .. } => self.is_flat(result),
            _ => self.is_flat(ty),
        }
    }

    /// Whether a value of the type owns no slice of its own.
    fn only_borrows(&self, ty: Ty) -> bool {
        match self.types.kind(ty) {
            TyKind::Adt(..) if self.is_slice(ty) && self.types.peeled(ty) == ty => false,
            TyKind::Adt(id, args) if !self.types.is_local_adt(ty) => {
                let adt = self.types.program.adt(id);
                adt.borrows && !adt.is_enum || args.first().is_some_and(|it| self.holds_a_borrow(*it))
            }
            TyKind::Adt(id, _) => self.types.program.adt(id).borrows && !self.types.holds(ty, Content::AnyPointer),
            TyKind::Tuple(fields) => fields.iter().all(|it| self.only_borrows(*it)),
            _ => true,
        }
    }

    fn holds_a_borrow(&self, ty: Ty) -> bool {
        self.only_borrows(ty) && !matches!(self.types.kind(ty), TyKind::Str | TyKind::Slice(_))
    }
}
