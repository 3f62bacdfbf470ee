//! Describes data types, traits and statics.

use det_check_ir::{Adt, CrateKind, Field, Span, Static, Trait, Variant};
use ra_ap_hir_def::attrs::AttrFlags;
use ra_ap_hir_def::hir::generics::GenericParams;
use ra_ap_hir_def::signatures::{
    EnumSignature, StaticSignature, StructSignature, TraitSignature, UnionSignature, VariantFields,
};
use ra_ap_hir_def::src::{HasChildSource, HasSource};
use ra_ap_hir_def::{AdtId, AssocItemId, FieldId, Lookup, StaticId, TraitId, VariantId};
use ra_ap_hir_ty::db::HirDatabase;
use ra_ap_syntax::AstNode;
use ra_ap_syntax::ast::HasName;

use super::analysis::{Analysis, Callable};
use super::tables::HirTy;

impl<'db> Analysis<'db> {
    pub(super) fn describe_adt(&self, id: AdtId) -> Adt {
        let name = self.adt_name(id);
        let variant = |variant| {
            let name = match variant {
                VariantId::EnumVariantId(variant) => variant.lookup(self.db).name.as_str().to_owned(),
                VariantId::StructId(_) | VariantId::UnionId(_) => name.clone(),
            };
            Variant { name, fields: self.fields(variant) }
        };
        Adt {
            variants: self.variants(id).into_iter().map(variant).collect(),
            name,
            krate: self.crate_id(id),
            is_enum: matches!(id, AdtId::EnumId(_)),
            borrows: GenericParams::of(self.db, id.into()).len_lifetimes() > 0,
            destructor: self.destructor(id),
        }
    }

    pub(super) fn describe_trait(&self, id: TraitId) -> Trait {
        let methods = id.trait_items(self.db).items.iter().filter_map(|(_, member)| match member {
            AssocItemId::FunctionId(method) => Some(self.fn_id(Callable::Function(*method))),
            _ => None,
        });
        let supertraits = ra_ap_hir_ty::all_super_traits(self.db, id).iter().filter(|&&other| other != id);
        Trait {
            name: TraitSignature::of(self.db, id).name.as_str().to_owned(),
            krate: self.crate_id(id),
            methods: methods.collect(),
            supertraits: supertraits.map(|&other| self.trait_id(other)).collect(),
        }
    }

    pub(super) fn describe_static(&self, id: StaticId) -> Static {
        let (ty, initializer) = (self.db.type_for_static(id).skip_binder(), Callable::Static(id));
        let source = id.lookup(self.db).source(self.db);
        Static {
            name: StaticSignature::of(self.db, id).name.as_str().to_owned(),
            ty: self.ty(ty),
            initializer: self.has_body(initializer).then(|| self.fn_id(initializer)),
            thread_local: self.thread_local_value(ty).is_some(),
            annotation: self.annotation_or_default(id, source.syntax()),
        }
    }

    pub(super) fn static_span(&self, id: StaticId) -> Option<Span> {
        self.is_open(id)
            .then(|| self.name_span(id.lookup(self.db).source(self.db).map(|it| it.syntax().clone()).as_ref()))
    }

    /// `T`, if this is the standard library's `LocalKey<T>`.
    pub(super) fn thread_local_value(&self, ty: HirTy<'db>) -> Option<HirTy<'db>> {
        let (adt, args) = ty.as_adt()?;
        args.types()
            .next()
            .filter(|_| self.crate_of(adt).kind == CrateKind::Standard && self.adt_name(adt) == "LocalKey")
    }

    pub(super) fn adt_name(&self, id: AdtId) -> String {
        let name = match id {
            AdtId::StructId(id) => &StructSignature::of(self.db, id).name,
            AdtId::UnionId(id) => &UnionSignature::of(self.db, id).name,
            AdtId::EnumId(id) => &EnumSignature::of(self.db, id).name,
        };
        name.as_str().to_owned()
    }

    pub(super) fn variants(&self, id: AdtId) -> Vec<VariantId> {
        match id {
            AdtId::StructId(id) => vec![id.into()],
            AdtId::UnionId(id) => vec![id.into()],
            AdtId::EnumId(id) => id.enum_variants(self.db).variants.values().map(|&(it, _)| it.into()).collect(),
        }
    }

    /// The type of each field, and whether it is public.
    pub(super) fn field_types(&self, variant: VariantId) -> impl Iterator<Item = (HirTy<'db>, bool)> {
        let visibilities = VariantFields::field_visibilities(self.db, variant);
        let in_enum = matches!(variant, VariantId::EnumVariantId(_));
        let types = self.db.field_types(variant).iter();
        types.map(move |(id, field)| (field.ty().skip_binder(), in_enum || visibilities[id].is_public()))
    }

    pub(super) fn span_of_field(&self, variant: VariantId, index: u32) -> Option<Span> {
        let (id, _) = variant.fields(self.db).fields().iter().nth(index as usize)?;
        let all = self.is_in_workspace(variant).then(|| variant.child_source(self.db))?;
        // Its attributes and doc comments are left out.
        let (start, ty) = all.value[id].as_ref().either(
            |tuple| (None, tuple.ty()),
            |record| (record.name().map(|name| name.syntax().text_range()), record.ty()),
        );
        let ty = ty?.syntax().text_range();
        Some(self.span(all.with_value(start.map_or(ty, |name| name.cover(ty)))))
    }

    fn fields(&self, variant: VariantId) -> Vec<Field> {
        let syntax = self.may_have_qualifiers(variant).then(|| variant.child_source(self.db));
        let fields = variant.fields(self.db).fields().iter().zip(self.field_types(variant));
        let is_internal = |local_id| {
            let flags = || AttrFlags::query_field(self.db, FieldId { parent: variant, local_id });
            !self.is_in_workspace(variant) && flags().contains(AttrFlags::IS_DOC_HIDDEN)
        };
        let describe = |((id, field), (ty, public)): ((_, &ra_ap_hir_def::signatures::FieldData), _)| Field {
            name: field.name.as_str().to_owned(),
            ty: self.ty(ty),
            public: public && !is_internal(id),
            annotation: syntax
                .as_ref()
                .and_then(|all| self.annotation_or_default(variant, all.with_value(all.value[id].syntax()))),
        };
        fields.map(describe).collect()
    }
}
