//! Checks a body against what the IR promises.

use det_check_ir::{
    BindMode, Body, Expr, ExprKind, FnId, Label, Local, Pattern, Program, Statement, TyKind, WalkSource,
};

use crate::printer::Printer;

/// One line for each broken promise in a function and its closures.
pub(crate) fn violations(printer: &Printer<'_>, id: FnId) -> Vec<String> {
    let Some(body) = printer.program.body(id) else { return Vec::new() };
    let mut audit = Audit {
        printer,
        body: &body,
        live: (0..body.params).map(Local).collect(),
        declared: body.params as usize,
        labels: Vec::new(),
        violations: Vec::new(),
    };
    audit.expr(&body.value);
    audit.require(audit.declared == body.locals.len(), &body.value, "each local belongs to one block");
    audit.violations
}

struct Audit<'a> {
    printer: &'a Printer<'a>,
    body: &'a Body,
    live: Vec<Local>,
    declared: usize,
    labels: Vec<Label>,
    violations: Vec<String>,
}

impl Audit<'_> {
    fn expr(&mut self, expr: &Expr) {
        let outer = (self.live.len(), self.labels.len());
        let file = self.printer.workspace.file(expr.span.file).expect("every span is in a file");
        let text = file.text.get(expr.span.start as usize..expr.span.end as usize);
        self.require(text.is_some_and(|text| !text.is_empty()), expr, "a span covers some text");
        self.enter(expr);
        self.check(expr);
        expr.for_each_child(&mut |child| self.expr(child));
        self.live.truncate(outer.0);
        self.labels.truncate(outer.1);
    }

    fn enter(&mut self, expr: &Expr) {
        let (locals, label) = match &expr.kind {
            ExprKind::Block(block) => (&block.locals[..], block.label),
            ExprKind::Walk(walk) => (std::slice::from_ref(&walk.element), Some(walk.label)),
            ExprKind::Loop { label, .. } => (&[][..], Some(*label)),
            _ => return,
        };
        self.require(locals.is_sorted(), expr, "locals are in order of declaration");
        self.declared += locals.len();
        self.live.extend(locals);
        self.labels.extend(label);
    }

    fn check(&mut self, expr: &Expr) {
        let program: &dyn Program = self.printer.program;
        match &expr.kind {
            ExprKind::Local(local) | ExprKind::Temporary(local, _) => self.local(*local, expr),
            ExprKind::Field { base, index, count } => {
                self.require(index < count, expr, "a field exists");
                self.place(base);
            }
            ExprKind::Deref(pointer) => {
                let kind = program.kind(pointer.ty);
                let is_explicit = matches!(kind, TyKind::Ref { mutable: true, .. } | TyKind::RawPointer(_));
                self.require(is_explicit, expr, "only `&mut` and raw pointers are dereferenced");
                self.place(pointer);
            }
            ExprKind::Index { base: place, .. }
            | ExprKind::Borrow { place, mutable: true }
            | ExprKind::CallValue { callee: place, .. }
            | ExprKind::Assign { place, .. }
            | ExprKind::Update { place, .. } => self.place(place),
            ExprKind::Call { callee, args } => {
                let function = program.function(callee.function);
                self.require(
                    callee.args.len() == function.type_params as usize,
                    expr,
                    "a call has every type argument",
                );
                self.require(args.len() >= function.params.len(), expr, "a call has every argument");
            }
            ExprKind::Closure { body, .. } => self.violations.extend(violations(self.printer, *body)),
            ExprKind::Test { place, pattern } => self.matching(place, pattern),
            ExprKind::Match { scrutinee, arms } => arms.iter().for_each(|arm| self.matching(scrutinee, &arm.pattern)),
            ExprKind::Block(block) => block.statements.iter().for_each(|statement| match statement {
                Statement::Let {
                    pattern: Pattern::Bind { local, mode: BindMode::Value, inner: None }, value, ..
                } => self.local(*local, value),
                Statement::Let { pattern, value, .. } => self.matching(value, pattern),
                Statement::Expr(_) => {}
            }),
            ExprKind::Walk(walk) => {
                let is_call = |it: &Expr| matches!(&it.kind, ExprKind::Call { args, .. } if args.len() == 1);
                self.require(!matches!(&walk.source, WalkSource::Pull(it) if !is_call(it)), expr, "a pull is a call");
            }
            ExprKind::Break { label, .. } => self.require(self.labels.contains(label), expr, "a label is in scope"),
            _ => {}
        }
    }

    fn matching(&mut self, place: &Expr, pattern: &Pattern) {
        self.place(place);
        match pattern {
            Pattern::Wildcard | Pattern::Compare(_) => {}
            Pattern::Bind { local, inner, .. } => {
                self.local(*local, place);
                inner.iter().for_each(|inner| self.matching(place, inner));
            }
            Pattern::Variant { variant, variants, count, fields } => {
                self.require(variant < variants && fields.iter().all(|(it, _)| it < count), place, "a variant exists");
                fields.iter().for_each(|(_, field)| self.matching(place, field));
            }
            Pattern::Deref(inner) => self.matching(place, inner),
            Pattern::Slice { elements, rest } => {
                elements.iter().chain(rest.as_deref()).for_each(|element| self.matching(place, element))
            }
            Pattern::Or(alternatives) => alternatives.iter().for_each(|it| self.matching(place, it)),
        }
    }

    fn local(&mut self, local: Local, at: &Expr) {
        let is_live = self.live.iter().rev().any(|&it| it == local) && (local.0 as usize) < self.body.locals.len();
        self.require(is_live, at, "a local is used inside its block");
    }

    fn place(&mut self, expr: &Expr) {
        use ExprKind::{Deref, Field, Index, Local, Static, Temporary};
        let is_place =
            matches!(expr.kind, Local(_) | Static(_) | Temporary(..) | Field { .. } | Deref(_) | Index { .. });
        self.require(is_place, expr, "this is a place");
    }

    fn require(&mut self, holds: bool, at: &Expr, promise: &str) {
        if !holds {
            self.violations.push(format!("{}: broken: {promise}", self.printer.place(at.span)));
        }
    }
}
