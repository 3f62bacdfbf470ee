//! The reporter, driven by outcomes that are built by hand.

mod baseline;
mod comments;
mod formats;
mod levels;
mod robustness;
mod rules;
mod scene;
mod wording;
