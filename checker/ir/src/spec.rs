//! What the engine knows about libraries. The loader in `det-check-specs` produces it from text.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::remark::Advice;
use crate::{Qualifier, Rule, Sink};

/// Later entries override earlier ones.
#[derive(Debug, Default)]
pub struct Specs {
    pub types: Vec<TypeSpec>,
    pub traits: Vec<TraitSpec>,
    pub functions: Vec<FunctionSpec>,
    /// The trait methods that the language and the vocabulary call by themselves.
    pub roles: Vec<(Role, String, Provenance)>,
    /// Crates whose remaining functions only pass on what they are given.
    pub crates: Vec<String>,
    /// Environment variables that are inputs. `*` matches any run of characters.
    pub input_env: Vec<String>,
    /// Those that are inputs because Cargo sets them for build scripts. A binary's contracts cannot rely on them.
    pub build_env: Vec<String>,
}

/// What spec files say besides their [`Specs`].
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Annex {
    /// The words that go with each of [`Specs::functions`].
    pub advice: Vec<Advice>,
    /// Those of [`Specs::crates`] that nobody vouches for. Their bodies are beyond the analysis.
    pub opaque: Vec<String>,
}

/// Where a spec is written, and when it applies.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub built_in: bool,
    pub conditions: Vec<Condition>,
}

/// A condition on the crate that a spec's path starts with.
#[derive(Clone, Debug)]
pub enum Condition {
    Feature(String),
    /// The version starts with these components.
    Version(String),
    Not(Box<Condition>),
    Any(Vec<Condition>),
}

#[derive(Debug)]
pub struct TypeSpec {
    pub paths: Vec<String>,
    pub properties: TypeProperties,
    pub provenance: Provenance,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TypeProperties {
    pub class: Class,
    /// It hides something that varies by this rule: a hasher's seed, a table's order, or whatever
    /// else formatting it shows.
    pub source: Option<Rule>,
    /// Every value of it varies by this rule, although it has no fields.
    pub always: Option<Rule>,
    /// The type tells its user that it varies by this rule.
    pub says: Option<Rule>,
    /// Values that compare equal can still be told apart.
    pub inexact: bool,
    /// It does not drop what it holds.
    pub forgets: bool,
    /// What is read from it varies by this rule.
    pub yields: Option<Rule>,
    /// Its operators commute as those of integers do.
    pub integer: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Opaque,
    Sequence,
    Heap,
    /// A sequence whose order is part of its value.
    Text,
    Set(Arrangement),
    Map(Arrangement),
    /// Stands for its first type argument.
    Pointer {
        shared: bool,
    },
    /// Can be written through a shared reference.
    Cell,
    /// A handle on a cell, whose clones share it.
    SharedCell,
    /// Points to its first type argument.
    Guard,
    /// Holds one element in this variant, and none in the other.
    Optional {
        present: u32,
    },
    /// What is written to it arrives at this sink.
    Stream(Sink),
    /// An I/O error.
    Failure,
    /// Shows, hashes and compares as an address.
    Address,
    /// A hasher that gives the same hashes on every run, if its type arguments do.
    FixedHasher,
}

/// What decides the order of a set or map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    Sorted,
    Insertion,
    /// The hasher, which is the type argument after the key and the value.
    Hashed,
}

#[derive(Debug)]
pub struct TraitSpec {
    pub paths: Vec<String>,
    pub class: TraitClass,
    pub provenance: Provenance,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TraitClass {
    /// Its methods may do anything with the value.
    #[default]
    Active,
    /// Shows all of a value, in order, and has no other effect.
    Showing,
    /// Reads a value without showing the order of a hash table or an address.
    Blind,
    /// A library that asks for it does not call it in a way that matters.
    Marker,
}

#[derive(Debug)]
pub struct FunctionSpec {
    pub owner: SpecOwner,
    pub names: Vec<String>,
    pub result: Option<Qualifier>,
    pub params: Vec<ParamSpec>,
    /// The rule of the nondeterminism that `result` declares.
    pub source: Option<Rule>,
    /// What the function does, in terms of its parameters.
    pub model: Option<Term>,
    /// Each call takes one element out of the first argument, until there is none.
    pub pulls: bool,
    /// It does not drop what it is given.
    pub forgets: bool,
    pub provenance: Provenance,
}

#[derive(Clone, Debug, Default)]
pub struct ParamSpec {
    pub qualifier: Option<Qualifier>,
    pub sink: Option<Sink>,
}

#[derive(Clone, Debug)]
pub enum SpecOwner {
    Modules(Vec<String>),
    Types(Vec<String>),
    /// With no types, every impl that has no spec of its own.
    Traits {
        traits: Vec<String>,
        types: Vec<String>,
    },
}

#[derive(Clone, Debug)]
pub enum Term {
    /// A parameter or a later binding, numbered from the first parameter.
    Variable(usize),
    Tuple(Vec<Term>),
    Load(Box<Term>),
    Store(Box<Term>, Box<Term>),
    Apply(Box<Term>, Vec<Term>),
    If(Box<Term>, Box<Term>, Box<Term>),
    /// Binds the first term's value for the second.
    Let(Box<Term>, Box<Term>),
    /// Binds each element of the first term for the second.
    For(Box<Term>, Box<Term>),
    Return(Box<Term>),
    Word(Word, Vec<Term>),
    Lambda(usize, Box<Term>),
    Number(u32),
    Rule(Rule),
    Sink(Sink),
    Family(Family),
    /// A trait method.
    Method(String),
}

macro_rules! keywords {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $name:literal $(($operands:literal))?,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $type {
            $($variant,)*
        }

        impl $type {
            /// Each one with its name and, for a word, its operands.
            pub const ALL: &[($type, &str, &str)] = &[$(($type::$variant, $name, concat!($($operands)?)),)*];
        }
    };
}

keywords! {
    /// Updates that commute with each other.
    Family {
        Add = "add",
        Multiply = "multiply",
        And = "and",
        Or = "or",
        Xor = "xor",
        Min = "min",
        Max = "max",
        SaturatingAdd = "saturating_add",
        SaturatingSub = "saturating_sub",
    }
}

keywords! {
    Role {
        IntoIter = "into_iter",
        Next = "next",
        Cmp = "cmp",
        PartialCmp = "partial_cmp",
        Greater = "greater",
        Less = "less",
        Eq = "eq",
        Hash = "hash",
        Clone = "clone",
        Default = "default",
        From = "from",
        FromIter = "from_iter",
        Extend = "extend",
        Write = "write",
        Read = "read",
        Poll = "poll",
        Call = "call",
        Report = "report",
    }
}

keywords! {
    /// The closed vocabulary of models, which `docs/specs.md` explains. An operand is a value `v`, a
    /// number `n`, a rule `r`, a sink `s`, a family `f`, a method `m`, a function of any arity `l`
    /// or of the arity that a digit gives. `*` repeats the last any number of times.
    Word {
        Mix = "mix"("v*"),
        Hold = "hold"("v*"),
        Image = "image"("vv*"),
        Assume = "assume"(""),
        Not = "not"("v"),
        Under = "under"("vv"),
        Either = "either"("vv"),
        Outline = "outline"("v"),
        Variant = "variant"("nv*"),
        IsVariant = "is_variant"("nv"),
        Case = "case"("vl*"),
        CaseMut = "case_mut"("vl*"),
        Payload = "payload"("nv"),
        Field = "field"("nnv"),
        Attempt = "attempt"("v1"),
        Succeed = "succeed"("vv"),
        Edit = "edit"("v1"),
        Commute = "commute"("fvv"),
        Update = "update"("v1"),
        Disturb = "disturb"("vv*"),
        Repeat = "repeat"("0"),
        Diverge = "diverge"(""),
        Failure = "failure"(""),
        ResultType = "result_type"(""),
        TypeArg = "type_arg"("nv"),
        PointerTo = "pointer_to"("v"),
        Retype = "retype"("vv"),
        Reborrow = "reborrow"("vv"),
        Reinterpret = "reinterpret"("vv"),
        IsInexact = "is_inexact"("v"),
        IsOptional = "is_optional"("v"),

        Source = "source"("r"),
        SourceUnless = "source_unless"("rv"),
        Shuffle = "shuffle"("rv"),
        Seed = "seed"("v"),
        Seeded = "seeded"("v"),
        Variable = "variable"("v"),
        Variables = "variables"(""),
        MayStartWith = "may_start_with"("vv"),
        Temporary = "temporary"("v"),
        OwnProgram = "own_program"("v"),
        Opened = "opened"("v"),
        Sink = "sink"("sv*"),
        SinkAt = "sink_at"("svv*"),
        SinkOnce = "sink_once"("sv"),
        Write = "write"("vv"),

        Observe = "observe"("mv"),
        ObserveSorted = "observe_sorted"("mv"),
        Dispatch = "dispatch"("mvv*"),
        Compare = "compare"("vv"),
        Identical = "identical"("vv"),
        Then = "then"("vv"),
        Equal = "equal"("vv"),
        Clone = "clone"("v"),
        Default = "default"("v"),
        Convert = "convert"("vv"),
        Drop = "drop"("v"),

        Items = "items"("v"),
        Advance = "advance"("v"),
        Sequence = "sequence"("v"),
        Empty = "empty"(""),
        Element = "element"("v"),
        Length = "length"("v"),
        Positional = "positional"("v"),
        Counted = "counted"("vv"),
        OrderedBy = "ordered_by"("vv"),
        Lazily = "lazily"("vv"),
        Unique = "unique"("v"),
        Map = "map"("v1"),
        Filter = "filter"("v1"),
        Flatten = "flatten"("v"),
        FlatMap = "flat_map"("v1"),
        Chain = "chain"("vv"),
        Zip = "zip"("vv"),
        Fold = "fold"("vv2"),
        Sort = "sort"("v2"),
        Collect = "collect"("vv"),
        Index = "index"("vv"),
        Remainder = "remainder"("vv"),
        Add = "add"("vv"),
        Retain = "retain"("v1"),
        Entry = "entry"("vv"),
        KeyOf = "key_of"("v"),
        Has = "has"("vv"),
        Get = "get"("vv"),
        Slot = "slot"("v"),
        Put = "put"("vv"),
        Fill = "fill"("vv"),
        Amend = "amend"("vv"),
        Remove = "remove"("v"),

        Cell = "cell"("v"),
        Open = "open"("v"),
        Contention = "contention"("v"),
        Spawn = "spawn"("0"),
        Join = "join"("v"),
        Scope = "scope"("0"),
        Send = "send"("vv"),
        Received = "received"("v"),
        Ready = "ready"("v"),
        Run = "run"("v"),
    }
}

keywords! {
    /// The rest of the vocabulary, since a new [`Word`] would break a `match` on that.
    #[doc(hidden)]
    ExtraWord {
        AsImage = "as_image"("vvv*"),
        Listing = "listing"("vv"),
        FileName = "file_name"("v"),
        IsJoined = "is_joined"("v"),
        IsPrivateFolder = "is_private_folder"("v"),
        MovedTo = "moved_to"("vv"),
        Vacate = "vacate"("v"),
        MakeFolder = "make_folder"("v"),
        FindFolder = "find_folder"("v"),
        State = "state"("n"),
        IsShared = "is_shared"("v"),
        Handle = "handle"("v"),
        Use = "note_use"("v"),
        Uses = "uses"("v"),
        Connected = "connected"("v"),
        Overflows = "overflows"("vv"),
        Later = "later"("0"),
        HasThreads = "has_threads"(""),
        Present = "assume_present"("v"),
        Within = "within"("vv"),
        Just = "just"("v"),
        Fixed = "fixed"("v"),
        InOrderOf = "in_order_of"("vv"),
        IsInteger = "is_integer"("v"),
        Races = "races"("v"),
    }
}

impl ExtraWord {
    /// Its term is the application of its position.
    pub fn term(self, operands: Vec<Term>) -> Term {
        Term::Apply(Box::new(Term::Number(self as u32)), operands)
    }

    pub fn of(term: &Term) -> Option<(ExtraWord, &[Term])> {
        let Term::Apply(callee, operands) = term else { return None };
        let Term::Number(at) = **callee else { return None };
        Some((ExtraWord::ALL.get(at as usize)?.0, operands))
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
