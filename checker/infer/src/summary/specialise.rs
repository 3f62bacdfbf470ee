//! Choosing the summary for a call: the caller's answers to what the callee asks make up its key.

use std::sync::Arc;

use super::binding::Binding;
use super::evidence::SummaryId;
use super::footprint::{Footprint, FootprintBuilder, Question};
use super::key::{Detail, KeyBuilder, is_known_code};
use super::request::{Key, Request, Signature};
use super::solved::{Summaries, Summary};
use crate::domain::{Access, InputPath, Referent, Symbolic};
use crate::facts::Types;
use crate::limits::{COSTLY_SUMMARY, DEEPEST_CAPTURED_CODE};
use crate::program::{Ty, TyKind};

pub(crate) struct Chosen {
    pub(crate) id: SummaryId,
    pub(crate) summary: Arc<Summary>,
    /// What each symbol of its key stands for.
    pub(crate) symbolics: Vec<Symbolic>,
}

/// Finds the most precise summary that may be had, and tells the binding what its key describes.
pub(crate) fn specialise(
    types: &Types<'_>,
    summaries: &dyn Summaries,
    blank: Request,
    binding: &mut Binding<'_>,
) -> Chosen {
    let Request { subject, mut key } = blank;
    let mut search = CodeSearch { types, binding, questions: FootprintBuilder::default(), open: Vec::new() };
    if subject.is_called_with_code() {
        subject
            .param_types(types)
            .into_iter()
            .enumerate()
            .for_each(|(at, ty)| search.find(InputPath::param(at), ty, 0));
    }
    let (code, mut open) = (search.questions.finish(), search.open);
    open.sort_unstable();
    open.dedup();
    key.open = open;
    let describe = |footprints: &[&Footprint], detail, is_costly| {
        KeyBuilder::describe(binding, footprints, detail, is_costly, &key)
    };
    let described = (code.size() > 0).then(|| describe(&[&code], Detail::Code, false)).flatten();
    let base = Request { subject, key: described.map_or_else(|| key.clone(), |it| it.key) };
    let (id, summary) = summaries.summary(&base);
    if !summary.is_coarse && summaries.specialises(&base.subject) {
        let footprints = [&code, &summary.footprint];
        let is_costly = summary.cost.0 > COSTLY_SUMMARY;
        let described =
            [Detail::Symbolic, Detail::Hints].into_iter().find_map(|it| describe(&footprints, it, is_costly));
        if let Some(described) = described.filter(|it| it.key != base.key) {
            let refined = Request { subject: base.subject, key: Key { is_optional: true, ..described.key } };
            if let Some((id, summary)) =
                summaries.allows(&refined).then(|| summaries.summary(&refined)).filter(|it| !it.1.is_coarse)
            {
                binding.symbolic_inputs = described.symbolic_inputs;
                binding.shared =
                    refined.key.memory.iter().filter(|(_, slot)| slot.sharing.is_some()).map(|it| it.0).collect();
                return Chosen { id, summary, symbolics: described.symbolics };
            }
        }
    }
    Chosen { id, summary, symbolics: Vec::new() }
}

/// Finds the arguments that are code of an erased type. A helper that is given a `&dyn Fn` is never
/// summarised for all such closures at once, which would tie all of its callers into one recursion.
struct CodeSearch<'s> {
    types: &'s Types<'s>,
    binding: &'s Binding<'s>,
    questions: FootprintBuilder,
    open: Vec<Signature>,
}

impl CodeSearch<'_> {
    fn find(&mut self, path: InputPath, ty: Ty, depth: u32) {
        let types = self.types;
        let ty = types.peeled(ty);
        let is_tuple = matches!(types.kind(types.referent(ty)), TyKind::Tuple(_));
        if !(is_tuple || types.is_code(ty)) {
            return;
        }
        if let Some(target) = types.pointee(ty) {
            return self.find(path.through(Access::Deref), target, depth);
        }
        if is_tuple {
            for (field, ty) in types.fields(ty).unwrap_or_default().iter().filter(|(_, ty)| types.is_code(*ty)) {
                self.find(path.child(field.access()).unwrap_or_else(|| path.inside()), *ty, depth);
            }
            return;
        }
        let is_in_reach = depth <= DEEPEST_CAPTURED_CODE && path.accesses().all(|(access, _)| access != Access::Inside);
        let value = self.binding.actual(path);
        let codes: Vec<_> = match types.code(ty) {
            Some(code) => vec![code],
            None if is_in_reach && is_known_code(&value) => {
                self.questions.ask(path, Question::Type);
                value
                    .referents()
                    .iter()
                    .filter_map(|it| if let Referent::Code(code, _) = it { Some(code.clone()) } else { None })
                    .collect()
            }
            None => return self.open.extend(Signature::of(types, ty)),
        };
        for code in codes.iter().filter(|_| depth <= DEEPEST_CAPTURED_CODE) {
            let captures = path.child(Access::Captures(code.tag().bucket())).unwrap_or_else(|| path.inside());
            types.captures_type(code).into_iter().for_each(|ty| self.find(captures, ty, depth + 1));
        }
    }
}
