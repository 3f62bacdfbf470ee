//! Finding out what a call runs.

pub(crate) mod callable;
pub(crate) mod dispatch;
