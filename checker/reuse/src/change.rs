//! What has happened to the text of some files.

use std::ops::Range;

use det_check_ir::moves::{Moves, Piece};
use det_check_ir::{FileId, Literal, Span};
use ra_ap_syntax::ast::{self, AstToken};
use ra_ap_syntax::{SyntaxKind, SyntaxToken};

use crate::moves::Pieces;
use crate::outline::{Body, Outline, Part, Token};
use crate::pairs::pairs;

/// A file of the workspace, before and after.
pub struct Edited<'a> {
    pub file: FileId,
    pub edition: &'a str,
    pub texts: [&'a str; 2],
}

#[derive(Default)]
pub struct Change {
    pub moves: Moves,
    /// The old and the new text of the bodies and the unbuilt tests in which more than literals has changed.
    pub rewritten: Vec<String>,
    pub(crate) bodies: Vec<EditedBody>,
}

/// A function whose body has other tokens. The spans are the old ones, but for `now`.
pub(crate) struct EditedBody {
    pub(crate) name: Span,
    /// From its name to its end.
    now: Span,
    /// No attribute macro gets to see it.
    pub(crate) is_plain: bool,
    /// If only literals differ, and no macro sees them: the span of each, and its values before and after.
    pub(crate) literals: Option<Vec<(Span, [Written; 2])>>,
}

pub(crate) enum Written {
    Number(i128),
    Text(String),
}

impl Written {
    pub(crate) fn literal(&self) -> Literal {
        match self {
            Written::Number(number) => Literal::Int(*number),
            Written::Text(text) => Literal::Text(text.as_str().into()),
        }
    }
}

impl Change {
    /// Absent if something outside the bodies of functions has changed, or a file does not parse.
    pub(crate) fn of(files: &[Edited<'_>], has_tests: bool) -> Option<Change> {
        let mut change = Change::default();
        let pieces = files.iter().map(|it| Some((it.file, change.add(it, has_tests)?))).collect::<Option<Vec<_>>>()?;
        Some(Change { moves: Moves::new(pieces), ..change })
    }

    /// The edited functions from their names to their ends, at their new places.
    pub fn functions(&self) -> Vec<Span> {
        self.bodies.iter().map(|it| it.now).collect()
    }

    fn add(&mut self, edited: &Edited<'_>, has_tests: bool) -> Option<Vec<Piece>> {
        let [old, new] = edited.texts.map(|text| Outline::of(text, edited.edition, has_tests));
        let (old, new) = old.zip(new).filter(|(old, new)| old.parts.len() == new.parts.len())?;
        let dead = |outline: &Outline, text: &str| {
            outline.dead.iter().map(|it| &text[it.start as usize..it.end as usize]).collect()
        };
        let dead: [String; 2] = [dead(&old, edited.texts[0]), dead(&new, edited.texts[1])];
        if dead[0] != dead[1] {
            self.rewritten.extend(dead);
        }
        let mut pieces = Pieces { texts: edited.texts, all: Vec::new() };
        pieces.add(0..0, 0..0);
        for parts in old.parts.iter().zip(&new.parts) {
            match parts {
                (Part::Token(old), Part::Token(new)) if old.is_like(new) => pieces.add(old.range(), new.range()),
                (Part::Body(old), Part::Body(new)) => self.add_body(edited.file, old, new, &mut pieces),
                _ => return None,
            }
        }
        let [old_end, new_end] = edited.texts.map(|it| it.len() as u32);
        pieces.add(old_end..old_end, new_end..new_end);
        Some(pieces.all)
    }

    fn add_body(&mut self, file: FileId, old: &Body, new: &Body, pieces: &mut Pieces<'_>) {
        let span = |range: &Range<u32>| Span { file, start: range.start, end: range.end };
        let in_step = || old.tokens.iter().zip(&new.tokens);
        let literal = |(before, after): (&Token, &Token)| {
            let ((suffix, value), (new_suffix, new_value)) = value_of(&before.syntax).zip(value_of(&after.syntax))?;
            let is_same_type = before.syntax.kind() == after.syntax.kind() && suffix == new_suffix;
            (old.is_plain && is_same_type).then(|| (span(&before.range()), [value, new_value]))
        };
        let differing = in_step().filter(|(before, after)| !before.is_like(after));
        let literals = (old.tokens.len() == new.tokens.len())
            .then(|| differing.map(literal).collect::<Option<Vec<_>>>())
            .flatten();
        let pairs = if literals.is_some() { in_step().collect() } else { pairs(&old.tokens, &new.tokens) };
        pairs.into_iter().for_each(|(before, after)| pieces.add(before.range(), after.range()));
        if literals.is_none() {
            let texts = pieces.texts.iter().zip([&old.range, &new.range]);
            self.rewritten.extend(texts.map(|(text, it)| text[it.start as usize..it.end as usize].to_owned()));
        }
        let (name, now) = (span(&old.name), span(&(new.name.start..new.range.end)));
        match self.bodies.iter_mut().find(|it| it.name == name) {
            _ if literals.as_ref().is_some_and(Vec::is_empty) => {}
            Some(known) => {
                known.literals =
                    known.literals.take().zip(literals).map(|(all, more)| all.into_iter().chain(more).collect())
            }
            None => self.bodies.push(EditedBody { name, now, is_plain: old.is_plain, literals }),
        }
    }
}

/// The suffix and the value of an integer or a string that is an expression of its own.
fn value_of(token: &SyntaxToken) -> Option<(String, Written)> {
    token.parent().filter(|it| it.kind() == SyntaxKind::LITERAL)?;
    match ast::IntNumber::cast(token.clone()) {
        Some(number) => Some((
            number.suffix().unwrap_or_default().to_owned(),
            Written::Number(number.value().ok()?.try_into().ok()?),
        )),
        // The front end sees a line break in a string with a space after it, if the file has carriage returns.
        None if token.text().contains('\n') => None,
        None => Some((String::new(), Written::Text(ast::String::cast(token.clone())?.value().ok()?.into()))),
    }
}
