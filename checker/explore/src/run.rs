//! The stages for one library: build, search, reduce and confirm.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::Path;

use det_check_ir::Span;
use det_check_rerun::shared::{Context, Result, catch_signals};

use crate::catalog::{Catalog, Kind, Reason};
use crate::compiler::{Build, Compiler};
use crate::constants::Dictionary;
use crate::harness::{self, Harness};
use crate::plan::Plan;
use crate::reduce::reduce;
use crate::report::{Finding, Library, NotCalled, Proof, Report, StaticFinding};
use crate::search::{Found, search};
use crate::sequence::calls;
use crate::symptom::{Bench, Key, Suspect, Symptom};
use crate::witness::{Compilers, Run, Witness, as_test, confirm};

/// Each takes a second or so.
const MOST_EXAMINED: usize = 100;

pub struct Subject {
    pub catalog: Catalog,
    pub build: Build,
}

/// `place` names a static finding's file and line.
pub fn run(
    plan: &Plan,
    subjects: Vec<Subject>,
    other: Option<&Subject>,
    place: &dyn Fn(Span) -> String,
    progress: &dyn Fn(&str),
) -> Result<Report> {
    let (_signals, mut report) = (catch_signals(), Report::default());
    for Subject { mut catalog, build } in subjects {
        progress(&format!("Building {}", catalog.package));
        let _lock = lock(&build.folder)?;
        let this = Compiler::new(&build, &catalog.crate_name)?;
        let compilers =
            Compilers { this, other: other.map(|it| Compiler::new(&it.build, &catalog.crate_name)).transpose()? };
        other.into_iter().for_each(|it| adopt_dangers(&mut catalog, &it.catalog));

        progress(&format!("Building the harness for {}", catalog.package));
        let mut usable: Vec<bool> =
            (0..catalog.ops.len()).map(|it| catalog.function_of(it).is_none_or(|it| it.danger.is_none())).collect();
        let mut build_harness = |compiler, general| {
            let reachable: Vec<bool> = catalog.costs(|it| usable[it]).ops.iter().map(Option::is_some).collect();
            let (program, rejected) = harness::compile(&catalog, compiler, &reachable)?;
            leave_out(&mut catalog, &mut usable, rejected, general);
            Harness::new(program, plan)
        };
        let harness = build_harness(&compilers.this, "the compiler rejected the call")?;
        let other = compilers.other.as_ref().map(|it| build_harness(it, "the other version lacks them")).transpose()?;

        let bench = Bench { catalog: &catalog, plan, harness, other };
        let dictionary = Dictionary::of_package(build.manifest_path.parent().unwrap_or(Path::new(".")));
        let found = search(&bench, &usable, &dictionary, progress)?;
        let mut library = summarize(&catalog, &usable, &found, plan, place);
        report.findings.extend(examine(&bench, &compilers, &usable, found.suspects, &mut library, progress)?);
        report.libraries.push(library);
    }
    Ok(report)
}

/// Runs that overlap would replace each other's harness.
fn lock(folder: &Path) -> Result<File> {
    let file = fs::create_dir_all(folder).and_then(|()| File::create(folder.join("lock")));
    file.and_then(|it| it.lock().map(|()| it)).could_not(format_args!("use {}", folder.display()))
}

/// Functions are matched by their type and name, since modules move between versions.
fn adopt_dangers(catalog: &mut Catalog, other: &Catalog) {
    let short = |path: &str| {
        path.rsplit("::")
            .enumerate()
            .take(2)
            .filter(|(at, it)| *at == 0 || it.starts_with(char::is_uppercase))
            .map(|(_, it)| it.to_owned())
            .collect::<Vec<_>>()
    };
    let dangers: BTreeMap<_, _> =
        other.functions.iter().filter_map(|it| Some((short(&it.path), it.danger.as_ref()?))).collect();
    for function in catalog.functions.iter_mut().filter(|it| it.danger.is_none()) {
        let there = |it: &&Reason| Reason {
            detail: format!("{} in the other version", it.detail).trim().to_owned(),
            ..(*it).clone()
        };
        function.danger = dangers.get(&short(&function.path)).map(there);
    }
}

fn leave_out(catalog: &mut Catalog, usable: &mut [bool], rejected: BTreeMap<usize, String>, general: &'static str) {
    for (op, detail) in rejected {
        usable[op] = false;
        if let Kind::Call(index) = catalog.ops[op].kind {
            catalog.functions[index].obstacle = Some(Reason { general, detail });
        }
    }
}

fn summarize(
    catalog: &Catalog,
    usable: &[bool],
    found: &Found,
    plan: &Plan,
    place: &dyn Fn(Span) -> String,
) -> Library {
    let costs = catalog.costs(|it| usable[it]).ops;
    let callable: BTreeSet<usize> = (catalog.ops.iter().zip(costs))
        .filter_map(|(op, cost)| if let (Kind::Call(index), Some(_)) = (op.kind, cost) { Some(index) } else { None })
        .collect();
    let mut library = Library {
        package: catalog.package.clone(),
        seed: plan.seed,
        sequences: found.sequences,
        aborted: found.aborted,
        ..Library::default()
    };
    for (index, function) in catalog.functions.iter().enumerate().filter(|(_, it)| !it.is_constant) {
        library.exported += 1;
        library.safe += usize::from(function.danger.is_none());
        library.called += usize::from(found.is_called[index]);
        let (reason, detail) = match function.danger.as_ref().or(function.obstacle.as_ref()) {
            _ if found.is_called[index] => continue,
            _ if callable.contains(&index) => ("no sequence got as far as calling them", String::new()),
            Some(reason) => (reason.general, reason.detail.clone()),
            None => ("their arguments only come from calls that could not be made", String::new()),
        };
        library.not_called.push(NotCalled {
            function: function.path.clone(),
            reason,
            detail,
            is_safe: function.danger.is_none(),
        });
    }
    let leads = catalog.leads.iter().filter(|_| plan.checks.varies);
    library.static_findings =
        leads.map(|it| StaticFinding { rule: it.rule, place: place(it.span), status: Proof::Unconfirmed }).collect();
    library
}

fn examine(
    bench: &Bench<'_>,
    compilers: &Compilers,
    usable: &[bool],
    suspects: BTreeMap<Key, Vec<Suspect>>,
    library: &mut Library,
    progress: &dyn Fn(&str),
) -> Result<Vec<Finding>> {
    let (catalog, total, mut findings) = (bench.catalog, suspects.len(), BTreeMap::new());
    library.unexamined = total.saturating_sub(MOST_EXAMINED);
    for (done, (key, suspects)) in suspects.into_iter().take(MOST_EXAMINED).enumerate() {
        progress(&format!("Reducing {} of {total}", done + 1));
        let mut unconfirmed = None;
        for suspect in suspects {
            // What showed only after other sequences, or only by chance, is no fault of this one.
            let Some(threshold) = (!findings.contains_key(&key)).then(|| bench.demand(&suspect)).transpose()?.flatten()
            else {
                continue;
            };
            let reduced = reduce(bench, usable, suspect, threshold)?;
            let (Some(key), Some(culprit)) = (reduced.key(catalog), reduced.culprit(catalog)) else { continue };
            unconfirmed = Some(catalog.functions[culprit].path.clone()).filter(|_| !findings.contains_key(&key));
            if unconfirmed.is_some()
                && let Some(witness) = confirm(bench, compilers, &reduced)?
            {
                findings.insert(key, finding(catalog, &reduced, culprit, witness, library));
                unconfirmed = None;
            }
            if unconfirmed.is_none() {
                break;
            }
        }
        library.unconfirmed.extend(unconfirmed);
    }
    Ok(findings.into_values().collect())
}

fn finding(catalog: &Catalog, suspect: &Suspect, culprit: usize, witness: Witness, library: &mut Library) -> Finding {
    let (function, mut confirms) = (&catalog.functions[culprit], Vec::new());
    let message = match &suspect.symptom {
        Symptom::Varies { .. } => {
            let causes = suspect.causes(catalog);
            let leads: BTreeSet<usize> = causes.iter().flat_map(|it| &catalog.functions[*it].leads).copied().collect();
            let status = if leads.len() == 1 { Proof::Confirmed } else { Proof::Candidate };
            for known in leads {
                let known = &mut library.static_findings[known];
                known.status = known.status.max(status);
                confirms.push(StaticFinding { status, ..known.clone() });
            }
            let last = calls(catalog, &suspect.sequence.steps).next_back().filter(|it| *it != culprit);
            let shown = last.map(|it| format!(", as `{}` shows", catalog.functions[it].path));
            format!("varies from run to run{}", shown.unwrap_or_default())
        }
        Symptom::Failure => "returns an error, and yet changes what a caller sees".to_owned(),
        Symptom::Changed => "behaves differently in the other version".to_owned(),
        Symptom::Panic { place } => format!("panics at {place}, which it does not document"),
        Symptom::Property => "returns `false`".to_owned(),
    };
    let expected = witness.runs.last().map_or((true, ""), |it| (it.code == Some(0), &it.stdout));
    let output = |run: &Run| {
        if run.code == Some(0) { run.stdout.clone() } else { format!("{}panicked: {}\n", run.stdout, run.panic) }
    };
    Finding {
        kind: suspect.symptom.kind(),
        package: catalog.package.clone(),
        function: function.path.clone(),
        message: format!("`{}` {message}", function.path),
        calls: calls(catalog, &suspect.sequence.steps).count(),
        outputs: witness.runs.iter().map(output).collect(),
        confirms,
        test: as_test(&witness.program, &suspect.symptom, expected),
        program: witness.program,
    }
}
