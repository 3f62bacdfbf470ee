//! Qualifiers as users declare them.

pub use det_annotations_grammar::{Determinism, Level, Poly, Qualifier};

use serde::{Deserialize, Serialize};

use crate::Span;

/// A qualifier and the attribute that declares it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Annotation {
    pub qualifier: Qualifier,
    pub span: Span,
    /// The name of the function, parameter, field, static or variable that it qualifies.
    pub subject: Span,
}

/// The qualifiers written on one function. Those of the trait method that it implements are not
/// copied in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    pub result: Option<Annotation>,
    /// One entry for each parameter, `self` included, or none at all if no parameter is qualified.
    pub params: Vec<Option<Annotation>>,
}

impl Contract {
    pub fn is_empty(&self) -> bool {
        self.result.is_none() && self.params.iter().all(Option::is_none)
    }

    pub fn param(&self, index: usize) -> Option<&Annotation> {
        self.params.get(index)?.as_ref()
    }
}
