//! Loops that add to a set until no rule adds anything.
//!
//! If a rule that applies goes on applying as the set grows, they end with the least set that is closed under
//! the rules, in whatever order those are tried. Only the number of rounds varies, so nothing may count them.

use det_check_ir::spec::{Class, ExtraWord, Term, Word};
use det_check_ir::{BinaryOp, Local, UnaryOp};

use super::idiom::Idiom;
use super::shapes::{lent, mentions, modelled, only_statement, original, same, variable_of};
use crate::facts::Types;
use crate::facts::terms::{any_term, has_word};
use crate::program::{Block, Body, Expr, ExprId, ExprKind, FnId, Literal, Statement, TyKind, WalkSource};

struct Rules<'r> {
    types: &'r Types<'r>,
    set: &'r Expr,
    /// Says that the round has added something. Without one, the set's length does.
    flag: Option<Local>,
    /// The keys that are added anywhere.
    added: Vec<&'r Expr>,
    reads: Vec<ExprId>,
}

/// The reads of the set in each such loop of the block, which must be the one that declares the set.
pub(super) fn find<'r>(types: &'r Types<'r>, block: &'r Block) -> Vec<(ExprId, Idiom)> {
    let steps = block.statements.iter().map(Statement::value).chain(block.tail.as_deref());
    steps.filter_map(|step| reads_in(types, block, step)).flatten().collect()
}

fn reads_in<'r>(types: &'r Types<'r>, block: &Block, repetition: &'r Expr) -> Option<Vec<(ExprId, Idiom)>> {
    let ExprKind::Loop { body, .. } = &repetition.kind else { return None };
    let (start, round, test) = parts(only_statement(body))?;
    let mut added = Vec::new();
    round.for_each_inside(&mut |it| added.extend(insertion(types, it)));
    let set = added.first()?.0;
    let flag = match (&test.kind, &start.value().kind) {
        (ExprKind::Local(flag), _) => Some(is_reset(start, *flag).then_some(*flag)?),
        (ExprKind::Binary(BinaryOp::Eq, left, right), _) => {
            let is_length =
                |it: &Expr| matches!(modelled(types, it), Some((Term::Word(Word::Length, _), [own])) if same(own, set));
            let is_kept = |it: &Expr| matches!(start, Statement::Let { pattern, .. } if pattern.bound_locals().into_iter().eq(variable_of(it)));
            let compares = is_length(left) && is_kept(right) || is_length(right) && is_kept(left);
            (compares && is_length(start.value())).then_some(None)?
        }
        _ => return None,
    };
    let mut rules = Rules { types, set, flag, added: added.into_iter().map(|it| it.1).collect(), reads: Vec::new() };
    let is_closure = is_own(block, set) && rules.statement(round);
    is_closure.then(|| rules.reads.iter().map(|id| (*id, Idiom::Settling(set.id))).collect())
}

/// Another loop may be walking around this one, unless the set is this block's or is lent to the function.
fn is_own(block: &Block, set: &Expr) -> bool {
    variable_of(set).is_some_and(|it| block.locals.contains(&it)) || matches!(set.kind, ExprKind::Field { .. })
}

/// The reads of the set in a method that is one round, if every call repeats it until it adds nothing.
pub(super) fn round<'r>(types: &'r Types<'r>, id: FnId, body: &'r Body) -> Option<Vec<(ExprId, Idiom)>> {
    let (function, mut added) = (types.program.function(id), Vec::new());
    body.value.for_each_inside(&mut |it| added.extend(insertion(types, it)));
    let set = added.first()?.0;
    let at = variable_of(set).filter(|it| it.0 < body.params && function.entry.is_none())?.0;
    let field = if let ExprKind::Field { index, .. } = set.kind { Some(index) } else { None };
    let flag = if let ExprKind::Local(flag) = body.value.tail().kind { Some(flag) } else { None };
    let mut rules = Rules { types, set, flag, added: added.into_iter().map(|it| it.1).collect(), reads: Vec::new() };
    let ExprKind::Block(block) = &body.value.bare().kind else {
        return rules.statement(&body.value).then(|| rules.if_repeated(id, at, field))?;
    };
    let mut steps =
        block.statements.iter().map(Statement::value).chain(block.tail.as_deref().filter(|_| flag.is_none()));
    steps.all(|it| rules.statement(it)).then(|| rules.if_repeated(id, at, field))?
}

/// The first statement of a round, its walk, and either the flag or the comparison that ends the loop.
fn parts(body: &Expr) -> Option<(&Statement, &Expr, &Expr)> {
    let (block, test) = match &body.kind {
        ExprKind::If { condition, then, .. } if let ExprKind::Block(block) = &then.bare().kind => {
            (block, Some(&**condition))
        }
        ExprKind::Block(block) => (block, None),
        _ => return None,
    };
    let rest: Vec<_> = block.statements.iter().skip(1).map(Statement::value).chain(block.tail.as_deref()).collect();
    let (round, test) = match (&rest[..], test) {
        ([round], Some(flag)) if matches!(flag.kind, ExprKind::Local(_)) => (round, flag),
        ([round, Expr { kind: ExprKind::If { condition, then, otherwise: None }, .. }], None) => {
            matches!(only_statement(then).kind, ExprKind::Break { .. }).then_some(())?;
            match &condition.kind {
                ExprKind::Unary(UnaryOp::Not, flag) if matches!(flag.kind, ExprKind::Local(_)) => (round, &**flag),
                ExprKind::Binary(..) => (round, &**condition),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some((block.statements.first()?, round, test))
}

fn is_reset(statement: &Statement, flag: Local) -> bool {
    match statement {
        Statement::Let { pattern, .. } => pattern.bound_locals() == [flag],
        Statement::Expr(expr) => {
            matches!(&expr.kind, ExprKind::Assign { place, .. } if variable_of(place) == Some(flag))
        }
    }
}

/// The place and the key of a call that adds to a set.
fn insertion<'e>(types: &Types<'_>, call: &'e Expr) -> Option<(&'e Expr, &'e Expr)> {
    let (model, [set, key]) = modelled(types, call).filter(|_| matches!(call.kind, ExprKind::Call { .. }))? else {
        return None;
    };

    let is_set = lent(set).is_variable_or_field() && matches!(types.class(lent(set).ty), Class::Set(_));
    (is_set && has_word(model, &[Word::Has]) && has_word(model, &[Word::Add])).then_some((lent(set), key))
}

/// Whether code uses a place, or something that it is a part of.
fn reaches(code: &Expr, place: &Expr) -> bool {
    match (&code.kind, &place.kind) {
        (ExprKind::Field { base, index, .. }, ExprKind::Field { base: owner, index: own, .. }) if same(base, owner) => {
            index == own
        }
        (ExprKind::Local(local), _) => variable_of(place) == Some(*local),
        _ => {
            let mut is_found = false;
            code.for_each_child(&mut |child| is_found |= reaches(child, place));
            is_found
        }
    }
}

impl<'r> Rules<'r> {
    fn if_repeated(&self, method: FnId, at: u32, field: Option<u32>) -> Option<Vec<(ExprId, Idiom)>> {
        let (mut uses, mut loops) = (0, 0);
        let is_round =
            |it: &Expr| matches!(&it.bare().kind, ExprKind::Call { callee, .. } if callee.function == method);
        let is_length = |it: &Expr, round: &Expr| {
            let (Some((Term::Word(Word::Length, _), [own])), ExprKind::Call { args, .. }) =
                (modelled(self.types, it), &round.bare().kind)
            else {
                return false;
            };
            match (&own.bare().kind, field) {
                (ExprKind::Field { base, index, .. }, Some(field)) => {
                    *index == field && variable_of(base) == variable_of(lent(&args[at as usize]))
                }
                _ => field.is_none() && variable_of(own) == variable_of(lent(&args[at as usize])),
            }
        };
        let repeats = |body: &Expr| match (&only_statement(body).kind, parts(only_statement(body))) {
            (ExprKind::If { condition, then, .. }, _) if self.flag.is_some() => {
                is_round(condition) && has_no_effect(self.types, then)
            }
            (_, Some((start, round, test))) => {
                is_round(round)
                    && is_length(start.value(), round)
                    && matches!(&test.kind, ExprKind::Binary(BinaryOp::Eq, left, right) if is_length(left, round) != is_length(right, round))
            }
            _ => false,
        };
        for (_, user) in self.types.program.bodies().into_iter().filter(|_| !self.reads.is_empty()) {
            user.value.for_each_inside(&mut |expr| match &expr.kind {
                ExprKind::Call { callee, .. } | ExprKind::Function(callee) => {
                    uses += u32::from(callee.function == method)
                }
                ExprKind::Loop { body, .. } => loops += u32::from(repeats(body)),
                _ => {}
            });
        }
        (uses > 0 && uses == loops).then(|| self.reads.iter().map(|id| (*id, Idiom::Settling(self.set.id))).collect())
    }

    fn statement(&mut self, expr: &'r Expr) -> bool {
        match &expr.kind {
            ExprKind::Block(block) => {
                let steps: Vec<_> =
                    block.statements.iter().flat_map(Statement::expressions).chain(block.tail.as_deref()).collect();
                let is_flagged = self.flag.is_none() || steps.iter().any(|it| self.raises_flag(it));
                steps.iter().all(|it| self.raises_flag(it) || is_flagged && self.adds(it) || self.statement(it))
            }
            ExprKind::Walk(walk) if let WalkSource::Iterable(source) = &walk.source => {
                let mut is_left = false;
                walk.body.for_each_inside(&mut |it| {
                    is_left |= matches!(it.kind, ExprKind::Break { label, .. } if label == walk.label)
                });
                !is_left && self.is_inert(source) && self.statement(&walk.body)
            }
            ExprKind::If { condition, then, otherwise: None } => {
                let skips = matches!(only_statement(then).kind, ExprKind::Break { .. });
                let is_flagged = self.flag.is_none() || self.raises_flag(only_statement(then));
                self.holds_on(condition, !skips, is_flagged && !skips)
                    && (skips || self.raises_flag(only_statement(then)) || self.statement(then))
            }
            ExprKind::Update { op: BinaryOp::BitOr, place, value } => {
                variable_of(place) == self.flag && self.adds(value)
            }
            _ => self.is_inert(expr),
        }
    }

    /// Whether a condition that has the value `wanted` keeps it as the set grows, unless the key is in by then.
    fn holds_on(&mut self, condition: &'r Expr, wanted: bool, may_add: bool) -> bool {
        let condition = condition.bare();
        match (&condition.kind, modelled(self.types, condition)) {
            _ if self.is_inert(condition) => true,
            (ExprKind::Unary(UnaryOp::Not, inner), _) => self.holds_on(inner, !wanted, false),
            (ExprKind::And(left, right), _) => {
                self.holds_on(left, wanted, false) && self.holds_on(right, wanted, may_add)
            }
            (ExprKind::Or(left, right), _) => [left, right].iter().all(|it| self.holds_on(it, wanted, false)),
            (_, Some((Term::Word(Word::Has, _), [set, key]))) if same(set, self.set) && self.is_inert(key) => {
                self.reads.push(condition.id);
                wanted || self.added.iter().all(|it| same(original(self.types, it), original(self.types, key)))
            }
            (_, Some((model, args)))
                if let Some((ExtraWord::Within, [Term::Variable(part), Term::Variable(whole)])) =
                    ExtraWord::of(model) =>
            {
                self.reads.push(condition.id);
                wanted && same(&args[*whole], self.set) && self.is_inert(&args[*part])
            }
            (_, Some((model, [source, test]))) if wanted && is_quantifier(self.types, condition, model) => {
                self.reads.push(condition.id);
                self.is_inert(source) && is_membership(self.types, test)
            }
            _ => may_add && self.adds(condition),
        }
    }

    fn adds(&mut self, call: &'r Expr) -> bool {
        let is_own =
            insertion(self.types, call.bare()).is_some_and(|(set, key)| same(set, self.set) && self.is_inert(key));
        self.reads.extend(is_own.then_some(call.bare().id));
        is_own
    }

    fn raises_flag(&self, expr: &Expr) -> bool {
        let ExprKind::Assign { place, value } = &expr.kind else { return false };
        self.flag.is_some()
            && variable_of(place) == self.flag
            && matches!(value.kind, ExprKind::Literal(Literal::Bool(true)))
    }

    fn is_inert(&self, expr: &Expr) -> bool {
        !reaches(expr, self.set)
            && self.flag.is_none_or(|flag| !mentions(expr, flag))
            && has_no_effect(self.types, expr)
    }
}

fn has_no_effect(types: &Types<'_>, code: &Expr) -> bool {
    let mut acts = false;
    code.for_each_inside(&mut |expr| {
        acts |= expr.written_place().is_some_and(|it| !matches!(it.root().kind, ExprKind::Temporary(..)));
        acts |= match &expr.kind {
            ExprKind::Call { .. } => modelled(types, expr).is_none_or(|(model, _)| {
                has_word(model, &[Word::Sink, Word::SinkAt, Word::Write, Word::Open, Word::Send])
            }),
            ExprKind::Closure { body, .. } => {
                types.program.body(*body).is_none_or(|it| !has_no_effect(types, &it.value))
            }
            kind => matches!(
                kind,
                ExprKind::CallValue { .. } | ExprKind::Return(_) | ExprKind::Break { .. } | ExprKind::Unresolved(_)
            ),
        }
    });
    !acts
}

/// `all` or `any`.
fn is_quantifier(types: &Types<'_>, call: &Expr, model: &Term) -> bool {
    types.kind(call.ty) == TyKind::Bool && any_term(model, &|it| matches!(it, Term::For(..)))
}

/// Whether a closure only tests that sets have keys, in a way that stays true as they grow.
fn is_membership(types: &Types<'_>, test: &Expr) -> bool {
    fn grows(types: &Types<'_>, truth: &Expr) -> bool {
        match (&truth.bare().kind, modelled(types, truth)) {
            (ExprKind::And(left, right) | ExprKind::Or(left, right), _) => grows(types, left) && grows(types, right),
            (_, Some((Term::Word(Word::Has, _), [_, key]))) => !mentions(key, Local(0)) && has_no_effect(types, key),
            _ => !mentions(truth, Local(0)) && has_no_effect(types, truth),
        }
    }
    matches!(test.kind, ExprKind::Closure { body, .. } if types.program.body(body).is_some_and(|it| grows(types, &it.value)))
}
