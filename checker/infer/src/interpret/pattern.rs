//! Matching values against patterns.

use det_check_ir::{Arm, BindMode, Expr, Literal, Pattern, Span, Ty};

use super::{EQUAL, Frame, Target};
use crate::domain::{Fact, Field, Location, Projection, Store, Taint, Value};

/// What is matched. Its place is only known if a pattern borrows from it mutably.
#[derive(Clone)]
pub(crate) struct Subject {
    value: Value,
    target: Option<Target>,
    span: Span,
    /// Only followed inside the value if some field has a qualifier.
    ty: Ty,
}

pub(crate) struct Outcome {
    pub(crate) can_match: bool,
    pub(crate) can_fail: bool,
    taint: Taint,
}

impl Outcome {
    const MATCHES: Outcome = Outcome { can_match: true, can_fail: false, taint: Taint::NONE };

    fn of(can_match: bool, can_fail: bool, taint: impl FnOnce() -> Taint) -> Outcome {
        Outcome { can_match, can_fail, taint: if can_match && can_fail { taint() } else { Taint::NONE } }
    }

    fn and(self, other: Outcome) -> Outcome {
        Outcome::of(self.can_match && other.can_match, self.can_fail || other.can_fail, || {
            self.taint.union(&other.taint)
        })
    }

    pub(crate) fn condition(&self) -> Taint {
        self.taint.clone()
    }
}

impl Subject {
    fn part(&self, value: Value, project: impl FnOnce(Target) -> Target) -> Subject {
        Subject { value: value.or_det(), target: self.target.clone().map(project), ..*self }
    }
}

impl Frame<'_> {
    pub(crate) fn subject<'p>(&mut self, place: &Expr, patterns: impl IntoIterator<Item = &'p Pattern>) -> Subject {
        if !patterns.into_iter().any(borrows_mutably) {
            return Subject { value: self.read(place).or_det(), target: None, span: place.span, ty: self.ty(place.ty) };
        }
        let target = self.place(place);
        Subject { value: self.load(&target), target: Some(target), span: place.span, ty: self.ty(place.ty) }
    }

    pub(crate) fn select(&mut self, scrutinee: &Expr, arms: &[Arm]) -> Value {
        let subject = self.subject(scrutinee, arms.iter().map(|arm| &arm.pattern));
        let mut fork = self.fork();
        for arm in arms {
            self.follow(&mut fork, |frame, fork| {
                fork.rest =
                    frame.at(scrutinee, |frame| frame.assume_match(&arm.pattern, &subject, &mut fork.condition));
                if matches!(arm.pattern, Pattern::Compare(Some(Literal::Int(0..=1)))) {
                    frame.learn_single(scrutinee);
                }
                if let Some(guard) = &arm.guard {
                    let failed = frame.assume_true(guard, &mut fork.condition);
                    fork.rest.join(&failed, &|global| frame.engine.initial(global));
                }
                frame.eval(&arm.body)
            });
        }
        self.merge(fork)
    }

    /// Goes on where the pattern matches, like [`Frame::assume_true`].
    pub(crate) fn assume_match(&mut self, pattern: &Pattern, subject: &Subject, decider: &mut Taint) -> Store {
        let mut failed = self.store.clone();
        let outcome = self.test(pattern, subject);
        self.decide(&outcome.taint, decider);
        if let (Some(Fact::Ties(pairs)), Pattern::Variant { variant, .. }) = (subject.value.fact(), pattern) {
            self.store.compared.push((pairs.clone(), *variant == EQUAL));
            failed.compared.extend((*variant == EQUAL).then(|| (pairs.clone(), false)));
        }
        if !outcome.can_match {
            self.store = Store::default();
        }
        if outcome.can_fail { failed } else { Store::default() }
    }

    /// Binds the pattern's variables, as they are if it matches.
    pub(crate) fn test(&mut self, pattern: &Pattern, subject: &Subject) -> Outcome {
        let value = &subject.value;
        match pattern {
            Pattern::Wildcard => Outcome::MATCHES,
            Pattern::Bind { local, mode, inner } => {
                let bound = match (mode, &subject.target) {
                    (BindMode::Mutable, Some(target)) => target.pointer(),
                    _ => value.clone(),
                };
                let bound = self.check_let(*local, subject.span, bound);
                self.initialize(*local, bound);
                inner.as_ref().map_or(Outcome::MATCHES, |inner| self.test(inner, subject))
            }
            Pattern::Variant { variant, variants, count, fields } => {
                let (can_match, can_fail) = if *variants == 1 { (true, false) } else { value.can_be(*variant) };
                let mut outcome = Outcome::of(can_match, can_fail, || value.outline(None));
                for (index, inner) in fields.iter().filter(|_| can_match) {
                    let field = Field { variant: *variant, index: *index, count: *count, only: *variants == 1 };
                    let mut part = subject.part(value.field(field), |target| target.project(Projection::Field(field)));
                    (part.value, part.ty) =
                        self.match_field(subject.ty, field, part.value, part.target.as_ref(), subject.span);
                    outcome = outcome.and(self.test(inner, &part));
                }
                outcome
            }
            Pattern::Deref(inner) => {
                let target = Some(Target::of(value)).filter(|target| !target.places.is_empty());
                let value = self.dereference(value);
                self.test(inner, &Subject { value, target: target.or_else(|| subject.target.clone()), ..*subject })
            }
            Pattern::Compare(literal) => {
                let wanted = literal.as_ref().map(|literal| self.literal(literal));
                match (value.fact(), wanted.as_ref().and_then(Value::fact)) {
                    (Some(own @ (Fact::Bool(_) | Fact::Int(_))), Some(wanted)) if same_kind(own, wanted) => {
                        Outcome::of(own == wanted, own != wanted, Taint::default)
                    }
                    _ => Outcome::of(true, true, || self.taint_of(value)),
                }
            }
            Pattern::Slice { elements, rest } => self.test_slice(elements, rest.as_deref(), subject),
            Pattern::Or(alternatives) => self.test_alternatives(alternatives, subject),
        }
    }

    fn test_slice(&mut self, elements: &[Pattern], rest: Option<&Pattern>, subject: &Subject) -> Outcome {
        let value = &subject.value;
        let mut outcome = Outcome::of(true, rest.is_none() || !elements.is_empty(), || value.outline(None));
        let is_sole = elements.len() == 1 && rest.is_none();
        let element = if is_sole { value.to_sequence().element } else { self.pick(value) };
        let target = subject.target.clone().map(|target| self.position(target, &Value::Det));
        for inner in elements {
            let part = Subject { value: element.clone().or_det(), target: target.clone(), ..*subject };
            outcome = outcome.and(self.test(inner, &part));
        }
        if let Some(rest) = rest {
            let remainder = self.positional(value.to_sequence()).into();
            self.test(rest, &subject.part(remainder, |target| target.project(Projection::Inside)));
        }
        outcome
    }

    fn test_alternatives(&mut self, alternatives: &[Pattern], subject: &Subject) -> Outcome {
        let (before, mut after) = (self.store.clone(), Store::default());
        let (mut can_fail, mut taint) = (true, Taint::NONE);
        for alternative in alternatives {
            self.store = before.clone();
            let outcome = self.test(alternative, subject);
            can_fail &= outcome.can_fail;
            taint.add(&outcome.taint);
            if outcome.can_match {
                after.join(&self.store, &|global| self.engine.initial(global));
            }
        }
        let can_match = after.live;
        self.store = if can_match { after } else { before };
        // Which alternative binds a variable is a choice too, even if one of them must match.
        for local in alternatives.iter().take(1).flat_map(bound_locals) {
            let bound = self.slot(Location::Local(local)).value.under(&taint);
            self.initialize(local, bound);
        }
        Outcome::of(can_match, can_fail, || taint)
    }
}

impl Value {
    /// Whether an enum can be this variant, and whether it can be another.
    pub(crate) fn can_be(&self, variant: u32) -> (bool, bool) {
        match self.as_data().filter(|data| data.others.is_never() && !data.only && !data.is_erased()) {
            Some(data) => {
                let is_listed = data.variants.iter().any(|(known, _)| *known == variant);
                (is_listed, data.variants.len() > usize::from(is_listed))
            }
            None => (true, true),
        }
    }
}

fn same_kind(a: &Fact, b: &Fact) -> bool {
    std::mem::discriminant(a) == std::mem::discriminant(b)
}

fn subpatterns(pattern: &Pattern) -> Vec<&Pattern> {
    match pattern {
        Pattern::Wildcard | Pattern::Compare(_) => Vec::new(),
        Pattern::Bind { inner, .. } => inner.as_deref().into_iter().collect(),
        Pattern::Variant { fields, .. } => fields.iter().map(|(_, inner)| inner).collect(),
        Pattern::Deref(inner) => vec![inner],
        Pattern::Slice { elements, rest } => elements.iter().chain(rest.as_deref()).collect(),
        Pattern::Or(alternatives) => alternatives.iter().collect(),
    }
}

/// Behind a `&mut`, the place comes from the pointer.
fn borrows_mutably(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Bind { mode: BindMode::Mutable, .. } => true,
        Pattern::Deref(_) => false,
        _ => subpatterns(pattern).into_iter().any(borrows_mutably),
    }
}

fn bound_locals(pattern: &Pattern) -> Vec<det_check_ir::Local> {
    let own = if let Pattern::Bind { local, .. } = pattern { Some(*local) } else { None };
    own.into_iter().chain(subpatterns(pattern).into_iter().flat_map(bound_locals)).collect()
}
