//! What each of the extra words does. The loader has checked the kinds of the operands.

use det_check_ir::Rule;
use det_check_ir::spec::{ExtraWord, Term};

use super::model::Model;
use super::{comparison, files, future, model, sequence, state, term, thread, variants};
use crate::body::frame::{Frame, Typed, values_of};
use crate::body::operations;
use crate::domain::{Fact, Sequence, Taint, Target, Value};
use crate::facts::Idiom;
use crate::program::TyKind;

pub(crate) fn eval_word(frame: &mut Frame<'_>, word: ExtraWord, operands: &[Term], model: &mut Model<'_>) -> Typed {
    let types = frame.types;
    let is_value = |term: &&Term| !matches!(term, Term::Lambda(..) | Term::Number(_));
    let values: Vec<_> = operands.iter().filter(is_value).map(|term| term::eval_term(frame, term, model)).collect();
    let value = match (word, operands, &values[..]) {
        _ if !frame.store.live => Value::Never,
        (ExtraWord::AsImage, _, [value, whole, rest @ ..]) => {
            return value.with(operations::as_image(frame, &value.value, &whole.value, &values_of(rest)), value.ty);
        }
        (ExtraWord::Just, _, [element]) => {
            return Typed::new(
                Value::sequence_of(element.value.detached()).with_one_at_most(),
                types.slice(element.ty),
            );
        }
        (ExtraWord::Listing, _, [entry, count]) => {
            return Typed::new(files::listing(&entry.value, &count.value), types.slice(types.unknown));
        }
        (ExtraWord::InOrderOf, _, [source, other]) => {
            let (own, other) = (sequence::items(frame, source), sequence::items(frame, other));
            let ordered = Sequence { order: other.order, sorted_by: Vec::new(), ..own.without_runs() };
            return source.with(ordered.into(), types.slice(types.element_type(source.ty)));
        }
        (ExtraWord::IsInteger, _, [like]) => Fact::Bool(types.is_integer(like.ty)).into(),
        (ExtraWord::Races, _, [code]) => future::race(frame, code, model).into(),
        (ExtraWord::FileName, _, [path]) => files::file_name(frame, &path.value),
        (ExtraWord::IsJoined, _, [path]) => Fact::Bool(files::is_joined(&path.value)).into(),
        (ExtraWord::IsPrivateFolder, _, [path]) => Fact::Bool(files::is_private_folder(&path.value)).into(),
        (ExtraWord::MovedTo, _, [to, from]) => files::moved_to(&to.value, &from.value),
        (ExtraWord::Vacate, _, [path]) => path.value.clone(),
        (ExtraWord::MakeFolder, _, [path]) => files::make_folder(frame, path),
        (ExtraWord::FindFolder, _, [path]) => files::find_folder(frame, path).into(),
        (ExtraWord::State, [Term::Number(number)], _) => {
            return Typed::new(state::named(frame, number).pointer(), types.reference(types.unknown, true));
        }
        (ExtraWord::IsShared, _, [like]) => Fact::Bool(
            types.pointee(like.ty).is_some_and(|it| types.is_shared_pointer(it))
                || frame.linked().counts(types, like.ty),
        )
        .into(),
        (ExtraWord::Handle, _, [value]) if types.is_counted(model.result) => value.value.with_identity(),
        (ExtraWord::Handle, _, [value]) => value.value.clone(),
        (ExtraWord::Use, _, [subject]) => {
            state::note_use(frame, subject);
            Value::Det
        }
        (ExtraWord::Uses, _, [subject]) => state::uses(frame, subject).into(),
        (ExtraWord::Connected, _, [sender]) => state::connected(frame, sender).into(),
        (ExtraWord::Within, _, [part, whole]) => comparison::equal(frame, part, whole).taint().into(),
        (ExtraWord::Fixed, _, [seeds]) => Value::from(seeds.value.taint()).with_fact(Fact::FixedSeed),
        (ExtraWord::HasThreads, ..) => Fact::Bool(frame.linked().has_threads).into(),
        (ExtraWord::Present, _, [pointer]) => {
            variants::assume_present(frame, &Target::of(&pointer.value));
            Value::Det
        }
        (ExtraWord::Overflows, _, [left, right]) => overflow(frame, left, right).into(),
        (ExtraWord::Later, [body], _) => {
            let (name, given) = (model::name_of(frame, Rule::Concurrency, model), values_of(model.args));
            thread::run_later(frame, &name, &given, &mut |frame| {
                term::with_variables(frame, body, Vec::new(), model).value
            });
            Value::Det
        }
        _ => unreachable!("the loader checks the operands of {word:?}"),
    };
    frame.untyped(value)
}

/// What decides whether an operation overflows. Where that ends the walk, the order has no say in it: a sum
/// without a sign only grows.
fn overflow(frame: &Frame<'_>, left: &Typed, right: &Typed) -> Taint {
    let taint = left.value.taint().union(&right.value.taint());
    let is_unsigned = frame.types.kind(frame.types.referent(left.ty)) == TyKind::Int { signed: false };
    match frame.idiom(frame.site.expr) {
        Some(Idiom::MustSucceed { returns: false }) => taint.across_runs(),
        Some(Idiom::FoldStep) if is_unsigned => taint.across_runs(),
        Some(Idiom::MustSucceed { .. }) if is_unsigned && !frame.flow.walks.is_empty() => {
            taint.filter(|label| !label.belongs_to_a_walk())
        }
        _ => taint,
    }
}
