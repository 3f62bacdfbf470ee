//! The abstract domain: what the engine knows about a value and about memory.
//!
//! A [`Value`] follows the shape of its type and carries a [`Taint`] wherever something varies. An
//! empty taint is `Det`, a taint on the order of a sequence is `OrderNonDet`, and any other is
//! `NonDet`. What a function is given is not known, so values and taints name it by [`InputPath`].
//! Inside an unordered walk, a [`Symbolic`] says which element or which carried state a value stands for.

mod dependence;
mod fact;
mod field;
mod fit;
mod forget;
mod input;
mod join;
#[cfg(test)]
mod laws;
mod measure;
mod ordering;
mod origin;
mod part;
mod place;
mod reach;
mod rebuild;
mod rewrite;
mod store;
mod symbol;
mod symbolic;
mod taint;
mod trace;
mod update;
mod value;
mod widen;

pub(crate) use dependence::*;
pub(crate) use fact::*;
pub(crate) use field::*;
pub(crate) use input::*;
pub(crate) use measure::*;
pub(crate) use ordering::*;
pub(crate) use origin::*;
pub(crate) use place::*;
pub(crate) use reach::*;
pub(crate) use rewrite::*;
pub(crate) use store::*;
pub(crate) use symbol::*;
pub(crate) use symbolic::*;
pub(crate) use taint::*;
pub(crate) use trace::*;
pub(crate) use value::*;
