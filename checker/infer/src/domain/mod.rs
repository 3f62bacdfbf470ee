//! The abstract domain: what the engine knows about a value and about memory.
//!
//! A [`Value`] follows the shape of its type and carries a [`Taint`] wherever something varies. An
//! empty taint is `Det`, a taint on the order of a sequence is `OrderNonDet`, and any other is
//! `NonDet`. Inside an unordered walk, a [`Track`] says which element or which carried state a value
//! stands for.

pub(crate) mod effort;
mod footprint;
mod forget;
mod join;
#[cfg(test)]
mod laws;
mod measure;
mod part;
mod place;
mod rebuild;
mod rewrite;
mod store;
mod taint;
mod track;
mod update;
mod value;

pub(crate) use footprint::*;
pub(crate) use measure::*;
pub(crate) use place::*;
pub(crate) use rewrite::*;
pub(crate) use store::*;
pub(crate) use taint::*;
pub(crate) use track::*;
pub(crate) use value::*;

pub(crate) fn hash_of(value: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, value)
}
