//! Turns an [`Outcome`](det_check_ir::Outcome) into what the user sees.
//!
//! [`Report::new`] applies levels, suppression comments and the baseline, and [`Report::render`]
//! gives the text of any format. The only file that this crate reads or writes is the baseline.

mod baseline;
mod comments;
mod diagnostic;
mod fixing;
mod format;
mod policy;
mod remarks;
mod report;
mod rules;
mod signatures;
mod sources;
mod text;
mod tokens;
mod wording;

#[doc(hidden)]
pub use baseline::replace_file;
pub use baseline::{Baseline, BaselineChange, BaselineError};
pub use comments::input_spans;
#[doc(hidden)]
pub use fixing::Shown;
pub use format::{Format, Style};
pub use policy::{Coverage, Level, PackagePolicy, Policy};
pub use report::Report;
pub use rules::RuleDoc;
pub use signatures::render_signatures;
pub use sources::{SourceFile, Sources};
#[doc(hidden)]
pub use text::counted;
pub use text::{nearest_name, place_in, printable};
