//! Compiling the models in `#[does(..)]`, which borrow Rust's expression syntax.

use det_check_ir::spec::{ExtraWord, Family, Term, Word};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, ExprCall, Ident, Pat, Result, Stmt, Token};

use crate::{keyword, rule, sink, unknown};

/// `let name = |params| body;`, which stands for its body with the arguments put in.
pub(crate) struct Shorthand {
    name: String,
    params: Vec<String>,
    body: Expr,
}

struct Compiler<'a> {
    /// The names in scope, the innermost last.
    variables: Vec<String>,
    /// How many of them are outside the shorthand that is being expanded.
    hidden: usize,
    shorthands: &'a [Shorthand],
}

pub(crate) fn compile(body: &Block, params: &[String], shorthands: &[Shorthand]) -> Result<Term> {
    Compiler { variables: params.to_vec(), hidden: 0, shorthands }.statements(&body.stmts)
}

impl Shorthand {
    pub(crate) fn parse(input: ParseStream<'_>, earlier: &[Shorthand]) -> Result<Shorthand> {
        let name = input.parse::<Ident>()?.to_string();
        input.parse::<Token![=]>()?;
        let closure: syn::ExprClosure = input.parse()?;
        let params = closure.inputs.iter().map(binding).collect::<Result<Vec<_>>>()?;
        Compiler { variables: params.clone(), hidden: 0, shorthands: earlier }.value(&closure.body)?;
        Ok(Shorthand { name, params, body: *closure.body })
    }
}

impl Compiler<'_> {
    fn statements(&mut self, statements: &[Stmt]) -> Result<Term> {
        let (name, first, rest) = match statements {
            [] => return Ok(Term::Tuple(Vec::new())),
            [Stmt::Expr(last, None)] => return self.value(last),
            [Stmt::Expr(first, _), rest @ ..] => ("_".to_owned(), first, rest),
            [Stmt::Local(syn::Local { pat, init: Some(init), .. }), rest @ ..] => (binding(pat)?, &*init.expr, rest),
            [other, ..] => return Err(Error::new(other.span(), "a model has only expressions and `let name = ..;`")),
        };
        let first = self.value(first)?;
        Ok(Term::Let(Box::new(first), Box::new(self.within(vec![name], |this| this.statements(rest))?)))
    }

    fn within(&mut self, names: Vec<String>, compile: impl FnOnce(&mut Self) -> Result<Term>) -> Result<Term> {
        let before = self.variables.len();
        self.variables.extend(names);
        let term = compile(self);
        self.variables.truncate(before);
        term
    }

    fn boxed(&mut self, expr: &Expr) -> Result<Box<Term>> {
        self.value(expr).map(Box::new)
    }

    fn values<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Term>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    fn value(&mut self, expr: &Expr) -> Result<Term> {
        Ok(match expr {
            Expr::Path(_) => {
                let name = identifier(expr)?;
                let visible = self.variables[self.hidden..].iter().map(String::as_str);
                Term::Variable(self.variable(name).ok_or_else(|| unknown("variable", name, visible))?)
            }
            Expr::Paren(inner) => self.value(&inner.expr)?,
            Expr::Block(inner) => self.statements(&inner.block.stmts)?,
            Expr::Tuple(tuple) => Term::Tuple(self.values(&tuple.elems)?),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => Term::Load(self.boxed(expr)?),
            Expr::Assign(assign) => match self.value(&assign.left)? {
                Term::Load(pointer) => Term::Store(pointer, self.boxed(&assign.right)?),
                _ => {
                    return Err(Error::new(
                        assign.left.span(),
                        "a model assigns only through a pointer, as in `*self = ..`",
                    ));
                }
            },
            Expr::If(branch) => {
                let otherwise =
                    branch.else_branch.as_ref().map_or(Ok(Term::Tuple(Vec::new())), |(_, it)| self.value(it));
                Term::If(
                    self.boxed(&branch.cond)?,
                    Box::new(self.statements(&branch.then_branch.stmts)?),
                    Box::new(otherwise?),
                )
            }
            Expr::ForLoop(walk) => {
                let source = self.boxed(&walk.expr)?;
                Term::For(
                    source,
                    Box::new(self.within(vec![binding(&walk.pat)?], |this| this.statements(&walk.body.stmts))?),
                )
            }
            Expr::Return(syn::ExprReturn { expr: Some(value), .. }) => Term::Return(self.boxed(value)?),
            Expr::Call(call) => self.call(call)?,
            _ => return Err(Error::new(expr.span(), "a model cannot have this kind of expression")),
        })
    }

    fn variable(&self, name: &Ident) -> Option<usize> {
        self.variables.iter().rposition(|known| name == known).filter(|at| *at >= self.hidden)
    }

    fn call(&mut self, call: &ExprCall) -> Result<Term> {
        let name = identifier(&call.func)?;
        if let Some(at) = self.variable(name) {
            return Ok(Term::Apply(Box::new(Term::Variable(at)), self.values(&call.args)?));
        }
        if let Some(at) = self.shorthands.iter().rposition(|shorthand| *name == shorthand.name) {
            return self.expand(at, call);
        }
        if let Some((word, _, kinds)) = ExtraWord::ALL.iter().find(|(_, known, _)| name == known) {
            return Ok(word.term(self.operands(name, kinds, call)?));
        }
        let Some((word, _, kinds)) = Word::ALL.iter().find(|(_, known, _)| name == known) else {
            let words =
                Word::ALL.iter().map(|(_, name, _)| *name).chain(ExtraWord::ALL.iter().map(|(_, name, _)| *name));
            return Err(unknown("word", name, words.chain(self.shorthands.iter().map(|it| it.name.as_str()))));
        };
        let operands = self.operands(name, kinds, call)?;
        match (word, &operands[..]) {
            (Word::Field, [Term::Number(index), Term::Number(count), _]) if index >= count => {
                Err(Error::new(name.span(), "`field` takes the field's number, from 0, and then how many there are"))
            }
            _ => Ok(Term::Word(*word, operands)),
        }
    }

    fn operands(&mut self, name: &Ident, kinds: &str, call: &ExprCall) -> Result<Vec<Term>> {
        let (kinds, repeats) = kinds.strip_suffix('*').map_or((kinds, false), |kinds| (kinds, true));
        let least = kinds.len() - usize::from(repeats);
        if call.args.len() < least || (!repeats && call.args.len() > least) {
            let message = format!("`{name}` takes {}{least} operand(s)", if repeats { "at least " } else { "" });
            return Err(Error::new(name.span(), message));
        }
        let operands =
            call.args.iter().enumerate().map(|(at, arg)| self.operand(kinds.as_bytes()[at.min(kinds.len() - 1)], arg));
        operands.collect()
    }

    /// Binds each argument in turn, and compiles the body where it sees only those.
    fn expand(&mut self, at: usize, call: &ExprCall) -> Result<Term> {
        let (all, before) = (self.shorthands, self.variables.len());
        let shorthand = &all[at];
        if call.args.len() != shorthand.params.len() {
            return Err(Error::new(
                call.func.span(),
                format!("`{}` takes {} operand(s)", shorthand.name, shorthand.params.len()),
            ));
        }
        let mut args = Vec::new();
        for arg in &call.args {
            args.push(self.value(arg)?);
            self.variables.push("_".to_owned());
        }
        self.variables.truncate(before);
        let variables = [&self.variables[..], &shorthand.params].concat();
        let body = Compiler { variables, hidden: before, shorthands: &all[..at] }.value(&shorthand.body)?;
        Ok(args.into_iter().rfold(body, |body, arg| Term::Let(Box::new(arg), Box::new(body))))
    }

    fn operand(&mut self, kind: u8, expr: &Expr) -> Result<Term> {
        let expected = |what: &str| Error::new(expr.span(), format!("expected {what}"));
        Ok(match (kind, expr) {
            (b'v', _) => self.value(expr)?,
            (b'r', _) => Term::Rule(rule(identifier(expr)?)?),
            (b's', _) => Term::Sink(sink(identifier(expr)?)?),
            (b'f', _) => Term::Family(keyword(
                "family",
                identifier(expr)?,
                Family::ALL.iter().map(|(it, name, _)| (*it, *name)),
            )?),
            (b'n', Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(number), .. })) => {
                Term::Number(number.base10_parse::<u8>()?.into())
            }
            (b'n', _) => return Err(expected("a number")),
            (b'm', Expr::Path(path)) => {
                Term::Method(path.path.segments.iter().map(|it| it.ident.to_string()).collect::<Vec<_>>().join("::"))
            }
            (b'm', _) => return Err(expected("the path of a trait method")),
            (_, Expr::Closure(closure)) if kind == b'l' || closure.inputs.len() == usize::from(kind - b'0') => {
                let names = closure.inputs.iter().map(binding).collect::<Result<Vec<_>>>()?;
                Term::Lambda(names.len(), Box::new(self.within(names, |this| this.value(&closure.body))?))
            }
            (b'l', _) => return Err(expected("a closure")),
            _ => return Err(expected(&format!("a closure with {} parameter(s)", char::from(kind)))),
        })
    }
}

fn identifier(expr: &Expr) -> Result<&Ident> {
    match expr {
        Expr::Path(path) => path.path.require_ident(),
        _ => Err(Error::new(expr.span(), "expected a name")),
    }
}

fn binding(pattern: &Pat) -> Result<String> {
    match pattern {
        Pat::Ident(name) => Ok(name.ident.to_string()),
        Pat::Wild(_) => Ok("_".to_owned()),
        _ => Err(Error::new(pattern.span(), "expected a name or `_`")),
    }
}
