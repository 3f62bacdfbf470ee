//! Which functions without a body touch the world outside the process.

use std::collections::BTreeMap;

use det_check_ir::spec::{FunctionSpec, SpecOwner, Specs, Term, Word};
use det_check_ir::{Crate, CrateKind, Function, Owner, Rule, Sink};

pub(crate) const FILES: &str = "they reach files";
pub(crate) const SOCKETS: &str = "they reach sockets";
pub(crate) const PROCESSES: &str = "they start processes";
pub(crate) const FOREIGN: &str = "they reach foreign code";
pub(crate) const EXIT: &str = "they end the process";
pub(crate) const UNREAD: &str = "they reach code that could not be analysed";

const SOCKET_TYPES: &str = "TcpStream TcpListener TcpSocket UdpSocket ToSocketAddrs UnixStream UnixListener \
    UnixDatagram UnixSocket lookup_host";
const PATH_METHODS: &str =
    "exists try_exists is_file is_dir is_symlink metadata symlink_metadata read_dir read_link canonicalize";
/// Functions of the C library that only concern the process's own memory, threads and clock.
const HARMLESS_C: &str = "mem str malloc calloc realloc free pthread_ sched_ clock_ get sysconf localtime gmtime \
    __errno_location __error isatty";

pub(crate) struct Hazards {
    /// What the specs say, by crate and by the name of the function.
    specified: BTreeMap<(String, String), &'static str>,
}

impl Hazards {
    pub(crate) fn new(specs: &Specs) -> Hazards {
        let mut specified = BTreeMap::new();
        for (spec, hazard) in specs.functions.iter().filter_map(|it| Some((it, of_spec(it)?))) {
            let (SpecOwner::Modules(owners) | SpecOwner::Types(owners) | SpecOwner::Traits { traits: owners, .. }) =
                &spec.owner;
            for krate in owners.iter().filter_map(|it| it.split("::").next()) {
                specified.extend(spec.names.iter().map(|name| ((krate.to_owned(), name.clone()), hazard)));
            }
        }
        Hazards { specified }
    }

    pub(crate) fn of(&self, krate: &Crate, function: &Function) -> Option<&'static str> {
        let name = function.name.as_str();
        let is_among = |words: &str, word: &str| words.split_whitespace().any(|it| it == word);
        let passes = |words: &str| function.path.split("::").any(|segment| is_among(words, segment));
        match krate.name.as_str() {
            "libc" => return (!HARMLESS_C.split_whitespace().any(|it| name.starts_with(it))).then_some(FOREIGN),
            _ if function.owner == Owner::Foreign => return Some(FOREIGN),
            _ if krate.in_workspace => return None,
            "rustix" => return Some(FOREIGN),
            "tempfile" | "walkdir" | "memmap2" => return Some(FILES),
            "cc" => return Some(PROCESSES),
            "ignore" => return (passes("walk") || is_among("add new build_global global", name)).then_some(FILES),
            "tokio" => {}
            _ if krate.kind == CrateKind::Standard => {}
            _ => return self.specified.get(&(krate.name.clone(), name.to_owned())).copied(),
        }
        if passes(SOCKET_TYPES) {
            Some(SOCKETS)
        } else if passes("fs set_current_dir from_raw_fd from_raw_handle")
            || passes("Path") && is_among(PATH_METHODS, name)
        {
            Some(FILES)
        } else if passes("process") && is_among("spawn output status exec", name) {
            Some(PROCESSES)
        } else {
            (passes("process") && name == "exit").then_some(EXIT)
        }
    }
}

/// A value of such a type stands for something outside the process.
pub(crate) fn of_type(krate: &Crate, name: &str) -> Option<&'static str> {
    match name {
        _ if krate.kind != CrateKind::Standard && krate.name != "tokio" => None,
        "File" | "ReadDir" | "DirEntry" | "Metadata" => Some(FILES),
        "Child" | "ChildStdin" | "ChildStdout" | "ChildStderr" => Some(PROCESSES),
        _ => SOCKET_TYPES.split_whitespace().any(|it| it == name).then_some(SOCKETS),
    }
}

fn of_spec(spec: &FunctionSpec) -> Option<&'static str> {
    let of_params = || spec.params.iter().find_map(|it| of_sink(it.sink?));
    spec.source.and_then(of_rule).or_else(of_params).or_else(|| of_term(spec.model.as_ref()?))
}

fn of_sink(sink: Sink) -> Option<&'static str> {
    match sink {
        Sink::File => Some(FILES),
        Sink::Socket => Some(SOCKETS),
        Sink::Command => Some(PROCESSES),
        Sink::ExitStatus => Some(EXIT),
        _ => None,
    }
}

fn of_rule(rule: Rule) -> Option<&'static str> {
    match rule {
        Rule::FsOrder | Rule::FsMetadata => Some(FILES),
        Rule::Network => Some(SOCKETS),
        Rule::ChildProcess => Some(PROCESSES),
        Rule::Foreign => Some(FOREIGN),
        _ => None,
    }
}

fn of_term(term: &Term) -> Option<&'static str> {
    match term {
        Term::Sink(sink) => of_sink(*sink),
        Term::Rule(rule) => of_rule(*rule),
        Term::Word(Word::Opened, _) => Some(FILES),
        Term::Tuple(all) | Term::Word(_, all) | Term::Apply(_, all) => all.iter().find_map(of_term),
        Term::Load(one) | Term::Return(one) | Term::Lambda(_, one) => of_term(one),
        Term::Store(a, b) | Term::Let(a, b) | Term::For(a, b) => of_term(a).or_else(|| of_term(b)),
        Term::If(a, b, c) => [a, b, c].into_iter().find_map(|it| of_term(it)),
        Term::Variable(_) | Term::Number(_) | Term::Family(_) | Term::Method(_) => None,
    }
}
