//! Starts the toolchain's server for proc macros.

use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, fs};

use ra_ap_base_db::{AbsPathBuf, ProcMacroLoadingError};
use ra_ap_proc_macro_api::process::ProcessExit;
use ra_ap_proc_macro_api::{ProcMacroClient, ProtocolFormat, ServerError};

use super::protocol::{Answers, Requests};
use crate::toolchain::Toolchain;

static STARTED: AtomicU32 = AtomicU32::new(0);

/// Each is started when it is first needed.
#[derive(Debug)]
pub(super) struct Servers {
    program: Option<PathBuf>,
    sysroot: PathBuf,
    release: String,
    scratch: PathBuf,
    processes: Mutex<Vec<Process>>,
    jobs: usize,
    usual: OnceLock<Result<ProcMacroClient, String>>,
    answering: OnceLock<Result<ProcMacroClient, String>>,
}

impl Servers {
    pub(super) fn new(toolchain: &Toolchain, scratch: &Path, jobs: usize) -> Servers {
        Servers {
            program: toolchain.proc_macro_server(),
            sysroot: toolchain.sysroot.clone(),
            release: toolchain.release().to_owned(),
            // det-check: allow(process-id) it only keeps the folders of two runs apart
            scratch: scratch.join(format!("macros-{}-{}", std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed))),
            processes: Mutex::default(),
            jobs: jobs.min(4),
            usual: OnceLock::new(),
            answering: OnceLock::new(),
        }
    }

    pub(super) fn usual(&self) -> Result<&ProcMacroClient, ProcMacroLoadingError> {
        let server = self.usual.get_or_init(|| self.start(None, self.jobs)).as_ref();
        server.map_err(|reason| ProcMacroLoadingError::ProcMacroSrvError(reason.as_str().into()))
    }

    /// One that tells a macro the file and the text of a span. Its protocol is a prototype, so it is the second choice.
    pub(super) fn answering(&self) -> Option<&ProcMacroClient> {
        self.answering.get_or_init(|| self.start(Some(&self.release), 1)).as_ref().ok()
    }

    /// Left to themselves, they would outlive the checker for long enough to clear up.
    pub(super) fn stop(&self) {
        for Process(child) in std::mem::take(&mut *lock(&self.processes)) {
            let mut child = lock(&child);
            _ = child.kill().and_then(|()| child.wait());
        }
        _ = fs::remove_dir_all(&self.scratch);
    }

    fn start(&self, release: Option<&str>, count: usize) -> Result<ProcMacroClient, String> {
        let program = self.program.clone().ok_or("the toolchain has no rust-analyzer-proc-macro-srv")?;
        let connect = |format: Option<ProtocolFormat>| {
            fs::create_dir_all(&self.scratch)?;
            let mut child = self.command(&program, format).spawn()?;
            let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both streams are piped");
            let is_binary = matches!(format, Some(ProtocolFormat::BidirectionalPostcardPrototype));
            let answers = Answers::new(stdout, is_binary);
            let requests: Box<dyn Write + Send + Sync> =
                if is_binary { Box::new(stdin) } else { Box::new(Requests::new(stdin)) };
            let process = Process(Arc::new(Mutex::new(child)));
            lock(&self.processes).push(process.clone());
            Ok((Box::new(process) as _, requests, Box::new(BufReader::new(answers)) as _))
        };
        let version = release.and_then(|it| it.parse().ok());
        ProcMacroClient::with_io_channels(&AbsPathBuf::assert_utf8(program.clone()), connect, version.as_ref(), count)
            .map_err(|error| error.to_string())
    }

    fn command(&self, program: &Path, format: Option<ProtocolFormat>) -> Command {
        let mut command = Command::new(program);
        command.args(format.iter().flat_map(|it| ["--format".to_owned(), it.to_string()]));
        // The server copies each library to a temporary folder, which should be inside the target folder.
        command.env("TMPDIR", &self.scratch).env("TMP", &self.scratch);
        command.env("RUST_ANALYZER_INTERNALS_DO_NOT_USE", "this is unstable");
        if cfg!(windows) {
            // That is where the compiler's own libraries are.
            let path = env::var_os("PATH").unwrap_or_default();
            let folders = std::iter::once(self.sysroot.join("bin")).chain(env::split_paths(&path));
            command.env("PATH", env::join_paths(folders).unwrap_or_default());
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command
    }
}

#[derive(Clone, Debug)]
struct Process(Arc<Mutex<Child>>);

impl ProcessExit for Process {
    fn exit_err(&mut self) -> Option<ServerError> {
        let status = lock(&self.0).try_wait().ok()??;
        Some(ServerError { message: format!("the server for proc macros ended with {status}"), io: None })
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
