//! The parts of a map's values that no two entries share, because of how every entry is made: a copy of
//! the key, or a number from a counter, from the map's size or from a position.
//!
//! A claim is made by the code that inserts, both for the map's type and for the field or variable that holds
//! it. It stands if all that can put an entry there makes the same claim, and nothing can change the part.

mod claims;
mod records;

use det_check_ir::spec::{Class, Term, Word};
use det_check_ir::{AdtId, BinaryOp, CrateKind, Entry};
use rustc_hash::{FxHashMap, FxHashSet};

use self::claims::{Claim, Holder, Reason, Scan, is_positive};
pub(super) use self::records::DeterminingFields;
use super::content::Content;
use super::idioms::{lent, modelled};
use super::types::Types;
use crate::domain::{FieldIndex, Part, Path, Variant};
use crate::facts::terms::{any_term, has_word};
use crate::program::{Body, Expr, ExprId, ExprKind, FnId, Pattern, Statement, Ty, TyKind, hash_of, hash_of_set};

#[derive(Default)]
pub(crate) struct DistinctValues {
    claims: FxHashMap<Holder, Vec<Claim>>,
    /// The expressions that are a field or a variable with a claim.
    places: FxHashMap<(FnId, ExprId), Holder>,
}

impl DistinctValues {
    pub(super) fn new(types: &Types<'_>, bodies: &[(FnId, &Body)]) -> DistinctValues {
        let mut found = DistinctValues::default();
        let scans: Vec<_> = bodies.iter().map(|&(id, body)| Scan { types, id, body }).collect();
        for scan in &scans {
            scan.body.value.for_each_inside(&mut |expr| {
                for (holder, claims) in scan.insertions(expr) {
                    found.claims.entry(holder).or_insert_with(|| claims.clone()).retain(|it| claims.contains(it));
                }
            });
        }
        found.claims.retain(|_, claims| !claims.is_empty());
        for scan in scans.iter().filter(|_| !found.claims.is_empty()).collect::<Vec<_>>() {
            found.refute(scan);
        }
        found
    }

    /// The unique parts of the values of a map of this type, which an expression of the function yields.
    pub(crate) fn of(&self, ty: Ty, place: Option<(FnId, ExprId)>) -> impl Iterator<Item = Path> {
        let holders = place.and_then(|it| self.places.get(&it).copied()).into_iter().chain([Holder::Type(ty)]);
        let path = |claim: &Claim| {
            let fields = [FieldIndex::VALUE].into_iter().chain(claim.field.map(|it| it.1));
            Path::new(&fields.map(Part::Field).collect::<Vec<_>>())
        };
        holders.filter_map(|it| self.claims.get(&it)).flatten().map(path)
    }

    /// Of all that [`of`](DistinctValues::of) can tell.
    pub(crate) fn digest(&self) -> u64 {
        let fields = |holder: &Holder| {
            let all = self.claims.get(holder).filter(|it| !it.is_empty())?;
            Some(Vec::from_iter(all.iter().map(|it| it.field.map(|(_, field)| field))))
        };
        let by_type =
            self.claims.keys().filter(|it| matches!(it, Holder::Type(_))).filter_map(|it| Some((it, fields(it)?)));
        let by_place = self.places.iter().filter_map(|(place, holder)| Some((place, fields(holder)?)));
        hash_of((hash_of_set(by_type), hash_of_set(by_place)))
    }

    /// Drops the claims that something in the body may break.
    fn refute(&mut self, scan: &Scan<'_>) {
        let (types, function) = (scan.types, scan.types.program.function(scan.id));
        if matches!(function.entry, Some(Entry::Exported)) {
            function.params.iter().for_each(|it| self.drop_tables_in(types, it.ty, false));
        }
        let (mut plain, mut filled) = (FxHashSet::default(), FxHashSet::default());
        let only_read = scan.entries_only_read();
        scan.body.value.for_each_inside(&mut |expr| match &expr.kind {
            ExprKind::Call { args, .. } if let Some((model, _)) = modelled(types, expr) => {
                plain.extend(args.first().map(|it| it.id));
                filled
                    .extend(args.first().filter(|_| args.len() == 2 && has_word(model, &[Word::Fill])).map(|it| it.id));
            }
            ExprKind::Update { op: BinaryOp::Add, value, .. } if is_positive(value) => _ = plain.insert(expr.id),
            _ => {}
        });
        scan.body.value.for_each_inside(&mut |expr| {
            let holder = scan.holder(lent(expr)).filter(|it| self.claims.contains_key(it));
            self.places.extend(holder.map(|it| ((scan.id, expr.id), it)));
            if let Some(place) = expr.written_place() {
                self.note_write(scan, place, expr, plain.contains(&expr.id));
            }
            match &expr.kind {
                ExprKind::Call { callee, args } => {
                    self.note_call(scan, expr, callee.function, args, [&filled, &only_read])
                }
                ExprKind::Construct { fields, .. } if let TyKind::Adt(id, _) = types.kind(expr.ty) => {
                    for (index, value) in fields {
                        let adt = types.program.adt(id);
                        let is_open = types.program.krate(adt.krate).kind == CrateKind::Library
                            && adt.variants[0].get(*index as usize).is_some_and(|it| it.public);
                        self.note_start(scan, Holder::Field(id, *index), value, is_open);
                    }
                }
                ExprKind::Block(block) => block.statements.iter().for_each(|statement| {
                    let Statement::Let { pattern, value, .. } = statement else { return };
                    self.note_pattern(scan, pattern, value.ty);
                    for local in pattern.bound_locals() {
                        let is_part = !matches!(**pattern, Pattern::Bind { .. });
                        self.note_start(scan, Holder::Variable(scan.id, local), value, is_part);
                    }
                }),
                ExprKind::Match { scrutinee, arms } => {
                    arms.iter().for_each(|arm| self.note_pattern(scan, &arm.pattern, scrutinee.ty))
                }
                ExprKind::Test { place, pattern } => self.note_pattern(scan, pattern, place.ty),
                _ => {}
            }
        });
    }

    fn note_start(&mut self, scan: &Scan<'_>, holder: Holder, value: &Expr, is_open: bool) {
        let is_empty = matches!(modelled(scan.types, value), Some((Term::Word(Word::Empty | Word::Default, _), _)));
        let own = scan.collected(scan.moved(value)).unwrap_or_default();
        if let Some(claims) = self.claims.get_mut(&holder) {
            claims.retain(|it| !is_open && (is_empty || own.contains(it)));
            self.claims.retain(|own, _| !is_open || *own != Holder::Type(value.ty));
        }
    }

    /// `is_plain` if the writer is a library's method whose spec has been looked at, or an increment.
    fn note_write(&mut self, scan: &Scan<'_>, place: &Expr, writer: &Expr, is_plain: bool) {
        let holder = scan.holder(place);
        let is_increment = is_plain && matches!(writer.kind, ExprKind::Update { .. });
        self.claims.retain(|own, _| is_plain || Some(*own) != holder);
        self.drop_claims(|it| !is_increment && holder.is_some() && it.counter() == holder);
        if matches!(writer.kind, ExprKind::Assign { .. }) {
            self.drop_counters_in(scan.adt(place.ty));
        }
        // A value in a map is only reached through a pointer.
        let mut part = place;
        let mut fields = Vec::new();
        while let ExprKind::Field { base, .. } | ExprKind::Index { base, .. } = &part.kind {
            fields.extend(scan.holder(part));
            part = base;
        }
        if matches!(part.kind, ExprKind::Deref(_)) {
            let replaced = scan.adt(place.ty).filter(|_| matches!(writer.kind, ExprKind::Assign { .. }));
            self.drop_claims(|it| {
                it.field
                    .is_some_and(|(id, field)| Some(id) == replaced || fields.contains(&Holder::Field(id, field.index)))
            });
        }
    }

    fn note_pattern(&mut self, scan: &Scan<'_>, pattern: &Pattern, ty: Ty) {
        let (types, ty) = (scan.types, scan.types.referent(ty));
        let Pattern::Variant { variant, variants, count, fields } = pattern else {
            let inner = if matches!(pattern, Pattern::Slice { .. }) { types.element_type(ty) } else { ty };
            return pattern.children().into_iter().for_each(|child| self.note_pattern(scan, child, inner));
        };
        for (index, inner) in fields.iter().filter(|(_, inner)| inner.binds_mutably()) {
            let field =
                FieldIndex { variant: Variant::at(*variant), index: *index, count: *count, only: *variants == 1 };
            let written = scan.adt(ty).map(|id| Holder::Field(id, *index));
            self.claims.retain(|own, _| Some(*own) != written);
            self.drop_claims(|it| {
                [it.counter(), it.field.map(|(id, own)| Holder::Field(id, own.index))]
                    .iter()
                    .flatten()
                    .any(|it| Some(*it) == written)
            });
            self.note_pattern(scan, inner, types.field_type(ty, field).unwrap_or(types.unknown));
        }
    }

    fn note_call(
        &mut self,
        scan: &Scan<'_>,
        call: &Expr,
        callee: FnId,
        args: &[Expr],
        [filled, only_read]: [&FxHashSet<ExprId>; 2],
    ) {
        let (types, function) = (scan.types, scan.types.program.function(callee));
        let is_own = types.program.has_own_body(callee);
        let model = modelled(types, call).map(|it| it.0);
        for (at, arg) in args.iter().enumerate().filter(|(_, it)| types.pointee(it.ty).is_some()) {
            let ty = types.referent(arg.ty);
            let is_seen = is_own && function.params.get(at).is_some_and(|it| !types.holds(it.ty, Content::Parameter));
            let is_insertion = at == 0 && model.is_some_and(|it| has_word(it, &[Word::Put]));
            let changes = [Word::Add, Word::Fill, Word::Assume, Word::Disturb];
            let is_loose_entry = model.is_some_and(|it| has_word(it, &[Word::Entry]) && has_word(it, &[Word::Variant]))
                && types.fields(call.ty).is_some()
                && !matches!(types.class(call.ty), Class::Optional { .. })
                && !filled.contains(&call.id);
            let is_safe =
                at == 0 && !is_loose_entry && model.is_some_and(|it| !has_word(it, &changes) && !is_store(it));
            let shrinks = model.is_some_and(|it| has_word(it, &[Word::Remove, Word::Retain]));
            let lends = !is_insertion
                && !only_read.contains(&call.id)
                && model.is_none_or(|it| !has_word(it, &[Word::Remove, Word::Empty]));
            for holder in scan.holder(lent(arg)).into_iter().chain([Holder::Type(ty)]).filter(|_| !is_seen) {
                let Some(claims) = self.claims.get_mut(&holder) else { continue };
                claims
                    .retain(|it| is_safe && (it.field.is_some() || !lends) && !(it.reason == Reason::Size && shrinks));
            }
            let replaced = scan.adt(ty).filter(|_| !is_own && model.is_none_or(is_store));
            self.drop_claims(|it| it.field.is_some_and(|(id, _)| Some(id) == replaced));
            self.drop_counters_in(replaced);
        }
        let makes = model.is_none_or(|it| has_word(it, &[Word::Collect, Word::Convert, Word::Dispatch, Word::Assume]));
        let is_seen = is_own && !types.holds(function.result, Content::Parameter) && !function.derived;
        let is_new = |ty| !args.iter().any(|it| it.ty == ty || types.type_args(it.ty).contains(&ty));
        if makes
            && !is_seen
            && scan.collected(call).is_none()
            && is_new(call.ty)
            && args.first().is_none_or(|it| types.pointee(it.ty).is_none())
        {
            let made = [call.ty].into_iter().chain(types.type_args(call.ty).iter().copied().filter(|it| is_new(*it)));
            made.for_each(|ty| self.drop_tables_in(types, ty, !is_own && model.is_none()));
        }
    }

    /// A library that makes a type of the workspace, as a deserialiser does, makes the tables `in_fields` too.
    fn drop_tables_in(&mut self, types: &Types<'_>, ty: Ty, in_fields: bool) {
        self.claims.remove(&Holder::Type(ty));
        types.type_args(ty).iter().for_each(|part| self.drop_tables_in(types, *part, false));
        for part in if in_fields { types.local_parts(ty) } else { Vec::new() } {
            let TyKind::Adt(id, _) = types.kind(part) else { continue };
            for (field, ty) in types.fields(part).unwrap_or_default() {
                self.claims.remove(&Holder::Field(id, field.index));
                self.drop_tables_in(types, *ty, false);
            }
        }
    }

    fn drop_counters_in(&mut self, replaced: Option<AdtId>) {
        self.drop_claims(|it| matches!(it.counter(), Some(Holder::Field(id, _)) if Some(id) == replaced));
    }

    fn drop_claims(&mut self, is_broken: impl Fn(&Claim) -> bool) {
        self.claims.values_mut().for_each(|claims| claims.retain(|it| !is_broken(it)));
    }
}

/// Whether a model replaces what a pointer leads to by anything but an empty collection.
fn is_store(model: &Term) -> bool {
    any_term(model, &|it| matches!(it, Term::Store(_, new) if !matches!(**new, Term::Word(Word::Empty, _))))
}
