//! The attributes of types, traits, functions and parameters.

use det_check_ir::remark::Advice;
use det_check_ir::spec::{Arrangement, Class, Condition, ParamSpec, TraitClass, TypeProperties};
use det_check_ir::{Determinism, Level, Qualifier, Rule};
use proc_macro2::TokenStream;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Ident, LitInt, LitStr, Result, Token};

use crate::{keyword, rule, sink, unknown};

pub(crate) struct Attribute {
    pub(crate) name: Ident,
    pub(crate) args: TokenStream,
}

/// What the attributes of a function say, apart from its model.
#[derive(Default)]
pub(crate) struct Behaviour {
    pub(crate) result: Option<Qualifier>,
    pub(crate) source: Option<Rule>,
    pub(crate) model: Option<syn::Block>,
    pub(crate) pulls: bool,
    pub(crate) forgets: bool,
    pub(crate) advice: Advice,
}

const TYPE_ATTRIBUTES: [&str; 22] = [
    "sequence",
    "heap",
    "text",
    "set",
    "map",
    "pointer",
    "shared_pointer",
    "cell",
    "shared_cell",
    "guard",
    "optional",
    "stream",
    "failure",
    "address",
    "fixed_hasher",
    "source",
    "always",
    "says",
    "inexact",
    "forgets",
    "yields",
    "integer",
];

impl Attribute {
    /// Returns the conditions apart from the other attributes.
    pub(crate) fn parse_all(input: ParseStream<'_>) -> Result<(Vec<Attribute>, Vec<Condition>)> {
        let (mut attributes, mut conditions) = (Vec::new(), Vec::new());
        for attribute in syn::Attribute::parse_outer(input)? {
            let name = attribute.path().require_ident()?.clone();
            let args = match attribute.meta {
                _ if name == "doc" => continue,
                syn::Meta::Path(_) => TokenStream::new(),
                syn::Meta::List(list) => list.tokens,
                syn::Meta::NameValue(_) => return Err(Error::new(name.span(), format!("write this as `{name}(..)`"))),
            };
            match name == "cfg" {
                true => conditions.push(condition.parse2(args)?),
                false => attributes.push(Attribute { name, args }),
            }
        }
        Ok((attributes, conditions))
    }

    fn argument<T: syn::parse::Parse>(&self, what: &str) -> Result<T> {
        let name = &self.name;
        syn::parse2(self.args.clone()).map_err(|_| Error::new(name.span(), format!("`{name}` takes {what}")))
    }

    fn two_texts(&self) -> Result<(String, String)> {
        let texts = Punctuated::<LitStr, Token![,]>::parse_terminated.parse2(self.args.clone()).unwrap_or_default();
        match &texts.iter().map(LitStr::value).collect::<Vec<_>>()[..] {
            [first, second] => Ok((first.clone(), second.clone())),
            _ => Err(Error::new(self.name.span(), format!("`{}` takes two strings", self.name))),
        }
    }

    fn arrangement(&self) -> Result<Arrangement> {
        let table =
            [(Arrangement::Sorted, "sorted"), (Arrangement::Insertion, "insertion"), (Arrangement::Hashed, "hashed")];
        keyword("order", &self.argument("`sorted`, `insertion` or `hashed`")?, table)
    }

    fn qualifier(&self) -> Option<Result<Qualifier>> {
        let name = self.name.to_string();
        let parsed = || {
            det_annotations_grammar::parse(&name, self.args.clone())
                .map_err(|it| Error::new(self.name.span(), it.message))
        };
        (name != "qualified" && det_annotations_grammar::NAMES.contains(&name.as_str())).then(parsed)
    }
}

pub(crate) fn type_properties(attributes: &[Attribute]) -> Result<TypeProperties> {
    let mut properties = TypeProperties::default();
    for attribute in attributes {
        properties.class = match attribute.name.to_string().as_str() {
            "sequence" => Class::Sequence,
            "heap" => Class::Heap,
            "text" => Class::Text,
            "set" => Class::Set(attribute.arrangement()?),
            "map" => Class::Map(attribute.arrangement()?),
            "pointer" => Class::Pointer { shared: false },
            "shared_pointer" => Class::Pointer { shared: true },
            "cell" => Class::Cell,
            "shared_cell" => Class::SharedCell,
            "guard" => Class::Guard,
            "optional" => Class::Optional {
                present: attribute.argument::<LitInt>("the number of a variant")?.base10_parse::<u32>()?.min(1),
            },
            "stream" => Class::Stream(sink(&attribute.argument("a sink")?)?),
            "failure" => Class::Failure,
            "address" => Class::Address,
            "fixed_hasher" => Class::FixedHasher,
            other => {
                match other {
                    "source" => properties.source = Some(rule(&attribute.argument("a rule")?)?),
                    "always" => properties.always = Some(rule(&attribute.argument("a rule")?)?),
                    "says" => properties.says = Some(rule(&attribute.argument("a rule")?)?),
                    "yields" => properties.yields = Some(rule(&attribute.argument("a rule")?)?),
                    "forgets" => properties.forgets = true,
                    "inexact" => properties.inexact = true,
                    "integer" => properties.integer = true,
                    _ => return Err(unknown("attribute of a type", &attribute.name, TYPE_ATTRIBUTES)),
                }
                properties.class
            }
        };
    }
    Ok(properties)
}

pub(crate) fn trait_class(attributes: &[Attribute]) -> Result<TraitClass> {
    let table = [(TraitClass::Showing, "showing"), (TraitClass::Blind, "blind"), (TraitClass::Marker, "marker")];
    attributes
        .iter()
        .try_fold(TraitClass::Active, |_, attribute| keyword("attribute of a trait", &attribute.name, table))
}

pub(crate) fn behaviour(attributes: &[Attribute]) -> Result<Behaviour> {
    let mut behaviour = Behaviour::default();
    for attribute in attributes {
        match (attribute.name.to_string().as_str(), attribute.qualifier()) {
            (_, Some(qualifier)) => behaviour.result = Some(qualifier?),
            ("source", _) => behaviour.source = Some(rule(&attribute.argument("a rule")?)?),
            ("does", _) => {
                let stmts = syn::Block::parse_within.parse2(attribute.args.clone())?;
                behaviour.model = Some(syn::Block { brace_token: syn::token::Brace(attribute.name.span()), stmts });
            }
            ("help", _) => behaviour.advice.help = Some(attribute.argument::<LitStr>("a string")?.value()),
            ("varies", _) => behaviour.advice.varies = Some(attribute.two_texts()?),
            ("pulls", _) => behaviour.pulls = true,
            ("forgets", _) => behaviour.forgets = true,
            _ => {
                let valid = [
                    "det",
                    "order_nondet",
                    "nondet",
                    "poly_det",
                    "source",
                    "does",
                    "pulls",
                    "forgets",
                    "help",
                    "varies",
                    "cfg",
                ];
                return Err(unknown("attribute of a function", &attribute.name, valid));
            }
        }
    }
    if behaviour.source.is_some() {
        behaviour.result.get_or_insert(Qualifier { level: Level::Fixed(Determinism::NonDet), of: Vec::new() });
    }
    Ok(behaviour)
}

pub(crate) fn param(attributes: &[Attribute]) -> Result<ParamSpec> {
    let mut param = ParamSpec::default();
    for attribute in attributes {
        match attribute.qualifier() {
            Some(qualifier) => param.qualifier = Some(qualifier?),
            None if attribute.name == "sink" => param.sink = Some(sink(&attribute.argument("a sink")?)?),
            None => {
                return Err(unknown(
                    "attribute of a parameter",
                    &attribute.name,
                    ["det", "order_nondet", "nondet", "poly_det", "sink"],
                ));
            }
        }
    }
    Ok(param)
}

fn condition(input: ParseStream<'_>) -> Result<Condition> {
    let name: Ident = input.parse()?;
    let text = || input.parse::<Token![=]>().and_then(|_| input.parse::<LitStr>()).map(|it| it.value());
    let inner = || {
        let content;
        syn::parenthesized!(content in input);
        Ok(Condition::Any(
            Punctuated::<_, Token![,]>::parse_terminated_with(&content, condition)?.into_iter().collect(),
        ))
    };
    match name.to_string().as_str() {
        "feature" => text().map(Condition::Feature),
        "version" => text().map(Condition::Version),
        "not" => inner().map(|inner| Condition::Not(Box::new(inner))),
        "any" => inner(),
        _ => Err(unknown("condition", &name, ["feature", "version", "not", "any"])),
    }
}
