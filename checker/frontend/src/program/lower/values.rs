//! Every kind of expression, and in full those that only make a value.

use std::hash::BuildHasher;

use det_check_ir::{Cast, Expr, ExprKind, Instance, Literal, Program, Statement, Ty, TyKind, TypeArgs};
use ra_ap_hir_def::hir::{self, Array, AsmOperand, ExprId, RecordLitField, RecordSpread};
use ra_ap_hir_def::resolver::ValueNs;
use ra_ap_hir_def::{CallableDefId, ConstId, VariantId};
use ra_ap_hir_ty::db::HirDatabase;
use ra_ap_hir_ty::method_resolution::CandidateId;
use ra_ap_hir_ty::next_solver::{Ty as HirTy, TyKind as HirKind};
use ra_ap_rustc_type_ir::inherent::{IntoKind, Ty as _};
use rustc_hash::FxBuildHasher;

use super::Lowering;
use super::places::{Access, revisit};
use crate::program::analysis::Callable;

impl Lowering<'_, '_> {
    pub(super) fn unadjusted(&mut self, id: ExprId, access: Access) -> Expr {
        let span = self.span_of(id);
        let outer = std::mem::replace(&mut self.span, span);
        let kind = self.expression(id, access);
        let is_unknown = |&ty: &Ty| self.analysis.hir_ty(ty).strip_references().is_ty_error();
        let ty = self.type_of(id);
        if is_unknown(&ty) || matches!(&kind, ExprKind::Call { callee, .. } if callee.args.iter().any(is_unknown)) {
            self.untyped.get_or_insert(span);
        }
        self.span = outer;
        Expr { kind, ty, span }
    }

    /// The index of a variant among those of its type, and their number.
    pub(super) fn variant_position(&self, variant: VariantId) -> (u32, u32) {
        let db = self.analysis.db;
        match variant {
            VariantId::EnumVariantId(id) => {
                (id.index(db) as u32, id.loc(db).parent.enum_variants(db).variants.len() as u32)
            }
            VariantId::StructId(_) | VariantId::UnionId(_) => (0, 1),
        }
    }

    fn expression(&mut self, id: ExprId, access: Access) -> ExprKind {
        if let Some(arguments) = self.format_arguments(id) {
            return arguments;
        }
        match &self.hir[id] {
            hir::Expr::Path(_) => self.path(id),
            hir::Expr::Literal(value) => ExprKind::Literal(literal(value)),
            hir::Expr::OffsetOf(_) | hir::Expr::IncludeBytes => ExprKind::Literal(Literal::Fixed),
            hir::Expr::Tuple { exprs } => construct(0, self.values(exprs)),
            hir::Expr::Array(Array::ElementList { elements }) => ExprKind::Array(self.values(elements)),
            hir::Expr::Array(Array::Repeat { initializer, .. }) => ExprKind::Array(self.values(&[*initializer])),
            hir::Expr::RecordLit { fields, spread, .. } => self.record(id, fields, *spread),
            hir::Expr::Closure { .. } => self.closure(id),
            hir::Expr::Const(inner) => self.value(*inner).kind,
            hir::Expr::Cast { expr, .. } => self.cast(id, *expr),
            hir::Expr::InlineAsm(assembly) => self.assembly(assembly),

            hir::Expr::Field { expr, name } => self.field(id, *expr, name, access),
            hir::Expr::Index { base, index } => self.index(id, *base, *index, access),
            hir::Expr::UnaryOp { expr, op: hir::UnaryOp::Deref } => self.dereference(id, *expr, access),
            hir::Expr::Ref { expr, mutability, .. } => {
                let operand = self.operand(*expr, Access::writing(mutability.is_mut()));
                self.borrow_kind(operand, mutability.is_mut())
            }
            hir::Expr::Assignment { target, value } => self.assignment(*target, *value),

            hir::Expr::Call { callee, args } => self.call(*callee, args),
            hir::Expr::MethodCall { receiver, method_name, args, .. } => {
                self.method_call(id, *receiver, method_name, args)
            }
            hir::Expr::UnaryOp { expr, op } => self.unary(id, *op, *expr),
            hir::Expr::BinaryOp { lhs, rhs, op } => self.binary(id, *op, *lhs, *rhs),
            hir::Expr::Await { expr } => self.await_(*expr),

            hir::Expr::Block { statements, tail, label, .. } => self.block(statements, *tail, *label),
            hir::Expr::Unsafe { statements, tail, .. } => self.block(statements, *tail, None),
            hir::Expr::If { condition, then_branch, else_branch } => ExprKind::If {
                condition: Box::new(self.value(*condition)),
                then: Box::new(self.value(*then_branch)),
                otherwise: else_branch.map(|branch| Box::new(self.value(branch))),
            },
            hir::Expr::Let { pat, expr } => {
                let place = Box::new(self.place(*expr, self.access_of([*pat])));
                ExprKind::Test { place, pattern: self.pattern(*pat) }
            }
            hir::Expr::Match { expr, arms } => self.for_loop(*expr, arms).unwrap_or_else(|| self.match_(*expr, arms)),
            hir::Expr::Loop { body, label, source } => self.loop_(*body, *label, *source),
            hir::Expr::Break { expr, label } => self.break_(*label, *expr),
            hir::Expr::Continue { label } => self.continue_(*label),
            hir::Expr::Return { expr } => ExprKind::Return(expr.map(|value| Box::new(self.value(value)))),
            hir::Expr::Become { expr } => ExprKind::Return(Some(Box::new(self.value(*expr)))),

            hir::Expr::Yield { expr } | hir::Expr::Yeet { expr } => {
                let operands = self.values(expr.as_slice());
                self.gap("this unstable syntax is not supported".to_owned(), operands)
            }
            hir::Expr::Missing | hir::Expr::Underscore if self.gaps.iter().any(|gap| gap.span == self.span) => {
                ExprKind::Unresolved(Vec::new())
            }
            hir::Expr::Missing | hir::Expr::Underscore => {
                self.gap("an expression cannot be read".to_owned(), Vec::new())
            }
        }
    }

    fn path(&mut self, id: ExprId) -> ExprKind {
        let (ty, resolved) = (self.inferred.expr_ty(id), self.names.resolve(id));
        match resolved {
            Some(ValueNs::LocalBinding(binding)) => match self.frame.variables.get(&binding) {
                Some(variable) => return self.at_this_span(&variable.place).kind,
                None => return self.unresolved_path(id),
            },
            Some(ValueNs::StaticId(item)) => return ExprKind::Static(self.analysis.static_id(item)),
            Some(ValueNs::GenericParam(_)) => return ExprKind::Literal(Literal::Fixed),
            _ => {}
        }
        match (self.inferred.assoc_resolutions_for_expr(id), resolved, ty.kind()) {
            (Some((CandidateId::ConstId(item), args)), ..) => self.constant(item, self.analysis.type_args(args), id),
            (_, Some(ValueNs::ConstId(item)), _) => self.constant(item, TypeArgs::default(), id),
            (.., HirKind::FnDef(callable, args)) => match callable.0 {
                CallableDefId::FunctionId(item) => {
                    ExprKind::Function(self.instance(item, self.analysis.type_args(args)))
                }
                CallableDefId::StructId(_) => ExprKind::Constructor { variant: 0 },
                CallableDefId::EnumVariantId(item) => {
                    ExprKind::Constructor { variant: self.variant_position(item.into()).0 }
                }
            },
            (_, Some(ValueNs::ImplSelf(_)), _) => construct(0, Vec::new()),
            _ => match self.inferred.variant_resolution_for_expr(id) {
                Some(variant) => construct(self.variant_position(variant).0, Vec::new()),
                None => self.unresolved_path(id),
            },
        }
    }

    /// A copy of a variable's place, for a use of it here.
    pub(super) fn at_this_span(&self, place: &Expr) -> Expr {
        let kind = match &place.kind {
            ExprKind::Field { base, index, count } => {
                ExprKind::Field { base: Box::new(self.at_this_span(base)), index: *index, count: *count }
            }
            ExprKind::Deref(pointer) => ExprKind::Deref(Box::new(self.at_this_span(pointer))),
            other => other.clone(),
        };
        self.node(kind, place.ty)
    }

    fn unresolved_path(&mut self, id: ExprId) -> ExprKind {
        let name = match &self.hir[id] {
            hir::Expr::Path(path) => path.mod_path().map(|path| path.display_verbatim(self.analysis.db).to_string()),
            _ => None,
        };
        let subject = name.map_or("an item of the standard library".to_owned(), |name| format!("the name `{name}`"));
        self.gap(format!("{subject} does not resolve"), Vec::new())
    }

    fn constant(&self, item: ConstId, args: TypeArgs, id: ExprId) -> ExprKind {
        let ty = self.inferred.expr_ty(id).strip_references();
        if !self.analysis.is_in_workspace(item) && (ty.is_numeric() || ty.is_bool() || ty.is_char() || ty.is_str()) {
            return ExprKind::Literal(Literal::Fixed);
        }
        let callee = Instance { function: self.analysis.fn_id(Callable::Const(item)), args };
        ExprKind::Call { callee, args: Vec::new() }
    }

    fn record(&mut self, id: ExprId, given: &[RecordLitField], spread: RecordSpread) -> ExprKind {
        let values: Vec<Expr> = given.iter().map(|field| self.value(field.expr)).collect();
        let Some(variant) = self.inferred.variant_resolution_for_expr(id) else {
            return self.gap("the type of a struct literal does not resolve".to_owned(), values);
        };
        let declared = variant.fields(self.analysis.db);
        let indexes = given.iter().map(|field| Some(declared.field(&field.name)?.into_raw().into_u32()));
        let Some(indexes) = indexes.collect::<Option<Vec<u32>>>() else {
            return self.gap("a field of a struct literal does not resolve".to_owned(), values);
        };
        let mut fields: Vec<(u32, Expr)> = indexes.into_iter().zip(values).collect();
        let count = declared.len() as u32;
        let omitted: Vec<(u32, Ty)> = (0..)
            .zip(self.analysis.db.field_types(variant).values())
            .filter(|(index, _)| spread != RecordSpread::None && fields.iter().all(|(given, _)| given != index))
            .map(|(index, field)| (index, self.field_type(self.analysis.ty(field.ty().skip_binder()), id)))
            .collect();
        let mut base = match spread {
            RecordSpread::Expr(base) => self.place(base, Access::Read),
            RecordSpread::None | RecordSpread::FieldDefaults => {
                fields.extend(
                    omitted.into_iter().map(|(index, ty)| (index, self.node(ExprKind::Literal(Literal::Fixed), ty))),
                );
                return ExprKind::Construct { variant: self.variant_position(variant).0, count, fields };
            }
        };
        if omitted.is_empty() {
            // The base is evaluated even though nothing is taken from it.
            let tail = Some(Box::new(self.node(ExprKind::Construct { variant: 0, count, fields }, self.type_of(id))));
            let statements = vec![Statement::Expr(self.borrow(base, Access::Read))];
            return ExprKind::Block(det_check_ir::Block { label: None, locals: Vec::new(), statements, tail });
        }
        for (index, ty) in omitted {
            let (again, span) = (revisit(&base), base.span);
            let base = Box::new(std::mem::replace(&mut base, again));
            fields.push((index, Expr { kind: ExprKind::Field { base, index, count }, ty, span }));
        }
        ExprKind::Construct { variant: 0, count, fields }
    }

    fn field_type(&self, declared: Ty, record: ExprId) -> Ty {
        match self.kind(self.type_of(record)) {
            TyKind::Adt(_, args) => self.analysis.substitute(declared, &args),
            _ => self.analysis.make_type(TyKind::Unknown),
        }
    }

    fn cast(&mut self, id: ExprId, operand: ExprId) -> ExprKind {
        let widths = integer_bits(self.inferred.expr_ty(operand)).zip(integer_bits(self.inferred.expr_ty(id)));
        let operand = self.value(operand);
        let is_number = |kind: &TyKind| matches!(kind, TyKind::Int { .. } | TyKind::Float | TyKind::Char);
        let cast = match (self.kind(operand.ty), self.kind(self.type_of(id))) {
            (TyKind::RawPointer(_) | TyKind::Callable { .. }, TyKind::Int { .. }) => Cast::Address,
            _ if widths.is_some_and(|(from, to)| from <= to) => Cast::Lossless,
            (from, to) if is_number(&from) || is_number(&to) => Cast::Number,
            _ => return operand.kind,
        };
        ExprKind::Cast(cast, Box::new(operand))
    }

    fn assembly(&mut self, assembly: &hir::InlineAsm) -> ExprKind {
        let mut operands = Vec::new();
        for (_, operand) in &assembly.operands {
            let (input, output) = match *operand {
                AsmOperand::In { expr, .. } | AsmOperand::Label(expr) => (Some(expr), None),
                AsmOperand::Out { expr, .. } => (None, expr),
                AsmOperand::InOut { expr, .. } => (None, Some(expr)),
                AsmOperand::SplitInOut { in_expr, out_expr, .. } => (Some(in_expr), out_expr),
                AsmOperand::Const(_) | AsmOperand::Sym(_) => (None, None),
            };
            operands.extend(input.map(|input| self.value(input)));
            if let Some(output) = output.filter(|&output| self.hir[output] != hir::Expr::Underscore) {
                let place = self.operand(output, Access::Write);
                operands.push(self.borrow(place, Access::Write));
            }
        }
        ExprKind::Assembly(operands)
    }
}

pub(super) fn construct(variant: u32, fields: Vec<Expr>) -> ExprKind {
    ExprKind::Construct { variant, count: fields.len() as u32, fields: (0..).zip(fields).collect() }
}

pub(super) fn literal(value: &hir::Literal) -> Literal {
    match value {
        hir::Literal::Bool(value) => Literal::Bool(*value),
        hir::Literal::Char(value) => Literal::Int(u32::from(*value).into()),
        hir::Literal::Int(value, _) => Literal::Int(*value),
        hir::Literal::Uint(value, _) => Literal::Int(*value as i128),
        hir::Literal::String(text) => Literal::Text(text.as_str().into()),
        hir::Literal::ByteString(bytes) | hir::Literal::CString(bytes) => Literal::Other(FxBuildHasher.hash_one(bytes)),
        hir::Literal::Float(value, _) => Literal::Other(FxBuildHasher.hash_one(value.to_string())),
    }
}

/// `usize` counts as between 32 and 64 bits, which is right in both directions on any such target.
fn integer_bits(ty: HirTy<'_>) -> Option<u64> {
    match ty.kind() {
        HirKind::Int(int) => Some(int.bit_width().unwrap_or(48)),
        HirKind::Uint(int) => Some(int.bit_width().unwrap_or(48)),
        HirKind::Char => Some(32),
        _ => None,
    }
}
