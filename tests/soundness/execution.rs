//! Runs a program repeatedly, with the same inputs and everything else stirred.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use regex::Regex;
use tempfile::TempDir;

use crate::generator::Program;

const RUNS: usize = 24;

/// A working folder for each run. All hold the same files, created in different orders.
pub(crate) struct Surroundings {
    folders: Vec<TempDir>,
    /// The default panic hook prints the thread's id, which the checker does not count.
    thread_id: Regex,
}

#[derive(PartialEq)]
struct Behaviour {
    status: Option<i32>,
    stdout: Vec<u8>,
    stderr: String,
    file: Option<Vec<u8>>,
}

impl Surroundings {
    pub(crate) fn create() -> Surroundings {
        let mut random = fastrand::Rng::with_seed(0);
        let mut folder = || {
            // A file system in memory lists a folder by order of creation. Most others go by name.
            let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
            fs::create_dir(folder.path().join("data")).unwrap();
            let mut names = ["a", "bb", "c", "dd", "eee", "f", "gg"];
            random.shuffle(&mut names);
            for name in names {
                fs::write(folder.path().join("data").join(name), name).unwrap();
            }
            folder
        };
        let folders = (0..RUNS).map(|_| folder()).collect();
        Surroundings { folders, thread_id: Regex::new(r"\(\d+\) panicked").unwrap() }
    }

    pub(crate) fn varies(&self, binary: &Path, index: usize, program: &Program) -> bool {
        let first = self.observe(binary, index, 0);
        // An implicit panic is a listed limit of the checker, so the generator must not cause one.
        let by_accident = first.stderr.contains("panicked") && !first.stderr.contains("on purpose");
        assert!(!by_accident, "seed {} panics:\n{}\n{}", program.seed, first.stderr, program.text);
        (1..RUNS).any(|run| self.observe(binary, index, run) != first)
    }

    fn observe(&self, binary: &Path, index: usize, run: usize) -> Behaviour {
        let folder = self.folders[run].path();
        let output = Command::new(binary)
            .arg(index.to_string())
            .current_dir(folder)
            .env("GENERATED_NOISE", fastrand::Rng::with_seed(run as u64).u32(..).to_string())
            .env("RUST_BACKTRACE", "0")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let written = folder.join("out.txt");
        let file = fs::read(&written).ok().inspect(|_| fs::remove_file(&written).unwrap());
        let stderr = self.thread_id.replace_all(&String::from_utf8_lossy(&output.stderr), "panicked").into_owned();
        Behaviour { status: output.status.code(), stdout: output.stdout, stderr, file }
    }
}
