//! Filters whose test looks at nothing but the variant of an element.

use det_check_ir::spec::{Term, Word};
use det_check_ir::{Local, UnaryOp};

use super::idiom::Selection;
use super::shapes::modelled;
use crate::domain::FieldIndex;
use crate::facts::Types;
use crate::facts::terms::has_word;
use crate::program::{Expr, ExprKind, Literal, Pattern, Ty, TyKind};

pub(super) fn find(types: &Types<'_>, call: &Expr) -> Option<Selection> {
    let (model, [source, Expr { kind: ExprKind::Closure { body, .. }, .. }]) = modelled(types, call)? else {
        return None;
    };
    let is_filter = matches!(model, Term::Word(Word::Filter, it) if matches!(&it[1], Term::Lambda(_, test) if matches!(**test, Term::Apply(..))));
    (is_filter || has_word(model, &[Word::Retain])).then_some(())?;
    let closure = &types.program.body(*body)?.value;
    let (subject, may_pass) = test(types, closure.tail(), true)?;
    let (ty, element) = (types.referent(subject.ty), types.referent(types.element_type(source.ty)));
    let (root, mut path) = element_part(types, subject)?;
    match types.kind(element) {
        _ if root == element => {}
        TyKind::Tuple([key, value]) if types.referent(*value) == root && types.referent(*key) != root => {
            path.insert(0, FieldIndex::VALUE)
        }
        _ => return None,
    }
    let TyKind::Adt(id, _) = types.kind(ty) else { return None };
    let all = (0..).zip(&types.program.adt(id).variants).map(|(at, fields)| (at, fields.len() as u32));
    let variants: Vec<_> = all.filter(|(at, _)| may_pass(*at)).collect();

    (variants.len() == 1 && !does_more(closure) && !types.has_one_variant(ty) && !is_recursive(types, root))
        .then_some(Selection { variants, path })
}

type Passes<'e> = Box<dyn Fn(u32) -> bool + 'e>;

/// What a test looks at, and the variants for which it may have the `wanted` value.
fn test<'e>(types: &Types<'_>, truth: &'e Expr, wanted: bool) -> Option<(&'e Expr, Passes<'e>)> {
    let truth = truth.bare();
    match (&truth.kind, modelled(types, truth)) {
        (ExprKind::Unary(UnaryOp::Not, inner), _) => test(types, inner, !wanted),
        (ExprKind::And(left, _), _) if wanted => test(types, left, wanted),
        (ExprKind::Match { scrutinee, arms }, _) => {
            let may_pass = move |variant| {
                let reached = arms.iter().filter(|it| covers(&it.pattern, variant) != Some(false));
                let last =
                    reached.clone().position(|it| it.guard.is_none() && covers(&it.pattern, variant) == Some(true));
                let fails =
                    |it: &Expr| matches!(it.bare().kind, ExprKind::Literal(Literal::Bool(own)) if own != wanted);
                reached.take(last.map_or(arms.len(), |it| it + 1)).any(|it| !fails(&it.body))
            };
            Some((scrutinee, Box::new(may_pass)))
        }
        (_, Some((Term::Word(Word::IsVariant, operands), [subject]))) if let Term::Number(own) = operands[0] => {
            Some((subject, Box::new(move |variant| (variant == own) == wanted)))
        }
        _ => None,
    }
}

/// Whether a pattern matches all values of a variant, or none. Absent if that depends on more.
fn covers(pattern: &Pattern, wanted: u32) -> Option<bool> {
    let is_total = |it: &Pattern| matches!(it, Pattern::Wildcard | Pattern::Bind { inner: None, .. });
    match pattern {
        Pattern::Deref(inner) => covers(inner, wanted),
        Pattern::Variant { variant, .. } if *variant != wanted => Some(false),
        Pattern::Variant { fields, .. } => fields.iter().all(|it| is_total(&it.1)).then_some(true),
        _ => is_total(pattern).then_some(true),
    }
}

/// The type of the closure's variable that a place is in, and the fields that lead there.
fn element_part(types: &Types<'_>, place: &Expr) -> Option<(Ty, Vec<FieldIndex>)> {
    match &place.bare().kind {
        ExprKind::Deref(inner) => element_part(types, inner),
        ExprKind::Field { base, index, count } => {
            let (root, path) = element_part(types, base)?;
            Some((root, [&path[..], &[FieldIndex::of_struct(*index, *count)]].concat()))
        }
        ExprKind::Local(Local(1..)) => Some((types.referent(place.ty), Vec::new())),
        _ => None,
    }
}

/// Whether a closure does more before its test than to take its parameters apart.
fn does_more(body: &Expr) -> bool {
    let ExprKind::Block(block) = &body.kind else { return false };
    block.statements.iter().any(|it| !matches!(it.value().kind, ExprKind::Local(Local(1..))))
        || block.tail.as_deref().is_some_and(does_more)
}

fn is_recursive(types: &Types<'_>, ty: Ty) -> bool {
    types.fields(ty).unwrap_or_default().iter().any(|it| types.referent(it.1) == ty)
}
