//! The part of the harness that is the same for every library. It must compile with the oldest supported Rust, in
//! edition 2021.
//!
//! It reads sequences from a file, and runs each step through a table of operations. What a step prints is followed by
//! a mark with its status.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Write;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

pub(crate) const DONE: u8 = b'd';
pub(crate) const FAILED: u8 = b'f';
pub(crate) const SKIPPED: u8 = b's';

const TICK: Duration = Duration::from_millis(25);
const TICKS_FOR_A_STEP: u32 = 10;
const BYTES_FOR_A_SEQUENCE: usize = 1 << 26;
const BYTES_IN_ALL: usize = 1 << 30;
const OUT_OF_TIME: i32 = 71;
const OUT_OF_MEMORY: i32 = 72;

static STEPS_STARTED: AtomicUsize = AtomicUsize::new(0);
static BYTES_USED: AtomicUsize = AtomicUsize::new(0);
static BYTES_ALLOWED: AtomicUsize = AtomicUsize::new(BYTES_IN_ALL);
static IS_ENDING: AtomicBool = AtomicBool::new(false);
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// It may only be given a step whose arguments have the types that it expects, and that breaks no rule of borrowing.
pub(crate) type Operation = unsafe fn(&Step<'_>) -> u8;

pub(crate) struct Step<'a> {
    pub(crate) data: &'static [u8],
    args: Vec<usize>,
    pool: &'a [Cell<Option<Value>>],
    result: &'a Cell<Option<Value>>,
}

#[derive(Clone, Copy)]
struct Value {
    pointer: *mut (),
    /// Absent for a reference.
    drop: Option<unsafe fn(*mut ())>,
}

/// Names a type by an expression, which is never evaluated.
pub(crate) fn type_of<T>(_: impl FnOnce() -> T) -> PhantomData<T> {
    PhantomData
}

// SAFETY, for each of these: as for an `Operation`.
impl Step<'_> {
    pub(crate) fn text(&self) -> &'static str {
        std::str::from_utf8(self.data).expect("a text is UTF-8")
    }

    pub(crate) unsafe fn shared<'v, T>(&self, _: PhantomData<T>, at: usize) -> &'v T {
        unsafe { &*self.pointer(at).cast() }
    }

    pub(crate) unsafe fn exclusive<'v, T>(&self, _: PhantomData<T>, at: usize) -> &'v mut T {
        unsafe { &mut *self.pointer(at).cast() }
    }

    pub(crate) unsafe fn copy<T: Copy>(&self, _: PhantomData<T>, at: usize) -> T {
        unsafe { *self.pointer(at).cast() }
    }

    pub(crate) unsafe fn take<T>(&self, _: PhantomData<T>, at: usize) -> T {
        let pointer = self.pointer(at);
        self.pool[self.args[at]].set(None);
        unsafe { *Box::from_raw(pointer.cast()) }
    }

    pub(crate) fn put<T>(&self, _: PhantomData<T>, value: T) -> u8 {
        unsafe fn drop_box<T>(pointer: *mut ()) {
            drop(unsafe { Box::from_raw(pointer.cast::<T>()) });
        }
        self.result.set(Some(Value { pointer: Box::into_raw(Box::new(value)).cast(), drop: Some(drop_box::<T>) }));
        DONE
    }

    pub(crate) fn put_result<T, E>(&self, ty: PhantomData<Result<T, E>>, value: Result<T, E>) -> u8 {
        let status = if value.is_ok() { DONE } else { FAILED };
        self.put(ty, value);
        status
    }

    pub(crate) fn put_reference<T>(&self, _: PhantomData<T>, pointer: *const T) -> u8 {
        self.result.set(Some(Value { pointer: pointer.cast_mut().cast(), drop: None }));
        DONE
    }

    fn pointer(&self, at: usize) -> *mut () {
        self.pool[self.args[at]].get().expect("the argument is there").pointer
    }
}

pub(crate) struct CappedAllocator;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for CappedAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let used = BYTES_USED.fetch_add(layout.size(), Relaxed).saturating_add(layout.size());
        if used > BYTES_ALLOWED.load(Relaxed) && !IS_ENDING.swap(true, Relaxed) {
            std::process::exit(OUT_OF_MEMORY);
        }
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES_USED.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

struct Input(&'static [u8]);

impl Input {
    fn bytes(&mut self, count: usize) -> &'static [u8] {
        let (first, rest) = self.0.split_at(count);
        self.0 = rest;
        first
    }

    fn number(&mut self) -> usize {
        u32::from_le_bytes(self.bytes(4).try_into().expect("there are four")) as usize
    }

    fn numbers(&mut self) -> Vec<usize> {
        (0..self.number()).map(|_| self.number()).collect()
    }
}

pub(crate) fn main(operations: &[Operation]) {
    let path = std::env::args_os().nth(1).expect("the argument is a file of sequences");
    let mut input = Input(std::fs::read(path).expect("the sequences can be read").leak());
    panic::set_hook(Box::new(|info| {
        let text = info.payload().downcast_ref::<String>().map(String::as_str);
        let message = text.or(info.payload().downcast_ref::<&str>().copied()).unwrap_or_default();
        let place = info.location().map(|it| it.to_string()).unwrap_or_default();
        *LAST_PANIC.lock().expect("nothing panics with it") = format!("{place}\n{message}");
    }));
    std::thread::spawn(watch);
    while !input.0.is_empty() {
        BYTES_ALLOWED.store(BYTES_IN_ALL.min(BYTES_USED.load(Relaxed) + BYTES_FOR_A_SEQUENCE), Relaxed);
        run_sequence(&mut input, operations);
        mark("", b'.');
        _ = std::io::stdout().flush();
    }
    // The library's threads must not keep the process.
    std::process::exit(0);
}

/// After a panic the values may be broken, so they are neither used nor dropped.
fn run_sequence(input: &mut Input, operations: &[Operation]) {
    let (pool, mut has_panicked) = (vec![Cell::new(None); input.number()], false);
    for result in &pool {
        let (operation, drops, args, length) = (input.number(), input.numbers(), input.numbers(), input.number());
        let step = Step { data: input.bytes(length), args, pool: &pool, result };
        if has_panicked {
            continue;
        }
        STEPS_STARTED.fetch_add(1, Relaxed);
        match panic::catch_unwind(AssertUnwindSafe(|| run_step(&step, &drops, operations.get(operation)))) {
            Ok(status) => mark("", status),
            Err(_) => {
                has_panicked = true;
                mark("", b'p');
                mark(&LAST_PANIC.lock().expect("nothing panics with it"), b'm');
            }
        }
    }
}

fn run_step(step: &Step<'_>, drops: &[usize], operation: Option<&Operation>) -> u8 {
    for value in drops.iter().filter_map(|it| step.pool[*it].take()) {
        // SAFETY: the pool owned it, and its borrowers have gone before it.
        value.drop.into_iter().for_each(|drop| unsafe { drop(value.pointer) });
    }
    match operation.filter(|_| step.args.iter().all(|it| step.pool[*it].get().is_some())) {
        // SAFETY: the checker sends only such steps.
        Some(operation) => unsafe { operation(step) },
        None => SKIPPED,
    }
}

fn mark(text: &str, status: u8) {
    _ = std::io::stdout().write_all(&[text.as_bytes(), &[0xff, 0xfe, status]].concat());
}

fn watch() {
    let (mut last, mut ticks) = (0, 0);
    while ticks < TICKS_FOR_A_STEP {
        std::thread::sleep(TICK);
        let started = STEPS_STARTED.load(Relaxed);
        ticks = if started == last { ticks + 1 } else { 0 };
        last = started;
    }
    IS_ENDING.store(true, Relaxed);
    std::process::exit(OUT_OF_TIME);
}
