//! What the engine tells the report besides its findings: causes, remedies, and how good each path is.

use serde::{Deserialize, Serialize};

use crate::{ApiExit, Flow, Rule, Sink, Span, StepKind};

/// It is about the origin, or else the finding, with this rule and span.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Remark {
    pub rule: Rule,
    pub span: Span,
    pub kind: RemarkKind,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RemarkKind {
    /// The origin is in this item too, as that in a macro is in each function that uses the macro.
    AlsoIn(String),
    /// About the flow to this sink, or without one about the way to a broken contract.
    Path(Option<(Sink, Span)>, PathRemark),
    /// The step here is floating-point arithmetic.
    FloatArithmetic(Span),
    Cause(Cause),
    /// The origin is the seed of a hasher of this type.
    Hasher(String),
    /// From the spec of the function that is called at the origin.
    Advice(Advice),
    /// Something that varies comes out of a dependency here, whether or not that is a finding.
    Inflow(Inflow),
    /// There is a walk or a source here, but no finding.
    Harmless(Harmless),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PathRemark {
    /// It leads through this coarsely analysed code.
    pub coarse: Option<Coarse>,
    /// On the way, a part is read of a value whose parts were not told apart.
    pub is_doubtful: bool,
    /// On the way, it is written to one piece of memory and read from one that was not told apart from it.
    pub is_merged: bool,
    /// It arrives in the message of a panic, and has no say in whether that fires.
    pub is_only_message: bool,
    /// The code by which the value leaves, where the sink is a whole function.
    pub leaves_at: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Coarse {
    /// Absent for derived code and for a dependency.
    pub function: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Inflow {
    /// The package and the version of the function that is called.
    pub package: String,
    pub version: String,
    pub function: String,
    /// The function in which it starts, and the place there. Absent if a spec tells of it.
    pub inside: Option<(String, String)>,
}

/// The values that vary at an origin, by the declarations that give them their types.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cause {
    pub reader: Reader,
    /// Never empty.
    pub culprits: Vec<Culprit>,
}

/// The code that looks at a culprit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reader {
    /// The user's own.
    Direct,
    /// Derived impls of this trait, or those of a library.
    Trait(String),
    /// This function of a library, which has no spec.
    Assumed(String),
    /// The drop of a table, which runs the destructors of its elements.
    Destructor,
}

/// A hash table, or something else that shows more than its contents, such as a pointer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Culprit {
    /// Absent if none was found.
    pub declaration: Option<Declaration>,
    /// Without its path and arguments: `HashMap`.
    pub type_name: String,
    pub table: Option<Table>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Declaration {
    /// A field, a function, or the value that a variable starts with. Absent outside the workspace.
    pub span: Option<Span>,
    pub name: Name,
    /// The culprit is only a part of the declared type, as in `Vec<HashSet<u32>>`.
    pub is_nested: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Name {
    Field {
        owner: String,
        field: String,
    },
    /// A variable has no name in the IR, so this is one of its uses.
    Variable(Span),
    Parameter {
        function: String,
        name: String,
    },
    Static(String),
    /// What this function returns.
    Result(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Table {
    pub is_set: bool,
    /// Its keys are known not to be `Ord`.
    pub lacks_ord: bool,
    /// Its hasher and the crate of that, unless it is the standard one.
    pub hasher: Option<(String, String)>,
}

/// A spec's own words for the origins of its function. `{}` stands for the function's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Advice {
    /// What varies, as the subject of a sentence, and a label for the origin.
    pub varies: Option<(String, String)>,
    pub help: Option<String>,
}

/// Why a walk or a source is no finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Harmless {
    /// What it affects leaves this function, but arrives at no sink.
    Unobserved(String),
    /// The order is gone after the sort, `min` or `max` here.
    Sorted(Span),
    /// Nothing that this function returns, writes or shows depends on it.
    Contained(String),
    /// The table has one element at most.
    Single,
    /// It is marked as an input.
    Input,
    /// The table has this type, and a hasher with a fixed seed.
    FixedHasher(String),
    /// The table has this type, which keeps an order.
    Ordered(String),
}

/// The sinks that show the harm best come first.
const SINKS_BY_HARM: [Sink; 10] = [
    Sink::Macro,
    Sink::File,
    Sink::Stdout,
    Sink::Api,
    Sink::Socket,
    Sink::Command,
    Sink::ExitStatus,
    Sink::Stderr,
    Sink::Log,
    Sink::Panic,
];

/// Whether the value only decides a branch somewhere, and is not itself what arrives.
pub fn is_control(flow: &Flow) -> bool {
    flow.steps.iter().any(|step| step.kind == StepKind::Branch)
}

/// Lower for the flow that better shows the harm. Coarse code does not tell data from control, so a
/// path through it comes after both, and one through merged memory comes last.
pub fn rank(flow: &Flow, remark: &PathRemark) -> impl Ord + use<> {
    // Among doubts, the likeliest is that a library's caller gets to see it.
    let is_likeliest = remark.is_doubtful && flow.sink == Sink::Api;
    let harm = SINKS_BY_HARM.iter().position(|sink| *sink == flow.sink).filter(|_| !is_likeliest);
    let is_guess = flow.exit == Some(ApiExit::Callback);
    // Even a doubtful path to an output says more than a sure one to a panic.
    let is_weak = remark.is_doubtful || flow.sink == Sink::Panic;
    (remark.is_merged, remark.coarse.is_some(), is_control(flow), is_weak, harm, is_guess, flow.steps.len())
}
