//! Loading a workspace, phase by phase.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use det_check_ir::{FileId, Program};

use crate::database::Database;
use crate::files::{Files, View};
use crate::graph::{Build, Graph, HASH_TABLES_PATH};
use crate::inventory::Inventory;
use crate::proc_macros::ProcMacros;
use crate::program::Analysis;
use crate::sources::{SourceFile, Sources};
use crate::stdlib::Library;
use crate::toolchain::Toolchain;
use crate::{Error, Project, Selection, build, probe, stdlib, threads};

/// A workspace whose names are resolved and whose bodies are typed.
pub struct Workspace {
    /// Locked only to be cloned, since each thread needs a clone of its own.
    db: Mutex<Database>,
    loaded: Loaded,
    timings: Vec<Timing>,
}

/// How long one phase of loading took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub phase: &'static str,
    pub duration: Duration,
}

/// What is known of a workspace outside its database.
pub(crate) struct Loaded {
    pub(crate) graph: Graph,
    pub(crate) inventory: Inventory,
    pub(crate) sources: Sources,
}

impl Workspace {
    /// Runs the build scripts, builds the proc macros and reads the source. `progress` gets a short
    /// line, such as "Compiling syn v2.0.1", whenever the work moves on.
    pub fn load(project: &Project, selection: &Selection, progress: &dyn Fn(&str)) -> Result<Workspace, Error> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let jobs = selection.jobs.unwrap_or_else(cores).max(1);
        let mut clock = Clock { last: Instant::now(), timings: Vec::new() };

        let units = build::units(project, selection, progress)?;
        let members = || units.iter().filter(|unit| unit.member.is_some());
        let sample = members().find(|unit| unit.invocation.is_check).or(members().next()).ok_or_else(|| {
            Error::new("the flags select no target of the workspace", "check the package, target and feature flags")
        })?;
        clock.lap("cargo");

        let toolchain = Toolchain::of(&sample.invocation.rustc, units.iter().map(|unit| &unit.invocation))?;
        let mut built_in = stdlib::load(&toolchain, jobs, progress)?;
        built_in.insert(HASH_TABLES_PATH.to_owned(), stdlib::stand_ins::HASH_TABLES.to_owned());
        built_in.insert(probe::PATH.to_owned(), probe::SOURCE.to_owned());
        let built_in = Arc::new(built_in);
        let proc_macros = ProcMacros::load(&units, &toolchain, &build::folder(project), jobs);
        clock.lap("toolchain");

        progress("Resolving names");
        let build = Build { project, units: &units, sample, toolchain: &toolchain, proc_macros: &proc_macros };
        let (db, loaded) = resolve_names(&built_in, &build, jobs)?;
        clock.lap("names");

        progress("Inferring types");
        loaded.inventory.infer_types(&db, &loaded.graph, jobs);
        clock.lap("types");
        Ok(Workspace { db: Mutex::new(db), loaded, timings: clock.timings })
    }

    /// Runs `analyze` on a thread with a large stack. The handles belong to this one call, except
    /// each `FileId`, which stays valid for [`file`](Workspace::file).
    pub fn with_program<R: Send>(&self, analyze: impl FnOnce(&dyn Program) -> R + Send) -> R {
        let (db, loaded) = (self.db().clone(), &self.loaded);
        threads::with_large_stack(move || ra_ap_hir_ty::attach_db(&db, || analyze(&Analysis::new(&db, loaded))))
    }

    /// The source files of the workspace's crates, sorted by path.
    pub fn sources(&self) -> &[SourceFile] {
        &self.loaded.sources.own
    }

    /// Any file that a span refers to. That may be a dependency's, for a qualifier declared there.
    pub fn file(&self, id: FileId) -> Option<SourceFile> {
        self.loaded.sources.get(&self.db(), id)
    }

    /// Every source file that has been read or looked for so far, the standard library's aside, sorted.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.db().files.inputs()
    }

    pub fn timings(&self) -> &[Timing] {
        &self.timings
    }

    fn db(&self) -> MutexGuard<'_, Database> {
        self.db.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let empty = Database::new(Files::new(Arc::default(), PathBuf::new(), View::default()));
        discard(std::mem::replace(&mut self.db(), empty));
    }
}

/// Freeing a database takes a while and a deep stack, and a process about to exit need not wait.
fn discard(db: Database) {
    _ = threads::builder().spawn(move || drop(db));
}

/// Starts again if an attempt shows that the files must be seen differently, which is rare.
fn resolve_names(built_in: &Arc<Library>, build: &Build<'_>, jobs: usize) -> Result<(Database, Loaded), Error> {
    let mut view = View::default();
    loop {
        let mut db =
            Database::new(Files::new(built_in.clone(), build.toolchain.sysroot.join("built-in"), view.clone()));
        let graph = Graph::load(&mut db, build)?;
        let (clone, earlier) = (db.clone(), view.clone());
        let (graph_seen, next) = (&graph, &mut view);
        let surveyed = threads::with_large_stack(move || {
            ra_ap_hir_ty::attach_db(&clone, || {
                let surveyed = survey(&clone, graph_seen, build.toolchain, jobs);
                next.hidden.extend(clone.watch.stopped_rules(&clone));
                surveyed
            })
        });
        let own_files = surveyed.iter().flat_map(|(_, sources)| &sources.own);
        view.with_vector_code |= own_files.into_iter().any(|file| stdlib::mentions_vector_code(&file.text));
        match surveyed {
            Ok((inventory, sources)) if view == earlier => return Ok((db, Loaded { graph, inventory, sources })),
            Err(error) if view == earlier => {
                discard(db);
                return Err(error);
            }
            _ => discard(db),
        }
    }
}

fn survey(db: &Database, graph: &Graph, toolchain: &Toolchain, jobs: usize) -> Result<(Inventory, Sources), Error> {
    let surveyed = threads::guard(|| {
        let inventory = Inventory::take(db, graph, jobs);
        Sources::collect(db, graph, &inventory, toolchain, jobs).map(|sources| (inventory, sources))
    });
    surveyed.map_err(|message| {
        let remedy = "see whether `cargo check` passes; if it does, this is a bug in the checker";
        Error::new(format!("name resolution failed: {message}"), remedy)
    })?
}

struct Clock {
    last: Instant,
    timings: Vec<Timing>,
}

impl Clock {
    fn lap(&mut self, phase: &'static str) {
        let start = std::mem::replace(&mut self.last, Instant::now());
        self.timings.push(Timing { phase, duration: self.last - start });
    }
}
