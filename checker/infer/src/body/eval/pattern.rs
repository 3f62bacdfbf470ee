//! Matching values against patterns.

use det_check_ir::{BindMode, Span};

use crate::body::contracts::{function, member};
use crate::body::flow::Decider;
use crate::body::frame::Frame;
use crate::body::models::sequence;
use crate::body::{control, memory, operations};
use crate::domain::{EQUAL, Fact, FieldIndex, Location, Projection, Relation, Store, Taint, Target, Value, Variant};
use crate::program::{Expr, Literal, Pattern, Ty};

/// What is matched. Its place is only known if a pattern borrows from it mutably.
#[derive(Clone)]
pub(crate) struct Scrutinee {
    pub(super) value: Value,
    target: Option<Target>,
    span: Span,
    /// Only followed inside the value if some field has a qualifier.
    ty: Ty,
}

pub(crate) struct Matching {
    pub(crate) can_match: bool,
    pub(crate) can_fail: bool,
    taint: Taint,
}

impl Matching {
    const MATCHES: Matching = Matching { can_match: true, can_fail: false, taint: Taint::NONE };

    fn of(can_match: bool, can_fail: bool, taint: impl FnOnce() -> Taint) -> Matching {
        Matching { can_match, can_fail, taint: if can_match && can_fail { taint() } else { Taint::NONE } }
    }

    fn and(self, other: Matching) -> Matching {
        Matching::of(self.can_match && other.can_match, self.can_fail || other.can_fail, || {
            self.taint.union(&other.taint)
        })
    }

    pub(crate) fn condition(&self) -> Taint {
        self.taint.clone()
    }
}

impl Scrutinee {
    fn part(&self, value: Value, project: impl FnOnce(Target) -> Target) -> Scrutinee {
        Scrutinee { value: value.or_det(), target: self.target.clone().map(project), ..*self }
    }
}

pub(crate) fn eval_scrutinee<'p>(
    frame: &mut Frame<'_>,
    place: &Expr,
    patterns: impl IntoIterator<Item = &'p Pattern>,
) -> Scrutinee {
    if !patterns.into_iter().any(borrows_mutably) {
        return Scrutinee { value: frame.read(place).or_det(), target: None, span: place.span, ty: frame.ty(place.ty) };
    }
    let target = frame.place(place);
    Scrutinee { value: frame.store.load(&target), target: Some(target), span: place.span, ty: frame.ty(place.ty) }
}

/// Goes on where the pattern matches, like `assume_true`.
pub(crate) fn assume_match(
    frame: &mut Frame<'_>,
    pattern: &Pattern,
    subject: &Scrutinee,
    decider: &mut Decider,
) -> Store {
    let mut failed = frame.store.clone();
    let outcome = match_pattern(frame, pattern, subject);
    control::decide(frame, None, &outcome.taint, decider);
    if let (Some(&Fact::Count(collection)), Pattern::Compare(Some(Literal::Int(0..=1)))) =
        (subject.value.fact(), pattern)
    {
        frame.store.assume(Some(Relation::Single(collection)));
    }
    if let (Some(Fact::Ties(pairs)), Pattern::Variant { variant, .. }) = (subject.value.fact(), pattern) {
        frame.store.compared.push((pairs.clone(), *variant == EQUAL));
        failed.compared.extend((*variant == EQUAL).then(|| (pairs.clone(), false)));
    }
    if !outcome.can_match {
        frame.store = Store::default();
    }
    if outcome.can_fail { failed } else { Store::default() }
}

/// Binds the pattern's variables, as they are if it matches.
pub(crate) fn match_pattern(frame: &mut Frame<'_>, pattern: &Pattern, subject: &Scrutinee) -> Matching {
    let value = &subject.value;
    frame.spend(1);
    match pattern {
        Pattern::Wildcard => Matching::MATCHES,
        Pattern::Bind { local, mode, inner } => {
            let bound = match (mode, &subject.target) {
                (BindMode::Mutable, Some(target)) => target.pointer(),
                _ => value.clone(),
            };
            let bound = function::check_let(frame, *local, subject.span, bound);
            memory::initialize(frame, *local, bound);
            inner.as_ref().map_or(Matching::MATCHES, |inner| match_pattern(frame, inner, subject))
        }
        Pattern::Variant { variant, variants, count, fields } => {
            let (can_match, can_fail) = if *variants == 1 { (true, false) } else { value.can_be(*variant) };
            let mut outcome = Matching::of(can_match, can_fail, || value.outline(None));
            for (index, inner) in fields.iter().filter(|_| can_match) {
                let field =
                    FieldIndex { variant: Variant::at(*variant), index: *index, count: *count, only: *variants == 1 };
                let mut part = subject.part(value.field(field), |target| target.project(Projection::Field(field)));
                (part.value, part.ty) =
                    member::match_field(frame, subject.ty, field, part.value, part.target.as_ref(), subject.span);
                outcome = outcome.and(match_pattern(frame, inner, &part));
            }
            outcome
        }
        Pattern::Deref(inner) => {
            let target = Some(Target::of(value)).filter(|target| !target.places.is_empty());
            let value = frame.store.dereference(value);
            match_pattern(
                frame,
                inner,
                &Scrutinee { value, target: target.or_else(|| subject.target.clone()), ..*subject },
            )
        }
        Pattern::Compare(literal) => {
            let wanted = literal.as_ref().map(|literal| operations::literal_value(frame, literal));
            match (value.fact(), wanted.as_ref().and_then(Value::fact)) {
                (Some(own @ (Fact::Bool(_) | Fact::Int(_))), Some(wanted)) if same_kind(own, wanted) => {
                    Matching::of(own == wanted, own != wanted, Taint::default)
                }
                _ => Matching::of(true, true, || frame.store.taint_of(value)),
            }
        }
        Pattern::Slice { elements, rest } => test_slice(frame, elements, rest.as_deref(), subject),
        Pattern::Or(alternatives) => test_alternatives(frame, alternatives, subject),
    }
}

fn test_slice(frame: &mut Frame<'_>, elements: &[Pattern], rest: Option<&Pattern>, subject: &Scrutinee) -> Matching {
    let value = &subject.value;
    let mut outcome = Matching::of(true, rest.is_none() || !elements.is_empty(), || value.outline(None));
    let is_sole = elements.len() == 1 && rest.is_none();
    let element = if is_sole { value.to_sequence().element } else { sequence::pick(frame, value) };
    let target = subject.target.clone().map(|target| sequence::position(frame, target, &Value::Det));
    for inner in elements {
        let part = Scrutinee { value: element.clone().or_det(), target: target.clone(), ..*subject };
        outcome = outcome.and(match_pattern(frame, inner, &part));
    }
    if let Some(rest) = rest {
        let remainder = sequence::positional(frame, value.to_sequence()).into();
        match_pattern(frame, rest, &subject.part(remainder, |target| target.project(Projection::Inside)));
    }
    outcome
}

fn test_alternatives(frame: &mut Frame<'_>, alternatives: &[Pattern], subject: &Scrutinee) -> Matching {
    let (before, mut after) = (frame.store.clone(), Store::default());
    let (mut can_fail, mut taint) = (true, Taint::NONE);
    for alternative in alternatives {
        frame.store = before.clone();
        let outcome = match_pattern(frame, alternative, subject);
        can_fail &= outcome.can_fail;
        taint.add(&outcome.taint);
        if outcome.can_match {
            after.join(&frame.store);
        }
    }
    let can_match = after.live;
    frame.store = if can_match { after } else { before };
    // Which alternative binds a variable is a choice too, even if one of them must match.
    for local in alternatives.iter().take(1).flat_map(Pattern::bound_locals) {
        let bound = frame.store.slot(Location::Local(local)).value.under(&taint);
        memory::initialize(frame, local, bound);
    }
    Matching::of(can_match, can_fail, || taint)
}

fn same_kind(a: &Fact, b: &Fact) -> bool {
    std::mem::discriminant(a) == std::mem::discriminant(b)
}

/// Behind a `&mut`, the place comes from the pointer.
fn borrows_mutably(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Bind { mode: BindMode::Mutable, .. } => true,
        Pattern::Deref(_) => false,
        _ => pattern.children().into_iter().any(borrows_mutably),
    }
}
