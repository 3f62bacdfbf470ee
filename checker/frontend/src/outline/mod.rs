//! Reduces a library's file to the declarations that other crates can see, which are all that is ever
//! asked of it.
//!
//! It works on tokens, because much of a library is written inside macros. What a macro is given stays
//! as it is. Offsets change, so no span may point into the result.

#[cfg(test)]
mod tests;
mod tokens;

use std::cell::OnceCell;
use std::sync::LazyLock;

use ra_ap_parser::{Edition, LexedStr, T};

use self::tokens::Tokens;
use crate::user_cache;

pub(crate) const STANDARD_EDITION: Edition = Edition::Edition2024;

/// A stored outline goes out of date when the code that makes it changes.
pub(crate) const RECIPE: [&str; 2] = [include_str!("mod.rs"), include_str!("tokens.rs")];
/// A shorter file is outlined about as fast as a stored outline is read.
const SHORTEST_STORED: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Library {
    /// It uses no proc macro, and no function that its macros define or that hides its type matters.
    Standard,
    Downloaded,
}

/// The outline of a downloaded file, which is stored if the file is long.
pub(crate) fn of_download(source: &str) -> String {
    static RECIPE_HASH: LazyLock<blake3::Hash> = LazyLock::new(|| blake3::hash(RECIPE.concat().as_bytes()));
    if source.len() < SHORTEST_STORED {
        return outline(source, Library::Downloaded);
    }
    let name = format!("outlines/{}", blake3::keyed_hash(RECIPE_HASH.as_bytes(), source.as_bytes()).to_hex());
    user_cache::read(&name).unwrap_or_else(|| {
        let text = outline(source, Library::Downloaded);
        user_cache::write(&name, &text);
        text
    })
}

/// Drops comments, tests, long tables, the values of statics, the bodies of functions, and the functions
/// that no other crate can name.
pub(crate) fn outline(source: &str, library: Library) -> String {
    let edition = if library == Library::Standard { STANDARD_EDITION } else { Edition::Edition2021 };
    let lexed = LexedStr::new(edition, source);
    // Older editions read some text as other tokens.
    let is_readable = library == Library::Standard || lexed.errors().next().is_none();
    let Some(tokens) = &Tokens::new(&lexed).filter(|_| is_readable) else { return source.to_owned() };
    let output = String::with_capacity(source.len() / 8);
    let mut outline = Outline { tokens, library, output, is_measured: OnceCell::new(), hides_types: OnceCell::new() };
    outline.write_items(0, tokens.len(), Place { container: Container::Module, template: None });
    outline.output
}

struct Outline<'a> {
    tokens: &'a Tokens<'a>,
    library: Library,
    output: String,
    is_measured: OnceCell<bool>,
    hides_types: OnceCell<bool>,
}

#[derive(Clone, Copy)]
struct Place<'t> {
    container: Container,
    /// In what a macro expands to: the variables of its rule, and the number of repetitions around.
    template: Option<(&'t [(&'t str, usize)], usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Container {
    /// Also an inherent impl. A function in it is private unless it says otherwise.
    Module,
    /// Calls are typed by the trait's declarations, so the functions are not needed.
    TraitImpl,
    Other,
}

/// The item under way, from its first attribute.
struct Item {
    start: usize,
    /// The length of the output before it.
    written: usize,
    /// An attribute macro may read any part of it, and turn a function's body into items.
    has_macro_attribute: bool,
    /// The `fn` of a function, and the depth of angle brackets in its signature.
    signature: Option<(usize, u32)>,
}

impl Outline<'_> {
    fn write_items(&mut self, start: usize, end: usize, place: Place<'_>) {
        let tokens = self.tokens;
        let mut item = self.begin_item(start);
        let mut at = start;
        while at < end {
            let (kind, mut next) = (tokens.kind(at), tokens.after(at));
            if let Some(bracket) = tokens.attribute(at) {
                next = tokens.after(bracket);
                item.has_macro_attribute |= self.is_macro_attribute(at);
                if let Some(after) = self.test_module(at).filter(|_| at == item.start) {
                    (next, item) = (after, self.begin_item(after));
                } else if item.has_macro_attribute || !tokens.is_idle(bracket) {
                    self.write_verbatim(at, next, item.has_macro_attribute);
                } else if self.output.ends_with(|it: char| !" ;{}]".contains(it)) {
                    self.output.push(' ');
                }
            } else if let Some(after) = tokens.repetition(at).filter(|&after| after <= end && item.signature.is_none())
            {
                self.write_repetition(at, after, place, item.has_macro_attribute);
                next = after;
            } else if let Some((inner, after)) = self.documented_item(at) {
                self.write_items(inner, after - 1, place);
                (next, item) = (after, self.begin_item(after));
            } else if kind == T![=] && self.is_table(item.start, at, end) {
                self.output.push_str(" = loop {}");
                next = tokens.after(at + 1 + usize::from(tokens.kind(at + 1) == T![&]));
            } else if let Some(semicolon) = self.static_value(&item, at, end) {
                self.output.push_str(" = loop {}");
                next = semicolon;
            } else if kind == T!['{'] {
                if self.write_braces(&item, at, place) {
                    item = self.begin_item(next);
                }
            } else {
                self.write_verbatim(at, next, item.has_macro_attribute || next > at + 1);
                match (kind, &mut item.signature) {
                    (T![fn], None) if tokens.kind(next) != T!['('] => item.signature = Some((at, 0)),
                    (T![<], Some((_, depth))) => *depth += 1,
                    (T![>], Some((_, depth))) if tokens.kind(at - 1) != T![-] => *depth = depth.saturating_sub(1),
                    (T![;], _) => item = self.begin_item(next),
                    _ => {}
                }
            }
            at = next;
        }
    }

    fn begin_item(&self, start: usize) -> Item {
        let tokens = self.tokens;
        let next = |&at: &usize| tokens.attribute(at).map(|bracket| tokens.after(bracket));
        let has_macro_attribute = std::iter::successors(Some(start), next).any(|at| self.is_macro_attribute(at));
        Item { start, written: self.output.len(), has_macro_attribute, signature: None }
    }

    fn is_macro_attribute(&self, at: usize) -> bool {
        let is_unknown = |bracket: usize| bracket == at + 1 && !self.tokens.is_built_in(bracket);
        self.library == Library::Downloaded && self.tokens.attribute(at).is_some_and(is_unknown)
    }

    /// Returns whether the braces at `at` end the item.
    fn write_braces(&mut self, item: &Item, at: usize, place: Place<'_>) -> bool {
        let (tokens, end) = (self.tokens, self.tokens.after(at));
        let before = |distance: usize| at.checked_sub(distance).map_or("", |it| tokens.text(it));
        let is_macro_input = before(1) == "!" && at >= 2 && tokens.kind(at - 2) == T![ident];
        let header = || tokens.trees(item.start, at);
        let is_in_signature = item.signature.is_some_and(|(_, depth)| depth > 0 || is_macro_input);
        if before(1) == "$" || is_in_signature {
            self.write_verbatim(at, end, true);
            return false;
        }
        match item.signature {
            Some((keyword, _)) => self.write_body(item, keyword, at, place),
            None if item.has_macro_attribute => self.write_verbatim(at, end, true),
            // By custom, these macros only put a `cfg` on each item that they are given.
            None if is_macro_input && before(2).starts_with("cfg_") => self.write_group(at, place),
            None if header().any(|it| tokens.text(it) == "macro_rules") && place.template.is_none() => {
                let is_exported = (item.start..at).any(|it| tokens.text(it) == "macro_export");
                match self.library == Library::Standard || !is_exported {
                    true => self.write_rules(at),
                    false => self.write_verbatim(at, end, true),
                }
            }
            None if header().any(|it| matches!(tokens.text(it), "macro" | "macro_rules")) || before(1) == "!" => {
                self.write_verbatim(at, end, true)
            }
            None => self.write_group(at, Place { container: self.container(item.start, at), ..place }),
        }
        true
    }

    /// The end of the module that starts at `at` with `#[cfg(test)]`, if one does.
    fn test_module(&self, at: usize) -> Option<usize> {
        let words = ["#", "[", "cfg", "(", "test", ")", "]", "mod"];
        let is_one = words.iter().zip(at..).all(|(word, at)| self.tokens.text(at) == *word);
        let body = at + words.len() + 1;
        (is_one && self.tokens.kind(body) == T!['{']).then(|| self.tokens.after(body))
    }

    /// The item and the end of a call by which the standard library only documents an impl for tuples.
    fn documented_item(&self, at: usize) -> Option<(usize, usize)> {
        let tokens = self.tokens;
        let is_call = tokens.text(at) == "maybe_tuple_doc" && tokens.kind(at + 1) == T![!];
        let end = (is_call && self.library == Library::Standard).then(|| tokens.after(at + 2))?;
        Some((tokens.trees(at + 3, end).find(|&it| tokens.kind(it) == T![@])? + 1, end))
    }

    fn container(&self, start: usize, braces: usize) -> Container {
        let tokens = self.tokens;
        let mut header = tokens.trees(start, braces).skip_while(|&at| !matches!(tokens.kind(at), T![impl] | T![mod]));
        match header.next().map(|at| tokens.kind(at)) {
            Some(T![mod]) => Container::Module,
            Some(_) if header.any(|at| tokens.kind(at) == T![for] && tokens.kind(at + 1) != T![<]) => {
                Container::TraitImpl
            }
            // A variable of a macro may stand for `Trait for Type`, which makes no difference to private functions.
            Some(_) => Container::Module,
            None => Container::Other,
        }
    }

    /// The signature has been written, and is taken back if the function is not needed.
    fn write_body(&mut self, item: &Item, keyword: usize, body: usize, place: Place<'_>) {
        let tokens = self.tokens;
        let has = |word: &str| tokens.trees(item.start, keyword).any(|at| tokens.text(at) == word);
        let is_downloaded = self.library == Library::Downloaded;
        // Array lengths in signatures are computed by constant functions, of which std's are short.
        let is_short = tokens.after(body) - body < 40;
        let is_evaluated = has("const") && (is_downloaded || is_short && place.template.is_none());
        if item.has_macro_attribute || is_downloaded && self.hides_result(keyword, body) {
            self.write_verbatim(body, tokens.after(body), true);
        } else if is_evaluated {
            self.write_group(body, Place { container: Container::Other, ..place });
        } else if self.is_unnameable(item.start, keyword, place.container) {
            self.output.truncate(item.written);
        } else {
            self.output.push(';');
        }
    }

    /// Whether no other crate can name the function, and nothing else is written between `start` and its `fn`.
    fn is_unnameable(&self, start: usize, keyword: usize, container: Container) -> bool {
        let tokens = self.tokens;
        let mut at = start;
        while at < keyword {
            let repeated = tokens.repetition(at).filter(|_| tokens.attribute(at + 2).is_some());
            at = match tokens.attribute(at).filter(|&bracket| bracket == at + 1 && tokens.text(at + 2) != "lang") {
                Some(bracket) => tokens.after(bracket),
                None if matches!(tokens.text(at), "unsafe" | "default") => at + 1,
                None if let Some(after) = repeated => after,
                None => return false,
            };
        }
        container == Container::TraitImpl || container == Container::Module && !self.hides_types()
    }

    fn write_rules(&mut self, braces: usize) {
        let (tokens, end) = (self.tokens, self.tokens.after(braces));
        self.write_verbatim(braces, braces + 1, false);
        let mut variables = Vec::new();
        for at in tokens.trees(braces + 1, end) {
            let next = tokens.after(at);
            if next > at + 1 && tokens.kind(at - 1) == T![>] {
                self.write_group(at, Place { container: Container::Other, template: Some((&variables, 0)) });
            } else {
                variables.extend(tokens.variables(at, next));
                self.write_verbatim(at, next, true);
            }
            if tokens.kind(at) == T![;] {
                variables.clear();
            }
        }
    }

    /// A repetition must keep one of the variables that drive it, unless nothing is left of it.
    fn write_repetition(&mut self, start: usize, end: usize, place: Place<'_>, is_opaque: bool) {
        let Some((variables, depth)) = place.template.filter(|_| !is_opaque) else {
            return self.write_verbatim(start, end, true);
        };
        let (written, close) = (self.output.len(), self.tokens.after(start + 1) - 1);
        self.write_verbatim(start, start + 2, false);
        let inside = self.output.len();
        self.write_items(start + 2, close, Place { template: Some((variables, depth + 1)), ..place });
        let left = &self.output[inside..];
        let is_word = |it: char| it.is_alphanumeric() || it == '_';
        let mut names = left.split('$').skip(1).flat_map(|rest| rest.split(|it| !is_word(it)).next());
        if names.any(|name| variables.iter().any(|&(known, repeats)| known == name && repeats > depth)) {
            return self.write_verbatim(close, end, false);
        }
        let is_empty = left.trim().is_empty() && close > start + 2;
        self.output.truncate(written);
        if is_empty { self.output.push(' ') } else { self.write_verbatim(start, end, true) }
    }

    fn write_group(&mut self, open: usize, place: Place<'_>) {
        let close = self.tokens.after(open) - 1;
        self.write_verbatim(open, open + 1, false);
        self.write_items(open + 1, close, place);
        self.write_verbatim(close, close + 1, false);
    }

    fn write_verbatim(&mut self, start: usize, end: usize, keeps_docs: bool) {
        (start..end).for_each(|at| self.tokens.write(at, keeps_docs, &mut self.output));
    }

    /// Whether the `=` at `at` gives a constant or a static nothing but a long array.
    fn is_table(&self, start: usize, at: usize, end: usize) -> bool {
        const MIN_TOKENS: usize = 24;
        let tokens = self.tokens;
        let array = at + 1 + usize::from(tokens.kind(at + 1) == T![&]);
        let after = tokens.after(array);
        let is_long = tokens.kind(array) == T!['['] && after > array + MIN_TOKENS && after < end;
        let keyword = || {
            let kinds = tokens.trees(start, at).map(|it| tokens.kind(it));
            kinds.filter(|it| matches!(it, T![let] | T![const] | T![static])).last()
        };
        // The length of a constant slice can be part of a type, and only its value tells it.
        is_long
            && tokens.kind(after) == T![;]
            && keyword().is_some_and(|it| it == T![static] || it == T![const] && !self.is_measured())
    }

    /// The end of the value that starts with the `=` at `at`, if it is that of a downloaded static.
    fn static_value(&self, item: &Item, at: usize, end: usize) -> Option<usize> {
        let tokens = self.tokens;
        if tokens.kind(at) != T![=] || self.library != Library::Downloaded || item.has_macro_attribute {
            return None;
        }
        let header = || tokens.trees(item.start, at);
        let name = header().find(|&it| tokens.kind(it) == T![static])? + 1;
        let opened = header().filter(|&it| tokens.kind(it) == T![<]).count();
        let closed = header().filter(|&it| tokens.kind(it) == T![>] && tokens.kind(it - 1) != T![-]).count();
        let is_value = opened == closed && !tokens.trees(name, at).any(|it| tokens.kind(it) == T![$]);
        is_value.then(|| tokens.trees(at, end).find(|&it| tokens.kind(it) == T![;])).flatten()
    }

    /// Whether this file may compute something from the length of a table.
    fn is_measured(&self) -> bool {
        let tokens = self.tokens;
        let is_capitals = |at: usize| tokens.kind(at) == T![ident] && !tokens.text(at).contains(char::is_lowercase);
        *self.is_measured.get_or_init(|| (2..tokens.len()).any(|at| tokens.text(at) == "len" && is_capitals(at - 2)))
    }

    /// Whether the function returns a type that only its body tells.
    fn hides_result(&self, keyword: usize, body: usize) -> bool {
        let mut result = (keyword..body).skip_while(|&at| self.tokens.kind(at) != T![-]);
        result.any(|at| self.tokens.kind(at) == T![impl])
    }

    /// Whether this file has such a function, whose body may call the private ones.
    fn hides_types(&self) -> bool {
        let tokens = self.tokens;
        let hides = |keyword: usize| {
            let body = tokens.trees(keyword, tokens.len()).find(|&at| matches!(tokens.kind(at), T!['{'] | T![;]));
            body.is_some_and(|body| self.hides_result(keyword, body))
        };
        let mut functions = (0..tokens.len()).filter(|&at| tokens.kind(at) == T![fn] && tokens.kind(at + 1) != T!['(']);
        self.library == Library::Downloaded && *self.hides_types.get_or_init(|| functions.any(hides))
    }
}
