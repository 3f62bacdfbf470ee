//! Calls whose meaning depends on the code around them.

use det_check_ir::spec::{Class, ExtraWord, Term, Word};
use det_check_ir::{AdtId, CrateKind, Local};
use rustc_hash::FxHashSet;

use super::idiom::{Found, Idiom};
use super::shapes::{modelled, only_statement, original, same};
use crate::facts::Types;
use crate::facts::terms::{any_term, has_word};
use crate::program::{Arm, Block, Body, Expr, ExprId, ExprKind, FnId, Owner, Pattern, Statement, Ty, TyKind};

/// Finds the adapters with a closure whose iterator is not used up by the expression that makes it.
pub(super) fn find_deferred(types: &Types<'_>, expr: &Expr, is_used_up: bool, found: &mut Found) {
    let is_used_up = match &expr.kind {
        ExprKind::Call { callee, args } if !types.program.has_own_body(callee.function) => {
            let is_lazy = !is_used_up && is_adapter(types, expr.ty);
            let has_closure =
                args.iter().any(|it| matches!(it.bare().kind, ExprKind::Closure { .. }) || types.is_code(it.ty));
            found.extend((is_lazy && has_closure).then_some((expr.id, Idiom::Deferred)));
            !is_lazy
        }
        ExprKind::Borrow { .. } | ExprKind::Temporary(..) => is_used_up,
        _ => false,
    };
    expr.for_each_child(&mut |child| find_deferred(types, child, is_used_up, found));
}

fn is_adapter(types: &Types<'_>, ty: Ty) -> bool {
    fn has_code(types: &Types<'_>, ty: Ty) -> bool {
        types.is_code(ty) || types.type_args(ty).iter().any(|it| has_code(types, *it))
    }
    let is_standard = |id| types.program.krate(types.program.adt(id).krate).kind == CrateKind::Standard;
    matches!(types.kind(ty), TyKind::Adt(id, _) if is_standard(id) && types.fields(ty).is_none())
        && !types.is_collection(ty)
        && has_code(types, ty)
        && types.program.item_type(ty).is_some()
}

/// The checked operation inside `unwrap`, `?` or the like, if the expression is one of those.
pub(super) fn must_succeed(types: &Types<'_>, expr: &Expr) -> Vec<(ExprId, Idiom)> {
    let leaves = |code: &Expr| match &only_statement(code).kind {
        ExprKind::Return(_) => true,
        kind => matches!(kind, ExprKind::Call { .. }) && types.kind(only_statement(code).ty) == TyKind::Never,
    };
    let tested: Vec<_> = match &expr.kind {
        ExprKind::Call { args, .. }
            if let [_, _, Expr { kind: ExprKind::Function(_), .. }] = &**args
                && modelled(types, expr).is_some_and(|it| is_stopping_fold(it.0)) =>
        {
            return vec![(expr.id, Idiom::FoldStep)];
        }
        ExprKind::Call { args, .. } if let Some(first) = args.first().and_then(|it| checked(types, it)) => {
            let unwraps = matches!(modelled(types, expr), Some((Term::Word(Word::Payload, _), _)));
            return unwraps.then_some((first, Idiom::MustSucceed { returns: false })).into_iter().collect();
        }
        ExprKind::Match { scrutinee, arms } if let [first, second] = &arms[..] => {
            let goes_on = |arm: &Arm| arm.guard.is_none() && !arm.pattern.bound_locals().is_empty();
            let is_total = goes_on(first) && leaves(&second.body) || goes_on(second) && leaves(&first.body);
            is_total.then_some(&**scrutinee).into_iter().collect()
        }
        ExprKind::Block(block) => {
            let is_total =
                |it: &&Statement| matches!(it, Statement::Let { otherwise: Some(other), .. } if leaves(other));
            block.statements.iter().filter(is_total).map(Statement::value).collect()
        }
        _ => Vec::new(),
    };
    tested.into_iter().filter_map(|it| Some((checked(types, it)?, Idiom::MustSucceed { returns: true }))).collect()
}

/// The checked operation that a closure ends in, if the closure is given to a fold that stops at a failure.
pub(super) fn fold_step(types: &Types<'_>, id: FnId, body: &Body) -> Option<(ExprId, Idiom)> {
    let step = checked(types, body.value.tail()).filter(|_| types.program.function(id).owner == Owner::Closure)?;
    let mut is_folded = false;
    for (_, user) in types.program.bodies() {
        user.value.for_each_inside(&mut |expr| {
            let Some((model, [.., last])) = modelled(types, expr) else { return };
            is_folded |= matches!(last.kind, ExprKind::Closure { body, .. } if body == id) && is_stopping_fold(model);
        });
    }
    is_folded.then_some((step, Idiom::FoldStep))
}

fn is_stopping_fold(model: &Term) -> bool {
    has_word(model, &[Word::Fold]) && has_word(model, &[Word::Attempt])
}

/// The checked operation whose outcome this is, perhaps as another type of outcome.
fn checked(types: &Types<'_>, outcome: &Expr) -> Option<ExprId> {
    let outcome = outcome.bare();
    let head = |ty| if let TyKind::Adt(id, _) = types.kind(ty) { Some(id) } else { None };
    let (model, args) = head(outcome.ty).and_then(|_| modelled(types, outcome))?;
    match model {
        Term::Word(Word::Case, _) if head(args.first()?.ty) != head(outcome.ty) && args.len() <= 2 => {
            checked(types, &args[0])
        }
        _ => any_term(model, &|it| matches!(ExtraWord::of(it), Some((ExtraWord::Overflows | ExtraWord::Uses, _))))
            .then_some(outcome.id),
    }
}

/// The `Option` that a branch assigns to if it is `None`, and otherwise leaves alone.
pub(crate) fn completed<'e>(types: &Types<'_>, branch: &'e Expr) -> Option<&'e Expr> {
    let is_none = |it: &Pattern| matches!(it, Pattern::Variant { variant: 0, count: 0, .. });
    let is_idle = |it: &Expr| {
        matches!(&it.kind, ExprKind::Block(it) if it.statements.is_empty() && it.tail.is_none())
            || matches!(it.kind, ExprKind::Construct { count: 0, .. })
    };
    let (tested, filling) = match &branch.kind {
        ExprKind::If { condition, then, otherwise: None } => match (&condition.kind, modelled(types, condition)) {
            (ExprKind::Test { place, pattern }, _) if is_none(pattern) => (&**place, &**then),
            (_, Some((Term::Word(Word::IsVariant, it), [place]))) if matches!(it[0], Term::Number(0)) => {
                (place, &**then)
            }
            _ => return None,
        },
        ExprKind::Match { scrutinee, arms } if arms.len() == 2 && arms.iter().all(|it| it.guard.is_none()) => {
            let at = arms.iter().position(|it| is_none(&it.pattern)).filter(|at| is_idle(&arms[1 - at].body))?;
            (&**scrutinee, &arms[at].body)
        }
        _ => return None,
    };
    let ExprKind::Assign { place, value } = &only_statement(filling).kind else { return None };
    let is_filled = matches!(value.bare().kind, ExprKind::Construct { variant: 1, .. });
    let is_option = types.class(place.ty) == Class::Optional { present: 1 };
    (is_option && is_filled && place.is_variable_or_field() && same(place, tested)).then_some(place)
}

/// The values of the variables that name a file which a later statement of the block moves away.
pub(super) fn scratch_paths<'a>(types: &'a Types<'_>, block: &'a Block) -> impl Iterator<Item = (ExprId, Idiom)> + 'a {
    let steps = block.statements.iter().map(Statement::value).chain(block.tail.as_deref());
    steps.filter_map(|step| Some((first_value(block, vacated(types, step)?)?, Idiom::ScratchPath)))
}

/// The values of a new struct's fields that name a file which some code moves away.
pub(super) fn scratch_fields<'e>(types: &Types<'_>, body: &'e Body, made: &'e Expr) -> Vec<(ExprId, Idiom)> {
    let (ExprKind::Construct { fields, .. }, TyKind::Adt(id, _)) = (&made.kind, types.kind(made.ty)) else {
        return Vec::new();
    };
    let vacated = types.vacated_fields();
    let mut values = Vec::new();
    for (_, value) in fields.iter().filter(|(index, _)| vacated.contains(&(id, *index))) {
        values.push(value.id);
        body.value.for_each_inside(&mut |expr| {
            if let (ExprKind::Block(block), ExprKind::Local(variable)) = (&expr.kind, &original(types, value).kind) {
                values.extend(first_value(block, *variable));
            }
        });
    }
    values.into_iter().map(|it| (it, Idiom::ScratchPath)).collect()
}

impl Types<'_> {
    pub(crate) fn vacated_fields(&self) -> &FxHashSet<(AdtId, u32)> {
        self.vacated_fields.get_or_init(|| {
            let mut all = FxHashSet::default();
            for (_, body) in self.program.bodies() {
                body.value.for_each_inside(&mut |call| {
                    if let Some(ExprKind::Field { base, index, .. }) = moved_from(self, call).map(|it| &it.kind)
                        && let TyKind::Adt(id, _) = self.kind(base.ty)
                    {
                        all.insert((id, *index));
                    }
                });
            }
            all
        })
    }
}

fn first_value(block: &Block, variable: Local) -> Option<ExprId> {
    let binds = |it: &&Statement| matches!(it, Statement::Let { pattern, .. } if matches!(**pattern, Pattern::Bind { local, .. } if local == variable));
    Some(block.statements.iter().find(binds)?.value().id)
}

/// The path that a call moves a file from.
fn moved_from<'e>(types: &Types<'_>, call: &'e Expr) -> Option<&'e Expr> {
    let (model, args) = modelled(types, call)?;
    let vacates = any_term(model, &|it| matches!(ExtraWord::of(it), Some((ExtraWord::Vacate, _))));
    Some(original(types, args.first().filter(|_| vacates)?))
}

/// The variable whose file is moved by the first call that the statement makes.
fn vacated(types: &Types<'_>, statement: &Expr) -> Option<Local> {
    match (&statement.bare().kind, moved_from(types, statement).map(|it| &it.kind)) {
        (ExprKind::Match { scrutinee, .. }, _) => vacated(types, scrutinee),
        (_, Some(ExprKind::Local(variable))) => Some(*variable),
        _ => vacated(types, modelled(types, statement)?.1.first()?),
    }
}
