//! All that can be done with a library, as operations on typed values. It is plain data.

use std::sync::LazyLock;

use det_check_ir::{Rule, Span};
use regex::{Captures, Regex};

use crate::constants::Constants;

/// What an operation's code evaluates when it has nothing to give, as when a `None` is unwrapped.
pub(crate) const ABSENT: &str = "unreachable!()";
/// Why a function that is `pub` is left out, whatever `--include` says.
pub(crate) const OUT_OF_REACH: &str = "their type has no public path";

#[derive(Default)]
pub struct Catalog {
    pub package: String,
    pub(crate) crate_name: String,
    pub(crate) types: Vec<TypeInfo>,
    pub(crate) ops: Vec<Op>,
    pub(crate) functions: Vec<Function>,
    pub(crate) leads: Vec<Lead>,
}

/// A static finding, which the search is steered towards.
pub(crate) struct Lead {
    pub(crate) rule: Rule,
    pub(crate) span: Span,
}

/// An exported function or constant.
#[derive(Default)]
pub(crate) struct Function {
    pub(crate) path: String,
    pub(crate) is_constant: bool,
    /// Why calling it may not be safe. It then has no operation.
    pub(crate) danger: Option<Reason>,
    /// Why it cannot be called, if that was found out.
    pub(crate) obstacle: Option<Reason>,
    /// The leads whose origins it reaches.
    pub(crate) leads: Vec<usize>,
    /// It reaches an origin, or the static check saw one leave through it.
    pub(crate) is_steered: bool,
    /// It writes a field that an origin reads.
    pub(crate) fills: bool,
    /// A qualifier says that its result varies.
    pub(crate) is_declared_to_vary: bool,
    pub(crate) is_property: bool,
    /// Those of its code and its documentation.
    pub(crate) constants: Constants,
}

#[derive(Clone)]
pub(crate) struct Reason {
    /// It is the same for many functions.
    pub(crate) general: &'static str,
    pub(crate) detail: String,
}

#[derive(Default)]
pub(crate) struct TypeInfo {
    /// Absent if code cannot name it.
    pub(crate) name: Option<String>,
    /// The name needs a crate other than the library and std.
    pub(crate) is_indirect: bool,
    /// A name for a variable.
    pub(crate) variable: String,
    pub(crate) is_copy: bool,
    pub(crate) may_borrow: bool,
    /// It is, or has as an argument, a type of the library.
    pub(crate) holds_own: bool,
    pub(crate) is_own: bool,
    pub(crate) is_result: bool,
}

/// In `code` and `prose`, `$0` is the first input as an argument, and `@0` the same where Rust borrows by itself.
pub(crate) struct Op {
    pub(crate) kind: Kind,
    pub(crate) inputs: Vec<Slot>,
    pub(crate) output: Option<Held>,
    /// An expression that needs no import. That of a view is the arguments of `println!`.
    pub(crate) code: String,
    /// The same as a person would write it, which may not compile.
    pub(crate) prose: String,
    /// A trait that `prose` needs in scope.
    pub(crate) import: Option<String>,
    /// A panic here is no fault of the library.
    pub(crate) may_panic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Of this function.
    Call(usize),
    /// Yields the data of its step.
    Literal(Literal),
    /// Makes a value, or sets a field.
    Build,
    /// Takes a value apart.
    Part,
    /// Prints a value.
    View,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Literal {
    Bool,
    Char,
    Integer { bits: u32, is_signed: bool },
    Float,
    Text,
    Bytes,
}

/// Each allows what those before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    Shared,
    Exclusive,
    Owned,
}

/// A value, or a reference to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Held {
    pub(crate) ty: usize,
    pub(crate) mode: Mode,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub(crate) held: Held,
    /// The result may go on borrowing the argument.
    pub(crate) lends: bool,
    /// Another argument may go on borrowing it.
    pub(crate) is_kept: bool,
    /// The argument must borrow nothing.
    pub(crate) is_static: bool,
    /// The declared type is not generic, so Rust coerces the argument.
    pub(crate) coerces: bool,
}

impl Catalog {
    pub(crate) fn accepts(&self, wanted: Held, given: Held) -> bool {
        wanted.ty == given.ty
            && (given.mode >= wanted.mode || wanted.mode == Mode::Owned && self.types[given.ty].is_copy)
    }

    /// Whether passing a value like this leaves it unusable.
    pub(crate) fn moves(&self, wanted: Held) -> bool {
        wanted.mode == Mode::Owned && !self.types[wanted.ty].is_copy
    }

    pub(crate) fn function_of(&self, op: usize) -> Option<&Function> {
        if let Kind::Call(index) = self.ops[op].kind { Some(&self.functions[index]) } else { None }
    }

    /// For each operation, the fewest steps that end with it, if there is a way among those that are `usable`.
    pub(crate) fn costs(&self, usable: impl Fn(usize) -> bool) -> Costs {
        let mut costs = Costs { ops: vec![None; self.ops.len()], values: vec![[None; 3]; self.types.len()] };
        loop {
            let before = costs.ops.clone();
            for (index, op) in self.ops.iter().enumerate().filter(|(index, _)| usable(*index)) {
                let Some(inputs) = op.inputs.iter().map(|it| costs.of(it.held)).sum::<Option<u32>>() else { continue };
                let cost = inputs.min(1 << 20) + 1;
                costs.ops[index] = Some(cost);
                let Some(given) = op.output else { continue };
                for mode in [Mode::Shared, Mode::Exclusive, Mode::Owned] {
                    let known = &mut costs.values[given.ty][mode as usize];
                    if self.accepts(Held { mode, ..given }, given) && known.is_none_or(|known| cost < known) {
                        *known = Some(cost);
                    }
                }
            }
            if costs.ops == before {
                return costs;
            }
        }
    }
}

pub(crate) struct Costs {
    pub(crate) ops: Vec<Option<u32>>,
    values: Vec<[Option<u32>; 3]>,
}

impl Costs {
    pub(crate) fn of(&self, wanted: Held) -> Option<u32> {
        self.values[wanted.ty][wanted.mode as usize]
    }
}

impl Op {
    pub(crate) fn new(kind: Kind, inputs: Vec<Slot>, output: Option<Held>, code: impl Into<String>) -> Op {
        let code = code.into();
        Op { kind, inputs, output, prose: code.clone(), code, import: None, may_panic: kind == Kind::Build }
    }

    pub(crate) fn with_prose(self, prose: impl Into<String>) -> Op {
        Op { prose: prose.into(), ..self }
    }
}

impl Slot {
    /// The result may go on borrowing it.
    pub(crate) fn of(held: Held) -> Slot {
        Slot { held, lends: true, is_kept: false, is_static: false, coerces: false }
    }
}

/// `argument` gets the position of an input, and whether Rust borrows there by itself. What it gives is not read again.
pub(crate) fn fill(template: &str, mut argument: impl FnMut(usize, bool) -> String) -> String {
    static HOLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([$@])([0-9]+)").expect("the pattern is valid"));
    let replace = |found: &Captures<'_>| argument(found[2].parse().unwrap_or_default(), &found[1] == "@");
    HOLE.replace_all(template, replace).into_owned()
}

/// `$0, $1` and so on.
pub(crate) fn holes(positions: std::ops::Range<usize>) -> String {
    positions.map(|it| format!("${it}")).collect::<Vec<_>>().join(", ")
}
