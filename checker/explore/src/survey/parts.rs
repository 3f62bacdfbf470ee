//! The operations that print a value, and those that take it apart.

use det_check_ir::AdtId;
use det_check_ir::api::{Shape, Type};

use super::builds::variant_path;
use super::calls::DISPLAY;
use super::table::Table;
use super::types::{bytes, text};
use crate::catalog::{ABSENT, Held, Kind, Mode, Op, Slot};

/// An iterator may have no end.
const MOST_ITEMS: usize = 64;

struct Parts<'t, 'a> {
    table: &'t mut Table<'a>,
    number: usize,
}

pub(super) fn add_parts(table: &mut Table<'_>, number: usize) {
    let (ty, types, visibility) = (table.described[number].clone(), table.types, table.visibility);
    if visibility.tells(&ty) {
        return;
    }
    let (mut parts, is_plain) = (Parts { table, number }, visibility.is_plain(types, &ty));
    parts.add_views(&ty, is_plain);
    if visibility.is_table(ty.peeled()) {
        return;
    }
    let has_more = !is_plain || ty.any(&|it| types.is_own(it));
    if let Some(item) = types.output(&ty, "iter::Iterator", "Item") {
        parts.add(Mode::Owned, &types.vec(item), format!("@0.take({MOST_ITEMS}).collect::<Vec<_>>()"), None);
    } else if let Some(output) = types.output(&ty, "future::Future", "Output") {
        let poll = "std::future::Future::poll(std::pin::pin!($0), &mut std::task::Context::from_waker(std::task::Waker::noop()))";
        parts.add(
            Mode::Owned,
            &output,
            format!("match {poll} {{ std::task::Poll::Ready(it) => it, _ => {ABSENT} }}"),
            None,
        );
        // Most futures expect a runtime.
        parts
            .table
            .catalog
            .ops
            .last_mut()
            .filter(|it| it.code.contains(poll))
            .into_iter()
            .for_each(|it| it.may_panic = true);
    }
    match &ty {
        _ if ty == types.string() => parts.add(Mode::Shared, &text(), "@0.as_str()".to_owned(), None),
        _ if ty == types.vec(Type::primitive("u8")) => {
            parts.add(Mode::Shared, &bytes(), "@0.as_slice()".to_owned(), None)
        }
        Type::Tuple(fields) => fields.iter().enumerate().for_each(|(at, it)| parts.add_field(&at.to_string(), it)),
        Type::Array(element, _) if has_more => parts.add_elements(element),
        Type::Ref { target, .. } => match &**target {
            Type::Slice(element) if has_more => parts.add_elements(element),
            _ => {}
        },
        Type::Data(_, args) if types.is(&ty, &["vec::Vec"]) && has_more => {
            parts.add_elements(&args[0]);
            parts.add_unwrapped(Mode::Owned, &args[0], "@0.into_iter().next()");
        }
        Type::Data(id, args) if types.is_own(&ty) || types.is(&ty, &["option::Option", "result::Result"]) => {
            types.shapes(*id, args).iter().for_each(|it| parts.add_members(*id, it));
        }
        Type::Data(id, _) if types.is_std(*id) && has_more => {
            if let Some(target) = types.output(&ty, "ops::Deref", "Target") {
                parts.add(Mode::Shared, &target.shared(), "std::ops::Deref::deref($0)".to_owned(), None);
            } else if let Some(item) = types.output(&ty.clone().shared(), "iter::IntoIterator", "Item") {
                parts.add(Mode::Shared, &types.vec(item), "($0).into_iter().collect::<Vec<_>>()".to_owned(), None);
            }
        }
        _ => {}
    }
}

impl Parts<'_, '_> {
    fn add_views(&mut self, ty: &Type, is_plain: bool) {
        let (types, visibility) = (self.table.types, self.table.visibility);
        let item = || types.output(&ty.clone().shared(), "iter::IntoIterator", "Item");
        let debug = match ty {
            _ if *ty == types.vec(Type::primitive("u8")) => Some("\"{}\", @0.escape_ascii()"),
            _ if is_plain => Some("\"{:?}\", @0"),
            _ if visibility.is_table(ty) && item().is_some_and(|it| visibility.is_plain(types, &it)) => {
                Some("\"{:?}\", @0.iter().map(|it| format!(\"{it:?}\")).collect::<std::collections::BTreeSet<_>>()")
            }
            _ if types.is(ty, &["option::Option"]) => Some("\"{}\", @0.is_some()"),
            _ if types.is(ty, &["result::Result"]) => Some("\"{}\", @0.is_ok()"),
            _ if visibility.is_table(ty) || types.is(ty, &["vec::Vec"]) => Some("\"{}\", @0.len()"),
            _ => None,
        };
        let has_display = (types.is_own(ty) || debug.is_none()) && types.implements(ty, "fmt::Display", []);
        // An impl that the library writes out is called as its other functions are.
        let calls_it =
            |it: &Op| matches!(it.kind, Kind::Call(_)) && it.prose == DISPLAY && it.inputs[0].held.ty == self.number;
        let is_spared = ty.any(&|it| visibility.tells(it)) || self.table.catalog.ops.iter().any(calls_it);
        for code in debug.into_iter().chain((has_display && !is_spared).then_some("\"{}\", @0")) {
            self.table.add(Op::new(Kind::View, self.input(Mode::Shared), None, code));
        }
    }

    fn add_elements(&mut self, element: &Type) {
        ["@0.first()", "@0.last()"]
            .into_iter()
            .for_each(|it| self.add_unwrapped(Mode::Shared, &element.clone().shared(), it));
    }

    fn add_unwrapped(&mut self, mode: Mode, output: &Type, optional: &str) {
        let code = format!("match {optional} {{ Some(it) => it, _ => {ABSENT} }}");
        self.add(mode, output, code, Some(format!("{optional}.unwrap()")));
    }

    fn add_field(&mut self, name: &str, ty: &Type) {
        if self.table.types.is_copy(ty) {
            return self.add(Mode::Shared, ty, format!("@0.{name}"), None);
        }
        self.add(Mode::Shared, &ty.clone().shared(), format!("&@0.{name}"), None);
        if ty.any(&|it| self.table.types.is_own(it)) {
            self.add(Mode::Owned, ty, format!("@0.{name}"), None);
        }
    }

    fn add_members(&mut self, id: AdtId, shape: &Shape) {
        let types = self.table.types;
        for field in shape.fields.iter().filter(|it| it.is_public && it.ty != Type::unit()) {
            if types.api.data(id).is_union {
                return;
            } else if !types.api.adt(id).is_enum {
                self.add_field(&field.name, &field.ty);
            } else if let Some(path) = variant_path(types, id, shape) {
                let pattern = match shape.fields.len() {
                    1 if shape.is_positional && !shape.is_closed => format!("{path}(it)"),
                    _ => format!("{path} {{ {}: it, .. }}", field.name),
                };
                let code = |value| format!("match $0 {{ {pattern} => {value}, _ => {ABSENT} }}");
                let method = match path.as_str() {
                    "Some" | "Ok" => Some("unwrap()"),
                    "Err" => Some("err().unwrap()"),
                    _ => None,
                };
                if method.is_none() && types.is_copy(&field.ty) {
                    self.add(Mode::Shared, &field.ty, code("*it"), None);
                    continue;
                }
                // An error is looked at before the result is given up for its value.
                if method.is_none() || path == "Err" {
                    self.add(
                        Mode::Shared,
                        &field.ty.clone().shared(),
                        code("it"),
                        method.map(|it| format!("@0.as_ref().{it}")),
                    );
                }
                if method.is_some() || field.ty.any(&|it| types.is_own(it)) {
                    self.add(Mode::Owned, &field.ty, code("it"), method.map(|it| format!("@0.{it}")));
                }
            }
        }
    }

    fn add(&mut self, mode: Mode, output: &Type, code: String, prose: Option<String>) {
        if let Some(output) = self.table.held(output) {
            self.table
                .add(Op::new(Kind::Part, self.input(mode), Some(output), &code).with_prose(prose.unwrap_or(code)));
        }
    }

    fn input(&self, mode: Mode) -> Vec<Slot> {
        vec![Slot::of(Held { ty: self.number, mode })]
    }
}
