//! Structs of which one field determines all the others, as a file's path does its text.
//!
//! That holds if one expression makes them all, computes the others from that field alone, and nothing changes them.

use det_check_ir::spec::{Term, Word};
use det_check_ir::{AdtId, CrateKind, Local};
use rustc_hash::{FxHashMap, FxHashSet};

use super::claims::Scan;
use crate::domain::FieldIndex;
use crate::facts::idioms::{modelled, original, same};
use crate::facts::terms::has_word;
use crate::facts::{Content, Types};
use crate::program::{Body, Expr, ExprKind, FnId, Ty, TyKind, hash_of_set};

pub(crate) struct DeterminingFields(FxHashMap<AdtId, Option<FieldIndex>>);

impl DeterminingFields {
    pub(crate) fn new(types: &Types<'_>, bodies: &[(FnId, &Body)]) -> DeterminingFields {
        let (mut found, mut changed) = (FxHashMap::default(), FxHashSet::default());
        for &(id, body) in bodies {
            let (scan, function) = (Scan { types, id, body }, types.program.function(id));
            let is_copy = function.derived && function.params.first().is_some_and(|it| it.name == "self");
            body.value.for_each_inside(&mut |expr| {
                if let (ExprKind::Construct { fields, count: 2.., .. }, Some(adt), false) =
                    (&expr.kind, scan.adt(expr.ty), is_copy)
                {
                    found.entry(adt).and_modify(|it| *it = None).or_insert_with(|| determining(&scan, expr.ty, fields));
                }
                if let ExprKind::Call { callee, .. } = &expr.kind
                    && !types.program.has_own_body(callee.function)
                    && types.model(callee).is_none()
                {
                    changed.extend(types.local_parts(expr.ty).into_iter().filter_map(|it| scan.adt(it)));
                }
                let mut place = expr.written_place();
                changed.extend(
                    place.filter(|_| !matches!(expr.kind, ExprKind::Assign { .. })).and_then(|it| scan.adt(it.ty)),
                );
                while let Some(ExprKind::Field { base, .. } | ExprKind::Index { base, .. } | ExprKind::Deref(base)) =
                    place.map(|it| &it.kind)
                {
                    changed.extend(scan.adt(base.ty));
                    place = Some(base);
                }
            });
        }
        found.retain(|adt, field| field.is_some() && !changed.contains(adt));
        DeterminingFields(found)
    }

    pub(crate) fn digest(&self) -> u64 {
        hash_of_set(&self.0)
    }

    pub(crate) fn of(&self, types: &Types<'_>, ty: Ty) -> Option<FieldIndex> {
        if let TyKind::Adt(id, _) = types.kind(types.peeled(ty)) { *self.0.get(&id)? } else { None }
    }
}

fn determining<'s>(scan: &Scan<'s>, ty: Ty, fields: &'s [(u32, Expr)]) -> Option<FieldIndex> {
    let (types, adt) = (scan.types, scan.types.program.adt(scan.adt(ty)?));
    let is_open =
        types.program.krate(adt.krate).kind == CrateKind::Library && adt.variants[0].iter().any(|it| it.public);
    (types.has_one_variant(ty) && !is_open && !types.holds(ty, Content::Cell)).then_some(())?;
    let (index, _) = fields.iter().find(|(index, key)| {
        let key = original(types, key);
        let source = match modelled(types, key) {
            Some((Term::Word(Word::Image, _), [whole])) => original(types, whole),
            _ => key,
        };
        let mut others = fields.iter().filter(|it| it.0 != *index);
        scan.is_unchanged(source) && others.all(|it| follows_from(scan, &it.1, source, &mut Vec::new()))
    })?;
    Some(FieldIndex::of_struct(*index, fields.len() as u32))
}

/// Whether an expression uses nothing but `source`, constants, and libraries that keep no state.
fn follows_from<'s>(scan: &Scan<'s>, expr: &'s Expr, source: &Expr, own: &mut Vec<Local>) -> bool {
    let types = scan.types;
    match &expr.kind {
        _ if same(expr, source) => return true,
        ExprKind::Local(local) => {
            return own.contains(local)
                || scan.moved(expr).id != expr.id && follows_from(scan, scan.moved(expr), source, own);
        }
        ExprKind::Call { callee, args } => {
            let is_standard =
                types.program.krate(types.program.function(callee.function).krate).kind == CrateKind::Standard;
            let has_state = modelled(types, expr).is_some_and(|it| has_word(it.0, &[Word::Open, Word::Disturb]));
            if !is_standard || has_state || args.is_empty() || types.resolve(callee).is_some() {
                return false;
            }
        }
        ExprKind::Match { arms, .. } => own.extend(arms.iter().flat_map(|it| it.pattern.bound_locals())),
        ExprKind::Return(_) => return true,
        ExprKind::Static(_)
        | ExprKind::Closure { .. }
        | ExprKind::CallValue { .. }
        | ExprKind::Unresolved(_)
        | ExprKind::Function(_) => return false,
        _ => {}
    }
    let mut follows = true;
    expr.for_each_child(&mut |child| follows = follows && follows_from(scan, child, source, own));
    follows
}
