// Clocks, folders, temporary files and the machine.

#[opaque] crate tempfile, walkdir, ignore, libc, cc, memmap2, rustix;

// Zoned times that compare equal can differ in their offset.
#[says(time)] #[inexact] struct chrono::DateTime, time::OffsetDateTime, jiff::Timestamp;

impl chrono::Utc {
    #[source(time)] fn now, today();
}
#[cfg(feature = "clock")] impl chrono::Local {
    #[source(time)] fn now, today();
}
#[cfg(feature = "clock")] #[always(env)] struct chrono::Local;
#[cfg(version = "0.3")] impl time::OffsetDateTime {
    #[source(time)] fn now_utc();
    #[cfg(feature = "local-offset")] #[source(time)] fn now_local();
}
#[cfg(version = "0.3")] impl time::UtcDateTime {
    #[source(time)] fn now();
}
#[cfg(feature = "local-offset")] impl time::UtcOffset {
    #[source(env)] fn current_local_offset, local_offset_at(moment);
}
#[cfg(version = "0.1")] mod time {
    #[source(time)] fn now, now_utc, get_time, precise_time_ns, precise_time_s();
}
impl jiff::Timestamp {
    #[source(time)] fn now();
}
#[cfg(version = "0")] impl jiff::Zoned {
    #[source(time)] fn now();
}
#[cfg(version = "1")] impl jiff::ZonedDateTime {
    #[source(time)] fn now();
}
impl jiff::tz::TimeZone {
    #[source(env)] fn system, try_system, get(name);
}

// The name of a temporary file is random, and its contents are not.
#[stream(file)] struct tempfile::NamedTempFile;

let temporary_file = || io(temporary(source(random)));

mod tempfile {
    #[varies("the random name from {}", "gets a new name on each run")]
    #[help("keep the temporary name out of the output: show a fixed name, or the path below the temporary folder")]
    #[does(temporary_file())] fn tempdir, tempdir_in();
    #[does(io(det()))] fn tempfile, tempfile_in();
}
impl tempfile::{TempDir, NamedTempFile, Builder} {
    #[varies("the random name from {}", "gets a new name on each run")]
    #[help("keep the temporary name out of the output: show a fixed name, or the path below the temporary folder")]
    #[does(temporary_file())] fn new_in, with_prefix, with_prefix_in, with_suffix, with_suffix_in, tempdir, tempdir_in, tempfile, tempfile_in();
    #[does(self)] fn path(&self);
    #[does(change_file(path, ()))] fn persist, persist_noclobber(self, path);
}
impl tempfile::{TempDir, NamedTempFile} {
    #[varies("the random name from {}", "gets a new name on each run")]
    #[help("keep the temporary name out of the output: show a fixed name, or the path below the temporary folder")]
    #[does(temporary_file())] fn new();
}
impl tempfile::Builder {
    #[poly_det(up)] fn new, prefix, suffix, rand_bytes, append, permissions();
}
impl tempfile::NamedTempFile {
    #[does(opened(self))] fn as_file, into_file(self);
    #[does(open(cell(opened(*self))))] fn as_file_mut(&mut self);
    #[does(io(opened(self)))] fn reopen(&self);
    #[does(self)] fn into_temp_path(self);
}
impl tempfile::TempPath {
    #[does(change_file(path, ()))] fn persist, persist_noclobber(self, path);
}
impl tempfile::{TempDir, NamedTempFile, TempPath} {
    #[does(io(()))] fn close(self);
}

// A walk is the sequence of its entries from the start, which its builder can sort.
let walk_folder = |path| map(payload(0, list_folder(path)), |entry| io(image(payload(0, entry), path)));
// Only the entries of one folder are compared, and those differ in their names.
let siblings = |entries| in_order_of(listing(element(entries), length(entries)), entries);
let sorted_entries = |entries, order| {
    in_order_of(entries, sort(siblings(entries), |a, b| order(payload(0, a), payload(0, b))))
};

#[failure] struct walkdir::Error, ignore::Error;

impl walkdir::WalkDir {
    #[help("add `.sort_by_file_name()` to the walk")]
    #[does(walk_folder(root))] fn new(root);
    #[does(counted(self, setting))]
    fn min_depth, max_depth, max_open, follow_links, follow_root_links, contents_first, same_file_system(self, setting);
    #[does(sort(self, |a, b| identical(a, b)))] fn sort_by_file_name(self);
    #[does(sorted_entries(self, order))] fn sort_by(self, order);
    #[does(in_order_of(self, sort(siblings(self), |a, b| compare(key(payload(0, a)), key(payload(0, b))))))]
    fn sort_by_key(self, key);
}
impl walkdir::{IntoIter, FilterEntry} {
    #[does(filter(self, |entry| test(payload(0, entry))))] fn filter_entry(self, test);
    #[does(*self = cut(*self))] fn skip_current_dir(&mut self);
}
impl walkdir::DirEntry, ignore::DirEntry {
    #[does(image(self))] fn path, into_path(self);
    #[does(file_name(opened(self)))] fn file_name(&self);
    #[does(mix(opened(self)))] fn file_type, depth(&self);
    #[does(read_file(self))] fn metadata(&self);
}
impl ignore::{Walk, WalkBuilder} {
    #[help("make the walk with a `WalkBuilder`, and call `.sort_by_file_path(|a, b| a.cmp(b))` on that")]
    #[does(walk_folder(root))] fn new(root);
}
impl ignore::WalkBuilder {
    #[does(*self = counted(*self, setting); self)]
    fn max_depth, max_filesize, follow_links, hidden, parents, ignore, git_ignore, git_global, git_exclude, require_git,
        standard_filters, threads, types, overrides, same_file_system, skip_stdout, add_custom_ignore_filename(&mut self, setting);
    #[does(*self = chain(*self, walk_folder(root)); self)] fn add(&mut self, root);
    #[does(*self = sorted_entries(*self, order); self)] fn sort_by_file_name, sort_by_file_path(&mut self, order);
    #[does(self)] fn build(&self);
    #[help("collect the entries, and sort them by path once the walk is over")]
    #[does(shuffle(concurrency, self))] fn build_parallel(&self);
}

impl ignore::WalkParallel {
    #[does(let visit = make(); for entry in retype(self, det()) { if is_variant(2, visit(entry)) { return () } })]
    fn run(self, make);
}

// The deterministic mode takes only the length, the kind and whether the file is executable.
impl tar::Header {
    #[help("call `mode(HeaderMode::Deterministic)` on the builder, or fill in the header yourself")]
    #[does(case(mode, || disturb(self, metadata, source(fs_metadata)), || disturb(self, metadata)))]
    fn set_metadata_in_mode(&mut self, metadata, mode);
}
// The holes of a sparse file are a part of its contents.
#[cfg(version = "0.4")] mod tar::builder {
    #[does(read_file(*file))] fn find_sparse_entries(file, metadata);
}

mod dirs {
    #[source(env)]
    fn home_dir, cache_dir, config_dir, data_dir, data_local_dir, executable_dir, runtime_dir, audio_dir, desktop_dir,
        document_dir, download_dir, font_dir, picture_dir, public_dir, template_dir, video_dir();
}
mod num_cpus {
    #[source(env)] fn get, get_physical();
}

// The rest of `libc` is foreign code.
mod libc {
    #[source(process_id)] fn getpid, getppid, gettid, getpgrp();
    #[source(time)] fn time, clock_gettime, gettimeofday, getrusage(first, second);
    #[source(random)] fn getrandom, getentropy(buffer);
    #[source(env)]
    fn getenv, getuid, geteuid, getgid, getegid, gethostname, sysconf, uname, getcwd, getlogin, getpwuid, getpwuid_r,
        localtime, localtime_r, sched_getaffinity(first, second, third, fourth, fifth);
    #[source(fs_order)] fn readdir(folder);
    #[source(fs_metadata)] fn stat, lstat, fstat, statvfs(path, target);
    #[does(sink(exit_status, status))] fn exit, _exit(status);
    #[poly_det(up)] fn strlen, strcmp, memcmp, isatty, abs(left, right);
}

#[cfg(feature = "process")] mod rustix::process {
    #[source(process_id)] fn getpid, getppid, getpgrp();
    #[source(env)] fn getuid, geteuid, getgid, getegid();
}
#[cfg(feature = "system")] mod rustix::system {
    #[source(env)] fn uname, sysinfo();
}
#[cfg(feature = "time")] mod rustix::time {
    #[source(time)] fn clock_gettime(clock);
}
#[cfg(feature = "rand")] mod rustix::rand {
    #[source(random)] fn getrandom(buffer);
}
#[cfg(feature = "fs")] mod rustix::fs {
    #[source(fs_metadata)] fn stat, lstat, fstat, statat(path);
}

impl cc::Build {
    #[does(sink(command, self, name); io(()))] fn compile, try_compile, compile_intermediates, expand(&self, name);
}
