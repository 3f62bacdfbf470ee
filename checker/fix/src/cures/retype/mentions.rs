//! Finds where the source spells the type of each table that is to change.

use std::collections::BTreeSet;

use det_check_ir::{CrateKind, FnId, Owner, Span, Ty, TyKind};
use ra_ap_syntax::ast::{self, AstNode, HasAttrs, HasGenericArgs, HasGenericParams, HasName, HasVisibility};
use ra_ap_syntax::{SyntaxKind, SyntaxNode};

use super::flow::{Node, Slot, declared};
use crate::site::Site;
use crate::syntax::{Source, tokens};

/// An alias may name another, so many times.
const MOST_ALIASES: u32 = 4;

/// The name of a table in a type or in the path of a constructor.
pub(super) struct Mention<'a> {
    pub(super) source: &'a Source<'a>,
    pub(super) segment: ast::PathSegment,
    pub(super) table: Ty,
}

pub(super) struct Mentions<'s, 'a> {
    site: &'s Site<'a>,
    pub(super) all: Vec<Mention<'a>>,
    /// Those of fields and statics, and those of variables.
    pub(super) item_names: BTreeSet<(Span, String)>,
    pub(super) variable_names: BTreeSet<(Span, String)>,
    /// Neither code that was not typed nor a `pub` item is affected.
    pub(super) is_sure: bool,
}

type Checked = Result<(), String>;

impl<'s, 'a> Mentions<'s, 'a> {
    pub(super) fn new(site: &'s Site<'a>) -> Mentions<'s, 'a> {
        Mentions { site, all: Vec::new(), item_names: BTreeSet::new(), variable_names: BTreeSet::new(), is_sure: true }
    }

    pub(super) fn add(&mut self, (slot, table): Node) -> Checked {
        let program = self.site.types.program;
        match slot {
            Slot::Expr(span, ty) => self.expression(span, ty, table),
            Slot::Local(id, local) => match program.function(id).params.get(local.0 as usize) {
                Some(param) => self.signature(id, Some(local.0 as usize), param.ty, table),
                None => Ok(()),
            },
            Slot::Result(id) => self.signature(id, None, program.function(id).result, table),
            Slot::Field(id, variant, index) => {
                let adt = program.adt(id);
                let field = &adt.variants[variant as usize].fields[index as usize];
                let what = format!("`{}::{}`", adt.name, field.name);
                let span = program.field_span(id, variant, index).ok_or(format!("{what} belongs to a dependency"))?;
                let source = self.source(span, &what)?;
                let is_field =
                    |it: &SyntaxNode| matches!(it.kind(), SyntaxKind::RECORD_FIELD | SyntaxKind::TUPLE_FIELD);
                let node = source.around(span).find(is_field).ok_or_else(|| in_macro(&what))?;
                let owner = node.ancestors().find(|it| it.kind() == SyntaxKind::ENUM).filter(|_| adt.is_enum);
                self.private(owner.as_ref().unwrap_or(&node), program.is_exported(id), &what)?;
                let is_numbered = node.kind() == SyntaxKind::TUPLE_FIELD;
                let name = if is_numbered { adt.variants[variant as usize].name.clone() } else { field.name.clone() };
                self.check_unseen(&name, None)?;
                self.item_names.insert((span, name));
                let ty = declared(self.site.types, id, variant, index).unwrap_or(field.ty);
                self.align(source, node.children().find_map(ast::Type::cast), ty, table, 0)
            }
            Slot::Static(id) => {
                let it = program.static_(id);
                let what = format!("`{}`", it.name);
                let span = it.initializer.and_then(|id| program.function(id).span).ok_or_else(|| in_macro(&what))?;
                let source = self.source(span, &what)?;
                let node = source.around(span).find_map(ast::Static::cast).ok_or_else(|| in_macro(&what))?;
                self.private(node.syntax(), self.is_in_library(), &what)?;
                self.check_unseen(&it.name, None)?;
                self.item_names.insert((span, it.name.clone()));
                self.align(source, node.ty(), it.ty, table, 0)
            }
            Slot::Break(..) | Slot::Part(_) => Ok(()),
        }
    }

    /// A parameter, or without one the result.
    fn signature(&mut self, id: FnId, param: Option<usize>, ty: Ty, table: Ty) -> Checked {
        let function = self.site.types.program.function(id);
        if matches!(function.owner, Owner::Closure | Owner::Initializer) {
            return Ok(());
        }
        let what = format!("the signature of `{}`", function.name);
        let span = function.span.filter(|it| !it.file.is_foreign()).ok_or(format!("{what} belongs to a dependency"))?;
        let source = self.source(span, &what)?;
        let node = source.at::<ast::Name>(span).and_then(|it| ast::Fn::cast(it.syntax().parent()?));
        let node = node.ok_or_else(|| in_macro(&what))?;
        let (written, ty) = match (param, self.site.types.kind(ty)) {
            (Some(at), _) => {
                let list = node.param_list().ok_or_else(|| in_macro(&what))?;
                let at = at.checked_sub(usize::from(list.self_param().is_some()));
                (
                    list.params()
                        .nth(at.ok_or(format!("{what} is that of an impl for the table"))?)
                        .and_then(|it| it.ty()),
                    ty,
                )
            }
            (None, TyKind::Future { output }) => (node.ret_type().and_then(|it| it.ty()), output),
            (None, _) => (node.ret_type().and_then(|it| it.ty()), ty),
        };
        let known = self.all.len();
        self.align(source, written, ty, table, 0)?;
        if self.all.len() == known {
            return Ok(());
        }
        if matches!(function.owner, Owner::Trait(_) | Owner::Impl { .. }) {
            return Err(format!("{what} belongs to a trait"));
        }
        self.private(node.syntax(), function.entry.is_some(), &what)?;
        self.check_unseen(&function.name, None)
    }

    fn expression(&mut self, span: Span, ty: Ty, table: Ty) -> Checked {
        let inferred = self.site.code.types_at(span).collect::<Vec<_>>();
        let source = self.source(span, "a use of the table")?;
        // What is not found here is in a macro, where it needs no change unless it names the type.
        let Some(expr) = source.at::<ast::Expr>(span) else {
            let names_type = ["HashMap", "HashSet"].iter().any(|name| source.text(span).contains(name));
            let is_in_macro =
                source.around(span).any(|it| matches!(it.kind(), SyntaxKind::TOKEN_TREE | SyntaxKind::MACRO_CALL));
            return if names_type && is_in_macro { Err(in_macro("the table")) } else { Ok(()) };
        };
        if let Some(statement) = expr.syntax().parent().and_then(ast::LetStmt::cast) {
            if let Some(ast::Pat::IdentPat(variable)) = statement.pat() {
                let name = variable.name().map(|it| it.to_string()).unwrap_or_default();
                let function = expr.syntax().ancestors().find(|it| it.kind() == SyntaxKind::FN);
                self.check_unseen(&name, Some((source, function.unwrap_or_else(|| source.root.clone()))))?;
                self.variable_names.insert((span, name));
            }
            // Only the last adjustment gives the type that is written.
            if inferred.last() == Some(&ty) {
                self.align(source, statement.ty(), ty, table, 0)?;
            }
        }
        match &expr {
            ast::Expr::CallExpr(call) => {
                if let Some(ast::Expr::PathExpr(callee)) = call.expr() {
                    self.constructor(source, &callee, ty, table)?;
                }
            }
            ast::Expr::PathExpr(path) => {
                if let TyKind::Callable { result, .. } = self.site.types.kind(ty) {
                    self.constructor(source, path, result, table)?;
                }
            }
            ast::Expr::MethodCallExpr(call) => {
                let written = call.generic_arg_list().and_then(|it| type_arguments(&it).next());
                if inferred.first() == Some(&ty) {
                    self.align(source, written, ty, table, 0)?;
                }
            }
            ast::Expr::ClosureExpr(closure) => {
                let params = closure.param_list().into_iter().flat_map(|it| it.params()).map(|it| it.ty());
                let written = params.chain([closure.ret_type().and_then(|it| it.ty())]);
                for (written, ty) in written.zip(self.site.types.parts(ty)) {
                    self.align(source, written, ty, table, 0)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// `HashMap::new`, or `Vec::<HashMap<K, V>>::new`.
    fn constructor(&mut self, source: &'a Source<'a>, path: &ast::PathExpr, made: Ty, table: Ty) -> Checked {
        let Some(segment) = path.path().and_then(|it| it.qualifier()?.segment()) else { return Ok(()) };
        match self.site.types.name(made) {
            Some(name) if self.is_name_of(source, &segment, &name) => {
                self.align_segment(source, &segment, made, table, 0)
            }
            _ => Ok(()),
        }
    }

    /// Goes through a type as it is written and as it was inferred.
    fn align(
        &mut self,
        source: &'a Source<'a>,
        written: Option<ast::Type>,
        ty: Ty,
        table: Ty,
        aliases: u32,
    ) -> Checked {
        let types = self.site.types;
        let is_inside = |ty| ty == table || types.tables_in(ty).contains(&table);
        let Some(written) = written.filter(|_| is_inside(types.referent(ty)) || is_inside(ty)) else { return Ok(()) };
        let ty = types.referent(ty);
        let parts: Vec<ast::Type> = match &written {
            ast::Type::RefType(it) => return self.align(source, it.ty(), ty, table, aliases),
            ast::Type::ParenType(it) => return self.align(source, it.ty(), ty, table, aliases),
            ast::Type::InferType(_) => Vec::new(),
            ast::Type::TupleType(_) | ast::Type::SliceType(_) | ast::Type::ArrayType(_) | ast::Type::PtrType(_) => {
                written.syntax().children().filter_map(ast::Type::cast).collect()
            }
            ast::Type::PathType(it) => {
                let segment = it.path().and_then(|it| it.segment()).ok_or_else(|| in_macro("the table"))?;
                return match types.name(ty) {
                    Some(name) if self.is_name_of(source, &segment, &name) => {
                        self.align_segment(source, &segment, ty, table, aliases)
                    }
                    _ => self.alias(source, &segment, ty, table, aliases),
                };
            }
            _ if tokens(written.syntax()).any(|it| matches!(it.text(), "HashMap" | "HashSet")) => {
                return Err(format!("the table is part of the type `{written}`"));
            }
            _ => Vec::new(),
        };
        parts.into_iter().zip(types.parts(ty)).try_for_each(|(it, ty)| self.align(source, Some(it), ty, table, aliases))
    }

    fn align_segment(
        &mut self,
        source: &'a Source<'a>,
        segment: &ast::PathSegment,
        ty: Ty,
        table: Ty,
        aliases: u32,
    ) -> Checked {
        if ty == table {
            self.all.push(Mention { source, segment: segment.clone(), table });
        }
        let written = segment.generic_arg_list().into_iter().flat_map(|it| type_arguments(&it));
        written.zip(self.site.types.parts(ty)).try_for_each(|(it, ty)| self.align(source, Some(it), ty, table, aliases))
    }

    /// The alias changes for all its users, which may be more than the values here lead to.
    fn alias(&mut self, from: &Source<'_>, segment: &ast::PathSegment, ty: Ty, table: Ty, aliases: u32) -> Checked {
        let name = segment.name_ref().map(|it| it.to_string()).unwrap_or_default();
        let what = format!("the type `{name}`");
        let is_it = |it: &ast::TypeAlias| it.name().is_some_and(|it| it.text() == name);
        let mut found = Vec::new();
        for source in self.site.files.mentioning(&from.file.package, &name) {
            found.extend(
                source.root.descendants().filter_map(ast::TypeAlias::cast).filter(is_it).map(|it| (source, it)),
            );
        }
        if found.iter().any(|(source, _)| source.file.id == from.file.id) {
            found.retain(|(source, _)| source.file.id == from.file.id);
        }
        let is_plain =
            |it: &ast::TypeAlias| it.generic_param_list().is_none_or(|it| it.type_or_const_params().next().is_none());
        let [(source, alias)] = &found[..] else { return Err(format!("{what} hides the table")) };
        if aliases >= MOST_ALIASES || !is_plain(alias) {
            return Err(format!("{what} hides the table"));
        }
        self.private(alias.syntax(), self.is_in_library(), &what)?;
        self.is_sure = false;
        _ = source.around(source.span(alias.syntax()));
        self.align(self.source(source.span(alias.syntax()), &what)?, alias.ty(), ty, table, aliases + 1)
    }

    /// Code that is configured out may use the name. Tests are compiled when the edit is tried, and other code is not.
    fn check_unseen(&mut self, name: &str, scope: Option<(&'a Source<'a>, SyntaxNode)>) -> Checked {
        let package = &self.site.source.file.package;
        let everywhere = || self.site.files.mentioning(package, name).map(|it| (it, it.root.clone())).collect();
        let scopes: Vec<_> = scope.map_or_else(everywhere, |it| vec![it]);
        for (source, scope) in scopes.into_iter().filter(|(source, scope)| source.text_of(scope).contains("#[")) {
            for token in tokens(&scope).filter(|it| it.text() == name) {
                let is_conditional = |it: ast::Attr| ["cfg", "test"].iter().any(|word| it.to_string().contains(word));
                let is_unseen = |it: &ast::AnyHasAttrs| {
                    it.attrs().any(is_conditional) && !self.site.code.has_any_in(source.span(it.syntax()))
                };
                let is_code = token.parent_ancestors().any(|it| it.kind() == SyntaxKind::STMT_LIST);
                let around =
                    token.parent_ancestors().filter_map(ast::AnyHasAttrs::cast).filter(|it| is_code && is_unseen(it));
                let attributes: Vec<String> = around.flat_map(|it| it.attrs()).map(|it| it.to_string()).collect();
                if attributes.iter().any(|it| it == "#[cfg(test)]" || it.ends_with("test]")) {
                    self.is_sure = false;
                } else if attributes.iter().any(|it| it.starts_with("#[cfg(")) {
                    return Err(format!("code that this build leaves out uses `{name}`"));
                }
            }
        }
        Ok(())
    }

    /// An item that is `pub` but not exported may change, though a cure that leaves it alone is better.
    fn private(&mut self, item: &SyntaxNode, is_exported: bool, what: &str) -> Checked {
        let visibility = ast::AnyHasVisibility::cast(item.clone()).and_then(|it| it.visibility());
        let is_public = visibility.is_some_and(|it| it.to_string() == "pub");
        self.is_sure &= !is_public;
        if is_public && is_exported { Err(format!("{what} is public")) } else { Ok(()) }
    }

    /// Whether the segment is the name, or one that an import of the file gives it.
    fn is_name_of(&self, source: &Source<'_>, segment: &ast::PathSegment, name: &str) -> bool {
        segment
            .name_ref()
            .is_some_and(|it| it.text() == name || self.site.files.has(source.file, &format!("{name} as {it}")))
    }

    fn is_in_library(&self) -> bool {
        let program = self.site.types.program;
        program.krate(program.function(self.site.function).krate).kind == CrateKind::Library
    }

    fn source(&self, span: Span, what: &str) -> Result<&'a Source<'a>, String> {
        self.site.files.editable(span.file).map_err(|why| format!("{what} cannot be edited, as {why}"))
    }
}

pub(super) fn type_arguments(list: &ast::GenericArgList) -> impl Iterator<Item = ast::Type> + use<> {
    list.generic_args().filter_map(|it| if let ast::GenericArg::TypeArg(it) = it { it.ty() } else { None })
}

fn in_macro(what: &str) -> String {
    format!("{what} is written in a macro")
}
