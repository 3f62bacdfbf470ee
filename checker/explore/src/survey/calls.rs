//! The operation that calls an exported function at given type arguments.

use det_check_ir::api::{Export, Home, Type};

use super::table::Table;
use super::types::Types;
use crate::catalog::{Kind, Mode, Op, Reason, Slot, holes};

const IN_THE_PRELUDE: &str = "AsMut AsRef Clone Default DoubleEndedIterator ExactSizeIterator Extend From FromIterator \
    Into IntoIterator Iterator Ord PartialEq PartialOrd ToOwned ToString TryFrom TryInto";
/// These panic by convention, as std's own impls do.
const PANICKING_TRAITS: [&str; 6] = ["Index", "IndexMut", "Div", "DivAssign", "Rem", "RemAssign"];
const FORMATS: [(&str, &str); 8] = [
    ("Display", "{}"),
    ("Debug", "{:?}"),
    ("LowerHex", "{:x}"),
    ("UpperHex", "{:X}"),
    ("Binary", "{:b}"),
    ("Octal", "{:o}"),
    ("LowerExp", "{:e}"),
    ("UpperExp", "{:E}"),
];

pub(super) const DISPLAY: &str = "@0.to_string()";
pub(super) const NO_VALUE: &str = "no value could be made for a parameter";

pub(super) fn call(table: &mut Table<'_>, index: usize, export: &Export, args: &[Type]) -> Result<Op, Reason> {
    let types = table.types;
    let home = match &export.home {
        Home::Module(path) => Home::Module(path.clone()),
        Home::Type(ty) => Home::Type(types.substitute(ty, args)),
        Home::Impl(bound) => Home::Impl(types.substitute_bound(bound, args)),
    };
    let of_std = if let Home::Impl(bound) = &home { types.std_name(bound.id) } else { String::new() };
    let format = FORMATS.iter().find(|(name, _)| *name == of_std).map(|(_, format)| format);

    let (mut inputs, mut leaked) = (Vec::new(), Vec::new());
    for input in export.inputs.iter().take(if format.is_some() { 1 } else { usize::MAX }) {
        let ty = types.substitute(&input.ty, args);
        let no_value = || Reason { general: NO_VALUE, detail: format!("`{}`", types.describe(&ty)) };
        let mut held = table.held(&ty).ok_or_else(no_value)?;
        let is_lasting = |it: &Type| matches!(it, Type::Param(at) if export.generics[*at as usize].is_static);
        let is_static = input.is_static || is_lasting(&input.ty);
        if is_static && held.mode != Mode::Owned {
            leaked.push(inputs.len());
            held.mode = Mode::Owned;
        }
        // A reference that a type parameter stands for has no lifetime in the signature to go by.
        let is_declared = matches!(input.ty, Type::Ref { .. });
        let coerces = is_declared && !matches!(input.ty.peeled(), Type::Param(_));
        let (lends, is_kept) = (input.lends || !is_declared, input.is_kept || !is_declared);
        inputs.push(Slot { held, lends, is_kept, is_static, coerces });
    }

    let kind = Kind::Call(index);
    if let Some(format) = format {
        let op = Op::new(kind, inputs, table.held(&types.string()), format!("format!({format:?}, $0)"));
        return Ok(if of_std == "Display" { op.with_prose(DISPLAY) } else { op });
    }
    let result = types.substitute(&export.result, args);
    let output = if result == Type::unit() { None } else { table.held(&result) };
    let unnamed = || Reason { general: "code cannot name them", detail: String::new() };
    let (code, prose, import) = spell(types, export, &home, args).ok_or_else(unnamed)?;
    let leak = |text: String| {
        crate::catalog::fill(&text, |at, is_receiver| match (leaked.contains(&at), is_receiver) {
            (true, _) => format!("Box::leak(Box::new(${at}))"),
            (false, true) => format!("@{at}"),
            (false, false) => format!("${at}"),
        })
    };
    let may_panic = export.docs.to_lowercase().contains("panic") || PANICKING_TRAITS.contains(&of_std.as_str());
    Ok(Op { kind, inputs, output, code: leak(code), prose: leak(prose), import, may_panic })
}

/// The exact call, the one that a person would write, and the trait that the latter needs.
fn spell(types: &Types<'_>, export: &Export, home: &Home, args: &[Type]) -> Option<(String, String, Option<String>)> {
    let own = || export.generics.iter().zip(args).enumerate().filter(|(_, (it, _))| it.is_own && !it.is_anonymous);
    let turbofish = |is_needed: &dyn Fn(usize) -> bool| {
        let spell = |(at, (_, ty))| types.spell(ty).filter(|_| is_needed(at)).unwrap_or_else(|| "_".to_owned());
        let all: Vec<String> = own().map(spell).collect();
        if all.iter().all(|it| it == "_") { String::new() } else { format!("::<{}>", all.join(", ")) }
    };
    let is_inferred = |at: usize| {
        let mentions = |ty: &Type| ty.any(&|it| *it == Type::Param(at as u32));
        let mut others = export.bounds.iter().flat_map(|it| it.types().skip(1));
        export.inputs.iter().any(|it| mentions(&it.ty)) || others.any(mentions)
    };
    let (exact, short) = (turbofish(&|_| true), turbofish(&|at| !is_inferred(at)));
    let (name, count) = (&export.name, export.inputs.len());
    let list = |from| if export.is_constant { String::new() } else { format!("({})", holes(from..count)) };
    let (all, rest) = (list(0), list(1));

    let (subject, bound) = match home {
        Home::Module(path) => return Some((format!("{path}{exact}{all}"), format!("{path}{short}{all}"), None)),
        Home::Type(ty) => (ty, None),
        Home::Impl(bound) => (&bound.args[0], Some(bound)),
    };
    let receiver = if matches!(subject, Type::Data(..)) { "@0" } else { "($0)" };
    let method = export.has_self.then(|| format!("{receiver}.{name}{short}{rest}"));
    let function = types.spell_owner(subject).map(|it| format!("{it}::{name}{short}{all}"));
    let Some(bound) = bound else {
        let code = types.spell(subject).map(|it| format!("<{it}>::{name}{exact}{all}"));
        return Some((code.or(method.clone())?, method.or(function)?, None));
    };
    let path = types.trait_path(bound)?;
    let code = match types.spell(subject).zip(types.spell_trait(bound)) {
        Some((subject, of)) => format!("<{subject} as {of}>::{name}{exact}{all}"),
        None => format!("{path}::{name}{exact}{all}"),
    };
    let is_in_scope = IN_THE_PRELUDE.split_whitespace().any(|it| it == types.std_name(bound.id));
    Some((code.clone(), method.or(function).unwrap_or(code), Some(path).filter(|_| !is_in_scope)))
}
