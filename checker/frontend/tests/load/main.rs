//! Loads workspaces through Cargo, and compares what the front end says with `expected.txt`.
//! `UPDATE_EXPECT=1` rewrites that file.

mod bad_input;
#[path = "../../examples/dump/invariants.rs"]
mod invariants;
#[path = "../../examples/dump/printer.rs"]
mod printer;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use det_check_frontend::{Error, Project, Selection, Workspace};
use det_check_ir::{Expr, ExprKind, FnId, Item, MethodOwner, Program};

use crate::printer::{Printer, qualifier};

fn main() -> ExitCode {
    det_check_frontend::wrap_rustc().unwrap_or_else(|| {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        the_sample_workspace_lowers_as_expected(&root.join("sample é"));
        bad_input::is_refused_with_place_and_remedy(&root.join("bad"));
        ExitCode::SUCCESS
    })
}

fn the_sample_workspace_lowers_as_expected(root: &Path) {
    let annotations = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../annotations");
    for section in include_str!("workspace.txt").split("//- ").skip(1) {
        let (path, text) = section.split_once('\n').unwrap();
        write(&root.join(path), text.replace("\"$ANNOTATIONS\"", &format!("{annotations:?}")));
    }
    let saved_on_windows = "\u{feff}fn spans() -> usize {\r\n\tformat!(\"a\\\r\n  b\").len()\r\n}\r\n";
    write(&root.join("app/src/saved_on_windows.rs"), saved_on_windows);

    let selection = |jobs| Selection { workspace: true, jobs: Some(jobs), ..Selection::default() };
    let report = describe(&load(root, selection(8)).unwrap(), root);
    expect_test::expect_file!["expected.txt"].assert_eq(&report);

    // The second run is on one thread, and finds a build folder whose records name the old place.
    let moved = root.with_file_name("moved");
    fs::rename(root, &moved).unwrap();
    assert_eq!(describe(&load(&moved, selection(1)).unwrap(), &moved), report);
    assert_eq!(
        fs::read_dir(moved.join("target")).unwrap().filter(|it| it.as_ref().unwrap().path().is_dir()).count(),
        1
    );

    let tests =
        load(&moved, Selection { packages: vec!["shapes".into()], tests: true, ..Selection::default() }).unwrap();
    let entries = tests.with_program(|program| {
        let functions: Vec<_> = program.functions().iter().map(|&id| program.function(id)).collect();
        let named = |name| functions.iter().find(|function| function.name == name).map(|function| function.entry);
        ["a_test", "with_feature", "without_feature", "main"].map(named)
    });
    assert_eq!(entries, [Some(Some(det_check_ir::Entry::Test)), None, Some(None), None]);
}

fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

fn load(root: &Path, selection: Selection) -> Result<Workspace, Error> {
    let (manifest_path, target_dir) = (Some(root.join("Cargo.toml")), Some(root.join("target")));
    let selection = Selection { manifest_path, target_dir, offline: true, ..selection };
    Workspace::load(&Project::discover(&selection)?, &selection, &|_| {})
}

fn describe(workspace: &Workspace, root: &Path) -> String {
    let lines = workspace.with_program(|program| {
        let printer = Printer { program, workspace, shows_spans: false };
        let mut lines: Vec<String> =
            program.functions().iter().flat_map(|&id| describe_function(&printer, id)).collect();
        lines.extend(describe_data(&printer));
        lines.extend(describe_queries(&printer));
        lines.extend(program.gaps().iter().map(|gap| format!("gap at {}: {}", printer.place(gap.span), gap.reason)));
        lines
    });
    let files = workspace.sources().iter().map(|file| {
        format!("file {} of {}", file.path.file_name().unwrap().display(), file.package.as_deref().unwrap())
    });
    (lines.into_iter().chain(files).map(|line| line.replace('\r', "\\r") + "\n").collect::<String>())
        .replace(&format!("{}/", root.display()), "")
}

fn describe_function(printer: &Printer<'_>, id: FnId) -> Vec<String> {
    assert_eq!(invariants::violations(printer, id), [""; 0]);
    let (function, body) = (printer.program.function(id), printer.program.body(id).unwrap());
    let name = printer.text(function.span.unwrap());
    assert!(name == function.name || function.derived && name == "macros::Named", "{name} names {}", function.path);
    assert_eq!(printer.program.krate(function.krate).selected, function.name != "probe");
    let mut lines = vec![Printer { shows_spans: function.path.contains("spans"), ..*printer }.function(id)];
    if function.path == "app::dispatch::calls" {
        describe_dispatch(printer, &body.value, &mut lines);
    }
    lines.extend(body.gaps.iter().map(|gap| format!("  gap at «{}»: {}", printer.text(gap.span), gap.reason)));
    lines
}

fn describe_dispatch(printer: &Printer<'_>, expr: &Expr, lines: &mut Vec<String>) {
    if let ExprKind::Call { callee, .. } = &expr.kind {
        let chosen = printer.program.resolve(callee.function, &callee.args).map(|it| printer.instance(&it));
        lines.push(format!("  {} resolves to {}", printer.text(expr.span), chosen.as_deref().unwrap_or("nothing")));
    }
    expr.for_each_child(&mut |child| describe_dispatch(printer, child, lines));
}

fn describe_data(printer: &Printer<'_>) -> Vec<String> {
    let program = printer.program;
    let mut lines = Vec::new();
    for adt in program.adts().iter().map(|&id| program.adt(id)) {
        let fields = adt.variants[0]
            .fields
            .iter()
            .map(|field| format!("{}{}: {}", qualifier(field.annotation.as_ref()), field.name, printer.ty(field.ty)));
        let destructor = adt.destructor.map(|id| program.function(id).path.clone());
        lines.push(format!("type {} {:?}, dropped by {destructor:?}", adt.name, fields.collect::<Vec<_>>()));
    }
    for item in program.statics().iter().map(|&id| program.static_(id)) {
        let (prefix, ty) = (qualifier(item.annotation.as_ref()), printer.ty(item.ty));
        lines.push(format!("{prefix}static {}: {ty}, thread-local: {}", item.name, item.thread_local));
        lines.push(format!("  {}", printer.function(item.initializer.unwrap())));
    }
    for &id in program.traits().iter() {
        let subjects: Vec<String> = program.impls(id).iter().map(|it| printer.ty(it.args[0])).collect();
        lines.push(format!("trait {} for {subjects:?}", program.trait_(id).name));
    }
    lines
}

fn describe_queries(printer: &Printer<'_>) -> Vec<String> {
    let program = printer.program;
    let (entropy, generic) = (function_at(program, "outside::entropy"), function_at(program, "app::dispatch::generic"));
    let declared = program.function(entropy).contract.result.clone().unwrap();
    let mut lines = vec![printer.function(entropy), format!("  declared at {}", printer.place(declared.subject))];

    for bound in program.bounds(generic).iter() {
        lines.push(format!("generic requires {}: {}", printer.ty(bound.args[0]), program.trait_(bound.id).name));
    }
    let [Item::Adt(map)] = program.lookup("std::collections::HashMap")[..] else { panic!("there is one HashMap") };
    let caller = program.caller_type();
    let hidden = program.function(function_at(program, "outside::hidden")).result;
    let table = program.function(function_at(program, "app::places::derefs")).params[2].ty;
    for ty in [caller, hidden, table, program.make_type(det_check_ir::TyKind::Bool)] {
        let item = program.item_type(ty).map(|item| printer.ty(item));
        let result = printer.ty(program.substitute(program.function(generic).result, &[caller, ty, caller]));
        lines.push(format!("{} yields {item:?}, and generic then returns {result}", printer.ty(ty)));
    }

    assert!(program.method_names(MethodOwner::Adt(map)).contains(&"into_keys".to_owned()));
    assert!(program.method_names(MethodOwner::BuiltIn("slice")).contains(&"sort".to_owned()));
    assert!(program.method_names(MethodOwner::BuiltIn("int")).contains(&"wrapping_add".to_owned()));
    for path in ["std::iter::Iterator::map", "std::io::Result::unwrap", "core::primitive::u8::pow", "std::io::_print"] {
        function_at(program, path);
    }
    assert_eq!(program.lookup("std::collections::HashMap::no_such_method"), []);
    lines
}

fn function_at(program: &dyn Program, path: &str) -> FnId {
    match program.lookup(path)[..] {
        [Item::Function(id)] => id,
        ref other => panic!("{path} names {other:?}"),
    }
}
