//! What the engine asks about the dependencies that are read whole.

use std::rc::Rc;

use det_check_ir::{CrateId, Span, Ty};
use ra_ap_base_db::Crate;
use ra_ap_hir_def::src::HasSource;
use ra_ap_hir_def::{AdtId, DefWithBodyId, HasModule, Lookup, TraitId};
use ra_ap_hir_ty::InferenceResult;

use ra_ap_hir_ty::method_resolution::TraitImpls;
use ra_ap_hir_ty::next_solver::SimplifiedType;
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};

use super::analysis::{Analysis, Callable};
use super::tables::{Headers, HirTy};
use crate::database::in_parallel;
use crate::inventory::is_from_plain_deserialize;
use crate::user_cache;

/// The bytes of source past which a function is too slow to type.
const LONGEST_FUNCTION: u32 = 100_000;
/// The same for a constant or a static without a closure, which is only a table.
const LONGEST_TABLE: u32 = 2_000;

impl<'db> Analysis<'db> {
    pub(crate) fn is_open(&self, item: impl HasModule) -> bool {
        self.graph.is_open(item.krate(self.db))
    }

    pub(super) fn is_worth_lowering(&self, callable: Callable) -> bool {
        let db = self.db;
        let is_short = |node: &SyntaxNode, limit| u32::from(node.text_range().len()) <= limit;
        let is_no_table = |node: &SyntaxNode| {
            let has_code = || node.descendants().any(|it| it.kind() == SyntaxKind::CLOSURE_EXPR);
            is_short(node, LONGEST_TABLE) || is_short(node, LONGEST_FUNCTION) && has_code()
        };
        match callable {
            Callable::Function(id) => is_short(id.lookup(db).source(db).value.syntax(), LONGEST_FUNCTION),
            Callable::Const(id) => is_no_table(id.lookup(db).source(db).value.syntax()),
            Callable::Static(id) => is_no_table(id.lookup(db).source(db).value.syntax()),
            Callable::Closure(..) => true,
        }
    }

    /// The impls of a trait in each open crate that the orphan rule allows to have one for these types.
    pub(super) fn open_headers(&self, trait_: TraitId, args: &[HirTy<'db>]) -> Vec<Rc<Headers<'db>>> {
        let mut crates = vec![trait_.krate(self.db)];
        for &arg in args {
            // A `Box` or a `Pin` counts as what it holds.
            let inner = |ty: &HirTy<'db>| ty.strip_references().as_adt()?.1.types().next();
            for ty in std::iter::successors(Some(arg), inner).take(3).map(HirTy::strip_references) {
                let home = ty.as_adt().map(|(id, _)| id.krate(self.db)).or(ty.dyn_trait().map(|id| id.krate(self.db)));
                crates.extend(home.filter(|it| !crates.contains(it)));
            }
        }
        crates.into_iter().filter(|it| self.graph.is_open(*it)).map(|it| self.headers_in(it, trait_)).collect()
    }

    pub(super) fn headers_in(&self, krate: Crate, trait_: TraitId) -> Rc<Headers<'db>> {
        self.open_headers.get_or((krate, trait_), || {
            let mut headers = Headers::default();
            TraitImpls::for_crate(self.db, krate).for_trait(trait_, |impls| {
                let written = impls.left().into_iter().flatten().copied();
                written
                    .filter(|id| !is_from_plain_deserialize(self.db, self.graph, id.lookup(self.db).id.file_id))
                    .filter_map(|id| self.header(id))
                    .for_each(|(_, header)| headers.push(header));
            });
            Rc::new(headers)
        })
    }

    /// The types that an open crate implements its own trait for.
    pub(super) fn implementors_of(&self, trait_: TraitId) -> Vec<Ty> {
        let as_called = |ty| self.ty(self.replace_params(ty, |_| Some(self.types.caller)));
        let headers = self.open_headers(trait_, &[]);
        headers
            .iter()
            .flat_map(|it| &it.all)
            .map(|it| it.args[0])
            .filter(|it| it.as_adt().is_some())
            .map(as_called)
            .collect()
    }

    pub(super) fn has_derive(&self, trait_: TraitId, adt: AdtId) -> bool {
        let impls = TraitImpls::for_crate(self.db, adt.krate(self.db));
        !impls.for_trait_and_self_ty(trait_, &SimplifiedType::Adt(adt.into())).1.is_empty()
    }

    pub(super) fn type_ahead(&self, callables: impl Iterator<Item = Callable>) {
        let owners: Vec<DefWithBodyId> = callables.filter(|it| self.has_body(*it)).map(Callable::owner).collect();
        in_parallel(self.db, self.jobs, &owners, |db, owner| _ = InferenceResult::of(db, *owner));
    }

    pub(super) fn place_of(&self, span: Span) -> Option<String> {
        let file = self.sources.get(self.db, span.file)?;
        let line = file.text.get(..span.start as usize)?.matches('\n').count() + 1;
        Some(format!("{}:{line}", self.db.files.name_in_package(&file.path)?))
    }

    pub(super) fn read_note(&self, krate: CrateId) -> Option<String> {
        user_cache::read(self.graph.note_name(krate)?)
    }

    pub(super) fn write_note(&self, krate: CrateId, text: &str) {
        self.graph.note_name(krate).into_iter().for_each(|name| user_cache::write(name, text));
    }
}
