//! The dependencies that are read whole, so that their bodies can be lowered.

use std::path::{Path, PathBuf};

use det_check_ir::CrateKind;

use crate::build::Unit;
use crate::toolchain::Toolchain;
use crate::{disk, user_cache};

/// Asks for the bodies of dependencies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// The crates of which only declarations are wanted. What only they depend on is left out too.
    pub closed: Vec<String>,
    /// Stands for all that a note on a package is made from, besides the package.
    pub recipe: String,
}

/// A package that is read whole.
#[derive(Clone)]
pub(crate) struct Package {
    /// Its name and version, as in `bimap-0.6.3`.
    name: String,
    /// Where its files are, and those that its build script wrote.
    folders: Vec<PathBuf>,
}

impl Package {
    pub(crate) fn of(unit: &Unit) -> Package {
        let variable = |name| unit.invocation.env.get(name);
        let name = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(|it| variable(it).map_or("", String::as_str)).join("-");
        let folders = ["OUT_DIR", "CARGO_MANIFEST_DIR"].into_iter().filter_map(variable).map(PathBuf::from).collect();
        Package { name, folders }
    }

    /// A name for one of its files that is the same on any machine.
    pub(crate) fn name_of(&self, file: &Path) -> Option<String> {
        let inside = self.folders.iter().find_map(|folder| file.strip_prefix(folder).ok())?;
        Some(inside.iter().fold(self.name.clone(), |name, part| name + "/" + &part.to_string_lossy()))
    }
}

/// For each unit, whether it is a library that the members reach without passing a closed one.
pub(crate) fn open_units(units: &[Unit], reading: Option<&Reading>) -> Vec<bool> {
    let mut is_open = vec![false; units.len()];
    let Some(Reading { closed, .. }) = reading else { return is_open };
    let mut pending: Vec<_> = units.iter().filter(|unit| unit.member.is_some()).collect();
    while let Some(user) = pending.pop() {
        for &(_, at) in &user.dependencies {
            let unit = &units[at];
            let is_wanted = unit.member.is_none() && unit.kind == CrateKind::Library;
            if is_wanted && !closed.contains(&unit.invocation.crate_name) && !std::mem::replace(&mut is_open[at], true)
            {
                pending.push(unit);
            }
        }
    }
    is_open
}

/// For each unit, a hash of this executable and of all that decides its code.
/// Only a download that uses nothing but downloads has one.
pub(crate) fn identities(units: &[Unit], toolchain: &Toolchain) -> Vec<Option<blake3::Hash>> {
    type Known = [Option<Option<blake3::Hash>>];
    fn identity(
        units: &[Unit],
        toolchain: &Toolchain,
        home: &Path,
        at: usize,
        known: &mut Known,
    ) -> Option<blake3::Hash> {
        if let Some(found) = known[at] {
            return found;
        }
        let unit = &units[at];
        let used: Option<Vec<_>> = (unit.dependencies.iter())
            .map(|(name, used)| Some((name, identity(units, toolchain, home, *used, known)?)))
            .collect();
        let used = used.filter(|_| unit.member.is_none() && disk::is_downloaded(&unit.root, home));
        let own = (&unit.root, &unit.invocation.cfgs, toolchain.cfgs(&unit.invocation), toolchain.release());
        *known[at].insert(used.map(|used| blake3::hash(format!("{:?}", (own, used)).as_bytes())))
    }
    let (home, mut known) = (disk::cargo_home(), vec![None; units.len()]);
    let checker = user_cache::checker_identity();
    let with_checker = |own: blake3::Hash| Some(blake3::keyed_hash(own.as_bytes(), checker.as_ref()?.as_bytes()));
    (0..units.len()).map(|at| with_checker(identity(units, toolchain, home.as_ref()?, at, &mut known)?)).collect()
}
