// Streams, files, sockets and child processes. The contents and existence of files are inputs.

mod std::io {
    #[does(sink(stdout, text))] fn _print(text);
    #[does(sink(stderr, text))] fn _eprint(text);
    #[does(let copied = assume(); write(writer, copied); copied)] fn copy(reader, writer);
    #[does(det())] fn stdin();
}
impl std::io::Write for _ {
    #[does(write(self, bytes); io(()))] fn write_all, write_fmt(&mut self, bytes);
    #[does(write(self, bytes); io(length(bytes)))] fn write, write_vectored(&mut self, bytes);
    #[does(io(()))] fn flush(&mut self);
    #[does(self)] fn by_ref(&mut self);
}
impl std::io::Write for std::io::Sink {
    #[does(io(()))] fn write_all, write_fmt, write(&mut self, bytes);
}
impl std::io::{BufWriter, LineWriter, Cursor} {
    #[does(inner)] fn new, get_ref, get_mut(inner);
    #[does(inner)] fn with_capacity(capacity, inner);
    #[does(io(self))] fn into_inner(self);
}
impl std::io::Cursor {
    #[does(self)] fn into_inner(self);
}
impl std::io::Error {
    #[does(mix(kind, display(error)))] fn new(kind, error);
    #[does(mix(display(error)))] fn other(error);
}

let change_file = |path, detail| { let name = opened(path); sink_at(file, name, detail); io_on(name, ()) };
let create_file = |path| { let name = opened(path); sink_at(file, name); io_on(name, image(name)) };
let read_file = |path| { let name = opened(path); io_on(name, mix(name, det())) };
let resolve = |path| io_on(opened(path), mix(path, source(env)));
let list_folder = |path| {
    let names = if is_private_folder(path) { mix(*temporary_names()) } else { det() };
    let entries = shuffle(fs_order, listing(io(mix(names, path)), mix(names, opened(path))));
    io_on(opened(path), entries)
};

mod std::fs {
    #[does(read_file(path))] fn read, read_to_string, read_link(path);
    #[does(under(read_file(path), find_folder(path)))] fn metadata, symlink_metadata, exists(path);
    #[does(list_folder(path))] fn read_dir(path);
    #[varies("the absolute path from {}", "depends on where the files are")]
    #[help("show the path as it was given, or relative to a root")]
    #[does(resolve(path))] fn canonicalize(path);
    #[does(change_file(path, contents))] fn write, set_permissions(path, contents);
    #[does(change_file(moved_to(to, from), opened(from)))] fn copy(from, to);
    #[does(change_file(moved_to(to, from), opened(vacate(from))))] fn rename(from, to);
    #[does(change_file(to, opened(from)))] fn hard_link, soft_link(from, to);
    #[does(change_file(path, ()))] fn create_dir, remove_file, remove_dir, remove_dir_all(path);
    #[does(make_folder(path); io_on(opened(path), ()))] fn create_dir_all(path);
}
#[cfg(feature = "unix")] mod std::os::unix::fs {
    #[does(change_file(link, opened(original)))] fn symlink(original, link);
    #[does(change_file(path, mix(user, group)))] fn chown, lchown(path, user, group);
}
impl std::path::Path {
    #[does(mix(opened(self), find_folder(self)))] fn exists, is_file, is_dir, is_symlink(&self);
    #[does(under(read_file(self), find_folder(self)))] fn try_exists, metadata, symlink_metadata, read_link(&self);
    #[does(list_folder(self))] fn read_dir(&self);
    #[varies("the absolute path from {}", "depends on where the files are")]
    #[help("show the path as it was given, or relative to a root")]
    #[does(resolve(self))] fn canonicalize(&self);
}
impl std::fs::DirEntry {
    #[does(image(self))] fn path(&self);
    #[does(file_name(opened(self)))] fn file_name(&self);
    #[does(read_file(self))] fn metadata, file_type(&self);
}
impl std::fs::File {
    #[does(read_file(path))] fn open(path);
    #[does(create_file(path))] fn create, create_new(path);
    #[does(sink_at(file, self, detail); io(()))] fn set_len, set_permissions, set_times, set_modified(&self, detail);
    #[does(uses(self); io(self))] fn try_clone(&self);
    #[source(concurrency)] fn try_lock, try_lock_shared(&self);
}
// Whoever appends to a file, or reads one through a shared reference, goes on where the last one stopped.
let take_turn = |turns| { let earlier = mix(*turns); disturb(turns); earlier };
let read_on = |position, buffer| { let got = under(assume(), position); disturb(buffer, position); got };
let cursor = |file| if is_shared(file) { take_turn(slot(entry(state(1), *file))) } else { det() };
let next_input = || take_turn(state(2));

impl std::fs::OpenOptions {
    #[does(disturb(self, outline(state(3))); update(state(3), |old| commute(or, old, det())); self)]
    fn append(&mut self);
    #[does(let name = opened(path); sink_at(file, name, self); io_on(name, image(name, mix(self, det()))))] fn open(&self, path);
}
impl std::fs::DirBuilder {
    #[does(change_file(path, self))] fn create(&self, path);
}
impl std::io::Read for std::fs::File {
    #[does(read_on(cursor(self), buffer))] fn read, read_exact, read_to_end, read_to_string(&mut self, buffer);
}
impl std::io::Seek for std::fs::File {
    #[does(read_on(cursor(self), ()))] fn seek, rewind, seek_relative, stream_position(&mut self);
}
impl std::io::Read for std::io::Stdin {
    #[does(read_on(next_input(), buffer))] fn read, read_exact, read_to_end, read_to_string(&mut self, buffer);
}
impl std::io::Stdin {
    #[does(read_on(next_input(), buffer))] fn read_line(&self, buffer);
    #[does(next_input())] fn lock, lines(self);
}
#[cfg(feature = "unix")] impl std::os::unix::fs::FileExt for _ {
    #[does(sink_at(file, self, bytes, offset); io(det()))] fn write_at, write_all_at(&self, bytes, offset);
}
impl std::fs::Metadata {
    #[source(fs_metadata)] fn modified, accessed, created, permissions(&self);
}
#[source(fs_metadata)] struct std::fs::Metadata;
#[cfg(feature = "unix")] impl std::os::unix::fs::{MetadataExt, DirEntryExt} for _ {
    #[source(fs_metadata)]
    fn atime, atime_nsec, mtime, mtime_nsec, ctime, ctime_nsec, ino, dev, nlink, uid, gid, blocks, blksize, mode(&self);
}
#[cfg(feature = "linux")] impl std::os::linux::fs::MetadataExt for _ {
    #[source(fs_metadata)]
    fn st_atime, st_atime_nsec, st_mtime, st_mtime_nsec, st_ctime, st_ctime_nsec, st_ino, st_dev, st_nlink, st_uid,
        st_gid, st_blocks, st_blksize, st_mode, as_raw_stat(&self);
}
#[cfg(feature = "macos")] impl std::os::darwin::fs::MetadataExt for _ {
    #[source(fs_metadata)]
    fn st_atime, st_atime_nsec, st_mtime, st_mtime_nsec, st_ctime, st_ctime_nsec, st_birthtime, st_birthtime_nsec, st_ino,
        st_dev, st_nlink, st_uid, st_gid, st_blocks, st_blksize, st_mode, st_flags, st_gen, as_raw_stat(&self);
}
#[cfg(feature = "windows")] impl std::os::windows::fs::MetadataExt for _ {
    #[source(fs_metadata)]
    fn creation_time, last_access_time, last_write_time, change_time, file_attributes, file_index, number_of_links,
        volume_serial_number(&self);
}
#[cfg(feature = "windows")] mod std::os::windows::fs {
    #[does(change_file(link, opened(original)))] fn symlink_file, symlink_dir(original, link);
}
#[cfg(feature = "windows")] impl std::os::windows::fs::FileExt for _ {
    #[does(sink_at(file, self, bytes, offset); io(det()))] fn seek_write(&self, bytes, offset);
}
#[cfg(feature = "windows")] impl std::os::windows::io::{AsRawHandle, IntoRawHandle, AsRawSocket, IntoRawSocket} for _ {
    #[does(own_program(mix(self, source(process_id))))] fn as_raw_handle, into_raw_handle, as_raw_socket, into_raw_socket(self);
}
#[cfg(feature = "unix")] impl std::os::fd::{AsRawFd, IntoRawFd} for _ {
    #[does(own_program(mix(self, source(process_id))))] fn as_raw_fd, into_raw_fd(self);
}
#[cfg(feature = "unix")] impl std::os::fd::FromRawFd for _ {
    #[does(mix(opened(descriptor)))] fn from_raw_fd(descriptor);
}

impl std::net::{TcpStream, TcpListener, UdpSocket}, std::os::unix::net::{UnixStream, UnixListener, UnixDatagram} {
    #[does(sink(socket, opened(address)); io(det()))] fn connect, connect_timeout, bind(address);
    #[does(sink(socket, bytes, address); io(det()))] fn send, send_to(&self, bytes, address);
    #[does(let data = source(network); disturb(buffer, data); io_on(data, data))]
    fn recv, recv_from, peek, peek_from(&self, buffer);
    #[source(network)] fn accept, incoming, local_addr, peer_addr(&self);
}
impl std::net::ToSocketAddrs for _ {
    #[source(network)] fn to_socket_addrs(&self);
}

let set_variable = |command, name, value| {
    sink_at(command, name, opened(value));
    update(command, |old| commute(or, retype(old, det()), mix(name, opened(value))))
};
let run_child = |command| { sink(command, command); io(source(child_process)) };

impl std::process::Command {
    #[does(hold(opened(program)))] fn new(program);
    #[does(disturb(self, opened(value)); self)] fn arg, current_dir(&mut self, value);
    #[does(disturb(self, opened(items(values))); self)] fn args(&mut self, values);
    // Variables are kept by name, so the order in which different ones are set is lost.
    #[does(set_variable(self, name, value); self)] fn env, env_remove(&mut self, name, value);
    #[does(for pair in pairs { set_variable(self, first(pair), second(pair)) }; self)] fn envs(&mut self, pairs);
    #[does(disturb(self, opened(stream)); self)] fn stdin, stdout, stderr, env_clear(&mut self, stream);
    #[does(run_child(self))] fn output, status(&mut self);
    #[does(sink(command, self); io(det()))] fn spawn(&mut self);
}
#[cfg(feature = "unix")] impl std::os::unix::process::CommandExt for _ {
    #[does(sink(command, self); failure())] fn exec(&mut self);
}
impl std::process::Child {
    #[does(source(process_id))] fn id(&self);
    #[does(sink(command, ()); io(()))] fn kill(&mut self);
    #[does(io(source(child_process)))] fn wait, try_wait, wait_with_output(self);
}
mod std::process {
    #[does(sink(exit_status, code))] fn exit, abort(code);
}
