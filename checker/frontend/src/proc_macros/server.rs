//! Starts the toolchain's server for proc macros, and keeps what the macros print out of its answers.

use std::env;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::OnceLock;

use ra_ap_base_db::{AbsPathBuf, ProcMacroLoadingError};
use ra_ap_proc_macro_api::process::ProcessExit;
use ra_ap_proc_macro_api::{ProcMacroClient, ProtocolFormat, ServerError};

use crate::toolchain::Toolchain;

/// How each of the server's answers starts.
const ANSWERS: [&str; 4] = ["{\"ApiVersionCheck\":", "{\"ListMacros\":", "{\"ExpandMacro", "{\"SetConfig\":"];

/// Each is started when it is first needed.
#[derive(Debug)]
pub(super) struct Servers {
    program: Option<PathBuf>,
    sysroot: PathBuf,
    release: String,
    scratch: PathBuf,
    jobs: usize,
    usual: OnceLock<Result<ProcMacroClient, String>>,
    answering: OnceLock<Result<ProcMacroClient, String>>,
}

/// rust-analyzer offers the protocol in which a macro can ask questions only if this variable is set.
pub(crate) fn allow_questions() {
    // SAFETY: the caller is the start of `main`, where there is no other thread.
    unsafe { env::set_var("RUST_ANALYZER_USE_POSTCARD", "1") };
}

impl Servers {
    pub(super) fn new(toolchain: &Toolchain, scratch: &Path, jobs: usize) -> Servers {
        Servers {
            program: toolchain.proc_macro_server(),
            sysroot: toolchain.sysroot.clone(),
            release: toolchain.release().to_owned(),
            scratch: scratch.to_owned(),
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

    fn start(&self, release: Option<&str>, count: usize) -> Result<ProcMacroClient, String> {
        let program = self.program.clone().ok_or("the toolchain has no rust-analyzer-proc-macro-srv")?;
        let connect = |format: Option<ProtocolFormat>| {
            let mut child = self.command(&program, format).spawn()?;
            let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both streams are piped");
            let answers: Box<dyn BufRead + Send + Sync> = match format {
                Some(ProtocolFormat::BidirectionalPostcardPrototype) => Box::new(BufReader::new(stdout)),
                _ => Box::new(BufReader::new(Answers { output: BufReader::new(stdout), line: Cursor::default() })),
            };
            Ok((Box::new(Process(child)) as _, Box::new(stdin) as _, answers))
        };
        let version = release.and_then(|it| it.parse().ok());
        ProcMacroClient::with_io_channels(&AbsPathBuf::assert_utf8(program.clone()), connect, version.as_ref(), count)
            .map_err(|error| error.to_string())
    }

    fn command(&self, program: &Path, format: Option<ProtocolFormat>) -> Command {
        let mut command = Command::new(program);
        command.args(format.map(|it| format!("--format={it}")));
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

struct Process(Child);

impl ProcessExit for Process {
    fn exit_err(&mut self) -> Option<ServerError> {
        let status = self.0.try_wait().ok()??;
        Some(ServerError { message: format!("the server for proc macros ended with {status}"), io: None })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The server's output, without what the macros have printed into it.
struct Answers {
    output: BufReader<ChildStdout>,
    line: Cursor<Vec<u8>>,
}

impl Read for Answers {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.line.fill_buf()?.is_empty() {
            let mut line = Vec::new();
            if self.output.read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let start = (0..line.len()).find(|&at| ANSWERS.iter().any(|it| line[at..].starts_with(it.as_bytes())));
            line.drain(..start.unwrap_or(line.len()));
            self.line = Cursor::new(line);
        }
        self.line.read(buffer)
    }
}
