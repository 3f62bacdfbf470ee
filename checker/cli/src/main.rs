//! `cargo det-check`: reads the command line and the configuration, and wires the crates together.

mod analysis;
mod arguments;
mod cache;
mod carry;
mod commands;
mod config;
mod coverage;
mod explore;
mod failure;
mod fix;
mod progress;
mod rerun;
mod run;
mod terminal;
mod watch;

use std::process::ExitCode;

use arguments::Command;
use failure::Failure;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if let Some(status) = det_check_frontend::wrap_rustc() {
        return status;
    }
    let command = arguments::parse();
    failure::guard(|| run(command)).unwrap_or_else(|failure| {
        terminal::note(&failure.to_string());
        ExitCode::from(2)
    })
}

fn run(command: Command) -> Result<ExitCode, Failure> {
    match command {
        Command::Check(arguments) if arguments.watch => return watch::run(&arguments),
        Command::Check(arguments) if arguments.fixing.is_wanted() => return fix::run(&arguments),
        Command::Check(arguments) => return commands::check(&arguments),
        Command::Rerun(arguments) => return rerun::run(&arguments),
        Command::Explore(arguments) => return explore::run(&arguments),
        Command::Baseline(arguments) => commands::baseline(&arguments)?,
        Command::Infer(arguments) => commands::infer(&arguments)?,
        Command::Deps(arguments) => commands::deps(&arguments)?,
        Command::Explain(arguments) => commands::explain(&arguments)?,
        Command::Completions { shell } => commands::completions(shell)?,
    }
    Ok(ExitCode::SUCCESS)
}
