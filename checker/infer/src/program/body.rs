//! Function bodies. `det_check_ir` documents each node under the same name.

use det_check_ir::{Annotation, BinaryOp, BindMode, Gap, Label, Local, Span, StaticId, UnaryOp};
use serde::{Deserialize, Serialize};

use super::ids::{ExprId, FnId, Instance, Ty};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Body {
    pub(crate) locals: Vec<LocalDecl>,
    pub(crate) params: u32,
    pub(crate) value: Expr,
    pub(crate) gaps: Vec<Gap>,
    /// Each type in it that depends on the function's type arguments.
    pub(crate) generic_types: Vec<Ty>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct LocalDecl {
    pub(crate) ty: Ty,
    pub(crate) annotation: Option<Box<Annotation>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Expr {
    pub(crate) kind: ExprKind,
    pub(crate) ty: Ty,
    pub(crate) span: Span,
    pub(crate) id: ExprId,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ExprKind {
    Local(Local),
    Static(StaticId),
    Temporary(Local, Box<Expr>),
    Field { base: Box<Expr>, index: u32, count: u32 },
    Deref(Box<Expr>),
    Index { base: Box<Expr>, index: Box<Expr> },
    Literal(Literal),
    Borrow { place: Box<Expr>, mutable: bool },
    Construct { variant: u32, count: u32, fields: Vec<(u32, Expr)> },
    Array(Vec<Expr>),
    Function(Instance),
    Constructor { variant: u32 },
    Closure { body: FnId, captures: Vec<Expr> },
    Call { callee: Instance, args: Box<[Expr]> },
    CallValue { callee: Box<Expr>, args: Vec<Expr> },
    Await(Box<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Cast(Cast, Box<Expr>),
    Assign { place: Box<Expr>, value: Box<Expr> },
    Update { op: BinaryOp, place: Box<Expr>, value: Box<Expr> },
    Test { place: Box<Expr>, pattern: Box<Pattern> },
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    If { condition: Box<Expr>, then: Box<Expr>, otherwise: Option<Box<Expr>> },
    Match { scrutinee: Box<Expr>, arms: Vec<Arm> },
    Block(Box<Block>),
    Loop { label: Label, body: Box<Expr> },
    Walk(Box<Walk>),
    Break { label: Label, value: Option<Box<Expr>> },
    Return(Option<Box<Expr>>),
    Assembly(Vec<Expr>),
    Unresolved(Vec<Expr>),
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Literal {
    Bool(bool),
    Int(i64),
    Text(Box<str>),
    /// A number above those whose values matter, by its identity.
    Positive(u64),
    Other(u64),
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Cast {
    Number,
    Lossless,
    Address,
    Erase { concrete: Ty },
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Block {
    pub(crate) label: Option<Label>,
    pub(crate) locals: Vec<Local>,
    pub(crate) statements: Vec<Statement>,
    pub(crate) tail: Option<Box<Expr>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Statement {
    Let { pattern: Box<Pattern>, value: Expr, otherwise: Option<Box<Expr>> },
    Expr(Expr),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Arm {
    pub(crate) pattern: Pattern,
    pub(crate) guard: Option<Box<Expr>>,
    pub(crate) body: Expr,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Walk {
    pub(crate) label: Label,
    pub(crate) source: WalkSource,
    pub(crate) element: Local,
    pub(crate) body: Expr,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum WalkSource {
    Iterable(Expr),
    Pull(Expr),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Pattern {
    Wildcard,
    Bind { local: Local, mode: BindMode, inner: Option<Box<Pattern>> },
    Variant { variant: u32, variants: u32, count: u32, fields: Vec<(u32, Pattern)> },
    Deref(Box<Pattern>),
    Compare(Option<Literal>),
    Slice { elements: Vec<Pattern>, rest: Option<Box<Pattern>> },
    Or(Vec<Pattern>),
}

impl Body {
    /// The number of its expressions.
    pub(crate) fn size(&self) -> u32 {
        self.value.id.position + 1
    }
}

impl Statement {
    /// The expression that it evaluates first.
    pub(crate) fn value(&self) -> &Expr {
        let (Statement::Let { value, .. } | Statement::Expr(value)) = self;
        value
    }

    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let otherwise = if let Statement::Let { otherwise, .. } = self { otherwise.as_deref() } else { None };
        [self.value()].into_iter().chain(otherwise)
    }
}

impl Pattern {
    pub(crate) fn children(&self) -> Vec<&Pattern> {
        match self {
            Pattern::Wildcard | Pattern::Compare(_) => Vec::new(),
            Pattern::Bind { inner, .. } => inner.as_deref().into_iter().collect(),
            Pattern::Variant { fields, .. } => fields.iter().map(|(_, inner)| inner).collect(),
            Pattern::Deref(inner) => vec![inner],
            Pattern::Slice { elements, rest } => elements.iter().chain(rest.as_deref()).collect(),
            Pattern::Or(alternatives) => alternatives.iter().collect(),
        }
    }

    pub(crate) fn bound_locals(&self) -> Vec<Local> {
        let own = if let Pattern::Bind { local, .. } = self { Some(*local) } else { None };
        own.into_iter().chain(self.children().into_iter().flat_map(Pattern::bound_locals)).collect()
    }

    /// Whether it binds a variable by a mutable borrow, here or behind a pointer.
    pub(crate) fn binds_mutably(&self) -> bool {
        matches!(self, Pattern::Bind { mode: BindMode::Mutable, .. })
            || self.children().into_iter().any(Pattern::binds_mutably)
    }
}

impl Expr {
    /// Visits each direct operand. A closure's body is another function's, and is not visited.
    pub(crate) fn for_each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        use ExprKind::*;
        match &self.kind {
            Local(_) | Static(_) | Literal(_) | Function(_) | Constructor { .. } => {}
            Temporary(_, one) | Deref(one) | Await(one) | Unary(_, one) | Cast(_, one) => visit(one),
            Field { base: one, .. } | Borrow { place: one, .. } | Test { place: one, .. } => visit(one),
            Loop { body, .. } => visit(body),
            Index { base: first, index: second }
            | Binary(_, first, second)
            | And(first, second)
            | Or(first, second) => [&**first, second].into_iter().for_each(visit),
            Assign { place, value } | Update { place, value, .. } => [&**value, place].into_iter().for_each(visit),
            Array(all) | Closure { captures: all, .. } | Assembly(all) | Unresolved(all) => all.iter().for_each(visit),
            Call { args, .. } => args.iter().for_each(visit),
            Construct { fields, .. } => fields.iter().for_each(|(_, field)| visit(field)),
            CallValue { callee, args } => [&**callee].into_iter().chain(args).for_each(visit),
            If { condition, then, otherwise } => {
                [&**condition, then].into_iter().chain(otherwise.as_deref()).for_each(visit)
            }
            Match { scrutinee, arms } => {
                visit(scrutinee);
                arms.iter().flat_map(|arm| arm.guard.as_deref().into_iter().chain([&arm.body])).for_each(visit);
            }
            Block(block) => {
                block.statements.iter().flat_map(Statement::expressions).chain(block.tail.as_deref()).for_each(visit)
            }
            Walk(walk) => {
                let (WalkSource::Iterable(source) | WalkSource::Pull(source)) = &walk.source;
                [source, &walk.body].into_iter().for_each(visit);
            }
            Break { value, .. } | Return(value) => value.as_deref().into_iter().for_each(visit),
        }
    }

    /// Visits the expression and all those inside it, operands first.
    pub(crate) fn for_each_inside<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.for_each_child(&mut |child| child.for_each_inside(visit));
        visit(self);
    }

    /// The place that the expression itself writes, or lends out to be written.
    pub(crate) fn written_place(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Assign { place, .. } | ExprKind::Update { place, .. } => Some(place),
            ExprKind::Borrow { place, mutable: true } => Some(place),
            ExprKind::Test { place, pattern } => pattern.binds_mutably().then_some(place),
            ExprKind::Match { scrutinee, arms } => {
                arms.iter().any(|it| it.pattern.binds_mutably()).then_some(scrutinee)
            }
            _ => None,
        }
    }

    /// The variable, static or other expression that a place is a part of, or is reached through.
    pub(crate) fn root(&self) -> &Expr {
        match &self.kind {
            ExprKind::Field { base, .. } | ExprKind::Deref(base) | ExprKind::Index { base, .. } => base.root(),
            _ => self,
        }
    }

    /// The expression inside shared borrows and braces.
    pub(crate) fn bare(&self) -> &Expr {
        match &self.kind {
            ExprKind::Borrow { place: inner, mutable: false } | ExprKind::Temporary(_, inner) => inner.bare(),
            ExprKind::Block(block) if block.statements.is_empty() && block.label.is_none() => {
                block.tail.as_deref().map_or(self, Expr::bare)
            }
            _ => self,
        }
    }

    /// The expression that yields the value of nested blocks.
    pub(crate) fn tail(&self) -> &Expr {
        match &self.kind {
            ExprKind::Block(block) => block.tail.as_deref().map_or(self, Expr::tail),
            _ => self,
        }
    }

    /// The call that an iteration of a loop starts with.
    pub(crate) fn first_call(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Call { .. } => Some(self),
            ExprKind::Await(call) => matches!(call.kind, ExprKind::Call { .. }).then_some(self),
            ExprKind::Temporary(_, first)
            | ExprKind::Test { place: first, .. }
            | ExprKind::If { condition: first, .. }
            | ExprKind::Match { scrutinee: first, .. } => first.first_call(),
            ExprKind::Block(block) => {
                block.statements.first().map(Statement::value).or(block.tail.as_deref())?.first_call()
            }
            _ => None,
        }
    }

    pub(crate) fn is_variable_or_field(&self) -> bool {
        match &self.kind {
            ExprKind::Local(_) => true,
            ExprKind::Field { base, .. } | ExprKind::Deref(base) => base.is_variable_or_field(),
            _ => false,
        }
    }
}
