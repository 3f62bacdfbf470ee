// The clock, the environment and the machine.

input "SOURCE_DATE_EPOCH", "NO_COLOR", "TERM";
// What Cargo sets for build scripts, macros and tests.
input "CARGO*", "OUT_DIR";
build_input "TARGET", "HOST", "PROFILE", "OPT_LEVEL", "DEBUG", "NUM_JOBS", "DEP_*", "RUSTC", "RUSTDOC", "RUSTC_WRAPPER",
    "RUSTC_WORKSPACE_WRAPPER", "RUSTC_LINKER";

impl std::time::{Instant, SystemTime} {
    #[source(time)] fn now();
    #[does(source_unless(time, self))] fn elapsed(&self);
}

mod std::env {
    #[help("take the value as an argument, or list the variable under `input-env`")]
    #[does(variable(name))] fn var, var_os(name);
    #[help("read the variables by name, and list them under `input-env`")]
    #[does(variables())] fn vars, vars_os();
    #[source(env)] fn home_dir();
    #[help("show paths relative to the current folder, or mark the call with `// det-check: input <reason>`")]
    #[does(io(source(env)))] fn current_dir();
    #[does(io(own_program(source(env))))] fn current_exe();
    #[help("keep the temporary path out of the output")]
    #[does(temporary(own_program(source(env))))] fn temp_dir();
    #[does(sink(file, opened(path)); io_on(opened(path), ()))] fn set_current_dir(path);
    #[does(det())] fn args, args_os();
    #[does(sink(command, name, opened(value)))] fn set_var, remove_var(name, value);
}
mod std::path {
    #[does(io(mix(path, source(env))))] fn absolute(path);
}
mod std::process {
    #[source(process_id)] fn id();
}
#[cfg(feature = "unix")] mod std::os::unix::process {
    #[source(process_id)] fn parent_id();
}
mod std::thread {
    #[does(io(source(env)))] fn available_parallelism();
}
impl std::backtrace::Backtrace {
    #[source(env)] fn capture();
    #[source(address)] fn force_capture();
}
