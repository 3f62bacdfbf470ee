//! The cures. Each looks at one leak, and proposes edits if the code has its form.

pub(crate) mod collected;
mod hoisting;
pub(crate) mod listing;
pub(crate) mod retype;
pub(crate) mod ties;
pub(crate) mod walk;
