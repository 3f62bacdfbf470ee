//! The operations that make a value without calling the library: literals, containers, variants and conversions.

use det_check_ir::AdtId;
use det_check_ir::api::{Bound, Shape, Type};

use super::closures::closures;
use super::generics::{Problem, Role};
use super::table::Table;
use super::types::{Types, bytes, text};
use crate::catalog::{ABSENT, Held, Kind, Literal, Mode, Op, holes};
use crate::graph::Node;

const LONGEST_LIST: usize = 4;
/// Past this, an array repeats one element.
const LONGEST_ARRAY: u64 = 8;

/// An expression, with the types of its holes.
struct Recipe {
    inputs: Vec<Type>,
    code: String,
    prose: Option<String>,
}

pub(super) fn add_builds(table: &mut Table<'_>, number: usize) {
    let (ty, output) = (table.described[number].clone(), Some(Held { ty: number, mode: Mode::Owned }));
    if let Some(literal) = literal(&ty) {
        table.add(Op::new(Kind::Literal(literal), Vec::new(), output, ""));
    }
    for Recipe { inputs, code, prose } in recipes(table, &ty) {
        if let Some(inputs) = table.slots(&inputs) {
            table.add(Op::new(Kind::Build, inputs, output, &code).with_prose(prose.unwrap_or(code)));
        }
    }
    if let Type::Data(id, args) = &ty
        && table.types.is_own(&ty)
        && !table.types.api.adt(*id).is_enum
        && !table.types.api.data(*id).is_union
    {
        for field in table.types.shapes(*id, args).iter().flat_map(|it| &it.fields).filter(|it| it.is_public) {
            if let Some(mut inputs) = table.slots([&ty.clone().exclusive(), &field.ty]) {
                inputs[1].is_kept = true;
                table.add(Op::new(Kind::Build, inputs, None, format!("@0.{} = $1", field.name)));
            }
        }
    }
}

fn literal(ty: &Type) -> Option<Literal> {
    Some(match ty {
        Type::Primitive(name) => match name.split_at(1) {
            ("b", _) => Literal::Bool,
            ("c", _) => Literal::Char,
            ("f", _) => Literal::Float,
            (sign, bits) => Literal::Integer { bits: bits.parse().unwrap_or(usize::BITS), is_signed: sign == "i" },
        },
        _ if *ty == text() => Literal::Text,
        _ if *ty == bytes() => Literal::Bytes,
        _ => return None,
    })
}

fn recipe(inputs: impl Into<Vec<Type>>, code: impl Into<String>) -> Recipe {
    Recipe { inputs: inputs.into(), code: code.into(), prose: None }
}

fn recipes(table: &mut Table<'_>, ty: &Type) -> Vec<Recipe> {
    match ty {
        Type::Tuple(fields) if fields.len() == 1 => vec![recipe(fields.clone(), "($0,)")],
        Type::Tuple(fields) => vec![recipe(fields.clone(), format!("({})", holes(0..fields.len())))],
        Type::Array(element, length) => match **length {
            Type::Const(length @ ..=LONGEST_ARRAY) => {
                vec![recipe(vec![(**element).clone(); length as usize], format!("[{}]", holes(0..length as usize)))]
            }
            Type::Const(length) => vec![recipe([(**element).clone()], format!("[$0; {length}]"))],
            _ => Vec::new(),
        },
        Type::Function(inputs, result) => {
            closures(table, inputs, result).into_iter().map(|it| recipe([], it)).collect()
        }
        Type::Ref { target, mutable } => references(table, target, *mutable),
        Type::Data(id, args) => data(table, ty, *id, args),
        _ => Vec::new(),
    }
}

fn references(table: &Table<'_>, target: &Type, mutable: bool) -> Vec<Recipe> {
    let (types, prefix) = (table.types, if mutable { "&mut " } else { "&" });
    let lent = |ty: Type| if mutable { ty.exclusive() } else { ty.shared() };
    match target {
        Type::Primitive(name) if name == "str" && mutable => vec![recipe([lent(types.string())], "@0.as_mut_str()")],
        _ if !mutable && literal(&target.clone().shared()).is_some() => Vec::new(),
        Type::Slice(element) => vec![recipe([lent(types.vec((**element).clone()))], format!("{prefix}@0[..]"))],
        Type::Object(bounds) => implementors(table, bounds).into_iter().map(|it| recipe([lent(it)], "$0")).collect(),
        _ if types.is(target, &["path::Path"]) => vec![recipe([text()], "std::path::Path::new($0)")],
        _ if types.is(target, &["ffi::OsStr"]) => vec![recipe([text()], "std::ffi::OsStr::new($0)")],
        _ if types.is(target, &["ffi::CStr"]) => vec![recipe([], "c\"a\"")],
        _ if types.is_sized(target) => vec![recipe([lent(target.clone())], "$0")],
        _ => Vec::new(),
    }
}

/// Types that can stand behind a trait object.
fn implementors(table: &Table<'_>, bounds: &[Bound]) -> Vec<Type> {
    let of_param = |it: &Bound| Bound { args: [&[Type::Param(0)], &it.args[1..]].concat(), ..it.clone() };
    let (bounds, roles) = (bounds.iter().map(of_param).collect(), vec![Role::Type]);
    let problem = Problem { types: table.types, impls: table.impls, supply: &table.supply, bounds, roles };
    problem.solve(vec![Type::Param(0)], 3).into_iter().flatten().collect()
}

fn data(table: &mut Table<'_>, ty: &Type, id: AdtId, args: &[Type]) -> Vec<Recipe> {
    let types = table.types;
    if types.is_std(id)
        && let Some(known) = of_std(table, ty, id, args)
    {
        return known;
    }
    if types.text_deserializer().as_ref() == Some(ty) {
        return Vec::from_iter(types.path_of(id).map(|path| recipe([text()], format!("{path}::new($0)"))));
    }
    let is_own = types.is_own(ty);
    if is_own && table.graph.danger(Node::Value(id)).is_some() {
        return Vec::new();
    }
    // The syntax tree of a dependency would bring hundreds of types with it.
    let is_simple = |it: &Shape| it.fields.iter().all(|it| literal(&it.ty).is_some());
    let is_open = |it: &Shape| !it.is_closed && it.fields.iter().all(|it| it.is_public);
    let mut shapes = types.shapes(id, args);
    shapes.retain(|it| is_open(it) && (is_own || types.is_std(id) || is_simple(it)));
    // The declarations of other crates may have lost their private fields.
    let is_whole = |it: &Shape| is_own || it.is_unit || !it.fields.is_empty();
    let mut all: Vec<Recipe> =
        shapes.iter().filter(|it| is_whole(it)).filter_map(|it| construct(types, id, it)).collect();

    let owner = types.spell_owner(ty).filter(|_| !types.is_indirect(ty));
    let function = |name: &str, rest: &str| format!("{}::{rest}", owner.as_deref().unwrap_or(name));
    let is_optional = types.is(ty, &["option::Option"]);
    let has_default = !is_optional && types.path_of(id).is_some() && types.implements(ty, "default::Default", []);
    if has_default && table.danger_of_impl("Default", ty).is_none() {
        all.push(Recipe { prose: Some(function("Default", "default()")), ..recipe([], "Default::default()") });
    }
    if is_own && !types.is_copy(ty) && types.implements(ty, "clone::Clone", []) {
        all.push(Recipe { prose: Some("@0.clone()".to_owned()), ..recipe([ty.clone().shared()], "Clone::clone($0)") });
    }
    if is_own || is_optional || types.is(ty, &["result::Result"]) {
        return all;
    }
    let item = types
        .output(ty, "iter::IntoIterator", "Item")
        .filter(|it| types.implements(ty, "iter::FromIterator", [it.clone()]));
    all.extend(item.map(|it| recipe([types.vec(it)], "@0.into_iter().collect()")));
    let sources =
        args.iter().take(1).cloned().chain([text(), types.vec(Type::primitive("u8")), Type::primitive("u32")]);
    let mut sources = sources.filter(|it| types.is_sized(it) && types.implements(ty, "convert::From", [it.clone()]));
    if let Some(source) = sources.next() {
        all.push(Recipe { prose: Some(function("From", "from($0)")), ..recipe([source], "From::from($0)") });
    } else if types.implements(ty, "str::FromStr", []) {
        let code = format!("match @0.parse() {{ Ok(it) => it, _ => {ABSENT} }}");
        all.push(Recipe { prose: Some("@0.parse().unwrap()".to_owned()), ..recipe([text()], code) });
    }
    all
}

fn construct(types: &Types<'_>, id: AdtId, shape: &Shape) -> Option<Recipe> {
    let (path, count) = (variant_path(types, id, shape)?, shape.fields.len());
    let named = || shape.fields.iter().enumerate().map(|(at, it)| format!("{}: ${at}", it.name)).collect::<Vec<_>>();
    let code = match shape {
        _ if types.api.data(id).is_union => return None,
        Shape { is_unit: true, .. } => path,
        Shape { is_positional: true, .. } => format!("{path}({})", holes(0..count)),
        _ => format!("{path} {{ {} }}", named().join(", ")),
    };
    Some(recipe(shape.fields.iter().map(|it| it.ty.clone()).collect::<Vec<_>>(), code))
}

pub(super) fn variant_path(types: &Types<'_>, id: AdtId, shape: &Shape) -> Option<String> {
    Some(match types.path_of(id)? {
        path if path == "Option" || path == "Result" => shape.name.clone(),
        path if types.api.adt(id).is_enum => format!("{path}::{}", shape.name),
        path => path,
    })
}

/// The types of std that the general ways do not serve.
fn of_std(table: &Table<'_>, ty: &Type, id: AdtId, args: &[Type]) -> Option<Vec<Recipe>> {
    let (types, path) = (table.types, table.types.path_of(id)?);
    let one = |inputs: &[Type], code: &str| vec![recipe(inputs, code)];
    Some(match (path.rsplit("::").next()?, args) {
        ("String", _) => one(&[text()], "@0.to_string()"),
        ("Vec", [element, ..]) if *element == Type::primitive("u8") => {
            let empty = Recipe { prose: Some("Vec::<u8>::new()".to_owned()), ..recipe([], "Vec::new()") };
            vec![empty, recipe([bytes()], "@0.to_vec()")]
        }
        ("Vec", [element, ..]) => {
            let list = |length| recipe(vec![element.clone(); length], format!("vec![{}]", holes(0..length)));
            let empty = Recipe {
                prose: types.spell_owner(ty).filter(|_| !types.is_indirect(ty)).map(|it| it + "::new()"),
                ..list(0)
            };
            [empty].into_iter().chain((1..=LONGEST_LIST).map(list)).collect()
        }
        ("Box" | "Rc" | "Arc", [Type::Object(bounds), ..]) => {
            implementors(table, bounds).into_iter().map(|it| recipe([it], format!("{path}::new($0)"))).collect()
        }
        ("Box" | "Rc" | "Arc", [Type::Slice(element), ..]) => {
            one(&[types.vec((**element).clone())], &format!("{path}::from($0)"))
        }
        ("Box" | "Rc" | "Arc" | "Cursor" | "BufReader" | "BufWriter" | "Pin", [inner, ..]) if types.is_sized(inner) => {
            one(std::slice::from_ref(inner), &format!("{path}::new($0)"))
        }
        ("IntoIter", [element, ..]) if types.is(ty, &["vec::IntoIter"]) => {
            one(&[types.vec(element.clone())], "@0.into_iter()")
        }
        ("Range", [bound]) => one(&[bound.clone(), bound.clone()], "($0..$1)"),
        ("RangeInclusive", [bound]) => one(&[bound.clone(), bound.clone()], "($0..=$1)"),
        ("Ready", [value]) => one(std::slice::from_ref(value), "std::future::ready($0)"),
        ("Duration", _) => one(&[Type::primitive("u8")], "std::time::Duration::from_millis(u64::from($0) % 8)"),
        ("SystemTime", _) => {
            one(&[Type::primitive("u32")], "std::time::UNIX_EPOCH + std::time::Duration::from_secs($0 as u64)")
        }
        ("Context", _) => one(&[], "std::task::Context::from_waker(std::task::Waker::noop())"),
        ("Error", _) if types.is(ty, &["io::Error"]) => one(&[], "std::io::Error::other(\"a\")"),
        ("Utf8Error", _) => one(&[], "String::from_utf8(vec![255]).unwrap_err().utf8_error()"),
        ("FromUtf8Error", _) => one(&[], "String::from_utf8(vec![255]).unwrap_err()"),
        ("TryFromIntError", _) => one(&[], "u8::try_from(256).unwrap_err()"),
        ("ParseIntError", _) => one(&[], "\"a\".parse::<u8>().unwrap_err()"),
        ("ParseFloatError", _) => one(&[], "\"a\".parse::<f64>().unwrap_err()"),
        ("SocketAddr", _) => one(&[Type::primitive("u16")], "std::net::SocketAddr::from(([192, 0, 2, 1], $0))"),
        _ => return None,
    })
}
