//! A workspace in which each kind of input decides one finding.

use std::fs;
use std::process::Command;

use crate::workspace::{Workspace, manifest};

/// Of one length, so that no edit shows in a file's size.
const STEADY: &str = "u32::from(1_u8   )";
const VARYING: &str = "std::process::id()";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Switch {
    /// A file in which one expression starts to vary.
    Expression(&'static str),
    /// The same, and the file keeps its time of modification.
    Backdated(&'static str),
    /// A file that name resolution looked for in vain, and now prefers.
    NewModule,
    NewTarget,
    DefaultFeature,
    CargoConfiguration,
    Variable,
}

pub(crate) const SWITCHES: [Switch; 12] = [
    Switch::Backdated("src/plain.rs"),
    Switch::Expression("src/included.in"),
    Switch::Expression("build.rs"),
    Switch::Expression("script-data/value"),
    Switch::Expression("macros/src/lib.rs"),
    Switch::Expression("macro-data"),
    Switch::Expression("../outside/src/lib.rs"),
    Switch::NewModule,
    Switch::NewTarget,
    Switch::DefaultFeature,
    Switch::CargoConfiguration,
    Switch::Variable,
];

const MAIN: &str = r#"mod moved;
mod plain;
include!(concat!(env!("OUT_DIR"), "/generated.rs"));
fn main() {
    println!("{}", plain::value());
    println!("{}", moved::value());
    println!("{}", include!("included.in"));
    println!("{}", macros::written!());
    println!("{}", macros::read!());
    println!("{}", outside::value!());
    generated();
    #[cfg(feature = "loud")]
    println!("{}", std::process::id());
    #[cfg(configured)]
    println!("{}", std::process::id());
}
"#;

const SCRIPT: &str = r#"fn main() {
    println!("cargo::rerun-if-changed=script-data\ncargo::rerun-if-env-changed=CARGO_SAMPLE");
    let values = ["$", &std::fs::read_to_string("script-data/value").unwrap(), &std::env::var("CARGO_SAMPLE").unwrap()];
    let lines = values.map(|value| format!("println!(\"{{}}\", {value});\n")).concat();
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/generated.rs", format!("fn generated() {{\n{lines}}}")).unwrap();
}
"#;

const MACROS: &str = r#"use proc_macro::TokenStream;
#[proc_macro]
pub fn written(_: TokenStream) -> TokenStream {
    "$".parse().unwrap()
}
#[proc_macro]
pub fn read(_: TokenStream) -> TokenStream {
    std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../macro-data")).unwrap().parse().unwrap()
}
"#;

const TABLES: &str = r#"[workspace]
[features]
default = []
loud = []
[dependencies]
macros = { path = "macros" }
outside = { path = "../outside" }
"#;

pub(crate) struct Sample {
    /// The package is in its folder `app`.
    pub(crate) workspace: Workspace,
    variable: &'static str,
}

impl Sample {
    pub(crate) fn new() -> Sample {
        let workspace = Workspace::empty();
        for (name, text) in [
            ("app/Cargo.toml", &*manifest("app", TABLES)),
            ("app/build.rs", SCRIPT),
            ("app/script-data/value", "$"),
            ("app/macro-data", "$"),
            ("app/macros/Cargo.toml", &manifest("macros", "[lib]\nproc-macro = true")),
            ("app/macros/src/lib.rs", MACROS),
            ("app/src/main.rs", MAIN),
            ("app/src/included.in", "$"),
            ("app/src/moved/mod.rs", "pub fn value() -> u32 { $ }"),
            ("app/src/plain.rs", "pub fn value() -> u32 { $ }"),
            ("outside/Cargo.toml", &manifest("outside", "")),
            ("outside/src/lib.rs", "#[macro_export] macro_rules! value { () => { $ } }"),
        ] {
            workspace.write(name, text.replace('$', STEADY));
        }
        Sample { workspace, variable: STEADY }
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.workspace.command(arguments);
        command.current_dir(self.workspace.path("app")).env("CARGO_SAMPLE", self.variable);
        command.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
        command
    }

    /// Adds one finding.
    pub(crate) fn flip(&mut self, switch: Switch) {
        let workspace = &self.workspace;
        match switch {
            Switch::Expression(name) => workspace.edit(&format!("app/{name}"), STEADY, VARYING),
            Switch::Backdated(name) => {
                let path = workspace.path("app").join(name);
                let modified = fs::metadata(&path).unwrap().modified().unwrap();
                workspace.edit(&format!("app/{name}"), STEADY, VARYING);
                fs::File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
            }
            Switch::NewModule => {
                _ = workspace.write("app/src/moved.rs", format!("pub fn value() -> u32 {{ {VARYING} }}"))
            }
            Switch::NewTarget => {
                workspace.write("app/src/bin/new.rs", format!("fn main() {{ println!(\"{{}}\", {VARYING}); }}"));
            }
            Switch::DefaultFeature => workspace.edit("app/Cargo.toml", "default = []", "default = [\"loud\"]"),
            Switch::CargoConfiguration => {
                workspace.write(".cargo/config.toml", "build.rustflags = [\"--cfg=configured\"]");
            }
            Switch::Variable => self.variable = VARYING,
        }
    }
}
