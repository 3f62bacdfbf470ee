//! Loading a workspace, phase by phase.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use det_check_ir::api::Api;
use det_check_ir::{FileId, Program};
use ra_ap_base_db::{EditionedFileId, SourceDatabase};

use crate::build::{Surroundings, Unit};
use crate::database::Database;
use crate::dependencies::{self, Package, Reading};
use crate::disk::{self, Content};
use crate::files::{Files, View};
use crate::graph::{Build, CFG_IF_PATH, Graph, HASH_TABLES_PATH};
use crate::inputs::{BuildInputs, Inputs, Start};
use crate::inventory::{Inventory, Shortcut};
use crate::proc_macros::{ANNOTATIONS, ProcMacros};
use crate::program::{Analysis, Loaded};
use crate::sources::{SourceFile, Sources};
use crate::stdlib::Library;
use crate::toolchain::Toolchain;
use crate::typing::Typing;
use crate::{Error, Project, Selection, build, probe, progress, stdlib, threads};

/// A workspace whose names are resolved.
pub struct Workspace {
    /// Locked only to be cloned, since each thread needs a clone of its own.
    db: Mutex<Database>,
    loaded: Loaded,
    setup: Setup,
    timings: Vec<Timing>,
}

/// How long one phase of loading took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub phase: &'static str,
    pub duration: Duration,
}

/// What a workspace was loaded with, and can be refreshed with while it still holds.
struct Setup {
    root: PathBuf,
    description: blake3::Hash,
    selection: Selection,
    reading: Option<Reading>,
    toolchain: Toolchain,
    inputs: BuildInputs,
    _proc_macros: ProcMacros,
}

impl Workspace {
    /// Runs the build scripts, builds the proc macros and reads the source. `progress` gets a short
    /// line, such as "Resolving names: 3 of 40", whenever the work moves on.
    pub fn load(project: &Project, selection: &Selection, progress: &dyn Fn(&str)) -> Result<Workspace, Error> {
        Workspace::load_with(project, selection, None, None, progress)
    }

    /// The same, with the bodies of dependencies if `reading` asks for them.
    #[doc(hidden)]
    pub fn load_with(
        project: &Project,
        selection: &Selection,
        reading: Option<Reading>,
        shortcut: Option<&Shortcut>,
        progress: &dyn Fn(&str),
    ) -> Result<Workspace, Error> {
        let jobs = selection.threads();
        let mut clock = Clock::start();

        let surroundings = Surroundings::of(project);
        let start = Start::now(project, &surroundings);
        let units = build::units(project, selection, &surroundings, progress)?;
        let sample = build::sample(&units).ok_or_else(|| {
            Error::new("the flags select no target of the workspace", "check the package, target and feature flags")
        })?;
        clock.lap("cargo");

        progress("Loading the toolchain and the proc macros");
        let toolchain = Toolchain::of(&sample.invocation.rustc, units.iter().map(|unit| &unit.invocation))?;
        let inputs = BuildInputs::take(project, &units, &toolchain, &start);
        let mut built_in = stdlib::load(&toolchain, jobs, progress)?;
        built_in.insert(HASH_TABLES_PATH.to_owned(), stdlib::stand_ins::HASH_TABLES.to_owned());
        built_in.insert(CFG_IF_PATH.to_owned(), stdlib::stand_ins::CFG_IF.to_owned());
        built_in.insert(probe::PATH.to_owned(), probe::SOURCE.to_owned());
        let built_in = Arc::new(built_in);
        let proc_macros = ProcMacros::load(&units, &toolchain, &build::folder(project), jobs)?;
        clock.lap("toolchain");

        let (open, recipe) =
            (&dependencies::open_units(&units, reading.as_ref()), reading.as_ref().map_or("", |it| &it.recipe));
        let build =
            Build { project, units: &units, open, recipe, sample, toolchain: &toolchain, proc_macros: &proc_macros };
        let (db, loaded) = resolve_names(&built_in, &build, shortcut, jobs, progress)?;

        clock.lap("names");
        let setup = Setup {
            root: project.workspace_root.clone(),
            description: project.description,
            selection: selection.clone(),
            reading,
            toolchain,
            inputs,
            _proc_macros: proc_macros,
        };
        Ok(Workspace { db: Mutex::new(db), loaded, setup, timings: clock.timings })
    }

    /// Catches up with the disk, and keeps whatever the edits cannot have affected. After an error
    /// the workspace answers for older files, until it is refreshed again.
    pub fn refresh(&mut self, project: &Project, selection: &Selection, progress: &dyn Fn(&str)) -> Result<(), Error> {
        self.refresh_with(project, selection, self.setup.reading.clone(), None, progress)
    }

    #[doc(hidden)]
    pub fn refresh_with(
        &mut self,
        project: &Project,
        selection: &Selection,
        reading: Option<Reading>,
        shortcut: Option<&Shortcut>,
        progress: &dyn Fn(&str),
    ) -> Result<(), Error> {
        let Setup { root, description, selection: selected, reading: read, .. } = &self.setup;
        let is_same_project =
            (root, description, selected, read) == (&project.workspace_root, &project.description, selection, &reading);
        if !(is_same_project && self.refresh_in_place(project, shortcut, progress)?) {
            *self = Workspace::load_with(project, selection, reading, shortcut, progress)?;
        }
        Ok(())
    }

    /// Runs `analyze` on a thread with a large stack, while the other threads type the bodies that it
    /// will ask for. The handles belong to this one call, except each `FileId`, which stays valid for
    /// [`file`](Workspace::file).
    pub fn with_program<R: Send>(&self, analyze: impl FnOnce(&dyn Program) -> R + Send) -> R {
        self.with_api(|api| analyze(api))
    }

    /// The same, for questions about what libraries export.
    #[doc(hidden)]
    pub fn with_api<R: Send>(&self, analyze: impl FnOnce(&dyn Api) -> R + Send) -> R {
        self.answer(self.setup.selection.threads() - 1, analyze)
    }

    /// The same, where no body is typed before it is asked for.
    #[doc(hidden)]
    pub fn with_few_bodies<R: Send>(&self, analyze: impl FnOnce(&dyn Program) -> R + Send) -> R {
        self.answer(0, |api| analyze(api))
    }

    fn answer<R: Send>(&self, helpers: usize, analyze: impl FnOnce(&dyn Api) -> R + Send) -> R {
        let (db, loaded, jobs) = (self.db().clone(), &self.loaded, self.setup.selection.threads());
        let (ahead, typing) = (db.clone(), &Typing::new(&loaded.inventory));
        std::thread::scope(|scope| {
            scope.spawn(move || typing.run_ahead(&ahead, helpers));
            let run = move || ra_ap_hir_ty::attach_db(&db, || analyze(&Analysis::new(&db, loaded, typing, jobs)));
            let result = threads::with_large_stack(run);
            typing.stop();
            result
        })
    }

    /// The source files of the workspace's crates, sorted by path.
    pub fn sources(&self) -> &[SourceFile] {
        &self.loaded.sources.own
    }

    /// Any file that a span refers to. That may be a dependency's, for a qualifier declared there.
    pub fn file(&self, id: FileId) -> Option<SourceFile> {
        self.loaded.sources.get(&self.db(), id)
    }

    /// What the answers so far depend on. A question can read further files, so ask this last.
    pub fn inputs(&self) -> Inputs {
        let files = self.db().files.clone();
        Inputs::new(files.inputs(), self.setup.inputs.clone(), files.variables())
    }

    /// The edition of each of the workspace's modules that has only one. Empty if only the compiler can vouch for the code.
    #[doc(hidden)]
    pub fn editions(&self) -> BTreeMap<FileId, String> {
        let (db, Loaded { inventory, sources, .. }) = (&*self.db(), &self.loaded);
        let edition =
            |(file, _): &(EditionedFileId, _)| (sources.id(db, file.file_id(db)), file.edition(db).to_string());
        let all: BTreeSet<_> =
            inventory.module_files.iter().filter(|_| !inventory.may_not_compile).map(edition).collect();
        let included: BTreeSet<_> = inventory.included_files.iter().map(|it| edition(it).0).collect();
        let all = Vec::from_iter(all.into_iter().filter(|(file, _)| !included.contains(file)));
        all.chunk_by(|one, other| one.0 == other.0).filter(|it| it.len() == 1).map(|it| it[0].clone()).collect()
    }

    #[doc(hidden)]
    pub fn shortcut(&self) -> Shortcut {
        Shortcut { notable_bodies: self.loaded.inventory.notable_bodies.clone(), edited_files: BTreeSet::new() }
    }

    /// Fails if there are signs that the code does not compile, and the compiler agrees.
    #[doc(hidden)]
    pub fn confirm(&self, project: &Project, progress: &dyn Fn(&str)) -> Result<(), Error> {
        if self.loaded.inventory.may_not_compile {
            build::confirm(project, &self.setup.selection, progress)
        } else {
            Ok(())
        }
    }

    #[doc(hidden)]
    pub fn warning(&self) -> Option<String> {
        self.setup.toolchain.warning()
    }

    pub fn timings(&self) -> &[Timing] {
        &self.timings
    }

    /// False if more has changed than the text of some files.
    fn refresh_in_place(
        &mut self,
        project: &Project,
        shortcut: Option<&Shortcut>,
        progress: &dyn Fn(&str),
    ) -> Result<bool, Error> {
        let Setup { selection, toolchain, inputs, .. } = &mut self.setup;
        let (mut clock, jobs) = (Clock::start(), selection.threads());
        let db = self.db.get_mut().unwrap_or_else(PoisonError::into_inner);
        let Some(current) = inputs.brought_up_to_date(project, selection, progress)? else { return Ok(false) };
        clock.lap("cargo");

        let sources = db.files.inputs();
        let is_source = |path: &Path| path.extension().is_some_and(|it| it == "rs") && sources.contains_key(path);
        let editable =
            sources.iter().filter(|(path, _)| db.files.view.with_whole_downloads || !db.files.is_downloaded(path));
        let edited: Vec<_> = editable.filter(|(path, content)| !content.is_at(path)).collect();
        // The database does not record which answers rest on the existence of a file.
        let is_edit = |(path, content): &(&PathBuf, &Content)| path.is_file() && matches!(content, Content::Text(_));
        if !current.expands_like(inputs, is_source) || !edited.iter().all(is_edit) || !db.files.view.hidden.is_empty() {
            return Ok(false);
        }
        *inputs = current;
        db.watch.reset();
        for (path, _) in edited {
            if let Some(id) = db.files.forget(path) {
                let (files, durability) = (&db.files, db.files.durability(path));
                let text = threads::with_large_stack(|| files.parser_text(id));
                db.set_file_text_with_durability(id, &text, durability);
            }
        }
        let (surveyed, view) = survey(db, &self.loaded.graph, toolchain, shortcut, jobs, progress);
        if view != db.files.view {
            // The database has seen an expansion stopped, so no later edit may be applied to it.
            self.setup.description = blake3::hash(&[]);
            return Ok(false);
        }
        (self.loaded.inventory, self.loaded.sources) = surveyed?;

        clock.lap("names");
        self.timings = clock.timings;
        Ok(true)
    }

    fn db(&self) -> MutexGuard<'_, Database> {
        self.db.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let empty = Database::new(Files::new(Arc::default(), PathBuf::new(), Vec::new(), Vec::new(), View::default()));
        discard(std::mem::replace(&mut self.db(), empty));
    }
}

/// Freeing a database takes a while and a deep stack, and a process about to exit need not wait.
fn discard(db: Database) {
    _ = threads::builder().spawn(move || drop(db));
}

/// Starts again if an attempt shows that the files must be seen differently, which is rare.
fn resolve_names(
    built_in: &Arc<Library>,
    build: &Build<'_>,
    shortcut: Option<&Shortcut>,
    jobs: usize,
    progress: &dyn Fn(&str),
) -> Result<(Database, Loaded), Error> {
    let home = disk::cargo_home();
    let is_shown = |unit: &Unit| {
        let is_annotations = |&(_, index): &(String, usize)| build.units[index].invocation.crate_name == ANNOTATIONS;
        unit.member.is_some() || unit.dependencies.iter().any(is_annotations)
    };
    let downloads =
        build.units.iter().filter(|it| home.as_ref().is_some_and(|home| disk::is_downloaded(&it.root, home)));
    let generated: Vec<PathBuf> =
        downloads.clone().filter_map(|it| it.invocation.env.get("OUT_DIR")).map(PathBuf::from).collect();
    let open: Vec<_> =
        build.units.iter().zip(build.open).filter(|(_, is_open)| **is_open).map(|(it, _)| Package::of(it)).collect();
    let mut view = View { with_whole_downloads: downloads.clone().any(is_shown), ..View::default() };
    loop {
        let mut db = Database::new(Files::new(
            built_in.clone(),
            build.toolchain.sysroot.join("built-in"),
            generated.clone(),
            open.clone(),
            view.clone(),
        ));
        let graph = Graph::load(&mut db, build)?;
        let (surveyed, next) = survey(&db, &graph, build.toolchain, shortcut, jobs, progress);
        let is_final = std::mem::replace(&mut view, next) == view;
        match surveyed {
            Ok((inventory, sources)) if is_final => return Ok((db, Loaded { graph, inventory, sources })),
            Err(error) if is_final => {
                discard(db);
                return Err(error);
            }
            _ => discard(db),
        }
    }
}

/// Also tells how the files should be seen, which may not be how the database sees them.
fn survey(
    db: &Database,
    graph: &Graph,
    toolchain: &Toolchain,
    shortcut: Option<&Shortcut>,
    jobs: usize,
    progress: &dyn Fn(&str),
) -> (Result<(Inventory, Sources), Error>, View) {
    let (db, mut view) = (db.clone(), db.files.view.clone());
    progress::relay(progress, move |reporter| {
        ra_ap_hir_ty::attach_db(&db, || {
            let surveyed = threads::guard(|| {
                let inventory = Inventory::take(&db, graph, shortcut, jobs, reporter);
                Sources::collect(&db, graph, &inventory, toolchain, jobs).map(|sources| (inventory, sources))
            });
            let surveyed = surveyed.unwrap_or_else(|message| {
                let remedy = "see whether `cargo check` passes; if it does, this is a bug in the checker";
                Err(Error::new(format!("name resolution failed: {message}"), remedy))
            });
            view.hidden.extend(db.watch.stopped_rules(&db, &db.files));
            for file in surveyed.iter().flat_map(|(_, sources)| &sources.own) {
                view.with_vector_code |= stdlib::mentions_vector_code(&file.text);
                view.with_whole_downloads |= db.files.belongs_to_download(&file.path);
            }
            (surveyed, view)
        })
    })
}

struct Clock {
    last: Instant,
    timings: Vec<Timing>,
}

impl Clock {
    fn start() -> Clock {
        Clock { last: Instant::now(), timings: Vec::new() }
    }

    fn lap(&mut self, phase: &'static str) {
        let start = std::mem::replace(&mut self.last, Instant::now());
        self.timings.push(Timing { phase, duration: self.last - start });
    }
}
