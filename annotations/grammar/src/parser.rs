//! Reads qualifiers from tokens.

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};

use crate::{Determinism, Error, Level, Poly, Qualifier};

/// Bounds the recursion, so that no input can exhaust the stack.
const MAX_DEPTH: usize = 32;

const QUALIFIER_FORMS: &str = "the qualifiers are `det`, `order_nondet`, `nondet` and `poly_det`";

pub(crate) fn qualifier(name: &str, span: Span, args: TokenStream, depth: usize) -> Result<Qualifier, Error> {
    let mut level = match name {
        "det" => Level::Fixed(Determinism::Det),
        "order_nondet" => Level::Fixed(Determinism::OrderNonDet),
        "nondet" => Level::Fixed(Determinism::NonDet),
        "poly_det" => Level::Poly(Poly::Plain),
        _ => return Err(error(span, &format!("unknown qualifier `{name}`"), QUALIFIER_FORMS)),
    };
    let forms = forms_of(name);
    let mut of = Vec::new();
    for term in terms(args, &forms)? {
        if term.word != "of" {
            level = modified(level, &term).map_err(|problem| error(term.word.span(), &problem, &forms))?;
        } else if of.is_empty() {
            of = elements(term, &forms, depth)?;
        } else {
            return Err(error(term.word.span(), "`of` is given twice", &forms));
        }
    }
    Ok(Qualifier { level, of })
}

/// One entry of a comma-separated list: `word` or `word(args)`.
struct Term {
    word: Ident,
    args: Option<TokenStream>,
}

fn elements(of: Term, forms: &str, depth: usize) -> Result<Vec<Qualifier>, Error> {
    let span = of.word.span();
    if depth == MAX_DEPTH {
        return Err(error(span, "`of` is nested too deeply", &format!("the limit is {MAX_DEPTH} levels")));
    }
    let terms = terms(of.args.unwrap_or_default(), QUALIFIER_FORMS)?;
    if terms.is_empty() {
        return Err(error(span, "`of` needs the qualifier of the elements", forms));
    }
    terms
        .into_iter()
        .map(|term| qualifier(&term.word.to_string(), term.word.span(), term.args.unwrap_or_default(), depth + 1))
        .collect()
}

fn modified(level: Level, term: &Term) -> Result<Level, String> {
    let word = term.word.to_string();
    let added = match word.as_str() {
        "up" => Poly::Up,
        "down" => Poly::Down,
        "shuffle" => Poly::Shuffle,
        "use" => Poly::Use,
        "no_order_nondet" => Poly::NoOrderNonDet,
        _ => return Err(format!("unknown argument `{word}`")),
    };
    match (level, added) {
        (Level::Fixed(_), _) => Err(format!("`{word}` belongs on `poly_det`, not on `{level}`")),
        _ if term.args.is_some() => Err(format!("`{word}` takes no arguments")),
        (Level::Poly(Poly::Plain), _) => Ok(Level::Poly(added)),
        (Level::Poly(Poly::Use), Poly::NoOrderNonDet) | (Level::Poly(Poly::NoOrderNonDet), Poly::Use) => {
            Ok(Level::Poly(Poly::UseNoOrderNonDet))
        }
        _ => Err(format!("`{word}` cannot be added to `{level}`")),
    }
}

fn terms(list: TokenStream, forms: &str) -> Result<Vec<Term>, Error> {
    let unexpected = |token: TokenTree| {
        let text = token.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        error(token.span(), &format!("unexpected `{text}`"), forms)
    };
    let mut tokens = without_invisible_groups(list).into_iter().peekable();
    let mut terms = Vec::new();
    while let Some(token) = tokens.next() {
        let TokenTree::Ident(word) = token else { return Err(unexpected(token)) };
        let args = match tokens.peek() {
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Parenthesis => Some(group.stream()),
            _ => None,
        };
        if args.is_some() {
            tokens.next();
        }
        terms.push(Term { word, args });
        match tokens.next() {
            Some(TokenTree::Punct(comma)) if comma.as_char() == ',' => {}
            Some(other) => return Err(unexpected(other)),
            None => {}
        }
    }
    Ok(terms)
}

/// `macro_rules!` wraps each fragment that it substitutes in a group without delimiters.
fn without_invisible_groups(tokens: TokenStream) -> Vec<TokenTree> {
    tokens
        .into_iter()
        .flat_map(|token| match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => without_invisible_groups(group.stream()),
            other => vec![other],
        })
        .collect()
}

fn forms_of(name: &str) -> String {
    if name == "poly_det" {
        "the valid forms are `poly_det`, `poly_det(up)`, `poly_det(down)`, `poly_det(shuffle)`, `poly_det(use)`, \
         `poly_det(no_order_nondet)` and `poly_det(use, no_order_nondet)`, each with an optional `of(ELEMENT)` or \
         `of(KEY, VALUE)`, as in `poly_det(up, of(det))`"
            .to_owned()
    } else {
        format!(
            "the valid forms are `{name}`, `{name}(of(ELEMENT))` and `{name}(of(KEY, VALUE))`, as in `{name}(of(det))`"
        )
    }
}

fn error(span: Span, problem: &str, remedy: &str) -> Error {
    Error { span, message: format!("{problem}; {remedy}") }
}
