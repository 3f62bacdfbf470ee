// Strings, paths and formatting. Most of their methods only pass on what they are given, and need no spec.

impl str, alloc::string::String, std::ffi::{OsString, OsStr} {
    #[does(length(self))] fn len, is_empty(&self);
    #[does(self)] fn as_str, as_mut_str, into_boxed_str, into_string, as_os_str, to_os_string(self);
    #[does(image(self))] fn as_bytes, into_bytes, to_string_lossy(self);
    #[does(dispatch(core::str::FromStr::from_str, type_arg(0, result_type()), self))] fn parse(&self);
}
impl str {
    #[does(let may = may_start_with(self, prefix); if may { assume() } else { may })] fn starts_with(&self, prefix);
    #[does(if may_start_with(self, prefix) { assume() } else { none() })] fn strip_prefix(&self, prefix);
}
impl alloc::string::String, std::ffi::OsString {
    #[does(empty())] fn new, with_capacity();
    #[does(())] fn reserve, reserve_exact, shrink_to_fit(&mut self);
    #[does(add(self, piece))] fn push, push_str(&mut self, piece);
    #[does(*self = empty())] fn clear(&mut self);
}
impl std::ffi::{OsString, OsStr}, std::path::Path {
    #[does(image(text))] fn new(text);
    #[does(either(ok(image(self)), err(image(self))))] fn into_string(self);
    #[does(either(some(image(self)), none()))] fn to_str(&self);
}
impl std::ffi::OsString {
    #[does(empty())] fn new();
}
impl core::ops::AddAssign for alloc::string::String {
    #[does(add(self, piece))] fn add_assign(&mut self, piece);
}
impl core::ops::Add for alloc::string::String {
    #[does(edit(self, |text| add(text, piece)))] fn add(self, piece);
}
impl alloc::string::ToString for _ {
    #[does(display(self))] fn to_string(&self);
}

// Opening a temporary path does not show its name, but a listing of its folder does.
let temporary_names = || state(0);
let joined = |folder, part| {
    if is_private_folder(folder) { update(temporary_names(), |old| commute(or, old, mix(part))) };
    image(folder, part)
};

impl std::path::{Path, PathBuf} {
    #[does(self)] fn as_path, to_path_buf, as_os_str, into_os_string, into_boxed_path, into_path_buf(self);
    #[does(image(self))] fn display, to_string_lossy(&self);
    #[does(joined(self, part))] fn join(&self, part);
    #[does(image(self, part))] fn with_added_extension(&self, part);
    #[does(update(self, |path| joined(path, part)))] fn push(&mut self, part);
    #[does(let name = file_name(self); as_image(under(either(some(name), none()), opened(self)), name))]
    fn file_name(&self);
    #[does(if is_joined(self) { some(mix(self)) } else { maybe(mix(opened(self)), mix(self)) })] fn parent(&self);
    #[does(let rest = image(opened(self), opened(prefix)); under(either(ok(rest), err(())), rest))]
    fn strip_prefix(&self, prefix);
}

impl core::fmt::Arguments {
    #[does(text)] fn from_str(text);
    #[does(image(template, arguments))] fn new(template, arguments);
}
impl core::fmt::rt::Argument {
    #[does(display(value))] fn new_display(value);
    #[does(debug(value))] fn new_debug(value);
    #[does(observe(core::fmt::LowerHex::fmt, value))] fn new_lower_hex(value);
    #[does(observe(core::fmt::UpperHex::fmt, value))] fn new_upper_hex(value);
    #[does(observe(core::fmt::Octal::fmt, value))] fn new_octal(value);
    #[does(observe(core::fmt::Binary::fmt, value))] fn new_binary(value);
    #[does(observe(core::fmt::LowerExp::fmt, value))] fn new_lower_exp(value);
    #[does(observe(core::fmt::UpperExp::fmt, value))] fn new_upper_exp(value);
    #[does(mix(outline(value), source(address)))] fn new_pointer(value);
}
mod alloc::fmt {
    #[does(arguments)] fn format(arguments);
}
mod core::fmt {
    #[does(write(writer, arguments); io(()))] fn write(writer, arguments);
}

impl core::fmt::Debug for _ {
    #[does(write(formatter, debug(self)); io(()))] fn fmt(&self, formatter);
}
impl core::fmt::{Display, LowerHex, UpperHex, Octal, Binary, LowerExp, UpperExp} for _ {
    #[does(write(formatter, display(self)); io(()))] fn fmt(&self, formatter);
}
impl core::fmt::Pointer for _ {
    #[does(write(formatter, source(address)); io(()))] fn fmt(&self, formatter);
}
impl core::fmt::Write for _ {
    #[does(write(self, text); io(()))] fn write_str, write_char, write_fmt(&mut self, text);
}
impl core::fmt::Formatter {
    #[does(write(self, text); io(()))] fn write_str, write_fmt, pad(&mut self, text);
    #[does(write(self, mix(is_positive, prefix, digits)); io(()))] fn pad_integral(&mut self, is_positive, prefix, digits);
    #[does(write(self, name); self)] fn debug_struct, debug_tuple, debug_list, debug_set, debug_map(&mut self, name);
    #[does(det())] fn alternate, width, precision, fill, align, sign_plus, sign_minus, sign_aware_zero_pad(&self);
}
impl core::fmt::{DebugStruct, DebugTuple, DebugList, DebugSet, DebugMap} {
    #[does(write(self, mix(debug(left), debug(right))); self)] fn field, entry, key, value(&mut self, left, right);
    #[does(for element in elements { write(self, debug(element)) }; self)] fn entries(&mut self, elements);
    #[does(io(()))] fn finish, finish_non_exhaustive(&mut self);
}

// The explicit ways to panic.
mod core::panicking, std::rt, std::panic {
    #[does(sink(panic, message))] fn panic, panic_fmt, panic_str_2015, begin_panic, panic_any, resume_unwind(message);
    #[does(sink(panic, display(message)))] fn panic_display, unreachable_display(message);
    #[does(sink(panic, debug(left), debug(right), message))] fn assert_failed(kind, left, right, message);
    #[does(sink(panic, debug(left), message))] fn assert_matches_failed(left, right, message);
    #[does(either(ok(repeat(|| body())), err(mix(body))))] fn catch_unwind(body);
}
mod std::panic {
    #[does(later(|| hook(det())))] fn set_hook(hook);
}
