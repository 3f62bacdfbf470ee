//! What a value stands for inside an unordered walk.
//!
//! The walk names its element, and each place that its body writes, with a [`Symbol`]. The body then
//! runs once on those names. At its end, each written place says how it relates to what the previous
//! iteration left there, and that decides whether the iterations commute.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use det_check_ir::Span;
pub(crate) use det_check_ir::spec::Family;
use smallvec::SmallVec;

use super::{EMPTY, Field, Label, Taint, hash_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Symbol {
    pub(crate) id: u32,
    /// State left by earlier iterations, as opposed to this iteration's element.
    pub(crate) carried: bool,
}

/// A part of what a symbol names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Ident {
    pub(crate) symbol: Symbol,
    pub(crate) path: Path,
    /// For a part of a collection, what the key of every access so far was made of.
    pub(crate) keys: Keys,
    /// Tells apart the one-to-one functions of a part of an element, such as `n` and `n - 1`.
    pub(crate) twist: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Path(Option<Rc<[Part]>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Part {
    Field(Field),
    Element,
    /// The length, order and membership of a collection, or the variant of an enum.
    Outline,
}

/// The parts that can be recovered from a key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Keys(Option<Rc<[Ident]>>);

/// The value is `base` after `change`. The operands of the change are in the value's own taint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Track {
    pub(crate) base: Ident,
    pub(crate) change: Change,
    /// What decides a value of which only the first or the last one written survives.
    pub(crate) chosen: Taint,
    pub(crate) token: Token,
    /// For a collection, what the key of every insertion and removal was made of.
    pub(crate) members: Keys,
    /// The collection remembers the order of the changes.
    pub(crate) reorders: bool,
    pub(crate) at: Whereabouts,
}

/// Where a change was made. Like a trace, it takes no part in equality.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Whereabouts(pub(crate) Option<Span>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Change {
    None,
    /// A one-to-one function of an element.
    Image,
    /// Updates of one family, which commute with each other.
    Commute(Family),
    Grow {
        once: bool,
    },
    Shrink,
    /// Set if it was absent.
    Fill,
    Overwrite {
        always: bool,
    },
    Tangled,
}

/// Tells whether two events are the same up to their labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Token {
    #[default]
    Nothing,
    Constant(u64),
    /// Whatever one expression, which is not in an inner loop, evaluates to.
    Site(u64),
    Varies,
}

pub(super) const LONGEST_PATH: usize = 6;

impl Ident {
    pub(crate) fn whole(symbol: Symbol) -> Ident {
        Ident { symbol, path: Path::default(), keys: Keys::default(), twist: 0 }
    }

    pub(crate) fn twisted(&self, twist: u64) -> Ident {
        Ident { twist: if twist == 0 { self.twist } else { hash_of((self.twist, twist)) }, ..self.clone() }
    }

    pub(crate) fn child(&self, parts: &[Part]) -> Ident {
        Ident { path: self.path.extended(parts), ..self.clone() }
    }

    pub(crate) fn same_place(&self, other: &Ident) -> bool {
        self.symbol == other.symbol && self.path == other.path
    }

    pub(crate) fn contains(&self, other: &Ident) -> bool {
        self.symbol == other.symbol && other.path.parts().starts_with(self.path.parts())
    }

    pub(crate) fn overlaps(&self, other: &Ident) -> bool {
        self.contains(other) || other.contains(self)
    }
}

impl Path {
    pub(crate) fn new(parts: &[Part]) -> Path {
        Path((!parts.is_empty()).then(|| parts.into()))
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
                .all(|index| self.extended(&[Part::Field(Field { index, ..field })]).is_covered_by(known)),
            _ => false,
        }
    }
}

impl Keys {
    pub(crate) fn idents(&self) -> &[Ident] {
        self.0.as_deref().unwrap_or_default()
    }

    pub(crate) fn common(&self, other: &Keys) -> Keys {
        self.idents().iter().filter(|ident| other.idents().contains(ident)).cloned().collect()
    }

    /// The keys of an access that goes on into an inner collection. `grid[a][b]` and `grid[b][a]`
    /// have none in common.
    pub(crate) fn then(&self, inner: &Keys) -> Keys {
        let inner = inner.idents().iter().map(|ident| ident.twisted(self.idents().len() as u64));
        self.idents().iter().cloned().chain(inner).collect()
    }

    pub(crate) fn paths_in(&self, symbol: Symbol) -> Vec<Path> {
        self.idents().iter().filter(|ident| ident.symbol == symbol).map(|ident| ident.path.clone()).collect()
    }
}

impl FromIterator<Ident> for Keys {
    fn from_iter<I: IntoIterator<Item = Ident>>(idents: I) -> Keys {
        let mut idents: Vec<_> = idents.into_iter().collect();
        idents.sort();
        idents.dedup();
        Keys((!idents.is_empty()).then(|| idents.into()))
    }
}

impl Track {
    pub(crate) fn of(base: Ident) -> Track {
        Track {
            base,
            change: Change::None,
            chosen: Taint::NONE,
            token: Token::Nothing,
            members: Keys::default(),
            reorders: false,
            at: Whereabouts(None),
        }
    }

    pub(crate) fn is_carried(&self) -> bool {
        self.base.symbol.carried
    }

    /// What the keys of all the changes were made of.
    pub(crate) fn keys(&self) -> Keys {
        self.base.keys.then(&self.members)
    }

    /// The element's part can be recovered from the value.
    pub(crate) fn is_exact(&self) -> bool {
        !self.is_carried() && matches!(self.change, Change::None | Change::Image)
    }

    /// What reading the given part of the value depends on.
    pub(crate) fn reads(&self, parts: &[Part], keys: Option<&Keys>) -> Taint {
        if self.change == (Change::Overwrite { always: true }) {
            return Taint::NONE;
        }
        let divisible = self.change != Change::Image && self.base.path.parts().len() < LONGEST_PATH;
        let mut ident = if divisible { self.base.child(parts) } else { self.base.clone() };
        if let Some(keys) = keys.filter(|_| self.is_carried()) {
            ident.keys = ident.keys.then(keys);
        }
        Taint::of(Label::Part(ident))
    }

    /// The track of a part of the value, if it has one of its own.
    pub(crate) fn child(&self, part: Part) -> Option<Track> {
        let exact = self.change == Change::None && part != Part::Element;
        // Carried state keeps its track at any depth, or a write there would go unseen.
        if !(self.is_carried() || (exact && self.base.path.parts().len() < LONGEST_PATH)) {
            return None;
        }
        let base = self.base.child(&[part]);
        Some(match self.change {
            Change::Grow { .. } | Change::Shrink => Track::of(base),
            Change::Fill if self.token == Token::Constant(EMPTY) => Track::of(base),
            Change::Tangled => Track {
                base: Ident { keys: self.keys(), ..base },
                members: Keys::default(),
                reorders: false,
                ..self.clone()
            },
            _ => Track { base, reorders: false, ..self.clone() },
        })
    }

    /// This track after the further change that `next` describes. Only `next`'s keys count of its base.
    pub(crate) fn then(&self, next: &Track) -> Track {
        use Change::*;
        match (self.change, next.change) {
            (_, None) => self.clone(),
            (Grow { .. }, Grow { .. }) => self.merged(next, Grow { once: false }),
            (_, Overwrite { always: true }) => Track {
                base: Ident { keys: self.shared_keys(next, |it| &it.base.keys), ..self.base.clone() },
                ..next.clone()
            },
            (Overwrite { always: true }, _) => {
                Track { token: Token::Varies, ..self.merged(next, Overwrite { always: true }) }
            }
            (None, change) => self.merged(next, change),
            (first, second) => self.merged(next, first.either(second)),
        }
    }

    /// The track of a value that is one or the other. Both have the same base.
    pub(crate) fn join(&self, other: &Track) -> Option<Track> {
        if self == other {
            return Some(self.clone());
        }
        (self.is_carried() && self.base.same_place(&other.base))
            .then(|| self.merged(other, self.change.either(other.change)))
    }

    fn merged(&self, other: &Track, change: Change) -> Track {
        Track {
            base: Ident { keys: self.shared_keys(other, |it| &it.base.keys), ..self.base.clone() },
            change,
            chosen: self.chosen.union(&other.chosen),
            token: self.token.merge(other.token),
            members: self.shared_keys(other, |it| &it.members),
            reorders: self.reorders || other.reorders,
            at: Whereabouts(other.at.0.or(self.at.0)),
        }
    }

    fn shared_keys(&self, other: &Track, of: fn(&Track) -> &Keys) -> Keys {
        match (self.change == Change::None, other.change == Change::None) {
            (true, false) => of(other).clone(),
            (false, true) => of(self).clone(),
            _ => of(self).common(of(other)),
        }
    }
}

impl Change {
    fn either(self, other: Change) -> Change {
        use Change::*;
        match (self, other) {
            (Overwrite { always: a }, Overwrite { always: b }) => Overwrite { always: a && b },
            (Overwrite { .. }, None | Fill) | (None | Fill, Overwrite { .. }) => Overwrite { always: false },
            (Grow { once: a }, Grow { once: b }) => Grow { once: a && b },
            (None, change) | (change, None) | (Fill, change) | (change, Fill) => change,
            (a, b) if a == b => a,
            _ => Tangled,
        }
    }
}

impl Token {
    /// Both events happen, in no particular order.
    pub(crate) fn merge(self, other: Token) -> Token {
        match (self, other) {
            (Token::Nothing, token) | (token, Token::Nothing) => token,
            _ => self.either(other),
        }
    }

    pub(crate) fn either(self, other: Token) -> Token {
        if self == other { self } else { Token::Varies }
    }

    /// One event follows the other.
    pub(crate) fn then(self, next: Token) -> Token {
        match (self, next) {
            (Token::Nothing, token) | (token, Token::Nothing) => token,
            (Token::Varies, _) | (_, Token::Varies) => Token::Varies,
            (Token::Constant(a), Token::Constant(b)) => Token::Constant(hash_of((a, b))),
            _ => Token::Site(hash_of((self, next))),
        }
    }

    /// The event as seen from the call, or the loop, that it happens in.
    pub(crate) fn within(self, outer: Token) -> Token {
        match self {
            Token::Site(_) => outer.then(self),
            _ => self,
        }
    }
}

impl PartialEq for Whereabouts {
    fn eq(&self, _: &Whereabouts) -> bool {
        true
    }
}

impl Eq for Whereabouts {}

impl Hash for Whereabouts {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
