//! Copying types and declarations out of a [`det_check_ir::Program`], on the thread that it lives on.

use std::sync::{Arc, OnceLock};

use det_check_ir::{self as ir, AdtId, StaticId, TraitId};
use rustc_hash::FxHashMap;

use super::ids::{FnId, Instance, Ty, TypeArgs, hash_of};
use super::item::{Adt, FieldDecl, Function, Item, Kind, Owner, Param, Static, Trait, TraitRef};
use super::tables::{FunctionRow, Tables, TypeRow};

pub(super) struct Importer<'p> {
    pub(super) source: &'p dyn ir::Program,
    pub(super) tables: Arc<Tables>,
    types: FxHashMap<ir::Ty, Ty>,
    functions: FxHashMap<ir::FnId, FnId>,
    adt_fingerprints: FxHashMap<AdtId, u64>,
    /// The functions that have a handle but no description yet, since that may lead back to them.
    undescribed: Vec<FnId>,
}

impl<'p> Importer<'p> {
    pub(super) fn new(source: &'p dyn ir::Program, tables: Arc<Tables>) -> Importer<'p> {
        let (types, functions, adt_fingerprints) = Default::default();
        Importer { source, tables, types, functions, adt_fingerprints, undescribed: Vec::new() }
    }

    /// Completes what the latest answer refers to.
    pub(super) fn finish(&mut self) {
        while let Some(id) = self.undescribed.pop() {
            let function = self.describe(&self.source.function(self.tables.function(id).source));
            self.tables.function(id).function.get_or_init(|| function);
        }
    }

    pub(super) fn ty(&mut self, source: ir::Ty) -> Ty {
        if let Some(known) = self.types.get(&source) {
            return *known;
        }
        let kind = self.kind(self.source.kind(source));
        let has_code = matches!(kind, Kind::Callable { is_pointer: false, .. } | Kind::Future { .. });
        let code = has_code.then(|| self.source.code(source)).flatten().map(|code| self.instance(&code));
        let mut parts = parts_of(&kind);
        parts.extend(code.iter().flat_map(|code| code.args.iter()));
        let (name, is_local) = match &kind {
            Kind::Adt(id, _) => (self.adt_fingerprint(*id), self.is_local(self.source.adt(*id).krate)),
            Kind::Dyn(id) => (hash_of(id.map(|id| self.source.trait_(id).name.clone())), true),
            Kind::Int { .. } | Kind::Float | Kind::Slice(_) => (hash_of(self.source.spelling(source)), false),
            Kind::Callable { .. } | Kind::Future { .. } | Kind::Caller | Kind::Unknown => (0, true),
            Kind::Param(index) => (u64::from(*index), true),
            Kind::Ref { mutable, .. } => (u64::from(*mutable), false),
            _ => (0, false),
        };
        let fingerprint = hash_of((std::mem::discriminant(&kind), name, &parts, &code));
        let rows = || parts.iter().map(|part| self.tables.ty(*part));
        // These kinds do not show all of their parts.
        let may_hide = has_code && code.is_none() || matches!(kind, Kind::Param(_) | Kind::Dyn(_) | Kind::Unknown);
        let row = TypeRow {
            source,
            depth: rows().map(|row| row.depth + 1).max().unwrap_or(0),
            is_generic: may_hide || rows().any(|row| row.is_generic),
            may_be_local: is_local || rows().any(|row| row.may_be_local),
            may_be_open: self.is_open(&kind) || rows().any(|row| row.may_be_open),
            kind,
            code,
            item: OnceLock::new(),
        };
        let ty = Ty::new(fingerprint, self.tables.types.push(row));
        self.types.insert(source, ty);
        ty
    }

    pub(super) fn types(&mut self, source: &[ir::Ty]) -> TypeArgs {
        source.iter().map(|ty| self.ty(*ty)).collect()
    }

    pub(super) fn source_types(&self, types: &[Ty]) -> ir::TypeArgs {
        types.iter().map(|ty| self.tables.ty(*ty).source).collect()
    }

    pub(super) fn function(&mut self, source: ir::FnId) -> FnId {
        if let Some(known) = self.functions.get(&source) {
            return *known;
        }
        let function = self.source.function(source);
        let krate = self.source.krate(function.krate);
        let within = match &function.owner {
            ir::Owner::Impl { of, .. } => hash_of((&self.source.trait_(of.id).name, self.types(&of.args))),
            ir::Owner::Inherent(ty) => hash_of(self.ty(*ty)),
            ir::Owner::Closure => hash_of(("closure", self.source.position(source))),
            _ => 0,
        };
        // The path of a dependency's function leaves out private modules.
        let within = function.span.filter(|_| !krate.in_workspace).map_or(within, |span| hash_of((within, span)));
        let fingerprint = hash_of((&function.path, &krate.package, &krate.version, krate.kind as u8, within));
        let row = FunctionRow { source, function: OnceLock::new(), body: OnceLock::new(), bounds: OnceLock::new() };
        let id = FnId::new(fingerprint, self.tables.functions.push(row));
        self.functions.insert(source, id);
        self.undescribed.push(id);
        id
    }

    pub(super) fn instance(&mut self, source: &ir::Instance) -> Instance {
        Instance { function: self.function(source.function), args: self.types(&source.args) }
    }

    pub(super) fn trait_refs(&mut self, source: &[ir::TraitRef]) -> Vec<TraitRef> {
        source.iter().map(|it| TraitRef { id: it.id, args: self.types(&it.args) }).collect()
    }

    pub(super) fn item(&mut self, source: ir::Item) -> Item {
        match source {
            ir::Item::Function(id) => Item::Function(self.function(id)),
            ir::Item::Adt(id) => Item::Adt(id),
            ir::Item::Trait(id) => Item::Trait(id),
        }
    }

    pub(super) fn adt(&mut self, id: AdtId) {
        let source = self.source.adt(id);
        let mut field = |it: &ir::Field| FieldDecl {
            name: it.name.clone(),
            ty: self.ty(it.ty),
            public: it.public,
            annotation: it.annotation.clone(),
        };
        let adt = Adt {
            variants: source.variants.iter().map(|variant| variant.fields.iter().map(&mut field).collect()).collect(),
            name: source.name.clone(),
            krate: source.krate,
            variant_names: source.variants.iter().map(|variant| variant.name.clone()).collect(),
            is_enum: source.is_enum,
            borrows: source.borrows,
            destructor: source.destructor.map(|id| self.function(id)),
        };
        self.finish();
        self.tables.add_adt(id, adt);
    }

    pub(super) fn trait_(&mut self, id: TraitId) {
        let source = self.source.trait_(id);
        let declared = Trait {
            name: source.name.clone(),
            krate: source.krate,
            methods: source.methods.iter().map(|method| self.function(*method)).collect(),
            supertraits: source.supertraits.clone(),
            impls: self.trait_refs(&self.source.impls(id)),
            is_sealed: self.source.is_sealed(id),
        };
        self.finish();
        self.tables.add_trait(id, declared);
    }

    pub(super) fn static_(&mut self, id: StaticId) {
        let source = self.source.static_(id);
        let declared = Static {
            name: source.name.clone(),
            ty: self.ty(source.ty),
            initializer: source.initializer.map(|id| self.function(id)),
            thread_local: source.thread_local,
            is_mutable: self.source.is_mutable(id),
            annotation: source.annotation.clone(),
        };
        self.finish();
        self.tables.add_static(id, declared);
    }

    /// Only for the kinds that [`ir::Program::make_type`] takes.
    pub(super) fn make_type(&mut self, kind: &Kind<TypeArgs>) -> Ty {
        let source = |ty: &Ty| self.tables.ty(*ty).source;
        let kind = match kind {
            Kind::Tuple(fields) => ir::TyKind::Tuple(self.source_types(fields)),
            Kind::Slice(element) => ir::TyKind::Slice(source(element)),
            Kind::Ref { target, mutable } => ir::TyKind::Ref { target: source(target), mutable: *mutable },
            _ => ir::TyKind::Unknown,
        };
        self.ty(self.source.make_type(kind))
    }

    fn kind(&mut self, source: ir::TyKind) -> Kind<TypeArgs> {
        match source {
            ir::TyKind::Bool => Kind::Bool,
            ir::TyKind::Char => Kind::Char,
            ir::TyKind::Int { signed } => Kind::Int { signed },
            ir::TyKind::Float => Kind::Float,
            ir::TyKind::Str => Kind::Str,
            ir::TyKind::Never => Kind::Never,
            ir::TyKind::Tuple(fields) => Kind::Tuple(self.types(&fields)),
            ir::TyKind::Slice(element) => Kind::Slice(self.ty(element)),
            ir::TyKind::Ref { target, mutable } => Kind::Ref { target: self.ty(target), mutable },
            ir::TyKind::RawPointer(target) => Kind::RawPointer(self.ty(target)),
            ir::TyKind::Adt(id, args) => Kind::Adt(id, self.types(&args)),
            ir::TyKind::Callable { params, result, is_pointer } => {
                Kind::Callable { params: self.types(&params), result: self.ty(result), is_pointer }
            }
            ir::TyKind::Future { output } => Kind::Future { output: self.ty(output) },
            ir::TyKind::Dyn(id) => Kind::Dyn(id),
            ir::TyKind::Param(index) => Kind::Param(index),
            ir::TyKind::Caller => Kind::Caller,
            ir::TyKind::Unknown => Kind::Unknown,
        }
    }

    fn describe(&mut self, source: &ir::Function) -> Function {
        let owner = match &source.owner {
            ir::Owner::Module => Owner::Module,
            ir::Owner::Foreign => Owner::Foreign,
            ir::Owner::Inherent(ty) => Owner::Inherent(self.ty(*ty)),
            ir::Owner::Trait(id) => Owner::Trait(*id),
            ir::Owner::Impl { of, declaration } => Owner::Impl {
                of: TraitRef { id: of.id, args: self.types(&of.args) },
                declaration: declaration.map(|id| self.function(id)),
            },
            ir::Owner::Closure => Owner::Closure,
            ir::Owner::Initializer => Owner::Initializer,
        };
        Function {
            name: source.name.clone(),
            path: source.path.clone(),
            krate: source.krate,
            span: source.span,
            owner,
            type_params: source.type_params,
            params: source.params.iter().map(|it| Param { name: it.name.clone(), ty: self.ty(it.ty) }).collect(),
            result: self.ty(source.result),
            hides_result: source.hides_result,
            entry: source.entry,
            contract: source.contract.clone(),
            derived: source.derived,
        }
    }

    /// A data type has no path, so the names inside it help to tell it from others of its name.
    fn adt_fingerprint(&mut self, id: AdtId) -> u64 {
        *self.adt_fingerprints.entry(id).or_insert_with(|| {
            let adt = self.source.adt(id);
            let krate = self.source.krate(adt.krate);
            let names = adt.variants.iter().flat_map(|it| it.fields.iter().map(|it| &it.name).chain([&it.name]));
            hash_of((&krate.name, &krate.version, krate.kind as u8, &adt.name, names.collect::<Vec<_>>()))
        })
    }

    fn is_open(&self, kind: &Kind<TypeArgs>) -> bool {
        match kind {
            Kind::Adt(id, _) => self.source.is_open(self.source.adt(*id).krate),
            Kind::Dyn(Some(id)) => self.source.is_open(self.source.trait_(*id).krate),
            _ => false,
        }
    }

    fn is_local(&self, krate: ir::CrateId) -> bool {
        self.source.krate(krate).in_workspace
    }
}

fn parts_of(kind: &Kind<TypeArgs>) -> Vec<Ty> {
    match kind {
        Kind::Tuple(all) | Kind::Adt(_, all) => all.to_vec(),
        Kind::Slice(one) | Kind::Ref { target: one, .. } | Kind::RawPointer(one) => vec![*one],
        Kind::Future { output } => vec![*output],
        Kind::Callable { params, result, .. } => params.iter().chain([result]).copied().collect(),
        _ => Vec::new(),
    }
}
