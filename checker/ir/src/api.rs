//! A library as its callers see it, in enough detail to write code that calls it.

use std::rc::Rc;

use crate::{AdtId, CrateId, FnId, Item, Program, TraitId};

/// What `explore` may ask, besides the questions of the engine.
pub trait Api: Program {
    /// The selected libraries, one for each package.
    fn libraries(&self) -> Vec<CrateId>;
    /// What is hidden from the documentation is left out, and so are destructors and derived code.
    fn exports(&self, library: CrateId) -> Exports;
    fn data(&self, id: AdtId) -> Rc<Data>;
    /// The shortest path to a type or a trait, for a crate that depends on `library`.
    fn path(&self, library: CrateId, item: Item) -> Option<Path>;
    /// Whether the trait is implemented. A type that cannot be described is taken to have it.
    fn holds(&self, bound: &Bound) -> bool;
    /// An associated type of the trait or of one of its supertraits.
    fn associated(&self, bound: &Bound, name: &str) -> Type;
}

#[derive(Default)]
pub struct Exports {
    pub functions: Vec<Export>,
    /// The data types that have a path, or an alias that has one.
    pub types: Vec<AdtId>,
    /// The library's impls of exported traits.
    pub impls: Vec<Bound>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    pub text: String,
    /// It starts at a dependency of the library, which a caller may not have.
    pub is_indirect: bool,
}

/// A function, a method at one impl, or a constant.
#[derive(Clone, Debug)]
pub struct Export {
    pub id: FnId,
    /// As it is written in code.
    pub name: String,
    pub home: Home,
    /// What [`Type::Param`] counts: those of the impl, and then its own.
    pub generics: Vec<Generic>,
    pub bounds: Vec<Bound>,
    pub inputs: Vec<Input>,
    pub result: Type,
    pub has_self: bool,
    pub is_constant: bool,
    pub is_unsafe: bool,
    /// Its own, and those of the trait's declaration.
    pub docs: String,
}

#[derive(Clone, Debug)]
pub enum Home {
    /// With the path of the function itself.
    Module(String),
    Type(Type),
    Impl(Bound),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Generic {
    /// It belongs to the function, and not to the impl.
    pub is_own: bool,
    /// It is written as `impl Trait`, so a call cannot name it.
    pub is_anonymous: bool,
    pub is_const: bool,
    pub is_static: bool,
}

/// A parameter. The flags are about the lifetime of its outermost reference.
#[derive(Clone, Debug)]
pub struct Input {
    pub ty: Type,
    /// The result may go on borrowing.
    pub lends: bool,
    /// Another argument may go on borrowing.
    pub is_kept: bool,
    pub is_static: bool,
}

/// A type without its lifetimes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// `bool`, `char`, `str` or a number.
    Primitive(String),
    Tuple(Vec<Type>),
    Slice(Box<Type>),
    /// The element and the length.
    Array(Box<Type>, Box<Type>),
    Ref {
        target: Box<Type>,
        mutable: bool,
    },
    /// With the arguments for its types and constants, defaults included.
    Data(AdtId, Vec<Type>),
    Const(u64),
    /// A function pointer.
    Function(Vec<Type>, Box<Type>),
    /// A trait object. `Self` is unknown in these bounds and the next.
    Object(Vec<Bound>),
    /// An `impl Trait` or a future, with the number of its declaration and what it captures.
    Hidden(u32, Vec<Type>, Vec<Bound>),
    Param(u32),
    Associated(Box<Bound>, String),
    /// A raw pointer, `!`, or what did not resolve.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bound {
    pub id: TraitId,
    /// `Self` first.
    pub args: Vec<Type>,
    /// The associated types that it fixes.
    pub equals: Vec<(String, Type)>,
}

#[derive(Clone, Debug)]
pub struct Data {
    pub is_union: bool,
    /// For each parameter that is no lifetime.
    pub defaults: Vec<Option<Type>>,
    /// In the order of [`Adt::variants`](crate::Adt::variants).
    pub variants: Vec<Shape>,
    /// Its `Debug` comes from the compiler's derive, and so shows every field.
    pub has_derived_debug: bool,
    pub docs: String,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub name: String,
    /// `S` and `S(..)`, as against `S { .. }`.
    pub is_positional: bool,
    pub is_unit: bool,
    /// Another crate may not construct it.
    pub is_closed: bool,
    pub fields: Vec<Member>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub ty: Type,
    pub is_public: bool,
}

impl Type {
    pub fn primitive(name: &str) -> Type {
        Type::Primitive(name.to_owned())
    }

    pub fn unit() -> Type {
        Type::Tuple(Vec::new())
    }

    pub fn shared(self) -> Type {
        Type::Ref { target: Box::new(self), mutable: false }
    }

    pub fn exclusive(self) -> Type {
        Type::Ref { target: Box::new(self), mutable: true }
    }

    /// What is behind any references.
    pub fn peeled(&self) -> &Type {
        match self {
            Type::Ref { target, .. } => target.peeled(),
            other => other,
        }
    }

    pub fn children(&self) -> Vec<&Type> {
        match self {
            Type::Primitive(_) | Type::Const(_) | Type::Param(_) | Type::Unknown => Vec::new(),
            Type::Tuple(all) | Type::Data(_, all) | Type::Hidden(_, all, _) => all.iter().collect(),
            Type::Slice(one) | Type::Ref { target: one, .. } => vec![one],
            Type::Array(element, length) => vec![element, length],
            Type::Function(inputs, result) => inputs.iter().chain([&**result]).collect(),
            Type::Object(bounds) => bounds.iter().flat_map(|it| it.types().skip(1)).collect(),
            Type::Associated(bound, _) => bound.types().collect(),
        }
    }

    pub fn any(&self, test: &impl Fn(&Type) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|it| it.any(test))
    }

    /// Rebuilds it from the leaves up.
    pub fn map(&self, change: &impl Fn(Type) -> Type) -> Type {
        let one = |ty: &Type| Box::new(ty.map(change));
        let all = |types: &[Type]| types.iter().map(|it| it.map(change)).collect();
        let bounds = |bounds: &[Bound]| bounds.iter().map(|it| it.map(change)).collect();
        change(match self {
            Type::Primitive(_) | Type::Const(_) | Type::Param(_) | Type::Unknown => self.clone(),
            Type::Tuple(fields) => Type::Tuple(all(fields)),
            Type::Slice(element) => Type::Slice(one(element)),
            Type::Array(element, length) => Type::Array(one(element), one(length)),
            Type::Ref { target, mutable } => Type::Ref { target: one(target), mutable: *mutable },
            Type::Data(id, args) => Type::Data(*id, all(args)),
            Type::Function(inputs, result) => Type::Function(all(inputs), one(result)),
            Type::Object(own) => Type::Object(bounds(own)),
            Type::Hidden(number, args, own) => Type::Hidden(*number, all(args), bounds(own)),
            Type::Associated(bound, name) => Type::Associated(Box::new(bound.map(change)), name.clone()),
        })
    }
}

impl Bound {
    pub fn of(id: TraitId, args: impl Into<Vec<Type>>) -> Bound {
        Bound { id, args: args.into(), equals: Vec::new() }
    }

    pub fn types(&self) -> impl Iterator<Item = &Type> {
        self.args.iter().chain(self.equals.iter().map(|(_, ty)| ty))
    }

    pub fn equal(&self, name: &str) -> Option<&Type> {
        self.equals.iter().find(|(it, _)| it == name).map(|(_, ty)| ty)
    }

    pub fn map(&self, change: &impl Fn(Type) -> Type) -> Bound {
        Bound {
            id: self.id,
            args: self.args.iter().map(|it| it.map(change)).collect(),
            equals: self.equals.iter().map(|(name, ty)| (name.clone(), ty.map(change))).collect(),
        }
    }
}
