//! Whether the end of any value has an effect, which decides whether moves are tracked at all.

use det_check_ir::spec::Specs;

use super::content::Content;
use super::library::Library;
use super::types::Types;
use crate::program::{ExprKind, Program};
use crate::settings::Settings;

impl<'a> Types<'a> {
    pub(crate) fn new(
        program: &'a Program,
        specs: &'a Specs,
        library: &'a Library<'a>,
        settings: &Settings,
    ) -> Types<'a> {
        let blank = || Types::blank(program, specs, library, settings);
        let first = blank();
        let has_destructors = program.adts.iter().any(|id| program.adt(*id).destructor.is_some());
        let (counters, has_owning_closures) =
            (first.find_counters(), has_destructors && first.finds_an_owning_closure());
        Types { has_destructors: has_destructors || !counters.is_empty(), has_owning_closures, counters, ..blank() }
    }

    fn finds_an_owning_closure(&self) -> bool {
        let mut is_found = false;
        for id in &self.program.functions {
            self.program.for_each_expression(*id, &mut |expr| {
                let ExprKind::Closure { captures, .. } = &expr.kind else { return };
                is_found = is_found || captures.iter().any(|it| self.holds(it.ty, Content::Destructor));
            });
        }
        is_found
    }
}
