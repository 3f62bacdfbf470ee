//! The closures that stand for a caller's. They capture nothing, so each is a function pointer.

use det_check_ir::api::Type;

use super::table::Table;
use super::types::text;

const DEEPEST: usize = 3;

pub(super) fn closures(table: &mut Table<'_>, inputs: &[Type], result: &Type) -> Vec<String> {
    let types = table.types;
    let names: Vec<String> = (0..inputs.len()).map(|it| char::from(b'a' + it as u8 % 26).to_string()).collect();
    let mut bodies: Vec<(Vec<usize>, String)> = Vec::new();
    for (at, input) in inputs.iter().enumerate() {
        if input == result {
            bodies.push((vec![at], names[at].clone()));
        } else if *input == result.clone().shared() && types.implements(result, "clone::Clone", []) {
            bodies.push((vec![at], format!("{}.clone()", names[at])));
        }
    }
    if let [left, right] = inputs
        && left == right
        && types.is(result, &["cmp::Ordering"])
        && types.implements(left, "cmp::Ord", [])
    {
        bodies.push((vec![0, 1], "a.cmp(&b)".to_owned()));
    } else {
        // One that answers nothing is there to be told something, so what it is told is visible.
        let is_told =
            *result == Type::unit() || types.args_of(result, "result::Result").is_some_and(|it| it[0] == Type::unit());
        let shown: Vec<usize> =
            (0..inputs.len()).filter(|it| is_told && table.visibility.is_plain(types, &inputs[*it])).collect();
        let line = shown.iter().map(|it| format!("{{{}:?}}", names[*it])).collect::<Vec<_>>().join(" ");
        for value in constants(table, result, DEEPEST) {
            bodies.push(match value.as_str() {
                _ if shown.is_empty() => (Vec::new(), value),
                "()" => (shown.clone(), format!("println!({line:?})")),
                _ => (shown.clone(), format!("{{ println!({line:?}); {value} }}")),
            });
        }
    }
    let closure = |(used, body): (Vec<usize>, String)| {
        let params: Vec<&str> = (0..inputs.len()).map(|at| if used.contains(&at) { &names[at] } else { "_" }).collect();
        format!("|{}| {body}", params.join(", "))
    };
    bodies.into_iter().map(closure).collect()
}

/// A few expressions of the type.
fn constants(table: &mut Table<'_>, ty: &Type, depth: usize) -> Vec<String> {
    let types = table.types;
    let these = |all: &[&str]| all.iter().map(|it| it.to_string()).collect();
    let mut inside = |ty: &Type, wrapper: &str| -> Vec<String> {
        let values = if depth == 0 { Vec::new() } else { constants(table, ty, depth - 1) };
        values.into_iter().take(2).map(|it| wrapper.replace('$', &it)).collect()
    };
    match ty {
        Type::Primitive(name) if name == "bool" => these(&["true", "false"]),
        Type::Primitive(name) if name == "char" => these(&["'a'"]),
        Type::Primitive(name) if name.starts_with('f') => these(&["0.0", "1.0"]),
        Type::Primitive(_) => these(&["0", "1", "2"]),
        _ if *ty == text() => these(&["\"a\"", "\"b\""]),
        _ if *ty == types.string() => these(&["\"a\".to_string()", "\"b\".to_string()"]),
        Type::Tuple(fields) if fields.len() != 1 => {
            let values: Option<Vec<String>> = fields.iter().map(|it| inside(it, "$").pop()).collect();
            values.map(|it| format!("({})", it.join(", "))).into_iter().collect()
        }
        Type::Data(id, args) => match types.api.adt(*id).name.as_str() {
            "Option" if types.is_std(*id) => [these(&["None"]), inside(&args[0], "Some($)")].concat(),
            "Result" if types.is_std(*id) => [inside(&args[0], "Ok($)"), inside(&args[1], "Err($)")].concat(),
            "Vec" if types.is_std(*id) => [these(&["Vec::new()"]), inside(&args[0], "vec![$]")].concat(),
            "Ready" if types.is_std(*id) => inside(&args[0], "std::future::ready($)"),
            _ if types.api.adt(*id).is_enum => {
                let units = types.shapes(*id, args).into_iter().filter(|it| it.is_unit && !it.is_closed).take(3);
                units.filter_map(|it| Some(format!("{}::{}", types.path_of(*id)?, it.name))).collect()
            }
            _ if types.implements(ty, "default::Default", []) && table.danger_of_impl("Default", ty).is_none() => {
                these(&["Default::default()"])
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}
