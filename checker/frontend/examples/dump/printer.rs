//! The IR as text that resembles Rust.

use det_check_frontend::Workspace;
use det_check_ir::{
    Annotation, BindMode, Block, Body, Cast, Expr, ExprKind, FnId, Instance, Literal, Pattern, Program, Span,
    Statement, Ty, TyKind, WalkSource,
};

pub(crate) struct Printer<'a> {
    pub(crate) program: &'a dyn Program,
    pub(crate) workspace: &'a Workspace,
    /// Follow each call with its source text.
    pub(crate) shows_spans: bool,
}

impl Printer<'_> {
    pub(crate) fn function(&self, id: FnId) -> String {
        let function = self.program.function(id);
        let params = function.params.iter().enumerate().map(|(index, param)| {
            format!("{}{}: {}", qualifier(function.contract.param(index)), param.name, self.ty(param.ty))
        });
        let entry = function.entry.map(|entry| format!(" [{entry:?}]")).unwrap_or_default();
        let body = self.program.body(id).map_or(";".to_owned(), |body| self.expr(&body, &body.value));
        let (contract, result) = (qualifier(function.contract.result.as_ref()), self.ty(function.result));
        format!("{contract}fn {}({}) -> {result}{entry} {body}", function.path, list(params))
    }

    pub(crate) fn place(&self, span: Span) -> String {
        let file = self.workspace.file(span.file).expect("every span is in a file");
        format!("{}:{}", file.path.display(), file.text[..span.start as usize].matches('\n').count() + 1)
    }

    pub(crate) fn text(&self, span: Span) -> String {
        self.workspace.file(span.file).expect("every span is in a file").text[span.start as usize..span.end as usize]
            .into()
    }

    pub(crate) fn ty(&self, ty: Ty) -> String {
        match self.program.kind(ty) {
            TyKind::Int { signed } => if signed { "int" } else { "uint" }.to_owned(),
            TyKind::Tuple(fields) => format!("({})", self.types(&fields)),
            TyKind::Slice(element) => format!("[{}]", self.ty(element)),
            TyKind::Ref { target, mutable } => format!("&{}{}", if mutable { "mut " } else { "" }, self.ty(target)),
            TyKind::RawPointer(target) => format!("*{}", self.ty(target)),
            TyKind::Adt(id, args) => self.program.adt(id).name.clone() + &self.type_args(&args),
            TyKind::Callable { params, result, is_pointer } => {
                format!("{}({}) -> {}", if is_pointer { "fn" } else { "Fn" }, self.types(&params), self.ty(result))
            }
            TyKind::Future { output } => format!("async {}", self.ty(output)),
            TyKind::Dyn(Some(id)) => format!("dyn {}", self.program.trait_(id).name),
            TyKind::Param(index) => format!("T{index}"),
            other => format!("{other:?}").to_lowercase(),
        }
    }

    pub(crate) fn instance(&self, instance: &Instance) -> String {
        self.program.function(instance.function).path.clone() + &self.type_args(&instance.args)
    }

    fn types(&self, types: &[Ty]) -> String {
        list(types.iter().map(|&ty| self.ty(ty)))
    }

    /// Leaves out the allocator, which is nearly always the same.
    fn type_args(&self, args: &[Ty]) -> String {
        let shown = list(args.iter().map(|&ty| self.ty(ty)).filter(|name| name != "Global"));
        if shown.is_empty() { shown } else { format!("<{shown}>") }
    }

    fn expr(&self, body: &Body, expr: &Expr) -> String {
        let show = |expr: &Expr| self.expr(body, expr);
        let all = |exprs: &[Expr]| list(exprs.iter().map(show));
        let after =
            |prefix: &str, expr: Option<&Expr>| expr.map(|it| format!("{prefix}{}", show(it))).unwrap_or_default();
        match &expr.kind {
            ExprKind::Local(local) => format!("_{}", local.0),
            ExprKind::Static(id) => self.program.static_(*id).name.clone(),
            ExprKind::Temporary(local, value) => format!("(_{} := {})", local.0, show(value)),
            ExprKind::Field { base, index, .. } => format!("{}.{index}", show(base)),
            ExprKind::Deref(pointer) => format!("(*{})", show(pointer)),
            ExprKind::Index { base, index } => format!("{}[{}]", show(base), show(index)),
            ExprKind::Literal(value) => literal(value),
            ExprKind::Borrow { place, mutable } => format!("&{}{}", if *mutable { "mut " } else { "" }, show(place)),
            ExprKind::Construct { variant, fields, .. } => {
                format!("#{variant}{{{}}}", list(fields.iter().map(|(index, it)| format!("{index}: {}", show(it)))))
            }
            ExprKind::Array(elements) => format!("[{}]", all(elements)),
            ExprKind::Function(instance) => self.instance(instance),
            ExprKind::Constructor { variant } => format!("#{variant}"),
            ExprKind::Closure { body: id, captures } => {
                let inner = self.program.body(*id).expect("a closure has a body");
                format!("closure[{}] {}", all(captures), self.expr(&inner, &inner.value))
            }
            ExprKind::Call { callee, args } => {
                let source = if self.shows_spans { format!("«{}»", self.text(expr.span)) } else { String::new() };
                format!("{}({}){source}", self.instance(callee), all(args))
            }
            ExprKind::CallValue { callee, args } => format!("call {}({})", show(callee), all(args)),
            ExprKind::Await(future) => format!("{}.await", show(future)),
            ExprKind::Unary(op, operand) => format!("{op:?}({})", show(operand)),
            ExprKind::Binary(op, left, right) => format!("{op:?}({}, {})", show(left), show(right)),
            ExprKind::Cast(Cast::Erase { concrete }, pointer) => {
                format!("Erase<{}>({})", self.ty(*concrete), show(pointer))
            }
            ExprKind::Cast(cast, operand) => format!("{cast:?}({})", show(operand)),
            ExprKind::Assign { place, value } => format!("{} = {}", show(place), show(value)),
            ExprKind::Update { op, place, value } => format!("{} {op:?}= {}", show(place), show(value)),
            ExprKind::Test { place, pattern: it } => format!("{} is {}", show(place), pattern(it)),
            ExprKind::And(left, right) => format!("({} && {})", show(left), show(right)),
            ExprKind::Or(left, right) => format!("({} || {})", show(left), show(right)),
            ExprKind::If { condition, then, otherwise } => {
                format!("if {} {}{}", show(condition), show(then), after(" else ", otherwise.as_deref()))
            }
            ExprKind::Match { scrutinee, arms } => {
                let arms = arms.iter().map(|arm| {
                    format!("{}{} => {},", pattern(&arm.pattern), after(" if ", arm.guard.as_ref()), show(&arm.body))
                });
                format!("match {} {}", show(scrutinee), braces(arms))
            }
            ExprKind::Block(block) => self.block(body, block),
            ExprKind::Loop { label, body } => format!("'{}: loop {}", label.0, show(body)),
            ExprKind::Walk(walk) => {
                let source = match &walk.source {
                    WalkSource::Iterable(source) => format!("in {}", show(source)),
                    WalkSource::Pull(source) => format!("from {}", show(source)),
                };
                format!("'{}: walk _{} {source} {}", walk.label.0, walk.element.0, show(&walk.body))
            }
            ExprKind::Break { label, value } => format!("break '{}{}", label.0, after(" ", value.as_deref())),
            ExprKind::Return(value) => format!("return{}", after(" ", value.as_deref())),
            ExprKind::Assembly(operands) => format!("asm({})", all(operands)),
            ExprKind::Unresolved(operands) => format!("unresolved({})", all(operands)),
        }
    }

    fn block(&self, body: &Body, block: &Block) -> String {
        let locals = block.locals.iter().map(|local| {
            let declared = &body.locals[local.0 as usize];
            format!("{}_{}: {}", qualifier(declared.annotation.as_ref()), local.0, self.ty(declared.ty))
        });
        let locals = (!block.locals.is_empty()).then(|| format!("var {};", list(locals)));
        let statements = block.statements.iter().map(|statement| match statement {
            Statement::Let { pattern: it, value, otherwise } => {
                let otherwise = otherwise.as_ref().map(|it| format!(" else {}", self.expr(body, it)));
                format!("let {} = {}{};", pattern(it), self.expr(body, value), otherwise.unwrap_or_default())
            }
            Statement::Expr(expr) => self.expr(body, expr) + ";",
        });
        let lines = locals.into_iter().chain(statements).chain(block.tail.iter().map(|tail| self.expr(body, tail)));
        block.label.map(|label| format!("'{}: ", label.0)).unwrap_or_default() + &braces(lines)
    }
}

pub(crate) fn qualifier(annotation: Option<&Annotation>) -> String {
    annotation.map(|annotation| format!("#[{}] ", annotation.qualifier)).unwrap_or_default()
}

fn pattern(it: &Pattern) -> String {
    match it {
        Pattern::Wildcard => "_".to_owned(),
        Pattern::Bind { local, mode, inner } => {
            let mode = match mode {
                BindMode::Value => "",
                BindMode::Shared => "ref ",
                BindMode::Mutable => "ref mut ",
            };
            format!("{mode}_{}{}", local.0, inner.as_ref().map(|it| format!(" @ {}", pattern(it))).unwrap_or_default())
        }
        Pattern::Variant { variant, fields, .. } => {
            format!("#{variant}{{{}}}", list(fields.iter().map(|(index, it)| format!("{index}: {}", pattern(it)))))
        }
        Pattern::Deref(inner) => format!("&mut {}", pattern(inner)),
        Pattern::Compare(value) => value.as_ref().map_or("?".to_owned(), literal),
        Pattern::Slice { elements, rest } => {
            format!(
                "[{}]",
                list(elements.iter().map(pattern).chain(rest.iter().map(|it| format!("..{}", pattern(it)))))
            )
        }
        Pattern::Or(alternatives) => alternatives.iter().map(pattern).collect::<Vec<_>>().join(" | "),
    }
}

fn literal(value: &Literal) -> String {
    match value {
        Literal::Bool(value) => value.to_string(),
        Literal::Int(value) => value.to_string(),
        Literal::Text(text) => format!("{text:?}"),
        Literal::Other(_) => "literal".to_owned(),
        Literal::Fixed => "fixed".to_owned(),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn braces(lines: impl Iterator<Item = String>) -> String {
    match &lines.collect::<Vec<_>>()[..] {
        [] => "{}".to_owned(),
        [only] if !only.contains('\n') => format!("{{ {only} }}"),
        lines => format!("{{\n    {}\n}}", lines.join("\n").replace('\n', "\n    ")),
    }
}
