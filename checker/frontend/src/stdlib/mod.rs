//! Finds the standard library's source, and keeps a slimmed copy of it for each toolchain.

mod html;
pub(crate) mod stand_ins;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::progress::{self, Reporter};
use crate::toolchain::Toolchain;
use crate::{Error, outline, threads, user_cache};

/// Slimmed files by their path in the library, such as `core/src/lib.rs`.
pub(crate) type Library = BTreeMap<String, String>;

/// The folders of the library that are loaded.
const PARTS: [&str; 9] = [
    "alloc/src",
    "core/src",
    "portable-simd/crates/core_simd/src",
    "portable-simd/crates/std_float/src",
    "proc_macro/src",
    "std/src",
    "std_detect/src",
    "stdarch/crates/core_arch/src",
    "test/src",
];

const COMPONENT: &str = "lib/rustlib/src/rust/library";
const PAGES: &str = "share/doc/rust/html/src";

/// The copy goes out of date when the code that makes it changes.
const RECIPE: [&str; 3] = [include_str!("mod.rs"), include_str!("html.rs"), include_str!("stand_ins.rs")];

enum Origin {
    Source(PathBuf),
    Documentation(PathBuf),
}

pub(crate) fn load(toolchain: &Toolchain, jobs: usize, progress: &dyn Fn(&str)) -> Result<Library, Error> {
    let origin = find(&toolchain.sysroot, chosen_source())?;
    let name = format!("std-{}", &key(toolchain, &origin)[..24]);
    if let Some(packed) = user_cache::read(&name) {
        return Ok(unpack(&packed));
    }
    let library = progress::relay(progress, |reporter| prepare(&origin, jobs, reporter))?;
    user_cache::write(&name, &pack(&library));
    Ok(library)
}

/// One file from each place where the source is looked for, which changes when that place does.
pub(crate) fn samples(toolchain: &Toolchain) -> impl Iterator<Item = PathBuf> {
    let sources = chosen_source().into_iter().chain([toolchain.sysroot.join(COMPONENT)]).map(Origin::Source);
    sources.chain([Origin::Documentation(toolchain.sysroot.join(PAGES))]).map(|origin| sample(&origin))
}

/// Whether a file of the library holds vector instructions, which are slow to load and seldom used.
pub(crate) fn is_vector_code(path: &str) -> bool {
    path.starts_with("stdarch/") || path.starts_with("portable-simd/")
}

pub(crate) fn is_on_every_platform(path: &str) -> bool {
    let is_in = |folders: &[&str]| folders.iter().any(|folder| path.starts_with(folder));
    is_in(&["core/", "alloc/", "std/", "proc_macro/"]) && !is_in(&["std/src/os/", "std/src/sys/"])
}

/// Whether a user's file may name something in such a file.
pub(crate) fn mentions_vector_code(text: &str) -> bool {
    let after_arch = text.match_indices("arch").filter_map(|(start, word)| {
        let is_whole_word = !text[..start].ends_with(|it: char| it.is_alphanumeric() || it == '_');
        let is_in_std = text[..start].ends_with("std::") || text[..start].ends_with("core::");
        is_whole_word.then_some((is_in_std, &text[start + word.len()..]))
    });
    let modules = ["::{", "::*", "::x86", "::aarch64", "::arm", "::wasm", "::riscv", "::loongarch", "::s390x"];
    text.contains("portable_simd")
        || after_arch.into_iter().any(|(is_in_std, rest)| {
            is_in_std && !rest.starts_with("::") || modules.iter().any(|module| rest.starts_with(module))
        })
}

fn find(sysroot: &Path, chosen: Option<PathBuf>) -> Result<Origin, Error> {
    let has_source =
        |folder: &Path| folder.join("core/src/lib.rs").is_file() && folder.join("std/src/lib.rs").is_file();
    let (component, pages) = (sysroot.join(COMPONENT), sysroot.join(PAGES));
    match chosen {
        Some(folder) if has_source(&folder) => Ok(Origin::Source(folder)),
        Some(folder) => Err(Error::new(
            format!("RUST_SRC_PATH is {}, which does not hold the standard library's source", folder.display()),
            "point it at the `library` folder, or unset it and run `rustup component add rust-src`",
        )),
        None if has_source(&component) => Ok(Origin::Source(component)),
        None if pages.join("std/lib.rs.html").is_file() => Ok(Origin::Documentation(pages)),
        None => Err(Error::new(
            format!("the toolchain at {} has neither the standard library's source nor its docs", sysroot.display()),
            "run `rustup component add rust-src`, or set RUST_SRC_PATH to the source's `library` folder",
        )),
    }
}

fn chosen_source() -> Option<PathBuf> {
    env::var_os("RUST_SRC_PATH").filter(|it| !it.is_empty()).map(PathBuf::from)
}

fn sample(origin: &Origin) -> PathBuf {
    match origin {
        Origin::Source(folder) => folder.join("std/src/lib.rs"),
        Origin::Documentation(folder) => folder.join("std/lib.rs.html"),
    }
}

fn key(toolchain: &Toolchain, origin: &Origin) -> String {
    let sample = sample(origin);
    let stamp = fs::metadata(&sample).and_then(|file| Ok((file.len(), file.modified()?))).ok();
    let mut hasher = blake3::Hasher::new();
    for part in
        RECIPE.into_iter().chain(outline::RECIPE).chain([toolchain.version.as_str(), &format!("{sample:?} {stamp:?}")])
    {
        hasher.update(part.as_bytes());
    }
    hasher.finalize().to_hex().to_string()
}

fn prepare(origin: &Origin, jobs: usize, reporter: &Reporter) -> Result<Library, Error> {
    let (Origin::Source(root) | Origin::Documentation(root)) = origin;
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().flatten() {
        let relative = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy().replace('\\', "/");
        let name = match origin {
            Origin::Source(_) => Some(relative.replace("stdarch/crates/std_detect/", "std_detect/")),
            Origin::Documentation(_) => path_of_page(&relative),
        };
        files.extend(name.filter(|name| is_wanted(name)).map(|name| (name, entry.into_path())));
    }
    let count = reporter.count("Preparing the standard library", files.len());
    let read = |(): &mut (), (name, path): &(String, PathBuf)| {
        count.step();
        let mut text = fs::read_to_string(path).map_err(|error| Error::io("read", path, &error))?;
        if let Origin::Documentation(_) = origin {
            text = html::source_of(&text).ok_or_else(|| {
                Error::new(
                    format!("cannot recover source from {}", path.display()),
                    "run `rustup component add rust-src`",
                )
            })?;
        }
        Ok((name.clone(), stand_ins::apply(name, outline::outline(&text, outline::Library::Standard))))
    };
    threads::map(jobs, (), &files, read).into_iter().collect()
}

fn is_wanted(name: &str) -> bool {
    let is_test = name.ends_with("/tests.rs") || name.contains("/tests/");
    name.ends_with(".rs") && !is_test && PARTS.iter().any(|part| name.starts_with(part))
}

/// Rustdoc leaves out each crate's `src`, and files what a crate borrows from a sibling under it.
fn path_of_page(page: &str) -> Option<String> {
    let (krate, rest) = page.strip_suffix(".html")?.split_once('/')?;
    Some(if PARTS.iter().any(|part| rest.starts_with(part)) { rest.to_owned() } else { format!("{krate}/src/{rest}") })
}

/// Each path and text, all ended by NUL.
fn pack(library: &Library) -> String {
    library.iter().flat_map(|(path, text)| [path, "\0", text, "\0"]).collect()
}

fn unpack(packed: &str) -> Library {
    let mut fields = packed.split('\0').map(str::to_owned);
    std::iter::from_fn(|| fields.next().zip(fields.next())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_has_every_file() {
        let library = Library::from([("a.rs".to_owned(), "fn a();".to_owned()), ("b.rs".to_owned(), String::new())]);
        assert_eq!(unpack(&pack(&library)), library);
    }

    #[test]
    fn pages_map_to_the_layout_of_the_source() {
        assert_eq!(path_of_page("std/io/mod.rs.html").unwrap(), "std/src/io/mod.rs");
        let borrowed = path_of_page("core/stdarch/crates/core_arch/src/mod.rs.html");
        assert_eq!(borrowed.unwrap(), "stdarch/crates/core_arch/src/mod.rs");
    }

    #[test]
    fn a_toolchain_without_source_names_the_remedy() {
        let empty = tempfile::tempdir().unwrap();
        for chosen in [None, Some(empty.path().to_owned())] {
            let error = find(empty.path(), chosen).err().unwrap();
            assert!(error.to_string().contains("rustup component add rust-src"), "{error}");
        }
    }

    #[test]
    fn vector_code_is_wanted_only_by_name() {
        assert!(mentions_vector_code("use std::{arch::x86_64::*, io};"));
        assert!(mentions_vector_code("use core::arch as cpu;"));
        assert!(!mentions_vector_code("use crate::search::{Match}; std::arch::asm!(\"nop\"); target_arch"));
    }
}
