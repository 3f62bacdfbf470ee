//! Questions about types, answered from the program and the specs.

use std::cell::RefCell;
use std::rc::Rc;

use det_check_ir::spec::{Arrangement, Class, Role, TraitClass, TypeProperties};
use det_check_ir::{Adt, AdtId, CrateId, CrateKind, FnId, Instance, Owner, Rule, Sink, TraitId, Ty, TyKind, TypeArgs};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::domain::{Field, Kinds};
use crate::engine::Engine;

/// A type that grows at each level of nesting has no end, so a search through its parts does.
const MOST_TYPES: usize = 400;

type Fields = Rc<[(Field, Ty)]>;

#[derive(Default)]
pub(crate) struct TypeCache {
    holds: RefCell<FxHashMap<(Ty, Content), bool>>,
    pub(crate) room: RefCell<FxHashMap<Ty, Kinds>>,
    fields: RefCell<FxHashMap<Ty, Option<Fields>>>,
    substituted: RefCell<FxHashMap<(Ty, TypeArgs), Ty>>,
}

/// Something that a type may hold, anywhere inside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Content {
    /// A value with a destructor in the workspace, by ownership.
    Destructor,
    /// A hash table with a random hasher.
    RandomTable,
    /// Anything that makes this trait method do more than read the value.
    Special(FnId),
    /// A cell that a clone does not share.
    OwnCell,
    Cell,
    /// A cell among the private fields of a crate that has no specs.
    HiddenCell,
    /// A `&mut`, or something that may hide one.
    Borrow,
    /// Something that may hold a closure, a cell or a pointer.
    Handle,
    /// Something that may be or hide a pointer, also behind a shared reference.
    AnyPointer,
    /// A pointer that no lifetime limits.
    LastingPointer,
    /// Something that may be or hide a closure or a function.
    AnyCode,
    /// Something that may be or hide a trait object or a future.
    AnyObject,
    /// Something that may be or hide a writer, a closure or an impl from a library's caller.
    AnyOfTheCallers,
    /// Something that may be or hide a path.
    AnyPath,
    /// Something that may be or hide a cell.
    AnyCell,
    /// Values that compare equal although they can be told apart.
    Inexact,
    /// A collection or an iterator.
    Order,
    /// A writer to this sink.
    Stream(Sink),
    /// A type that tells that it varies by this rule.
    Saying(Rule),
    /// A reader whose data varies by this rule.
    Yielding(Rule),
    /// A type parameter.
    Parameter,
    /// A type of the workspace.
    Local,
}

impl Content {
    /// A "no" removes something from a value, so it must be certain.
    fn is_room(self) -> bool {
        use Content::*;
        matches!(self, AnyPointer | LastingPointer | AnyCode | AnyObject | AnyOfTheCallers | AnyPath | AnyCell)
    }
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

    pub(crate) fn holds(&self, ty: Ty, content: Content) -> bool {
        if let Some(known) = self.types.holds.borrow().get(&(ty, content)) {
            return *known;
        }
        let (mut pending, mut seen) = (vec![ty], FxHashSet::from_iter([ty]));
        let mut found = false;
        while let Some(next) = pending.pop().filter(|_| !found && seen.len() < MOST_TYPES) {
            let known = self.types.holds.borrow().get(&(next, content)).copied();
            match known.or_else(|| self.is(next, content)) {
                Some(answer) => found = answer,
                None => pending.extend(self.parts(next, content).into_iter().filter(|part| seen.insert(*part))),
            }
        }
        found |= seen.len() >= MOST_TYPES && content.is_room();
        self.types.holds.borrow_mut().insert((ty, content), found);
        found
    }

    /// The workspace's types that a value of this type is made of, itself included.
    pub(crate) fn local_parts(&self, ty: Ty) -> Vec<Ty> {
        let mut parts = vec![ty];
        for at in 0..MOST_TYPES {
            let Some(next) = parts.get(at) else { break };
            for part in self.parts(*next, Content::Local) {
                if !parts.contains(&part) && self.holds(part, Content::Local) {
                    parts.push(part);
                }
            }
        }
        parts.into_iter().filter(|part| self.is_local_adt(*part)).collect()
    }

    /// Whether the type is such content, or nothing if that depends on its parts.
    fn is(&self, ty: Ty, content: Content) -> Option<bool> {
        let (kind, class) = (self.kind(ty), self.class(ty));
        let is_open =
            matches!(kind, TyKind::Dyn(_) | TyKind::Callable { .. } | TyKind::Future { .. } | TyKind::Unknown);
        let adt = if let TyKind::Adt(id, _) = kind { Some(self.program.adt(id)) } else { None };
        let borrows = adt.as_ref().is_some_and(|adt| adt.borrows && !self.is_local(adt.krate));
        let is_reference = matches!(kind, TyKind::Ref { .. } | TyKind::RawPointer(_));
        let is_mutable = matches!(kind, TyKind::Ref { mutable: true, .. } | TyKind::RawPointer(_));
        let is_cell = matches!(class, Class::Cell | Class::SharedCell);
        let is_function_pointer = matches!(kind, TyKind::Callable { is_pointer: true, .. });
        let is_opaque = || adt.is_some() && class == Class::Opaque && self.fields(ty).is_none();
        // The fields of a crate without specs are searched instead, since no model can put more in them.
        let hides_code = || {
            let is_modelled = |adt: &Adt| match self.program.krate(adt.krate).kind {
                CrateKind::Standard => adt.borrows,
                _ => self.is_specified(adt.krate),
            };
            is_opaque() && adt.as_deref().is_some_and(is_modelled)
        };
        let found = match content {
            Content::Destructor if is_reference || borrows || self.properties(ty).forgets => return Some(false),
            Content::Destructor => {
                matches!(kind, TyKind::Dyn(_)) || adt.as_ref().is_some_and(|adt| adt.destructor.is_some())
            }
            Content::RandomTable => self.table_source(ty).is_some(),
            // Only derived impls visit a type's fields, and only traits that show or read can be derived.
            Content::Special(method) if self.is_local_adt(ty) && self.is_active(method) => {
                return Some(self.is_special(ty, method));
            }
            Content::Special(method) => self.is_special(ty, method),
            Content::OwnCell
                if is_reference || matches!(class, Class::Pointer { shared: true } | Class::SharedCell) =>
            {
                return Some(false);
            }
            Content::OwnCell | Content::Cell => is_cell,
            Content::HiddenCell if adt.as_ref().is_some_and(|adt| self.is_specified(adt.krate)) && !is_cell => {
                return None;
            }
            Content::HiddenCell => is_cell,
            Content::Borrow if matches!(kind, TyKind::Ref { mutable: false, .. }) => return Some(false),
            Content::Borrow => is_mutable || borrows || is_open,
            Content::Handle => {
                let hides = adt.is_some() && class == Class::Opaque && self.fields(ty).is_none();
                is_mutable || is_open || is_cell || hides || kind == TyKind::Caller
            }
            _ if content.is_room() && matches!(kind, TyKind::Unknown | TyKind::RawPointer(_) | TyKind::Param(_)) => {
                true
            }
            Content::AnyCode | Content::AnyCell | Content::AnyPointer if self.own_trait(ty).is_some() => false,
            Content::AnyPointer | Content::AnyCell | Content::AnyObject | Content::AnyPath if is_function_pointer => {
                return Some(false);
            }
            // Without a lifetime parameter, even a closure inside can only borrow through a type argument.
            Content::AnyPointer if adt.as_ref().is_some_and(|adt| !adt.borrows) => {
                self.holds(ty, Content::LastingPointer)
            }
            Content::AnyPointer => is_mutable || is_open || borrows || kind == TyKind::Caller,
            Content::LastingPointer => is_mutable || matches!(class, Class::Address | Class::Guard),
            // A library is taken to call a closure when it gets it, so its own types never keep one.
            Content::AnyCode => is_open || kind == TyKind::Caller,
            Content::AnyObject => is_open || kind == TyKind::Caller || hides_code(),
            Content::AnyOfTheCallers => {
                is_open
                    || kind == TyKind::Caller
                    || hides_code()
                    || matches!(class, Class::Stream(Sink::Api) | Class::Guard)
            }
            Content::AnyPath => is_open || matches!(class, Class::Text | Class::Stream(_)) || is_opaque(),
            Content::AnyCell => {
                let is_foreign =
                    adt.as_ref().is_some_and(|adt| !self.is_local(adt.krate) && !self.is_specified(adt.krate));
                is_open || is_cell || is_foreign && self.holds(ty, Content::HiddenCell) || kind == TyKind::Caller
            }
            Content::Inexact => kind == TyKind::Float || self.properties(ty).inexact,
            Content::Order if class == Class::Text => return Some(false),
            Content::Order if matches!(class, Class::Optional { .. }) => false,
            Content::Order => {
                let is_generic = matches!(kind, TyKind::Param(_) | TyKind::Caller | TyKind::Unknown | TyKind::Dyn(_));
                let is_collection = matches!(class, Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_));
                is_generic
                    || is_collection
                    || (adt.is_some() && self.program.item_type(ty).is_some() && !self.properties(ty).inexact)
            }
            Content::Stream(sink) => class == Class::Stream(sink),
            Content::Saying(rule) => self.properties(ty).says == Some(rule),
            Content::Yielding(rule) => self.properties(ty).yields == Some(rule),
            Content::Parameter => matches!(kind, TyKind::Param(_)),
            Content::Local => self.is_local_adt(ty),
        };
        found.then_some(true)
    }

    /// The trait of an object, if it is the workspace's. Only the workspace's impls can then hold
    /// the workspace's closures and memory.
    fn own_trait(&self, ty: Ty) -> Option<TraitId> {
        let TyKind::Dyn(Some(id)) = self.kind(ty) else { return None };
        self.is_local(self.program.trait_(id).krate).then_some(id)
    }

    fn is_active(&self, method: FnId) -> bool {
        self.trait_of(method).is_none_or(|id| self.library.trait_class(id) == TraitClass::Active)
    }

    fn is_special(&self, ty: Ty, method: FnId) -> bool {
        let class = self.trait_of(method).map_or(TraitClass::Active, |id| self.library.trait_class(id));
        let is_ordering = [Role::Cmp, Role::PartialCmp].iter().any(|role| self.library.role(*role).contains(&method));
        match self.kind(ty) {
            TyKind::Dyn(_) => true,
            _ if self.shown_source(ty).is_some() => class == TraitClass::Showing || is_ordering,
            TyKind::Adt(..) if self.is_local_adt(ty) => self.local_impl(method, &[ty]).is_some(),
            _ => class != TraitClass::Blind && self.table_source(ty).is_some(),
        }
    }

    /// The rule of what formatting or hashing a value of the type shows besides its contents.
    pub(crate) fn shown_source(&self, ty: Ty) -> Option<Rule> {
        let hidden = self.properties(ty).source.filter(|rule| self.class(ty) == Class::Opaque && *rule != Rule::Random);
        hidden.or(self.is_address(ty).then_some(Rule::Address))
    }

    pub(crate) fn is_address(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::RawPointer(_) | TyKind::Callable { is_pointer: true, .. })
            || self.class(ty) == Class::Address
    }

    fn parts(&self, ty: Ty, content: Content) -> Vec<Ty> {
        let mut parts = self.all_parts(ty, content);
        // The raw pointers in a library's own struct are taken to lead to the library's own memory.
        if content.is_room() && matches!(self.kind(ty), TyKind::Adt(..)) && !self.is_local_adt(ty) {
            let is_raw = |part: Ty| match self.kind(part) {
                TyKind::Slice(element) => matches!(self.kind(element), TyKind::RawPointer(_)),
                kind => matches!(kind, TyKind::RawPointer(_)),
            };
            parts.retain(|part| !is_raw(*part) || self.type_args(ty).contains(part));
        }
        parts
    }

    fn all_parts(&self, ty: Ty, content: Content) -> Vec<Ty> {
        let types = |fields: &[(Field, Ty)]| fields.iter().map(|(_, ty)| *ty).collect::<Vec<_>>();
        match self.kind(ty) {
            TyKind::Future { output } => vec![output],
            TyKind::RawPointer(_) => Vec::new(),
            TyKind::Dyn(_) if content.is_room() && content != Content::LastingPointer => {
                self.own_trait(ty).iter().flat_map(|id| self.program.impls(*id).to_vec()).map(|it| it.args[0]).collect()
            }
            TyKind::Adt(id, args) if content == Content::AnyPointer && !self.program.adt(id).borrows => args.to_vec(),
            TyKind::Adt(id, args)
                if matches!(content, Content::HiddenCell | Content::Stream(_))
                    && !self.is_specified(self.program.adt(id).krate) =>
            {
                types(&self.all_fields(id, &args))
            }
            TyKind::Adt(id, args)
                if matches!(content, Content::AnyObject | Content::AnyOfTheCallers)
                    && !self.is_specified(self.program.adt(id).krate) =>
            {
                [&types(&self.all_fields(id, &args))[..], &args].concat()
            }
            _ => match (self.fields(ty), self.class(ty)) {
                (Some(fields), _) => types(&fields),
                // Neither an allocator nor a hasher is among the contents.
                (_, Class::Map(_)) => self.type_args(ty).iter().take(2).copied().collect(),
                (_, Class::Opaque) => self.type_args(ty).to_vec(),
                _ => self.type_args(ty).iter().take(1).copied().collect(),
            },
        }
    }
}

impl Engine<'_> {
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
            _ => "a pointer".to_owned(),
        }
    }
}
