//! Loads compiled proc macros into the toolchain's own server for them.

mod expander;
mod protocol;
mod server;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use ra_ap_base_db::{AbsPathBuf, ProcMacroLoadingError};
use ra_ap_hir_expand::proc_macro::ProcMacroLoadResult;

use self::expander::Expander;
use self::server::Servers;

use crate::Error;
use crate::build::Unit;
use crate::toolchain::Toolchain;

/// The crate of the qualifier attributes.
pub(crate) const ANNOTATIONS: &str = "det_annotations";

/// Without a server, there is a gap wherever one of the macros is used. The servers end with this.
pub(crate) struct ProcMacros {
    by_unit: Vec<Option<ProcMacroLoadResult>>,
    servers: Arc<Servers>,
}

impl ProcMacros {
    pub(crate) fn load(
        units: &[Unit],
        toolchain: &Toolchain,
        scratch: &Path,
        jobs: usize,
    ) -> Result<ProcMacros, Error> {
        let servers = Arc::new(Servers::new(toolchain, scratch, jobs));
        let mut macros = ProcMacros { by_unit: Vec::new(), servers: servers.clone() };
        let load = |(unit, is_used): (&Unit, bool)| {
            let Some(dylib) = unit.dylib.clone().filter(|_| is_used).map(AbsPathBuf::assert_utf8) else {
                return Ok(None);
            };
            let server = match servers.usual() {
                Ok(server) => server,
                Err(error) => return Ok(Some(Err(error))),
            };
            let mut loaded = ra_ap_load_cargo::load_proc_macro(server, &dylib, &[]);
            if let Err(ProcMacroLoadingError::ProcMacroSrvError(problem)) = &loaded {
                _ = fs::remove_file(&dylib);
                let problem = format!("cannot load the proc macros of `{}`: {problem}", unit.invocation.crate_name);
                return Err(Error::new(problem, "run again, which builds them anew"));
            }
            for one in loaded.iter_mut().flatten() {
                // These attributes would erase the qualifiers, and change nothing else.
                one.disabled |= unit.invocation.crate_name == ANNOTATIONS;
                one.expander = Arc::new(Expander::new(one, dylib.clone(), servers.clone()));
            }
            Ok(Some(loaded))
        };
        macros.by_unit = units.iter().zip(reached_by_members(units)).map(load).collect::<Result<_, _>>()?;
        Ok(macros)
    }

    pub(crate) fn of_unit(&self, index: usize) -> Option<&ProcMacroLoadResult> {
        self.by_unit[index].as_ref()
    }
}

impl Drop for ProcMacros {
    fn drop(&mut self) {
        self.servers.stop();
    }
}

pub(crate) fn reached_by_members(units: &[Unit]) -> Vec<bool> {
    let mut reached = vec![false; units.len()];
    let mut pending: Vec<usize> = (0..units.len()).filter(|&index| units[index].member.is_some()).collect();
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut reached[index], true) {
            pending.extend(units[index].dependencies.iter().map(|(_, dependency)| dependency));
        }
    }
    reached
}
