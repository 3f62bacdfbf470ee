//! The qualifiers that functions, fields and statics declare.

use det_check_ir::spec::FunctionSpec;
use det_check_ir::{Annotation, Contract, Determinism, Level, Poly, Qualifier, Rule, Span};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::types::Types;
use crate::domain::FieldIndex;
use crate::program::{FnId, Owner, Param, Ty, TyKind};

pub(crate) struct Contracts<'a> {
    pub(crate) types: &'a Types<'a>,
    /// The attributes are in the build. If they are not, there is nothing to look for.
    pub(crate) in_use: bool,
    /// The results that are being tried out, in order to infer them.
    supposed: FxHashMap<FnId, Annotation>,
}

/// A qualifier, and what it was written on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Declared {
    pub(crate) qualifier: Qualifier,
    /// The attribute. A spec has none in the user's source.
    pub(crate) span: Option<Span>,
    pub(crate) subject: String,
}

/// The qualifiers of one function.
pub(crate) struct Terms {
    pub(crate) result: Option<Declared>,
    pub(crate) params: Vec<Option<Declared>>,
    pub(crate) function: FnId,
    /// The rule of what the result is declared to have.
    pub(crate) rule: Rule,
    /// There is no body to hold to the terms.
    pub(crate) is_trusted: bool,
}

/// The function whose contract a body is held to, and what `poly_det` stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Checking {
    pub(crate) function: FnId,
    pub(crate) variable: Determinism,
}

/// A place where a value must not exceed a qualifier. Whatever origin arrives there breaks the contract.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Demand {
    pub(crate) span: Span,
    pub(crate) function: FnId,
    pub(crate) declared: Declared,
    /// What a value that varies in the way that arrives here is.
    pub(crate) found: Determinism,
    pub(crate) instantiation: Option<Determinism>,
    pub(crate) blame: Blame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Blame {
    Here,
    /// The body of this function fails to yield what it declares.
    Body(FnId),
    /// A call of this function yields more than it declares, which is the caller's fault unless the
    /// body does so by itself.
    Caller(FnId),
}

impl<'a> Contracts<'a> {
    pub(crate) fn declared(types: &'a Types<'a>) -> Contracts<'a> {
        let in_use = !types.program.crates_named("det_annotations").is_empty();
        Contracts { types, in_use, supposed: FxHashMap::default() }
    }

    pub(crate) fn ignored(types: &'a Types<'a>) -> Contracts<'a> {
        Contracts { types, in_use: false, supposed: FxHashMap::default() }
    }

    /// The declared contracts, with these results added.
    pub(crate) fn supposing(types: &'a Types<'a>, supposed: FxHashMap<FnId, Annotation>) -> Contracts<'a> {
        Contracts { types, in_use: true, supposed }
    }

    /// A function's own qualifiers, and for the rest those of the trait method that it implements.
    pub(crate) fn contract(&self, id: FnId) -> Contract {
        let program = self.types.program;
        let function = program.function(id);
        let mut contract = function.contract.clone();
        if let Owner::Impl { declaration: Some(declaration), .. } = function.owner {
            let inherited = &program.function(declaration).contract;
            contract.result = contract.result.or_else(|| inherited.result.clone());
            let param = |at| function.contract.param(at).or(inherited.param(at)).cloned();
            contract.params = (0..function.params.len()).map(param).collect();
        }
        contract.result = self.supposed.get(&id).cloned().or(contract.result);
        contract
    }

    pub(crate) fn terms(&self, id: FnId) -> Option<Terms> {
        let contract = self.in_use.then(|| self.contract(id)).filter(|it| !it.is_empty())?;
        let function = self.types.program.function(id);
        let param = |(at, param): (usize, &Param)| {
            contract
                .param(at)
                .map(|it| Declared::new(it, format!("the parameter `{}` of `{}`", param.name, function.name)))
        };
        Some(Terms {
            result: contract.result.as_ref().map(|it| Declared::new(it, format!("the result of `{}`", function.name))),
            params: function.params.iter().enumerate().map(param).collect(),
            function: id,
            rule: Rule::Annotated,
            is_trusted: false,
        })
    }

    /// The qualifiers that a spec gives a function, if any.
    pub(crate) fn terms_of_spec(&self, spec: &FunctionSpec, function: FnId) -> Option<Terms> {
        if spec.result.is_none() && spec.params.iter().all(|param| param.qualifier.is_none()) {
            return None;
        }
        let name = self.types.short_name(function);
        let declare = |qualifier: &Option<Qualifier>, subject: String| {
            qualifier.clone().map(|qualifier| Declared { qualifier, span: None, subject })
        };
        let params =
            (1..).zip(&spec.params).map(|(at, it)| declare(&it.qualifier, format!("argument {at} of `{name}`")));
        Some(Terms {
            result: declare(&spec.result, format!("the result of `{name}`")),
            params: params.collect(),
            function,
            rule: spec.source.unwrap_or(Rule::Annotated),
            is_trusted: true,
        })
    }

    /// What `poly_det` stands for on one parameter. A `use` parameter whose type is a type parameter is an
    /// element of what chose the variable, unless that has the same type. Elements have no order to spare.
    pub(crate) fn variable_at(&self, terms: &Terms, at: usize, variable: Determinism) -> Determinism {
        let function = self.types.program.function(terms.function);
        let type_of = |at: usize| function.params.get(at).map(|it| self.types.referent(it.ty));
        let is_chosen = |other| terms.param(other).is_some_and(|it| it.chooses()) && type_of(other) == type_of(at);
        let is_element = terms.param(at).is_some_and(|it| it.poly() == Some(Poly::Use))
            && type_of(at).is_some_and(|ty| matches!(self.types.kind(ty), TyKind::Param(_)))
            && !(0..function.params.len()).any(is_chosen);
        if is_element && variable == Determinism::OrderNonDet { Determinism::Det } else { variable }
    }

    pub(crate) fn field_annotation(&self, ty: Ty, field: FieldIndex) -> Option<(Declared, Ty)> {
        let program = self.types.program;
        let (TyKind::Adt(id, args), true) = (program.kind(ty), self.in_use) else { return None };
        let adt = program.adt(id);
        let declared = adt.variants.get(field.variant.position())?.get(field.index as usize)?;
        let subject = format!("the field `{}` of `{}`", declared.name, adt.name);
        Some((Declared::new(declared.annotation.as_ref()?, subject), program.substitute(declared.ty, args)))
    }

    pub(crate) fn is_qualified(&self, ty: Ty, field: FieldIndex) -> bool {
        self.field_annotation(ty, field).is_some()
    }
}

impl Declared {
    pub(crate) fn new(annotation: &Annotation, subject: String) -> Declared {
        Declared { qualifier: annotation.qualifier.clone(), span: Some(annotation.span), subject }
    }

    pub(crate) fn poly(&self) -> Option<Poly> {
        if let Level::Poly(form) = self.qualifier.level { Some(form) } else { None }
    }

    /// It takes part in choosing what `poly_det` stands for.
    pub(crate) fn chooses(&self) -> bool {
        self.poly().is_some_and(|form| !matches!(form, Poly::Use | Poly::UseNoOrderNonDet))
    }
}

impl Terms {
    /// The qualifier of a parameter, which under a `poly_det` result is that by default.
    pub(crate) fn param(&self, at: usize) -> Option<Declared> {
        let inherited = || {
            let qualifier = Qualifier { level: Level::Poly(Poly::Plain), of: Vec::new() };
            self.result.clone().filter(|it| it.poly().is_some()).map(|it| Declared { qualifier, ..it })
        };
        self.params.get(at).cloned().flatten().or_else(inherited)
    }

    pub(crate) fn is_explicit(&self, at: usize) -> bool {
        self.params.get(at).is_some_and(Option::is_some)
    }

    pub(crate) fn forms(&self) -> impl Iterator<Item = Poly> {
        fn all(qualifier: &Qualifier) -> Vec<Poly> {
            let own = if let Level::Poly(form) = qualifier.level { Some(form) } else { None };
            own.into_iter().chain(qualifier.of.iter().flat_map(all)).collect()
        }
        self.params.iter().chain([&self.result]).flatten().flat_map(|it| all(&it.qualifier))
    }

    pub(crate) fn has_no_order(&self) -> bool {
        self.forms().any(|form| matches!(form, Poly::NoOrderNonDet | Poly::UseNoOrderNonDet))
    }
}
