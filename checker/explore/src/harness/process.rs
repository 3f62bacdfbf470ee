//! Runs sequences in fresh processes of the harness, and reads what each step showed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use det_check_rerun::shared::{Context, Output, Result, fail, output};
use tempfile::TempDir;

use crate::plan::Plan;
use crate::sequence::Sequence;

/// The harness stops a long step by itself, so this is only for when it cannot.
const LONGEST_RUN: Duration = Duration::from_secs(20);
/// These agree with the runtime.
const MARK: [u8; 2] = [0xff, 0xfe];
const OUT_OF_TIME: i32 = 71;

pub(crate) struct Harness<'a> {
    program: PathBuf,
    plan: &'a Plan,
    folder: TempDir,
}

/// What the steps of one sequence showed, up to a panic.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Trace {
    pub(crate) steps: Vec<Seen>,
    /// The process ended in the step after these.
    pub(crate) is_aborted: bool,
    pub(crate) has_hung: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Seen {
    pub(crate) status: Status,
    pub(crate) text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Done,
    /// It returned an `Err`.
    Failed,
    /// An argument or a part was not there.
    Skipped,
    Panicked {
        place: String,
        message: String,
    },
}

impl<'a> Harness<'a> {
    pub(crate) fn new(program: PathBuf, plan: &'a Plan) -> Result<Harness<'a>> {
        // det-check: allow(random) the library runs in a folder of its own
        let folder = tempfile::Builder::new().prefix("det-check-").tempdir().could_not("create a temporary folder")?;
        let harness = Harness { program, plan, folder };
        fs::create_dir(harness.work_folder()).could_not("create a temporary folder")?;
        let ended = harness.start(&[], false)?;
        if ended.code != Some(0) {
            return fail(format!("the harness does not start:\n{}", String::from_utf8_lossy(&ended.stderr).trim_end()));
        }
        Ok(harness)
    }

    /// One trace for each sequence. The trial step of each is left out unless `with_trials`.
    pub(crate) fn run(&self, sequences: &[Sequence], with_trials: bool) -> Result<Vec<Trace>> {
        let mut traces = Vec::new();
        while traces.len() < sequences.len() {
            traces.extend(self.run_once(&sequences[traces.len()..], with_trials)?);
        }
        Ok(traces)
    }

    /// Stops at the first sequence that ends the process.
    pub(crate) fn run_once(&self, sequences: &[Sequence], with_trials: bool) -> Result<Vec<Trace>> {
        let ended = self.start(sequences, with_trials)?;
        let (mut traces, unfinished) = self.parse(&ended.stdout);
        traces.push(Trace { is_aborted: true, has_hung: ended.code == Some(OUT_OF_TIME), ..unfinished });
        traces.truncate(sequences.len());
        traces.iter_mut().zip(sequences).for_each(|(trace, it)| trace.steps.truncate(it.steps.len()));
        Ok(traces)
    }

    /// Runs again what ran to its end before, each sequence after the same others, since statics may count.
    pub(crate) fn run_again(&self, sequences: &[Sequence], before: &[Trace]) -> Result<Vec<Trace>> {
        let mut traces = Vec::new();
        for part in before.chunk_by(|left, right| !left.is_aborted && !right.is_aborted) {
            let same = &sequences[traces.len()..][..part.len()];
            traces.extend(if part[0].is_aborted { part.to_vec() } else { self.run(same, true)? });
        }
        Ok(traces)
    }

    /// Runs any program where the harness runs.
    pub(crate) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.work_folder()).env("RUST_BACKTRACE", "0").env("RUST_LIB_BACKTRACE", "0");
        command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, self.work_folder())));
        command
    }

    fn work_folder(&self) -> PathBuf {
        self.folder.path().join("work")
    }

    fn start(&self, sequences: &[Sequence], with_trials: bool) -> Result<Output> {
        let (file, mut command) = (self.folder.path().join("sequences"), self.command(&self.program));
        fs::write(&file, encode(sequences, with_trials)).could_not(format_args!("write {}", file.display()))?;
        command.arg(file);
        output(command, LONGEST_RUN)
    }

    /// The sequences that ended, and the start of the next.
    fn parse(&self, mut rest: &[u8]) -> (Vec<Trace>, Trace) {
        let (mut traces, mut trace) = (Vec::new(), Trace::default());
        while let Some(end) = rest.windows(3).position(|it| it[..2] == MARK) {
            let (text, letter) = (self.plan.mask(String::from_utf8_lossy(&rest[..end]).into_owned()), rest[end + 2]);
            rest = &rest[end + 3..];
            match (letter, trace.steps.last_mut()) {
                (b'.', _) => traces.push(std::mem::take(&mut trace)),
                (b'm', Some(last)) => {
                    let (place, message) = text.split_once('\n').unwrap_or_default();
                    last.status = Status::Panicked { place: place.to_owned(), message: message.to_owned() };
                }
                (b'f', _) => trace.steps.push(Seen { status: Status::Failed, text }),
                (b's', _) => trace.steps.push(Seen { status: Status::Skipped, text }),
                _ => trace.steps.push(Seen { status: Status::Done, text }),
            }
        }
        (traces, trace)
    }
}

/// Each sequence gets a last step that does nothing, before which its values are dropped.
fn encode(sequences: &[Sequence], with_trials: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    let number = |bytes: &mut Vec<u8>, number: usize| bytes.extend((number as u32).to_le_bytes());
    let step = |bytes: &mut Vec<u8>, op: Option<usize>, lists: [&[usize]; 2], data: &[u8]| {
        number(bytes, op.unwrap_or(usize::MAX));
        for list in lists {
            [list.len()].iter().chain(list).for_each(|it| number(bytes, *it));
        }
        number(bytes, data.len());
        bytes.extend(data);
    };
    for sequence in sequences {
        number(&mut bytes, sequence.steps.len() + 1);
        for (it, drops) in sequence.steps.iter().zip(&sequence.drops) {
            step(&mut bytes, (with_trials || !it.is_trial).then_some(it.op), [drops, &it.args], &it.data);
        }
        step(&mut bytes, None, [&sequence.last_drops(), &[]], &[]);
    }
    bytes
}
