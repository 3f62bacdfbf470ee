//! Which values may be printed whole. What a type already says, such as the order of a `HashMap`, is no difference.

use std::collections::BTreeSet;

use det_check_ir::api::{Export, Type};
use det_check_ir::spec::{Arrangement, Class, Specs};
use det_check_ir::{AdtId, Item};

use super::types::Types;
use crate::plan::Checks;

const DEEPEST: usize = 24;

pub(super) struct Visibility {
    checks: Checks,
    /// The types that tell their users that they vary.
    telling: BTreeSet<AdtId>,
    tables: BTreeSet<AdtId>,
    /// The types that a call which fails can change.
    stateful: BTreeSet<AdtId>,
}

impl Visibility {
    pub(super) fn new(types: &Types<'_>, specs: &Specs, exports: &[Export], checks: Checks) -> Visibility {
        let (mut telling, mut tables, mut stateful) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for spec in &specs.types {
            let is_table =
                matches!(spec.properties.class, Class::Map(Arrangement::Hashed) | Class::Set(Arrangement::Hashed));
            if is_table || spec.properties.says.is_some() || spec.properties.class == Class::Address {
                let items = spec.paths.iter().flat_map(|it| types.api.lookup(it));
                let ids = items.filter_map(|it| if let Item::Adt(id) = it { Some(id) } else { None });
                if is_table { tables.extend(ids) } else { telling.extend(ids) }
            }
        }
        for export in exports.iter().filter(|it| types.is(&it.result, &["result::Result"])) {
            for input in export.inputs.iter().filter(|it| matches!(it.ty, Type::Ref { .. })) {
                if let Type::Data(id, _) = input.ty.peeled() {
                    stateful.insert(*id);
                }
            }
        }
        Visibility { checks, telling, tables, stateful }
    }

    pub(super) fn is_table(&self, ty: &Type) -> bool {
        matches!(ty, Type::Data(id, _) if self.tables.contains(id))
    }

    pub(super) fn tells(&self, ty: &Type) -> bool {
        matches!(ty, Type::Data(id, _) if self.telling.contains(id))
    }

    /// Whether it has a `Debug` that shows only what a caller may rely on.
    pub(super) fn is_plain(&self, types: &Types<'_>, ty: &Type) -> bool {
        let mut look = Look { visibility: self, types, seen: BTreeSet::new() };
        types.implements(ty, "fmt::Debug", []) && look.is_plain(ty, true, 0)
    }
}

struct Look<'a> {
    visibility: &'a Visibility,
    types: &'a Types<'a>,
    seen: BTreeSet<(Type, bool)>,
}

impl Look<'_> {
    /// Inside a type whose `Debug` is written out, nobody knows whether a part `is_shown`.
    fn is_plain(&mut self, ty: &Type, is_shown: bool, depth: usize) -> bool {
        let (visibility, types, depth) = (self.visibility, self.types, depth + 1);
        match ty {
            _ if visibility.is_table(ty) || visibility.tells(ty) || depth > DEEPEST => false,
            _ if !self.seen.insert((ty.clone(), is_shown)) || types.is(ty, &["marker::PhantomData"]) => true,
            Type::Hidden(..) => true,
            Type::Object(bounds) => !is_shown || bounds.iter().any(|it| types.std_name(it.id) == "Error"),
            Type::Function(..) | Type::Unknown | Type::Param(_) | Type::Associated(..) => !is_shown,
            Type::Data(id, args) if !types.is_std(*id) => {
                let is_shown = is_shown && types.api.data(*id).has_derived_debug;
                let Checks { changes, failures, .. } = visibility.checks;
                let hides_private = is_shown && (changes || failures && visibility.stateful.contains(id));
                let fields = types.shapes(*id, args).into_iter().flat_map(|it| it.fields);
                fields.into_iter().all(|it| (it.is_public || !hides_private) && self.is_plain(&it.ty, is_shown, depth))
            }
            _ => ty.children().into_iter().all(|it| self.is_plain(it, is_shown, depth)),
        }
    }
}
