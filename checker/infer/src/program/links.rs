//! The ties between the engine's handles, which last from run to run, and those of the front end, which do not.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::question::Question;
use crate::archive::Lazy;

/// What a run unwinds with when it finds that the kept program cannot be brought up to date.
pub(crate) struct Outdated;

/// How a run stands to others.
#[derive(PartialEq)]
pub(super) enum Lineage {
    First,
    Later,
    /// It is a first run, and no other can go on from it.
    Broken,
}

pub(super) struct Links<Source, Own> {
    by_source: FxHashMap<Source, Own>,
    by_identity: FxHashMap<u64, Own>,
    /// One of the front end's handles, or else a question whose answer has one.
    sources: FxHashMap<Own, Result<Source, Lazy<Question>>>,
    added: Vec<Link<Own>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Link<Own> {
    own: Own,
    #[serde(with = "postcard::fixint::le")]
    identity: u64,
    /// It was first met in the answer to this.
    question: Lazy<Question>,
}

impl Lineage {
    /// For when an identity turns out to stand for something else than it did.
    pub(super) fn break_off(&mut self) {
        *self = if *self == Lineage::Later { outdated() } else { Lineage::Broken };
    }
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

    /// The handle that an earlier run has given to an item which this one has not met yet.
    pub(super) fn find(&self, identity: u64, lineage: &mut Lineage) -> Option<Own> {
        let known = self.with_identity(identity)?;
        let is_taken = self.sources[&known].is_ok();
        if is_taken {
            lineage.break_off();
        }
        (!is_taken).then_some(known)
    }

    pub(super) fn source(&self, own: Own) -> Result<Source, Lazy<Question>> {
        self.sources[&own].clone()
    }

    pub(super) fn add(&mut self, link: &Link<Own>) {
        self.by_identity.insert(link.identity, link.own);
        self.sources.insert(link.own, Err(link.question.clone()));
    }

    /// For a new handle.
    pub(super) fn link(&mut self, source: Source, own: Own, identity: u64, question: &Lazy<Question>) -> Own {
        let link = Link { own, identity, question: question.clone() };
        self.add(&link);
        self.added.push(link);
        self.tie(source, own)
    }

    pub(super) fn take_added(&mut self) -> Vec<Link<Own>> {
        std::mem::take(&mut self.added)
    }

    pub(super) fn tie(&mut self, source: Source, own: Own) -> Own {
        self.by_source.insert(source, own);
        self.sources.entry(own).and_modify(|known| *known = Ok(*known.as_ref().unwrap_or(&source)));
        own
    }
}

impl<Source, Own> Default for Links<Source, Own> {
    fn default() -> Self {
        let (by_source, by_identity, sources, added) = Default::default();
        Links { by_source, by_identity, sources, added }
    }
}

pub(super) fn outdated() -> ! {
    std::panic::resume_unwind(Box::new(Outdated))
}
