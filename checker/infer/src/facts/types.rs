//! Questions about types, answered from the program and the specs.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

use dashmap::DashMap;
use det_check_ir::spec::{Annex, Arrangement, Class, Role, Specs, Term, TypeProperties};
use det_check_ir::{AdtId, CrateId, CrateKind, Rule, Sink, TraitId};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::library::Library;
use super::profile::Profiles;
use crate::domain::{Code, FieldIndex, Kinds, Variant};
use crate::program::{FnId, Instance, Kind, Owner, PerType, Program, Ty, TyKind};
use crate::settings::Settings;

pub(crate) struct Types<'a> {
    pub(crate) program: &'a Program,
    pub(crate) library: &'a Library<'a>,
    pub(crate) unknown: Ty,
    /// Whether any type of the workspace has a destructor. If none does, moves need no tracking.
    pub(crate) has_destructors: bool,
    /// The user has named entry points, whose callers can implement private traits too.
    pub(super) has_inner_callers: bool,
    /// Whether some closure owns a value with one.
    pub(super) has_owning_closures: bool,
    pub(super) counters: FxHashSet<u64>,
    /// The fields that name a file which some code moves away.
    pub(super) vacated_fields: OnceLock<FxHashSet<(AdtId, u32)>>,

    pub(super) specs: &'a Specs,
    opaque_crates: &'a [String],
    /// Absent while they are being found out, and then every body of an open dependency counts as analysed.
    pub(super) profiles: Option<&'a dyn Profiles>,
    pub(super) rows: PerType<Row>,
    /// What types hold, for the kinds of content that have no bits in a row.
    pub(super) holdings: DashMap<(Ty, u64), bool, FxBuildHasher>,
}

/// The answers so far about one type.
#[derive(Default)]
pub(super) struct Row {
    properties: OnceLock<TypeProperties>,
    fields: OnceLock<Option<Vec<(FieldIndex, Ty)>>>,
    /// For each plain kind of content, whether it is known and whether it is held.
    pub(super) holdings: AtomicU64,
    pub(super) room: OnceLock<Kinds>,
    private_fields: OnceLock<Vec<(FieldIndex, Ty)>>,
    pub(super) is_seeded_table: OnceLock<bool>,
}

impl<'a> Types<'a> {
    /// It knows nothing yet of the values whose end has an effect, nor of the profiles of dependencies.
    pub(crate) fn blank(
        program: &'a Program,
        (specs, annex): (&'a Specs, &'a Annex),
        library: &'a Library<'a>,
        settings: &Settings,
    ) -> Types<'a> {
        Types {
            program,
            library,
            unknown: program.unknown,
            has_destructors: false,
            has_inner_callers: !settings.entry_points.is_empty(),
            has_owning_closures: false,
            counters: FxHashSet::default(),
            vacated_fields: OnceLock::new(),
            specs,
            opaque_crates: &annex.opaque,
            profiles: None,
            rows: PerType::default(),
            holdings: DashMap::default(),
        }
    }

    pub(crate) fn kind(&self, ty: Ty) -> TyKind<'a> {
        self.program.kind(ty)
    }

    pub(crate) fn properties(&self, ty: Ty) -> &TypeProperties {
        self.rows.get(ty).properties.get_or_init(|| match self.kind(ty) {
            TyKind::Adt(id, _) => self.library.properties(id).unwrap_or_default(),
            TyKind::Slice(_) => TypeProperties { class: Class::Sequence, ..TypeProperties::default() },
            TyKind::Str => TypeProperties { class: Class::Text, ..TypeProperties::default() },
            _ => TypeProperties::default(),
        })
    }

    pub(crate) fn class(&self, ty: Ty) -> Class {
        self.properties(ty).class
    }

    pub(crate) fn is_collection(&self, ty: Ty) -> bool {
        matches!(self.class(ty), Class::Sequence | Class::Heap | Class::Set(_) | Class::Map(_))
    }

    pub(crate) fn type_args(&self, ty: Ty) -> &'a [Ty] {
        self.program.type_args(ty)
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
        self.program.make_type(Kind::Ref { target, mutable })
    }

    pub(crate) fn slice(&self, element: Ty) -> Ty {
        self.program.make_type(Kind::Slice(element))
    }

    pub(crate) fn element_type(&self, ty: Ty) -> Ty {
        let ty = self.peeled(ty);
        if let Some(target) = self.pointee(ty).map(|target| self.peeled(target)) {
            let element = self.element_type(target);
            return match self.class(target) {
                Class::Sequence | Class::Optional { .. } => self.reference(element, true),
                Class::Map(_) => {
                    let parts = [self.type_arg(element, 0), self.reference(self.type_arg(element, 1), true)];
                    self.program.make_type(Kind::Tuple(parts.into()))
                }
                _ => element,
            };
        }
        match self.class(ty) {
            Class::Map(_) if self.type_args(ty).len() >= 2 => {
                self.program.make_type(Kind::Tuple(self.type_args(ty)[..2].into()))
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

    /// The type shows its fields, among which it may turn up again.
    pub(crate) fn may_recur(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Adt(..))
            && self.class(ty) == Class::Opaque
            && (self.fields(ty).is_some() || self.is_open_adt(ty))
    }

    /// Whether the specs have the say on this crate, so that its private parts are not looked at.
    pub(crate) fn is_specified(&self, krate: CrateId) -> bool {
        self.program.krate(krate).kind == CrateKind::Standard || self.is_closed(krate)
    }

    pub(super) fn is_closed(&self, krate: CrateId) -> bool {
        self.specs.crates.contains(&self.program.krate(krate).name)
    }

    /// Whether a function that has no spec is known to only pass on what it is given. The spec of a collection
    /// tells all that its methods can show.
    pub(crate) fn is_vouched_for(&self, function: FnId) -> bool {
        let function = self.program.function(function);
        let is_of_a_collection = matches!(function.owner, Owner::Inherent(ty) if self.is_collection(ty));
        self.is_specified(function.krate)
            && (is_of_a_collection || !self.opaque_crates.contains(&self.program.krate(function.krate).name))
    }

    pub(crate) fn crate_of(&self, ty: Ty) -> Option<CrateId> {
        if let TyKind::Adt(id, _) = self.kind(ty) { Some(self.program.adt(id).krate) } else { None }
    }

    pub(crate) fn is_iterator(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TyKind::Adt(..))
            && self.class(ty) == Class::Opaque
            && self.program.item_type(ty).is_some()
            && !self.is_seeded_table(ty)
    }

    /// One that yields more than the numbers or the pieces of a text.
    pub(crate) fn is_iterator_of_std(&self, ty: Ty) -> bool {
        self.crate_of(ty).is_some_and(|it| self.program.krate(it).kind == CrateKind::Standard)
            && self.fields(ty).is_none()
            && (!self.type_args(ty).is_empty() || self.properties(ty).says.is_some())
            && self.is_iterator(ty)
    }

    pub(crate) fn is_integer(&self, ty: Ty) -> bool {
        let ty = self.referent(ty);
        matches!(self.kind(ty), TyKind::Int { .. } | TyKind::Bool | TyKind::Char) || self.properties(ty).integer
    }

    /// The fields of a type whose values show them: a tuple, an enum, or a struct that is the
    /// workspace's or hides nothing.
    pub(crate) fn fields(&self, ty: Ty) -> Option<&[(FieldIndex, Ty)]> {
        let fields = self.rows.get(ty).fields.get_or_init(|| match self.kind(ty) {
            TyKind::Tuple(types) => {
                Some((0..).zip(types).map(|(at, ty)| (FieldIndex::of_struct(at, types.len() as u32), *ty)).collect())
            }
            TyKind::Adt(id, args) if self.shows_fields(id) => Some(self.all_fields(id, args)),
            _ => None,
        });
        fields.as_deref()
    }

    /// Those of any data type, whether or not its values show them.
    pub(super) fn private_fields(&self, ty: Ty) -> &[(FieldIndex, Ty)] {
        self.rows.get(ty).private_fields.get_or_init(|| match self.kind(ty) {
            TyKind::Adt(id, args) => self.all_fields(id, args),
            _ => Vec::new(),
        })
    }

    pub(crate) fn field_type(&self, ty: Ty, field: FieldIndex) -> Option<Ty> {
        let declared = || {
            let fields = self.fields(ty)?;
            fields.binary_search_by_key(&field, |(known, _)| *known).ok().map(|at| fields[at].1)
        };
        field.variant.erased_type().or_else(declared)
    }

    fn shows_fields(&self, id: AdtId) -> bool {
        let adt = self.program.adt(id);
        let class = self.library.properties(id).unwrap_or_default().class;
        let open = || adt.is_enum || adt.variants.iter().flatten().all(|field| field.public);
        matches!(class, Class::Opaque | Class::Optional { .. }) && (self.is_local(adt.krate) || open())
    }

    pub(super) fn all_fields(&self, id: AdtId, args: &[Ty]) -> Vec<(FieldIndex, Ty)> {
        let adt = self.program.adt(id);
        let only = adt.variants.len() == 1;
        let variants = (0..).map(Variant::at).zip(&adt.variants).flat_map(|(variant, declared)| {
            let count = declared.len() as u32;
            (0..).zip(declared).map(move |(index, it)| (FieldIndex { variant, index, count, only }, it.ty))
        });
        variants.map(|(field, ty)| (field, self.program.substitute(ty, args))).collect()
    }

    pub(crate) fn has_one_variant(&self, ty: Ty) -> bool {
        !matches!(self.kind(ty), TyKind::Adt(id, _) if self.program.adt(id).variants.len() != 1)
    }

    /// The class by which the words for tables treat the type. Behind a cell they find a map, which has no order of its own.
    pub(crate) fn table_class(&self, ty: Ty) -> Class {
        match self.class(self.referent(ty)) {
            Class::Cell => Class::Map(Arrangement::Sorted),
            class => class,
        }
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
                self.private_fields(ty).iter().any(|(_, field)| is_seeded(*field))
            }
            // Without a field it has nowhere to keep a seed.
            TyKind::Adt(..) if self.is_open_adt(ty) => !self.private_fields(ty).is_empty(),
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

    /// The trait methods at a path in the callee's model. If that crate is not in the build, the trait has moved
    /// between versions, and the callee's bounds have it.
    pub(crate) fn methods_named(&self, path: &str, callee: FnId) -> Vec<FnId> {
        let named = self.library.named(path);
        if !named.is_empty() {
            return named.to_vec();
        }
        let bounds =
            self.program.bounds(callee).iter().flat_map(|it| self.program.trait_(it.id).methods.iter().copied());
        bounds.filter(|it| path.rsplit("::").next() == Some(&self.program.function(*it).name)).collect()
    }

    /// The impl of a trait method, if that is analysed.
    pub(crate) fn local_impl(&self, method: FnId, types: &[Ty]) -> Option<Instance> {
        self.resolve(&self.method_at(method, types))
    }

    pub(crate) fn role_impl(&self, role: Role, types: &[Ty]) -> Option<Instance> {
        self.library.role(role).iter().find_map(|method| self.local_impl(*method, types))
    }

    /// The model that a call runs, unless it has code that is analysed.
    pub(crate) fn model(&self, callee: &Instance) -> Option<&'a Term> {
        let model = self.library.function(callee.function, &callee.args)?.model.as_ref()?;
        self.resolve(callee).is_none().then_some(model)
    }

    /// The closure, `async` block or function that every value of the type is.
    pub(crate) fn code(&self, ty: Ty) -> Option<Code> {
        let instance = self.program.code(ty)?.clone();
        let is_closure = self.program.function(instance.function).owner == Owner::Closure;
        Some(if is_closure { Code::Closure(instance) } else { Code::Function(instance) })
    }

    /// The tuple of what a closure captures.
    pub(crate) fn captures_type(&self, code: &Code) -> Option<Ty> {
        let Code::Closure(closure) = code else { return None };
        let pointer = *self.program.body_params(closure.function)?.first()?;
        self.pointee(self.program.substitute(pointer, &closure.args))
    }

    pub(crate) fn is_code(&self, ty: Ty) -> bool {
        matches!(self.kind(self.referent(ty)), TyKind::Callable { .. } | TyKind::Future { .. })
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
