//! What the engine can see of one function, without its places and its constants.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use det_check_ir::constant::{Known, returned_literals};
use det_check_ir::{
    Annotation, Expr, ExprKind, FnId, Instance, Literal, Owner, Pattern, Program, Span, Statement, Ty, TyKind,
};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Digest {
    pub(crate) name: Span,
    /// Of the function and its closures, and of how their spans lie to each other.
    pub(crate) shape: u64,
    /// Stands for the function's path.
    pub(crate) scope: u64,
    pub(crate) constants: Vec<Constant>,
    /// A macro in its body declares items, of which the shape says nothing.
    pub(crate) declares_items: bool,
    /// Those of its spans that are in a result, or in a macro's definition. Each has its position among all its spans.
    pub(crate) marks: Vec<(Span, Mark)>,
}

/// A literal that is known by its identity.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Constant {
    pub(crate) key: u64,
    pub(crate) span: Span,
    pub(crate) is_returned: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Mark {
    Whole(u32),
    /// Variables are dropped at the last byte of a span.
    LastByte(u32),
}

/// Makes the digests of one program.
pub(crate) struct Digester<'a> {
    program: &'a dyn Program,
    is_name: &'a dyn Fn(&str) -> bool,
    types: FxHashMap<Ty, u64>,
    functions: FxHashMap<FnId, u64>,
}

/// One function's digest in the making.
struct Draft {
    shape: DefaultHasher,
    scope: u64,
    spans: Vec<Span>,
    constants: Vec<Constant>,
    /// Literals in patterns and in code that keeps its values, which others must not come to equal.
    pinned: Vec<u64>,
}

pub(crate) struct Digested {
    pub(crate) digest: Digest,
    pub(crate) spans: Vec<Span>,
    pub(crate) pinned: Vec<u64>,
}

/// What a literal is told apart by, unless that is its value.
pub(crate) fn key_of(literal: &Literal, is_returned: bool, scope: u64, is_name: &dyn Fn(&str) -> bool) -> Option<u64> {
    match (Known::of(literal, is_returned), literal) {
        (Known::Value, _) => None,
        (_, Literal::Text(text)) if is_name(text) => None,
        (Known::Identity, _) => Some(hash_of(literal)),
        (known, _) => Some(hash_of((known, scope, literal))),
    }
}

pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl<'a> Digester<'a> {
    pub(crate) fn new(program: &'a dyn Program, is_name: &'a dyn Fn(&str) -> bool) -> Digester<'a> {
        Digester { program, is_name, types: FxHashMap::default(), functions: FxHashMap::default() }
    }

    pub(crate) fn digest(&mut self, id: FnId) -> Option<Digested> {
        let function = self.program.function(id);
        let (scope, name) = (hash_of(&function.path), function.span?);
        let mut draft =
            Draft { shape: DefaultHasher::new(), scope, spans: vec![name], constants: Vec::new(), pinned: Vec::new() };
        (self.function(id), self.ty(function.result)).hash(&mut draft.shape);
        self.body(id, &mut draft);
        let Draft { mut shape, spans, constants, pinned, .. } = draft;
        for end in [|it: &Span| (it.file, it.start), |it: &Span| (it.file, it.end)] {
            let mut sorted: Vec<_> = spans.iter().map(end).collect();
            sorted.sort_unstable();
            sorted.dedup();
            spans.iter().for_each(|it| (it.file, sorted.binary_search(&end(it)).ok()).hash(&mut shape));
        }
        let declares_items = self.program.declares_items(id);
        let digest = Digest { name, shape: shape.finish(), scope, constants, declares_items, marks: Vec::new() };
        Some(Digested { digest, spans, pinned })
    }

    fn body(&mut self, id: FnId, draft: &mut Draft) {
        let Some(body) = self.program.body(id) else { return };
        (body.params, body.locals.len(), body.gaps.len()).hash(&mut draft.shape);
        for local in &body.locals {
            (self.ty(local.ty), local.annotation.as_ref().map(|it| &it.qualifier)).hash(&mut draft.shape);
            draft.spans.extend(local.annotation.iter().flat_map(|Annotation { span, subject, .. }| [span, subject]));
        }
        for gap in &body.gaps {
            gap.reason.hash(&mut draft.shape);
            draft.spans.push(gap.span);
        }
        self.expr(&body.value, &returned_literals(&self.program.function(id).owner, &body), draft);
    }

    fn expr(&mut self, expr: &Expr, returned: &[&Expr], draft: &mut Draft) {
        let mut operands = 0;
        expr.for_each_child(&mut |child| {
            operands += 1;
            self.expr(child, returned, draft);
        });
        draft.spans.push(expr.span);
        (discriminant(&expr.kind), operands, self.ty(expr.ty)).hash(&mut draft.shape);
        match &expr.kind {
            ExprKind::Literal(literal) => {
                let is_returned = returned.iter().any(|it| std::ptr::eq(*it, expr));
                match key_of(literal, is_returned, draft.scope, self.is_name) {
                    Some(key) => {
                        (Known::of(literal, is_returned), discriminant(literal)).hash(&mut draft.shape);
                        draft.constants.push(Constant { key, span: expr.span, is_returned });
                    }
                    None => literal.hash(&mut draft.shape),
                }
            }
            ExprKind::Closure { body, .. } => {
                self.function(*body).hash(&mut draft.shape);
                self.body(*body, draft);
            }
            ExprKind::Test { pattern, .. } => draft.pattern(pattern),
            ExprKind::Match { arms, .. } => arms.iter().for_each(|arm| {
                arm.guard.is_some().hash(&mut draft.shape);
                draft.pattern(&arm.pattern);
            }),
            ExprKind::Block(block) => {
                (block.label, &block.locals, block.tail.is_some()).hash(&mut draft.shape);
                for statement in &block.statements {
                    discriminant(statement).hash(&mut draft.shape);
                    if let Statement::Let { pattern, otherwise, .. } = statement {
                        otherwise.is_some().hash(&mut draft.shape);
                        draft.pattern(pattern);
                    }
                }
            }
            kind => self.operation(kind, &mut draft.shape),
        }
    }

    /// All that an expression has besides its operands.
    fn operation(&mut self, kind: &ExprKind, shape: &mut DefaultHasher) {
        use ExprKind::*;
        match kind {
            Local(local) | Temporary(local, _) => local.hash(shape),
            Static(id) => {
                let it = self.program.static_(*id);
                (&it.name, self.ty(it.ty), it.initializer.map(|id| self.function(id))).hash(shape);
            }
            Field { index, count, .. } => (index, count).hash(shape),
            Borrow { mutable, .. } => mutable.hash(shape),
            Construct { variant, count, fields } => {
                (variant, count, Vec::from_iter(fields.iter().map(|it| it.0))).hash(shape)
            }
            Function(callee) | Call { callee, .. } => self.instance(callee).hash(shape),
            Constructor { variant } => variant.hash(shape),
            Unary(op, _) => op.hash(shape),
            Binary(op, ..) | Update { op, .. } => op.hash(shape),
            Cast(det_check_ir::Cast::Erase { concrete }, _) => self.ty(*concrete).hash(shape),
            Cast(cast, _) => discriminant(cast).hash(shape),
            Loop { label, .. } | Break { label, .. } => label.hash(shape),
            Walk(walk) => (walk.label, walk.element, discriminant(&walk.source)).hash(shape),
            Deref(_) | Index { .. } | Array(_) | CallValue { .. } | Await(_) | Assign { .. } | And(..) | Or(..) => {}
            If { .. } | Return(_) | Assembly(_) | Unresolved(_) => {}
            Literal(_) | Closure { .. } | Test { .. } | Match { .. } | Block(_) => {}
        }
    }

    fn instance(&mut self, it: &Instance) -> u64 {
        hash_of((self.function(it.function), self.types(&it.args)))
    }

    fn function(&mut self, id: FnId) -> u64 {
        if let Some(known) = self.functions.get(&id) {
            return *known;
        }
        let function = self.program.function(id);
        let within = match &function.owner {
            Owner::Inherent(ty) => self.ty(*ty),
            Owner::Impl { of, .. } => hash_of((self.program.trait_path(of.id), self.types(&of.args))),
            Owner::Trait(id) => hash_of(self.program.trait_path(*id)),
            Owner::Closure => self.program.position(id).into(),
            Owner::Module | Owner::Foreign | Owner::Initializer => 0,
        };
        let place = function.span.filter(|it| it.file.is_foreign());
        *self.functions.entry(id).or_insert(hash_of((function.krate, &function.path, within, place)))
    }

    fn types(&mut self, all: &[Ty]) -> Vec<u64> {
        all.iter().map(|ty| self.ty(*ty)).collect()
    }

    fn ty(&mut self, ty: Ty) -> u64 {
        if let Some(known) = self.types.get(&ty) {
            return *known;
        }
        let kind = self.program.kind(ty);
        let parts = match &kind {
            TyKind::Tuple(parts) | TyKind::Adt(_, parts) => self.types(parts),
            TyKind::Slice(part) | TyKind::RawPointer(part) | TyKind::Future { output: part } => vec![self.ty(*part)],
            TyKind::Ref { target, mutable } => vec![self.ty(*target), u64::from(*mutable)],
            TyKind::Callable { params, result, is_pointer } => {
                [self.types(params), vec![self.ty(*result), u64::from(*is_pointer)]].concat()
            }
            TyKind::Param(index) => vec![u64::from(*index)],
            _ => Vec::new(),
        };
        let has_code = matches!(kind, TyKind::Callable { .. } | TyKind::Future { .. });
        let code = has_code.then(|| self.program.code(ty)).flatten().map(|it| self.instance(&it));
        let hash = hash_of((discriminant(&kind), parts, code, self.program.identity(ty)));
        *self.types.entry(ty).or_insert(hash)
    }
}

impl Draft {
    fn pattern(&mut self, pattern: &Pattern) {
        discriminant(pattern).hash(&mut self.shape);
        let inner: Vec<&Pattern> = match pattern {
            Pattern::Wildcard => Vec::new(),
            Pattern::Bind { local, mode, inner } => {
                (local, discriminant(mode)).hash(&mut self.shape);
                inner.as_deref().into_iter().collect()
            }
            Pattern::Variant { variant, variants, count, fields } => {
                (variant, variants, count, Vec::from_iter(fields.iter().map(|it| it.0))).hash(&mut self.shape);
                fields.iter().map(|it| &it.1).collect()
            }
            Pattern::Deref(inner) => vec![inner],
            Pattern::Compare(literal) => {
                literal.hash(&mut self.shape);
                self.pinned.extend(literal.iter().map(hash_of));
                Vec::new()
            }
            Pattern::Slice { elements, rest } => {
                elements.len().hash(&mut self.shape);
                elements.iter().chain(rest.as_deref()).collect()
            }
            Pattern::Or(all) => all.iter().collect(),
        };
        inner.len().hash(&mut self.shape);
        inner.into_iter().for_each(|it| self.pattern(it));
    }
}

impl Mark {
    pub(crate) fn among(self, spans: &[Span]) -> Option<Span> {
        match self {
            Mark::Whole(at) => spans.get(at as usize).copied(),
            Mark::LastByte(at) => spans.get(at as usize).map(|it| last_byte(*it)),
        }
    }
}

pub(crate) fn last_byte(span: Span) -> Span {
    Span { start: span.end.saturating_sub(1).max(span.start), ..span }
}
