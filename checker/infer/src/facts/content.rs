//! What a type may hold, anywhere inside.

use std::sync::atomic::Ordering::Relaxed;

use det_check_ir::spec::{Class, Role, Term, TraitClass, Word};
use det_check_ir::{CrateKind, Rule, Sink, StaticId, TraitId};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::terms::any_term;
use super::types::Types;
use crate::domain::{FieldIndex, Kinds};
use crate::limits::{DEEPEST_NESTING, MOST_GROWING_TYPES};
use crate::program::{Adt, FnId, Ty, TyKind, hash_of};

/// Something that a type may hold, anywhere inside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Content {
    /// A value with a destructor that is analysed, by ownership.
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
    /// The same, outside the types of the workspace.
    ForeignCell,
    /// A `&mut`, or something that may hide one.
    Borrow,
    /// Something that may hold a closure, a cell or a pointer.
    Referent,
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
    /// A type with impls to analyse, a hash table or a stream, which a library does not just pass on.
    Surprise,
    /// A type of the workspace or of an open dependency.
    Local,
    /// A borrow of a cell's contents, by ownership.
    Guard,
}

impl Content {
    /// Its position among the kinds that have no operand.
    fn bit(self) -> Option<u32> {
        use Content::*;
        const PLAIN: [Content; 21] = [
            Destructor,
            RandomTable,
            OwnCell,
            Cell,
            HiddenCell,
            ForeignCell,
            Borrow,
            Referent,
            AnyPointer,
            LastingPointer,
            AnyCode,
            AnyObject,
            AnyOfTheCallers,
            AnyPath,
            AnyCell,
            Inexact,
            Order,
            Parameter,
            Surprise,
            Local,
            Guard,
        ];
        PLAIN
            .iter()
            .position(|plain| std::mem::discriminant(plain) == std::mem::discriminant(&self))
            .map(|at| at as u32)
    }

    /// A "no" removes something from a value, so it must be certain.
    fn is_room(self) -> bool {
        use Content::*;
        matches!(self, AnyPointer | LastingPointer | AnyCode | AnyObject | AnyOfTheCallers | AnyPath | AnyCell)
    }

    /// What a type with too many parts to search is taken to hold, since a wrong "no" could hide a finding.
    fn is_presumed(self) -> bool {
        self.is_room() || matches!(self, Content::Special(_) | Content::Inexact | Content::Destructor)
    }
}

impl Types<'_> {
    pub(crate) fn holds(&self, ty: Ty, content: Content) -> bool {
        if let Some(known) = self.known(ty, content) {
            return known;
        }
        let (mut pending, mut seen) = (vec![ty], FxHashSet::from_iter([ty]));
        let (mut found, mut grown) = (false, 0);
        while let Some(next) = pending.pop().filter(|_| !found) {
            // A type that grows at each level of nesting has no end, so a search through its parts does.
            let has_grown = self.program.depth(next) > self.program.depth(ty) + DEEPEST_NESTING;
            grown += usize::from(has_grown);
            match self.known(next, content).or_else(|| self.is(next, content)) {
                Some(answer) => found = answer,
                None if has_grown && grown > MOST_GROWING_TYPES => found = content.is_presumed(),
                None => pending.extend(self.parts(next, content).into_iter().filter(|part| seen.insert(*part))),
            }
        }
        if !found && grown <= MOST_GROWING_TYPES {
            seen.into_iter().for_each(|part| self.remember(part, content, false));
        }
        self.remember(ty, content, found);
        found
    }

    /// The thread-local statics that have a destructor to run, each with the type of what it holds.
    pub(crate) fn thread_locals_to_drop(&self) -> impl Iterator<Item = (StaticId, Ty)> {
        let all =
            self.program.statics.iter().filter(|id| self.has_destructors && self.program.static_(**id).thread_local);
        let held = all.map(|id| (*id, self.type_arg(self.program.static_(*id).ty, 0)));
        held.filter(|(_, ty)| self.holds(*ty, Content::Destructor))
    }

    /// The kinds of referent that a value of the type has room for.
    pub(crate) fn room(&self, ty: Ty) -> Kinds {
        *self.rows.get(ty).room.get_or_init(|| {
            let contents = [
                (Content::AnyPointer, Kinds::POINTER.union(Kinds::INSIDE)),
                (Content::AnyCell, Kinds::CELL.union(Kinds::INSIDE)),
                (Content::AnyCode, Kinds::CODE.union(Kinds::INSIDE)),
                (Content::AnyObject, Kinds::OBJECT.union(Kinds::INSIDE)),
                (Content::AnyOfTheCallers, Kinds::CALLER.union(Kinds::INSIDE)),
                (Content::AnyPath, Kinds::TEMPORARY),
            ];
            let held = contents.into_iter().filter(|(content, _)| self.holds(ty, *content));
            held.fold(Kinds::NONE, |all, (_, kind)| all.union(kind))
        })
    }

    /// Whether a trait's method that plays the role does more than read a value of the type.
    pub(crate) fn is_special_for(&self, role: Role, ty: Ty) -> bool {
        self.library.role(role).iter().any(|method| self.holds(ty, Content::Special(*method)))
    }

    /// Whether only identical values of the type tie under `<` and its kin.
    pub(crate) fn has_exact_order(&self, ty: Ty) -> bool {
        !(self.is_special_for(Role::PartialCmp, ty)
            || self.holds(ty, Content::Inexact)
            || self.holds(ty, Content::Referent))
    }

    fn known(&self, ty: Ty, content: Content) -> Option<bool> {
        let Some(bit) = content.bit() else { return self.holdings.get(&(ty, key(content))).map(|known| *known) };
        let bits = self.rows.get(ty).holdings.load(Relaxed) >> (2 * bit);
        (bits & 1 == 1).then_some(bits & 2 == 2)
    }

    fn remember(&self, ty: Ty, content: Content, is_held: bool) {
        match content.bit() {
            Some(bit) => _ = self.rows.get(ty).holdings.fetch_or((1 | u64::from(is_held) << 1) << (2 * bit), Relaxed),
            None => _ = self.holdings.insert((ty, key(content)), is_held),
        }
    }

    /// The types with impls to analyse that a value of this type is made of, itself included.
    pub(crate) fn local_parts(&self, ty: Ty) -> Vec<Ty> {
        self.parts_that_hold(ty, Content::Local).into_iter().filter(|part| self.may_have_code(*part)).collect()
    }

    fn may_have_code(&self, ty: Ty) -> bool {
        self.is_local_adt(ty) || self.is_open_adt(ty)
    }

    pub(crate) fn cells_in(&self, ty: Ty) -> Vec<Ty> {
        let is_cell = |part: &Ty| matches!(self.class(*part), Class::Cell | Class::SharedCell);
        self.parts_that_hold(ty, Content::Cell).into_iter().filter(is_cell).collect()
    }

    fn parts_that_hold(&self, ty: Ty, content: Content) -> IndexSet<Ty, FxBuildHasher> {
        let mut parts: IndexSet<_, _> = [ty].into_iter().collect();
        for at in 0..MOST_GROWING_TYPES {
            let Some(next) = parts.get_index(at) else { break };
            parts.extend(self.parts(*next, content).into_iter().filter(|part| self.holds(*part, content)));
        }
        parts
    }

    /// Whether the type is such content, or nothing if that depends on its parts.
    fn is(&self, ty: Ty, content: Content) -> Option<bool> {
        let (kind, class) = (self.kind(ty), self.class(ty));
        let is_open =
            matches!(kind, TyKind::Dyn(_) | TyKind::Callable { .. } | TyKind::Future { .. } | TyKind::Unknown);
        let adt = if let TyKind::Adt(id, _) = kind { Some(self.program.adt(id)) } else { None };
        let borrows = adt.as_ref().is_some_and(|adt| adt.borrows && !self.is_local(adt.krate));
        let may_hide_a_pointer =
            borrows && !matches!(class, Class::Pointer { .. } | Class::Text) && !self.shows_its_borrows(ty);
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
            is_opaque() && adt.is_some_and(is_modelled)
        };
        let found = match content {
            Content::Destructor if self.is_open_adt(ty) && self.destructor(ty).is_some() => true,
            Content::Destructor if is_reference || borrows || self.properties(ty).forgets => return Some(false),
            Content::Destructor if matches!(kind, TyKind::Callable { is_pointer: false, .. }) => {
                return Some(self.has_owning_closures && self.program.code(ty).is_none());
            }
            Content::Destructor => {
                matches!(kind, TyKind::Dyn(_))
                    || self.destructor(ty).is_some()
                    || self.is_counted(ty) && (class == (Class::Pointer { shared: true }) || self.is_receiver(ty))
            }
            Content::RandomTable => self.table_source(ty).is_some(),
            // Only derived impls visit a type's fields, and only traits that show or read can be derived.
            Content::Special(method) if self.is_local_adt(ty) && self.is_active(method) => {
                return Some(self.is_special(ty, method));
            }
            Content::Special(method) if self.ignores_its_value(ty, method) => return Some(false),
            Content::Special(method) => self.is_special(ty, method),
            Content::OwnCell
                if is_reference || matches!(class, Class::Pointer { shared: true } | Class::SharedCell) =>
            {
                return Some(false);
            }
            Content::OwnCell | Content::Cell => is_cell,
            Content::ForeignCell if self.is_local_adt(ty) => return Some(false),
            Content::HiddenCell | Content::ForeignCell
                if adt.as_ref().is_some_and(|adt| self.is_specified(adt.krate)) && !is_cell =>
            {
                return None;
            }
            Content::HiddenCell | Content::ForeignCell => is_cell,
            Content::Borrow if matches!(kind, TyKind::Ref { mutable: false, .. }) => return Some(false),
            Content::Borrow => is_mutable || may_hide_a_pointer || is_open,
            Content::Referent => {
                let hides = adt.is_some() && class == Class::Opaque && self.fields(ty).is_none();
                is_mutable || is_open || is_cell || hides || kind == TyKind::Caller
            }
            _ if content.is_room() && matches!(kind, TyKind::Unknown | TyKind::RawPointer(_) | TyKind::Param(_)) => {
                true
            }
            Content::AnyCode | Content::AnyCell | Content::AnyPointer if self.own_trait(ty).is_some() => false,
            Content::AnyOfTheCallers if self.is_sealed(ty) => false,
            Content::AnyPointer | Content::AnyCell | Content::AnyObject | Content::AnyPath if is_function_pointer => {
                return Some(false);
            }
            // Without a lifetime parameter, even a closure inside can only borrow through a type argument.
            Content::AnyPointer if adt.as_ref().is_some_and(|adt| !adt.borrows) => {
                self.holds(ty, Content::LastingPointer)
            }
            Content::AnyPointer => is_mutable || is_open || may_hide_a_pointer || kind == TyKind::Caller,
            Content::LastingPointer => is_mutable || matches!(class, Class::Address | Class::Guard),
            // A library is taken to call a closure when it gets it, so its own types keep none unless it is analysed.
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
            Content::Surprise => {
                self.may_have_code(ty) || self.table_source(ty).is_some() || matches!(class, Class::Stream(_))
            }
            Content::Local => self.may_have_code(ty),
            Content::Guard if is_reference => return Some(false),
            Content::Guard => self.is_guard(ty),
        };
        found.then_some(true)
    }

    /// The trait of an object, if it is the workspace's. Only the workspace's impls can then hold
    /// the workspace's closures and memory.
    pub(crate) fn own_trait(&self, ty: Ty) -> Option<TraitId> {
        let TyKind::Dyn(Some(id)) = self.kind(ty) else { return None };
        self.is_local(self.program.trait_(id).krate).then_some(id)
    }

    /// Whether it is an object of a trait that a library's caller cannot implement.
    pub(crate) fn is_sealed(&self, ty: Ty) -> bool {
        !self.has_inner_callers && self.own_trait(ty).is_some_and(|id| self.program.trait_(id).is_sealed)
    }

    /// It is a type of a crate without specs, whose fields tell whether its lifetime is that of a `&mut`. A
    /// raw pointer among them may stand for one, unless it points to bytes.
    fn shows_its_borrows(&self, ty: Ty) -> bool {
        let TyKind::Adt(id, args) = self.kind(ty) else { return false };
        let adt = self.program.adt(id);
        let is_typed = |it: Ty| !matches!(self.kind(self.type_arg(it, 0)), TyKind::Tuple([]) | TyKind::Int { .. });
        let hides = |(_, field): &(FieldIndex, Ty)| self.is_address(*field) && is_typed(*field);
        adt.borrows
            && !self.is_local(adt.krate)
            && !self.is_specified(adt.krate)
            && !self.all_fields(id, args).iter().any(hides)
    }

    /// Whether a method shows the same of every value of the type, as `Debug` does of a `dyn Any`.
    fn ignores_its_value(&self, ty: Ty, method: FnId) -> bool {
        match self.kind(ty) {
            TyKind::Dyn(Some(id)) => self.library.trait_class(id) == TraitClass::Marker && !self.is_active(method),
            _ => self.library.for_type(method, ty).and_then(|it| it.model.as_ref()).is_some_and(|model| {
                !self.is_active(method)
                    && !any_term(model, &|it| matches!(it, Term::Variable(0) | Term::Word(Word::Assume, _)))
            }),
        }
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
            _ if self.is_seeded_table(ty) => class == TraitClass::Showing,
            TyKind::Adt(..) if self.is_local_adt(ty) || self.is_open_adt(ty) => {
                self.local_impl(method, &[ty]).is_some()
            }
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
        let types = |fields: &[(FieldIndex, Ty)]| fields.iter().map(|(_, ty)| *ty).collect::<Vec<_>>();
        match self.kind(ty) {
            TyKind::Future { output } => vec![output],
            TyKind::RawPointer(_) => Vec::new(),
            TyKind::Adt(id, args)
                if matches!(content, Content::Borrow | Content::AnyPointer) && self.shows_its_borrows(ty) =>
            {
                types(&self.all_fields(id, args))
                    .into_iter()
                    .filter(|it| !self.is_address(*it))
                    .chain(args.iter().copied())
                    .collect()
            }
            TyKind::Dyn(_) if content.is_room() && content != Content::LastingPointer => {
                self.own_trait(ty).iter().flat_map(|id| &self.program.trait_(*id).impls).map(|it| it.args[0]).collect()
            }
            TyKind::Adt(id, args) if content == Content::AnyPointer && !self.program.adt(id).borrows => args.to_vec(),
            TyKind::Adt(id, args)
                if matches!(
                    content,
                    Content::HiddenCell | Content::ForeignCell | Content::Stream(_) | Content::Surprise
                ) && !self.is_specified(self.program.adt(id).krate) =>
            {
                let held = if content == Content::Surprise { args } else { &[] };
                [&types(&self.all_fields(id, args))[..], held].concat()
            }
            TyKind::Adt(..)
                if let Content::Special(method) = content
                    && let Some(fields) = self.fields_for(method, ty) =>
            {
                types(fields)
            }
            TyKind::Adt(id, args)
                if matches!(content, Content::AnyObject | Content::AnyOfTheCallers)
                    && !self.is_specified(self.program.adt(id).krate)
                    || matches!(content, Content::AnyCode | Content::AnyCell) && self.is_open_adt(ty) =>
            {
                [&types(&self.all_fields(id, args))[..], args].concat()
            }
            _ => match (self.fields(ty), self.class(ty)) {
                (Some(fields), _) => types(fields),
                // Neither an allocator nor a hasher is among the contents.
                (_, Class::Map(_)) => self.type_args(ty).iter().take(2).copied().collect(),
                (_, Class::Opaque) if let Content::Special(method) = content => self.args_for(method, ty),
                (_, Class::Opaque) => self.type_args(ty).to_vec(),
                _ => self.type_args(ty).iter().take(1).copied().collect(),
            },
        }
    }
}

fn key(content: Content) -> u64 {
    match content {
        Content::Special(method) => method.to_bits(),
        other => hash_of(other),
    }
}
