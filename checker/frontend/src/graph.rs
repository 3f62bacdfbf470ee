//! Turns Cargo's units into rust-analyzer's crates.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use det_check_ir::{Crate, CrateId, CrateKind};
use ra_ap_base_db::target::{Arch, TargetData};
use ra_ap_base_db::{
    AbsPathBuf, CrateBuilderId, CrateDisplayName, CrateGraphBuilder, CrateName, CrateOrigin, CrateWorkspaceData,
    DependencyBuilder, Env, FileId, LangCrateOrigin,
};
use ra_ap_cfg::CfgOptions;
use ra_ap_hir_expand::change::ChangeWithProcMacros;
use ra_ap_hir_expand::proc_macro::ProcMacrosBuilder;
use ra_ap_intern::Symbol;
use ra_ap_span::Edition;
use rustc_hash::FxHashMap;
use triomphe::Arc;

use crate::build::Unit;
use crate::database::Database;
use crate::proc_macros::ProcMacros;
use crate::toolchain::Toolchain;
use crate::{Error, Project, dependencies, outline, probe};

pub(crate) const HASH_TABLES_PATH: &str = "std_hash_tables/src/lib.rs";
pub(crate) const CFG_IF_PATH: &str = "cfg_if/src/lib.rs";

/// The crates that the workspace reaches, each after its dependencies. The probe is the last.
pub(crate) struct Graph {
    pub(crate) crates: Vec<(ra_ap_base_db::Crate, Crate)>,
    positions: FxHashMap<ra_ap_base_db::Crate, usize>,
    /// By position, the dependencies that are read whole, each with the name of its note if it can have one.
    open: FxHashMap<usize, Option<String>>,
}

/// What Cargo and the compiler said about a workspace.
pub(crate) struct Build<'a> {
    pub(crate) project: &'a Project,
    pub(crate) units: &'a [Unit],
    /// Whether each unit is a dependency that is read whole.
    pub(crate) open: &'a [bool],
    pub(crate) recipe: &'a str,
    /// A unit compiled for the target, whose platform the standard library is loaded for.
    pub(crate) sample: &'a Unit,
    pub(crate) toolchain: &'a Toolchain,
    pub(crate) proc_macros: &'a ProcMacros,
}

impl Graph {
    pub(crate) fn load(db: &mut Database, build: &Build<'_>) -> Result<Graph, Error> {
        let mut draft = Draft {
            db,
            build,
            builder: CrateGraphBuilder::default(),
            crates: Vec::new(),
            standard: FxHashMap::default(),
            of_unit: vec![None; build.units.len()],
            by_identity: FxHashMap::default(),
            expanders: ProcMacrosBuilder::default(),
            shared: Arc::new(shared_data(build)),
        };
        draft.add_standard_library();
        for (index, unit) in build.units.iter().enumerate() {
            if unit.member.is_some() {
                draft.add_unit(index)?;
            }
        }
        draft.add_probe();

        let Draft { builder, crates, expanders, of_unit, .. } = draft;
        let mut open = FxHashMap::default();
        for (at, identity) in dependencies::identities(build.units, build.toolchain).into_iter().enumerate() {
            let name = |identity: blake3::Hash| {
                let key = blake3::keyed_hash(identity.as_bytes(), build.recipe.as_bytes());
                format!("dependencies/{}-{}", build.units[at].invocation.crate_name, key.to_hex())
            };
            let position = of_unit[at].filter(|_| build.open[at]).map(|id| id.into_raw().into_u32() as usize);
            open.extend(position.map(|it| (it, identity.map(name))));
        }
        let ids = builder.clone().set_in_db(db);
        let mut change = ChangeWithProcMacros::default();
        change.set_crate_graph(builder);
        change.set_proc_macros(expanders);
        change.apply(db);
        let crates: Vec<_> = crates.into_iter().map(|(id, description)| (ids[&id], description)).collect();
        let positions = crates.iter().enumerate().map(|(position, (krate, _))| (*krate, position)).collect();
        Ok(Graph { crates, positions, open })
    }

    pub(crate) fn position(&self, krate: ra_ap_base_db::Crate) -> usize {
        self.positions[&krate]
    }

    pub(crate) fn describe(&self, krate: ra_ap_base_db::Crate) -> &Crate {
        &self.crates[self.position(krate)].1
    }

    pub(crate) fn is_open(&self, krate: ra_ap_base_db::Crate) -> bool {
        self.open.contains_key(&self.position(krate))
    }

    pub(crate) fn note_name(&self, id: CrateId) -> Option<&str> {
        self.open.get(&(id.0 as usize))?.as_deref()
    }

    /// It depends on every other crate, so every impl can be seen from it.
    pub(crate) fn probe(&self) -> ra_ap_base_db::Crate {
        self.crates[self.crates.len() - 1].0
    }

    /// The crates of the workspace, without the probe.
    pub(crate) fn members(&self) -> impl Iterator<Item = (ra_ap_base_db::Crate, &Crate)> {
        let others = self.crates[..self.crates.len() - 1].iter();
        others.filter(|(_, it)| it.in_workspace).map(|(krate, description)| (*krate, description))
    }
}

/// Units that agree on all this are one crate, as a library built for both host and target often is.
type Identity = (PathBuf, String, Vec<String>, Vec<(String, CrateBuilderId)>, Option<String>);

struct Draft<'a> {
    db: &'a Database,
    build: &'a Build<'a>,
    builder: CrateGraphBuilder,
    crates: Vec<(CrateBuilderId, Crate)>,
    standard: FxHashMap<&'static str, CrateBuilderId>,
    of_unit: Vec<Option<CrateBuilderId>>,
    by_identity: FxHashMap<Identity, CrateBuilderId>,
    expanders: ProcMacrosBuilder,
    shared: Arc<CrateWorkspaceData>,
}

/// What rust-analyzer needs to know about a crate, beyond its description.
struct Settings<'a> {
    root: FileId,
    edition: Edition,
    cfgs: &'a [String],
    env: Env,
    cwd: &'a Path,
}

impl Draft<'_> {
    fn add_standard_library(&mut self) {
        let has_tests = self.build.units.iter().any(|unit| unit.kind == CrateKind::Test);
        let parts: [(&str, &[&str]); 8] = [
            ("core", &[]),
            ("cfg_if", &["core"]),
            ("alloc", &["core"]),
            ("std_detect", &["core", "alloc", "cfg_if"]),
            ("std_hash_tables", &["core"]),
            ("std", &["core", "alloc", "std_detect", "std_hash_tables", "cfg_if"]),
            ("proc_macro", &["core", "std"]),
            ("test", &["core", "std"]),
        ];
        for (name, dependencies) in parts.into_iter().filter(|(name, _)| has_tests || *name != "test") {
            let Some(root) = self.db.files.find_built_in(&format!("{name}/src/lib.rs")) else { continue };
            let id = self.add_built_in(name, root, CrateKind::Standard);
            self.standard.insert(name, id);
            for &dependency in dependencies {
                let alias = if dependency == "std_hash_tables" { "hashbrown" } else { dependency };
                self.depend_on_standard(id, alias, dependency, true);
            }
        }
    }

    fn add_probe(&mut self) {
        let root = self.db.files.find_built_in(probe::PATH).expect("the probe is built in");
        let others: Vec<_> =
            self.crates.iter().filter(|(_, it)| it.kind != CrateKind::Standard).map(|it| it.0).collect();
        let id = self.add_built_in(probe::CRATE_NAME, root, CrateKind::Library);
        for name in ["core", "alloc", "std"] {
            self.depend_on_standard(id, name, name, true);
        }
        for (number, other) in others.into_iter().enumerate() {
            self.depend(id, &format!("other_{number}"), other, false, false);
        }
    }

    fn add_built_in(&mut self, name: &str, root: FileId, kind: CrateKind) -> CrateBuilderId {
        let (cfgs, cwd) =
            (self.build.toolchain.cfgs(&self.build.sample.invocation), &self.build.project.workspace_root);
        // Specs tell the parts of std that only some systems have as they tell features.
        let system = |cfg: &String| {
            let value = cfg.strip_prefix("target_os=").or_else(|| cfg.strip_prefix("target_family="))?;
            Some(value.trim_matches('"').to_owned())
        };
        let description = Crate {
            name: name.to_owned(),
            package: name.to_owned(),
            version: self.build.toolchain.release().to_owned(),
            features: cfgs.iter().filter_map(system).collect(),
            kind,
            in_workspace: kind != CrateKind::Standard,
            selected: false,
        };
        self.add(description, Settings { root, edition: outline::STANDARD_EDITION, cfgs, env: Env::default(), cwd })
    }

    fn add_unit(&mut self, index: usize) -> Result<CrateBuilderId, Error> {
        if let Some(id) = self.of_unit[index] {
            return Ok(id);
        }
        let unit = &self.build.units[index];
        let root = self.db.files.find(&unit.root).ok_or_else(|| {
            Error::new(
                format!("{} does not exist", unit.root.display()),
                "create it, or correct its path in Cargo.toml",
            )
        })?;
        let mut dependencies = Vec::new();
        if self.needs_dependencies(index, root) {
            for (name, dependency) in &unit.dependencies {
                dependencies.push((name.clone(), self.add_unit(*dependency)?));
            }
        }
        let (invocation, cfgs) = (&unit.invocation, self.cfgs(unit));
        let name = format!("{} {:?}", invocation.crate_name, unit.kind);
        let generated = invocation.env.get("OUT_DIR").cloned();
        let identity = (unit.root.clone(), name, cfgs.clone(), dependencies.clone(), generated);
        let id = match self.by_identity.get(&identity) {
            Some(&id) => {
                self.crates[id.into_raw().into_u32() as usize].1.selected |= self.describe(unit).selected;
                id
            }
            None => {
                let edition = invocation.edition.parse().unwrap_or(Edition::LATEST);
                let settings = Settings { root, edition, cfgs: &cfgs, env: variables_of(unit), cwd: &invocation.cwd };
                let id = self.add(self.describe(unit), settings);
                self.connect(id, unit, &dependencies);
                self.by_identity.insert(identity, id);
                id
            }
        };
        if let Some(macros) = self.build.proc_macros.of_unit(index) {
            self.expanders.insert(id, macros.clone());
        }
        self.of_unit[index] = Some(id);
        Ok(id)
    }

    /// Of someone else's proc macro only the declarations are read. They need no other crate
    /// unless they are themselves generated.
    fn needs_dependencies(&self, index: usize, root: FileId) -> bool {
        let Some(Ok(macros)) = self.build.proc_macros.of_unit(index) else { return true };
        let text = self.db.files.text(root).unwrap_or_default();
        let declared = text.lines().filter(|line| line.starts_with("#[proc_macro")).count();
        self.build.units[index].member.is_some() || declared < macros.len()
    }

    fn cfgs(&self, unit: &Unit) -> Vec<String> {
        let mut cfgs = [self.build.toolchain.cfgs(&unit.invocation), &unit.invocation.cfgs].concat();
        cfgs.extend((unit.kind == CrateKind::Test).then(|| "test".to_owned()));
        cfgs.extend((unit.kind == CrateKind::ProcMacro).then(|| "proc_macro".to_owned()));
        cfgs.sort();
        cfgs
    }

    fn describe(&self, unit: &Unit) -> Crate {
        let variable = |name: &str| unit.invocation.env.get(name).cloned().unwrap_or_default();
        let is_copy_for_host = || {
            let is_checked_too =
                |other: &Unit| other.root == unit.root && other.kind == unit.kind && other.invocation.is_check;
            !unit.invocation.is_check && self.build.units.iter().any(is_checked_too)
        };
        Crate {
            name: unit.invocation.crate_name.clone(),
            package: variable("CARGO_PKG_NAME"),
            version: variable("CARGO_PKG_VERSION"),
            features: unit.features.clone(),
            kind: unit.kind,
            in_workspace: unit.member.is_some(),
            selected: unit.member.is_some_and(|it| self.build.project.members[it].selected) && !is_copy_for_host(),
        }
    }

    fn connect(&mut self, id: CrateBuilderId, unit: &Unit, dependencies: &[(String, CrateBuilderId)]) {
        for name in ["core", "alloc", "std", "proc_macro", "test"] {
            let is_given = unit.invocation.externs.iter().any(|(given, _)| given == name);
            let is_shadowed = dependencies.iter().any(|(other, _)| other == name);
            if !is_shadowed && (name != "test" || unit.kind == CrateKind::Test) {
                self.depend_on_standard(id, name, name, is_given || matches!(name, "core" | "std"));
            }
        }
        for (name, dependency) in dependencies {
            self.depend(id, name, *dependency, true, false);
        }
    }

    fn add(&mut self, description: Crate, settings: Settings<'_>) -> CrateBuilderId {
        let name = Symbol::intern(&description.name);
        let origin = match description.kind {
            CrateKind::Standard => CrateOrigin::Lang(LangCrateOrigin::from(description.name.as_str())),
            _ if description.in_workspace => CrateOrigin::Local { repo: None, name: Some(name) },
            _ => CrateOrigin::Library { repo: None, name },
        };
        let id = self.builder.add_crate_root(
            settings.root,
            settings.edition,
            Some(CrateDisplayName::from_canonical_name(&description.name)),
            Some(description.version.clone()),
            cfg_options(settings.cfgs),
            None,
            settings.env,
            origin,
            Vec::new(),
            description.kind == CrateKind::ProcMacro,
            Arc::new(AbsPathBuf::assert_utf8(settings.cwd.to_owned())),
            self.shared.clone(),
        );
        self.crates.push((id, description));
        id
    }

    fn depend_on_standard(&mut self, from: CrateBuilderId, alias: &str, name: &str, in_prelude: bool) {
        if let Some(&to) = self.standard.get(name) {
            self.depend(from, alias, to, in_prelude, true);
        }
    }

    fn depend(&mut self, from: CrateBuilderId, name: &str, to: CrateBuilderId, in_prelude: bool, in_sysroot: bool) {
        let dependency = DependencyBuilder::with_prelude(CrateName::normalize_dashes(name), to, in_prelude, in_sysroot);
        self.builder.add_dep(from, dependency).expect("a crate is added after its dependencies");
    }
}

/// What `env!` sees. A record has only what Cargo adds to the variables that it inherits from this process.
fn variables_of(unit: &Unit) -> Env {
    let text = |(name, value): (OsString, OsString)| Some((name.into_string().ok()?, value.into_string().ok()?));
    let inherited = std::env::vars_os().filter_map(text);
    inherited.chain(unit.invocation.env.clone()).collect()
}

fn cfg_options(cfgs: &[String]) -> CfgOptions {
    let mut options = CfgOptions::default();
    for cfg in cfgs {
        match cfg.split_once('=') {
            Some((key, value)) => {
                options.insert_key_value(Symbol::intern(key.trim()), Symbol::intern(value.trim().trim_matches('"')))
            }
            None => options.insert_atom(Symbol::intern(cfg.trim())),
        }
    }
    options
}

/// The layout only serves to evaluate array lengths, for which the size of a pointer is enough.
fn shared_data(build: &Build<'_>) -> CrateWorkspaceData {
    let cfgs = build.toolchain.cfgs(&build.sample.invocation);
    let value = |key: &str| cfgs.iter().find_map(|cfg| Some(cfg.strip_prefix(key)?.trim_matches(['=', '"'])));
    let order = if value("target_endian") == Some("big") { 'E' } else { 'e' };
    let width = value("target_pointer_width").unwrap_or("64");
    let data_layout = format!("{order}-p:{width}:{width}-i64:64-i128:128").into();
    CrateWorkspaceData {
        target: Ok(TargetData { data_layout, arch: Arch::Other }),
        toolchain: build.toolchain.release().parse().ok(),
    }
}
