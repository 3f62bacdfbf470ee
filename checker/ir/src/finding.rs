//! What the engine found. Levels, wording and suppression are the reporter's.

use serde::{Deserialize, Serialize};

use crate::{Rule, Sink, Span};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// One for each origin, contract violation or gap, in no promised order.
    pub findings: Vec<Finding>,
    /// Functions of the selected crates, with and without a gap.
    pub functions_checked: u32,
    pub functions_unanalyzed: u32,
    /// Calls into dependencies that have no spec, and so were assumed to add no nondeterminism.
    pub assumed: Vec<AssumedCall>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: Rule,
    /// The place to fix: the origin, the value that breaks a contract, or the unread code.
    pub span: Span,
    /// The path of the function around `span`, or of the item if there is none.
    pub item: String,
    /// The package that `item` belongs to.
    pub package: String,
    pub detail: Detail,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    /// Nondeterminism arrives at sinks.
    Leak {
        source: Source,
        /// Never empty. One for each sink, up to a cap, with the one that best shows the harm first.
        flows: Vec<Flow>,
    },
    /// `mismatch` or `invariance`.
    Violation {
        /// What is qualified: "the result of `names`", "the field `id`".
        subject: String,
        /// Qualifiers as users write them: `order_nondet`, `nondet`, `poly_det(up)`.
        found: String,
        required: String,
        declared: Span,
        /// Where the nondeterminism came from, and its way here, starting at the origin.
        cause: Option<(Source, Vec<Step>)>,
        /// Further sentences, such as the instantiation at which the body fails.
        notes: Vec<String>,
    },
    /// `ill-formed` or `unanalyzed`, with a clause that stands alone.
    Problem { reason: String },
}

/// What makes a value vary.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub rule: Rule,
    /// Only the order varies at the origin, as in a walk over a hash table or a folder.
    pub order_only: bool,
    /// What is called or used there, in short: `Instant::now`, `HashMap`, `as usize`.
    pub name: String,
    /// The expression whose order varies, if it is not the whole origin: `self.attrs` in
    /// `self.attrs.iter()`.
    pub subject: Option<Span>,
}

/// One way from an origin to a sink.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flow {
    pub sink: Sink,
    /// For the `api` sink, how the value leaves.
    pub exit: Option<ApiExit>,
    pub sink_span: Span,
    /// What happens between the origin and the sink, in order, without those two.
    pub steps: Vec<Step>,
    /// The exported function or macro that the flow was reached from.
    pub entry: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ApiExit {
    Result,
    /// A caller's writer or formatter.
    Writer,
    /// A caller's `&mut` or cell.
    Argument,
    /// A caller's closure or trait impl.
    Callback,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step {
    pub span: Span,
    pub kind: StepKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StepKind {
    /// The expression at which a contract violation's cause starts.
    Origin,
    /// Passed to the function called here.
    Passed,
    /// Comes out of the function called here.
    Returned,
    /// Decides this branch or loop.
    Branch,
    /// This call selects or pairs elements by position, or joins them in order.
    Positional,
    /// This update does not commute across the iterations of the walk.
    Accumulated,
    /// Elements are added here in the walk's order.
    Collected,
    /// This leaves the walk at an element that varies.
    EarlyExit,
    /// This sort, `min` or `max` leaves ties in their earlier order. The span is its key or
    /// comparator if it has one.
    Ties,
    /// Kept in a private field or a static by the exported function named here.
    Stored,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AssumedCall {
    pub krate: String,
    pub function: String,
    pub span: Span,
}

/// A function's inferred contract, for `cargo det-check infer`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub path: String,
    /// The function's name.
    pub span: Span,
    /// The attribute for the function without its brackets, such as `poly_det(up)`.
    pub result: String,
    /// Each parameter's name, and its attribute if it needs one.
    pub params: Vec<(String, Option<String>)>,
}
