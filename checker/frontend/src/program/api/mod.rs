//! Describes a library's public interface, for code that calls it.

mod functions;
mod paths;
mod types;

use std::rc::Rc;

use det_check_ir::api::{Api, Bound, Data, Exports, Member, Path, Shape, Type};
use det_check_ir::{AdtId, CrateId, CrateKind, Item};
use ra_ap_hir_def::attrs::AttrFlags;
use ra_ap_hir_def::hir::generics::GenericParams;
use ra_ap_hir_def::item_tree::FieldsShape;
use ra_ap_hir_def::{self as hir, AttrDefId, FieldId, Lookup, ModuleDefId, VariantId};
use ra_ap_hir_ty::db::HirDatabase;

use self::paths::written;
use self::types::Scope;
use super::analysis::Analysis;

impl Api for Analysis<'_> {
    fn libraries(&self) -> Vec<CrateId> {
        let mut all: Vec<_> =
            (0..).zip(&self.crates).filter(|(_, it)| it.selected && it.kind == CrateKind::Library).collect();
        all.sort_by_key(|(_, it)| &it.package);
        all.dedup_by_key(|(_, it)| &it.package);
        all.into_iter().map(|(index, _)| CrateId(index)).collect()
    }

    fn exports(&self, library: CrateId) -> Exports {
        functions::exports(self, self.graph.crates[library.0 as usize].0)
    }

    fn data(&self, id: AdtId) -> Rc<Data> {
        self.data.get_or(id, || Rc::new(describe(self, self.adt_handles.key(id.0))))
    }

    fn path(&self, library: CrateId, item: Item) -> Option<Path> {
        let item: ModuleDefId = match item {
            Item::Adt(id) => self.adt_handles.key(id.0).into(),
            Item::Trait(id) => self.trait_handles.key(id.0).into(),
            Item::Function(_) => return None,
        };
        paths::shortest(self, self.graph.crates[library.0 as usize].0, item)
    }

    fn holds(&self, bound: &Bound) -> bool {
        types::holds(self, bound)
    }

    fn associated(&self, bound: &Bound, name: &str) -> Type {
        types::associated(self, bound, name).unwrap_or(Type::Unknown)
    }
}

fn describe(analysis: &Analysis<'_>, id: hir::AdtId) -> Data {
    let db = analysis.db;
    let (scope, params) = (Scope::of(analysis, &[id.into()]), GenericParams::of(db, id.into()));
    let default = |index| Some(scope.argument(db.generic_defaults(id.into()).get(index)?.skip_binder()));
    let shape = |variant: VariantId| {
        let (name, owner): (_, AttrDefId) = match variant {
            VariantId::EnumVariantId(it) => (written(&it.lookup(db).name), it.into()),
            VariantId::StructId(_) | VariantId::UnionId(_) => (analysis.adt_name(id), id.into()),
        };
        let is_closed = AttrFlags::query(db, owner).intersects(AttrFlags::NON_EXHAUSTIVE | AttrFlags::IS_DOC_HIDDEN);
        let declared = variant.fields(db);
        let mut fields = Vec::new();
        for ((local_id, field), (ty, is_public)) in declared.fields().iter().zip(analysis.field_types(variant)) {
            let flags = AttrFlags::query_field(db, FieldId { parent: variant, local_id });
            let is_public = is_public && !flags.contains(AttrFlags::IS_DOC_HIDDEN);
            fields.push(Member { name: written(&field.name), ty: scope.ty(ty), is_public });
        }
        let (is_positional, is_unit) = (declared.shape != FieldsShape::Record, declared.shape == FieldsShape::Unit);
        Shape { name, is_positional, is_unit, is_closed, fields }
    };
    Data {
        is_union: matches!(id, hir::AdtId::UnionId(_)),
        defaults: (params.len_lifetimes()..params.len()).map(default).collect(),
        variants: analysis.variants(id).into_iter().map(shape).collect(),
        has_derived_debug: analysis.lang.Debug.is_some_and(|debug| analysis.has_derive(debug, id)),
        docs: functions::docs(analysis, id),
    }
}
