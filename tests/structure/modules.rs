//! Reads which names each module of a crate declares, imports and mentions. Tests are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, ItemMod, ItemUse, UseTree, Visibility};

/// The segments of a path. That of a module starts with `crate`.
pub(crate) type Segments = Vec<String>;

pub(crate) struct Modules(pub(crate) BTreeMap<Segments, Module>);

#[derive(Default)]
pub(crate) struct Module {
    declared: BTreeSet<String>,
    imports: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    /// As they are written. A re-export is no use.
    pub(crate) used: BTreeSet<Segments>,
}

impl Modules {
    pub(crate) fn read(root: &Path) -> Modules {
        let mut modules = Modules(BTreeMap::new());
        modules.add(vec!["crate".to_owned()], &items_in(root), root.parent().unwrap());
        modules
    }

    /// The module that declares what `path` means in `from`. Absent for what is not this crate's.
    pub(crate) fn home(&self, from: &[String], path: &[String]) -> Option<Segments> {
        let Some((first, rest)) = path.split_first() else { return Some(from.to_vec()) };
        let (module, child) = (self.0.get(from)?, [from, &path[..1]].concat());
        match first.as_str() {
            "crate" => self.home(&from[..1], rest),
            "super" => self.home(&from[..from.len() - 1], rest),
            "self" => self.home(from, rest),
            _ if self.0.contains_key(&child) => self.home(&child, rest),
            _ if module.declared.contains(first) => Some(from.to_vec()),
            _ => {
                match module.imports.get(first) {
                    // `use quote::quote` names another crate.
                    Some(import) if import[0] == *first => None,
                    Some(import) => self.home(from, &[import, rest].concat()),
                    // A glob that starts with a type lists its variants.
                    None => module
                        .globs
                        .iter()
                        .filter(|glob| glob[0] != *first && glob[0].starts_with(char::is_lowercase))
                        .find_map(|glob| {
                            self.home(from, glob).filter(|source| self.0[source].declared.contains(first))
                        }),
                }
            }
        }
    }

    fn add(&mut self, path: Segments, items: &[Item], folder: &Path) {
        let mut module = Module::default();
        for item in items {
            match item {
                Item::Mod(child) if is_for_tests(child) => {}
                Item::Mod(child) => {
                    let folder = folder.join(child.ident.to_string());
                    let file = Some(folder.with_extension("rs")).filter(|it| it.is_file());
                    let items = match &child.content {
                        Some((_, items)) => items.clone(),
                        None => items_in(&file.unwrap_or_else(|| folder.join("mod.rs"))),
                    };
                    self.add([&path[..], &[child.ident.to_string()]].concat(), &items, &folder);
                }
                _ => {
                    module.declared.extend(name_of(item).map(ToString::to_string));
                    module.visit_item(item);
                }
            }
        }
        self.0.insert(path, module);
    }
}

impl Module {
    fn import(&mut self, tree: &UseTree, mut path: Segments, is_use: bool) {
        let (original, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(&step.tree, path, is_use);
            }
            UseTree::Group(group) => return group.items.iter().for_each(|it| self.import(it, path.clone(), is_use)),
            UseTree::Glob(_) => {
                self.used.extend(is_use.then(|| path.clone()));
                return self.globs.push(path);
            }
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        path.extend((original != "self").then(|| original.to_string()));
        self.used.extend(is_use.then(|| path.clone()));
        self.imports.insert(name.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }

    /// A macro's input is only tokens, among which a path is names joined by `::`.
    fn scan(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Segments::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(punct) if punct.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if colons == 2 => path.push(name.to_string()),
                other => {
                    self.used.extend(Some(std::mem::take(&mut path)).filter(|path| path.len() > 1));
                    match other {
                        TokenTree::Ident(name) => path.push(name.to_string()),
                        TokenTree::Group(group) => self.scan(group.stream()),
                        _ => {}
                    }
                }
            }
            colons = 0;
        }
        self.used.extend(Some(path).filter(|path| path.len() > 1));
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.import(&item.tree, Segments::new(), matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        // A lone lower-case name may be a variable that is called like a module.
        if !path.get_ident().is_some_and(|name| name.to_string().starts_with(char::is_lowercase)) {
            self.used.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.scan(call.tokens.clone());
    }
}

fn items_in(file: &Path) -> Vec<Item> {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display())).items
}

fn is_for_tests(module: &ItemMod) -> bool {
    let conditions = module.attrs.iter().filter_map(|it| it.meta.require_list().ok());
    conditions.into_iter().any(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}

fn name_of(item: &Item) -> Option<&syn::Ident> {
    match item {
        Item::Const(it) => Some(&it.ident),
        Item::Enum(it) => Some(&it.ident),
        Item::Fn(it) => Some(&it.sig.ident),
        Item::Macro(it) => it.ident.as_ref(),
        Item::Static(it) => Some(&it.ident),
        Item::Struct(it) => Some(&it.ident),
        Item::Trait(it) => Some(&it.ident),
        Item::Type(it) => Some(&it.ident),
        Item::Union(it) => Some(&it.ident),
        _ => None,
    }
}
