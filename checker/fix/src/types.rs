//! What a cure must know of a type: whether it is a table, and how it can be ordered.

use std::cell::RefCell;
use std::rc::Rc;

use det_check_ir::{AdtId, CrateKind, FnId, Item, Program, TraitId, Ty, TyKind};
use rustc_hash::FxHashMap;

/// A type that nests deeper is taken to be like its outer levels.
const MOST_LEVELS: u32 = 8;

pub(crate) struct Types<'a> {
    pub(crate) program: &'a dyn Program,
    ord: Option<TraitId>,
    copy: Option<TraitId>,
    clone: Option<TraitId>,
    partial_eq: Option<TraitId>,
    tables: RefCell<FxHashMap<Ty, Rc<[Ty]>>>,
}

/// A `HashMap` or a `HashSet` with a random seed.
#[derive(Clone, Copy)]
pub(crate) struct Table {
    pub(crate) key: Ty,
    /// Absent for a set.
    pub(crate) value: Option<Ty>,
}

/// The better ones come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    /// It tells apart whatever `Eq` does.
    Whole,
    /// The workspace wrote it, so it may leave out a part, and a sorted table would then lose entries.
    Custom,
    Absent,
}

impl<'a> Types<'a> {
    pub(crate) fn new(program: &'a dyn Program) -> Types<'a> {
        let find = |path| {
            program.lookup(path).into_iter().find_map(|it| if let Item::Trait(id) = it { Some(id) } else { None })
        };
        Types {
            program,
            ord: find("core::cmp::Ord"),
            copy: find("core::marker::Copy"),
            clone: find("core::clone::Clone"),
            partial_eq: find("core::cmp::PartialEq"),
            tables: RefCell::default(),
        }
    }

    pub(crate) fn kind(&self, ty: Ty) -> TyKind {
        self.program.kind(ty)
    }

    /// The type behind any references.
    pub(crate) fn referent(&self, ty: Ty) -> Ty {
        if let TyKind::Ref { target, .. } = self.kind(ty) { self.referent(target) } else { ty }
    }

    pub(crate) fn name(&self, ty: Ty) -> Option<String> {
        if let TyKind::Adt(id, _) = self.kind(ty) { Some(self.program.adt(id).name.clone()) } else { None }
    }

    /// The first type argument, or else the type itself, if it is the standard library's type of this name.
    pub(crate) fn standard(&self, ty: Ty, name: &str) -> Option<Ty> {
        let TyKind::Adt(id, args) = self.kind(ty) else { return None };
        (self.is_standard(id) && self.program.adt(id).name == name).then(|| args.first().copied().unwrap_or(ty))
    }

    pub(crate) fn table(&self, ty: Ty) -> Option<Table> {
        let (table, hasher) = match (self.name(ty)?.as_str(), &*self.parts(ty)) {
            ("HashMap", &[key, value, hasher, ..]) => (Table { key, value: Some(value) }, hasher),
            ("HashSet", &[key, hasher, ..]) => (Table { key, value: None }, hasher),
            _ => return None,
        };
        matches!(self.name(hasher)?.as_str(), "RandomState" | "DefaultHashBuilder").then_some(table)
    }

    /// The tables that the name of a type mentions, the outer ones first.
    pub(crate) fn tables_in(&self, ty: Ty) -> Rc<[Ty]> {
        if let Some(known) = self.tables.borrow().get(&ty) {
            return known.clone();
        }
        let mut all: Vec<Ty> = self.table(ty).map(|_| ty).into_iter().collect();
        for table in self.parts(ty).into_iter().flat_map(|part| self.tables_in(part).to_vec()) {
            all.extend((!all.contains(&table)).then_some(table));
        }
        self.tables.borrow_mut().entry(ty).or_insert(all.into()).clone()
    }

    pub(crate) fn parts(&self, ty: Ty) -> Vec<Ty> {
        match self.kind(ty) {
            TyKind::Tuple(parts) | TyKind::Adt(_, parts) => parts.to_vec(),
            TyKind::Slice(part) | TyKind::RawPointer(part) | TyKind::Ref { target: part, .. } => vec![part],
            TyKind::Future { output } => vec![output],
            TyKind::Callable { params, result, .. } => params.iter().copied().chain([result]).collect(),
            _ => Vec::new(),
        }
    }

    /// In the code of `function`, whose bounds tell of its type parameters.
    pub(crate) fn order(&self, ty: Ty, function: FnId) -> Order {
        self.order_within(ty, function, MOST_LEVELS)
    }

    pub(crate) fn is_copy(&self, ty: Ty) -> bool {
        let parts_are = || self.own_parts(ty).into_iter().all(|part| self.is_copy(part));
        match self.kind(ty) {
            TyKind::Bool | TyKind::Char | TyKind::Int { .. } | TyKind::Ref { mutable: false, .. } => true,
            TyKind::Tuple(_) => parts_are(),
            TyKind::Adt(id, _) => self.derives(self.copy, id) && parts_are(),
            _ => false,
        }
    }

    pub(crate) fn is_clone(&self, ty: Ty) -> bool {
        let parts_are = || self.own_parts(ty).into_iter().all(|part| self.is_clone(part));
        match self.kind(ty) {
            _ if self.is_copy(ty) => true,
            TyKind::Tuple(_) => parts_are(),
            TyKind::Adt(id, _) => (self.is_standard(id) || self.derives(self.clone, id)) && parts_are(),
            _ => false,
        }
    }

    fn order_within(&self, ty: Ty, function: FnId, levels: u32) -> Order {
        let worst = |all: Vec<Ty>| {
            let orders = all.into_iter().filter(|_| levels > 0).map(|it| self.order_within(it, function, levels - 1));
            orders.max().unwrap_or(Order::Whole)
        };
        match self.kind(ty) {
            TyKind::Bool | TyKind::Char | TyKind::Int { .. } | TyKind::Str => Order::Whole,
            TyKind::Tuple(_) | TyKind::Slice(_) | TyKind::Ref { .. } => worst(self.parts(ty)),
            TyKind::Param(_) if self.is_bound_to_be_ord(ty, function) => Order::Whole,
            TyKind::Adt(..) if self.program.lacks_ord(ty) => Order::Absent,
            TyKind::Adt(id, args) if self.program.krate(self.program.adt(id).krate).in_workspace => {
                let is_own =
                    |it: &det_check_ir::TraitRef| matches!(self.kind(it.args[0]), TyKind::Adt(own, _) if own == id);
                if self.derives(self.ord, id) {
                    let adt = self.program.adt(id);
                    let fields = adt.variants.iter().flat_map(|it| &it.fields);
                    let of_fields = worst(fields.map(|it| self.program.substitute(it.ty, &args)).collect());
                    of_fields.max(if self.derives(self.partial_eq, id) { Order::Whole } else { Order::Custom })
                } else if self.ord.is_some_and(|ord| self.program.impls(ord).iter().any(is_own)) {
                    worst(self.own_parts(ty)).max(Order::Custom)
                } else {
                    Order::Absent
                }
            }
            TyKind::Adt(..) => worst(self.own_parts(ty)),
            _ => Order::Absent,
        }
    }

    /// Without the allocator.
    fn own_parts(&self, ty: Ty) -> Vec<Ty> {
        self.parts(ty).into_iter().filter(|part| self.standard(*part, "Global").is_none()).collect()
    }

    fn is_bound_to_be_ord(&self, ty: Ty, function: FnId) -> bool {
        let implies =
            |id| Some(id) == self.ord || self.program.trait_(id).supertraits.iter().any(|it| Some(*it) == self.ord);
        self.program.bounds(function).iter().any(|bound| bound.args[0] == ty && implies(bound.id))
    }

    fn derives(&self, trait_: Option<TraitId>, id: AdtId) -> bool {
        trait_.is_some_and(|trait_| self.program.derives(trait_, id))
    }

    fn is_standard(&self, id: AdtId) -> bool {
        self.program.krate(self.program.adt(id).krate).kind == CrateKind::Standard
    }
}

impl Table {
    pub(crate) fn sorted_path(self) -> &'static str {
        if self.value.is_some() { "std::collections::BTreeMap" } else { "std::collections::BTreeSet" }
    }
}
