//! What the paths in one body refer to.

use ra_ap_hir_def::DefWithBodyId;
use ra_ap_hir_def::expr_store::Body;
use ra_ap_hir_def::expr_store::scope::{ExprScopes, ScopeId};
use ra_ap_hir_def::hir::{Expr, ExprId};
use ra_ap_hir_def::resolver::{HasResolver, Resolver, UpdateGuard, ValueNs};
use rustc_hash::FxHashMap;

use crate::database::Database;

/// Each `let` opens a scope, so the resolver stays where it was last, and does not enter them all again.
pub(super) struct Names<'db> {
    db: &'db Database,
    owner: DefWithBodyId,
    body: &'db Body,
    scopes: &'db ExprScopes,
    resolver: Resolver<'db>,
    /// The scopes at which the resolver has stopped on its way in, each with the way back out.
    entered: Vec<(ScopeId, UpdateGuard)>,
    known: FxHashMap<ExprId, Option<ValueNs>>,
}

impl<'db> Names<'db> {
    pub(super) fn new(db: &'db Database, owner: DefWithBodyId, body: &'db Body) -> Names<'db> {
        let (scopes, resolver) = (ExprScopes::of(db, owner), owner.resolver(db));
        Names { db, owner, body, scopes, resolver, entered: Vec::new(), known: FxHashMap::default() }
    }

    /// Absent also if the expression is no path.
    pub(super) fn resolve(&mut self, id: ExprId) -> Option<ValueNs> {
        let Expr::Path(path) = &self.body[id] else { return None };
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        self.move_to(id);
        let found = self.resolver.resolve_path_in_value_ns_fully(self.db, path, self.body.expr_path_hygiene(id));
        self.known.insert(id, found);
        found
    }

    fn move_to(&mut self, id: ExprId) {
        let (scopes, target) = (self.scopes, self.scopes.scope_for(id));
        // A scope is numbered after those around it.
        let encloses = |outer: ScopeId| scopes.scope_chain(target).find(|&it| it <= outer) == Some(outer);
        while let Some((_, way_out)) = self.entered.pop_if(|(scope, _)| !encloses(*scope)) {
            self.resolver.reset_to_guard(way_out);
        }
        if let Some(target) = target.filter(|&it| self.entered.last().is_none_or(|(scope, _)| *scope != it)) {
            self.entered.push((target, self.resolver.update_to_inner_scope(self.db, self.owner, id)));
        }
    }
}
