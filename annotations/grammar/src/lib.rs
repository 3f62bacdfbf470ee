//! The one grammar of the qualifier attributes, shared by the macros, the specs and the checker.
//!
//! ```text
//! qualifier = name [ "(" argument, .. ")" ]
//! name      = "det" | "order_nondet" | "nondet" | "poly_det"
//! argument  = "of" "(" qualifier, .. ")"
//!           | "up" | "down" | "shuffle" | "use" | "no_order_nondet"      (on `poly_det` only)
//! ```
//!
//! Only `use` and `no_order_nondet` combine. Whether a qualifier suits its type, the number of
//! qualifiers in `of` included, is the checker's question.

mod display;
mod parser;

use proc_macro2::{Span, TokenStream};

/// The names of the qualifier attributes. `qualified` is not among them, since it states nothing.
pub const NAMES: [&str; 4] = ["det", "order_nondet", "nondet", "poly_det"];

/// Reads the attribute `#[name(args)]`. `args` is empty for a bare `#[name]`.
///
/// ```
/// let qualifier = det_annotations_grammar::parse("poly_det", "up,of(det)".parse().unwrap()).unwrap();
/// assert_eq!(qualifier.to_string(), "poly_det(up, of(det))");
/// ```
pub fn parse(name: &str, args: TokenStream) -> Result<Qualifier, Error> {
    parser::qualifier(name, Span::call_site(), args, 0)
}

/// Why some tokens are not a qualifier.
#[derive(Clone, Debug)]
pub struct Error {
    /// The first token that does not fit.
    pub span: Span,
    /// One line that says what is wrong and lists the valid forms.
    pub message: String,
}

impl std::error::Error for Error {}

/// One attribute, or one argument of `of(..)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Qualifier {
    pub level: Level,
    /// The qualifiers of the elements: none if `of` is absent, two for a map.
    pub of: Vec<Qualifier>,
}

/// What a qualifier says about the value itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Level {
    Fixed(Determinism),
    Poly(Poly),
}

/// The lattice `Det <: OrderNonDet <: NonDet`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Determinism {
    Det,
    OrderNonDet,
    NonDet,
}

/// The forms of `poly_det`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Poly {
    Plain,
    Up,
    Down,
    Shuffle,
    Use,
    NoOrderNonDet,
    UseNoOrderNonDet,
}
