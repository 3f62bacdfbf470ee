//! Prints what the front end makes of a workspace.
//!
//! `dump MANIFEST [FILTER] [--all-targets] [--workspace] [--features=LIST] [--jobs=N] [--spans] [--lookup=PATH]`
//! shows each function whose path contains FILTER, then every gap and every broken promise of
//! the IR, and counts and times on stderr. `--no-audit` leaves the promises unchecked, so that
//! only the front end is timed.

mod invariants;
mod printer;

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Instant;

use det_check_frontend::{Error, Project, Selection, Workspace};
use det_check_ir::{Expr, ExprKind, FnId, Item, Program};

use crate::printer::Printer;

/// The checker's own, so that times and memory compare.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    det_check_frontend::wrap_rustc().unwrap_or_else(|| match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    })
}

fn run() -> Result<(), Error> {
    let (flags, operands): (Vec<String>, Vec<String>) = std::env::args().skip(1).partition(|it| it.starts_with("--"));
    let values = |name: &'static str| flags.iter().filter_map(move |flag| flag.strip_prefix(name));
    let has = |name| values(name).next().is_some();
    let selection = Selection {
        manifest_path: operands.first().map(Into::into),
        all_targets: has("--all-targets"),
        workspace: has("--workspace"),
        features: values("--features=").map(str::to_owned).collect(),
        jobs: values("--jobs=").find_map(|jobs| jobs.parse().ok()),
        ..Selection::default()
    };
    let workspace = Workspace::load(&Project::discover(&selection)?, &selection, &|_| {})?;
    let start = Instant::now();
    workspace.with_program(|program| {
        let printer = Printer { program, workspace: &workspace, shows_spans: has("--spans") };
        values("--lookup=").for_each(|path| println!("{path} = {}", found_at(program, path).join(", ")));
        print_program(&printer, operands.get(1).map(String::as_str), !has("--no-audit"));
    });
    let phases = workspace.timings().iter().map(|timing| (timing.phase, timing.duration));
    let phases: Vec<_> =
        phases.chain([("lowering", start.elapsed())]).map(|(it, time)| format!("{it} {time:.2?}")).collect();
    eprintln!("{}", phases.join(", "));
    Ok(())
}

fn found_at(program: &dyn Program, path: &str) -> Vec<String> {
    let describe = |item| match item {
        Item::Function(id) => format!("fn {}", program.function(id).path),
        Item::Adt(id) => format!("type {}", program.adt(id).name),
        Item::Trait(id) => format!("trait {}", program.trait_(id).name),
    };
    program.lookup(path).into_iter().map(describe).collect()
}

fn print_program(printer: &Printer<'_>, filter: Option<&str>, audits: bool) {
    let program = printer.program;
    let (functions, mut gaps, mut incomplete) = (with_initializers(program), program.gaps(), 0);
    let item_gaps = gaps.len();
    for &id in &functions {
        let own = program.body(id).map(|body| body.gaps.clone()).unwrap_or_default();
        incomplete += usize::from(!own.is_empty());
        gaps.extend(own);
        if audits {
            invariants::violations(printer, id).iter().for_each(|violation| println!("{violation}"));
        }
        if filter.is_some_and(|filter| program.function(id).path.contains(filter)) {
            println!("{}\n", printer.function(id));
        }
    }
    choose_each_impl(program);
    gaps.iter().for_each(|gap| println!("gap at {}: {}", printer.place(gap.span), gap.reason));
    eprintln!("{} functions, {incomplete} with gaps; {item_gaps} gaps among items", functions.len());
}

/// Asks what the engine asks about calls through trait objects, so that the times include it.
fn choose_each_impl(program: &dyn Program) {
    for &id in program.traits().iter() {
        for header in program.impls(id).iter() {
            program.trait_(id).methods.iter().for_each(|&method| _ = program.resolve(method, &header.args));
        }
    }
}

/// The workspace's functions, then the initialisers of its statics and of the constants that any of those use.
fn with_initializers(program: &dyn Program) -> Vec<FnId> {
    let mut listed = program.functions().to_vec();
    listed.extend(program.statics().iter().filter_map(|&id| program.static_(id).initializer));
    let mut seen: BTreeSet<FnId> = listed.iter().copied().collect();
    let mut next = 0;
    while let Some(&id) = listed.get(next) {
        next += 1;
        if let Some(body) = program.body(id) {
            for_each_callee(program, &body.value, &mut |callee| {
                if seen.insert(callee) && program.body(callee).is_some() {
                    listed.push(callee);
                }
            });
        }
    }
    listed
}

fn for_each_callee(program: &dyn Program, expr: &Expr, visit: &mut dyn FnMut(FnId)) {
    match &expr.kind {
        ExprKind::Call { callee, .. } => visit(callee.function),
        ExprKind::Closure { body, .. } => {
            program.body(*body).iter().for_each(|body| for_each_callee(program, &body.value, visit));
        }
        _ => {}
    }
    expr.for_each_child(&mut |child| for_each_callee(program, child, visit));
}
