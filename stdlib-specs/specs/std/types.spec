// What kind of thing each type of the standard library is.

#[sequence] struct alloc::vec::Vec, alloc::collections::{VecDeque, LinkedList};
#[heap] struct alloc::collections::BinaryHeap;
#[text] struct alloc::string::String, std::ffi::{OsString, OsStr};
#[set(sorted)] struct alloc::collections::BTreeSet;
#[map(sorted)] struct alloc::collections::BTreeMap;
#[set(hashed)] struct std::collections::HashSet;
#[map(hashed)] struct std::collections::HashMap;
#[optional(1)] struct core::option::Option;
#[optional(0)] struct core::result::Result;

#[pointer]
struct alloc::boxed::Box, core::pin::Pin, core::cell::{Ref, LazyCell},
    std::sync::{LazyLock, RwLockReadGuard}, std::thread::LocalKey, std::io::{BufWriter, LineWriter, Cursor};
#[pointer] #[forgets] struct core::mem::{ManuallyDrop, MaybeUninit};
#[shared_pointer] struct alloc::rc::Rc, alloc::sync::Arc;
#[shared_pointer] #[forgets] struct alloc::rc::Weak, alloc::sync::Weak;
#[cell]
struct core::cell::{Cell, RefCell, OnceCell, UnsafeCell}, std::sync::{Mutex, RwLock, OnceLock, Once},
    core::sync::atomic::{
        AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize,
        AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicPtr,
    };
#[shared_cell] struct std::sync::mpsc::{Sender, SyncSender, Receiver};
#[guard]
struct core::cell::RefMut, alloc::collections::binary_heap::PeekMut, std::sync::{MutexGuard, RwLockWriteGuard},
    core::fmt::{DebugStruct, DebugTuple, DebugList, DebugSet, DebugMap};

#[stream(stdout)] struct std::io::{Stdout, StdoutLock};
#[stream(stderr)] struct std::io::{Stderr, StderrLock};
#[stream(file)] struct std::fs::File;
#[yields(child_process)] struct std::process::{ChildStdout, ChildStderr};
#[stream(socket)] #[yields(network)] struct std::net::TcpStream, std::os::unix::net::UnixStream;
#[stream(command)] struct std::process::ChildStdin;
#[cfg(not(any(version = "1.85", version = "1.86")))] #[yields(child_process)] struct std::io::PipeReader;
#[cfg(not(any(version = "1.85", version = "1.86")))] #[stream(command)] struct std::io::PipeWriter;
// A formatter is a buffer, unless a library's caller passed it in.
#[stream(api)] struct core::fmt::Formatter;
#[failure] struct std::io::Error, core::fmt::Error;

#[address] struct core::ptr::NonNull, core::task::{Waker, RawWaker, Context};
#[source(random)] #[says(random)] struct std::hash::RandomState;
#[fixed_hasher] struct core::hash::BuildHasherDefault;
#[integer] struct core::num::Wrapping, core::time::Duration;

#[says(time)] struct std::time::{Instant, SystemTime};
#[says(fs_order)] struct std::fs::ReadDir;
#[says(concurrency)] struct std::thread::ThreadId;
#[says(hash_order)]
struct std::collections::hash_map::{Iter, IterMut, IntoIter, Keys, Values, ValuesMut, IntoKeys, IntoValues, Drain, ExtractIf},
    std::collections::hash_set::{Iter, IntoIter, Drain, ExtractIf, Union, Intersection, Difference, SymmetricDifference};
