//! From an expression back to the declarations that give it its type: fields, variables and results.
//!
//! This only chooses the words of a finding, so it follows the common ways and may come back empty.

use std::collections::BTreeSet;

use det_check_ir::remark::{Declaration, Name};
use det_check_ir::{AdtId, Local, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::Types;
use crate::limits::MOST_TRACED_EXPRESSIONS;
use crate::program::{Expr, ExprId, ExprKind, FnId, Instance, Owner, Pattern, Statement, Ty, TyKind, WalkSource};

/// Where each function is called, and where each closure is made.
#[derive(Default)]
pub(super) struct Uses<'a> {
    calls: FxHashMap<FnId, Vec<Call<'a>>>,
    closures: FxHashMap<FnId, (FnId, &'a [Expr])>,
}

/// The caller, the callee and the arguments.
type Call<'a> = (FnId, &'a Instance, &'a [Expr]);

/// A field, by the positions of its variant and of itself.
pub(super) type FieldOf = (AdtId, u32, u32);

struct Search<'s, 'a> {
    types: &'a Types<'a>,
    uses: &'s Uses<'a>,
    wanted: Ty,
    seen: FxHashSet<(FnId, ExprId)>,
    /// The search is inside a callee, whose result says more to a reader than its variables do.
    is_in_callee: bool,
    /// Where a closure uses the variable that it has captured, which has no place of its own among the captures.
    capture: Option<Span>,
    found: BTreeSet<Declaration>,
}

impl<'a> Uses<'a> {
    pub(super) fn new(types: &'a Types<'a>) -> Uses<'a> {
        let (program, mut uses) = (types.program, Uses::default());
        let mut pending: Vec<_> =
            program.functions.iter().copied().filter(|id| !program.function(*id).derived).collect();
        while let Some(id) = pending.pop() {
            let Some(body) = program.body(id) else { continue };
            body.value.for_each_inside(&mut |expr| match &expr.kind {
                ExprKind::Call { callee, args } => {
                    uses.calls.entry(callee.function).or_default().push((id, callee, args))
                }
                ExprKind::Closure { body, captures } => {
                    uses.closures.insert(*body, (id, captures));
                    pending.push(*body);
                }
                _ => {}
            });
        }
        uses
    }

    /// The declarations of the type `wanted` in the value of the expression at `span`.
    pub(super) fn declarations(
        &self,
        types: &'a Types<'a>,
        function: FnId,
        span: Span,
        wanted: Ty,
    ) -> BTreeSet<Declaration> {
        let (seen, found) = Default::default();
        let mut search = Search { types, uses: self, wanted, seen, is_in_callee: false, capture: None, found };
        let mut outermost = None;
        if let Some(body) = types.program.body(function) {
            body.value.for_each_inside(&mut |expr| {
                outermost = if expr.span == span && search.may_hold(expr.ty) { Some(expr) } else { outermost };
            });
        }
        outermost.into_iter().for_each(|expr| _ = search.follow(function, expr));
        search.found
    }
}

/// The type of the table at `span` as it is written, where that dereferences to the `table` that is walked.
pub(super) fn written_table(types: &Types<'_>, function: FnId, span: Span, table: Ty) -> Ty {
    let mut innermost = None;
    types.program.for_each_expression(function, &mut |expr| {
        let ty = (expr.span == span).then(|| types.referent(expr.ty));
        innermost = innermost.or(ty.filter(|ty| types.table_source(*ty).is_some()));
    });
    innermost.filter(|ty| !fits(types, *ty, table)).unwrap_or(table)
}

/// The first place where the code names a variable.
pub(super) fn first_use(types: &Types<'_>, function: FnId, variable: Local) -> Option<Span> {
    let mut first = None;
    types.program.body(function)?.value.for_each_inside(&mut |expr| {
        first = first.or(matches!(expr.kind, ExprKind::Local(local) if local == variable).then_some(expr.span));
    });
    first
}

/// The field as the declaration of `wanted`, if its type spells that out.
pub(super) fn of_field(types: &Types<'_>, (id, variant, index): FieldOf, wanted: Ty) -> Option<Declaration> {
    let adt = types.program.adt(id);
    let field = adt.variants.get(variant as usize)?.get(index as usize).filter(|it| spells(types, it.ty, wanted))?;
    let owner = match adt.is_enum {
        true => format!("{}::{}", adt.name, adt.variant_names[variant as usize]),
        false => adt.name.clone(),
    };
    let name = Name::Field { owner, field: field.name.clone() };
    Some(declaration(types, types.program.field_span(id, variant, index), name, field.ty, wanted))
}

fn declaration(types: &Types<'_>, span: Option<Span>, name: Name, declared: Ty, wanted: Ty) -> Declaration {
    Declaration { span, name, is_nested: !fits(types, types.referent(declared), wanted) }
}

/// Whether `wanted` is written somewhere in a type.
fn spells(types: &Types<'_>, ty: Ty, wanted: Ty) -> bool {
    let is_written = !matches!(types.kind(ty), TyKind::Param(_)) && fits(types, ty, wanted);
    is_written || types.type_args(ty).iter().any(|part| spells(types, *part, wanted))
}

/// Whether a type is `wanted` at some type arguments.
fn fits(types: &Types<'_>, ty: Ty, wanted: Ty) -> bool {
    let parts_fit = || types.type_args(ty).iter().zip(types.type_args(wanted)).all(|(a, b)| fits(types, *a, *b));
    match (types.kind(ty), types.kind(wanted)) {
        (TyKind::Param(_) | TyKind::Unknown, _) => true,
        (TyKind::Adt(own, _), TyKind::Adt(other, _)) => own == other && parts_fit(),
        (TyKind::Tuple(_), TyKind::Tuple(_)) | (TyKind::Ref { .. }, TyKind::Ref { .. }) => parts_fit(),
        (TyKind::Slice(_), TyKind::Slice(_)) => parts_fit(),
        _ => ty == wanted,
    }
}

impl<'a> Search<'_, 'a> {
    fn may_hold(&self, ty: Ty) -> bool {
        spells(self.types, ty, self.wanted) || matches!(self.types.kind(self.types.referent(ty)), TyKind::Param(_))
    }

    /// Returns whether that leads to a declaration.
    fn follow(&mut self, function: FnId, expr: &'a Expr) -> bool {
        if self.seen.len() > MOST_TRACED_EXPRESSIONS || !self.seen.insert((function, expr.id)) {
            return !self.found.is_empty();
        }
        match &expr.kind {
            ExprKind::Local(local) => self.variable(function, *local, expr),
            ExprKind::Field { base, index, .. } => self.field(function, expr, base, *index),
            ExprKind::Static(id) => {
                let declared = self.types.program.static_(*id);
                let body = declared.initializer.and_then(|it| self.types.program.own_body(it));
                self.add(body.map(|it| it.value.span), Name::Static(declared.name.clone()), declared.ty)
            }
            ExprKind::Temporary(_, inner) | ExprKind::Deref(inner) | ExprKind::Await(inner) => {
                self.follow(function, inner)
            }
            ExprKind::Borrow { place: inner, .. } | ExprKind::Index { base: inner, .. } => self.follow(function, inner),
            ExprKind::Block(block) => self.follow_all(function, block.tail.as_deref()),
            ExprKind::If { then, otherwise, .. } => {
                self.follow_all(function, otherwise.iter().chain([then]).map(|it| &**it))
            }
            ExprKind::Match { arms, .. } => self.follow_all(function, arms.iter().map(|arm| &arm.body)),
            ExprKind::Construct { fields, .. } => self.follow_all(function, fields.iter().map(|(_, field)| field)),
            ExprKind::Array(elements) => self.follow_all(function, elements),
            ExprKind::Call { callee, args } => self.result_of(callee) || self.follow_all(function, &**args),
            _ => false,
        }
    }

    fn follow_all(&mut self, function: FnId, all: impl IntoIterator<Item = &'a Expr>) -> bool {
        let mut is_found = false;
        for expr in all {
            is_found |= self.may_hold(expr.ty) && self.follow(function, expr);
        }
        is_found
    }

    fn add(&mut self, span: Option<Span>, name: Name, declared: Ty) -> bool {
        let is_spelled = spells(self.types, declared, self.wanted);
        self.found.extend(is_spelled.then(|| declaration(self.types, span, name, declared, self.wanted)));
        is_spelled
    }

    fn add_field(&mut self, field: FieldOf) -> bool {
        of_field(self.types, field, self.wanted).map(|it| self.found.insert(it)).is_some()
    }

    fn field(&mut self, function: FnId, whole: &Expr, base: &'a Expr, index: u32) -> bool {
        let is_capture =
            matches!(&base.kind, ExprKind::Deref(pointer) if matches!(pointer.kind, ExprKind::Local(Local(0))));
        if let Some(&(parent, captures)) = self.uses.closures.get(&function).filter(|_| is_capture) {
            self.capture = self.capture.or(Some(whole.span));
            return self.follow_all(parent, captures.get(index as usize));
        }
        matches!(self.types.kind(self.types.referent(base.ty)), TyKind::Adt(id, _) if self.add_field((id, 0, index)))
            || self.follow(function, base)
    }

    fn result_of(&mut self, callee: &Instance) -> bool {
        let program = self.types.program;
        let id = program.resolve(callee).map_or(callee.function, |it| it.function);
        let (function, Some(body)) = (program.function(id), program.own_body(id)) else { return false };
        let outer = std::mem::replace(&mut self.is_in_callee, true);
        let is_found = spells(self.types, function.result, self.wanted) && self.follow(id, &body.value);
        self.is_in_callee = outer;
        let result =
            if let TyKind::Future { output } = self.types.kind(function.result) { output } else { function.result };
        is_found || self.add(function.span, Name::Result(self.types.short_name(id)), result)
    }

    fn variable(&mut self, function: FnId, local: Local, used: &Expr) -> bool {
        let used = self.capture.take().unwrap_or(used.span);
        let Some(body) = self.types.program.body(function) else { return false };
        if local.0 < body.params {
            return self.parameter(function, local.0 as usize);
        }
        let Some((pattern, value)) = binding_of(&body.value, local) else { return false };
        let mut fields = Vec::new();
        pattern.into_iter().for_each(|pattern| _ = self.path_to(local, pattern, value.ty, &mut fields));
        fields.into_iter().any(|field| self.add_field(field))
            || self.follow(function, value)
            || !self.is_in_callee && self.add(Some(value.span), Name::Variable(used), body.locals[local.0 as usize].ty)
    }

    /// Finds the fields that a pattern goes through on its way to a variable, innermost first.
    fn path_to(&self, local: Local, pattern: &Pattern, ty: Ty, path: &mut Vec<FieldOf>) -> bool {
        let (types, ty) = (self.types, self.types.referent(ty));
        match pattern {
            Pattern::Bind { local: bound, .. } if *bound == local => true,
            Pattern::Variant { variant, fields, .. } => fields.iter().any(|(index, inner)| {
                let TyKind::Adt(id, args) = types.kind(ty) else {
                    return self.path_to(local, inner, types.type_arg(ty, *index as usize), path);
                };
                let declared =
                    types.program.adt(id).variants.get(*variant as usize).and_then(|it| it.get(*index as usize));
                let is_inside =
                    declared.is_some_and(|it| self.path_to(local, inner, types.program.substitute(it.ty, args), path));
                path.extend(is_inside.then_some((id, *variant, *index)));
                is_inside
            }),
            Pattern::Slice { elements, .. } => {
                elements.iter().any(|it| self.path_to(local, it, types.element_type(ty), path))
            }
            _ => pattern.children().into_iter().any(|inner| self.path_to(local, inner, ty, path)),
        }
    }

    fn parameter(&mut self, id: FnId, at: usize) -> bool {
        let (program, uses) = (self.types.program, self.uses);
        if let Some(&(parent, _)) = uses.closures.get(&id) {
            // An adapter gives its closure the parts of its other arguments.
            let is_it = |arg: &Expr| matches!(arg.bare().kind, ExprKind::Closure { body, .. } if body == id);
            let mut given: &[Expr] = &[];
            program.for_each_expression(parent, &mut |expr| match &expr.kind {
                ExprKind::Call { args, .. } if args.iter().any(is_it) => given = args,
                _ => {}
            });
            return self.follow_all(parent, given);
        }
        let function = program.function(id);
        let declared = if let Owner::Impl { declaration, .. } = function.owner { declaration } else { None };
        let mut is_found = false;
        for (caller, callee, args) in uses.calls.get(&declared.unwrap_or(id)).into_iter().flatten() {
            if args.get(at).is_some_and(|arg| self.may_hold(arg.ty))
                && (declared.is_none() || program.resolve(callee).is_some_and(|it| it.function == id))
            {
                is_found |= self.follow(*caller, &args[at]);
            }
        }
        let Some(param) = function.params.get(at).filter(|_| !is_found) else { return is_found };
        self.add(function.span, Name::Parameter { function: function.name.clone(), name: param.name.clone() }, param.ty)
    }
}

/// The value that a variable is all or part of, and the pattern that binds it.
fn binding_of(body: &Expr, local: Local) -> Option<(Option<&Pattern>, &Expr)> {
    let mut found = None;
    body.for_each_inside(&mut |expr| {
        let mut offer = |pattern, value| {
            found = found.or(Pattern::bound_locals(pattern).contains(&local).then_some((Some(pattern), value)));
        };
        match &expr.kind {
            ExprKind::Test { place, pattern } => offer(pattern, &**place),
            ExprKind::Match { scrutinee, arms } => arms.iter().for_each(|arm| offer(&arm.pattern, scrutinee)),
            ExprKind::Block(block) => block.statements.iter().for_each(|statement| {
                if let Statement::Let { pattern, value, .. } = statement {
                    offer(pattern, value);
                }
            }),
            ExprKind::Temporary(own, value) if *own == local => found = Some((None, value)),
            ExprKind::Walk(walk) if walk.element == local => {
                let (WalkSource::Iterable(source) | WalkSource::Pull(source)) = &walk.source;
                found = Some((None, source));
            }
            _ => {}
        }
    });
    found
}
