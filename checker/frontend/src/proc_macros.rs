//! Loads compiled proc macros into the toolchain's own server for them.

use std::ffi::OsString;
use std::path::Path;

use ra_ap_base_db::{AbsPathBuf, ProcMacroLoadingError};
use ra_ap_hir_expand::proc_macro::ProcMacroLoadResult;
use ra_ap_proc_macro_api::ProcMacroClient;

use crate::build::Unit;
use crate::toolchain::Toolchain;

/// The crate of the qualifier attributes.
pub(crate) const ANNOTATIONS: &str = "det_annotations";

/// A failure to load shows later, as a gap wherever one of the macros is used.
pub(crate) struct ProcMacros {
    by_unit: Vec<Option<ProcMacroLoadResult>>,
}

impl ProcMacros {
    pub(crate) fn load(units: &[Unit], toolchain: &Toolchain, scratch: &Path, jobs: usize) -> ProcMacros {
        let mut server = None;
        let load = |(unit, is_used): (&Unit, bool)| {
            let dylib = AbsPathBuf::assert_utf8(unit.dylib.clone().filter(|_| is_used)?);
            let server = server.get_or_insert_with(|| start_server(toolchain, scratch, jobs)).as_ref();
            let loaded = server.map_err(Clone::clone).and_then(|it| ra_ap_load_cargo::load_proc_macro(it, &dylib, &[]));
            Some(loaded.map(|mut macros| {
                // These attributes would erase the qualifiers, and change nothing else.
                macros.iter_mut().for_each(|it| it.disabled |= unit.invocation.crate_name == ANNOTATIONS);
                macros
            }))
        };
        ProcMacros { by_unit: units.iter().zip(reached_by_members(units)).map(load).collect() }
    }

    pub(crate) fn of_unit(&self, index: usize) -> Option<&ProcMacroLoadResult> {
        self.by_unit[index].as_ref()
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

fn start_server(toolchain: &Toolchain, scratch: &Path, jobs: usize) -> Result<ProcMacroClient, ProcMacroLoadingError> {
    let failure = |reason: String| ProcMacroLoadingError::ProcMacroSrvError(reason.into());
    let missing = || failure("the toolchain has no rust-analyzer-proc-macro-srv".to_owned());
    let program = AbsPathBuf::assert_utf8(toolchain.proc_macro_server().ok_or_else(missing)?);
    // The server copies each library to a temporary folder, which should be inside the target folder.
    let scratch = Some(OsString::from(scratch));
    let version = toolchain.release().parse().ok();
    ProcMacroClient::spawn(&program, [("TMPDIR", &scratch), ("TMP", &scratch)], version.as_ref(), jobs.min(4))
        .map_err(|error| failure(error.to_string()))
}
