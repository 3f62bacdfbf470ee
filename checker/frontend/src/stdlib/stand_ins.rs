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

/// A file, the start of a macro's definition there, and the rules that replace its own.
const MACROS: [(&str, &str, &str); 4] = [
    (
        "std/src/thread/local.rs",
        "macro_rules! thread_local",
        "{ ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr);* $(;)?) => {$(
            $(#[$attribute])* $visibility static $name: $crate::thread::LocalKey<$type> =
                $crate::thread::LocalKey::<$type>::holding_initial_value($value);
        )*} }",
    ),
    (
        "alloc/src/macros.rs",
        "macro_rules! vec",
        "{ () => { $crate::vec::Vec::new() };
           ($element:expr; $count:expr) => { $crate::vec::from_elem($element, $count) };
           ($($element:expr),+ $(,)?) => { $crate::vec::from_array([$($element),+]) } }",
    ),
    (
        "alloc/src/macros.rs",
        "macro_rules! format",
        "{ ($($input:tt)*) => { $crate::fmt::format($crate::__export::format_args!($($input)*)) } }",
    ),
    ("core/src/pin.rs", "pub macro pin", "($pinned:expr $(,)?) { $crate::pin::Pin::new_unchecked(&mut { $pinned }) }"),
];

/// A file, and the items that the new macros need there.
const ADDITIONS: [(&str, &str); 2] = [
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
        let opening = if rules.starts_with('(') { "(" } else { " {" };
        text = text.replace(&format!("{start}{opening}"), &format!("{start} {rules} {start}_as_shipped{opening}"));
    }
    text.extend(ADDITIONS.iter().filter(|(file, _)| *file == path).flat_map(|(_, items)| ["\n", items]));
    text
}
