//! Code that runs once for each key, because a collection remembers the keys that it has run for.
//!
//! Which occurrence of a key comes first depends on the order. That does not show if the guarded code
//! uses only the key, and what is the same in every iteration.

use det_check_ir::spec::{Class, Role, Term, Word};
use det_check_ir::{Label, Local, UnaryOp};

use super::idiom::{Found, Guard, Idiom};
use super::shapes::{lent, mentions, modelled, original, same, variable_of};
use crate::facts::terms::has_word;
use crate::facts::{Content, Types};
use crate::program::{Block, Body, Expr, ExprKind, FnId, Statement, TyKind, hash_of};

struct Search<'s> {
    types: &'s Types<'s>,
    id: FnId,
    body: &'s Body,
    found: &'s mut Found,
}

/// What ends where a block does.
#[derive(Clone, Default)]
struct Ending {
    labels: Vec<Label>,
    is_function: bool,
}

/// A call that tells whether a collection has a key.
struct Test<'e> {
    call: &'e Expr,
    collection: &'e Expr,
    key: &'e Expr,
    inserts: bool,
    /// The outcome of the condition around it for a key that is new.
    is_true_if_new: bool,
}

pub(super) fn find(types: &Types<'_>, id: FnId, body: &Body, found: &mut Found) {
    Search { types, id, body, found }.visit(&body.value, Ending { labels: Vec::new(), is_function: true });
}

impl<'s> Search<'s> {
    fn visit(&mut self, expr: &'s Expr, mut ending: Ending) {
        let ExprKind::Block(block) = &expr.kind else {
            self.guard(expr, &[], &ending);
            return expr.for_each_child(&mut |child| self.visit(child, Ending::default()));
        };
        ending.labels.extend(block.label);
        let steps = steps(block);
        for (at, step) in steps.iter().enumerate() {
            if at + 1 == steps.len() {
                self.visit(step, ending.clone());
            } else if matches!(step.kind, ExprKind::If { .. }) {
                self.guard(step, &steps[at + 1..], &ending);
                step.for_each_child(&mut |child| self.visit(child, Ending::default()));
            } else {
                self.visit(step, Ending::default());
            }
        }
    }

    /// `rest` is what follows the statement in its block.
    fn guard(&mut self, statement: &'s Expr, rest: &[&'s Expr], ending: &Ending) -> Option<()> {
        let types = self.types;
        let ExprKind::If { condition, then, otherwise } = &statement.kind else { return None };
        let (is_conjunction, terms) = terms(condition);
        let (at, test) = terms.iter().enumerate().find_map(|(at, it)| Some((at, test(types, it)?)))?;
        let has_no_value = matches!(types.kind(statement.ty), TyKind::Tuple([]) | TyKind::Never);
        (has_no_value && (terms.len() == 1 || is_conjunction == test.is_true_if_new)).then_some(())?;
        let mut region: Vec<&Expr> =
            terms[at + 1..].iter().copied().chain([&**then]).chain(otherwise.as_deref()).collect();
        let mut jumps = jumps_out(&region);
        if !jumps.is_empty() {
            region.extend(rest);
            jumps = jumps_out(&region);
        }
        jumps.iter().flatten().all(|label| ending.labels.contains(label)).then_some(())?;
        let insertion = match (test.inserts, test.is_true_if_new, otherwise) {
            (true, ..) => test.call,
            (_, true, _) => insertion(types, &test, &[then])?,
            (_, _, Some(otherwise)) => insertion(types, &test, &[otherwise])?,
            _ => insertion(types, &test, rest).filter(|_| always_jumps(then))?,
        };
        let number = hash_of((self.id, test.call.id)) as u32 | 1;
        let guard = Guard {
            number,
            variables: self.variables(&region, test.key)?,
            leaves_a_loop: jumps.contains(&None) && !ending.is_function,
        };
        self.found.insert(insertion.id, Idiom::Guarded(number));
        self.found.insert(test.call.id, Idiom::Guard(guard.into()));
        Some(())
    }

    /// Absent if one of them may differ between the calls of this function.
    fn variables(&self, region: &[&Expr], key: &Expr) -> Option<Vec<Local>> {
        let types = self.types;
        let keys: Vec<_> = match &original(types, key).kind {
            ExprKind::Construct { fields, .. } => fields.iter().map(|(_, it)| original(types, it)).collect(),
            _ => vec![original(types, key)],
        };
        // Equal keys may be in different places, which a write to one of them would tell apart.
        let mut is_written =
            keys.iter().any(|it| types.holds(it.ty, Content::Borrow) || types.holds(it.ty, Content::Cell));
        for expr in region {
            expr.for_each_inside(&mut |inner| {
                let variable = inner.written_place().and_then(variable_of);
                is_written |= variable.is_some() && keys.iter().any(|key| variable_of(key) == variable);
            });
        }
        (!is_written).then_some(())?;
        let (mut used, mut changing) = (Vec::new(), Vec::new());
        region.iter().for_each(|expr| self.collect(expr, &keys, &mut used));
        self.body.value.for_each_inside(&mut |expr| {
            changing.extend(self.recursion(expr).filter(|(own, arg)| !is_variable(arg, *own)).map(|it| it.0));
        });
        let mut own = Vec::new();
        region.iter().for_each(|expr| bound_in(expr, &mut own));
        self.body.value.for_each_inside(&mut |expr| {
            let ExprKind::Block(block) = &expr.kind else { return };
            for statement in block.statements.iter().filter(|it| region.iter().any(|step| step.id == it.value().id)) {
                if let Statement::Let { pattern, .. } = statement {
                    own.extend(pattern.bound_locals());
                }
            }
        });
        used.retain(|it| !own.contains(it));
        used.sort_unstable();
        used.dedup();
        let is_setting = |it: &Local| {
            let ty = types.referent(self.body.locals[it.0 as usize].ty);
            changing.contains(it)
                || types.is_integer(ty)
                || types.kind(ty) == TyKind::Float
                || types.class(ty) == Class::Text
        };
        (!used.iter().any(|it| it.0 < self.body.params && is_setting(it))).then_some(used)
    }

    fn collect(&self, expr: &Expr, keys: &[&Expr], used: &mut Vec<Local>) {
        match &expr.kind {
            _ if keys.iter().any(|key| same(key, expr)) => {}
            ExprKind::Local(local) => used.push(*local),
            // A parameter that is only passed on to itself is not used.
            ExprKind::Call { callee, .. } if callee.function == self.id => {
                for (own, arg) in self.recursion(expr) {
                    let mut inner = Vec::new();
                    self.collect(arg, keys, &mut inner);
                    used.extend(inner.into_iter().filter(|it| *it != own || !self.types.is_integer(arg.ty)));
                }
            }
            _ => expr.for_each_child(&mut |child| self.collect(child, keys, used)),
        }
    }

    /// Each parameter with its argument, if this is a call of the function itself.
    fn recursion<'e>(&self, expr: &'e Expr) -> impl Iterator<Item = (Local, &'e Expr)> + use<'e> {
        let args: &[Expr] = match &expr.kind {
            ExprKind::Call { callee, args } if callee.function == self.id => args,
            _ => &[],
        };
        (0..).map(Local).zip(args)
    }
}

fn steps(block: &Block) -> Vec<&Expr> {
    block.statements.iter().flat_map(Statement::expressions).chain(block.tail.as_deref()).collect()
}

/// The operands of a chain of `&&`, or else of one of `||`.
fn terms(condition: &Expr) -> (bool, Vec<&Expr>) {
    let is_conjunction = !matches!(condition.kind, ExprKind::Or(..));
    let (mut terms, mut first) = (Vec::new(), condition);
    while let (ExprKind::And(left, right), true) | (ExprKind::Or(left, right), false) = (&first.kind, is_conjunction) {
        terms.insert(0, &**right);
        first = left;
    }
    terms.insert(0, first);
    (is_conjunction, terms)
}

fn test<'e>(types: &Types<'_>, condition: &'e Expr) -> Option<Test<'e>> {
    let call = condition.bare();
    if let ExprKind::Unary(UnaryOp::Not, operand) = &call.kind {
        return test(types, operand).map(|it| Test { is_true_if_new: !it.is_true_if_new, ..it });
    }
    let (model, [collection, key]) = modelled(types, call).filter(|_| types.kind(call.ty) == TyKind::Bool)? else {
        return None;
    };
    let inserts = has_word(model, &[Word::Has]) && has_word(model, &[Word::Add]);
    let is_search = has_word(model, &[Word::Filter]) && has_word(model, &[Word::Equal]);
    let is_exact = !types.is_special_for(Role::Eq, key.ty) && !types.holds(key.ty, Content::Inexact);
    ((inserts || is_search || matches!(model, Term::Word(Word::Has, _))) && is_exact).then_some(Test {
        call,
        collection,
        key,
        inserts,
        is_true_if_new: inserts,
    })
}

/// The statement that adds the key, if nothing before it can leave or use the collection.
fn insertion<'e>(types: &Types<'_>, test: &Test<'_>, code: &[&'e Expr]) -> Option<&'e Expr> {
    let all = |it: &&'e Expr| if let ExprKind::Block(block) = &it.kind { steps(block) } else { vec![*it] };
    let place = |arg| original(types, lent(original(types, lent(arg))));
    let variable = variable_of(place(test.collection))?;
    let first = code.iter().flat_map(all).find(|it| mentions(it, variable) || !jumps_out(&[it]).is_empty())?.bare();
    let (model, [own, key, ..]) = modelled(types, first)? else { return None };
    let is_same = same(original(types, lent(original(types, lent(own)))), place(test.collection))
        && same(original(types, key), original(types, test.key));
    (is_same && has_word(model, &[Word::Add, Word::Put])).then_some(first)
}

/// The labels outside the code that it jumps to. A `return` has none.
fn jumps_out(code: &[&Expr]) -> Vec<Option<Label>> {
    let mut jumps = Vec::new();
    for expr in code {
        expr.for_each_inside(&mut |inner| match &inner.kind {
            ExprKind::Break { label, .. } => jumps.push(Some(*label)),
            ExprKind::Return(_) => jumps.push(None),
            ExprKind::Loop { label, .. } => jumps.retain(|it| *it != Some(*label)),
            ExprKind::Walk(walk) => jumps.retain(|it| *it != Some(walk.label)),
            ExprKind::Block(block) if block.label.is_some() => jumps.retain(|it| *it != block.label),
            _ => {}
        });
    }
    jumps
}

fn always_jumps(code: &Expr) -> bool {
    match &code.kind {
        ExprKind::Block(block) => steps(block).last().is_some_and(|it| always_jumps(it)),
        kind => matches!(kind, ExprKind::Break { .. } | ExprKind::Return(_)),
    }
}

fn is_variable(arg: &Expr, variable: Local) -> bool {
    match &lent(arg).kind {
        ExprKind::Deref(pointer) => is_variable(pointer, variable),
        kind => matches!(kind, ExprKind::Local(local) if *local == variable),
    }
}

/// Adds the variables that get their values inside the code.
fn bound_in(code: &Expr, variables: &mut Vec<Local>) {
    code.for_each_inside(&mut |expr| match &expr.kind {
        ExprKind::Block(block) => variables.extend(&block.locals),
        ExprKind::Walk(walk) => variables.push(walk.element),
        ExprKind::Temporary(local, _) => variables.push(*local),
        ExprKind::Test { pattern, .. } => variables.extend(pattern.bound_locals()),
        ExprKind::Match { arms, .. } => variables.extend(arms.iter().flat_map(|it| it.pattern.bound_locals())),
        _ => {}
    });
}
