//! The ties between the engine's handles, which last from run to run, and those of the front end, which do not.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::question::Question;
use crate::archive::Lazy;

/// What a run unwinds with when it finds that the kept program cannot be brought up to date.
pub(crate) struct Outdated;

pub(super) struct Links<Source, Own> {
    by_source: FxHashMap<Source, Own>,
    by_identity: FxHashMap<u64, Own>,
    /// One of the front end's handles, or else a question whose answer has one.
    sources: FxHashMap<Own, Result<Source, Lazy<Question>>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Link<Own> {
    pub(super) own: Own,
    #[serde(with = "postcard::fixint::le")]
    pub(super) identity: u64,
    /// It was first met in the answer to this.
    pub(super) question: Lazy<Question>,
}

impl<Source: Copy + Eq + Hash, Own: Copy + Eq + Hash> Links<Source, Own> {
    pub(super) fn len(&self) -> usize {
        self.sources.len()
    }

    pub(super) fn has(&self, own: Own) -> bool {
        self.sources.contains_key(&own)
    }

    pub(super) fn own(&self, source: Source) -> Option<Own> {
        self.by_source.get(&source).copied()
    }

    pub(super) fn with_identity(&self, identity: u64) -> Option<Own> {
        self.by_identity.get(&identity).copied()
    }

    pub(super) fn source(&self, own: Own) -> Result<Source, Lazy<Question>> {
        self.sources[&own].clone()
    }

    pub(super) fn add(&mut self, link: &Link<Own>) {
        self.by_identity.insert(link.identity, link.own);
        self.sources.insert(link.own, Err(link.question.clone()));
    }

    pub(super) fn tie(&mut self, source: Source, own: Own) -> Own {
        self.by_source.insert(source, own);
        self.sources.entry(own).and_modify(|known| *known = Ok(*known.as_ref().unwrap_or(&source)));
        own
    }
}

impl<Source, Own> Default for Links<Source, Own> {
    fn default() -> Self {
        Links { by_source: FxHashMap::default(), by_identity: FxHashMap::default(), sources: FxHashMap::default() }
    }
}

pub(super) fn outdated() -> ! {
    std::panic::resume_unwind(Box::new(Outdated))
}
