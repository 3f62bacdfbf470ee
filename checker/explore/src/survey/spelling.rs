//! Types and traits as a caller writes them.

use det_check_ir::api::{Bound, Type};
use det_check_ir::{AdtId, Item};

use super::types::Types;

const IN_THE_PRELUDE: [&str; 5] =
    ["std::vec::Vec", "std::string::String", "std::option::Option", "std::result::Result", "std::boxed::Box"];

impl Types<'_> {
    pub(super) fn spell(&self, ty: &Type) -> Option<String> {
        Some(match ty {
            Type::Primitive(name) => name.clone(),
            Type::Const(value) => value.to_string(),
            Type::Tuple(fields) if fields.len() == 1 => format!("({},)", self.spell(&fields[0])?),
            Type::Tuple(fields) => format!("({})", self.spell_all(fields)?),
            Type::Slice(element) => format!("[{}]", self.spell(element)?),
            Type::Array(element, length) => format!("[{}; {}]", self.spell(element)?, self.spell(length)?),
            Type::Ref { target, mutable } => {
                let (prefix, inner) = (if *mutable { "&mut " } else { "&" }, self.spell(target)?);
                if matches!(**target, Type::Object(_)) {
                    format!("{prefix}({inner})")
                } else {
                    format!("{prefix}{inner}")
                }
            }
            Type::Data(id, args) => self.path_of(*id)? + &self.angled(self.without_defaults(*id, args))?,
            Type::Function(inputs, result) => format!("fn({}) -> {}", self.spell_all(inputs)?, self.spell(result)?),
            Type::Object(bounds) if !bounds.is_empty() => {
                format!("dyn {}", bounds.iter().map(|it| self.spell_trait(it)).collect::<Option<Vec<_>>>()?.join(" + "))
            }
            _ => return None,
        })
    }

    /// As it stands before `::` in an expression.
    pub(super) fn spell_owner(&self, ty: &Type) -> Option<String> {
        let name = self.spell(ty)?;
        Some(if matches!(ty, Type::Data(..)) { name.replacen('<', "::<", 1) } else { format!("<{name}>") })
    }

    pub(super) fn spell_trait(&self, bound: &Bound) -> Option<String> {
        let path = self.trait_path(bound)?;
        if let (true, Some(Type::Tuple(inputs))) = (self.is_callable(bound.id), bound.args.get(1)) {
            return Some(format!("{path}({}) -> {}", self.spell_all(inputs)?, self.spell(bound.equal("Output")?)?));
        }
        let equals = bound.equals.iter().map(|(name, ty)| Some(format!("{name} = {}", self.spell(ty)?)));
        let all: Vec<String> = bound.args[1..].iter().map(|it| self.spell(it)).chain(equals).collect::<Option<_>>()?;
        Some(if all.is_empty() { path } else { format!("{path}<{}>", all.join(", ")) })
    }

    pub(super) fn trait_path(&self, bound: &Bound) -> Option<String> {
        Some(self.api.path(self.library, Item::Trait(bound.id))?.text)
    }

    pub(super) fn path_of(&self, id: AdtId) -> Option<String> {
        let path = self.api.path(self.library, Item::Adt(id))?.text;
        Some(if IN_THE_PRELUDE.contains(&path.as_str()) { self.api.adt(id).name.clone() } else { path })
    }

    pub(super) fn is_indirect(&self, ty: &Type) -> bool {
        let is_far = |item| self.api.path(self.library, item).is_some_and(|it| it.is_indirect);
        ty.any(&|it| match it {
            Type::Data(id, _) => is_far(Item::Adt(*id)),
            Type::Object(bounds) => bounds.iter().any(|it| is_far(Item::Trait(it.id))),
            _ => false,
        })
    }

    /// For a message, also where code cannot name it.
    pub(super) fn describe(&self, ty: &Type) -> String {
        self.spell(ty).unwrap_or_else(|| match ty.peeled() {
            Type::Data(id, _) => self.api.adt(*id).name.clone(),
            _ => "_".to_owned(),
        })
    }

    pub(super) fn variable(&self, ty: &Type) -> String {
        let name = match ty.peeled() {
            Type::Primitive(name) if name == "str" => "text".to_owned(),
            Type::Slice(_) | Type::Array(..) => "items".to_owned(),
            Type::Data(id, args) => match self.api.adt(*id).name.as_str() {
                "String" => "text".to_owned(),
                "Vec" if args[0] == Type::primitive("u8") => "bytes".to_owned(),
                "Vec" => "items".to_owned(),
                other => snake_case(other),
            },
            _ => "value".to_owned(),
        };
        if syn::parse_str::<syn::Ident>(&name).is_ok() { name } else { "value".to_owned() }
    }

    fn without_defaults<'t>(&self, id: AdtId, mut args: &'t [Type]) -> &'t [Type] {
        let data = self.api.data(id);
        while let [rest @ .., last] = args
            && data
                .defaults
                .get(rest.len())
                .and_then(Option::as_ref)
                .is_some_and(|it| self.substitute(it, rest) == *last)
        {
            args = rest;
        }
        args
    }

    fn angled(&self, args: &[Type]) -> Option<String> {
        Some(if args.is_empty() { String::new() } else { format!("<{}>", self.spell_all(args)?) })
    }

    fn spell_all(&self, types: &[Type]) -> Option<String> {
        Some(types.iter().map(|it| self.spell(it)).collect::<Option<Vec<_>>>()?.join(", "))
    }
}

fn snake_case(name: &str) -> String {
    let (mut result, mut follows_lower) = (String::new(), false);
    for letter in name.chars() {
        result.extend((letter.is_uppercase() && follows_lower).then_some('_'));
        result.extend(letter.to_lowercase());
        follows_lower = letter.is_lowercase();
    }
    result
}
