//! The parts of a map's values that no two entries share, because of how every entry is made: a copy of
//! the key, or a number from a counter.
//!
//! A claim is made by the code that inserts, both for the map's type and for the field or variable that holds
//! it. It stands if all that can put an entry there makes the same claim, and nothing can change the part.

use det_check_ir::spec::{Class, Term, Word};
use det_check_ir::{AdtId, BinaryOp, CrateKind, Entry, Local};
use rustc_hash::{FxHashMap, FxHashSet};

use super::content::Content;
use super::idioms::{any_term, has_word, lent, mentions, modelled, original, same, same_in, variable_of};
use super::types::Types;
use crate::domain::{FieldIndex, Part, Path, Variant};
use crate::program::{Body, Expr, ExprId, ExprKind, FnId, Literal, Pattern, Statement, Ty, TyKind};

#[derive(Default)]
pub(crate) struct DistinctValues {
    claims: FxHashMap<Holder, Vec<Claim>>,
    /// The expressions that are a field or a variable with a claim.
    places: FxHashMap<(FnId, ExprId), Holder>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Type(Ty),
    Field(AdtId, u32),
    Variable(FnId, Local),
}

#[derive(Clone, Copy, PartialEq)]
struct Claim {
    /// Absent for the whole value.
    field: Option<(AdtId, FieldIndex)>,
    /// Absent for a copy of the key.
    counter: Option<Holder>,
}

/// One body, as it is searched.
struct Scan<'s> {
    types: &'s Types<'s>,
    id: FnId,
    body: &'s Body,
}

impl DistinctValues {
    pub(super) fn new(types: &Types<'_>) -> DistinctValues {
        let (mut found, mut scans) = (DistinctValues::default(), Vec::new());
        let mut pending: Vec<_> = types.program.functions.clone();
        pending.extend(types.program.statics.iter().filter_map(|id| types.program.static_(*id).initializer));
        while let Some(id) = pending.pop() {
            let Some(body) = types.program.body(id) else { continue };
            let scan = Scan { types, id, body };
            body.value.for_each_inside(&mut |expr| {
                pending.extend(if let ExprKind::Closure { body, .. } = expr.kind { Some(body) } else { None });
                for (holder, claims) in scan.insertions(expr) {
                    found.claims.entry(holder).or_insert_with(|| claims.clone()).retain(|it| claims.contains(it));
                }
            });
            scans.push(scan);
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

    /// Drops the claims that something in the body may break.
    fn refute(&mut self, scan: &Scan<'_>) {
        let (types, function) = (scan.types, scan.types.program.function(scan.id));
        if matches!(function.entry, Some(Entry::Exported)) {
            function.params.iter().for_each(|it| self.drop_tables_in(types, it.ty, false));
        }
        let (mut plain, mut filled) = (FxHashSet::default(), FxHashSet::default());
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
                ExprKind::Call { callee, args } => self.note_call(scan, expr, callee.function, args, &filled),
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
        let own = scan.collected(value).unwrap_or_default();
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
        self.drop_claims(|it| !is_increment && it.counter.is_some() && it.counter == holder);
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
                [it.counter, it.field.map(|(id, own)| Holder::Field(id, own.index))]
                    .iter()
                    .flatten()
                    .any(|it| Some(*it) == written)
            });
            self.note_pattern(scan, inner, types.field_type(ty, field).unwrap_or(types.unknown));
        }
    }

    fn note_call(&mut self, scan: &Scan<'_>, call: &Expr, callee: FnId, args: &[Expr], filled: &FxHashSet<ExprId>) {
        let (types, function) = (scan.types, scan.types.program.function(callee));
        let is_own = types.program.body(callee).is_some();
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
            let lends = !is_insertion && model.is_none_or(|it| !has_word(it, &[Word::Remove, Word::Empty]));
            for holder in scan.holder(lent(arg)).into_iter().chain([Holder::Type(ty)]).filter(|_| !is_seen) {
                let Some(claims) = self.claims.get_mut(&holder) else { continue };
                claims.retain(|it| is_safe && (it.field.is_some() || !lends));
            }
            let replaced = scan.adt(ty).filter(|_| !is_own && model.is_none_or(is_store));
            self.drop_claims(|it| it.field.is_some_and(|(id, _)| Some(id) == replaced));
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

    fn drop_claims(&mut self, is_broken: impl Fn(&Claim) -> bool) {
        self.claims.values_mut().for_each(|claims| claims.retain(|it| !is_broken(it)));
    }
}

impl<'s> Scan<'s> {
    /// What a statement of a block, or a call, claims of the map that it puts entries into.
    fn insertions(&self, expr: &'s Expr) -> Vec<(Holder, Vec<Claim>)> {
        let types = self.types;
        let Some((model, args)) = modelled(types, expr).filter(|_| matches!(expr.kind, ExprKind::Call { .. })) else {
            return Vec::new();
        };
        let (map, claims) = match args {
            [map, key, value] if has_word(model, &[Word::Put]) => (map, self.claims(map, key, (value, None), expr)),
            [entry, value]
                if has_word(model, &[Word::Put, Word::Fill]) && !types.is_collection(types.referent(entry.ty)) =>
            {
                match modelled(types, entry).filter(|(model, _)| has_word(model, &[Word::Entry])) {
                    Some((_, [map, key])) => (map, self.claims(map, key, self.result_of(value), expr)),
                    _ => return Vec::new(),
                }
            }
            _ => return self.collected(expr).map(|claims| (Holder::Type(expr.ty), claims)).into_iter().collect(),
        };
        let of_type = claims.iter().copied().filter(|it| it.counter.is_none()).collect();
        let own = self.holder(lent(map)).map(|it| (it, claims));
        own.into_iter().chain([(Holder::Type(types.referent(map.ty)), of_type)]).collect()
    }

    /// The claims of `source.map(|it| (key, value)).collect()`.
    fn collected(&self, call: &'s Expr) -> Option<Vec<Claim>> {
        matches!(self.types.class(call.ty), Class::Map(_)).then_some(())?;
        let (Term::Word(Word::Collect, _), [pairs]) = modelled(self.types, call)? else { return None };
        let (Term::Word(Word::Map, _), [_, make]) = modelled(self.types, pairs)? else { return None };
        let ExprKind::Closure { body: id, .. } = make.kind else { return None };
        let inner = Scan { id, body: self.types.program.body(id)?, ..*self };
        let ExprKind::Construct { fields, .. } = &inner.body.value.tail().kind else { return None };
        let [(0, key), (1, value)] = &fields[..] else { return None };
        Some(inner.claims(call, key, (value, None), call).into_iter().filter(|it| it.counter.is_none()).collect())
    }

    fn result_of(&self, value: &'s Expr) -> (&'s Expr, Option<&'s [Expr]>) {
        let ExprKind::Closure { body, captures } = &value.kind else { return (value, None) };
        self.types.program.body(*body).map_or((value, None), |it| (it.value.bare(), Some(captures)))
    }

    fn claims(
        &self,
        map: &Expr,
        key: &Expr,
        (value, captures): (&'s Expr, Option<&[Expr]>),
        call: &Expr,
    ) -> Vec<Claim> {
        let types = self.types;
        let key = original(types, key);
        let is_key = |it: &Expr| same_in([captures, None], original(types, it), key) && self.is_unchanged(key);
        let counter = |it: &Expr| self.counter(original(types, it), lent(map), call).filter(|_| captures.is_none());
        let mut claims = Vec::from_iter(counter(value).map(|it| Claim { field: None, counter: Some(it) }));
        let Some(id) = self.adt(value.ty).filter(|_| types.has_one_variant(types.referent(value.ty))) else {
            return claims;
        };
        for (field, _) in types.fields(types.referent(value.ty)).unwrap_or_default() {
            let given = self.given_for(value, field.index, captures.is_none());
            let is_own_field = captures.is_none()
                && matches!(&key.kind, ExprKind::Field { base, index, .. } if *index == field.index
                    && same(original(types, base), original(types, value)) && self.is_unchanged(key));
            let counter = given.and_then(counter);
            if is_own_field || given.is_some_and(is_key) || counter.is_some() {
                claims.push(Claim { field: Some((id, *field)), counter });
            }
        }
        claims
    }

    /// The expression that a field of a new struct is a copy of.
    fn given_for(&self, value: &'s Expr, index: u32, is_in_this_body: bool) -> Option<&'s Expr> {
        let value = original(self.types, value);
        let field = |made: &'s Expr| match &made.tail().kind {
            ExprKind::Construct { fields, .. } => fields.iter().find(|(own, _)| *own == index).map(|it| &it.1),
            _ => None,
        };
        match &value.kind {
            ExprKind::Local(local) if is_in_this_body && self.is_unchanged(value) => {
                self.given_for(self.first_value(*local)?, index, true)
            }
            ExprKind::Call { callee, args } => {
                let inner = Scan { id: callee.function, body: self.types.program.body(callee.function)?, ..*self };
                let given =
                    original(self.types, field(inner.body.value.bare()).filter(|_| is_plain_block(&inner.body.value))?);
                let ExprKind::Local(param) = given.kind else { return None };
                args.get(param.0 as usize).filter(|_| inner.is_unchanged(given))
            }
            ExprKind::Construct { .. } => field(value),
            _ => None,
        }
    }

    /// The counter that `number` is read from, if it goes up before another entry can be made, and lasts as
    /// long as the map.
    fn counter(&self, number: &Expr, map: &Expr, call: &Expr) -> Option<Holder> {
        matches!(self.types.kind(number.ty), TyKind::Int { .. }).then_some(())?;
        let (read, place) = match number.kind {
            ExprKind::Local(local) if self.is_unchanged(number) => self.first_value(local).map(|it| (it, it))?,
            _ => (call, number),
        };
        let is_increment = |it: &Expr| matches!(&it.kind, ExprKind::Update { op: BinaryOp::Add, place: own, value } if same(own, place) && is_positive(value));
        let (mut is_stepped, mut lives_with_map) = (false, false);
        self.body.value.for_each_inside(&mut |expr| {
            let ExprKind::Block(block) = &expr.kind else { return };
            let steps: Vec<_> = block.statements.iter().map(Statement::value).chain(block.tail.as_deref()).collect();
            let has = |wanted: &Expr| steps.iter().position(|it| it.id == wanted.id);
            let next = has(read).and_then(|at| steps.get(at + 1));
            is_stepped |= next.is_some_and(|it| is_increment(it)) && has(call).is_some() && self.uses(number) == 1;
            let declares = |it: &Expr| matches!(it.kind, ExprKind::Local(local) if block.locals.contains(&local));
            lives_with_map |= declares(place) && declares(map);
        });
        if let (ExprKind::Field { base: a, .. }, ExprKind::Field { base: b, .. }) = (&place.kind, &map.kind) {
            lives_with_map = same(a, b);
        }
        self.holder(place).filter(|_| is_stepped && lives_with_map)
    }

    /// In how many insertions a variable stands. Any other expression stands in one.
    fn uses(&self, number: &Expr) -> usize {
        let (ExprKind::Local(local), true, mut count) = (&number.kind, self.is_unchanged(number), 0) else { return 1 };
        self.body.value.for_each_inside(&mut |expr| {
            let inserts = matches!(expr.kind, ExprKind::Call { .. })
                && modelled(self.types, expr).is_some_and(|it| has_word(it.0, &[Word::Put]));
            count += usize::from(
                inserts && modelled(self.types, expr).and_then(|it| it.1.last()).is_some_and(|it| mentions(it, *local)),
            );
        });
        count.max(1)
    }

    fn first_value(&self, variable: Local) -> Option<&'s Expr> {
        let mut found = None;
        self.body.value.for_each_inside(&mut |expr| {
            let ExprKind::Block(block) = &expr.kind else { return };
            let binds = |it: &&Statement| {
                matches!(it, Statement::Let { pattern, .. } if matches!(**pattern, Pattern::Bind { local, .. } if local == variable))
            };
            found = found.or(block.statements.iter().find(binds).map(Statement::value));
        });
        found
    }

    /// Whether the expression is a place in a variable that nothing writes.
    fn is_unchanged(&self, place: &Expr) -> bool {
        let (variable, mut is_written) = (variable_of(place), false);
        self.body
            .value
            .for_each_inside(&mut |it| is_written |= it.written_place().is_some_and(|it| variable_of(it) == variable));
        variable.is_some() && !is_written
    }

    fn holder(&self, place: &Expr) -> Option<Holder> {
        match &place.kind {
            ExprKind::Local(local) if local.0 >= self.body.params && self.types.referent(place.ty) == place.ty => {
                Some(Holder::Variable(self.id, *local))
            }
            ExprKind::Field { base, index, .. } => Some(Holder::Field(self.adt(base.ty)?, *index)),
            _ => None,
        }
    }

    fn adt(&self, ty: Ty) -> Option<AdtId> {
        let ty = self.types.referent(ty);
        if let TyKind::Adt(id, _) = self.types.kind(ty) { self.types.is_local_adt(ty).then_some(id) } else { None }
    }
}

fn is_positive(step: &Expr) -> bool {
    matches!(step.kind, ExprKind::Literal(Literal::Int(1..)))
}

fn is_plain_block(body: &Expr) -> bool {
    !matches!(body.bare().kind, ExprKind::Block(_))
}

/// Whether a model replaces what a pointer leads to by anything but an empty collection.
fn is_store(model: &Term) -> bool {
    any_term(model, &|it| matches!(it, Term::Store(_, new) if !matches!(**new, Term::Word(Word::Empty, _))))
}
