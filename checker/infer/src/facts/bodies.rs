//! What the form of a body shows, worked out once for all of its instances.

use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use det_check_ir::spec::Term;
use det_check_ir::{Local, Sink, StaticId};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::content::Content;
use super::idioms::{self, Idiom};
use super::linked::{AllLinked, Linked};
use super::machinery::Machinery;
use super::numbering;
use super::terms::any_term;
use super::types::Types;
use crate::domain::Number;
use crate::limits::SHORT_BLOCK;
use crate::program::reads::{self, Read};
use crate::program::{Block, Body, Expr, ExprId, ExprKind, FnId, Statement, hash_of, hash_of_set};

pub(crate) struct Bodies<'a> {
    types: &'a Types<'a>,
    layouts: DashMap<FnId, Arc<Layout>, FxBuildHasher>,
    /// The statics that some code assigns to or borrows mutably.
    written_statics: FxHashSet<StaticId>,

    late_initializers: DashMap<StaticId, bool, FxBuildHasher>,
    linked: AllLinked,
}

pub(crate) struct Layout {
    idioms: FxHashMap<ExprId, Idiom>,
    /// Their digest, if other bodies have had a say in them.
    pub(crate) idioms_digest: Option<u64>,
    /// The variables that nothing uses after the statement that starts with this expression.
    last_uses: FxHashMap<ExprId, Vec<Local>>,
    numbers: OnceLock<Vec<Number>>,
    /// The variables that hold a handle from a weak one, and so leave the count as they found it.
    upgraded: Vec<Local>,
    /// Only a dependency has any.
    pub(crate) machinery: Machinery,
}

impl<'a> Bodies<'a> {
    pub(crate) fn new(types: &'a Types<'a>) -> Bodies<'a> {
        let program = types.program;
        let mut written_statics = FxHashSet::default();
        let initializers = program.statics.iter().filter_map(|id| program.static_(*id).initializer);
        for id in program.functions.iter().copied().chain(initializers) {
            program.for_each_expression(id, &mut |expr| {
                if let Some(ExprKind::Static(id)) = expr.written_place().map(|place| &place.root().kind) {
                    written_statics.insert(*id);
                }
            });
        }
        let (layouts, late_initializers) = Default::default();
        Bodies { types, layouts, late_initializers, written_statics, linked: AllLinked::new(types) }
    }

    /// For the bodies of dependencies alone.
    pub(crate) fn apart(types: &'a Types<'a>) -> Bodies<'a> {
        let (layouts, late_initializers, written_statics) = Default::default();
        Bodies { types, layouts, late_initializers, written_statics, linked: AllLinked::apart(types) }
    }

    pub(crate) fn layout(&self, id: FnId) -> Option<Arc<Layout>> {
        let known = self.layouts.get(&id).map(|known| known.clone());
        let layout = known.or_else(|| {
            let body = self.types.program.body(id)?;
            let (mut layout, reads) = reads::recording(|| Layout::new(self.types, id, body));
            let digest = || hash_of_set(layout.idioms.iter().map(|(expr, idiom)| (expr, idiom.digest())));
            layout.idioms_digest = reads.iter().any(|it| *it != Read::Body(id)).then(digest);
            Some(self.layouts.entry(id).or_insert(Arc::new(layout)).clone())
        })?;
        layout.idioms_digest.into_iter().for_each(|digest| reads::note(Read::Idioms(id, digest)));
        Some(layout)
    }

    /// Stands for all that has been found out from the workspace's bodies as a whole. Nothing of that is left to be found
    /// out later, so that no other work has to read them all.
    pub(crate) fn digest(&self) -> u64 {
        let types = self.types;
        let late = || hash_of_set(types.program.statics.iter().filter_map(|id| self.late_initializer(*id)));
        let statics = || (late(), hash_of_set(&self.written_statics), hash_of_set(types.thread_locals_to_drop()));
        let own = || (statics(), hash_of_set(types.vacated_fields()));
        let linked = || {
            self.linked.programs().par_iter().map(|it| (it, self.linked.of(types, *it).digest())).map(hash_of).collect()
        };
        let (own, linked): (_, Vec<_>) = rayon::join(own, linked);
        hash_of((
            own,
            hash_of_set(linked),
            types.has_destructors,
            types.has_owning_closures,
            hash_of_set(&types.counters),
        ))
    }

    pub(crate) fn linked_with(&self, function: FnId) -> &Linked {
        self.linked.with(self.types, function)
    }

    /// The initialiser of a static that can change, if it matters when that runs: it reads other state, or has output.
    pub(crate) fn late_initializer(&self, id: StaticId) -> Option<FnId> {
        let (program, initializer) = (self.types.program, self.types.program.static_(id).initializer?);
        // No host runs that of a dependency's static.
        let known =
            if self.types.is_open(initializer) { Some(true) } else { self.late_initializers.get(&id).map(|it| *it) };
        let is_late = known.unwrap_or_else(|| {
            let (mut pending, mut seen, mut is_late) = (vec![initializer], FxHashSet::default(), false);
            while let Some(next) = pending.pop().filter(|_| !is_late) {
                program.for_each_expression(next, &mut |expr| match &expr.kind {
                    ExprKind::Static(other) => is_late |= *other != id && self.constant_static(*other).is_none(),
                    ExprKind::Call { callee, .. } | ExprKind::Function(callee) => {
                        is_late |= self.types.model(callee).is_some_and(prints);
                        pending.extend(Some(callee.function).filter(|it| !self.types.is_open(*it) && seen.insert(*it)));
                    }
                    _ => {}
                });
            }
            self.late_initializers.insert(id, is_late);
            is_late
        });
        is_late.then_some(initializer)
    }

    /// The initialiser of a static that nothing can change, which is then as good as a constant.
    pub(crate) fn constant_static(&self, id: StaticId) -> Option<FnId> {
        let declared = self.types.program.static_(id);
        let is_state = self.written_statics.contains(&id)
            || declared.is_mutable
            || declared.annotation.is_some()
            || declared.thread_local && self.types.thread_locals_to_drop().any(|(own, _)| own == id)
            || self.types.holds(declared.ty, Content::AnyCell);
        declared.initializer.filter(|_| !is_state)
    }
}

impl Layout {
    fn new(types: &Types<'_>, id: FnId, body: &Body) -> Layout {
        let mut last_uses = FxHashMap::default();
        body.value.for_each_inside(&mut |expr| match &expr.kind {
            ExprKind::Block(block) if block.statements.len() > SHORT_BLOCK => add_last_uses(block, &mut last_uses),
            _ => {}
        });
        Layout {
            idioms: idioms::find(types, id, body),
            idioms_digest: None,
            last_uses,
            numbers: OnceLock::new(),
            upgraded: types.upgraded_variables(body),
            machinery: if types.is_open(id) { Machinery::of(types, body) } else { Machinery::default() },
        }
    }

    pub(crate) fn idiom(&self, expr: ExprId) -> Option<Idiom> {
        if self.idioms.is_empty() { None } else { self.idioms.get(&expr).cloned() }
    }

    pub(crate) fn is_upgraded(&self, variable: Local) -> bool {
        self.upgraded.contains(&variable)
    }

    pub(crate) fn dead_after(&self, statement: &Statement) -> &[Local] {
        self.last_uses.get(&statement.value().id).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn number(&self, types: &Types<'_>, body: &Body, id: ExprId) -> Number {
        self.numbers.get_or_init(|| numbering::number(types, body))[id.position as usize]
    }
}

/// A variable that was lent out may be used through the pointer, so it lasts as long as its block.
fn add_last_uses(block: &Block, last_uses: &mut FxHashMap<ExprId, Vec<Local>>) {
    let mut last: FxHashMap<Local, Option<ExprId>> = FxHashMap::default();
    let mut lent = FxHashSet::default();
    let local_of = |expr: &Expr| match expr.kind {
        ExprKind::Local(local) | ExprKind::Temporary(local, _) => Some(local),
        _ => None,
    };
    let mut note = |expr: &Expr, statement: Option<ExprId>, last: &mut FxHashMap<_, _>| {
        expr.for_each_inside(&mut |inner| {
            last.extend(local_of(inner).map(|local| (local, statement)));
            let is_assignment = matches!(inner.kind, ExprKind::Assign { .. } | ExprKind::Update { .. });
            lent.extend(inner.written_place().filter(|_| !is_assignment).and_then(|place| local_of(place.root())));
            if let ExprKind::Match { arms, .. } = &inner.kind {
                last.extend(arms.iter().flat_map(|arm| arm.pattern.bound_locals()).map(|local| (local, statement)));
            }
        });
    };
    let mut borrowed_by_patterns = Vec::new();
    for statement in &block.statements {
        let id = Some(statement.value().id);
        statement.expressions().for_each(|expr| note(expr, id, &mut last));
        if let Statement::Let { pattern, value, .. } = statement {
            last.extend(pattern.bound_locals().into_iter().map(|local| (local, id)));
            borrowed_by_patterns.extend(local_of(value.root()).filter(|_| pattern.binds_mutably()));
        }
    }
    block.tail.iter().for_each(|tail| note(tail, None, &mut last));
    lent.extend(borrowed_by_patterns);
    for local in block.locals.iter().filter(|local| !lent.contains(*local)) {
        if let Some(Some(statement)) = last.get(local) {
            last_uses.entry(*statement).or_default().push(*local);
        }
    }
}

fn prints(model: &Term) -> bool {
    any_term(model, &|it| matches!(it, Term::Sink(Sink::Stdout | Sink::Stderr | Sink::File)))
}
