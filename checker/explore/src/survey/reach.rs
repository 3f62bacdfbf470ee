//! The functions that nobody could call safely, although their own code is harmless.

use std::collections::BTreeSet;

use det_check_ir::AdtId;
use det_check_ir::api::{Export, Exports, Home, Type};

use super::table::Table;
use super::types::{Types, has_params};
use crate::catalog::{Kind, OUT_OF_REACH, Op, Reason};

const FROM_LEFT_OUT: &str = "their arguments only come from functions that are left out";

type Obtained = BTreeSet<AdtId>;

/// Leaves out the functions of each type that has no path, and that no function or public field hands out.
pub(super) fn leave_out_internal(table: &mut Table<'_>, exports: &Exports) {
    let (types, named) = (table.types, Obtained::from_iter(exports.types.iter().copied()));
    let is_within = |index: usize, obtained: &Obtained| {
        let export = &exports.functions[index];
        let owner = subject(export).and_then(|it| own(types, it));
        owner.is_none_or(|it| named.contains(&it) || obtained.contains(&it) && export.has_self)
    };
    let obtained = obtainable(types, &exports.functions, named.clone(), is_within);
    for (_, function) in table.catalog.functions.iter_mut().enumerate().filter(|(it, _)| !is_within(*it, &obtained)) {
        function.danger = Some(Reason { general: OUT_OF_REACH, detail: String::new() });
    }
}

/// Leaves out the functions that need a value, such as a connection, which only functions that are left out give.
pub(super) fn leave_out_dependent(table: &mut Table<'_>, exports: &[Export]) {
    let Table { catalog, described, types, .. } = table;
    let usable = catalog.ops.iter().zip(catalog.costs(|_| true).ops).filter(|(_, cost)| cost.is_some());
    // An empty list of a type is built too, and its first element is no value that anyone could have.
    let is_source = |op: &Op| match op.kind {
        Kind::Build => op.output.is_some_and(|it| catalog.types[it.ty].name.is_some()),
        Kind::Call(index) => has_params(&exports[index].result),
        _ => false,
    };
    let sources = usable.filter(|(op, _)| is_source(op));
    let made: Obtained = sources.filter_map(|(op, _)| own(types, &described[op.output?.ty])).collect();
    let needs = |index: usize| exports[index].inputs.iter().filter_map(|it| own(types, &it.ty));
    let is_served = |index: usize, obtained: &Obtained| needs(index).all(|it| obtained.contains(&it));
    let safely = obtainable(types, exports, made.clone(), |index, obtained| {
        catalog.functions[index].danger.is_none() && is_served(index, obtained)
    });
    let anyhow = obtainable(types, exports, made, is_served);
    for (index, function) in catalog.functions.iter_mut().enumerate().filter(|(_, it)| it.danger.is_none()) {
        let withheld = needs(index).find(|it| anyhow.contains(it) && !safely.contains(it));
        function.danger =
            withheld.map(|it| Reason { general: FROM_LEFT_OUT, detail: format!("`{}`", types.api.adt(it).name) });
    }
}

/// The library's types that a caller gets to, by public fields and by the functions that it `can_call`.
fn obtainable(
    types: &Types<'_>,
    exports: &[Export],
    mut all: Obtained,
    can_call: impl Fn(usize, &Obtained) -> bool,
) -> Obtained {
    loop {
        let before = all.clone();
        for (_, export) in exports.iter().enumerate().filter(|(index, _)| can_call(*index, &before)) {
            // A callback is handed values too.
            let given = export.bounds.iter().flat_map(|it| it.types().skip(1)).chain([&export.result]);
            given.for_each(|it| add_own(types, it, &mut all));
        }
        for data in before.iter().map(|it| types.api.data(*it)) {
            let fields = data.variants.iter().flat_map(|it| &it.fields);
            fields.filter(|it| it.is_public).for_each(|it| add_own(types, &it.ty, &mut all));
        }
        if all == before {
            return all;
        }
    }
}

fn subject(export: &Export) -> Option<&Type> {
    match &export.home {
        Home::Module(_) => None,
        Home::Type(ty) => Some(ty),
        Home::Impl(bound) => bound.args.first(),
    }
}

fn own(types: &Types<'_>, ty: &Type) -> Option<AdtId> {
    match ty.peeled() {
        data @ Type::Data(id, _) if types.is_own(data) => Some(*id),
        _ => None,
    }
}

fn add_own(types: &Types<'_>, ty: &Type, all: &mut Obtained) {
    all.extend(own(types, ty));
    let bounds = if let Type::Hidden(_, _, bounds) = ty { &bounds[..] } else { &[] };
    ty.children().into_iter().chain(bounds.iter().flat_map(|it| it.types())).for_each(|it| add_own(types, it, all));
}
