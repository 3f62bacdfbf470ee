//! What the model in a spec is made of.

use det_check_ir::spec::{Term, Word};

pub(crate) fn any_term(term: &Term, test: &dyn Fn(&Term) -> bool) -> bool {
    let any = |terms: &[&Term]| terms.iter().any(|it| any_term(it, test));
    test(term)
        || match term {
            Term::Tuple(all) | Term::Word(_, all) | Term::Apply(_, all) => all.iter().any(|it| any_term(it, test)),
            Term::Load(one) | Term::Return(one) | Term::Lambda(_, one) => any(&[one]),
            Term::Store(a, b) | Term::Let(a, b) | Term::For(a, b) => any(&[a, b]),
            Term::If(a, b, c) => any(&[a, b, c]),
            _ => false,
        }
}

pub(crate) fn has_word(model: &Term, words: &[Word]) -> bool {
    any_term(model, &|it| matches!(it, Term::Word(word, _) if words.contains(word)))
}
