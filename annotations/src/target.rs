//! Tells from its first words what an attribute is attached to.

use det_annotations_grammar::Error;
use proc_macro2::{Delimiter, TokenTree};

use crate::attribute::{Attribute, QUALIFIED};
use crate::tokens::{flattened, group, is_punct, word};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Function,
    Constant,
    /// The constant that a static in `thread_local!` becomes.
    ThreadLocal,
    /// A static, a data type, an `impl`, a trait, an `extern` block or a module.
    FreeItem,
    Let,
    /// Any other item, an expression, a match arm, or a parameter of a closure or a type.
    Other,
}

impl Target {
    /// `tokens` may start with attributes, and may go on past the target's end.
    pub(crate) fn of(tokens: &[TokenTree]) -> Target {
        let mut tokens = flattened(tokens.iter().cloned()).into_iter().peekable();
        while tokens.next_if(|token| is_punct(Some(token), '#')).is_some() {
            tokens.next();
        }
        while let Some(keyword) = word(tokens.next().as_ref()) {
            let next = word(tokens.peek());
            match (keyword.as_str(), next.as_deref()) {
                ("let", _) => return Target::Let,
                ("fn", Some(_)) => return Target::Function,
                ("impl", _) | ("static" | "struct" | "enum" | "union" | "trait" | "mod", Some(_)) => {
                    return Target::FreeItem;
                }
                ("const", Some("fn" | "unsafe" | "async" | "extern")) => {}
                ("const", Some(_)) => {
                    let mut header = tokens.take_while(|token| !is_punct(Some(token), '='));
                    let is_key = header.any(|token| word(Some(&token)).as_deref() == Some("LocalKey"));
                    return if is_key { Target::ThreadLocal } else { Target::Constant };
                }
                ("default" | "async" | "unsafe" | "safe" | "auto", _) => {}
                ("pub", _) => {
                    tokens.next_if(|token| group(Some(token), Delimiter::Parenthesis).is_some());
                }
                ("extern", _) => {
                    tokens.next_if(|token| matches!(token, TokenTree::Literal(_)));
                    if group(tokens.peek(), Delimiter::Brace).is_some() {
                        return Target::FreeItem;
                    }
                }
                _ => break,
            }
        }
        Target::Other
    }

    /// Why the compiler should not have expanded `attribute` on this.
    pub(crate) fn refusal(self, attribute: &Attribute) -> Option<Error> {
        let name = attribute.name;
        match self {
            Target::Function | Target::ThreadLocal | Target::FreeItem => None,
            Target::Constant if name == QUALIFIED => None,
            Target::Let if name != QUALIFIED => Some(attribute.error(format!(
                "this `let` is out of reach; put `#[qualified]` on its function, write the qualifier under its own \
                 name `{name}`, and keep it out of macro calls"
            ))),
            Target::Constant | Target::Let | Target::Other => Some(attribute.misplaced()),
        }
    }

    /// A function or a constant may be in a trait or an `impl`, where no unnamed item can be added.
    pub(crate) fn allows_sibling(self) -> bool {
        self == Target::FreeItem
    }
}
