//! Function bodies: typed trees with structured control flow.
//!
//! Everything implicit in the source is explicit here: auto-deref and auto-ref, binding modes,
//! overloaded operators and indexing (which are calls), coercions and closure captures.
//!
//! A shared reference and a `Box` stand for the value behind them, which cannot change while they
//! exist except inside a cell. So dereferencing one leaves no node, only a new type on the operand,
//! and [`ExprKind::Deref`] and [`Pattern::Deref`] appear for `&mut` and raw pointers alone.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::{Annotation, FnId, Gap, Instance, Label, Local, Span, StaticId, Ty};

#[derive(Clone, Debug)]
pub struct Body {
    /// The first `params` locals are the parameters; `value` starts by matching any patterns.
    ///
    /// A closure's first parameter is a `&mut` to the tuple of its captures, whichever `Fn` trait
    /// it implements. An `async` block is a closure with no other parameter, and the body of an
    /// `async fn` is such a block that captures every parameter by value.
    pub locals: Vec<LocalDecl>,
    pub params: u32,
    pub value: Expr,
    /// What did not resolve. A function's list includes that of its closures, whose own is empty.
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug)]
pub struct LocalDecl {
    pub ty: Ty,
    /// The qualifier on the `let` that binds it.
    pub annotation: Option<Annotation>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub span: Span,
}

/// The first six kinds are places. A place used as a value is copied or moved.
#[derive(Clone, Debug)]
pub enum ExprKind {
    Local(Local),
    Static(StaticId),
    /// Stores a value in a fresh local so that it can be used as a place. The local belongs to the
    /// block around the enclosing statement, or to the body's outermost block.
    Temporary(Local, Box<Expr>),
    /// A field of a struct, tuple or union, or a capture. The base is a place.
    Field {
        base: Box<Expr>,
        index: u32,
        count: u32,
    },
    /// The target of a `&mut` or a raw pointer. The operand is a place.
    Deref(Box<Expr>),
    /// One element of a slice or array, by number. The base is a place.
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },

    Literal(Literal),
    /// `&`, `&mut`, `&raw const` or `&raw mut` of a place. A shared borrow may have any operand.
    Borrow {
        place: Box<Expr>,
        mutable: bool,
    },
    /// A tuple, struct or variant, with every field in the order of evaluation. Fields that
    /// `..base` supplies are read from the base. A union has its one given field.
    Construct {
        variant: u32,
        count: u32,
        fields: Vec<(u32, Expr)>,
    },
    /// `[a, b]`, or `[a; n]` with its one operand.
    Array(Vec<Expr>),
    /// A function used as a value.
    Function(Instance),
    /// A tuple struct or variant used as a function value.
    Constructor {
        variant: u32,
    },
    /// Whole variables are captured: by a mutable borrow if the variable is declared `mut` or is
    /// bound late and the closure is not `move`, and otherwise by value. A variable that a closure
    /// only borrows is wrapped in a shared `Borrow`, so that it does not count as moved.
    Closure {
        body: FnId,
        captures: Vec<Expr>,
    },
    /// A call of a named function. A trait method is named by the trait's declaration. Using a
    /// constant is a call of its initialiser without arguments.
    Call {
        callee: Instance,
        args: Vec<Expr>,
    },
    /// A call of a closure or function pointer. The callee is a place, behind any references.
    CallValue {
        callee: Box<Expr>,
        args: Vec<Expr>,
    },
    Await(Box<Expr>),
    /// `!` or `-` on a built-in type.
    Unary(UnaryOp, Box<Expr>),
    /// An operator on numbers, `bool` or `char`, or on shared references to them.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Cast(Cast, Box<Expr>),
    Assign {
        place: Box<Expr>,
        value: Box<Expr>,
    },
    /// `place op= value` on a built-in type.
    Update {
        op: BinaryOp,
        place: Box<Expr>,
        value: Box<Expr>,
    },

    /// Whether a place matches, binding the pattern's variables if so: the condition of `if let`.
    Test {
        place: Box<Expr>,
        pattern: Pattern,
    },
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    /// The scrutinee is a place. `?` is a match on `Try::branch`.
    Match {
        scrutinee: Box<Expr>,
        arms: Vec<Arm>,
    },
    Block(Block),
    /// Repeats until a break. `continue` is a break out of a labelled block around the body.
    Loop {
        label: Label,
        body: Box<Expr>,
    },
    Walk(Box<Walk>),
    Break {
        label: Label,
        value: Option<Box<Expr>>,
    },
    Return(Option<Box<Expr>>),

    /// `asm!`, with its inputs and a mutable borrow of each output.
    Assembly(Vec<Expr>),
    /// Something in [`Body::gaps`], with whichever operands could be lowered.
    Unresolved(Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Bool(bool),
    /// An integer or a `char`.
    Int(i128),
    /// A string. The template of `format_args!` is its text with `{}` for each placeholder.
    Text(Rc<str>),
    /// Any other literal, by a hash of its value.
    Other(u64),
    /// A value that is fixed at compile time but not known here, such as a constant parameter or a
    /// constant of a dependency that takes no call.
    Fixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum UnaryOp {
    Not,
    Negate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// The casts and coercions that matter. The others, such as array to slice, leave no node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    /// Between numbers, or from an enum, `bool` or `char` to a number.
    Number,
    /// To an integer type with at least as many bits, so that different values stay different.
    Lossless,
    /// From a pointer or function to its address.
    Address,
    /// From a pointer to `concrete` to a pointer to a trait object, as with `&T` or `Box<T>`.
    Erase { concrete: Ty },
}

#[derive(Clone, Debug)]
pub struct Block {
    pub label: Option<Label>,
    /// The variables and temporaries that end with the block, in order of declaration. Every local
    /// but the parameters belongs to exactly one block. The variables of an arm, an `if let` or a
    /// loop's pattern belong to a block inside the nearest loop, if there is one.
    pub locals: Vec<Local>,
    pub statements: Vec<Statement>,
    pub tail: Option<Box<Expr>>,
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// With a pattern that is one variable bound by value, `value` is any expression. Otherwise it
    /// is a place. A `let` without a value leaves no statement.
    Let {
        pattern: Pattern,
        value: Expr,
        otherwise: Option<Expr>,
    },
    Expr(Expr),
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

/// A loop over the elements of something, kept whole so that its effects can be compared across
/// iterations.
#[derive(Clone, Debug)]
pub struct Walk {
    pub label: Label,
    pub source: WalkSource,
    /// Holds each element in turn. It belongs to the walk, not to a block.
    pub element: Local,
    /// Starts by matching the loop's pattern against `element`.
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub enum WalkSource {
    /// The operand of `for`, before `into_iter`.
    Iterable(Expr),
    /// The call in `while let Some(pattern) = call`, made before each iteration. The pattern is
    /// irrefutable, and the call's one argument is a mutable borrow.
    Pull(Expr),
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Wildcard,
    Bind {
        local: Local,
        mode: BindMode,
        inner: Option<Box<Pattern>>,
    },
    /// A tuple, struct or variant: `variant` of `variants`, with `count` fields in all.
    Variant {
        variant: u32,
        variants: u32,
        count: u32,
        fields: Vec<(u32, Pattern)>,
    },
    Deref(Box<Pattern>),
    /// A literal, or with `None` a range or a constant.
    Compare(Option<Literal>),
    /// `rest` is present if the pattern has `..`.
    Slice {
        elements: Vec<Pattern>,
        rest: Option<Box<Pattern>>,
    },
    Or(Vec<Pattern>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BindMode {
    Value,
    Shared,
    Mutable,
}

impl Expr {
    /// Visits the expression and all those inside it, operands first.
    #[doc(hidden)]
    pub fn for_each_inside<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.for_each_child(&mut |child| child.for_each_inside(visit));
        visit(self);
    }

    /// Visits each direct operand. A closure's body is another function's, and is not visited.
    pub fn for_each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        use ExprKind::*;
        match &self.kind {
            Local(_) | Static(_) | Literal(_) | Function(_) | Constructor { .. } => {}
            Temporary(_, one)
            | Field { base: one, .. }
            | Deref(one)
            | Borrow { place: one, .. }
            | Await(one)
            | Unary(_, one)
            | Cast(_, one)
            | Test { place: one, .. }
            | Loop { body: one, .. } => visit(one),
            Index { base: first, index: second }
            | Binary(_, first, second)
            | Assign { place: first, value: second }
            | Update { place: first, value: second, .. }
            | And(first, second)
            | Or(first, second) => [&**first, second].into_iter().for_each(visit),
            Array(all) | Closure { captures: all, .. } | Call { args: all, .. } | Assembly(all) | Unresolved(all) => {
                all.iter().for_each(visit)
            }
            Construct { fields, .. } => fields.iter().for_each(|(_, field)| visit(field)),
            CallValue { callee, args } => [&**callee].into_iter().chain(args).for_each(visit),
            If { condition, then, otherwise } => {
                [&**condition, then].into_iter().chain(otherwise.as_deref()).for_each(visit)
            }
            Match { scrutinee, arms } => {
                visit(scrutinee);
                arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body])).for_each(visit);
            }
            Block(block) => {
                for statement in &block.statements {
                    match statement {
                        Statement::Let { value, otherwise, .. } => {
                            [value].into_iter().chain(otherwise).for_each(&mut *visit)
                        }
                        Statement::Expr(expr) => visit(expr),
                    }
                }
                block.tail.as_deref().into_iter().for_each(visit);
            }
            Walk(walk) => {
                let (WalkSource::Iterable(source) | WalkSource::Pull(source)) = &walk.source;
                [source, &walk.body].into_iter().for_each(visit);
            }
            Break { value, .. } | Return(value) => value.as_deref().into_iter().for_each(visit),
        }
    }
}
