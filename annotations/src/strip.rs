//! Removes the qualifiers from parameters, fields and `let` statements, where the compiler would refuse them.
//!
//! A group in which nothing changes is passed on untouched, so that it keeps all its spans.

use std::collections::BTreeSet;
use std::mem;

use det_annotations_grammar::Error;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use crate::attribute::{self, Attribute, QUALIFIED};
use crate::target::Target;
use crate::tokens::{flattened, group, is_punct, refilled, word};
use crate::{imports, precedence};

#[derive(Default)]
pub(crate) struct Stripper {
    pub(crate) errors: Vec<Error>,
    /// The names that removed qualifiers used, and that no function body or module has mentioned yet.
    pub(crate) imports: BTreeSet<String>,
}

/// What a group holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    /// Items, statements, expressions, patterns or types.
    Code,
    FunctionBody,
    ModuleBody,
    /// A function's parameters, or the fields of a struct, a union or a variant.
    Declarations,
    Variants,
}

/// The part of an item's header that has been read so far.
#[derive(Default)]
struct Header {
    /// What the next parentheses and the next braces outside `<..>` hold.
    parentheses: Option<Content>,
    braces: Option<Content>,
    angle_depth: usize,
}

impl Stripper {
    /// The item without its inner qualifiers, or `None` if it has none.
    pub(crate) fn item(&mut self, tokens: &[TokenTree]) -> Option<TokenStream> {
        let (attributes, rest) = tokens.split_at(attribute::leading(tokens).length);
        let rest = self.sequence(rest, Content::Code)?;
        Some(attributes.iter().cloned().chain(precedence::joined(&rest)).collect())
    }

    fn sequence(&mut self, tokens: &[TokenTree], content: Content) -> Option<Vec<TokenTree>> {
        let mut output = Vec::with_capacity(tokens.len());
        let mut changed = false;
        let mut header = Header::default();
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let leading = attribute::leading(&tokens[index..]);
            if leading.length > 0 {
                let end = index + leading.length;
                if !leading.ours.is_empty() && self.takes(leading.ours, content, &tokens[end..]) {
                    output.extend(leading.others);
                    changed = true;
                } else {
                    output.extend_from_slice(&tokens[index..end]);
                }
                index = end;
                continue;
            }
            let rewritten = match token {
                TokenTree::Group(_) if is_macro_input(&tokens[..index]) => None,
                TokenTree::Group(group) if content == Content::Variants => self.group(group, Content::Declarations),
                TokenTree::Group(group) => self.group(group, header.content_of(group)),
                _ => {
                    header.read(tokens, index);
                    None
                }
            };
            changed |= rewritten.is_some();
            output.push(rewritten.unwrap_or_else(|| token.clone()));
            index += 1;
        }
        changed.then_some(output)
    }

    fn group(&mut self, original: &Group, content: Content) -> Option<TokenTree> {
        let tokens: Vec<TokenTree> = original.stream().into_iter().collect();
        if let (Delimiter::None, [TokenTree::Group(only)]) = (original.delimiter(), tokens.as_slice()) {
            return Some(refilled(original, self.group(only, content)?.into()));
        }
        // A function's body sees the imports that its parameters see. A module sees none from outside.
        let outside = if content == Content::ModuleBody { mem::take(&mut self.imports) } else { BTreeSet::new() };
        let mut rewritten = self.sequence(&tokens, content);
        if matches!(content, Content::FunctionBody | Content::ModuleBody) {
            let names = mem::replace(&mut self.imports, outside);
            if !names.is_empty() {
                let body = rewritten.get_or_insert(tokens);
                let start = inner_attributes_length(body);
                body.splice(start..start, imports::mention(&names));
            }
        }
        Some(refilled(original, precedence::joined(&rewritten?)))
    }

    /// Checks the attributes in front of `rest`, and says whether to remove them.
    fn takes(&mut self, attributes: Vec<Attribute>, content: Content, rest: &[TokenTree]) -> bool {
        let qualifiable = match (content, Target::of(rest)) {
            (Content::Declarations, _) | (_, Target::Let) => true,
            (Content::Variants, _) | (_, Target::Other) => false,
            // The compiler expands the attributes of a nested item by itself.
            (_, Target::Function | Target::Constant | Target::ThreadLocal | Target::FreeItem) => return false,
        };
        self.errors.extend(attribute::second_qualifier(&attributes));
        for attribute in attributes {
            let fits = qualifiable && attribute.name != QUALIFIED;
            self.errors.extend(if fits { attribute.mistake() } else { Some(attribute.misplaced()) });
            self.imports.extend(attribute.import);
        }
        true
    }
}

impl Header {
    fn read(&mut self, tokens: &[TokenTree], index: usize) {
        let token = tokens.get(index);
        let named =
            || word(tokens.get(index + 1)).is_some_and(|next| !matches!(next.as_str(), "as" | "in" | "if" | "else"));
        let expect = |parentheses, braces| Header { parentheses, braces: Some(braces), angle_depth: 0 };
        match word(token).as_deref() {
            Some("fn") if named() => *self = expect(Some(Content::Declarations), Content::FunctionBody),
            Some("struct") => *self = expect(Some(Content::Declarations), Content::Declarations),
            // `union` is also an ordinary name, so it starts an item only where no header is open.
            Some("union") if named() && self.braces.is_none() => *self = expect(None, Content::Declarations),
            Some("enum") => *self = expect(None, Content::Variants),
            Some("mod") => *self = expect(None, Content::ModuleBody),
            Some("where") => self.parentheses = None,
            _ if is_punct(token, ';') => *self = Header::default(),
            _ if is_punct(token, '<') => self.angle_depth += 1,
            _ if is_punct(token, '>') && !is_punct(tokens[..index].last(), '-') => {
                self.angle_depth = self.angle_depth.saturating_sub(1);
            }
            _ => {}
        }
    }

    fn content_of(&mut self, group: &Group) -> Content {
        let content = match visible_delimiter(group) {
            _ if self.angle_depth > 0 => None,
            Delimiter::Parenthesis if group.delimiter() != Delimiter::None => self.parentheses.take(),
            Delimiter::Brace => mem::take(self).braces,
            _ => None,
        };
        content.unwrap_or(Content::Code)
    }
}

/// A `$body:block` is braces inside an invisible group.
fn visible_delimiter(group: &Group) -> Delimiter {
    match flattened([group.clone().into()]).as_slice() {
        [TokenTree::Group(only)] => only.delimiter(),
        _ => Delimiter::None,
    }
}

/// Whether a group after these tokens is a macro's input, which may be data, as in `quote!`, and must not change.
fn is_macro_input(before: &[TokenTree]) -> bool {
    const BEFORE_NEGATION: [&str; 8] = ["if", "while", "match", "in", "return", "break", "mut", "for"];
    match before {
        [.., TokenTree::Ident(name), bang] if is_punct(Some(bang), '!') => !BEFORE_NEGATION.iter().any(|it| name == it),
        [.., path, bang] if is_punct(Some(bang), '!') => group(Some(path), Delimiter::None).is_some(),
        [.., TokenTree::Ident(keyword), bang, _] => keyword == "macro_rules" && is_punct(Some(bang), '!'),
        _ => false,
    }
}

fn inner_attributes_length(body: &[TokenTree]) -> usize {
    3 * body.chunks(3).take_while(|chunk| is_punct(chunk.first(), '#') && is_punct(chunk.get(1), '!')).count()
}
