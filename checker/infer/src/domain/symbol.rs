//! Names for the element and the carried state of an unordered walk, and for their parts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::field::FieldIndex;
use crate::program::hash_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Symbol {
    pub(crate) id: u32,
    /// State left by earlier iterations, as opposed to this iteration's element.
    pub(crate) carried: bool,
}

/// A part of what a symbol names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct SymbolPath {
    pub(crate) symbol: Symbol,
    pub(crate) path: Path,
    /// For a part of a collection, what the key of every access so far was made of.
    pub(crate) keys: Keys,
    /// Tells apart the one-to-one functions of a part of an element, such as `n` and `n - 1`.
    pub(crate) injection: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Path(Option<Arc<[Part]>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Part {
    Field(FieldIndex),
    Element,
    /// The length, order and membership of a collection, or the variant of an enum.
    Outline,
    Aspect(Aspect),
}

/// Something that a value determines, and that is no part of its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Aspect {
    /// What a type's own `Eq` or `Ord` tells apart.
    Identity,
    /// The last part of a path.
    Name,
    /// At the start of a unique part: it is only unique within each of some runs, which come in a fixed order.
    Run,
    /// After a collection's outline: whether the guard with this number meets a key for the first time.
    Novelty(u32),
}

/// The parts that can be recovered from a key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Keys(Option<Arc<[SymbolPath]>>);

impl SymbolPath {
    pub(crate) fn whole(symbol: Symbol) -> SymbolPath {
        SymbolPath { symbol, path: Path::default(), keys: Keys::default(), injection: 0 }
    }

    pub(crate) fn injected(&self, injection: u64) -> SymbolPath {
        SymbolPath {
            injection: if injection == 0 {
                self.injection
            } else {
                hash_of((self.injection, injection)) << 1 | self.injection & 1
            },
            ..self.clone()
        }
    }

    /// A number that is an offset from the part, and so may be what the part is in another element.
    pub(crate) fn shifted(&self) -> SymbolPath {
        SymbolPath { injection: self.injection | 1, ..self.clone() }
    }

    pub(crate) fn is_shifted(&self) -> bool {
        self.injection & 1 == 1
    }

    pub(crate) fn child(&self, parts: &[Part]) -> SymbolPath {
        SymbolPath { path: self.path.extended(parts), ..self.clone() }
    }

    pub(crate) fn same_place(&self, other: &SymbolPath) -> bool {
        self.symbol == other.symbol && self.path == other.path
    }

    pub(crate) fn contains(&self, other: &SymbolPath) -> bool {
        self.symbol == other.symbol && other.path.parts().starts_with(self.path.parts())
    }

    pub(crate) fn overlaps(&self, other: &SymbolPath) -> bool {
        self.contains(other) || other.contains(self)
    }
}

impl Path {
    pub(crate) fn new(parts: &[Part]) -> Path {
        Path((!parts.is_empty()).then(|| parts.into()))
    }

    /// What is unique in the outcomes of listing a folder.
    pub(crate) fn entry_name() -> Path {
        Path::new(&[Part::Field(FieldIndex::payload(0)), Part::Aspect(Aspect::Name)])
    }

    pub(crate) fn parts(&self) -> &[Part] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(crate) fn extended(&self, parts: &[Part]) -> Path {
        if parts.is_empty() {
            return self.clone();
        }
        let all: SmallVec<[Part; 8]> = self.parts().iter().chain(parts).copied().collect();
        Path::new(&all)
    }

    /// The part that is unique within each run, if this path says that one is.
    pub(crate) fn within_runs(&self) -> Option<Path> {
        self.parts().strip_prefix(&[Part::Aspect(Aspect::Run)]).map(Path::new)
    }

    pub(crate) fn by_run(&self) -> Path {
        Path::new(&[Part::Aspect(Aspect::Run)]).extended(self.within_runs().as_ref().unwrap_or(self).parts())
    }

    pub(super) fn shorten(&mut self, length: usize) {
        if self.parts().len() > length {
            *self = Path::new(&self.parts()[..length]);
        }
    }

    pub(crate) fn overlaps(&self, other: &[Part]) -> bool {
        self.parts().starts_with(other) || other.starts_with(self.parts())
    }

    /// Whether the parts at `known` together make up the part at this path.
    pub(crate) fn is_covered_by(&self, known: &[Path]) -> bool {
        if known.iter().any(|path| self.parts().starts_with(path.parts())) {
            return true;
        }
        let below = known.iter().find_map(|path| path.parts().strip_prefix(self.parts())?.first());
        match below {
            Some(&Part::Field(field)) if field.only => (0..field.count)
                .all(|index| self.extended(&[Part::Field(FieldIndex { index, ..field })]).is_covered_by(known)),
            _ => false,
        }
    }
}

impl Keys {
    pub(crate) fn symbol_paths(&self) -> &[SymbolPath] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(crate) fn common(&self, other: &Keys) -> Keys {
        self.symbol_paths().iter().filter(|symbol_path| other.symbol_paths().contains(symbol_path)).cloned().collect()
    }

    /// The keys of an access that goes on into an inner collection. `grid[a][b]` and `grid[b][a]`
    /// have none in common.
    pub(crate) fn then(&self, inner: &Keys) -> Keys {
        let inner =
            inner.symbol_paths().iter().map(|symbol_path| symbol_path.injected(self.symbol_paths().len() as u64));
        self.symbol_paths().iter().cloned().chain(inner).collect()
    }

    pub(crate) fn paths_in(&self, symbol: Symbol) -> Vec<Path> {
        self.symbol_paths()
            .iter()
            .filter(|symbol_path| symbol_path.symbol == symbol)
            .map(|symbol_path| symbol_path.path.clone())
            .collect()
    }
}

impl FromIterator<SymbolPath> for Keys {
    fn from_iter<I: IntoIterator<Item = SymbolPath>>(symbol_paths: I) -> Keys {
        let mut symbol_paths: Vec<_> = symbol_paths.into_iter().collect();
        symbol_paths.sort();
        symbol_paths.dedup();
        Keys((!symbol_paths.is_empty()).then(|| symbol_paths.into()))
    }
}

/// Parts of elements that were compared. A part is paired with itself if it was compared with
/// something that is the same in every iteration.
pub(crate) type Pairs = Vec<(SymbolPath, SymbolPath)>;
