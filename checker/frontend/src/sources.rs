//! The files that spans refer to, and the faults in them that stop a check.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use det_check_ir::{FileId, Gap, Span};
use ra_ap_base_db::EditionedFileId;
use ra_ap_hir_def::nameres::diagnostics::DefDiagnosticKind;
use ra_ap_syntax::ast::HasName;
use ra_ap_syntax::{AstNode, SyntaxError};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::database::{Database, in_parallel};
use crate::files::for_parser;
use crate::graph::Graph;
use crate::inventory::Inventory;
use crate::scattered::Scattered;
use crate::toolchain::Toolchain;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFile {
    pub id: FileId,
    /// Absolute.
    pub path: PathBuf,
    /// Exactly as on disk, with any byte-order mark and carriage returns. Spans index into it.
    pub text: Arc<str>,
    /// The member that compiles it. Absent for a file outside the workspace.
    pub package: Option<String>,
    /// A selected crate compiles it.
    pub selected: bool,
}

pub(crate) struct Sources {
    /// Sorted by path, and numbered in that order.
    pub(crate) own: Vec<SourceFile>,
    own_ids: FxHashMap<ra_ap_vfs::FileId, FileId>,
    /// Numbered by their names, since threads decide which the analysis points at first.
    foreign: Mutex<Scattered<ra_ap_vfs::FileId>>,
    /// Valid syntax that the parser could not read.
    pub(crate) gaps: Vec<Gap>,
}

impl Sources {
    pub(crate) fn collect(
        db: &Database,
        graph: &Graph,
        inventory: &Inventory,
        toolchain: &Toolchain,
        jobs: usize,
    ) -> Result<Sources, Error> {
        let mut by_path = BTreeMap::new();
        for &(file, krate) in inventory.module_files.iter().chain(&inventory.included_files) {
            let (file, krate) = (file.file_id(db), graph.describe(krate));
            let entry = by_path.entry(db.files.get(file).path.clone()).or_insert((file, krate));
            if krate.selected && !entry.1.selected {
                entry.1 = krate;
            }
        }
        let mut sources =
            Sources { own: Vec::new(), own_ids: FxHashMap::default(), foreign: Mutex::default(), gaps: Vec::new() };
        for (path, (file, krate)) in by_path {
            let (id, package) = (FileId(sources.own.len() as u32), Some(krate.package.clone()));
            sources.own.push(SourceFile { id, path, text: db.files.text(file)?, package, selected: krate.selected });
            sources.own_ids.insert(file, id);
        }
        sources.check_syntax(db, inventory, toolchain, jobs)?;
        check_modules(db, inventory)?;
        Ok(sources)
    }

    pub(crate) fn is_own(&self, file: ra_ap_vfs::FileId) -> bool {
        self.own_ids.contains_key(&file)
    }

    pub(crate) fn id(&self, db: &Database, file: ra_ap_vfs::FileId) -> FileId {
        self.own_ids.get(&file).copied().unwrap_or_else(|| {
            let name = || {
                let path = &db.files.get(file).path;
                db.files.name_in_package(path).unwrap_or_else(|| path.to_string_lossy().into_owned())
            };
            FileId(self.foreign.lock().unwrap_or_else(PoisonError::into_inner).number(file, FileId::FOREIGN, name))
        })
    }

    pub(crate) fn get(&self, db: &Database, id: FileId) -> Option<SourceFile> {
        if !id.is_foreign() {
            return self.own.get(id.0 as usize).cloned();
        }
        let file = self.foreign.lock().unwrap_or_else(PoisonError::into_inner).key(id.0)?;
        let (path, text) = (db.files.get(file).path.clone(), db.files.text(file).ok()?);
        Some(SourceFile { id, path, text, package: None, selected: false })
    }

    fn check_syntax(
        &mut self,
        db: &Database,
        inventory: &Inventory,
        toolchain: &Toolchain,
        jobs: usize,
    ) -> Result<(), Error> {
        let mut files: Vec<EditionedFileId> = inventory.module_files.iter().map(|(file, _)| *file).collect();
        files.sort_by_key(|file| (self.id(db, file.file_id(db)), file.edition(db)));
        files.dedup();
        let complaints = |db: &Database, file: &EditionedFileId| {
            // Before 2021, `a#b` in a macro's input is three tokens, which is how the parser reads it anyway.
            let is_real = |error: &&SyntaxError| {
                file.edition(db).at_least_2021() || !error.to_string().starts_with("unknown literal prefix")
            };
            file.parse_errors(db).unwrap_or_default().iter().filter(is_real).cloned().collect::<Vec<_>>()
        };
        for (file, complaints) in files.iter().zip(in_parallel(db, jobs, &files, complaints)) {
            let Some(complaints) = complaints.filter(|all| !all.is_empty()) else { continue };
            let source = &self.own[self.id(db, file.file_id(db)).0 as usize];
            // The compiler decides whether the fault is the file's or rust-analyzer's.
            let edition = file.edition(db).to_string();
            if let Some((offset, message)) = toolchain.syntax_error(&for_parser(&source.text), &edition)? {
                let remedy = "correct the syntax; `cargo check` explains it in full";
                return Err(Error::at(&source.path, &source.text, offset, &format!("syntax error: {message}"), remedy));
            }
            self.gaps.extend(complaints.iter().map(|error| Gap {
                span: {
                    let range = db.files.original(file.file_id(db), error.range());
                    Span { file: source.id, start: range.start, end: range.end }
                },
                reason: format!("the checker's parser does not accept this valid syntax ({error})"),
            }));
        }
        Ok(())
    }
}

fn check_modules(db: &Database, inventory: &Inventory) -> Result<(), Error> {
    for diagnostic in inventory.roots.iter().flat_map(|root| root.def_map(db).diagnostics()) {
        let DefDiagnosticKind::UnresolvedModule { ast, candidates } = &diagnostic.kind else { continue };
        let declaration = ast.to_node(db);
        let name = declaration.name();
        let place = ast.with_value(name.as_ref().map_or(declaration.syntax(), |name| name.syntax()));
        let place = place.original_file_range_rooted(db);
        let file = place.file_id.file_id(db);
        let path = db.files.get(file).path.clone();
        let name = name.as_ref().map(ToString::to_string).unwrap_or_default();
        let candidates: Vec<PathBuf> = candidates.iter().map(|candidate| path.with_file_name(candidate)).collect();
        let (problem, remedy) = if candidates.iter().any(|candidate| candidate.is_file()) {
            (format!("module `{name}` contains itself, or is nested too deeply"), "correct its `#[path]`".to_owned())
        } else {
            let candidates: Vec<String> = candidates.iter().map(|it| it.display().to_string()).collect();
            (format!("the file of module `{name}` is missing"), format!("create {}", candidates.join(" or ")))
        };
        return Err(Error::at(
            &path,
            &db.files.text(file)?,
            db.files.original(file, place.range).start as usize,
            &problem,
            &remedy,
        ));
    }
    Ok(())
}
