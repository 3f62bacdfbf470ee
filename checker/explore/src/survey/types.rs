//! Questions about types, which the front end's trait solver answers where it can.

use std::cell::RefCell;
use std::collections::BTreeMap;

use det_check_ir::api::{Api, Bound, Member, Shape, Type};
use det_check_ir::{AdtId, CrateId, CrateKind, Item, TraitId};

pub(super) struct Types<'a> {
    pub(super) api: &'a dyn Api,
    pub(super) library: CrateId,
    items: RefCell<BTreeMap<String, Option<Item>>>,
    answers: RefCell<BTreeMap<Bound, bool>>,
}

impl<'a> Types<'a> {
    pub(super) fn new(api: &'a dyn Api, library: CrateId) -> Types<'a> {
        Types { api, library, items: RefCell::default(), answers: RefCell::default() }
    }

    /// A type of std, such as `vec::Vec`, with the defaults for the arguments that are left out.
    pub(super) fn std(&self, path: &str, args: impl Into<Vec<Type>>) -> Type {
        let (Some(Item::Adt(id)), mut args) = (self.item(path), args.into()) else { return Type::Unknown };
        for default in self.api.data(id).defaults.iter().skip(args.len()) {
            args.push(default.as_ref().map_or(Type::Unknown, |it| self.substitute(it, &args)));
        }
        Type::Data(id, args)
    }

    pub(super) fn vec(&self, element: Type) -> Type {
        self.std("vec::Vec", [element])
    }

    pub(super) fn string(&self) -> Type {
        self.std("string::String", [])
    }

    /// Serde's own, which needs no crate for a format.
    pub(super) fn text_deserializer(&self) -> Option<Type> {
        let find = |name: &str| match self.api.lookup(&format!("serde::de::value::{name}")).first() {
            Some(Item::Adt(id)) => Some(*id),
            _ => None,
        };
        Some(Type::Data(find("StrDeserializer")?, vec![Type::Data(find("Error")?, Vec::new())]))
    }

    /// The arguments, if it is that type of std.
    pub(super) fn args_of<'t>(&self, ty: &'t Type, path: &str) -> Option<&'t [Type]> {
        let Type::Data(id, args) = ty else { return None };
        (self.item(path) == Some(Item::Adt(*id))).then_some(args)
    }

    pub(super) fn is(&self, ty: &Type, paths: &[&str]) -> bool {
        paths.iter().any(|path| self.args_of(ty, path).is_some())
    }

    /// The name of a trait of std, or nothing.
    pub(super) fn std_name(&self, id: TraitId) -> String {
        let declared = self.api.trait_(id);
        if self.api.krate(declared.krate).kind == CrateKind::Standard { declared.name.clone() } else { String::new() }
    }

    pub(super) fn is_callable(&self, id: TraitId) -> bool {
        matches!(self.std_name(id).as_str(), "Fn" | "FnMut" | "FnOnce")
    }

    pub(super) fn is_std(&self, id: AdtId) -> bool {
        self.api.krate(self.api.adt(id).krate).kind == CrateKind::Standard
    }

    pub(super) fn is_own(&self, ty: &Type) -> bool {
        match ty {
            Type::Data(id, _) => self.api.krate(self.api.adt(*id).krate).in_workspace,
            other => matches!(other, Type::Hidden(..)),
        }
    }

    pub(super) fn is_sized(&self, ty: &Type) -> bool {
        match ty {
            Type::Primitive(name) => name != "str",
            Type::Slice(_) | Type::Object(_) => false,
            Type::Data(id, _) if self.is_std(*id) => !self.is(ty, &["path::Path", "ffi::OsStr", "ffi::CStr"]),
            Type::Data(id, args) => {
                let data = self.api.data(*id);
                let last = data.variants.first().and_then(|it| it.fields.last());
                last.is_none_or(|it| self.is_sized(&self.substitute(&it.ty, args)))
            }
            _ => true,
        }
    }

    pub(super) fn is_copy(&self, ty: &Type) -> bool {
        match ty {
            Type::Ref { mutable, .. } => !mutable,
            Type::Function(..) => true,
            _ => {
                !ty.any(&|it| matches!(it, Type::Hidden(..) | Type::Object(_) | Type::Function(..)))
                    && self.implements(ty, "marker::Copy", [])
            }
        }
    }

    pub(super) fn may_borrow(&self, ty: &Type) -> bool {
        match ty {
            Type::Function(..) => false,
            Type::Ref { .. } | Type::Hidden(..) | Type::Object(_) => true,
            Type::Data(id, _) if self.api.adt(*id).borrows => true,
            _ => ty.children().into_iter().any(|it| self.may_borrow(it)),
        }
    }

    /// `rest` has the trait's arguments after `Self`.
    pub(super) fn bound(&self, ty: &Type, path: &str, rest: impl Into<Vec<Type>>) -> Option<Bound> {
        let Some(Item::Trait(id)) = self.item(path) else { return None };
        Some(Bound::of(id, [vec![ty.clone()], rest.into()].concat()))
    }

    pub(super) fn implements(&self, ty: &Type, path: &str, rest: impl Into<Vec<Type>>) -> bool {
        self.bound(ty, path, rest).is_some_and(|it| self.holds(&it))
    }

    /// An associated type of a trait of std, if the type implements that.
    pub(super) fn output(&self, ty: &Type, path: &str, name: &str) -> Option<Type> {
        let bound = self.bound(ty, path, []).filter(|it| self.holds(it))?;
        Some(self.associated(&bound, name)).filter(is_known)
    }

    pub(super) fn holds(&self, bound: &Bound) -> bool {
        let is_listed = |it: &Bound| it.id == bound.id || self.api.trait_(it.id).supertraits.contains(&bound.id);
        match &bound.args[0] {
            subject if self.declared(subject).iter().any(is_listed) => true,
            Type::Function(inputs, _) if self.is_callable(bound.id) => {
                bound.args.get(1) == Some(&Type::Tuple(inputs.clone()))
            }
            Type::Function(..) => {
                let markers = ["Copy", "Clone", "Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"];
                markers.contains(&self.std_name(bound.id).as_str())
            }
            Type::Hidden(..) | Type::Object(_) | Type::Unknown => false,
            _ => {
                let question = Bound::of(bound.id, bound.args.clone());
                *self.answers.borrow_mut().entry(question).or_insert_with_key(|it| self.api.holds(it))
            }
        }
    }

    pub(super) fn associated(&self, bound: &Bound, name: &str) -> Type {
        let declared = self.declared(&bound.args[0]).iter().find_map(|it| it.equal(name));
        match (&bound.args[0], declared) {
            (_, Some(ty)) => ty.clone(),
            (Type::Function(_, result), _) => (**result).clone(),
            _ if bound.args.iter().any(has_params) => Type::Associated(Box::new(bound.clone()), name.to_owned()),
            _ => self.api.associated(bound, name),
        }
    }

    /// A parameter without an argument stays.
    pub(super) fn substitute(&self, ty: &Type, args: &[Type]) -> Type {
        ty.map(&|it| match it {
            Type::Param(index) => args.get(index as usize).cloned().unwrap_or(it),
            Type::Associated(bound, name) => self.associated(&bound, &name),
            other => other,
        })
    }

    pub(super) fn substitute_bound(&self, bound: &Bound, args: &[Type]) -> Bound {
        Bound {
            id: bound.id,
            args: bound.args.iter().map(|it| self.substitute(it, args)).collect(),
            equals: bound.equals.iter().map(|(name, it)| (name.clone(), self.substitute(it, args))).collect(),
        }
    }

    /// The variants of a data type, with its arguments in their fields.
    pub(super) fn shapes(&self, id: AdtId, args: &[Type]) -> Vec<Shape> {
        let member = |it: &Member| Member { ty: self.substitute(&it.ty, args), ..it.clone() };
        let shape = |it: &Shape| Shape { fields: it.fields.iter().map(member).collect(), ..it.clone() };
        self.api.data(id).variants.iter().map(shape).collect()
    }

    /// The traits that a type says it has, since the solver cannot be asked about it.
    fn declared<'t>(&self, ty: &'t Type) -> &'t [Bound] {
        match ty {
            Type::Hidden(_, _, bounds) | Type::Object(bounds) => bounds,
            Type::Ref { target, .. } => self.declared(target),
            _ => {
                self.args_of(ty, "boxed::Box").or(self.args_of(ty, "pin::Pin")).map_or(&[], |it| self.declared(&it[0]))
            }
        }
    }

    fn item(&self, path: &str) -> Option<Item> {
        if let Some(known) = self.items.borrow().get(path) {
            return *known;
        }
        let item = self.api.lookup(&format!("std::{path}")).into_iter().find(|it| !matches!(it, Item::Function(_)));
        self.items.borrow_mut().insert(path.to_owned(), item);
        item
    }
}

pub(super) fn text() -> Type {
    Type::primitive("str").shared()
}

pub(super) fn bytes() -> Type {
    Type::Slice(Box::new(Type::primitive("u8"))).shared()
}

pub(super) fn has_params(ty: &Type) -> bool {
    ty.any(&|it| matches!(it, Type::Param(_)))
}

pub(super) fn is_known(ty: &Type) -> bool {
    !ty.any(&|it| matches!(it, Type::Param(_) | Type::Associated(..) | Type::Unknown))
}

/// Gives the parameters in `pattern` the types that make it `ty`. An unassigned parameter stands for itself in `args`.
pub(super) fn unify(pattern: &Type, ty: &Type, args: &mut [Type]) -> bool {
    let are_alike = match (pattern, ty) {
        (Type::Param(index), _) => {
            let Some(assigned) = args.get_mut(*index as usize) else { return false };
            if assigned == pattern {
                *assigned = ty.clone();
            }
            return assigned == ty;
        }
        (Type::Associated(..), _) => return true,
        (Type::Data(left, _), Type::Data(right, _)) => left == right,
        (Type::Ref { mutable: left, .. }, Type::Ref { mutable: right, .. }) => left == right,
        (Type::Tuple(_) | Type::Slice(_) | Type::Array(..) | Type::Function(..) | Type::Object(_), _) => {
            std::mem::discriminant(pattern) == std::mem::discriminant(ty)
        }
        _ => return pattern == ty,
    };
    let (patterns, types) = (pattern.children(), ty.children());
    are_alike
        && patterns.len() == types.len()
        && patterns.into_iter().zip(types).all(|(left, right)| unify(left, right, args))
}
