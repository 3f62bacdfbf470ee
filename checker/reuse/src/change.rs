//! What has happened to the text of some files.

use std::ops::Range;

use det_check_ir::{FileId, Literal, Span};
use ra_ap_syntax::ast::{self, AstToken};
use ra_ap_syntax::{SyntaxKind, SyntaxToken};

use crate::moves::Moves;
use crate::outline::{Body, Outline, Part, Token};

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

/// A function whose body has other tokens. The spans are the old ones.
pub(crate) struct EditedBody {
    pub(crate) name: Span,
    pub(crate) block: Span,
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
        files.iter().try_for_each(|file| change.add(file, has_tests))?;
        Some(change)
    }

    fn add(&mut self, edited: &Edited<'_>, has_tests: bool) -> Option<()> {
        let [old, new] = edited.texts.map(|text| Outline::of(text, edited.edition, has_tests));
        let (old, new) = old.zip(new).filter(|(old, new)| old.parts.len() == new.parts.len())?;
        let dead = |outline: &Outline, text: &str| {
            outline.dead.iter().map(|it| &text[it.start as usize..it.end as usize]).collect()
        };
        let dead: [String; 2] = [dead(&old, edited.texts[0]), dead(&new, edited.texts[1])];
        if dead[0] != dead[1] {
            self.rewritten.extend(dead);
        }
        self.moves.add(edited.file, (0..0, 0..0), edited.texts);
        for parts in old.parts.iter().zip(&new.parts) {
            match parts {
                (Part::Token(old), Part::Token(new)) if old.is_like(new) => {
                    self.moves.add(edited.file, (old.range(), new.range()), edited.texts);
                }
                (Part::Body(old), Part::Body(new)) => self.add_body(edited, old, new),
                _ => return None,
            }
        }
        let [old_end, new_end] = edited.texts.map(|it| it.len() as u32);
        self.moves.add(edited.file, (old_end..old_end, new_end..new_end), edited.texts);
        Some(())
    }

    fn add_body(&mut self, edited: &Edited<'_>, old: &Body, new: &Body) {
        let span = |range: &Range<u32>| Span { file: edited.file, start: range.start, end: range.end };
        let pairs = || old.tokens.iter().zip(&new.tokens);
        let literal = |(before, after): (&Token, &Token)| {
            let ((suffix, value), (new_suffix, new_value)) = value_of(&before.syntax).zip(value_of(&after.syntax))?;
            let is_same_type = before.syntax.kind() == after.syntax.kind() && suffix == new_suffix;
            (old.is_plain && is_same_type).then(|| (span(&before.range()), [value, new_value]))
        };
        let differing = pairs().filter(|(before, after)| !before.is_like(after));
        let literals = (old.tokens.len() == new.tokens.len())
            .then(|| differing.map(literal).collect::<Option<Vec<_>>>())
            .flatten();
        match literals {
            Some(_) => pairs()
                .for_each(|(before, after)| self.moves.add(edited.file, (before.range(), after.range()), edited.texts)),
            None => {
                self.moves.add(edited.file, (old.range.clone(), new.range.clone()), edited.texts);
                let texts = edited.texts.iter().zip([&old.range, &new.range]);
                self.rewritten.extend(texts.map(|(text, it)| text[it.start as usize..it.end as usize].to_owned()));
            }
        }
        if literals.as_ref().is_none_or(|it| !it.is_empty()) {
            self.bodies.push(EditedBody { name: span(&old.name), block: span(&old.range), literals });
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
