// Moving values, smart pointers, cells and addresses.

mod core::mem {
    #[does(let old = *place; *place = value; old)] fn replace(place, value);
    #[does(let old = *place; *place = default(old); old)] fn take(place);
    #[does(let old = *left; *left = *right; *right = old)] fn swap(left, right);
    #[does(())] fn drop(value);
    #[forgets] #[does(())] fn forget(value);
    #[does(outline(value))] fn discriminant(value);
    #[source(platform)] fn size_of, align_of, size_of_val, align_of_val();
    #[does(reinterpret(value, result_type()))] fn transmute, transmute_copy(value);
}
// It has a type argument, but no value of that type.
impl core::hash::Hash for core::mem::Discriminant {
    #[does(disturb(state, self))] fn hash(&self, state);
}
mod core::convert, core::hint {
    #[does(value)] fn identity, black_box, must_use(value);
}

impl alloc::boxed::Box, alloc::rc::{Rc, Weak}, alloc::sync::{Arc, Weak}, core::pin::Pin, core::mem::{ManuallyDrop, MaybeUninit} {
    #[forgets] #[does(value)]
    fn new, pin, new_unchecked, into_pin, into_inner, downgrade, as_ref, get_ref, get_mut, get_unchecked_mut, as_ptr,
        assume_init, assume_init_ref, assume_init_mut, unwrap_or_clone, make_mut(value);
    #[forgets] #[does(open(cell(value)))] fn leak, into_raw(value);
    #[does(*raw)] fn from_raw(raw);
    #[does(mix(outline(left), outline(right)))] fn ptr_eq(left, right);
}
impl core::pin::Pin {
    #[does(reborrow(self, result_type()))] fn as_mut(&mut self);
}
impl alloc::rc::{Rc, Weak}, alloc::sync::{Arc, Weak} {
    #[forgets] #[does(handle(value))] fn new(value);
    #[forgets] #[does(note_use(value); value)] fn downgrade(value);
    #[does(under(either(some(value), none()), uses(value)))] fn upgrade, into_inner, get_mut(value);
    #[does(under(either(ok(value), err(value)), uses(value)))] fn try_unwrap(value);
    #[does(uses(value))] fn strong_count, weak_count(value);
    // The value reaches itself through the handle that it is given.
    #[does(handle(make(hold(make(det())))))] fn new_cyclic(make);
}
impl alloc::sync::{Arc, Weak} {
    #[does(if has_threads() { mix(uses(value), source(concurrency)) } else { uses(value) })] fn strong_count, weak_count(value);
}
impl core::mem::ManuallyDrop {
    #[does(drop(retype(*slot, type_arg(0, slot))))] fn drop(slot);
}
impl core::mem::MaybeUninit {
    #[does(det())] fn uninit, zeroed();
    #[does(*self = value; self)] fn write(&mut self, value);
    #[does(self)] fn as_mut_ptr(&mut self);
    #[does(drop(retype(*self, type_arg(0, self))))] fn assume_init_drop(&mut self);
}

let swap_in = |cell, value| { let place = open(cell); let old = *place; *place = value; old };
let take_out = |cell| { let place = open(cell); let old = *place; *place = default(old); old };

impl core::cell::{Cell, RefCell, UnsafeCell} {
    #[does(cell(value))] fn new(value);
    #[does(*open(self))] fn get, into_inner(self);
    #[does(open(self))] fn get_mut, as_ptr(self);
    #[does(drop(*open(self)); *open(self) = value)] fn set(&self, value);
    #[does(swap_in(self, value))] fn replace(&self, value);
    #[does(swap_in(self, change(open(self))))] fn replace_with(&self, change);
    #[does(take_out(self))] fn take(&self);
    #[does(swap_in(self, swap_in(other, *open(self))))] fn swap(&self, other);
    #[does(update(open(self), |old| change(old)))] fn update(&self, change);
}
impl core::cell::RefCell {
    #[does(note_use(self); *open(self))] fn borrow(&self);
    #[does(note_use(self); open(self))] fn borrow_mut(&self);
    #[does(let busy = uses(self); note_use(self); under(either(ok(*open(self)), err(())), busy))] fn try_borrow(&self);
    #[does(let busy = uses(self); note_use(self); under(either(ok(open(self)), err(())), busy))] fn try_borrow_mut(&self);
}
impl core::cell::UnsafeCell {
    #[does(open(self))] fn get(&self);
}
impl core::cell::{Ref, RefMut} {
    #[does(part(guard))] fn map(guard, part);
}

let initialize = |cell, make| {
    let place = open(cell);
    case(*place, || *place = some(make()), |_| ());
    payload(1, *place)
};

impl core::cell::OnceCell, std::sync::OnceLock {
    #[does(cell(none()))] fn new();
    #[does(*open(self))] fn get, into_inner(self);
    #[does(case_mut(open(self), || none(), |value| some(value)))] fn get_mut(&mut self);
    #[does(case(*open(self), || { *open(self) = some(value); ok(()) }, |_| err(value)))] fn set(&self, value);
    #[does(initialize(self, make))] fn get_or_init(&self, make);
    #[does(swap_in(self, none()))] fn take(&mut self);
}
impl core::default::Default for core::cell::OnceCell, std::sync::OnceLock {
    #[does(cell(none()))] fn default();
}
impl core::cell::LazyCell, std::sync::LazyLock {
    #[does(make())] fn new(make);
    #[does(lazy)] fn force(lazy);
}
impl std::thread::LocalKey {
    #[does(body(self))] fn with(&self, body);
    #[does(either(ok(body(self)), err(())))] fn try_with(&self, body);
    #[does(*open(self))] fn get(&self);
    #[does(drop(*open(self)); *open(self) = value)] fn set(&self, value);
    #[does(swap_in(self, value))] fn replace(&self, value);
    #[does(take_out(self))] fn take(&self);
    #[does(body(*open(self)))] fn with_borrow(&self, body);
    #[does(body(open(self)))] fn with_borrow_mut(&self, body);
}

// A pointer is harmless until its number is read.
impl pointer, core::ptr::NonNull {
    #[source(address)] #[does(outline(self))] fn addr, expose_provenance, align_offset, is_aligned(self);
    #[does(self)] fn cast, cast_mut, cast_const, as_ptr, new_unchecked(self);
    #[does(outline(self))] fn is_null(self);
    #[does(*self)] fn read, read_unaligned(self);
    #[does(*self = value)] fn write, write_unaligned(self, value);
}
impl slice {
    #[source(address)] fn align_to, align_to_mut(self);
}
mod core::slice {
    #[does(hold(*start, length))] fn from_raw_parts(start, length);
}
mod core::ptr {
    #[does(value)] fn from_ref, from_mut(value);
    #[does(*source)] fn read, read_unaligned(source);
    #[does(drop(*target))] fn drop_in_place(target);
    #[source(foreign)] fn read_volatile(source);
    #[does(*target = value)] fn write, write_unaligned, write_volatile(target, value);
    #[does(mix(outline(left), outline(right)))] fn eq, addr_eq(left, right);
    #[source(platform)] fn fn_addr_eq(left, right);
    #[does(disturb(state, source(address)))] fn hash(pointer, state);
}
