//! The items of a spec file.

use det_check_ir::spec::{
    Annex, Condition, FunctionSpec, ParamSpec, Provenance, Role, SpecOwner, Specs, TraitSpec, TypeSpec,
};
use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Ident, LitStr, Result, Token, token};

use crate::attribute::{self, Attribute};
use crate::keyword;
use crate::term::{self, Shorthand};

#[derive(Default)]
pub(crate) struct Loader {
    pub(crate) specs: Specs,
    pub(crate) annex: Annex,
    shorthands: Vec<Shorthand>,
    file: String,
    built_in: bool,
}

/// The parser recurses, so nesting has a limit, far above what a spec needs.
const DEEPEST_NESTING: usize = 64;

impl Loader {
    pub(crate) fn add_file(&mut self, name: &str, text: &str, built_in: bool) -> Result<()> {
        (self.file, self.built_in) = (name.to_owned(), built_in);
        let tokens: TokenStream = text.parse().map_err(|error: proc_macro2::LexError| {
            Error::new(
                error.span(),
                "this does not read as Rust tokens; look for an unclosed bracket, string or comment",
            )
        })?;
        check_nesting(tokens.clone(), 0)?;
        let items = |input: ParseStream<'_>| {
            syn::Attribute::parse_inner(input)?;
            while !input.is_empty() {
                self.item(input)?;
            }
            Ok(())
        };
        items.parse2(tokens)
    }

    fn item(&mut self, input: ParseStream<'_>) -> Result<()> {
        const ITEMS: [&str; 9] = ["struct", "trait", "mod", "impl", "crate", "input", "build_input", "role", "let"];
        let (attributes, conditions) = Attribute::parse_all(input)?;
        let word = Ident::parse_any(input)
            .map_err(|error| Error::new(error.span(), format!("expected one of `{}`", ITEMS.join("`, `"))))?;
        let provenance = self.provenance(word.span(), conditions);
        let kind = keyword("item", &word, ITEMS.map(|it| (it, it)))?;
        let is_opaque = |it: &&Attribute| kind == "crate" && it.name == "opaque" && it.args.is_empty();
        if let Some(stray) = attributes.iter().find(|it| !is_opaque(it) && !matches!(kind, "struct" | "trait")) {
            let valid = if kind == "crate" { "`opaque`" } else { "`cfg`" };
            return Err(Error::new(stray.name.span(), format!("only {valid} can stand on `{kind}`")));
        }
        match kind {
            "struct" => self.specs.types.push(TypeSpec {
                paths: paths(input)?,
                properties: attribute::type_properties(&attributes)?,
                provenance,
            }),
            "trait" => self.specs.traits.push(TraitSpec {
                paths: paths(input)?,
                class: attribute::trait_class(&attributes)?,
                provenance,
            }),
            "mod" => return self.functions(&SpecOwner::Modules(paths(input)?), &provenance.conditions, input),
            "impl" => return self.functions(&impl_owner(input)?, &provenance.conditions, input),
            "crate" => {
                let names = paths(input)?;
                self.annex.opaque.retain(|it| !names.contains(it));
                self.annex.opaque.extend(names.iter().filter(|_| !attributes.is_empty()).cloned());
                self.specs.crates.extend(names);
            }
            "input" => self.specs.input_env.extend(texts(input)?),
            "build_input" => self.specs.build_env.extend(texts(input)?),
            "role" => {
                let role = keyword("role", &input.parse()?, Role::ALL.iter().map(|(role, name, _)| (*role, *name)))?;
                input.parse::<Token![=]>()?;
                self.specs.roles.extend(paths(input)?.into_iter().map(|path| (role, path, provenance.clone())));
            }
            _ => self.shorthands.push(Shorthand::parse(input, &self.shorthands)?),
        }
        input.parse::<Token![;]>().map(drop)
    }

    fn functions(&mut self, owner: &SpecOwner, conditions: &[Condition], input: ParseStream<'_>) -> Result<()> {
        let block;
        syn::braced!(block in input);
        while !block.is_empty() {
            let (attributes, own) = Attribute::parse_all(&block)?;
            block.parse::<syn::Visibility>()?;
            block.parse::<Option<Token![async]>>()?;
            let provenance = self.provenance(block.parse::<Token![fn]>()?.span, [conditions, &own].concat());
            let names = separated(&block, |input| Ok(Ident::parse_any(input)?.unraw().to_string()))?;
            // Generics and types are allowed so that a signature can be pasted, and mean nothing.
            block.parse::<syn::Generics>()?;
            let (variables, params): (Vec<_>, _) = params(&block)?.into_iter().unzip();
            block.parse::<syn::ReturnType>()?;
            block.parse::<Option<syn::WhereClause>>()?;
            block.parse::<Token![;]>()?;
            let attribute::Behaviour { result, source, model, pulls, forgets, advice } =
                attribute::behaviour(&attributes)?;
            self.annex.advice.push(advice);
            let model = model.map(|body| term::compile(&body, &variables, &self.shorthands)).transpose()?;
            self.specs.functions.push(FunctionSpec {
                owner: owner.clone(),
                names,
                result,
                params,
                source,
                model,
                pulls,
                forgets,
                provenance,
            });
        }
        Ok(())
    }

    fn provenance(&self, span: Span, conditions: Vec<Condition>) -> Provenance {
        let start = span.start();
        Provenance {
            file: self.file.clone(),
            line: start.line,
            column: start.column + 1,
            built_in: self.built_in,
            conditions,
        }
    }
}

/// `Type`, `Trait for Type` or `Trait for _`.
fn impl_owner(input: ParseStream<'_>) -> Result<SpecOwner> {
    let first = paths(input)?;
    if input.parse::<Option<Token![for]>>()?.is_none() {
        return Ok(SpecOwner::Types(first));
    }
    let types = if input.parse::<Option<Token![_]>>()?.is_some() { Vec::new() } else { paths(input)? };
    Ok(SpecOwner::Traits { traits: first, types })
}

fn params(input: ParseStream<'_>) -> Result<Vec<(String, ParamSpec)>> {
    let list;
    syn::parenthesized!(list in input);
    let param = |input: ParseStream<'_>| {
        let (attributes, _) = Attribute::parse_all(input)?;
        input.parse::<Option<Token![&]>>()?;
        input.parse::<Option<syn::Lifetime>>()?;
        input.parse::<Option<Token![mut]>>()?;
        let name = Ident::parse_any(input)?.to_string();
        if input.parse::<Option<Token![:]>>()?.is_some() {
            input.parse::<syn::Type>()?;
        }
        Ok((name, attribute::param(&attributes)?))
    };
    Ok(list.parse_terminated(param, Token![,])?.into_iter().collect())
}

/// Paths with commas between them, which may share a prefix as in `use`.
fn paths(input: ParseStream<'_>) -> Result<Vec<String>> {
    Ok(separated(input, path_tree)?.concat())
}

fn path_tree(input: ParseStream<'_>) -> Result<Vec<String>> {
    let first = Ident::parse_any(input)?.unraw().to_string();
    if input.parse::<Option<Token![::]>>()?.is_none() {
        return Ok(vec![first]);
    }
    let rest = if input.peek(token::Brace) {
        let group;
        syn::braced!(group in input);
        group.parse_terminated(path_tree, Token![,])?.into_iter().flatten().collect()
    } else {
        path_tree(input)?
    };
    Ok(rest.into_iter().map(|rest| format!("{first}::{rest}")).collect())
}

fn texts(input: ParseStream<'_>) -> Result<Vec<String>> {
    separated(input, |input| Ok(input.parse::<LitStr>()?.value()))
}

fn separated<T>(input: ParseStream<'_>, one: impl Fn(ParseStream<'_>) -> Result<T>) -> Result<Vec<T>> {
    let mut all = vec![one(input)?];
    while input.parse::<Option<Token![,]>>()?.is_some() {
        all.push(one(input)?);
    }
    Ok(all)
}

fn check_nesting(tokens: TokenStream, depth: usize) -> Result<()> {
    tokens.into_iter().try_for_each(|token| match token {
        TokenTree::Group(group) if depth >= DEEPEST_NESTING => {
            Err(Error::new(group.span(), format!("brackets nest more than {DEEPEST_NESTING} deep")))
        }
        TokenTree::Group(group) => check_nesting(group.stream(), depth + 1),
        _ => Ok(()),
    })
}
