//! Large workspaces, and shapes of code whose paths or contexts far outnumber their lines.

use std::fs;
use std::path::Path;

use crate::cost::Cost;
use crate::{checker, scratch};

/// Writes a workspace into a folder.
type Generator = fn(&Path);

pub(crate) const CASES: [(&str, Generator); 8] = [
    ("shape: one function", |folder| program(folder, "fn start(x: u32) -> u32 { x }")),
    ("shape: 2,000 calls deep", call_chain),
    ("shape: 500 in a cycle", recursive_group),
    ("shape: generics 50 deep", nested_generics),
    ("shape: 5,000 arms", long_match),
    ("shape: 10,000 statements", long_function),
    ("size: 50,000 lines", |folder| workspace(folder, 5)),
    ("size: 500,000 lines", |folder| workspace(folder, 50)),
];

/// Twenty-five lines, with `N` for a number and `EARLIER` for a function like its `total`.
const ITEMS: &str = "pub struct TableN {
    counts: std::collections::HashMap<String, u32>,
    names: Vec<String>,
}
impl TableN {
    pub fn add(&mut self, name: &str) {
        *self.counts.entry(name.to_owned()).or_default() += 1;
        self.names.push(format!(\"{name}-N\"));
    }
    pub fn sorted(&self) -> Vec<String> {
        let mut keys: Vec<String> = self.counts.keys().cloned().collect();
        keys.sort();
        keys
    }
}
pub fn totalN(values: &[u32]) -> u32 {
    let mut sum = 0;
    for value in values {
        match value % 3 {
            0 => sum += value,
            _ => sum += 1,
        }
    }
    if sum > N { EARLIER(values) } else { sum }
}
";

pub(crate) fn measure(name: &str, generate: Generator) {
    let folder = scratch(name);
    generate(&folder);
    println!("{name:25}{}", Cost::of(checker(&folder).args(["--workspace", "--no-cache"])));
}

/// A chain of libraries, each with ten modules of 1,000 lines.
fn workspace(folder: &Path, crates: usize) {
    write(folder, "Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"part*\"]\n");
    for part in 0..crates {
        let earlier = part
            .checked_sub(1)
            .map(|it| format!("[dependencies]\nearlier = {{ package = \"part{it}\", path = \"../part{it}\" }}"));
        write(
            folder,
            &format!("part{part}/Cargo.toml"),
            &manifest(&format!("part{part}"), &earlier.unwrap_or_default()),
        );
        write(folder, &format!("part{part}/src/lib.rs"), &lines(10, |module| format!("pub mod m{module};")));
        for module in 0..10 {
            let items = lines(40, |number| {
                let callee = match (number, part) {
                    (0, 0) => "(|all: &[u32]| all.len() as u32)".to_owned(),
                    (0, _) => format!("earlier::m{module}::total0"),
                    _ => format!("total{}", number - 1),
                };
                ITEMS.trim_end().replace('N', &number.to_string()).replace("EARLIER", &callee)
            });
            write(folder, &format!("part{part}/src/m{module}.rs"), &items);
        }
    }
}

/// Each link calls the next twice, so the paths double at every step.
fn call_chain(folder: &Path) {
    let links = lines(2_000, |it| {
        format!("fn f{it}(x: u32) -> u32 {{ if x > {it} {{ f{0}(x) }} else {{ f{0}(1) }} }}", it + 1)
    });
    program(folder, &format!("{links}fn f2000(x: u32) -> u32 {{ x }}\nuse f0 as start;"));
}

fn recursive_group(folder: &Path) {
    let member = |it: usize| {
        let (next, far) = ((it + 1) % 500, (it * 7 + 3) % 500);
        format!("fn f{it}(x: u32) -> u32 {{ if x < 2 {{ x }} else {{ f{next}(x - 1) + f{far}(x / 2) }} }}")
    };
    program(folder, &(lines(500, member) + "use f0 as start;"));
}

fn nested_generics(folder: &Path) {
    let items = "trait Value { fn get(&self) -> u32; }
        impl Value for u32 { fn get(&self) -> u32 { *self } }
        struct Layer<T>(T);
        impl<T: Value> Value for Layer<T> { fn get(&self) -> u32 { self.0.get() ^ self.0.get() } }";
    program(
        folder,
        &format!("{items}\nfn start(x: u32) -> u32 {{ {}x{}.get() }}", "Layer(".repeat(50), ")".repeat(50)),
    );
}

fn long_match(folder: &Path) {
    program(
        folder,
        &format!(
            "fn start(x: u32) -> u32 {{ match x {{\n{}_ => x }} }}",
            lines(5_000, |it| format!("{it} => {},", it * 7))
        ),
    );
}

fn long_function(folder: &Path) {
    let statements = lines(10_000, |it| match it % 3 {
        0 => format!("let x = x + {it};"),
        1 => format!("let x = x.max({it});"),
        _ => format!("let x = if flag {{ x }} else {{ {it} }};"),
    });
    program(folder, &format!("fn start(x: u32) -> u32 {{ let flag = x > 9;\n{statements}x }}"));
}

/// A binary that prints what `start` makes of a value that varies.
fn program(folder: &Path, items: &str) {
    write(folder, "Cargo.toml", &manifest("shape", "[workspace]"));
    write(folder, "src/main.rs", &format!("{items}\nfn main() {{ println!(\"{{}}\", start(std::process::id())); }}\n"));
}

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n{rest}\n")
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn write(folder: &Path, name: &str, text: &str) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap_or(folder))
        .and_then(|()| fs::write(path, text))
        .expect("it can be written");
}
