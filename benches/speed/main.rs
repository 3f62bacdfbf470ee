//! Times the checker beside `cargo clippy`, and on generated code. See `docs/performance.md`.
//!
//! `cargo bench --bench speed -- [WORD]` runs the cases whose name contains WORD. `DET_CHECK` names
//! another build of the checker to measure.

mod cost;
mod generated;
mod probe;
mod published;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    let word = env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    for (group, crates) in published::GROUPS {
        for (name, version, file) in crates {
            if format!("published {group} {name}").contains(&word) {
                published::measure(name, version, file);
            }
        }
    }
    for (name, write) in generated::CASES {
        if format!("generated {name}").contains(&word) {
            generated::measure(name, write);
        }
    }
}

/// An empty folder outside this workspace, which is kept for a closer look.
fn scratch(name: &str) -> PathBuf {
    let folder = env::temp_dir().join("det-check-speed").join(name.replace([' ', ',', ':'], "-"));
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).expect("the temporary folder can be written");
    folder
}

fn checker(folder: &Path) -> Command {
    command(&env::var("DET_CHECK").unwrap_or_else(|_| env!("CARGO_BIN_EXE_cargo-det-check").to_owned()), folder)
}

fn command(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env("RUSTFLAGS", "--cap-lints=warn").env("CARGO_TARGET_DIR", folder.join("target"));
    // A crate may come without a lock file, and the newest dependencies may need a newer compiler.
    command.env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
    command
}
