//! Prints qualifiers as users write them between `#[` and `]`.

use std::fmt::{Display, Formatter, Result};

use crate::{Determinism, Error, Level, Poly, Qualifier};

impl Display for Qualifier {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let (name, modifiers) = match self.level {
            Level::Fixed(determinism) => (name(determinism), None),
            Level::Poly(poly) => ("poly_det", modifiers(poly)),
        };
        let mut arguments: Vec<String> = modifiers.map(str::to_owned).into_iter().collect();
        if !self.of.is_empty() {
            let elements: Vec<String> = self.of.iter().map(Qualifier::to_string).collect();
            arguments.push(format!("of({})", elements.join(", ")));
        }
        if arguments.is_empty() { f.pad(name) } else { f.pad(&format!("{name}({})", arguments.join(", "))) }
    }
}

impl Display for Level {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        Qualifier { level: *self, of: Vec::new() }.fmt(f)
    }
}

impl Display for Determinism {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.pad(name(*self))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(&self.message)
    }
}

fn name(determinism: Determinism) -> &'static str {
    match determinism {
        Determinism::Det => "det",
        Determinism::OrderNonDet => "order_nondet",
        Determinism::NonDet => "nondet",
    }
}

fn modifiers(poly: Poly) -> Option<&'static str> {
    match poly {
        Poly::Plain => None,
        Poly::Up => Some("up"),
        Poly::Down => Some("down"),
        Poly::Shuffle => Some("shuffle"),
        Poly::Use => Some("use"),
        Poly::NoOrderNonDet => Some("no_order_nondet"),
        Poly::UseNoOrderNonDet => Some("use, no_order_nondet"),
    }
}
