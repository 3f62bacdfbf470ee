//! Adds the imports that edits need, and removes those that they leave unused.

use std::collections::{BTreeMap, BTreeSet};

use det_check_ir::Span;
use det_check_ir::edit::Edit;
use ra_ap_syntax::ast::{self, AstNode, HasAttrs, HasName, HasVisibility};
use ra_ap_syntax::{SyntaxKind, SyntaxNode, T};

use crate::proposal::{Proposal, last_name};
use crate::syntax::{Files, Source, tokens};

/// What happens to the imports of one module or block.
struct Change<'a> {
    source: &'a Source<'a>,
    scope: SyntaxNode,
    added: BTreeSet<String>,
    removed: Vec<ast::UseTree>,
}

/// All the edits of some proposals that do not overlap, in order.
pub(crate) fn complete(proposals: &[&Proposal], files: &Files<'_>) -> Vec<Edit> {
    let mut edits: Vec<Edit> = proposals.iter().flat_map(|it| it.edits.iter().cloned()).collect();
    let mut changes = BTreeMap::new();
    for (span, path) in proposals.iter().flat_map(|it| &it.needs) {
        let Ok(source) = files.editable(span.file) else { continue };
        let scopes = scopes_around(source, *span);
        if !scopes.iter().any(|scope| provides(scope, path)) {
            let has_sibling =
                |scope: &&SyntaxNode| leaves(scope).any(|it| full_path(&it).starts_with("std::collections"));
            let Some(scope) = scopes.iter().find(has_sibling).or(scopes.last()) else { continue };
            change(&mut changes, source, scope).added.insert(path.clone());
        }
    }
    let released: BTreeSet<Span> = proposals.iter().flat_map(|it| it.releases.iter().copied()).collect();
    for span in &released {
        let Ok(source) = files.editable(span.file) else { continue };
        release(source, *span, &released, &mut changes);
    }
    changes.values().for_each(|change| change.write(&mut edits));
    edits.sort();
    edits.dedup();
    // Two edits at one place become one, so that their order is settled.
    edits.dedup_by(|later, first| {
        let is_joined = later.span.file == first.span.file && later.span.start == first.span.start;
        if is_joined {
            first.text += &later.text;
            first.span.end = later.span.end;
        }
        is_joined
    });
    edits
}

fn change<'c, 'a>(
    changes: &'c mut BTreeMap<Span, Change<'a>>,
    source: &'a Source<'a>,
    scope: &SyntaxNode,
) -> &'c mut Change<'a> {
    let new = || Change { source, scope: scope.clone(), added: BTreeSet::new(), removed: Vec::new() };
    changes.entry(source.span(scope)).or_insert_with(new)
}

/// An import that only inner modules still use, through `use super::*`, moves into them.
fn release<'a>(
    source: &'a Source<'a>,
    span: Span,
    released: &BTreeSet<Span>,
    changes: &mut BTreeMap<Span, Change<'a>>,
) {
    let name = source.text(span);
    let import = |scope: &SyntaxNode| leaves(scope).find(|it| local_name(it) == name);
    let Some((scope, leaf)) = scopes_around(source, span).into_iter().find_map(|it| Some((it.clone(), import(&it)?)))
    else {
        return;
    };
    if !is_plain(&leaf) || change(changes, source, &scope).removed.contains(&leaf) {
        return;
    }
    let mut heirs = Vec::new();
    for token in tokens(&scope).filter(|it| it.text() == name) {
        let place = source.span_of(token.text_range());
        let is_qualified = token.prev_token().is_some_and(|it| it.kind() == T![::]);
        if released.contains(&place) || is_qualified || token.parent_ancestors().any(|it| it.kind() == SyntaxKind::USE)
        {
            continue;
        }
        let scopes = scopes_around(source, place);
        match scopes.iter().find(|it| **it == scope || import(it).is_some()) {
            Some(own) if *own == scope => return,
            Some(_) => {}
            None if leaf.rename().is_some() => return,
            None => heirs.extend(scopes.last().cloned()),
        }
    }
    heirs.iter().for_each(|heir| _ = change(changes, source, heir).added.insert(full_path(&leaf)));
    change(changes, source, &scope).removed.push(leaf);
}

impl Change<'_> {
    fn write(&self, edits: &mut Vec<Edit>) {
        let mut added = self.added.clone();
        let all: Vec<_> = leaves(&self.scope).filter(is_plain).collect();
        // The leaves of one list, or a single leaf, are rewritten together.
        let mut groups: Vec<Vec<ast::UseTree>> = Vec::new();
        for leaf in &all {
            let list = leaf.syntax().parent().filter(|_| is_bare(leaf));
            match groups.iter_mut().find(|it| list.is_some() && is_bare(&it[0]) && it[0].syntax().parent() == list) {
                Some(group) => group.push(leaf.clone()),
                None => groups.push(vec![leaf.clone()]),
            }
        }
        for group in &groups {
            let module = parent_path(&full_path(&group[0])).to_owned();
            let is_only_home = groups.iter().filter(|it| parent_path(&full_path(&it[0])) == module).count() == 1;
            let is_home = |path: &String| parent_path(path) == module && (is_only_home || is_bare(&group[0]));
            let names: Vec<String> = added.extract_if(.., is_home).map(|it| last_name(&it).to_owned()).collect();
            if !names.is_empty() || group.iter().any(|it| self.removed.contains(it)) {
                self.rewrite(group, &names, edits);
            }
        }
        let added = Vec::from_iter(added);
        let mut lines = added.chunk_by(|one, other| parent_path(one) == parent_path(other)).peekable();
        while let Some(paths) = lines.next() {
            let names: Vec<_> = paths.iter().map(|it| last_name(it)).collect();
            let list = format!("{}::{{{}}}", parent_path(&paths[0]), names.join(", "));
            self.add_line(if paths.len() == 1 { &paths[0] } else { &list }, lines.peek().is_none(), edits);
        }
    }

    fn rewrite(&self, group: &[ast::UseTree], added: &[String], edits: &mut Vec<Edit>) {
        let (source, first) = (self.source, &group[0]);
        let own_part = |leaf: &ast::UseTree| {
            let segment = leaf.path().and_then(|it| it.segment());
            let start = segment.map_or(leaf.syntax().text_range(), |it| it.syntax().text_range()).start();
            source.between(start.into(), leaf.syntax().text_range().end().into())
        };
        let kept = || group.iter().filter(|it| !self.removed.contains(it));
        let mut names: Vec<&str> = kept().map(|it| source.text(own_part(it))).collect();
        for name in added {
            names.insert(
                names.iter().position(|it| it.starts_with(char::is_uppercase) && **it > **name).unwrap_or(names.len()),
                name,
            );
        }
        let joined = if names.len() == 1 { names[0].to_owned() } else { format!("{{{}}}", names.join(", ")) };
        let list = first.syntax().parent().filter(|_| is_bare(first));
        let is_simple =
            |list: &SyntaxNode| list.children().count() == group.len() && !source.text_of(list).contains(['\n', '/']);
        match list {
            None if names.is_empty() => self.remove(first, edits),
            None => edits.push(Edit { span: own_part(first), text: joined }),
            Some(list) if is_simple(&list) && !names.is_empty() => {
                edits.push(Edit { span: source.span(&list), text: joined })
            }
            Some(list) if is_simple(&list) => {
                list.parent().and_then(ast::UseTree::cast).iter().for_each(|it| self.remove(it, edits))
            }
            Some(_) => {
                let next = kept().find(|it| local_name(it).starts_with(char::is_uppercase)).unwrap_or(first);
                let start = source.before(next.syntax());
                let gap =
                    source.indentation(start.start).map_or(" ".to_owned(), |it| format!("{}{it}", source.newline()));
                edits.extend(added.iter().map(|name| Edit { span: start, text: format!("{name},{gap}") }));
                group.iter().filter(|it| self.removed.contains(it)).for_each(|it| self.remove(it, edits));
            }
        }
    }

    /// Takes out a tree with its comma, or a whole import with its line. Comments stay.
    fn remove(&self, tree: &ast::UseTree, edits: &mut Vec<Edit>) {
        let source = self.source;
        let mut span = match tree.syntax().parent().and_then(ast::Use::cast) {
            Some(item) => {
                let start = item.use_token().map_or(item.syntax().text_range(), |it| it.text_range()).start();
                source.between(start.into(), item.syntax().text_range().end().into())
            }
            None => source.span(tree.syntax()),
        };
        let rest = &source.file.text[span.end as usize..];
        let after = rest.strip_prefix(',').unwrap_or(rest).trim_start_matches([' ', '\t']);
        span.end += (rest.len() - after.len()) as u32;
        if let (Some(indentation), true) = (source.indentation(span.start), after.starts_with(['\r', '\n'])) {
            span.start -= indentation.len() as u32;
            span.end += after.find('\n').map_or(0, |it| it as u32 + 1);
        } else if after.starts_with('}') && source.file.text[..span.start as usize].ends_with(", ") {
            span.start -= 2;
        }
        edits.push(Edit { span, text: String::new() });
    }

    /// In sorted position among the imports from std, or else above the others.
    fn add_line(&self, path: &str, is_last: bool, edits: &mut Vec<Edit>) {
        let (source, newline) = (self.source, self.source.newline());
        let imports: Vec<ast::Use> = self.scope.children().filter_map(ast::Use::cast).collect();
        let tree = |it: &ast::Use| it.use_tree().map(|it| it.to_string()).unwrap_or_default();
        let standard: Vec<_> = imports.iter().filter(|it| tree(it).starts_with("std::")).collect();
        let start = |it: &ast::Use| match it.attrs().next().is_none() && it.visibility().is_none() {
            true => it.use_token().map(|it| it.text_range().start()),
            false => Some(it.syntax().text_range().start()),
        };
        let is_item = |it: &SyntaxNode| ast::Item::can_cast(it.kind()) && it.kind() != SyntaxKind::EXTERN_CRATE;
        let (next, gap) = match (standard.iter().find(|it| sort_key(&tree(it)) > sort_key(path)), standard.last()) {
            (Some(next), _) => (start(next), ""),
            (None, Some(last)) => {
                let indentation = start(last).and_then(|it| source.indentation(it.into())).unwrap_or_default();
                let span = source.end_of_line(last.syntax()).unwrap_or_else(|| source.after(last.syntax()));
                return edits.push(Edit { span, text: format!("{newline}{indentation}use {path};") });
            }
            (None, None) => {
                let first_item = || self.scope.children().find(is_item).map(|it| it.text_range().start());
                (imports.first().map_or_else(first_item, start), if is_last { newline } else { "" })
            }
        };
        let Some(next) = next.map(u32::from) else { return };
        let indentation = source.indentation(next).unwrap_or_default();
        let line_start = next - indentation.len() as u32;
        edits.push(Edit {
            span: source.between(line_start, line_start),
            text: format!("{indentation}use {path};{newline}{gap}"),
        });
    }
}

/// rustfmt puts modules before types, and lists last.
fn sort_key(path: &str) -> Vec<(u8, &str)> {
    let class = |name: &str| if name.starts_with('{') { 2 } else { u8::from(name.starts_with(char::is_uppercase)) };
    path.split("::").map(|name| (class(name), name)).collect()
}

/// The blocks around a place, and last its module.
fn scopes_around(source: &Source<'_>, span: Span) -> Vec<SyntaxNode> {
    let mut scopes = Vec::new();
    for node in source.around(span) {
        match node.kind() {
            SyntaxKind::STMT_LIST => scopes.push(node),
            SyntaxKind::ITEM_LIST | SyntaxKind::SOURCE_FILE => return [scopes, vec![node]].concat(),
            _ => {}
        }
    }
    scopes
}

fn provides(scope: &SyntaxNode, path: &str) -> bool {
    let is_glob = |it: &ast::UseTree| it.star_token().is_some() && full_path(it) == parent_path(path);
    trees(scope).any(|it| is_glob(&it)) || leaves(scope).any(|it| local_name(&it) == last_name(path))
}

fn trees(scope: &SyntaxNode) -> impl Iterator<Item = ast::UseTree> + use<> {
    let imports = scope.children().filter(|it| it.kind() == SyntaxKind::USE);
    imports.flat_map(|it| it.descendants()).filter_map(ast::UseTree::cast)
}

/// The trees that import one name each.
fn leaves(scope: &SyntaxNode) -> impl Iterator<Item = ast::UseTree> + use<> {
    trees(scope).filter(|it| it.use_tree_list().is_none() && it.star_token().is_none())
}

/// It is neither exported nor conditional.
fn is_plain(leaf: &ast::UseTree) -> bool {
    let item = leaf.syntax().ancestors().find_map(ast::Use::cast);
    item.is_some_and(|it| it.visibility().is_none() && it.attrs().next().is_none())
}

/// It is a single name in a list.
fn is_bare(leaf: &ast::UseTree) -> bool {
    leaf.path().is_some_and(|it| it.qualifier().is_none())
        && leaf.syntax().parent().is_some_and(|it| it.kind() == SyntaxKind::USE_TREE_LIST)
}

fn full_path(tree: &ast::UseTree) -> String {
    let mut parts: Vec<_> =
        tree.syntax().ancestors().filter_map(|it| Some(ast::UseTree::cast(it)?.path()?.to_string())).collect();
    parts.reverse();
    parts.join("::")
}

fn parent_path(path: &str) -> &str {
    path.rsplit_once("::").map_or("", |(parent, _)| parent)
}

fn local_name(leaf: &ast::UseTree) -> String {
    let renamed = leaf.rename().and_then(|it| it.name()).map(|it| it.to_string());
    renamed.unwrap_or_else(|| last_name(&full_path(leaf)).to_owned())
}

#[cfg(test)]
mod tests {
    use det_check_ir::{FileId, Span, edit};

    use crate::proposal::{Cure, Proposal};
    use crate::syntax::{File, Files};

    /// Makes the table in the field `a` a sorted one.
    #[track_caller]
    fn check(imports: &str, rest: &str, expected: &str) {
        let text = format!("{imports}struct S {{ a: HashMap<u8, u8> }}{rest}");
        let start = text.find("a: ").unwrap() as u32 + 3;
        let span = Span { file: FileId(0), start, end: start + 7 };
        let mut proposal = Proposal::new(Cure::SortedTable, String::new());
        proposal.replace_using(span, "BTreeMap", &["std::collections::BTreeMap"]);
        proposal.releases.push(span);
        let files = [File {
            id: FileId(0),
            path: "a.rs".into(),
            text: text.as_str().into(),
            package: String::new(),
            is_own: true,
        }];
        let edited = edit::apply(&text, &super::complete(&[&proposal], &Files::new(&files)));
        assert_eq!(edited.replace("struct S { a: BTreeMap<u8, u8> }", "S"), expected);
    }

    #[test]
    fn the_last_use_takes_its_import_with_it() {
        check("use std::collections::HashMap; // why\n", "", "use std::collections::BTreeMap; // why\nS");
        check("use std::collections::{BTreeMap, HashMap};\n", "", "use std::collections::BTreeMap;\nS");
        check("use std::collections::{HashMap, HashSet};\n", "", "use std::collections::{BTreeMap, HashSet};\nS");
        check("use std::{collections::HashMap, fmt};\n", "", "use std::{collections::BTreeMap, fmt};\nS");
        check("use hashbrown::HashMap;\nuse std::fmt;\n", "", "use std::collections::BTreeMap;\nuse std::fmt;\nS");
        check("use std::collections::*;\n", "", "use std::collections::*;\nS");
    }

    #[test]
    fn an_import_that_is_still_used_stays() {
        let rest = "\ntype T = HashMap<u8, u8>;";
        check(
            "use std::collections::HashMap;\n",
            rest,
            &format!("use std::collections::{{BTreeMap, HashMap}};\nS{rest}"),
        );
        check(
            "pub use std::collections::HashMap;\n",
            "",
            "use std::collections::BTreeMap;\npub use std::collections::HashMap;\nS",
        );
    }

    #[test]
    fn the_layout_of_imports_is_kept() {
        check(
            "use std::collections::{\r\n    HashMap,\r\n    HashSet, // why\r\n};\r\n",
            "",
            "use std::collections::{\r\n    BTreeMap,\r\n    HashSet, // why\r\n};\r\nS",
        );
        check(
            "use std::collections::HashMap;\nuse std::collections::HashSet;\n",
            "",
            "use std::collections::BTreeMap;\nuse std::collections::HashSet;\nS",
        );
        check("//! Docs.\n\nuse super::*;\n", "", "//! Docs.\n\nuse std::collections::BTreeMap;\n\nuse super::*;\nS");
    }

    #[test]
    fn an_import_moves_to_the_tests_that_still_use_it() {
        check(
            "use std::collections::HashMap;\n",
            "\nmod tests {\n    use super::*;\n    type T = HashMap<u8, u8>;\n}",
            "use std::collections::BTreeMap;\nS\nmod tests {\n    use std::collections::HashMap;\n\n    use super::*;\n    type T = HashMap<u8, u8>;\n}",
        );
    }
}
