//! Lowers rust-analyzer's typed bodies to the checker's own.

mod calls;
mod closures;
mod control;
mod format;
mod names;
mod patterns;
mod places;
mod values;

use det_check_ir::{
    Annotation, Block, Body, Expr, ExprKind, Function, Gap, Label, Local, LocalDecl, Program, Span, Statement, Ty,
    TyKind,
};
use ra_ap_hir_def::DefWithBodyId;
use ra_ap_hir_def::expr_store::{self, BodySourceMap, ExpressionStoreDiagnostics};
use ra_ap_hir_def::hir::{self, BindingId, ExprId, LabelId, PatId};
use ra_ap_hir_ty::InferenceResult;
use rustc_hash::FxHashMap;

use self::names::Names;
use super::analysis::Analysis;
use crate::configured_out;
use crate::threads;

/// A panic, in rust-analyzer or here, gives a body that is one gap.
pub(crate) fn body(analysis: &Analysis<'_>, owner: DefWithBodyId, function: &Function) -> Body {
    let span = function.span.expect("a function with a body has a place");
    threads::guard(|| Lowering::new(analysis, owner, function, span).finish()).unwrap_or_else(|message| {
        let params = function.params.iter().map(|param| LocalDecl { ty: param.ty, annotation: None });
        Body {
            locals: params.collect(),
            params: function.params.len() as u32,
            value: Expr { kind: ExprKind::Unresolved(Vec::new()), ty: function.result, span },
            gaps: vec![Gap { span, reason: format!("the front end failed on this function ({message})") }],
        }
    })
}

struct Lowering<'a, 'db> {
    analysis: &'a Analysis<'db>,
    owner: DefWithBodyId,
    function: &'a Function,
    hir: &'db expr_store::Body,
    source_map: &'db BodySourceMap,
    inferred: &'db InferenceResult<'db>,
    names: Names<'db>,
    frame: Frame,
    /// That of the innermost expression that has source, which desugared ones inherit.
    span: Span,
    gaps: Vec<Gap>,
    /// How many closures of each form have been met.
    closures: FxHashMap<Form, u32>,
    /// The first value without a type. It is mostly the echo of another gap, and only then kept quiet.
    untyped: Option<Span>,
}

/// The state of the function or closure that is being lowered.
#[derive(Default)]
struct Frame {
    locals: Vec<LocalDecl>,
    variables: FxHashMap<BindingId, Variable>,
    scopes: Vec<Scope>,
    targets: Vec<Target>,
    labels: u32,
    /// In how many closures it lies.
    depth: u32,
}

/// Closures are counted among those of one form, so that a new one leaves most others their names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Form {
    depth: u32,
    params: usize,
    captures: usize,
}

#[derive(Clone)]
struct Variable {
    place: Expr,
    /// It is declared `mut`, or is bound after its declaration.
    is_assignable: bool,
}

#[derive(Default)]
struct Scope {
    locals: Vec<Local>,
    /// The block's value is being lowered, and temporaries there outlive the block.
    in_tail: bool,
}

/// A loop or a labelled block.
struct Target {
    name: Option<LabelId>,
    exit: Label,
    is_loop: bool,
    /// Made when the first `continue` needs it.
    next: Option<Label>,
}

impl<'a, 'db> Lowering<'a, 'db> {
    fn new(analysis: &'a Analysis<'db>, owner: DefWithBodyId, function: &'a Function, span: Span) -> Self {
        let (hir, source_map) = expr_store::Body::with_source_map(analysis.db, owner);
        Lowering {
            analysis,
            owner,
            function,
            hir,
            source_map,
            inferred: analysis.typing.types_of(analysis.db, owner),
            names: Names::new(analysis.db, owner, hir),
            frame: Frame::default(),
            span,
            gaps: Vec::new(),
            closures: FxHashMap::default(),
            untyped: None,
        }
    }

    fn finish(mut self) -> Body {
        self.note_macro_gaps();
        let mut types = self.function.params.iter().map(|param| param.ty);
        if let Some((receiver, ty)) = self.hir.self_param.and_then(|receiver| Some((receiver, types.next()?))) {
            let local = self.unscoped_local(ty);
            self.bind(receiver.formal, local);
        }
        let params: Vec<(PatId, Ty)> = self.hir.params.iter().map(|param| param.formal).zip(types).collect();
        let mut body = self.function_body(&params, self.initial_value(self.hir.root_expr()));
        if let Some(span) = self.untyped.filter(|_| self.gaps.is_empty()) {
            self.gaps.push(Gap { span, reason: "a type in this expression is not known".to_owned() });
        }
        self.gaps.sort_by(|left, right| (left.span, &left.reason).cmp(&(right.span, &right.reason)));
        self.gaps.dedup_by_key(|gap| gap.span);
        body.gaps = self.gaps;
        body
    }

    /// Uses up the frame, whose locals so far are the first parameters.
    fn function_body(&mut self, params: &[(PatId, Ty)], value: ExprId) -> Body {
        let locals: Vec<Local> = params.iter().map(|&(_, ty)| self.unscoped_local(ty)).collect();
        let count = self.frame.locals.len() as u32;
        let value = self.enclosed(|this| {
            let statements =
                params.iter().zip(locals).filter_map(|(&(pattern, _), local)| this.parameter(pattern, local));
            (statements.collect(), this.value(value))
        });
        Body { locals: std::mem::take(&mut self.frame).locals, params: count, value, gaps: Vec::new() }
    }

    /// Makes a block that nothing declared inside it outlives.
    fn enclosed(&mut self, lower: impl FnOnce(&mut Self) -> (Vec<Statement>, Expr)) -> Expr {
        self.frame.scopes.push(Scope::default());
        let (mut statements, value) = lower(self);
        let mut locals = self.frame.scopes.pop().unwrap_or_default().locals;
        let (ty, span) = (value.ty, value.span);
        let tail = match value.kind {
            ExprKind::Block(inner) if inner.label.is_none() => {
                locals.extend(inner.locals);
                locals.sort_unstable();
                statements.extend(inner.statements);
                inner.tail
            }
            _ => Some(Box::new(value)),
        };
        Expr { kind: ExprKind::Block(Block { label: None, locals, statements, tail }), ty, span }
    }

    /// A macro in statement position that fails leaves no expression to stumble on.
    fn note_macro_gaps(&mut self) {
        let (analysis, db) = (self.analysis, self.analysis.db);
        let blocks: Vec<_> = self.hir.blocks(db).map(|(_, items)| items).collect();
        self.gaps.extend(blocks.iter().flat_map(|items| analysis.scope_gaps(items)));
        for (_, &call) in
            self.source_map.expansions().filter(|(_, call)| !configured_out::is_inside(db, (**call).into()))
        {
            self.gaps
                .extend(analysis.macro_order_gap(call, self.owner, &blocks).or_else(|| analysis.expansion_gap(call)));
        }
        for diagnostic in self.source_map.diagnostics() {
            if let ExpressionStoreDiagnostics::UnresolvedMacroCall { node, path } = diagnostic
                && !configured_out::covers(db, node.map(|it| it.syntax_node_ptr()), self.owner)
            {
                let span = analysis.span(node.map(|pointer| pointer.text_range()));
                self.gaps
                    .push(Gap { span, reason: format!("the macro `{}` does not resolve", path.display_verbatim(db)) });
            }
        }
    }

    fn span_of(&self, id: ExprId) -> Span {
        match self.source_map.expr_syntax(id) {
            Ok(source) => self.analysis.span(source.map(|pointer| pointer.text_range())),
            Err(_) => self.format_argument_span(id).unwrap_or(self.span),
        }
    }

    fn type_of(&self, id: ExprId) -> Ty {
        self.analysis.ty(self.inferred.expr_ty(id))
    }

    fn kind(&self, ty: Ty) -> TyKind {
        self.analysis.kind(ty)
    }

    fn unit_type(&self) -> Ty {
        self.analysis.make_type(TyKind::Tuple([].into()))
    }

    fn node(&self, kind: ExprKind, ty: Ty) -> Expr {
        Expr { kind, ty, span: self.span }
    }

    fn gap(&mut self, reason: String, operands: Vec<Expr>) -> ExprKind {
        self.note_gap(self.span, reason);
        ExprKind::Unresolved(operands)
    }

    fn note_gap(&mut self, span: Span, reason: String) {
        self.gaps.push(Gap { span, reason });
    }

    fn label(&mut self) -> Label {
        self.frame.labels += 1;
        Label(self.frame.labels - 1)
    }

    fn unscoped_local(&mut self, ty: Ty) -> Local {
        self.frame.locals.push(LocalDecl { ty, annotation: None });
        Local(self.frame.locals.len() as u32 - 1)
    }

    fn variable_local(&mut self, ty: Ty) -> Local {
        let local = self.unscoped_local(ty);
        self.frame.scopes.last_mut().expect("a body is a block").locals.push(local);
        local
    }

    fn temporary_local(&mut self, ty: Ty) -> Local {
        let local = self.unscoped_local(ty);
        self.frame.scopes.iter_mut().rfind(|scope| !scope.in_tail).expect("a body is a block").locals.push(local);
        local
    }

    fn local(&self, local: Local) -> Expr {
        self.node(ExprKind::Local(local), self.frame.locals[local.0 as usize].ty)
    }

    fn annotate(&mut self, local: Local, annotation: Option<Annotation>) {
        self.frame.locals[local.0 as usize].annotation = annotation;
    }

    fn bind(&mut self, binding: BindingId, local: Local) {
        let is_assignable = self.hir[binding].mode == hir::BindingAnnotation::Mutable;
        self.frame.variables.insert(binding, Variable { place: self.local(local), is_assignable });
    }
}
