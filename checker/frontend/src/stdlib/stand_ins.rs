//! Simpler forms of the parts of the standard library that say too much or are not shipped.

/// The function that the stand-in for `thread_local!` wraps each initialiser in.
pub(crate) const THREAD_LOCAL_MARKER: &str = "holding_initial_value";

/// The tables behind `HashMap` and `HashSet` are another crate's, whose source is not installed.
pub(crate) const HASH_TABLES: &str = "
#![no_std]
pub mod hash_map {
    pub struct HashMap<K, V, S, A>(K, V, S, A);
    pub struct Iter<'a, K, V>(&'a K, &'a V);
    pub struct IterMut<'a, K, V>(&'a K, &'a mut V);
    pub struct IntoIter<K, V, A>(K, V, A);
    pub struct Drain<'a, K, V, A>(&'a mut (K, V, A));
    pub struct ExtractIf<'a, K, V, F, A>(&'a mut (K, V, A), F);
    pub struct RustcOccupiedEntry<'a, K, V, A>(&'a mut (K, V, A));
    pub struct RustcVacantEntry<'a, K, V, A>(&'a mut (K, V, A));
}
pub mod hash_set {
    pub struct HashSet<T, S, A>(T, S, A);
    pub struct Iter<'a, T>(&'a T);
    pub struct IntoIter<T, A>(T, A);
    pub struct Drain<'a, T, A>(&'a mut (T, A));
    pub struct ExtractIf<'a, T, F, A>(&'a mut (T, A), F);
    pub struct OccupiedEntry<'a, T, S, A>(&'a mut (T, S, A));
    pub struct VacantEntry<'a, T, S, A>(&'a mut (T, S, A));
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
const MACROS: [(&str, &str, &str); 11] = [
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
    ("core/src/pin.rs", "pub macro pin", "($pinned:expr $(,)?) { $crate::pin::Pin::new_unchecked(&mut { $pinned }) }"),
];

/// A file, and the items that are added to it.
const ADDITIONS: [(&str, &str); 4] = [
    // The compiler has checked these bounds. Proving one again goes through every field of a type,
    // which is slow, and fails for a type that nests deeper than rust-analyzer follows.
    (
        "core/src/marker.rs",
        "unsafe impl<T: PointeeSized> Send for T {}
         unsafe impl<T: PointeeSized> Sync for T {}",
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
    text.extend(ADDITIONS.iter().filter(|(file, _)| *file == path).flat_map(|(_, items)| ["\n", items]));
    text
}
