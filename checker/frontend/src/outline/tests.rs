use super::{Library, outline};

fn check(library: Library, source: &str, expected: &str) {
    let words = |text: &str| text.split_whitespace().collect::<String>();
    let result = outline(source, library);
    assert_eq!(words(&result), words(expected), "{result}");
}

fn check_both(source: &str, expected: &str) {
    check(Library::Standard, source, expected);
    check(Library::Downloaded, source, expected);
}

#[test]
fn comments_bodies_and_idle_attributes_go() {
    check_both(
        "//! Top.\n#![doc = \"x\"] /// Docs.\n#[inline] #[cfg(a)] #[cfg_attr(b, cold)] pub fn f() -> u8 { /* c */ 1 }",
        "#[cfg(a)] pub fn f() -> u8;",
    );
    check_both("#[derive(Clone)] pub struct A { /// One.\n a: u8 }", "#[derive(Clone)] pub struct A { a: u8 }");
    check_both("pub struct A { #[doc(hidden)] pub a: u8 }", "pub struct A { #[doc(hidden)] pub a: u8 }");
    check_both("cfg_rt! { /// One.\n pub fn f() { 1 } }", "cfg_rt! { pub fn f(); }");
    assert_eq!(outline("pub\n#[inline]/**/struct/**/A;", Library::Standard), "pub struct A;");
    assert_eq!(
        outline("type A < B > = & 'a dyn C < D = r#e > ;", Library::Standard),
        "type A<B> = & 'a dyn C<D=r#e> ;"
    );
    check_both("#[cfg(test)] mod tests { use a; } #[cfg(test)] mod b; use c;", "#[cfg(test)] mod b; use c;");
}

#[test]
fn the_body_is_found_after_any_signature() {
    check_both("pub fn f<F: Fn() -> u8>(g: fn(u8)) -> A<{ 1 }> where F: B, { g(1) }", {
        "pub fn f<F: Fn() -> u8>(g: fn(u8)) -> A<{ 1 }> where F: B,;"
    });
    check_both("pub fn f() -> ! { loop {} } pub fn g() -> m!{ u8 } { 1 }", "pub fn f() -> !; pub fn g() -> m!{ u8 };");
    check_both("pub type F = fn(); pub struct A { f: fn() }", "pub type F = fn(); pub struct A { f: fn() }");
}

#[test]
fn functions_that_no_other_crate_can_name_go() {
    check_both(
        "impl<T> Iterator for A<T> { #[cfg(a)] fn next(&mut self) -> u8 { 1 } type Item = u8; const N: u8 = 1; }",
        "impl<T> Iterator for A<T> { type Item = u8; const N: u8 = 1; }",
    );
    check_both("impl<F> A<F> where F: for<'a> B { fn f() {} pub fn g() {} }", {
        "impl<F> A<F> where F: for<'a> B { pub fn g(); }"
    });
    check_both("unsafe fn f() {} mod a { fn g() {} pub(crate) fn h() {} }", "mod a { pub(crate) fn h(); }");
    check_both("pub trait T { fn f(); fn g() { 1 } }", "pub trait T { fn f(); fn g(); }");
    check(Library::Standard, "#[lang = \"f\"] fn f() { 1 }", "#[lang = \"f\"] fn f();");
}

#[test]
fn a_hidden_type_keeps_its_body_and_what_that_may_call() {
    let source = "fn keys() -> B { 1 } pub fn f() -> (u8, impl A) { (1, keys()) }";
    check(Library::Downloaded, source, "fn keys() -> B; pub fn f() -> (u8, impl A) { (1, keys()) }");
    check(Library::Standard, source, "pub fn f() -> (u8, impl A);");
}

#[test]
fn long_tables_go_unless_their_length_is_used() {
    let table = format!("[{}]", "1,".repeat(200));
    check_both(&format!("static A: [u8; 200] = {table}; const B: &[u8] = &{table};"), {
        "static A: [u8; 200] = loop {}; const B: &[u8] = loop {};"
    });
    let measured = format!("const B: &[u8] = &{table}; type C = [u8; B.len()];");
    check_both(&measured, &measured);
}

#[test]
fn the_value_of_a_static_goes() {
    let item = |value: &str| format!("pub static A: &dyn B<C = fn() -> u8> = {value}; const D: E = E {{ f: 1 }};");
    check(Library::Downloaded, &item("&G { h: || { 1; } }"), &item("loop {}"));
    let registered = "#[register] static A: B = B::new(1);";
    check(Library::Downloaded, registered, registered);
}

#[test]
fn templates_are_reduced_but_not_what_a_macro_matches() {
    check_both(
        "macro_rules! m { (#[inline] fn $f:ident() {}) => { #[doc = $s] pub fn $f() { 1 } $(#[doc = $d])* } }",
        "macro_rules! m { (#[inline] fn $f:ident() {}) => { pub fn $f(); } }",
    );
    check_both("macro_rules! m { () => { fn ${concat(a, b)}() { 1 } } }", {
        "macro_rules! m { () => { fn ${concat(a, b)}(); } }"
    });
}

#[test]
fn an_impl_for_tuples_comes_out_of_its_documentation() {
    check(Library::Standard, "maybe_tuple_doc! { T @ #[stable(a)] impl<T> A for (T,) { fn f() {} } } struct B;", {
        "impl<T> A for (T,) {} struct B;"
    });
}

#[test]
fn a_repetition_keeps_a_variable_that_drives_it() {
    let rule = |template: &str| format!("macro_rules! m {{ ($t:ty; $($n:ident)*) => {{ {template} }} }}");
    check_both(&rule("$(impl A for $n { $(#[$a])* fn f() { 1 } })*"), &rule("$(impl A for $n {})*"));
    check_both(&rule("impl A for $t { $(fn $n() { 1 })* type B = u8; }"), &rule("impl A for $t { type B = u8; }"));
    let driven_by_the_body = rule("$(impl $t { pub fn f() { $n } }),*");
    check_both(&driven_by_the_body, &driven_by_the_body);
}

#[test]
fn what_a_macro_or_a_constant_may_need_stays() {
    for source in [
        "const unsafe fn f() -> u8 { 1 }",
        "#[macro_export] macro_rules! m { () => { fn f() { 1 } } }",
        "#[macro_export] macro_rules! r#try { () => { fn f() { 1 } } }",
        "macro_rules! m { () => { pub const fn f() -> u8 { 1 } macro_rules! n { () => { fn f() { 1 } } } } }",
        "pub macro m(#[inline] $x:tt) { fn f() { $x } }",
        "m! { ///\n ///\n A, ///\n B }",
        "m! { ///\n #[inline] fn f() { 1 } } m!(fn f() { 1 });",
        "///\n #[inline] #[generate] fn f() { struct A; }",
        "///\n #[derive(Clone, Display)] enum A { ///\n B }",
        "#[cfg_attr(a, inline, generate)] impl B for A { fn f() { 1 } }",
        "fn f() { {",
    ] {
        check(Library::Downloaded, source, source);
    }
}
