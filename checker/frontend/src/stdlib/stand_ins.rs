//! Simpler forms of the parts of the standard library that say too much or are not shipped.

/// The function that the stand-in for `thread_local!` wraps each initialiser in.
pub(crate) const THREAD_LOCAL_MARKER: &str = "holding_initial_value";

/// The tables behind `HashMap` and `HashSet` are another crate's, whose source is not installed.
pub(crate) const HASH_TABLES: &str = "
#![no_std]
pub mod hash_map {
    pub struct HashMap<K, V, S, A = ()>(K, V, S, A);
    pub struct Iter<'a, K, V>(&'a K, &'a V);
    pub struct IterMut<'a, K, V>(&'a K, &'a mut V);
    pub struct IntoIter<K, V, A = ()>(K, V, A);
    pub struct Drain<'a, K, V, A = ()>(&'a mut (K, V, A));
    pub struct ExtractIf<'a, K, V, F, A = ()>(&'a mut (K, V, A), F);
    pub struct RustcOccupiedEntry<'a, K, V, A = ()>(&'a mut (K, V, A));
    pub struct RustcVacantEntry<'a, K, V, A = ()>(&'a mut (K, V, A));
}
pub mod hash_set {
    pub struct HashSet<T, S, A = ()>(T, S, A);
    pub struct Iter<'a, T>(&'a T);
    pub struct IntoIter<T, A = ()>(T, A);
    pub struct Drain<'a, T, A = ()>(&'a mut (T, A));
    pub struct ExtractIf<'a, T, F, A = ()>(&'a mut (T, A), F);
    pub struct OccupiedEntry<'a, T, S, A = ()>(&'a mut (T, S, A));
    pub struct VacantEntry<'a, T, S, A = ()>(&'a mut (T, S, A));
}
";

/// Older versions of std choose their modules with another crate's macro.
pub(crate) const CFG_IF: &str = "
#![no_std]
#[macro_export]
macro_rules! cfg_if {
    (if #[cfg($($condition:tt)*)] { $($then:tt)* } $(else $($rest:tt)+)?) => {
        #[cfg(all($($condition)*))] $crate::cfg_if! { { $($then)* } }
        #[cfg(not(all($($condition)*)))] $crate::cfg_if! { $($($rest)+)? }
    };
    ({ $($items:tt)* }) => { $($items)* };
    () => {};
}
";

const BIT_OPERATORS: &str = "core/src/ops/bit.rs";
const WRAPPING: &str = "core/src/num/wrapping.rs";

/// The library has an impl of each operator for each pair of integer types, which together are half
/// of all that its macros expand to. These few generic ones give the same types.
const OPERATOR_MACROS: &str = "
macro_rules! any_shift {
    (mut $trait:ident $method:ident $($t:ty)*) => {$(
        impl<R: $crate::IntegerOperand> const $trait<R> for $t { fn $method(&mut self, other: R); }
    )*};
    ($trait:ident $method:ident $($t:ty)*) => {$(
        impl<R: $crate::IntegerOperand> const $trait<R> for $t { type Output = $t; fn $method(self, other: R) -> $t; }
        impl<R: $crate::IntegerOperand> const $trait<R> for &$t { type Output = $t; fn $method(self, other: R) -> $t; }
    )*};
}
macro_rules! any_sign {
    ($w:ident $trait:ident $method:ident) => {
        impl<T> $trait for $w<T> { type Output = $w<T>; fn $method(self) -> $w<T>; }
        impl<T> $trait for &$w<T> { type Output = $w<T>; fn $method(self) -> $w<T>; }
    };
}
macro_rules! any_operands {
    ($w:ident $trait:ident $method:ident $assign:ident $update:ident $($right:ty),*) => {$(
        impl<T> $trait<$right> for $w<T> { type Output = $w<T>; fn $method(self, other: $right) -> $w<T>; }
        impl<T> $trait<$right> for &$w<T> { type Output = $w<T>; fn $method(self, other: $right) -> $w<T>; }
        impl<T> $assign<$right> for $w<T> { fn $update(&mut self, other: $right); }
    )*};
}
macro_rules! any_wrapping_shift {
    ($($trait:ident $method:ident $assign:ident $update:ident)*) => {$(
        any_operands! { Wrapping $trait $method $assign $update usize, &usize }
    )*};
}
macro_rules! any_arithmetic {
    ($w:ident) => {
        any_sign! { $w Not not }
        any_arithmetic! { $w Add add AddAssign add_assign Sub sub SubAssign sub_assign Mul mul MulAssign mul_assign
            Div div DivAssign div_assign Rem rem RemAssign rem_assign BitAnd bitand BitAndAssign bitand_assign
            BitOr bitor BitOrAssign bitor_assign BitXor bitxor BitXorAssign bitxor_assign }
    };
    ($w:ident $($trait:ident $method:ident $assign:ident $update:ident)+) => {$(
        any_operands! { $w $trait $method $assign $update $w<T>, &$w<T> }
        impl<T> $assign<T> for $w<T> { fn $update(&mut self, other: T); }
        impl<T> $assign<&T> for $w<T> { fn $update(&mut self, other: &T); }
    )+};
}
";

/// A file, the start of a macro's definition as its outline spells it, and the rules that replace its own.
const MACROS: [(&str, &str, &str); 12] = [
    (BIT_OPERATORS, "macro_rules!shl_impl_all", "{ ($($t:ty)*) => { any_shift! { Shl shl $($t)* } } }"),
    (BIT_OPERATORS, "macro_rules!shr_impl_all", "{ ($($t:ty)*) => { any_shift! { Shr shr $($t)* } } }"),
    (
        BIT_OPERATORS,
        "macro_rules!shl_assign_impl_all",
        "{ ($($t:ty)*) => { any_shift! { mut ShlAssign shl_assign $($t)* } } }",
    ),
    (
        BIT_OPERATORS,
        "macro_rules!shr_assign_impl_all",
        "{ ($($t:ty)*) => { any_shift! { mut ShrAssign shr_assign $($t)* } } }",
    ),
    (
        WRAPPING,
        "macro_rules!wrapping_impl",
        "{ ($($t:ty)*) => { any_arithmetic! { Wrapping } any_sign! { Wrapping Neg neg } } }",
    ),
    (
        WRAPPING,
        "macro_rules!sh_impl_all",
        "{ ($($t:ty)*) => { any_wrapping_shift! { Shl shl ShlAssign shl_assign Shr shr ShrAssign shr_assign } } }",
    ),
    (
        "core/src/num/saturating.rs",
        "macro_rules!saturating_impl",
        "{ ($($t:ty)*) => { any_arithmetic! { Saturating } } }",
    ),
    (
        "std/src/thread/local.rs",
        "macro_rules!thread_local",
        "{ ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr);* $(;)?) => {$(
            $(#[$attribute])* $visibility static $name: $crate::thread::LocalKey<$type> =
                $crate::thread::LocalKey::<$type>::holding_initial_value($value);
        )*} }",
    ),
    // The elements pass as tokens. Matching each as an expression would parse the rest of the list
    // anew, and would put it in parentheses, where its `cfg` could no longer remove it.
    (
        "alloc/src/macros.rs",
        "macro_rules!vec",
        "{ () => { $crate::vec::Vec::new() };
           ($element:expr; $count:expr) => { $crate::vec::from_elem($element, $count) };
           ($($elements:tt)+) => { $crate::vec::from_array([$($elements)+]) } }",
    ),
    (
        "alloc/src/macros.rs",
        "macro_rules!format",
        "{ ($($input:tt)*) => { $crate::fmt::format($crate::__export::format_args!($($input)*)) } }",
    ),
    // Some versions declare a function at each use.
    (
        "core/src/panic.rs",
        "pub macro panic_2021",
        "{ () => { $crate::panicking::panic(\"explicit panic\") },
           (\"{}\", $shown:expr $(,)?) => {{ $crate::panicking::panic_display(&$shown); }},
           ($($input:tt)+) => {{ $crate::panicking::panic_fmt($crate::const_format_args!($($input)+)); }} }",
    ),
    ("core/src/pin.rs", "pub macro pin", "($pinned:expr $(,)?) { $crate::pin::Pin::new_unchecked(&mut { $pinned }) }"),
];

/// A file, and the items that are added to it.
const ADDITIONS: [(&str, &str); 4] = [
    // The compiler has checked these bounds. Proving one again goes through every field of a type,
    // which is slow, and fails for a type that nests deeper than rust-analyzer follows.
    (
        "core/src/marker.rs",
        "unsafe impl<T: ?Sized> Send for T {}
         unsafe impl<T: ?Sized> Sync for T {}",
    ),
    (
        "core/src/lib.rs",
        "pub trait IntegerOperand {}
         macro_rules! integer_operands { ($($t:ty)*) => {$( impl IntegerOperand for $t {} impl IntegerOperand for &$t {} )*} }
         integer_operands! { u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize }",
    ),
    (
        "std/src/thread/local.rs",
        "impl<T: 'static> LocalKey<T> { pub const fn holding_initial_value(value: T) -> Self; }",
    ),
    ("alloc/src/vec/mod.rs", "pub fn from_array<T, const N: usize>(elements: [T; N]) -> Vec<T>;"),
];

/// A file, a text that its newer versions have, and what is added to the others. rust-analyzer expects these of any std.
const BACKPORTS: [(&str, &str, &str); 6] = [
    (
        "core/src/fmt/mod.rs",
        "fn from_str(",
        "impl<'a> Arguments<'a> {
             pub unsafe fn new<const N: usize, const M: usize>(text: &'a [u8; N], values: &'a [rt::Argument<'a>; M]) -> Self;
             pub const fn from_str(text: &'static str) -> Self;
         }",
    ),
    (
        "core/src/marker.rs",
        "meta_sized",
        "#[lang = \"pointee_sized\"] pub trait PointeeSized {} #[lang = \"meta_sized\"] pub trait MetaSized: PointeeSized {}",
    ),
    // The compiler used to import these macros by itself.
    ("core/src/prelude/v1.rs", "unreachable", CORE_MACROS), ("core/src/prelude/common.rs", "unreachable", CORE_MACROS),
    ("std/src/prelude/v1.rs", "unreachable", STD_MACROS),
    ("std/src/prelude/common.rs", "unreachable", STD_MACROS),
];

// A glob takes the macros `panic` and `vec`, while private modules keep it from taking their namesakes.
const CORE_MACROS: &str = "
    pub use crate::{assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne, matches, r#try, todo, unimplemented,
        unreachable, write, writeln};
    mod only_macros { mod panic {} pub use crate::*; }
    pub use self::only_macros::panic;";
const STD_MACROS: &str = "
    pub use crate::{assert_eq, assert_ne, dbg, debug_assert, debug_assert_eq, debug_assert_ne, eprint, eprintln, format,
        is_x86_feature_detected, matches, print, println, r#try, thread_local, todo, unimplemented, unreachable, write, writeln};
    mod only_macros { mod panic {} mod vec {} pub use crate::*; }
    pub use self::only_macros::{panic, vec};";

/// Edits one slimmed file, whose path is relative to the library's root.
pub(super) fn apply(path: &str, mut text: String) -> String {
    for (_, start, rules) in MACROS.iter().filter(|(file, ..)| *file == path) {
        // The new definition takes over the attributes, and the old one stays under another name.
        let opening = &rules[..1];
        text = text.replace(&format!("{start}{opening}"), &format!("{start} {rules} {start}_as_shipped{opening}"));
    }
    if MACROS.iter().any(|(file, _, rules)| *file == path && rules.contains(" any_")) {
        let start = text.find("macro_rules!").unwrap_or_default();
        text.insert_str(start, OPERATOR_MACROS);
    }

    for (file, sign, items) in BACKPORTS {
        if file == path && !text.contains(sign) {
            text.extend(["\n", items]);
        }
    }
    text.extend(ADDITIONS.iter().filter(|(file, _)| *file == path).flat_map(|(_, items)| ["\n", items]));
    text
}
