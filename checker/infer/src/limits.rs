//! Every bound on the engine's work. Passing one costs precision, and never a finding.
//!
//! A bound looks at one value, one type or one body. None counts what was analysed before.

/// The bounds that a run can choose.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The steps that a group of functions may take for each of its expressions. Past that, it is solved
    /// again a tier lower. A step is an expression, or a node of a value that is traversed.
    pub(crate) steps_per_expression: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { steps_per_expression: 1500 }
    }
}

impl Limits {
    /// Even a short body may apply heavy summaries, so each attempt has the budget of this many more expressions.
    const BASE_EXPRESSIONS: u64 = 2000;
    /// The same for a summary that its callers can do without.
    const BASE_EXPRESSIONS_IF_OPTIONAL: u64 = 200;
    /// The expressions of a group beyond this many have only a share of the budget.
    const EXPRESSIONS_IN_FULL: u64 = 4000;
    const SHARE_BEYOND: u64 = 32;

    pub(crate) fn budget(&self, expressions: u64, is_optional: bool) -> u64 {
        let base = if is_optional { Limits::BASE_EXPRESSIONS_IF_OPTIONAL } else { Limits::BASE_EXPRESSIONS };
        let counted = expressions.min(Limits::EXPRESSIONS_IN_FULL) + expressions / Limits::SHARE_BEYOND;
        self.steps_per_expression.saturating_mul(base + counted)
    }
}

/// What a call costs besides the values that it traverses.
pub(crate) const CALL_STEPS: u64 = 8;
/// A shim has the budget of so many expressions for each subject that it may call.
pub(crate) const EXPRESSIONS_PER_TARGET: u32 = 8;

/// The engine recurses on nested source. Only the part of a stack that is used takes memory.
pub(crate) const STACK_BYTES: usize = 1 << 27;

// Types.

/// A type argument that grows from call to call past this depth, as in polymorphic recursion, is taken to be unknown.
pub(crate) const DEEPEST_GROWING_TYPE: u32 = 12;
/// A search through the parts of a type meets this many that nest much deeper than it, and then presumes the worst.
pub(crate) const MOST_GROWING_TYPES: usize = 1000;
/// How far pointers, wrappers and nested types are followed within one operation.
pub(crate) const DEEPEST_NESTING: u32 = 8;

// Values.

/// A value that is kept across iterations or calls forgets its shape past this depth or size.
pub(crate) const DEEPEST_VALUE: u32 = 8;
pub(crate) const LARGEST_VALUE: u32 = 120;
/// The same for the weight of any value, which counts labels and referents too.
pub(crate) const HEAVIEST_VALUE: usize = 400;
/// A larger value forgets the constants and variants of its deterministic parts.
pub(crate) const LARGEST_VALUE_IN_DETAIL: u32 = 24;
/// The variants of an enum, or the types of a trait object, that one value tells apart.
pub(crate) const MOST_VARIANTS: usize = 24;
pub(crate) const MOST_VARIANTS_OF_A_HEAVY_VALUE: usize = 2;
/// The pointers, the closures and the inputs that one value tells apart.
pub(crate) const MOST_ALTERNATIVES: usize = 12;
/// The weight of all that an argument leads to, past which its closures are not told apart.
pub(crate) const HEAVIEST_WITH_CLOSURES: u64 = 16;
pub(crate) const LONGEST_PLACE: usize = 7;
/// The enums, collections and cells that a path into an input leads through.
pub(crate) const MOST_BRANCHES_IN_A_PATH: usize = 4;
/// Past each count, the inputs that something depends on merge into larger ones, whose paths have at
/// most so many variants and so many accesses.
pub(crate) const INPUT_LABEL_STAGES: [(usize, usize, usize); 6] =
    [(12, 1, 9), (14, 0, 9), (16, 0, 3), (20, 0, 2), (28, 0, 1), (96, 0, 0)];
/// The same for the parts of a walk's element and state.
pub(crate) const MOST_PARTS: usize = 12;
pub(crate) const LONGEST_PART_PATH: usize = 6;
/// Past this many steps a path no longer helps its reader.
pub(crate) const LONGEST_TRACE: u32 = 48;
/// Where more origins than this travel together, their steps are not noted.
pub(crate) const MOST_TRACED_LABELS: usize = 48;

// Loops.

/// After this many passes over a loop, large values lose their shape so that it ends.
pub(crate) const PASSES_IN_DETAIL: u32 = 3;
pub(crate) const SMALL_VALUE: u32 = 12;
/// From this pass on, the fields that stay as they were lose their shape too.
pub(crate) const LAST_PASS_BY_FIELD: u32 = 14;
pub(crate) const MOST_PASSES: u32 = 40;
/// A loop inside this many others goes on from where it last ended, and does not start over.
pub(crate) const LOOPS_BEFORE_RESUMING: u32 = 1;
/// The comparisons that the conditions in force tell apart.
pub(crate) const MOST_COMPARISONS: usize = 8;
/// A block with more statements forgets each variable after its last use.
pub(crate) const SHORT_BLOCK: usize = 16;

// Summaries.

/// The parts of its input that a summary tells apart, of which one behind a pointer counts as several.
pub(crate) const LARGEST_FOOTPRINT: usize = 80;
pub(crate) const LARGEST_FOOTPRINT_IN_A_LARGE_GROUP: usize = 24;
/// A field of a parameter keeps this many, whatever the others need.
pub(crate) const LEAST_SHARE: usize = 3;
pub(crate) const WEIGHT_OF_A_LOCATION: usize = 4;
pub(crate) const MOST_WRITTEN_PLACES: usize = 32;
/// A cell's name tells this many of the calls that it was returned through.
pub(crate) const CALLS_IN_A_NAME: u8 = 3;
pub(crate) const MOST_CELLS: usize = 8;
/// A thread that uses more cells is taken to race on all of them if it does on one.
pub(crate) const MOST_WATCHED_CELLS: usize = 8;
pub(crate) const MOST_QUESTIONS: usize = 24;
/// The parts of its input that the key of a specialised summary describes.
pub(crate) const LARGEST_KEY: u32 = 48;
/// A summary that took more steps, with those of its callees, is only specialised for the order rule.
pub(crate) const COSTLY_SUMMARY: u64 = 50_000;
/// Those steps are counted in multiples of this.
pub(crate) const LEAST_COST: u64 = 64;
/// A key tells the code of closures inside this many others.
pub(crate) const DEEPEST_CAPTURED_CODE: u32 = 4;
/// A recursive group with more expressions than this has only its general summaries.
pub(crate) const LARGEST_SPECIALISED_GROUP: u32 = 1000;
/// One with more is solved once for all the calls of unknown code that lead to it from one height.
pub(crate) const LARGEST_GROUP_SOLVED_AGAIN: u32 = 20_000;
/// The specialised summaries of one function inside one recursive group.
pub(crate) const MOST_RECURSIVE_KEYS: u32 = 8;
/// In a group that has run out of steps, a callee with a heavier summary is taken to be shapeless too.
pub(crate) const HEAVIEST_IN_A_SHAPELESS_GROUP: u64 = 32;
/// A recursive group takes at least this many passes, so the first may only use its share of the budget.
pub(crate) const LEAST_PASSES: u64 = 3;
/// A recursive function whose summary has changed this often takes its group a tier lower.
pub(crate) const MOST_UPDATES: u32 = 40;
/// Until it has changed so often, the values in a recursive summary keep their shape to this depth.
pub(crate) const DEPTH_BY_UPDATES: [(u32, u32); 4] = [(4, DEEPEST_VALUE), (8, 3), (12, 2), (16, 1)];

// A library's caller.

/// A private field that exported functions leave a larger value in has no shape.
pub(crate) const LARGEST_STORED: u32 = 8;
/// Nor has a field or a static that has grown in this many rounds of the exported functions.
pub(crate) const UPDATES_IN_DETAIL: u32 = 3;

/// State in which more origins than this are mixed has lost its shape, so other paths come before those through it.
pub(crate) const MOST_ORIGINS_KEPT_TOGETHER: usize = 5;

/// The weight of an argument or a static past which it starts to lose its shape.
pub(crate) const HEAVIEST_SUPPLIED: usize = 48;
/// The parts of a result, and of a callback's argument, whose privacy is looked at. The rest count as seen.
pub(crate) const MOST_EXPORTED_PARTS: usize = 5000;
pub(crate) const MOST_PARTS_OF_A_CALLBACK: usize = 48;

/// State, or a coarse summary, that has not settled by then is a fault of the engine's.
pub(crate) const MOST_ROUNDS: u32 = 200;

// Dependencies. Code is measured in functions at their type arguments.

/// A function without a source, a sink or state goes by its signature if it leads to more.
pub(crate) const LONGEST_PLAIN_CODE: usize = 40;
/// One that leads to more than this is not looked through, but assumed.
pub(crate) const LONGEST_SURVEYED_CODE: usize = 2500;
/// So is one that would have more than this analysed on the ways to its effects.
pub(crate) const LONGEST_WAY_TO_EFFECTS: usize = 24;
/// A type argument with more references around it is unknown.
pub(crate) const MOST_NESTED_REFERENCES: usize = 2;
/// Code that leads to more functions than this is an engine of some kind, whose tables are nearly always its own affair.
pub(crate) const LONGEST_SMALL_CODE: usize = 400;
pub(crate) const LONGEST_WAY_IN_LARGE_CODE: usize = 6;
/// The types inside a dependency's type that are searched for a known kind of table.
pub(crate) const MOST_PARTS_OF_A_TABLE: usize = 64;

// Findings.

/// Where more origins than this travel together, they have probably been merged, and the path is doubtful.
pub(crate) const MOST_ORIGINS_ON_A_SURE_PATH: usize = 16;
/// Each summary on the way down to a sink may have merged something.
pub(crate) const MOST_CALLS_ON_A_SURE_PATH: u32 = 6;
/// The sinks of one kind that a finding lists.
pub(crate) const MOST_FLOWS: usize = 100;
/// The same, by way of other threads.
pub(crate) const MOST_RELAYED_FLOWS: usize = 8;
/// The ways into callees that are tried for further sinks, once one has been found.
pub(crate) const MOST_PORTS_SEARCHED: usize = 1000;
/// The expressions that are followed back from a walk in search of the table's declaration.
pub(crate) const MOST_TRACED_EXPRESSIONS: usize = 500;

/// How many calls or structs are looked through to find that two addresses lie in one slice.
pub(crate) const DEEPEST_TRACED_SLICE: u32 = 3;
