//! One order leak, with all that its cures look at.

use std::collections::BTreeSet;

use det_check_ir::remark::Reader;
use det_check_ir::{FnId, Rule, Span, Ty};
use ra_ap_syntax::SyntaxNode;

use crate::code::Code;
use crate::leak::Leak;
use crate::syntax::{Files, Source};
use crate::types::{Order, Table, Types};

pub(crate) struct Site<'a> {
    pub(crate) types: &'a Types<'a>,
    pub(crate) code: &'a Code<'a>,
    pub(crate) files: &'a Files<'a>,
    /// The file of the origin.
    pub(crate) source: &'a Source<'a>,
    pub(crate) function: FnId,
    pub(crate) rule: Rule,
    pub(crate) origin: Span,
    pub(crate) leak: &'a Leak,
    /// Those of the [atlas](crate::Atlas).
    pub(crate) iterated_keys: &'a BTreeSet<u64>,
}

impl Site<'_> {
    /// The type of an expression before any adjustment.
    pub(crate) fn type_of(&self, node: &SyntaxNode) -> Option<Ty> {
        self.code.types_at(self.source.span(node)).next()
    }

    /// The table that the subject is, refers to or dereferences to.
    pub(crate) fn table(&self) -> Option<Table> {
        self.code.types_at(self.leak.subject).find_map(|ty| self.types.table(self.types.referent(ty)))
    }

    pub(crate) fn order(&self, ty: Ty) -> Order {
        self.types.order(ty, self.function)
    }

    pub(crate) fn reader(&self) -> &Reader {
        self.leak.cause.as_ref().map_or(&Reader::Direct, |it| &it.reader)
    }
}
