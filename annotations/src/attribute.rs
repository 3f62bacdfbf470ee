//! Tells this crate's attributes from all others.

use det_annotations_grammar::{Error, NAMES};
use proc_macro2::{Delimiter, Punct, Spacing, Span, TokenStream, TokenTree};

use crate::tokens::{flattened, group, is_punct, refilled, word};

pub(crate) const QUALIFIED: &str = "qualified";

/// One use of one of the five attributes.
pub(crate) struct Attribute {
    pub(crate) name: &'static str,
    pub(crate) span: Span,
    pub(crate) args: TokenStream,
    /// The first segment of its path, if the user can have imported that.
    pub(crate) import: Option<String>,
    /// It is under `cfg_attr`.
    pub(crate) conditional: bool,
}

/// The attributes in front of something.
#[derive(Default)]
pub(crate) struct Leading {
    /// How many token trees they take up.
    pub(crate) length: usize,
    pub(crate) ours: Vec<Attribute>,
    /// What is left of them without `ours`.
    pub(crate) others: Vec<TokenTree>,
}

pub(crate) fn leading(tokens: &[TokenTree]) -> Leading {
    let mut leading = Leading::default();
    for pair in tokens.chunks(2) {
        let (true, Some(brackets)) = (is_punct(pair.first(), '#'), group(pair.get(1), Delimiter::Bracket)) else {
            break;
        };
        leading.length += 2;
        let before = leading.ours.len();
        let rest = without_ours(brackets.stream(), false, &mut leading.ours);
        if leading.ours.len() == before {
            leading.others.extend_from_slice(pair);
        } else if let Some(rest) = rest {
            leading.others.extend([pair[0].clone(), refilled(brackets, rest)]);
        }
    }
    leading
}

/// Conditional qualifiers are not counted, since their conditions may exclude each other.
pub(crate) fn second_qualifier<'a>(attributes: impl IntoIterator<Item = &'a Attribute>) -> Option<Error> {
    let mut qualifiers = attributes.into_iter().filter(|it| it.name != QUALIFIED && !it.conditional);
    let (first, second) = (qualifiers.next()?.name, qualifiers.next()?);
    Some(second.error(format!(
        "`{}` is a second qualifier after `{first}`; keep one, and qualify elements with `of`, as in \
         `order_nondet(of(det))`",
        second.name
    )))
}

impl Attribute {
    /// What is wrong with its arguments.
    pub(crate) fn mistake(&self) -> Option<Error> {
        if self.name != QUALIFIED {
            return det_annotations_grammar::parse(self.name, self.args.clone()).err();
        }
        let message = "`qualified` takes no arguments; write `#[qualified]`, or one of the qualifiers `det`, \
                       `order_nondet`, `nondet` and `poly_det`";
        self.args.clone().into_iter().next().map(|first| Error { span: first.span(), message: message.to_owned() })
    }

    pub(crate) fn misplaced(&self) -> Error {
        let places = if self.name == QUALIFIED {
            "a function, a struct, an enum, a union, a static, a constant, an `impl`, a trait, an `extern` block or \
             a module"
        } else {
            "a function, a function's parameter, a field's declaration, a static or a `let`"
        };
        self.error(format!("`{}` cannot be used here; it goes on {places}", self.name))
    }

    pub(crate) fn error(&self, message: String) -> Error {
        Error { span: self.span, message }
    }
}

/// Moves our attributes out of what is between `#[` and `]`, and returns the rest if there is any.
fn without_ours(meta: TokenStream, conditional: bool, ours: &mut Vec<Attribute>) -> Option<TokenStream> {
    let tokens = flattened(meta.clone());
    let in_path = |token: &&TokenTree| matches!(token, TokenTree::Ident(_)) || is_punct(Some(token), ':');
    let (path, input) = tokens.split_at(tokens.iter().take_while(in_path).count());
    let last = word(path.last()).unwrap_or_default();
    let list = group(input.first(), Delimiter::Parenthesis).filter(|_| input.len() == 1);

    if let (1, "cfg_attr", Some(list)) = (path.len(), last.as_str(), list) {
        let kept = cfg_attr_without_ours(list.stream(), ours)?;
        return Some([path[0].clone(), refilled(list, kept)].into_iter().collect());
    }
    let Some(name) = NAMES.into_iter().chain([QUALIFIED]).find(|name| *name == last) else { return Some(meta) };
    let is_keyword = |first: &String| matches!(first.as_str(), "crate" | "$crate" | "self" | "super" | "Self");
    ours.push(Attribute {
        name,
        span: path[path.len() - 1].span(),
        // Anything but a list in parentheses is handed to the grammar, which refuses it.
        args: list.map_or_else(|| input.iter().cloned().collect(), |list| list.stream()),
        import: word(path.first()).filter(|first| !is_keyword(first)),
        conditional,
    });
    None
}

fn cfg_attr_without_ours(list: TokenStream, ours: &mut Vec<Attribute>) -> Option<TokenStream> {
    let tokens: Vec<TokenTree> = list.into_iter().collect();
    let mut parts = tokens.split(|token| is_punct(Some(token), ',')).filter(|part| !part.is_empty());
    let mut kept: TokenStream = parts.next()?.iter().cloned().collect();
    let mut any_left = false;
    for rest in parts.filter_map(|part| without_ours(part.iter().cloned().collect(), true, ours)) {
        kept.extend([TokenTree::from(Punct::new(',', Spacing::Alone))]);
        kept.extend(rest);
        any_left = true;
    }
    any_left.then_some(kept)
}
