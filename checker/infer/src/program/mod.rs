//! The program as the engine sees it: the data of `det_check_ir`, in a form that threads can share and runs can keep.
//!
//! A [`det_check_ir::Program`] lives on one thread, and numbers its handles as it is asked. Here each
//! answer is kept for all threads, and handles are ordered by what they stand for.

mod answer;
mod body;
mod ids;
mod import;
mod item;
mod journal;
mod links;
mod question;
pub(crate) mod reads;
mod shared;
mod start;
mod tables;
mod translate;

pub(crate) use body::*;
pub(crate) use ids::*;
pub(crate) use item::*;
pub(crate) use journal::Journal;
pub(crate) use links::Outdated;
pub(crate) use shared::Program;
pub(crate) use start::Edit;
