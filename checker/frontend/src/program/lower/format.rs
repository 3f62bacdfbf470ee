//! Turns the desugaring of `format_args!` into one call with a readable template.

use det_check_ir::{Cast, Expr, ExprKind, Literal, Program, Span, TyKind};
use ra_ap_hir_def::expr_store::path::Path;
use ra_ap_hir_def::hir::{self, Array, ExprId, Statement};
use ra_ap_hir_def::lang_item::LangItemTarget;
use ra_ap_hir_def::{CallableDefId, StructId};
use ra_ap_hir_ty::next_solver::TyKind as HirKind;
use ra_ap_rustc_type_ir::inherent::IntoKind;

use super::Lowering;

/// One use of an argument by a placeholder.
struct Placeholder {
    /// The call of `Argument::new_display` or its kin, and the function that it calls.
    call: ExprId,
    callee: ExprId,
    index: usize,
    /// The `&argument` that the call receives.
    borrow: ExprId,
}

impl Lowering<'_, '_> {
    /// Collapses `{ let args = (&a,); let args = [new_display(args.0)]; unsafe { new(template, &args) } }`,
    /// unless that would change how often or in which order the arguments are evaluated.
    pub(super) fn format_arguments(&mut self, id: ExprId) -> Option<ExprKind> {
        let hir = self.hir;
        let hir::Expr::Block { id: None, statements, tail: Some(tail), .. } = &hir[id] else { return None };
        let hir::Expr::Unsafe { tail: Some(call), .. } = &hir[*tail] else { return None };
        let hir::Expr::Call { callee, args } = &hir[*call] else { return None };
        let (template, is_lossy) = self.template(*callee, args)?;
        let [Statement::Let { initializer: Some(tuple), .. }, Statement::Let { initializer: Some(list), .. }] =
            &**statements
        else {
            return None;
        };
        let placeholders = self.placeholders(*tuple, *list)?;
        let constructor = self.function_item(*callee)?;
        let formatters: Vec<_> = placeholders.iter().map(|it| self.function_item(it.callee)).collect::<Option<_>>()?;

        let calls = placeholders.iter().zip(formatters).map(|(placeholder, callee)| {
            let argument = self.value(placeholder.borrow);
            let span = argument.span;
            Expr { kind: ExprKind::Call { callee, args: vec![argument] }, ty: self.type_of(placeholder.call), span }
        });
        let fields: Vec<_> = (0..).zip(calls).collect();
        let ty = self.analysis.make_type(TyKind::Tuple(fields.iter().map(|(_, it)| it.ty).collect()));
        let mut shown = self.node(ExprKind::Construct { variant: 0, count: fields.len() as u32, fields }, ty);
        if is_lossy {
            shown = self.node(ExprKind::Cast(Cast::Number, Box::new(shown)), ty);
        }
        Some(ExprKind::Call { callee: constructor, args: vec![template, shown] })
    }

    /// The arguments of a call, with a template made readable.
    pub(super) fn arguments(&mut self, callee: ExprId, args: &[ExprId]) -> Vec<Expr> {
        match self.template(callee, args) {
            Some((template, _)) => std::iter::once(template).chain(self.values(&args[1..])).collect(),
            None => self.values(args),
        }
    }

    /// The user's argument, for the pieces of the desugaring that have no source of their own.
    pub(super) fn format_argument_span(&self, id: ExprId) -> Option<Span> {
        match &self.hir[id] {
            hir::Expr::Ref { expr, .. } => Some(self.span_of(*expr)),
            hir::Expr::Call { callee, .. } if self.is_function_of(*callee, self.analysis.lang.FormatArgument) => {
                Some(self.span_of(*callee))
            }
            hir::Expr::Path(_) => {
                let capture = self.source_map.format_args_implicit_capture(id)?;
                let (template, name) = (capture.value.0.text_range(), capture.value.1);
                let span = self.analysis.span(capture.with_value(template));
                let (start, end) = (span.start + u32::from(name.start()), span.start + u32::from(name.end()));
                // `println!` adds the two characters of a `\n` to the user's template.
                let added = u32::from(template.len()).checked_sub(span.end - span.start);
                let is_as_written = matches!(added, Some(0 | 2)) && end <= span.end;
                Some(if is_as_written { Span { start, end, ..span } } else { span })
            }
            _ => None,
        }
    }

    fn placeholders(&self, tuple: ExprId, list: ExprId) -> Option<Vec<Placeholder>> {
        let hir = self.hir;
        let (hir::Expr::Tuple { exprs: borrows }, hir::Expr::Array(Array::ElementList { elements })) =
            (&hir[tuple], &hir[list])
        else {
            return None;
        };
        let placeholder = |&call: &ExprId| {
            let hir::Expr::Call { callee, args } = &hir[call] else { return None };
            let hir::Expr::Field { name, .. } = &hir[*args.first()?] else { return None };
            let index = name.as_tuple_index()?;
            Some(Placeholder { call, callee: *callee, index, borrow: *borrows.get(index)? })
        };
        let placeholders: Vec<Placeholder> = elements.iter().map(placeholder).collect::<Option<_>>()?;
        let may_act = |&index: &usize| match hir[borrows[index]] {
            hir::Expr::Ref { expr, .. } => !matches!(hir[expr], hir::Expr::Path(_) | hir::Expr::Literal(_)),
            _ => true,
        };
        let keeps_order = placeholders.iter().map(|it| it.index).filter(may_act).eq((0..borrows.len()).filter(may_act));
        keeps_order.then_some(placeholders)
    }

    /// Also tells whether a placeholder may show different values alike.
    fn template(&self, callee: ExprId, args: &[ExprId]) -> Option<(Expr, bool)> {
        let hir::Expr::Literal(hir::Literal::ByteString(encoded)) = &self.hir[*args.first()?] else { return None };
        self.is_function_of(callee, self.analysis.lang.FormatArguments).then(|| {
            let ty = TyKind::Ref { target: self.analysis.make_type(TyKind::Str), mutable: false };
            let (text, is_lossy) = decode(encoded);
            (self.node(ExprKind::Literal(Literal::Text(text.into())), self.analysis.make_type(ty)), is_lossy)
        })
    }

    fn is_function_of(&self, callee: ExprId, owner: Option<StructId>) -> bool {
        matches!(self.hir[callee], hir::Expr::Path(Path::LangItem(LangItemTarget::StructId(it), _)) if Some(it) == owner)
    }

    fn function_item(&self, id: ExprId) -> Option<det_check_ir::Instance> {
        match self.inferred.expr_ty(id).kind() {
            HirKind::FnDef(callable, args) => match callable.0 {
                CallableDefId::FunctionId(function) => Some(self.instance(function, self.analysis.type_args(args))),
                _ => None,
            },
            _ => None,
        }
    }
}

/// A piece starts with the length of its text, or with a byte whose low bits say which of a
/// placeholder's four options follow. A precision cuts text short, and a fill can pass for text.
fn decode(mut encoded: &[u8]) -> (String, bool) {
    const HAS_PRECISION: u32 = 1 << 28;
    const FILL: u32 = (1 << 21) - 1;
    const LONG_TEXT: u8 = 0x80;
    const OPTION_SIZES: [usize; 4] = [4, 2, 2, 2];
    let (mut text, mut is_lossy) = (String::new(), false);
    loop {
        let (length, rest) = match *encoded {
            [] | [0, ..] => return (text, is_lossy),
            [LONG_TEXT, low, high, ref rest @ ..] => (usize::from(u16::from_le_bytes([low, high])), rest),
            [length @ ..LONG_TEXT, ref rest @ ..] => (usize::from(length), rest),
            [options, ref rest @ ..] => {
                text.push_str("{}");
                let flags = rest.first_chunk().filter(|_| options & 1 != 0).map(|it| u32::from_le_bytes(*it));
                is_lossy |= flags.is_some_and(|it| it & HAS_PRECISION != 0 || it & FILL != u32::from(' '));
                let present = (0..).zip(OPTION_SIZES).filter(|(bit, _)| options & (1 << bit) != 0);
                encoded = rest.get(present.map(|(_, size)| size).sum()..).unwrap_or_default();
                continue;
            }
        };
        let (piece, rest) = rest.split_at(length.min(rest.len()));
        text.push_str(&String::from_utf8_lossy(piece));
        encoded = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn templates_become_text() {
        assert_eq!(decode(b"\x02a \xC0\x01=\xCB\x20\0\0\x68\x05\0\0\0\x01!\0"), ("a {}={}!".to_owned(), false));
        assert_eq!(decode(b"\xC5\x20\0\0\x70\x02\0\0"), ("{}".to_owned(), true));
        assert_eq!(decode(&[&[0x80, 200, 0][..], &[b'x'; 200], &[0xC0, 0]].concat()).0, "x".repeat(200) + "{}");
    }
}
