//! The constants in a package's code, documentation and tests, which make good arguments.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::Lit;
use walkdir::{DirEntry, WalkDir};

const LONGEST_TEXT: usize = 4096;
const MOST_OF_A_KIND: usize = 1024;
/// A larger file is generated, and its tables say little.
const LARGEST_FILE: u64 = 1 << 19;

#[derive(Clone, Default)]
pub(crate) struct Constants {
    pub(crate) texts: Vec<Vec<u8>>,
    pub(crate) numbers: Vec<i128>,
}

#[derive(Default)]
pub(crate) struct Dictionary {
    pub(crate) all: Constants,
    /// Those that stand in the arguments of calls, by the name that is called.
    pub(crate) arguments: BTreeMap<String, Constants>,
}

impl Constants {
    pub(crate) fn add_text(&mut self, text: &[u8]) {
        if text.len() <= LONGEST_TEXT && self.texts.len() < MOST_OF_A_KIND && !self.texts.iter().any(|it| it == text) {
            self.texts.push(text.to_vec());
        }
    }

    pub(crate) fn add_number(&mut self, number: i128) {
        if self.numbers.len() < MOST_OF_A_KIND && !self.numbers.contains(&number) {
            self.numbers.push(number);
        }
    }

    /// Adds what stands in backticks, and the literals of the examples.
    pub(crate) fn add_docs(&mut self, docs: &str) {
        for (index, part) in docs.split("```").enumerate() {
            if index % 2 == 0 {
                part.split('`').skip(1).step_by(2).for_each(|it| self.add_text(it.trim_matches('"').as_bytes()));
            }
        }
        let mut examples = Dictionary::default();
        examples.add_examples(docs);
        self.extend(&examples.all);
    }

    pub(crate) fn extend(&mut self, other: &Constants) {
        other.texts.iter().for_each(|it| self.add_text(it));
        other.numbers.iter().for_each(|it| self.add_number(*it));
    }

    fn add(&mut self, literal: &Lit) {
        match literal {
            Lit::Str(it) => self.add_text(it.value().as_bytes()),
            Lit::ByteStr(it) => self.add_text(&it.value()),
            Lit::Char(it) => self.add_text(it.value().to_string().as_bytes()),
            Lit::Byte(it) => self.add_text(&[it.value()]),
            Lit::Int(it) => it.base10_parse().into_iter().for_each(|it| self.add_number(it)),
            _ => {}
        }
    }
}

impl Dictionary {
    /// A file that cannot be read only makes the dictionary smaller.
    pub(crate) fn of_package(folder: &Path) -> Dictionary {
        let is_outside = |it: &DirEntry| {
            let is_marked = ["Cargo.toml", "CACHEDIR.TAG"].iter().any(|mark| it.path().join(mark).exists());
            it.depth() > 0 && (is_marked || it.file_name().as_encoded_bytes().starts_with(b"."))
        };
        let mut dictionary = Dictionary::default();
        for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|it| !is_outside(it)).flatten() {
            let is_small = entry.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_FILE);
            let read = || fs::read_to_string(entry.path()).unwrap_or_default();
            match entry.path().extension().filter(|_| is_small).and_then(|it| it.to_str()) {
                Some("rs") => dictionary.add_source(&read()),
                Some("md") => dictionary.add_examples(&read()),
                _ => {}
            }
        }
        dictionary
    }

    fn add_source(&mut self, text: &str) {
        let mut docs = String::new();
        self.add_tokens(text.parse().unwrap_or_default(), None, &mut docs);
        self.add_examples(&docs);
    }

    fn add_examples(&mut self, docs: &str) {
        for (language, example) in docs.split("```").skip(1).step_by(2).filter_map(|it| it.split_once('\n')) {
            let is_rust = ["", "rust", "ignore", "no_run", "should_panic"]
                .contains(&language.trim().split(',').next().unwrap_or(""));
            if is_rust { self.add_source(example) } else { self.all.add_text(example.trim().as_bytes()) }
        }
    }

    fn add_tokens(&mut self, tokens: TokenStream, callee: Option<&str>, docs: &mut String) {
        let (mut name, mut is_attribute) = (None::<String>, false);
        for token in tokens {
            match &token {
                TokenTree::Group(group) if is_attribute => docs.extend(doc_line(group.stream())),
                TokenTree::Group(group) => {
                    let called = name.as_deref().filter(|_| group.delimiter() == Delimiter::Parenthesis);
                    self.add_tokens(group.stream(), called.or(callee), docs);
                }
                TokenTree::Literal(literal) => {
                    let Ok(literal) = syn::parse2(TokenTree::from(literal.clone()).into()) else { continue };
                    self.all.add(&literal);
                    callee.into_iter().for_each(|it| self.arguments.entry(it.to_owned()).or_default().add(&literal));
                }
                TokenTree::Ident(_) | TokenTree::Punct(_) => {}
            }
            is_attribute =
                matches!(&token, TokenTree::Punct(it) if it.as_char() == '#' || is_attribute && it.as_char() == '!');
            name = if let TokenTree::Ident(it) = token { Some(it.to_string()) } else { None };
        }
    }
}

fn doc_line(attribute: TokenStream) -> Option<String> {
    let mut tokens = attribute.into_iter();
    tokens.next().filter(|it| it.to_string() == "doc")?;
    Some(syn::parse2::<syn::LitStr>(tokens.nth(1)?.into()).ok()?.value() + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(constants: &Constants) -> Vec<&str> {
        constants.texts.iter().map(|it| str::from_utf8(it).unwrap()).collect()
    }

    #[test]
    fn literals_are_found_in_code_and_examples_and_filed_under_their_callee() {
        let mut dictionary = Dictionary::default();
        dictionary.add_source(
            "/// Not \"this\".\n/// ```\n/// parse(&[\"a=1\"], 0x10);\n/// ```\n\
             #[cfg(feature = \"nor_this\")] const SEPARATOR: char = ';';",
        );
        assert_eq!(texts(&dictionary.all), [";", "a=1"]);
        assert_eq!(texts(&dictionary.arguments["parse"]), ["a=1"]);
        assert_eq!(dictionary.arguments["parse"].numbers, [16]);
    }

    #[test]
    fn documentation_gives_what_it_quotes() {
        let mut constants = Constants::default();
        constants.add_docs("Reads a size such as `4 KiB`.\n```toml\nsize = 4\n```\n");
        assert_eq!(texts(&constants), ["4 KiB", "size = 4"]);
    }
}
