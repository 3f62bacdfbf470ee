//! What is behind an origin: the tables that are walked there, or the spec that makes it.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use det_check_ir::remark::{Advice, Cause, Culprit, Declaration, Reader, RemarkKind, Table};
use det_check_ir::spec::Class;
use det_check_ir::{CrateKind, Rule, Source};
use rustc_hash::FxHashSet;

use super::declarations::{FieldOf, Uses, first_use, of_field, written_table};
use crate::domain::FieldIndex;
use crate::facts::{Content, Facts, Types};
use crate::limits::MOST_GROWING_TYPES;
use crate::program::{Expr, ExprKind, FnId, Instance, Ty, TyKind};
use crate::summary::{Seen, Sighting};

pub(super) struct Causes<'a> {
    facts: Facts<'a>,
    /// One for each spec of a function.
    advice: &'a [Advice],
    uses: OnceCell<Uses<'a>>,
}

/// A look through a type for what a trait method, or a function without a spec, finds to vary in it.
struct Survey<'a> {
    types: &'a Types<'a>,
    rule: Rule,
    method: Option<FnId>,
    sorts_maps: bool,
    /// The fields that lead to the type at hand.
    path: Vec<FieldOf>,
    seen: FxHashSet<Ty>,
    found: Vec<(Ty, Option<Declaration>)>,
}

impl<'a> Causes<'a> {
    pub(super) fn new(facts: Facts<'a>, advice: &'a [Advice]) -> Causes<'a> {
        Causes { facts, advice, uses: OnceCell::new() }
    }

    /// `sightings` are those at the origin's place.
    pub(super) fn explain(&self, source: &Source, sightings: &[&Sighting]) -> Vec<RemarkKind> {
        let types = self.facts.types;
        let mut remarks = BTreeSet::new();
        for sighting in sightings {
            match &sighting.seen {
                Seen::Source(callee, rule)
                    if *rule == source.rule && types.short_name(callee.function) == source.name =>
                {
                    remarks.extend(self.advice_of(callee).map(RemarkKind::Advice));
                }
                Seen::Hasher(ty) if source.rule == Rule::Random => {
                    _ = remarks.insert(RemarkKind::Hasher(types.type_name(*ty)))
                }
                _ => {}
            }
        }
        remarks.into_iter().chain(self.cause(source.rule, sightings).map(RemarkKind::Cause)).collect()
    }

    fn advice_of(&self, callee: &Instance) -> Option<Advice> {
        let spec = self.facts.types.library.function(callee.function, &callee.args)?;
        let position = self.facts.specs.functions.iter().position(|it| std::ptr::eq(it, spec))?;
        self.advice.get(position).filter(|it| **it != Advice::default()).cloned()
    }

    /// A trait method walks the tables that it meets, so walks only count where nothing else is seen.
    fn cause(&self, rule: Rule, sightings: &[&Sighting]) -> Option<Cause> {
        let is_drop = |it: &Sighting| matches!(it.seen, Seen::Dropped { .. });
        let is_written = |it: &&Sighting| !matches!(it.seen, Seen::Walk { subject: None, .. }) && !is_drop(it);
        // A call that takes a table also drops it, which says less than what else it does.
        let shows_more = sightings.iter().any(|it| is_written(it) && self.cause_of(rule, it).is_some());
        let telling = sightings.iter().filter(|it| !(shows_more && is_drop(it)));
        let mut causes: Vec<_> = telling.filter_map(|it| self.cause_of(rule, it)).collect();
        if causes.iter().any(|it| it.reader != Reader::Direct) {
            causes.retain(|it| it.reader != Reader::Direct);
        }
        let reader = causes.iter().map(|it| it.reader.clone()).min()?;
        let culprits: BTreeSet<_> = causes.into_iter().flat_map(|it| it.culprits).collect();
        Some(Cause { reader, culprits: culprits.into_iter().collect() })
    }

    fn cause_of(&self, rule: Rule, sighting: &Sighting) -> Option<Cause> {
        let types = self.facts.types;
        let survey = |ty, method, sorts_maps| {
            let (path, seen, found) = Default::default();
            let mut survey = Survey { types, rule, method, sorts_maps, path, seen, found };
            survey.visit(ty);
            survey.found
        };
        let (reader, subject, found) = match sighting.seen {
            Seen::Walk { table, subject, is_single: false } if types.table_source(table) == Some(rule) => {
                let table = written_table(types, sighting.function, subject.unwrap_or(sighting.span), table);
                (Reader::Direct, subject, vec![(table, None)])
            }
            Seen::Shown { method, ty, subject, sorts_maps } => {
                let name = types.program.trait_(types.trait_of(method)?).name.clone();
                (Reader::Trait(name), subject, survey(ty, Some(method), sorts_maps))
            }
            Seen::Handed { callee, ty, subject } => {
                (Reader::Assumed(types.short_name(callee)), subject, survey(ty, None, false))
            }
            Seen::Dropped { ty, variable, subject } => {
                let mut found = survey(ty, None, false);
                found.retain(|(table, _)| types.holds(*table, Content::Destructor));
                let used = variable.and_then(|it| first_use(types, sighting.function, it));
                (Reader::Destructor, subject.or(used), found)
            }
            _ => return None,
        };
        let mut culprits = Vec::new();
        for (ty, field) in found {
            let traced = || {
                let uses = self.uses.get_or_init(|| Uses::new(types));
                uses.declarations(types, sighting.function, subject.unwrap_or(sighting.span), ty)
            };
            let mut declarations: Vec<_> = field.map_or_else(traced, |it| [it].into()).into_iter().map(Some).collect();
            declarations.extend(declarations.is_empty().then_some(None));
            let culprit =
                |declaration| Culprit { declaration, type_name: types.type_name(ty), table: table(types, ty) };
            culprits.extend(declarations.into_iter().map(culprit));
        }
        (!culprits.is_empty()).then_some(Cause { reader, culprits })
    }
}

fn table(types: &Types<'_>, ty: Ty) -> Option<Table> {
    types.table_source(ty)?;
    let is_set = matches!(types.class(ty), Class::Set(_));
    let hasher = match types.kind(types.type_arg(ty, if is_set { 1 } else { 2 })) {
        TyKind::Adt(id, _) => Some((types.program.adt(id), types.program.krate(types.program.adt(id).krate))),
        _ => None,
    };
    let hasher = hasher.filter(|(_, krate)| krate.kind != CrateKind::Standard);
    Some(Table {
        is_set,
        lacks_ord: types.program.lacks_ord(types.type_arg(ty, 0)),
        hasher: hasher.map(|(adt, krate)| (adt.name.clone(), krate.name.clone())),
    })
}

impl Survey<'_> {
    fn visit(&mut self, ty: Ty) {
        let types = self.types;
        if !types.holds(ty, self.method.map_or(Content::RandomTable, Content::Special)) {
            return;
        }
        let is_sorted = self.sorts_maps && matches!(types.class(ty), Class::Map(_));
        if types.table_source(ty).or(types.shown_source(ty)) == Some(self.rule) && !is_sorted {
            self.found.push((ty, self.path.iter().rev().find_map(|field| of_field(types, *field, ty))));
        }
        if let Some(id) = types.own_trait(ty).filter(|_| self.method.is_some() && self.seen.insert(ty)) {
            let outer = std::mem::take(&mut self.path);
            types.program.trait_(id).impls.iter().for_each(|it| self.visit(it.args[0]));
            self.path = outer;
        }
        let (TyKind::Adt(id, _), Some(fields)) = (types.kind(ty), types.fields(ty)) else {
            let contents = if matches!(types.class(ty), Class::Set(_)) { 1 } else { usize::MAX };
            return types.type_args(ty).iter().take(contents).for_each(|part| self.visit(*part));
        };
        if self.seen.len() > MOST_GROWING_TYPES || !self.seen.insert(ty) {
            return;
        }
        let own = self.method.and_then(|method| types.local_impl(method, &[ty]));
        for &(field, ty) in
            fields.iter().filter(|(field, ty)| own.as_ref().is_none_or(|it| passes_on(types, it, *field, *ty)))
        {
            self.path.push((id, field.variant.position() as u32, field.index));
            self.visit(ty);
            self.path.pop();
        }
    }
}

/// Whether an impl is derived, and hands this field to its library. One that the user wrote has origins of its own.
fn passes_on(types: &Types<'_>, own: &Instance, field: FieldIndex, ty: Ty) -> bool {
    let mut is_passed = false;
    types.program.for_each_expression(own.function, &mut |expr| {
        let ExprKind::Call { callee, args } = &expr.kind else { return };
        let is_it = |arg: &Expr| match arg.bare().kind {
            ExprKind::Field { index, .. } if field.only && index != field.index => false,
            _ => types.referent(types.program.substitute(arg.ty, &own.args)) == types.referent(ty),
        };
        is_passed |= !types.program.has_own_body(callee.function) && args.iter().any(is_it);
    });
    is_passed && types.program.function(own.function).derived
}
