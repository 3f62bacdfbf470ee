//! The cures that may remove a finding, before any is tried.

use det_check_ir::edit::Edit;
use det_check_ir::{FileId, Rule, Span};
use serde::{Deserialize, Serialize};

use crate::basis::Basis;

/// What can be done about the finding with this rule and span.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub(crate) rule: Rule,
    pub(crate) span: Span,
    /// The best first.
    pub(crate) proposals: Vec<Proposal>,
    /// Why there are no others, as clauses that stand alone.
    pub(crate) obstacles: Vec<String>,
    pub basis: Basis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Cure {
    TieBreak,
    SortCollected,
    SortBeforeWalk,
    SortInWalk,
    SortedTable,
    FixedHasher,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Proposal {
    pub(crate) cure: Cure,
    pub(crate) title: String,
    /// Without those of imports, which several proposals may share.
    pub(crate) edits: Vec<Edit>,
    /// The paths whose last names the text of the edit at a span uses.
    pub(crate) needs: Vec<(Span, String)>,
    /// The imported names that the edits remove.
    pub(crate) releases: Vec<Span>,
    pub(crate) is_sure: bool,
    /// With those of imports, if that has been worked out for the files as they are.
    pub(crate) completed: Option<Vec<Edit>>,
}

/// `Err(None)` if the cure is not for code of this form, and otherwise what stands in its way.
pub(crate) type Attempt<T = Proposal> = Result<T, Option<String>>;

impl Plan {
    /// The plan without what it knows of the imports of edited files.
    pub fn after_edit_of(&self, is_edited: impl Fn(FileId) -> bool) -> Plan {
        let mut plan = self.clone();
        let touched = plan.proposals.iter_mut().filter(|it| it.edits.iter().any(|edit| is_edited(edit.span.file)));
        touched.for_each(|it| it.completed = None);
        plan
    }
}

impl Proposal {
    pub(crate) fn new(cure: Cure, title: String) -> Proposal {
        Proposal {
            cure,
            title,
            edits: Vec::new(),
            needs: Vec::new(),
            releases: Vec::new(),
            is_sure: true,
            completed: None,
        }
    }

    pub(crate) fn replace(&mut self, span: Span, text: impl Into<String>) {
        let edit = Edit { span, text: text.into() };
        if let Err(position) = self.edits.binary_search(&edit) {
            self.edits.insert(position, edit);
        }
    }

    /// The text names each of the items at `paths` once, without its path.
    pub(crate) fn replace_using(&mut self, span: Span, text: impl Into<String>, paths: &[&str]) {
        self.replace(span, text);
        self.needs.extend(paths.iter().map(|path| (span, (*path).to_owned())));
    }

    /// The same with full paths, so that it leaves the imports alone.
    pub(crate) fn qualified(&self) -> Proposal {
        let qualify = |edit: &Edit| {
            let mut paths: Vec<_> = self.needs.iter().filter(|(span, _)| *span == edit.span).map(|it| &it.1).collect();
            paths.sort();
            paths.dedup();
            let text = paths.iter().fold(edit.text.clone(), |text, path| text.replacen(last_name(path), path, 1));
            Edit { span: edit.span, text }
        };
        let edits = self.edits.iter().map(qualify).collect();
        Proposal { edits, needs: Vec::new(), releases: Vec::new(), completed: None, ..self.clone() }
    }
}

pub(crate) fn last_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

pub(crate) fn any_overlap(some: &[Edit], others: &[Edit]) -> bool {
    some.iter().any(|one| others.iter().any(|other| one.overlaps(other)))
}
