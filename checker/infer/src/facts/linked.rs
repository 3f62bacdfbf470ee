//! What holds of all the code that can run in one process with a crate. Other binaries have no say in it.

use std::sync::OnceLock;

use det_check_ir::spec::Word;
use det_check_ir::{CrateId, CrateKind, Entry, StaticId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::content::Content;
use super::distinct::{DeterminingFields, DistinctValues};
use super::terms::has_word;
use super::types::Types;
use crate::program::{Body, Expr, ExprKind, FnId, Statement, Ty, TyKind, hash_of, hash_of_set};

pub(crate) struct Linked {
    pub(crate) distinct_values: DistinctValues,
    pub(crate) determining_fields: DeterminingFields,
    /// Some code puts a cell's guard where it can outlast an iteration of a loop.
    pub(crate) keeps_guards: bool,
    /// Some code is handed to a thread, or to a library that may start one. A library's caller may have some too.
    pub(crate) has_threads: bool,
    counters: FxHashSet<u64>,
    /// The unions that some code puts a pointer into.
    pointer_unions: FxHashSet<Ty>,
    /// The lazy statics that `main` uses before anything else can.
    preloaded: FxHashSet<StaticId>,
}

/// One for each program, and one that the libraries share.
pub(super) struct AllLinked {
    programs: FxHashMap<Option<CrateId>, OnceLock<Linked>>,
    /// What is true of the workspace's code says nothing about theirs.
    of_dependencies: Linked,
}

impl AllLinked {
    pub(super) fn new(types: &Types<'_>) -> AllLinked {
        let programs = types.program.functions.iter().map(|id| program_of(types, *id));
        AllLinked {
            programs: programs.chain([None]).map(|it| (it, OnceLock::new())).collect(),
            ..AllLinked::apart(types)
        }
    }

    pub(super) fn apart(types: &Types<'_>) -> AllLinked {
        AllLinked { programs: FxHashMap::default(), of_dependencies: Linked::new(types, &[], false) }
    }

    pub(super) fn with(&self, types: &Types<'_>, function: FnId) -> &Linked {
        if self.programs.is_empty() || types.is_open(function) {
            return &self.of_dependencies;
        }
        self.of(types, Some(program_of(types, function)).filter(|it| self.programs.contains_key(it)).flatten())
    }

    pub(super) fn programs(&self) -> Vec<Option<CrateId>> {
        self.programs.keys().copied().collect()
    }

    pub(super) fn of(&self, types: &Types<'_>, own: Option<CrateId>) -> &Linked {
        self.programs[&own].get_or_init(|| {
            let is_linked = |id: FnId| own.is_none() || program_of(types, id).is_none_or(|it| Some(it) == own);
            Linked::new(types, &types.program.bodies_of(is_linked), own.is_some())
        })
    }
}

fn program_of(types: &Types<'_>, function: FnId) -> Option<CrateId> {
    let id = types.program.function(function).krate;
    (types.program.krate(id).in_workspace && types.program.krate(id).kind != CrateKind::Library).then_some(id)
}

impl Linked {
    fn new(types: &Types<'_>, bodies: &[(FnId, &Body)], is_program: bool) -> Linked {
        let (counters, pointer_unions, preloaded) = Default::default();
        let distinct_values = DistinctValues::new(types, bodies);
        let mut linked = Linked {
            distinct_values,
            determining_fields: DeterminingFields::new(types, bodies),
            keeps_guards: false,
            has_threads: !is_program,
            counters,
            pointer_unions,
            preloaded,
        };
        for (id, body) in bodies {
            body.value.for_each_inside(&mut |expr| {
                linked.keeps_guards |= keeps_a_guard(types, expr);
                linked.has_threads |= may_start_a_thread(types, expr);

                linked.pointer_unions.extend(union_given_a_pointer(types, expr));
            });
            linked.counters.extend(types.counters_asked_by(body));
            if is_program && types.program.function(*id).entry == Some(Entry::Main) {
                linked.preloaded.extend(first_statics(types, &body.value));
            }
        }
        linked
    }

    pub(super) fn digest(&self) -> u64 {
        let Linked {
            distinct_values,
            determining_fields,
            keeps_guards,
            has_threads,
            counters,
            pointer_unions,
            preloaded,
        } = self;
        let sets = [hash_of_set(counters), hash_of_set(pointer_unions), hash_of_set(preloaded)];
        hash_of((distinct_values.digest(), determining_fields.digest(), keeps_guards, has_threads, sets))
    }

    pub(crate) fn counts(&self, types: &Types<'_>, ty: Ty) -> bool {
        !self.counters.is_empty() && self.counters.contains(&types.counter(ty))
    }

    pub(crate) fn is_given_a_pointer(&self, union: Ty) -> bool {
        self.pointer_unions.contains(&union)
    }

    pub(crate) fn is_preloaded(&self, id: StaticId) -> bool {
        self.preloaded.contains(&id)
    }
}

fn keeps_a_guard(types: &Types<'_>, expr: &Expr) -> bool {
    let wraps_one = |ty| types.holds(ty, Content::Guard) && !types.is_guard(ty);
    match &expr.kind {
        ExprKind::Assign { place, .. } => types.holds(place.ty, Content::Guard),
        ExprKind::Borrow { place, mutable: true } => wraps_one(place.ty),
        ExprKind::Call { callee, args } => {
            let forgets = || types.library.function(callee.function, &callee.args).is_some_and(|it| it.forgets);
            types.is_collection(expr.ty) && wraps_one(expr.ty)
                || args.iter().any(|it| types.is_guard(it.ty)) && forgets()
        }
        _ => false,
    }
}

fn may_start_a_thread(types: &Types<'_>, expr: &Expr) -> bool {
    let ExprKind::Call { callee, args } = &expr.kind else { return false };
    let krate = types.program.krate(types.program.function(callee.function).krate);
    !krate.in_workspace
        && args.iter().any(|it| types.is_code(it.ty))
        && (krate.kind != CrateKind::Standard || types.model(callee).is_some_and(|it| has_word(it, &[Word::Spawn])))
}

fn union_given_a_pointer(types: &Types<'_>, expr: &Expr) -> Option<Ty> {
    let (union, given): (_, &Expr) = match &expr.kind {
        ExprKind::Construct { count: 2.., fields, .. } if let [(_, only)] = &fields[..] => (expr.ty, only),
        ExprKind::Assign { place, value } if let ExprKind::Index { base, .. } = &place.kind => (base.ty, value),
        _ => return None,
    };
    let is_pointer = types.is_address(given.ty) || matches!(types.kind(given.ty), TyKind::Ref { .. });
    (is_pointer && !types.is_collection(union)).then_some(union)
}

/// The statics that a body lends to a library on every path, before its first loop or call of the workspace's code.
fn first_statics(types: &Types<'_>, body: &Expr) -> Vec<StaticId> {
    let (ExprKind::Block(block), mut found) = (&body.kind, Vec::new()) else { return Vec::new() };
    for step in block.statements.iter().map(Statement::value) {
        let (mut used, mut is_straight, mut branches) = (Vec::new(), true, false);
        step.for_each_inside(&mut |expr| match &expr.kind {
            ExprKind::Static(id) => used.push(*id),
            ExprKind::Call { callee, .. } | ExprKind::Function(callee) => {
                is_straight &= !types.program.has_own_body(callee.function)
            }
            ExprKind::If { .. } | ExprKind::Match { .. } => branches = true,
            ExprKind::Walk(_) | ExprKind::Loop { .. } | ExprKind::Closure { .. } => is_straight = false,
            _ => {}
        });
        if !is_straight || branches && !used.is_empty() {
            break;
        }
        found.extend(used);
    }
    found
}
