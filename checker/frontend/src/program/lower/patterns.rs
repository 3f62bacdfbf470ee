//! Patterns, and the statements that use them: `let`, parameters and assignment.

use det_check_ir::{Annotation, BindMode, Block, ExprKind, Local, Pattern, Statement};
use ra_ap_hir_def::VariantId;
use ra_ap_hir_def::hir::{self, BindingAnnotation, BindingId, ExprId, Pat, PatId};
use ra_ap_hir_ty::next_solver::{Mutability, TyKind as HirKind};
use ra_ap_hir_ty::{BindingMode, ByRef};
use ra_ap_rustc_type_ir::inherent::{IntoKind, Ty as _};
use ra_ap_syntax::{AstNode, SyntaxKind};

use super::Lowering;
use super::places::{Access, is_place};
use super::values::literal;

/// The places that a destructuring assignment writes, each with the local that holds its value.
type Targets = Vec<(ExprId, Local)>;

impl Lowering<'_, '_> {
    pub(super) fn pattern(&mut self, id: PatId) -> Pattern {
        self.adjusted_pattern(id, &mut Targets::new())
    }

    /// A place is matched for writing only if some pattern says `ref mut`.
    pub(super) fn access_of(&self, patterns: impl IntoIterator<Item = PatId>) -> Access {
        let mut writes = false;
        for pattern in patterns {
            self.hir.walk_bindings_in_pat(pattern, |it| writes |= self.hir[it].mode == BindingAnnotation::RefMut);
        }
        Access::writing(writes)
    }

    /// A plain name needs no statement: it is the parameter.
    pub(super) fn parameter(&mut self, id: PatId, local: Local) -> Option<Statement> {
        if let Some(binding) = self.plain_binding(id) {
            self.bind(binding, local);
            return None;
        }
        Some(Statement::Let { pattern: self.pattern(id), value: self.local(local), otherwise: None })
    }

    pub(super) fn let_(&mut self, id: PatId, value: Option<ExprId>, otherwise: Option<ExprId>) -> Option<Statement> {
        let value = value.map(|value| self.operand(value, self.access_of([id])));
        let value = match value {
            // Nothing holds the value, so it ends here.
            Some(value) if self.hir[id] == Pat::Wild && !is_place(&value) => return Some(Statement::Expr(value)),
            Some(value) if self.plain_binding(id).is_none() => Some(self.stored(value)),
            other => other,
        };
        let otherwise = otherwise.map(|branch| self.value(branch));
        let (pattern, annotation) = (self.pattern(id), self.let_annotation(id));
        let hir = self.hir;
        hir.walk_bindings_in_pat(id, |binding| {
            let Some(variable) = self.frame.variables.get_mut(&binding) else { return };
            variable.is_assignable |= value.is_none();
            if let ExprKind::Local(local) = variable.place.kind {
                self.annotate(local, annotation.clone());
            }
        });
        Some(Statement::Let { pattern, value: value?, otherwise })
    }

    pub(super) fn assignment(&mut self, target: PatId, value: ExprId) -> ExprKind {
        let value = self.value(value);
        match self.hir[target] {
            Pat::Expr(place) => {
                return ExprKind::Assign { place: Box::new(self.place(place, Access::Write)), value: Box::new(value) };
            }
            Pat::Wild if !is_place(&value) => return statements(vec![Statement::Expr(value)]),
            _ => {}
        }
        let (value, mut targets) = (self.stored(value), Targets::new());
        let mut steps =
            vec![Statement::Let { pattern: self.adjusted_pattern(target, &mut targets), value, otherwise: None }];
        for (place, local) in targets {
            let (place, value) = (Box::new(self.place(place, Access::Write)), Box::new(self.local(local)));
            steps.push(Statement::Expr(self.node(ExprKind::Assign { place, value }, self.unit_type())));
        }
        statements(steps)
    }

    fn let_annotation(&self, id: PatId) -> Option<Annotation> {
        let source = self.source_map.pat_syntax(id).ok().filter(|_| self.analysis.may_have_qualifiers(self.owner))?;
        let parent =
            source.to_node(self.analysis.db).syntax().parent().filter(|it| it.kind() == SyntaxKind::LET_STMT)?;
        self.analysis.annotation(self.owner, source.with_value(&parent))
    }

    fn plain_binding(&self, id: PatId) -> Option<BindingId> {
        match self.hir[id] {
            Pat::Bind { id: binding, subpat: None } if self.bind_mode(id) == BindMode::Value => Some(binding),
            _ => None,
        }
    }

    fn bind_mode(&self, id: PatId) -> BindMode {
        match self.inferred.binding_mode(id) {
            Some(BindingMode(ByRef::Yes(Mutability::Mut), _)) => BindMode::Mutable,
            Some(BindingMode(ByRef::Yes(Mutability::Not), _)) => BindMode::Shared,
            _ => BindMode::Value,
        }
    }

    fn adjusted_pattern(&mut self, id: PatId, targets: &mut Targets) -> Pattern {
        let peeled = self.inferred.pat_adjustment(id).unwrap_or_default().iter();
        let mutable = peeled.filter(|step| matches!(step.source.as_ref().kind(), HirKind::Ref(_, _, Mutability::Mut)));
        mutable.fold(self.bare_pattern(id, targets), |inner, _| Pattern::Deref(Box::new(inner)))
    }

    fn bare_pattern(&mut self, id: PatId, targets: &mut Targets) -> Pattern {
        let (ty, variant) = (self.inferred.pat_ty(id), self.inferred.variant_resolution_for_pat(id));
        match &self.hir[id] {
            Pat::Wild | Pat::Rest => Pattern::Wildcard,
            Pat::Bind { id: binding, subpat } => Pattern::Bind {
                local: self.binding_local(*binding),
                mode: self.bind_mode(id),
                inner: subpat.map(|inner| Box::new(self.adjusted_pattern(inner, targets))),
            },
            Pat::Expr(place) => {
                let local = self.variable_local(self.type_of(*place));
                targets.push((*place, local));
                Pattern::Bind { local, mode: BindMode::Value, inner: None }
            }
            Pat::Or(alternatives) => Pattern::Or(self.patterns(alternatives, targets)),
            Pat::Ref { pat, mutability } if mutability.is_mut() => {
                Pattern::Deref(Box::new(self.adjusted_pattern(*pat, targets)))
            }
            Pat::Ref { pat: inner, .. } | Pat::Box { inner } => self.adjusted_pattern(*inner, targets),
            Pat::Lit(value) => match &self.hir[*value] {
                hir::Expr::Literal(value) => Pattern::Compare(Some(literal(value))),
                _ => Pattern::Compare(None),
            },
            Pat::Range { .. } | Pat::ConstBlock(_) | Pat::NotNull => Pattern::Compare(None),
            Pat::Missing if self.is_range_syntax(id) => Pattern::Compare(None),
            Pat::Slice { prefix, slice, suffix } => Pattern::Slice {
                elements: self.patterns(&[&**prefix, suffix].concat(), targets),
                rest: slice.map(|rest| Box::new(self.adjusted_pattern(rest, targets))),
            },
            Pat::Tuple { args, ellipsis } => {
                let count = ty.as_tuple().map_or(args.len(), |fields| fields.len());
                let fields = self.positional(args, *ellipsis, count, targets);
                Pattern::Variant { variant: 0, variants: 1, count: count as u32, fields }
            }
            Pat::Path(_) if variant.is_none() && !ty.is_ty_error() => Pattern::Compare(None),
            _ => match variant.and_then(|variant| self.variant_pattern(id, variant, targets)) {
                Some(pattern) => pattern,
                None => self.unresolved_pattern(id, targets),
            },
        }
    }

    /// rust-analyzer parses the old form `a...b`, but does not lower it.
    fn is_range_syntax(&self, id: PatId) -> bool {
        self.source_map.pat_syntax(id).is_ok_and(|source| source.value.kind() == SyntaxKind::RANGE_PAT)
    }

    fn variant_pattern(&mut self, id: PatId, variant: VariantId, targets: &mut Targets) -> Option<Pattern> {
        let declared = variant.fields(self.analysis.db);
        let fields = match &self.hir[id] {
            Pat::TupleStruct { args, ellipsis, .. } if args.len() <= declared.len() => {
                self.positional(args, *ellipsis, declared.len(), targets)
            }
            Pat::Record { args, .. } => {
                let indexes = args.iter().map(|field| Some(declared.field(&field.name)?.into_raw().into_u32()));
                let indexes: Vec<u32> = indexes.collect::<Option<_>>()?;
                indexes
                    .into_iter()
                    .zip(args)
                    .map(|(index, it)| (index, self.adjusted_pattern(it.pat, targets)))
                    .collect()
            }
            Pat::Path(_) => Vec::new(),
            _ => return None,
        };
        let (variant, variants) = self.variant_position(variant);
        Some(Pattern::Variant { variant, variants, count: declared.len() as u32, fields })
    }

    /// Binds each variable to the whole value, of which it is some part, and may fail to match.
    fn unresolved_pattern(&mut self, id: PatId, targets: &mut Targets) -> Pattern {
        let source = self.source_map.pat_syntax(id).ok();
        let span = source.map_or(self.span, |source| self.analysis.span(source.map(|pointer| pointer.text_range())));
        self.note_gap(span, "a pattern does not resolve".to_owned());
        let (hir, mut pattern) = (self.hir, Pattern::Compare(None));
        hir.walk_pats(id, &mut |part| {
            let local = match hir[part] {
                Pat::Bind { id: binding, .. } => self.binding_local(binding),
                Pat::Expr(place) => {
                    let local = self.variable_local(self.type_of(place));
                    targets.push((place, local));
                    local
                }
                _ => return,
            };
            let inner = Some(Box::new(std::mem::replace(&mut pattern, Pattern::Wildcard)));
            pattern = Pattern::Bind { local, mode: BindMode::Shared, inner };
        });
        pattern
    }

    fn positional(
        &mut self,
        args: &[PatId],
        ellipsis: Option<u32>,
        count: usize,
        targets: &mut Targets,
    ) -> Vec<(u32, Pattern)> {
        let skipped = count.saturating_sub(args.len()) as u32;
        let indexes =
            (0..count as u32).map(|index| if ellipsis.is_some_and(|at| index >= at) { index + skipped } else { index });
        indexes.zip(self.patterns(args, targets)).collect()
    }

    fn patterns(&mut self, ids: &[PatId], targets: &mut Targets) -> Vec<Pattern> {
        ids.iter().map(|&id| self.adjusted_pattern(id, targets)).collect()
    }

    /// The alternatives of an or-pattern share their variables.
    fn binding_local(&mut self, binding: BindingId) -> Local {
        if let Some(ExprKind::Local(local)) = self.frame.variables.get(&binding).map(|variable| &variable.place.kind) {
            return *local;
        }
        let local = self.variable_local(self.analysis.ty(self.inferred.binding_ty(binding)));
        self.bind(binding, local);
        local
    }
}

pub(super) fn is_irrefutable(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Wildcard => true,
        Pattern::Bind { inner, .. } => inner.as_deref().is_none_or(is_irrefutable),
        Pattern::Variant { variants, fields, .. } => *variants == 1 && fields.iter().all(|(_, it)| is_irrefutable(it)),
        Pattern::Deref(inner) => is_irrefutable(inner),
        Pattern::Or(alternatives) => alternatives.iter().any(is_irrefutable),
        Pattern::Compare(_) | Pattern::Slice { .. } => false,
    }
}

fn statements(statements: Vec<Statement>) -> ExprKind {
    ExprKind::Block(Block { label: None, locals: Vec::new(), statements, tail: None })
}
