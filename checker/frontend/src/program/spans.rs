//! Traces syntax, through any macros, back to text that the user wrote.

use det_check_ir::Span;
use ra_ap_hir_expand::{HirFileId, InFile, MacroCallId, MacroCallKind};
use ra_ap_span::{FIXUP_ERASED_FILE_AST_ID_MARKER, Span as TokenSpan};
use ra_ap_syntax::{AstNode, TextRange, TextSize};

use super::analysis::Analysis;
use super::tables::Expansion;

impl Analysis<'_> {
    pub(crate) fn span(&self, InFile { file_id, value: range }: InFile<TextRange>) -> Span {
        match file_id {
            HirFileId::FileId(file) => {
                let file = file.file_id(self.db);
                let range = self.db.files.original(file, range);
                Span { file: self.sources.id(self.db, file), start: range.start, end: range.end }
            }
            HirFileId::MacroFile(call) => {
                let expansion = self.expansion(call);
                let written = || self.written_span(call, range);
                (!expansion.is_derived).then(written).flatten().unwrap_or(expansion.call)
            }
        }
    }

    pub(super) fn is_derived(&self, file: HirFileId) -> bool {
        file.macro_file().is_some_and(|call| {
            let kind = &call.loc(self.db).kind;
            matches!(kind, MacroCallKind::Derive { .. }) || self.is_derived(kind.file_id())
        })
    }

    pub(super) fn call_span(&self, call: MacroCallId) -> Span {
        self.expansion(call).call
    }

    pub(super) fn span_of_call(&self, kind: &MacroCallKind, krate: ra_ap_base_db::Crate) -> Span {
        let range = match kind {
            MacroCallKind::FnLike { ast_id, .. } => ast_id.to_range(self.db),
            MacroCallKind::Derive { ast_id, derive_attr_index, derive_index, .. } => {
                derive_attr_index.find_derive_range(self.db, krate, *ast_id, *derive_index)
            }
            MacroCallKind::Attr { ast_id, censored_attr_ids, .. } => {
                censored_attr_ids.invoc_attr().find_attr_range(self.db, krate, *ast_id).1.syntax().text_range()
            }
        };
        self.span(InFile::new(kind.file_id(), range))
    }

    fn expansion(&self, call: MacroCallId) -> Expansion {
        self.expansions.get_or(call, || {
            let location = call.loc(self.db);
            Expansion {
                call: self.span_of_call(&location.kind, location.krate),
                is_derived: self.is_derived(call.into()),
            }
        })
    }

    /// The user's own text for a range of an expansion. Where that mixes a macro's definition with
    /// its arguments, it is the part in the definition, which every expansion shares.
    fn written_span(&self, call: MacroCallId, range: TextRange) -> Option<Span> {
        let map = call.expansion_span_map(self.db);
        let last_offset = range.end().checked_sub(TextSize::from(1)).filter(|_| !range.is_empty())?;
        let (first, last) = (map.span_at(range.start()), map.span_at(last_offset));
        let (start, end) = (self.token_span(call, first), self.token_span(call, last));
        if let (Some(start), Some(end)) = (start, end)
            && first.ctx == last.ctx
            && start.file == end.file
            && start.start <= end.start
        {
            return Some(Span { end: end.end, ..start });
        }
        let is_from_definition = |token: &TokenSpan| token.ctx.outer_expn(self.db).is_some();
        let ends = [(last, end), (first, start)].into_iter();
        let (model, mut whole) =
            ends.filter(|(token, _)| is_from_definition(token)).find_map(|(it, at)| Some((it, at?)))?;
        let alike = map.spans_for_range(range).filter(|token| token.ctx == model.ctx);
        for part in alike.filter_map(|token| self.token_span(call, token)) {
            if part.file == whole.file {
                whole = Span { start: whole.start.min(part.start), end: whole.end.max(part.end), ..whole };
            }
        }
        Some(whole)
    }

    /// Absent for a token that a proc macro or the compiler made, or that another package wrote.
    fn token_span(&self, call: MacroCallId, token: TokenSpan) -> Option<Span> {
        let maker = token.ctx.outer_expn(self.db).map(|maker| MacroCallId::from(maker).loc(self.db).def.kind);
        let file = token.anchor.file_id.file_id();
        let is_calling_file = || HirFileId::from(call).original_file(self.db).file_id(self.db) == file;
        let is_written = token.anchor.ast_id != FIXUP_ERASED_FILE_AST_ID_MARKER
            && maker.is_none_or(|kind| kind.is_declarative())
            && (self.sources.is_own(file) || maker.is_none() && is_calling_file());
        is_written.then(|| {
            let place = ra_ap_hir_expand::resolve_span(self.db, token);
            let span = self.span(InFile::new(place.file_id.into(), place.range));
            // What replaces a macro's variable has the range of its name, without the `$`.
            let is_variable = place.file_text(self.db).as_bytes()[..place.range.start().into()].ends_with(b"$");
            Span { start: span.start - u32::from(is_variable), ..span }
        })
    }
}
