//! Names for items and types that last from run to run, while only the bodies of functions are edited.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use det_check_ir::{FnId, Handle, Program};
use ra_ap_hir_def::{AdtId, AstIdLoc, CallableDefId, DefWithBodyId, HasModule, Lookup, ModuleDefId, ModuleId};
use ra_ap_hir_expand::{HirFileId, MacroCallKind};
use ra_ap_hir_ty::db::InternedClosure;
use ra_ap_hir_ty::display::{DisplayTarget, HirDisplay};
use ra_ap_hir_ty::next_solver::{AliasTyKind, Const, DbInterner, GenericArgs, TermId, TyKind as HirKind};
use ra_ap_hir_ty::{ImplTraitId, InferBodyId};
use ra_ap_rustc_type_ir::ExistentialPredicate;
use ra_ap_rustc_type_ir::inherent::{IntoKind, Term as _};
use ra_ap_span::AstIdNode;
use ra_ap_syntax::AstNode;

use super::analysis::{Analysis, Callable};
use super::tables::HirTy;
use crate::threads;

/// A closure can capture a box of its own type, so the captures of captures must stop counting somewhere.
const CLOSURES_DEEP: u32 = 3;

impl<'db> Analysis<'db> {
    pub(super) fn identity_of(&self, handle: Handle) -> u64 {
        match handle {
            Handle::Type(ty) => self.of_type(self.hir_ty(ty), CLOSURES_DEEP),
            Handle::Function(id) => self.of_function(id, CLOSURES_DEEP),
            Handle::Static(id) => self.of_body(self.static_of(id).into()),
            Handle::Adt(id) => self.of_adt(self.adt_handles.key(id.0)),
            Handle::Trait(id) => self.of_item(self.trait_handles.key(id.0)),
        }
    }

    /// The items that the user wrote are left to a comparison of the text.
    pub(super) fn digest_of_declarations(&self) -> u64 {
        let (db, inventory, mut digest) = (self.db, self.inventory, DefaultHasher::new());
        (&db.files.view, self.graph.crates.len(), inventory.included_files.len()).hash(&mut digest);
        let lasting = inventory.bodies.iter().filter(|it| !inventory.generated.contains_key(it));
        lasting.for_each(|it| self.of_body(*it).hash(&mut digest));
        for root in inventory.roots.iter().filter(|it| inventory.block_owners.contains_key(it)) {
            for (_, module) in root.def_map(db).modules() {
                let declared = module.scope.declarations().filter_map(|it| match it {
                    ModuleDefId::AdtId(AdtId::StructId(id)) => Some(self.with_generated_text(id)),
                    ModuleDefId::AdtId(AdtId::EnumId(id)) => Some(self.with_generated_text(id)),
                    ModuleDefId::AdtId(AdtId::UnionId(id)) => Some(self.with_generated_text(id)),
                    ModuleDefId::TraitId(id) => Some(self.with_generated_text(id)),
                    ModuleDefId::TypeAliasId(id) => Some(self.with_generated_text(id)),
                    _ => None,
                });
                let impls = module.scope.impls().map(|id| self.with_generated_text(id));
                declared.chain(impls).for_each(|it| it.hash(&mut digest));
            }
        }
        digest.finish()
    }

    fn with_generated_text<I>(&self, id: I) -> u64
    where
        I: Lookup<Data: AstIdLoc<Ast: AstIdNode>> + HasModule + Copy,
    {
        let item = id.lookup(self.db).ast_id();
        let is_generated = item.file_id.is_macro() && !self.is_derived(item.file_id);
        hash_of((self.of_item(id), is_generated.then(|| item.to_node(self.db).syntax().to_string())))
    }

    fn of_function(&self, id: FnId, depth: u32) -> u64 {
        let callable = self.callables.key(id.0);
        let owner = self.of_body(callable.owner());
        let Callable::Closure(..) = callable else { return owner };
        let body = self.body(id).filter(|_| depth > 0);
        let params = body.iter().flat_map(|it| &it.locals[..it.params as usize]).map(|it| it.ty);
        let types = params.chain(body.as_ref().map(|_| self.function(id).result));
        hash_of((
            owner,
            Program::position(self, id),
            Vec::from_iter(types.map(|it| self.of_type(self.hir_ty(it), depth - 1))),
        ))
    }

    pub(super) fn of_body(&self, id: DefWithBodyId) -> u64 {
        // A new call of a macro gives other numbers to those after it, in other functions too.
        if let Some((name, earlier)) = self.inventory.generated.get(&id) {
            let owner = self.inventory.block_owners.get(&id.module(self.db).def_map(self.db).root_module_id());
            return hash_of((owner.map(|it| self.of_body(*it)), name.as_str(), earlier));
        }
        match id {
            DefWithBodyId::FunctionId(id) => self.of_item(id),
            DefWithBodyId::ConstId(id) => self.of_item(id),
            DefWithBodyId::StaticId(id) => self.of_item(id),
            DefWithBodyId::VariantId(id) => {
                hash_of((self.of_item(id.lookup(self.db).parent), id.lookup(self.db).name.as_str()))
            }
        }
    }

    fn of_adt(&self, id: AdtId) -> u64 {
        match id {
            AdtId::StructId(id) => self.of_item(id),
            AdtId::EnumId(id) => self.of_item(id),
            AdtId::UnionId(id) => self.of_item(id),
        }
    }

    /// rust-analyzer numbers the items of a file by their names, and not by their places.
    fn of_item<I>(&self, id: I) -> u64
    where
        I: Lookup<Data: AstIdLoc<Ast: AstIdNode>> + HasModule + Copy,
    {
        let item = id.lookup(self.db).ast_id();
        hash_of((self.of_module(id.module(self.db)), self.of_file(item.file_id), item.value.erase().into_raw()))
    }

    fn of_module(&self, module: ModuleId) -> u64 {
        self.identities.modules.get_or(module, || {
            let outer =
                match (self.inventory.block_owners.get(&module), module.def_map(self.db).containing_module(module)) {
                    (Some(owner), _) => self.of_body(*owner),
                    (None, Some(parent)) => self.of_module(parent),
                    (None, None) => self.graph.position(module.krate(self.db)) as u64,
                };
            hash_of((outer, module.name(self.db).as_ref().map(|it| it.as_str())))
        })
    }

    /// A real file is told by the module.
    fn of_file(&self, file: HirFileId) -> u64 {
        let Some(call) = file.macro_file() else { return 0 };
        self.identities.expansions.get_or(call, || {
            let kind = &call.loc(self.db).kind;
            let which = match kind {
                MacroCallKind::FnLike { .. } => 0,
                MacroCallKind::Derive { derive_attr_index, derive_index, .. } => {
                    hash_of((derive_attr_index, derive_index))
                }
                MacroCallKind::Attr { censored_attr_ids, .. } => hash_of(censored_attr_ids.invoc_attr()),
            };
            hash_of((self.of_file(kind.file_id()), kind.erased_ast_id().into_raw(), which))
        })
    }

    fn of_type(&self, ty: HirTy<'db>, depth: u32) -> u64 {
        let (part, all) = (|it| self.of_type(it, depth), |args| self.of_arguments(args, depth));
        let content = || match ty.kind() {
            HirKind::Int(it) => hash_of(it),
            HirKind::Uint(it) => hash_of(it),
            HirKind::Float(it) => hash_of(it),
            HirKind::Param(it) => it.index.into(),
            HirKind::Adt(adt, args) => hash_of((self.of_adt(adt.def_id()), all(args))),
            HirKind::Foreign(id) => self.of_item(id.0),
            HirKind::Array(element, length) => hash_of((part(element), self.of_constant(length))),
            HirKind::Slice(element) => part(element),
            HirKind::RawPtr(target, mutability) | HirKind::Ref(_, target, mutability) => {
                hash_of((part(target), mutability))
            }
            HirKind::Tuple(fields) => hash_of(Vec::from_iter(fields.iter().map(part))),
            HirKind::FnPtr(signature, header) => hash_of((
                Vec::from_iter(signature.skip_binder().inputs_and_output.iter().map(part)),
                format!("{:?}", header.fn_sig_kind),
            )),
            HirKind::FnDef(callable, args) => {
                let item = match callable.0 {
                    CallableDefId::FunctionId(id) => self.of_item(id),
                    CallableDefId::StructId(id) => self.of_item(id),
                    CallableDefId::EnumVariantId(id) => self.of_body(id.into()),
                };
                hash_of((item, all(args)))
            }
            HirKind::Closure(id, args) => self.of_closure(id.0.loc(self.db), args, depth),
            HirKind::Coroutine(id, args) | HirKind::CoroutineWitness(id, args) => {
                self.of_closure(id.0.loc(self.db), args, depth)
            }
            HirKind::CoroutineClosure(id, args) => self.of_closure(id.0.loc(self.db), args, depth),
            HirKind::Alias(alias) => hash_of((self.of_alias(alias.kind), all(alias.args))),
            HirKind::Dynamic(predicates, _) => {
                let predicate = |it: ExistentialPredicate<DbInterner<'db>>| match it {
                    ExistentialPredicate::Trait(it) => hash_of((self.of_item(it.def_id.0), all(it.args))),
                    ExistentialPredicate::Projection(it) => {
                        let member = match it.def_id.0 {
                            TermId::TypeAliasId(id) => self.of_item(id),
                            TermId::ConstId(id) => self.of_item(id),
                        };
                        hash_of((member, all(it.args), it.term.as_type().map(part)))
                    }
                    ExistentialPredicate::AutoTrait(id) => self.of_item(id.0),
                };
                hash_of(Vec::from_iter(predicates.iter().map(|it| predicate(it.skip_binder()))))
            }
            _ => 0,
        };
        self.identities.types.get_or((ty, depth), || hash_of((discriminant(&ty.kind()), content())))
    }

    fn of_alias(&self, kind: AliasTyKind<'db>) -> u64 {
        match kind {
            AliasTyKind::Opaque { def_id } => match def_id.0.loc(self.db) {
                ImplTraitId::ReturnTypeImplTrait(id, index) => hash_of((self.of_item(id), index)),
                ImplTraitId::TypeAliasImplTrait(id, index) => hash_of((self.of_item(id), index)),
            },
            AliasTyKind::Projection { def_id } => self.of_item(def_id.0),
            AliasTyKind::Inherent { def_id } => self.of_item(def_id.0),
            AliasTyKind::Free { def_id } => self.of_item(def_id.0),
        }
    }

    fn of_closure(&self, closure: InternedClosure<'db>, args: GenericArgs<'db>, depth: u32) -> u64 {
        let code = match (self.closure_at(closure, args), closure.owner) {
            (Some(code), _) => self.of_function(code.function, depth),
            (None, InferBodyId::DefWithBodyId(owner)) => hash_of((self.of_body(owner), closure.expr)),
            (None, InferBodyId::AnonConstId(_)) => hash_of(closure.expr),
        };
        hash_of((code, self.of_arguments(args, depth)))
    }

    fn of_arguments(&self, args: GenericArgs<'db>, depth: u32) -> u64 {
        let types = args.types().map(|it| self.of_type(it, depth));
        hash_of(Vec::from_iter(types.chain(args.consts().map(|it| self.of_constant(it)))))
    }

    fn of_constant(&self, constant: Const<'db>) -> u64 {
        let target = DisplayTarget::from_crate(self.db, self.graph.probe());
        hash_of(threads::guard(|| constant.display(self.db, target).to_string()).ok())
    }
}

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
