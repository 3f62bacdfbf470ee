//! What is different about the code of dependencies: some of it is taken on trust, and some of its sources are none.

use det_check_ir::Rule;
use det_check_ir::spec::Word;

use super::frame::{Frame, Typed};
use crate::domain::{Origin, Sequence, Taint, Value};
use crate::facts::has_word;
use crate::program::{FnId, Instance, Ty};

/// Lists a call if a part of what it runs in an open dependency is beyond the analysis.
pub(crate) fn note_call(frame: &mut Frame<'_>, callee: &Instance) {
    if !frame.is_derived {
        frame.observations.notes.assumed.extend(frame.types.assumed_code(callee).map(|it| (it, frame.span)));
    }
}

/// The same for a trait method that the language or a model calls.
pub(crate) fn note_impl(frame: &mut Frame<'_>, methods: &[FnId], types: &[Ty]) {
    if types.iter().any(|ty| frame.types.program.may_be_open(*ty)) {
        methods.iter().for_each(|method| note_call(frame, &frame.types.method_at(*method, types)));
    }
}

/// The rule by which a call in a dependency yields the seed of a hash table, or a descriptor to hand to the system.
pub(crate) fn own_source(frame: &Frame<'_>, callee: &Instance, result: Ty) -> Option<Rule> {
    let types = frame.types;
    let has = |word| types.model(callee).is_some_and(|model| has_word(model, &[word]));
    match frame.is_foreign {
        true if frame.machinery().has_seeds && (types.is_seed(result) || has(Word::Seed)) => Some(Rule::Random),
        true if has(Word::OwnProgram) => Some(Rule::ProcessId),
        _ => None,
    }
}

/// An address that one function of a dependency hands to another serves its own ends.
pub(crate) fn absorbs(frame: &Frame<'_>, origin: &Origin) -> bool {
    frame.is_foreign && origin.source.rule == Rule::Address && frame.types.is_open(origin.function)
}

/// The order in which a dependency's own design of a hash table is walked. Inside that dependency nothing walks it whole.
pub(crate) fn order_of(frame: &Frame<'_>, table: &Typed) -> Taint {
    let (types, ty) = (frame.types, frame.types.referent(table.ty));
    match types.is_seeded_table(ty) && types.crate_of(ty) != Some(frame.function.krate) {
        true => frame.originate(Rule::HashOrder, &types.type_name(ty), true, table.span),
        false => Taint::NONE,
    }
}

/// An iterator that is made from such a table has its order.
pub(crate) fn in_order_of(frame: &Frame<'_>, args: &[Typed], value: Value, result: Ty) -> Value {
    let types = frame.types;
    let Some(table) = args.first().filter(|it| types.is_seeded_table(types.referent(it.ty))) else { return value };
    if value.is_never() || !types.is_iterator(result) {
        return value;
    }
    let sequence = value.to_sequence();
    Sequence { order: sequence.order.union(&order_of(frame, table)), ..sequence }.into()
}
