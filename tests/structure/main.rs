//! The modules of a library crate form layers: none imports, even by a detour, from one that imports from it.

mod circles;
mod modules;

use std::fs;
use std::path::Path;

use crate::circles::circles;
use crate::modules::Modules;

const LAYERED_CRATES: [&str; 7] = [
    "annotations",
    "checker/explore",
    "checker/fix",
    "checker/frontend",
    "checker/infer",
    "checker/rerun",
    "checker/reuse",
];

#[test]
fn no_modules_import_each_other() {
    let circles_of = |krate: &&str| {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(krate).join("src/lib.rs");
        circles(&Modules::read(&root)).into_iter().map(|circle| format!("{krate}: {circle}")).collect::<Vec<_>>()
    };
    let found: Vec<String> = LAYERED_CRATES.iter().flat_map(circles_of).collect();
    assert!(found.is_empty(), "move what these share to a module of its own:\n{}", found.join("\n"));
}

fn circles_in(files: &[(&str, &str)]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    circles(&Modules::read(&folder.path().join("lib.rs")))
}

#[test]
fn a_circle_is_found_through_files_paths_macros_and_re_exports() {
    let files = [
        ("lib.rs", "mod a; mod b; mod c; pub use a::A; pub use c::*;"),
        ("a.rs", "mod inner; pub struct A;"),
        ("a/inner.rs", "fn f() { assert!(crate::b::g()); }"),
        ("b/mod.rs", "pub fn g() -> bool { super::C::h() }"),
        ("c.rs", "use crate::{A as Other}; pub struct C;"),
    ];
    assert_eq!(circles_in(&files), ["crate::a -> crate::b, crate::b -> crate::c, crate::c -> crate::a"]);
}

#[test]
fn a_parent_is_in_a_circle_only_if_it_uses_its_child() {
    let with = |item: &str| {
        let text = format!("pub struct P; mod child {{ use super::P; pub struct C; }} pub use child::C; {item}");
        circles_in(&[("lib.rs", &text)])
    };
    assert_eq!(with(""), [""; 0]);
    assert_eq!(with("#[cfg(test)] mod tests { use super::*; fn f(_: C) {} }"), [""; 0]);
    for item in ["fn f(_: C) {}", "fn f(_: child::C) {}", "use self::child::C as D;"] {
        assert_eq!(with(item), ["crate -> crate::child, crate::child -> crate"], "{item}");
    }
}
