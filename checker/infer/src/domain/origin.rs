//! The places in the user's source where something starts to vary.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use det_check_ir::{Source, Span};
use serde::{Deserialize, Serialize};

use crate::archive::shared;
use crate::program::{FnId, hash_of};

/// Equal descriptions make equal origins, whichever thread made them. Their order and their hash stay the same when code
/// moves, so that an edit which only moves code leaves the result as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub(crate) struct Origin {
    /// A copy of the content's, which saves most comparisons a look at that.
    rank: u64,
    content: Arc<Ranked>,
}

#[derive(Serialize, Deserialize)]
struct Stored(#[serde(with = "shared")] Arc<Ranked>);

#[derive(Debug, Serialize, Deserialize)]
#[serde(from = "OriginDescription")]
struct Ranked {
    description: OriginDescription,
    #[serde(skip)]
    fingerprint: u64,
    /// The same without any span.
    #[serde(skip)]
    rank: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OriginDescription {
    pub(crate) source: Source,
    pub(crate) span: Span,
    pub(crate) function: FnId,
    pub(crate) kind: OriginKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
        Stored(Arc::new(description.into())).into()
    }
}

impl From<Stored> for Origin {
    fn from(Stored(content): Stored) -> Origin {
        Origin { rank: content.rank, content }
    }
}

impl From<Origin> for Stored {
    fn from(origin: Origin) -> Stored {
        Stored(origin.content)
    }
}

impl From<OriginDescription> for Ranked {
    fn from(description: OriginDescription) -> Ranked {
        let OriginDescription { source: Source { rule, order_only, name, subject }, function, kind, .. } = &description;
        let rank = hash_of((rule, order_only, name, subject.is_some(), function, kind));
        let fingerprint =
            hash_of((rank, description.span, subject, description.relayed().map(|it| it.content.fingerprint)));
        Ranked { description, fingerprint, rank }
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
        &self.content.description
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Origin) -> bool {
        self.rank == other.rank
            && (Arc::ptr_eq(&self.content, &other.content) || self.content.fingerprint == other.content.fingerprint)
    }
}

impl Eq for Origin {}

impl Ord for Origin {
    fn cmp(&self, other: &Origin) -> Ordering {
        if self.rank != other.rank || self == other {
            return self.rank.cmp(&other.rank);
        }
        (self.span, self.source.subject, self.relayed()).cmp(&(other.span, other.source.subject, other.relayed()))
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
