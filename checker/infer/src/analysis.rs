//! The phases of one run.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use det_check_ir::moves::Moves;
use det_check_ir::remark::{Advice, Remark};
use det_check_ir::spec::{Annex, Specs};
use det_check_ir::{self as ir, Entry, Outcome, Rule, Signature, Sink, Span};

use crate::archive::Reader;
use crate::error::Error;
use crate::facts::{Bodies, Contracts, Facts, Library, Types};
use crate::findings::{self, Functions, Reached, Tracings};
use crate::graph::{CallGraph, Looks, Surveyor};
use crate::kept::{Kept, Segment, Shelves};
use crate::limits::{Limits, STACK_BYTES};
use crate::program::{Edit, FnId, Item, Outdated, Program};
use crate::settings::Settings;
use crate::solve::{Entries, Groups, Solver, Tier, run_entries, run_probe};

/// How a run goes about its work.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// The number of threads. It makes no difference to the result.
    pub jobs: usize,
    /// The steps that each expression may take on average before its function is summarised coarsely.
    pub steps_per_expression: u64,
    pub annex: &'a Annex,
    /// Whether to make a [segment](Analysis::segment).
    pub keeps: bool,
    /// Hears of an activity, and how many of how many steps of it are done.
    pub progress: &'a (dyn Fn(&'static str, usize, usize) + Sync),
}

pub struct Analysis {
    pub outcome: Outcome,
    pub remarks: Vec<Remark>,
    /// How much work it was.
    pub counts: Vec<(&'static str, u64)>,
    /// What this run adds for [later ones](analyze_again).
    pub segment: Option<Segment>,
    /// The functions and initialisers whose bodies were read again after an edit.
    pub edited: Vec<ir::FnId>,
}

/// The runs on a program before an edit that has changed no token outside the bodies of functions.
pub struct Earlier<'a> {
    /// Those of a first run and of each since, with the same specs, settings and options. They must be intact.
    pub segments: Vec<Vec<u8>>,
    pub moves: &'a Moves,
    /// The edited functions from their names to their ends, at their new places.
    pub functions: &'a [Span],
}

static NO_ANNEX: Annex = Annex { advice: Vec::new(), opaque: Vec::new() };

impl Default for Options<'_> {
    fn default() -> Self {
        Options {
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            steps_per_expression: Limits::default().steps_per_expression,
            annex: &NO_ANNEX,
            keeps: false,
            progress: &|_, _, _| {},
        }
    }
}

pub fn analyze(
    program: &dyn ir::Program,
    specs: &Specs,
    settings: &Settings,
    options: Options<'_>,
) -> Result<Analysis, Error> {
    run(program, specs, settings, options, Earlier { segments: Vec::new(), moves: &Moves::default(), functions: &[] })
}

/// The same result, from no more work than the edit calls for. Absent if the edit has changed what other code can see of
/// a function, such as the type behind its `impl Trait`.
pub fn analyze_again(
    program: &dyn ir::Program,
    specs: &Specs,
    settings: &Settings,
    options: Options<'_>,
    earlier: Earlier<'_>,
) -> Result<Option<Analysis>, Error> {
    match catch_unwind(AssertUnwindSafe(|| run(program, specs, settings, options, earlier))) {
        Ok(result) => result.map(Some),
        Err(cause) if cause.is::<Outdated>() => Ok(None),
        Err(cause) => resume_unwind(cause),
    }
}

fn run(
    program: &dyn ir::Program,
    specs: &Specs,
    settings: &Settings,
    options: Options<'_>,
    Earlier { segments, moves, functions }: Earlier<'_>,
) -> Result<Analysis, Error> {
    let reader = Reader::new(segments, moves);
    let (journals, runs): (Vec<_>, Vec<_>) =
        reader.roots().into_iter().map(|it: Kept| (it.journal, it.shelves)).unzip();
    let edit = (!journals.is_empty()).then_some(Edit { journals, functions });
    let (analysis, journal, shelves) = with_facts(program, edit, specs, settings, options, |facts| {
        let progress = |activity| move |done, total| (options.progress)(activity, done, total);
        let digest = facts.bodies.digest();
        let shelves = if options.keeps { Shelves::of(runs, digest) } else { Shelves::default() };
        let entries = Entries::new(facts, &functions_at(facts.program, &settings.entry_points, "entry point")?);
        let graph = CallGraph::new(facts, entries.roots(facts), &shelves.looks, &progress("Finding calls"));
        let solver = Solver::new(facts, &graph, &shelves.groups);
        solver.solve_all(&progress("Summarising functions"));
        progress("Checking entry points")(0, 0);
        let hosts = run_entries(&solver, &entries, &shelves.hosts)
            .ok_or_else(|| Error::bug("the state that exported functions keep does not settle"))?;
        if let Some(failed) = solver.all_solved().filter(|it| it.tier == Tier::Failed).map(|it| &it.subject).min() {
            let name = failed.body().map_or("derived code", |it| &facts.program.function(it.function).path);
            return Err(Error::bug(&format!("the analysis of `{name}` failed")));
        }
        progress("Tracing findings")(0, 0);
        let (outcome, remarks) = conclude(&Reached::new(&solver, &hosts), &shelves.tracings, &options.annex.advice);
        let journal = facts.program.take_journal().filter(|_| options.keeps);
        let (counts, edited) = (counts(&solver), facts.program.edited.clone());
        drop(solver);
        Ok((Analysis { outcome, remarks, counts, segment: None, edited }, journal, shelves))
    })?;
    Ok(Analysis {
        segment: journal.map(|journal| Segment::of(Kept { journal, shelves }, reader, moves.clone())),
        ..analysis
    })
}

pub fn infer_signatures(
    program: &dyn ir::Program,
    specs: &Specs,
    settings: &Settings,
    filter: &str,
    options: Options<'_>,
) -> Result<Vec<Signature>, Error> {
    with_facts(program, None, specs, settings, options, |facts| {
        (options.progress)("Inferring qualifiers", 0, 0);
        Ok(findings::signatures(facts, filter))
    })
}

/// Reads the program, and runs `work` on a pool of threads.
fn with_facts<R: Send>(
    source: &dyn ir::Program,
    edit: Option<Edit<'_>>,
    specs: &Specs,
    settings: &Settings,
    options: Options<'_>,
    work: impl FnOnce(Facts<'_>) -> Result<R, Error> + Send,
) -> Result<R, Error> {
    Program::serve(source, edit, &|done, total| (options.progress)("Reading functions", done, total), |program| {
        let library = Library::new(program, specs);
        check_specs(&library)?;
        let probe = program
            .functions
            .iter()
            .map(|id| (*id, program.function(*id)))
            .find(|(_, it)| it.entry == Some(Entry::Probe));
        // What is found out about a dependency must hold under any settings.
        let neutral = &Settings {
            sinks: Sink::ALL.iter().copied().filter(|it| *it != Sink::Log).collect(),
            ..Settings::default()
        };
        let blank = &Types::blank(program, (specs, options.annex), &library, neutral);
        let apart = Facts {
            program,
            specs,
            settings: neutral,
            limits: Limits { steps_per_expression: options.steps_per_expression },
            types: blank,
            bodies: &Bodies::apart(blank),
            contracts: &Contracts::ignored(blank),
            input_functions: &[],
            probe: probe.and_then(|(id, function)| Some((id, function.span?))).ok_or_else(Error::probe)?,
        };
        let surveyor = Surveyor::new(apart);
        let types = &Types::new(program, (specs, options.annex), &library, settings, &surveyor);
        let facts = Facts {
            settings,
            types,
            bodies: &Bodies::new(types),
            contracts: &Contracts::declared(types),
            input_functions: &functions_at(program, &settings.input_functions, "input function")?,
            ..apart
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(options.jobs.max(1)).stack_size(STACK_BYTES).build();
        pool.map_err(|error| Error(format!("cannot start {} threads: {error}; use a lower `--jobs`", options.jobs)))?
            .install(|| {
                let result = check_probe(facts).and_then(|()| work(facts));
                program.confirm();
                result.inspect(|_| surveyor.keep_notes())
            })
    })
}

fn check_specs(library: &Library<'_>) -> Result<(), Error> {
    let unresolved = library.unresolved.iter().filter(|(_, provenance)| !provenance.built_in);
    let faults: Vec<_> =
        unresolved.map(|(path, place)| format!("{place}: `{path}` names nothing in this build")).collect();
    let remedy = "correct the path, or limit the spec with `#[cfg(version = \"..\")]` or `#[cfg(feature = \"..\")]`";
    if faults.is_empty() { Ok(()) } else { Err(Error(format!("{}\n{remedy}", faults.join("\n")))) }
}

/// Confirms that a known leak is seen, which it is not if std did not resolve.
fn check_probe(facts: Facts<'_>) -> Result<(), Error> {
    let (graph, groups) = (CallGraph::new(facts, Vec::new(), &Looks::default(), &|_, _| {}), Groups::default());
    let solver = Solver::new(facts, &graph, &groups);
    let hosts = run_probe(&solver);
    let reached = Reached::new(&solver, &hosts);
    let leaks =
        findings::leaks(&reached, &findings::trace(&reached, &Tracings::default()), &Functions::new(facts.program));
    if leaks.iter().any(|(finding, _)| finding.rule == Rule::HashOrder) { Ok(()) } else { Err(Error::probe()) }
}

/// The functions that paths name. A function of the workspace may be named by the end of its path.
fn functions_at(program: &Program, paths: &[String], role: &str) -> Result<Vec<FnId>, Error> {
    let mut all = Vec::new();
    for path in paths {
        let suffix = format!("::{}", path.strip_prefix("crate::").unwrap_or(path));
        let is_named = |id: &FnId| format!("::{}", program.function(*id).path).ends_with(&suffix);
        let mut found: Vec<_> = program.functions.iter().copied().filter(is_named).collect();
        found.extend(
            program
                .lookup(path)
                .into_iter()
                .filter_map(|item| if let Item::Function(id) = item { Some(id) } else { None }),
        );
        if found.is_empty() {
            return Err(Error(format!(
                "the {role} `{path}` names no function; write its path as `crate_name::module::Type::function`"
            )));
        }
        all.extend(found);
    }
    all.sort_unstable();
    all.dedup();
    Ok(all)
}

fn conclude(reached: &Reached<'_>, tracings: &Tracings, advice: &[Advice]) -> (Outcome, Vec<Remark>) {
    let (functions, traced) = (Functions::new(reached.solver.facts.program), findings::trace(reached, tracings));
    let leaks = findings::leaks(reached, &traced, &functions);
    let (findings, on_paths): (Vec<_>, Vec<_>) =
        leaks.into_iter().chain(findings::violations(reached, &traced, &functions)).unzip();
    let mut remarks = findings::remarks(reached, &traced, &findings, advice);
    remarks.extend(on_paths.into_iter().flatten());
    let mut outcome = Outcome { findings, assumed: reached.assumed_calls(), ..Outcome::default() };
    findings::add_gaps(reached, &mut outcome);
    (outcome, remarks)
}

fn counts(solver: &Solver<'_>) -> Vec<(&'static str, u64)> {
    let sizes = || solver.graph.components.iter().map(|it| it.members.len() as u64);
    let with_tier = |tier| solver.all_solved().filter(|it| it.tier == tier).count() as u64;
    vec![
        ("functions at their type arguments", sizes().sum()),
        ("in the largest recursive group", sizes().max().unwrap_or(0)),
        ("summaries", solver.all_solved().count() as u64),
        ("kept from earlier runs", solver.all_solved().filter(|it| it.evaluations == 0).count() as u64),
        ("shapeless at a limit", with_tier(Tier::Shapeless)),
        ("coarse at a limit", with_tier(Tier::Coarse)),
        ("coarse after an internal error", with_tier(Tier::Faulty)),
        ("evaluations", solver.all_solved().map(|it| u64::from(it.evaluations)).sum()),
        ("steps", solver.all_solved().map(|it| it.steps).sum()),
    ]
}
