//! The one grammar of the qualifier attributes, shared by the macros, the specs and the checker.

/// One attribute, or one argument of `of(..)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Qualifier {
    pub level: Level,
    /// The qualifiers of the elements: none if `of` is absent, two for a map.
    pub of: Vec<Qualifier>,
}

/// What a qualifier says about the value itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    Fixed(Determinism),
    Poly(Poly),
}

/// The lattice `Det <: OrderNonDet <: NonDet`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Determinism {
    Det,
    OrderNonDet,
    NonDet,
}

/// The forms of `poly_det`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Poly {
    Plain,
    Up,
    Down,
    Shuffle,
    Use,
    NoOrderNonDet,
    UseNoOrderNonDet,
}
