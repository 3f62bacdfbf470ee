//! From a library's interface to the operations that call it, make its arguments and look at its results.

mod builds;
mod calls;
mod closures;
mod generics;
mod instances;
mod leads;
mod parts;
mod reach;
mod spelling;
mod table;
mod types;
mod visibility;

pub use instances::{Context, survey};
