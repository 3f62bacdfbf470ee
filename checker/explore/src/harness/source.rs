//! Writes the harness, with one operation on each line, so that those which the compiler rejects can be left out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use det_check_rerun::shared::{Result, fail};

use crate::catalog::{ABSENT, Catalog, Kind, Literal, Mode, Op, fill};
use crate::compiler::Compiler;

const RUNTIME: &str = include_str!("runtime.rs");
/// The compiler reports the errors of one phase at a time.
const MOST_ROUNDS: usize = 12;

/// Gives the program, and the error for each operation that is not in it.
pub(crate) fn compile(
    catalog: &Catalog,
    compiler: &Compiler,
    usable: &[bool],
) -> Result<(PathBuf, BTreeMap<usize, String>)> {
    compiler.write("runtime.rs", RUNTIME)?;
    let (markers, mut rejected) = (markers(catalog, usable), BTreeMap::new());
    let mut bodies: Vec<_> =
        catalog.ops.iter().zip(usable).map(|(op, is)| body(catalog, op, &markers).filter(|_| *is)).collect();
    let mut last = String::new();
    for _ in 0..MOST_ROUNDS {
        let rejection = match compiler.compile("harness", &text(&bodies), true)? {
            Ok(program) => return Ok((program, rejected)),
            Err(rejection) => rejection,
        };
        let before = rejected.len();
        let is_removed = |line: &usize| bodies.get_mut(*line).and_then(Option::take).is_some();
        let removed: Vec<usize> = rejection.lines.keys().copied().filter(is_removed).collect();
        rejected.extend(removed.into_iter().map(|line| (line, rejection.lines[&line].clone())));
        last = rejection.text;
        if rejected.len() == before {
            break;
        }
    }
    fail(format!("could not build the harness for `{}`:\n{}", catalog.package, last.trim_end()))
}

fn text(bodies: &[Option<String>]) -> String {
    let (mut functions, mut table) = (String::new(), String::new());
    for (index, body) in bodies.iter().enumerate() {
        functions.extend(body.iter().map(|it| format!("unsafe fn op{index}(s: &runtime::Step) -> u8 {{ {it} }}")));
        functions.push('\n');
        table += &if body.is_some() { format!("op{index},\n") } else { "absent,\n".to_owned() };
    }
    format!(
        "{functions}unsafe fn absent(_: &runtime::Step) -> u8 {{ runtime::SKIPPED }}
mod runtime;
use std::marker::PhantomData;
#[global_allocator]
static ALLOCATOR: runtime::CappedAllocator = runtime::CappedAllocator;
static OPERATIONS: [runtime::Operation; {}] = [\n{table}];
fn main() {{ runtime::main(&OPERATIONS) }}\n",
        bodies.len()
    )
}

/// For each type an expression of `PhantomData` for it. One without a name is known by an operation that yields it.
fn markers(catalog: &Catalog, usable: &[bool]) -> Vec<Option<String>> {
    let named = |name: &String| format!("PhantomData::<{name}>");
    let mut markers: Vec<Option<String>> = catalog.types.iter().map(|it| it.name.as_ref().map(named)).collect();
    let costs = catalog.costs(|it| usable[it]).ops;
    let mut order: Vec<usize> = (0..costs.len()).filter(|it| costs[*it].is_some()).collect();
    order.sort_by_key(|&it| (catalog.ops[it].kind == Kind::Build, costs[it]));
    loop {
        let mut has_grown = false;
        for op in order.iter().map(|it| &catalog.ops[*it]).filter(|it| it.kind != Kind::Build || !it.inputs.is_empty())
        {
            if let Some(output) = op.output.filter(|it| markers[it.ty].is_none())
                && let Some(code) = expression(catalog, op, &op.code, &markers)
            {
                let value = if output.mode == Mode::Owned { code } else { format!("std::ptr::read({code})") };
                markers[output.ty] = Some(format!("runtime::type_of(|| {value})"));
                has_grown = true;
            }
        }
        if !has_grown {
            return markers;
        }
    }
}

fn body(catalog: &Catalog, op: &Op, markers: &[Option<String>]) -> Option<String> {
    let code = match op.kind {
        Kind::Literal(Literal::Text) => "s.text()".to_owned(),
        Kind::Literal(Literal::Bytes) => "s.data".to_owned(),
        Kind::Literal(_) => "s.text().parse().unwrap()".to_owned(),
        Kind::View => format!("print!({})", op.code),
        _ => op.code.replace(ABSENT, "return runtime::SKIPPED"),
    };
    let code = expression(catalog, op, &code, markers)?;
    let Some(output) = op.output else { return Some(format!("let _ = {code}; runtime::DONE")) };
    let put = match output.mode {
        Mode::Owned if catalog.types[output.ty].is_result => "put_result",
        Mode::Owned => "put",
        Mode::Shared | Mode::Exclusive => "put_reference",
    };
    Some(format!("s.{put}({}, {code})", markers[output.ty].as_ref()?))
}

fn expression(catalog: &Catalog, op: &Op, code: &str, markers: &[Option<String>]) -> Option<String> {
    let mut args = Vec::new();
    for (at, slot) in op.inputs.iter().enumerate() {
        let get = match slot.held.mode {
            Mode::Shared => "shared",
            Mode::Exclusive => "exclusive",
            Mode::Owned if catalog.moves(slot.held) => "take",
            Mode::Owned => "copy",
        };
        args.push(format!("s.{get}({}, {at})", markers[slot.held.ty].as_ref()?));
    }
    Some(fill(code, |at, _| args[at].clone()))
}
