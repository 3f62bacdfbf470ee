//! What the code that makes an entry of a map shows to be distinct in its value.

use det_check_ir::spec::{Class, Term, Word};
use det_check_ir::{AdtId, BinaryOp, Local};
use rustc_hash::FxHashSet;

use crate::domain::FieldIndex;
use crate::facts::idioms::{lent, mentions, modelled, original, same, same_in, variable_of};
use crate::facts::terms::has_word;
use crate::facts::types::Types;
use crate::program::{Body, Expr, ExprId, ExprKind, FnId, Literal, Pattern, Statement, Ty, TyKind, WalkSource};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Type(Ty),
    Field(AdtId, u32),
    Variable(FnId, Local),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Claim {
    /// Absent for the whole value.
    pub(super) field: Option<(AdtId, FieldIndex)>,
    pub(super) reason: Reason,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    Key,
    Counter(Holder),
    /// The number of entries before this new one.
    Size,
    /// The position in the list that the map was made from, by this expression.
    Position(FnId, ExprId),
}

/// One body, as it is searched.
pub(super) struct Scan<'s> {
    pub(super) types: &'s Types<'s>,
    pub(super) id: FnId,
    pub(super) body: &'s Body,
}

/// A new entry.
#[derive(Clone, Copy)]
struct Insertion<'s> {
    map: &'s Expr,
    key: &'s Expr,
    call: &'s Expr,
    /// It is only made if the key is new.
    is_filling: bool,
    /// The variable that holds the position, and the expression that counts it.
    position: Option<(Local, Reason)>,
}

impl Claim {
    pub(super) fn counter(&self) -> Option<Holder> {
        if let Reason::Counter(holder) = self.reason { Some(holder) } else { None }
    }
}

impl<'s> Scan<'s> {
    /// What a statement of a block, or a call, claims of the map that it puts entries into.
    pub(super) fn insertions(&self, expr: &'s Expr) -> Vec<(Holder, Vec<Claim>)> {
        let types = self.types;
        let Some((model, args)) = modelled(types, expr).filter(|_| matches!(expr.kind, ExprKind::Call { .. })) else {
            return Vec::new();
        };
        let (map, key, value) = match args {
            [map, key, value] if has_word(model, &[Word::Put]) => (map, key, (value, None)),
            [entry, value]
                if has_word(model, &[Word::Put, Word::Fill]) && !types.is_collection(types.referent(entry.ty)) =>
            {
                match modelled(types, entry).filter(|(model, _)| has_word(model, &[Word::Entry])) {
                    Some((_, [map, key])) => (map, key, self.result_of(value)),
                    _ => return Vec::new(),
                }
            }
            _ => return self.collected(expr).map(|claims| (Holder::Type(expr.ty), claims)).into_iter().collect(),
        };
        let is_filling = has_word(model, &[Word::Fill]);
        let insertion =
            Insertion { map: lent(map), key, call: expr, is_filling, position: self.position_in_loop(lent(map), expr) };
        let claims = self.claims(insertion, value);
        // A counter that is not in a struct with the map ends where the map's own variable does.
        let is_own = matches!(lent(map).kind, ExprKind::Local(local) if self.first_value(local).is_some_and(|it| self.is_empty(it)));
        let of_type = claims.iter().copied().filter(|it| is_own || it.counter().is_none()).collect();
        let own = self.holder(lent(map)).map(|it| (it, claims));
        own.into_iter().chain([(Holder::Type(types.referent(map.ty)), of_type)]).collect()
    }

    /// The claims of `source.map(|it| (key, value)).collect()`.
    pub(super) fn collected(&self, call: &'s Expr) -> Option<Vec<Claim>> {
        matches!(self.types.class(call.ty), Class::Map(_)).then_some(())?;
        let (Term::Word(Word::Collect, _), [pairs]) = modelled(self.types, call)? else { return None };
        let (Term::Word(Word::Map, _), [source, make]) = modelled(self.types, pairs)? else { return None };
        let ExprKind::Closure { body: id, .. } = make.kind else { return None };
        let inner = Scan { id, body: self.types.program.body(id)?, ..*self };
        let ExprKind::Construct { fields, .. } = &inner.body.value.tail().kind else { return None };
        let [(0, key), (1, value)] = &fields[..] else { return None };
        let position = inner.first_part_of(Local(1)).filter(|_| self.is_numbering(source));
        let position = position.map(|it| (it, Reason::Position(self.id, call.id)));
        let claims = inner.claims(Insertion { map: call, key, call, is_filling: false, position }, (value, None));
        Some(claims.into_iter().filter(|it| it.counter().is_none()).collect())
    }

    /// The value of a variable that nothing writes, or else the expression itself.
    pub(super) fn moved(&self, value: &'s Expr) -> &'s Expr {
        let ExprKind::Local(local) = value.kind else { return value };
        self.first_value(local).filter(|_| self.is_unchanged(value)).unwrap_or(value)
    }

    /// The calls that find an entry, whose value is at most filled and copied.
    pub(super) fn entries_only_read(&self) -> FxHashSet<ExprId> {
        let (mut read, mut written) = (Vec::new(), FxHashSet::default());
        self.body.value.for_each_inside(&mut |expr| {
            written.extend(expr.written_place().map(|it| it.id));
            let filling =
                |call: &'s Expr| modelled(self.types, call).filter(|it| has_word(it.0, &[Word::Fill]))?.1.first();
            match &expr.kind {
                ExprKind::Deref(call) => read.extend(filling(call).map(|entry| (expr.id, entry.id))),
                ExprKind::Block(block) => {
                    let steps = block.statements.iter().filter(|it| matches!(it, Statement::Expr(_)));
                    read.extend(steps.filter_map(|it| Some((it.value().id, filling(it.value())?.id))))
                }
                _ => {}
            }
        });
        read.into_iter().filter(|(place, _)| !written.contains(place)).map(|(_, entry)| entry).collect()
    }

    fn is_empty(&self, value: &Expr) -> bool {
        matches!(modelled(self.types, value), Some((Term::Word(Word::Empty | Word::Default, _), _)))
    }

    /// `enumerate()`.
    fn is_numbering(&self, source: &Expr) -> bool {
        matches!(modelled(self.types, source), Some((model, [_])) if has_word(model, &[Word::Zip]))
    }

    /// The variable that a pattern binds to the first half of a pair.
    fn first_part_of(&self, pair: Local) -> Option<Local> {
        let mut found = None;
        self.body.value.for_each_inside(&mut |expr| {
            let ExprKind::Block(block) = &expr.kind else { return };
            for statement in
                block.statements.iter().filter(|it| matches!(it.value().kind, ExprKind::Local(it) if it == pair))
            {
                if let Statement::Let { pattern, .. } = statement
                    && let Pattern::Variant { fields, .. } = &**pattern
                    && let Some((0, Pattern::Bind { local, .. })) = fields.first()
                {
                    found = Some(*local);
                }
            }
        });
        found
    }

    /// The position in a loop that stands in the block of the map's variable, and makes this one insertion.
    fn position_in_loop(&self, map: &Expr, call: &Expr) -> Option<(Local, Reason)> {
        let (ExprKind::Local(variable), mut found) = (&map.kind, None) else { return None };
        self.body.value.for_each_inside(&mut |expr| {
            let ExprKind::Block(block) = &expr.kind else { return };
            for step in block.statements.iter().map(Statement::value).filter(|_| block.locals.contains(variable)) {
                let ExprKind::Walk(walk) = &step.bare().kind else { continue };
                let (mut is_inside, mut is_repeated) = (false, false);
                walk.body.for_each_inside(&mut |it| {
                    is_inside |= it.id == call.id;
                    is_repeated |= matches!(it.kind, ExprKind::Walk(_) | ExprKind::Loop { .. });
                });
                if is_inside
                    && !is_repeated
                    && matches!(&walk.source, WalkSource::Iterable(it) if self.is_numbering(it))
                {
                    found = self.first_part_of(walk.element).map(|it| (it, Reason::Position(self.id, call.id)));
                }
            }
        });
        found.filter(|_| self.first_value(*variable).is_some_and(|it| self.is_empty(it)))
    }

    fn result_of(&self, value: &'s Expr) -> (&'s Expr, Option<&'s [Expr]>) {
        let ExprKind::Closure { body, captures } = &value.kind else { return (value, None) };
        self.types.program.body(*body).map_or((value, None), |it| (it.value.bare(), Some(captures)))
    }

    fn claims(&self, insertion: Insertion<'s>, (value, captures): (&'s Expr, Option<&[Expr]>)) -> Vec<Claim> {
        let types = self.types;
        let key = original(types, insertion.key);
        // A closure that makes the value has no parameter but the key.
        let is_given_key = |it: &Expr| captures.is_some() && matches!(it.kind, ExprKind::Local(Local(1)));
        let is_key = |it: &Expr| is_given_key(it) || same_in([captures, None], it, key) && self.is_unchanged(key);
        let number = |it: &'s Expr| self.number(original(types, it), insertion).filter(|_| captures.is_none());
        let mut claims = Vec::from_iter(number(value).map(|reason| Claim { field: None, reason }));
        let Some(id) = self.adt(value.ty).filter(|_| types.has_one_variant(types.referent(value.ty))) else {
            return claims;
        };
        for (field, _) in types.fields(types.referent(value.ty)).unwrap_or_default() {
            let given = self.given_for(value, field.index, captures.is_none());
            let is_own_field = captures.is_none()
                && matches!(&key.kind, ExprKind::Field { base, index, .. } if *index == field.index
                    && same(original(types, base), original(types, value)) && self.is_unchanged(key));
            let copy = (is_own_field || given.is_some_and(|it| is_key(original(types, it)))).then_some(Reason::Key);
            claims.extend(copy.or_else(|| number(given?)).map(|reason| Claim { field: Some((id, *field)), reason }));
        }
        claims
    }

    /// Why no other entry has this number.
    fn number(&self, number: &'s Expr, insertion: Insertion<'s>) -> Option<Reason> {
        let types = self.types;
        let number = match &number.kind {
            ExprKind::Construct { fields, .. } if let [(_, only)] = &fields[..] => {
                return self.number(only.bare(), insertion);
            }
            ExprKind::Cast(_, inner) if types.is_integer(inner.ty) => return self.number(inner.bare(), insertion),

            _ => number,
        };
        if let Some((variable, reason)) = insertion.position
            && matches!(number.kind, ExprKind::Local(own) if own == variable && self.is_unchanged(number))
        {
            return Some(reason);
        }
        let read = self.moved(number);
        let read = if let ExprKind::Cast(_, inner) = &read.kind { inner } else { read };
        match modelled(types, read) {
            Some((Term::Word(Word::Length, _), [own])) => {
                (same(own, insertion.map) && self.is_size_before(read, insertion)).then_some(Reason::Size)
            }
            _ => self.counter(number, insertion.map, insertion.call).map(Reason::Counter),
        }
    }

    /// Whether the key is known to be new, and nothing is put into the map after its size is read.
    fn is_size_before(&self, read: &Expr, insertion: Insertion<'s>) -> bool {
        let (types, key) = (self.types, original(self.types, insertion.key));
        let (mut is_new, mut writes, mut is_beside) = (insertion.is_filling, 0, false);
        let has = |code: &Expr, wanted: &Expr| {
            let mut is_found = false;
            code.for_each_inside(&mut |it| is_found |= it.id == wanted.id);
            is_found
        };
        let is_lookup = |test: &Expr| {
            let mut is_found = false;
            test.for_each_inside(&mut |it| {
                is_found |= matches!(modelled(types, it), Some((model, [own, wanted])) if has_word(model, &[Word::Has]) && same(own, insertion.map) && same(original(types, wanted), key));
            });
            is_found
        };
        self.body.value.for_each_inside(&mut |expr| {
            writes += u32::from(expr.written_place().is_some_and(|it| same(it, insertion.map)));
            match &expr.kind {
                ExprKind::If { condition, then, otherwise } if is_lookup(condition) => {
                    let is_negated = matches!(condition.kind, ExprKind::Unary(..));
                    let mut leaves = false;
                    then.for_each_inside(&mut |it| {
                        leaves |= matches!(it.kind, ExprKind::Return(_) | ExprKind::Break { .. })
                    });
                    let is_after =
                        leaves && expr.id.position < insertion.call.id.position && !has(then, insertion.call);
                    is_new |= if is_negated {
                        has(then, insertion.call)
                    } else {
                        is_after || otherwise.as_ref().is_some_and(|it| has(it, insertion.call))
                    };
                }
                ExprKind::Match { scrutinee, arms } if is_lookup(scrutinee) => {
                    is_new |= arms.iter().any(|it| {
                        matches!(it.pattern, Pattern::Variant { count: 0, .. }) && has(&it.body, insertion.call)
                    });
                }
                ExprKind::Block(block) => {
                    let steps = || block.statements.iter().map(Statement::value).chain(block.tail.as_deref());
                    let is_once = |it: &Expr| {
                        !matches!(it.bare().kind, ExprKind::Walk(_) | ExprKind::Loop { .. } | ExprKind::Block(_))
                    };
                    is_beside |=
                        [read, insertion.call].iter().all(|wanted| steps().any(|it| is_once(it) && has(it, wanted)));
                }
                _ => {}
            }
        });
        is_new && writes == 1 && is_beside
    }

    /// The field that a method steps and returns, so that no two calls on one receiver agree.
    fn stepped_field(&self, call: &Expr) -> Option<Holder> {
        let ExprKind::Call { callee, args } = &call.kind else { return None };
        let inner = Scan {
            id: callee.function,
            body: self.types.program.own_body(callee.function).filter(|_| args.len() == 1)?,
            ..*self
        };
        let ExprKind::Block(block) = &inner.body.value.bare().kind else { return None };
        let mut steps = block.statements.iter().filter(|it| matches!(it, Statement::Expr(_))).map(Statement::value);
        let (Some(ExprKind::Update { op: BinaryOp::Add, place, value }), None) =
            (steps.next().map(|it| &it.kind), steps.next())
        else {
            return None;
        };
        let unwrapped = |it: &'s Expr| match &it.kind {
            ExprKind::Construct { fields, .. } if let [(_, only)] = &fields[..] => only,
            _ => it,
        };
        let result = unwrapped(inner.moved(unwrapped(block.tail.as_deref()?)));
        let is_own = matches!(&place.kind, ExprKind::Field { base, .. } if matches!(&base.kind, ExprKind::Deref(it) if matches!(it.kind, ExprKind::Local(Local(0)))));
        inner.holder(place).filter(|_| is_own && is_positive(value) && same(result, place))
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
                let inner = Scan { id: callee.function, body: self.types.program.own_body(callee.function)?, ..*self };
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
        let (read, place) = match number.kind {
            ExprKind::Local(local) if self.is_unchanged(number) => self.first_value(local).map(|it| (it, it))?,
            _ => (call, number),
        };
        let stepped = self.stepped_field(place);
        let place = match &place.kind {
            ExprKind::Call { args, .. } if stepped.is_some() => lent(&args[0]),
            _ => matches!(self.types.kind(place.ty), TyKind::Int { .. }).then_some(place)?,
        };
        let is_increment = |it: &Expr| matches!(&it.kind, ExprKind::Update { op: BinaryOp::Add, place: own, value } if same(own, place) && is_positive(value));
        let (mut is_stepped, mut lives_with_map) = (false, false);
        self.body.value.for_each_inside(&mut |expr| {
            let ExprKind::Block(block) = &expr.kind else { return };
            let steps: Vec<_> = block.statements.iter().map(Statement::value).chain(block.tail.as_deref()).collect();
            let has = |wanted: &Expr| steps.iter().position(|it| it.id == wanted.id);

            let is_fresh =
                has(read).is_some_and(|at| stepped.is_some() || steps.get(at + 1).is_some_and(|it| is_increment(it)));
            is_stepped |= is_fresh && has(call).is_some() && self.uses(number) == 1;
            let declares = |it: &Expr| matches!(it.kind, ExprKind::Local(local) if block.locals.contains(&local));
            lives_with_map |= declares(place) && declares(map);
        });
        if let (ExprKind::Field { base: a, .. }, ExprKind::Field { base: b, .. }) = (&place.kind, &map.kind) {
            lives_with_map = same(a, b);
        }
        // A method may be called on the struct that has both.
        lives_with_map |= stepped.is_some() && matches!(&map.kind, ExprKind::Field { base, .. } if same(base, place));
        stepped.or_else(|| self.holder(place)).filter(|_| is_stepped && lives_with_map)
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
    pub(super) fn is_unchanged(&self, place: &Expr) -> bool {
        let (variable, mut is_written) = (variable_of(place), false);
        self.body
            .value
            .for_each_inside(&mut |it| is_written |= it.written_place().is_some_and(|it| variable_of(it) == variable));
        variable.is_some() && !is_written
    }

    pub(super) fn holder(&self, place: &Expr) -> Option<Holder> {
        match &place.kind {
            ExprKind::Local(local) if local.0 >= self.body.params && self.types.referent(place.ty) == place.ty => {
                Some(Holder::Variable(self.id, *local))
            }
            ExprKind::Field { base, index, .. } => Some(Holder::Field(self.adt(base.ty)?, *index)),
            _ => None,
        }
    }

    pub(super) fn adt(&self, ty: Ty) -> Option<AdtId> {
        let ty = self.types.referent(ty);
        if let TyKind::Adt(id, _) = self.types.kind(ty) { self.types.is_local_adt(ty).then_some(id) } else { None }
    }
}

pub(super) fn is_positive(step: &Expr) -> bool {
    matches!(step.kind, ExprKind::Literal(Literal::Int(1..) | Literal::Positive(_)))
}

fn is_plain_block(body: &Expr) -> bool {
    !matches!(body.bare().kind, ExprKind::Block(_))
}
