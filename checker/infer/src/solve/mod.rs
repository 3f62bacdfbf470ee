//! Solving summaries, and applying them at the places where a program starts.

mod contracts;
mod entries;
mod host;
mod library;
mod run;
mod solver;
mod supply;
mod witness;
mod worklist;
mod world;

pub(crate) use entries::Entries;
pub(crate) use host::{Hosts, Purpose};
pub(crate) use run::{HostShelves, run_entries, run_probe};
pub(crate) use solver::{Groups, Solver};
pub(crate) use worklist::{Solved, Tier};
