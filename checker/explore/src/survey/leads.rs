//! What the static check and the bodies tell about each exported function.

use std::collections::BTreeSet;

use det_check_ir::api::{Api, Export, Home, Type};
use det_check_ir::{Detail, Determinism, Finding, Level};
use regex::Regex;

use super::table::Table;
use crate::catalog::{Function, Lead, Reason};
use crate::graph::{Field, Node};
use crate::hazards;

/// The constants of this many functions near an export are taken for its own.
const NEAREST: usize = 40;

pub(super) fn describe(table: &mut Table<'_>, exports: &[Export], findings: &[Finding], include: &[Regex]) {
    let leaks: Vec<_> = findings.iter().filter(|it| matches!(it.detail, Detail::Leak { .. })).collect();
    let (api, mut fields, mut written) = (table.types.api, BTreeSet::<Field>::new(), Vec::new());
    let mut reached_leaks = Vec::new();
    for export in exports {
        let (declared, reached) = (api.function(export.id), table.graph.reached(export.id));
        let mut function =
            Function { path: declared.path.clone(), is_constant: export.is_constant, ..Function::default() };
        for (index, finding) in leaks.iter().enumerate() {
            let Detail::Leak { flows, .. } = &finding.detail else { continue };
            let around: Vec<_> = reached.iter().filter(|it| it.path == finding.item).collect();
            let used = around.iter().flat_map(|it| &it.fields_used);
            fields.extend(used.filter(|(span, _)| finding.span.contains(*span)).map(|(_, field)| field));
            function.is_steered |=
                !around.is_empty() || flows.iter().any(|it| it.entry.as_ref() == Some(&declared.path));
            if !around.is_empty() {
                reached_leaks.extend((!reached_leaks.contains(&index)).then_some(index));
                function.leads.extend(reached_leaks.iter().position(|it| *it == index));
            }
        }
        written.push(reached.iter().flat_map(|it| it.fields_written.iter().copied()).collect::<BTreeSet<Field>>());

        function.constants.add_docs(&export.docs);
        reached.iter().take(NEAREST).for_each(|it| function.constants.extend(&it.constants));
        if let Home::Type(Type::Data(id, _)) = &export.home {
            function.constants.add_docs(&api.data(*id).docs);
        }
        let level = declared.contract.result.as_ref().map(|it| it.qualifier.level);
        function.is_declared_to_vary = matches!(level, Some(Level::Fixed(it)) if it != Determinism::Det);
        function.is_property = export.name.starts_with("prop_") && export.result == Type::primitive("bool");
        if !include.iter().any(|it| it.is_match(&function.path)) {
            let is_unsafe = export.is_unsafe.then(|| Reason { general: "they are `unsafe`", detail: String::new() });
            let takes_handle = || export.inputs.iter().find_map(|it| danger_of_handle(api, it.ty.peeled()));
            function.danger = is_unsafe.or_else(|| table.graph.danger(Node::Function(export.id))).or_else(takes_handle);
        }
        table.catalog.functions.push(function);
    }
    for (function, written) in table.catalog.functions.iter_mut().zip(written) {
        function.fills = !written.is_disjoint(&fields);
    }
    table.catalog.leads =
        reached_leaks.into_iter().map(|it| Lead { rule: leaks[it].rule, span: leaks[it].span }).collect();
}

fn danger_of_handle(api: &dyn Api, ty: &Type) -> Option<Reason> {
    let Type::Data(id, _) = ty else { return None };
    let declared = api.adt(*id);
    let general = hazards::of_type(&api.krate(declared.krate), &declared.name)?;
    Some(Reason { general, detail: format!("`{}`", declared.name) })
}
