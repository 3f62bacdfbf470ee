//! Runs one proc macro, and makes up for two things that rust-analyzer lacks.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};

use ra_ap_base_db::{AbsPathBuf, Env, SourceDatabase};
use ra_ap_hir_expand::proc_macro::{ProcMacro, ProcMacroExpander, ProcMacroExpansionError};
use ra_ap_intern::Symbol;
use ra_ap_span::Span;
use ra_ap_tt::{DelimiterKind, Ident, Leaf, TokenTree, TopSubtree};

use super::server::Servers;

#[derive(Debug)]
pub(super) struct Expander {
    name: Symbol,
    dylib: AbsPathBuf,
    servers: AssertUnwindSafe<Arc<Servers>>,
    usual: Arc<dyn ProcMacroExpander>,
    answering: OnceLock<Option<Arc<dyn ProcMacroExpander>>>,
}

impl Expander {
    pub(super) fn new(loaded: &ProcMacro, dylib: AbsPathBuf, servers: Arc<Servers>) -> Expander {
        let (name, usual) = (loaded.name.clone(), loaded.expander.clone());
        Expander { name, dylib, servers: AssertUnwindSafe(servers), usual, answering: OnceLock::new() }
    }

    fn answering(&self) -> Option<&Arc<dyn ProcMacroExpander>> {
        let load = || {
            let macros = ra_ap_load_cargo::load_proc_macro(self.servers.answering()?, &self.dylib, &[]).ok()?;
            Some(macros.into_iter().find(|it| it.name == self.name)?.expander)
        };
        self.answering.get_or_init(load).as_ref()
    }
}

impl ProcMacroExpander for Expander {
    fn expand(
        &self,
        db: &dyn SourceDatabase,
        input: &TopSubtree,
        attribute: Option<&TopSubtree>,
        env: &Env,
        def_site: Span,
        call_site: Span,
        mixed_site: Span,
        folder: String,
    ) -> Result<TopSubtree, ProcMacroExpansionError> {
        let run = |it: &Arc<dyn ProcMacroExpander>| {
            it.expand(db, input, attribute, env, def_site, call_site, mixed_site, folder.clone())
        };
        // A macro may panic only because it was not told which file it is in.
        let output = run(&self.usual).or_else(|error| self.answering().and_then(|it| run(it).ok()).ok_or(error))?;
        Ok(with_unnamed_constants(output))
    }

    fn eq_dyn(&self, other: &dyn ProcMacroExpander) -> bool {
        (other as &dyn Any).downcast_ref::<Expander>().is_some_and(|it| *it.usual == *self.usual)
    }
}

/// Older derives put their impls in `const _NAME: () = { .. };`, where rust-analyzer only finds them without the name.
fn with_unnamed_constants(mut output: TopSubtree) -> TopSubtree {
    let tokens: Vec<TokenTree> = output.as_token_trees().iter_flat_tokens().collect();
    for (at, window) in tokens.windows(4).enumerate() {
        if let [TokenTree::Leaf(Leaf::Ident(keyword)), TokenTree::Leaf(Leaf::Ident(name)), _, TokenTree::Subtree(ty)] =
            window
            && keyword.sym.as_str() == "const"
            && name.sym.as_str().starts_with('_')
            && name.sym.as_str() != "_"
            && (ty.delimiter.kind, ty.len) == (DelimiterKind::Parenthesis, 0)
            && tokens.iter().filter(|it| matches!(it, TokenTree::Leaf(Leaf::Ident(it)) if it.sym == name.sym)).count()
                == 1
        {
            output.set_token(at + 1, Leaf::Ident(Ident::new("_", name.span)));
        }
    }
    output
}
