//! The places in the user's source where something starts to vary.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use det_check_ir::{Source, Span};

use crate::program::{FnId, hash_of};

/// Equal descriptions make equal origins, whichever thread made them. Their order and their hash stay the same when code
/// moves, so that an edit which only moves code leaves the result as it is.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    fingerprint: u64,
    /// The same without any span.
    rank: u64,
    description: Arc<OriginDescription>,
}

#[derive(Clone, Debug)]
pub(crate) struct OriginDescription {
    pub(crate) source: Source,
    pub(crate) span: Span,
    pub(crate) function: FnId,
    pub(crate) kind: OriginKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum OriginKind {
    Real,
    /// Inside derived code: it moves to the first call that the user wrote.
    Derived,
    /// A thread's reads of the cell with this hash, which only count once it is raced.
    Latent(u64),
    /// What a thread receives from a channel, which is whatever reaches this latent origin.
    Relayed(Origin),
    /// The declared qualifier of a parameter, which moves to where it is read.
    Declared,
    /// Only contracts look at it, as at a `poly_det` parameter under one instantiation.
    Supposed,
}

impl From<OriginDescription> for Origin {
    fn from(description: OriginDescription) -> Origin {
        let OriginDescription { source: Source { rule, order_only, name, subject }, function, kind, .. } = &description;
        let rank = hash_of((rule, order_only, name, subject.is_some(), function, kind));
        let fingerprint = hash_of((rank, description.span, subject, description.relayed().map(|it| it.fingerprint)));
        Origin { fingerprint, rank, description: Arc::new(description) }
    }
}

impl OriginDescription {
    fn relayed(&self) -> Option<&Origin> {
        if let OriginKind::Relayed(latent) = &self.kind { Some(latent) } else { None }
    }
}

impl Deref for Origin {
    type Target = OriginDescription;

    fn deref(&self) -> &OriginDescription {
        &self.description
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Origin) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl Eq for Origin {}

impl Ord for Origin {
    fn cmp(&self, other: &Origin) -> Ordering {
        if self == other {
            return Ordering::Equal;
        }
        let places = || {
            (self.span, self.source.subject, self.relayed()).cmp(&(other.span, other.source.subject, other.relayed()))
        };
        self.rank.cmp(&other.rank).then_with(places)
    }
}

impl PartialOrd for Origin {
    fn partial_cmp(&self, other: &Origin) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.rank);
    }
}
