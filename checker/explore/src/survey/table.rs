//! The catalog while it grows, with the types that are yet to be looked at.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use det_check_ir::api::{Bound, Type};

use super::types::{Types, is_known};
use super::visibility::Visibility;
use crate::catalog::{Catalog, Held, Kind, Mode, Op, Reason, Slot, TypeInfo};
use crate::graph::{Graph, Node};

/// A generic library has types without end, such as an adapter around an adapter.
const LARGEST_TYPE: usize = 32;

pub(super) struct Table<'a> {
    pub(super) types: &'a Types<'a>,
    pub(super) visibility: &'a Visibility,
    /// The library's impls of its own traits.
    pub(super) impls: &'a [Bound],
    pub(super) graph: Graph<'a>,
    pub(super) catalog: Catalog,
    /// For each type of the catalog.
    pub(super) described: Vec<Type>,
    /// Types that some operation needs, and for which none has been made yet.
    pub(super) wanted: VecDeque<usize>,
    /// Types that come out of the library, and that nothing takes apart yet.
    pub(super) given: VecDeque<usize>,
    /// The library's types that have come out of it, in order.
    pub(super) supply: Vec<Type>,
    numbers: BTreeMap<Type, usize>,
    ever_wanted: BTreeSet<usize>,
    ever_given: BTreeSet<usize>,
}

impl<'a> Table<'a> {
    pub(super) fn new(types: &'a Types<'a>, visibility: &'a Visibility, impls: &'a [Bound], graph: Graph<'a>) -> Self {
        Table {
            types,
            visibility,
            impls,
            graph,
            catalog: Catalog::default(),
            described: Vec::new(),
            wanted: VecDeque::new(),
            given: VecDeque::new(),
            supply: Vec::new(),
            numbers: BTreeMap::new(),
            ever_wanted: BTreeSet::new(),
            ever_given: BTreeSet::new(),
        }
    }

    pub(super) fn add(&mut self, op: Op) {
        let is_library_code = matches!(op.kind, Kind::Call(_) | Kind::Part);
        for Slot { held, .. } in &op.inputs {
            if matches!(op.kind, Kind::Call(_) | Kind::Build) {
                self.want(held.ty);
            }
            if held.mode == Mode::Exclusive {
                self.give(held.ty);
            }
        }
        if let Some(Held { ty, .. }) = op.output.filter(|it| is_library_code || self.catalog.types[it.ty].is_own) {
            self.give(ty);
        }
        self.catalog.ops.push(op);
    }

    pub(super) fn want(&mut self, ty: usize) {
        self.wanted.extend(Some(ty).filter(|_| self.ever_wanted.insert(ty)));
    }

    fn give(&mut self, ty: usize) {
        if self.ever_given.insert(ty) {
            self.given.push_back(ty);
            self.supply.extend(Some(self.described[ty].clone()).filter(|it| self.types.is_own(it)));
        }
    }

    /// A reference to something sized is a way to hold that.
    pub(super) fn held(&mut self, ty: &Type) -> Option<Held> {
        match ty {
            Type::Ref { target, mutable } if self.types.is_sized(target) => {
                Some(Held { ty: self.number(target)?, mode: if *mutable { Mode::Exclusive } else { Mode::Shared } })
            }
            _ => Some(Held { ty: self.number(ty)?, mode: Mode::Owned }),
        }
    }

    pub(super) fn slots<'t>(&mut self, types: impl IntoIterator<Item = &'t Type>) -> Option<Vec<Slot>> {
        types.into_iter().map(|it| self.held(it).map(Slot::of)).collect()
    }

    /// Whether the impls of a trait for the library's types in `ty` are safe to run.
    pub(super) fn danger_of_impl(&mut self, name: &str, ty: &Type) -> Option<Reason> {
        let own = match ty {
            Type::Data(id, _) if self.types.is_own(ty) => self.graph.danger(Node::Impl(name.to_owned(), *id)),
            _ => None,
        };
        own.or_else(|| ty.children().into_iter().find_map(|it| self.danger_of_impl(name, it)))
    }

    pub(super) fn number(&mut self, ty: &Type) -> Option<usize> {
        if let Some(known) = self.numbers.get(ty) {
            return Some(*known);
        }
        let types = self.types;
        if size(ty) > LARGEST_TYPE || !is_known(ty) || !types.is_sized(ty) {
            return None;
        }
        self.catalog.types.push(TypeInfo {
            name: types.spell(ty),
            is_indirect: types.is_indirect(ty),
            variable: types.variable(ty),
            is_copy: types.is_copy(ty),
            may_borrow: types.may_borrow(ty),
            holds_own: ty.any(&|it| types.is_own(it)),
            is_own: types.is_own(ty),
            is_result: types.is(ty, &["result::Result"]),
        });
        self.numbers.insert(ty.clone(), self.described.len());
        self.described.push(ty.clone());
        Some(self.described.len() - 1)
    }
}

fn size(ty: &Type) -> usize {
    1 + ty.children().into_iter().map(size).sum::<usize>()
}
