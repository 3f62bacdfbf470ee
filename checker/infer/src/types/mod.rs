//! Questions about types, answered from the program and the specs.

mod content;

use std::cell::RefCell;
use std::rc::Rc;

use det_check_ir::spec::{Arrangement, Class, Role, TypeProperties};
use det_check_ir::{AdtId, CrateId, CrateKind, FnId, Instance, Owner, Rule, Sink, TraitId, Ty, TyKind, TypeArgs};
use rustc_hash::FxHashMap;

pub(crate) use content::Content;

use crate::domain::{Field, Kinds};
use crate::engine::Engine;

type Fields = Rc<[(Field, Ty)]>;

#[derive(Default)]
pub(crate) struct TypeCache {
    holds: RefCell<FxHashMap<(Ty, Content), bool>>,
    pub(crate) room: RefCell<FxHashMap<Ty, Kinds>>,
    fields: RefCell<FxHashMap<Ty, Option<Fields>>>,
    substituted: RefCell<FxHashMap<(Ty, TypeArgs), Ty>>,
}

impl Engine<'_> {
    pub(crate) fn kind(&self, ty: Ty) -> TyKind {
        self.program.kind(ty)
    }

    pub(crate) fn substitute(&self, ty: Ty, args: &TypeArgs) -> Ty {
        if args.is_empty() {
            return ty;
        }
        let key = (ty, args.clone());
        if let Some(known) = self.types.substituted.borrow().get(&key) {
            return *known;
        }
        let substituted = self.program.substitute(ty, args);
        self.types.substituted.borrow_mut().insert(key, substituted);
        substituted
    }

    pub(crate) fn substitute_all(&self, types: &TypeArgs, args: &TypeArgs) -> TypeArgs {
        if args.is_empty() { types.clone() } else { types.iter().map(|ty| self.substitute(*ty, args)).collect() }
    }

    pub(crate) fn properties(&self, ty: Ty) -> TypeProperties {
        match self.kind(ty) {
            TyKind::Adt(id, _) => self.library.properties(id).unwrap_or_default(),
            TyKind::Slice(_) => TypeProperties { class: Class::Sequence, ..TypeProperties::default() },
            TyKind::Str => TypeProperties { class: Class::Text, ..TypeProperties::default() },
            _ => TypeProperties::default(),
        }
    }

    pub(crate) fn class(&self, ty: Ty) -> Class {
        self.properties(ty).class
    }

    pub(crate) fn type_args(&self, ty: Ty) -> TypeArgs {
        match self.kind(ty) {
            TyKind::Adt(_, args) | TyKind::Tuple(args) => args,
            TyKind::Slice(inner) | TyKind::Ref { target: inner, .. } | TyKind::RawPointer(inner) => [inner].into(),
            _ => [].into(),
        }
    }

    pub(crate) fn type_arg(&self, ty: Ty, index: usize) -> Ty {
        self.type_args(ty).get(index).copied().unwrap_or(self.unknown)
    }

    /// The type behind shared references and transparent pointers, which values do not show.
    pub(crate) fn peeled(&self, ty: Ty) -> Ty {
        match self.kind(ty) {
            TyKind::Ref { target, mutable: false } => self.peeled(target),
            TyKind::Adt(_, args) if matches!(self.class(ty), Class::Pointer { .. }) && !args.is_empty() => {
                self.peeled(args[0])
            }
            _ => ty,
        }
    }

    /// The target, if values of the type are pointers.
    pub(crate) fn pointee(&self, ty: Ty) -> Option<Ty> {
        let ty = self.peeled(ty);
        match self.kind(ty) {
            TyKind::Ref { target, .. } => Some(target),
            TyKind::Adt(..) if self.class(ty) == Class::Guard => Some(self.type_arg(ty, 0)),
            _ => None,
        }
    }

    /// The type behind every kind of reference.
    pub(crate) fn referent(&self, ty: Ty) -> Ty {
        self.pointee(ty).map_or_else(|| self.peeled(ty), |target| self.referent(target))
    }

    pub(crate) fn reference(&self, target: Ty, mutable: bool) -> Ty {
        self.program.make_type(TyKind::Ref { target, mutable })
    }

    pub(crate) fn slice(&self, element: Ty) -> Ty {
        self.program.make_type(TyKind::Slice(element))
    }

    pub(crate) fn element_type(&self, ty: Ty) -> Ty {
        let ty = self.peeled(ty);
        if let Some(target) = self.pointee(ty).map(|target| self.peeled(target)) {
            let element = self.element_type(target);
            return match self.class(target) {
                Class::Sequence | Class::Optional { .. } => self.reference(element, true),
                Class::Map(_) => {
                    let parts = [self.type_arg(element, 0), self.reference(self.type_arg(element, 1), true)];
                    self.program.make_type(TyKind::Tuple(parts.into()))
                }
                _ => element,
            };
        }
        match self.class(ty) {
            Class::Map(_) if self.type_args(ty).len() >= 2 => {
                self.program.make_type(TyKind::Tuple(self.type_args(ty)[..2].into()))
            }
            Class::Sequence | Class::Heap | Class::Set(_) | Class::Optional { .. } => {
                let first = self.type_arg(ty, 0);
                // An inline vector names its storage, not its element.
                let inline = matches!(self.kind(first), TyKind::Slice(_)) && matches!(self.kind(ty), TyKind::Adt(..));
                self.program.item_type(ty).filter(|_| inline).unwrap_or(first)
            }
            _ => self.program.item_type(ty).unwrap_or(self.unknown),
        }
    }

    pub(crate) fn is_local(&self, krate: CrateId) -> bool {
        self.program.krate(krate).in_workspace
    }

    pub(crate) fn is_local_adt(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Adt(id, _) if self.is_local(self.program.adt(id).krate))
    }

    /// Whether a function of this crate that has no spec is known to only pass on what it is given.
    pub(crate) fn is_specified(&self, krate: CrateId) -> bool {
        let krate = self.program.krate(krate);
        krate.kind == CrateKind::Standard || self.specs.crates.contains(&krate.name)
    }

    pub(crate) fn is_integer(&self, ty: Ty) -> bool {
        let ty = self.referent(ty);
        matches!(self.kind(ty), TyKind::Int { .. } | TyKind::Bool | TyKind::Char) || self.properties(ty).integer
    }

    /// The fields of a type whose values show them: a tuple, an enum, or a struct that is the
    /// workspace's or hides nothing.
    pub(crate) fn fields(&self, ty: Ty) -> Option<Vec<(Field, Ty)>> {
        self.shared_fields(ty).map(|fields| fields.to_vec())
    }

    pub(crate) fn shared_fields(&self, ty: Ty) -> Option<Fields> {
        if let Some(known) = self.types.fields.borrow().get(&ty) {
            return known.clone();
        }
        let fields = match self.kind(ty) {
            TyKind::Tuple(types) => {
                Some((0..).zip(types.iter()).map(|(at, ty)| (Field::of_struct(at, types.len() as u32), *ty)).collect())
            }
            TyKind::Adt(id, args) if self.shows_fields(id) => Some(self.all_fields(id, &args).into()),
            _ => None,
        };
        self.types.fields.borrow_mut().insert(ty, fields.clone());
        fields
    }

    fn shows_fields(&self, id: AdtId) -> bool {
        let adt = self.program.adt(id);
        let class = self.library.properties(id).unwrap_or_default().class;
        let open = || adt.is_enum || adt.variants.iter().flat_map(|it| &it.fields).all(|field| field.public);
        matches!(class, Class::Opaque | Class::Optional { .. }) && (self.is_local(adt.krate) || open())
    }

    fn all_fields(&self, id: AdtId, args: &TypeArgs) -> Vec<(Field, Ty)> {
        let adt = self.program.adt(id);
        let only = adt.variants.len() == 1;
        let variants = (0..).zip(&adt.variants).flat_map(|(variant, declared)| {
            let count = declared.fields.len() as u32;
            (0..).zip(&declared.fields).map(move |(index, it)| (Field { variant, index, count, only }, it.ty))
        });
        variants.map(|(field, ty)| (field, self.substitute(ty, args))).collect()
    }

    pub(crate) fn has_one_variant(&self, ty: Ty) -> bool {
        !matches!(self.kind(ty), TyKind::Adt(id, _) if self.program.adt(id).variants.len() != 1)
    }

    /// The rule by which the order of a table of this type varies.
    pub(crate) fn table_source(&self, ty: Ty) -> Option<Rule> {
        let properties = self.properties(ty);
        let hasher = match properties.class {
            Class::Set(Arrangement::Hashed) => 1,
            Class::Map(Arrangement::Hashed) => 2,
            _ => return None,
        };
        properties.source.or_else(|| self.is_random_hasher(self.type_arg(ty, hasher)).then_some(Rule::HashOrder))
    }

    pub(crate) fn is_random_hasher(&self, ty: Ty) -> bool {
        let ty = self.referent(ty);
        let is_seeded = |ty: Ty| self.properties(ty).source.is_some();
        match self.kind(ty) {
            TyKind::Adt(_, args) if self.class(ty) == Class::FixedHasher => args.iter().copied().any(is_seeded),
            TyKind::Adt(..) if self.is_local_adt(ty) => {
                self.fields(ty).into_iter().flatten().any(|(_, field)| is_seeded(field))
            }
            _ => true,
        }
    }

    /// The sink behind a writer of this type, which may be wrapped in buffers.
    pub(crate) fn stream(&self, ty: Ty) -> Option<Sink> {
        match self.class(self.referent(ty)) {
            Class::Stream(sink) if sink != Sink::Api => Some(sink),
            _ => None,
        }
    }

    pub(crate) fn trait_of(&self, method: FnId) -> Option<TraitId> {
        match self.program.function(method).owner {
            Owner::Trait(id) => Some(id),
            _ => None,
        }
    }

    pub(crate) fn plays(&self, id: TraitId, role: Role) -> bool {
        self.library.role(role).iter().any(|method| self.trait_of(*method) == Some(id))
    }

    /// A trait method at `Self` and the trait's other arguments. Those not given are `Self` again,
    /// and the method's own are unknown.
    pub(crate) fn method_at(&self, method: FnId, types: &[Ty]) -> Instance {
        let count = self.program.function(method).type_params as usize;
        let is_binary = [Role::Eq, Role::PartialCmp].iter().any(|role| self.library.role(*role).contains(&method));
        let rest = if is_binary { types[0] } else { self.unknown };
        Instance { function: method, args: (0..count).map(|at| types.get(at).copied().unwrap_or(rest)).collect() }
    }

    /// The workspace's impl of a trait method.
    pub(crate) fn local_impl(&self, method: FnId, types: &[Ty]) -> Option<Instance> {
        self.program.resolve(method, &self.method_at(method, types).args)
    }

    pub(crate) fn role_impl(&self, role: Role, types: &[Ty]) -> Option<Instance> {
        self.library.role(role).iter().find_map(|method| self.local_impl(*method, types))
    }

    /// The last two parts of a function's path, such as `Instant::now`.
    pub(crate) fn short_name(&self, id: FnId) -> String {
        let function = self.program.function(id);
        let mut parts: Vec<_> = function.path.rsplit("::").take(2).collect();
        parts.reverse();
        parts.join("::")
    }

    pub(crate) fn type_name(&self, ty: Ty) -> String {
        match self.kind(ty) {
            TyKind::Adt(id, _) => self.program.adt(id).name.clone(),
            TyKind::Callable { .. } => "fn".to_owned(),
            _ => "*const _".to_owned(),
        }
    }
}
