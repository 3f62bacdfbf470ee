//! Whether the end of any value has an effect, which decides whether moves are tracked at all.

use det_check_ir::spec::{Annex, Specs};

use super::content::Content;
use super::library::Library;
use super::profile::Profiles;
use super::types::Types;
use crate::program::{ExprKind, Program, Ty};
use crate::settings::Settings;

impl<'a> Types<'a> {
    pub(crate) fn new(
        program: &'a Program,
        specs: (&'a Specs, &'a Annex),
        library: &'a Library<'a>,
        settings: &Settings,
        profiles: &'a dyn Profiles,
    ) -> Types<'a> {
        let blank = || {
            let mut types = Types::blank(program, specs, library, settings);
            types.profiles = Some(profiles);
            types
        };
        let first = blank();
        let has_destructors = program.adts.iter().any(|id| program.adt(*id).destructor.is_some())
            || first.finds_a_destructor_of_a_dependency();
        let (counters, has_owning_closures) =
            (first.find_counters(), has_destructors && first.finds_an_owning_closure());
        let mut types = blank();
        types.has_destructors = has_destructors || !counters.is_empty();
        (types.has_owning_closures, types.counters) = (has_owning_closures, counters);
        types
    }

    fn finds_a_destructor_of_a_dependency(&self) -> bool {
        fn has_one(types: &Types<'_>, ty: Ty) -> bool {
            types.program.may_be_open(ty)
                && (types.destructor(ty).is_some() || types.type_args(ty).iter().any(|it| has_one(types, *it)))
        }
        self.program.bodies().iter().flat_map(|(_, body)| &body.locals).any(|local| has_one(self, local.ty))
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
