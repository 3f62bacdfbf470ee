//! Copying types and declarations out of a [`det_check_ir::Program`], on the thread that it lives on.

use std::sync::{Arc, OnceLock};

use det_check_ir::{self as ir, AdtId, Handle, StaticId, TraitId};
use rustc_hash::FxHashMap;

use super::ids::{FnId, Instance, Ty, TypeArgs, hash_of};
use super::item::{Adt, FieldDecl, Function, Item, Kind, Owner, Param, Static, Trait, TraitRef};
use super::journal::Journal;
use super::links::{Lineage, Links};
use super::question::Question;
use super::tables::{FunctionRow, Tables, TypeRow};
use crate::archive::Lazy;

pub(super) struct Importer<'p> {
    pub(super) source: &'p dyn ir::Program,
    pub(super) tables: Arc<Tables>,
    pub(super) journal: Journal,
    pub(super) lineage: Lineage,
    pub(super) types: Links<ir::Ty, Ty>,
    pub(super) functions: Links<ir::FnId, FnId>,
    pub(super) adts: Links<AdtId, AdtId>,
    pub(super) traits: Links<TraitId, TraitId>,
    pub(super) statics: Links<StaticId, StaticId>,
    /// The one that is being answered.
    question: Lazy<Question>,
    adt_fingerprints: FxHashMap<AdtId, u64>,
    /// The functions that have a handle but no description yet, since that may lead back to them.
    undescribed: Vec<(FnId, ir::FnId, u64)>,
}

impl<'p> Importer<'p> {
    pub(super) fn new(source: &'p dyn ir::Program) -> Importer<'p> {
        let (tables, journal, types, functions, adts, traits, statics, adt_fingerprints, undescribed) =
            Default::default();
        let question = Lazy::new(Question::Contents);
        Importer {
            source,
            tables,
            journal,
            lineage: Lineage::First,
            types,
            functions,
            adts,
            traits,
            statics,
            question,
            adt_fingerprints,
            undescribed,
        }
    }

    /// Whatever is first met meanwhile can be found again by asking this question.
    pub(super) fn answering<R>(&mut self, question: Question, import: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.question, Lazy::new(question));
        let result = import(self);
        self.question = outer;
        result
    }

    /// Completes what the latest answer refers to.
    pub(super) fn finish(&mut self) {
        while let Some((id, source, identity)) = self.undescribed.pop() {
            let function = Arc::new(self.answering(Question::Function(identity), |it| it.describe(source)));
            self.journal.functions.push((id, function.clone()));
            self.tables.function(id).function.get_or_init(|| function);
        }
    }

    pub(super) fn ty(&mut self, source: ir::Ty) -> Ty {
        if let Some(known) = self.types.own(source) {
            return known;
        }
        let source_kind = self.source.kind(source);
        let kind = self.kind(&source_kind);
        let has_code = matches!(kind, Kind::Callable { is_pointer: false, .. } | Kind::Future { .. });
        let code = has_code.then(|| self.source.code(source)).flatten().map(|code| self.instance(&code));
        let identity = self.source.identity(Handle::Type(source));
        match self.types.with_identity(identity) {
            Some(known) if (&kind, &code) == (&self.tables.ty(known).kind, &self.tables.ty(known).code) => {
                return self.types.tie(source, known);
            }
            // What an `async fn` yields or captures follows from its body.
            Some(_) => self.lineage.break_off(),
            None => {}
        }
        let mut parts = parts_of(&kind);
        parts.extend(code.iter().flat_map(|code| code.args.iter()));
        let (name, is_local) = match source_kind {
            ir::TyKind::Adt(id, _) => (self.adt_fingerprint(id), self.is_local(self.source.adt(id).krate)),
            ir::TyKind::Dyn(id) => (hash_of(id.map(|id| self.source.trait_(id).name.clone())), true),
            ir::TyKind::Int { .. } | ir::TyKind::Float | ir::TyKind::Slice(_) => {
                (hash_of(self.source.spelling(source)), false)
            }
            ir::TyKind::Callable { .. } | ir::TyKind::Future { .. } | ir::TyKind::Caller | ir::TyKind::Unknown => {
                (0, true)
            }
            ir::TyKind::Param(index) => (u64::from(index), true),
            ir::TyKind::Ref { mutable, .. } => (u64::from(mutable), false),
            _ => (0, false),
        };
        let fingerprint = hash_of((std::mem::discriminant(&kind), name, &parts, &code));
        let rows = || parts.iter().map(|part| self.tables.ty(*part));
        // These kinds do not show all of their parts.
        let may_hide = has_code && code.is_none() || matches!(kind, Kind::Param(_) | Kind::Dyn(_) | Kind::Unknown);
        let row = TypeRow {
            depth: rows().map(|row| row.depth + 1).max().unwrap_or(0),
            is_generic: may_hide || rows().any(|row| row.is_generic),
            may_be_local: is_local || rows().any(|row| row.may_be_local),
            may_be_open: self.is_open(&source_kind) || rows().any(|row| row.may_be_open),
            kind,
            code,
            item: OnceLock::new(),
        };
        let ty = Ty::new(fingerprint, self.tables.types.push(row.clone()));
        self.journal.types.push(row);
        self.types.link(source, ty, identity, &self.question)
    }

    pub(super) fn types(&mut self, source: &[ir::Ty]) -> TypeArgs {
        source.iter().map(|ty| self.ty(*ty)).collect()
    }

    pub(super) fn function(&mut self, source: ir::FnId) -> FnId {
        if let Some(known) = self.functions.own(source) {
            return known;
        }
        let identity = self.source.identity(Handle::Function(source));
        if let Some(known) = self.functions.find(identity, &mut self.lineage) {
            return self.functions.tie(source, known);
        }
        let fingerprint = self.answering(Question::Function(identity), |it| it.fingerprint(source));
        let id = FnId::new(fingerprint, self.tables.functions.push(FunctionRow::default()));
        self.undescribed.push((id, source, identity));
        self.functions.link(source, id, identity, &self.question)
    }

    pub(super) fn adt_id(&mut self, source: AdtId) -> AdtId {
        self.adts.own(source).unwrap_or_else(|| {
            let (identity, next) = (self.source.identity(Handle::Adt(source)), AdtId(self.adts.len() as u32));
            let known = self.adts.find(identity, &mut self.lineage).map(|known| self.adts.tie(source, known));
            known.unwrap_or_else(|| self.adts.link(source, next, identity, &self.question))
        })
    }

    pub(super) fn trait_id(&mut self, source: TraitId) -> TraitId {
        self.traits.own(source).unwrap_or_else(|| {
            let (identity, next) = (self.source.identity(Handle::Trait(source)), TraitId(self.traits.len() as u32));
            let known = self.traits.find(identity, &mut self.lineage).map(|known| self.traits.tie(source, known));
            known.unwrap_or_else(|| self.traits.link(source, next, identity, &self.question))
        })
    }

    /// A static keeps its number, by which it is ordered.
    pub(super) fn static_id(&mut self, id: StaticId) -> StaticId {
        self.statics.own(id).unwrap_or_else(|| {
            let identity = self.source.identity(Handle::Static(id));
            match self.statics.find(identity, &mut self.lineage) {
                Some(known) if known == id => return self.statics.tie(id, id),
                None if !self.statics.has(id) => {}
                _ => self.lineage.break_off(),
            }
            self.statics.link(id, id, identity, &self.question)
        })
    }

    /// What this run has learned, if a later one can go on from it.
    pub(super) fn take_journal(&mut self) -> Option<Journal> {
        let (type_links, function_links) = (self.types.take_added(), self.functions.take_added());
        let (adt_links, trait_links, static_links) =
            (self.adts.take_added(), self.traits.take_added(), self.statics.take_added());
        let journal = std::mem::take(&mut self.journal);
        (self.lineage != Lineage::Broken).then_some(Journal {
            type_links,
            function_links,
            adt_links,
            trait_links,
            static_links,
            ..journal
        })
    }

    pub(super) fn instance(&mut self, source: &ir::Instance) -> Instance {
        Instance { function: self.function(source.function), args: self.types(&source.args) }
    }

    pub(super) fn trait_refs(&mut self, source: &[ir::TraitRef]) -> Vec<TraitRef> {
        source.iter().map(|it| TraitRef { id: self.trait_id(it.id), args: self.types(&it.args) }).collect()
    }

    pub(super) fn item(&mut self, source: ir::Item) -> Item {
        match source {
            ir::Item::Function(id) => Item::Function(self.function(id)),
            ir::Item::Adt(id) => Item::Adt(self.adt_id(id)),
            ir::Item::Trait(id) => Item::Trait(self.trait_id(id)),
        }
    }

    pub(super) fn adt(&mut self, id: AdtId) -> Adt {
        let source = self.source.adt(id);
        let mut field = |it: &ir::Field| FieldDecl {
            name: it.name.clone(),
            ty: self.ty(it.ty),
            public: it.public,
            annotation: it.annotation.clone(),
        };
        Adt {
            variants: source.variants.iter().map(|variant| variant.fields.iter().map(&mut field).collect()).collect(),
            name: source.name.clone(),
            krate: source.krate,
            variant_names: source.variants.iter().map(|variant| variant.name.clone()).collect(),
            is_enum: source.is_enum,
            borrows: source.borrows,
            destructor: source.destructor.map(|id| self.function(id)),
        }
    }

    pub(super) fn trait_(&mut self, id: TraitId) -> Trait {
        let source = self.source.trait_(id);
        Trait {
            name: source.name.clone(),
            krate: source.krate,
            methods: source.methods.iter().map(|method| self.function(*method)).collect(),
            supertraits: source.supertraits.iter().map(|it| self.trait_id(*it)).collect(),
            impls: self.trait_refs(&self.source.impls(id)),
            is_sealed: self.source.is_sealed(id),
        }
    }

    pub(super) fn static_(&mut self, id: StaticId) -> Static {
        let source = self.source.static_(id);
        Static {
            name: source.name.clone(),
            ty: self.ty(source.ty),
            initializer: source.initializer.map(|id| self.function(id)),
            thread_local: source.thread_local,
            is_mutable: self.source.is_mutable(id),
            annotation: source.annotation.clone(),
        }
    }

    fn fingerprint(&mut self, source: ir::FnId) -> u64 {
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
        hash_of((&function.path, &krate.package, &krate.version, krate.kind as u8, within))
    }

    fn kind(&mut self, source: &ir::TyKind) -> Kind<TypeArgs> {
        match *source {
            ir::TyKind::Bool => Kind::Bool,
            ir::TyKind::Char => Kind::Char,
            ir::TyKind::Int { signed } => Kind::Int { signed },
            ir::TyKind::Float => Kind::Float,
            ir::TyKind::Str => Kind::Str,
            ir::TyKind::Never => Kind::Never,
            ir::TyKind::Tuple(ref fields) => Kind::Tuple(self.types(fields)),
            ir::TyKind::Slice(element) => Kind::Slice(self.ty(element)),
            ir::TyKind::Ref { target, mutable } => Kind::Ref { target: self.ty(target), mutable },
            ir::TyKind::RawPointer(target) => Kind::RawPointer(self.ty(target)),
            ir::TyKind::Adt(id, ref args) => Kind::Adt(self.adt_id(id), self.types(args)),
            ir::TyKind::Callable { ref params, result, is_pointer } => {
                Kind::Callable { params: self.types(params), result: self.ty(result), is_pointer }
            }
            ir::TyKind::Future { output } => Kind::Future { output: self.ty(output) },
            ir::TyKind::Dyn(id) => Kind::Dyn(id.map(|id| self.trait_id(id))),
            ir::TyKind::Param(index) => Kind::Param(index),
            ir::TyKind::Caller => Kind::Caller,
            ir::TyKind::Unknown => Kind::Unknown,
        }
    }

    pub(super) fn describe(&mut self, source: ir::FnId) -> Function {
        let source = self.source.function(source);
        let owner = match &source.owner {
            ir::Owner::Module => Owner::Module,
            ir::Owner::Foreign => Owner::Foreign,
            ir::Owner::Inherent(ty) => Owner::Inherent(self.ty(*ty)),
            ir::Owner::Trait(id) => Owner::Trait(self.trait_id(*id)),
            ir::Owner::Impl { of, declaration } => Owner::Impl {
                of: TraitRef { id: self.trait_id(of.id), args: self.types(&of.args) },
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

    fn is_open(&self, kind: &ir::TyKind) -> bool {
        match kind {
            ir::TyKind::Adt(id, _) => self.source.is_open(self.source.adt(*id).krate),
            ir::TyKind::Dyn(Some(id)) => self.source.is_open(self.source.trait_(*id).krate),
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
