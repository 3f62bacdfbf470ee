//! The database in which rust-analyzer keeps what it has computed.

use std::fmt;
use std::sync::Arc;

use ra_ap_base_db::{
    AnchoredPath, CratesMap, FileId, FileSet, FileSourceRootInput, FileText, Nonce, SourceDatabase, SourceRoot,
    SourceRootId, SourceRootInput, VfsPath,
};
use ra_ap_syntax::TextSize;
use salsa::{Durability, Setter};

use crate::files::Files;
use crate::runaway::Watch;
use crate::threads;

/// A clone shares everything, and may go to another thread.
#[salsa::db]
#[derive(Clone)]
pub(crate) struct Database {
    storage: salsa::Storage<Self>,
    pub(crate) files: Arc<Files>,
    pub(crate) watch: Arc<Watch>,
    crates: triomphe::Arc<CratesMap>,
    nonce: Nonce,
}

impl Database {
    pub(crate) fn new(files: Files) -> Database {
        let watch = Arc::<Watch>::default();
        let observer = watch.clone();
        let mut db = Database {
            storage: salsa::Storage::new(Some(Box::new(move |event| observer.observe(event)))),
            watch,
            files: Arc::new(files),
            crates: triomphe::Arc::default(),
            nonce: Nonce::new(),
        };
        ra_ap_base_db::set_all_crates_with_durability(&mut db, [], Durability::HIGH);
        ra_ap_hir_def::set_expand_proc_attr_macros(&mut db, true);
        db
    }
}

/// Gives `None` for each item whose work panics.
pub(crate) fn in_parallel<T: Sync, R: Send>(
    db: &Database,
    jobs: usize,
    items: &[T],
    work: impl Fn(&Database, &T) -> R + Sync,
) -> Vec<Option<R>> {
    threads::map(jobs, db.clone(), items, |db, item| {
        threads::guard(|| ra_ap_hir_ty::attach_db(db, || work(db, item))).ok()
    })
}

#[salsa::db]
impl salsa::Database for Database {}

/// Each file is a source root of its own, which serves only to tell proc macros its path.
#[salsa::db]
impl SourceDatabase for Database {
    fn file_text(&self, id: FileId) -> FileText {
        let file = self.files.get(id);
        *file.input.get_or_init(|| {
            let text = self.files.parser_text(id).as_str().into();
            FileText::builder(text, id).durability(self.files.durability(&file.path)).new(self)
        })
    }

    fn resolve_path(&self, path: AnchoredPath<'_>) -> Option<FileId> {
        self.files.find(&self.files.get(path.anchor).path.parent()?.join(path.path))
    }

    fn set_file_text(&mut self, id: FileId, text: &str) {
        self.set_file_text_with_durability(id, text, Durability::LOW);
    }

    fn set_file_text_with_durability(&mut self, id: FileId, text: &str, durability: Durability) {
        self.file_text(id).set_text(self).with_durability(durability).to(text.into());
    }

    fn source_root(&self, root: SourceRootId) -> SourceRootInput {
        let (id, mut set) = (FileId::from_raw(root.0), FileSet::default());
        set.insert(id, VfsPath::new_real_path(self.files.get(id).path.to_string_lossy().into_owned()));
        SourceRootInput::new(self, triomphe::Arc::new(SourceRoot::new_local(set)))
    }

    fn file_source_root(&self, id: FileId) -> FileSourceRootInput {
        FileSourceRootInput::new(self, SourceRootId(id.index()))
    }

    fn set_file_source_root_with_durability(&mut self, _: FileId, _: SourceRootId, _: Durability) {}

    fn set_source_root_with_durability(&mut self, _: SourceRootId, _: triomphe::Arc<SourceRoot>, _: Durability) {}

    fn crates_map(&self) -> triomphe::Arc<CratesMap> {
        self.crates.clone()
    }

    fn nonce_and_revision(&self) -> (Nonce, salsa::Revision) {
        (self.nonce, salsa::plumbing::current_revision(self))
    }

    fn line_column(&self, id: FileId, offset: TextSize) -> Result<(u32, u32), ()> {
        let text = self.files.text(id).map_err(drop)?;
        let before = text.get(..offset.into()).ok_or(())?;
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Ok((before.matches('\n').count() as u32, (before.len() - line_start) as u32))
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Database")
    }
}
