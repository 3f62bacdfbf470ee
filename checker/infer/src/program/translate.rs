//! Copying a body out of a [`det_check_ir::Program`], and numbering its expressions.

use std::collections::hash_map::Entry;
use std::mem::discriminant;

use det_check_ir as ir;
use det_check_ir::constant::{Known, returned_literals};
use rustc_hash::FxHashMap;

use super::body::{Arm, Block, Body, Cast, Expr, ExprKind, Literal, LocalDecl, Pattern, Statement, Walk, WalkSource};
use super::ids::{ExprId, FnId, Instance, Ty, hash_of};
use super::import::Importer;
use super::tables::BodyRow;
use crate::archive::Lazy;

/// The body of a function, if it has one. Its closures and the workspace's constants in it are added to `needed`.
pub(super) fn translate(importer: &mut Importer<'_>, id: ir::FnId, needed: &mut Vec<FnId>) -> Option<BodyRow> {
    let (source, function) = (importer.source.body(id)?, importer.source.function(id));
    let in_workspace = importer.source.krate(function.krate).in_workspace;
    let is_editable = in_workspace && function.owner != ir::Owner::Initializer;
    let scope = is_editable.then(|| (hash_of(&function.path), returned_literals(&function.owner, &source)));
    let body =
        Translation { importer, scope, marks: FxHashMap::default(), generic_types: Vec::new(), needed }.body(&source);
    let params = body.locals[..body.params as usize].iter().map(|it| it.ty).collect();
    Some(BodyRow { params, size: body.size(), in_workspace, body: Lazy::new(body) })
}

struct Translation<'t, 'p> {
    importer: &'t mut Importer<'p>,
    /// For the workspace's code, what stands for the function's path, and the literals that it returns.
    scope: Option<(u64, Vec<&'t ir::Expr>)>,
    /// The mark of each expression so far, and how many others have wanted it.
    marks: FxHashMap<u32, u32>,
    generic_types: Vec<Ty>,
    needed: &'t mut Vec<FnId>,
}

impl Translation<'_, '_> {
    fn body(mut self, source: &ir::Body) -> Body {
        let local =
            |it: &ir::LocalDecl| LocalDecl { ty: self.ty(it.ty), annotation: it.annotation.clone().map(Box::new) };
        let (locals, value) = (source.locals.iter().map(local).collect(), self.expr(&source.value));
        let mut generic_types = self.generic_types;
        generic_types.sort_unstable();
        generic_types.dedup();
        Body { locals, params: source.params, value, gaps: source.gaps.clone(), generic_types }
    }

    fn ty(&mut self, source: ir::Ty) -> Ty {
        let ty = self.importer.ty(source);
        if self.importer.tables.ty(ty).is_generic {
            self.generic_types.push(ty);
        }
        ty
    }

    fn instance(&mut self, source: &ir::Instance) -> Instance {
        let function = self.importer.function(source.function);
        let declared = self.importer.source.function(source.function);
        if declared.owner == ir::Owner::Initializer && self.importer.source.krate(declared.krate).in_workspace {
            self.needed.push(function);
        }
        Instance { function, args: source.args.iter().map(|ty| self.ty(*ty)).collect() }
    }

    fn expr(&mut self, source: &ir::Expr) -> Expr {
        let kind = self.number(source).map_or_else(|| self.kind(&source.kind), ExprKind::Literal);
        let ty = self.ty(source.ty);
        Expr { id: self.next_id(&kind, ty), kind, ty, span: source.span }
    }

    /// A mark only follows from the earlier expressions that are much like this one.
    fn next_id(&mut self, kind: &ExprKind, ty: Ty) -> ExprId {
        let callee = if let ExprKind::Call { callee, .. } = kind { Some(callee.function) } else { None };
        let (position, mut mark) = (self.marks.len() as u32, hash_of((discriminant(kind), ty, callee)) as u32);
        while let Entry::Occupied(mut wanted) = self.marks.entry(mark) {
            *wanted.get_mut() += 1;
            mark = hash_of((mark, wanted.get())) as u32;
        }
        self.marks.insert(mark, 0);
        ExprId { position, mark }
    }

    /// A number of which only the identity is used, so that its value can be edited without a new analysis.
    fn number(&self, source: &ir::Expr) -> Option<Literal> {
        let (ir::ExprKind::Literal(value), Some((scope, returned))) = (&source.kind, &self.scope) else { return None };
        let known = Known::of(value, returned.iter().any(|it| std::ptr::eq(*it, source)));
        match known {
            Known::PositiveNumber => Some(Literal::Positive(hash_of((scope, value)))),
            Known::ReturnedNumber => Some(Literal::Other(hash_of((scope, value)))),
            Known::Value | Known::Identity => None,
        }
    }

    fn one(&mut self, source: &ir::Expr) -> Box<Expr> {
        Box::new(self.expr(source))
    }

    fn maybe(&mut self, source: Option<&ir::Expr>) -> Option<Box<Expr>> {
        source.map(|it| self.one(it))
    }

    fn all(&mut self, source: &[ir::Expr]) -> Vec<Expr> {
        source.iter().map(|it| self.expr(it)).collect()
    }

    fn kind(&mut self, source: &ir::ExprKind) -> ExprKind {
        use ir::ExprKind as From;
        match source {
            From::Local(local) => ExprKind::Local(*local),
            From::Static(id) => ExprKind::Static(self.importer.static_id(*id)),
            From::Temporary(local, value) => ExprKind::Temporary(*local, self.one(value)),
            From::Field { base, index, count } => {
                ExprKind::Field { base: self.one(base), index: *index, count: *count }
            }
            From::Deref(pointer) => ExprKind::Deref(self.one(pointer)),
            From::Index { base, index } => ExprKind::Index { base: self.one(base), index: self.one(index) },
            From::Literal(value) => ExprKind::Literal(literal(value)),
            From::Borrow { place, mutable } => ExprKind::Borrow { place: self.one(place), mutable: *mutable },
            From::Construct { variant, count, fields } => {
                let fields = fields.iter().map(|(index, field)| (*index, self.expr(field))).collect();
                ExprKind::Construct { variant: *variant, count: *count, fields }
            }
            From::Array(elements) => ExprKind::Array(self.all(elements)),
            From::Function(instance) => ExprKind::Function(self.instance(instance)),
            From::Constructor { variant } => ExprKind::Constructor { variant: *variant },
            From::Closure { body, captures } => {
                let body = self.importer.function(*body);
                self.needed.push(body);
                ExprKind::Closure { body, captures: self.all(captures) }
            }
            From::Call { callee, args } => {
                ExprKind::Call { callee: self.instance(callee), args: self.all(args).into() }
            }
            From::CallValue { callee, args } => ExprKind::CallValue { callee: self.one(callee), args: self.all(args) },
            From::Await(future) => ExprKind::Await(self.one(future)),
            From::Unary(op, operand) => ExprKind::Unary(*op, self.one(operand)),
            From::Binary(op, left, right) => ExprKind::Binary(*op, self.one(left), self.one(right)),
            From::Cast(cast, operand) => ExprKind::Cast(self.cast(*cast), self.one(operand)),
            From::Assign { place, value } => ExprKind::Assign { value: self.one(value), place: self.one(place) },
            From::Update { op, place, value } => {
                ExprKind::Update { op: *op, value: self.one(value), place: self.one(place) }
            }
            From::Test { place, pattern: it } => ExprKind::Test { place: self.one(place), pattern: pattern(it).into() },
            From::And(left, right) => ExprKind::And(self.one(left), self.one(right)),
            From::Or(left, right) => ExprKind::Or(self.one(left), self.one(right)),
            From::If { condition, then, otherwise } => ExprKind::If {
                condition: self.one(condition),
                then: self.one(then),
                otherwise: self.maybe(otherwise.as_deref()),
            },
            From::Match { scrutinee, arms } => {
                ExprKind::Match { scrutinee: self.one(scrutinee), arms: arms.iter().map(|it| self.arm(it)).collect() }
            }
            From::Block(block) => ExprKind::Block(self.block(block).into()),
            From::Loop { label, body } => ExprKind::Loop { label: *label, body: self.one(body) },
            From::Walk(walk) => ExprKind::Walk(self.walk(walk).into()),
            From::Break { label, value } => ExprKind::Break { label: *label, value: self.maybe(value.as_deref()) },
            From::Return(value) => ExprKind::Return(self.maybe(value.as_deref())),
            From::Assembly(operands) => ExprKind::Assembly(self.all(operands)),
            From::Unresolved(operands) => ExprKind::Unresolved(self.all(operands)),
        }
    }

    fn cast(&mut self, source: ir::Cast) -> Cast {
        match source {
            ir::Cast::Number => Cast::Number,
            ir::Cast::Lossless => Cast::Lossless,
            ir::Cast::Address => Cast::Address,
            ir::Cast::Erase { concrete } => Cast::Erase { concrete: self.ty(concrete) },
        }
    }

    fn arm(&mut self, source: &ir::Arm) -> Arm {
        Arm {
            pattern: pattern(&source.pattern),
            guard: self.maybe(source.guard.as_ref()),
            body: self.expr(&source.body),
        }
    }

    fn block(&mut self, source: &ir::Block) -> Block {
        let statements = source.statements.iter().map(|statement| match statement {
            ir::Statement::Expr(expr) => Statement::Expr(self.expr(expr)),
            ir::Statement::Let { pattern: it, value, otherwise } => Statement::Let {
                pattern: pattern(it).into(),
                value: self.expr(value),
                otherwise: self.maybe(otherwise.as_ref()),
            },
        });
        let statements = statements.collect();
        Block {
            label: source.label,
            locals: source.locals.clone(),
            statements,
            tail: self.maybe(source.tail.as_deref()),
        }
    }

    fn walk(&mut self, walk: &ir::Walk) -> Walk {
        let source = match &walk.source {
            ir::WalkSource::Iterable(iterable) => WalkSource::Iterable(self.expr(iterable)),
            ir::WalkSource::Pull(call) => WalkSource::Pull(self.expr(call)),
        };
        Walk { label: walk.label, source, element: walk.element, body: self.expr(&walk.body) }
    }
}

fn literal(source: &ir::Literal) -> Literal {
    match source {
        ir::Literal::Bool(truth) => Literal::Bool(*truth),
        ir::Literal::Int(number) => i64::try_from(*number).map_or(Literal::Other(hash_of(number)), Literal::Int),
        ir::Literal::Text(text) => Literal::Text((**text).into()),
        ir::Literal::Other(hash) => Literal::Other(*hash),
        ir::Literal::Fixed => Literal::Fixed,
    }
}

fn pattern(source: &ir::Pattern) -> Pattern {
    let inner = |it: &Option<Box<ir::Pattern>>| it.as_deref().map(|it| Box::new(pattern(it)));
    match source {
        ir::Pattern::Wildcard => Pattern::Wildcard,
        ir::Pattern::Bind { local, mode, inner: it } => Pattern::Bind { local: *local, mode: *mode, inner: inner(it) },
        ir::Pattern::Variant { variant, variants, count, fields } => {
            let fields = fields.iter().map(|(index, field)| (*index, pattern(field))).collect();
            Pattern::Variant { variant: *variant, variants: *variants, count: *count, fields }
        }
        ir::Pattern::Deref(it) => Pattern::Deref(Box::new(pattern(it))),
        ir::Pattern::Compare(value) => Pattern::Compare(value.as_ref().map(literal)),
        ir::Pattern::Slice { elements, rest } => {
            Pattern::Slice { elements: elements.iter().map(pattern).collect(), rest: inner(rest) }
        }
        ir::Pattern::Or(alternatives) => Pattern::Or(alternatives.iter().map(pattern).collect()),
    }
}
