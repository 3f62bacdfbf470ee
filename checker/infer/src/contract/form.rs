//! Faults that show in the declarations alone: qualifiers that no value of their type can have, and
//! impls that promise less than their trait.

use det_check_ir::spec::{Arrangement, Class};
use det_check_ir::{
    Annotation, CrateId, Detail, Determinism, Expr, ExprKind, Finding, FnId, Level, Owner, Qualifier, Rule, Ty, TyKind,
};

use super::qualify::{Fixed, Position};
use crate::engine::Engine;
use crate::types::Content;

const LEVELS: [Determinism; 3] = [Determinism::Det, Determinism::OrderNonDet, Determinism::NonDet];

impl Engine<'_> {
    pub(super) fn check_forms(&self) {
        let program = self.program;
        for adt in program.adts().iter().map(|id| program.adt(*id)) {
            for field in adt.variants.iter().flat_map(|variant| &variant.fields) {
                self.check_member(field.annotation.as_ref(), field.ty, &adt.name, adt.krate);
            }
        }
        for declared in program.statics().iter().map(|id| program.static_(*id)) {
            let krate = declared.initializer.map(|id| program.function(id).krate);
            let ty = if declared.thread_local { self.type_arg(declared.ty, 0) } else { declared.ty };
            krate
                .into_iter()
                .for_each(|krate| self.check_member(declared.annotation.as_ref(), ty, &declared.name, krate));
        }
        let declarations: Vec<_> = program.traits().iter().flat_map(|id| program.trait_(*id).methods.clone()).collect();
        for id in program.functions().iter().copied().chain(declarations) {
            let function = program.function(id);
            let check =
                |annotation: Option<&Annotation>, ty| self.check_form(annotation, ty, &function.path, function.krate);
            check(function.contract.result.as_ref(), function.result);
            function.params.iter().enumerate().for_each(|(at, param)| check(function.contract.param(at), param.ty));
            self.for_each_variable(id, &check);
            self.check_against_trait(id);
        }
    }

    fn for_each_variable(&self, id: FnId, check: &dyn Fn(Option<&Annotation>, Ty)) {
        fn closures(expr: &Expr, found: &mut Vec<FnId>) {
            if let ExprKind::Closure { body, .. } = expr.kind {
                found.push(body);
            }
            expr.for_each_child(&mut |child| closures(child, found));
        }
        let mut pending = vec![id];
        while let Some(body) = pending.pop().and_then(|id| self.body(id)) {
            body.locals.iter().for_each(|local| check(local.annotation.as_ref(), local.ty));
            closures(&body.value, &mut pending);
        }
    }

    fn check_member(&self, annotation: Option<&Annotation>, ty: Ty, item: &str, krate: CrateId) {
        fn is_polymorphic(qualifier: &Qualifier) -> bool {
            matches!(qualifier.level, Level::Poly(_)) || qualifier.of.iter().any(is_polymorphic)
        }
        match annotation.filter(|it| is_polymorphic(&it.qualifier)) {
            Some(annotation) => {
                self.ill_formed(annotation, "`poly_det` has no meaning outside a function".to_owned(), item, krate)
            }
            None => self.check_form(annotation, ty, item, krate),
        }
    }

    fn check_form(&self, annotation: Option<&Annotation>, ty: Ty, item: &str, krate: CrateId) {
        if let Some((annotation, reason)) = annotation.and_then(|it| Some((it, self.fault_in(&it.qualifier, ty)?))) {
            self.ill_formed(annotation, reason, item, krate);
        }
    }

    fn ill_formed(&self, annotation: &Annotation, reason: String, item: &str, krate: CrateId) {
        let krate = self.program.krate(krate);
        let (span, detail) = (annotation.span, Detail::Problem { reason });
        let finding =
            Finding { rule: Rule::IllFormed, span, item: item.to_owned(), package: krate.package.clone(), detail };
        self.contracts.faults.borrow_mut().extend(krate.selected.then_some(finding));
    }

    /// Why no value of the type can have the qualifier.
    pub(super) fn fault_in(&self, qualifier: &Qualifier, ty: Ty) -> Option<String> {
        let (collection, elements) = (self.collection_in(ty), self.element_types(ty));
        let level = if let Level::Fixed(level) = qualifier.level { Some(level) } else { None };
        let is_sorted =
            matches!(self.class(collection), Class::Set(Arrangement::Sorted) | Class::Map(Arrangement::Sorted));
        let is_det = |it: &Qualifier| it.level == Level::Fixed(Determinism::Det);
        let has_ordered_elements =
            qualifier.of.iter().all(is_det) && !elements.iter().any(|ty| self.holds(*ty, Content::RandomTable));
        let exceeds = |inner: &Qualifier| {
            let at = |it: &Qualifier, variable| self.fix(it, variable, self.unknown, Position::Result).level;
            LEVELS.into_iter().any(|variable| at(inner, variable) > at(qualifier, variable))
        };
        let reason = if !self.holds(ty, Content::Order) && level == Some(Determinism::OrderNonDet) {
            "`order_nondet` is on a type that holds no collection or iterator, and so has no order".to_owned()
        } else if !self.holds(ty, Content::Order) && !qualifier.of.is_empty() {
            "`of` is on a type that holds no collection or iterator, and so has no elements".to_owned()
        } else if level == Some(Determinism::Det) && self.table_source(collection).is_some() {
            format!(
                "a `{}` with a random hasher has no fixed order, so it is `order_nondet` at best",
                self.type_name(collection)
            )
        } else if level == Some(Determinism::OrderNonDet) && is_sorted && has_ordered_elements {
            format!("a `{}` of `det` elements has only one order, so it is `det`", self.type_name(collection))
        } else if !qualifier.of.is_empty()
            && qualifier.of.len() != elements.len()
            && !matches!(self.kind(collection), TyKind::Param(_) | TyKind::Unknown)
        {
            format!(
                "`of` takes {} for this type",
                if elements.len() == 2 { "two qualifiers, for the keys and the values," } else { "one qualifier" }
            )
        } else if let Some(inner) = qualifier.of.iter().find(|inner| exceeds(inner)) {
            format!("the elements are `{}`, which is above their collection's `{}`", inner.level, qualifier.level)
        } else {
            return qualifier.of.iter().zip(elements).find_map(|(inner, ty)| self.fault_in(inner, ty));
        };
        Some(reason)
    }

    fn check_against_trait(&self, id: FnId) {
        let function = self.program.function(id);
        let Owner::Impl { declaration: Some(declaration), .. } = function.owner else { return };
        let (own, inherited) = (&function.contract, self.program.function(declaration).contract.clone());
        let results = [(own.result.as_ref(), inherited.result.as_ref(), function.result, Position::Result)];
        let params = function
            .params
            .iter()
            .enumerate()
            .map(|(at, it)| (own.param(at), inherited.param(at), it.ty, Position::Parameter));
        for (own, inherited, ty, position) in results.into_iter().chain(params) {
            let (Some(own), Some(inherited), Some(span)) = (own, inherited, function.span) else { continue };
            let holds = LEVELS.into_iter().all(|variable| {
                let [own, inherited] = [own, inherited].map(|it| self.fix(&it.qualifier, variable, ty, position));
                if position == Position::Result { own.is_within(&inherited) } else { inherited.is_within(&own) }
            });
            let (what, note) = match position {
                Position::Result => ("the result", "an impl may promise more than its trait, but not less"),
                Position::Parameter => ("a parameter", "an impl may accept more than its trait, but not less"),
            };
            let detail = Detail::Violation {
                subject: format!("{what} of `{}`", function.name),
                found: own.qualifier.to_string(),
                required: inherited.qualifier.to_string(),
                declared: inherited.span,
                cause: None,
                notes: vec![note.to_owned()],
            };
            self.contracts.faults.borrow_mut().extend((!holds).then(|| self.finding(Rule::Mismatch, span, id, detail)));
        }
    }
}

impl Fixed {
    fn is_within(&self, other: &Fixed) -> bool {
        let (own, theirs) = (self.elements(), other.elements());
        let element = |all: &[Fixed], at: usize| all[at.min(all.len() - 1)].clone();
        self.level <= other.level
            && (self.of.is_empty() && other.of.is_empty()
                || (0..2).all(|at| element(&own, at).is_within(&element(&theirs, at))))
    }
}
