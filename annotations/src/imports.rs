//! Keeps the import of a removed qualifier from being reported as unused.

use std::collections::BTreeSet;

use proc_macro2::TokenStream;

/// An item that uses each of these names if it is imported, and compiles even if it is not.
///
/// `use name` looks in every namespace and needs only one of them to answer. The constant answers for values, which
/// leaves the search for a macro or a module free to reach the user's import.
pub(crate) fn mention(names: &BTreeSet<String>) -> TokenStream {
    if names.is_empty() {
        return TokenStream::new();
    }
    let uses: String = names.iter().map(|name| format!("const {name}: () = (); use {name} as _;")).collect();
    format!("const _: () = {{ {uses} }};").parse().expect("each name was an identifier")
}
