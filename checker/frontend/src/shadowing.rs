//! Renames a method's type parameter if it shadows a name in the header of its impl or trait.
//!
//! rust-analyzer reads that header's bounds in the scope of the method. So it loses `V: Parse` in
//! `impl<V: Parse> Tree<V> { fn read<Parse>() {} }`, and with it every call that needs the bound.

use ra_ap_syntax::ast::{self, HasGenericParams, HasName};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode, SyntaxToken, T};
use rustc_hash::FxHashSet;

/// Keeps every offset as it is.
pub(crate) fn rename_type_parameters(file: &SyntaxNode, text: &mut String) {
    for (method, name) in shadowing_parameters(file) {
        let Some(spare) = spare_name(&name, text) else { continue };
        for token in identifiers(method.syntax()).filter(|it| it.text() == name && may_name_parameter(it)) {
            text.replace_range(std::ops::Range::<usize>::from(token.text_range()), &spare);
        }
    }
}

fn shadowing_parameters(file: &SyntaxNode) -> Vec<(ast::Fn, String)> {
    let mut found = Vec::new();
    let mut pending = vec![file.clone()];
    while let Some(scope) = pending.pop() {
        for item in scope.children() {
            match item.kind() {
                SyntaxKind::MODULE | SyntaxKind::ITEM_LIST => pending.push(item),
                SyntaxKind::IMPL | SyntaxKind::TRAIT => found.extend(shadowing_in(&item)),
                _ => {}
            }
        }
    }
    found
}

fn shadowing_in(owner: &SyntaxNode) -> Vec<(ast::Fn, String)> {
    let (members, header): (Vec<_>, Vec<_>) = owner.children().partition(|it| it.kind() == SyntaxKind::ASSOC_ITEM_LIST);
    let mentioned: FxHashSet<String> =
        header.iter().flat_map(identifiers).filter(may_name_parameter).map(|it| it.text().to_owned()).collect();
    let mut found = Vec::new();
    for method in members.iter().flat_map(SyntaxNode::children).filter_map(ast::Fn::cast) {
        let parameters = method.generic_param_list().into_iter().flat_map(|list| list.syntax().children());
        let names = parameters.filter_map(ast::TypeParam::cast).filter_map(|it| Some(it.name()?.to_string()));
        found.extend(names.filter(|name| mentioned.contains(name)).map(|name| (method.clone(), name)));
    }
    found
}

fn identifiers(node: &SyntaxNode) -> impl Iterator<Item = SyntaxToken> + use<> {
    node.descendants_with_tokens().filter_map(|it| it.into_token()).filter(|it| it.kind() == T![ident])
}

/// Whether the identifier stands where the name of a type parameter could.
fn may_name_parameter(token: &SyntaxToken) -> bool {
    let Some(parent) = token.parent() else { return false };
    let above = |levels: usize| parent.ancestors().nth(levels);
    match parent.kind() {
        SyntaxKind::NAME => above(1).is_some_and(|it| it.kind() == SyntaxKind::TYPE_PARAM),
        SyntaxKind::NAME_REF => above(2).and_then(ast::Path::cast).is_some_and(|path| {
            let is_type = above(3).is_some_and(|it| matches!(it.kind(), SyntaxKind::PATH_TYPE | SyntaxKind::PATH));
            is_type && path.qualifier().is_none()
        }),
        _ => {
            let mut before = std::iter::successors(token.prev_token(), SyntaxToken::prev_token).map(|it| it.kind());
            !matches!((before.next(), before.next()), (Some(T![.]), _) | (Some(T![:]), Some(T![:])))
        }
    }
}

/// A name of the same length in bytes that is not a word of `text`.
fn spare_name(name: &str, text: &str) -> Option<String> {
    let words: FxHashSet<&str> = text.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let rest = name.get(1..)?;
    ('A'..='Z').rev().map(|first| format!("{first}{rest}")).find(|it| !words.contains(it.as_str()))
}

#[cfg(test)]
mod tests {
    fn renamed(text: &str) -> String {
        crate::mending::mend(text.to_owned()).0
    }

    #[test]
    fn only_the_parameter_changes() {
        let method = |name: &str| {
            format!(
                "mod m {{ impl<V: Item> Zero<V> {{ fn f<{name}>(all: impl Iterator<Item = {name}>) -> m::Item {{
                    let one: {name} = {name}::new(Item, Item(1), V::Item);
                    call!({name}::new(), m::Item)
                }} fn g<W: Item>(Ztem: W) {{}} }} }}"
            )
        };
        assert_eq!(renamed(&method("Item")), method("Ytem"));
    }

    #[test]
    fn a_name_that_hides_nothing_stays() {
        let text = "impl<I: Iterator<Item = u8>> m::Tree for I { fn f<Item, Tree>(_: Item, _: Tree) {} }";
        assert_eq!(renamed(text), text);
    }
}
