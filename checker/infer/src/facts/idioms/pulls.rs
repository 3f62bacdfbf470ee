//! Code that takes the elements of something one at a time.

use det_check_ir::spec::{Class, Term, Word};
use det_check_ir::{Local, UnaryOp};

use super::idiom::Idiom;
use super::shapes::{lent, mentions, modelled, only_statement, original, owner, same, variable_of};
use crate::facts::terms::{any_term, has_word};
use crate::facts::{Content, Types};
use crate::program::{Block, Expr, ExprId, ExprKind, Pattern, Statement, TyKind, WalkSource};

/// `while let Some(next) = work.pop() { .. work.push(more) .. }`.
pub(super) fn work_list(types: &Types<'_>, repetition: &Expr) -> Option<(ExprId, Idiom)> {
    let (pull, body) = match &repetition.kind {
        ExprKind::Walk(walk) if let WalkSource::Pull(call) = &walk.source => (call, &walk.body),
        ExprKind::Loop { body, .. } => {
            tested_pull(types, body).map_or_else(|| Some((body.first_call()?, &**body)), |it| Some((it.0, it.1)))?
        }
        _ => return None,
    };
    let ExprKind::Call { callee, args } = &pull.kind else { return None };
    let [list] = &**args else { return None };
    let list = Some(lent(list)).filter(|it| it.is_variable_or_field() && types.class(it.ty) == Class::Sequence)?;
    types.library.function(callee.function, &callee.args).filter(|it| it.pulls)?;
    let mut additions = 0;
    (only_adds(types, body, (list, pull.id), &mut additions) && additions > 0).then_some((pull.id, Idiom::WorkList))
}

/// The call in an expression that takes an element, before anything else runs, and what it takes it from.
pub(crate) fn leading_pull<'e>(types: &Types<'_>, expr: &'e Expr) -> Option<(&'e Expr, &'e Expr)> {
    let whole = expr.first_call()?;
    let call = if let ExprKind::Await(call) = &whole.kind { call } else { whole };
    let ExprKind::Call { args, .. } = &call.kind else { return None };
    let source = match &args[..] {
        [source] if is_pull(types, call) => source,
        // `poll_fn(|context| stream.poll_next(context)).await`.
        [Expr { kind: ExprKind::Closure { body, captures }, .. }] if whole.id != call.id => {
            let ([source], body) = (&captures[..], types.program.body(*body)?) else { return None };
            is_pull(types, body.value.bare()).then_some(source)?
        }
        [outcome] => return leading_pull(types, outcome),
        _ => return None,
    };
    // An iterator that is made anew in each iteration is never used up.
    let place = if let ExprKind::Borrow { place, .. } = &source.kind { place } else { source };
    place.is_variable_or_field().then_some((whole, source))
}

fn is_pull(types: &Types<'_>, call: &Expr) -> bool {
    matches!(&call.kind, ExprKind::Call { callee, .. }
        if types.library.function(callee.function, &callee.args).is_some_and(|it| it.pulls))
}

/// Whether a call that pulls hands out a failed element as its own error, as `try_next` does.
pub(crate) fn is_transposed(types: &Types<'_>, pull: &Expr) -> bool {
    let call = if let ExprKind::Await(call) = &pull.kind { call } else { pull };
    types.class(pull.ty) == (Class::Optional { present: 0 })
        && modelled(types, call).is_some_and(|(model, _)| has_word(model, &[Word::Case]))
}

/// `while !list.is_empty() { let next = list.pop().unwrap(); .. }`: the call, the iteration and the way out.
pub(crate) fn tested_pull<'e>(types: &Types<'_>, body: &'e Expr) -> Option<(&'e Expr, &'e Expr, &'e Expr)> {
    let test = match &body.kind {
        ExprKind::Block(block) if block.statements.is_empty() => block.tail.as_deref()?,
        _ => body,
    };
    let ExprKind::If { condition, then, otherwise: Some(otherwise) } = &only_statement(test).kind else { return None };
    let ExprKind::Unary(UnaryOp::Not, test) = &condition.kind else { return None };
    let (Term::Word(Word::Length, _), [list]) = modelled(types, test)? else { return None };
    let (Term::Word(Word::Payload, _), [pull, ..]) = modelled(types, then.first_call()?)? else { return None };
    matches!(modelled(types, pull)?.1, [own] if same(lent(own), list)).then_some((pull, then, otherwise))
}

fn only_adds(types: &Types<'_>, expr: &Expr, (list, pull): (&Expr, ExprId), additions: &mut u32) -> bool {
    let adds =
        |model| has_word(model, &[Word::Add]) && !any_term(model, &|it| matches!(it, Term::Store(..) | Term::Load(_)));
    match (&expr.kind, &list.kind) {
        _ if expr.id == pull => true,
        (ExprKind::Call { .. }, _)
            if let Some((model, [target, more])) = modelled(types, expr)
                && same(lent(target), list)
                && adds(model) =>
        {
            *additions += 1;
            only_adds(types, more, (list, pull), additions)
        }
        (ExprKind::Field { base, index, .. }, ExprKind::Field { base: owner, index: own, .. }) if same(base, owner) => {
            index != own
        }
        (ExprKind::Local(local), _) => variable_of(list) != Some(*local),
        _ => {
            let mut is_clean = true;
            expr.for_each_child(&mut |child| is_clean &= only_adds(types, child, (list, pull), additions));
            is_clean
        }
    }
}

/// `while let Some(key) = table.keys().find(test).cloned() { table.remove(&key); }`.
pub(super) fn eviction(types: &Types<'_>, repetition: &Expr) -> Option<(ExprId, Idiom)> {
    let (search, mut keys, body) = match &repetition.kind {
        ExprKind::Loop { body, .. } => {
            let ExprKind::If { condition, then, .. } = &only_statement(body).kind else { return None };
            let ExprKind::Test { place, pattern } = &condition.kind else { return None };
            (place.bare(), pattern.bound_locals(), &**then)
        }
        ExprKind::Walk(walk) if let WalkSource::Pull(call) = &walk.source => (call, vec![walk.element], &walk.body),
        _ => return None,
    };
    let (table, mut steps) = (searched(types, search)?, Vec::new());
    steps_besides_copies(types, body, &mut keys, &mut steps);
    let [removal] = steps[..] else { return None };
    let (model, [own, key]) = modelled(types, removal)? else { return None };
    let is_found = matches!(original(types, key).kind, ExprKind::Local(local) if keys.contains(&local));
    let is_inert = !types.holds(types.referent(table.ty), Content::Destructor);
    (has_word(model, &[Word::Remove]) && is_found && is_inert && same(owner(types, own), owner(types, table)))
        .then_some((search.id, Idiom::Eviction))
}

/// The table in which a chain of calls finds a key, by a test that looks at nothing that changes.
fn searched<'e>(types: &Types<'_>, call: &'e Expr) -> Option<&'e Expr> {
    let (source, rest) = modelled(types, call)?.1.split_first()?;
    let is_table = matches!(types.class(types.referent(source.ty)), Class::Set(_) | Class::Map(_));
    let table = if is_table { source } else { searched(types, lent(source))? };
    let is_fixed_test = |arg: &Expr| match (&arg.kind, types.kind(arg.ty)) {
        (ExprKind::Closure { captures, .. }, TyKind::Callable { result, .. }) => {
            let is_fixed = |it: &Expr| {
                types.pointee(it.ty).is_none() && variable_of(owner(types, table)).is_some_and(|own| !mentions(it, own))
            };
            types.kind(result) == TyKind::Bool && captures.iter().all(is_fixed)
        }
        _ => false,
    };
    let is_cut = has_word(modelled(types, call)?.0, &[Word::Counted]);
    (rest.iter().all(is_fixed_test) && !is_cut).then_some(table)
}

/// Lists the statements of a block, apart from those that give one of the `keys` another name.
fn steps_besides_copies<'e>(types: &Types<'_>, expr: &'e Expr, keys: &mut Vec<Local>, steps: &mut Vec<&'e Expr>) {
    let ExprKind::Block(block) = &expr.kind else { return steps.push(expr) };
    for statement in &block.statements {
        let is_key = matches!(original(types, statement.value()).kind, ExprKind::Local(local) if keys.contains(&local));
        match statement {
            Statement::Let { pattern, otherwise: None, .. }
                if is_key && let Pattern::Bind { local, .. } = **pattern =>
            {
                keys.push(local)
            }
            _ => statement.expressions().for_each(|it| steps_besides_copies(types, it.bare(), keys, steps)),
        }
    }
    block.tail.iter().for_each(|tail| steps_besides_copies(types, tail, keys, steps));
}

/// Two calls that take an element from one variable, which nothing uses between them.
pub(super) fn two_pulls(types: &Types<'_>, block: &Block, at: usize) -> Option<(ExprId, Idiom)> {
    let statements = block.statements[at..].iter().flat_map(Statement::expressions);
    let mut rest = statements.chain(block.tail.as_deref()).peekable();
    let start = *rest.peek()?;
    let is_pull = |call: &Expr| is_pull(types, call) && modelled(types, call).is_some();
    let (first, variable) = leading_call(start).filter(|(call, _)| is_pull(call))?;
    let second = rest.find_map(|expr| next_use(expr, variable, first))??;
    is_pull(second).then_some((
        start.id,
        Idiom::TwoPulls { variable, first: (first.id, first.span), second: (second.id, second.ty) },
    ))
}

/// The variable, if this is a call that takes only a mutable borrow of one.
fn borrower_of(call: &Expr) -> Option<Local> {
    let ExprKind::Call { args, .. } = &call.kind else { return None };
    let [Expr { kind: ExprKind::Borrow { place, mutable: true }, .. }] = &args[..] else { return None };
    if let ExprKind::Local(variable) = place.kind { Some(variable) } else { None }
}

/// Such a call that is made before anything else in the expression, on every path.
fn leading_call(expr: &Expr) -> Option<(&Expr, Local)> {
    match &expr.kind {
        ExprKind::Call { args, .. } => {
            borrower_of(expr).map(|variable| (expr, variable)).or_else(|| leading_call(args.first()?))
        }
        ExprKind::Construct { fields, .. } => leading_call(&fields.first()?.1),
        ExprKind::Temporary(_, first)
        | ExprKind::Test { place: first, .. }
        | ExprKind::And(first, _)
        | ExprKind::If { condition: first, .. }
        | ExprKind::Match { scrutinee: first, .. } => leading_call(first),
        _ => None,
    }
}

/// Absent if only `first` uses the variable. Otherwise its next use, if that is such a call.
fn next_use<'e>(expr: &'e Expr, variable: Local, first: &Expr) -> Option<Option<&'e Expr>> {
    if borrower_of(expr) == Some(variable) {
        return (expr.id != first.id).then_some(Some(expr));
    }
    let mut found = matches!(expr.kind, ExprKind::Local(local) if local == variable).then_some(None);
    expr.for_each_child(&mut |child| found = found.or_else(|| next_use(child, variable, first)));
    let runs_once_in_order = !matches!(
        expr.kind,
        ExprKind::Loop { .. } | ExprKind::Walk(_) | ExprKind::Assign { .. } | ExprKind::Update { .. }
    );
    found.map(|call| call.filter(|_| runs_once_in_order))
}
